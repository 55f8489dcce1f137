//! The backend. One of the [`drivers`] opens a [`card`], which runs [`sums`] and [`screening`]. Each of
//! those has a half that plans launches on the host, and kernels that cubecl translates for the driver.

mod card;
mod drivers;
mod screening;
mod sums;

pub use drivers::open;

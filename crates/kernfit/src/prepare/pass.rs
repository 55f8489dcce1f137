//! Start, absorb, merge: the one form in which threads, streams and clusters go over the rows.

use super::training::Block;
use crate::base::context::Context;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// What to sum over the rows. It is plain data, so that it can be sent to wherever they are; to be
/// understood there, it must be listed in [`crate::cluster`].
pub trait Pass: Serialize + DeserializeOwned + Sync {
    const NAME: &'static str;

    /// Its size has a bound that does not grow with the rows.
    type Sums: Serialize + DeserializeOwned + Send;

    /// How many numbers it works on for each row, which sets the size of blocks and tasks.
    fn width(&self, columns: usize) -> usize {
        columns
    }

    fn start(&self) -> Self::Sums;

    fn absorb(&self, sums: &mut Self::Sums, block: Block<'_>, context: &Context);

    /// Either side may have absorbed nothing.
    fn merge(sums: &mut Self::Sums, later: Self::Sums, context: &Context);
}

/// Yields only the [`Statistics`](super::training::Statistics) that come with any first pass.
#[derive(Serialize, Deserialize)]
pub struct Glance;

impl Pass for Glance {
    const NAME: &'static str = "glance";
    type Sums = ();

    fn start(&self) {}
    fn absorb(&self, (): &mut (), _: Block<'_>, _: &Context) {}
    fn merge((): &mut (), (): (), _: &Context) {}
}

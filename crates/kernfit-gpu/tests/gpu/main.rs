//! The real kernels against the processor's engine. They run on lavapipe, or on the driver that
//! `KERNFIT_GPU` names.

mod cases;
mod machines;
mod neighbours;
mod running;
mod smoothing;
mod support;

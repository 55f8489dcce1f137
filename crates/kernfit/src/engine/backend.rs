//! The engine's entry for the job that dominates large fits, so that another device can take it over.
//!
//! A job is plain data, never a closure. Models call [`weighted_sums`], which runs it on the backend in
//! the context, or on the processor if there is none.

use super::far_field;
use super::sweep::{Sweep, Swept};
use super::value_sums::ValueSums;
use crate::base::context::Context;
use crate::base::error::Result;

pub trait Backend: Send + Sync {
    /// For each query, the response-weighted sum of each column of values, then the query's shift.
    fn weighted_sums(&self, sweep: &Sweep<'_>, context: &Context) -> Result<Swept>;
}

struct Cpu;

impl Backend for Cpu {
    fn weighted_sums(&self, sweep: &Sweep<'_>, context: &Context) -> Result<Swept> {
        far_field::reduce(sweep, &ValueSums(sweep.values.cols()), context)
    }
}

/// See [`Backend::weighted_sums`].
pub fn weighted_sums(sweep: &Sweep<'_>, context: &Context) -> Result<Swept> {
    let chosen =
        context.backend.as_ref().and_then(|backend| backend.downcast_ref::<Box<dyn Backend>>());
    chosen.map_or(&Cpu as &dyn Backend, |backend| &**backend).weighted_sums(sweep, context)
}

//! The factor of A in single precision: half the work, and an inverse good to a few digits.

use super::factor::{System, cholesky, solve_with};
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::engine::gram::Gram;
use crate::engine::groups::GROUP;
use crate::numeric::lanes::Aligned;
use faer::{Col, MatMut, MatRef};

/// The numbers in a cache line.
const LINE: usize = 16;

/// About how much an entry of the factored matrix is off by.
pub const SINGLE_ERROR: f64 = 2e-7;

pub struct SingleFactor {
    /// Laid out as a [`Factor`](super::factor::Factor) is.
    entries: Aligned<f32, LINE>,
    stride: usize,
    /// What A was divided by, to bring it into range.
    scale: f64,
}

impl SingleFactor {
    /// `gram` is of the system's rows, and `scale` is its greatest entry. There is no factor if rounding
    /// keeps the matrix from being positive.
    pub fn new(
        system: System<'_>,
        gram: &Gram,
        scale: f64,
        context: &Context,
    ) -> Result<Option<Self>> {
        let size = system.size();
        let stride = (size.div_ceil(LINE) | 1) * LINE;
        let mut entries = Aligned::<f32, LINE>::zeros(size * stride / LINE);
        let (panels, factor) = (entries.as_flattened_mut().chunks_mut(GROUP * stride), 1.0 / scale);
        context.map_items(ranges(size, GROUP).zip(panels).collect(), |(columns, out)| {
            let queries = system.x.row_range(columns.clone());
            gram.visit(context, queries, columns.start..size, &mut |j, first, values| {
                // The offset is far below rounding, and keeps products from being subnormal, which is slow.
                let slots = out[j * stride + first..].iter_mut().zip(values);
                slots.for_each(|(out, value)| *out = (value * factor + 1e-14) as f32);
            });
            for (j, i) in columns.enumerate() {
                out[j * stride + i] += (system.ridge(i) * factor).min(1e30) as f32;
            }
            Ok(())
        })?;
        let matrix = MatMut::from_column_major_slice_mut(entries.as_flattened_mut(), stride, size);
        Ok(cholesky(matrix.subrows_mut(0, size), context)?.then_some(Self {
            entries,
            stride,
            scale,
        }))
    }

    pub fn apply(&self, vector: &[f64]) -> Vec<f64> {
        let size = vector.len();
        let unit = vector.iter().fold(f64::MIN_POSITIVE, |unit, entry| entry.abs().max(unit));
        let mut column = Col::from_fn(size, |i| (vector[i] / unit) as f32);
        let lower = MatRef::from_column_major_slice(self.entries.as_flattened(), self.stride, size);
        solve_with(lower.subrows(0, size), column.as_mat_mut());
        column.iter().map(|&entry| f64::from(entry) * (unit / self.scale)).collect()
    }
}

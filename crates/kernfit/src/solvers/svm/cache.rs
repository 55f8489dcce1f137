//! A kernel matrix that stores the rows that keep being asked for, while there is room.
//!
//! Its time goes on fresh memory and on reading that back, so entries are kept in 32-bit fixed point,
//! right to 2e-10 of the largest. The solver turns to the true matrix when it needs more digits.

use super::kernel_matrix::{Computed, KernelMatrix, combine, gather, unpadded};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::pages;
use crate::engine::gram::Gram;
use crate::engine::groups::GROUP;
use fearless_simd::dispatch;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// From this many columns, a row is worth storing the first time that all of it is needed.
const MANY_COLUMNS: usize = 80;

/// Reading a stored entry takes as long as this many columns of computing one.
const COLUMNS_A_READ: usize = 24;

/// The steps up to the largest entry, with room for its rounding. Adding `ROUNDER` leaves the nearest
/// whole number in the low bits.
const STEPS: f64 = 2e9;
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

pub struct Cached<'a> {
    computed: Computed<'a>,
    cache: Mutex<Cache>,
}

/// Nothing is evicted: the solver goes round its free rows in turn, so that the row used longest ago
/// is the one needed next.
struct Cache {
    /// Row after row, in units of `step`. Memory is touched only as the rows are filled.
    entries: Vec<i32>,
    step: f64,
    filled: usize,
    /// Where each row of the kernel matrix is stored.
    slots: Vec<Option<usize>>,
    /// How many entries of each row have been asked for.
    spent: Vec<usize>,
    gram: Option<Gram>,
}

impl<'a> Cached<'a> {
    pub(super) fn new(computed: Computed<'a>, bytes: usize) -> Self {
        let (count, mut row) = (computed.points.rows(), vec![0.0; computed.points.cols()]);
        let diagonal = |i| {
            computed.points.copy_row_into(i, &mut row);
            computed.kernel.diagonal(&row)
        };
        let cache = Cache {
            entries: pages::zeros((bytes / size_of::<i32>() / count.max(1)).min(count) * count),
            // No entry of a kernel matrix is larger than the largest on its diagonal.
            step: (0..count).map(diagonal).fold(1e-290, f64::max) / STEPS,
            filled: 0,
            slots: vec![None; count],
            spent: vec![0; count],
            gram: None,
        };
        Self { computed, cache: cache.into() }
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Cache {
    fn row(&self, i: u32) -> Option<&[i32]> {
        let count = self.slots.len();
        self.slots[i as usize].map(|slot| &self.entries[slot * count..][..count])
    }

    /// Stores those of `columns` that are being asked for often enough to repay the memory.
    fn admit(&mut self, columns: &[u32], computed: &Computed<'_>, context: &Context) -> Result<()> {
        let count = self.slots.len();
        let room = self.entries.len() / count - self.filled;
        let price = count.max(count * MANY_COLUMNS.pow(2) / computed.points.cols().pow(2));
        let deserves =
            |&j: &u32| self.slots[j as usize].is_none() && self.spent[j as usize] >= price;
        let admitted: Vec<u32> = columns.iter().copied().filter(deserves).take(room).collect();
        if admitted.is_empty() {
            return Ok(());
        }
        let gram = match &mut self.gram {
            Some(gram) => gram,
            none => none.insert(Gram::new(computed.kernel, computed.points, context)?),
        };
        // A task has whole rows: two threads that meet on a fresh page would both clear it.
        let size = admitted.len().div_ceil(admitted.len().div_ceil(GROUP).next_multiple_of(2));
        let (outs, steps) =
            (self.entries[self.filled * count..].chunks_mut(size * count), 1.0 / self.step);
        context.map_items(admitted.chunks(size).zip(outs).collect(), |(rows, out)| {
            gram.visit(context, computed.select(rows).view(), 0..count, &mut |i, first, values| {
                let out = &mut out[i * count + first..];
                dispatch!(context.simd_level(), _ => for (out, value) in out.iter_mut().zip(values) {
                    *out = (value * steps + ROUNDER).to_bits() as i32;
                })
            });
            Ok(())
        })?;
        for j in admitted {
            self.slots[j as usize] = Some(self.filled);
            self.filled += 1;
        }
        Ok(())
    }
}

impl KernelMatrix for Cached<'_> {
    fn block(&self, rows: &[u32], out: &mut [f64], context: &Context) -> Result<()> {
        // Picking an entry out of a stored row means reading those around it too, up to a cache line.
        let entries_read = (self.computed.points.rows() / rows.len().max(1)).min(16);
        if self.computed.points.cols() < COLUMNS_A_READ * entries_read {
            return self.computed.block(rows, out, context);
        }
        let cache = self.cache();
        let (mut stored, mut others, mut other_outs) = (Vec::new(), Vec::new(), Vec::new());
        for (&i, out) in rows.iter().zip(unpadded(out, rows.len())) {
            match cache.row(i) {
                None => {
                    others.push(i);
                    other_outs.push(out);
                }
                Some(row) => stored.push((row, out)),
            }
        }
        gather(stored, &rows.iter().map(|&j| j as usize).collect::<Vec<_>>(), cache.step, context)?;
        let gram = Gram::new(self.computed.kernel, self.computed.select(rows).view(), context)?;
        gram.fill(self.computed.select(&others).view(), other_outs, context)
    }

    fn product(
        &self,
        rows: &[u32],
        columns: &[u32],
        factors: &[f64],
        context: &Context,
    ) -> Result<Vec<f64>> {
        let mut cache = self.cache();
        columns.iter().for_each(|&j| cache.spent[j as usize] += rows.len());
        cache.admit(columns, &self.computed, context)?;
        let (mut stored, mut others, mut other_factors) = (Vec::new(), Vec::new(), Vec::new());
        for (&j, &factor) in columns.iter().zip(factors) {
            match cache.row(j) {
                None => {
                    others.push(j);
                    other_factors.push(factor);
                }
                Some(row) => stored.push((row, factor * cache.step)),
            }
        }
        let whole = combine(&stored, cache.slots.len(), context)?;
        let mut sums = match others[..] {
            [] => vec![0.0; rows.len()],
            _ => self.computed.product(rows, &others, &other_factors, context)?,
        };
        sums.iter_mut().zip(rows).for_each(|(sum, &i)| *sum += whole[i as usize]);
        Ok(sums)
    }

    fn rounding(&self) -> Option<(f64, &dyn KernelMatrix)> {
        let cache = self.cache();
        (cache.filled > 0).then_some((cache.step / 2.0, &self.computed as &dyn KernelMatrix))
    }
}

//! What the solver asks of a kernel matrix, and the cheapest way to answer for each kind of kernel.

use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::gram::{Gram, dot};
use crate::kernels::family::{Form, KernelFunction};
use crate::numeric::lanes::LANES;
use crate::solvers::linear_features::linear_features;
use fearless_simd::dispatch;
use std::sync::{Mutex, PoisonError};

/// With fewer columns, computing a kernel value again is about as quick as fetching it from memory.
const FEWEST_COLUMNS_TO_CACHE: usize = 40;

/// From this many columns, a row is worth storing the first time that all of it is needed.
const MANY_COLUMNS: usize = 80;

/// The most memory for the cache, if the limit leaves that much.
const LARGEST_CACHE: u64 = 2 << 30;

/// The rows in one task of a product that needs no kernel values.
const TASK_ROWS: usize = 4096;

pub trait KernelMatrix: Sync {
    /// Writes the entries among `rows` into `out`, whose rows are padded with zeros to whole lanes.
    fn block(&self, rows: &[u32], out: &mut [f64], context: &Context) -> Result<()>;

    /// The entries in `rows` and `columns`, times `factors`.
    fn product(
        &self,
        rows: &[u32],
        columns: &[u32],
        factors: &[f64],
        context: &Context,
    ) -> Result<Vec<f64>>;
}

/// The matrix of `kernel` among `points`, up to a constant, which the dual problem ignores. It keeps at
/// most `memory` bytes of its entries.
pub fn kernel_matrix<'a>(
    kernel: &'a KernelFunction,
    points: MatrixView<'a>,
    memory: u64,
) -> Box<dyn KernelMatrix + 'a> {
    let computed = Computed { kernel, points };
    if let Some(features) = linear_features(kernel, points) {
        Box::new(Linear { computed, features })
    } else if let Form::Table(table) = &kernel.form {
        let places = (0..points.rows()).map(|i| points.get(i, 0) as usize).collect();
        Box::new(Tabled { table, places })
    } else if points.cols() >= FEWEST_COLUMNS_TO_CACHE {
        let cache = Cache::new(points.rows(), memory.min(LARGEST_CACHE) as usize);
        Box::new(Cached { computed, cache: cache.into() })
    } else {
        Box::new(computed)
    }
}

/// The rows of a block of `size`, without their padding, which is cleared.
fn unpadded(out: &mut [f64], size: usize) -> Vec<&mut [f64]> {
    let rows = out.chunks_exact_mut(size.next_multiple_of(LANES)).map(|row| {
        let (row, padding) = row.split_at_mut(size);
        padding.fill(0.0);
        row
    });
    rows.collect()
}

/// `entry` of each of `rows`, on all threads.
fn for_each_row(
    rows: &[u32],
    task_rows: usize,
    context: &Context,
    entry: impl Fn(usize) -> f64 + Sync,
) -> Result<Vec<f64>> {
    let task = |rows: &[u32]| Ok(rows.iter().map(|&i| entry(i as usize)).collect::<Vec<_>>());
    Ok(context.map_items(rows.chunks(task_rows).collect(), task)?.concat())
}

/// Every entry is computed when it is needed, and none is kept.
struct Computed<'a> {
    kernel: &'a KernelFunction,
    points: MatrixView<'a>,
}

impl Computed<'_> {
    fn select(&self, rows: &[u32]) -> Matrix {
        let mut selected = Matrix::zeros(rows.len(), self.points.cols());
        for (place, &row) in rows.iter().enumerate() {
            self.points.copy_row_into(row as usize, selected.row_mut(place));
        }
        selected
    }
}

impl KernelMatrix for Computed<'_> {
    fn block(&self, rows: &[u32], out: &mut [f64], context: &Context) -> Result<()> {
        let points = self.select(rows);
        let gram = Gram::new(self.kernel, points.view(), context)?;
        gram.fill(points.view(), unpadded(out, rows.len()), context)
    }

    fn product(
        &self,
        rows: &[u32],
        columns: &[u32],
        factors: &[f64],
        context: &Context,
    ) -> Result<Vec<f64>> {
        let gram = Gram::new(self.kernel, self.select(columns).view(), context)?;
        let (factors, alone) = (MatrixView::from_column(factors), context.single_threaded());
        let task = |rows| Ok(gram.times(self.select(rows).view(), factors, &alone)?.into_vec());
        // A device needs far more rows than a thread to keep it busy.
        let size = if context.device().is_some() { 1 << 15 } else { 256 };
        Ok(context.map_items(rows.chunks(size).collect(), task)?.concat())
    }
}

/// A product goes through the features, at a cost that does not grow with the square of the rows.
struct Linear<'a> {
    computed: Computed<'a>,
    features: Matrix,
}

impl KernelMatrix for Linear<'_> {
    fn block(&self, rows: &[u32], out: &mut [f64], context: &Context) -> Result<()> {
        self.computed.block(rows, out, context)
    }

    fn product(
        &self,
        rows: &[u32],
        columns: &[u32],
        factors: &[f64],
        context: &Context,
    ) -> Result<Vec<f64>> {
        let (mut slopes, level) = (vec![0.0; self.features.cols()], context.simd_level());
        for (&column, factor) in columns.iter().zip(factors) {
            let features = self.features.row(column as usize);
            slopes.iter_mut().zip(features).for_each(|(slope, value)| *slope += factor * value);
        }
        for_each_row(rows, TASK_ROWS, context, |i| dot(level, self.features.row(i), &slopes))
    }
}

/// The entries were given in advance.
struct Tabled<'a> {
    table: &'a Matrix,
    /// Each row's place in the table.
    places: Vec<usize>,
}

impl KernelMatrix for Tabled<'_> {
    fn block(&self, rows: &[u32], out: &mut [f64], context: &Context) -> Result<()> {
        let places: Vec<usize> = rows.iter().map(|&i| self.places[i as usize]).collect();
        let stored = places.iter().map(|&i| self.table.row(i));
        gather(stored.zip(unpadded(out, rows.len())).collect(), &places, context)
    }

    fn product(
        &self,
        rows: &[u32],
        columns: &[u32],
        factors: &[f64],
        context: &Context,
    ) -> Result<Vec<f64>> {
        let stored = columns.iter().map(|&j| self.table.row(self.places[j as usize]));
        let terms: Vec<_> = stored.zip(factors.iter().copied()).collect();
        let sums = combine(&terms, self.table.cols(), context)?;
        Ok(rows.iter().map(|&i| sums[self.places[i as usize]]).collect())
    }
}

/// Copies the entries at `places` from each stored row to its partner.
fn gather(rows: Vec<(&[f64], &mut [f64])>, places: &[usize], context: &Context) -> Result<()> {
    let copy = |(row, out): (&[f64], &mut [f64])| {
        out.iter_mut().zip(places).for_each(|(out, &j)| *out = row[j]);
        Ok(())
    };
    context.map_items(rows, copy).map(drop)
}

/// The sum of stored rows of `length` entries, each times its factor.
fn combine(terms: &[(&[f64], f64)], length: usize, context: &Context) -> Result<Vec<f64>> {
    let mut sums = vec![0.0; length];
    let size = length.div_ceil(context.thread_count()).clamp(512, 2048);
    context.map_items(
        ranges(length, size).zip(sums.chunks_mut(size)).collect(),
        |(part, sums)| {
            dispatch!(context.simd_level(), _ => for (row, factor) in terms {
                for (sum, entry) in sums.iter_mut().zip(&row[part.clone()]) {
                    *sum += factor * entry;
                }
            });
            Ok(())
        },
    )?;
    Ok(sums)
}

/// The rows that keep being asked for are stored, while there is room.
struct Cached<'a> {
    computed: Computed<'a>,
    cache: Mutex<Cache>,
}

/// Nothing is evicted: the solver goes round its free rows in turn, so that the row used longest ago
/// is the one needed next.
struct Cache {
    /// Memory is touched only as the rows are filled.
    rows: Matrix,
    filled: usize,
    /// Where each row of the kernel matrix is stored.
    slots: Vec<Option<usize>>,
    /// How many entries of each row have been asked for.
    spent: Vec<usize>,
    gram: Option<Gram>,
}

impl Cache {
    fn new(count: usize, bytes: usize) -> Self {
        let rows = Matrix::zeros((bytes / 8 / count.max(1)).min(count), count);
        Self { rows, filled: 0, slots: vec![None; count], spent: vec![0; count], gram: None }
    }

    /// Stores those of `columns` that are being asked for often enough to repay the memory.
    fn admit(&mut self, columns: &[u32], computed: &Computed<'_>, context: &Context) -> Result<()> {
        let (count, room) = (self.slots.len(), self.rows.rows() - self.filled);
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
        let rows = self.rows.as_mut_slice().chunks_mut(count).skip(self.filled);
        gram.fill(computed.select(&admitted).view(), rows.take(admitted.len()).collect(), context)?;
        for j in admitted {
            self.slots[j as usize] = Some(self.filled);
            self.filled += 1;
        }
        Ok(())
    }
}

impl KernelMatrix for Cached<'_> {
    fn block(&self, rows: &[u32], out: &mut [f64], context: &Context) -> Result<()> {
        let cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut stored, mut others, mut other_outs) = (Vec::new(), Vec::new(), Vec::new());
        for (&i, out) in rows.iter().zip(unpadded(out, rows.len())) {
            match cache.slots[i as usize] {
                None => {
                    others.push(i);
                    other_outs.push(out);
                }
                Some(slot) => stored.push((cache.rows.row(slot), out)),
            }
        }
        gather(stored, &rows.iter().map(|&j| j as usize).collect::<Vec<_>>(), context)?;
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
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        columns.iter().for_each(|&j| cache.spent[j as usize] += rows.len());
        cache.admit(columns, &self.computed, context)?;
        let (mut stored, mut others, mut other_factors) = (Vec::new(), Vec::new(), Vec::new());
        for (&j, &factor) in columns.iter().zip(factors) {
            match cache.slots[j as usize] {
                None => {
                    others.push(j);
                    other_factors.push(factor);
                }
                Some(slot) => stored.push((cache.rows.row(slot), factor)),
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
}

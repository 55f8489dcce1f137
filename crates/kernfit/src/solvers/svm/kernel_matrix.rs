//! What the solver asks of a kernel matrix, and the cheapest way to answer for each kind of kernel.

use super::cache::Cached;
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::gram::Gram;
use crate::kernels::family::{Form, KernelFunction};
use crate::numeric::lanes::LANES;
use crate::numeric::linalg::dot;
use crate::solvers::linear_features::linear_features;
use fearless_simd::dispatch;

/// With fewer columns, computing a kernel value again is about as quick as fetching it from memory.
const FEWEST_COLUMNS_TO_CACHE: usize = 40;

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

    /// If entries have been rounded to save memory: the most that one is off by, and the true matrix.
    fn rounding(&self) -> Option<(f64, &dyn KernelMatrix)> {
        None
    }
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
        Box::new(Cached::new(computed, memory.min(LARGEST_CACHE) as usize))
    } else {
        Box::new(computed)
    }
}

/// The rows of a block of `size`, without their padding, which is cleared.
pub(super) fn unpadded(out: &mut [f64], size: usize) -> Vec<&mut [f64]> {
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
pub(super) struct Computed<'a> {
    pub kernel: &'a KernelFunction,
    pub points: MatrixView<'a>,
}

impl Computed<'_> {
    pub fn select(&self, rows: &[u32]) -> Matrix {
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
        gather(stored.zip(unpadded(out, rows.len())).collect(), &places, 1.0, context)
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

/// Copies the entries at `places`, times `unit`, from each stored row to its partner.
pub(super) fn gather<T: Copy + Into<f64> + Sync>(
    rows: Vec<(&[T], &mut [f64])>,
    places: &[usize],
    unit: f64,
    context: &Context,
) -> Result<()> {
    let copy = |(row, out): (&[T], &mut [f64])| {
        out.iter_mut().zip(places).for_each(|(out, &j)| *out = unit * row[j].into());
        Ok(())
    };
    context.map_items(rows, copy).map(drop)
}

/// The sum of stored rows of `length` entries, each times its factor.
pub(super) fn combine<T: Copy + Into<f64> + Sync>(
    terms: &[(&[T], f64)],
    length: usize,
    context: &Context,
) -> Result<Vec<f64>> {
    let mut sums = vec![0.0; length];
    let size = length.div_ceil(context.thread_count()).clamp(512, 4096);
    context.map_items(
        ranges(length, size).zip(sums.chunks_mut(size)).collect(),
        |(part, sums)| {
            // Memory is read faster from several places at once.
            let (eights, rest) = terms.as_chunks::<8>();
            dispatch!(context.simd_level(), _ => {
                for terms in eights {
                    add_rows(sums, terms, part.start);
                }
                for term in rest {
                    add_rows(sums, std::array::from_ref(term), part.start);
                }
            });
            Ok(())
        },
    )?;
    Ok(sums)
}

/// Adds to `sums` each row, from entry `first` on, times its factor.
#[inline(always)]
fn add_rows<T: Copy + Into<f64>, const N: usize>(
    sums: &mut [f64],
    terms: &[(&[T], f64); N],
    first: usize,
) {
    let mut terms = *terms;
    for (row, _) in &mut terms {
        *row = &row[first..][..sums.len()];
    }
    for (i, sum) in sums.iter_mut().enumerate() {
        let mut added = *sum;
        for (row, factor) in terms {
            added += factor * row[i].into();
        }
        *sum = added;
    }
}

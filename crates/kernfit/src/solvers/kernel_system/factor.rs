//! The Cholesky factor of A = K + λW⁻¹.

use crate::base::context::{Context, ranges};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::text::counted;
use crate::engine::gram::Gram;
use crate::engine::groups::GROUP;
use crate::kernels::family::KernelFunction;
use crate::numeric::lanes::{LANES, Lanes};
use crate::numeric::linalg::times;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::traits::RealField;
use faer::traits::math_utils::from_f64;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::ops::Range;

/// The columns that are eliminated at a time. Between its tasks, work can be cancelled.
const PANEL: usize = 256;

/// The operations in one task of a solve: about a tenth of a second.
const TASK_WORK: f64 = 5e9;

/// What is added to the diagonal, relative to its mean, while rounding keeps A from being positive.
const JITTERS: [f64; 8] = [0.0, 5e-16, 1.5e-15, 1e-14, 1e-13, 1e-11, 1e-8, 1e-5];

/// The matrix of a kernel system.
#[derive(Debug, Clone, Copy)]
pub struct System<'a> {
    pub kernel: &'a KernelFunction,
    pub x: MatrixView<'a>,
    pub weights: &'a [f64],
    pub penalty: f64,
}

impl System<'_> {
    pub fn size(&self) -> usize {
        self.x.rows()
    }

    /// What the penalty adds to diagonal entry `i`, kept where products with it are finite and not 0.
    pub fn ridge(&self, i: usize) -> f64 {
        (self.penalty / self.weights[i]).clamp(1e-150, 1e150)
    }

    /// The diagonal of K.
    pub fn kernel_diagonal(&self) -> Vec<f64> {
        let mut row = vec![0.0; self.x.cols()];
        let entry = |i| {
            self.x.copy_row_into(i, &mut row);
            self.kernel.diagonal(&row)
        };
        (0..self.size()).map(entry).collect()
    }
}

/// Refuses an exact solution for `sites` sites if its matrix does not fit.
pub fn check_room(sites: usize, context: &Context) -> Result<()> {
    let work = format!("an exact solution for {}", counted(sites, "distinct row"));
    context.check_memory(8.0 * (sites as f64).powi(2), &work).map_err(|error| {
        error.with_help("pass `solver=\"local\"` or `solver=\"nystrom\"`, or raise `memory_limit`")
    })
}

/// L, lower triangular, with LL' = A.
pub struct Factor {
    /// By column. The upper triangle is never touched, so most of it takes no memory.
    entries: Lanes,
    size: usize,
    stride: usize,
    /// The penalty that was used: more than was asked for, if rounding called for jitter.
    pub penalty: f64,
}

impl std::fmt::Debug for Factor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Factor of order {}", self.size)
    }
}

/// Only the lower triangle is sent.
impl Serialize for Factor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (size, all) = (self.size, self.entries.as_flattened());
        let lower = (0..size).map(|j| MatrixView::from_column(&all[j * self.stride..][j..size]));
        (lower.map(|column| column.to_matrix()).collect::<Vec<_>>(), self.penalty)
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Factor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (lower, penalty) = <(Vec<Matrix>, f64)>::deserialize(deserializer)?;
        let mut factor = Self::blank(lower.len(), penalty);
        let columns = factor.entries.as_flattened_mut().chunks_mut(factor.stride);
        for (j, (out, column)) in columns.zip(lower).enumerate() {
            out[j..].iter_mut().zip(column.as_slice()).for_each(|(out, entry)| *out = *entry);
        }
        Ok(factor)
    }
}

impl Factor {
    fn blank(size: usize, penalty: f64) -> Self {
        // An odd number of cache lines, so that a row's entries do not all fall in one cache set.
        let stride = (size.div_ceil(LANES) | 1) * LANES;
        Self { entries: Lanes::zeros(size * stride / LANES), size, stride, penalty }
    }

    pub fn new(system: System<'_>, context: &Context) -> Result<Self> {
        let size = system.size();
        check_room(size, context)?;
        let mut factor = Self::blank(size, system.penalty);
        let (gram, diagonal) =
            (Gram::new(system.kernel, system.x, context)?, system.kernel_diagonal());
        let mean = |values: &[f64]| values.iter().sum::<f64>() / size as f64;
        let unit = mean(&diagonal) * mean(system.weights);
        for jitter in JITTERS.map(|jitter| jitter * unit) {
            if jitter != 0.0 && jitter < 0.1 * system.penalty {
                continue;
            }
            factor.penalty = system.penalty + jitter;
            let system = System { penalty: factor.penalty, ..system };
            factor.fill(&gram, system, &diagonal, context)?;
            // A pivot as small as the rounding of its entry is positive only by luck.
            let is_sound = |lower: MatRef<'_, f64>| {
                (0..size).all(|i| lower[(i, i)].powi(2) > f64::EPSILON * diagonal[i])
            };
            if cholesky(factor.lower_mut(), context)? && is_sound(factor.lower()) {
                return Ok(factor);
            }
        }
        Err(Error::new(ErrorKind::Numerical, "the kernel matrix is not positive semi-definite")
            .with_help("check the kernel's values, or raise the penalty or the noise"))
    }

    fn fill(
        &mut self,
        gram: &Gram,
        system: System<'_>,
        diagonal: &[f64],
        context: &Context,
    ) -> Result<()> {
        let (size, stride) = (self.size, self.stride);
        let panels = self.entries.as_flattened_mut().chunks_mut(GROUP * stride);
        context.map_items(ranges(size, GROUP).zip(panels).collect(), |(columns, out)| {
            let queries = system.x.row_range(columns.clone());
            gram.visit(context, queries, columns.start..size, &mut |j, first, values| {
                out[j * stride + first..][..values.len()].copy_from_slice(values)
            });
            columns
                .enumerate()
                .for_each(|(j, i)| out[j * stride + i] = diagonal[i] + system.ridge(i));
            Ok(())
        })?;
        Ok(())
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// L. Its upper triangle has no meaning.
    pub fn lower(&self) -> MatRef<'_, f64> {
        let all = self.entries.as_flattened();
        MatRef::from_column_major_slice(all, self.stride, self.size).subrows(0, self.size)
    }

    fn lower_mut(&mut self) -> MatMut<'_, f64> {
        let all = self.entries.as_flattened_mut();
        MatMut::from_column_major_slice_mut(all, self.stride, self.size).subrows_mut(0, self.size)
    }

    pub fn log_determinant(&self) -> f64 {
        2.0 * (0..self.size).map(|i| self.lower()[(i, i)].ln()).sum::<f64>()
    }

    /// Multiplies `columns` by L⁻¹, on this thread.
    pub fn whiten(&self, columns: MatMut<'_, f64>) {
        solve_lower_triangular_in_place(self.lower(), columns, Par::Seq);
    }

    /// Multiplies `columns` by A⁻¹, on this thread.
    pub fn solve(&self, columns: MatMut<'_, f64>) {
        solve_with(self.lower(), columns);
    }

    /// How many right-hand sides make one task.
    pub fn task_width(&self) -> usize {
        ((TASK_WORK / (self.size as f64).powi(2)) as usize).clamp(8, 128) / 8 * 8
    }

    /// The given columns of L⁻¹, from the diagonal down.
    fn inverse_factor_columns(&self, columns: Range<usize>) -> Mat<f64> {
        let trailing = self.lower().get(columns.start.., columns.start..);
        let mut block = Mat::identity(trailing.nrows(), columns.len());
        solve_lower_triangular_in_place(trailing, block.as_mut(), Par::Seq);
        block
    }

    /// The given columns of A⁻¹, from the first one's diagonal down. Only the trailing part of L enters.
    pub fn inverse_columns(&self, columns: Range<usize>) -> Mat<f64> {
        let trailing = self.lower().get(columns.start.., columns.start..);
        let mut block = self.inverse_factor_columns(columns);
        solve_upper_triangular_in_place(trailing.transpose(), block.as_mut(), Par::Seq);
        block
    }

    /// The diagonal of A⁻¹ from entry `first` on. The cost is cubic in the number of entries alone.
    pub fn inverse_diagonal(&self, first: usize, context: &Context) -> Result<Vec<f64>> {
        let tasks = ranges(self.size - first, self.task_width()).collect();
        let parts = context.map_items(tasks, |part: Range<usize>| {
            let block = self.inverse_factor_columns(first + part.start..first + part.end);
            Ok(block.col_iter().map(|column| column.squared_norm_l2()).collect::<Vec<_>>())
        })?;
        Ok(parts.concat())
    }
}

/// Replaces the lower triangle of `matrix` by its Cholesky factor, or says that it is not positive.
///
/// faer's own blocked routine could not be interrupted, and would round differently on each number
/// of threads.
pub fn cholesky<T: RealField>(mut matrix: MatMut<'_, T>, context: &Context) -> Result<bool> {
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<T>(PANEL, Par::Seq, Default::default()));
    while matrix.nrows() > 0 {
        let width = PANEL.min(matrix.nrows());
        let (mut corner, _, mut below, mut rest) = matrix.split_at_mut(width, width);
        let (stack, plain) = (MemStack::new(&mut scratch), Default::default());
        if cholesky_in_place(corner.rb_mut(), plain, Par::Seq, stack, Default::default()).is_err() {
            return Ok(false);
        }
        context.map_items(split_columns(below.rb_mut().transpose_mut(), PANEL), |(_, rows)| {
            solve_lower_triangular_in_place(corner.rb(), rows, Par::Seq);
            Ok(())
        })?;
        context.map_items(split_columns(rest.rb_mut(), PANEL), |(first, columns)| {
            let count = columns.ncols();
            let (square, under) = columns.get_mut(first.., ..).split_at_row_mut(count);
            let (own, later) = below.rb().get(first.., ..).split_at_row(count);
            add_outer_products(square, own, -1.0);
            matmul(under, Accum::Add, later, own.transpose(), from_f64::<T>(-1.0), Par::Seq);
            Ok(())
        })?;
        matrix = rest;
    }
    Ok(true)
}

/// Multiplies `columns` by the inverse of the matrix whose Cholesky factor is `root`.
pub fn solve_with<T: RealField>(root: MatRef<'_, T>, mut columns: MatMut<'_, T>) {
    solve_lower_triangular_in_place(root, columns.rb_mut(), Par::Seq);
    solve_upper_triangular_in_place(root.transpose(), columns, Par::Seq);
}

/// Adds `sign` times `rows rows'` to the lower triangle of `sums`.
pub fn add_outer_products<T: RealField>(sums: MatMut<'_, T>, rows: MatRef<'_, T>, sign: f64) {
    let sign = from_f64::<T>(sign);
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(sums, lower, Accum::Add, rows, full, rows.transpose(), full, sign, Par::Seq);
}

/// `matrix` in pieces of `width` columns, each with the number of its first.
pub fn split_columns<T>(mut matrix: MatMut<'_, T>, width: usize) -> Vec<(usize, MatMut<'_, T>)> {
    let mut pieces = Vec::new();
    for columns in ranges(matrix.ncols(), width) {
        let (piece, rest) = matrix.split_at_col_mut(columns.len());
        pieces.push((columns.start, piece));
        matrix = rest;
    }
    pieces
}

/// `a` times `b`, on this thread.
pub fn product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    times(a, b, Par::Seq)
}

/// Writes into column `j` of `out` the entries of query `j`, from column `first` of `gram` on.
pub fn fill_columns(
    gram: &Gram,
    queries: MatrixView<'_>,
    first: usize,
    mut out: MatMut<'_, f64>,
    context: &Context,
) {
    gram.visit(context, queries, first..first + out.nrows(), &mut |query, column, values| {
        let out = out.rb_mut().col_mut(query).subrows_mut(column - first, values.len());
        let out = out.try_as_col_major_mut().expect("our matrices are stored by column");
        out.as_slice_mut().copy_from_slice(values);
    });
}

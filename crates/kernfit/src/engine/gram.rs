//! Kernel values between queries and a fixed set of rows, for solvers that need them one by one.

use super::backend::{Backend, Pairing, Reduction, Sums};
use super::crowds::{Crowding, Reach};
use super::groups::{GROUP, Group};
use super::offload::{ONE, plain_lines};
use super::panels::{BLOCK, LEAF, Padding, Panels};
use super::tile::Tiler;
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::kernels::family::{Form, KernelFunction};
use crate::kernels::metric::Metric;
use crate::kernels::profile::{Profile, Response};
use crate::numeric::lanes::{Lane, get};
use crate::numeric::linalg::dot;
use fearless_simd::{Level, dispatch, prelude::*};
use std::ops::Range;

/// The most columns that one task fills, so that even one group of queries keeps all threads busy.
const TASK_COLUMNS: usize = 16 * BLOCK;

/// What the entries of a distance kernel's matrix are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Kernel(Response),
    /// In bandwidths.
    SquaredDistance,
}

/// Takes a query's number, a column, and the query's entries from that column on.
pub type Visitor<'a> = &'a mut dyn FnMut(usize, usize, &[f64]);

/// A kernel matrix with a column for each of some rows, and a row for any query. No entry is stored.
#[derive(Debug)]
pub struct Gram {
    kernel: KernelFunction,
    factors: Vec<f64>,
    rows: Panels,
    entry: Entry,
}

impl Gram {
    /// Column `j` belongs to row `j` of `x`.
    pub fn new(kernel: &KernelFunction, x: MatrixView<'_>, context: &Context) -> Result<Self> {
        let rows = Panels::pack(x.rows(), x.cols(), Padding::LastRow, context, |i, out| {
            x.copy_row_into(i, out)
        })?;
        let entry = Entry::Kernel(Response::Similarity);
        Ok(Self { kernel: kernel.clone(), factors: kernel.factors(), rows, entry })
    }

    /// The matrix of another function of a distance kernel's distances.
    pub fn of(self, entry: Entry) -> Self {
        Self { entry, ..self }
    }

    pub fn cols(&self) -> usize {
        self.rows.rows()
    }

    /// The rows of `queries`, on all threads.
    pub fn block(&self, queries: MatrixView<'_>, context: &Context) -> Result<Matrix> {
        let bytes = 8.0 * queries.rows() as f64 * self.cols() as f64;
        context.check_memory(bytes, "holding the kernel matrix")?;
        let mut block = Matrix::zeros(queries.rows(), self.cols());
        self.fill(queries, block.as_mut_slice().chunks_mut(self.cols().max(1)).collect(), context)?;
        Ok(block)
    }

    /// Writes query `i`'s row into `out[i]`, on all threads. The slices may lie anywhere, as in a
    /// cache, and a short one gets the first columns only.
    pub fn fill(
        &self,
        queries: MatrixView<'_>,
        mut out: Vec<&mut [f64]>,
        context: &Context,
    ) -> Result<()> {
        let mut tasks = Vec::new();
        for (members, out) in ranges(out.len(), GROUP).zip(out.chunks_mut(GROUP)) {
            let longest = out.iter().map(|row| row.len()).max().unwrap_or(0);
            let mut pieces: Vec<_> =
                out.iter_mut().map(|row| row.chunks_mut(TASK_COLUMNS)).collect();
            for columns in ranges(longest, TASK_COLUMNS) {
                let out = pieces.iter_mut().map(|pieces| pieces.next().unwrap_or_default());
                tasks.push((members.clone(), columns, out.collect::<Vec<_>>()));
            }
        }
        context.map_items(tasks, |(members, columns, mut out)| {
            let start = columns.start;
            self.visit(
                context,
                queries.row_range(members),
                columns,
                &mut |query, first, values| {
                    let out = out[query].get_mut(first - start..).unwrap_or_default();
                    let count = out.len().min(values.len());
                    out[..count].copy_from_slice(&values[..count]);
                },
            );
            Ok(())
        })?;
        Ok(())
    }

    /// The rows of `queries` times `weights`, which has a row for each column here, on all threads or
    /// on the device.
    pub fn times(
        &self,
        queries: MatrixView<'_>,
        weights: MatrixView<'_>,
        context: &Context,
    ) -> Result<Matrix> {
        let shifts = &vec![0.0; queries.rows()];
        let pairing = match (&self.kernel.form, self.entry) {
            (&Form::Distance(profile), Entry::Kernel(response)) => {
                Some(Pairing::Distance { profile, response, shifts })
            }
            (&Form::Product(power), _) => {
                Some(Pairing::Product { power, origin: &self.kernel.offsets })
            }
            _ => None,
        };
        let is_empty = self.cols() == 0 || weights.cols() == 0;
        if let Some((device, pairing)) = context.device().zip(pairing).filter(|_| !is_empty) {
            return self.times_on(device, pairing, queries, weights, context);
        }
        let (outputs, level) = (weights.cols(), context.simd_level());
        let by_output = weights.transposed().to_matrix();
        let mut sums = Matrix::zeros(queries.rows(), outputs);
        let parts = sums.as_mut_slice().chunks_mut(GROUP * outputs.max(1));
        context.map_items(
            ranges(queries.rows(), GROUP).zip(parts).collect(),
            |(members, sums)| {
                let queries = queries.row_range(members);
                self.visit(context, queries, 0..self.cols(), &mut |query, first, values| {
                    for (output, sum) in sums[query * outputs..][..outputs].iter_mut().enumerate() {
                        *sum += dot(level, values, &by_output.row(output)[first..][..values.len()]);
                    }
                });
                Ok(())
            },
        )?;
        Ok(sums)
    }

    fn times_on(
        &self,
        device: &dyn Backend,
        pairing: Pairing<'_>,
        queries: MatrixView<'_>,
        weights: MatrixView<'_>,
        context: &Context,
    ) -> Result<Matrix> {
        let values =
            Panels::pack(self.cols(), weights.cols(), Padding::Zeros, context, |i, out| {
                weights.copy_row_into(i, out)
            })?;
        let (factors, everyone) = (&self.factors, (0..queries.rows() as u32).collect());
        let crowding = Crowding { queries, factors, metric: Metric::Euclidean, size: Sums::CROWD };
        let job = Sums {
            points: self.rows.packed(),
            values: values.packed(),
            factors,
            pairing,
            reduction: Reduction::Lines { lines: &plain_lines(weights.cols()), terms: &[ONE] },
            queries,
            excluded: None,
            crowds: &crowding.deal(everyone, Reach::All(self.cols()), context)?,
        };
        device.sums(&job, context)
    }

    /// Shows `visit` the given columns of each query's row, a block at a time, on this thread.
    pub fn visit(
        &self,
        context: &Context,
        queries: MatrixView<'_>,
        columns: Range<usize>,
        visit: Visitor<'_>,
    ) {
        let level = context.simd_level();
        let mut tiler = match &self.kernel.form {
            Form::Table(table) => return self.look_up(table, queries, columns, visit),
            Form::Distance(profile) => Tiler::new(level, &self.factors, *profile),
            Form::Product(_) => Tiler::new(level, &self.factors, Profile::Gaussian),
        };
        let mut group = Group::default();
        for members in ranges(queries.rows(), GROUP) {
            group.load(queries, members.clone());
            if let Form::Product(power) = &self.kernel.form {
                group.centre.clone_from(&self.kernel.offsets);
                tiler.start_products(&group, power.gamma, power.coef0);
            } else {
                tiler.start(&group);
            }
            for first in (columns.start / LEAF * LEAF..columns.end).step_by(BLOCK) {
                let block = self.rows.span(first..columns.end.min(first + BLOCK));
                let skipped = columns.start.saturating_sub(first);
                tiler.for_each_row(&group, group.everyone(), block, |slot, row| {
                    self.finish(level, row);
                    let values = &row.as_flattened()[skipped..block.rows];
                    visit(members.start + slot, first + skipped, values);
                });
            }
        }
    }

    /// Turns a tile's squared distances or products into entries.
    fn finish(&self, level: Level, row: &mut [Lane]) {
        match (&self.kernel.form, self.entry) {
            (Form::Distance(profile), Entry::Kernel(response)) => {
                profile.apply(level, response, row, 0.0)
            }
            (Form::Product(power), _) if power.degree > 1 => dispatch!(level, simd => {
                for lane in row {
                    let base = get(simd, lane);
                    let mut raised = base;
                    for _ in 1..power.degree {
                        raised *= base;
                    }
                    raised.store_array(lane);
                }
            }),
            _ => {}
        }
    }

    fn look_up(
        &self,
        table: &Matrix,
        queries: MatrixView<'_>,
        columns: Range<usize>,
        visit: Visitor<'_>,
    ) {
        let mut values = Vec::with_capacity(columns.len());
        for query in 0..queries.rows() {
            let row = table.row(queries.get(query, 0) as usize);
            values.clear();
            values.extend(columns.clone().map(|column| row[self.rows.get(column, 0) as usize]));
            visit(query, columns.start, &values);
        }
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::kernels::family::Power;

    /// A kernel's value by its definition.
    pub fn plain(kernel: &KernelFunction, a: &[f64], b: &[f64]) -> f64 {
        let columns = 0..a.len();
        match &kernel.form {
            Form::Distance(profile) => {
                let squared = columns.map(|j| ((a[j] - b[j]) / kernel.spreads[j]).powi(2)).sum();
                profile.at(Response::Similarity, squared, 0.0)
            }
            Form::Product(power) => {
                let product: f64 =
                    columns.map(|j| kernel.scaled(j, a[j]) * kernel.scaled(j, b[j])).sum();
                (power.gamma * product + power.coef0).powi(power.degree as i32)
            }
            Form::Table(table) => table[(a[0] as usize, b[0] as usize)],
        }
    }

    /// Every form of built-in kernel, for rows near `offset`.
    pub fn kernels(cols: usize, offset: f64) -> Vec<KernelFunction> {
        let profiles = [Profile::Gaussian, Profile::Laplace, Profile::Matern32, Profile::Matern52];
        let powers = [Power::LINEAR, Power { gamma: 0.3, coef0: 0.5, degree: 3 }];
        let forms = profiles.map(Form::Distance).into_iter().chain(powers.map(Form::Product));
        let spreads: Vec<f64> = (0..cols).map(|j| 0.5 + j as f64).collect();
        let offsets = vec![offset + 0.5; cols];
        forms
            .map(|form| KernelFunction { form, offsets: offsets.clone(), spreads: spreads.clone() })
            .collect()
    }

    #[test]
    fn blocks_match_the_definition_far_from_the_origin() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (rows, cols, queries, bits) in [(1, 1, 1, 512), (70, 2, 70, 128), (4200, 5, 67, 512)] {
            let context = Context::new().vector_bits(bits);
            let x = Matrix::from_fn(rows, cols, |_, _| 1e9 + rng.f64());
            for kernel in kernels(cols, 1e9) {
                let gram = Gram::new(&kernel, x.view(), &context).unwrap();
                let block = gram.block(x.view().row_range(0..queries), &context).unwrap();
                for (i, j) in (0..queries).flat_map(|i| (0..rows).map(move |j| (i, j))) {
                    let error = block[(i, j)] - plain(&kernel, x.row(i), x.row(j));
                    assert!(error.abs() < 1e-12, "{kernel:?} at {i}, {j}");
                }
                let mut seen = 0;
                gram.visit(&context, x.view().row_range(0..1), rows / 2..rows, &mut |_, j, row| {
                    assert!((row[0] - block[(0, j)]).abs() < 1e-12);
                    seen += row.len();
                });
                assert_eq!(seen, rows - rows / 2);
            }
        }
    }
}

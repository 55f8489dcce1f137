//! A kernel matrix times a block of columns. Each tile of its lower triangle is computed once and used
//! on both sides of the diagonal.

use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::base::pages;
use crate::engine::gram::Gram;
use crate::kernels::family::{Form, KernelFunction};
use crate::numeric::linalg::times;
use crate::solvers::linear_features::linear_features;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use std::ops::Range;

/// The side of a tile, which stays in a core's own cache.
const TILE: usize = 256;

/// The most memory for stored tiles, for each column of the points: the more columns, the more it saves.
const STORED_BYTES_A_COLUMN: u64 = 64 << 20;

/// Fresh memory costs as much as several passes over few columns, so tiles of fewer than this many are
/// stored only once that many passes have shown the search to be a long one.
const FEW_COLUMNS: usize = 24;
const FEW_PASSES: usize = 10;

/// The tiles of this many rows stay in the processor's cache, and are always stored.
const FEW_ROWS: usize = 2000;

pub enum KernelProduct<'a> {
    /// The kernel's constant is left out.
    Features(Matrix),
    Tiles(Box<Tiles<'a>>),
}

pub struct Tiles<'a> {
    kernel: &'a KernelFunction,
    gram: Gram,
    points: &'a Matrix,
    /// The rows whose strips of tiles are worth their memory, and those strips, one after another.
    stored_rows: usize,
    stored: Vec<f64>,
    passes: usize,
}

impl<'a> KernelProduct<'a> {
    pub fn new(kernel: &'a KernelFunction, points: &'a Matrix, context: &Context) -> Result<Self> {
        if let Some(features) = linear_features(kernel, points.view()) {
            return Ok(Self::Features(features));
        }
        let bytes =
            (context.memory_budget() / 2).min(STORED_BYTES_A_COLUMN * points.cols().min(64) as u64);
        let strips = match kernel.form {
            Form::Table(_) => 0,
            // A triangle of entries of eight bytes.
            _ => (bytes as f64 / 4.0).sqrt() as usize / TILE,
        };
        let (gram, stored_rows) =
            (Gram::new(kernel, points.view(), context)?, points.rows().min(strips * TILE));
        let tiles = Tiles { kernel, gram, points, stored_rows, stored: Vec::new(), passes: 0 };
        Ok(Self::Tiles(Box::new(tiles)))
    }

    pub fn diagonal(&self, i: usize) -> f64 {
        match self {
            Self::Features(features) => features.row(i).iter().map(|value| value * value).sum(),
            Self::Tiles(tiles) => tiles.kernel.diagonal(tiles.points.row(i)),
        }
    }

    pub fn times(&mut self, block: MatRef<'_, f64>, context: &Context) -> Result<Mat<f64>> {
        match self {
            Self::Features(features) => Ok(context.with_faer(|par| {
                let (rows, cols) = (features.rows(), features.cols());
                let features = MatRef::from_row_major_slice(features.as_slice(), rows, cols);
                times(features, times(features.transpose(), block, par).as_ref(), par)
            })),
            Self::Tiles(tiles) => {
                tiles.passes += 1;
                tiles.store(context)?;
                tiles.times(block, context)
            }
        }
    }
}

/// Where the strip that starts at `row` lies among the stored ones.
fn strip_start(row: usize) -> usize {
    row * (row + TILE) / 2
}

impl Tiles<'_> {
    /// Stores the strips, once that is worthwhile.
    fn store(&mut self, context: &Context) -> Result<()> {
        let worthwhile = self.points.cols() >= FEW_COLUMNS
            || self.passes > FEW_PASSES
            || self.points.rows() <= FEW_ROWS;
        if !worthwhile || !self.stored.is_empty() {
            return Ok(());
        }
        let strips = || ranges(self.stored_rows, TILE);
        let mut stored = pages::zeros(strips().map(|rows| rows.len() * rows.end).sum());
        let (mut rest, mut tasks) = (&mut stored[..], Vec::new());
        for rows in strips() {
            tasks.push((rest.split_off_mut(..rows.len() * rows.end).unwrap_or_default(), rows));
        }
        tasks.reverse();
        context.map_items(tasks, |(strip, rows)| {
            let tiles = ranges(rows.end, TILE).zip(strip.chunks_mut(rows.len() * TILE));
            tiles.for_each(|(columns, tile)| self.fill(&rows, &columns, tile, context));
            Ok(())
        })?;
        self.stored = stored;
        Ok(())
    }

    fn times(&self, block: MatRef<'_, f64>, context: &Context) -> Result<Mat<f64>> {
        if context.device().is_some() && !matches!(self.kernel.form, Form::Table(_)) {
            let weights = Matrix::from_fn(block.nrows(), block.ncols(), |i, j| block[(i, j)]);
            let product = self.gram.times(self.points.view(), weights.view(), context)?;
            return Ok(Mat::from_fn(product.rows(), product.cols(), |i, j| product[(i, j)]));
        }
        // Transposed, so that the few numbers of one point lie side by side.
        let block = block.transpose().to_owned();
        let strips: Vec<Range<usize>> = ranges(self.points.rows(), TILE).collect();
        let tasks = context.thread_count().min(strips.len());
        let mut parts = context.map(tasks, |task| {
            let mut sums = Mat::zeros(block.nrows(), block.ncols());
            // Dealt back and forth from the longest, so that the tasks get equal work.
            for (turn, rows) in strips.iter().rev().enumerate() {
                if (turn % (2 * tasks)).min(2 * tasks - 1 - turn % (2 * tasks)) == task {
                    context.check_cancelled()?;
                    self.add_strip(rows.clone(), block.as_ref(), sums.as_mut(), context);
                }
            }
            Ok(sums)
        })?;
        let mut total = parts.swap_remove(0);
        parts.iter().for_each(|part| total += part);
        Ok(total.transpose().to_owned())
    }

    /// Adds what the tiles in `rows`, up to the diagonal, give to the product.
    fn add_strip(
        &self,
        rows: Range<usize>,
        block: MatRef<'_, f64>,
        mut sums: MatMut<'_, f64>,
        context: &Context,
    ) {
        let stored = self.stored.get(strip_start(rows.start)..).filter(|rest| !rest.is_empty());
        let mut scratch = vec![0.0; if stored.is_some() { 0 } else { rows.len() * TILE }];
        for columns in ranges(rows.end, TILE) {
            let entries = match stored {
                Some(strip) => &strip[rows.len() * columns.start..],
                None => {
                    self.fill(&rows, &columns, &mut scratch, context);
                    &scratch
                }
            };
            let entries = &entries[..rows.len() * columns.len()];
            let tile = MatRef::from_row_major_slice(entries, rows.len(), columns.len());
            let mut add = |to: &Range<usize>, from: &Range<usize>, tile: MatRef<'_, f64>| {
                let sums = sums.as_mut().subcols_mut(to.start, to.len());
                matmul(
                    sums,
                    Accum::Add,
                    block.subcols(from.start, from.len()),
                    tile,
                    1.0,
                    Par::Seq,
                );
            };
            add(&rows, &columns, tile.transpose());
            if columns != rows {
                add(&columns, &rows, tile);
            }
        }
    }

    fn fill(
        &self,
        rows: &Range<usize>,
        columns: &Range<usize>,
        tile: &mut [f64],
        context: &Context,
    ) {
        let queries = self.points.view().row_range(rows.clone());
        self.gram.visit(context, queries, columns.clone(), &mut |row, first, values| {
            tile[row * columns.len() + first - columns.start..][..values.len()]
                .copy_from_slice(values);
        });
    }
}

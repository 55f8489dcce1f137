//! The training rows as models see them: encoded blocks, to reduce in parallel or to hold whole.

use super::binding::Selection;
use super::options::{Common, Missing};
use super::pass::{Glance, Pass};
use super::schema::Schema;
use super::sieve::{BoundBatch, RowCounts};
use crate::base::context::{Context, ranges};
use crate::base::dataset::{Dataset, Source};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::base::partitions::needs_all_rows;
use crate::base::text::grouped;
use crate::numeric::moments::{Moments, absorb_columns};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::OnceLock;

/// The smallest range that a column may have, unless it is constant. Its square does not underflow.
const SMALLEST_RANGE: f64 = 1e-100;

/// Encoded rows in the columns' own units. There is at least one; all values are finite, and all
/// weights positive. The matrices may have any layout.
#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    pub x: MatrixView<'a>,
    pub y: MatrixView<'a>,
    pub weights: Option<&'a [f64]>,
}

impl Block<'_> {
    pub fn rows(&self) -> usize {
        self.x.rows()
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }
}

/// A summary of the encoded rows, gathered along with the first pass over them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Statistics {
    pub counts: RowCounts,
    pub weighted: bool,
    pub features: Vec<Moments>,
    pub targets: Vec<Moments>,
    /// What encoding did to the rows.
    pub tally: Tally,
}

impl Statistics {
    pub fn merge(&mut self, later: Self) {
        self.counts.merge(&later.counts);
        self.weighted |= later.weighted;
        self.tally.merge(later.tally);
        let columns = self
            .features
            .iter_mut()
            .zip(&later.features)
            .chain(self.targets.iter_mut().zip(&later.targets));
        columns.for_each(|(column, later)| column.merge(later));
    }
}

/// All the training rows in memory, borrowed from the input where they needed no encoding.
pub struct Rows<'a> {
    x: Held<'a>,
    y: Held<'a>,
    weights: Option<Vec<f64>>,
    /// Each row's number in the input, unless none was dropped.
    input_rows: Option<Vec<usize>>,
}

enum Held<'a> {
    Borrowed(MatrixView<'a>),
    Owned(Matrix),
}

impl Held<'_> {
    fn view(&self) -> MatrixView<'_> {
        match self {
            Self::Borrowed(view) => *view,
            Self::Owned(matrix) => matrix.view(),
        }
    }
}

impl Rows<'_> {
    pub fn block(&self) -> Block<'_> {
        Block { x: self.x.view(), y: self.y.view(), weights: self.weights.as_deref() }
    }

    /// The number that `row` had in the input, from 0, dropped rows included.
    pub fn input_row(&self, row: usize) -> usize {
        self.input_rows.as_ref().map_or(row, |rows| rows[row])
    }
}

/// Space that one task reuses from block to block.
#[derive(Default)]
struct Scratch {
    rows: Vec<usize>,
    x: Vec<f64>,
    y: Vec<f64>,
    weights: Vec<f64>,
}

/// A source of rows, with the schema that encodes it.
pub struct Training<'a> {
    source: &'a dyn Source,
    pub schema: &'a Schema,
    pub options: &'a Common,
    pub context: &'a Context,
    statistics: OnceLock<Statistics>,
}

impl<'a> Training<'a> {
    pub fn new(
        source: &'a dyn Source,
        schema: &'a Schema,
        options: &'a Common,
        context: &'a Context,
    ) -> Self {
        Self { source, schema, options, context, statistics: OnceLock::new() }
    }

    /// One partition of the training rows. Statistics are gathered only if this pass `is_first`.
    pub fn of_part(
        rows: &'a dyn Source,
        schema: &'a Schema,
        options: &'a Common,
        context: &'a Context,
        is_first: bool,
    ) -> Self {
        let statistics = if is_first { OnceLock::new() } else { Statistics::default().into() };
        Self { statistics, ..Self::new(rows, schema, options, context) }
    }

    /// Whether the rows lie on other machines, where only a [`Pass`] can reach them.
    pub fn is_partitioned(&self) -> bool {
        self.source.partitions().is_some()
    }

    /// The number of encoded feature columns.
    pub fn width(&self) -> usize {
        self.schema.features.width()
    }

    /// The number of encoded target columns.
    pub fn outputs(&self) -> usize {
        self.schema.targets.width()
    }

    /// Costs a pass over the rows, unless one has been made.
    pub fn statistics(&self) -> Result<&Statistics> {
        if self.statistics.get().is_none() {
            self.reduce(&Glance)?;
        }
        Ok(self.statistics.get().expect("every finished pass leaves statistics"))
    }

    pub fn into_statistics(self) -> Result<Statistics> {
        self.statistics()?;
        Ok(self.statistics.into_inner().unwrap_or_default())
    }

    /// Makes `pass` over every row, wherever it lies: in memory, in a stream or in partitions.
    pub fn reduce<P: Pass>(&self, pass: &P) -> Result<P::Sums> {
        let (sums, statistics) = match self.source.partitions() {
            Some(partitions) => {
                partitions.ask(P::NAME, &(self.schema, self.statistics.get().is_none(), pass))?
            }
            None => self.reduce_here(pass)?,
        };
        self.keep(statistics).map(|()| sums)
    }

    /// The share of `pass` that falls to this machine's rows, which may be none.
    pub fn reduce_here<P: Pass>(&self, pass: &P) -> Result<(P::Sums, Statistics)> {
        self.drive(
            pass.width(self.width()),
            || pass.start(),
            |sums, block| pass.absorb(sums, block, self.context),
            |sums, later| P::merge(sums, later, self.context),
        )
    }

    /// [`reduce`](Self::reduce), with closures for a pass's steps, so it cannot reach partitions.
    pub fn fold<S: Send>(
        &self,
        width: usize,
        start: impl Fn() -> S + Sync,
        absorb: impl Fn(&mut S, Block<'_>) + Sync,
        merge: impl Fn(&mut S, S) + Sync,
    ) -> Result<S> {
        let (state, statistics) = self.drive(width, start, absorb, merge)?;
        self.keep(statistics).map(|()| state)
    }

    /// Absorbs each batch on all threads, and merges in the order of the rows. How rows are divided does
    /// not depend on the threads, so neither does the result.
    fn drive<S: Send>(
        &self,
        width: usize,
        start: impl Fn() -> S + Sync,
        absorb: impl Fn(&mut S, Block<'_>) + Sync,
        merge: impl Fn(&mut S, S),
    ) -> Result<(S, Statistics)> {
        let mut total: Option<(S, Statistics)> = None;
        self.source.scan(&mut |batch| {
            let bound = BoundBatch::new(batch, self.schema)?;
            let tasks = ranges(batch.rows(), task_rows(batch.rows(), width)).collect();
            let parts = self.context.map_items(tasks, |range| {
                let mut state = start();
                let statistics =
                    self.visit(&bound, range, width, &mut |block, _| absorb(&mut state, block))?;
                Ok((state, statistics))
            })?;
            for (state, statistics) in parts {
                if let Some(total) = &mut total {
                    merge(&mut total.0, state);
                    total.1.merge(statistics);
                } else {
                    total = Some((state, statistics));
                }
            }
            Ok(())
        })?;
        Ok(total.unwrap_or_else(|| (start(), self.blank_statistics())))
    }

    /// The statistics of no rows. Only the first pass summarises the columns.
    fn blank_statistics(&self) -> Statistics {
        let first_pass = self.statistics.get().is_none();
        let blank = |count| vec![Moments::default(); if first_pass { count } else { 0 }];
        Statistics {
            features: blank(self.width()),
            targets: blank(self.outputs()),
            ..Default::default()
        }
    }

    /// The same rows, taken to have these summaries of their features: for scaling by those of all the
    /// parts of a fit.
    pub fn with_features(&self, features: &[Moments]) -> Result<Self> {
        let statistics = Statistics { features: features.to_vec(), ..self.statistics()?.clone() };
        Ok(Self { statistics: statistics.into(), ..*self })
    }

    /// The number of input rows, if it is known without a pass.
    pub fn rows_in_memory(&self) -> Option<usize> {
        self.source.in_memory().map(|data| data.rows())
    }

    /// All the rows at once, for a model that needs them so.
    pub fn rows(&self) -> Result<Rows<'a>> {
        if self.is_partitioned() {
            return Err(needs_all_rows());
        }
        let statistics = self.statistics()?;
        let RowCounts { used, .. } = statistics.counts;
        if used >= u32::MAX as usize / 2 {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("this model cannot hold {} rows", grouped(used)),
            )
            .with_help("fit it on a sample"));
        }
        let none_dropped = used == statistics.counts.total();
        let (mut borrowed_x, mut borrowed_y) = (None, None);
        if let Some(batch) =
            self.source.in_memory().filter(|_| none_dropped && statistics.tally.is_empty())
        {
            let bound = BoundBatch::new(batch, self.schema)?;
            (borrowed_x, borrowed_y) = (bound.x.in_place(), bound.y.in_place());
            if let (Some(x), Some(y)) = (borrowed_x, borrowed_y) {
                let weights = bound.weights().map(<[f64]>::to_vec);
                return Ok(Rows {
                    x: Held::Borrowed(x),
                    y: Held::Borrowed(y),
                    weights,
                    input_rows: None,
                });
            }
        }
        let copied =
            |borrowed: Option<MatrixView>, width: usize| if borrowed.is_some() { 0 } else { width };
        let widths = (copied(borrowed_x, self.width()), copied(borrowed_y, self.outputs()));
        self.context.check_memory(
            8.0 * used as f64 * (widths.0 + widths.1 + 2) as f64,
            "encoding the table",
        )?;
        let (mut x, mut y) = (Matrix::with_room(used, widths.0), Matrix::with_room(used, widths.1));
        let (mut weights, mut input_rows) =
            (statistics.weighted.then(Vec::new), (!none_dropped).then(Vec::new));
        let mut earlier_rows = 0;
        self.source.scan(&mut |batch| {
            self.visit(
                &BoundBatch::new(batch, self.schema)?,
                0..batch.rows(),
                self.width(),
                &mut |block, selection| {
                    borrowed_x.is_none().then(|| x.append(block.x));
                    borrowed_y.is_none().then(|| y.append(block.y));
                    weights.iter_mut().for_each(|weights| {
                        weights.extend((0..block.rows()).map(|i| block.weight(i)))
                    });
                    input_rows.iter_mut().for_each(|rows| {
                        rows.extend((0..block.rows()).map(|i| earlier_rows + selection.row(i)))
                    });
                },
            )?;
            earlier_rows += batch.rows();
            Ok(())
        })?;
        let (x, y) = (
            borrowed_x.map_or(Held::Owned(x), Held::Borrowed),
            borrowed_y.map_or(Held::Owned(y), Held::Borrowed),
        );
        Ok(Rows { x, y, weights, input_rows })
    }

    /// The [`rows`](Self::rows) of one partition, unless it has none to use.
    pub fn any_rows(&self) -> Result<Option<Rows<'a>>> {
        let ((), statistics) = self.reduce_here(&Glance)?;
        let any = self.statistics.get_or_init(|| statistics).counts.used > 0;
        any.then(|| self.rows()).transpose()
    }

    /// The rows as they were given, if they are all in memory.
    pub fn in_memory(&self) -> Option<&Dataset<'_>> {
        self.source.in_memory()
    }

    /// The numbers in the input of the rows that are used.
    pub fn usable_rows(&self) -> Result<Vec<usize>> {
        let (mut usable, mut rows, mut counts) = (Vec::new(), Vec::new(), RowCounts::default());
        self.source.scan(&mut |batch| {
            let earlier_rows = counts.total();
            BoundBatch::new(batch, self.schema)?.sift(
                0..batch.rows(),
                self.drops_incomplete(),
                &mut rows,
                &mut counts,
            )?;
            usable.extend(rows.iter().map(|row| earlier_rows + row));
            Ok(())
        })?;
        Ok(usable)
    }

    /// Until a survey has given means, an incomplete row is an error that calls for one.
    fn drops_incomplete(&self) -> bool {
        self.schema.features.missing == Missing::Drop && !self.schema.features.means.is_empty()
    }

    /// Encodes `range` in blocks that suit `width` columns. The statistics are complete only on the first pass.
    fn visit(
        &self,
        bound: &BoundBatch<'_>,
        range: Range<usize>,
        width: usize,
        absorb: &mut dyn FnMut(Block<'_>, &Selection<'_>),
    ) -> Result<Statistics> {
        let first_pass = self.statistics.get().is_none();
        let mut statistics =
            Statistics { weighted: bound.weights().is_some(), ..self.blank_statistics() };
        let drop_incomplete = self.drops_incomplete();
        let mut scratch = Scratch::default();
        for part in ranges(range.len(), block_rows(width)) {
            self.context.check_cancelled()?;
            let part = range.start + part.start..range.start + part.end;
            let mut selection = Selection::Range(part.clone());
            if !drop_incomplete && bound.is_plain(part.clone()) {
                statistics.counts.used += part.len();
            } else {
                bound.sift(
                    part.clone(),
                    drop_incomplete,
                    &mut scratch.rows,
                    &mut statistics.counts,
                )?;
                if scratch.rows.is_empty() {
                    continue;
                } else if scratch.rows.len() < part.len() {
                    selection = Selection::Listed(&scratch.rows);
                }
            }
            let weights = bound.weights().map(|weights| match &selection {
                Selection::Range(range) => &weights[range.clone()],
                Selection::Listed(rows) => {
                    scratch.weights.clear();
                    scratch.weights.extend(rows.iter().map(|&row| weights[row]));
                    &scratch.weights[..]
                }
            });
            let x = bound.x.encode(&selection, &mut scratch.x, &mut statistics.tally)?;
            let y = bound.y.encode(&selection, &mut scratch.y, &mut statistics.tally)?;
            if first_pass {
                absorb_columns(self.context.simd_level(), x, weights, &mut statistics.features);
                absorb_columns(self.context.simd_level(), y, weights, &mut statistics.targets);
            }
            absorb(Block { x, y, weights }, &selection);
        }
        Ok(statistics)
    }

    /// Keeps the statistics of the first pass, if there is something to learn from.
    fn keep(&self, statistics: Statistics) -> Result<()> {
        if self.statistics.get().is_some() {
            return Ok(());
        }
        statistics.counts.check_some_used(self.schema)?;
        for (encoder, columns) in [
            (&self.schema.features, &statistics.features),
            (&self.schema.targets, &statistics.targets),
        ] {
            if let Some(j) = columns
                .iter()
                .position(|column| column.range() > 0.0 && column.range() < SMALLEST_RANGE)
            {
                let name = &encoder.field_of(j).name;
                return Err(Error::new(
                    ErrorKind::Limit,
                    format!("column {name:?} varies by less than {SMALLEST_RANGE:e}"),
                )
                .with_help("give it in smaller units"));
            }
        }
        self.statistics.get_or_init(|| statistics);
        Ok(())
    }
}

/// The rows that one accumulator absorbs: enough to repay a thread, and few enough accumulators that
/// those of a wide table, which may each be square, stay small.
fn task_rows(rows: usize, width: usize) -> usize {
    let width = width.max(1);
    let most_tasks = ((1 << 22) / (width * width)).clamp(2, 64);
    let repays_its_state = (40 * width).min(rows.div_ceil(4));
    rows.div_ceil(most_tasks)
        .max((1 << 16) / width)
        .max(repays_its_state)
        .next_multiple_of(block_rows(width))
}

/// The rows in a block of `width` columns, so that it stays in a core's own cache.
pub fn block_rows(width: usize) -> usize {
    (16_384 / width.max(1)).clamp(256, 2048) / 64 * 64
}

//! A fitted neighbour model.

use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::lazy::get_or_build;
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::base::text::{counted, grouped};
use crate::estimator::explanation::{Influence, Parts};
use crate::estimator::memory::{InputRows, load_factors, load_memory, save_memory};
use crate::estimator::predictor::{Dimensions, Predictor, Quantity};
use crate::estimator::spread::{Method, Spread, Voting};
use crate::estimator::ticks::DateColumns;
use crate::kernels::metric::Metric;
use crate::neighbors::index::{NeighborIndex, RowWeight, Rule, Share};
use crate::neighbors::median::SortedTargets;
use crate::neighbors::samples::Samples;
use crate::neighbors::shortlist::Neighbor;
use crate::neighbors::sites::Layout;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    Mean,
    Median,
    Probabilities,
}

#[derive(Debug)]
pub struct Neighbors {
    samples: Samples,
    input_rows: InputRows,
    /// These are in ticks in the samples.
    dates: DateColumns,
    factors: Vec<f64>,
    metric: Metric,
    rule: Rule,
    output: Output,
    /// The file holds only the rows, so that the index can change without changing the format.
    index: OnceLock<NeighborIndex>,
    sorted_targets: OnceLock<Vec<SortedTargets>>,
}

impl Neighbors {
    pub fn new(
        samples: Samples,
        input_rows: InputRows,
        dates: DateColumns,
        index: NeighborIndex,
        rule: Rule,
        output: Output,
    ) -> Self {
        let (factors, metric) = (index.factors.clone(), index.metric);
        // A loaded model must give the same bits, and it lays its sites out the quick way.
        let index = if index.sites.is_as_if_quick(samples.x.view()) {
            index.into()
        } else {
            OnceLock::new()
        };
        Self {
            samples,
            input_rows,
            dates,
            factors,
            metric,
            rule,
            output,
            index,
            sorted_targets: OnceLock::new(),
        }
    }

    fn index(&self, context: &Context) -> Result<&NeighborIndex> {
        get_or_build(&self.index, || {
            NeighborIndex::new(
                &self.samples,
                self.factors.clone(),
                self.metric,
                Layout::Quick,
                context,
            )
        })
    }

    fn by_rule(&self, x: MatrixView<'_>, context: &Context) -> Result<Matrix> {
        let (index, ticks) = (self.index(context)?, self.dates.in_ticks(x));
        let x = ticks.as_ref().map_or(x, Matrix::view);
        if self.output != Output::Median {
            return index.means(x, self.rule, context);
        }
        let targets = get_or_build(&self.sorted_targets, || {
            context.map(self.samples.y.cols(), |target| {
                Ok(SortedTargets::new(&self.samples, &index.sites, target))
            })
        })?;
        let medians = |(shares, items): &mut (Vec<Share>, Vec<(f64, f64)>),
                       _,
                       neighbors: &[Neighbor],
                       out: &mut [f64]| {
            index.shares(neighbors, self.rule, shares);
            out.iter_mut()
                .zip(targets)
                .for_each(|(out, target)| *out = target.median(&index.sites, shares, items));
        };
        Ok(index.search(x, self.rule.k).answer(targets.len(), context, medians)?.0)
    }

    fn nearest_rows(&self, x: MatrixView<'_>, k: usize, context: &Context) -> Result<Matrix> {
        if !(1..=self.samples.rows()).contains(&k) {
            return Err(Error::parameter(format!(
                "`n_neighbors` cannot be {} for a model of {}",
                grouped(k),
                counted(self.samples.rows(), "row")
            )));
        }
        let ticks = self.dates.in_ticks(x);
        let mut found = self.index(context)?.nearest_rows(
            ticks.as_ref().map_or(x, Matrix::view),
            k,
            context,
        )?;
        for query in 0..found.rows() {
            found.row_mut(query)[k..]
                .iter_mut()
                .filter(|row| !row.is_nan())
                .for_each(|row| *row = self.input_rows.of(*row as usize) as f64);
        }
        Ok(found)
    }
}

impl Predictor for Neighbors {
    fn predict(&self, x: MatrixView<'_>, context: &Context, _: &mut Tally) -> Result<Matrix> {
        if self.rule.k < self.samples.rows() || self.rule.by_distance {
            return self.by_rule(x, context);
        }
        // Every query has all the rows for neighbours, so one answer serves.
        let answer = self.by_rule(self.samples.x.view().row_range(0..1), context)?;
        Matrix::new(answer.as_slice().repeat(x.rows()), x.rows(), answer.cols())
    }

    fn compute(
        &self,
        quantity: Quantity,
        x: MatrixView<'_>,
        context: &Context,
        tally: &mut Tally,
    ) -> Result<Matrix> {
        match quantity {
            Quantity::Probability if self.output == Output::Probabilities => {
                self.predict(x, context, tally)
            }
            Quantity::Neighbors(k) => self.nearest_rows(x, k, context),
            _ => Err(quantity.unsupported()),
        }
    }

    fn explain(&self, query: &[f64], _: &[String], context: &Context) -> Result<Parts> {
        let target = |row: usize| match self.output {
            Output::Probabilities => {
                self.samples.y.row(row).iter().position(|&indicator| indicator == 1.0).unwrap_or(0)
                    as f64
            }
            _ => self.samples.y[(row, 0)],
        };
        let influence = |RowWeight { row, weight, membership }| Influence {
            row: self.input_rows.of(row),
            target: target(row),
            weight,
            similarity: membership,
        };
        let ticks = self.dates.in_ticks(MatrixView::from_column(query).transposed());
        let query = ticks.as_ref().map_or(query, Matrix::as_slice);
        let rows = self.index(context)?.row_weights(&self.samples, query, self.rule, context)?;
        Ok(Parts { rows: rows.into_iter().map(influence).collect(), ..Parts::default() })
    }

    fn without_rows(&self) -> Option<Spread> {
        let by_median = self.output == Output::Median;
        let voting = Voting { rule: self.rule, metric: self.metric, by_median };
        let method = Method::Neighbors { voting, dates: self.dates.clone() };
        Some(Spread { factors: self.factors.clone(), method })
    }

    fn save(&self, archive: &mut Archive) {
        save_memory(archive, &self.samples, &self.input_rows);
        archive.put_vector("factors", &self.factors);
        archive.put("dates", &self.dates);
        archive.put("metric", &self.metric);
        archive.put("k", &self.rule.k);
        archive.put("by_distance", &self.rule.by_distance);
        archive.put("output", &self.output);
    }

    fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Self> {
        let (samples, input_rows) = load_memory(archive, dimensions)?;
        let rule = Rule { k: archive.take("k")?, by_distance: archive.take("by_distance")? };
        require((1..=samples.rows()).contains(&rule.k), "k")?;
        let dates: DateColumns = archive.take("dates")?;
        require(dates.are_within(dimensions.features), "dates")?;
        let (factors, metric, output) =
            (load_factors(archive, dimensions)?, archive.take("metric")?, archive.take("output")?);
        Ok(Self {
            samples,
            input_rows,
            dates,
            factors,
            metric,
            rule,
            output,
            index: OnceLock::new(),
            sorted_targets: OnceLock::new(),
        })
    }
}

//! What one prediction is made of: the intercept, and each column's or each support row's part.
//!
//! A classifier's parts add up to the margin by which the predicted class beats its closest rival.

use super::fitted::SupportVectors;
use super::machine::pairs;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::base::notes::Tally;
use crate::estimator::explanation::{Influence, Parts, TermShare};
use crate::estimator::predictions::best_classes;
use crate::estimator::predictor::Predictor;

/// The dual problem whose value is explained.
struct Verdict {
    dual: usize,
    /// What makes the value count for the predicted class.
    sign: f64,
    /// Each group that takes part, with the column of its coefficients.
    sides: Vec<(usize, usize)>,
}

impl SupportVectors {
    pub(super) fn parts(
        &self,
        query: &[f64],
        names: &[String],
        context: &Context,
    ) -> Result<Parts> {
        let row = MatrixView::from_column(query).transposed();
        let (verdict, slopes) = (self.verdict(row, context)?, self.slopes());
        let term = |term: &str, value: f64, coefficient: f64| {
            let coefficient = verdict.sign * coefficient;
            TermShare { term: term.to_owned(), value, coefficient, share: value * coefficient }
        };
        let mut terms =
            vec![term("intercept", 1.0, self.intercepts(slopes.as_ref())[verdict.dual])];
        let Some(slopes) = slopes else {
            return Ok(Parts { rows: self.influences(row, &verdict, context)?, terms });
        };
        let columns = names.iter().enumerate();
        terms.extend(columns.map(|(j, name)| term(name, query[j], slopes[(j, verdict.dual)])));
        Ok(Parts { rows: Vec::new(), terms })
    }

    fn verdict(&self, row: MatrixView<'_>, context: &Context) -> Result<Verdict> {
        if !self.is_classifier() {
            return Ok(Verdict { dual: 0, sign: 1.0, sides: vec![(0, 0)] });
        }
        let winner = best_classes(&self.predict(row, context, &mut Tally::default())?)[(0, 0)];
        let (winner, values) = (winner as usize, self.machine.values(row, context)?);
        let margin = |verdict: &Verdict| verdict.sign * values[(0, verdict.dual)];
        let contests = pairs(self.machine.groups.len())
            .enumerate()
            .filter(|(_, (first, second))| [*first, *second].contains(&winner))
            .map(|(dual, (first, second))| Verdict {
                dual,
                sign: if first == winner { 1.0 } else { -1.0 },
                sides: vec![(first, second - 1), (second, first)],
            });
        Ok(contests
            .min_by(|a, b| margin(a).total_cmp(&margin(b)))
            .expect("every class has a rival"))
    }

    /// A support row's weight is all that it adds: its coefficient times its similarity.
    fn influences(
        &self,
        row: MatrixView<'_>,
        verdict: &Verdict,
        context: &Context,
    ) -> Result<Vec<Influence>> {
        let (support, mut influences) = (&self.support, Vec::new());
        for &(group, column) in verdict.sides.iter().filter(|side| support.counts[side.0] > 0) {
            let similarities = self.machine.groups[group].similarities(row, context)?;
            influences.extend(support.of_group(group).map(|i| {
                let similarity = similarities[(0, support.centres[i])];
                let weight = verdict.sign * support.coefficients[(i, column)] * similarity;
                Influence { row: support.rows[i], target: support.targets[i], weight, similarity }
            }));
        }
        influences.retain(|influence| influence.weight != 0.0);
        Ok(influences)
    }
}

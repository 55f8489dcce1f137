//! How wrong the predictions are: predicted against actual, residuals, and their quantiles.

use super::Plot;
use super::variables::main_output;
use crate::drawing::axis::{Axis, Ruling};
use crate::drawing::paint::Paint;
use crate::drawing::panel::Panel;
use crate::drawing::picture::{Anchor, Key, Picture, Point, SMALL};
use kernfit::text::{counted, grouped, readable};
use kernfit::{Capability, Error, Result};
use statrs::distribution::{ContinuousCDF, Normal};

/// The most rows that are predicted by a model whose cost for each grows with its training rows.
const SAMPLED_ROWS: usize = 20_000;

/// The most classes that a table of counts has room for.
const MOST_CLASSES: usize = 16;

/// The rows that have both a prediction and a true value, and those two for each.
pub struct Outcomes {
    rows: Vec<usize>,
    points: Vec<Point>,
}

impl Plot<'_> {
    pub(super) fn most_predicted(&self) -> usize {
        if self.model.declaration().offers(Capability::Coefficients) {
            usize::MAX
        } else {
            SAMPLED_ROWS
        }
    }

    fn outcomes(&self) -> Result<&Outcomes> {
        if let Some(outcomes) = self.outcomes.get() {
            return Ok(outcomes);
        }
        let (target, rows) = (self.target()?, self.sample(self.most_predicted()));
        let (answers, output) = (self.predict(&rows)?, main_output(self.model));
        let pairs = rows
            .iter()
            .enumerate()
            .map(|(i, &row)| (row, (answers[(i, output)], target.values[row])));
        let (rows, points): (Vec<_>, _) =
            pairs.filter(|(_, (a, b))| a.is_finite() && b.is_finite()).unzip();
        if rows.is_empty() {
            return Err(Error::data(format!(
                "no row has both a prediction and a value of {:?}",
                target.name
            )));
        }
        Ok(self.outcomes.get_or_init(|| Outcomes { rows, points }))
    }

    pub(super) fn predicted(&self) -> Result<Picture> {
        let (Outcomes { rows, points }, name) = (self.outcomes()?, self.target_name());
        let x =
            Axis::numbers(&format!("predicted {name}"), points.iter().flat_map(|&(a, b)| [a, b]));
        let y = Axis { title: format!("actual {name}"), ..x.clone() };
        let mut picture = self.picture("Predicted against actual", rows.len());
        picture.legend(&[("a perfect prediction".to_owned(), Key::Dashes, Paint::MUTED)]);
        let (low, high) = (x.low, x.high);
        let mut panel = Panel::new(&mut picture, x, y);
        panel.scatter(points, &self.weights.relative(rows), Paint::series(0));
        panel.guide((low, low), (high, high));
        Ok(picture)
    }

    pub(super) fn residuals(&self) -> Result<Picture> {
        let Outcomes { rows, points } = self.outcomes()?;
        let points: Vec<Point> =
            points.iter().map(|&(guess, truth)| (guess, truth - guess)).collect();
        let x = Axis::numbers(
            &format!("predicted {}", self.target_name()),
            points.iter().map(|point| point.0),
        );
        let y =
            Axis::numbers("actual − predicted", points.iter().map(|point| point.1).chain([0.0]));
        let mut picture = self.picture("Residuals", points.len());
        let mut panel = Panel::new(&mut picture, x, y);
        panel.scatter(&points, &self.weights.relative(rows), Paint::series(0));
        panel.guide((panel.x.low, 0.0), (panel.x.high, 0.0));
        Ok(picture)
    }

    pub(super) fn quantiles(&self) -> Result<Picture> {
        let Outcomes { rows, points } = self.outcomes()?;
        let residuals = points.iter().map(|(guess, truth)| truth - guess);
        let residuals = with_shares_below(residuals.zip(self.weights.relative(rows)).collect());
        let count = residuals.len();
        // Every rank in the tails, where the points stand apart, and ever fewer towards the middle.
        let next = |&rank: &usize| {
            Some(rank + 1 + rank.min(count - 1 - rank) / 60).filter(|&next| next < count)
        };
        let point =
            |rank: usize| (Normal::standard().inverse_cdf(residuals[rank].1), residuals[rank].0);
        let points: Vec<Point> = std::iter::successors(Some(0), next).map(point).collect();
        let x =
            Axis::numbers("quantile of a normal distribution", points.iter().map(|point| point.0));
        let y = Axis::numbers("actual − predicted", points.iter().map(|point| point.1));
        let mut picture = self.picture("Residuals against a normal distribution", count);
        picture.legend(&[("normal, through the quartiles".to_owned(), Key::Dashes, Paint::MUTED)]);
        let mut panel = Panel::new(&mut picture, x, y);
        panel.dots(&points, Paint::series(0), if count > 30 { 3.0 } else { 4.5 }, 0.65);
        let rank = |share: f64| residuals.partition_point(|residual| residual.1 < share);
        let (first, third) =
            (point(rank(0.25).min(count - 1)), point(rank(0.75).saturating_sub(1)));
        let along =
            |x: f64| (x, first.1 + (x - first.0) * (third.1 - first.1) / (third.0 - first.0));
        panel.guide(along(panel.x.low), along(panel.x.high));
        Ok(picture)
    }

    /// The rows, or their weight, of each actual class by the class that they were given, for the commonest classes.
    pub(super) fn confusion(&self) -> Result<Picture> {
        let (Outcomes { rows, points }, classes) =
            (self.outcomes()?, self.model.classes().unwrap_or_default());
        let weighted = || points.iter().zip(rows.iter().map(|&row| self.weights.get(row)));
        let mut totals = vec![0.0; classes.len()];
        weighted().for_each(|(&(_, truth), weight)| totals[truth as usize] += weight);
        let mut shown: Vec<usize> = (0..classes.len()).collect();
        shown.sort_by(|&a, &b| f64::total_cmp(&totals[b], &totals[a]));
        shown.truncate(MOST_CLASSES);
        shown.sort_unstable();
        let (size, place) = (shown.len(), |class: f64| shown.binary_search(&(class as usize)).ok());
        let (mut counts, mut drawn) = (vec![0.0; size * size], 0);
        for (&(given, truth), weight) in weighted() {
            if let (Some(given), Some(truth)) = (place(given), place(truth)) {
                counts[truth * size + given] += weight;
                drawn += 1;
            }
        }

        let labels = || shown.iter().map(|&class| classes[class].clone());
        let name = self.target_name();
        let x = Axis::new(&format!("predicted {name}"), Ruling::Labels(labels().collect()), []);
        let y = Axis::new(&format!("actual {name}"), Ruling::Labels(labels().rev().collect()), []);
        let (target, rows) = (self.target()?, self.sample(self.most_predicted()));
        let title = match rows.iter().filter(|&&row| target.values[row].is_nan()).count() {
            0 => "Predicted against actual".to_owned(),
            unknown => format!(
                "Predicted against actual, without {} of no known class",
                counted(unknown, "row")
            ),
        };
        let mut picture = self.picture(&title, drawn);
        let mut panel = Panel::new(&mut picture, x, y);
        for (cell, &count) in counts.iter().enumerate() {
            let (x, y) = ((cell % size) as f64, (size - 1 - cell / size) as f64);
            let share = count / totals[shown[cell / size]];
            let paint = Paint::series(usize::from(cell % size != cell / size));
            let paint =
                if count == 0.0 { Paint::GRID.tint(0.5) } else { paint.tint(0.12 + 0.4 * share) };
            panel.bar((x - 0.49, y - 0.48), (x + 0.49, y + 0.48), paint);
            let ((x, y), room) = (panel.place((x, y)), panel.area.width / size as f64);
            panel.picture.text(
                &if count.fract() == 0.0 && count < 1e15 {
                    grouped(count as usize)
                } else {
                    readable(count)
                },
                (x, y + 4.0),
                SMALL,
                Anchor::Middle,
                room,
                Paint::INK,
            );
        }
        Ok(picture)
    }
}

/// Sorts values with their weights, and replaces each weight by the share of all that lies below its middle.
fn with_shares_below(mut values: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (total, mut below) = (values.iter().map(|value| value.1).sum::<f64>(), 0.0);
    for (_, weight) in &mut values {
        let share = (below + *weight / 2.0) / total;
        below += *weight;
        *weight = share.clamp(1e-12, 1.0 - 1e-12);
    }
    values
}

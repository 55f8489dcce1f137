//! The fit of one column: a curve with its band, over the data.

use super::Plot;
use super::variables::{column, drawable, main_output, paired};
use crate::drawing::axis::Axis;
use crate::drawing::paint::Paint;
use crate::drawing::panel::{MOST_DOTS, Panel};
use crate::drawing::picture::{Key, Picture, Point};
use kernfit::{ErrorKind, Quantity, Result};

/// The points along a curve: one for every other pixel.
const STEPS: usize = 321;

/// A line, with its label and its look.
struct Curve {
    label: String,
    points: Vec<Point>,
    paint: Paint,
    dashed: bool,
}

impl Plot<'_> {
    pub(super) fn curve(&self) -> Result<Picture> {
        let (feature, target) = (self.feature(0)?, self.target()?);
        let (rows, x) = (drawable(self.sample(usize::MAX), &[&feature, &target]), feature.axis());
        let steps = [x.steps(STEPS)];
        let (curves, band) = (self.curves(&steps)?, self.band(&steps)?);

        let mut y = target.axis();
        if self.steady {
            let room = 0.06 * (y.high - y.low);
            (y.low, y.high) = (y.low - room, y.high + room);
        } else {
            // A polynomial's flight at the edge must not flatten the data.
            let reach = 0.5 * (y.high - y.low);
            let drawn = curves.iter().flat_map(|curve| &curve.points).chain(&band);
            let heights = drawn.map(|point| point.1.max(y.low - reach).min(y.high + reach));
            y = Axis::new(
                &target.name,
                target.ruling.clone(),
                heights.chain(target.values.iter().copied()),
            );
        }

        let mut picture = self.picture(&format!("{} by {}", target.name, feature.name), rows.len());
        let mut legend = vec![match rows.len() {
            ..=MOST_DOTS => ("rows".to_owned(), Key::Dot, Paint::ROWS),
            _ => ("density of rows".to_owned(), Key::Patch, Paint::ROWS.tint(0.6)),
        }];
        let key = |curve: &Curve| if curve.dashed { Key::Dashes } else { Key::Line };
        legend.extend(curves.iter().map(|curve| (curve.label.clone(), key(curve), curve.paint)));
        if !band.is_empty() {
            legend.push((
                "90% prediction interval".to_owned(),
                Key::Patch,
                Paint::series(0).tint(0.25),
            ));
        }
        picture.legend(&legend);

        let mut panel = Panel::new(&mut picture, x, y);
        panel.polygon(&band, Paint::series(0), 0.18);
        panel.scatter(&feature.against(&target, &rows), &self.weights.relative(&rows), Paint::ROWS);
        for curve in &curves {
            if rows.len() > MOST_DOTS {
                panel.line(&curve.points, Paint::PAPER, 4.6, curve.dashed);
            }
            panel.line(&curve.points, curve.paint, 2.4, curve.dashed);
        }
        panel.publish_frame();
        Ok(picture)
    }

    /// A curve for each output of the first target, and one for the rival.
    fn curves(&self, steps: &[Vec<f64>; 1]) -> Result<Vec<Curve>> {
        let answers = self.ask(self.model, Quantity::Prediction, steps)?;
        let [own, other] = self.contenders();
        let labels = match self.model.output_names() {
            names if names.len() > self.model.targets().len() => names,
            _ => vec![own],
        };
        let curve = |index, label, heights: Vec<f64>, dashed| Curve {
            label,
            points: paired(&steps[0], &heights),
            paint: Paint::series(index),
            dashed,
        };
        let outputs = labels.into_iter().enumerate();
        let mut curves: Vec<Curve> =
            outputs.map(|(j, label)| curve(j, label, column(&answers, j), false)).collect();
        if let Some(rival) = self.rival {
            let answers = self.ask(rival, Quantity::Prediction, steps)?;
            curves.push(curve(curves.len(), other, column(&answers, main_output(rival)), true));
        }
        Ok(curves)
    }

    /// The outline of the prediction interval; empty if the model has none, or has quantiles to show.
    fn band(&self, steps: &[Vec<f64>; 1]) -> Result<Vec<Point>> {
        if self.model.output_names().len() > self.model.targets().len() {
            return Ok(Vec::new());
        }
        let ends = match self.ask(self.model, Quantity::Interval(0.9), steps) {
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Ok(ends) if ends.as_slice().iter().all(|end| end.is_finite()) => ends,
            _ => return Ok(Vec::new()),
        };
        let [lower, upper] = [0, 1].map(|end| paired(&steps[0], &column(&ends, end)));
        Ok(lower.into_iter().chain(upper.into_iter().rev()).collect())
    }
}

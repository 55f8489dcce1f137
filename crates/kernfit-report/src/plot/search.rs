//! How the fit was found: the tuning curve, the loss curve, and a descent's path.

use super::Plot;
use super::maps::beside_bar;
use crate::drawing::axis::{Axis, Ruling, extent};
use crate::drawing::field::Field;
use crate::drawing::paint::Paint;
use crate::drawing::panel::Panel;
use crate::drawing::picture::{Key, Picture, Point};
use kernfit::Attribute;
use kernfit::text::{counted, readable};

impl Plot<'_> {
    pub(super) fn tuning(&self) -> Picture {
        let curve = self.model.tuning_curve().expect("`lack` has checked for a curve");
        let subtitle = format!(
            "{} model; these scores made the choice, so they flatter it",
            self.model.name()
        );
        let mut picture =
            Picture::new(self.size, &format!("Choosing {}", curve.parameter), &subtitle);
        picture.legend(&[
            ("values tried".to_owned(), Key::Dot, Paint::series(0)),
            (format!("chosen: {}", readable(curve.chosen)), Key::Dashes, Paint::series(1)),
        ]);
        let x = Axis::wide(
            &curve.parameter,
            curve.points.iter().map(|point| point.0).chain([curve.chosen]),
        );
        let y = Axis::wide(&curve.criterion, curve.points.iter().map(|point| point.1));
        let mut panel = Panel::new(&mut picture, x, y);
        panel.line(
            &[(curve.chosen, panel.y.low), (curve.chosen, panel.y.high)],
            Paint::series(1),
            1.8,
            true,
        );
        panel.line(&curve.points, Paint::series(0), 2.0, false);
        panel.dots(&curve.points, Paint::series(0), 3.0, 1.0);
        picture
    }

    pub(super) fn losses(&self) -> Vec<f64> {
        match self.model.attributes().into_iter().find(|(name, _)| *name == "loss_curve") {
            Some((_, Attribute::Vector(losses))) => losses,
            _ => Vec::new(),
        }
    }

    pub(super) fn loss(&self) -> Picture {
        let losses = self.losses();
        let points: Vec<Point> =
            losses.iter().enumerate().map(|(k, &loss)| ((k + 1) as f64, loss)).collect();
        let subtitle =
            format!("{} model, {}", self.model.name(), counted(losses.len(), "iteration"));
        let mut picture = Picture::new(self.size, "The loss while fitting", &subtitle);
        let kind = self.model.parameters().get("loss").and_then(|loss| loss.as_str());
        let title = kind.map_or_else(|| "loss".to_owned(), |kind| format!("mean {kind} error"));
        let x = Axis::new("iteration", Ruling::Counts, [1.0, losses.len() as f64]);
        let mut panel = Panel::new(&mut picture, x, Axis::wide(&title, losses.iter().copied()));
        panel.line(&points, Paint::series(0), 2.2, false);
        if points.len() <= 60 {
            panel.dots(&points, Paint::series(0), 3.0, 1.0);
        }
        picture
    }
}

/// The `steps` of a descent over the surface of `rmse`, a function of the coefficients of two `columns`.
/// Each column comes with the ends of its axis, and `best` is where the descent should end.
pub fn descent_path(
    columns: [(&str, [f64; 2]); 2],
    rmse: &dyn Fn(f64, f64) -> f64,
    best: (f64, f64),
    steps: &[(f64, f64)],
    subtitle: &str,
) -> Picture {
    let [x, y] = columns.map(|(name, ends)| Axis::numbers(&format!("coefficient of {name}"), ends));
    let (across, up) = (x.steps(73), y.steps(49));
    let values: Vec<f64> =
        up.iter().flat_map(|&y| across.iter().map(move |&x| rmse(x, y))).collect();
    let (low, high) = extent(values.iter().copied()).unwrap_or((0.0, 1.0));
    let scale = Axis { low, high, ..Axis::numbers("RMSE", []) };

    let mut picture = Picture::new((540.0, 500.0), "The path over the loss surface", subtitle);
    picture.legend(&[
        ("each step, from zero".to_owned(), Key::Dot, Paint::INK),
        ("least squares".to_owned(), Key::Dot, Paint::series(1)),
    ]);
    let mut panel = beside_bar(&mut picture, x, y);
    panel.surface(&Field { columns: across.len(), values }, &scale);
    panel.colour_bar(&scale);
    panel.dots(&[best], Paint::series(1), 8.0, 1.0);
    panel.line(steps, Paint::WHITE, 1.8, false);
    panel.dots(steps, Paint::PAPER, 4.0, 1.0);
    panel.dots(steps, Paint::INK, 2.8, 1.0);
    picture
}

//! Rows on a plane: the surface of two columns, decision regions, and component scores.

use super::Plot;
use super::variables::{Variable, column, drawable, main_output, paired};
use crate::drawing::axis::{Axis, Ruling};
use crate::drawing::field::Field;
use crate::drawing::paint::Paint;
use crate::drawing::panel::{BAR_ROOM, MOST_DOTS, Panel};
use crate::drawing::picture::{Key, Picture, Point, Rect};
use crate::words::percent;
use kernfit::{Attribute, Capability, Quantity, Result};

/// More dots than this would hide a surface.
const SURFACE_DOTS: usize = 600;

impl Plot<'_> {
    pub(super) fn surface(&self) -> Result<Picture> {
        let (x, y, target) = (self.feature(0)?, self.feature(1)?, self.target()?);
        let field =
            self.field(Quantity::Prediction, main_output(self.model), [&x, &y], (73, 49))?;
        let rows = drawable(self.sample(SURFACE_DOTS), &[&x, &y, &target]);
        let title = format!("{} by {} and {}", target.name, x.name, y.name);
        let mut picture = self.picture(&title, rows.len());
        picture.legend(&[(
            "rows, coloured by their true value, over the prediction".to_owned(),
            Key::Dot,
            Paint::ramp(0.5),
        )]);
        let (mut panel, scale) = (beside_bar(&mut picture, x.axis(), y.axis()), target.axis());
        panel.surface(&field, &scale);
        panel.coloured_dots(
            &x.against(&y, &rows),
            &self.weights.relative(&rows),
            &target.pick(&rows),
            &scale,
            Paint::WHITE,
        );
        panel.colour_bar(&scale);
        panel.publish_frame();
        Ok(picture)
    }

    pub(super) fn regions(&self) -> Result<Picture> {
        let (x, y, target) = (self.feature(0)?, self.feature(1)?, self.target()?);
        let classes = self.model.classes().unwrap_or_default();
        let rows = drawable(self.sample(MOST_DOTS), &[&x, &y, &target]);
        let title = format!("{} by {} and {}", target.name, x.name, y.name);
        // Columns of like spread get a square panel, on which a circle is round.
        let [across, up] = [x.axis(), y.axis()].map(|axis| axis.high - axis.low);
        let size = if (0.8..1.25).contains(&(across / up)) { (470.0, 530.0) } else { self.size };
        let mut picture = Picture::new(size, &title, &self.subtitle(rows.len()));
        picture.legend(&class_legend(classes));
        let mut panel = Panel::new(&mut picture, x.axis(), y.axis());
        let wash = |class| Paint::series(class).tint(0.22);
        let (low, high) = ((panel.x.low, panel.y.low), (panel.x.high, panel.y.high));
        if classes.len() == 2 && self.model.declaration().offers(Capability::Decision) {
            // A score that varies smoothly gives a smooth border from few nodes.
            panel.bar(low, high, wash(0));
            panel.region(&self.field(Quantity::Decision, 0, [&x, &y], (97, 65))?, 0.0, wash(1));
        } else {
            let given = self.field(Quantity::Prediction, 0, [&x, &y], (257, 145))?;
            panel.bar(low, high, wash(0));
            for class in 1..classes.len().min(Paint::DISTINCT + 1) {
                let is_own =
                    |&given: &f64| f64::from((given as usize).min(Paint::DISTINCT) == class);
                let values = given.values.iter().map(is_own).collect();
                panel.region(&Field { columns: given.columns, values }, 0.49, wash(class));
            }
        }
        class_dots(
            &mut panel,
            &x.against(&y, &rows),
            &self.weights.relative(&rows),
            &target.pick(&rows),
        );
        panel.publish_frame();
        Ok(picture)
    }

    /// One output of `quantity` at `across` by `up` nodes that span two columns' axes.
    fn field(
        &self,
        quantity: Quantity,
        output: usize,
        [x, y]: [&Variable<'_>; 2],
        (across, up): (usize, usize),
    ) -> Result<Field> {
        let heights = y.axis().steps(up).into_iter().flat_map(|height| vec![height; across]);
        let nodes = [x.axis().steps(across).repeat(up), heights.collect()];
        Ok(Field {
            columns: across,
            values: column(&self.ask(self.model, quantity, &nodes)?, output),
        })
    }

    pub(super) fn scores(&self) -> Result<Picture> {
        let colours = (self.data.targets().cols() > 0).then(|| self.target()).transpose()?;
        let rows = self.sample(if colours.is_some() { MOST_DOTS } else { self.most_predicted() });
        let (scores, names) = (self.predict(&rows)?, self.component_names());
        let first = column(&scores, 0);
        let (x, y) = (Axis::numbers(&names[0], first.iter().copied()), names.get(1));
        let (y, points) = match y {
            Some(name) => {
                (Axis::numbers(name, column(&scores, 1)), paired(&first, &column(&scores, 1)))
            }
            None => {
                let numbers: Vec<f64> = rows
                    .iter()
                    .map(|&row| (row + self.data.features().origin().first_row) as f64)
                    .collect();
                (
                    Axis::new("row", Ruling::Counts, numbers.iter().copied()),
                    paired(&first, &numbers),
                )
            }
        };
        let mut picture = self.picture("Component scores", rows.len());
        let weights = self.weights.relative(&rows);
        match &colours {
            None => Panel::new(&mut picture, x, y).scatter(&points, &weights, Paint::series(0)),
            Some(colours @ Variable { ruling: Ruling::Labels(classes), .. }) => {
                picture.legend(&class_legend(classes));
                class_dots(
                    &mut Panel::new(&mut picture, x, y),
                    &points,
                    &weights,
                    &colours.pick(&rows),
                );
            }
            Some(colours) => {
                let mut panel = beside_bar(&mut picture, x, y);
                panel.coloured_dots(
                    &points,
                    &weights,
                    &colours.pick(&rows),
                    &colours.axis(),
                    Paint::ROWS,
                );
                panel.colour_bar(&colours.axis());
            }
        }
        Ok(picture)
    }

    fn component_names(&self) -> Vec<String> {
        let mut names = self.model.output_names();
        for (name, attribute) in self.model.attributes() {
            if let ("explained_variance_ratio", Attribute::Vector(shares)) = (name, attribute) {
                for (name, share) in names.iter_mut().zip(shares) {
                    *name += &format!(" ({} of the variance)", percent(share));
                }
            }
        }
        names
    }
}

/// A panel that leaves room for a colour bar.
pub fn beside_bar(picture: &mut Picture, x: Axis, y: Axis) -> Panel<'_> {
    let body = picture.body();
    Panel::within(Rect { width: body.width - BAR_ROOM, ..body }, picture, x, y)
}

pub fn class_legend(classes: &[String]) -> Vec<(String, Key, Paint)> {
    let rest = (classes.len() > Paint::DISTINCT).then(|| "all others".to_owned());
    let labels = classes.iter().take(Paint::DISTINCT).cloned().chain(rest);
    labels.enumerate().map(|(class, label)| (label, Key::Dot, Paint::series(class))).collect()
}

fn class_dots(panel: &mut Panel<'_>, points: &[Point], weights: &[f64], classes: &[f64]) {
    let radius = if points.len() > 500 { 2.0 } else { 3.4 };
    for class in (0..=Paint::DISTINCT).rev() {
        let is_own =
            |i: usize| !classes[i].is_nan() && (classes[i] as usize).min(Paint::DISTINCT) == class;
        let own = (0..points.len()).filter(|&i| is_own(i)).map(|i| (points[i], weights[i]));
        panel.weighted_dots(own, Paint::series(class), (radius, 0.0), 0.85);
    }
}

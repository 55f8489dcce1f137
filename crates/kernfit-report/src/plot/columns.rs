//! What the model makes of each column: effect curves and importance.

use super::Plot;
use super::maps::class_legend;
use super::variables::{main_output, paired};
use crate::drawing::axis::{Axis, Ruling};
use crate::drawing::paint::Paint;
use crate::drawing::panel::Panel;
use crate::drawing::picture::{Key, Picture, Rect};
use kernfit::{ColumnKind, Effect, Importance, Result};

const MOST_PANELS: usize = 9;
const MOST_BARS: usize = 20;

/// One column's effect, and the curves to draw for it.
struct Tile {
    effect: Effect,
    curves: Vec<Vec<f64>>,
}

impl Plot<'_> {
    fn importance(&self) -> Result<&[Importance]> {
        if let Some(found) = self.importance.get() {
            return Ok(found);
        }
        let found = self.model.importance(self.data, self.context)?;
        Ok(self.importance.get_or_init(|| found))
    }

    /// "the 9 most important of 40 columns", if some are left out.
    fn selection(&self, shown: usize) -> String {
        match self.model.features().len() {
            all if all > shown => format!("; the {shown} most important of {all} columns"),
            _ => String::new(),
        }
    }

    pub(super) fn importance_bars(&self) -> Result<Picture> {
        let bars: Vec<&Importance> = self.importance()?.iter().take(MOST_BARS).rev().collect();
        let measure = match (self.data.targets().cols(), self.model.classes()) {
            (0, _) => "change in the predictions",
            (_, Some(_)) => "fall in accuracy",
            (_, None) => "rise in RMSE",
        };
        let ends =
            |bar: &Importance| [bar.importance - bar.std_error, bar.importance + bar.std_error];
        let title = format!("{measure} when the column is shuffled");
        let x = Axis::numbers(&title, bars.iter().flat_map(|bar| ends(bar)).chain([0.0]));
        let y =
            Axis::new("", Ruling::Labels(bars.iter().map(|bar| bar.column.clone()).collect()), []);
        let subtitle = format!(
            "{} model, ± one standard error{}",
            self.model.name(),
            self.selection(bars.len())
        );
        let size = (self.size.0, 130.0 + 26.0 * bars.len() as f64);
        let mut picture =
            Picture::new(size, &format!("What {} depends on", self.target_name()), &subtitle);
        let mut panel = Panel::new(&mut picture, x, y);
        for (k, bar) in bars.into_iter().enumerate() {
            let y = k as f64;
            panel.bar((0.0, y - 0.33), (bar.importance, y + 0.33), Paint::series(0).tint(0.75));
            panel.line(&ends(bar).map(|end| (end, y)), Paint::INK, 1.5, false);
        }
        Ok(picture)
    }

    pub(super) fn effects(&self) -> Result<Picture> {
        let features = self.model.features();
        let names: Vec<&str> = if features.len() <= MOST_PANELS {
            features.iter().map(|column| column.name).collect()
        } else {
            self.importance()?.iter().take(MOST_PANELS).map(|found| &*found.column).collect()
        };
        let tiles = names.iter().map(|name| self.tile(name)).collect::<Result<Vec<_>>>()?;
        let across = if tiles.len() == 4 { 2 } else { tiles.len().clamp(1, 3) };
        let down = tiles.len().div_ceil(across);

        let (measure, legend) = match (self.model.classes(), self.rival) {
            (Some(classes), _) => {
                ("share of rows", class_legend(&classes[..classes.len().min(Paint::DISTINCT)]))
            }
            (None, Some(_)) => {
                let [own, other] = self.contenders();
                (
                    self.target_name(),
                    vec![
                        (own, Key::Line, Paint::series(0)),
                        (other, Key::Dashes, Paint::series(1)),
                    ],
                )
            }
            (None, None) => (self.target_name(), Vec::new()),
        };
        let subtitle = format!(
            "{} model: the mean prediction, over bars of where the rows lie{}",
            self.model.name(),
            self.selection(tiles.len())
        );
        let size = (self.size.0, (80.0 + 210.0 * down as f64).max(380.0));
        let mut picture = Picture::new(
            size,
            &format!("Each column's effect on {}", self.target_name()),
            &subtitle,
        );
        picture.legend(&legend);

        // One vertical axis for all, so that a column that matters little looks flat.
        let mut y = Axis::numbers("", tiles.iter().flat_map(|tile| tile.curves.concat()));
        y.low -= 0.12 * (y.high - y.low);
        let body = picture.body();
        let (width, height) = ((body.width + 8.0) / across as f64, body.height / down as f64);
        for (k, tile) in tiles.iter().enumerate() {
            let (i, j) = ((k % across) as f64, (k / across) as f64);
            let outer =
                Rect { x: body.x + i * width, y: body.y + j * height, width: width - 8.0, height };
            let y = Axis {
                title: if i == 0.0 { measure.to_owned() } else { String::new() },
                ..y.clone()
            };
            self.draw_tile(tile, outer, y, &mut picture);
        }
        Ok(picture)
    }

    fn tile(&self, column: &str) -> Result<Tile> {
        let effect = self.model.weighted_effect(self.data, column, self.context)?;
        if self.model.classes().is_some() {
            return Ok(Tile {
                curves: effect.curves.iter().take(Paint::DISTINCT).cloned().collect(),
                effect,
            });
        }
        let mut curves = vec![effect.curves[main_output(self.model)].clone()];
        if let Some(rival) = self.rival {
            let mut other = rival.weighted_effect(self.data, column, self.context)?;
            curves.extend(
                (other.values == effect.values)
                    .then(|| other.curves.swap_remove(main_output(rival))),
            );
        }
        Ok(Tile { effect, curves })
    }

    fn draw_tile(
        &self,
        Tile { effect, curves }: &Tile,
        outer: Rect,
        y: Axis,
        picture: &mut Picture,
    ) {
        let (ruling, places) = match (&effect.labels, effect.kind) {
            (Some(labels), _) => {
                (Ruling::Labels(labels.clone()), (0..labels.len()).map(|k| k as f64).collect())
            }
            (None, ColumnKind::Date) => (Ruling::Dates, effect.values.clone()),
            _ if effect.values.iter().all(|value| value.fract() == 0.0) => {
                (Ruling::Counts, effect.values.clone())
            }
            _ => (Ruling::Numbers, effect.values.clone()),
        };
        let x = Axis::new(&effect.column, ruling, places.iter().copied());
        let half = (x.high - x.low) / 100.0 * if effect.labels.is_some() { 3.0 } else { 1.0 };
        let tallest = effect.shares.iter().copied().fold(0.0, f64::max);
        let (floor, reach) = (y.low, 0.12 * (y.high - y.low) / tallest);
        let mut panel = Panel::within(outer, picture, x, y);
        for (place, share) in places.iter().zip(&effect.shares) {
            panel.bar(
                (place - half, floor),
                (place + half, floor + reach * share),
                Paint::ROWS.tint(0.4),
            );
        }
        for (k, curve) in curves.iter().enumerate() {
            let (points, is_rival) =
                (paired(&places, curve), k > 0 && self.model.classes().is_none());
            match effect.labels {
                None if points.len() > 1 => panel.line(&points, Paint::series(k), 2.2, is_rival),
                _ => panel.dots(&points, Paint::series(k), 4.0, 0.9),
            }
        }
    }
}

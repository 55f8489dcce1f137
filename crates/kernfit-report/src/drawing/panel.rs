//! A pair of labelled axes, and marks placed by their values.

use super::axis::{Axis, Ruling};
use super::field::{CELL, Field, density};
use super::font;
use super::paint::Paint;
use super::picture::{Anchor, Form, Frame, Picture, Point, Rect, SMALL, Shape, path};
use std::collections::BTreeMap;

/// More points than this are drawn as a density.
pub const MOST_DOTS: usize = 4000;

/// Beyond these weights a dot gets no smaller or larger, so that each shows and none hides the rest.
const DOT_WEIGHTS: (f64, f64) = (0.125, 8.0);

/// The steps of colour in a surface.
const BANDS: usize = 12;

/// The room to the right of a panel that its colour bar needs.
pub const BAR_ROOM: f64 = 104.0;

pub struct Panel<'a> {
    pub picture: &'a mut Picture,
    /// Inside the axes.
    pub area: Rect,
    pub x: Axis,
    pub y: Axis,
}

impl<'a> Panel<'a> {
    /// A panel that fills what is left of `picture`.
    pub fn new(picture: &'a mut Picture, x: Axis, y: Axis) -> Self {
        Self::within(picture.body(), picture, x, y)
    }

    /// Draws the grid and the labels, all inside `outer`.
    pub fn within(outer: Rect, picture: &'a mut Picture, x: Axis, y: Axis) -> Self {
        let height = (outer.height - 54.0).round();
        let spacing = if matches!(y.ruling, Ruling::Labels(_)) { 14.0 } else { 42.0 };
        let ticks = y.ticks(((height / spacing) as usize).max(4));
        let labels = widest(&ticks).min(outer.width / 3.0);
        let left = (outer.x + labels + if y.title.is_empty() { 8.0 } else { 30.0 }).round();
        let area = Rect {
            x: left,
            y: (outer.y + 8.0).round(),
            width: (outer.right() - 6.0 - left).round(),
            height,
        };
        let mut panel = Self { picture, area, x, y };
        for (value, label) in ticks {
            let y = panel.place((0.0, value)).1.round() + 0.5;
            if !matches!(panel.y.ruling, Ruling::Labels(_)) {
                panel.hairline([(area.x, y), (area.right(), y)], Paint::GRID);
            }
            panel.picture.text(
                &label,
                (area.x - 7.0, y + 4.0),
                SMALL,
                Anchor::End,
                labels,
                Paint::MUTED,
            );
        }
        let below = panel.label_bottom();
        let (across, up) = (area.x + area.width / 2.0, area.y + area.height / 2.0);
        let Self { picture, x, y, .. } = &mut panel;
        picture.text(
            &x.title,
            (across, area.bottom() + below),
            SMALL,
            Anchor::Middle,
            area.width,
            Paint::INK,
        );
        picture.text(
            &y.title,
            (outer.x + 11.0, up),
            SMALL,
            Anchor::Upright,
            outer.height - 20.0,
            Paint::INK,
        );
        panel
    }

    /// Gives how far below the axis its title can stand.
    fn label_bottom(&mut self) -> f64 {
        let (area, is_named) = (self.area, matches!(self.x.ruling, Ruling::Labels(_)));
        let gap = |ticks: &[(f64, String)]| {
            let gaps =
                ticks.windows(2).map(|pair| self.x.share(pair[1].0) - self.x.share(pair[0].0));
            area.width * gaps.fold(1.0, f64::min)
        };
        let ticks = if is_named {
            self.x.ticks((area.width / 16.0) as usize + 1)
        } else {
            let fewer =
                (2..=((area.width / 60.0) as usize).max(5)).rev().map(|most| self.x.ticks(most));
            fewer
                .into_iter()
                .find(|ticks| gap(ticks) > widest(ticks) + 10.0)
                .unwrap_or_else(|| self.x.ticks(2))
        };
        // Names that would be cut short take turns on two lines.
        let lines = if ticks.len() > 2 && widest(&ticks) > gap(&ticks) - 3.0 { 2 } else { 1 };
        let room = lines as f64 * gap(&ticks) - 3.0;
        for (k, (value, label)) in ticks.into_iter().enumerate() {
            let x = self.place((value, 0.0)).0.round() + 0.5;
            if !is_named {
                self.hairline([(x, area.y), (x, area.bottom())], Paint::GRID);
            }
            let half = font::width(&label, SMALL).min(room) / 2.0;
            let at = (
                x.min(area.right() + 18.0 - half),
                area.bottom() + 16.0 + 13.0 * (k % lines) as f64,
            );
            self.picture.text(&label, at, SMALL, Anchor::Middle, room, Paint::MUTED);
        }
        let base = area.bottom() + 0.5;
        self.hairline([(area.x, base), (area.right(), base)], Paint::MUTED);
        if lines == 2 { 43.0 } else { 35.0 }
    }

    fn hairline(&mut self, ends: [Point; 2], paint: Paint) {
        self.picture.add(Form::Line { data: path(ends), width: 1.0, dashed: false }, paint);
    }

    /// The pixel of a pair of values.
    pub fn place(&self, (x, y): Point) -> Point {
        let area = self.area;
        (area.x + area.width * self.x.share(x), area.bottom() - area.height * self.y.share(y))
    }

    /// The pixel of `point`, if it lies inside the axes.
    fn visible(&self, point: Point) -> Option<Point> {
        let (across, down) = (self.area.x..=self.area.right(), self.area.y..=self.area.bottom());
        Some(self.place(point)).filter(|(x, y)| across.contains(x) && down.contains(y))
    }

    /// Lets a page that shows the picture draw on these axes.
    pub fn publish_frame(&mut self) {
        let Self { area, x, y, .. } = self;
        let pixels = [[area.x, area.right()], [area.bottom(), area.y]];
        self.picture.frame = Some(Frame { pixels, values: [[x.low, x.high], [y.low, y.high]] });
    }

    fn mark(&mut self, form: Form, paint: Paint, opacity: f64) {
        if !matches!(&form, Form::Area(data) | Form::Line { data, .. } if data.is_empty()) {
            self.picture.shapes.push(Shape { form, paint, opacity, clip: Some(self.area) });
        }
    }

    pub fn line(&mut self, points: &[Point], paint: Paint, width: f64, dashed: bool) {
        let data = path(points.iter().map(|&point| self.place(point)));
        self.mark(Form::Line { data, width, dashed }, paint, 1.0);
    }

    /// A dashed line to compare the data with.
    pub fn guide(&mut self, from: Point, to: Point) {
        self.line(&[from, to], Paint::MUTED, 1.3, true);
    }

    pub fn polygon(&mut self, points: &[Point], paint: Paint, opacity: f64) {
        let data = path(points.iter().map(|&point| self.place(point)));
        self.mark(Form::Area(data), paint, opacity);
    }

    pub fn bar(&mut self, (x0, y0): Point, (x1, y1): Point, paint: Paint) {
        self.polygon(&[(x0, y0), (x1, y0), (x1, y1), (x0, y1)], paint, 1.0);
    }

    pub fn dots(&mut self, points: &[Point], paint: Paint, radius: f64, opacity: f64) {
        let centres = points.iter().filter_map(|&point| self.visible(point)).collect();
        self.mark(Form::Dots { centres, radius }, paint, opacity);
    }

    /// Dots whose areas go by their weights, of which the mean is 1. Each radius is that of an average dot
    /// made larger or smaller, plus a rim.
    pub fn weighted_dots(
        &mut self,
        dots: impl Iterator<Item = (Point, f64)>,
        paint: Paint,
        (radius, rim): (f64, f64),
        opacity: f64,
    ) {
        let mut by_size: BTreeMap<i32, Vec<Point>> = BTreeMap::new();
        for (point, weight) in dots {
            let size = (2.0 * weight.clamp(DOT_WEIGHTS.0, DOT_WEIGHTS.1).log2()).round() as i32;
            by_size.entry(size).or_default().push(point);
        }
        for (size, points) in by_size.into_iter().rev() {
            let radius = (100.0 * (radius * (f64::from(size) / 4.0).exp2() + rim)).round() / 100.0;
            self.dots(&points, paint, radius, opacity);
        }
    }

    /// Dots whose size suits their number and their `weights`, or a density if they are too many.
    pub fn scatter(&mut self, points: &[Point], weights: &[f64], paint: Paint) {
        let dots = points.iter().copied().zip(weights.iter().copied());
        match points.len() {
            ..=30 => self.weighted_dots(dots, paint, (4.5, 0.0), 0.9),
            31..=500 => self.weighted_dots(dots, paint, (3.0, 0.0), 0.65),
            501..=MOST_DOTS => self.weighted_dots(dots, paint, (2.0, 0.0), 0.45),
            _ => {
                let placed =
                    dots.filter_map(|(point, weight)| Some((self.visible(point)?, weight)));
                for (opacity, data) in density(placed, self.area) {
                    self.mark(
                        Form::Line { data, width: CELL as f64, dashed: false },
                        paint,
                        opacity,
                    );
                }
            }
        }
    }

    /// Paints where `field`, which spans the panel, is at least `level`.
    pub fn region(&mut self, field: &Field, level: f64, paint: Paint) {
        self.mark(Form::Area(field.at_least(level, self.area)), paint, 1.0);
    }

    /// Paints `field` in bands of the colours that [`Self::colour_bar`] explains.
    pub fn surface(&mut self, field: &Field, scale: &Axis) {
        self.mark(Form::Area(self.area.path()), band_paint(0), 1.0);
        let shares = field.values.iter().map(|&value| scale.share(value));
        let field = Field { columns: field.columns, values: shares.collect() };
        for band in 1..BANDS {
            self.region(&field, band as f64 / BANDS as f64, band_paint(band));
        }
    }

    /// Dots in the colours of their `values`, with a rim that sets them off from a surface.
    pub fn coloured_dots(
        &mut self,
        points: &[Point],
        weights: &[f64],
        values: &[f64],
        scale: &Axis,
        rim: Paint,
    ) {
        let radius = if points.len() > 500 { 2.0 } else { 3.2 };
        let dot = |i: usize| (points[i], weights[i]);
        self.weighted_dots((0..points.len()).map(dot), rim, (radius, 0.8), 0.8);
        let band_of = |value: f64| ((scale.share(value) * BANDS as f64) as usize).min(BANDS - 1);
        for band in 0..BANDS {
            let own =
                (0..points.len()).filter(|&i| !values[i].is_nan() && band_of(values[i]) == band);
            self.weighted_dots(own.map(dot), band_paint(band), (radius, 0.0), 1.0);
        }
    }

    /// Drawn in the [`BAR_ROOM`] to the right.
    pub fn colour_bar(&mut self, scale: &Axis) {
        let (area, x) = (self.area, self.area.right() + 12.0);
        for band in 0..BANDS {
            let height = area.height * (1.0 - band as f64 / BANDS as f64);
            self.picture.add(
                Form::Area(Rect { x, y: area.y, width: 12.0, height }.path()),
                band_paint(band),
            );
        }
        let ticks = scale.ticks(6);
        let room = widest(&ticks).min(BAR_ROOM - 34.0);
        for (value, label) in ticks {
            let y = area.bottom() - area.height * scale.share(value) + 4.0;
            self.picture.text(&label, (x + 17.0, y), SMALL, Anchor::Start, room, Paint::MUTED);
        }
        let at = (x + room + 35.0, area.y + area.height / 2.0);
        self.picture.text(&scale.title, at, SMALL, Anchor::Upright, area.height, Paint::INK);
    }
}

fn band_paint(band: usize) -> Paint {
    Paint::ramp((band as f64 + 0.5) / BANDS as f64)
}

fn widest(ticks: &[(f64, String)]) -> f64 {
    ticks.iter().map(|(_, label)| font::width(label, SMALL)).fold(0.0, f64::max)
}

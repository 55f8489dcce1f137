//! A picture as a list of shapes, in pixels from the top left.

use super::font;
use super::paint::Paint;
use crate::words::printable;
use std::fmt::Write;

pub type Point = (f64, f64);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub fn right(&self) -> f64 {
        self.x + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.y + self.height
    }

    pub fn path(&self) -> String {
        let Self { x, y, width, height } = self;
        format!("M{x:.1} {y:.1}h{width:.1}v{height:.1}H{x:.1}Z")
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
    /// Centred, and reading upwards.
    Upright,
}

#[derive(Debug, Clone)]
pub enum Form {
    /// Filled SVG path data.
    Area(String),
    Line {
        data: String,
        width: f64,
        dashed: bool,
    },
    /// Each is painted by itself, so that where they overlap they darken.
    Dots {
        centres: Vec<Point>,
        radius: f64,
    },
    Text {
        text: String,
        at: Point,
        size: f64,
        anchor: Anchor,
    },
}

#[derive(Debug, Clone)]
pub struct Shape {
    pub form: Form,
    pub paint: Paint,
    pub opacity: f64,
    pub clip: Option<Rect>,
}

/// Where a pair of numeric axes lies in a picture, for a page that draws over it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Frame {
    /// The pixels at the low and high ends of the horizontal axis, then of the vertical one.
    pub pixels: [[f64; 2]; 2],
    /// The values there.
    pub values: [[f64; 2]; 2],
}

/// A finished plot, to be written as SVG or PNG.
#[derive(Debug, Clone)]
pub struct Picture {
    pub(crate) title: String,
    pub(crate) width: f64,
    pub(crate) height: f64,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) frame: Option<Frame>,
    /// How far down the heading and the legend reach.
    top: f64,
}

/// The space round the edge.
const MARGIN: f64 = 16.0;

/// The size of all text but the title.
pub const SMALL: f64 = 12.0;

/// How a series is shown in a legend.
#[derive(Debug, Clone, Copy)]
pub enum Key {
    Dot,
    Line,
    Dashes,
    Patch,
}

impl Picture {
    pub(crate) fn new((width, height): Point, title: &str, subtitle: &str) -> Self {
        let mut picture = Self {
            title: printable(title),
            width,
            height,
            shapes: Vec::new(),
            frame: None,
            top: 56.0,
        };
        let room = width - 2.0 * MARGIN;
        picture.text(title, (MARGIN, 27.0), 16.0, Anchor::Start, room, Paint::INK);
        picture.text(subtitle, (MARGIN, 46.0), SMALL, Anchor::Start, room, Paint::MUTED);
        picture
    }

    /// What it shows, in a few words.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Its axes, if they are the model's one column and its target, or its two columns.
    pub fn frame(&self) -> Option<Frame> {
        self.frame
    }

    /// What is left below the heading and the legend.
    pub(crate) fn body(&self) -> Rect {
        let (width, height) = (self.width - 2.0 * MARGIN, self.height - self.top - 10.0);
        Rect { x: MARGIN, y: self.top, width, height }
    }

    pub(crate) fn add(&mut self, form: Form, paint: Paint) {
        self.shapes.push(Shape { form, paint, opacity: 1.0, clip: None });
    }

    /// Writes `text` within `room` pixels.
    pub(crate) fn text(
        &mut self,
        text: &str,
        at: Point,
        size: f64,
        anchor: Anchor,
        room: f64,
        paint: Paint,
    ) {
        let text = font::shortened(&printable(text), size, room);
        if !text.is_empty() {
            self.add(Form::Text { text, at, size, anchor }, paint);
        }
    }

    /// Adds a legend above the body, where it can hide no data.
    pub(crate) fn legend(&mut self, entries: &[(String, Key, Paint)]) {
        const LINE: f64 = 20.0;
        let mut x = MARGIN;
        for (label, key, paint) in entries {
            let width = font::width(&printable(label), SMALL).min(340.0);
            if x > MARGIN && x + 24.0 + width > self.width - MARGIN {
                (x, self.top) = (MARGIN, self.top + LINE);
            }
            let y = self.top + 9.0;
            let line =
                |dashed| Form::Line { data: path([(x, y), (x + 18.0, y)]), width: 2.2, dashed };
            let form = match key {
                Key::Dot => Form::Dots { centres: vec![(x + 11.0, y)], radius: 4.0 },
                Key::Line => line(false),
                Key::Dashes => line(true),
                Key::Patch => Form::Area(Rect { x, y: y - 6.0, width: 18.0, height: 12.0 }.path()),
            };
            self.add(form, *paint);
            self.text(label, (x + 24.0, y + 4.0), SMALL, Anchor::Start, width, Paint::INK);
            x += width + 40.0;
        }
        self.top += if entries.is_empty() { 0.0 } else { LINE };
    }
}

/// Path data through `points`, with a gap wherever one is not a number.
pub fn path(points: impl IntoIterator<Item = Point>) -> String {
    let (mut data, mut command) = (String::new(), 'M');
    for (x, y) in points {
        if x.is_nan() || y.is_nan() {
            command = 'M';
        } else {
            let _ = write!(data, "{command}{} {}", tenths(x), tenths(y));
            command = 'L';
        }
    }
    data
}

/// A coordinate as short as it can be. Far ones are brought in, since renderers work in fixed point.
pub fn tenths(pixels: f64) -> f64 {
    (pixels.clamp(-1e4, 1e4) * 10.0).round() / 10.0
}

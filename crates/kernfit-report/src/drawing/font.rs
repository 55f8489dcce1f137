//! The bundled font. It is wider than the system fonts that show an SVG, so what fits in it fits there.

use std::fmt::Write;
use std::sync::LazyLock;
use ttf_parser::{Face, GlyphId, OutlineBuilder};

static FACE: LazyLock<Face<'static>> = LazyLock::new(|| {
    Face::parse(include_bytes!("../../fonts/DejaVuSans-subset.ttf"), 0).expect("the font is whole")
});

/// In ems. A letter that the font lacks is taken to be square, as Chinese characters are.
fn advance(letter: char) -> f64 {
    let units = FACE.glyph_index(letter).and_then(|glyph| FACE.glyph_hor_advance(glyph));
    units.map_or(1.0, |units| f64::from(units) / f64::from(FACE.units_per_em()))
}

pub fn width(text: &str, size: f64) -> f64 {
    size * text.chars().map(advance).sum::<f64>()
}

/// `text`, cut short with an ellipsis if it is wider than `room`.
pub fn shortened(text: &str, size: f64, room: f64) -> String {
    if width(text, size) <= room {
        return text.to_owned();
    }
    let mut used = advance('…');
    let fits = |letter: &char| {
        used += advance(*letter);
        used * size <= room
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// The outline of `text` as SVG path data, with its baseline starting at the origin.
pub fn outline(text: &str, size: f64) -> String {
    let scale = size as f32 / f32::from(FACE.units_per_em());
    let mut pen = Pen { data: String::new(), left: 0.0, scale };
    for letter in text.chars() {
        FACE.outline_glyph(FACE.glyph_index(letter).unwrap_or(GlyphId(0)), &mut pen);
        pen.left += (size * advance(letter)) as f32;
    }
    pen.data
}

struct Pen {
    data: String,
    left: f32,
    scale: f32,
}

impl Pen {
    fn add(&mut self, command: char, points: &[(f32, f32)]) {
        self.data.push(command);
        for (x, y) in points {
            let _ = write!(self.data, "{:.2} {:.2} ", self.left + x * self.scale, -y * self.scale);
        }
    }
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.add('M', &[(x, y)]);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.add('L', &[(x, y)]);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.add('Q', &[(x1, y1), (x, y)]);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.add('C', &[(x1, y1), (x2, y2), (x, y)]);
    }

    fn close(&mut self) {
        self.add('Z', &[]);
    }
}

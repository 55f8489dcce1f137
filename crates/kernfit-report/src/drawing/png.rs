//! A picture as PNG.

use super::font;
use super::paint::{Paint, Theme};
use super::picture::{Anchor, Form, Picture, Point, Shape};
use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};
use std::io::Write;
use zeno::{Command, Join, Mask, PathBuilder, Placement, Stroke, Transform};

/// Device pixels to one of the picture's.
const ZOOM: f64 = 2.0;

impl Picture {
    /// A PNG file with twice the pixels each way that the SVG has, for sharp screens and print.
    pub fn to_png(&self, theme: Theme) -> Vec<u8> {
        let (width, height) = ((ZOOM * self.width) as usize, (ZOOM * self.height) as usize);
        let pixels = vec![channels(Paint::PAPER, theme); width * height];
        let mut canvas = Canvas { width, height, pixels, theme };
        self.shapes.iter().for_each(|shape| canvas.draw(shape));
        canvas.encode().expect("writing to memory cannot fail")
    }
}

fn channels(paint: Paint, theme: Theme) -> [u8; 3] {
    let [_, red, green, blue] = paint.on(theme).to_be_bytes();
    [red, green, blue]
}

struct Canvas {
    width: usize,
    height: usize,
    pixels: Vec<[u8; 3]>,
    theme: Theme,
}

impl Canvas {
    fn draw(&mut self, shape: &Shape) {
        let zoom = ZOOM as f32;
        let outline = |data: &str, stroke: Option<Stroke<'_>>| {
            let mut mask = Mask::new(data);
            stroke.map(|stroke| mask.style(stroke));
            let Some(clip) = shape.clip else {
                return mask.transform(Some(Transform::scale(zoom, zoom))).render();
            };
            let [left, top, width, height] =
                [clip.x, clip.y, clip.width, clip.height].map(|n| (ZOOM * n) as f32);
            mask.transform(Some(Transform::new(zoom, 0.0, 0.0, zoom, -left, -top)));
            let (coverage, size) = mask.size(width as u32, height as u32).render();
            (coverage, Placement { left: left as i32, top: top as i32, ..size })
        };
        match &shape.form {
            Form::Area(data) => self.blend(shape, outline(data, None)),
            Form::Line { data, width, dashed } => {
                let mut stroke = Stroke::new(*width as f32);
                stroke.join(Join::Round).dash(if *dashed { &[7.0, 4.0] } else { &[] }, 0.0);
                self.blend(shape, outline(data, Some(stroke)));
            }
            Form::Dots { centres, radius } => {
                for &(x, y) in centres {
                    let mut circle: Vec<Command> = Vec::new();
                    circle.add_circle([zoom * x as f32, zoom * y as f32], zoom * *radius as f32);
                    self.blend(shape, Mask::new(&circle).render());
                }
            }
            Form::Text { text, at, size, anchor } => {
                self.blend(shape, lettering(text, *at, *size, *anchor))
            }
        }
    }

    fn blend(&mut self, shape: &Shape, (coverage, place): (Vec<u8>, Placement)) {
        let colour = channels(shape.paint, self.theme).map(f32::from);
        for (index, &covered) in coverage.iter().enumerate().filter(|(_, covered)| **covered > 0) {
            let x = (index % place.width as usize).wrapping_add_signed(place.left as isize);
            let y = (index / place.width as usize).wrapping_add_signed(place.top as isize);
            if x < self.width && y < self.height {
                let alpha = shape.opacity as f32 * f32::from(covered) / 255.0;
                for (channel, new) in self.pixels[y * self.width + x].iter_mut().zip(colour) {
                    *channel = (f32::from(*channel) * (1.0 - alpha) + new * alpha + 0.5) as u8;
                }
            }
        }
    }

    /// Eight-bit RGB with no filter, which suits flat colours.
    fn encode(&self) -> std::io::Result<Vec<u8>> {
        let mut packed = ZlibEncoder::new(Vec::new(), Compression::default());
        for row in self.pixels.chunks(self.width) {
            packed.write_all(&[0])?;
            packed.write_all(row.as_flattened())?;
        }
        let size = [self.width, self.height].map(|pixels| (pixels as u32).to_be_bytes());
        let header = [size.as_flattened(), &[8, 2, 0, 0, 0]].concat();
        let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
        for (kind, data) in [(b"IHDR", header), (b"IDAT", packed.finish()?), (b"IEND", Vec::new())]
        {
            let (chunk, mut check) = ([&kind[..], &data].concat(), Crc::new());
            check.update(&chunk);
            file.extend((data.len() as u32).to_be_bytes());
            file.extend(chunk);
            file.extend(check.sum().to_be_bytes());
        }
        Ok(file)
    }
}

fn lettering(text: &str, (x, y): Point, size: f64, anchor: Anchor) -> (Vec<u8>, Placement) {
    let (width, zoom) = (font::width(text, size), ZOOM as f32);
    let (x, y, cos, sin) = match anchor {
        Anchor::Start => (x, y, zoom, 0.0),
        Anchor::Middle => (x - width / 2.0, y, zoom, 0.0),
        Anchor::End => (x - width, y, zoom, 0.0),
        Anchor::Upright => (x, y + width / 2.0, 0.0, -zoom),
    };
    let [x, y] = [x, y].map(|pixels| (ZOOM * pixels).round() as f32);
    let placed = Transform::new(cos, sin, -sin, cos, x, y);
    Mask::new(font::outline(text, size).as_str()).transform(Some(placed)).render()
}

//! A picture as SVG.

use super::paint::{Paint, Theme};
use super::picture::{Anchor, Form, Picture, Rect, Shape, tenths};
use askama::filters::{Html, escape};
use std::collections::BTreeSet;
use std::fmt::{self, Write};

impl Picture {
    /// An SVG document that can also stand inside HTML. It has no script and refers to nothing outside.
    pub fn to_svg(&self, theme: Theme) -> String {
        let mut writer = Writer { svg: String::new(), theme, themed: BTreeSet::new() };
        writer.document(self).expect("writing to a string cannot fail");
        writer.svg
    }
}

struct Writer {
    svg: String,
    theme: Theme,
    /// The properties and paints that change in the dark.
    themed: BTreeSet<(&'static str, Paint)>,
}

impl Writer {
    fn document(&mut self, picture: &Picture) -> fmt::Result {
        let Picture { width, height, .. } = picture;
        let (title, paper) = (escaped(&picture.title), self.colour("fill", Paint::PAPER));
        writeln!(
            self.svg,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" font-family="system-ui, sans-serif" fill="none" stroke-linejoin="round">"#
        )?;
        writeln!(
            self.svg,
            r#"<title>{title}</title><rect width="{width}" height="{height}" {paper}/>"#
        )?;
        for shapes in picture.shapes.chunk_by(|a, b| a.clip == b.clip) {
            // An inner viewport clips without an id, which could clash with another picture's on a page.
            if let Some(Rect { x, y, width, height }) = shapes[0].clip {
                writeln!(
                    self.svg,
                    r#"<svg x="{x}" y="{y}" width="{width}" height="{height}" viewBox="{x} {y} {width} {height}">"#
                )?;
            }
            shapes.iter().try_for_each(|shape| self.shape(shape))?;
            self.svg += shapes[0].clip.map_or("", |_| "</svg>\n");
        }
        if !self.themed.is_empty() {
            self.svg += "<style>@media screen and (prefers-color-scheme:dark){";
            for (property, Paint(_, dark)) in &self.themed {
                write!(self.svg, ".kf-{property}-{dark:06x}{{{property}:#{dark:06x}}}")?;
            }
            self.svg += "}</style>\n";
        }
        writeln!(self.svg, "</svg>")
    }

    fn colour(&mut self, property: &'static str, paint: Paint) -> String {
        let plain = format!(r##"{property}="#{:06x}""##, paint.on(self.theme));
        if self.theme != Theme::Auto || paint.0 == paint.1 {
            return plain;
        }
        self.themed.insert((property, paint));
        format!(r#"{plain} class="kf-{property}-{:06x}""#, paint.1)
    }

    fn shape(&mut self, shape: &Shape) -> fmt::Result {
        let property = if matches!(shape.form, Form::Line { .. }) { "stroke" } else { "fill" };
        let mut paint = self.colour(property, shape.paint);
        if shape.opacity < 1.0 {
            write!(paint, r#" {property}-opacity="{:.2}""#, shape.opacity)?;
        }
        match &shape.form {
            Form::Area(data) => writeln!(self.svg, r#"<path {paint} d="{data}"/>"#),
            Form::Line { data, width, dashed } => {
                let dashes = if *dashed { r#" stroke-dasharray="7 4""# } else { "" };
                writeln!(self.svg, r#"<path {paint} stroke-width="{width}"{dashes} d="{data}"/>"#)
            }
            Form::Dots { centres, radius } => {
                write!(self.svg, "<g {paint}>")?;
                for &(x, y) in centres {
                    write!(
                        self.svg,
                        r#"<circle cx="{}" cy="{}" r="{radius}"/>"#,
                        tenths(x),
                        tenths(y)
                    )?;
                }
                writeln!(self.svg, "</g>")
            }
            Form::Text { text, at, size, anchor } => {
                let (x, y) = (tenths(at.0), tenths(at.1));
                let placed = match anchor {
                    Anchor::Start => String::new(),
                    Anchor::Middle => r#" text-anchor="middle""#.to_owned(),
                    Anchor::End => r#" text-anchor="end""#.to_owned(),
                    Anchor::Upright => {
                        format!(r#" text-anchor="middle" transform="rotate(-90 {x} {y})""#)
                    }
                };
                let text = escaped(text);
                writeln!(
                    self.svg,
                    r#"<text x="{x}" y="{y}" font-size="{size}" {paint}{placed}>{text}</text>"#
                )
            }
        }
    }
}

/// Control characters are gone by now. XML forbids two more, however they are written.
fn escaped(text: &str) -> String {
    let Ok(safe) = escape(text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"), Html);
    safe.to_string()
}

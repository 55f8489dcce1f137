//! A rectangle of cells: the form in which every format hands over its rows.

use crate::cells::date;
use std::borrow::Cow;

/// Where a cell starts and ends in its text.
pub type Span = [u32; 2];

/// Some consecutive rows.
pub enum Block<'a> {
    /// Row after row, each with `width` cells.
    Rows {
        text: &'a [u8],
        spans: &'a [Span],
        width: usize,
    },
    Columns {
        columns: &'a [Cells<'a>],
        rows: usize,
    },
}

impl Block<'_> {
    pub fn rows(&self) -> usize {
        match self {
            Self::Rows { spans, width, .. } => spans.len() / width,
            Self::Columns { rows, .. } => *rows,
        }
    }

    pub fn column(&self, j: usize) -> Cells<'_> {
        match *self {
            Self::Rows { text, spans, width } => Cells::Text(Texts {
                text: text.into(),
                spans: spans.get(j..).unwrap_or_default().into(),
                stride: width,
            }),
            Self::Columns { columns, .. } => match &columns[j] {
                Cells::Text(Texts { text, spans, stride }) => Cells::Text(Texts {
                    text: text[..].into(),
                    spans: spans[..].into(),
                    stride: *stride,
                }),
                Cells::Numbers(values) => Cells::Numbers(values[..].into()),
                Cells::Dates(days) => Cells::Dates(days[..].into()),
            },
        }
    }
}

/// One column of a block: text, or values that the format stored as such, with NaN for missing.
pub enum Cells<'a> {
    Text(Texts<'a>),
    Numbers(Cow<'a, [f64]>),
    Dates(Cow<'a, [f64]>),
}

impl<'a> Cells<'a> {
    /// The cells as a CSV file would spell them.
    pub fn into_text(self) -> Texts<'a> {
        match self {
            Self::Text(texts) => texts,
            Self::Numbers(values) => values.iter().map(|&value| spell(value)).collect(),
            Self::Dates(days) => {
                days.iter().map(|&day| date::format(day).unwrap_or_else(|| spell(day))).collect()
            }
        }
    }
}

fn spell(value: f64) -> String {
    if value.is_nan() { String::new() } else { value.to_string() }
}

/// Cells of text: every `stride`th of `spans`.
pub struct Texts<'a> {
    text: Cow<'a, [u8]>,
    spans: Cow<'a, [Span]>,
    stride: usize,
}

impl Texts<'_> {
    /// The text that holds the cells, and more.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn spans(&self) -> impl ExactSizeIterator<Item = (usize, usize)> + Clone {
        let (spans, stride) = (&self.spans[..], self.stride);
        let span = move |row: usize| spans[row * stride].map(|offset| offset as usize).into();
        (0..spans.len().div_ceil(stride)).map(span)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let text = self.text();
        self.spans().map(|(start, end)| &text[start..end])
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Texts<'_> {
    fn from_iter<I: IntoIterator<Item = T>>(cells: I) -> Self {
        let (mut text, mut spans) = (Vec::new(), Vec::new());
        for cell in cells {
            let start = text.len() as u32;
            text.extend_from_slice(cell.as_ref());
            spans.push([start, text.len() as u32]);
        }
        Self { text: text.into(), spans: spans.into(), stride: 1 }
    }
}

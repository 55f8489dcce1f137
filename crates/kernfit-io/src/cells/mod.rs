//! What one cell can mean. Nothing here looks at another cell: where spellings are in doubt, every
//! reading is given, and [`crate::columns`] chooses.

pub mod date;
pub mod lanes;
mod missing;
pub mod number;
pub mod plain;
mod unit;

pub use missing::MissingWords;
pub use unit::Units;

use serde::{Deserialize, Serialize};

/// Begins a cell that a workbook stored as a number, so that no convention can change its value.
pub const STORED_NUMBER: u8 = 1;

/// A way of reading cells as numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    Point,
    Comma,
    DayFirst,
    MonthFirst,
    YearFirst,
    /// True is 1 and false is 0.
    Truth,
}

impl Convention {
    pub const COUNT: usize = 6;
    pub const NUMBERS: &[Self] = &[Self::Point, Self::Comma];
    pub const DATES: &[Self] = &[Self::DayFirst, Self::MonthFirst, Self::YearFirst];

    pub fn is_date(self) -> bool {
        Self::DATES.contains(&self)
    }
}

/// Features of a spelling that a user should be told of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Marks(u16);

bitflags::bitflags! {
    impl Marks: u16 {
        /// Has thousands separators if the decimal mark is a point.
        const GROUPED_IF_POINT = 1;
        /// Has thousands separators if the decimal mark is a comma.
        const GROUPED_IF_COMMA = 1 << 1;
        /// Negative, as (5) or 5-.
        const ACCOUNTING = 1 << 2;
        /// A date in digits whose year is not plainly first.
        const ORDERED = 1 << 3;
        const SHORT_YEAR = 1 << 4;
        /// Like 20-01-15, which is as often written year first as last.
        const SHORT_DASHED = 1 << 5;
        /// A time that is not in UTC.
        const ZONED = 1 << 6;
        /// A time with no date.
        const TIME_ONLY = 1 << 7;
    }
}

/// The value of a cell under each convention.
#[derive(Debug, Clone, Copy)]
pub struct Readings {
    /// NaN where the convention does not allow the cell.
    values: [f64; Convention::COUNT],
    pub marks: Marks,
    pub unit: Units,
}

impl Readings {
    const NONE: Self =
        Self { values: [f64::NAN; Convention::COUNT], marks: Marks::empty(), unit: Units::NONE };

    /// A number whose spelling leaves no doubt. It may also spell a date, like 20200131.
    pub fn of_number(value: f64) -> Self {
        let days = date::from_compact(value).unwrap_or(f64::NAN);
        Self { values: [value, value, days, days, days, f64::NAN], ..Self::NONE }
    }

    /// A date whose spelling leaves no doubt.
    pub fn of_date(days: f64) -> Self {
        Self { values: [f64::NAN, f64::NAN, days, days, days, f64::NAN], ..Self::NONE }
    }

    fn with(mut self, convention: Convention, value: Option<f64>) -> Self {
        self.values[convention as usize] = value.unwrap_or(f64::NAN);
        self
    }

    pub fn under(&self, convention: Convention) -> Option<f64> {
        Some(self.values[convention as usize]).filter(|value| !value.is_nan())
    }

    /// The value under the first of `conventions` that allows the cell.
    pub fn under_any(&self, conventions: &[Convention]) -> Option<f64> {
        conventions.iter().find_map(|&convention| self.under(convention))
    }

    /// Whether each convention allows the cell.
    pub fn accepted(&self) -> [bool; Convention::COUNT] {
        self.values.map(|value| !value.is_nan())
    }

    /// Whether the cell is a number that would need a unit to be compared with one that has one.
    pub fn is_bare(&self) -> bool {
        self.unit == Units::NONE
            && self.under_any(Convention::NUMBERS).is_some_and(|value| value != 0.0)
    }

    /// Whether the cell's value, or its having one, turns on a decimal mark or a date order.
    pub fn depends_on_convention(&self) -> bool {
        self.under(Convention::Point) != self.under(Convention::Comma)
            || self.marks.contains(Marks::ORDERED)
    }

    /// Whether the cell has two likely values, as 1,234 and 03/04/2020 have.
    pub fn is_doubtful(&self) -> bool {
        use Convention::*;
        let differ = |a, b| self.under(a).zip(self.under(b)).is_some_and(|(a, b)| a != b);
        differ(Point, Comma)
            || differ(DayFirst, MonthFirst)
            || self.marks.contains(Marks::SHORT_DASHED)
                && (differ(DayFirst, YearFirst) || differ(MonthFirst, YearFirst))
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Cell {
    Empty,
    /// A word that means "missing" among numbers, though among labels it may be one of them.
    Missing(MissingWords),
    Value(Readings),
    Text,
}

impl Cell {
    pub fn of(text: &[u8]) -> Self {
        if let [STORED_NUMBER, digits @ ..] = text
            && let Some(value) = plain::parse_with_point(digits)
        {
            return Self::Value(Readings::of_number(value));
        }
        let text = trim(text);
        let value = match text {
            [] => return Self::Empty,
            [_, _, _, _, b'-', _, ..] if text[..4].iter().all(u8::is_ascii_digit) => {
                date::read(text)
            }
            _ if text.iter().any(|byte| byte.is_ascii_digit() || !byte.is_ascii()) => {
                number::read(text).or_else(|| date::read(text))
            }
            _ => number::read_word(text),
        };
        value
            .map(Self::Value)
            .or_else(|| MissingWords::of(text).map(Self::Missing))
            .unwrap_or(Self::Text)
    }

    /// The cell's value under the first of `conventions` that allows it.
    pub fn value(&self, conventions: &[Convention]) -> Option<f64> {
        match self {
            Self::Value(readings) => readings.under_any(conventions),
            _ => None,
        }
    }
}

/// `text` without the padding that exports and web pages leave: blanks, control bytes, no-break
/// spaces and byte-order marks.
pub fn trim(mut text: &[u8]) -> &[u8] {
    let is_padding = |byte: u8| matches!(byte, 0 | STORED_NUMBER | b'\t'..=b'\r' | 0x1a | b' ');
    loop {
        text = match text {
            [first, rest @ ..] if is_padding(*first) => rest,
            [rest @ .., last] if is_padding(*last) => rest,
            [0xc2, 0xa0, rest @ ..] | [0xef, 0xbb, 0xbf, rest @ ..] | [rest @ .., 0xc2, 0xa0] => {
                rest
            }
            _ => return text,
        };
    }
}

/// A cell as messages show it: trimmed, and cut short if it is long.
pub fn excerpt(text: &[u8]) -> String {
    const SHOWN: usize = 60;
    let text = String::from_utf8_lossy(trim(text));
    match text.char_indices().nth(SHOWN) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.into_owned(),
    }
}

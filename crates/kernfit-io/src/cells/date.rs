//! Dates and times in their usual spellings, as days since 1970-01-01.
//!
//! The cell is cut into its parts once. Trying a list of formats would cost a parse for each.

use super::{Convention, Marks, Readings};
use jiff::civil::Date;
pub use kernfit::text::iso_date as format;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const DAY: i64 = 86_400;

/// The one formula by which every format's times become days, so that they agree to the bit.
pub fn days(seconds: i64, nanoseconds: i64) -> f64 {
    (seconds as f64 + nanoseconds as f64 / 1e9) / DAY as f64
}

/// The date that a number like 20200131 spells.
pub fn from_compact(number: f64) -> Option<f64> {
    let digits = Some(number).filter(|number| (1.8e7..2.2e7).contains(number))? as i64;
    let day = day_number(digits / 10_000, digits / 100 % 100, digits % 100)?;
    (digits as f64 == number).then_some(day as f64)
}

fn day_number(year: i64, month: i64, day: i64) -> Option<i64> {
    let date =
        Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs() / DAY)
}

pub fn read(text: &[u8]) -> Option<Readings> {
    if text.len() > 64 {
        return None;
    }
    let (date, time) = match text.iter().position(|&byte| byte == b':') {
        Some(colon) => {
            let start = text[..colon].iter().rposition(|byte| !byte.is_ascii_digit());
            let (date, time) = text.split_at(start.map_or(0, |before| before + 1));
            (date, Time::read(time, date.is_empty())?)
        }
        None => (text, Time::default()),
    };
    let (day_numbers, marks) = match date {
        [] => ([Some(0); 3], Marks::TIME_ONLY),
        [date @ .., b'T' | b' '] => read_date(date)?,
        _ if date.len() == text.len() => read_date(date)?,
        _ => return None,
    };
    let mut readings = Readings { marks: marks | time.marks, ..Readings::NONE };
    for (&convention, day) in Convention::DATES.iter().zip(day_numbers) {
        let value = day.map(|day| days(day * DAY + time.seconds, time.nanoseconds));
        readings = readings.with(convention, value);
    }
    readings.under_any(Convention::DATES).map(|_| readings)
}

#[derive(Clone, Copy)]
enum Part {
    /// A value, and the number of its digits.
    Digits(i64, usize),
    Month(i64),
    /// The Q before the number of a quarter.
    Quarter,
}

/// The day under each of [`Convention::DATES`].
fn read_date(text: &[u8]) -> Option<([Option<i64>; 3], Marks)> {
    use Part::*;
    let (parts, count) = split(text)?;
    let mut others = text.iter().filter(|byte| !byte.is_ascii_digit());
    let separator = others
        .next()
        .copied()
        .filter(|first| b"-/.".contains(first) && others.all(|other| other == first));
    let sure = |year, month, day| {
        (1000..3000).contains(&year).then(|| ([day_number(year, month, day); 3], Marks::empty()))
    };
    let century = |year| if year < 69 { 2000 + year } else { 1900 + year };
    match (&parts[..count], separator) {
        (&[Digits(year, 4), Digits(month, 1..=2), Digits(day, 1..=2)], Some(_)) => {
            Some(([day_number(year, month, day); 3], Marks::empty()))
        }
        (&[Digits(a, 1..=2), Digits(b, 1..=2), Digits(year, 4)], Some(_)) => {
            Some(([day_number(year, b, a), day_number(year, a, b), None], Marks::ORDERED))
        }
        // Without slashes, 1.2.10 is more likely a version or a code.
        (&[Digits(a, 1..=2), Digits(b, 1..=2), Digits(c, 2)], Some(b'/'))
        | (&[Digits(a, 2), Digits(b, 2), Digits(c, 2)], Some(_)) => {
            let mut marks = Marks::ORDERED | Marks::SHORT_YEAR;
            marks.set(Marks::SHORT_DASHED, separator == Some(b'-'));
            let year_first = day_number(century(a), b, c);
            Some(([day_number(century(c), b, a), day_number(century(c), a, b), year_first], marks))
        }
        (&[Digits(day, 1..=2), Month(month), Digits(year, 4)], _)
        | (&[Month(month), Digits(day, 1..=2), Digits(year, 4)], _)
        | (&[Digits(year, 4), Month(month), Digits(day, 1..=2)], _) => sure(year, month, day),
        (&[Digits(day, 1..=2), Month(month), Digits(year, 2)], _)
        | (&[Month(month), Digits(day, 1..=2), Digits(year, 2)], _) => {
            let usual = day_number(century(year), month, day);
            Some(([usual, usual, day_number(century(day), month, year)], Marks::SHORT_YEAR))
        }
        (&[Digits(year, 4), Digits(month, 2)], Some(b'-' | b'/'))
        | (&[Digits(month, 1..=2), Digits(year, 4)], Some(b'/'))
        | (&[Month(month), Digits(year, 4)] | &[Digits(year, 4), Month(month)], _) => {
            sure(year, month, 1)
        }
        (&[Digits(year, 4), Quarter, Digits(quarter, 1)], _)
        | (&[Quarter, Digits(quarter, 1), Digits(year, 4)], _) => sure(year, 3 * quarter - 2, 1),
        _ => None,
    }
}

/// The up to three parts of a date, without its weekday and punctuation.
fn split(mut text: &[u8]) -> Option<([Part; 3], usize)> {
    let (mut parts, mut count) = ([Part::Quarter; 3], 0);
    // A sign is no punctuation.
    text.first().filter(|first| first.is_ascii_alphanumeric())?;
    while let Some(&first) = text.first() {
        let part = if first.is_ascii_digit() {
            take_digits(&mut text, 4).map(|(value, length)| Part::Digits(value, length))?
        } else if first.is_ascii_alphabetic() {
            let length = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
            let word = text.split_off(..length)?;
            let begins = |name: &&str| {
                length >= 3
                    && name
                        .as_bytes()
                        .get(..length)
                        .is_some_and(|name| name.eq_ignore_ascii_case(word))
            };
            match word {
                b"st" | b"nd" | b"rd" | b"th" | b"at" => continue,
                b"Q" | b"q" => Part::Quarter,
                _ if WEEKDAYS.iter().any(begins) => continue,
                _ => Part::Month(MONTHS.iter().position(begins)? as i64 + 1),
            }
        } else {
            text.split_off_first().filter(|byte| b"-/., ".contains(byte))?;
            continue;
        };
        *parts.get_mut(count)? = part;
        count += 1;
    }
    Some((parts, count))
}

/// Takes from one to `most` digits off `text`, and gives their value and number.
fn take_digits(text: &mut &[u8], most: usize) -> Option<(i64, usize)> {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let digits = text.split_off(..length).filter(|_| (1..=most).contains(&length))?;
    Some((digits.iter().fold(0, |value, digit| 10 * value + i64::from(digit - b'0')), length))
}

fn take_word(text: &mut &[u8], word: &str) -> bool {
    let split = text.trim_ascii_start().split_at_checked(word.len());
    let rest = split.filter(|(head, _)| head.eq_ignore_ascii_case(word.as_bytes()));
    rest.map(|(_, rest)| *text = rest).is_some()
}

/// A time from midnight, in UTC if the cell names an offset.
#[derive(Default)]
struct Time {
    seconds: i64,
    nanoseconds: i64,
    marks: Marks,
}

impl Time {
    /// A time that stands `alone` may be a duration, like 36:00:00.
    fn read(mut text: &[u8], alone: bool) -> Option<Self> {
        let text = &mut text;
        let sixtieths = |text: &mut &[u8]| match take_digits(text, 2)? {
            (value @ 0..=60, 2) => Some(value),
            _ => None,
        };
        let (mut hour, _) = take_digits(text, 4)?;
        let minute = take_word(text, ":").then(|| sixtieths(text))??;
        let second = if take_word(text, ":") { Some(sixtieths(text)?) } else { None };
        let mut nanoseconds = 0;
        if second.is_some() && (take_word(text, ".") || take_word(text, ",")) {
            let (fraction, length) = take_digits(text, 9)?;
            nanoseconds = fraction * 10_i64.pow(9 - length as u32);
        }
        let afternoon = take_word(text, "pm") || take_word(text, "p.m.");
        if afternoon || take_word(text, "am") || take_word(text, "a.m.") {
            hour = (hour <= 12).then_some(hour % 12 + 12 * i64::from(afternoon))?;
        }
        // After a time alone, "-10:00" would be the end of a range.
        let offset = if alone { 0 } else { Self::take_offset(text)? };
        let is_whole = text.is_empty() && (hour <= 24 || alone && second.is_some());
        is_whole.then(|| Self {
            seconds: 3600 * hour + 60 * minute + second.unwrap_or(0) - offset,
            nanoseconds,
            marks: if offset == 0 { Marks::empty() } else { Marks::ZONED },
        })
    }

    /// The seconds by which the zone at the start of `text` is ahead of UTC.
    fn take_offset(text: &mut &[u8]) -> Option<i64> {
        let _ = take_word(text, "z") || take_word(text, "utc") || take_word(text, "gmt");
        let behind = take_word(text, "-");
        if !behind && !take_word(text, "+") {
            return Some(0);
        }
        let (hours, minutes) = match take_digits(text, 4)? {
            (both, 4) => (both / 100, both % 100),
            (hours, _) if take_word(text, ":") => (hours, take_digits(text, 2)?.0),
            (hours, _) => (hours, 0),
        };
        let seconds = (hours <= 14 && minutes < 60).then_some(3600 * hours + 60 * minutes)?;
        Some(if behind { -seconds } else { seconds })
    }
}

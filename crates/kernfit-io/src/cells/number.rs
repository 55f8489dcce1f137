//! Numbers as people write them: with thousands separators, either decimal mark, signs and units.

use super::{Convention, Marks, Readings, Units, plain};

/// Longer than any number that needs more than [`plain`] offers.
const LONGEST: usize = 96;

/// The readings of a cell with no digits: an infinity or a truth value.
pub fn read_word(text: &[u8]) -> Option<Readings> {
    let is_any =
        |words: [&str; 2]| words.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(text));
    if is_any(["true", "yes"]) || is_any(["false", "no"]) {
        return Some(Readings::NONE.with(Convention::Truth, Some(is_any(["true", "yes"]).into())));
    }
    plain::parse_with_point(text).map(Readings::of_number)
}

pub fn read(text: &[u8]) -> Option<Readings> {
    if let Some(value) = plain::parse_with_point(text) {
        return Some(read_plain(text, value));
    }
    if text.len() > LONGEST {
        return None;
    }
    if text.is_ascii() {
        return read_dressed(text);
    }
    let folded: String = str::from_utf8(text).ok()?.chars().map(fold).collect();
    read_dressed(folded.trim().as_bytes())
}

/// The readings of `text`, which a program would read as `value`.
pub fn read_plain(text: &[u8], value: f64) -> Readings {
    if !text.contains(&b'.') {
        return Readings::of_number(value);
    }
    let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let could_be_grouped = (5..=7).contains(&digits.len())
        && digits[digits.len() - 4] == b'.'
        && digits[0] != b'0'
        && digits.iter().filter(|byte| !byte.is_ascii_digit()).count() == 1;
    Readings {
        marks: if could_be_grouped { Marks::GROUPED_IF_COMMA } else { Marks::empty() },
        ..Readings::of_number(value)
            .with(Convention::Comma, could_be_grouped.then(|| (value * 1e3).round()))
    }
}

/// The ASCII character that a typographic or full-width one stands for.
fn fold(c: char) -> char {
    match c {
        '\u{2212}' | '\u{2010}'..='\u{2013}' => '-',
        '\u{2019}' => '\'',
        '\u{ff01}'..='\u{ff5e}' => char::from((c as u32 - 0xfee0) as u8),
        '\u{ffe5}' => '¥',
        _ if c.is_whitespace() => ' ',
        _ => c,
    }
}

fn read_dressed(text: &[u8]) -> Option<Readings> {
    let (before, digits, after) = split_at_digits(text)?;
    let (negative, marks, unit) = read_dressing(before, after)?;
    let mut readings = Readings { marks, unit, ..Readings::NONE };
    for (convention, mark, grouped) in [
        (Convention::Point, b'.', Marks::GROUPED_IF_POINT),
        (Convention::Comma, b',', Marks::GROUPED_IF_COMMA),
    ] {
        if let Some((value, is_grouped)) = read_digits(digits, mark) {
            readings = readings.with(convention, Some(if negative { -value } else { value }));
            readings.marks.set(grouped, is_grouped);
        }
    }
    readings.under_any(Convention::NUMBERS).map(|_| readings)
}

/// What comes before the number, the number, and what comes after it.
fn split_at_digits(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let first = text.iter().position(u8::is_ascii_digit)?;
    let start = match text[..first] {
        [.., b'a'..=b'z', b'.'] => first,
        [.., b'.' | b','] => first - 1,
        _ => first,
    };
    let searched = text.strip_suffix(b"m2").unwrap_or(text);
    let end = searched.iter().rposition(u8::is_ascii_digit)? + 1;
    Some((&text[..start], &text[start..end], &text[end..]))
}

/// Whether the text round a number makes it negative, how, and in what unit.
fn read_dressing<'a>(mut before: &'a [u8], mut after: &'a [u8]) -> Option<(bool, Marks, Units)> {
    // "5m" may be five million, and "5h" a code.
    if matches!(after, [letter] if letter.is_ascii_alphabetic()) {
        return None;
    }
    let take = |side: &mut &'a [u8], sign: u8| {
        let text = side.trim_ascii();
        let rest = text.strip_prefix(&[sign]).or(text.strip_suffix(&[sign]));
        *side = rest.unwrap_or(text).trim_ascii();
        rest.is_some()
    };
    let (opened, closed) = (take(&mut before, b'('), take(&mut after, b')'));
    // In "CAD-5" the hyphen joins the parts of a code.
    let is_code = matches!(before, [.., letter, b'-'] if letter.is_ascii_alphabetic());
    let (minus, plus) = (take(&mut before, b'-'), take(&mut before, b'+'));
    let trailing_minus = take(&mut after, b'-');
    let signs = [opened, minus, plus, trailing_minus].into_iter().filter(|&sign| sign).count();
    if opened != closed || signs > 1 || is_code {
        return None;
    }
    let unit = match (before, after) {
        ([], []) => Units::NONE,
        ([], unit) => Units::of(unit)?,
        (currency, []) => Units::of(currency).filter(|unit| unit.are_optional())?,
        _ => return None,
    };
    let marks = if opened || trailing_minus { Marks::ACCOUNTING } else { Marks::empty() };
    Some((signs == 1 && !plus, marks, unit))
}

/// The value of unsigned `digits` if `mark` is the decimal mark, and whether they are grouped.
fn read_digits(digits: &[u8], mark: u8) -> Option<(f64, bool)> {
    let whole_end = digits.iter().position(|&byte| matches!(byte, b'e' | b'E') || byte == mark);
    let (whole, rest) = digits.split_at(whole_end.unwrap_or(digits.len()));
    let separator = whole.iter().copied().find(|byte| !byte.is_ascii_digit());
    if separator.is_some_and(|separator| !is_grouped_by(whole, separator)) {
        return None;
    }
    let mut plain = [0; LONGEST];
    let mut length = 0;
    for &byte in whole.iter().filter(|byte| byte.is_ascii_digit()).chain(rest) {
        *plain.get_mut(length)? = match byte {
            _ if byte == mark => b'.',
            b'.' => return None,
            _ => byte,
        };
        length += 1;
    }
    Some((plain::parse_with_point(&plain[..length])?, separator.is_some()))
}

/// Whether `separator` parts `whole` in threes or, as in India, in twos and a last three.
fn is_grouped_by(whole: &[u8], separator: u8) -> bool {
    let mut groups = whole.split(|&byte| byte == separator);
    let (first, last) = (groups.next().unwrap_or_default(), groups.next_back().unwrap_or_default());
    let rest_have = |size| groups.clone().all(|group| group.len() == size);
    matches!(separator, b',' | b'.' | b' ' | b'\'')
        && whole.iter().all(|&byte| byte.is_ascii_digit() || byte == separator)
        && matches!(first, [b'1'..=b'9', ..] if first.len() <= 3)
        && last.len() == 3
        && (rest_have(3) || separator == b',' && first.len() <= 2 && rest_have(2))
}

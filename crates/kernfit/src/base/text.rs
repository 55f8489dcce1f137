//! How names and labels are matched, and how numbers and lists are put into messages.

use unicode_normalization::UnicodeNormalization;

/// The form in which names and categories are compared: case, padding and Unicode form are ignored.
pub fn match_key(text: &str) -> String {
    let mut key = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !key.is_empty() {
            key.push(' ');
        }
        if word.is_ascii() {
            key.extend(word.chars().map(|c| c.to_ascii_lowercase()));
        } else {
            key.extend(word.nfkc().collect::<String>().to_uppercase().to_lowercase().nfc());
        }
    }
    key
}

/// What programs write for a missing cell, be it a label or a number.
pub const MISSING_WORDS: [&str; 10] =
    ["NA", "N/A", "NaN", "null", "#N/A", "<NA>", "NaT", "-nan", "\\N", "?"];

/// Whether `label` is one of the usual ways to write that a cell is missing.
pub fn spells_missing(label: &str) -> bool {
    MISSING_WORDS.iter().any(|word| label.trim().eq_ignore_ascii_case(word))
}

/// The number that a label stands for, if it spells a number or a truth value.
pub fn label_value(label: &str) -> Option<f64> {
    let label = label.trim();
    let is_any = |words: [&str; 4]| words.iter().any(|word| label.eq_ignore_ascii_case(word));
    if is_any(["true", "yes", "t", "y"]) {
        Some(1.0)
    } else if is_any(["false", "no", "f", "n"]) {
        Some(0.0)
    } else {
        label.parse().ok().filter(|value: &f64| value.is_finite())
    }
}

/// Help for a name that is not among `known`: the nearest one if any is near, or else the choices.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match nearest_name(name, known.iter().copied()) {
        Some(nearest) => format!("did you mean {nearest:?}?"),
        None => format!("choose from {}", quoted_list(known)),
    }
}

/// The one of `known` that `name` is most likely a slip for.
pub fn nearest_name<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let key = match_key(name);
    let likeness = |other: &str| {
        let other = match_key(other);
        let contained = key.len() >= 3 && other.contains(&key);
        strsim::normalized_damerau_levenshtein(&key, &other) + if contained { 0.6 } else { 0.0 }
    };
    let scored = known.into_iter().map(|other| (likeness(other), other));
    scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// The first few items, quoted, and how many more there are.
pub fn quoted_list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 12;
    let mut items = items.into_iter();
    let shown: Vec<String> =
        items.by_ref().take(SHOWN).map(|item| format!("{:?}", item.as_ref())).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {} more", shown.join(", "), grouped(more)),
    }
}

/// "1 row", "20,640 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A count with commas between its thousands.
pub fn grouped(count: usize) -> String {
    let mut text = count.to_string();
    for at in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// A number for people to read: five significant digits, and all the whole digits of a middling one.
pub fn readable(value: f64) -> String {
    let size = value.abs();
    if size == 0.0 || !size.is_finite() {
        return size.to_string();
    }
    if !(1e-4..1e12).contains(&size) {
        return format!("{value:.3e}");
    }
    if size >= 1e4 {
        return format!("{}{}", if value < 0.0 { "-" } else { "" }, grouped(size.round() as usize));
    }
    let decimals = (4 - size.log10().floor() as i32) as usize;
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// The ISO spelling of `days` since 1970, to the microsecond, if it has one.
pub fn iso_date(days: f64) -> Option<String> {
    let microseconds = Some((days * 86_400e6).round()).filter(|count| count.is_finite())?;
    let time = jiff::Timestamp::from_microsecond(microseconds as i64).ok()?.to_string();
    Some(time.trim_end_matches('Z').trim_end_matches("T00:00:00").to_owned())
}

/// A size in bytes, as people say it.
pub fn readable_bytes(bytes: f64) -> String {
    let units = [("TB", 1e12), ("GB", 1e9), ("MB", 1e6)];
    let (unit, size) = units.into_iter().find(|(_, size)| bytes >= *size).unwrap_or(("kB", 1e3));
    format!("{:.1} {unit}", bytes / size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_ignore_case_padding_and_unicode_form() {
        assert_eq!(match_key(" CAFE\u{301}  au\nLait"), match_key("café au lait"));
        assert_eq!(match_key("Straße"), match_key("STRASSE"));
    }

    #[test]
    fn numbers_read_well() {
        let shown = [0.0, 1.5, 242_824.9, -1234.567, 0.000_123_456, 9999.99, 1.5e-9].map(readable);
        assert_eq!(shown, ["0", "1.5", "242,825", "-1234.6", "0.00012346", "10000", "1.500e-9"]);
        assert_eq!([999, 1000, 1_234_567].map(grouped), ["999", "1,000", "1,234,567"]);
    }

    #[test]
    fn a_slip_is_recognised() {
        assert_eq!(nearest_name("pirce", ["size", "price"]), Some("price"));
        assert_eq!(nearest_name("value", ["median_house_value"]), Some("median_house_value"));
        assert_eq!(nearest_name("colour", ["size", "price"]), None);
    }
}

//! Values as people read them.

use kernfit::text::readable;
use serde_json::Value;

/// `text` with every character that could command a terminal, or reorder a line, written as an escape.
///
/// ```
/// assert_eq!(kernfit_report::printable("café\x1b[2J"), r"café\u{1b}[2J");
/// ```
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A figure, or nothing if it is undefined.
pub fn figure(value: Option<f64>) -> String {
    value.filter(|value| !value.is_nan()).map(readable).unwrap_or_default()
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A parameter's value, rounded and without quotes.
pub fn setting(value: &Value) -> String {
    match value {
        Value::String(word) => word.clone(),
        Value::Number(number) if number.is_f64() => figure(number.as_f64()).replace(".000e", "e"),
        Value::Array(items) => abridged(items.iter().map(setting)),
        Value::Object(entries) => {
            abridged(entries.iter().map(|(name, value)| format!("{name}={}", setting(value))))
        }
        other => other.to_string(),
    }
}

/// The first items of a list that may be too long to read.
pub fn abridged(mut items: impl Iterator<Item = String>) -> String {
    let shown = items.by_ref().take(20).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {} more", kernfit::text::grouped(more)),
    }
}

//! The cell parsers: no text makes them panic, and they agree with the standard library.

#![no_main]

#[allow(dead_code, unused_imports)]
#[path = "../../crates/kernfit-io/src/cells/mod.rs"]
mod cells;

use cells::{Cell, Convention, date, plain};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let cell = Cell::of(text);
    let expected = str::from_utf8(text).ok().and_then(|text| text.parse::<f64>().ok());
    if let Some(expected) = expected.filter(|value| !value.is_nan()) {
        assert_eq!(cell.value(&[Convention::Point]).map(f64::to_bits), Some(expected.to_bits()));
    }

    // The quick parser looks at the bytes round a cell, and must not be misled by digits there.
    let padded = [&[b'7'; 24], text, &[b'7'; 8]].concat();
    for (mark, convention) in [(b'.', Convention::Point), (b',', Convention::Comma)] {
        let quick = plain::parse_quickly(&padded, 24, 24 + text.len(), mark);
        if let Some(quick) = quick.filter(|_| !text.ends_with(b",")) {
            assert_eq!(cell.value(&[convention]).map(f64::to_bits), Some(quick.to_bits()));
        }
    }

    // Years outside four digits are written with a sign, which no cell has.
    let days = cell.value(Convention::DATES).filter(|days| (-7e5..2.9e6).contains(days));
    if let Some(days) = days {
        let again = Cell::of(date::format(days).unwrap().as_bytes()).value(Convention::DATES);
        assert!((again.unwrap() - days).abs() < 1e-8);
    }
});

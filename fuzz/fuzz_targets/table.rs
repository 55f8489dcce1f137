//! The whole reader of text files: it gives a table or an error, and its passes agree.

#![no_main]

use kernfit::Context;
use kernfit_io::{DateOrder, Decimal, Input, ReadOptions, read_table, write_csv};
use std::io::Write;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choices, text @ ..] = data else { return };
    // The libraries for these formats may panic. The reader catches that, but a fuzzer aborts first.
    if text.starts_with(b"PK") || text.starts_with(b"PAR1") {
        return;
    }
    let chosen = |bit: u8| choices >> bit & 1 == 1;
    let options = ReadOptions {
        header: chosen(0),
        no_header: chosen(1) && !chosen(0),
        skip_rows: chosen(2).then_some(1),
        skip_footer: chosen(3).then_some(1),
        decimal: chosen(4).then_some(Decimal::Comma),
        date_order: chosen(4).then_some(DateOrder::Dmy),
        delimiter: chosen(5).then(|| "space".to_owned()),
        na: if chosen(6) { vec!["0".to_owned(), "x".to_owned()] } else { Vec::new() },
        ..ReadOptions::default()
    };
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text).unwrap();
    let context = Context::new().threads(1).memory_limit(1 << 28);
    match read_table(&Input::Path(file.path().to_owned()), &options, &context) {
        Ok(reading) => write_csv(&mut Vec::new(), &reading.table, true).unwrap(),
        Err(error) => {
            // A message may quote a cell, and the fuzzer learns to put these very words in one.
            let own_words = error.message().split('"').next().unwrap_or_default();
            assert!(!own_words.contains("changed while it was being read"));
            assert!(!own_words.contains("two columns are named"));
            assert!(!error.to_string().contains('\u{1b}'));
        }
    }
});

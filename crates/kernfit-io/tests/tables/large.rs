//! Files that are planned from a sample and read in several blocks and batches.

use crate::support::*;
use kernfit::{ColumnKind, Context, ErrorKind};
use kernfit_io::{Decimal, ReadOptions, Reading, TableReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Enough rows for more than one batch.
const ROWS: usize = 30_000;

/// A file of `usual` rows with `odd` as the first or the last. A column that is not read fills it out.
fn file(usual: &str, odd: &[u8], is_last: bool) -> File {
    let filler = format!("{},", "w".repeat(440));
    let (rows, odd) = (format!("{filler}{usual}\n").repeat(ROWS), [b"w,", odd, b"\n"].concat());
    let [first, second] = if is_last { [rows.as_bytes(), &odd] } else { [&odd, rows.as_bytes()] };
    File::new([b"filler,a,b\n", first, second].concat())
}

fn without_filler() -> ReadOptions {
    ReadOptions { ignore: vec!["filler".into()], ..options() }
}

/// The distinct rows with their counts and the notes, or the error without its place.
fn streamed(file: &File) -> String {
    let reader = TableReader::open(&file.input(), &without_filler(), &Context::new()).unwrap();
    let unsurveyed = reader.with_scans(|scan| {
        let mut batches = Vec::new();
        scan(&mut |batch| {
            batches.push(batch);
            Ok(())
        })?;
        Ok(batches)
    });
    let outcome = described(batches(file, &without_filler(), &Context::new()));
    assert_eq!(described(unsurveyed), outcome);
    outcome
}

fn described(batches: kernfit::Result<Vec<Reading>>) -> String {
    let batches = match batches {
        Ok(batches) => batches,
        Err(error) => return error.message().split(" row ").next().unwrap().to_owned(),
    };
    assert!(batches.len() > 1);
    let (mut next_row, mut counts) = (1, std::collections::BTreeMap::<String, usize>::new());
    for batch in &batches {
        assert_eq!(batch.table.origin().first_row, next_row);
        next_row += batch.table.rows();
        let text = shown(&batch.table);
        text.lines()
            .skip(1)
            .for_each(|row| *counts.entry(format!("{} {row}", &text[..2])).or_default() += 1);
    }
    let notes =
        batches[batches.len() - 1].notes.iter().filter(|note| !note.message.contains("text;"));
    format!("{counts:?} {:?}", notes.collect::<Vec<_>>())
}

#[test]
fn an_odd_row_has_the_same_effect_last_as_first() {
    #[rustfmt::skip]
    let cases: [(&str, &[u8], &str); 12] = [
        ("1.5,x", b",y", "\"NC ,y\": 1"),
        ("1.5,x", b"call us,x", "should hold numbers"),
        ("1.5,x", b"$2,x", "\"NC 2,x\": 1"),
        ("1.5,x", b"2%,x", "mixes units"),
        ("1.5,x", b"2,Cr\xe8me", "Crème"),
        ("1.5,NA", b"NA,x", "\"NC 1.5,\": 30000"),
        ("7,7", b"\"1,234\",7", "ambiguous"),
        ("1.234,7", b"\"1,5\",7", "\"NN 1234,7\": 30000"),
        ("1.234,7", b"1.234,\"1,5\"", "\"NN 1234,7\": 30000"),
        ("03/04/2020,7", b"04/13/2020,7", "\"DN 2020-03-04,7\": 30000"),
        ("2020-01-01,7", b"03/04/2020,7", "ambiguous"),
        (",7", b"x,7", "\"CN x,7\": 1"),
    ];
    for (usual, odd, expected) in cases {
        let last = streamed(&file(usual, odd, true));
        assert_has(&last, &[expected]);
        assert_eq!(last, streamed(&file(usual, odd, false)));
    }
}

#[test]
fn rows_that_a_model_has_answered_never_change_their_meaning() {
    let kinds = vec![("a".into(), ColumnKind::Number), ("b".into(), ColumnKind::Number)];
    let options = ReadOptions { kinds, decimal: Some(Decimal::Point), ..without_filler() };
    // So many late decimal commas overrule the option, in a stretch that no stripe falls in.
    let (filler, mut text) = ("w".repeat(440), "filler,a,b\nw,1.234,7\n".to_owned());
    text += &format!("{filler},5,7\n").repeat(ROWS);
    text += &"w,\"1,5\",7\n".repeat(20);
    let read = batches(&File::new(text), &options, &Context::new()).unwrap();
    assert_eq!(values(&read[0].table, "a")[0], 1234.0);
}

#[test]
fn a_late_bad_cell_is_placed() {
    let error = batches(&file("1,2", b"1,x", true), &options(), &Context::new()).unwrap_err();
    assert_has(error.message(), &["\"b\"", "row 30001 of"]);
}

#[test]
fn blocks_may_end_inside_quotes_on_any_number_of_threads() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut text = "id,note,value\n".to_owned();
    for row in 0..30_000 {
        let note = "7,\"\"x\"\",1\n".repeat(random.usize(1..6));
        let value = (random.f64() - 0.5) * 10_f64.powi(random.i32(-3..9));
        text += &format!(
            "{row},\"{note}.\",{}\n",
            csv(&kernfit::Table::from(&[value])).lines().nth(1).unwrap()
        );
    }
    let file = File::new(&text);
    for threads in [1, 3] {
        let read = batches(&file, &options(), &Context::new().threads(threads)).unwrap();
        assert!(csv(&read[0].table) == text && read[0].notes.is_empty());
    }
}

#[test]
fn a_long_footer_and_totals_are_found() {
    let rows = "x,1.5,2\n".repeat(40_000);
    for totals in ["Total,60000,80000", ",60000,80000"] {
        assert_eq!(
            read(format!("a,b,c\n{rows}{totals}\n{}", ",,\r\n".repeat(50_000))).table.rows(),
            40_000
        );
    }
}

#[test]
fn a_scan_repeats_and_can_be_cancelled() {
    let (file, flag) = (file("1,2", b"3,4", true), Arc::new(AtomicBool::new(false)));
    let reader = TableReader::open(
        &file.input(),
        &without_filler(),
        &Context::new().cancel_flag(flag.clone()),
    )
    .unwrap();
    assert_eq!(reader.column_names().unwrap(), ["filler", "a", "b"]);
    assert_eq!(reader.read().unwrap().table.rows(), ROWS + 1);
    let cancelled = reader.scan(&mut |_| {
        assert!(!flag.swap(true, Ordering::Relaxed), "a batch came after the flag was set");
        Ok(())
    });
    assert_eq!(cancelled.unwrap_err().kind(), ErrorKind::Cancelled);
}

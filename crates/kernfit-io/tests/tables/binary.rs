//! Workbooks and Parquet files, sound and damaged.

use crate::forms::CLEAN;
use crate::support::*;
use kernfit::ColumnKind;
use kernfit_io::{ReadOptions, write_table};
use parquet::data_type::{BoolType, ByteArrayType, FloatType, Int32Type, Int64Type};
use parquet::file::writer::SerializedFileWriter;
use std::io::{Cursor, Write};

/// A workbook of sheets given as CSV with bars. `n5` is a stored number, and `d5` a stored date.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let cell = |row: usize, j: usize, text: &str| {
        let place = format!("{}{}", char::from(b'A' + j as u8), row + 1);
        match text.split_at_checked(1) {
            None => String::new(),
            Some((kind @ ("n" | "d"), number)) if number.parse::<f64>().is_ok() => {
                format!(r#"<c r="{place}" s="{}"><v>{number}</v></c>"#, u8::from(kind == "d"))
            }
            _ => format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#),
        }
    };
    let row = |(row, line): (usize, &str)| {
        format!(
            "<row r=\"{}\">{}</row>",
            row + 1,
            line.split('|').enumerate().map(|(j, text)| cell(row, j, text)).collect::<String>()
        )
    };
    let relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let (mut parts, mut listed, mut related) = (Vec::new(), String::new(), String::new());
    for (id, (name, text)) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        related += &format!(
            r#"<Relationship Id="r{id}" Type="{relation}/worksheet" Target="worksheets/{id}.xml"/>"#
        );
        let rows: String = text.lines().enumerate().map(row).collect();
        parts.push((
            format!("xl/worksheets/{id}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ));
    }
    let fixed = [
        (
            "_rels/.rels",
            format!(
                r#"<Relationships><Relationship Id="r" Type="{relation}/officeDocument" Target="xl/workbook.xml"/></Relationships>"#
            ),
        ),
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns:r="{relation}"><sheets>{listed}</sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels", format!("<Relationships>{related}</Relationships>")),
        (
            "xl/styles.xml",
            r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#
                .into(),
        ),
    ];
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts.into_iter().chain(fixed.map(|(name, text)| (name.to_owned(), text))) {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

const SHEET: &str = "
|Sales

|town|sold|size|price
|Ely|d43845|n1000.5|n200000
|Crème|d43864|n-1200.25|250.000,00
|Ely|2020-03-28|n1500.125|n1320000
|Wells|d43925||n400000
|Total|||n2170000";

#[test]
fn a_sheet_reads_like_its_csv() {
    let book = workbook(&[
        ("Cover", "Exported today\nBy|us"),
        ("Sales", SHEET),
        ("More", "a|b\nn1.234|2,5\nn2|d43845.5"),
    ]);
    let reading = read(&book);
    assert_eq!(shown(&reading.table), format!("CDNN {CLEAN}"));
    assert_has(&notes(&reading), &["sheet \"Sales\"", "above the table", "totals"]);
    let sheet = |name: &str| ReadOptions {
        sheet: Some(name.into()),
        only: Some(vec!["a".into()]),
        ..options()
    };
    for name in ["more", "3"] {
        assert_eq!(csv(&try_read(&book, &sheet(name)).unwrap().table), "a\n1.234\n2\n");
    }
    assert_has(&error(&book, &sheet("Mare")), &["did you mean \"More\""]);
}

fn typed_parquet() -> Vec<u8> {
    let schema = "message m { optional int32 day (DATE); required int64 at (TIMESTAMP(NANOS,true));
        required int32 cost (DECIMAL(9,2)); required int32 big (UINT_32); required int64 id;
        required float f; required boolean ok; optional binary when (STRING); repeated int32 list;
        required int64 __index_level_0__; }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let mut writer =
        SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    macro_rules! column {
        ($type:ty, $values:expr, $levels:expr, $repeats:expr) => {
            let mut column = group.next_column().unwrap().unwrap();
            column.typed::<$type>().write_batch(&$values, $levels, $repeats).unwrap();
            column.close().unwrap();
        };
    }
    column!(Int32Type, [18_276], Some(&[0, 1]), None);
    column!(Int64Type, [-500_000_000, 86_400_000_000_000], None, None);
    column!(Int32Type, [-1999, 10], None, None);
    column!(Int32Type, [-1, 1], None, None);
    column!(Int64Type, [9_007_199_254_740_993, 1], None, None);
    column!(FloatType, [0.5, f32::NAN], None, None);
    column!(BoolType, [true, false], None, None);
    column!(ByteArrayType, ["31/01/2020".into()], Some(&[1, 0]), None);
    column!(Int32Type, [1, 2], Some(&[1, 1]), Some(&[0, 0]));
    column!(Int64Type, [4, 9], None, None);
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn parquet_types() {
    let as_label = ReadOptions { kinds: vec![("id".into(), ColumnKind::Category)], ..options() };
    let reading = try_read(typed_parquet(), &as_label).unwrap();
    let expected = "DDNNCNCD day,at,cost,big,id,f,ok,when
,1969-12-31T23:59:59.5,-19.99,4294967295,9007199254740993,0.5,true,2020-01-31
2020-01-15,1970-01-02,0.1,1,1,,false,
";
    assert_eq!(shown(&reading.table), expected);
    assert_has(&notes(&reading), &["lists in \"list\"", "row names"]);
    let as_number = ReadOptions { kinds: vec![("day".into(), ColumnKind::Number)], ..options() };
    assert_has(&error(typed_parquet(), &as_number), &["row 2", "\"2020-01-15\""]);
}

#[test]
fn a_long_parquet_file_comes_in_batches() {
    let numbers: Vec<f64> = (0..150_000).map(|row| f64::from(row) / 7.0).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.parquet");
    write_table(&path, &kernfit::Table::from(&numbers)).unwrap();
    let read =
        batches(&File::new(std::fs::read(path).unwrap()), &options(), &kernfit::Context::new())
            .unwrap();
    assert!(read.len() > 1 && read.iter().flat_map(|batch| values(&batch.table, "x0")).eq(numbers));
}

#[test]
fn damage_gives_errors() {
    let (book, parquet, packed) =
        (workbook(&[("Sales", SHEET)]), typed_parquet(), gzip(CLEAN.as_bytes()));
    for whole in [&book, &parquet, &packed] {
        for length in (8..whole.len()).step_by(7) {
            assert!(try_read(&whole[..length], &options()).is_err(), "cut at {length}");
        }
    }
    // Parquet need have no checksums, so a changed byte may go unseen; it must not end the process.
    let mut random = fastrand::Rng::with_seed(5);
    for (whole, is_checked) in [(&book, true), (&packed, true), (&parquet, false)] {
        for at in 8..whole.len() {
            let mut damaged = whole.clone();
            damaged[at] ^= random.u8(1..);
            if let (Ok(reading), true) = (try_read(&damaged, &options()), is_checked) {
                assert_eq!(csv(&reading.table), CLEAN, "byte {at}");
            }
        }
    }
}

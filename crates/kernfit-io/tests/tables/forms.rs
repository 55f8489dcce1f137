//! One clean table, saved again in every form, must read the same.

use crate::support::*;

pub const CLEAN: &str = "town,sold,size,price
Ely,2020-01-15,1000.5,200000
Crème,2020-02-03,-1200.25,250000
Ely,2020-03-28,1500.125,1320000
Wells,2020-04-04,,400000
";

#[track_caller]
fn assert_same(bytes: impl AsRef<[u8]>, note: &str) {
    let text = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    let reading = try_read(bytes, &options()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(shown(&reading.table), format!("CDNN {CLEAN}"), "{text}");
    assert_has(&notes(&reading), &[note]);
    assert_eq!(reading.notes.is_empty(), note.is_empty(), "{:?}", reading.notes);
}

/// The table with `change` applied to every cell, which it gets with its row and column.
fn respelled(delimiter: &str, change: impl Fn(usize, usize, &str) -> String) -> String {
    let line = |(row, line): (usize, &str)| {
        let cells: Vec<String> =
            line.split(',').enumerate().map(|(j, cell)| change(row, j, cell)).collect();
        cells.join(delimiter) + "\n"
    };
    CLEAN.lines().enumerate().map(line).collect()
}

#[test]
fn delimiters_quotes_and_line_ends() {
    for delimiter in [",", ";", "\t", "|", " ", ", ", " | "] {
        assert_same(CLEAN.replace(',', delimiter), "");
    }
    for delimiter in [",", ";", "\t", "|", " ", ", "] {
        assert_same(respelled(delimiter, |_, _, cell| format!("\"{cell}\"")), "");
    }
    assert_same(
        respelled(" ", |_, _, cell| format!("{:>12}", if cell.is_empty() { "NA" } else { cell })),
        "",
    );
    for end in ["\r\n", "\r", "\r\r\n", ",\n", ",,\r\n"] {
        assert_same(CLEAN.replace('\n', end), "");
    }
    assert_same(CLEAN.replacen('\n', "\r\n", 2).trim_end(), "");
    assert_same(CLEAN.replace('\n', ",\n").replacen(",\n", "\n", 1), "");
    assert_same(format!("sep=;\r\n{}", CLEAN.replace(',', ";")), "");
    assert_same(format!("\n\n{CLEAN}\n,,,\n \n,,,\n\u{1a}"), "");
}

#[test]
fn encodings_and_compression() {
    let marked = format!("\u{feff}{CLEAN}");
    assert_same(&marked, "");
    assert_same(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), "");
    assert_same(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>(), "");
    assert_same(encoding_rs::WINDOWS_1252.encode(CLEAN).0, "as windows-1252 text");
    assert_same(gzip(CLEAN.as_bytes()), "");
    assert_same([gzip(&CLEAN.as_bytes()[..30]), gzip(&CLEAN.as_bytes()[30..])].concat(), "");

    let unmarked: Vec<u8> = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_has(&error(&unmarked, &options()), &["`encoding=utf-16le`"]);
    let stated = kernfit_io::ReadOptions { encoding: Some("utf_16le".into()), ..options() };
    assert_eq!(csv(&try_read(&unmarked, &stated).unwrap().table), CLEAN);
}

#[test]
fn a_few_letters_are_enough_to_tell_an_encoding() {
    let western = [
        "Zoë",
        "São Paulo",
        "Crème",
        "Müller",
        "Año",
        "Malmö",
        "£ a",
        "a °C",
        "€ a",
        "Ærø",
        "it’s",
        "Sì",
    ];
    let others = [
        (encoding_rs::WINDOWS_1251, "Нижний Новгород"),
        (encoding_rs::SHIFT_JIS, "東京都の新しいマンション"),
    ];
    for (encoding, label) in
        western.map(|label| (encoding_rs::WINDOWS_1252, label)).into_iter().chain(others)
    {
        let text = format!("name,x\n{label},1\n");
        assert_eq!(csv(&read(encoding.encode(&text).0).table), text);
    }
}

#[test]
fn rows_round_the_table() {
    assert_same(format!("Sales, by town\n\n{CLEAN}"), "skipped 1 line above");
    assert_same(format!("Sales,,,\n,,,\nYear,2020,,\n{CLEAN}"), "skipped 2 lines above");
    assert_same(format!("# Exported: 2021-01-01\n# By: A, B\n{CLEAN}"), "skipped 2 lines above");
    assert_same(format!("Where,,House,\n{CLEAN}"), "1 line above");
    assert_same(format!("Sales\n{}", CLEAN.replace(',', ";")), "1 line above");
    assert_same(format!("```csv\n{CLEAN}```\n"), "1 line below");
    assert_same(format!("# {CLEAN}"), "");
    assert_same(CLEAN.replacen('\n', "\n,,m²,$\n", 1), "skipped the units");
    assert_same(CLEAN.replace("Wells", ",,,\n\nWells"), "2 blank rows, the first before row 4");
    assert_same(CLEAN.replace("Wells", "town,sold,size,price\nWells"), "1 repeated header");
    assert_same(format!("{CLEAN}Total,,1300.375,2170000\n"), "totals at the foot (\"Total\")");
    assert_same(format!("{CLEAN},,1300.375,2170000\n"), "totals at the foot");
    assert_same(
        format!("{CLEAN}\nGrand total:,,,2170000\nAverage,,,542500\n\nFigures are rounded\n"),
        "2 rows of totals",
    );
}

#[test]
fn row_names() {
    let named = |first: &str, row_name: &dyn Fn(usize) -> String| {
        respelled(",", |row, j, cell| match (row, j) {
            (0, 0) => format!("{first}{cell}"),
            (_, 0) => format!("{},{cell}", row_name(row)),
            _ => cell.to_owned(),
        })
    };
    assert_same(named(",", &|row| row.to_string()), "row names");
    assert_same(named("Unnamed: 0,", &|row| row.to_string()), "row names");
    assert_same(named("\"\",", &|row| format!("\"house {row}\"")), "row names");
    assert_same(named("", &|row| format!("\"{row}\"")), "row names");
    assert_same(
        named("", &|row| format!("\"{row}\"")).replace(",,", ",NA,").replace(',', " "),
        "row names",
    );
}

#[test]
fn number_conventions() {
    let numbers = |delimiter, spelled: [&'static str; 7]| {
        let clean = ["1000.5", "-1200.25", "1500.125", "200000", "250000", "1320000", "400000"];
        respelled(delimiter, |_, _, cell| {
            clean.iter().position(|known| *known == cell).map_or(cell, |at| spelled[at]).to_owned()
        })
    };
    assert_same(CLEAN.replace(',', ";").replace('.', ","), "decimal commas in \"size\"");
    assert_same(
        format!("Sales, 2020\n{}", CLEAN.replace(',', "\t").replace('.', ",")),
        "decimal commas",
    );
    assert_same(CLEAN.replace(',', " ").replace('.', ","), "decimal commas");
    assert_same(
        respelled(",", |_, _, cell| format!("\"{}\"", cell.replace('.', ","))),
        "decimal commas",
    );
    assert_same(
        numbers(
            ";",
            ["1.000,5", "-1.200,25", "1.500,125", "200.000", "250.000", "1.320.000", "400.000"],
        ),
        "1.234,5",
    );
    assert_same(
        numbers(
            "\t",
            ["1,000.5", "(1,200.25)", "1,500.125", "$200,000", "$250,000 ", "$1,320,000", "400000"],
        ),
        "\"$\"",
    );
    assert_same(
        numbers(
            ";",
            [
                "1\u{a0}000,5",
                "\u{2212}1 200,25",
                "1 500,125",
                "200 000 €",
                "250 000 €",
                "1 320 000 €",
                "4e5",
            ],
        ),
        "\"€\"",
    );
    assert_same(
        numbers(
            ",",
            ["1'000.5", "1200.25-", "１５００.125", "+200000", "2.5E+05", "1320000.0", "400000"],
        ),
        "as negative",
    );
}

#[test]
fn date_spellings() {
    let dates = |spell: &dyn Fn(&str, &str, &str) -> String| {
        respelled(";", |row, j, cell| {
            if row > 0 && j == 1 {
                spell(&cell[..4], &cell[5..7], &cell[8..])
            } else {
                cell.to_owned()
            }
        })
    };
    let name = |month: &str| {
        ["January", "February", "March", "April"][month.parse::<usize>().unwrap() - 1]
    };
    assert_same(dates(&|y, m, d| format!("{d}/{m}/{y}")), "day first");
    assert_same(dates(&|y, m, d| format!("{d}.{m}.{}", &y[2..])), "two-digit years");
    assert_same(dates(&|y, m, d| format!("{}/{d}/{y} 12:00:00 AM", &m[1..])), "month first");
    assert_same(dates(&|y, m, d| format!("{y}/{m}/{d}")), "");
    assert_same(dates(&|y, m, d| format!("{y}-{m}-{d}T00:00:00.000Z")), "");
    assert_same(dates(&|y, m, d| format!("{y}-{m}-{d} 05:30+05:30")), "UTC");
    assert_same(dates(&|y, m, d| format!("{d} {} {y}", &name(m)[..3])), "");
    assert_same(dates(&|y, m, d| format!("Mon, {} {d}th, {y}", name(m))), "");
}

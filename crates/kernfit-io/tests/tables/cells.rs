//! What cells mean, and what is said when that is in doubt.

use crate::support::*;
use kernfit::ColumnKind;
use kernfit_io::{DateOrder, Decimal, ReadOptions, read_pairs};

fn one(cell: &str) -> String {
    let table = read_pairs(&[("a", cell)], &options()).unwrap().table;
    shown(&table).replace("a\n", "").trim_end().to_owned()
}

#[test]
fn single_cells() {
    #[rustfmt::skip]
    let cells = [
        ("-.18", "N -0.18"), ("1.234", "N 1.234"), ("0,125", "N 0.125"), ("1234,567", "N 1234.567"),
        ("1,5e3", "N 1500"), ("1.5e-02", "N 0.015"), ("1,5e-02", "N 0.015"), ("12,34,567", "N 1234567"), ("58.1%", "N 58.1"), ("-$5.50", "N -5.5"),
        ("$-5", "N -5"), ("($1,200.00)", "N -1200"), ("EUR 5", "N 5"), ("12 kg", "N 12"), ("80 m2", "N 80"),
        ("-inf", "N -inf"), ("*****", "N \"\""), ("#DIV/0!", "N \"\""), (" n/a ", "N \"\""),
        ("2020-01", "D 2020-01-01"), ("2020Q3", "D 2020-07-01"), ("Sept 2020", "D 2020-09-01"),
        ("05JAN2020", "D 2020-01-05"), ("5-Jan-20", "D 2020-01-05"), ("1:30 pm", "D 1970-01-01T13:30:00"),
        ("1969-12-31 23:59:59.25", "D 1969-12-31T23:59:59.25"), ("36:00:00", "D 1970-01-02T12:00:00"),
    ];
    for (cell, expected) in cells {
        assert_eq!(one(cell), expected, "{cell}");
    }
    #[rustfmt::skip]
    let labels = [
        "5k", "5m", "12B", "1-2", "10²", "1.2.3", "1.2.10", "1,23,4", "2020-02-30", "CAD-5", "(5", "--5", "May",
        "1 2", "25:00", "9:00-10:00", "0x1F", "1e", "true",
    ];
    for label in labels {
        assert!(one(label).starts_with('C'), "{label} is {}", one(label));
    }
}

#[test]
fn doubt_names_the_cell_and_the_option() {
    let grouped = "a,b\n1,7\n2,\"1,234\"\n";
    assert_has(
        &error(grouped, &options()),
        &["\"b\"", "row 2", "\"1,234\"", "`decimal=point` to read it as 1234", "as 1.234"],
    );
    for (mark, expected) in [(Decimal::Point, 1234.0), (Decimal::Comma, 1.234)] {
        let stated = ReadOptions { decimal: Some(mark), ..options() };
        assert_eq!(values(&try_read(grouped, &stated).unwrap().table, "b"), [7.0, expected]);
    }
    for doubtful in ["a;b\n1;1.234\n", "a,b\n1,€1.234\n", "a;b;c\n1,5;2.5;1.234\n"] {
        assert_has(&error(doubtful, &options()), &["ambiguous"]);
    }

    let dates = "a,b\n1,03/04/2020\n2,01/01/2020\n";
    assert_has(
        &error(dates, &options()),
        &["row 1", "`date_order=dmy` to read it as 2020-04-03", "as 2020-03-04"],
    );
    assert_has(&error("a\n24-01-15\n", &options()), &["`date_order=ymd` to read it as 2024-01-15"]);
    let stated = ReadOptions { date_order: Some(DateOrder::Mdy), ..options() };
    assert_eq!(csv(&try_read(dates, &stated).unwrap().table), "a,b\n1,2020-03-04\n2,2020-01-01\n");
    assert_has(&error("a\n31/01/2020\n", &stated), &["month first", "31/01/2020"]);
}

#[test]
fn other_columns_settle_doubt_even_if_they_are_not_read() {
    let only = ReadOptions { only: Some(vec!["B".into()]), ..options() };
    for (text, expected) in [
        ("a;b\n2,5;1.234\n", "b\n1234\n"),
        ("a;b\n2,5;1,234\n", "b\n1.234\n"),
        ("a;b\n2.5;1,234\n", "b\n1234\n"),
        ("a;b\n31/01/2020;03/04/2020\n", "b\n2020-04-03\n"),
    ] {
        let reading = try_read(text, &only).unwrap();
        assert_eq!(csv(&reading.table), expected);
        assert_has(&notes(&reading), &["as the other columns suggest"]);
    }
}

#[test]
fn one_slip_does_not_change_a_column() {
    let text = format!("a;b\n{}0.5;1,5\n", "0.5;1.234\n".repeat(30));
    assert_has(&error(text, &options()), &["\"b\" is ambiguous"]);
    assert_has(
        &error("a;b\n1;1.5\n2;2.5\n3;3,5\n", &options()),
        &["decimal point", "row 3", "\"3,5\""],
    );
    assert_has(&error("a,b\n1,5%\n2,0.05\n", &options()), &["mixes units", "\"5%\"", "\"0.05\""]);
    assert_has(&error("a,b\n1,$5\n2,€5\n", &options()), &["mixes units"]);
}

#[test]
fn bad_cells_among_numbers_are_an_error() {
    let column = |cell: &dyn Fn(usize) -> String| {
        (0..100).fold("x,price\n".to_owned(), |text, row| text + &format!("1,{}\n", cell(row)))
    };
    let every = |step: usize| {
        column(&move |row| if row % step == 0 { "call us".into() } else { row.to_string() })
    };
    assert_has(
        &error(every(100), &options()),
        &["\"price\" should hold numbers", "row 1 of", "`na=\"call us\"`"],
    );
    assert_has(&error(every(2), &options()), &["row 3 has", "47 more"]);
    let declared = ReadOptions { na: vec!["call us".into(), "3".into()], ..options() };
    let prices =
        values(&try_read(every(2).replace(",3\n", ",3.0\n"), &declared).unwrap().table, "price");
    assert_eq!(prices.iter().filter(|price| price.is_nan()).count(), 51);

    let doors = read(column(&|row| ["2", "3", "4", "5more"][row % 4].into()));
    assert_has(&notes(&doors), &["\"price\", so all are read as labels"]);
    let tickets =
        read(column(&|row| if row % 3 == 0 { format!("A/5 x{row}") } else { row.to_string() }));
    assert_eq!(tickets.table.column(1).kind(), ColumnKind::Category);
}

#[test]
fn na_is_a_label_unless_the_file_writes_missing_numbers_so() {
    assert_eq!(csv(&read("a,b\n,NA\n1,None\n2,x\n").table), "a,b\n,NA\n1,None\n2,x\n");
    assert_eq!(csv(&read("a,b\nNA,NA\n1,None\n2,x\n").table), "a,b\n,\n1,None\n2,x\n");
}

#[test]
fn callers_choose_columns_and_kinds() {
    let text = "Zip,when,note,ok\n020,20200131, a ,yes\n1.50,20200201,\"b,c\",no\n";
    let kinds = [
        ("zip", ColumnKind::Category),
        ("when", ColumnKind::Date),
        ("ok", ColumnKind::Number),
        ("gone", ColumnKind::Date),
    ];
    let kinds = kinds.map(|(name, kind)| (name.to_owned(), kind)).to_vec();
    let chosen = ReadOptions {
        kinds,
        ignore: vec!["note".into()],
        verbatim: vec!["note".into(), "zip".into()],
        ..options()
    };
    let reading = try_read(text, &chosen).unwrap();
    assert_eq!(shown(&reading.table), "CDN Zip,when,ok\n020,2020-01-31,1\n1.50,2020-02-01,0\n");
    assert_eq!(csv(&reading.verbatim), "note,Zip\n a ,020\n\"b,c\",1.50\n");

    let number = ReadOptions { kinds: vec![("note".into(), ColumnKind::Number)], ..options() };
    assert_has(&error(text, &number), &["\"note\" should hold numbers", "row 1"]);
    let only = |name: &str| ReadOptions { only: Some(vec![name.into()]), ..options() };
    assert_has(&error(text, &only("nots")), &["did you mean \"note\""]);
    assert_eq!(csv(&try_read("a,b\n1,2\n2,x\n3,4\n", &only("a")).unwrap().table), "a\n1\n2\n3\n");
    assert!(read_pairs(&[("a", "1"), ("a", "2")], &options()).is_err());
}

#[test]
fn dots_that_could_part_thousands_are_asked_about() {
    for cells in ["1.200 950 12.000 800", "1.234 45 2.871", "1.200 5 3.417"] {
        for delimiter in [',', '\t'] {
            let rows: String =
                cells.split(' ').map(|cell| format!("a{delimiter}{cell}\n")).collect();
            let text = format!("city{delimiter}price\n{rows}");
            assert_has(&error(text, &options()), &["ambiguous", "`decimal=comma`"]);
        }
    }
    for cells in ["12.345 3.5 950", "0.455 1.200 950", "1.234 2 3.456", "1.200 12.000 0"] {
        let expected: Vec<f64> = cells.split(' ').map(|cell| cell.parse().unwrap()).collect();
        assert_eq!(
            values(&read(format!("x\n{}\n", cells.replace(' ', "\n"))).table, "x"),
            expected
        );
    }
    assert_eq!(values(&read("a,x\n0.5,1.200\n1,950\n").table, "x"), [1.2, 950.0]);
}

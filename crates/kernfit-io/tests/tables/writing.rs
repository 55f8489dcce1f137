//! What is written reads back, cannot run, and replaces a file whole or not at all.

use crate::forms::CLEAN;
use crate::support::*;
use kernfit::{Error, Table};
use kernfit_io::{write_batches, write_table};

#[test]
fn every_format_reads_back() {
    let (folder, table) = (tempfile::tempdir().unwrap(), read(CLEAN).table);
    for name in ["a.csv", "a.TSV", "a.csv.gz", "a.parquet", "a"] {
        let path = folder.path().join(name);
        write_batches(&path, |writer| {
            [[0, 1], [2, 3]].iter().try_for_each(|rows| writer.write(&table.select_rows(rows)))
        })
        .unwrap();
        let reading = read(std::fs::read(&path).unwrap());
        assert_eq!((shown(&reading.table), reading.notes), (shown(&table), Vec::new()), "{name}");
        write_table(&path, &table.select_rows(&[])).unwrap();
        assert_eq!(csv(&read(std::fs::read(&path).unwrap()).table), "town,sold,size,price\n");
    }
    assert!(write_table(&folder.path().join("a.xlsx"), &table).is_err());
}

#[test]
fn numbers_read_back_to_the_bit() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut numbers: Vec<f64> = (0..20_000)
        .map(|_| f64::from_bits(random.u64(..)))
        .filter(|value| !value.is_nan())
        .collect();
    numbers.extend((0..20_000).map(|_| random.f64() * 1e3).chain([
        f64::NAN,
        -0.0,
        1e15,
        5e-324,
        f64::MAX,
    ]));
    let back = values(&read(csv(&Table::from(&numbers))).table, "x0");
    assert!(
        back.iter().map(|value| value.to_bits()).eq(numbers.iter().map(|value| value.to_bits()))
    );
}

#[test]
fn text_cannot_run_as_a_formula() {
    let cells = vec!["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=x", "a;=b", "-5", "-1,5 €", "-"];
    let expected = "\"'=x\"\n\"'=1+1\"\n\"'+A1\"\n\"'-2+3\"\n\"'@SUM(A1)\"\n\"'\t=x\"\n\"a;=b\"\n-5\n\"-1,5 €\"\n-\n";
    assert_eq!(csv(&Table::new().with("=x", cells).unwrap()), expected);
}

#[test]
fn a_failure_leaves_the_earlier_file() {
    let (folder, table) = (tempfile::tempdir().unwrap(), read(CLEAN).table);
    for name in ["a.csv", "a.csv.gz", "a.parquet"] {
        let path = folder.path().join(name);
        std::fs::write(&path, "earlier").unwrap();
        let failed =
            write_batches(&path, |writer| writer.write(&table).and(Err(Error::data("bad row"))));
        assert_eq!(failed.unwrap_err().message(), "bad row");
        assert_eq!(std::fs::read(&path).unwrap(), b"earlier");
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 3);
}

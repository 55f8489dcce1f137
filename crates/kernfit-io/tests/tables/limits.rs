//! Past each limit comes a refusal; just below it, a table.

use crate::support::*;
use kernfit::{Context, ErrorKind};
use kernfit_io::read_table;

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, part: &str) {
    let error = try_read(bytes, &options()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    assert_has(error.message(), &[part]);
}

#[test]
fn columns() {
    let table =
        |width: usize| format!("{}\n{}\n", vec!["a"; width].join(","), vec!["1"; width].join(","));
    assert_eq!(read(table(200_000)).table.cols(), 200_000);
    assert_refused(table(200_001), "200,000 columns");
    let names: Vec<String> = (0..50_000).map(|j| format!("c{j}")).collect();
    assert_has(
        &error(format!("{}\n{}", names.join(","), "1\n".repeat(50_000)), &options()),
        &["far fewer cells"],
    );
}

#[test]
fn cells_and_lines() {
    let table = |length: usize| format!("a,b\n1,x\n2,{}\n", "y".repeat(length));
    assert_eq!(read(table(1_000_000)).table.rows(), 2);
    assert_refused(table(1_000_001), "row 2");
    assert_refused(table(17_000_000), "line longer than 16.0 MB");
}

#[test]
fn unpacked_size() {
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    std::io::Write::write_all(&mut member, &b"1\n".repeat(1 << 20)).unwrap();
    assert_refused(member.finish().unwrap().repeat(200), "unpacks to more than 256.0 MB");
}

#[test]
fn memory_bounds_a_whole_table_but_not_a_scan() {
    let (file, context) = (
        File::new(format!("a,b\n{}", "1,2\n".repeat(200_000))),
        Context::new().memory_limit(1 << 20),
    );
    let error = read_table(&file.input(), &options(), &context).unwrap_err();
    assert_has(&error.to_string(), &["about 3.2 MB", "`memory_limit`"]);
    assert!(batches(&file, &options(), &context).is_ok());
}

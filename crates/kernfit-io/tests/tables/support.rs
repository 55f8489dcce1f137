//! Files to read, and tables in a form that compares and prints well.

use kernfit::{Column, Context, Result, Table};
use kernfit_io::{Input, ReadOptions, Reading, TableReader, read_table, write_csv};
use std::io::Write;
use tempfile::NamedTempFile;

pub struct File(NamedTempFile);

impl File {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(bytes.as_ref()).unwrap();
        Self(file)
    }

    pub fn input(&self) -> Input {
        Input::Path(self.0.path().to_owned())
    }
}

pub fn options() -> ReadOptions {
    ReadOptions { first_row: 1, ..ReadOptions::default() }
}

pub fn try_read(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Reading> {
    read_table(&File::new(bytes).input(), options, &Context::new())
}

#[track_caller]
pub fn read(bytes: impl AsRef<[u8]>) -> Reading {
    try_read(bytes, &options()).unwrap()
}

#[track_caller]
pub fn error(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> String {
    match try_read(bytes, options) {
        Ok(reading) => panic!("read as {:.300}", csv(&reading.table)),
        Err(error) => error.to_string(),
    }
}

pub fn batches(file: &File, options: &ReadOptions, context: &Context) -> Result<Vec<Reading>> {
    let mut batches = Vec::new();
    TableReader::open(&file.input(), options, context)?.scan(&mut |batch| {
        batches.push(batch);
        Ok(())
    })?;
    Ok(batches)
}

pub fn csv(table: &Table) -> String {
    let mut text = Vec::new();
    write_csv(&mut text, table, true).unwrap();
    String::from_utf8(text).unwrap()
}

/// The kind of each column as a letter, then the table as CSV.
pub fn shown(table: &Table) -> String {
    let kinds: String =
        (0..table.cols()).map(|j| format!("{:?}", table.column(j).kind()).remove(0)).collect();
    format!("{kinds} {}", csv(table))
}

pub fn notes(reading: &Reading) -> String {
    reading.notes.iter().map(|note| format!("{note}\n")).collect()
}

#[track_caller]
pub fn values(table: &Table, name: &str) -> Vec<f64> {
    match table.column(table.position(name).unwrap()) {
        Column::Numbers(values) | Column::Dates(values) => values.into_owned(),
        Column::Categories(_) => panic!("{name} holds labels"),
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

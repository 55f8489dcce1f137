//! The tables on offer, each with a fit to start from.

use kernfit::{Column, Context, Error, Result, Table, is_free_text};
use kernfit_io::{Input, ReadOptions, Reading};
use serde_json::{Value, json};
use std::io::Write;
use std::path::Path;

pub struct Sheet {
    /// The file's name, for people and for code that they copy. It is never opened by this name again.
    pub name: String,
    pub reading: Reading,
    /// How it was read, which code that they copy must repeat.
    pub options: ReadOptions,
    /// The choices that the page starts with; it makes any that are absent.
    start: Value,
}

impl Sheet {
    pub fn read(
        input: &Input,
        name: &str,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Self> {
        let options = ReadOptions { first_row: 1, ..options.clone() };
        let mut reading = kernfit_io::read_table(input, &options, context)?;
        reading.table =
            reading.table.with_origin(kernfit::Origin { file: Some(name.into()), first_row: 1 });
        if reading.table.cols() < 2 || reading.table.rows() == 0 {
            return Err(Error::data(format!(
                "{name} needs some rows, a column to predict and one to predict from"
            )));
        }
        Ok(Self { name: name.to_owned(), reading, options, start: json!({}) })
    }

    /// The reader takes files, so `contents` go through a temporary one.
    pub fn from_bytes(contents: &[u8], name: &str, context: &Context) -> Result<Self> {
        let failed = |cause| Error::io("write", Path::new("a temporary file"), &cause);
        let mut file = tempfile::NamedTempFile::new().map_err(failed)?;
        file.write_all(contents).map_err(failed)?;
        let input = Input::Path(file.path().to_owned());
        Self::read(&input, name, &ReadOptions::default(), context).map_err(|error| {
            let renamed = Error::new(error.kind(), error.message().replace(&input.name(), name));
            error.help().into_iter().fold(renamed, Error::with_help)
        })
    }

    pub fn aimed_at(mut self, target: &str) -> Result<Self> {
        self.start["target"] = self.table().name(self.table().position(target)?).into();
        Ok(self)
    }

    pub fn table(&self) -> &Table<'static> {
        &self.reading.table
    }

    pub fn describe(&self, id: usize) -> Value {
        let table = self.table();
        let column = |j: usize| match table.column(j) {
            Column::Numbers(values) | Column::Dates(values) => {
                let [low, high] =
                    [f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick));
                json!({ "name": table.name(j), "numeric": true, "usable": high > low, "span": high - low })
            }
            Column::Categories(labels) => {
                let usable = !is_free_text(labels.levels().len(), table.rows());
                json!({ "name": table.name(j), "numeric": false, "usable": usable, "span": 1 })
            }
        };
        json!({
            "id": id,
            "name": self.name,
            "rows": table.rows(),
            "columns": (0..table.cols()).map(column).collect::<Vec<_>>(),
            "notes": self.reading.notes.iter().map(|note| &note.message).collect::<Vec<_>>(),
            "start": self.start,
        })
    }
}

/// Houses, a wave, and penguins.
pub fn examples(context: &Context) -> Result<[Sheet; 3]> {
    let example = |name: &str, contents: &[u8], start: Value| {
        Sheet::from_bytes(contents, &format!("examples/{name}.csv"), context)
            .map(|sheet| Sheet { start, ..sheet })
    };
    Ok([
        example(
            "houses",
            include_bytes!("../../../../examples/houses.csv"),
            json!({ "parameters": { "bandwidth": { "size": 300 } }, "at": [1100] }),
        )?,
        example("wave", include_bytes!("../../../../examples/wave.csv"), json!({}))?,
        example(
            "penguins",
            include_bytes!("../../../../examples/penguins.csv"),
            json!({ "target": "body_mass_g", "features": ["bill_depth_mm", "flipper_length_mm"] }),
        )?,
    ])
}

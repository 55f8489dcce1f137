//! The form in which a fitted model hands its state to the model file: named matrices and values.
//!
//! A file's checksum guards against accidents only, so every read states the shape that it expects.

use super::error::{Error, ErrorKind, Result};
use super::matrix::Matrix;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// The error for a model file whose `part` makes no sense.
pub(crate) fn damaged(part: &str) -> Error {
    Error::new(ErrorKind::ModelFile, format!("the model file is damaged ({part})"))
        .with_help("restore it from a copy, or fit the model again")
}

/// Fails with [`damaged`] unless `sound`.
pub(crate) fn require(sound: bool, part: &str) -> Result<()> {
    if sound { Ok(()) } else { Err(damaged(part)) }
}

#[derive(Debug, Default)]
pub(crate) struct Archive {
    pub matrices: BTreeMap<String, Matrix>,
    pub values: Map<String, Value>,
}

impl Archive {
    pub fn put_matrix(&mut self, name: &str, matrix: Matrix) {
        self.matrices.insert(name.to_owned(), matrix);
    }

    pub fn put_vector(&mut self, name: &str, values: &[f64]) {
        self.put_matrix(name, Matrix::from_fn(values.len(), 1, |i, _| values[i]));
    }

    /// Stores row numbers or counts, which `f64` holds exactly.
    pub fn put_indices(&mut self, name: &str, indices: &[usize]) {
        self.put_matrix(name, Matrix::from_fn(indices.len(), 1, |i, _| indices[i] as f64));
    }

    /// Stores something small as JSON, which has no NaN or infinity: keep those in matrices.
    pub fn put(&mut self, name: &str, value: &impl Serialize) {
        self.values.insert(name.to_owned(), serde_json::json!(value));
    }

    /// Stores a whole archive under `name`, for a model that holds models.
    pub fn put_nested(&mut self, name: &str, inner: Archive) {
        self.values.insert(name.to_owned(), inner.values.into());
        self.matrices.extend(
            inner.matrices.into_iter().map(|(key, matrix)| (format!("{name}/{key}"), matrix)),
        );
    }

    /// Takes a matrix of `cols` columns, and of `rows` rows if that is given.
    pub fn take_matrix(&mut self, name: &str, rows: Option<usize>, cols: usize) -> Result<Matrix> {
        let fits = |matrix: &Matrix| {
            matrix.cols() == cols && rows.is_none_or(|rows| matrix.rows() == rows)
        };
        self.matrices.remove(name).filter(fits).ok_or_else(|| damaged(name))
    }

    pub fn take_vector(&mut self, name: &str, length: Option<usize>) -> Result<Vec<f64>> {
        Ok(self.take_matrix(name, length, 1)?.into_vec())
    }

    pub fn take_indices(&mut self, name: &str, length: Option<usize>) -> Result<Vec<usize>> {
        let values = self.take_vector(name, length)?;
        require(values.iter().all(|value| (0.0..9e15).contains(value)), name)?;
        Ok(values.into_iter().map(|value| value as usize).collect())
    }

    pub fn has_matrix(&self, name: &str) -> bool {
        self.matrices.contains_key(name)
    }

    /// Takes a value. One that was never stored reads as `null`, so an `Option` may be added later.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        serde_json::from_value(self.values.remove(name).unwrap_or_default())
            .map_err(|_| damaged(name))
    }

    pub fn take_nested(&mut self, name: &str) -> Result<Archive> {
        let prefix = format!("{name}/");
        let inside = self.matrices.extract_if(.., |key, _| key.starts_with(&prefix));
        let matrices =
            inside.map(|(key, matrix)| (key[prefix.len()..].to_owned(), matrix)).collect();
        Ok(Archive { matrices, values: self.take(name)? })
    }
}

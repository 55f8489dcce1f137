//! Values as bytes, for another process of the same release. Nothing is stored in this form.

use super::error::{Error, ErrorKind, Result};
use super::matrix::Matrix;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::Bytes;

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(|cause| {
        Error::new(ErrorKind::Limit, format!("a message for the cluster cannot be made: {cause}"))
    })
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(unreadable)
}

pub fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::data(format!("a message within the cluster cannot be read: {cause}"))
        .with_help("install the same release of kernfit on every machine")
}

/// The entries go as they lie in memory, which is many times quicker than one by one.
impl Serialize for Matrix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entries = Bytes::new(bytemuck::cast_slice(self.as_slice()));
        (self.rows(), self.cols(), entries).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Matrix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (rows, cols, entries) = <(usize, usize, &[u8])>::deserialize(deserializer)?;
        Self::new(bytemuck::pod_collect_to_vec(entries), rows, cols).map_err(D::Error::custom)
    }
}

//! The model file: a safetensors file whose metadata holds JSON and a checksum.
//!
//! `docs/model-file.md` describes the format. A change that an earlier release could misread needs a
//! new [`FORMAT_VERSION`], and a migration of the older archive in [`Model::from_bytes`].

use crate::base::archive::{Archive, damaged, require};
use crate::base::atomic_file::write_atomically;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::Matrix;
use crate::catalogue;
use crate::estimator::model::Model;
use crate::estimator::spread::Spread;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::Path;

const FORMAT_VERSION: u32 = 1;

/// The one metadata entry. With a single entry, the same model always gives the same bytes.
const METADATA_KEY: &str = "kernfit";

/// The tensor of four bytes that ends the file: the CRC-32 of all the bytes before it. It comes last
/// because safetensors puts the narrowest type last.
const CHECKSUM_TENSOR: &str = "checksum";

const _: () = assert!(cfg!(target_endian = "little"), "tensors are written as they lie in memory");

#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u32,
    written_by: String,
    #[serde(flatten)]
    values: serde_json::Map<String, serde_json::Value>,
}

impl Model {
    /// Writes the model to `path`. Whatever happens, an earlier file there is replaced whole or not at all.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("houses.kf");
    /// let model = kernfit::ConstantRegressor::new().fit(&[1.0, 2.0], &[10.0, 20.0])?;
    /// model.save(&path)?;
    /// assert_eq!(kernfit::Model::load(&path)?.predict(&[3.0])?[0], 15.0);
    /// # Ok::<(), kernfit::Error>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        if self.is_spread() {
            return Err(Spread::lacks_rows());
        }
        let bytes = self.to_bytes()?;
        write_atomically(path.as_ref(), |file| file.write_all(&bytes))
    }

    /// Reads a model saved from Rust, Python or the shell, by this release or an earlier one.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, &cause))?;
        Self::from_bytes(&bytes).map_err(|error| error.within(path.display()))
    }

    /// The contents of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let Archive { matrices, values } = self.to_archive();
        let header = Header {
            format_version: FORMAT_VERSION,
            written_by: env!("CARGO_PKG_VERSION").to_owned(),
            values,
        };
        let metadata =
            HashMap::from([(METADATA_KEY.to_owned(), serde_json::json!(header).to_string())]);
        let tensors = matrices.iter().map(|(name, matrix)| {
            (
                name.as_str(),
                TensorView::new(
                    Dtype::F64,
                    vec![matrix.rows(), matrix.cols()],
                    bytemuck::cast_slice(matrix.as_slice()),
                ),
            )
        });
        let tensors =
            tensors.chain([(CHECKSUM_TENSOR, TensorView::new(Dtype::U8, vec![4], &[0; 4]))]);
        let written = tensors
            .map(|(name, tensor)| Ok((name, tensor?)))
            .collect::<Result<Vec<_>, _>>()
            .and_then(|tensors| safetensors::serialize(tensors, Some(metadata)));
        let mut bytes = written.map_err(|error| {
            Error::new(ErrorKind::Limit, format!("the model cannot be saved: {error}"))
        })?;
        if let Some((contents, checksum)) = bytes.split_last_chunk_mut() {
            *checksum = crc32fast::hash(contents).to_le_bytes();
        }
        Ok(bytes)
    }

    /// Reads the contents of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let Header { format_version, written_by, values } = read_header(bytes)?;
        if format_version > FORMAT_VERSION {
            return Err(from_later_release(&written_by));
        }
        let tensors = SafeTensors::deserialize(bytes).map_err(|_| damaged("its layout"))?;
        let matrices = tensors.iter().filter(|(name, _)| *name != CHECKSUM_TENSOR).map(
            |(name, tensor)| match (tensor.dtype(), tensor.shape()) {
                (Dtype::F64, &[rows, cols]) => Ok((
                    name.to_owned(),
                    Matrix::new(bytemuck::pod_collect_to_vec(tensor.data()), rows, cols)?,
                )),
                _ => Err(damaged("a matrix")),
            },
        );
        Self::from_archive(
            Archive { matrices: matrices.collect::<Result<_>>()?, values },
            &|name| {
                let entry = catalogue::find(name).map_err(|_| from_later_release(&written_by))?;
                Ok((entry.declaration(), entry.load))
            },
        )
    }
}

/// Checks that `bytes` are a whole model file, and reads its header.
fn read_header(bytes: &[u8]) -> Result<Header> {
    // After eight bytes of length, as far as a file that is cut short goes.
    let opening = format!("{{\"__metadata__\":{{\"{METADATA_KEY}\"");
    if !bytes.iter().skip(8).zip(opening.as_bytes()).all(|(found, expected)| found == expected) {
        return Err(Error::new(ErrorKind::ModelFile, "this is not a kernfit model file")
            .with_help("give a file that `kernfit fit -o` or a model's save wrote"));
    }
    let intact = bytes
        .split_last_chunk()
        .is_some_and(|(contents, checksum)| crc32fast::hash(contents).to_le_bytes() == *checksum);
    require(intact, "truncated or altered: its checksum does not match")?;
    let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(|_| damaged("its layout"))?;
    let header = metadata
        .metadata()
        .as_ref()
        .and_then(|entries| serde_json::from_str(entries.get(METADATA_KEY)?).ok());
    header.ok_or_else(|| damaged("its header"))
}

fn from_later_release(written_by: &str) -> Error {
    Error::new(
        ErrorKind::ModelFile,
        format!("the model file is from a later kernfit, {}", written_by.escape_debug()),
    )
    .with_help("upgrade kernfit to open it")
}

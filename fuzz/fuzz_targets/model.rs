//! The model loader: whatever it accepts can be shown, predict and be saved again.

#![no_main]

use kernfit::{Column, ColumnKind, Model, Result, Table};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = Model::from_bytes(data);
    let Ok(model) = Model::from_bytes(&repaired(data)) else { return };
    let _ = model.summary();
    if let Ok(queries) = queries(&model) {
        let _ = model.predict(&queries);
    }
    Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
});

/// Two rows with the columns that `model` reads.
fn queries(model: &Model) -> Result<Table<'static>> {
    Table::from_columns(model.features().iter().map(|feature| {
        let column = match feature.kind {
            ColumnKind::Number => vec![0.5, f64::NAN].into(),
            ColumnKind::Date => Column::Dates(vec![0.5, 2e4].into()),
            ColumnKind::Category => vec!["a", "b"].into(),
        };
        (feature.name.to_owned(), column)
    }))
}

/// `data` with the length of its header and its checksum put right, so that changes get past them.
fn repaired(data: &[u8]) -> Vec<u8> {
    let mut bytes = data.to_vec();
    let header = bytes.get(8..).unwrap_or_default();
    if let Some(end) = header.windows(3).position(|window| window == b"]}}") {
        let padding = header[end + 3..].iter().take_while(|&&byte| byte == b' ').count();
        bytes[..8].copy_from_slice(&((end + 3 + padding) as u64).to_le_bytes());
    }
    if let Some((contents, checksum)) = bytes.split_last_chunk_mut() {
        *checksum = crc32fast::hash(contents).to_le_bytes();
    }
    bytes
}

//! Made-up data and comparisons, shared by the tests.

use kernfit::{Matrix, Parameters};
use std::path::PathBuf;

pub const HOUSE_SIZES: [f64; 5] = [1000.0, 1200.0, 1500.0, 2000.0, 2200.0];
pub const HOUSE_PRICES: [f64; 5] = [200e3, 250e3, 320e3, 400e3, 450e3];

pub fn parameters(json: serde_json::Value) -> Parameters {
    json.as_object().expect("parameters are an object").clone()
}

pub fn normal(rng: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

pub fn normal_matrix(rows: usize, cols: usize, seed: u64) -> Matrix {
    let mut rng = fastrand::Rng::with_seed(seed);
    Matrix::from_fn(rows, cols, |_, _| normal(&mut rng))
}

/// Asserts that no entry differs by more than `tolerance`.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}: lengths");
    for (i, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= tolerance,
            "{what}: entry {i} is {found}, not {expected} ± {tolerance:e}"
        );
    }
}

/// The named columns of a plain CSV file among the shared tables, or `None` where those are absent.
pub fn shared_columns(file: &str, names: &[&str]) -> Option<Vec<Vec<f64>>> {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(file);
    let Ok(text) = std::fs::read_to_string(path) else {
        // Written directly, because the test harness hides what a passing test prints.
        let _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped: ../shared/data/{file} is not there\n").as_bytes(),
        );
        return None;
    };
    let mut rows = text.lines().map(|line| {
        line.split(',').map(|cell| cell.trim_matches(['"', '\u{feff}'])).collect::<Vec<_>>()
    });
    let header = rows.next()?;
    let rows: Vec<_> = rows.collect();
    let column = |name: &&str| {
        let j = header.iter().position(|cell| cell == name).expect("the table has the column");
        rows.iter().map(|row| row[j].parse().unwrap_or(f64::NAN)).collect()
    };
    Some(names.iter().map(column).collect())
}

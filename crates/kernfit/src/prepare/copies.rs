//! Rows that are copies of one another.
//!
//! A row scored against its own copy flatters whichever model memorises, so leave-one-out and folds
//! hold copies out together. But where values are few, equal rows are separate observations, and
//! holding them all out would hide the very rows that a new one resembles.

use crate::base::matrix::MatrixView;
use crate::numeric::distinct::Distinct;

/// The groups of rows to hold out together, or `None` if each row stands alone. `positions` groups
/// the rows by their features.
pub fn find_copies(positions: &Distinct, targets: MatrixView<'_>) -> Option<Distinct> {
    let rows = targets.rows();
    if positions.count() == rows {
        return None;
    }
    let copies = positions.refined_by(targets);
    let by_chance = || {
        let (distinct, places) = (copies.count() as f64, positions.count() as f64);
        let repeats = rows as f64 / distinct;
        let possible = || places * Distinct::rows_of(targets).count() as f64;
        // Nobody pastes a table twenty times; or the same features often come with other targets,
        // and rows either repeat often or already fill a good part of what is possible.
        repeats >= 20.0
            || (repeats >= 3.0 && places <= 0.6 * distinct)
            || (places <= 0.9 * distinct && 4.0 * distinct >= possible())
    };
    (copies.count() < rows && !by_chance()).then_some(copies)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn groups(x: &[f64], y: &[f64]) -> Option<usize> {
        find_copies(&Distinct::rows_of(MatrixView::from_column(x)), MatrixView::from_column(y))
            .map(|copies| copies.count())
    }

    #[test]
    fn a_doubled_table_has_copies_and_coin_flips_have_none() {
        let x: Vec<f64> = (0..200).map(|i| f64::from(i % 100)).collect();
        let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
        assert_eq!(groups(&x, &y), Some(100));
        let mut rng = fastrand::Rng::with_seed(2);
        for (rows, values) in [(3000, 3), (3000, 100), (20, 3)] {
            let x: Vec<f64> = (0..rows).map(|_| rng.u32(..values).into()).collect();
            let y: Vec<f64> = x.iter().map(|x| x + f64::from(rng.bool())).collect();
            assert_eq!(groups(&x, &y), None, "{rows} rows of {values} values");
        }
    }
}

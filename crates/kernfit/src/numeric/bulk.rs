//! How widely most of a column's values are spread.

use crate::base::matrix::Matrix;

/// The column's `deviation`, unless a few wild values have inflated it; then that of the other rows.
pub fn spread_of_the_bulk(x: &Matrix, column: usize, deviation: f64) -> f64 {
    let mut values: Vec<f64> = (0..x.rows()).map(|row| x[(row, column)]).collect();
    let ranks = [x.rows() / 20, x.rows() - 1 - x.rows() / 20];
    let [low, high] = ranks.map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
    // The middle nine tenths of a normal distribution span 3.3 deviations.
    if high > low && deviation > high - low { (high - low) / 3.3 } else { deviation }
}

//! Quantile regression, against known answers and a search of every vertex.

use super::{Rows, assert_digits, errors, estimates};
use crate::support::{assert_close, shared_columns};
use kernfit::{LinearRegression, Matrix, Model, QuantileRegressor, Table, WeightType};
use proptest::prelude::*;

fn loss(rows: &Rows, model: &Model, quantile: f64) -> f64 {
    rows.mean_loss(model, |residual| quantile * residual - residual.min(0.0))
}

/// Few values in every column and in the target: many ties, and optima that are degenerate or flat.
fn tied(count: usize, cols: usize, seed: u64) -> Rows {
    let mut rng = fastrand::Rng::with_seed(seed);
    let x = Matrix::from_fn(count, cols, |_, _| rng.u8(..3).into());
    let y = (0..count).map(|i| x[(i, 0)] + f64::from(rng.u8(..4))).collect();
    Rows { x, y, weights: vec![1.0; count] }
}

#[test]
fn engels_slopes_and_their_errors() {
    let Some(columns) = shared_columns("real/engel.csv", &["foodexp", "income"]) else { return };
    let model =
        QuantileRegressor::new().quantile([0.1, 0.5, 0.9]).fit(&columns[1], &columns[0]).unwrap();
    let slopes = [0, 1, 2].map(|output| model.coefficients_of(output, 0.95).unwrap().remove(1));
    assert_close(
        &slopes.each_ref().map(|slope| slope.estimate),
        &[0.4018, 0.5602, 0.6863],
        5e-5,
        "slopes",
    );
    // From quantreg: summary(rq(foodexp ~ income, tau), se = "ker").
    let expected = [0.0398968801973, 0.0373170354527, 0.0279602328287];
    assert_digits(&slopes.map(|slope| slope.std_error.unwrap()), &expected, 8.0, "standard errors");
    assert_eq!(model.output_names(), ["q0.1", "q0.5", "q0.9"]);
}

#[test]
fn units_and_outliers_do_not_matter() {
    for (unit, outlier) in [(1e-9, 100.0), (1e9, 100.0), (1.0, 1e15)] {
        let y = [0.0, 1.0, 2.0, 3.0, outlier].map(|y| y * unit);
        let model = QuantileRegressor::new().fit(&[0.0, 1.0, 2.0, 3.0, 4.0], &y).unwrap();
        assert_close(&estimates(&model), &[0.0, unit], 1e-14 * unit, "coefficients");
    }
}

#[test]
fn a_flat_optimum_gives_its_middle() {
    let groups = Table::new().with("group", vec!["a", "a", "b", "b", "b", "b"]).unwrap();
    let model = QuantileRegressor::new().fit(&groups, &[1.0, 3.0, 0.0, 10.0, 20.0, 90.0]).unwrap();
    assert_close(&estimates(&model), &[2.0, 13.0], 1e-12, "medians");
}

#[test]
fn columns_of_zeros_with_no_intercept_predict_zero() {
    let rows = Rows { x: Matrix::zeros(40, 2), ..Rows::random(40, 2, 1.0, 8) };
    assert_eq!(rows.fitted(&rows.fit(&QuantileRegressor::new().fit_intercept(false))), [0.0; 40]);
}

#[test]
fn predictions_never_cross() {
    let mut rows = Rows::random(300, 1, 1.0, 1);
    (0..300).for_each(|i| rows.y[i] *= 3.0 + rows.x[(i, 0)]);
    let model = rows.fit(&QuantileRegressor::new().quantile([0.9, 0.1, 0.5]));
    for query in [-1e3, -4.0, 0.0, 1e3] {
        let values = model.predict(&[query]).unwrap();
        assert!(values[1] <= values[2] && values[2] <= values[0]);
        let shares: f64 =
            model.explain(&[query]).unwrap().terms.iter().map(|term| term.share).sum();
        assert_close(&[shares], &[values[2]], 1e-9, "explanation");
    }
}

#[test]
fn counts_give_the_errors_of_repeated_rows() {
    let mut counted = Rows::random(200, 2, 1.0, 2);
    counted.weights = (0..200).map(|row| f64::from(1 + row % 3)).collect();
    let mut repeated = counted.select((0..200).flat_map(|row| vec![row; 1 + row % 3]));
    repeated.weights.fill(1.0);
    let estimator = QuantileRegressor::new().quantile(0.3).weight_type(WeightType::Frequency);
    assert_digits(
        &errors(&counted.fit(&estimator)),
        &errors(&repeated.fit(&estimator)),
        10.0,
        "standard errors",
    );
}

#[test]
fn a_large_table_has_the_answer_of_the_small_one_that_it_repeats() {
    // The small table is solved whole, and the large one through samples and bands.
    let mut skewed = Rows::random(150, 4, 1.0, 3).weighted(4);
    skewed.x.as_mut_slice().iter_mut().for_each(|x| *x = (2.0 * *x).exp());
    (0..150).for_each(|i| skewed.x[(i, 3)] = f64::from(i < 2));
    for small in [skewed, tied(150, 4, 5)] {
        let large = small.select((0..60_000).map(|row| row % 150));
        for quantile in [0.02, 0.5, 0.8] {
            let estimator = QuantileRegressor::new().quantile(quantile);
            assert_close(
                &estimates(&large.fit(&estimator)),
                &estimates(&small.fit(&estimator)),
                1e-9,
                "coefficients",
            );
        }
    }
}

#[test]
fn no_small_move_improves_a_large_fit() {
    let mut rows = Rows::random(40_000, 3, 1.0, 6);
    // A column that a sample will miss.
    (0..40_000).for_each(|i| rows.x[(i, 2)] = f64::from(i % 20_000 == 7));
    let model = rows.fit(&QuantileRegressor::new().quantile(0.3));
    let residuals: Vec<f64> =
        rows.y.iter().zip(rows.fitted(&model)).map(|(y, fitted)| y - fitted).collect();
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..50 {
        let direction = [(); 4].map(|()| if rng.bool() { rng.f64() - 0.5 } else { 0.0 });
        let slope = residuals.iter().enumerate().map(|(i, &residual)| {
            let change = direction[3]
                + rows.x.row(i).iter().zip(direction).map(|(x, step)| x * step).sum::<f64>();
            change
                * if (if residual.abs() < 1e-12 { change } else { residual }) > 0.0 {
                    0.3
                } else {
                    -0.7
                }
        });
        assert!(slope.sum::<f64>() > -1e-9);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_plane_through_three_rows_does_better(count in 3..11usize, ties: bool, quantile in prop_oneof![Just(0.5), 0.01..0.99], seed: u64) {
        let rows = if ties { tied(count, 2, seed) } else { Rows::random(count, 2, 1.0, seed).weighted(seed) };
        let estimator = QuantileRegressor::new().quantile(quantile);
        let model = rows.fit(&estimator);
        let triples = (0..count).flat_map(|a| (0..a).flat_map(move |b| (0..b).map(move |c| [a, b, c])));
        let losses = triples.map(|triple| loss(&rows, &rows.select(triple).fit(&LinearRegression::new()), quantile));
        prop_assert!(loss(&rows, &model, quantile) <= losses.fold(f64::INFINITY, f64::min) + 1e-12);
        let reversed = rows.select((0..count).rev()).fit(&estimator);
        assert_close(&estimates(&reversed), &estimates(&model), 1e-9, "row order");
    }
}

#[test]
fn a_target_that_is_mostly_zero_has_a_median_of_exactly_zero() {
    let x = crate::support::normal_matrix(60, 3, 1);
    for rare in [0.0, 7.0] {
        let y: Vec<f64> = (0..60).map(|i| if i % 10 == 3 { rare } else { 0.0 }).collect();
        let model = QuantileRegressor::new().fit(&x, &y).unwrap();
        assert_eq!(model.predict(&x).unwrap().to_vec(), [0.0; 60]);
    }
}

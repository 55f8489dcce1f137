//! Calibrated prediction intervals cover what they claim to, everywhere.

use crate::contract::{Sample, for_every_model};
use crate::support::{assert_close, normal, shared_columns};
use kernfit::{
    ConstantRegressor, Context, Dataset, Estimator, KNeighborsRegressor, KernelRegression,
    LinearRegression, Model, Parameters, Quantity, Split, Table, Task, Validation,
};

fn assessed_by(
    estimator: &dyn Estimator,
    data: &Dataset<'_>,
    validation: &Validation<'_>,
) -> Model {
    let model = estimator.fit_with(data, &Context::new()).unwrap();
    kernfit::assess(model, estimator, data, validation, &Context::new()).unwrap()
}

fn assessed(estimator: &dyn Estimator, x: &[f64], y: &[f64]) -> Model {
    assessed_by(estimator, &Dataset::new(x, y).unwrap(), &Validation::default())
}

/// `x` uniform between 0 and 1, and `y` drawn at it.
fn draw(
    rows: usize,
    seed: u64,
    y: impl Fn(f64, &mut fastrand::Rng) -> f64,
) -> (Vec<f64>, Vec<f64>) {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..rows)
        .map(|_| rng.f64())
        .collect::<Vec<_>>()
        .into_iter()
        .map(|x| (x, y(x, &mut rng)))
        .unzip()
}

/// The shares of `y` that fall below and above their 90% intervals.
fn misses<'a>(model: &Model, x: impl Into<Table<'a>>, y: &[f64]) -> [f64; 2] {
    let ends = model.predict_interval(x, 0.9).unwrap();
    let share = |missed: fn(f64, &[f64]) -> bool| {
        y.iter().zip(ends.chunks(2)).filter(|(y, ends)| missed(**y, ends)).count() as f64
            / y.len() as f64
    };
    [share(|y, ends| y < ends[0]), share(|y, ends| y > ends[1])]
}

#[test]
fn noise_that_grows_is_covered_in_every_quarter() {
    let law = |x: f64, rng: &mut fastrand::Rng| 3.0 * x + (0.05 + x * x) * normal(rng);
    for rows in [3000, 30_000] {
        let (x, y) = draw(rows, 1, law);
        let model = assessed(&LinearRegression::new(), &x, &y);
        let mut rng = fastrand::Rng::with_seed(2);
        for quarter in 0..4 {
            let x: Vec<f64> = (0..5000).map(|_| (f64::from(quarter) + rng.f64()) / 4.0).collect();
            let y: Vec<f64> = x.iter().map(|&x| law(x, &mut rng)).collect();
            let missed = misses(&model, &x, &y).iter().sum();
            assert_close(&[missed], &[0.1], 0.03, &format!("quarter {quarter} of {rows} rows"));
        }
    }
}

#[test]
fn skewed_errors_are_missed_as_often_on_each_side_and_never_below_zero() {
    let law = |x: f64, rng: &mut fastrand::Rng| x * x * normal(rng).exp();
    let ((x, y), (new_x, new_y)) = (draw(4000, 3, law), draw(10_000, 4, law));
    let model = assessed(&KNeighborsRegressor::new(), &x, &y);
    assert_close(&misses(&model, &new_x, &new_y), &[0.05; 2], 0.02, "misses");
    assert!(model.predict_interval(&new_x, 0.9999).unwrap().iter().all(|&end| end >= 0.0));
    let (ends, middle) =
        (model.predict_interval(&[0.8], 0.9).unwrap(), model.predict(&[0.8]).unwrap()[0]);
    assert!(ends[1] - middle > 1.5 * (middle - ends[0]));
}

#[test]
fn many_idle_columns_do_not_make_small_tables_overconfident() {
    let missed = |seed| {
        let table = |rows, seed| crate::support::normal_matrix(rows, 12, seed);
        let noise = |rows, seed| crate::support::normal_matrix(rows, 1, seed).into_vec();
        let (x, y) = (table(80, seed), noise(80, seed + 100));
        let model = assessed_by(
            &ConstantRegressor::new(),
            &Dataset::new(&x, &y).unwrap(),
            &Validation::default(),
        );
        misses(&model, &table(500, seed + 200), &noise(500, seed + 300)).iter().sum::<f64>()
    };
    assert_close(&[(0..60).map(missed).sum::<f64>() / 60.0], &[0.1], 0.015, "misses");
}

#[test]
fn weights_say_which_rows_matter() {
    let (x, mut y) = draw(4000, 5, |_, rng| normal(rng));
    let weights: Vec<f64> = (0..4000).map(|i| [5.0, 5e-4][i % 2]).collect();
    y.iter_mut().skip(1).step_by(2).for_each(|y| *y *= 10.0);
    let data = Dataset::new(&x, &y).unwrap().with_weights(&weights).unwrap();
    let model = assessed_by(&ConstantRegressor::new(), &data, &Validation::default());
    assert_close(&model.predict_interval(&[0.5], 0.9).unwrap(), &[-1.645, 1.645], 0.15, "ends");
}

#[test]
fn intervals_follow_units_and_ignore_the_order_of_rows() {
    let (x, y) = draw(600, 6, |x, rng| x + x * normal(rng));
    let moved =
        |values: &[f64]| values.iter().rev().map(|value| 1000.0 * value - 7e4).collect::<Vec<_>>();
    let ends =
        assessed(&LinearRegression::new(), &x, &y).predict_interval(&[0.1, 0.9], 0.8).unwrap();
    let other = assessed(&LinearRegression::new(), &moved(&x), &moved(&y));
    let other = other.predict_interval(&[100.0 - 7e4, 900.0 - 7e4], 0.8).unwrap();
    assert_close(
        &other.iter().map(|end| (end + 7e4) / 1000.0).collect::<Vec<_>>(),
        &ends,
        1e-8,
        "ends",
    );
    assert!(ends[3] - ends[2] > 3.0 * (ends[1] - ends[0]));
}

#[test]
fn a_formula_stays_within_reach_and_serves_small_tables() {
    let linear = LinearRegression::new();
    for (rows, calibrated) in [(99, false), (100, true)] {
        let (x, y) = draw(rows, 7, |x, rng| x + normal(rng));
        let (model, formula) =
            (assessed(&linear, &x, &y), linear.fit(&x, &y).unwrap().predict_interval(&x, 0.9));
        let kept = model.compute(Quantity::FormulaInterval(0.9), &(&x).into(), &Context::new());
        assert_eq!(kept.unwrap(), formula.clone().unwrap());
        assert_eq!(model.is_calibrated(), calibrated);
        assert_eq!(model.predict_interval(&x, 0.9).unwrap() != formula.unwrap(), calibrated);
    }
}

#[test]
fn a_slow_model_stops_once_enough_rows_are_scored() {
    let (x, y) = draw(1000, 8, |x, rng| x + normal(rng));
    let data = Dataset::new(&x, &y).unwrap();
    let scored = |estimator: &dyn Estimator, split| {
        let validation = Validation { enough_rows: 150, split, ..Validation::default() };
        let model = assessed_by(estimator, &data, &validation);
        assert!(model.is_calibrated());
        model.metrics().get("cv_folds").unwrap()
    };
    assert_eq!(scored(&KNeighborsRegressor::new(), Split::Shuffled), 1.0);
    assert_eq!(scored(&KNeighborsRegressor::new(), Split::Time((&x).into())), 3.0);
    assert_eq!(scored(&LinearRegression::new(), Split::Shuffled), 5.0);
}

#[test]
fn tiny_and_perfect_tables_get_finite_intervals() {
    let ends = |x: &[f64], y: &[f64]| {
        assessed(&ConstantRegressor::new(), x, y).predict_interval(&[1.0], 0.99).unwrap()
    };
    assert_eq!(*ends(&(0..50).map(f64::from).collect::<Vec<_>>(), &[4.0; 50]), [4.0, 4.0]);
    let two = ends(&[1.0, 2.0], &[-1.0, 1.0]);
    assert!(two[0] < -2.0 && two[1] > 2.0 && two.iter().all(|end| end.is_finite()));
}

#[test]
fn every_regressor_is_calibrated_and_keeps_its_intervals_in_its_file() {
    for_every_model(|entry| {
        if entry.declaration().task != Task::Regression {
            return;
        }
        let (sample, new) = (Sample::new(400, 1), Sample::new(1000, 2));
        let estimator = entry.estimator(Parameters::new()).unwrap();
        let model = assessed_by(&*estimator, &sample.dataset(entry), &Validation::default());
        assert_close(
            &[misses(&model, new.features(), &new.y).iter().sum()],
            &[0.1],
            0.065,
            "misses",
        );
        let loaded = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        let ends = |model: &Model| model.predict_interval(new.features(), 0.8).unwrap();
        assert!(loaded.is_calibrated() && ends(&loaded) == ends(&model));
    });
}

#[test]
fn the_motorcycle_is_quiet_before_the_impact() {
    let Some(columns) = shared_columns("real/mcycle.csv", &["times", "accel"]) else { return };
    let model = assessed(&KernelRegression::new(), &columns[0], &columns[1]);
    let ends = model.predict_interval(&[30.0, 3.0, 6.0, 10.0, 13.0], 0.9).unwrap();
    let widths: Vec<f64> = ends.chunks(2).map(|ends| ends[1] - ends[0]).collect();
    assert!(widths[1..].iter().all(|&width| width < widths[0] / 2.0), "{widths:?}");
}

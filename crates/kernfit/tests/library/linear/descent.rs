//! Gradient descent reaches what the exact solvers give.

use super::{Rows, assert_digits, estimates, note};
use crate::support::{assert_close, shared_columns};
use kernfit::{
    Attribute, ErrorKind, GradientDescentRegressor, LinearRegression, Loss, Model, NoteKind,
    QuantileRegressor,
};

fn loss_curve(model: &Model) -> Vec<f64> {
    match model.attributes().into_iter().find(|attribute| attribute.0 == "loss_curve") {
        Some((_, Attribute::Vector(curve))) => curve,
        other => panic!("{other:?}"),
    }
}

/// By the full gradient, by mini-batches and row by row.
fn variants(loss: Loss) -> [GradientDescentRegressor; 3] {
    let full = GradientDescentRegressor::new().loss(loss);
    [full.clone(), full.clone().batch_size(32), full.batch_size(1)]
}

fn tables() -> Vec<Rows> {
    let concrete = "strength cement slag ash water superplastic coarseagg fineagg age";
    let housing = "median_house_value longitude latitude housing_median_age total_rooms total_bedrooms population households median_income";
    let real = [("real/concrete.csv", concrete), ("real/california_housing.csv", housing)]
        .into_iter()
        .filter_map(|(file, names)| {
            let columns = shared_columns(file, &names.split(' ').collect::<Vec<_>>())?;
            Some(Rows::of_columns(&columns[0], &columns[1..]))
        });
    real.chain([Rows::random(200, 5, 1.0, 1).weighted(2)]).collect()
}

#[test]
fn the_squared_error_reaches_the_closed_form() {
    for rows in tables() {
        let least =
            rows.mean_loss(&rows.fit(&LinearRegression::new()), |residual| residual * residual);
        for estimator in variants(Loss::Squared) {
            let model = rows.fit(&estimator);
            let (reached, curve) =
                (rows.mean_loss(&model, |residual| residual * residual), loss_curve(&model));
            println!("{} iterations, {:e}", curve.len(), reached / least - 1.0);
            assert_digits(
                &[reached, curve[curve.len() - 1]],
                &[least; 2],
                9.0,
                &format!("{estimator:?}"),
            );
            assert_eq!(note(&model, NoteKind::Convergence), None);
            assert!(curve.is_sorted_by(|before, after| *after <= before * (1.0 + 1e-12)));
        }
    }
}

#[test]
fn the_absolute_error_reaches_the_exact_minimum() {
    for rows in tables() {
        let least = rows.mean_loss(&rows.fit(&QuantileRegressor::new()), f64::abs);
        for estimator in variants(Loss::Absolute) {
            let model = rows.fit(&estimator);
            println!(
                "{} iterations, {:e}",
                loss_curve(&model).len(),
                rows.mean_loss(&model, f64::abs) / least - 1.0
            );
            assert_digits(
                &[rows.mean_loss(&model, f64::abs)],
                &[least],
                5.0,
                &format!("{estimator:?}"),
            );
            assert_eq!(note(&model, NoteKind::Convergence), None);
        }
    }
}

#[test]
fn units_do_not_matter() {
    let thousands = [1000.0, 2000.0, 3000.0, 4000.0, 5000.0];
    for estimator in variants(Loss::Squared).into_iter().chain(variants(Loss::Absolute)) {
        let model = estimator.fit(&thousands, &thousands.map(|x| 2.0 * x + 1.0)).unwrap();
        assert_digits(&estimates(&model)[1..], &[2.0], 7.0, &format!("{estimator:?}"));
        let model = estimator.fit(&[-1.0, 0.0, 1.0], &[-0.001, 0.0, 0.001]).unwrap();
        assert_digits(&estimates(&model)[1..], &[0.001], 7.0, &format!("{estimator:?}"));
    }
}

#[test]
fn a_huge_outlier_does_not_blunt_the_absolute_error() {
    let mut rows = Rows::random(101, 2, 1.0, 3);
    rows.y[7] = 1e8;
    let model = rows.fit(&GradientDescentRegressor::new().loss(Loss::Absolute));
    assert_close(
        &estimates(&model),
        &estimates(&rows.fit(&QuantileRegressor::new())),
        1e-3,
        "coefficients",
    );
}

#[test]
fn a_very_wide_table_is_interpolated() {
    let rows = Rows::random(20, 3000, 1.0, 4);
    assert_close(
        &rows.fitted(&rows.fit(&GradientDescentRegressor::new())),
        &rows.y,
        1e-8,
        "fitted",
    );
}

#[test]
fn divergence_is_an_error_and_an_early_stop_a_note() {
    let rows = Rows::random(200, 5, 1.0, 5);
    for estimator in variants(Loss::Squared) {
        let error = estimator.clone().learning_rate(5.0).fit(rows.x.view(), &rows.y).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Numerical && error.to_string().contains("`learning_rate`"),
            "{error}"
        );
        let model = rows.fit(&estimator.max_iter(2));
        assert!(note(&model, NoteKind::Convergence).unwrap().contains("2 iterations"));
        assert_eq!(loss_curve(&model).len(), 2);
    }
}

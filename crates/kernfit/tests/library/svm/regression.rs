use super::{attribute, column, fit, fit_within, kernels, plain_kernel, wavy};
use crate::support::{assert_close, shared_columns};
use kernfit::{Context, Dataset, Matrix, Model};
use serde_json::{Value, json};

fn linear(c: f64) -> Value {
    json!({"kernel": "linear", "scale": "none", "C": c, "epsilon": 0.1})
}

fn rmse(model: &Model, x: &Matrix, y: &[f64]) -> f64 {
    let predictions = model.predict(x).unwrap();
    let squares = predictions.iter().zip(y).map(|(found, y)| (found - y).powi(2));
    (squares.sum::<f64>() / y.len() as f64).sqrt()
}

#[test]
fn an_offset_costs_a_linear_kernel_no_digits() {
    let y = [0.0, 1.0, 2.0, 3.0];
    for offset in [1e4, 1.7e9] {
        let x = column(&y.map(|y| offset + y));
        let predictions = fit("svr", linear(1.0), &x, &y).predict(&x).unwrap();
        assert_close(&predictions, &[0.1, 3.1 / 3.0, 5.9 / 3.0, 2.9], 1e-10, "offset");
    }
}

#[test]
fn a_row_of_no_weight_is_ignored_but_keeps_its_number() {
    let data = Dataset::new(&[0.0, 1.0, 2.0, 3.0], &[50.0, 1.0, 2.0, 3.0]).unwrap();
    let data = data.with_weights(&[0.0, 1.0, 1.0, 1.0]).unwrap();
    let model = fit_within("svr", linear(100.0), &data, &Context::new());
    assert_close(&attribute(&model, "coef"), &[0.9], 1e-10, "slope");
    assert_close(&attribute(&model, "intercept"), &[0.2], 1e-10, "intercept");
    assert_eq!(attribute(&model, "support"), [1.0, 3.0]);
}

#[test]
fn slopes_are_in_the_columns_own_units() {
    let (mut x, y) = wavy(80, 2, 1);
    (0..80).for_each(|i| x[(i, 1)] = 500.0 + 30.0 * x[(i, 1)]);
    let model = fit("svr", json!({"kernel": "linear"}), &x, &y);
    let (slopes, intercept) = (attribute(&model, "coef"), attribute(&model, "intercept")[0]);
    let by_hand = intercept + slopes[0] * x[(7, 0)] + slopes[1] * x[(7, 1)];
    let explanation = model.explain(x.row(7)).unwrap();
    let shares = explanation.terms.iter().map(|term| term.share).sum();
    assert_close(&[by_hand, shares], &[explanation.prediction; 2], 1e-10, "terms");
}

#[test]
fn a_constant_target_has_no_support_rows() {
    let model = fit("svr", json!({}), &wavy(50, 1, 2).0, &[1000.0; 50]);
    assert_eq!(model.predict(&[0.3, 1e6]).unwrap().to_vec(), [1000.0; 2]);
    assert!(attribute(&model, "support").is_empty());
}

#[test]
fn with_no_free_row_the_intercept_is_the_middle_of_the_best_ones() {
    let settings = json!({"C": 0.1, "epsilon": 0.0, "bandwidth": 1e-3});
    let model = fit("svr", settings, &column(&[0.0, 1.0, 2.0, 3.0]), &[0.0, 1.0, 5.0, 20.0]);
    assert_close(&model.predict(&[9.0]).unwrap(), &[3.0], 1e-12, "far from every row");
}

#[test]
fn an_outlier_neither_pulls_the_fit_nor_loosens_it() {
    let ((x, mut y), (queries, truth)) = (wavy(300, 2, 3), wavy(200, 2, 4));
    y[11] = 1e9;
    assert!(rmse(&fit("svr", json!({}), &x, &y), &queries, &truth) < 0.27);
}

#[test]
fn the_best_of_the_listed_values_is_chosen() {
    let (x, y) = wavy(200, 2, 5);
    let model = fit(
        "svr",
        json!({"C": [1e-3, 3.0, 1e-2], "epsilon": [5.0, 0.1], "gamma": [300.0, 0.5]}),
        &x,
        &y,
    );
    assert_eq!(
        (&model.parameters()["C"], &model.parameters()["epsilon"]),
        (&json!(3.0), &json!(0.1))
    );
    let alone = fit("svr", json!({"C": 3.0, "epsilon": 0.1, "gamma": 0.5}), &x, &y);
    assert_eq!(model.predict(&x).unwrap(), alone.predict(&x).unwrap());
    assert_eq!(model.tuning_curve().unwrap().points.len(), 3);
}

#[test]
fn tuning_does_not_depend_on_order_or_units() {
    for seed in 0..12 {
        let (x, y) = wavy(100 + 10 * seed as usize, 3, seed);
        let reversed = Matrix::from_fn(y.len(), 3, |i, j| 0.37 * x[(y.len() - 1 - i, j)] + 11.0);
        let targets: Vec<f64> = y.iter().rev().map(|y| 7.3 * y - 40.0).collect();
        let found = fit("svr", json!({}), &reversed, &targets).predict(&reversed).unwrap();
        let found: Vec<f64> = found.iter().rev().map(|y| (y + 40.0) / 7.3).collect();
        assert_close(
            &found,
            &fit("svr", json!({}), &x, &y).predict(&x).unwrap(),
            1e-7,
            "converted",
        );
    }
}

#[test]
fn copies_do_not_tempt_it_to_memorise() {
    let ((x, y), (queries, truth)) = (wavy(150, 1, 6), wavy(300, 1, 7));
    let tripled = Matrix::from_fn(450, 1, |i, _| x[(i % 150, 0)]);
    assert!(rmse(&fit("svr", json!({}), &tripled, &y.repeat(3)), &queries, &truth) < 0.25);
}

#[test]
fn many_rows_need_memory_only_in_proportion() {
    let (x, y) = wavy(200_000, 2, 8);
    let settings = json!({"C": 1.0, "epsilon": 0.6, "gamma": 0.5});
    let context = Context::new().memory_limit(80 << 20);
    let model = fit_within("svr", settings, &Dataset::new(&x, &y).unwrap(), &context);
    let (queries, truth) = wavy(500, 2, 9);
    assert!(model.notes().is_empty() && rmse(&model, &queries, &truth) < 0.22);
}

#[test]
fn defaults_beat_ridge_on_a_real_table() {
    let Some(columns) = shared_columns("real/power_plant.csv", &["AT", "V", "AP", "RH", "PE"])
    else {
        return;
    };
    let part = |held_out: bool| {
        let rows: Vec<usize> =
            (0..columns[0].len()).filter(|row| (row % 5 == 4) == held_out).collect();
        let y: Vec<f64> = rows.iter().map(|&row| columns[4][row]).collect();
        (Matrix::from_fn(rows.len(), 4, |i, j| columns[j][rows[i]]), y)
    };
    let ((x, y), (queries, truth)) = (part(false), part(true));
    let [svr, ridge] =
        ["svr", "ridge"].map(|name| rmse(&fit(name, json!({}), &x, &y), &queries, &truth));
    assert!(svr < 0.92 * ridge, "{svr} against {ridge}");
}

#[test]
fn each_support_row_adds_its_coefficient_times_its_similarity() {
    let (mut x, mut y) = wavy(60, 2, 3);
    (x[(9, 0)], x[(9, 1)], y[9]) = (x[(4, 0)], x[(4, 1)], y[4]);
    let query = [0.3, -0.2];
    for settings in kernels(1.0, &json!({"C": 2.0, "epsilon": 0.02})) {
        let model =
            Model::from_bytes(&fit("svr", settings.clone(), &x, &y).to_bytes().unwrap()).unwrap();
        let explanation = model.explain(&query).unwrap();
        let (support, duals) = (attribute(&model, "support"), attribute(&model, "dual_coef"));
        assert!(explanation.rows.len() == support.len() || settings["kernel"] == "linear");
        for row in &explanation.rows {
            let dual = duals[support.iter().position(|&own| own == row.row as f64).unwrap()];
            let similarity = plain_kernel(&settings, &query, x.row(row.row));
            let expected = [y[row.row], similarity, dual * similarity];
            assert_close(&[row.target, row.similarity, row.weight], &expected, 1e-11, "a row");
        }
        let parts = explanation.rows.iter().map(|row| row.weight);
        let total = parts.chain(explanation.terms.iter().map(|term| term.share)).sum();
        assert_close(&[total], &[explanation.prediction], 1e-10, "the sum");
    }
}

/// The default fit's RMSE against `truth`, a function of the first column, in deviations of that.
fn default_error(truth: fn(f64) -> f64, noise: impl Fn(usize) -> f64) -> f64 {
    let (x, queries) = (wavy(600, 2, 11).0, wavy(400, 2, 12).0);
    let y: Vec<f64> = (0..600).map(|i| truth(x[(i, 0)]) + noise(i)).collect();
    let expected: Vec<f64> = (0..400).map(|i| truth(queries[(i, 0)])).collect();
    let mean = expected.iter().sum::<f64>() / 400.0;
    let variance = expected.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 400.0;
    rmse(&fit("svr", json!({}), &x, &y), &queries, &expected) / variance.sqrt()
}

fn wobble(row: usize) -> f64 {
    (row as f64 * 12.9898).sin()
}

#[test]
fn a_pattern_is_not_taken_for_outliers_when_most_targets_are_alike() {
    let step = default_error(|x| 1000.0 * f64::from(x > 0.4), wobble);
    let hinge = default_error(|x| (x - 0.3).max(0.0), |row| 1e-4 * wobble(row));
    assert!(step < 0.3 && hinge < 0.15, "{step}, {hinge}");
}

#[test]
fn many_wild_targets_are_not_taken_for_a_pattern() {
    let noise = |row| 0.1 * wobble(row) + if row % 8 == 0 { 1e6 } else { 0.0 };
    let error = default_error(|x| (2.0 * x).sin(), noise);
    assert!(error < 0.3, "{error}");
}

#[test]
fn detail_far_finer_than_the_first_bandwidth_is_found() {
    let error = default_error(|x| (12.0 * x).sin(), |row| 0.05 * wobble(row));
    assert!(error < 0.6, "{error}");
}

//! The local and Nyström solvers.

use super::{Rows, explicit, has_note, plain_posterior};
use crate::support::{assert_close, normal_matrix, parameters};
use kernfit::{Context, Dataset, Matrix, Model, Quantity, catalogue};
use serde_json::json;

/// So little memory that a few thousand rows need many small cells.
fn cramped() -> Context {
    Context::new().threads(2).memory_limit(3_000_000)
}

fn assert_explained(model: &Model, rows: &Rows) {
    let explanation = model.explain(&vec![0.3; rows.x.cols()]).unwrap();
    let sum: f64 = explanation.rows.iter().map(|row| row.weight * rows.y[row.row]).sum();
    assert_close(&[sum], &[explanation.prediction], 1e-7, "explanation");
}

#[test]
fn local_fits_are_near_the_exact_one_and_have_no_jumps() {
    let rows = Rows::new(2000, 2, 0.3, 1).weighted();
    let settings =
        |solver| explicit("matern32", json!({"amplitude": 1.0, "noise": 0.1, "solver": solver}));
    let (exact, local) = (
        rows.fit("gp", settings("exact")),
        rows.fit_in("gp", settings("local"), &cramped()).unwrap(),
    );
    let local = Model::from_bytes(&local.to_bytes().unwrap()).unwrap();
    let line = Matrix::from_fn(20_000, 2, |i, j| (i as f64 / 1e4 - 1.0) * [1.5, 1.0][j]);
    for quantity in [Quantity::Prediction, Quantity::Deviation] {
        let [exact, local] = [&exact, &local]
            .map(|model| model.compute(quantity, &(&line).into(), &Context::new()).unwrap());
        assert_close(&local, &exact, 0.05, "local against exact");
        let gaps: Vec<f64> = local.iter().zip(exact.iter()).map(|(a, b)| a - b).collect();
        let widest = gaps.iter().fold(0.0, |widest, gap| gap.abs().max(widest));
        assert!(widest > 1e-6, "there is only one cell");
        assert_close(&gaps[1..], &gaps[..19_999], widest / 100.0, "a step along the line");
    }
    assert_explained(&local, &rows);
    assert!(local.predict(&[[1e15, -1e90]]).unwrap()[0].is_finite());
}

#[test]
fn nystrom_is_exact_when_its_landmarks_span_the_kernel() {
    let (rows, queries) = (Rows::new(400, 3, 0.1, 2).weighted(), normal_matrix(30, 3, 3));
    for (name, rank) in [("laplace", 400), ("polynomial", 30)] {
        let (means, covariance) = plain_posterior(name, &rows, 0.1, &queries);
        let model =
            rows.fit("gp", explicit(name, json!({"amplitude": 1.0, "noise": 0.1, "rank": rank})));
        let model = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_close(&model.predict(&queries).unwrap(), &means, 1e-7, name);
        let deviations: Vec<f64> = (0..30).map(|i| covariance[(i, i)].sqrt()).collect();
        let found =
            model.compute(Quantity::Deviation, &(&queries).into(), &Context::new()).unwrap();
        assert_close(&found, &deviations, 1e-6, name);
        assert_explained(&model, &rows);
    }
}

#[test]
fn nystrom_does_not_depend_on_batches_order_or_units() {
    let (rows, test) = (Rows::new(25_000, 2, 0.1, 4), Rows::new(200, 2, 0.0, 5));
    let settings =
        json!({"rank": 150, "alpha": [0.01, 10.0], "bandwidth": 0.8, "scale": "standard"});
    let whole = rows.fit("kernel-ridge", settings.clone());
    assert!(test.rmse(&whole) < 0.05);
    let convert = |rows: Rows| Rows {
        x: Matrix::from_fn(rows.y.len(), 2, |i, j| 7.0 * rows.x[(i, j)] + 100.0),
        ..rows
    };
    let parts = [9000..25_000, 0..0, 0..9000].map(|range| convert(rows.select(range.rev())));
    let batches: Vec<Dataset<'_>> = parts.iter().map(Rows::dataset).collect();
    let estimator =
        catalogue::find("kernel-ridge").unwrap().estimator(parameters(settings)).unwrap();
    let streamed = estimator.fit_with(&batches, &Context::new()).unwrap();
    assert_close(
        &streamed.predict(&convert(test.clone()).x).unwrap(),
        &whole.predict(&test.x).unwrap(),
        1e-7,
        "streamed",
    );
    let explanation = streamed.explain(&[100.0, 100.0]).unwrap();
    assert_close(
        &[explanation.terms.iter().map(|term| term.share).sum()],
        &[explanation.prediction],
        1e-7,
        "terms",
    );
}

#[test]
fn auto_takes_the_approximation_that_suits_the_target_and_says_so() {
    let smooth = Rows::new(4000, 2, 0.5, 6);
    let y = (0..4000)
        .map(|i| (6.0 * smooth.x[(i, 0)]).sin() * (6.0 * smooth.x[(i, 1)]).sin())
        .collect();
    let rough = Rows { y, ..smooth.clone() };
    for (rows, bandwidth, solver) in [(&smooth, 1.5, "nystrom"), (&rough, 0.3, "local")] {
        let settings = json!({"bandwidth": bandwidth, "scale": "none", "alpha": 0.01});
        let model = rows.fit_in("kernel-ridge", settings, &cramped()).unwrap();
        assert!(
            model.parameters()["solver"] == solver && has_note(&model, "too many to solve exactly"),
            "{solver}"
        );
        let again =
            rows.fit_in("kernel-ridge", model.parameters().clone().into(), &cramped()).unwrap();
        assert_close(
            &again.predict(&rows.x).unwrap(),
            &model.predict(&rows.x).unwrap(),
            1e-9,
            solver,
        );
    }
}

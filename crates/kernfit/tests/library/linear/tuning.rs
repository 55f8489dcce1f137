//! Leave-one-out tuning, against holding each row out in turn.

use super::{Rows, assert_digits, note};
use kernfit::{Estimator, Model, NoteKind, PolynomialRegression, Ridge, Scale};

fn held_out_rmse(rows: &Rows, estimator: &dyn Estimator) -> f64 {
    let squared_error = |row: usize| {
        let model = rows.select((0..rows.y.len()).filter(|&other| other != row)).fit(estimator);
        rows.weights[row] * (rows.select([row]).fitted(&model)[0] - rows.y[row]).powi(2)
    };
    ((0..rows.y.len()).map(squared_error).sum::<f64>() / rows.weights.iter().sum::<f64>()).sqrt()
}

fn scores(model: &Model) -> Vec<f64> {
    model.tuning_curve().unwrap().points.iter().map(|point| point.1).collect()
}

#[test]
fn ridge_scores_are_exact() {
    let alphas = [0.01, 1.0, 30.0, 1000.0];
    for (cols, intercept) in [(4, true), (4, false), (30, true), (220, true), (220, false)] {
        let rows = Rows::random(20, cols, 1.0, 1).weighted(2);
        let ridge = || Ridge::new().scale(Scale::None).fit_intercept(intercept);
        let expected = alphas.map(|alpha| held_out_rmse(&rows, &ridge().alpha(alpha)));
        let model = rows.fit(&ridge().alpha(alphas));
        assert_digits(&scores(&model), &expected, 8.0, "scores");
        let best = (0..4).min_by(|&a, &b| expected[a].total_cmp(&expected[b])).unwrap();
        assert_eq!(model.parameters()["alpha"], alphas[best]);
    }
}

#[test]
fn polynomial_scores_are_exact() {
    for alpha in [0.0, 2.0] {
        let rows = Rows::random(30, 2, 1.0, 3).weighted(4);
        let polynomial = || PolynomialRegression::new().alpha(alpha).scale(Scale::None);
        let expected = [1, 2, 4].map(|degree| held_out_rmse(&rows, &polynomial().degree(degree)));
        assert_digits(
            &scores(&rows.fit(&polynomial().degree([4, 1, 2]))),
            &expected,
            8.0,
            "scores",
        );
    }
}

#[test]
fn copies_go_out_together() {
    let rows = Rows::random(40, 2, 1.0, 5);
    let doubled = rows.select((0..80).map(|row| row / 2));
    let polynomial = PolynomialRegression::new().degree([1, 3, 5]);
    assert_digits(
        &scores(&doubled.fit(&polynomial)),
        &scores(&rows.fit(&polynomial)),
        9.0,
        "degrees",
    );
    let (once, twice) = (rows.fit(&Ridge::new()), doubled.fit(&Ridge::new()));
    assert_digits(&scores(&twice), &scores(&once), 9.0, "penalties");
}

#[test]
fn a_planted_degree_is_found() {
    for (count, noise) in [(200, 0.0), (200, 0.3), (50_000, 0.3)] {
        let mut rows = Rows::random(count, 1, noise, 6);
        (0..count).for_each(|i| rows.y[i] += 0.5 * rows.x[(i, 0)].powi(3));
        assert_eq!(
            rows.fit(&PolynomialRegression::new()).parameters()["degree"],
            3,
            "{count} rows"
        );
    }
}

#[test]
fn a_choice_on_the_edge_is_noted() {
    let mut rows = Rows::random(300, 1, 0.0, 7);
    (0..300).for_each(|i| rows.y[i] = rows.x[(i, 0)].exp());
    let model = rows.fit(&PolynomialRegression::new().degree([1, 2, 3]));
    assert!(note(&model, NoteKind::Tuning).unwrap().contains("degree 3"));
}

#[test]
fn a_row_alone_in_its_columns_does_not_let_rounding_choose_the_penalty() {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut rows: Vec<([f64; 3], f64)> = (0..120_000)
        .map(|_| (rng.f64(), rng.f64()))
        .map(|(x, noise)| ([x, 0.0, 0.0], 2.0 * x + noise))
        .collect();
    rows[0] = ([0.5, 1.0, 1.0], -30.0);
    let mut chosen = || {
        rng.shuffle(&mut rows);
        let (x, y): (Vec<[f64; 3]>, Vec<f64>) = rows.iter().copied().unzip();
        let model = Ridge::new().scale(Scale::None).fit(&x[..], &y).unwrap();
        model.parameters()["alpha"].as_f64().unwrap()
    };
    let first = chosen();
    assert_digits(&[chosen(), chosen(), chosen()], &[first; 3], 8.0, "alpha");
}

use super::{attribute, column, fit, wavy};
use crate::support::assert_close;
use kernfit::{Context, ErrorKind, Matrix, Model, Quantity, SVC};
use serde_json::json;

fn accuracy(model: &Model, x: &Matrix, y: &[f64]) -> f64 {
    let predictions = model.predict(x).unwrap();
    predictions.iter().zip(y).filter(|(found, y)| found == y).count() as f64 / y.len() as f64
}

fn decisions(model: &Model, x: &Matrix) -> Matrix {
    model.compute(Quantity::Decision, &x.into(), &Context::new()).unwrap().values
}

fn in_classes(rows: usize, classes: f64, seed: u64) -> (Matrix, Vec<f64>) {
    let (x, y) = wavy(rows, 2, seed);
    (x, y.iter().map(|y| (y + classes / 2.0).floor().clamp(0.0, classes - 1.0)).collect())
}

#[test]
fn a_circle_needs_the_polynomial_kernel() {
    let x = Matrix::from_fn(15 * 15, 2, |i, j| [i / 15, i % 15][j] as f64 - 7.0);
    let y: Vec<f64> = (0..x.rows()).map(|i| f64::from(x[(i, 0)].hypot(x[(i, 1)]) > 5.05)).collect();
    assert!(accuracy(&fit("svc", json!({"kernel": "linear"}), &x, &y), &x, &y) < 0.7);
    for settings in [
        json!({"kernel": "polynomial"}),
        json!({"kernel": "polynomial", "scale": "none", "C": 1.0}),
    ] {
        assert_eq!(accuracy(&fit("svc", settings.clone(), &x, &y), &x, &y), 1.0, "{settings}");
    }
}

#[test]
fn the_margin_is_widest_and_positive_for_the_second_class() {
    let x = column(&[0.0, 1.0, 3.0, 7.0]);
    let model = fit(
        "svc",
        json!({"kernel": "linear", "scale": "none", "C": 1e12}),
        &x,
        &[0.0, 0.0, 1.0, 1.0],
    );
    assert_close(decisions(&model, &x).as_slice(), &[-2.0, -1.0, 1.0, 5.0], 1e-10, "decisions");
    assert_close(&attribute(&model, "dual_coef"), &[-0.5, 0.5], 1e-10, "dual_coef");
    assert_close(&attribute(&model, "coef"), &[1.0], 1e-10, "coef");
    assert_eq!(attribute(&model, "support"), [1.0, 2.0]);
}

#[test]
fn several_classes_vote_as_their_pairs_would_alone() {
    let ((x, y), (queries, _)) = (in_classes(240, 4.0, 1), in_classes(100, 4.0, 2));
    let settings = json!({"C": 2.0, "gamma": 0.7, "scale": "none"});
    let (mut votes, mut sums) = (Matrix::zeros(100, 4), Matrix::zeros(100, 4));
    for (first, second) in
        (0..4).flat_map(|first| (first + 1..4).map(move |second| (first, second)))
    {
        let rows: Vec<usize> =
            (0..240).filter(|&row| [first, second].contains(&(y[row] as usize))).collect();
        let part = Matrix::from_fn(rows.len(), 2, |i, j| x[(rows[i], j)]);
        let pair = fit(
            "svc",
            settings.clone(),
            &part,
            &rows.iter().map(|&row| y[row]).collect::<Vec<_>>(),
        );
        for (i, &value) in decisions(&pair, &queries).as_slice().iter().enumerate() {
            votes[(i, if value > 0.0 { second } else { first })] += 1.0;
            sums[(i, second)] += value;
            sums[(i, first)] -= value;
        }
    }
    let model = fit("svc", settings, &x, &y);
    let expected = Matrix::from_fn(100, 4, |i, j| {
        votes[(i, j)] + sums[(i, j)] / (3.0 * (sums[(i, j)].abs() + 1.0))
    });
    assert_close(decisions(&model, &queries).as_slice(), expected.as_slice(), 1e-8, "decisions");
    let winner = |i| (0..4).rev().max_by_key(|&class| votes[(i, class)] as u8).unwrap() as f64;
    assert_eq!(model.predict(&queries).unwrap().to_vec(), (0..100).map(winner).collect::<Vec<_>>());
}

#[test]
fn defaults_cope_with_a_class_of_one_row() {
    let ((x, mut y), (queries, truth)) = (in_classes(300, 3.0, 3), in_classes(300, 3.0, 4));
    y[17] = 3.0;
    assert!(accuracy(&fit("svc", json!({}), &x, &y), &queries, &truth) > 0.8);
}

#[test]
fn one_class_or_hundreds_are_refused() {
    let x: Vec<f64> = (0..1200).map(f64::from).collect();
    assert!(SVC::new().fit(&x, &[1.0; 1200]).unwrap_err().message().contains("one class"));
    let many: Vec<f64> = x.iter().map(|x| x % 600.0).collect();
    assert_eq!(SVC::new().fit(&x, &many).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn an_explanation_adds_up_to_the_margin_over_the_closest_rival() {
    let (x, y) = wavy(120, 2, 9);
    let classes: Vec<f64> = y.iter().map(|y| y.clamp(-1.0, 1.0).round() + 1.0).collect();
    for kernel in ["laplace", "linear"] {
        let mut settings = json!({"kernel": kernel, "scale": "none", "C": 3.0});
        settings["bandwidth"] = if kernel == "linear" { "auto".into() } else { 1.0.into() };
        let model = fit("svc", settings.clone(), &x, &classes);
        for query in (0..6).map(|i| Matrix::from_fn(1, 2, |_, j| x[(i, j)] + 0.1)) {
            let explanation = model.explain(&query).unwrap();
            let margin_over = |rival: f64| {
                let rows: Vec<usize> = (0..120)
                    .filter(|&i| [rival, explanation.prediction].contains(&classes[i]))
                    .collect();
                let wins: Vec<f64> = rows.iter().map(|&i| f64::from(classes[i] != rival)).collect();
                let pair = Matrix::from_fn(rows.len(), 2, |i, j| x[(rows[i], j)]);
                decisions(&fit("svc", settings.clone(), &pair, &wins), &query)[(0, 0)]
            };
            let rivals =
                [0.0, 1.0, 2.0].into_iter().filter(|&class| class != explanation.prediction);
            let parts = explanation.rows.iter().map(|row| row.weight);
            let total = parts.chain(explanation.terms.iter().map(|term| term.share)).sum();
            assert_close(
                &[total],
                &[rivals.map(margin_over).fold(f64::MAX, f64::min)],
                1e-7,
                kernel,
            );
            assert!(explanation.rows.iter().all(|row| row.target == classes[row.row]));
        }
    }
}

//! Importance and effect curves recover what was planted, with any model.

use crate::contract::{Sample, for_every_model};
use crate::support::{assert_close, normal_matrix};
use kernfit::{Context, Dataset, KernelRegression, LinearRegression, Task};

#[test]
fn importance_is_the_rise_in_rmse() {
    let x = normal_matrix(20_000, 4, 1);
    let y: Vec<f64> = (0..x.rows()).map(|i| 3.0 * x[(i, 2)] + x[(i, 0)] + x[(i, 3)]).collect();
    let seen = kernfit::Matrix::from_fn(x.rows(), 3, |i, j| x[(i, j)]);
    let model = LinearRegression::new().fit(&seen, &y).unwrap();
    let figures = |data: Dataset<'_>| {
        let found = model.importance(&data, &Context::new()).unwrap();
        assert_eq!(
            found.iter().map(|column| &*column.column).collect::<Vec<_>>(),
            ["x2", "x0", "x1"]
        );
        assert!(found[0].std_error > 0.005 && found[0].std_error < 0.05);
        found.iter().map(|column| column.importance).collect::<Vec<_>>()
    };
    // Shuffling adds twice a term's variance to the noise's.
    let variance =
        |j: usize| (0..x.rows()).map(|i| x[(i, j)].powi(2)).sum::<f64>() / x.rows() as f64;
    let added = [18.0 * variance(2), 2.0 * variance(0), 0.0];
    let expected = added.map(|added| (variance(3) + added).sqrt() - variance(3).sqrt());
    assert_close(&figures(Dataset::new(&seen, &y).unwrap()), &expected, 0.06, "with a target");
    assert_close(&figures(Dataset::without_target(&seen)), &added.map(f64::sqrt), 0.06, "without");
}

#[test]
fn a_planted_curve_is_recovered_in_the_target_s_units() {
    let x = normal_matrix(1500, 2, 2);
    let y: Vec<f64> = (0..x.rows()).map(|i| 50.0 + 10.0 * x[(i, 1)].sin()).collect();
    let model = KernelRegression::new().fit(&x, &y).unwrap();
    let effect = |column| model.effect(&(&x).into(), column, &Context::new()).unwrap();
    let (planted, idle) = (effect("1"), effect("x0"));
    let expected: Vec<f64> = planted.values.iter().map(|x| 50.0 + 10.0 * x.sin()).collect();
    assert_close(&planted.curves[0], &expected, 0.5, "planted");
    assert_close(&idle.curves[0], &[idle.curves[0][20]; 41], 0.5, "idle");
    assert_close(&[planted.shares.iter().sum()], &[1.0], 1e-12, "shares");
}

#[test]
fn every_model_s_effect_is_the_mean_of_its_predictions() {
    for_every_model(|entry| {
        let (sample, queries) = (Sample::training(), Sample::queries());
        let model = sample.fit(entry);
        let effect = model.effect(&queries.features(), "kind", &Context::new()).unwrap();
        let labels = effect.labels.unwrap();
        assert!(labels.len() > 1);
        for (point, label) in labels.iter().enumerate() {
            let kind = *queries.kind.iter().find(|kind| *kind == label).unwrap();
            let answers = Sample { kind: vec![kind; 30], ..queries.clone() }.predicted_by(&model);
            let first_output = answers.iter().step_by(answers.len() / 30);
            let classify = entry.declaration().task == Task::Classification;
            let sum: f64 = first_output
                .map(|&answer| if classify { f64::from(answer == 0.0) } else { answer })
                .sum();
            assert_close(&[effect.curves[0][point]], &[sum / 30.0], 1e-7, label);
        }
    });
}

#[test]
fn every_model_finds_the_column_that_matters_in_any_order_of_rows() {
    for_every_model(|entry| {
        if entry.declaration().task == Task::Transformation || entry.name() == "constant" {
            return;
        }
        let planted = |sample: Sample| Sample { y: sample.a.clone(), ..sample };
        let (model, new) = (planted(Sample::training()).fit(entry), planted(Sample::new(200, 5)));
        let found = model.importance(&new.dataset(entry), &Context::new()).unwrap();
        assert!(
            found.len() == 3
                && found[0].column == "a"
                && found[0].importance > 4.0 * found[1].importance,
            "{found:?}"
        );
        let reversed = new.select(&(0..200).rev().collect::<Vec<_>>());
        assert_eq!(model.importance(&reversed.dataset(entry), &Context::new()).unwrap(), found);
    });
}

#[test]
fn an_effect_counts_a_weight_as_so_many_rows() {
    let x = normal_matrix(30, 2, 5);
    let y: Vec<f64> = (0..30).map(|i| x[(i, 0)] * x[(i, 1)]).collect();
    let model = KernelRegression::new().fit(&x, &y).unwrap();
    let weights: Vec<f64> = (0..30).map(|i| f64::from(i % 3)).collect();
    let rows: Vec<usize> = (0..30).flat_map(|i| vec![i; i % 3]).collect();
    let data = Dataset::without_target(&x);
    let repeated = model.effect(data.select_rows(&rows).features(), "x0", &Context::new()).unwrap();
    let weighted = model
        .weighted_effect(&data.with_weights(&weights).unwrap(), "x0", &Context::new())
        .unwrap();
    assert_eq!(weighted.values, repeated.values);
    assert_close(&weighted.shares, &repeated.shares, 1e-12, "shares");
    assert_close(&weighted.curves[0], &repeated.curves[0], 1e-8, "curve");
}

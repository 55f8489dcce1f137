//! `auto`: what it chooses on made-up tables whose truth is known, and how honest its error is.

use crate::support::{assert_close, normal, normal_matrix};
use kernfit::{
    AutoRegressor, Categories, Context, Dataset, Estimator, Matrix, Model, Table, Validation,
};

fn choice(model: &Model) -> &str {
    &model.notes().iter().find(|note| note.message.contains("auto chose")).unwrap().message
}

fn rmse(found: &[f64], expected: &[f64]) -> f64 {
    (found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / found.len() as f64)
        .sqrt()
}

fn each_row(x: &Matrix, value: impl FnMut(&[f64]) -> f64) -> Vec<f64> {
    (0..x.rows()).map(|i| x.row(i)).map(value).collect()
}

fn assessed(x: &Matrix, y: &[f64]) -> Model {
    let (auto, data, context) = (AutoRegressor::new(), Dataset::new(x, y).unwrap(), Context::new());
    kernfit::assess(
        auto.fit_with(&data, &context).unwrap(),
        &auto,
        &data,
        &Validation::default(),
        &context,
    )
    .unwrap()
}

#[test]
fn noise_gets_the_mean_and_no_flattering_error() {
    for (rows, cols) in [(150, 5), (800, 5), (60, 200)] {
        let model = assessed(&normal_matrix(rows, cols, 1), normal_matrix(rows, 1, 2).as_slice());
        let figure = |name| model.metrics().get(name).unwrap();
        assert!(choice(&model).contains("chose the mean"), "{}", choice(&model));
        assert!(figure("cv_rmse") > 0.98 * figure("baseline_rmse"));
    }
}

#[test]
fn a_straight_line_gets_a_linear_model() {
    let (x, mut rng) = (normal_matrix(500, 4, 3), fastrand::Rng::with_seed(4));
    let model = AutoRegressor::new()
        .fit(&x, &each_row(&x, |row| 2.0 * row[0] - row[1] + normal(&mut rng)))
        .unwrap();
    assert!(choice(&model).contains("chose a linear model"), "{}", choice(&model));
    let terms = model.explain(&[1.0, 0.0, 0.0, 0.0]).unwrap().terms;
    assert_close(
        &[terms.iter().find(|term| term.term == "x0").unwrap().share],
        &[2.0],
        0.3,
        "the first column's share",
    );
}

#[test]
fn a_skewed_target_is_predicted_at_its_mean_with_an_honest_error() {
    let (x, queries, mut rng) =
        (normal_matrix(1500, 3, 5), normal_matrix(4000, 3, 6), fastrand::Rng::with_seed(7));
    let median =
        |row: &[f64]| (0.6 * (2.0 * row[0]).sin() + 0.3 * row[1].tanh() * row[2].tanh()).exp();
    let [y, fresh] =
        [&x, &queries].map(|x| each_row(x, |row| median(row) * (0.5 * normal(&mut rng)).exp()));
    let model = assessed(&x, &y);
    let (found, means) =
        (model.predict(&queries).unwrap(), each_row(&queries, |row| median(row) * 0.125f64.exp()));
    assert_close(
        &[found.iter().sum::<f64>() / means.iter().sum::<f64>()],
        &[1.0],
        0.05,
        "the mean, not the median",
    );
    assert!(rmse(&found, &means) < 0.2);
    let figure = |name| model.metrics().get(name).unwrap();
    assert_close(
        &[figure("cv_rmse")],
        &[rmse(&found, &fresh)],
        3.0 * figure("cv_rmse_se"),
        "the reported error",
    );
}

#[test]
fn a_category_of_many_levels_is_learned() {
    let (effects, mut rng) = (normal_matrix(300, 1, 8), fastrand::Rng::with_seed(9));
    let mut draw = |rows: usize| {
        let (levels, x): (Vec<usize>, Vec<f64>) =
            (0..rows).map(|_| (rng.usize(..300), normal(&mut rng))).unzip();
        let truth: Vec<f64> = levels
            .iter()
            .zip(&x)
            .map(|(&level, x)| effects[(level, 0)] + (2.0 * x).sin())
            .collect();
        let shops =
            Categories::from_labels(levels.iter().map(|level| Some(format!("shop {level}"))));
        (Table::new().with("shop", shops).unwrap().with("x", x).unwrap(), truth)
    };
    let ((table, truth), (queries, expected)) = (draw(2400), draw(500));
    let y: Vec<f64> = truth.iter().map(|truth| truth + 0.3 * normal(&mut rng)).collect();
    assert!(
        rmse(&AutoRegressor::new().fit(&table, &y).unwrap().predict(&queries).unwrap(), &expected)
            < 0.2
    );
}

#[test]
fn a_spent_time_budget_still_gives_a_model() {
    let x = normal_matrix(300, 2, 10);
    let y = each_row(&x, |row| row[0] + row[1].sin());
    let model = AutoRegressor::new().time_budget(1e-9).fit(&x, &y).unwrap();
    assert!(
        choice(&model).contains("a linear model") && rmse(&model.predict(&x).unwrap(), &y) < 0.5,
        "{}",
        choice(&model)
    );
}

#[test]
fn intervals_cover_when_rows_fall_into_few_groups() {
    let mut rng = fastrand::Rng::with_seed(11);
    let x = Matrix::from_fn(4000, 1, |_, _| rng.u8(..3).into());
    for effect in [0.0, 2.0] {
        let y = each_row(&x, |row| effect * row[0] + normal(&mut rng));
        let ends = assessed(&Matrix::from_fn(1000, 1, |i, _| x[(i, 0)]), &y[..1000])
            .predict_interval(&x, 0.9)
            .unwrap()
            .values;
        let covered =
            (1000..4000).filter(|&i| (ends[(i, 0)]..ends[(i, 1)]).contains(&y[i])).count();
        assert_close(&[covered as f64 / 3000.0], &[0.9], 0.06, "coverage");
    }
}

#[test]
fn a_count_of_days_behind_a_stronger_column_is_used() {
    let noise = normal_matrix(400, 2, 12);
    let x = Matrix::from_fn(400, 2, |i, j| if j == 0 { noise[(i, 0)] } else { i as f64 });
    let y: Vec<f64> =
        (0..400).map(|i| 10.0 * x[(i, 0)] + x[(i, 1)] / 100.0 + 0.05 * noise[(i, 1)]).collect();
    let model = assessed(&x, &y);
    assert!(model.metrics().get("cv_rmse").unwrap() < 0.06);
    assert!(model.notes().iter().all(|note| !note.message.contains("identifier")));
}

#[test]
fn a_wild_cell_does_not_defeat_it_and_counts_stay_positive() {
    let (mut x, queries) = (normal_matrix(500, 3, 13), normal_matrix(300, 3, 14));
    let truth = |x: &Matrix| each_row(x, |row| (5.0 * row[0]).max(0.0));
    let y = truth(&x);
    x[(3, 0)] = 1e9;
    let found = AutoRegressor::new().fit(&x, &y).unwrap().predict(&queries).unwrap();
    assert!(rmse(&found, &truth(&queries)) < 0.7 && found.iter().all(|&value| value >= 0.0));
}

#[test]
fn few_rows_of_many_columns_do_not_tempt_it_to_a_kernel() {
    let (mut ours, mut ridge) = (0.0, 0.0);
    for seed in 0..4 {
        let (x, queries, mut rng) = (
            normal_matrix(100, 50, seed),
            normal_matrix(500, 50, 20),
            fastrand::Rng::with_seed(seed + 30),
        );
        let [y, fresh] = [&x, &queries]
            .map(|x| each_row(x, |row| row.iter().sum::<f64>() / 7.0 + normal(&mut rng)));
        ours += rmse(&AutoRegressor::new().fit(&x, &y).unwrap().predict(&queries).unwrap(), &fresh);
        ridge +=
            rmse(&kernfit::Ridge::new().fit(&x, &y).unwrap().predict(&queries).unwrap(), &fresh);
    }
    assert!(ours < 1.03 * ridge, "{ours} against {ridge}");
}

#[test]
fn a_choice_that_only_memorises_groups_gives_way() {
    let (groups, noise) = (normal_matrix(30, 3, 15), normal_matrix(300, 3, 16));
    let x = Matrix::from_fn(300, 2, |i, j| groups[(i / 10, j)] + 0.01 * noise[(i, j)]);
    let y: Vec<f64> =
        (0..300).map(|i| x[(i, 0)] + groups[(i / 10, 2)] + 0.05 * noise[(i, 2)]).collect();
    let split =
        kernfit::Split::Groups((0..300).map(|i| f64::from(i / 10)).collect::<Vec<_>>().into());
    let (auto, data, context) =
        (AutoRegressor::new(), Dataset::new(&x, &y).unwrap(), Context::new());
    let model = kernfit::assess(
        auto.fit_with(&data, &context).unwrap(),
        &auto,
        &data,
        &Validation { split, ..Validation::default() },
        &context,
    )
    .unwrap();
    assert_eq!(model.name(), "ridge");
}

#[test]
fn a_noiseless_target_is_followed_closely() {
    let (x, queries) =
        (normal_matrix(200, 1, 17), Matrix::from_fn(50, 1, |i, _| i as f64 / 25.0 - 1.0));
    let truth = |x: &Matrix| each_row(x, |row| row[0] + (3.0 * row[0]).sin());
    assert_close(
        &AutoRegressor::new().fit(&x, &truth(&x)).unwrap().predict(&queries).unwrap(),
        &truth(&queries),
        5e-4,
        "noiseless",
    );
}

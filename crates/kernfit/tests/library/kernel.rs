//! Kernel regression: known answers, and every fast path against direct sums.

use crate::shapes::{SHAPES, Shape, target};
use crate::support::{HOUSE_PRICES, HOUSE_SIZES, assert_close, normal_matrix, shared_columns};
use kernfit::SmoothingKernel::{self, *};
use kernfit::{
    Context, Dataset, Estimator, KernelRegression, Matrix, Model, NoteKind, Quantity, Scale, Table,
};

const KERNELS: [SmoothingKernel; 7] =
    [Gaussian, Laplace, Matern32, Matern52, Epanechnikov, Tricube, Uniform];

fn unscaled(bandwidth: f64) -> KernelRegression {
    KernelRegression::new().bandwidth(bandwidth).scale(Scale::None)
}

fn bandwidths(model: &Model) -> Vec<f64> {
    model.parameters()["bandwidth"]
        .as_object()
        .unwrap()
        .values()
        .map(|value| value.as_f64().unwrap())
        .collect()
}

#[test]
fn houses() {
    let model = KernelRegression::new().bandwidth(300.0).fit(&HOUSE_SIZES, &HOUSE_PRICES).unwrap();
    let explanation = model.explain(&[1100.0]).unwrap();
    assert_eq!(explanation.prediction.round(), 242_825.0);
    let (similarities, weights): (Vec<f64>, Vec<f64>) =
        explanation.rows.iter().map(|row| (row.similarity, row.weight)).unzip();
    assert_close(
        &similarities,
        &[0.945959, 0.945959, 0.411112, 0.011109, 0.001204],
        5e-7,
        "similarities",
    );
    assert_close(&weights, &[0.408561, 0.408561, 0.177560, 0.004798, 0.000520], 5e-7, "weights");
}

#[test]
fn a_bandwidth_is_read_in_the_right_units() {
    let houses = Table::new()
        .with("size", &HOUSE_SIZES)
        .unwrap()
        .with("beds", &[2.0, 2.0, 3.0, 4.0, 4.0])
        .unwrap();
    let refusal =
        |settings: KernelRegression| settings.fit(&houses, &HOUSE_PRICES).unwrap_err().to_string();
    assert!(refusal(KernelRegression::new().bandwidth(300.0)).contains("explicit `scale`"));
    assert!(refusal(KernelRegression::new().bandwidth([("size", 300.0)])).contains("\"beds\""));
    assert!(
        refusal(KernelRegression::new().bandwidth([("sise", 300.0)]))
            .contains("did you mean \"size\"")
    );
    assert!(refusal(unscaled(1.0).gamma(1.0)).contains("only one"));
    let predicted = |settings: KernelRegression| {
        settings.fit(&houses, &HOUSE_PRICES).unwrap().predict(&[1100.0, 3.0]).unwrap()
    };
    assert_eq!(
        predicted(KernelRegression::new().bandwidth([("size", 300.0), ("beds", 1e9)]))[0].round(),
        242_825.0
    );
    let by_range = predicted(KernelRegression::new().bandwidth([("size", 600.0), ("beds", 1.0)]));
    assert_close(
        &predicted(KernelRegression::new().bandwidth(0.5).scale(Scale::Minmax)),
        &by_range,
        1e-6,
        "minmax",
    );
    assert_close(
        &predicted(KernelRegression::new().gamma(2.0).scale(Scale::Minmax)),
        &by_range,
        1e-6,
        "gamma",
    );
}

#[test]
fn far_queries_get_the_nearest_target() {
    for (kernel, degree) in
        KERNELS.into_iter().flat_map(|kernel| [0, 1, 2].map(|degree| (kernel, degree)))
    {
        let model = unscaled(0.01)
            .kernel(kernel)
            .degree(degree)
            .fit(&[0.0, 1.0, 2.0], &[1.0, 2.0, 3.0])
            .unwrap();
        let found = model.predict(&[10.0, -1e6, 1e12]).unwrap();
        assert_close(&found, &[3.0, 1.0, 3.0], 1e-12, &format!("{kernel:?}, degree {degree}"));
        assert_eq!(
            found.notes.iter().all(|note| note.kind == kernfit::NoteKind::Insight),
            degree == 0 && !matches!(kernel, Epanechnikov | Tricube | Uniform)
        );
    }
    assert_eq!(
        unscaled(0.1).fit(&[0.0, 1.0, 2.0], &[1.0, 2.0, 3.0]).unwrap().predict(&[10.0]).unwrap()[0],
        3.0
    );
}

/// The weighted mean as it is defined, taken relative to the nearest row.
fn plain_mean(
    kernel: SmoothingKernel,
    x: &Matrix,
    y: &[f64],
    weights: &[f64],
    query: &[f64],
    bandwidth: f64,
) -> Option<f64> {
    let distance = |row: usize| {
        x.row(row).iter().zip(query).map(|(a, b)| ((a - b) / bandwidth).powi(2)).sum::<f64>().sqrt()
    };
    let nearest = (0..x.rows()).map(distance).fold(f64::INFINITY, f64::min);
    let matern = |r: f64, rate: f64, square: f64| {
        (1.0 + rate * r + square * r * r) * (rate * (nearest - r)).exp()
    };
    let similarity = |r: f64| match kernel {
        Gaussian | Rbf => ((nearest - r) * (nearest + r) / 2.0).exp(),
        Laplace => (nearest - r).exp(),
        Matern32 => matern(r, 3f64.sqrt(), 0.0),
        Matern52 => matern(r, 5f64.sqrt(), 5.0 / 3.0),
        Epanechnikov => (1.0 - r * r).max(0.0),
        Tricube => (1.0 - r.powi(3)).max(0.0).powi(3),
        Uniform => f64::from(r <= 1.0),
    };
    let parts = (0..x.rows()).map(|row| (weights[row] * similarity(distance(row)), y[row]));
    let (total, sum) =
        parts.fold((0.0, 0.0), |(total, sum), (weight, y)| (total + weight, sum + weight * y));
    (total > 0.0).then(|| sum / total)
}

#[test]
fn tiles_agree_with_the_definition() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (seed, (shape, cols)) in
        (0..).zip(SHAPES.into_iter().flat_map(|shape| [1, 4, 13, 40].map(|cols| (shape, cols))))
    {
        let (x, mut queries) =
            (shape.draw(rng.usize(700..1500), cols, seed), shape.draw(150, cols, seed + 100));
        queries.row_mut(0).copy_from_slice(x.row(5));
        let (y, weights): (_, Vec<f64>) =
            (target(&x, seed), (0..x.rows()).map(|_| 0.1 + rng.f64()).collect());
        let data = Dataset::new(&x, &y).unwrap().with_weights(&weights).unwrap();
        for (kernel, bits) in
            KERNELS.into_iter().flat_map(|kernel| [512, 256, 128].map(|bits| (kernel, bits)))
        {
            let (bandwidth, tol) =
                (10f64.powf(6.0 * rng.f64() - 3.0), if rng.bool() { 1e-9 } else { 0.0 });
            let context = Context::new().vector_bits(bits);
            let model =
                unscaled(bandwidth).kernel(kernel).tol(tol).fit_with(&data, &context).unwrap();
            let found = model.compute(Quantity::Prediction, &(&queries).into(), &context).unwrap();
            for query in (0..150).step_by(21) {
                let what = format!(
                    "{shape:?} in {cols} columns, {kernel:?} {bandwidth}, tol {tol}, {bits} bits"
                );
                let expected = plain_mean(kernel, &x, &y, &weights, queries.row(query), bandwidth);
                expected.into_iter().for_each(|expected| {
                    assert_close(&[found[query]], &[expected], 3.0 * tol + 3e-11, &what)
                });
            }
        }
    }
}

/// Checks a large batch, which takes the fast paths, against direct sums for some of it and its extremes.
fn check_fast_paths(
    shape: Shape,
    cols: usize,
    settings: KernelRegression,
    tol: f64,
    context: &Context,
    seed: u64,
) {
    let (rows, count) = [(6000, 4500), (12_000, 8500), (60_000, 3500)][cols - 1];
    let (x, mut queries) = (shape.draw(rows, cols, seed), shape.draw(count, cols, seed + 1000));
    // Some go out into the tails, and into the gaps between rows.
    let nudges = normal_matrix(60, cols, seed);
    (0..60)
        .for_each(|i| (0..cols).for_each(|j| queries[(i, j)] += nudges[(i, j)] * 0.1 * i as f64));
    let y = target(&x, seed);
    let range =
        y.iter().copied().fold(f64::MIN, f64::max) - y.iter().copied().fold(f64::MAX, f64::min);
    let predict = |tol: f64, queries: &Matrix| {
        settings
            .clone()
            .tol(tol)
            .fit(&x, &y)
            .unwrap()
            .compute(Quantity::Prediction, &queries.into(), context)
            .unwrap()
    };
    let expected = predict(0.0, &Matrix::from_fn(160, cols, |i, j| queries[(i, j)]));
    assert_close(
        &predict(tol, &queries)[..160],
        &expected,
        tol * range,
        &format!("{shape:?} in {cols} columns, tol {tol}, {settings:?}"),
    );
}

#[test]
fn fast_paths_keep_their_tolerance() {
    let rounds = std::env::var("KERNFIT_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let mut rng = fastrand::Rng::with_seed(2);
    for (shape, cols) in SHAPES
        .repeat(rounds)
        .into_iter()
        .flat_map(|shape| [1, 1, 1, 2, 2, 3].map(|cols| (shape, cols)))
    {
        for kernel in [Gaussian, KERNELS[rng.usize(1..7)]] {
            let settings = unscaled(10f64.powf(if rng.bool() {
                6.0 * rng.f64() - 3.0
            } else {
                2.0 * rng.f64() - 1.5
            }))
            .kernel(kernel)
            .degree(rng.usize(..3));
            let context = Context::new().vector_bits([512, 512, 256][rng.usize(..3)]);
            check_fast_paths(
                shape,
                cols,
                settings,
                [1e-9, 1e-9, 1e-5][rng.usize(..3)],
                &context,
                rng.u64(..1000),
            );
        }
    }
}

#[test]
fn a_local_quadratic_recovers_a_quadratic_and_its_slopes() {
    let mut rng = fastrand::Rng::with_seed(3);
    let x = Matrix::from_fn(3000, 2, |_, j| [1000.0, 0.01][j] * rng.f64());
    let queries =
        Matrix::from_fn(600, 2, |i, j| [1000.0, 0.01][j] * if i == 0 { 0.0 } else { rng.f64() });
    let quadratic = |x: &Matrix| {
        (0..x.rows())
            .map(|i| (x[(i, 0)] / 1000.0, x[(i, 1)] * 100.0))
            .map(|(a, b)| 1.0 + a - 2.0 * a * a + a * b + b * b)
            .collect::<Vec<_>>()
    };
    for kernel in KERNELS {
        let model = KernelRegression::new()
            .kernel(kernel)
            .degree(2)
            .bandwidth([("0", 300.0), ("1", 0.003)])
            .fit(&x, &quadratic(&x))
            .unwrap();
        assert_close(
            &model.predict(&queries).unwrap(),
            &quadratic(&queries),
            3e-9,
            &format!("{kernel:?}"),
        );
        let slopes =
            model.compute(Quantity::Slope, &(&queries).into(), &Context::new()).unwrap().values;
        for i in 0..600 {
            let (a, b) = (queries[(i, 0)] / 1000.0, queries[(i, 1)] * 100.0);
            assert_close(
                &[slopes[(i, 0)] * 1000.0, slopes[(i, 1)] / 100.0],
                &[1.0 - 4.0 * a + b, a + 2.0 * b],
                1e-7,
                "slopes",
            );
        }
        let explanation = model.explain(queries.row(1)).unwrap();
        assert_close(
            &[explanation.rows.iter().map(|row| row.weight * row.target).sum()],
            &[explanation.prediction],
            1e-8,
            "weights",
        );
    }
}

#[test]
fn too_few_positions_lower_the_degree_with_a_note() {
    let model = unscaled(1.0).degree(2).fit(&[0.0, 0.0, 1.0, 1.0], &[1.0, 3.0, 5.0, 7.0]).unwrap();
    let found = model.predict(&[0.25]).unwrap();
    assert_close(&found, &[3.0], 1e-12, "the line through the two means");
    assert!(found.notes[0].message.contains("lower degree"));
}

#[test]
fn tuning_scores_are_plain_leave_one_out() {
    for (seed, (shape, kernel)) in (0..).zip(SHAPES.into_iter().zip([
        Gaussian,
        Laplace,
        Matern32,
        Epanechnikov,
        Matern52,
        Gaussian,
    ])) {
        let x = shape.draw(200, 2, seed);
        let y = target(&x, seed);
        let model = KernelRegression::new()
            .kernel(kernel)
            .scale(Scale::None)
            .bandwidth([0.9, 3.0])
            .fit(&x, &y)
            .unwrap();
        for &(multiple, found) in &model.tuning_curve().unwrap().points {
            let error = |row: usize| {
                let others = Matrix::from_fn(199, 2, |i, j| x[(i + usize::from(i >= row), j)]);
                let targets = [&y[..row], &y[row + 1..]].concat();
                plain_mean(
                    kernel,
                    &others,
                    &targets,
                    &[1.0; 199],
                    x.row(row),
                    multiple * bandwidths(&model)[0],
                )
                .unwrap()
                    - y[row]
            };
            assert_close(
                &[found],
                &[((0..200).map(|row| error(row).powi(2)).sum::<f64>() / 200.0).sqrt()],
                1e-7,
                &format!("{shape:?}"),
            );
        }
    }
}

#[test]
fn a_noiseless_target_keeps_a_positive_bandwidth() {
    let x: Vec<f64> = (0..10).map(f64::from).collect();
    let model =
        KernelRegression::new().fit(&x, &x.iter().map(|x| x * x).collect::<Vec<_>>()).unwrap();
    assert!(bandwidths(&model)[0] > 0.01);
    assert!(model.notes().iter().any(|note| note.kind == NoteKind::Tuning));
}

#[test]
fn repeated_rows_do_not_change_the_bandwidth() {
    let made_up = Shape::Gaussian.draw(150, 1, 4);
    let tables = [
        Some(vec![made_up.as_slice().to_vec(), target(&made_up, 4)]),
        shared_columns("real/mcycle.csv", &["times", "accel"]),
    ];
    for (columns, degree) in
        tables.iter().flatten().flat_map(|columns| [(columns, 0), (columns, 1)])
    {
        let chosen = |times: usize| {
            bandwidths(
                &KernelRegression::new()
                    .degree(degree)
                    .fit(&columns[0].repeat(times), &columns[1].repeat(times))
                    .unwrap(),
            )
        };
        assert_close(&chosen(2), &chosen(1), 1e-6 * chosen(1)[0], "doubled rows");
    }
}

#[test]
fn coin_flips_are_averaged() {
    let mut rng = fastrand::Rng::with_seed(1);
    let x: Vec<f64> = (0..3000).map(|_| rng.u8(..3).into()).collect();
    let y: Vec<f64> = x.iter().map(|x| x + f64::from(rng.bool())).collect();
    assert_close(
        &KernelRegression::new().fit(&x, &y).unwrap().predict(&[0.0, 1.0, 2.0]).unwrap(),
        &[0.5, 1.5, 2.5],
        0.06,
        "kernel",
    );
}

#[test]
fn irrelevant_columns_are_smoothed_away() {
    let (x, mut rng) = (normal_matrix(3, 800, 5), fastrand::Rng::with_seed(6));
    let mut labels = || (0..800).map(|_| ["a", "b", "c"][rng.usize(..3)]).collect::<Vec<_>>();
    let (useful, useless) = (labels(), labels());
    let y: Vec<f64> = (0..800)
        .map(|i| (2.0 * x[(0, i)]).sin() + f64::from(useful[i] == "b") + 0.2 * x[(2, i)])
        .collect();
    let table = Table::new()
        .with("signal", x.row(0))
        .unwrap()
        .with("noise", x.row(1))
        .unwrap()
        .with("useful", useful)
        .unwrap()
        .with("useless", useless)
        .unwrap();
    for kernel in KERNELS {
        let found = bandwidths(&KernelRegression::new().kernel(kernel).fit(&table, &y).unwrap());
        assert!(
            found.len() == 4 && found[1] > 8.0 * found[0] && found[3] > 1.5 * found[2],
            "{kernel:?}: {found:?}"
        );
    }
}

#[test]
fn a_wild_cell_does_not_hide_its_column() {
    let (mut x, queries) = (normal_matrix(500, 2, 7), normal_matrix(200, 2, 8));
    let truth = |x: &Matrix| {
        (0..x.rows()).map(|i| (2.0 * x[(i, 0)]).sin() + 0.3 * x[(i, 1)]).collect::<Vec<_>>()
    };
    let y = truth(&x);
    x[(0, 0)] = 999_999.0;
    let found = KernelRegression::new().fit(&x, &y).unwrap().predict(&queries).unwrap();
    assert!(
        found.iter().zip(truth(&queries)).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / 200.0
            < 0.15f64.powi(2)
    );
}

#[test]
fn a_lone_column_with_a_gap_keeps_its_own_units() {
    let (sizes, y) =
        ([1000.0, 1200.0, 1500.0, 2000.0, 2200.0, f64::NAN], [2.0, 2.5, 3.2, 4.0, 4.5, 90.0]);
    let expected = KernelRegression::new()
        .bandwidth([("0", 300.0)])
        .fit(&sizes, &y)
        .unwrap()
        .predict(&[1580.0])
        .unwrap();
    for unit in [1.0, 1e-3] {
        let model = KernelRegression::new()
            .bandwidth(300.0 * unit)
            .fit(&sizes.map(|size| size * unit), &y)
            .unwrap();
        assert_close(&model.predict(&[1580.0 * unit]).unwrap(), &expected, 1e-9, "one number");
    }
}

#[test]
fn a_heavy_row_out_of_reach_counts_for_nothing() {
    let (x, y) = ([0.0, 1.0, 40.0], [0.0, 0.0, 1.0]);
    let data = Dataset::new(&x, &y).unwrap().with_weights(&[1e-200, 1e-200, 1.0]).unwrap();
    let model = unscaled(1.0).fit_with(&data, &Context::new()).unwrap();
    assert_close(&model.predict(&[0.0; 8]).unwrap(), &[0.0; 8], 1e-9, "eight queries");
}

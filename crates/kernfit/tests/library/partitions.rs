//! Rows that stay in shards predict as they do in one place, however they are divided.

use crate::support::{assert_close, normal, parameters};
use kernfit::cluster::{self, Partitions, Shard};
use kernfit::{Context, Dataset, Matrix, Model, Predictions, Table, catalogue};
use serde_json::{Value, json};

type Merge<'a> = &'a dyn Fn(&[&[u8]]) -> kernfit::Result<Vec<u8>>;

/// Merges in a lopsided tree.
fn merged(parts: &[Vec<u8>], merge: Merge<'_>) -> Vec<u8> {
    if let [only] = parts {
        return only.clone();
    }
    let (first, rest) = parts.split_at(parts.len().div_ceil(3));
    merge(&[&merged(first, merge), &merged(rest, merge)]).unwrap()
}

fn on_partitions(name: &str, settings: Value, parts: &[Dataset<'_>], x: &Table<'_>) -> Predictions {
    let context = Context::new();
    let run = |request: &[u8]| {
        let replies = parts.iter().map(|part| cluster::absorb(request, part, &context).unwrap());
        Ok(merged(&replies.collect::<Vec<_>>(), &|replies| cluster::merge(replies, &context)))
    };
    let estimator = catalogue::find(name).unwrap().estimator(parameters(settings)).unwrap();
    let source = Partitions::new(parts[0].select_rows(&[]), &run);
    let model = estimator.fit_with(&source, &context).unwrap();
    let model = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    if !model.is_spread() {
        return model.predict(x).unwrap();
    }
    let queries = cluster::queries(&model, x, &context).unwrap();
    let find = |part| {
        let moved = Shard::new(&model, part, &context).unwrap().to_bytes().unwrap();
        Shard::from_bytes(&moved).unwrap().find(&queries, &context).unwrap()
    };
    let findings = merged(&parts.iter().map(find).collect::<Vec<_>>(), &cluster::merge_findings);
    cluster::predictions(&model, x, &findings, &context).unwrap()
}

/// Rows on a coarse grid, which is full of ties, or anywhere; and queries among them and far away.
fn check(seed: u64, rows: usize, cols: usize, name: &str, settings: Value, tolerance: f64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let coarse = rng.bool();
    let mut points = |count, reach: &dyn Fn(usize) -> f64| {
        let place = |value: f64| if coarse { (4.0 * value).round() / 10.0 } else { value };
        Matrix::from_fn(count, cols, |i, _| place(reach(i) * normal(&mut rng)))
    };
    let (x, queries) = (points(rows, &|_| 1.0), points(60, &|i| if i < 50 { 1.0 } else { 40.0 }));
    let y: Vec<f64> = (0..rows).map(|i| (x[(i, 0)].sin() + rng.f64()).clamp(-0.5, 1.5)).collect();
    let weights: Vec<f64> = (0..rows).map(|i| ((i + 1) % 4) as f64).collect();
    let data = Dataset::new(x.view(), &y).unwrap().with_weights(&weights).unwrap();

    let mut order: Vec<usize> = (0..rows).collect();
    if rng.bool() {
        order.sort_by(|&a, &b| x[(a, 0)].total_cmp(&x[(b, 0)]));
    }
    let mut cuts: Vec<usize> = (0..5).map(|_| rng.usize(..rows)).chain([0, 0, rows]).collect();
    cuts.sort_unstable();
    let parts: Vec<_> =
        cuts.windows(2).map(|cut| data.select_rows(&order[cut[0]..cut[1]])).collect();

    let estimator = catalogue::find(name).unwrap().estimator(parameters(settings.clone())).unwrap();
    let expected =
        estimator.fit_with(&data, &Context::new()).unwrap().predict(queries.view()).unwrap();
    let what = format!("seed {seed}, {name} {settings}");
    let found = on_partitions(name, settings, &parts, &queries.view().into());
    assert_close(&found, &expected, tolerance, &what);
    assert_eq!(found.notes, expected.notes, "{what}");
}

#[test]
fn neighbours() {
    let mut rng = fastrand::Rng::with_seed(0);
    for seed in 0..120 {
        let settings = json!({
            "n_neighbors": rng.choice([1, 2, 7, 45]),
            "weights": rng.choice(["uniform", "distance"]),
            "aggregate": rng.choice(["mean", "median"]),
            "metric": rng.choice(["euclidean", "manhattan"]),
            "scale": rng.choice(["none", "standard"]),
        });
        check(seed, rng.choice([60, 900]).unwrap(), rng.usize(1..5), "knn", settings, 1e-12);
    }
}

#[test]
fn kernel_sums() {
    let mut rng = fastrand::Rng::with_seed(1);
    for seed in 0..120 {
        let settings = json!({
            "kernel": rng.choice(["gaussian", "laplace", "matern52", "epanechnikov", "uniform"]),
            "bandwidth": rng.choice([0.02, 0.3, 2.0]),
            "degree": rng.usize(..3),
            "tol": rng.choice([0.0, 1e-9]),
            "scale": "none",
        });
        check(seed, rng.choice([60, 3000]).unwrap(), rng.usize(1..4), "kernel", settings, 4e-9);
    }
}

#[test]
fn more_columns_than_rows() {
    for (name, settings) in
        [("linear", json!({})), ("ridge", json!({})), ("ridge", json!({"alpha": 3}))]
    {
        check(0, 60, 230, name, settings, 1e-8);
    }
}

#[test]
fn descent_on_the_absolute_error_converges_alike() {
    check(0, 500, 3, "descent", json!({"loss": "absolute", "tol": 1e-10}), 1e-6);
}

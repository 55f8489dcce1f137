//! Exact nearest neighbours: the same rows and the same bits as on the processor.

use crate::support::{Gpu, compute, fit, mapped, targets, uniform};
use kernfit::Quantity::{Neighbors, Prediction};
use kernfit::{Context, Matrix};
use serde_json::json;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Compares both metrics, and gives the number of times that a query's candidates outgrew their room.
#[track_caller]
fn same_neighbours(gpu: &Arc<Gpu>, x: &Matrix, at: &Matrix, k: usize) -> usize {
    for metric in ["euclidean", "manhattan"] {
        let parameters =
            json!({"n_neighbors": k, "metric": metric, "scale": "none", "weights": "distance"});
        let model = fit("knn", &parameters, x, &uniform(x.rows(), 1, 0), &Context::new());
        gpu.agrees(&model, Neighbors(k), at, 0.0);
        gpu.agrees(&model, Prediction, at, 1e-14);
    }
    gpu.spills.swap(0, Relaxed)
}

#[test]
fn any_shape_gives_the_same_neighbours_at_the_first_try() {
    let Some(gpu) = Gpu::shared() else { return };
    for (rows, cols, queries, k) in [
        (1, 1, 1, 1),
        (45, 3, 7, 45),
        (20_001, 2, 700, 1),
        (9001, 19, 130, 10),
        (3003, 64, 50, 300),
    ] {
        let (x, at) = (uniform(rows, cols, 1), uniform(queries, cols, 2));
        assert_eq!(same_neighbours(&gpu, &x, &at, k), 0, "{rows} × {cols}");
    }
}

#[test]
fn offsets_units_and_outliers_change_nothing() {
    let Some(gpu) = Gpu::shared() else { return };
    let (x, at) = (uniform(3000, 5, 3), uniform(200, 5, 4));
    for (offset, unit) in [(1e9, 1.0), (0.0, 1e-90), (0.0, 1e90)] {
        let moved = |x| mapped(x, |_, value| offset + unit * value);
        assert_eq!(same_neighbours(&gpu, &moved(&x), &moved(&at), 5), 0);
    }
    let outlying = |x| mapped(x, |i, value| if i % 97 == 0 { 1e60 * value } else { value });
    same_neighbours(&gpu, &outlying(&x), &outlying(&at), 5);
}

#[test]
fn what_single_precision_cannot_tell_apart_is_still_exact() {
    let Some(gpu) = Gpu::shared() else { return };
    // Tight clusters far apart, which fit the larger room and then do not.
    for rows in [3000, 9000] {
        let clustered =
            |rows, seed| mapped(&uniform(rows, 6, seed), |i, value| 1e8 * (i % 3) as f64 + value);
        assert!(same_neighbours(&gpu, &clustered(rows, 5), &clustered(90, 6), 4) > 0);
    }
}

#[test]
fn ties_on_a_lattice_are_shared_alike() {
    let Some(gpu) = Gpu::shared() else { return };
    let lattice =
        |rows, seed| mapped(&uniform(rows, 9, seed), |_, value| (3.0 * value).floor() / 10.0);
    same_neighbours(&gpu, &lattice(5000, 7), &lattice(200, 8), 12);
}

#[test]
fn tuning_finds_the_same_k() {
    let Some(gpu) = Gpu::shared() else { return };
    let x = uniform(1200, 3, 9);
    let (y, parameters) = (targets(&x, 1), json!({"scale": "none"}));
    let expected = fit("knn", &parameters, &x, &y, &Context::new());
    let found = gpu.run(|context| fit("knn", &parameters, &x, &y, context));
    assert_eq!(found.parameters(), expected.parameters());
    assert_eq!(
        gpu.compute(&found, Prediction, &x),
        compute(&expected, Prediction, &x, &Context::new())
    );
}

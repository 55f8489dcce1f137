//! The problem is convex, so a fit is right if it meets the conditions for an optimum. They are checked
//! here from the attributes and the kernels' definitions alone.

use super::{attribute, fit, fit_within, kernels, plain_kernel, wavy};
use crate::support::assert_close;
use kernfit::{Context, Dataset, ErrorKind, Matrix, Model, NoteKind, Progress};
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// The worst violation by a regression, or by a classifier of targets that are ±1.
fn violation(model: &Model, settings: &Value, x: &Matrix, y: &[f64], weights: &[f64]) -> f64 {
    let support: Vec<usize> = attribute(model, "support").iter().map(|&row| row as usize).collect();
    let (duals, intercept) = (attribute(model, "dual_coef"), attribute(model, "intercept")[0]);
    let (c, epsilon) = (settings["C"].as_f64().unwrap(), settings["epsilon"].as_f64());
    assert!(duals.iter().sum::<f64>().abs() < 1e-9 * c);
    let mut betas = vec![0.0; y.len()];
    support.iter().zip(&duals).for_each(|(&row, &dual)| betas[row] = dual);
    let at_row = |i: usize| {
        let term = |(&j, dual): (&usize, &f64)| dual * plain_kernel(settings, x.row(i), x.row(j));
        let residual = y[i] - intercept - support.iter().zip(&duals).map(term).sum::<f64>();
        let (beta, bound, tube) = (betas[i], c * weights[i], epsilon.unwrap_or(0.0));
        let upper = if epsilon.is_some() || y[i] > 0.0 { bound } else { 0.0 };
        let lower = if epsilon.is_some() || y[i] < 0.0 { -bound } else { 0.0 };
        let slack = 1e-12 * bound;
        assert!(beta >= lower - slack && beta <= upper + slack);
        let rise = residual - if beta < 0.0 { -tube } else { tube };
        let fall = if beta > 0.0 { tube } else { -tube } - residual;
        f64::max(
            if beta < upper - slack { rise } else { 0.0 },
            if beta > lower + slack { fall } else { 0.0 },
        )
    };
    (0..y.len()).map(at_row).fold(0.0, f64::max)
}

#[test]
fn small_problems_of_every_kind_are_solved_exactly() {
    let mut rng = fastrand::Rng::with_seed(1);
    for seed in 0..40 {
        let (mut x, mut y) = wavy(rng.usize(4..150), rng.usize(1..6), seed);
        // Coarse values make copies, and rows that differ only in their targets.
        if seed % 3 == 0 {
            x.as_mut_slice().iter_mut().chain(&mut y).for_each(|value| *value = value.round());
        }
        let weights: Vec<f64> = y.iter().map(|_| [1.0, 0.25, 3.0][rng.usize(..3)]).collect();
        let c = 10f64.powi(rng.i32(-2..4));
        let (name, more) = if seed % 2 == 0 {
            ("svr", json!({"C": c, "epsilon": 0.1 * f64::from(rng.u8(..3))}))
        } else {
            y.iter_mut().for_each(|y| *y = 1f64.copysign(*y));
            (y[0], y[1]) = (-1.0, 1.0);
            ("svc", json!({"C": c}))
        };
        let context = Context::new().vector_bits([512, 256, 128][rng.usize(..3)]);
        let data = Dataset::new(&x, &y).unwrap().with_weights(&weights).unwrap();
        for settings in kernels(1.5, &more) {
            let model = fit_within(name, settings.clone(), &data, &context);
            let worst = violation(&model, &settings, &x, &y, &weights);
            assert!(worst < 1e-7 && model.notes().is_empty(), "{seed}, {settings}: {worst:e}");
        }
    }
}

#[test]
fn problems_of_many_working_sets_reach_the_tolerance() {
    let (x, y) = wavy(3500, 4, 1);
    for settings in kernels(1.0, &json!({"C": 3.0, "epsilon": 0.1, "tol": 1e-4})) {
        let worst =
            violation(&fit("svr", settings.clone(), &x, &y), &settings, &x, &y, &[1.0; 3500]);
        assert!(worst < 1e-4, "{settings}: {worst:e}");
    }
}

#[test]
fn a_cache_of_any_size_gives_the_optimum() {
    let (x, y) = wavy(2200, 80, 2);
    // The cache's rounding serves for the first tolerance, and is too coarse for the second.
    for (tol, context) in [
        (1e-4, Context::new()),
        (1e-9, Context::new()),
        (1e-6, Context::new().memory_limit(28 << 20)),
    ] {
        let settings = &kernels(11.0, &json!({"C": 10.0, "epsilon": 0.1, "tol": tol}))[0];
        let model = fit_within("svr", settings.clone(), &Dataset::new(&x, &y).unwrap(), &context);
        assert!(violation(&model, settings, &x, &y, &[1.0; 2200]) < tol, "{tol}");
    }
}

#[test]
fn columns_of_very_different_sizes_do_not_stall_a_linear_kernel() {
    let (mut x, y) = wavy(1500, 3, 3);
    (0..1500).for_each(|i| x[(i, 1)] *= 1e4);
    let settings = json!({"kernel": "linear", "scale": "none", "C": 10.0, "epsilon": 0.1});
    let model = fit("svr", settings.clone(), &x, &y);
    assert!(violation(&model, &settings, &x, &y, &[1.0; 1500]) < 1e-3);
    assert_eq!(model.notes(), []);
}

#[test]
fn a_precomputed_kernel_gives_the_same_machine() {
    let ((x, y), (queries, _)) = (wavy(90, 2, 4), wavy(20, 2, 5));
    let settings = &kernels(1.0, &json!({}))[0];
    let against_x = |rows: &Matrix| {
        Matrix::from_fn(rows.rows(), 90, |i, j| plain_kernel(settings, rows.row(i), x.row(j)))
    };
    let tabled = fit("svr", json!({"kernel": "precomputed"}), &against_x(&x), &y);
    let mut settings = settings.clone();
    for name in ["C", "epsilon"] {
        settings[name] = tabled.parameters()[name].clone();
    }
    let expected = fit("svr", settings, &x, &y).predict(&queries).unwrap();
    assert_close(&tabled.predict(&against_x(&queries)).unwrap(), &expected, 1e-8, "precomputed");
}

#[test]
fn an_invalid_kernel_is_noted() {
    let (x, y) = wavy(300, 3, 8);
    let product = |i, j| x.row(i).iter().zip(x.row(j)).map(|(a, b)| a * b).sum::<f64>();
    let table = Matrix::from_fn(300, 300, |i, j| product(i, j).tanh());
    let model = fit("svr", json!({"kernel": "precomputed", "C": 10.0, "epsilon": 0.1}), &table, &y);
    assert!(model.notes()[0].message.contains("not positive semi-definite"));
}

#[test]
fn a_run_that_is_cut_short_says_so() {
    let (x, y) = wavy(300, 3, 6);
    let model =
        fit("svr", json!({"C": 100.0, "epsilon": 0.01, "gamma": 1.0, "max_iter": 50}), &x, &y);
    assert_eq!(attribute(&model, "n_iter"), [50.0]);
    let note = &model.notes()[0];
    assert!(note.kind == NoteKind::Convergence && note.message.contains("`max_iter`"), "{note}");
}

#[test]
fn a_run_can_be_interrupted_midway() {
    /// Raises the flag at its hundredth report.
    struct Impatient(AtomicUsize, Arc<AtomicBool>);
    impl Progress for Impatient {
        fn stage(&self, _: &str) {}
        fn advance(&self, _: usize, _: usize) {
            self.1.fetch_or(self.0.fetch_add(1, Relaxed) == 100, Relaxed);
        }
    }
    let ((x, y), flag) = (wavy(5000, 5, 7), Arc::new(AtomicBool::new(false)));
    let context =
        Context::new().cancel_flag(flag.clone()).progress(Arc::new(Impatient(0.into(), flag)));
    let svr = kernfit::SVR::new().c(1000.0).epsilon(0.0).gamma(0.5);
    let stopped = kernfit::Estimator::fit_with(&svr, &Dataset::new(&x, &y).unwrap(), &context);
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn a_run_that_rounding_halts_ends_soon() {
    // The one heavy row sets the scale, so the kernel's values for the others are vast.
    let weights = [1e12, 1.0, 1.0, 1.0, 1.0];
    for seed in 0..12 {
        let (line, y) = wavy(5, 1, seed);
        let x = Matrix::from_fn(5, 4, |i, _| line[(i, 0)]);
        let data = Dataset::new(&x, &y).unwrap().with_weights(&weights).unwrap();
        let model = fit_within("svr", json!({"kernel": "polynomial"}), &data, &Context::new());
        assert!(attribute(&model, "n_iter")[0] < 1e6, "{seed}: {:?}", model.notes());
    }
}

//! `rust-ml-peer JOB FOLDER COLUMNS`: linfa and smartcore, as their documentation shows them.
//! The settings are those of `benchmarks/jobs/rust_crates.py`.

#[path = "../../timed.rs"]
mod timed;

use linfa::prelude::{Dataset, Fit, Predict};
use linfa_nn::{KdTree, NearestNeighbour, distance::L2Dist};
use ndarray::{Array1, Array2};
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linear::linear_regression::LinearRegression;
use smartcore::neighbors::knn_regressor::{KNNRegressor, KNNRegressorParameters};
use smartcore::svm::Kernels;
use smartcore::svm::svr::{SVR, SVRParameters};
use timed::{Case, Outcome};

const K: usize = 10;
const COST: f64 = 1.0;
const EPSILON: f64 = 0.1;

fn with_linfa(job: &str, case: &Case) -> Outcome<Vec<f64>> {
    let rows = |values: &[f64]| {
        Array2::from_shape_vec((values.len() / case.columns, case.columns), values.to_vec())
    };
    let (data, queries) =
        (Dataset::new(rows(&case.x)?, Array1::from(case.y.clone())), rows(&case.queries)?);
    match job {
        "linear" => {
            Ok(linfa_linear::LinearRegression::new().fit(&data)?.predict(&queries).to_vec())
        }
        "svr" => {
            let settings =
                linfa_svm::Svm::<f64, f64>::params().c_svr(COST, Some(EPSILON)).eps(1e-3);
            Ok(settings.gaussian_kernel(case.columns as f64).fit(&data)?.predict(&queries).to_vec())
        }
        _ => {
            let tree = KdTree::new().from_batch(&data.records, L2Dist)?;
            let mean = |query| {
                Ok(tree.k_nearest(query, K)?.iter().map(|found| case.y[found.1]).sum::<f64>()
                    / K as f64)
            };
            queries.rows().into_iter().map(mean).collect()
        }
    }
}

fn with_smartcore(job: &str, case: &Case) -> Outcome<Vec<f64>> {
    let rows = |values: &[f64]| {
        DenseMatrix::new(values.len() / case.columns, case.columns, values.to_vec(), false)
    };
    let (x, queries) = (rows(&case.x)?, rows(&case.queries)?);
    Ok(match job {
        "linear" => LinearRegression::fit(&x, &case.y, Default::default())?.predict(&queries)?,
        "svr" => {
            let kernel = Kernels::rbf().with_gamma(1.0 / case.columns as f64);
            let settings =
                SVRParameters::default().with_c(COST).with_eps(EPSILON).with_kernel(kernel);
            SVR::fit(&x, &case.y, &settings)?.predict(&queries)?
        }
        _ => KNNRegressor::fit(&x, &case.y, KNNRegressorParameters::default().with_k(K))?
            .predict(&queries)?,
    })
}

fn main() -> Outcome<()> {
    timed::main(|job, case| match job.split_once('-') {
        Some(("linfa", job)) => with_linfa(job, case),
        Some(("smartcore", job)) => with_smartcore(job, case),
        _ => Err("a job is linfa-NAME or smartcore-NAME".into()),
    })
}

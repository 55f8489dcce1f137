//! Blocks, sharing the card, and stopping.

use crate::support::{Gpu, fit, open, targets, uniform};
use kernfit::Quantity::{Neighbors, Prediction};
use kernfit::backend::{
    Crowd, DeviceCopy, Line, Packed, Pairing, Profile, Reduction, Response, Sums,
};
use kernfit::{Backend, Context, ErrorKind, Matrix};
use kernfit_gpu::Driver;
use serde_json::json;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

#[test]
fn rows_and_queries_larger_than_the_card_go_in_blocks() {
    // The points alone take 160 kB.
    let Some(gpu) = open(Some(100_000)).map(Gpu::over) else { return };
    let (x, at) = (uniform(5000, 4, 1), uniform(700, 4, 2));
    let y = targets(&x, 1);
    let smoother = fit(
        "kernel",
        &json!({"bandwidth": 0.3, "scale": "standard", "tol": 0}),
        &x,
        &y,
        &Context::new(),
    );
    let neighbours = fit("knn", &json!({"n_neighbors": 7}), &x, &y, &Context::new());
    // The second time, some blocks are on the card already.
    for _ in 0..2 {
        gpu.agrees(&smoother, Prediction, &at, 1e-10);
        gpu.agrees(&neighbours, Neighbors(7), &at, 0.0);
    }
}

/// The sum of `value` over 32 points that lie on the query. The values are kept at `copy`.
fn total(
    backend: &dyn Backend,
    value: f64,
    copy: &DeviceCopy,
    context: &Context,
) -> kernfit::Result<f64> {
    let (query, points) = (Matrix::zeros(1, 1), DeviceCopy::default());
    let job = Sums {
        points: Packed { numbers: &[0.0; 32], rows: 32, cols: 1, copy: &points },
        values: Packed { numbers: &[value; 32], rows: 32, cols: 1, copy },
        factors: &[1.0],
        pairing: Pairing::Distance {
            profile: Profile::Gaussian,
            response: Response::Similarity,
            shifts: &[0.0],
        },
        reduction: Reduction::Lines {
            lines: &[Line { value: 0, term: [None; 2], length: 1 }],
            terms: &[[None; 2]],
        },
        queries: query.view(),
        excluded: None,
        crowds: &[Crowd {
            queries: vec![0],
            centre: vec![0.0],
            radius: 0.0,
            points: vec![0..32; 1],
        }],
    };
    Ok(backend.sums(&job, context)?[(0, 0)])
}

#[test]
fn rows_stay_on_the_card_while_there_is_room() {
    let Some(backend) = open(Some(600)) else { return };
    // A second call that is given other values shows whether it sent them.
    let stays = |copy| {
        assert_eq!(total(&*backend, 1.0, copy, &Context::new()).unwrap(), 32.0);
        total(&*backend, 2.0, copy, &Context::new()).unwrap() == 32.0
    };
    let (first, second) = (DeviceCopy::default(), DeviceCopy::default());
    assert!(stays(&first) && !stays(&second));
    first.lock().unwrap().take();
    assert!(stays(&second));
}

#[test]
fn cancelling_stops_a_job_and_leaves_the_card_usable() {
    let Some(gpu) = Gpu::shared() else { return };
    let stopped = Context::new().cancel_flag(Arc::new(AtomicBool::new(true)));
    let error = total(&*gpu, 1.0, &DeviceCopy::default(), &stopped).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    assert_eq!(total(&*gpu, 1.0, &DeviceCopy::default(), &Context::new()).unwrap(), 32.0);
}

#[test]
fn a_driver_opens_or_says_why_not() {
    for (driver, name) in [(Driver::Cuda, ["NVIDIA", "CUDA"]), (Driver::Wgpu, ["Vulkan", "lacks"])]
    {
        match driver.open(None) {
            Ok(backend) => {
                assert_eq!(
                    total(&*backend, 1.0, &DeviceCopy::default(), &Context::new()).unwrap(),
                    32.0
                );
            }
            Err(error) => {
                assert!(name.iter().any(|word| error.message().contains(word)), "{error}");
                assert_eq!(error.kind(), ErrorKind::Unsupported);
            }
        }
    }
}

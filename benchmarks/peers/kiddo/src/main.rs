//! `kiddo-peer K FOLDER COLUMNS`: the mean target of each query's K nearest rows, on all cores.

#[path = "../../timed.rs"]
mod timed;

use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rayon::prelude::*;
use std::num::NonZero;

fn predict<const D: usize>(x: &[f64], y: &[f64], queries: &[f64], k: NonZero<usize>) -> Vec<f64> {
    let tree = ImmutableKdTree::<f64, D>::new_from_slice_parallel(x.as_chunks().0)
        .expect("the tree builds");
    let mean = |query: &[f64; D]| {
        let nearest = tree.query(query).nearest_n::<SquaredEuclidean<f64>>(k).execute();
        nearest.iter().map(|found| y[found.item as usize]).sum::<f64>() / k.get() as f64
    };
    queries.as_chunks().0.par_iter().map(mean).collect()
}

fn main() -> timed::Outcome<()> {
    timed::main(|k, case| {
        let predict = [predict::<2>, predict::<3>, predict::<4>][case.columns - 2];
        Ok(predict(&case.x, &case.y, &case.queries, k.parse()?))
    })
}

//! `kiddo-peer K FOLDER COLUMNS`: the mean target of each query's K nearest rows, on all cores.

use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rayon::prelude::*;
use std::num::NonZero;
use std::path::Path;
use std::time::Instant;

fn predict<const D: usize>(x: &[f64], y: &[f64], queries: &[f64], k: NonZero<usize>) -> Vec<f64> {
    let tree = ImmutableKdTree::<f64, D>::new_from_slice_parallel(x.as_chunks().0)
        .expect("the tree builds");
    let mean = |query: &[f64; D]| {
        let nearest = tree.query(query).nearest_n::<SquaredEuclidean<f64>>(k).execute();
        nearest.iter().map(|found| y[found.item as usize]).sum::<f64>() / k.get() as f64
    };
    queries.as_chunks().0.par_iter().map(mean).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [k, folder, columns] = &arguments[..] else { return Err("usage: K FOLDER COLUMNS".into()) };
    let read = |name: &str| -> std::io::Result<Vec<f64>> {
        Ok(std::fs::read(Path::new(folder).join(name))?
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f64::from_le_bytes(bytes))
            .collect())
    };
    let (x, y, queries) = (read("X.f64")?, read("y.f64")?, read("Q.f64")?);
    let predict = [predict::<2>, predict::<3>, predict::<4>][columns.parse::<usize>()? - 2];
    let (mut seconds, mut answers) = (Vec::new(), Vec::new());
    while seconds.len() < 3 {
        let start = Instant::now();
        answers = predict(&x, &y, &queries, k.parse()?);
        seconds.push(start.elapsed().as_secs_f64());
    }
    std::fs::write(
        Path::new(folder).join("answers.f64"),
        answers.into_iter().flat_map(f64::to_le_bytes).collect::<Vec<_>>(),
    )?;
    seconds.sort_by(f64::total_cmp);
    println!("{}", seconds[1]);
    Ok(())
}

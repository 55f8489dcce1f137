//! `kernfit-bench-runner MODEL PARAMETERS FOLDER COLUMNS`, where the parameters are a JSON object.
//! `benchmarks/README.md` describes the folder and the output.

use kernfit::{Context, Dataset, MatrixView, Quantity, Task, catalogue};
use std::path::Path;
use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, parameters, folder, columns] = &arguments[..] else {
        return Err("usage: kernfit-bench-runner MODEL PARAMETERS FOLDER COLUMNS".into());
    };
    let (folder, columns) = (Path::new(folder), columns.parse::<usize>()?);
    let read = |name: &str| -> std::io::Result<Vec<f64>> {
        let bytes = std::fs::read(folder.join(name))?;
        Ok(bytes.as_chunks().0.iter().map(|&number| f64::from_le_bytes(number)).collect())
    };
    let (x, y, queries) = (read("X.f64")?, read("y.f64")?, read("Q.f64")?);
    let x = MatrixView::row_major(&x, x.len() / columns, columns)?;
    let queries = MatrixView::row_major(&queries, queries.len() / columns, columns)?.into();
    let estimator = catalogue::find(model)?.estimator(serde_json::from_str(parameters)?)?;
    let data = match estimator.declaration().task {
        Task::Transformation => Dataset::without_target(x),
        _ => Dataset::new(x, &y)?,
    };

    let (context, started, mut seconds) = (Context::new(), Instant::now(), Vec::new());
    let answers = loop {
        let start = Instant::now();
        let model = estimator.fit_with(&data, &context)?;
        let answers = model.compute(Quantity::Prediction, &queries, &context)?;
        seconds.push(start.elapsed().as_secs_f64());
        let spent = started.elapsed().as_secs_f64();
        if spent > 20.0 || (spent > 1.0 && seconds.len() >= 2) {
            break answers;
        }
    };
    let bytes: Vec<u8> = answers.iter().flat_map(|answer| answer.to_le_bytes()).collect();
    std::fs::write(folder.join("answers.f64"), bytes)?;
    seconds.sort_by(f64::total_cmp);
    println!("{}", seconds[(seconds.len() - 1) / 2]);
    Ok(())
}

//! What every Rust peer does around its work. `benchmarks/README.md` describes the folder and the output.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

pub type Outcome<T> = Result<T, Box<dyn Error>>;

/// Row after row.
pub struct Case {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub queries: Vec<f64>,
    pub columns: usize,
}

/// Times `predict(argument, case)` for the command line `ARGUMENT FOLDER COLUMNS`.
pub fn main(predict: impl Fn(&str, &Case) -> Outcome<Vec<f64>>) -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [argument, folder, columns] = &arguments[..] else {
        return Err("usage: ARGUMENT FOLDER COLUMNS".into());
    };
    let read = |name: &str| -> Outcome<Vec<f64>> {
        let bytes = std::fs::read(Path::new(folder).join(name))?;
        Ok(bytes.as_chunks().0.iter().map(|&number| f64::from_le_bytes(number)).collect())
    };
    let case = Case {
        x: read("X.f64")?,
        y: read("y.f64")?,
        queries: read("Q.f64")?,
        columns: columns.parse()?,
    };
    let (mut seconds, mut answers) = (Vec::new(), Vec::new());
    while seconds.len() < 3 && seconds.iter().sum::<f64>() < 5.0 {
        let start = Instant::now();
        answers = predict(argument, &case)?;
        seconds.push(start.elapsed().as_secs_f64());
    }
    let bytes: Vec<u8> = answers.into_iter().flat_map(f64::to_le_bytes).collect();
    std::fs::write(Path::new(folder).join("answers.f64"), bytes)?;
    seconds.sort_by(f64::total_cmp);
    println!("{}", seconds[(seconds.len() - 1) / 2]);
    Ok(())
}

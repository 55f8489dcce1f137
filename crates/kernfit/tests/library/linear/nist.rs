//! NIST's Statistical Reference Datasets for linear least squares.

use super::{Rows, assert_digits, digits, errors, estimates};
use crate::support::shared_columns;
use kernfit::{Estimator, LinearRegression, Model, PolynomialRegression};
use serde_json::Value;

struct Problem {
    name: String,
    rows: Rows,
    certified: Value,
}

fn problems() -> Vec<Problem> {
    if shared_columns("nist/Norris.csv", &[]).is_none() {
        return Vec::new();
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/nist/certified.json");
    let all: serde_json::Map<String, Value> =
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(all.len(), 11);
    let problem = |(name, certified): (String, Value)| {
        let names = if name == "Longley" {
            &["y", "x1", "x2", "x3", "x4", "x5", "x6"][..]
        } else {
            &["y", "x"]
        };
        let columns = shared_columns(&format!("nist/{name}.csv"), names).unwrap();
        Problem { name, rows: Rows::of_columns(&columns[0], &columns[1..]), certified }
    };
    all.into_iter().map(problem).collect()
}

impl Problem {
    fn estimators(&self) -> Vec<Box<dyn Estimator>> {
        let (degree, intercept) = (
            self.certified["degree"].as_u64().unwrap() as usize,
            self.certified["intercept"] == true,
        );
        let mut all: Vec<Box<dyn Estimator>> =
            vec![Box::new(PolynomialRegression::new().degree(degree).fit_intercept(intercept))];
        if degree == 1 {
            all.push(Box::new(LinearRegression::new().fit_intercept(intercept)));
        }
        all
    }

    fn certified(&self, key: &str) -> Vec<f64> {
        let values =
            self.certified[key].as_array().cloned().unwrap_or(vec![self.certified[key].clone()]);
        values.iter().map(|value| value.as_str().unwrap().parse().unwrap()).collect()
    }

    fn check(&self, model: &Model) {
        let metric = |name| vec![model.metrics().get(name).unwrap()];
        let figures = [
            ("coefficients", estimates(model), 13.0),
            ("standard_errors", errors(model), 12.0),
            ("residual_sd", metric("residual_sd"), 12.0),
            ("r_squared", metric("r2"), 12.0),
        ];
        for (key, found, least) in figures {
            println!(
                "{} {} {key}: {:.1} digits",
                self.name,
                model.name(),
                digits(&found, &self.certified(key))
            );
            assert_digits(&found, &self.certified(key), least, &format!("{} {key}", self.name));
        }
    }
}

#[test]
fn every_certified_value() {
    for problem in problems() {
        problem
            .estimators()
            .iter()
            .for_each(|estimator| problem.check(&problem.rows.fit(&**estimator)));
    }
}

#[test]
fn fed_in_pieces() {
    for problem in problems() {
        for (estimator, size) in problem.estimators().iter().flat_map(|each| [(each, 1), (each, 5)])
        {
            problem.check(&problem.rows.fit_in_parts(&**estimator, size));
        }
    }
}

#[test]
fn repeated_into_a_large_table() {
    for problem in problems() {
        let count = problem.rows.y.len();
        let large = problem.rows.select((0..100_000 / count * count).map(|row| row % count));
        for estimator in problem.estimators() {
            let found = estimates(&large.fit(&*estimator));
            println!(
                "{}: {:.1} digits",
                problem.name,
                digits(&found, &problem.certified("coefficients"))
            );
            assert_digits(&found, &problem.certified("coefficients"), 12.0, &problem.name);
        }
    }
}

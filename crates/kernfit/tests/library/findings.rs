//! Identifiers, leaks, copies and distant queries are pointed out, and nothing is on a clean table.

use crate::support::{normal, normal_matrix};
use kernfit::{
    Column, Context, Dataset, Finding, LinearRegression, Matrix, NoteKind, Table, examine,
};

/// Two causes, an idle column, and a noisy positive target.
struct Clean {
    columns: [Vec<f64>; 3],
    y: Vec<f64>,
    rng: fastrand::Rng,
}

impl Clean {
    fn new(rows: usize, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let [a, b, idle, noise] =
            [(); 4].map(|()| (0..rows).map(|_| 8.0 + normal(&mut rng)).collect::<Vec<_>>());
        let y = (0..rows).map(|i| 3.0 * a[i] + 2.0 * b[i] + noise[i]).collect();
        Self { columns: [a, b, idle], y, rng }
    }

    /// A column worked out from each row's number and target.
    fn derive(&mut self, cell: impl Fn(f64, f64, &mut fastrand::Rng) -> f64) -> Vec<f64> {
        (0..).zip(&self.y).map(|(i, &y)| cell(f64::from(i), y, &mut self.rng)).collect()
    }

    /// The columns that are found, once `extra` are added as `x3` and so on.
    fn found_with(&self, extra: &[&Vec<f64>]) -> Vec<String> {
        let columns = self.columns.iter().chain(extra.iter().copied()).map(Column::from);
        found(Table::unnamed(columns.collect()).unwrap(), &self.y)
    }
}

fn found<'a>(features: impl Into<Table<'a>>, y: &'a [f64]) -> Vec<String> {
    let describe = |finding| match finding {
        Finding::Identifier { column, .. } => format!("identifier {column}"),
        Finding::Leak { columns, .. } => format!("leak {}", columns.join(" ")),
        Finding::Repeats { share } => format!("repeats {share:.1}"),
        other => panic!("{other:?}"),
    };
    examine(&Dataset::new(features, y).unwrap(), &Context::new())
        .unwrap()
        .into_iter()
        .map(describe)
        .collect()
}

const NOTHING: [&str; 0] = [];

type Cell = fn(f64, f64, &mut fastrand::Rng) -> f64;

#[test]
fn identifiers_are_found_by_their_values() {
    let identifiers: [Cell; 4] = [
        |i, _, _| i + 1.0,
        |i, _, _| 70_001.0 + (i * 7919.0) % 300_007.0 + 1e5,
        |i, _, rng| 5000.0 + 3.0 * i + f64::from(rng.u32(..3)),
        |_, _, rng| rng.u32(10_000_000..100_000_000).into(),
    ];
    for rows in [200, 3000, 200_000] {
        let mut table = Clean::new(rows, 1);
        for (number, cell) in identifiers.into_iter().enumerate() {
            let column = table.derive(cell);
            assert_eq!(
                table.found_with(&[&column]),
                ["identifier x3"],
                "kind {number}, {rows} rows"
            );
        }
    }
}

#[test]
fn times_and_measurements_are_not_identifiers() {
    let innocent: [Cell; 5] = [
        |i, _, _| 1800.0 + i,
        |i, _, _| 1.7e9 + i,
        |i, _, _| 2001e4 + 100.0 * (1.0 + (i / 28.0).floor()) + 1.0 + i % 28.0,
        |_, _, rng| (1e6 * normal(rng).exp()).round(),
        |_, _, rng| (5e4 + 9e3 * normal(rng)).round(),
    ];
    let mut table = Clean::new(200, 2);
    for (number, cell) in innocent.into_iter().enumerate() {
        let column = table.derive(cell);
        assert_eq!(table.found_with(&[&column]), NOTHING, "kind {number}");
    }
    let days = table.derive(|i, _, _| i);
    assert_eq!(found(&days, &table.y), NOTHING, "the only column");
    table.y = table.derive(|i, y, _| y + 0.1 * i);
    assert_eq!(table.found_with(&[&days]), NOTHING, "a trend");
}

#[test]
fn columns_and_pairs_that_give_the_target_away_are_found() {
    let leaks: [Cell; 5] = [
        |_, y, _| y,
        |_, y, _| (7.0 - 120.0 * y).round(),
        |_, y, rng| y + 0.1 * normal(rng),
        |_, y, _| (y / 3.0).exp(),
        |i, y, _| if i % 9.0 == 0.0 { f64::NAN } else { y.ln() },
    ];
    for rows in [100, 30_000] {
        let mut table = Clean::new(rows, 3);
        for (number, cell) in leaks.into_iter().enumerate() {
            let column = table.derive(cell);
            assert_eq!(table.found_with(&[&column]), ["leak x3"], "kind {number}, {rows} rows");
        }
        let part = table.derive(|_, y, rng| y * (0.1 + 0.8 * rng.f64()));
        let rest = table.derive(|i, y, _| y - part[i as usize]);
        let ratio = table.derive(|i, y, _| y / part[i as usize]);
        assert_eq!(table.found_with(&[&part, &rest]), ["leak x3 x4"]);
        assert_eq!(table.found_with(&[&part, &ratio]), ["leak x3 x4"]);
    }
}

#[test]
fn clean_tables_and_exact_laws_raise_nothing() {
    let laws: [fn(f64, f64) -> f64; 5] = [
        |a, _| 9.8 * a,
        |a, _| a.powi(3),
        |a, b| a * b,
        |a, b| 2.0 * a - 3.0 * b,
        |a, b| a + 0.02 * b,
    ];
    for seed in 0..40 {
        let mut table = Clean::new([25, 60, 400, 2000][seed % 4], seed as u64);
        assert_eq!(table.found_with(&[]), NOTHING);
        let [a, b, _] = &table.columns;
        table.y = a.iter().zip(b).map(|(&a, &b)| laws[seed % 5](a, b)).collect();
        if seed % 5 < 4 || table.y.len() > 100 {
            assert_eq!(table.found_with(&[]), NOTHING, "seed {seed}");
        }
    }
    assert_eq!(found(&normal_matrix(30, 3000, 1), normal_matrix(30, 1, 2).as_slice()), NOTHING);
}

#[test]
fn copies_are_counted_unless_chance_explains_them() {
    for rows in [100, 300_000] {
        let x = normal_matrix(rows, 4, 4);
        let part = |cols: std::ops::Range<usize>| {
            Matrix::from_fn(2 * rows, cols.len(), |i, j| x[(i % rows, cols.start + j)])
        };
        assert_eq!(found(&part(0..3), part(3..4).as_slice()), ["repeats 0.5"]);
    }
    let mut rng = fastrand::Rng::with_seed(5);
    let [x, y] =
        [3, 2].map(|values| (0..3000).map(|_| rng.u32(..values).into()).collect::<Vec<f64>>());
    assert_eq!(found(&x, &y), NOTHING);
}

#[test]
fn a_query_far_outside_the_training_data_gets_a_note_in_any_layout() {
    let x = [[0.0, 100.0], [1.0, 140.0], [2.0, 120.0]];
    let model = LinearRegression::new().fit(&x, &[1.0, 2.0, 4.0]).unwrap();
    let mut queries = vec![[2.9, 81.0]; 50_000];
    assert_eq!(model.predict(&queries).unwrap().notes, []);
    (queries[77][1], queries[49_999][1]) = (161.0, 79.0);
    let columns =
        [0, 1].map(|j| Column::from(queries.iter().map(|row| row[j]).collect::<Vec<_>>()));
    for table in [(&queries).into(), Table::unnamed(columns.into()).unwrap()] {
        let [note] = &model.predict(table).unwrap().notes[..] else { panic!("not one note") };
        assert_eq!(note.kind, NoteKind::Insight);
        assert!(
            note.message
                .starts_with("2 rows had a \"x1\" far outside the training data (100 to 140)")
        );
    }
}

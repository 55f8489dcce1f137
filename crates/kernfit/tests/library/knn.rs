//! Neighbour models: known answers, and every search path against brute force.

use crate::shapes::{SHAPES, Shape, target};
use crate::support::{HOUSE_PRICES, HOUSE_SIZES, assert_close, normal_matrix, shared_columns};
use kernfit::{
    Aggregate, Context, Dataset, Estimator, KNeighborsClassifier, KNeighborsRegressor, Matrix,
    Metric, Model, NeighborWeights, Quantity, Scale, Table,
};

fn knn(k: usize) -> KNeighborsRegressor {
    KNeighborsRegressor::new().n_neighbors(k)
}

fn neighbors(model: &Model, queries: &Matrix, k: usize) -> Matrix {
    model.compute(Quantity::Neighbors(k), &queries.into(), &Context::new()).unwrap().values
}

#[test]
fn houses() {
    assert_eq!(
        knn(2).fit(&HOUSE_SIZES, &HOUSE_PRICES).unwrap().predict(&[1100.0]).unwrap()[0],
        225e3
    );
    assert_eq!(
        *knn(5).fit(&HOUSE_SIZES, &HOUSE_PRICES).unwrap().predict(&[-5.0, 1e7]).unwrap(),
        [324e3; 2]
    );
    assert!(knn(6).fit(&HOUSE_SIZES, &HOUSE_PRICES).unwrap_err().message().contains("only 5 rows"));
    let model = knn(1).scale(Scale::None).fit(&[[1000.0, 2.0]], &[1.0]).unwrap();
    let found = neighbors(&model, &Matrix::new(vec![1100.0, 3.0], 1, 2).unwrap(), 1);
    assert_close(&[found[(0, 0)].powi(2)], &[10_001.0], 1e-9, "squared distance");
}

#[test]
fn offsets_cost_no_digits_on_any_path() {
    // Alone the rows are scanned; among many far ones in many columns they are screened.
    for (others, cols) in [(0, 1), (5000, 1), (6000, 24)] {
        let noise = normal_matrix(3 + others, cols, 1);
        let x = Matrix::from_fn(3 + others, cols, |i, j| {
            1e9 + if i >= 3 {
                1e3 * noise[(i, j)].signum() + 100.0 * noise[(i, j)]
            } else if j == 0 {
                [0.0, 1.0, 3.0][i]
            } else {
                0.0
            }
        });
        let model = knn(3).scale(Scale::None).fit(&x, &vec![0.0; x.rows()]).unwrap();
        let queries = Matrix::from_fn(100, cols, |_, j| 1e9 + if j == 0 { 2.75 } else { 0.0 });
        assert_eq!(neighbors(&model, &queries, 3).row(99), [0.25, 1.75, 2.75, 2.0, 1.0, 0.0]);
    }
}

#[test]
fn tied_rows_share_the_weight() {
    let x: Vec<f64> = (0..100).map(|i| if i % 2 == 0 { 1.0 } else { -1.0 }).collect();
    let y: Vec<f64> = (0..100).map(f64::from).collect();
    for aggregate in [Aggregate::Mean, Aggregate::Median] {
        assert_close(
            &knn(3).aggregate(aggregate).fit(&x, &y).unwrap().predict(&[0.0]).unwrap(),
            &[49.5],
            1e-12,
            "ties",
        );
    }
    let by_distance =
        knn(3).weights(NeighborWeights::Distance).fit(&[0.0, 0.0, 1.0], &[2.0, 4.0, 9.0]).unwrap();
    assert_eq!(by_distance.predict(&[0.0]).unwrap()[0], 3.0);
    // As decimals these are equally far from 1.2, though not as binary fractions.
    assert_eq!(
        knn(1).fit(&[1.1, 1.3, 5.0], &[2.0, 4.0, 9.0]).unwrap().predict(&[1.2]).unwrap()[0],
        3.0
    );
}

#[test]
fn the_hours_before_and_after_are_tied() {
    let hours = (0..48).map(|hour| 18262.0 + f64::from(hour) / 24.0).collect::<Vec<_>>();
    let table = Table::new().with("time", kernfit::Column::Dates(hours.into())).unwrap();
    let y: Vec<f64> = (0..48).map(|hour| 10.0 * f64::from(hour)).collect();
    assert_close(
        &knn(2).fit(&table, &y).unwrap().predict(&table).unwrap()[1..47],
        &y[1..47],
        1e-9,
        "hours",
    );
}

#[test]
fn diamonds_of_one_carat_all_count() {
    let Some(columns) = shared_columns("real/diamonds.csv", &["carat", "price"]) else { return };
    let tied: Vec<f64> = columns[0]
        .iter()
        .zip(&columns[1])
        .filter(|(carat, _)| **carat == 1.0)
        .map(|(_, price)| *price)
        .collect();
    let found = knn(10).fit(&columns[0], &columns[1]).unwrap().predict(&[1.0]).unwrap();
    assert_close(&found, &[tied.iter().sum::<f64>() / 1558.0], 1e-8, "the mean of the tied rows");
    assert_eq!(found[0].round(), 5242.0);
}

#[test]
fn coin_flips_are_averaged() {
    let mut rng = fastrand::Rng::with_seed(1);
    let x: Vec<f64> = (0..3000).map(|_| rng.u8(..3).into()).collect();
    let y: Vec<f64> = x.iter().map(|x| x + f64::from(rng.bool())).collect();
    let model = KNeighborsRegressor::new().fit(&x, &y).unwrap();
    assert_close(&model.predict(&[0.0, 1.0, 2.0]).unwrap(), &[0.5, 1.5, 2.5], 0.06, "knn");
}

#[derive(Debug, Clone, Copy)]
struct Case {
    k: usize,
    metric: Metric,
    weights: NeighborWeights,
    aggregate: Aggregate,
}

impl Case {
    fn draw(rng: &mut fastrand::Rng) -> Self {
        Self {
            k: [1, 3, 10, 33, 150][rng.usize(..5)],
            metric: if rng.bool() { Metric::Euclidean } else { Metric::Manhattan },
            weights: if rng.bool() { NeighborWeights::Uniform } else { NeighborWeights::Distance },
            aggregate: if rng.bool() { Aggregate::Mean } else { Aggregate::Median },
        }
    }

    fn settings(&self) -> KNeighborsRegressor {
        knn(self.k)
            .metric(self.metric)
            .weights(self.weights)
            .aggregate(self.aggregate)
            .scale(Scale::None)
    }

    /// Every row's distance and number, nearest first.
    fn sorted(&self, x: &Matrix, query: &[f64]) -> Vec<(f64, usize)> {
        let differences = |row: usize| x.row(row).iter().zip(query).map(|(a, b)| a - b);
        let distance = |row| {
            if self.metric == Metric::Euclidean {
                differences(row).map(|d| d * d).sum::<f64>().sqrt()
            } else {
                differences(row).map(f64::abs).sum()
            }
        };
        let mut rows: Vec<_> = (0..x.rows()).map(|row| (distance(row), row)).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        rows
    }

    fn predict(&self, sorted: &[(f64, usize)], y: &[f64], weights: &[f64]) -> f64 {
        let kth = sorted[self.k - 1].0;
        let nearer = sorted.iter().filter(|row| row.0 < kth * (1.0 - 1e-14)).count();
        let within = sorted.iter().filter(|row| row.0 <= kth * (1.0 + 1e-14)).count();
        let nearness = |distance: f64| match self.weights {
            NeighborWeights::Distance if sorted[0].0 == 0.0 => f64::from(distance == 0.0),
            NeighborWeights::Distance => 1.0 / distance,
            _ => 1.0,
        };
        let share = |rank: usize| {
            if rank < nearer { 1.0 } else { (self.k - nearer) as f64 / (within - nearer) as f64 }
        };
        let mut items: Vec<_> = sorted[..within]
            .iter()
            .enumerate()
            .map(|(rank, &(distance, row))| {
                (y[row], share(rank) * nearness(distance) * weights[row])
            })
            .collect();
        let total: f64 = items.iter().map(|item| item.1).sum();
        if self.aggregate == Aggregate::Mean {
            return items.iter().map(|item| item.0 * item.1).sum::<f64>() / total;
        }
        items.sort_by(|a, b| a.0.total_cmp(&b.0));
        let below = items
            .iter()
            .scan(0.0, |sum, item| Some((item.0, std::mem::replace(sum, *sum + item.1) + item.1)));
        { below }.find(|item| item.1 > total / 2.0).unwrap().0
    }
}

#[test]
fn every_path_agrees_with_brute_force() {
    let mut rng = fastrand::Rng::with_seed(2);
    for (seed, (shape, cols)) in
        (0..).zip(SHAPES.into_iter().flat_map(|shape| [1, 3, 9, 40].map(|cols| (shape, cols))))
    {
        let (x, queries) =
            (shape.draw(rng.usize(5000..7000), cols, seed), shape.draw(300, cols, seed + 100));
        let (y, weights): (_, Vec<f64>) =
            (target(&x, seed), (0..x.rows()).map(|_| 0.1 + rng.f64()).collect());
        let data = Dataset::new(&x, &y).unwrap().with_weights(&weights).unwrap();
        for bits in [512, 256, 128] {
            let (case, context) = (Case::draw(&mut rng), Context::new().vector_bits(bits));
            let model = case.settings().fit_with(&data, &context).unwrap();
            let compute = |quantity, queries: &Matrix| {
                model.compute(quantity, &queries.into(), &context).unwrap().values
            };
            let (predicted, listed) = (
                compute(Quantity::Prediction, &queries),
                compute(Quantity::Neighbors(case.k), &queries),
            );
            for query in (0..300).step_by(13) {
                let what = format!("{shape:?} in {cols} columns, {case:?}, {bits} bits");
                let sorted = case.sorted(&x, queries.row(query));
                assert_close(
                    predicted.row(query),
                    &[case.predict(&sorted, &y, &weights)],
                    1e-11,
                    &what,
                );
                let rows: Vec<f64> = sorted[..case.k].iter().map(|row| row.1 as f64).collect();
                assert_eq!(listed.row(query)[case.k..], rows, "{what}");
                // One query alone always walks the tree.
                let alone = Matrix::new(queries.row(query).to_vec(), 1, cols).unwrap();
                assert_eq!(
                    compute(Quantity::Neighbors(case.k), &alone).row(0),
                    listed.row(query),
                    "{what}"
                );
            }
        }
    }
}

#[test]
fn tuning_scores_are_plain_leave_one_out() {
    let mut rng = fastrand::Rng::with_seed(3);
    for (seed, shape) in (0..).zip([SHAPES, SHAPES].concat()) {
        let x = shape.draw(150, 2, seed);
        let (y, weights): (_, Vec<f64>) =
            (target(&x, seed), (0..150).map(|_| 0.1 + rng.f64()).collect());
        let (case, data) =
            (Case::draw(&mut rng), Dataset::new(&x, &y).unwrap().with_weights(&weights).unwrap());
        let model = case
            .settings()
            .n_neighbors([1, 2, 5, 17, 60])
            .fit_with(&data, &Context::new())
            .unwrap();
        for &(k, found) in &model.tuning_curve().unwrap().points {
            let error = |row: usize| {
                let others: Vec<_> = case
                    .sorted(&x, x.row(row))
                    .into_iter()
                    .filter(|other| other.1 != row)
                    .collect();
                Case { k: k as usize, ..case }.predict(&others, &y, &weights) - y[row]
            };
            let mean = |loss: fn(f64) -> f64| {
                (0..150).map(|row| weights[row] * loss(error(row))).sum::<f64>()
                    / weights.iter().sum::<f64>()
            };
            let expected = if case.aggregate == Aggregate::Mean {
                mean(|error| error * error).sqrt()
            } else {
                mean(f64::abs)
            };
            assert_close(&[found], &[expected], 1e-10, &format!("{shape:?}, {case:?}, k = {k}"));
        }
    }
}

#[test]
fn the_range_of_k_widens_and_copies_do_not_narrow_it() {
    let chosen = |x: &[f64], y: &[f64]| {
        KNeighborsRegressor::new().fit(x, y).unwrap().parameters()["n_neighbors"].as_u64().unwrap()
    };
    let (x, noise) =
        (Shape::Gaussian.draw(4000, 1, 4).into_vec(), normal_matrix(4000, 1, 5).into_vec());
    let y: Vec<f64> = x.iter().zip(&noise).map(|(x, noise)| 0.2 * x + noise).collect();
    assert!(chosen(&x, &y) > 100);
    assert!(chosen(&x, &noise) > 500);
    let y: Vec<f64> = x.iter().zip(&noise).map(|(x, noise)| 10.0 * x + noise).collect();
    assert!(
        chosen(&x[..300].repeat(2), &y[..300].repeat(2)).abs_diff(2 * chosen(&x[..300], &y[..300]))
            <= 1
    );
}

#[test]
fn a_classifier_gives_labels_and_probabilities() {
    let labels = Table::new().with("kind", vec!["b", "a", "B ", "c", "c"]).unwrap();
    let model = KNeighborsClassifier::new()
        .n_neighbors(3)
        .fit(&[0.0, 1.0, 2.0, 8.0, 9.0], &labels)
        .unwrap();
    assert_eq!(model.classes().unwrap(), ["B", "a", "c"]);
    assert_eq!(model.predict_labels(&[0.4, 9.0]).unwrap(), [Some("B"), Some("c")]);
    let found = model.compute(Quantity::Probability, &(&[0.4]).into(), &Context::new()).unwrap();
    assert_close(&found, &[2.0 / 3.0, 1.0 / 3.0, 0.0], 1e-15, "probabilities");
    assert!(
        KNeighborsClassifier::new()
            .fit(&[0.0, 1.0], &[0.5, 1.5])
            .unwrap_err()
            .message()
            .contains("continuous")
    );
}

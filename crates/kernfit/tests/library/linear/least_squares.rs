//! Hard cases and inference for the linear, ridge and polynomial models.

use super::{Rows, assert_digits, errors, estimates, note};
use crate::support::assert_close;
use kernfit::{
    Attribute, Context, CovType, Dataset, ErrorKind, Estimator, LinearRegression, Matrix, Model,
    NoteKind, PolynomialRegression, Quantity, Ridge, Scale, Table, WeightType,
};
use proptest::prelude::*;

fn rank(model: &Model) -> Attribute {
    model.attributes().into_iter().find(|attribute| attribute.0 == "rank").unwrap().1
}

#[test]
fn offsets_cost_nothing() {
    let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0].map(|x| 1.7e9 + x), [3.0, 5.0, 7.0, 9.0, 11.0]);
    let model = LinearRegression::new().fit(&x, &y).unwrap();
    assert_eq!(estimates(&model)[1], 2.0);
    assert_eq!(*model.predict(&x).unwrap(), y);

    let x: Vec<f64> = (2000..=2020).map(f64::from).collect();
    let y: Vec<f64> = x.iter().map(|x| ((x - 2010.0) / 10.0).powi(6)).collect();
    let model = PolynomialRegression::new().degree(6).fit(&x, &y).unwrap();
    assert_close(&model.predict(&x).unwrap(), &y, 1e-12, "years");
}

#[test]
fn units_do_not_decide_the_rank() {
    let big = 2f64.powi(24);
    let x = [[-big, -1.0], [big, -1.0], [-big, 1.0], [big, 1.0]];
    let model = LinearRegression::new().fit(&x, &[-2.0, 0.0, 0.0, 2.0]).unwrap();
    assert_eq!((estimates(&model), rank(&model)), (vec![0.0, 1.0 / big, 1.0], Attribute::Count(2)));
}

#[test]
fn dependent_columns_are_named_and_share_their_effect() {
    let (same, y) = ([0.0, 1.0, 2.0, 3.0], [1.0, 3.0, 5.0, 7.0]);
    let table = Table::new().with("a", &same).unwrap().with("b", &same).unwrap();
    let model = LinearRegression::new().fit(&table, &y).unwrap();
    assert_close(&model.predict(&table).unwrap(), &y, 1e-14, "fitted");
    assert_close(&estimates(&model), &[1.0; 3], 1e-14, "coefficients");
    assert!(note(&model, NoteKind::Rank).unwrap().contains(r#""a", "b""#));

    let model = PolynomialRegression::new().degree(1).fit(&[0.0; 3], &[1.0, 2.0, 3.0]).unwrap();
    assert_eq!(model.predict(&[5.0]).unwrap()[0], 2.0);
    assert!(note(&model, NoteKind::Rank).unwrap().contains("\"x0\""));
}

#[test]
fn dependence_is_seen_through_rounding_at_any_size() {
    for (count, offset) in [(50, 0.0), (50, 1e9), (60_000, 0.0), (60_000, 1e9)] {
        let plain = Rows::random(count, 3, 1.0, 1);
        let x = Matrix::from_fn(count, 5, |i, j| match j {
            3 => 0.1 * (plain.x[(i, 0)] + offset) + 0.7 * (plain.x[(i, 2)] + offset),
            4 => 0.3,
            _ => plain.x[(i, j)] + offset,
        });
        let padded = Rows { x, ..plain.clone() };
        let model = padded.fit(&LinearRegression::new());
        assert_eq!(rank(&model), Attribute::Count(3));
        assert!(model.notes()[0].message.starts_with(r#""x4" never varies"#));
        assert!(
            model.notes()[1].message.starts_with(r#""x0", "x2", "x3" are"#),
            "{:?}",
            model.notes()
        );
        assert_close(
            &padded.fitted(&model),
            &plain.fitted(&plain.fit(&LinearRegression::new())),
            1e-5,
            "fitted",
        );
        let quadratic = PolynomialRegression::new().degree(2);
        assert_eq!(rank(&padded.fit(&quadratic)), Attribute::Count(9));
    }
}

#[test]
fn a_large_fit_has_the_digits_of_a_small_one() {
    // Plain sums suffice, need a correction for either reason, or must be made exactly.
    for (closeness, noise) in [(1.0, 1.0), (1.0, 1e-5), (3e-3, 1.0), (1e-7, 1.0)] {
        let mut small = Rows::random(100, 4, noise, 2).weighted(3);
        (0..100).for_each(|i| small.x[(i, 3)] = small.x[(i, 0)] + closeness * small.x[(i, 3)]);
        let large = small.select((0..90_000).map(|row| row % 100));
        for intercept in [true, false] {
            let estimator = LinearRegression::new().fit_intercept(intercept);
            let (exact, found) = (small.fit(&estimator), large.fit(&estimator));
            assert_digits(&estimates(&found), &estimates(&exact), 11.0, "coefficients");
            let coefficients = 4.0 + f64::from(intercept);
            let ratio = ((100.0 - coefficients) / (90_000.0 - coefficients)).sqrt();
            let expected: Vec<f64> = errors(&exact).iter().map(|error| error * ratio).collect();
            assert_digits(&errors(&found), &expected, 9.0, "standard errors");
        }
    }
}

#[test]
fn a_well_conditioned_fit_reads_its_rows_once() {
    struct Counted<'a>(Dataset<'a>, std::sync::Mutex<usize>);
    impl kernfit::Source for Counted<'_> {
        fn scan(
            &self,
            visit: &mut dyn FnMut(&Dataset<'_>) -> kernfit::Result<()>,
        ) -> kernfit::Result<()> {
            visit(&self.0).inspect(|()| *self.1.lock().unwrap() += 1)
        }
    }
    let rows = Rows::random(20_000, 10, 0.1, 4);
    let source = Counted(rows.dataset(), Default::default());
    LinearRegression::new().fit_with(&source, &Context::new()).unwrap();
    assert_eq!(*source.1.lock().unwrap(), 1);
}

#[test]
fn wide_tables_need_no_square_of_their_width() {
    let rows = Rows::random(50, 20_000, 0.1, 5);
    let context = Context::new().memory_limit(100 << 20);
    let model = LinearRegression::new().fit_with(&rows.dataset(), &context).unwrap();
    assert_close(&rows.fitted(&model), &rows.y, 1e-10, "interpolation");
    assert!(note(&model, NoteKind::Rank).unwrap().contains("50 rows cannot determine 20,000"));
    assert!(
        Ridge::new().fit_with(&rows.dataset(), &context).unwrap().parameters()["alpha"].as_f64()
            > Some(0.0)
    );
}

#[test]
fn the_dual_form_agrees_with_the_primal() {
    // Six copies of each row, at a sixth of the weight, are the same problem with more rows than columns.
    let mut wide = Rows::random(40, 210, 0.5, 6).weighted(7);
    wide.x
        .as_mut_slice()
        .iter_mut()
        .enumerate()
        .for_each(|(at, x)| *x = *x * (1 + at % 7) as f64 + 3.0);
    let mut tall = wide.select((0..240).map(|row| row % 40));
    tall.weights.iter_mut().for_each(|weight| *weight /= 6.0);
    for intercept in [true, false] {
        let ridge = Ridge::new().alpha(3.0).fit_intercept(intercept);
        for estimator in
            [&ridge as &dyn Estimator, &LinearRegression::new().fit_intercept(intercept)]
        {
            assert_close(
                &estimates(&wide.fit(estimator)),
                &estimates(&tall.fit(estimator)),
                1e-10,
                "coefficients",
            );
        }
        let r2 = |rows: &Rows| [rows.fit(&ridge).metrics().get("r2").unwrap()];
        assert_close(&r2(&wide), &r2(&tall), 1e-12, "r2");
    }
}

#[test]
fn a_polynomial_is_a_linear_fit_on_its_terms() {
    let rows = Rows::random(60, 2, 1.0, 8).weighted(9);
    let powers = [(1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3)];
    let x = Matrix::from_fn(60, 9, |i, j| {
        rows.x[(i, 0)].powi(powers[j].0) * rows.x[(i, 1)].powi(powers[j].1)
    });
    let expanded = Rows { x, ..rows.clone() };
    for intercept in [true, false] {
        let polynomial = PolynomialRegression::new().degree(3).fit_intercept(intercept);
        let (found, expected) = (
            rows.fit(&polynomial),
            expanded.fit(&LinearRegression::new().fit_intercept(intercept)),
        );
        assert_digits(&estimates(&found), &estimates(&expected), 11.0, "coefficients");
        assert_digits(&errors(&found), &errors(&expected), 11.0, "standard errors");
        let intervals =
            |model: &Model, rows: &Rows| model.predict_interval(rows.x.view(), 0.9).unwrap();
        assert_close(
            &intervals(&found, &rows),
            &intervals(&expected, &expanded),
            1e-11,
            "intervals",
        );

        let ridge = Ridge::new().alpha(5.0).scale(Scale::None).fit_intercept(intercept);
        let penalised = rows.fit(&polynomial.alpha(5.0).scale(Scale::None));
        assert_digits(&estimates(&penalised), &estimates(&expanded.fit(&ridge)), 11.0, "penalised");
    }
    let terms = |estimator: PolynomialRegression| {
        let coefficients = rows.fit(&estimator.degree(2)).coefficients().unwrap();
        coefficients.into_iter().map(|coefficient| coefficient.term).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(terms(PolynomialRegression::new()), "intercept x0 x1 x0^2 x0*x1 x1^2");
    assert_eq!(terms(PolynomialRegression::new().interactions(false)), "intercept x0 x1 x0^2 x1^2");
}

#[test]
fn a_high_degree_stays_accurate() {
    let x: Vec<f64> = (0..2000).map(|i| 1e6 + f64::from(i) / 1024.0).collect();
    let y: Vec<f64> = x.iter().map(|x| (20.0 * (x - 1e6)).sin()).collect();
    let model = PolynomialRegression::new().degree(60).fit(&x, &y).unwrap();
    assert_close(&model.predict(&x).unwrap(), &y, 1e-11, "a sine");
}

#[test]
fn too_many_terms_are_refused_with_their_count() {
    let rows = Rows::random(30, 20, 1.0, 10);
    for (degree, count) in [(5, "53,129 terms"), (usize::MAX, "more than")] {
        let error =
            PolynomialRegression::new().degree(degree).fit(rows.x.view(), &rows.y).unwrap_err();
        assert!(error.kind() == ErrorKind::Limit && error.message().contains(count), "{error}");
    }
}

#[test]
fn frequency_weights_give_the_inference_of_repeated_rows() {
    let mut counted = Rows::random(30, 3, 1.0, 11);
    counted.weights = (0..30).map(|row| f64::from(1 + row % 3)).collect();
    let mut repeated = counted.select((0..30).flat_map(|row| vec![row; 1 + row % 3]));
    repeated.weights.fill(1.0);
    for cov_type in [CovType::Classical, CovType::Hc3] {
        let estimator =
            LinearRegression::new().cov_type(cov_type).weight_type(WeightType::Frequency);
        let (found, expected) = (counted.fit(&estimator), repeated.fit(&estimator));
        assert_digits(&errors(&found), &errors(&expected), 12.0, "standard errors");
        let metrics =
            |model: &Model| model.metrics().iter().map(|metric| metric.1).collect::<Vec<_>>();
        assert_digits(&metrics(&found), &metrics(&expected), 10.0, "metrics");
    }
}

#[test]
fn diagnostics_agree_with_refitting() {
    let mut rows = Rows::random(25, 3, 1.0, 12).weighted(13);
    rows.weights[4] = 0.0;
    let estimator = LinearRegression::new();
    let model = rows.fit(&estimator);
    let diagnostics = model.diagnostics(&rows.dataset(), &Context::new()).unwrap();
    let (fitted, variance) =
        (rows.fitted(&model), model.metrics().get("residual_sd").unwrap().powi(2));
    assert!(diagnostics.columns.iter().all(|column| column.1[4].is_nan()));
    for row in (0..25).filter(|&row| row != 4) {
        let without =
            rows.fitted(&rows.select((0..25).filter(|&other| other != row)).fit(&estimator));
        let moved: f64 = (0..25).map(|i| rows.weights[i] * (fitted[i] - without[i]).powi(2)).sum();
        let found =
            ["loo_residual", "cooks_distance"].map(|name| diagnostics.column(name).unwrap()[row]);
        assert_close(&found, &[rows.y[row] - without[row], moved / (4.0 * variance)], 1e-11, "row");
    }
    let other = Rows::random(25, 3, 1.0, 14);
    assert!(
        model
            .diagnostics(&other.dataset(), &Context::new())
            .unwrap_err()
            .message()
            .contains("fitted on")
    );
}

#[test]
fn a_saturated_fit_has_no_intervals_and_says_why() {
    let model = LinearRegression::new().fit(&[1.0, 2.0], &[3.0, 7.0]).unwrap();
    assert_eq!(model.coefficients().unwrap()[1].std_error, None);
    let error =
        model.compute(Quantity::Interval(0.9), &Table::from(&[1.5]), &Context::new()).unwrap_err();
    assert!(error.message().contains("as many coefficients as rows"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn residuals_balance_the_penalty(count in 1..3000usize, cols in 1..40usize, alpha in prop_oneof![Just(0.0), 0.1..100.0], seed: u64) {
        let rows = Rows::random(count, cols, 1.0, seed).weighted(seed);
        let model = rows.fit(&Ridge::new().alpha(alpha).scale(Scale::None));
        let (fitted, estimates) = (rows.fitted(&model), estimates(&model));
        for j in 0..cols {
            let pull: f64 = (0..count).map(|i| rows.weights[i] * (rows.y[i] - fitted[i]) * rows.x[(i, j)]).sum();
            prop_assert!((pull - alpha * estimates[1 + j]).abs() < 1e-9);
        }
    }
}

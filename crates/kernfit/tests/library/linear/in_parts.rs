//! A fit in parts equals one fit on all the rows, or says why it cannot.

use super::{Rows, assert_digits, estimates};
use kernfit::{
    Context, CovType, ErrorKind, Estimator, GradientDescentRegressor, LinearRegression, Loss,
    PolynomialRegression, Ridge, Scale,
};

#[test]
fn parts_equal_the_whole() {
    let estimators: [&dyn Estimator; 7] = [
        &LinearRegression::new(),
        &LinearRegression::new().fit_intercept(false),
        &Ridge::new().alpha(10.0),
        &Ridge::new().alpha(10.0).scale(Scale::Minmax),
        &PolynomialRegression::new().degree(3),
        &PolynomialRegression::new().degree(2).alpha(3.0),
        &GradientDescentRegressor::new(),
    ];
    for (count, size) in [(90, 7), (120_000, 50_000)] {
        // Sorted, so that no part is like the whole.
        let rows = Rows::random(count, 3, 1.0, 1).weighted(2);
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|&a, &b| rows.x[(a, 0)].total_cmp(&rows.x[(b, 0)]));
        let rows = rows.select(order);
        for estimator in estimators {
            let (parts, whole) = (rows.fit_in_parts(estimator, size), rows.fit(estimator));
            assert_digits(&estimates(&parts), &estimates(&whole), 9.0, &format!("{estimator:?}"));
            let spread =
                [&parts, &whole].map(|model| [model.metrics().get("residual_sd").unwrap()]);
            assert_digits(&spread[0], &spread[1], 11.0, "residual_sd");
            assert_eq!(parts.rows().used, count);
        }
    }
}

#[test]
fn a_wide_first_part_goes_on() {
    let rows = Rows::random(300, 210, 1.0, 3);
    for estimator in [&LinearRegression::new() as &dyn Estimator, &Ridge::new().alpha(1.0)] {
        assert_digits(
            &estimates(&rows.fit_in_parts(estimator, 150)),
            &estimates(&rows.fit(estimator)),
            9.0,
            "coefficients",
        );
    }
}

#[test]
fn what_needs_the_earlier_rows_is_refused() {
    let rows = Rows::random(40, 2, 1.0, 4);
    let cases: [(&dyn Estimator, &str); 4] = [
        (&Ridge::new(), "tuning `alpha`"),
        (&PolynomialRegression::new(), "tuning `degree`"),
        (&LinearRegression::new().cov_type(CovType::Hc3), "hc3"),
        (&GradientDescentRegressor::new().loss(Loss::Absolute), "absolute"),
    ];
    for (estimator, words) in cases {
        let error = estimator
            .partial_fit(&rows.fit(estimator), &rows.dataset(), &Context::new())
            .unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unsupported && error.message().contains(words),
            "{error}"
        );
    }
    let quadratic = rows.fit(&PolynomialRegression::new().degree(2));
    let error = PolynomialRegression::new().degree(3).partial_fit(
        &quadratic,
        &rows.dataset(),
        &Context::new(),
    );
    assert!(error.unwrap_err().message().contains("changing `degree`"));
}

#[test]
fn an_encoding_that_more_rows_would_change_is_refused() {
    let (later, estimator) = (Rows::random(40, 2, 1.0, 5), LinearRegression::new());
    for (gaps, words) in [(1, "imputing the mean of \"x1\""), (40, "left out")] {
        let mut first = Rows::random(40, 2, 1.0, 6);
        (0..gaps).for_each(|row| first.x[(row, 1)] = f64::NAN);
        let error =
            estimator.partial_fit(&first.fit(&estimator), &later.dataset(), &Context::new());
        assert!(error.unwrap_err().message().contains(words));
    }
}

#[test]
fn a_part_with_no_row_to_use_changes_nothing() {
    let mut rows = Rows::random(30, 2, 1.0, 7);
    rows.weights[10..20].fill(0.0);
    let estimator = Ridge::new().alpha(1.0);
    let (parts, whole) = (rows.fit_in_parts(&estimator, 10), rows.fit(&estimator));
    let parts = estimator.partial_fit(&parts, &rows.select([]).dataset(), &Context::new()).unwrap();
    assert_digits(&estimates(&parts), &estimates(&whole), 12.0, "coefficients");
    assert_eq!(parts.rows(), whole.rows());
}

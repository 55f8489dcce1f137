//! The kernels on their own.

use super::{DISTANCE_KERNELS, plain_kernel};
use crate::support::{assert_close, normal_matrix};
use kernfit::{Context, ErrorKind, Kernel, KernelFormula, Matrix, Table};
use std::f64::consts::SQRT_2;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn the_worked_examples() {
    let square = KernelFormula::new(Kernel::Polynomial).coef0(1.0).degree(2);
    assert_eq!(square.evaluate(&[2.0, 1.0], &[1.0, 3.0]).unwrap(), 36.0);
    let map = square.features(&[[2.0, 1.0], [1.0, 3.0]], &Context::new()).unwrap();
    assert_close(
        map.values.row(0),
        &[4.0, 1.0, 2.0 * SQRT_2, 2.0 * SQRT_2, SQRT_2, 1.0],
        1e-15,
        "features",
    );
    assert_close(&[dot(map.values.row(0), map.values.row(1))], &[36.0], 1e-13, "their product");

    let similarity =
        KernelFormula::new(Kernel::Gaussian).gamma(1e-4).evaluate(&[1100.0, 3.0], &[1000.0, 2.0]);
    assert_close(&[-1e4 * similarity.unwrap().ln()], &[10_001.0], 1e-9, "squared distance");

    let tanh = Matrix::from_fn(2, 2, |i, j| (((i + 1) * (j + 1)) as f64).tanh());
    let check = KernelFormula::new(Kernel::Precomputed).check(&tanh, &Context::new()).unwrap();
    assert!(check.symmetric && !check.positive_semidefinite && !check.valid);
    assert_close(&[check.smallest_eigenvalue], &[-0.0909], 5e-5, "eigenvalue");
}

#[test]
fn built_in_kernels_match_their_definitions_and_are_valid() {
    let (x, context) = (normal_matrix(150, 3, 1), Context::new());
    for name in DISTANCE_KERNELS.into_iter().chain(["linear", "polynomial"]) {
        let mut formula = KernelFormula::new(serde_json::from_value(name.into()).unwrap());
        if DISTANCE_KERNELS.contains(&name) {
            formula = formula.bandwidth([1.5]);
        }
        let expected = Matrix::from_fn(150, 150, |i, j| plain_kernel(name, x.row(i), x.row(j)));
        assert_close(
            formula.gram(&x, &x, &context).unwrap().as_slice(),
            expected.as_slice(),
            1e-12,
            name,
        );
        assert!(formula.check(&x, &context).unwrap().valid, "{name}");
    }
}

#[test]
fn features_reproduce_any_polynomial_kernel() {
    let x = normal_matrix(2, 4, 2);
    for (degree, coef0, count) in [(1, 2.0, 5), (3, 0.0, 20), (5, 0.7, 126)] {
        let formula = KernelFormula::new(Kernel::Polynomial).degree(degree).coef0(coef0).gamma(0.4);
        let map = formula.features(&x, &Context::new()).unwrap();
        assert_eq!(map.terms.len(), count);
        let expected = (0.4 * dot(x.row(0), x.row(1)) + coef0).powi(degree as i32);
        assert_close(&[dot(map.values.row(0), map.values.row(1))], &[expected], 1e-10, "product");
    }
}

#[test]
fn columns_are_matched_by_name_and_bad_input_is_named() {
    let (linear, context) = (KernelFormula::new(Kernel::Linear), Context::new());
    let x = Table::new().with("a", &[1.0]).unwrap().with("b", &[10.0]).unwrap();
    assert_eq!(linear.gram(&x, x.select(&[1, 0]), &context).unwrap()[(0, 0)], 101.0);
    assert!(
        linear.evaluate(&[1.0, f64::NAN], &[1.0, 1.0]).unwrap_err().message().contains("\"x1\"")
    );
    assert!(linear.evaluate(&[1e200], &[1e200]).unwrap_err().message().contains("overflow"));
    let huge = KernelFormula::new(Kernel::Polynomial).degree(20).features(&[[1.0; 30]], &context);
    assert_eq!(huge.unwrap_err().kind(), ErrorKind::Limit);
    let skew =
        KernelFormula::new(Kernel::Precomputed).check(&[[1.0, 0.5], [0.0, 1.0]], &context).unwrap();
    assert!(!skew.symmetric && !skew.valid);
}

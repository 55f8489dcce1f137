//! The fitted predictor of every least-squares model.

use super::form::Form;
use super::inference::{Covariance, Goodness, Inference};
use super::least_squares::needs_earlier_rows;
use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::estimator::explanation::Parts;
use crate::estimator::metrics::Metrics;
use crate::estimator::predictor::{Attribute, Coefficient, Dimensions, Predictor, Quantity};
use crate::numeric::moments::Moments;
use crate::prepare::training::Training;
use crate::solvers::least_squares::{Gram, Solution, Terms};

/// What a fit needs of its rows in order to go on with more.
#[derive(Debug, Clone)]
pub struct State {
    pub gram: Gram,
    /// A summary of each encoded column, if the model scales them.
    pub columns: Vec<Moments>,
}

#[derive(Debug)]
pub struct LinearFit {
    pub form: Form,
    pub inference: Inference,
    /// None for a table too wide for the sums of products.
    pub state: Option<State>,
}

impl LinearFit {
    pub fn new(
        training: &Training<'_>,
        terms: Terms,
        intercept: bool,
        (gram, solution): (Gram, Solution),
        covariance: Covariance,
    ) -> Self {
        let goodness = Goodness::new(&gram, &solution, training.options.weight_type);
        Self {
            form: Form::new(terms, intercept, &solution),
            inference: Inference { goodness, whitening: solution.whitening, covariance },
            state: Some(State { gram, columns: Vec::new() }),
        }
    }

    pub fn state(&self) -> Result<&State> {
        self.state.as_ref().ok_or_else(|| {
            needs_earlier_rows(
                "a fit that began with far more columns than rows",
                "begin with more rows",
            )
        })
    }

    fn has_tests(&self) -> bool {
        !matches!(self.inference.covariance, Covariance::Unknown)
    }
}

/// `coef` and `intercept`, in scikit-learn's shapes.
pub fn coefficient_attributes(form: &Form) -> Vec<(&'static str, Attribute)> {
    let reported = &form.reported;
    let slopes = Matrix::from_fn(reported.rows(), reported.cols() - 1, |i, j| reported[(i, j + 1)]);
    let slopes = if slopes.rows() == 1 {
        Attribute::Vector(slopes.into_vec())
    } else {
        Attribute::Matrix(slopes)
    };
    let intercepts = (0..reported.rows()).map(|i| reported[(i, 0)]).collect();
    vec![("coef", slopes), ("intercept", Attribute::per_output(intercepts))]
}

impl Predictor for LinearFit {
    fn predict(&self, x: MatrixView<'_>, context: &Context, _: &mut Tally) -> Result<Matrix> {
        Ok(self.form.predict(context.simd_level(), x))
    }

    fn is_cheap_per_row(&self) -> bool {
        true
    }

    fn compute(
        &self,
        quantity: Quantity,
        x: MatrixView<'_>,
        context: &Context,
        _: &mut Tally,
    ) -> Result<Matrix> {
        if !self.has_tests() {
            return Err(quantity.unsupported());
        }
        self.inference.intervals(&self.form, quantity, context.simd_level(), x)
    }

    fn explain(&self, query: &[f64], terms: &[String], _: &Context) -> Result<Parts> {
        Ok(Parts { terms: self.form.shares(query, terms, 0), ..Parts::default() })
    }

    fn coefficients(
        &self,
        terms: &[String],
        output: usize,
        level: f64,
    ) -> Option<Vec<Coefficient>> {
        Some(self.inference.coefficients(&self.form, terms, output, level))
    }

    fn metrics(&self) -> Metrics {
        self.inference.metrics(self.form.intercept, 0, self.has_tests())
    }

    fn attributes(&self) -> Vec<(&'static str, Attribute)> {
        let mut attributes = coefficient_attributes(&self.form);
        if self.has_tests() {
            // As scikit-learn counts it: without the intercept.
            let rank = self.inference.whitening.rows().saturating_sub(self.form.intercept.into());
            attributes.push(("rank", Attribute::Count(rank)));
        }
        attributes
    }

    fn save(&self, archive: &mut Archive) {
        self.form.save(archive);
        self.inference.save(archive);
        if let Some(State { gram, columns }) = &self.state {
            let mut state = Archive::default();
            gram.save(&mut state);
            state.put("columns", columns);
            archive.put_nested("state", state);
        }
    }

    fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Self> {
        let form = Form::load(archive, dimensions.features, dimensions.targets)?;
        let inference = Inference::load(archive, &form)?;
        let mut state = None;
        if archive.has_matrix("state/origin") {
            let mut saved = archive.take_nested("state")?;
            let columns: Vec<Moments> = saved.take("columns")?;
            require(columns.is_empty() || columns.len() == dimensions.features, "columns")?;
            state = Some(State {
                gram: Gram::load(&mut saved, form.terms.count(), form.outputs())?,
                columns,
            });
        }
        Ok(Self { form, inference, state })
    }
}

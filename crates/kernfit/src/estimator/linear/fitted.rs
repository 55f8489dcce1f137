//! The fitted predictor of every least-squares model.

use super::form::Form;
use super::inference::{Covariance, Goodness, Inference};
use super::least_squares::needs_earlier_rows;
use super::state::{State, Summed};
use crate::base::archive::Archive;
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

#[derive(Debug)]
pub struct LinearFit {
    pub form: Form,
    pub inference: Inference,
    /// None if the fit cannot go on without its rows.
    pub state: Option<State>,
    /// The loss after each iteration, if the fit was iterative.
    pub losses: Vec<f64>,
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
            state: Some(State { summed: Summed::Gram(gram), columns: Vec::new() }),
            losses: Vec::new(),
        }
    }

    /// The same fit, keeping these summaries of its columns for its next part.
    pub fn remembering(self, columns: Vec<Moments>) -> Self {
        Self { state: self.state.map(|state| State { columns, ..state }), ..self }
    }

    pub fn state(&self) -> Result<&State> {
        let lacking =
            || needs_earlier_rows("going on from this fit", "begin again with the linear model");
        self.state.as_ref().ok_or_else(lacking)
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
            return Err(quantity.unsupported().with_help(
                "the formula for intervals holds only for exact least squares with no penalty",
            ));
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
        if !self.losses.is_empty() {
            attributes.push(("n_iter", Attribute::Count(self.losses.len())));
            attributes.push(("loss_curve", Attribute::Vector(self.losses.clone())));
        }
        attributes
    }

    fn save(&self, archive: &mut Archive) {
        self.form.save(archive);
        self.inference.save(archive);
        archive.put_vector("losses", &self.losses);
        self.state.iter().for_each(|state| archive.put_nested("state", state.to_archive()));
    }

    fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Self> {
        let form = Form::load(archive, dimensions.features, dimensions.targets)?;
        let inference = Inference::load(archive, &form)?;
        let state = match archive.values.contains_key("state") {
            true => Some(State::load(
                &mut archive.take_nested("state")?,
                dimensions,
                form.terms.count(),
            )?),
            false => None,
        };
        Ok(Self { form, inference, state, losses: archive.take_vector("losses", None)? })
    }
}

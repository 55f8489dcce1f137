//! A function that is linear in its coefficients: what it predicts with, and what it reports.

use crate::base::archive::{Archive, require};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::estimator::explanation::TermShare;
use crate::numeric::panel::Panel;
use crate::solvers::least_squares::{Solution, Terms};
use fearless_simd::Level;

/// Both matrices have a row for each output, and a column for the constant and for each term.
#[derive(Debug, Clone)]
pub struct Form {
    pub terms: Terms,
    pub intercept: bool,
    /// A point among the training rows. Predicting from there, an offset costs no digits.
    pub origin: Vec<f64>,
    /// The coefficients of the terms less their origin.
    pub working: Matrix,
    /// The coefficients in the columns' own units, from zero.
    pub reported: Matrix,
}

impl Form {
    pub fn new(terms: Terms, intercept: bool, solution: &Solution) -> Self {
        let count = terms.count();
        let mut working = solution.coefficients.high.clone();
        let mut reported = working.clone();
        let zero = vec![0.0; count];
        for output in 0..working.rows() {
            working[(output, 0)] = solution.value_at(output, &[]).high;
            reported[(output, 0)] = solution.value_at(output, &zero).high;
        }
        // Adding zero turns -0 into 0.
        reported.as_mut_slice().iter_mut().for_each(|value| *value += 0.0);
        Self { terms, intercept, origin: solution.origin[..count].to_vec(), working, reported }
    }

    pub fn outputs(&self) -> usize {
        self.working.rows()
    }

    pub fn panel(&self, level: Level, x: MatrixView<'_>) -> Panel {
        self.terms.panel(level, x, None, &self.origin)
    }

    pub fn predict(&self, level: Level, x: MatrixView<'_>) -> Matrix {
        if x.rows() > 2 || !matches!(self.terms, Terms::Columns(_)) {
            return self.values(&self.panel(level, x));
        }
        Matrix::from_fn(x.rows(), self.outputs(), |i, output| {
            let (coefficients, origin) = (self.working.row(output), self.origin.iter().enumerate());
            let shares = origin
                .zip(&coefficients[1..])
                .map(|((j, origin), slope)| (x.get(i, j) - origin) * slope);
            coefficients[0] + shares.sum::<f64>()
        })
    }

    /// The predictions for a panel of the terms.
    pub fn values(&self, panel: &Panel) -> Matrix {
        if self.outputs() > 1 {
            let values = panel.mapped(&self.working);
            return Matrix::from_fn(panel.rows(), self.outputs(), |i, output| {
                values.get(i, output)
            });
        }
        let mut values = Matrix::zeros(panel.rows(), 1);
        panel.combine(self.working.row(0), values.as_mut_slice());
        values
    }

    /// `intercept`, then a name for each term. `columns` names the encoded columns.
    pub fn names(&self, columns: &[String]) -> Vec<String> {
        std::iter::once("intercept".to_owned()).chain(columns.iter().cloned()).collect()
    }

    /// The reported coefficients that the model has, by their columns.
    pub fn shown(&self) -> std::ops::Range<usize> {
        usize::from(!self.intercept)..self.working.cols()
    }

    /// Turns each row of `working`, a set of working coefficients, into reported ones.
    pub fn report(&self, working: &Matrix) -> Matrix {
        let mut reported = working.clone();
        for k in 0..working.rows() {
            let shares =
                working.row(k)[1..].iter().zip(&self.origin).map(|(slope, origin)| slope * origin);
            reported[(k, 0)] -= shares.sum::<f64>();
        }
        reported
    }

    pub fn shares(&self, query: &[f64], columns: &[String], output: usize) -> Vec<TermShare> {
        let values = std::iter::once(1.0).chain(query.iter().copied());
        let terms = self.names(columns).into_iter().zip(values).zip(self.reported.row(output));
        let share = |((term, value), &coefficient)| TermShare {
            term,
            value,
            coefficient,
            share: value * coefficient,
        };
        terms.map(share).skip(self.shown().start).collect()
    }

    pub fn save(&self, archive: &mut Archive) {
        archive.put("intercept", &self.intercept);
        archive.put_vector("origin", &self.origin);
        archive.put_matrix("working", self.working.clone());
        archive.put_matrix("reported", self.reported.clone());
    }

    pub fn load(archive: &mut Archive, features: usize, outputs: usize) -> Result<Self> {
        let terms = Terms::Columns(features);
        require(outputs > 0, "outputs")?;
        Ok(Self {
            intercept: archive.take("intercept")?,
            origin: archive.take_vector("origin", Some(terms.count()))?,
            working: archive.take_matrix("working", Some(outputs), 1 + terms.count())?,
            reported: archive.take_matrix("reported", Some(outputs), 1 + terms.count())?,
            terms,
        })
    }
}

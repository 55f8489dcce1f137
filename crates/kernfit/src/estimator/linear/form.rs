//! A function that is linear in its coefficients: what it predicts with, and what it reports.

use crate::base::archive::{Archive, require};
use crate::base::context::ranges;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::estimator::explanation::TermShare;
use crate::numeric::panel::Panel;
use crate::numeric::polynomial::{Basis, convert};
use crate::numeric::products::row_products;
use crate::numeric::simd::MAX_LANES;
use crate::prepare::training::block_rows;
use crate::solvers::least_squares::{Solution, Terms};
use fearless_simd::Level;
use serde::{Deserialize, Serialize};

/// Both matrices have a row for each output, and a column for the constant and for each term.
#[derive(Debug, Clone, Serialize, Deserialize)]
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
        if let Some(basis) = terms.basis() {
            let expansion = basis.expand_in(&basis.plain());
            for output in 0..working.rows() {
                let slopes = solution.coefficients.row(output).iter().skip(1);
                let coefficients = std::iter::once(solution.value_at(output, &[])).chain(slopes);
                reported.row_mut(output).copy_from_slice(&convert(&expansion, coefficients));
            }
        }
        // Adding zero turns -0 into 0.
        reported.as_mut_slice().iter_mut().for_each(|value| *value += 0.0);
        Self { terms, intercept, origin: solution.origin[..count].to_vec(), working, reported }
    }

    /// A form in the plain columns, from coefficients that give the one target less its origin, which is
    /// the last entry of `origin`.
    pub fn of_columns(intercept: bool, origin: &[f64], mut working: Matrix) -> Self {
        let count = origin.len() - 1;
        (0..working.rows()).for_each(|output| working[(output, 0)] += origin[count]);
        let (terms, origin) = (Terms::Columns(count), origin[..count].to_vec());
        let form = Self { terms, intercept, origin, working, reported: Matrix::default() };
        Self { reported: form.report(&form.working), ..form }
    }

    pub fn outputs(&self) -> usize {
        self.working.rows()
    }

    pub fn panel(&self, level: Level, x: MatrixView<'_>) -> Panel {
        self.terms.panel(level, x, None, &self.origin)
    }

    pub fn predict(&self, level: Level, x: MatrixView<'_>) -> Matrix {
        let plain = self.outputs() == 1 && self.terms.basis().is_none() && x.cols() >= MAX_LANES;
        if let Some(rows) = x.as_row_major().filter(|_| plain) {
            let (mut values, coefficients) = (Matrix::zeros(x.rows(), 1), self.working.row(0));
            row_products(level, rows, &self.origin, &coefficients[1..], values.as_mut_slice());
            values.as_mut_slice().iter_mut().for_each(|value| *value += coefficients[0]);
            return values;
        }
        if x.rows() > 2 || self.terms.basis().is_some() {
            return self.by_panels(level, x, self.outputs(), |panel| self.values(panel));
        }
        Matrix::from_fn(x.rows(), self.outputs(), |i, output| {
            let (coefficients, origin) = (self.working.row(output), self.origin.iter().enumerate());
            let shares = origin
                .zip(&coefficients[1..])
                .map(|((j, origin), slope)| (x.get(i, j) - origin) * slope);
            coefficients[0] + shares.sum::<f64>()
        })
    }

    /// Stacks the `answer`, of `cols` columns, for panels of `x` small enough to stay in cache.
    pub fn by_panels(
        &self,
        level: Level,
        x: MatrixView<'_>,
        cols: usize,
        answer: impl Fn(&Panel) -> Matrix,
    ) -> Matrix {
        let step = block_rows(self.terms.count());
        if x.rows() <= step {
            return answer(&self.panel(level, x));
        }
        let mut all = Matrix::with_room(x.rows(), cols);
        ranges(x.rows(), step)
            .for_each(|rows| all.append(answer(&self.panel(level, x.row_range(rows))).view()));
        all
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
        let terms =
            self.terms.basis().map_or_else(|| columns.to_vec(), |basis| basis.names(columns));
        std::iter::once("intercept".to_owned()).chain(terms).collect()
    }

    /// The reported coefficients that the model has, by their columns.
    pub fn shown(&self) -> std::ops::Range<usize> {
        usize::from(!self.intercept)..self.working.cols()
    }

    /// Turns each row of `working`, a set of working coefficients, into reported ones.
    pub fn report(&self, working: &Matrix) -> Matrix {
        let mut reported = working.clone();
        let expansion = self.terms.basis().map(|basis| basis.expand_in(&basis.plain()));
        for k in 0..working.rows() {
            if let Some(expansion) = &expansion {
                reported.row_mut(k).copy_from_slice(&convert(
                    expansion,
                    working.row(k).iter().map(|&value| value.into()),
                ));
                continue;
            }
            let shares =
                working.row(k)[1..].iter().zip(&self.origin).map(|(slope, origin)| slope * origin);
            reported[(k, 0)] -= shares.sum::<f64>();
        }
        reported
    }

    pub fn shares(&self, query: &[f64], columns: &[String], output: usize) -> Vec<TermShare> {
        let values = match self.terms.basis() {
            Some(basis) => basis.plain().values(query),
            None => [&[1.0], query].concat(),
        };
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
        archive.put("basis", &self.terms.basis());
        archive.put("intercept", &self.intercept);
        archive.put_vector("origin", &self.origin);
        archive.put_matrix("working", self.working.clone());
        archive.put_matrix("reported", self.reported.clone());
    }

    pub fn load(archive: &mut Archive, features: usize, outputs: usize) -> Result<Self> {
        let terms = archive
            .take::<Option<Basis>>("basis")?
            .map_or(Terms::Columns(features), Terms::Polynomial);
        require(
            outputs > 0 && terms.basis().is_none_or(|basis| basis.is_sound(features)),
            "terms",
        )?;
        Ok(Self {
            intercept: archive.take("intercept")?,
            origin: archive.take_vector("origin", Some(terms.count()))?,
            working: archive.take_matrix("working", Some(outputs), 1 + terms.count())?,
            reported: archive.take_matrix("reported", Some(outputs), 1 + terms.count())?,
            terms,
        })
    }
}

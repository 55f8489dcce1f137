//! A sample of encoded rows, to be altered one source column at a time.

use crate::assess::trial::{compare_rows, sample_rows};
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::base::table::Table;
use crate::estimator::declaration::Task;
use crate::estimator::model::Model;
use crate::estimator::predictions::best_classes;
use crate::prepare::schema::{Encoder, Schema};
use std::ops::Range;

pub struct Probe<'a> {
    pub model: &'a Model,
    /// The sampled rows as they came, in an order that does not depend on the input's.
    pub sample: Dataset<'static>,
    /// The same rows, encoded.
    pub x: Matrix,
}

impl<'a> Probe<'a> {
    /// Takes at most `most` of the usable rows of `data`, which need not have a target.
    pub fn new(
        model: &'a Model,
        data: &Dataset<'_>,
        most: usize,
        context: &Context,
    ) -> Result<Self> {
        let mut schema: Schema = model.schema().clone();
        if data.targets().cols() == 0 {
            schema.targets = Encoder { fields: Vec::new(), source_width: 0, ..schema.targets };
        }
        let rows = sample_rows(&schema, data, most, model.seed(), context)?;
        if rows.is_empty() {
            return Err(Error::data(format!(
                "{} has no usable rows",
                data.features().origin().describe()
            )));
        }
        // An error must name the row by its place in the input, which only the whole table knows.
        let x = model.encode(&data.features().select_rows(&rows), context);
        let x = x.or_else(|error| model.encode(data.features(), context).and(Err(error)))?.values;
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by(|&a, &b| compare_rows(&[x.view()], a, b));
        let rows: Vec<usize> = order.iter().map(|&i| rows[i]).collect();
        Ok(Self { model, sample: data.select_rows(&rows), x: x.view().select_rows(&order) })
    }

    pub fn features(&self) -> &Table<'static> {
        self.sample.features()
    }

    /// Each row's weight.
    pub fn weights(&self) -> Vec<f64> {
        let given = self.sample.weights().and_then(|weights| weights.as_matrix());
        (0..self.x.rows()).map(|i| given.map_or(1.0, |given| given.get(i, 0))).collect()
    }

    /// The encoded columns of the model's `field`-th column.
    pub fn columns_of(&self, field: usize) -> Range<usize> {
        let fields = &self.model.schema().features.fields;
        let start = fields[..field].iter().map(|field| field.width()).sum();
        start..start + fields[field].width()
    }

    /// The model's answers for encoded rows; for a classifier, the index of the class.
    pub fn predict(&self, x: MatrixView<'_>, context: &Context) -> Result<Matrix> {
        context.check_cancelled()?;
        let answers = self.model.predictor().predict(x, context, &mut Tally::default())?;
        if !answers.as_slice().iter().all(|answer| answer.is_finite()) {
            return Err(Error::new(ErrorKind::Numerical, "a prediction overflowed")
                .with_help("check the table for values far outside the training data"));
        }
        Ok(if self.model.declaration().task == Task::Classification {
            best_classes(&answers)
        } else {
            answers
        })
    }
}

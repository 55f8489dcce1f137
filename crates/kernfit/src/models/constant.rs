//! The same prediction for every row: the baseline that any other model has to beat.

use crate::base::archive::Archive;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::estimator::declaration::Capability;
use crate::estimator::explanation::{Parts, TermShare};
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::loss::Loss;
use crate::estimator::predictor::{Attribute, Dimensions, Predictor};
use crate::numeric::median::weighted_median;
use crate::numeric::moments::Moments;
use crate::prepare::options::Common;
use crate::prepare::schema::Coding;
use crate::prepare::training::Training;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Predicts the mean or the median of the target, whatever the features.
///
/// It is the baseline: a model that does no better has learned nothing.
///
/// ```
/// use kernfit::{ConstantRegressor, Loss};
///
/// let model = ConstantRegressor::new().loss(Loss::Absolute).fit(&[1.0, 2.0, 3.0], &[5.0, 6.0, 100.0])?;
/// assert_eq!(model.predict(&[9.0])?[0], 6.0);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct ConstantRegressor {
    /// The error to make least: squared gives the mean, and absolute the median.
    loss: Loss,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

declare_estimator!(ConstantRegressor);

impl Learner for ConstantRegressor {
    const NAME: &'static str = "constant";
    const CODING: Coding = Coding::OneHot;
    const CAPABILITIES: &'static [Capability] = &[Capability::SeveralTargets];

    type Fitted = Constants;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<Constants>> {
        let values = match self.loss {
            Loss::Squared => training.statistics()?.targets.iter().map(Moments::mean).collect(),
            Loss::Absolute => {
                let rows = training.rows()?;
                let block = rows.block();
                let pairs = |target| {
                    (0..block.rows())
                        .map(|i| (block.y.get(i, target), block.weight(i)))
                        .collect::<Vec<_>>()
                };
                (0..training.outputs()).map(|target| weighted_median(&mut pairs(target))).collect()
            }
        };
        Ok(Learned::new(Constants(values)))
    }
}

/// One value for each target.
#[derive(Debug)]
pub(crate) struct Constants(Vec<f64>);

impl Predictor for Constants {
    fn predict(&self, x: MatrixView<'_>, _: &Context, _: &mut Tally) -> Result<Matrix> {
        Matrix::new(self.0.repeat(x.rows()), x.rows(), self.0.len())
    }

    fn is_cheap_per_row(&self) -> bool {
        true
    }

    fn explain(&self, _: &[f64], _: &[String], _: &Context) -> Result<Parts> {
        let intercept = TermShare {
            term: "intercept".to_owned(),
            value: 1.0,
            coefficient: self.0[0],
            share: self.0[0],
        };
        Ok(Parts { terms: vec![intercept], ..Parts::default() })
    }

    fn attributes(&self) -> Vec<(&'static str, Attribute)> {
        vec![("constant", Attribute::per_output(self.0.clone()))]
    }

    fn save(&self, archive: &mut Archive) {
        archive.put_vector("constants", &self.0);
    }

    fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Self> {
        archive.take_vector("constants", Some(dimensions.targets)).map(Self)
    }
}

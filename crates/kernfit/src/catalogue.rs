//! Every model, by name. Front ends build their flags, classes and docs from here.
//!
//! ```
//! let parameters = serde_json::json!({"loss": "absolute"});
//! let estimator = kernfit::catalogue::find("constant")?.estimator(parameters.as_object().unwrap().clone())?;
//! assert_eq!(estimator.parameters()["loss"], "absolute");
//! # Ok::<(), kernfit::Error>(())
//! ```

use crate::auto::AutoRegressor;
use crate::base::error::{Error, Result};
use crate::base::text::suggest;
use crate::estimator::declaration::Declaration;
use crate::estimator::learner::{Estimator, Learner};
use crate::estimator::model::LoadPredictor;
use crate::estimator::parameter::Parameters;
use crate::estimator::predictor::Predictor;
use crate::models;
use serde::de::DeserializeOwned;
use std::sync::Arc;

static ENTRIES: &[Entry] = &[
    // One line a model, in the order that users see.
    Entry::of::<AutoRegressor>(),
    Entry::of::<models::constant::ConstantRegressor>(),
    Entry::of::<models::linear::LinearRegression>(),
    Entry::of::<models::ridge::Ridge>(),
    Entry::of::<models::polynomial::PolynomialRegression>(),
    Entry::of::<models::quantile::QuantileRegressor>(),
    Entry::of::<models::descent::GradientDescentRegressor>(),
    Entry::of::<models::knn::KNeighborsRegressor>(),
    Entry::of::<models::knn::KNeighborsClassifier>(),
    Entry::of::<models::kernel::KernelRegression>(),
    Entry::of::<models::kernel_ridge::KernelRidge>(),
    Entry::of::<models::gp::GaussianProcessRegressor>(),
    Entry::of::<models::svm::SVR>(),
    Entry::of::<models::svm::SVC>(),
    Entry::of::<models::kernel_pca::KernelPCA>(),
];

/// One kind of model.
#[derive(Debug)]
pub struct Entry {
    name: &'static str,
    declaration: fn() -> &'static Declaration,
    build: fn(Parameters) -> serde_json::Result<Box<dyn Estimator>>,
    pub(crate) load: LoadPredictor,
}

impl Entry {
    const fn of<L: Learner + Estimator + Default + DeserializeOwned + 'static>() -> Self {
        Self {
            name: L::NAME,
            declaration: || L::default().declaration(),
            build: |parameters| Ok(Box::new(L::deserialize(parameters)?)),
            load: |archive, dimensions| Ok(Arc::new(L::Fitted::load(archive, dimensions)?)),
        }
    }

    /// Its name in the shell.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does and what it takes.
    pub fn declaration(&self) -> &'static Declaration {
        (self.declaration)()
    }

    /// Its settings, with `parameters` in place of the defaults.
    pub fn estimator(&self, parameters: Parameters) -> Result<Box<dyn Estimator>> {
        self.declaration().check(&parameters)?;
        (self.build)(parameters).map_err(|error| {
            Error::parameter(format!(
                "the {} model cannot take these parameters: {error}",
                self.name
            ))
        })
    }
}

/// Every kind of model.
pub fn models() -> &'static [Entry] {
    ENTRIES
}

/// The kind of model called `name` in the shell.
pub fn find(name: &str) -> Result<&'static Entry> {
    ENTRIES.iter().find(|entry| entry.name == name).ok_or_else(|| {
        Error::parameter(format!("there is no model {name:?}"))
            .with_help(suggest(name, ENTRIES.iter().map(Entry::name)))
    })
}

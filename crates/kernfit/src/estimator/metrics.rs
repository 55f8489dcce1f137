//! Named figures about a model's error.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Figures by name, such as `rmse`, `mae`, `r2`, `accuracy` and `cv_rmse`. One that is undefined, as R²
/// is for a constant target, has no number.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Metrics(Map<String, Value>);

impl Metrics {
    /// The figure called `name`, if it was measured and is defined.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.get(name)?.as_f64()
    }

    /// The defined figures, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, f64)> {
        self.0.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_f64()?)))
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }

    /// Takes over the figures of `other`, replacing those of the same name.
    pub(crate) fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

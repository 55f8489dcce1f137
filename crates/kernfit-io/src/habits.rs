//! What a model remembers of its training file, so that later files are read to mean the same.

use crate::{DateOrder, Decimal, ReadOptions};
use kernfit::Model;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// How a file was written, as far as that bears on reading later ones for a model fitted to it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Habits {
    /// What the user declared missing.
    pub(crate) na: Vec<String>,
    /// The decimal marks of its columns: none, one or both.
    pub(crate) decimals: Vec<Decimal>,
    pub(crate) has_semicolons: bool,
    /// The sign beside the numbers of each column that has numbers; empty if they stood bare.
    pub(crate) units: BTreeMap<String, String>,
    /// For each column whose dates did not plainly begin with the year.
    pub(crate) date_orders: BTreeMap<String, DateOrder>,
}

impl Habits {
    /// `model`, which now remembers these.
    pub fn attach_to(&self, model: Model) -> Model {
        match serde_json::to_value(self) {
            Ok(Value::Object(options)) => model.with_reading_options(options),
            _ => model,
        }
    }

    /// What several files with the same names for their columns agree on.
    pub(crate) fn shared<'a>(files: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let mut all = files.clone().next().cloned().unwrap_or_default();
        for file in files.clone() {
            all.decimals.extend(&file.decimals);
            all.has_semicolons |= file.has_semicolons;
            all.date_orders.extend(file.date_orders.clone());
            for (name, unit) in &file.units {
                all.units.entry(name.clone()).or_insert_with(|| unit.clone());
            }
        }
        all.decimals.sort_unstable();
        all.decimals.dedup();
        all.date_orders.retain(|name, order| {
            files.clone().all(|file| file.date_orders.get(name).is_none_or(|own| own == order))
        });
        all
    }
}

impl ReadOptions {
    /// These options, for rows that `model` is to answer. Its levels tell which labels are missing,
    /// and its training file's habits apply.
    #[must_use]
    pub fn for_model(mut self, model: &Model) -> Self {
        self.habits = Habits::deserialize(model.reading_options()).unwrap_or_default();
        self.na.extend(self.habits.na.iter().cloned());
        Self { keep_labels: true, ..self }
    }
}

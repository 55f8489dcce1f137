//! The levels of a category, and how labels find theirs.

use crate::base::table::{Categories, Cells};
use crate::base::text::{iso_date, label_value, match_key};
use crate::numeric::distinct::Distinct;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::OnceLock;

/// Levels in the order of their encoded columns or codes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Levels {
    labels: Vec<String>,
    #[serde(skip)]
    index: OnceLock<Index>,
}

#[derive(Debug, Clone)]
struct Index {
    by_key: FxHashMap<String, usize>,
    /// Empty unless every level spells a different number or truth value.
    by_value: FxHashMap<u64, usize>,
}

impl Levels {
    pub fn in_order(labels: Vec<String>) -> Self {
        Self { labels, index: OnceLock::new() }
    }

    /// Sorts the labels: by value if they are all numbers, else as text.
    pub fn sorted(mut labels: Vec<String>) -> Self {
        labels.sort_unstable();
        let number = |label: &String| label.parse::<f64>().ok().filter(|value| value.is_finite());
        if labels.iter().all(|label| number(label).is_some()) {
            labels.sort_by(|a, b| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)));
        }
        Self::in_order(labels)
    }

    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    pub fn count(&self) -> usize {
        self.labels.len()
    }

    /// The level of `label`. Codes and truth values also match by value, because one program writes
    /// `020` or `yes` where another writes `20` or `TRUE`.
    pub fn find(&self, label: &str) -> Option<usize> {
        let bits = |label: &str| label_value(label).map(|value| (value + 0.0).to_bits());
        let index = self.index.get_or_init(|| {
            let by_key = self.labels.iter().map(|label| match_key(label)).zip(0..).collect();
            let valued =
                self.labels.iter().zip(0..).map(|(label, level)| Some((bits(label)?, level)));
            let by_value =
                valued.collect::<Option<FxHashMap<_, _>>>().filter(|map| map.len() == self.count());
            Index { by_key, by_value: by_value.unwrap_or_default() }
        });
        index.by_key.get(&match_key(label)).or_else(|| index.by_value.get(&bits(label)?)).copied()
    }
}

/// Any column as labels: numbers are taken for codes, and dates are spelled in ISO form.
pub fn as_categories(cells: Cells<'_>) -> Cow<'_, Categories> {
    match cells {
        Cells::Categories(categories) => Cow::Borrowed(categories),
        Cells::Numbers(values) | Cells::Dates(values) => {
            let Distinct { mut ids, firsts } = Distinct::rows_of(values);
            let spell = |value: f64| {
                let date = matches!(cells, Cells::Dates(_)).then(|| iso_date(value));
                date.flatten().unwrap_or_else(|| (value + 0.0).to_string())
            };
            let levels = firsts.iter().map(|&row| spell(values.get(row as usize, 0))).collect();
            (0..ids.len())
                .filter(|&row| cells.is_missing(row))
                .for_each(|row| ids[row] = Categories::MISSING);
            Cow::Owned(Categories::new(ids, levels).expect("every distinct value has a level"))
        }
    }
}

/// Whether a column with `distinct` labels in `present` rows holds names or free text, from which a
/// model could only memorise rows. Such a column is left out unless it is declared `categorical`.
pub fn is_free_text(distinct: usize, present: usize) -> bool {
    (distinct == present && present >= 8) || (distinct > 20 && 2 * distinct > present)
}

//! What a model remembers of its columns: how each becomes numbers.

use super::levels::Levels;
use super::options::Missing;
use crate::base::archive::require;
use crate::base::error::Result;
use crate::base::table::ColumnKind;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// How a category becomes indicator columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    /// One for each level, so that all levels are equally far apart. An unseen level sets none.
    OneHot,
    /// One for each level but the first, which an intercept stands for. An unseen level sets each
    /// to its training frequency, which gives a linear model's average effect.
    Contrasts,
}

/// How one source column is encoded.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "form", rename_all = "snake_case")]
pub enum Form {
    /// A number or a date. If `marked`, an indicator of missing cells follows it.
    Number { kind: ColumnKind, marked: bool },
    /// A level's rank, from 0.
    Ordinal { levels: Levels, marked: bool },
    /// Indicators of levels. If `marked`, missing cells are the last level.
    Indicators { levels: Levels, marked: bool, drop_first: bool },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    /// Its place among the columns of the training table.
    pub position: usize,
    #[serde(flatten)]
    pub form: Form,
}

impl Field {
    /// The number of encoded columns.
    pub fn width(&self) -> usize {
        match &self.form {
            Form::Number { marked, .. } | Form::Ordinal { marked, .. } => 1 + usize::from(*marked),
            Form::Indicators { levels, marked, drop_first } => {
                (levels.count() + usize::from(*marked)).saturating_sub(usize::from(*drop_first))
            }
        }
    }

    pub fn kind(&self) -> ColumnKind {
        match self.form {
            Form::Number { kind, .. } => kind,
            _ => ColumnKind::Category,
        }
    }

    pub fn levels(&self) -> Option<&Levels> {
        match &self.form {
            Form::Number { .. } => None,
            Form::Ordinal { levels, .. } | Form::Indicators { levels, .. } => Some(levels),
        }
    }

    fn missing_term(&self) -> String {
        format!("{}[missing]", self.name)
    }
}

/// Encoded columns that belong together, and share a scale or a bandwidth.
#[derive(Debug, Clone)]
pub struct Group {
    pub name: String,
    pub columns: Range<usize>,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// One column with units: a number, a date or a rank.
    Quantity,
    /// The indicators of one category.
    Category,
    /// The indicator of where the quantity before it was missing.
    MissingMark,
}

/// The encoding of a table's columns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Encoder {
    pub fields: Vec<Field>,
    /// Whether the training table had names.
    pub named: bool,
    /// How many columns it had, those left out included.
    pub source_width: usize,
    pub missing: Missing,
    /// The training mean of each encoded column, which stands in for what is missing or unseen.
    /// Empty while a missing cell is an error.
    pub means: Vec<f64>,
}

impl Encoder {
    /// The number of encoded columns.
    pub fn width(&self) -> usize {
        self.fields.iter().map(Field::width).sum()
    }

    /// Whether complete rows are encoded as they stand.
    pub fn is_identity(&self) -> bool {
        self.fields.len() == self.source_width
            && self
                .fields
                .iter()
                .all(|field| matches!(field.form, Form::Number { marked: false, .. }))
    }

    /// A name for each encoded column: `size`, `size[missing]`, `cut[Good]`.
    pub fn terms(&self) -> Vec<String> {
        let mut terms = Vec::new();
        for field in &self.fields {
            let first = terms.len();
            match &field.form {
                Form::Indicators { levels, drop_first, .. } => {
                    let kept = levels.labels().iter().skip(usize::from(*drop_first));
                    terms.extend(kept.map(|level| format!("{}[{level}]", field.name)));
                }
                _ => terms.push(field.name.clone()),
            }
            terms.resize(first + field.width(), field.missing_term());
        }
        terms
    }

    /// The encoded columns, in order, by what they came from.
    pub fn groups(&self) -> Vec<Group> {
        let mut groups = Vec::new();
        let mut end = 0;
        for field in &self.fields {
            let (name, start) = (field.name.clone(), end);
            end += field.width();
            if matches!(field.form, Form::Indicators { .. }) {
                groups.push(Group { name, columns: start..end, role: Role::Category });
                continue;
            }
            groups.push(Group { name, columns: start..start + 1, role: Role::Quantity });
            if end > start + 1 {
                groups.push(Group {
                    name: field.missing_term(),
                    columns: start + 1..end,
                    role: Role::MissingMark,
                });
            }
        }
        groups
    }

    /// The field that the encoded column `column` comes from.
    pub fn field_of(&self, column: usize) -> &Field {
        let mut end = 0;
        let found = self.fields.iter().find(|field| {
            end += field.width();
            column < end
        });
        found.expect("the column is within the width")
    }
}

/// The encodings of a model's features and targets.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Schema {
    pub features: Encoder,
    /// A classifier's target is encoded as an indicator for each class.
    pub targets: Encoder,
}

impl Schema {
    /// A classifier's classes.
    pub fn classes(&self) -> Option<&Levels> {
        self.targets.fields.first()?.levels()
    }

    /// Checks what encoding relies on, for a schema read from a file.
    pub fn check(&self) -> Result<()> {
        let placed = |encoder: &Encoder| {
            let positions = || encoder.fields.iter().map(|field| field.position);
            positions().is_sorted_by(|a, b| a < b)
                && positions().all(|position| position < encoder.source_width)
        };
        let has_levels = self
            .features
            .fields
            .iter()
            .chain(&self.targets.fields)
            .all(|field| field.levels().is_none_or(|levels| levels.count() > 0));
        let plain_targets = match self.classes() {
            Some(classes) => {
                self.targets.fields.len() == 1 && self.targets.width() == classes.count()
            }
            None => self.targets.is_identity(),
        };
        let filled =
            self.features.means.len() == self.features.width() && self.targets.means.is_empty();
        let sound = placed(&self.features)
            && placed(&self.targets)
            && has_levels
            && plain_targets
            && filled;
        require(sound && self.features.width() > 0, "columns")
    }
}

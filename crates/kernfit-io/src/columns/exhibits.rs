//! The few cells of a column that a complaint could cite, for when its rows are not at hand.

use super::selection::Na;
use crate::cells::{Cell, Convention, Units, excerpt};
use kernfit::{Categories, Origin};
use serde::{Deserialize, Serialize};

/// The most cells that one message cites.
pub const CELLS_SHOWN: usize = 3;

/// The first few cells of each [`Sort`], in the order of their rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Exhibits(Vec<Exhibit>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Exhibit {
    part: String,
    row: usize,
    text: String,
}

/// All that a complaint asks of a cell, so that its search ends at the same cells here as among all.
#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Text,
    Value { accepted: [bool; Convention::COUNT], unit: Units, is_bare: bool, is_doubtful: bool },
}

impl Sort {
    fn of(text: &str) -> Option<Self> {
        match Cell::of(text.as_bytes()) {
            Cell::Empty | Cell::Missing(_) => None,
            Cell::Text => Some(Self::Text),
            Cell::Value(readings) => Some(Self::Value {
                accepted: readings.accepted(),
                unit: readings.unit,
                is_bare: readings.is_bare(),
                is_doubtful: readings.is_doubtful(),
            }),
        }
    }
}

impl Exhibits {
    /// Those of `column`, in the part of the table that messages call `part`.
    pub fn of(column: &Categories, part: &str, na: &Na) -> Self {
        let (mut exhibits, mut sorts) = (Vec::new(), Vec::new());
        // Rows that repeat a level need no look once it has been offered often enough.
        let mut offers = vec![0; column.levels().len()];
        for (row, &code) in column.codes().iter().enumerate() {
            let code = code as usize;
            if offers.get(code).is_some_and(|&count| count < CELLS_SHOWN) {
                offers[code] += 1;
                let text = &column.levels()[code];
                if !na.has(text.as_bytes()) && admit(text, &mut sorts) {
                    exhibits.push(Exhibit { part: part.to_owned(), row, text: text.clone() });
                }
            }
        }
        Self(exhibits)
    }

    /// Adds those of `later` rows.
    pub fn merge(&mut self, later: Self) {
        let mut sorts = Vec::new();
        self.0.extend(later.0);
        self.0.retain(|exhibit| admit(&exhibit.text, &mut sorts));
    }

    /// The row, the text and the part of each that passes `test`.
    pub fn passing(
        &self,
        test: impl Fn(&Cell) -> bool,
    ) -> impl Iterator<Item = (usize, String, Origin)> {
        let passing = self.0.iter().filter(move |exhibit| test(&Cell::of(exhibit.text.as_bytes())));
        passing.map(|Exhibit { part, row, text }| {
            let origin = Origin { file: Some(part.as_str().into()), first_row: 0 };
            (*row, excerpt(text.as_bytes()), origin)
        })
    }
}

/// Whether the `sorts` of the cells kept so far leave room for `text`, which then joins them.
fn admit(text: &str, sorts: &mut Vec<Sort>) -> bool {
    let has_room = |sort: &Sort| sorts.iter().filter(|kept| *kept == sort).count() < CELLS_SHOWN;
    let admitted = Sort::of(text).filter(has_room);
    sorts.extend(admitted);
    admitted.is_some()
}

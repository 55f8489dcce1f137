//! What a fit or a prediction has to say beside its numbers. The library never prints.

use serde::{Deserialize, Serialize};
use std::fmt;

/// What a note is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoteKind {
    /// How a file was read.
    Reading,
    /// Rows or columns were left out.
    Dropped,
    /// Missing numbers were filled in.
    Imputed,
    /// A category did not occur in training.
    Unseen,
    /// Some columns add nothing to the others.
    Rank,
    /// A solver stopped before it converged.
    Convergence,
    /// How a parameter was chosen.
    Tuning,
    /// An answer is approximate, or comes from a simpler rule than the model's own.
    Approximation,
    /// Something about the data that an expert would point out.
    Insight,
}

/// A remark in plain words.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// What it is about.
    pub kind: NoteKind,
    /// The remark.
    pub message: String,
    /// The number of rows with which the remark begins, or 0 if it counts none.
    #[serde(default, skip_serializing_if = "is_zero")]
    rows: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Note {
    /// A note of the given kind.
    pub fn new(kind: NoteKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), rows: 0 }
    }

    /// The notes on several batches as those on all their rows: each is made once, and rows are added up.
    pub fn merged(notes: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut tally = Tally::default();
        for Self { kind, message, rows } in notes {
            let what = message.strip_prefix(&subject(rows)).unwrap_or(&message);
            tally.count(Self::new(kind, what), rows);
        }
        tally.into_notes()
    }
}

/// How a note on this many rows begins.
fn subject(rows: usize) -> String {
    if rows == 0 { String::new() } else { super::text::counted(rows, "row") + " " }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Counts of rows that something happened to, merged across blocks so that each remark is made once.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tally(Vec<(Note, usize)>);

impl Tally {
    /// Records that `rows` rows met `what`, a phrase that reads after "3 rows ".
    pub fn add(&mut self, kind: NoteKind, rows: usize, what: impl FnOnce() -> String) {
        if rows > 0 {
            self.count(Note::new(kind, what()), rows);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn merge(&mut self, other: Tally) {
        other.0.into_iter().for_each(|(note, rows)| self.count(note, rows));
    }

    fn count(&mut self, note: Note, rows: usize) {
        match self.0.iter_mut().find(|(known, _)| *known == note) {
            Some((_, total)) => *total += rows,
            None => self.0.push((note, rows)),
        }
    }

    pub fn into_notes(self) -> Vec<Note> {
        let phrase = |(note, rows): (Note, usize)| Note {
            kind: note.kind,
            message: subject(rows) + &note.message,
            rows,
        };
        self.0.into_iter().map(phrase).collect()
    }
}

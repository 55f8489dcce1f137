//! The usual spellings of a missing number.

use kernfit::text::MISSING_WORDS;
use serde::{Deserialize, Serialize};

/// Spellings beyond the library's, which among labels may well be labels.
#[rustfmt::skip]
const AMONG_NUMBERS: [&str; 21] = [
    "None", "***", "-", "--", "---", "\u{2013}", "\u{2014}", ".", "..", "n.a.", "n.a", "nil", "missing",
    "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV", "(null)",
];
/// The library's words, which programs write for any missing cell.
const WRITTEN_BY_PROGRAMS: u32 = (1 << MISSING_WORDS.len()) - 1;
/// The words that need no remark among numbers: the library's but for its last, "?", and "None".
const FAMILIAR: u32 = WRITTEN_BY_PROGRAMS >> 1 | 1 << MISSING_WORDS.len();

fn words() -> impl Iterator<Item = &'static str> {
    MISSING_WORDS.iter().chain(&AMONG_NUMBERS).copied()
}

/// A set of the spellings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct MissingWords(u32);

impl MissingWords {
    /// The spelling that `text` is, in any case. Any run of asterisks counts as one.
    pub fn of(text: &[u8]) -> Option<Self> {
        let is_stars = !text.is_empty() && text.iter().all(|&byte| byte == b'*');
        let text = if is_stars { b"***" } else { text };
        let index = words().position(|word| word.as_bytes().eq_ignore_ascii_case(text))?;
        Some(Self(1 << index))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn unfamiliar(self) -> Self {
        Self(self.0 & !FAMILIAR)
    }

    pub fn written_by_programs(self) -> Self {
        Self(self.0 & WRITTEN_BY_PROGRAMS)
    }

    pub fn spellings(self) -> impl Iterator<Item = &'static str> {
        words().zip(0..).filter(move |(_, index)| self.0 >> index & 1 == 1).map(|(word, _)| word)
    }
}

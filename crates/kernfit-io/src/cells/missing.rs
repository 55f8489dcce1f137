//! The usual spellings of a missing number.

#[rustfmt::skip]
const WORDS: [&str; 31] = [
    "None", "NA", "N/A", "NaN", "null", "#N/A", "<NA>", "NaT", "-nan", "\\N", "?",
    "***", "-", "--", "---", "\u{2013}", "\u{2014}", ".", "..", "n.a.", "n.a", "nil", "missing",
    "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV", "(null)",
];
/// So many of the words, from the first, need no remark.
const FAMILIAR: usize = 10;
/// The words from "NA" to "?", which programs write for any missing cell, label or number.
const WRITTEN_BY_PROGRAMS: u32 = 0b111_1111_1110;

/// A set of the spellings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct MissingWords(u32);

impl MissingWords {
    /// The spelling that `text` is, in any case. Any run of asterisks counts as one.
    pub fn of(text: &[u8]) -> Option<Self> {
        let is_stars = !text.is_empty() && text.iter().all(|&byte| byte == b'*');
        let text = if is_stars { b"***" } else { text };
        let index = WORDS.iter().position(|word| word.as_bytes().eq_ignore_ascii_case(text))?;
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
        Self(self.0 >> FAMILIAR << FAMILIAR)
    }

    pub fn written_by_programs(self) -> Self {
        Self(self.0 & WRITTEN_BY_PROGRAMS)
    }

    pub fn spellings(self) -> impl Iterator<Item = &'static str> {
        (0..WORDS.len()).filter(move |index| self.0 >> index & 1 == 1).map(|index| WORDS[index])
    }
}

//! What a user or a caller can say about a file. Whatever is left unsaid is worked out from the file.

use crate::Habits;
use kernfit::ColumnKind;
use serde::{Deserialize, Serialize};

/// The mark between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// 1,234.5
    #[serde(alias = ".")]
    #[cfg_attr(feature = "clap", value(alias = "."))]
    Point,
    /// 1.234,5
    #[serde(alias = ",")]
    #[cfg_attr(feature = "clap", value(alias = ","))]
    Comma,
}

/// The order of the parts of a date written in digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// 31/12/2020
    Dmy,
    /// 12/31/2020
    Mdy,
    /// 20/12/31
    Ymd,
}

/// How a percentage is written where it has no sign.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum BarePercent {
    /// 0.05 is 5%
    Fraction,
    /// 5 is 5%
    Whole,
}

/// How to read a table.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(about = None, long_about = None, next_help_heading = "Reading files"))]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// Also read this text as a missing cell; may be repeated
    #[cfg_attr(feature = "clap", arg(long, value_name = "TEXT", allow_hyphen_values = true))]
    pub na: Vec<String>,
    /// The character between cells, or "tab" or "space"
    #[cfg_attr(feature = "clap", arg(long, value_name = "CHAR"))]
    pub delimiter: Option<String>,
    /// The decimal mark, where the file leaves it in doubt
    #[cfg_attr(feature = "clap", arg(long, value_name = "MARK"))]
    pub decimal: Option<Decimal>,
    /// The order of day, month and year, where the file leaves it in doubt
    #[cfg_attr(feature = "clap", arg(long, value_name = "ORDER"))]
    pub date_order: Option<DateOrder>,
    /// What a number with no % sign means, in a column that has the sign in another file
    #[cfg_attr(feature = "clap", arg(long, value_name = "FORM"))]
    pub bare_percent: Option<BarePercent>,
    /// The text encoding, such as windows-1252 or shift_jis
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,
    /// The sheet of a workbook, by name or by number from 1
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub sheet: Option<String>,
    /// The number of lines above the table
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub skip_rows: Option<usize>,
    /// The number of lines below the table, not counting blank ones; 0 keeps a row of totals
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub skip_footer: Option<usize>,
    /// The first row names the columns, even if it looks like data
    #[cfg_attr(feature = "clap", arg(long, conflicts_with = "no_header"))]
    pub header: bool,
    /// The first row is data; the columns are called x0, x1 and so on
    #[cfg_attr(feature = "clap", arg(long))]
    pub no_header: bool,

    /// The only columns to read, so that a bad cell in another is no error. They come in the
    /// file's order and under the file's names. An unknown name is an error.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub only: Option<Vec<String>>,
    /// Columns to leave out. A name that no file has is an error.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub ignore: Vec<String>,
    /// What columns must hold. A category keeps its cells as spelled; among numbers or dates any
    /// other cell is an error. A name that the file lacks is passed over.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub kinds: Vec<(String, ColumnKind)>,
    /// Columns to return untouched as well, in this order, in [`Reading::verbatim`](crate::Reading).
    #[cfg_attr(feature = "clap", arg(skip))]
    pub verbatim: Vec<String>,
    /// The number by which messages call the first row of data: 0 in code, 1 in the shell.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub first_row: usize,
    /// Keep labels such as `NA` as spelled, however the file writes missing numbers.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub keep_labels: bool,
    /// Keep whatever could be a row: bare separators between rows, and totals at the foot.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub keep_rows: bool,
    /// Those of an earlier file, to fall back on where this one leaves a doubt.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub habits: Habits,
}

impl ReadOptions {
    /// Every name by which these options refer to a column.
    pub(crate) fn column_names(&self) -> impl Iterator<Item = &str> {
        let listed = self.only.iter().flatten().chain(&self.ignore).chain(&self.verbatim);
        listed.chain(self.kinds.iter().map(|(name, _)| name)).map(String::as_str)
    }
}

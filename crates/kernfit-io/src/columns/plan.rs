//! Deciding, from the tallies, what each column holds and how it is written.

use super::complaint::{Complaint, Problem};
use super::{Selection, Tally};
use crate::cells::{Convention, Marks, MissingWords};
use crate::formats::Sheet;
use crate::{DateOrder, Decimal, Habits, ReadOptions};
use kernfit::ColumnKind;
use kernfit::text::match_key;

/// More distinct values than this are measurements or free text rather than codes.
const VARIED: u32 = 16;

/// What decided a column's convention.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Option,
    OwnCells,
    OtherColumns,
    /// The habits of an earlier file.
    EarlierFile,
    /// Nothing has shown how it is written.
    Nothing,
}

/// How one column is read.
#[derive(Debug, Clone, Copy)]
pub struct Rule {
    pub column: usize,
    /// `None` for labels.
    pub convention: Option<Convention>,
    pub basis: Basis,
    /// The cells that the rule was made from.
    pub tally: Tally,
}

impl Rule {
    /// Whether later cells could yet overturn the convention.
    pub fn awaits_evidence(&self) -> bool {
        matches!(self.basis, Basis::Nothing | Basis::EarlierFile)
            || self.basis == Basis::OtherColumns && self.convention != Some(Convention::Point)
    }

    pub fn kind(&self) -> ColumnKind {
        match self.convention {
            None => ColumnKind::Category,
            Some(convention) if convention.is_date() => ColumnKind::Date,
            Some(_) => ColumnKind::Number,
        }
    }
}

/// How a table is read.
pub struct Plan {
    /// One for each wanted column.
    pub rules: Vec<Rule>,
    /// The words that this file uses for missing numbers, and so for missing labels too.
    /// `None` if labels are kept as spelled.
    pub missing_labels: Option<MissingWords>,
    pub habits: Habits,
    /// Made from a sample: a cell unlike those sampled calls for a new plan.
    pub is_provisional: bool,
    /// The names of the file's columns, less those that are no part of the table.
    pub column_names: Vec<String>,
}

impl Plan {
    /// The plan for a table whose cells, all of them, came to `tallies`.
    pub fn new(
        tallies: &[Tally],
        sheet: &Sheet,
        selection: &Selection,
        options: &ReadOptions,
    ) -> Result<Self, Complaint> {
        let natural: Vec<ColumnKind> = tallies
            .iter()
            .zip(&selection.names)
            .map(|(tally, name)| natural_kind(tally, name))
            .collect();
        let of_kind = |kind| {
            tallies
                .iter()
                .zip(&natural)
                .filter(move |(_, found)| **found == kind)
                .map(|(tally, _)| tally)
        };
        let judge = Judge {
            options,
            has_semicolons: sheet.has_semicolons(),
            numbers: proven(of_kind(ColumnKind::Number), Convention::NUMBERS),
            dates: proven(of_kind(ColumnKind::Date), Convention::DATES),
        };
        let is_padding = |j: usize| selection.unnamed[j] && tallies[j].filled == 0;
        let rule =
            |&j: &usize| judge.rule(j, selection.kinds[j].unwrap_or(natural[j]), &tallies[j]);
        let measured = tallies
            .iter()
            .zip(&natural)
            .filter(|(tally, kind)| **kind != ColumnKind::Category && tally.filled > 0);
        let used_words = measured
            .fold(MissingWords::default(), |words, (tally, _)| words.union(tally.missing_words));
        let listed =
            (usize::from(selection.skips_first)..tallies.len()).filter(|&j| !is_padding(j));
        let wanted = selection.wanted.iter().filter(|&&j| !is_padding(j));
        let rules: Vec<Rule> = wanted.map(rule).collect::<Result<_, _>>()?;
        Ok(Self {
            habits: judge.habits(&rules),
            rules,
            missing_labels: (!options.keep_labels).then(|| used_words.written_by_programs()),
            is_provisional: false,
            column_names: listed.map(|j| selection.names[j].clone()).collect(),
        })
    }

    /// Whether, made from a sample, this plan leaves the other rows little to change: what they can
    /// do is break a rule, or settle a convention that no earlier cell depended on.
    pub fn is_firm(&self, selection: &Selection) -> bool {
        let is_firm = |rule: &Rule| {
            let (tally, is_stated) = (&rule.tally, selection.kinds[rule.column].is_some());
            let values = tally.numbers.max(tally.dates);
            match rule.convention {
                None => {
                    let is_text = values == 0
                        || tally.texts_seen.count() > VARIED && 4 * values < tally.filled;
                    let words = tally.missing_words.written_by_programs();
                    (is_stated || is_text)
                        && self.missing_labels.is_none_or(|used| used.contains(words))
                }
                Some(convention) => {
                    let could_be_dates = !convention.is_date() && 2 * tally.dates >= tally.filled;
                    (is_stated || !could_be_dates)
                        && (tally.doubtful == 0 || !rule.awaits_evidence())
                }
            }
        };
        self.rules.len() == selection.wanted.len() && self.rules.iter().all(is_firm)
    }

    /// The first column that `settled` reads otherwise than this provisional plan may have.
    pub fn disagreement(&self, settled: &Self) -> Option<usize> {
        let differs = |(early, late): &(&Rule, &Rule)| {
            let may_matter = !early.awaits_evidence() && late.tally.doubtful > 0;
            early.kind() != late.kind() || early.convention != late.convention && may_matter
        };
        self.rules.iter().zip(&settled.rules).find(differs).map(|(rule, _)| rule.column)
    }
}

/// What a column holds if nobody says. Numbers with bad cells among them are still numbers.
fn natural_kind(tally: &Tally, name: &str) -> ColumnKind {
    let values = tally.numbers.max(tally.dates);
    let others = tally.filled - values;
    let are_few = 10 * others <= tally.filled || others <= values && others < 10;
    // Many cells may be "unknown" or "call us", but not many different things.
    let spellings = tally.texts_seen.count();
    let are_stand_ins = tally.values_seen.count() > VARIED
        && (spellings <= 2 && 10 * values >= tally.filled
            || spellings <= VARIED && others <= values);
    // A few numbers may happen to spell dates like 20200131.
    let is_named_date = || {
        ["date", "day", "time", "datum", "fecha"].iter().any(|word| match_key(name).contains(word))
    };
    let spells_dates = tally.dates > 0
        && 10 * tally.dates >= 9 * tally.numbers
        && (tally.dates >= 12 || is_named_date());
    if !are_few && !are_stand_ins {
        ColumnKind::Category
    } else if tally.dates > tally.numbers || spells_dates {
        ColumnKind::Date
    } else {
        ColumnKind::Number
    }
}

/// The conventions among `family` that read the most cells of a column.
fn likeliest(tally: &Tally, family: &[Convention]) -> Vec<Convention> {
    let most = family.iter().map(|&convention| tally.accepted(convention)).max();
    let mut best: Vec<_> = family
        .iter()
        .copied()
        .filter(|&convention| Some(tally.accepted(convention)) == most)
        .collect();
    // 15/01/20 could be in 2015, but hardly anybody means that.
    if best.len() > 1 && !tally.marks.contains(Marks::SHORT_DASHED) {
        best.retain(|&convention| convention != Convention::YearFirst);
    }
    best
}

/// The conventions that one column or another plainly follows.
fn proven<'a>(tallies: impl Iterator<Item = &'a Tally>, family: &[Convention]) -> Vec<Convention> {
    let mut proven = Vec::new();
    for tally in tallies {
        if let [only] = likeliest(tally, family)[..]
            && !proven.contains(&only)
        {
            proven.push(only);
        }
    }
    proven
}

impl From<Decimal> for Convention {
    fn from(mark: Decimal) -> Self {
        match mark {
            Decimal::Point => Self::Point,
            Decimal::Comma => Self::Comma,
        }
    }
}

/// What the options and the file as a whole say about conventions.
struct Judge<'a> {
    options: &'a ReadOptions,
    has_semicolons: bool,
    numbers: Vec<Convention>,
    dates: Vec<Convention>,
}

impl Judge<'_> {
    fn rule(&self, column: usize, kind: ColumnKind, tally: &Tally) -> Result<Rule, Complaint> {
        let complaint = |problem| Complaint { column, tally: Box::new(*tally), problem };
        let truths = tally.accepted(Convention::Truth);
        let (convention, basis) = match kind {
            ColumnKind::Category => {
                return Ok(Rule {
                    column,
                    convention: None,
                    basis: Basis::OwnCells,
                    tally: *tally,
                });
            }
            ColumnKind::Number if truths > tally.numbers => (Convention::Truth, Basis::OwnCells),
            ColumnKind::Number => self.number_convention(tally),
            ColumnKind::Date => self.date_convention(tally),
        };
        if tally.accepted(convention) < tally.filled {
            return Err(complaint(Problem::BadCells(convention)));
        }
        if tally.units.count() > 1 || !tally.units.are_optional() && tally.bare > 0 {
            return Err(complaint(Problem::MixedUnits));
        }
        if tally.doubtful > 0 && basis == Basis::Nothing && !self.is_plain(tally, kind) {
            return Err(complaint(Problem::Doubt(kind)));
        }
        Ok(Rule { column, convention: Some(convention), basis, tally: *tally })
    }

    /// Whether the doubtful cells are like 1.234, in a file with no sign of decimal commas.
    fn is_plain(&self, tally: &Tally, kind: ColumnKind) -> bool {
        // Thousands are written 950 and 1.200. Whatever writes 2 for 2.000 writes 1.2 for 1.200.
        let could_be_thousands =
            tally.largest_certain >= 10.0 || tally.largest_certain > 0.0 && tally.has_padded;
        kind == ColumnKind::Number
            && !could_be_thousands
            && !self.options.habits.decimals.contains(&Decimal::Comma)
            && !tally.marks.contains(Marks::GROUPED_IF_POINT)
            && tally.units.count() == 0
            && !self.has_semicolons
            && !self.numbers.contains(&Convention::Comma)
    }

    fn habits(&self, rules: &[Rule]) -> Habits {
        let is_used = |mark: &Decimal| {
            rules.iter().any(|rule| {
                rule.convention == Some((*mark).into())
                    && (rule.basis != Basis::Nothing || rule.tally.doubtful > 0)
            })
        };
        Habits {
            na: self.options.na.clone(),
            decimals: [Decimal::Point, Decimal::Comma].into_iter().filter(is_used).collect(),
            has_semicolons: self.has_semicolons,
        }
    }

    /// The earlier file's one decimal mark, unless new semicolons hint that this file has another.
    fn earlier_mark(&self) -> Option<Convention> {
        let habits = &self.options.habits;
        match habits.decimals[..] {
            [Decimal::Point] if self.has_semicolons && !habits.has_semicolons => None,
            [mark] => Some(mark.into()),
            _ => None,
        }
    }

    fn number_convention(&self, tally: &Tally) -> (Convention, Basis) {
        let stated = self.options.decimal.map(Convention::from);
        // One slip of the finger, 1,5 among a thousand like 1.234, must not overrule anything.
        let evidence =
            tally.accepted(Convention::Point).abs_diff(tally.accepted(Convention::Comma));
        let is_slight = 10 * evidence < tally.doubtful;
        match (&likeliest(tally, Convention::NUMBERS)[..], stated, &self.numbers[..]) {
            (&[own], Some(stated), _) if own != stated && evidence > tally.doubtful => {
                (own, Basis::OwnCells)
            }
            (_, Some(stated), _) => (stated, Basis::Option),
            (&[own], None, [_, _]) if is_slight => (own, Basis::Nothing),
            (&[own], None, _) => (own, Basis::OwnCells),
            (_, None, &[common]) => (common, Basis::OtherColumns),
            _ => match self.earlier_mark().filter(|_| tally.doubtful > 0) {
                Some(mark) => (mark, Basis::EarlierFile),
                None => (Convention::Point, Basis::Nothing),
            },
        }
    }

    fn date_convention(&self, tally: &Tally) -> (Convention, Basis) {
        match (self.options.date_order, &likeliest(tally, Convention::DATES)[..], &self.dates[..]) {
            (Some(DateOrder::Dmy), ..) => (Convention::DayFirst, Basis::Option),
            (Some(DateOrder::Mdy), ..) => (Convention::MonthFirst, Basis::Option),
            (Some(DateOrder::Ymd), ..) => (Convention::YearFirst, Basis::Option),
            (None, &[own], _) => (own, Basis::OwnCells),
            (None, tied, &[common]) if tied.contains(&common) => (common, Basis::OtherColumns),
            (None, tied, _) => (tied[0], Basis::Nothing),
        }
    }
}

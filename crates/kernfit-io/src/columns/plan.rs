//! Deciding, from the tallies, what each column holds and how it is written.

use super::complaint::Complaint;
use super::judge::{Judge, proven};
use super::{Counted, Pool, Selection, Tally};
use crate::cells::{Convention, Marks, MissingWords, Units};
use crate::{DateOrder, Decimal, Habits, ReadOptions};
use kernfit::ColumnKind;
use kernfit::text::match_key;
use rustc_hash::FxHashMap;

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
    /// The unit that its numbers are given in, and what they are multiplied and divided by for that.
    pub unit: Units,
    pub rescale: Option<[f64; 2]>,
}

impl Rule {
    /// Whether later cells could yet overturn the convention.
    pub fn awaits_evidence(&self) -> bool {
        matches!(self.basis, Basis::Nothing | Basis::EarlierFile)
            || self.basis == Basis::OtherColumns && self.convention != Some(Convention::Point)
    }

    /// Whether the cells so far, if they leave any doubt, rule out every other convention.
    fn is_beyond_doubt(&self) -> bool {
        let Some(own) = self.convention else { return true };
        let rivals = if own.is_date() { Convention::DATES } else { Convention::NUMBERS };
        let is_open = match own.is_date() {
            true => self.tally.marks.contains(Marks::ORDERED) && self.basis != Basis::Option,
            false => self.tally.doubtful > 0,
        };
        !is_open
            || rivals
                .iter()
                .all(|&rival| rival == own || self.tally.accepted(rival) < self.tally.filled)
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
    /// What the user declared missing.
    pub na: Vec<String>,
    pub has_semicolons: bool,
    /// Made from a sample: a cell unlike those sampled calls for a new plan.
    pub is_provisional: bool,
    /// The names of the file's columns, less those that are no part of the table.
    pub column_names: Vec<String>,
}

impl Plan {
    /// The plan for `file`, which is read together with the others in `pool`.
    pub fn new(file: Counted<'_>, pool: &Pool, options: &ReadOptions) -> Result<Self, Complaint> {
        let Counted { selection, tallies, has_semicolons } = file;
        let pooled = pool.tallies_for(file);
        let natural: Vec<ColumnKind> = pooled
            .iter()
            .zip(&selection.names)
            .map(|(tally, name)| natural_kind(tally, name))
            .collect();
        let evidence = |kind, family, may_borrow: bool| {
            let of_kind = || (0..tallies.len()).filter(|&j| natural[j] == kind);
            let own = proven(of_kind().map(|j| &tallies[j]), family);
            if !own.is_empty() || !may_borrow {
                return own;
            }
            // Files that differ among themselves settle nothing.
            let is_of_one_mind =
                |tally: &Tally| family.iter().any(|&way| tally.accepted(way) == tally.filled);
            let agree = of_kind().all(|j| is_of_one_mind(&pooled[j]));
            proven(of_kind().filter(|_| agree).map(|j| &pooled[j]), family)
        };
        let judge = Judge {
            options,
            selection,
            has_semicolons,
            numbers: evidence(ColumnKind::Number, Convention::NUMBERS, pool.is_uniform),
            dates: evidence(ColumnKind::Date, Convention::DATES, true),
        };
        let is_padding = |j: usize| selection.unnamed[j] && pooled[j].filled == 0;
        let rule = |&j: &usize| {
            judge.rule(j, selection.kinds[j].unwrap_or(natural[j]), &tallies[j], pooled[j].units)
        };
        let measured = pooled
            .iter()
            .zip(&natural)
            .filter(|(tally, kind)| **kind != ColumnKind::Category && tally.filled > 0);
        let used_words = measured
            .fold(MissingWords::default(), |words, (tally, _)| words.union(tally.missing_words));
        let listed =
            (usize::from(selection.skips_first)..tallies.len()).filter(|&j| !is_padding(j));
        let wanted = selection.wanted.iter().filter(|&&j| !is_padding(j));
        Ok(Self {
            rules: wanted.map(rule).collect::<Result<_, _>>()?,
            missing_labels: (!options.keep_labels).then(|| used_words.written_by_programs()),
            na: options.na.clone(),
            has_semicolons,
            is_provisional: false,
            column_names: listed.map(|j| selection.names[j].clone()).collect(),
        })
    }

    /// The name of each rule's column.
    pub fn names<'a>(&self, selection: &'a Selection) -> Vec<&'a String> {
        self.rules.iter().map(|rule| &selection.names[rule.column]).collect()
    }

    /// Puts the rules in the order of those of `lead`. Fails with the name of a column that only one of
    /// the two has, and whether it is this one.
    pub fn order_like(
        &mut self,
        selection: &Selection,
        (lead, its_selection): (&Self, &Selection),
    ) -> Result<(), (String, bool)> {
        let (keys, its_keys) = (selection.keys(), its_selection.keys());
        let mut rules: FxHashMap<&String, Rule> =
            self.rules.iter().map(|rule| (&keys[rule.column], *rule)).collect();
        let matching = |its: &Rule| {
            let lacking = || (its_selection.names[its.column].clone(), false);
            rules.remove(&its_keys[its.column]).ok_or_else(lacking)
        };
        self.rules = lead.rules.iter().map(matching).collect::<Result<_, _>>()?;
        let extra = rules.values().map(|rule| rule.column).min();
        extra.map_or(Ok(()), |column| Err((selection.names[column].clone(), true)))
    }

    /// How the file is written, with `names` for the rules' columns.
    pub fn habits(&self, names: &[&String]) -> Habits {
        let is_used = |mark: &Decimal| {
            self.rules.iter().any(|rule| {
                rule.convention == Some((*mark).into())
                    && (rule.basis != Basis::Nothing || rule.tally.doubtful > 0)
            })
        };
        let named = || self.rules.iter().zip(names);
        let numbers =
            named().filter(|(rule, _)| rule.kind() == ColumnKind::Number && rule.tally.numbers > 0);
        let order = |(rule, name): (&Rule, &&String)| {
            let orders = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd];
            let order = orders.into_iter().find(|&order| rule.convention == Some(order.into()))?;
            rule.tally.marks.contains(Marks::ORDERED).then(|| (name.to_string(), order))
        };
        Habits {
            na: self.na.clone(),
            decimals: [Decimal::Point, Decimal::Comma].into_iter().filter(is_used).collect(),
            has_semicolons: self.has_semicolons,
            units: numbers
                .map(|(rule, name)| {
                    (name.to_string(), rule.unit.spelling().unwrap_or("").to_owned())
                })
                .collect(),
            date_orders: named().filter_map(order).collect(),
        }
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
                    // Bare numbers where percentages are due would pass unseen.
                    let awaits_sign = rule.unit.whole().is_some()
                        && rule.unit != tally.units
                        && rule.rescale.is_none();
                    (is_stated || !could_be_dates)
                        && !awaits_sign
                        && (tally.doubtful == 0 || !rule.awaits_evidence())
                }
            }
        };
        self.rules.len() == selection.wanted.len() && self.rules.iter().all(is_firm)
    }

    /// Whether the other rows cannot change the meaning of those that this firm plan accepts.
    pub fn is_binding(&self, selection: &Selection) -> bool {
        self.rules
            .iter()
            .all(|rule| selection.kinds[rule.column].is_some() && rule.is_beyond_doubt())
    }

    /// Whether `settled` reads some column otherwise than this provisional plan may have.
    pub fn disagrees_with(&self, settled: &Self) -> bool {
        let differs = |(early, late): (&Rule, &Rule)| {
            let may_matter =
                !early.awaits_evidence() && (late.tally.doubtful > 0 || !early.is_beyond_doubt());
            early.kind() != late.kind()
                || early.rescale != late.rescale
                || early.convention != late.convention && may_matter
        };
        self.rules.iter().zip(&settled.rules).any(differs)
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

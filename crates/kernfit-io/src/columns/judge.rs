//! Deciding how a column's numbers or dates are written: their decimal mark, their order and their unit.

use super::complaint::{Complaint, Problem};
use super::plan::{Basis, Rule};
use super::{Selection, Tally};
use crate::cells::{Convention, Marks, Units};
use crate::{BarePercent, DateOrder, Decimal, ReadOptions};
use kernfit::ColumnKind;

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
pub fn proven<'a>(
    tallies: impl Iterator<Item = &'a Tally>,
    family: &[Convention],
) -> Vec<Convention> {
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

impl From<DateOrder> for Convention {
    fn from(order: DateOrder) -> Self {
        match order {
            DateOrder::Dmy => Self::DayFirst,
            DateOrder::Mdy => Self::MonthFirst,
            DateOrder::Ymd => Self::YearFirst,
        }
    }
}

/// What the options and the file as a whole say about conventions.
pub struct Judge<'a> {
    pub options: &'a ReadOptions,
    pub selection: &'a Selection,
    pub has_semicolons: bool,
    /// The conventions that its columns prove or, failing that, those of the files read with it.
    pub numbers: Vec<Convention>,
    pub dates: Vec<Convention>,
}

impl Judge<'_> {
    /// `pooled` are the column's units in all the files that are read together.
    pub fn rule(
        &self,
        column: usize,
        kind: ColumnKind,
        tally: &Tally,
        pooled: Units,
    ) -> Result<Rule, Complaint> {
        let complaint = |problem| Complaint { column, tally: Box::new(*tally), problem };
        let labels = Rule {
            column,
            convention: None,
            basis: Basis::OwnCells,
            tally: *tally,
            unit: Units::NONE,
            rescale: None,
        };
        let truths = tally.accepted(Convention::Truth);
        let (convention, basis) = match kind {
            ColumnKind::Category => return Ok(labels),
            ColumnKind::Number if truths > tally.numbers => (Convention::Truth, Basis::OwnCells),
            ColumnKind::Number => self.number_convention(tally),
            ColumnKind::Date => self.date_convention(tally, self.selection.earlier_orders[column]),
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
        let earlier = self.selection.earlier_units[column];
        let unit = earlier.unwrap_or(pooled.first());
        let other_unit = || complaint(Problem::OtherUnit { unit, in_training: earlier.is_some() });
        let rescale = self.rescale(tally, unit).ok_or_else(other_unit)?;
        Ok(Rule { convention: Some(convention), basis, unit, rescale, ..labels })
    }

    /// What turns the column's numbers into `unit`, unless there is no telling. Without its sign 5 kg is
    /// still 5, but 5% may be 5 or 0.05.
    fn rescale(&self, tally: &Tally, unit: Units) -> Option<Option<[f64; 2]>> {
        let own = tally.units;
        let factors = match (own.whole(), unit.whole()) {
            _ if own == unit => return Some(None),
            _ if own != Units::NONE && unit != Units::NONE => return None,
            (None, None) => return Some(None),
            (own, wanted) => [wanted.unwrap_or(1.0), own.unwrap_or(1.0)],
        };
        match self.options.bare_percent {
            Some(BarePercent::Fraction) => Some(Some(factors)),
            Some(BarePercent::Whole) => Some(Some([1.0, 1.0])),
            None => (own == Units::NONE && tally.bare == 0).then_some(None),
        }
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

    /// `earlier` is the column's order in the training file.
    fn date_convention(&self, tally: &Tally, earlier: Option<DateOrder>) -> (Convention, Basis) {
        let reads_all = |way: &Convention| tally.accepted(*way) == tally.filled;
        let is_in_doubt = Convention::DATES.iter().filter(|way| reads_all(way)).count() > 1;
        // An order that the training file did not use shows that this one was written elsewhere.
        let is_familiar = |way: &Convention| {
            self.options.habits.date_orders.values().any(|&order| *way == order.into())
        };
        let earlier = earlier.map(Convention::from).filter(reads_all);
        // But a short year that comes first can pass for a day, and then proves nothing.
        let stands =
            |&way: &Convention| way == Convention::YearFirst || self.dates.iter().all(is_familiar);
        let earlier = earlier.filter(|_| is_in_doubt).filter(stands);
        match (self.options.date_order, &likeliest(tally, Convention::DATES)[..], &self.dates[..]) {
            (Some(order), ..) => (order.into(), Basis::Option),
            _ if let Some(earlier) = earlier => (earlier, Basis::EarlierFile),
            (None, &[own], _) => (own, Basis::OwnCells),
            (None, tied, &[common]) if tied.contains(&common) => (common, Basis::OtherColumns),
            (None, tied, _) => (tied[0], Basis::Nothing),
        }
    }
}

//! Telling the user what a plan has decided.

use super::plan::{Basis, Rule};
use super::{Plan, Selection};
use crate::cells::{Convention, Marks};
use crate::formats::note;
use indexmap::IndexMap;
use kernfit::Note;
use kernfit::text::quoted_list;

impl Plan {
    /// One note for each kind of decision, naming all the columns that it was made for.
    pub fn notes(&self, selection: &Selection) -> Vec<Note> {
        let mut columns: IndexMap<Remark, Vec<&str>> = IndexMap::new();
        for rule in &self.rules {
            let remarks = match rule.convention {
                Some(convention) => value_remarks(rule, convention),
                None => self.label_remarks(rule, selection.kinds[rule.column].is_some()),
            };
            for remark in remarks {
                columns.entry(remark).or_default().push(&selection.names[rule.column]);
            }
        }
        let phrase = |((before, after), names)| {
            note(format!("{before} {}{after}", quoted_list::<&str>(names)))
        };
        columns.into_iter().map(phrase).collect()
    }

    fn label_remarks(&self, rule: &Rule, is_stated: bool) -> Vec<Remark> {
        let (tally, mut remarks) = (&rule.tally, Vec::new());
        if !is_stated && 4 * tally.numbers.max(tally.dates) >= tally.filled.max(1) {
            remarks.push((
                "found text among the numbers or dates in".to_owned(),
                ", so all are read as labels",
            ));
        }
        let words = tally.missing_words.intersection(self.missing_labels.unwrap_or_default());
        let reason = ", since the file writes missing numbers so";
        remarks
            .extend(words.spellings().map(|word| (format!("read {word:?} as missing in"), reason)));
        remarks
    }
}

/// The words before a list of columns, and those after it.
type Remark = (String, &'static str);

fn value_remarks(rule: &Rule, convention: Convention) -> Vec<Remark> {
    let Rule { tally, basis, .. } = rule;
    let has = |marks| tally.marks.contains(marks);
    let is_borrowed = *basis == Basis::OtherColumns && tally.doubtful > 0;
    let number_advice = match basis {
        Basis::EarlierFile => ", as in the training file; `decimal` overrules this",
        _ if is_borrowed => ", as the other columns suggest; `decimal` overrules this",
        _ => "",
    };
    let date_advice = match basis {
        Basis::EarlierFile => ", as in the training file; `date_order` overrules this",
        _ if is_borrowed => ", as the other columns suggest; `date_order` overrules this",
        _ => "",
    };
    let is_ordered = has(Marks::ORDERED) && *basis != Basis::Option;
    let is = |other| convention == other;
    let has_commas =
        tally.accepted(Convention::Comma) > tally.accepted(Convention::Point) || tally.doubtful > 0;
    let remarks = [
        (
            is(Convention::Point) && has(Marks::GROUPED_IF_POINT),
            "read thousands separators, as in 1,234.5, in",
            number_advice,
        ),
        (
            is(Convention::Comma) && has(Marks::GROUPED_IF_COMMA),
            "read thousands separators, as in 1.234,5, in",
            number_advice,
        ),
        (
            is(Convention::Comma) && !has(Marks::GROUPED_IF_COMMA) && has_commas,
            "read decimal commas in",
            number_advice,
        ),
        (has(Marks::ACCOUNTING), "read numbers like (5) and 5- as negative in", ""),
        (is(Convention::Truth), "read true as 1 and false as 0 in", ""),
        (is(Convention::DayFirst) && is_ordered, "read dates with the day first in", date_advice),
        (
            is(Convention::MonthFirst) && is_ordered,
            "read dates with the month first in",
            date_advice,
        ),
        (is(Convention::YearFirst) && is_ordered, "read dates with the year first in", date_advice),
        (convention.is_date() && tally.numbers > 0, "read numbers like 20200131 as dates in", ""),
        (has(Marks::SHORT_YEAR), "read two-digit years as 1969 to 2068 in", ""),
        (has(Marks::ZONED), "converted times to UTC in", ""),
        (
            has(Marks::TIME_ONLY),
            "read times with no date as hours and minutes in",
            ", counted in days",
        ),
    ];
    let fixed = remarks
        .into_iter()
        .filter(|remark| remark.0)
        .map(|(_, before, after)| (before.to_owned(), after));
    let unit =
        tally.units.spelling().map(|unit| (format!("dropped {unit:?} from the numbers in"), ""));
    let words = tally
        .missing_words
        .unfamiliar()
        .spellings()
        .map(|word| (format!("read {word:?} as missing in"), ""));
    fixed.chain(unit).chain(words).collect()
}

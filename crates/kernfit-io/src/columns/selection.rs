//! The columns' names, and what the options ask of each column.

use crate::cells::{Units, plain, trim};
use crate::formats::{Sheet, note};
use crate::{DateOrder, ReadOptions};
use kernfit::text::{match_key, quoted_list};
use kernfit::{Column, ColumnKind, Error, Note, Result, Table};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Selection {
    /// A name of its own for every column.
    pub names: Vec<String>,
    /// The columns to convert, in the file's order.
    pub wanted: Vec<usize>,
    pub verbatim: Vec<usize>,
    pub kinds: Vec<Option<ColumnKind>>,
    /// How each column was written in the training file.
    pub earlier_units: Vec<Option<Units>>,
    pub earlier_orders: Vec<Option<DateOrder>>,
    /// Names to ignore that the file lacks, each with the error to give if the other files do too.
    pub unknown: Vec<(String, Error)>,
    /// Columns with no name that nothing asked for. They are no part of the table if empty.
    pub unnamed: Vec<bool>,
    /// Whether the first column only names the rows, and nothing asked for it.
    pub skips_first: bool,
    pub na: Na,
    pub notes: Vec<Note>,
}

impl Selection {
    pub fn new(sheet: &Sheet, options: &ReadOptions) -> Result<Self> {
        let (names, renamed) = distinct_names(&sheet.names);
        let columns = names.iter().map(|name| (name.clone(), Column::from(&[] as &[f64])));
        let header = Table::from_columns(columns)?.with_origin(sheet.origin.clone());
        let only = options.only.as_ref().map(|only| header.positions(only)).transpose()?;
        let kinds = by_name(&names, options.kinds.iter().map(|(name, kind)| (name, *kind)));
        let mut asked: Vec<bool> = kinds.iter().map(Option::is_some).collect();
        only.iter().flatten().for_each(|&j| asked[j] = true);
        let mut is_wanted = vec![only.is_none(); names.len()];
        only.iter().flatten().for_each(|&j| is_wanted[j] = true);
        let (ignored, unknown) = find_each(&header, &options.ignore);
        ignored.into_iter().for_each(|j| is_wanted[j] = false);
        let unit = |sign: &String| Units::of(sign.as_bytes()).unwrap_or(Units::NONE);
        let (units, orders) = (&options.habits.units, &options.habits.date_orders);

        let mut notes = Vec::new();
        let skips_first = sheet.has_row_names && !asked[0];
        if skips_first && std::mem::take(&mut is_wanted[0]) {
            notes.push(note(format!("left out the column of row names, {:?}", names[0])));
        }
        if !renamed.is_empty() {
            let renamed = quoted_list(renamed.iter().map(|&j| &names[j]));
            notes.push(note(format!(
                "some columns share a name, so the later ones are called {renamed}"
            )));
        }
        Ok(Self {
            wanted: (0..names.len()).filter(|&j| is_wanted[j]).collect(),
            verbatim: header.positions(&options.verbatim)?,
            unnamed: sheet
                .names
                .iter()
                .zip(asked)
                .map(|(name, asked)| name.is_empty() && !asked)
                .collect(),
            na: Na::new(&options.na),
            earlier_units: by_name(&names, units.iter().map(|(name, sign)| (name, unit(sign)))),
            earlier_orders: by_name(&names, orders.iter().map(|(name, order)| (name, *order))),
            unknown,
            names,
            kinds,
            skips_first,
            notes,
        })
    }

    /// What each column is matched by in another file: its name loosely, unless that would confuse two.
    pub fn keys(&self) -> Vec<String> {
        let keys: Vec<String> = self.names.iter().map(|name| name_key(name)).collect();
        let mut uses: FxHashMap<&str, usize> = FxHashMap::default();
        keys.iter().for_each(|key| *uses.entry(key).or_default() += 1);
        let distinct = |(key, name): (&String, &String)| {
            if uses[key.as_str()] == 1 { key.clone() } else { name.clone() }
        };
        keys.iter().zip(&self.names).map(distinct).collect()
    }
}

/// Names match as in [`Table::position`].
fn name_key(name: &str) -> String {
    match_key(&name.replace(['_', '.'], " "))
}

/// The positions of those of `names` that `header` has, and the errors for the others.
fn find_each(header: &Table<'_>, names: &[String]) -> (Vec<usize>, Vec<(String, Error)>) {
    let (mut found, mut unknown) = (Vec::new(), Vec::new());
    if let Ok(all) = header.positions(names) {
        return (all, unknown);
    }
    for name in names {
        match header.position(name) {
            Ok(j) => found.push(j),
            Err(error) => unknown.push((name.clone(), error)),
        }
    }
    (found, unknown)
}

/// `names` with the empty ones filled in and the repeats numbered, and where the repeats are.
fn distinct_names(names: &[String]) -> (Vec<String>, Vec<usize>) {
    let given: FxHashSet<&str> = names.iter().map(String::as_str).collect();
    let mut uses: FxHashMap<String, usize> = FxHashMap::default();
    let (mut distinct, mut renamed) = (Vec::new(), Vec::new());
    for (j, name) in names.iter().enumerate() {
        let stem = if name.trim().is_empty() { format!("x{j}") } else { name.clone() };
        let count = uses.entry(stem.clone()).or_default();
        let mut free = stem.clone();
        *count += 1;
        if *count > 1 || stem != *name && given.contains(stem.as_str()) {
            renamed.push(j);
            let suffix = ((*count).max(2)..)
                .find(|suffix| !given.contains(format!("{stem}_{suffix}").as_str()));
            *count = suffix.unwrap_or(*count);
            free = format!("{stem}_{count}");
        }
        distinct.push(free);
    }
    (distinct, renamed)
}

/// For each of `names`, what `given` has under that name.
fn by_name<'a, T: Copy>(
    names: &[String],
    given: impl Iterator<Item = (&'a String, T)> + Clone,
) -> Vec<Option<T>> {
    let exact: FxHashMap<&String, T> = given.clone().collect();
    let present: FxHashSet<&String> = names.iter().collect();
    let unmatched = given.filter(|(name, _)| !present.contains(name));
    let loose: FxHashMap<String, T> =
        unmatched.map(|(name, value)| (name_key(name), value)).collect();
    let loosely = |name| (!loose.is_empty()).then(|| loose.get(&name_key(name)))?;
    names.iter().map(|name| exact.get(name).or_else(|| loosely(name)).copied()).collect()
}

/// What the user has declared missing. A number is missing however it is spelled.
pub struct Na {
    texts: Vec<Vec<u8>>,
    /// Those that are numbers if the decimal mark is a point, and if it is a comma.
    pub numbers: [Vec<f64>; 2],
}

impl Na {
    fn new(texts: &[String]) -> Self {
        let texts: Vec<Vec<u8>> = texts.iter().map(|text| trim(text.as_bytes()).to_vec()).collect();
        let with_point = texts.iter().filter_map(|text| plain::parse_with_point(text));
        let with_comma = texts.iter().filter_map(|text| {
            let swapped = text.iter().map(|&byte| if byte == b',' { b'.' } else { byte });
            plain::parse_with_point(&swapped.collect::<Vec<u8>>())
        });
        Self { numbers: [with_point.collect(), with_comma.collect()], texts }
    }

    pub fn has_text(&self, cell: &[u8]) -> bool {
        self.texts.iter().any(|text| text.eq_ignore_ascii_case(trim(cell)))
    }

    /// Whether `cell` is one of the texts, or another spelling of one of the numbers.
    pub fn has(&self, cell: &[u8]) -> bool {
        let is_number = || {
            plain::parse_with_point(trim(cell))
                .is_some_and(|value| self.numbers[0].contains(&value))
        };
        !self.texts.is_empty() && (self.has_text(cell) || is_number())
    }
}

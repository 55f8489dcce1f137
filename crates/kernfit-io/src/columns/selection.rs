//! The columns' names, and what the options ask of each column.

use crate::ReadOptions;
use crate::cells::{plain, trim};
use crate::formats::{Sheet, note};
use kernfit::text::{match_key, quoted_list};
use kernfit::{Column, ColumnKind, Note, Result, Table};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Selection {
    /// A name of its own for every column.
    pub names: Vec<String>,
    /// The columns to convert, in the file's order.
    pub wanted: Vec<usize>,
    pub verbatim: Vec<usize>,
    pub kinds: Vec<Option<ColumnKind>>,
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
        let kinds = kinds(&names, &options.kinds);
        let mut asked: Vec<bool> = kinds.iter().map(Option::is_some).collect();
        only.iter().flatten().for_each(|&j| asked[j] = true);
        let mut is_wanted = vec![only.is_none(); names.len()];
        only.iter().flatten().for_each(|&j| is_wanted[j] = true);
        header.positions(&options.ignore)?.into_iter().for_each(|j| is_wanted[j] = false);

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
            names,
            kinds,
            skips_first,
            notes,
        })
    }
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

fn kinds(names: &[String], asked: &[(String, ColumnKind)]) -> Vec<Option<ColumnKind>> {
    let exact: FxHashMap<&str, ColumnKind> =
        asked.iter().map(|(name, kind)| (name.as_str(), *kind)).collect();
    let present: FxHashSet<&str> = names.iter().map(String::as_str).collect();
    let unmatched = asked.iter().filter(|(name, _)| !present.contains(name.as_str()));
    let loose: FxHashMap<String, ColumnKind> =
        unmatched.map(|(name, kind)| (match_key(name), *kind)).collect();
    let kind =
        |name: &String| exact.get(name.as_str()).or_else(|| loose.get(&match_key(name))).copied();
    names.iter().map(kind).collect()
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

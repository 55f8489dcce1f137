//! One of the files of a table: opening it, and counting its cells.

use crate::bytes::{self, Search, Store};
use crate::columns::{Counted, Selection, Survey, Tally, survey};
use crate::formats::{Extent, Sheet};
use crate::{Input, ReadOptions};
use kernfit::{Context, Result};
use std::sync::Arc;

/// A file and its columns. One of many is closed between passes, unless it cannot be opened again.
#[derive(Clone)]
pub struct File {
    input: Input,
    held: Option<(Store, Arc<Sheet>)>,
    search: Search,
    assumes_utf8: bool,
    has_semicolons: bool,
    pub selection: Arc<Selection>,
}

/// The tallies of some of a file's rows.
pub struct Sample {
    /// Of its first rows.
    pub head: Vec<Tally>,
    /// Of those and of stripes from all over it. Stripes may be cut inside quotes, so they can veto a
    /// plan but not make one.
    pub spread: Vec<Tally>,
    /// Whether those are all the rows.
    pub is_whole: bool,
    /// About how many rows the file has.
    pub rows: usize,
}

impl File {
    /// Opens `input` and samples it. A sample that fails leaves it to the whole file to show why.
    pub fn open(
        input: &Input,
        is_alone: bool,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<(Self, Option<Sample>)> {
        let raw = unpacked(input, context)?;
        let sheet = Arc::new(Sheet::open(&raw, options, Search::Start, context)?);
        let reopens = !is_alone && matches!(input, Input::Path(path) if path.is_file());
        let file = Self {
            input: input.clone(),
            held: (!reopens).then(|| (raw, sheet.clone())),
            search: Search::Start,
            assumes_utf8: sheet.assumes_utf8,
            has_semicolons: sheet.has_semicolons(),
            selection: Selection::new(&sheet, options)?.into(),
        };
        let sample = Sample::of(&sheet, &file.selection, context).ok();
        Ok((file, sample))
    }

    pub fn name(&self) -> String {
        self.input.name()
    }

    pub fn sheet(&self, options: &ReadOptions, context: &Context) -> Result<Arc<Sheet>> {
        if let Some((_, sheet)) = &self.held {
            return Ok(sheet.clone());
        }
        let sheet = Sheet::open(&unpacked(&self.input, context)?, options, self.search, context)?;
        let is_same = Selection::new(&sheet, options)?.names == self.selection.names;
        if is_same { Ok(sheet.into()) } else { Err(sheet.changed()) }
    }

    /// The file as all its bytes show it to be, and the tallies of all its rows.
    pub fn surveyed(
        &self,
        sample: Option<&Sample>,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<(Self, Vec<Tally>)> {
        let mut file = self.clone();
        if let Some(sample) = sample.filter(|sample| sample.is_whole && !self.assumes_utf8) {
            return Ok((file, sample.head.clone()));
        }
        let sheet = if self.assumes_utf8 {
            let held = self.held.as_ref().map(|(raw, _)| raw.clone());
            let raw = held.map_or_else(|| unpacked(&self.input, context), Ok)?;
            let sheet = Arc::new(Sheet::open(&raw, options, Search::WholeFile, context)?);
            file.held = file.held.map(|_| (raw, sheet.clone()));
            (file.search, file.has_semicolons) = (Search::WholeFile, sheet.has_semicolons());
            file.selection = Selection::new(&sheet, options)?.into();
            sheet
        } else {
            self.sheet(options, context)?
        };
        let tallies = survey(&sheet, &file.selection.na, Extent::All, context)?.tallies;
        Ok((file, tallies))
    }

    pub fn counted<'a>(&'a self, tallies: &'a [Tally]) -> Counted<'a> {
        Counted { selection: &self.selection, tallies, has_semicolons: self.has_semicolons }
    }
}

impl Sample {
    fn of(sheet: &Sheet, selection: &Selection, context: &Context) -> Result<Self> {
        let is_whole = sheet.is_small();
        let extent = if is_whole { Extent::All } else { Extent::Head };
        let Survey { tallies: head, rows, share } = survey(sheet, &selection.na, extent, context)?;
        let mut spread = head.clone();
        if !is_whole {
            let stripes = survey(sheet, &selection.na, Extent::Stripes, context)?.tallies;
            spread.iter_mut().zip(&stripes).for_each(|(tally, more)| tally.merge(more));
        }
        Ok(Self { head, spread, is_whole, rows: (rows as f64 / share) as usize })
    }
}

fn unpacked(input: &Input, context: &Context) -> Result<Store> {
    let raw = Store::open(input, context)?;
    if raw.read(0..2)? == b"\x1f\x8b" { bytes::gunzip(&raw, context) } else { Ok(raw) }
}

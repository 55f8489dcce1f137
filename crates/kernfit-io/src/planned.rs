//! Files with a plan for each, by which they all give the same columns.

use crate::columns::{Converted, Counted, Gathered, Plan, Pool, Selection, Tally};
use crate::file::{File, Sample};
use crate::formats::{Extent, Pass, Sheet, note};
use crate::{Habits, ReadOptions, Reading};
use kernfit::text::counted;
use kernfit::{Context, Error, ErrorKind, Note, Origin, Result};
use std::ops::ControlFlow;

/// The most notes on how several files were read. Each may have some of its own.
const MOST_NOTES: usize = 20;

pub struct Planned {
    files: Vec<(File, Plan)>,
    habits: Habits,
    /// Whether later rows can only be read as the earlier ones were, or be refused.
    pub is_binding: bool,
}

/// Converted blocks, their number of rows, and the share of their file that has been read.
pub type Receiver<'a> = &'a mut dyn FnMut(Vec<Converted>, usize, f64) -> Result<()>;

/// Converted blocks on their way out of one of the files.
struct Arrival {
    blocks: Vec<Converted>,
    rows: usize,
    /// Of the first of them.
    origin: Origin,
    /// The share of that file that has been read, and whether these end the last file.
    share: f64,
    is_last: bool,
}

impl Planned {
    /// Provisional plans, if the samples give firm ones.
    pub fn from_samples(files: &[(File, Option<Sample>)], options: &ReadOptions) -> Option<Self> {
        let samples =
            files.iter().map(|(_, sample)| sample.as_ref()).collect::<Option<Vec<_>>>()?;
        if samples.iter().all(|sample| sample.is_whole) {
            return None;
        }
        let firm = |part: fn(&Sample) -> &[Tally]| {
            let counted: Vec<Counted> = files
                .iter()
                .zip(&samples)
                .map(|((file, _), sample)| file.counted(part(sample)))
                .collect();
            let pool = Pool::of(&counted);
            let plan = |((file, _), counted): (&(File, _), &Counted)| {
                let plan = Plan::new(*counted, &pool, options).ok()?;
                plan.is_firm(&file.selection)
                    .then(|| (file.clone(), Plan { is_provisional: true, ..plan }))
            };
            Self::aligned(files.iter().zip(&counted).map(plan).collect::<Option<_>>()?).ok()
        };
        let (head, spread) = (firm(|sample| &sample.head)?, firm(|sample| &sample.spread)?);
        let is_binding = head.is_binding && spread.is_binding;
        (!head.disagrees_with(&spread)).then_some(Self { is_binding, ..spread })
    }

    /// The plans that all the rows give.
    pub fn settled(
        files: &[(File, Option<Sample>)],
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Self> {
        let surveyed =
            files.iter().map(|(file, sample)| file.surveyed(sample.as_ref(), options, context));
        let surveyed = surveyed.collect::<Result<Vec<_>>>()?;
        let counted: Vec<Counted> =
            surveyed.iter().map(|(file, tallies)| file.counted(tallies)).collect();
        let pool = Pool::of(&counted);
        let plan = |((file, _), counted): (&(File, _), &Counted)| match Plan::new(
            *counted, &pool, options,
        ) {
            Ok(plan) => Ok((file.clone(), plan)),
            Err(complaint) => {
                Err(complaint.into_error(&*file.sheet(options, context)?, &file.selection, context))
            }
        };
        let files = surveyed.iter().zip(&counted).map(plan).collect::<Result<_>>()?;
        Ok(Self { is_binding: true, ..Self::aligned(files)? })
    }

    /// Puts each file's columns in the order of the first's.
    fn aligned(mut files: Vec<(File, Plan)>) -> Result<Self> {
        let ((first, lead), others) = files.split_first_mut().expect("there is at least one file");
        let mut habits = vec![lead.habits(&lead.names(&first.selection))];
        for (file, plan) in others {
            plan.order_like(&file.selection, (lead, &first.selection)).map_err(
                |(name, is_extra)| {
                    let (lacking, having) =
                        if is_extra { (&*first, &*file) } else { (&*file, &*first) };
                    Error::data(format!(
                        "{} has no column {name:?}, which {} has",
                        lacking.name(),
                        having.name()
                    ))
                    .with_help("name the columns alike, or leave it out with `ignore`")
                },
            )?;
            habits.push(plan.habits(&lead.names(&first.selection)));
        }
        let is_binding = matches!(&files[..], [(file, plan)] if plan.is_binding(&file.selection));
        Ok(Self { habits: Habits::shared(habits.iter()), files, is_binding })
    }

    /// Whether `later` reads some column otherwise than these provisional plans may have.
    pub fn disagrees_with(&self, later: &Self) -> bool {
        self.files
            .iter()
            .zip(&later.files)
            .any(|((_, early), (_, late))| early.disagrees_with(late))
    }

    /// The first file's columns and its plan, which name those of the table.
    pub fn lead(&self) -> (&Selection, &Plan) {
        (&self.files[0].0.selection, &self.files[0].1)
    }

    /// All the rows, of which about `expected` are foreseen; or `None` if a plan does not hold.
    pub fn read(
        &self,
        (expected, origin): (usize, &Origin),
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Option<Reading>> {
        let (selection, plan) = self.lead();
        let mut gathered = Gathered::new(plan, selection);
        let work = format!("reading {}", origin.describe());
        let notes =
            self.convert(options, context, &mut |Arrival { blocks, rows, share, .. }| {
                let so_far = gathered.rows + rows;
                let expected = if self.files.len() == 1 {
                    (so_far as f64 / share) as usize
                } else {
                    expected.max(so_far)
                };
                context.check_memory(gathered.bytes_at(expected, plan), &work)?;
                // Room to spare at first saves moving the columns later, and costs nothing untouched.
                let is_first_of_several = gathered.rows == 0 && expected > so_far;
                let capacity = if is_first_of_several { expected + expected / 16 } else { so_far };
                gathered.push(blocks, rows, capacity, context)
            })?;
        notes.map(|notes| self.reading(gathered, origin.clone(), 0, notes)).transpose()
    }

    /// Shows `visit` the rows after the first `shown`, counting them; false if a plan does not hold.
    pub fn scan(
        &self,
        shown: &mut usize,
        options: &ReadOptions,
        context: &Context,
        visit: &mut dyn FnMut(Reading) -> Result<()>,
    ) -> Result<bool> {
        let (selection, plan) = self.lead();
        let (mut last, mut passed) = (None, 0);
        let notes = self.convert(options, context, &mut |arrival| {
            let Arrival { blocks, rows, origin, is_last, .. } = arrival;
            let mut batch = Gathered::new(plan, selection);
            batch.push(blocks, rows, rows, context)?;
            let skipped = shown.saturating_sub(passed).min(rows);
            passed += rows;
            if is_last {
                // It waits for the notes.
                last = Some((batch, origin, skipped));
            } else if skipped < rows {
                visit(self.reading(batch, origin, skipped, Vec::new())?)?;
                *shown = passed;
            }
            Ok(())
        })?;
        let Some((notes, (batch, origin, skipped))) = notes.zip(last) else { return Ok(false) };
        visit(self.reading(batch, origin, skipped, notes)?).map(|()| true)
    }

    /// Hands every wave of every file to `receive`, and gives the notes; or stops where a plan does not hold.
    fn convert(
        &self,
        options: &ReadOptions,
        context: &Context,
        receive: &mut dyn FnMut(Arrival) -> Result<()>,
    ) -> Result<Option<Vec<Note>>> {
        let mut notes = Vec::new();
        for (index, (file, plan)) in self.files.iter().enumerate() {
            let sheet = file.sheet(options, context)?;
            let mut next = sheet.origin.clone();
            let converted =
                convert(&sheet, &file.selection, plan, context, &mut |blocks, rows, share| {
                    let (origin, is_last) =
                        (next.clone(), share >= 1.0 && index + 1 == self.files.len());
                    next.first_row += rows;
                    receive(Arrival { blocks, rows, origin, share, is_last })
                })?;
            match converted {
                Some(own) => notes.extend(own),
                None if plan.is_provisional => return Ok(None),
                None => return Err(sheet.changed()),
            }
        }
        Ok(Some(if self.files.len() == 1 { notes } else { abridged(notes) }))
    }

    fn reading(
        &self,
        gathered: Gathered,
        mut origin: Origin,
        skipped: usize,
        notes: Vec<Note>,
    ) -> Result<Reading> {
        origin.first_row += skipped;
        let (selection, plan) = self.lead();
        let [table, verbatim] = gathered.into_tables(plan, selection, &origin, skipped)?;
        Ok(Reading { table, verbatim, notes, habits: self.habits.clone() })
    }
}

fn abridged(notes: Vec<Note>) -> Vec<Note> {
    let mut notes = Note::merged(notes);
    if notes.len() > MOST_NOTES {
        let more = counted(notes.split_off(MOST_NOTES - 1).len(), "more note");
        notes.push(note(format!("there are {more} on how the files were read")));
    }
    notes
}

/// Hands every wave of `sheet` to `receive`, and gives the notes; or stops where `plan` does not hold.
pub fn convert(
    sheet: &Sheet,
    selection: &Selection,
    plan: &Plan,
    context: &Context,
    receive: Receiver,
) -> Result<Option<Vec<Note>>> {
    let mut columns: Vec<usize> = plan
        .rules
        .iter()
        .map(|rule| rule.column)
        .chain(selection.verbatim.iter().copied())
        .collect();
    columns.sort_unstable();
    columns.dedup();
    if !sheet.is_small() {
        keep_freed_memory();
    }
    let (mut holds, mut received) = (true, Ok(()));
    let row_notes = sheet.run(Pass {
        extent: Extent::All,
        columns: &columns,
        context,
        work: &|block| plan.convert(block, selection),
        take: &mut |wave| {
            let rows = wave.blocks.iter().map(|block| block.0).sum();
            match wave.blocks.into_iter().map(|block| block.1).collect() {
                Some(blocks) => received = receive(blocks, rows, wave.share),
                None => holds = false,
            }
            Ok(if holds && received.is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        },
    });
    received?;
    match row_notes {
        // The fault may lie in the encoding that the first rows suggested.
        Err(error) if error.kind() == ErrorKind::Data && plan.is_provisional => Ok(None),
        row_notes => {
            let notes =
                [sheet.notes.clone(), selection.notes.clone(), row_notes?, plan.notes(selection)];
            Ok(holds.then(|| notes.concat()))
        }
    }
}

/// glibc returns each wave's buffers to the system, and faulting them in again takes a third of a
/// pass. It stops once a block larger than they are has been freed: see `M_MMAP_THRESHOLD` in
/// mallopt(3). The block is never touched, so it costs no memory.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(24 << 20)));
}

//! Screening for nearest neighbours on the card, in single precision.
//!
//! Each crowd has a frame: its own centre, and a unit in which neither offsets nor units matter. With
//! c = (d + 8) 2⁻²³, twice what rounding the coordinates and summing d terms can do, a squared distance
//! is off by at most c (|q| + |x|)², which is under 8c |q|² + 2c |q - x|². The same bound holds for
//! Manhattan's, with its own norms. No point is ruled out that this error could save.
//!
//! Points are taken in rounds, the nearest blocks first and each round a few times the size of all
//! before it. Between rounds every query's limit is tightened, so that each adds only a few times k.

mod kernel;

use super::card::{Buffer, Card, MOST_CUBES, MOST_TURNS, fault, pieces};
use cubecl::prelude::{CubeCount, CubeDim, Runtime};
use kernel::{InputsLaunch, ListsLaunch, SIDE, SLICE, THREADS};
use kernfit::backend::{Crowd, Screened, Screening};
use kernfit::{Context, Metric, Result};
use std::ops::Range;

const _: () = assert!(SIDE == Screening::CROWD);

/// The points in a crowd's first round, all of which its lists have room for, and the most in one task.
const FIRST_ROWS: usize = 256;
const TASK_ROWS: usize = 4096;

/// A margin for what single precision loses by underflow, in a frame's unit.
const UNDERFLOW: f64 = 1e-20;

pub fn run<R: Runtime>(
    card: &Card<R>,
    job: &Screening<'_>,
    context: &Context,
) -> Result<Vec<Screened>> {
    let cols = job.factors.len();
    let depth = if cols <= SLICE { SLICE } else { 2 * SLICE };
    let rounding = (cols + 8) as f64 * f64::from(f32::EPSILON);
    let plan =
        Plan { card, job, context, depth, padded_cols: cols.next_multiple_of(depth), rounding };
    let mut found = vec![Screened::Skipped; job.queries.rows()];
    let most = card.fitting(4 * SIDE * job.room.max(plan.padded_cols)).min(MOST_CUBES);
    for crowds in job.crowds.chunks(most) {
        plan.answer(crowds, &mut found)?;
    }
    Ok(found)
}

/// A crowd in its frame. The kernel's inputs say what most of these are.
struct Framed {
    /// What turns a distance in the frame into a reduced one.
    unit: f64,
    frame: Vec<f64>,
    queries: Vec<f32>,
    starts: Vec<f32>,
    margins: Vec<f32>,
    limits: Vec<f32>,
}

/// What all launches for some crowds read and write.
struct Shared {
    crowds: usize,
    frames: Buffer,
    queries: Buffer,
    starts: Buffer,
    margins: Buffer,
    limits: Buffer,
    counts: Buffer,
    spills: Buffer,
    points: Buffer,
    distances: Buffer,
}

/// A crowd's number, and where its points start and end in a block.
type Task = [u32; 3];

struct Plan<'a, R: Runtime> {
    card: &'a Card<R>,
    job: &'a Screening<'a>,
    context: &'a Context,
    depth: usize,
    padded_cols: usize,
    /// The c of the bound.
    rounding: f64,
}

impl<R: Runtime> Plan<'_, R> {
    /// Writes what is found for the queries of `crowds`.
    fn answer(&self, crowds: &[Crowd], found: &mut [Screened]) -> Result<()> {
        let Self { card, job, context, .. } = *self;
        let framed = context.map_items(crowds.iter().collect(), |crowd| Ok(self.frame(crowd)))?;
        let slots = crowds.len() * SIDE;

        let turn = card.take_turn();
        let send = |part: fn(&Framed) -> &[f32]| {
            card.send(&framed.iter().map(part).collect::<Vec<_>>().concat())
        };
        let shared = Shared {
            crowds: crowds.len(),
            frames: card
                .send(&framed.iter().map(|own| &own.frame[..]).collect::<Vec<_>>().concat())?,
            queries: send(|own| &own.queries)?,
            starts: send(|own| &own.starts)?,
            margins: send(|own| &own.margins)?,
            limits: send(|own| &own.limits)?,
            counts: card.send(&vec![0u32; slots])?,
            spills: card.send(&vec![0u32; slots])?,
            points: card.room::<u32>(slots * job.room)?,
            distances: card.room::<f32>(slots * job.room)?,
        };
        let blocks = card.blocks(job.points, job.points.cols);
        for index in 0..blocks.len() {
            self.screen_block(crowds, &shared, &blocks, index)?;
        }
        let (counts, spills): (Vec<u32>, Vec<u32>) =
            (card.fetch(&shared.counts, slots)?, card.fetch(&shared.spills, slots)?);
        let whole = counts.iter().zip(&spills).filter(|(_, spill)| **spill == 0);
        let longest = whole.map(|(&count, _)| count as usize).fold(1, usize::max);
        let points: Vec<u32> = card.fetch(&shared.points, longest * slots)?;
        let limits: Vec<f32> = card.fetch(&shared.limits, slots)?;
        drop(turn);

        for (number, (crowd, framed)) in crowds.iter().zip(&framed).enumerate() {
            for (slot, &row) in (number * SIDE..).zip(&crowd.queries) {
                if (counts[slot] as usize) < job.k {
                    return Err(fault("it missed neighbours that are known to be there"));
                }
                found[row] = if spills[slot] == 0 {
                    let listed = points[slot..].iter().step_by(slots).take(counts[slot] as usize);
                    Screened::Points(listed.copied().collect())
                } else {
                    Screened::Within(f64::from(limits[slot]) * framed.unit)
                };
            }
        }
        Ok(())
    }

    /// From a distance as computed, the most by which the true one, or one tied with it, can be computed.
    fn growth(&self) -> f64 {
        (1.0 + 2.0 * self.rounding) / (1.0 - 2.0 * self.rounding).max(1e-9) * (1.0 + 2e-6)
    }

    fn frame(&self, crowd: &Crowd) -> Framed {
        let (job, euclidean) = (self.job, self.job.metric == Metric::Euclidean);
        let bounds = crowd.queries.iter().map(|&row| job.bounds[row]);
        let unit = bounds.fold(crowd.radius, f64::max).clamp(1e-280, f64::MAX);
        let scale = 1.0 / if euclidean { unit.sqrt() } else { unit };
        let mut frame = vec![0.0; 2 * self.padded_cols];
        for ((out, &centre), factor) in
            frame.as_chunks_mut().0.iter_mut().zip(&crowd.centre).zip(job.factors)
        {
            *out = [centre, factor * scale];
        }
        let mut queries = vec![0.0; self.padded_cols * SIDE];
        // A spare place lists nothing.
        let (mut starts, mut margins, mut limits) =
            (vec![0.0; SIDE], vec![0.0; SIDE], vec![f32::MIN; SIDE]);
        for (slot, &row) in crowd.queries.iter().enumerate() {
            let mut norm = 0.0;
            for (col, [centre, factor]) in
                frame.as_chunks().0[..job.factors.len()].iter().enumerate()
            {
                let offset = (job.queries.get(row, col) - centre) * factor;
                norm += if euclidean { offset * offset } else { offset.abs() };
                queries[col * SIDE + slot] = if euclidean { -2.0 * offset } else { offset } as f32;
            }
            let margin = 8.0 * self.rounding * norm + UNDERFLOW;
            starts[slot] = if euclidean { norm as f32 } else { 0.0 };
            margins[slot] = margin as f32;
            limits[slot] = (job.bounds[row] / unit * self.growth() + margin) as f32;
        }
        Framed { unit, frame, queries, starts, margins, limits }
    }

    /// The tasks of each round in `block`, of at most `size` points each.
    fn rounds(&self, crowds: &[Crowd], block: &Range<usize>, size: usize) -> Vec<Vec<Task>> {
        // A round that multiplies the points seen by this leaves about half of the room in use.
        let factor = (self.job.room / self.job.k / 2).clamp(2, 4);
        let last = (self.job.points.rows - block.start) as u32;
        let mut rounds = vec![Vec::new()];
        for (number, crowd) in (0..).zip(crowds) {
            let (mut round, mut seen, mut goal) = (0, 0, FIRST_ROWS);
            for run in pieces(&crowd.points, block, block.len()) {
                let mut start = run.start;
                while start < run.end {
                    if seen == goal {
                        (round, goal) = (round + 1, goal * factor);
                        rounds.resize(rounds.len().max(round + 1), Vec::new());
                    }
                    let length = (run.end - start).min(goal - seen).min(size);
                    rounds[round].push([number, start as u32, last.min((start + length) as u32)]);
                    (start, seen) = (start + length, seen + length);
                }
            }
        }
        // Cubes that run together then read the same points, which stay in the card's cache.
        rounds.iter_mut().for_each(|tasks| tasks.sort_unstable_by_key(|task| task[1]));
        rounds.retain(|tasks| !tasks.is_empty());
        rounds
    }

    fn screen_block(
        &self,
        crowds: &[Crowd],
        shared: &Shared,
        blocks: &[Range<usize>],
        index: usize,
    ) -> Result<()> {
        let Self { card, job, context, padded_cols, .. } = *self;
        let size = (MOST_TURNS / (2 * padded_cols) * SIDE).clamp(SIDE, TASK_ROWS);
        let most =
            (card.limits.operations / (size * SIDE * (padded_cols + 4))).clamp(1, MOST_CUBES);
        let rounds = self.rounds(crowds, &blocks[index], size);
        if rounds.is_empty() {
            return Ok(());
        }
        let points = card.block(job.points, blocks, index)?;
        for round in rounds {
            for tasks in round.chunks(most) {
                card.wait(context)?;
                self.launch(tasks, shared, &points, blocks[index].start)?;
            }
            self.tighten(shared);
        }
        card.wait(context)
    }

    fn lists(&self, shared: &Shared) -> ListsLaunch<R> {
        ListsLaunch::new(
            shared.points.argument(),
            shared.distances.argument(),
            shared.limits.argument(),
            (shared.crowds * SIDE) as u32,
            self.job.room as u32,
        )
    }

    #[allow(unsafe_code, reason = "checking every index would cost more than the arithmetic")]
    fn launch(
        &self,
        tasks: &[Task],
        shared: &Shared,
        points: &Buffer,
        first_point: usize,
    ) -> Result<()> {
        let inputs = InputsLaunch::new(
            points.argument(),
            shared.queries.argument(),
            shared.starts.argument(),
            shared.frames.argument(),
            self.card.send(tasks.as_flattened())?.argument(),
            self.job.factors.len() as u32,
            self.padded_cols as u32,
            first_point as u32,
        );
        // SAFETY: tasks name only these crowds and points of this block, whose padding fills the last
        // four; the kernel checks a list's room before it writes.
        unsafe {
            kernel::screen_tasks::launch_unchecked(
                &self.card.client,
                CubeCount::Static(tasks.len() as u32, 1, 1),
                CubeDim::new_1d(THREADS as u32),
                inputs,
                self.lists(shared),
                shared.counts.argument(),
                self.depth,
                self.job.metric == Metric::Euclidean,
            );
        }
        Ok(())
    }

    #[allow(unsafe_code, reason = "as for the launch")]
    fn tighten(&self, shared: &Shared) {
        // SAFETY: there is one thread for each list, which it reads no further than its room.
        unsafe {
            kernel::tighten::launch_unchecked(
                &self.card.client,
                CubeCount::Static(shared.crowds as u32, 1, 1),
                CubeDim::new_1d(SIDE as u32),
                self.lists(shared),
                shared.counts.argument(),
                shared.spills.argument(),
                shared.margins.argument(),
                self.job.k as u32,
                self.growth() as f32,
            );
        }
    }
}

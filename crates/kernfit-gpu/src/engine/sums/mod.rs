//! Sums on the card. A job's [`shape`] picks the [`kernel`], which makes each pair's [`response`] and
//! adds it to one of the query's [`patches`]. This file deals out the tasks.

mod kernel;
mod patches;
mod response;
mod shape;

use super::card::{Buffer, Card, LEAF, MOST_CUBES, pieces};
use cubecl::prelude::{CubeCount, CubeDim, Runtime};
use kernel::{EXCLUDED, FIT, InputsLaunch, NO_POINT, SHIFT, START};
use kernfit::backend::{Crowd, Pairing, Profile, Reduction, Sums};
use kernfit::{Context, Matrix, Result};
use patches::Patches;
use shape::{Form, Kind, Shape, THREADS};
use std::ops::Range;

/// About the fewest cubes that keep a large card busy, and the fewest points that repay a task.
const FEWEST_CUBES: usize = 2048;
const FEWEST_ROWS: usize = 512;

pub fn run<R: Runtime>(card: &Card<R>, job: &Sums<'_>, context: &Context) -> Result<Matrix> {
    let mut sums = Matrix::zeros(job.queries.rows(), job.width());
    let exact = Shape::of(job, card.limits.is_strict);
    let (small, large): (Vec<&Crowd>, _) =
        job.crowds.iter().partition(|crowd| exact.may_be_quick(crowd.radius));
    let patches = &Patches::of(job, &exact);
    for (shape, crowds) in [(Shape { form: Form::Quick, ..exact }, small), (exact, large)] {
        let plan = Plan { card, job, shape, patches, context };
        let teams: Vec<Team<'_>> = crowds
            .into_iter()
            .flat_map(|crowd| {
                crowd.queries.chunks(shape.team()).map(move |queries| Team { crowd, queries })
            })
            .collect();
        let widest = plan.query_width().max(patches.places.len());
        for teams in teams.chunks(card.fitting(8 * widest * shape.team())) {
            plan.answer(teams, &mut sums)?;
        }
    }
    Ok(sums)
}

/// The queries of one cube.
struct Team<'a> {
    crowd: &'a Crowd,
    queries: &'a [usize],
}

/// A team's number, and where its points start and end in a block.
type Task = [u32; 3];

/// What all launches for some teams read and write.
struct Shared {
    queries: Buffer,
    frames: Buffer,
    patches: Buffer,
    /// For each team, for each sum of each patch, each query's.
    totals: Buffer,
}

struct Plan<'a, R: Runtime> {
    card: &'a Card<R>,
    job: &'a Sums<'a>,
    shape: Shape,
    patches: &'a Patches,
    context: &'a Context,
}

impl<R: Runtime> Plan<'_, R> {
    /// The numbers that a query has on the card.
    fn query_width(&self) -> usize {
        let fit =
            if let Reduction::Gradient { fits, .. } = self.job.reduction { fits.cols() } else { 0 };
        self.shape.cols + FIT + fit
    }

    /// The numbers that a team's sums take on the card.
    fn team_sums(&self) -> usize {
        self.patches.places.len() * self.shape.team()
    }

    /// Writes the rows of `sums` that belong to `teams`.
    fn answer(&self, teams: &[Team<'_>], sums: &mut Matrix) -> Result<()> {
        let Self { card, job, shape, patches, context } = *self;
        let size = self.query_width() * shape.team();
        let mut queries = vec![0.0; teams.len() * size];
        let packed = teams.iter().zip(queries.chunks_exact_mut(size)).collect();
        context.map_items(packed, |(team, out)| {
            self.pack(team, out);
            Ok(())
        })?;
        let frames: Vec<f64> = response::table()
            .chain(job.factors.iter().copied().chain([0.0]))
            .chain(teams.iter().flat_map(|team| self.centre(team)).copied())
            .collect();
        let start = if shape.kind == Kind::Least { NO_POINT } else { 0.0 };
        let count = teams.len() * self.team_sums();

        let turn = card.take_turn();
        let shared = Shared {
            queries: card.send(&queries)?,
            frames: card.send(&frames)?,
            patches: card.send(&patches.listed)?,
            totals: card.send(&vec![start; count])?,
        };
        let blocks = card.blocks(job.points, job.points.cols.max(job.values.cols));
        for index in 0..blocks.len() {
            self.sum_block(teams, &shared, &blocks, index)?;
        }
        let totals: Vec<f64> = card.fetch(&shared.totals, count)?;
        drop(turn);

        for (team, totals) in teams.iter().zip(totals.chunks_exact(self.team_sums())) {
            for (place, totals) in patches.places.iter().zip(totals.chunks_exact(shape.team())) {
                let Some(place) = *place else { continue };
                team.queries
                    .iter()
                    .zip(totals)
                    .for_each(|(&row, &total)| sums[(row, place)] = total);
            }
        }
        Ok(())
    }

    fn centre<'t>(&'t self, team: &Team<'t>) -> &'t [f64] {
        match self.job.pairing {
            Pairing::Distance { .. } => &team.crowd.centre,
            Pairing::Product { origin, .. } => origin,
        }
    }

    /// Writes the numbers of the team's queries. The last query fills the spare places.
    fn pack(&self, team: &Team<'_>, out: &mut [f64]) {
        let (job, shape, centre) = (self.job, self.shape, self.centre(team));
        for slot in 0..shape.team() {
            let row = team.queries[slot.min(team.queries.len() - 1)];
            let mut put = |field: usize, number: f64| out[field * shape.team() + slot] = number;
            let mut norm = 0.0;
            for (col, (centre, factor)) in centre.iter().zip(job.factors).enumerate() {
                let offset = (job.queries.get(row, col) - centre) * factor;
                norm += offset * offset;
                put(
                    col,
                    match (job.pairing, shape.form) {
                        (Pairing::Product { power, .. }, _) => power.gamma * offset * factor,
                        (_, Form::Quick) => -2.0 * offset,
                        _ => job.queries.get(row, col),
                    },
                );
            }
            let (start, shift) = match (job.pairing, shape.form, shape.profile) {
                (Pairing::Product { power, .. }, ..) => (power.coef0, 0.0),
                (Pairing::Distance { shifts, .. }, Form::Quick, Profile::Gaussian) => {
                    (norm - shifts[row], 0.0)
                }
                (Pairing::Distance { shifts, .. }, Form::Quick, _) => (norm, shifts[row]),
                (Pairing::Distance { shifts, .. }, ..) => (0.0, shifts[row]),
            };
            put(shape.cols + START, start);
            put(shape.cols + SHIFT, shift);
            put(shape.cols + EXCLUDED, job.excluded.map_or(0.0, |points| points[row].into()));
            if let Reduction::Gradient { fits, .. } = job.reduction {
                (0..fits.cols()).for_each(|j| put(shape.cols + FIT + j, fits.get(row, j)));
            }
        }
    }

    /// Adds what block `index` of the points gives to the totals.
    fn sum_block(
        &self,
        teams: &[Team<'_>],
        shared: &Shared,
        blocks: &[Range<usize>],
        index: usize,
    ) -> Result<()> {
        let Self { card, job, shape, patches, context } = *self;
        let tasks = |size: usize| {
            (0..).zip(teams).flat_map(move |(number, team): (u32, _)| {
                let runs = pieces(&team.crowd.points, &blocks[index], size);
                runs.map(move |run| [number, run.start as u32, run.end as u32])
            })
        };
        let rows_of = |[_, start, end]: Task| (end - start) as usize;
        let rows: usize = tasks(blocks[index].len()).map(rows_of).sum();
        if rows == 0 {
            return Ok(());
        }
        let looped =
            if shape.kind == Kind::Gradient { patches.fit_terms + job.values.cols } else { 0 };
        let size = (rows * patches.count / FEWEST_CUBES).max(FEWEST_ROWS).next_multiple_of(LEAF);
        let size = size.min(shape.task_rows(looped));
        let a_task = size * shape.team() * patches.count * shape.operations(looped);
        let most = (card.limits.operations / a_task).min(card.fitting(8 * self.team_sums()));
        let block =
            [card.block(job.points, blocks, index)?, card.block(job.values, blocks, index)?];
        for tasks in tasks(size).collect::<Vec<_>>().chunks(most.clamp(1, MOST_CUBES)) {
            self.launch(tasks, shared, &block, blocks[index].start)?;
            card.wait(context)?;
        }
        Ok(())
    }

    #[allow(unsafe_code, reason = "checking every index would cost more than the arithmetic")]
    fn launch(
        &self,
        tasks: &[Task],
        shared: &Shared,
        [points, values]: &[Buffer; 2],
        first_point: usize,
    ) -> Result<()> {
        let Self { card, job, shape, patches, .. } = *self;
        let (mut spans, mut first) = (Vec::new(), 0);
        for own in tasks.chunk_by(|a, b| a[0] == b[0]) {
            spans.push([own[0][0], first, first + own.len() as u32]);
            first += own.len() as u32;
        }
        let inputs = InputsLaunch::new(
            points.argument(),
            values.argument(),
            shared.queries.argument(),
            shared.frames.argument(),
            card.send(tasks.as_flattened())?.argument(),
            shared.patches.argument(),
            self.query_width() as u32,
            job.values.cols as u32,
            first_point as u32,
            job.points.rows as u32,
            patches.fit_terms_at as u32,
            patches.fit_terms as u32,
        );
        let (parts, listed) =
            (card.room::<f64>(tasks.len() * self.team_sums())?, card.send(spans.as_flattened())?);
        let (threads, count) = (CubeDim::new_1d(THREADS as u32), patches.count as u32);
        // SAFETY: tasks name only these teams and whole leaves of this block, patches name only existing
        // columns, and the buffers have the layouts that the kernels state.
        unsafe {
            let cubes = CubeCount::Static(tasks.len() as u32, count, 1);
            kernel::sum_tasks::launch_unchecked(
                &card.client,
                cubes,
                threads,
                inputs,
                parts.argument(),
                shape,
            );
            kernel::add_parts::launch_unchecked(
                &card.client,
                CubeCount::Static(
                    spans.len() as u32,
                    count,
                    (shape.patch() * shape.queries) as u32,
                ),
                threads,
                parts.argument(),
                listed.argument(),
                shared.totals.argument(),
                shape.kind == Kind::Least,
            );
        }
        Ok(())
    }
}

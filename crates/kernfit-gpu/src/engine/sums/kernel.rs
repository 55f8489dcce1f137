//! The kernels for sums. A cube takes one task, which is a team of queries and a run of points, and one
//! patch of their sums. Points pass through shared memory a tile at a time.

use super::response::{STEPS, respond};
use super::shape::{Form, Kind, Shape, THREADS};
use cubecl::prelude::*;

/// A query's numbers are its coordinates as its form wants them, then these.
pub const START: usize = 0;
pub const SHIFT: usize = 1;
pub const EXCLUDED: usize = 2;
pub const FIT: usize = 3;

/// The least squared distance to no point at all.
pub const NO_POINT: f64 = 1e300;

#[derive(CubeLaunch, CubeType)]
pub struct Inputs {
    /// One block of points, and their values, in panels of eight.
    pub points: Array<f64>,
    pub values: Array<f64>,
    /// For each team, for each of a query's numbers, each query's.
    pub queries: Array<f64>,
    /// The table of powers; each column's factor and a 0; then each team's centre.
    pub frames: Array<f64>,
    /// For each task: its team, and where its points start and end.
    pub tasks: Array<u32>,
    /// For each patch, its lines' values and terms and then its terms; at the end, a gradient's terms.
    /// A term is two columns, and the one after the last stands for none.
    pub patches: Array<u32>,
    pub query_width: u32,
    pub value_cols: u32,
    /// The block's first point among all, and how many there are without the padding.
    pub first_point: u32,
    pub point_count: u32,
    /// Where a gradient's terms start among the patches, and how many they are.
    pub fit_terms_at: u32,
    pub fit_terms: u32,
}

/// What the threads of a cube share.
#[derive(CubeType)]
struct Tile {
    table: SharedMemory<f64>,
    /// By column. For the quick form they are about the centre, in bandwidths.
    coordinates: SharedMemory<f64>,
    norms: SharedMemory<f64>,
    /// For each point, each line's value.
    values: SharedMemory<f64>,
}

/// Where a thread finds its numbers in the inputs.
#[derive(CubeType, Clone, Copy)]
struct Places {
    query: usize,
    centre: usize,
    patch: usize,
}

/// Where a row's first column is, in panels of eight. Its next ones follow at steps of eight.
#[cube]
fn place_of(row: usize, cols: usize) -> usize {
    row / 8 * 8 * cols + row % 8
}

/// Number `field` of the thread's query `query`.
#[cube]
fn own(inputs: &Inputs, at: Places, query: usize, field: usize, #[comptime] shape: Shape) -> f64 {
    inputs.queries[at.query + field * comptime!(shape.team()) + query * THREADS]
}

/// Column `col` of row `row` of the tile that starts at point `first`.
#[cube]
fn coordinate(
    inputs: &Inputs,
    tile: &Tile,
    first: usize,
    row: usize,
    col: usize,
    #[comptime] shape: Shape,
) -> f64 {
    if comptime!(shape.is_staged) {
        tile.coordinates[row + col * shape.tile]
    } else {
        inputs.points[place_of(first + row, shape.cols) + col * 8]
    }
}

#[cube]
#[allow(clippy::collapsible_if, reason = "one condition is settled when the kernel is compiled")]
fn stage(
    inputs: &Inputs,
    tile: &mut Tile,
    at: Places,
    first: usize,
    rows: usize,
    #[comptime] shape: Shape,
) {
    let thread = UNIT_POS as usize;
    if comptime!(shape.is_staged) {
        for i in range_stepped(thread, rows * shape.cols, THREADS) {
            let col = i / 8 % shape.cols;
            let mut number = inputs.points[first * shape.cols + i];
            if comptime!(shape.form == Form::Quick) {
                number = (number - inputs.frames[at.centre + col]) * inputs.frames[STEPS + col];
            }
            tile.coordinates[i / 8 / shape.cols * 8 + i % 8 + col * shape.tile] = number;
        }
    }
    if comptime!(shape.kind == Kind::Lines) {
        if thread < rows {
            let place = place_of(first + thread, inputs.value_cols as usize);
            #[unroll]
            for line in 0..shape.lines {
                let col = inputs.patches[at.patch + 3 * line] as usize;
                tile.values[thread * shape.lines + line] = inputs.values[place + col * 8];
            }
        }
    }
    sync_cube();
    if comptime!(shape.form == Form::Quick) {
        if thread < rows {
            let mut norm = 0.0f64;
            for col in 0..shape.cols {
                let number = tile.coordinates[thread + col * shape.tile];
                norm = fma(number, number, norm);
            }
            tile.norms[thread] = norm;
        }
        sync_cube();
    }
}

/// What the columns add up to, for each of the thread's queries and each of a step of rows from `row`.
#[cube]
fn measure(
    inputs: &Inputs,
    tile: &Tile,
    held: &Array<f64>,
    at: Places,
    first: usize,
    row: usize,
    #[comptime] shape: Shape,
) -> Array<f64> {
    let mut totals = Array::<f64>::new(comptime!(shape.queries * shape.step));
    #[unroll]
    for pair in 0..comptime!(shape.queries * shape.step) {
        let mut start = held[comptime!(pair % shape.queries + START * shape.queries)];
        if comptime!(shape.form == Form::Quick) {
            start += tile.norms[row + comptime!(pair / shape.queries)];
        }
        totals[pair] = start;
    }
    let is_held = comptime!(shape.is_held);
    #[unroll(is_held)]
    for col in 0..shape.cols {
        #[unroll]
        for query in 0..shape.queries {
            let number = if is_held {
                held[(FIT + col) * shape.queries + query]
            } else {
                own(inputs, at, query, col, shape)
            };
            #[unroll]
            for next in 0..shape.step {
                let pair = comptime!(next * shape.queries + query);
                let other = coordinate(inputs, tile, first, row + next, col, shape);
                if comptime!(shape.form == Form::Quick) {
                    totals[pair] = fma(other, number, totals[pair]);
                } else if comptime!(shape.form == Form::Product) {
                    totals[pair] =
                        fma(other - inputs.frames[at.centre + col], number, totals[pair]);
                } else {
                    let difference = (other - number) * inputs.frames[STEPS + col];
                    totals[pair] = fma(difference, difference, totals[pair]);
                }
            }
        }
    }
    totals
}

/// The term that `inputs.patches` has at `place`, of which the first `degree` columns can count.
#[cube]
#[allow(clippy::too_many_arguments)]
fn term(
    inputs: &Inputs,
    tile: &Tile,
    at: Places,
    first: usize,
    row: usize,
    place: usize,
    #[comptime] degree: usize,
    #[comptime] shape: Shape,
) -> f64 {
    let mut product = 1.0f64;
    #[unroll]
    for factor in 0..degree {
        let listed = inputs.patches[place + factor] as usize;
        let col = listed % shape.cols;
        let difference =
            coordinate(inputs, tile, first, row, col, shape) - own(inputs, at, 0, col, shape);
        let none = select(listed == shape.cols, 1.0f64, 0.0f64);
        product *= fma(difference, inputs.frames[STEPS + listed], none);
    }
    product
}

/// How the loss changes with a point's similarity to the thread's query.
#[cube]
fn pull(
    inputs: &Inputs,
    tile: &Tile,
    at: Places,
    first: usize,
    row: usize,
    #[comptime] shape: Shape,
) -> f64 {
    let (count, fit) = (inputs.fit_terms as usize, comptime!(shape.cols + FIT));
    let mut reach = own(inputs, at, 0, fit, shape);
    let mut fitted = own(inputs, at, 0, fit + count, shape);
    if comptime!(shape.degree > 0) {
        for index in 1..count {
            let place = inputs.fit_terms_at as usize + 2 * index;
            let term = term(inputs, tile, at, first, row, place, shape.degree, shape);
            reach = fma(term, own(inputs, at, 0, fit + index, shape), reach);
            fitted = fma(term, own(inputs, at, 0, fit + count + index, shape), fitted);
        }
    }
    let place = place_of(first + row, inputs.value_cols as usize);
    let mut pulled = -inputs.values[place] * fitted;
    for col in 1..inputs.value_cols as usize {
        let pull = own(inputs, at, 0, fit + 2 * count + col - 1, shape);
        pulled = fma(inputs.values[place + col * 8], pull, pulled);
    }
    reach * pulled
}

/// Adds one pair, whose response is `response`, to the patch of query `query`.
#[cube]
#[allow(clippy::too_many_arguments)]
fn absorb(
    inputs: &Inputs,
    tile: &Tile,
    sums: &mut Array<f64>,
    at: Places,
    first: usize,
    row: usize,
    response: f64,
    #[comptime] query: usize,
    #[comptime] shape: Shape,
) {
    let terms_at = at.patch + comptime!(3 * shape.lines);
    if comptime!(shape.kind == Kind::Gradient) {
        let change = response * pull(inputs, tile, at, first, row, shape);
        #[unroll]
        for index in 0..shape.terms {
            let difference =
                term(inputs, tile, at, first, row, terms_at + 2 * index, 1usize, shape);
            sums[index] = fma(change * difference, difference, sums[index]);
        }
    } else {
        let mut rights = Array::<f64>::new(shape.terms);
        #[unroll]
        for index in 0..shape.terms {
            let place = terms_at + 2 * index;
            rights[index] =
                response * term(inputs, tile, at, first, row, place, shape.degree, shape);
        }
        #[unroll]
        for line in 0..shape.lines {
            let place = at.patch + 3 * line + 1;
            let left = tile.values[row * shape.lines + line]
                * term(inputs, tile, at, first, row, place, shape.degree, shape);
            #[unroll]
            for index in 0..shape.terms {
                let sum = comptime!((line * shape.terms + index) * shape.queries + query);
                sums[sum] = fma(left, rights[index], sums[sum]);
            }
        }
    }
}

/// Takes a step of rows from `row`, with all of the thread's queries.
#[cube]
#[allow(clippy::too_many_arguments)]
fn step(
    inputs: &Inputs,
    tile: &Tile,
    held: &Array<f64>,
    sums: &mut Array<f64>,
    at: Places,
    first: usize,
    row: usize,
    #[comptime] shape: Shape,
) {
    let totals = measure(inputs, tile, held, at, first, row, shape);
    #[unroll]
    for next in 0..shape.step {
        let point = inputs.first_point + (first + row + next) as u32;
        #[unroll]
        for query in 0..shape.queries {
            let mut total = totals[comptime!(next * shape.queries + query)];
            let excluded = u32::cast_from(held[comptime!(EXCLUDED * shape.queries + query)]);
            // The padding repeats the last point, which may be the excluded one.
            let counts = point != excluded && point < inputs.point_count;
            if comptime!(shape.kind == Kind::Least) {
                if comptime!(shape.excludes) {
                    total = select(counts, total, NO_POINT);
                }
                sums[query] = select(total < sums[query], total, sums[query]);
            } else {
                let shift = held[comptime!(SHIFT * shape.queries + query)];
                let mut response = respond(total, shift, &tile.table, shape);
                if comptime!(shape.excludes) {
                    response = select(counts, response, 0.0f64);
                }
                absorb(inputs, tile, sums, at, first, row + next, response, query, shape);
            }
        }
    }
}

/// Writes to `parts`, for each task, for each patch, for each of its sums, each query's.
#[cube(launch_unchecked)]
pub fn sum_tasks(inputs: &Inputs, parts: &mut Array<f64>, #[comptime] shape: Shape) {
    let (thread, task, patch) = (UNIT_POS as usize, CUBE_POS_X as usize, CUBE_POS_Y as usize);
    let team = inputs.tasks[3 * task] as usize;
    let at = Places {
        query: team * inputs.query_width as usize * comptime!(shape.team()) + thread,
        centre: comptime!(STEPS + shape.cols + 1) + team * shape.cols,
        patch: patch * comptime!(3 * shape.lines + 2 * shape.terms),
    };
    let mut tile = Tile {
        table: SharedMemory::<f64>::new(STEPS),
        coordinates: SharedMemory::<f64>::new(comptime!(if shape.is_staged {
            shape.tile * shape.cols
        } else {
            1
        })),
        norms: SharedMemory::<f64>::new(shape.tile),
        values: SharedMemory::<f64>::new(comptime!(shape.tile * shape.lines)),
    };
    if thread < STEPS {
        tile.table[thread] = inputs.frames[thread];
    }

    // In registers the numbers after the coordinates come first, and a fit's are left out.
    let fields = comptime!(FIT + if shape.is_held { shape.cols } else { 0 });
    let mut held = Array::<f64>::new(comptime!(fields * shape.queries));
    #[unroll]
    for i in 0..comptime!(fields * shape.queries) {
        let field = comptime!((i / shape.queries + shape.cols) % (shape.cols + FIT));
        held[i] = own(inputs, at, comptime!(i % shape.queries), field, shape);
    }
    let count = comptime!(shape.patch() * shape.queries);
    let mut sums = Array::<f64>::new(count);
    #[unroll]
    for i in 0..count {
        sums[i] = comptime!(if shape.kind == Kind::Least { NO_POINT } else { 0.0 });
    }

    let end = inputs.tasks[3 * task + 2] as usize;
    for first in range_stepped(inputs.tasks[3 * task + 1] as usize, end, shape.tile) {
        let rows = clamp_max(end - first, shape.tile);
        stage(inputs, &mut tile, at, first, rows, shape);
        for row in range_stepped(0, rows, shape.step) {
            step(inputs, &tile, &held, &mut sums, at, first, row, shape);
        }
        sync_cube();
    }
    let out = (task * CUBE_COUNT_Y as usize + patch) * comptime!(count * THREADS) + thread;
    #[unroll]
    for i in 0..count {
        parts[out + i * THREADS] = sums[i];
    }
}

/// Adds each team's parts to its totals, in the order of its tasks, so that a run repeats bit for bit.
/// `spans` has for each team its number, and where its tasks start and end.
#[cube(launch_unchecked)]
pub fn add_parts(
    parts: &Array<f64>,
    spans: &Array<u32>,
    totals: &mut Array<f64>,
    #[comptime] keeps_least: bool,
) {
    let span = 3 * CUBE_POS_X as usize;
    let width = (CUBE_COUNT_Y * CUBE_COUNT_Z) as usize * THREADS;
    let within = (CUBE_POS_Y * CUBE_COUNT_Z + CUBE_POS_Z) as usize * THREADS + UNIT_POS as usize;
    let place = spans[span] as usize * width + within;
    let mut total = totals[place];
    for task in spans[span + 1]..spans[span + 2] {
        let part = parts[task as usize * width + within];
        if keeps_least {
            total = select(part < total, part, total);
        } else {
            total += part;
        }
    }
    totals[place] = total;
}

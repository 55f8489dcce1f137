//! The kernels for screening. A cube takes a crowd of queries and a run of points, a square tile at a
//! time; each thread keeps eight by eight of its distances in registers.

use cubecl::prelude::*;

/// The queries and the points in a tile, and the same in fours.
pub const SIDE: usize = 128;
const FOURS: usize = SIDE / 4;

/// The threads in a cube, which stand in a square of this side.
pub const THREADS: usize = ACROSS * ACROSS;
const ACROSS: usize = SIDE / 8;

/// The columns that a cube's threads load in one go.
pub const SLICE: usize = THREADS / FOURS;

/// A point farther than this in one column is moved in to it, so that nothing overflows.
const FARTHEST: f64 = 1e15;

/// The leading bits of a distance that are found when a list is tightened.
const BITS: u32 = 20;

type Four = Vector<f32, Const<4>>;

#[derive(CubeLaunch, CubeType)]
pub struct Inputs {
    /// One block of points, in panels of eight.
    pub points: Array<f64>,
    /// For each crowd, for each padded column, its queries in its frame; times -2 if Euclidean.
    pub queries: Array<Four>,
    /// What each query's distances start from.
    pub starts: Array<f32>,
    /// For each crowd, for each padded column, its centre and its factor.
    pub frames: Array<f64>,
    /// For each task: its crowd, and where its points start and end, without the padding.
    pub tasks: Array<u32>,
    pub cols: u32,
    pub padded_cols: u32,
    /// The block's first point among all.
    pub first_point: u32,
}

/// Each query's candidates.
#[derive(CubeLaunch, CubeType)]
pub struct Lists {
    /// For each place in a list, each query's entry.
    pub points: Array<u32>,
    pub distances: Array<f32>,
    /// No point beyond its query's limit is listed.
    pub limits: Array<f32>,
    pub queries: u32,
    pub room: u32,
}

/// Column `col` of four points from `row`, in the crowd's frame.
#[cube]
fn four_points(inputs: &Inputs, crowd: usize, row: usize, col: usize) -> Four {
    let cols = inputs.cols as usize;
    let frame = 2 * (crowd * inputs.padded_cols as usize + col);
    // A column of the padding has a factor of 0, so any other will do for it.
    let place = (row / 8 * cols + clamp_max(col, cols - 1)) * 8 + row % 8;
    let mut four = Four::new(0.0f32);
    #[unroll]
    for i in 0..4usize {
        let offset = (inputs.points[place + i] - inputs.frames[frame]) * inputs.frames[frame + 1];
        four[i] =
            clamp(f32::cast_from(offset), comptime!(-FARTHEST as f32), comptime!(FARTHEST as f32));
    }
    four
}

/// Adds one column to a thread's distances.
#[cube]
fn add_column(
    queries: &SharedMemory<Four>,
    points: &SharedMemory<Four>,
    distances: &mut Array<f32>,
    col: usize,
    #[comptime] euclidean: bool,
) {
    #[unroll]
    for quarter in 0..4usize {
        let (down, across) = (comptime!(quarter / 2), comptime!(quarter % 2));
        let own = queries[col * FOURS + down * ACROSS + UNIT_POS as usize / ACROSS];
        let others = points[col * FOURS + across * ACROSS + UNIT_POS as usize % ACROSS];
        #[unroll]
        for pair in 0..16usize {
            let (query, point) = (own[comptime!(pair / 4)], others[comptime!(pair % 4)]);
            let place = comptime!(quarter * 16 + pair);
            if euclidean {
                distances[place] = fma(query, point, distances[place]);
            } else {
                distances[place] += (query - point).abs();
            }
        }
    }
}

/// The query that a thread's distance `place` is from, within the tile.
#[cube]
fn query_of(#[comptime] place: usize) -> usize {
    UNIT_POS as usize / ACROSS * 4 + comptime!(place / 32 * SIDE / 2 + place / 4 % 4)
}

/// Lists those of a thread's distances that are within their queries' limits.
#[cube]
#[allow(clippy::too_many_arguments)]
fn offer(
    lists: &mut Lists,
    counts: &mut Array<Atomic<u32>>,
    distances: &Array<f32>,
    norms: &SharedMemory<Four>,
    first_query: usize,
    first_point: u32,
    rows: usize,
    #[comptime] euclidean: bool,
) {
    #[unroll]
    for across in 0..2usize {
        let four = across * ACROSS + UNIT_POS as usize % ACROSS;
        let mut norm = Four::new(0.0f32);
        if euclidean {
            #[unroll]
            for part in 0..SLICE {
                norm += norms[part * FOURS + four];
            }
        }
        #[unroll]
        for own in 0..8usize {
            let first = comptime!(own / 4 * 32 + across * 16 + own % 4 * 4);
            let query = first_query + query_of(first);
            let limit = lists.limits[query];
            let mut found = norm;
            #[unroll]
            for i in 0..4usize {
                found[i] = found[i] + distances[comptime!(first + i)];
            }
            if found[0].min(found[1]).min(found[2].min(found[3])) <= limit {
                #[unroll]
                for i in 0..4usize {
                    if found[i] <= limit && 4 * four + i < rows {
                        let count = counts[query].fetch_add(1u32);
                        if count < lists.room {
                            let place = (count * lists.queries) as usize + query;
                            lists.points[place] = first_point + (4 * four + i) as u32;
                            lists.distances[place] = found[i];
                        }
                    }
                }
            }
        }
    }
}

/// Adds to each query's list the points of a task that are within its limit. `counts` goes on rising
/// when a list is full. `depth` columns pass through shared memory at a time.
#[cube(launch_unchecked)]
pub fn screen_tasks(
    inputs: &Inputs,
    lists: &mut Lists,
    counts: &mut Array<Atomic<u32>>,
    #[comptime] depth: usize,
    #[comptime] euclidean: bool,
) {
    let (thread, task) = (UNIT_POS as usize, 3 * CUBE_POS_X as usize);
    let (crowd, end) = (inputs.tasks[task] as usize, inputs.tasks[task + 2] as usize);
    let mut queries = SharedMemory::<Four>::new(comptime!(depth * FOURS));
    let mut points = SharedMemory::<Four>::new(comptime!(depth * FOURS));
    let mut norms = SharedMemory::<Four>::new(THREADS);
    let mut distances = Array::<f32>::new(64usize);
    for first in range_stepped(inputs.tasks[task + 1] as usize, end, SIDE) {
        #[unroll]
        for place in 0..64usize {
            distances[place] = inputs.starts[crowd * SIDE + query_of(place)];
        }
        // Past the end the last four points are taken again, and never listed.
        let row = clamp_max(first + thread % FOURS * 4, (end - 1) / 4 * 4);
        let mut norm = Four::new(0.0f32);
        for first_col in range_stepped(0, inputs.padded_cols as usize, depth) {
            sync_cube();
            #[unroll]
            for slice in 0..comptime!(depth / SLICE) {
                let col = first_col + slice * SLICE + thread / FOURS;
                let four = four_points(inputs, crowd, row, col);
                norm = fma(four, four, norm);
                points[slice * THREADS + thread] = four;
                queries[slice * THREADS + thread] = inputs.queries
                    [(crowd * inputs.padded_cols as usize + col) * FOURS + thread % FOURS];
            }
            norms[thread] = norm;
            sync_cube();
            for col in 0..depth {
                add_column(&queries, &points, &mut distances, col, euclidean);
            }
        }
        let first_point = inputs.first_point + first as u32;
        offer(lists, counts, &distances, &norms, crowd * SIDE, first_point, end - first, euclidean);
    }
}

/// Lowers each query's limit to what its `k` nearest candidates allow, and drops those beyond it.
/// `margins` has each query's bound on rounding; `spills` is set for those whose lists ran over.
#[cube(launch_unchecked)]
pub fn tighten(
    lists: &mut Lists,
    counts: &mut Array<u32>,
    spills: &mut Array<u32>,
    margins: &Array<f32>,
    k: u32,
    growth: f32,
) {
    let (query, stride) = (CUBE_POS_X as usize * SIDE + UNIT_POS as usize, lists.queries as usize);
    if counts[query] > lists.room {
        spills[query] = 1u32;
    }
    let count = clamp_max(counts[query], lists.room) as usize;
    if count >= k as usize {
        // Positive floats sort as their bits do, so the k-th is bracketed one bit at a time.
        let mut below = 0u32;
        for bit in 0..BITS {
            let tried = below | (0x4000_0000u32 >> bit);
            let mut nearer = 0u32;
            for place in 0..count {
                let is_nearer = lists.distances[place * stride + query] < f32::reinterpret(tried);
                nearer += u32::cast_from(is_nearer);
            }
            below = select(nearer < k, tried, below);
        }
        let kth = f32::reinterpret(below + comptime!(1u32 << (31 - BITS)));
        let limit = lists.limits[query].min(fma(kth + margins[query], growth, margins[query]));
        let mut kept = 0usize;
        for place in 0..count {
            let distance = lists.distances[place * stride + query];
            if distance <= limit {
                lists.distances[kept * stride + query] = distance;
                lists.points[kept * stride + query] = lists.points[place * stride + query];
                kept += 1;
            }
        }
        lists.limits[query] = limit;
        counts[query] = kept as u32;
    }
}

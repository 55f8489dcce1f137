//! What a kernel for sums is compiled for. Each shape is compiled once, when it is first used.

use crate::engine::card::{LEAF, MOST_TURNS};
use kernfit::backend::{Pairing, Profile, Reduction, Response, Sums, Term};

/// The threads in a cube.
pub const THREADS: usize = 128;

/// The most columns for which a thread holds its queries in registers.
const MOST_HELD: usize = 24;

/// The most numbers in a tile. A few cubes' tiles fit in one multiprocessor's shared memory.
const TILE_NUMBERS: usize = 3072;

/// The most points in a task: long enough to hide its start, and short enough to balance the load.
const TASK_ROWS: usize = 4096;

/// How a pair's columns are combined.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// The squared distance, from differences.
    Differences,
    /// The squared distance as |q|² + |x|² - 2 q·x, about the crowd's centre: a third of the work.
    Quick,
    /// A dot product, which is then raised to [`Shape::power`].
    Product,
}

/// Which [`Reduction`] it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Least,
    Lines,
    Gradient,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    pub cols: usize,
    pub form: Form,
    pub profile: Profile,
    pub response: Response,
    pub power: usize,
    pub kind: Kind,
    /// The most differences in a term.
    pub degree: usize,
    /// A thread keeps a patch of sums: this many lines by this many terms.
    pub lines: usize,
    pub terms: usize,
    /// A thread's queries, and the points that it takes at a time.
    pub queries: usize,
    pub step: usize,
    /// The points in a tile.
    pub tile: usize,
    /// Whether a tile's coordinates fit in shared memory.
    pub is_staged: bool,
    /// Whether a thread's queries fit in registers.
    pub is_held: bool,
    pub excludes: bool,
    pub is_strict: bool,
}

impl Shape {
    /// The shape for `job`, by differences if it has distances.
    pub fn of(job: &Sums<'_>, is_strict: bool) -> Self {
        let cols = job.factors.len();
        let degree_of = |terms: &[Term]| {
            terms.iter().map(|term| term.iter().flatten().count()).max().unwrap_or(0)
        };
        let (kind, degree, lines, terms) = match job.reduction {
            Reduction::Least => (Kind::Least, 0, 1, 1),
            Reduction::Lines { lines, terms } => match degree_of(terms) {
                0 => (Kind::Lines, 0, even_part(lines.len(), 16), 1),
                degree => {
                    (Kind::Lines, degree, even_part(lines.len(), 6), even_part(terms.len(), 6))
                }
            },
            Reduction::Gradient { terms, .. } => {
                (Kind::Gradient, degree_of(terms), 1, even_part(cols, 16))
            }
        };
        let (form, profile, response, power) = match job.pairing {
            Pairing::Distance { profile, response, .. } => {
                (Form::Differences, profile, response, 1)
            }
            Pairing::Product { power, .. } => {
                (Form::Product, Profile::Uniform, Response::Similarity, power.degree as usize)
            }
        };
        let (is_plain, is_held) = (degree == 0 && kind != Kind::Gradient, cols <= MOST_HELD);
        // As many pairs at a time as leave all their numbers in registers.
        let (queries, step) = match (is_plain, is_held) {
            (true, true) => (if cols + lines <= 14 { 4 } else { 2 }, 2),
            (true, false) => (2, if lines <= 4 { 8 } else { 4 }),
            (false, true) => (1, 1),
            (false, false) => (1, 2),
        };
        let fitting = TILE_NUMBERS / (cols + lines + 1);
        let is_staged = fitting >= 8;
        let tile = if is_staged { 1 << fitting.min(THREADS).ilog2() } else { LEAF };
        let excludes = job.excluded.is_some();
        Self {
            cols,
            form,
            profile,
            response,
            power,
            kind,
            degree,
            lines,
            terms,
            queries,
            step,
            tile,
            is_staged,
            is_held,
            excludes,
            is_strict,
        }
    }

    /// Whether a crowd of this squared `radius` may take the quick form, which cancels: its error must
    /// stay near 1e-12. A root near 0 or a compact kernel's edge would magnify that, and terms need the
    /// differences anyway.
    pub fn may_be_quick(&self, radius: f64) -> bool {
        use Profile::{Gaussian, Matern32, Matern52};
        matches!(self.profile, Gaussian | Matern32 | Matern52)
            && (self.form, self.kind, self.degree) == (Form::Differences, Kind::Lines, 0)
            && self.is_staged
            && radius <= 2048.0
    }

    /// The queries of one cube.
    pub fn team(&self) -> usize {
        THREADS * self.queries
    }

    /// The sums in a patch.
    pub fn patch(&self) -> usize {
        self.lines * self.terms
    }

    /// About how much arithmetic a pair takes, if a gradient loops over `looped` terms and targets.
    pub fn operations(&self, looped: usize) -> usize {
        let a_column = if self.form == Form::Quick { 1 } else { 3 };
        a_column * self.cols + 16 + self.patch() * (1 + self.degree) + 6 * looped
    }

    /// The most points in a task.
    pub fn task_rows(&self, looped: usize) -> usize {
        let a_row =
            2 + looped + if self.is_held { 0 } else { self.cols / self.step + self.cols / 8 };
        (MOST_TURNS / (a_row + 1) / LEAF * LEAF).clamp(LEAF, TASK_ROWS)
    }
}

/// The size of the fewest equal parts of `count` that are at most `most`.
fn even_part(count: usize, most: usize) -> usize {
    count.div_ceil(count.div_ceil(most))
}

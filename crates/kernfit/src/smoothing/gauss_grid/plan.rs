//! The grid's shape, and the windows of weights on it.

use crate::base::matrix::MatrixView;
use crate::neighbors::samples::Samples;
use crate::numeric::distinct::group_by_key;
use crate::numeric::exp::exp2;
use crate::numeric::lanes::{LANES, Lane, Vector, all, get};
use crate::smoothing::weighted_points::Extent;
use fearless_simd::prelude::*;
use std::f64::consts::{LOG2_E, PI};

pub const MOST_COLUMNS: usize = 3;

/// The vectors in the longest window.
pub(super) const MOST_VECTORS: usize = 6;

/// Windows start at multiples of this many points along the outer axes, and of a vector along the
/// last, so that near rows share a window.
const OUTER_STEP: usize = 4;

/// Beyond this many bandwidths a row's similarity is under the windows' own error.
const REACH: f64 = 9.0;

/// What each power of a difference multiplies a sum's error by.
pub const ERROR_GROWTH: f64 = 1.7;

/// The spacing in bandwidths, and the vectors in a window along the last axis. Both leave 6.3 bandwidths
/// or more on each side.
const COARSE: (f64, usize) = (0.45, 5);
const FINE: (f64, usize) = (0.36, 6);

pub(super) type Window = [Lane; MOST_VECTORS];

#[derive(Debug, Clone, Copy)]
pub(super) struct Axis {
    /// The rows and queries that the grid holds lie between these, in the column's own units.
    pub(super) low: f64,
    pub(super) high: f64,
    /// Queries between these have every row in reach on the grid.
    pub(super) trusted: (f64, f64),
    /// Grid points per unit of the column.
    pub(super) density: f64,
    /// The grid's points along this axis.
    length: usize,
}

/// The shape of a grid, which is cheap to find.
#[derive(Debug, Clone)]
pub struct Plan {
    pub(super) axes: Vec<Axis>,
    pub(super) spacing: f64,
    pub(super) vectors: usize,
    /// The numbers that the grids of all tasks may hold together.
    pub(super) budget: usize,
    pub(super) channels: usize,
    degree: usize,
    pub(super) tolerance: f64,
}

impl Plan {
    /// A grid over all the rows, or failing that over their bulk; `None` if even that would be too large.
    pub fn new(
        samples: &Samples,
        extent: &Extent,
        factors: &[f64],
        degree: usize,
        tolerance: f64,
    ) -> Option<Self> {
        const SAMPLE: usize = 2000;
        let (rows, cols, channels) = (samples.rows(), factors.len(), 1 + samples.y.cols());
        let (spacing, vectors) = if degree == 0 && tolerance >= 5e-10 { COARSE } else { FINE };
        let budget =
            if cols == MOST_COLUMNS { (8 * rows).max(1 << 23) } else { (4 * rows).max(1 << 20) };
        let sampled = |col: usize| {
            let mut values: Vec<f64> =
                (0..SAMPLE).map(|i| samples.x[(i * rows / SAMPLE, col)]).collect();
            values.sort_unstable_by(f64::total_cmp);
            values
        };
        let sorted: Vec<Vec<f64>> = (0..cols).map(sampled).collect();
        let plan = |trimmed: usize| {
            let axis = |col: usize| {
                let (column, margin) = (&extent.columns[col], REACH / factors[col]);
                let ends = if trimmed == 0 {
                    (column.min, column.max)
                } else {
                    (sorted[col][trimmed], sorted[col][SAMPLE - 1 - trimmed])
                };
                // A little past the rows, where new ones may fall.
                let spare = ((column.max - column.min) / 16.0).min(margin / 3.0);
                let (low, high) = (
                    (ends.0 - margin).max(column.min - spare),
                    (ends.1 + margin).min(column.max + spare),
                );
                let trusted = (
                    if low <= column.min { low } else { ends.0 },
                    if high >= column.max { high } else { ends.1 },
                );
                let (density, step) =
                    (factors[col] / spacing, if col + 1 == cols { LANES } else { OUTER_STEP });
                // The cap only keeps the arithmetic in range: it is past any budget.
                let steps = ((high - low) * density / step as f64).min(1e15) as usize;
                Axis {
                    low,
                    high,
                    trusted,
                    density,
                    length: steps * step + window_length(vectors, step),
                }
            };
            Self {
                axes: (0..cols).map(axis).collect(),
                spacing,
                vectors,
                budget,
                channels,
                degree,
                tolerance,
            }
        };
        let fits =
            |plan: &Self| plan.size() <= budget as f64 && plan.relative_error() < tolerance / 2.0;
        [0, 1, 4, 20, 80].into_iter().map(plan).find(fits)
    }

    /// The vector operations to spread one row; gathering takes `1 + 3 * degree / 2` times as many.
    pub fn work_a_row(&self) -> f64 {
        (self.channels * self.vectors * self.outer_length().pow(self.axes.len() as u32 - 1)) as f64
            + 60.0
    }

    pub(super) fn is_fine(&self) -> bool {
        self.vectors == FINE.1
    }

    /// With one axis, what [`locate`](Self::locate) gives for a point `position` steps along it.
    #[inline(always)]
    pub(super) fn locate_step(position: f64) -> (usize, f64) {
        let start = position as i64 as usize / LANES;
        (start, position - (start * LANES) as i64 as f64)
    }

    pub(super) fn size(&self) -> f64 {
        self.axes.iter().map(|axis| axis.length as f64).product::<f64>() * self.channels as f64
    }

    /// From the trapezoid rule, and from rounding a position along a long axis.
    pub(super) fn relative_error(&self) -> f64 {
        // Each power of a difference multiplies the rule's error by its frequency.
        let frequency = PI / self.spacing;
        let aliasing = 2.0
            * (-frequency * frequency / 2.0).exp()
            * (frequency / ERROR_GROWTH).powi(2 * self.degree as i32);
        self.axes.iter().map(|axis| aliasing + 1e-14 + 1e-16 * axis.length as f64).sum()
    }

    fn outer_length(&self) -> usize {
        window_length(self.vectors, OUTER_STEP)
    }

    /// The lanes between consecutive points of each outer axis, outermost first, and between channels.
    pub(super) fn strides(&self) -> ([usize; 2], usize) {
        let last = self.axes[self.axes.len() - 1].length / LANES;
        match self.axes[..] {
            [_] => ([0, 0], last),
            [outer, _] => ([last, 0], last * outer.length),
            _ => (
                [last * self.axes[1].length, last],
                last * self.axes[1].length * self.axes[0].length,
            ),
        }
    }

    /// The lane at which the window of row `row` starts, and its place in the window along each axis.
    #[inline(always)]
    pub(super) fn locate(
        &self,
        x: MatrixView<'_>,
        row: usize,
        cols: usize,
        strides: [usize; 2],
    ) -> Option<(usize, [f64; MOST_COLUMNS])> {
        let (mut start, mut places) = (0, [0.0; MOST_COLUMNS]);
        for (col, (axis, place)) in self.axes[..cols].iter().zip(&mut places).enumerate() {
            let value = x.get(row, col);
            if !(value >= axis.low && value <= axis.high) {
                return None;
            }
            let position = (value - axis.low) * axis.density;
            let step = if col + 1 == cols { LANES } else { OUTER_STEP };
            let first = position as i64 as usize & !(step - 1);
            *place = position - first as i64 as f64;
            start += if step == LANES { first / LANES } else { first * strides[col % 2] };
        }
        Some((start, places))
    }

    /// The rows of `x` by window, which keeps the grid in cache; `None` for one column, whose grid is small.
    pub(super) fn by_window(&self, x: MatrixView<'_>) -> Option<Vec<u32>> {
        let (strides, lanes) = self.strides();
        let key = |row| self.locate(x, row, x.cols(), strides).map_or(0, |found| found.0 as u32);
        (self.axes.len() > 1)
            .then(|| group_by_key(&(0..x.rows()).map(key).collect::<Vec<_>>(), lanes).0)
    }

    /// The distances, in bandwidths, from `place` to the points of vector `vector` of its window.
    #[inline(always)]
    pub(super) fn offsets<S: Simd>(&self, simd: S, place: f64, vector: usize) -> Vector<S> {
        // A window has room for a vector's and an outer step's worth of places, and as much on each side.
        let before = (self.vectors * LANES - 12) / 2 - 1;
        (get(simd, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0])
            + ((vector * LANES) as f64 - before as f64 - place))
            * self.spacing
    }

    /// exp(-offset²) along a window. From vector to vector it changes by a ratio, and the ratio by a
    /// constant `decay`, so two exponentials serve; starting from the middle keeps rounding small.
    #[inline(always)]
    pub(super) fn bell<S: Simd, const V: usize>(
        &self,
        simd: S,
        place: f64,
        decay: f64,
        window: &mut Window,
    ) {
        let (offsets, stride) = (self.offsets(simd, place, 2), self.spacing * LANES as f64);
        let middle = exp2(simd, offsets * offsets * -LOG2_E);
        let mut ratio = exp2(simd, offsets.mul_add(2.0, stride) * (-stride * LOG2_E));
        let back = all(simd, decay) / ratio;
        (middle * back * (back * decay)).store_array(&mut window[0]);
        (middle * back).store_array(&mut window[1]);
        let mut current = middle;
        for lane in &mut window[2..V] {
            current.store_array(lane);
            current *= ratio;
            ratio *= decay;
        }
    }

    pub(super) fn decay(&self) -> f64 {
        (-2.0 * (self.spacing * LANES as f64).powi(2)).exp()
    }
}

fn window_length(vectors: usize, step: usize) -> usize {
    if step == LANES { vectors * LANES } else { (vectors - 1) * LANES }
}

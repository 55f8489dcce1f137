//! One column, with many rows or queries to each step of the grid.
//!
//! Within a cell of an eighth of a step, a similarity is a polynomial of degree 7 to twelve digits. So
//! eight Chebyshev points stand in for a cell's rows, and a cell's queries interpolate the sums at
//! those points. Each row and query then costs a few multiply-adds, and no exponential.

use super::gather::Gatherer;
use super::plan::Plan;
use super::spread::GaussGrid;
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::neighbors::samples::Samples;
use crate::numeric::lanes::{LANES, Lane, Lanes, Vector, all, get};
use crate::smoothing::terms::Terms;
use crate::smoothing::weighted_points::Extent;
use fearless_simd::{dispatch, prelude::*};
use std::sync::LazyLock;

const CELLS_A_STEP: f64 = 8.0;

/// What interpolating on one side multiplies the grid's errors by: the points' Lebesgue constant, and
/// how much a similarity can change across a cell.
pub(super) const MAGNIFICATION: f64 = 2.8;

/// The error that it adds, as a part of the first sum: for degree 0, and on the fine grid.
const INTERPOLATION: [f64; 2] = [2e-12, 2e-13];

/// Each Chebyshev point of a cell that runs from -1 to 1, and its Lagrange polynomial by rising power.
static POINTS: LazyLock<[(f64, Lane); LANES]> = LazyLock::new(|| {
    let point = |i: usize| (std::f64::consts::PI * (i as f64 + 0.5) / LANES as f64).cos();
    std::array::from_fn(|i| {
        let mut lagrange = [0.0; LANES];
        lagrange[0] = 1.0;
        for other in (0..LANES).filter(|&other| other != i).map(point) {
            let raised = |power: usize| power.checked_sub(1).map_or(0.0, |lower| lagrange[lower]);
            lagrange = std::array::from_fn(|power| {
                (raised(power) - other * lagrange[power]) / (point(i) - other)
            });
        }
        (point(i), lagrange)
    })
});

/// The cells of a grid's one axis.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cells {
    low: f64,
    /// Cells per unit of the column.
    density: f64,
    count: usize,
    /// The error that interpolation adds.
    pub error: f64,
}

/// The sums as polynomials, in the cells that hold many queries.
pub struct Tabulated {
    cells: Cells,
    trusted: (f64, f64),
    /// For each cell, its place in `polynomials`, if it has one.
    places: Vec<u32>,
    /// For each place, each sum's coefficients.
    polynomials: Lanes,
    sums: usize,
    errors: (f64, f64),
}

impl Cells {
    /// `None` unless `plan` has one axis, and accuracy to spare for `tolerance`.
    pub fn of(plan: &Plan, tolerance: f64) -> Option<Self> {
        let [axis] = plan.axes[..] else { return None };
        let (density, error) =
            (axis.density * CELLS_A_STEP, INTERPOLATION[usize::from(plan.is_fine())]);
        let cells = Self {
            low: axis.low,
            density,
            count: ((axis.high - axis.low) * density) as usize,
            error,
        };
        let worst = (plan.relative_error() * MAGNIFICATION + error) * MAGNIFICATION + error;
        (worst < tolerance / 2.0).then_some(cells)
    }

    /// Whether condensing so many rows is quicker than spreading them.
    pub fn repay(&self, rows: usize) -> bool {
        rows >= 2 * LANES * self.count
    }

    /// The cell that holds `value`, and its place there from -1 to 1. The last part of a cell is in none.
    #[inline(always)]
    fn locate(&self, value: f64) -> Option<(usize, f64)> {
        let position = (value - self.low) * self.density;
        (position >= 0.0 && position < self.count as i64 as f64).then(|| {
            let cell = position as i64;
            (cell as usize, (position - cell as f64).mul_add(2.0, -1.0))
        })
    }

    /// Where point `point` of `cell` lies, in steps of the grid.
    fn position(cell: usize, point: f64) -> f64 {
        (cell as f64 + (point + 1.0) / 2.0) / CELLS_A_STEP
    }

    /// Points that stand in for the rows: each a position on the grid, and then its values. Also the rows
    /// that lie in no cell.
    pub fn condense(
        &self,
        samples: &Samples,
        extent: &Extent,
        context: &Context,
    ) -> Result<(Matrix, Vec<usize>)> {
        let channels = 1 + samples.y.cols();
        let tasks = (samples.rows() / (16 * self.count).max(1 << 14)).clamp(1, 16);
        let parts = context.map_items(ranges(samples.rows(), samples.rows().div_ceil(tasks)).collect(), |rows| {
            let (mut moments, mut outside) = (Lanes::zeros(self.count * channels), Vec::new());
            let (x, lanes) = (&samples.x.as_slice()[rows.clone()], &mut moments[..]);
            dispatch!(context.simd_level(), simd => for (row, &value) in rows.zip(x) {
                let Some((cell, place)) = self.locate(value) else {
                    outside.push(row);
                    continue;
                };
                let (powers, weight, targets) = (powers(simd, place), samples.weight(row), samples.y.row(row));
                for (channel, lane) in lanes[cell * channels..][..channels].iter_mut().enumerate() {
                    powers.mul_add(extent.value(weight, targets, channel), get(simd, lane)).store_array(lane);
                }
            });
            Ok((moments, outside))
        })?;
        let (mut points, mut moments) = (Vec::new(), vec![[0.0; LANES]; channels]);
        for cell in 0..self.count {
            moments.fill([0.0; LANES]);
            for (part, _) in &parts {
                let part = part[cell * channels..][..channels].as_flattened();
                moments
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(part)
                    .for_each(|(sum, part)| *sum += part);
            }
            for (point, lagrange) in POINTS.iter().filter(|_| moments[0][0] > 0.0) {
                points.push(Self::position(cell, *point));
                points.extend(
                    moments.iter().map(|moments| {
                        moments.iter().zip(lagrange).map(|(a, b)| a * b).sum::<f64>()
                    }),
                );
            }
        }
        let count = points.len() / (1 + channels);
        Ok((
            Matrix::new(points, count, 1 + channels)?,
            parts.into_iter().flat_map(|part| part.1).collect(),
        ))
    }
}

impl Tabulated {
    /// `None` if the grid has no cells, or too few `queries` would share one.
    pub fn new(
        grid: &GaussGrid,
        terms: &Terms,
        queries: MatrixView<'_>,
        context: &Context,
    ) -> Result<Option<Self>> {
        /// A cell is tabulated if it would hold about this many queries, as a sample of them tells.
        const CROWD: usize = 16;
        const STRIDE: usize = 4;
        let Some(cells) = grid.cells.filter(|cells| queries.rows() >= 4 * cells.count) else {
            return Ok(None);
        };
        let mut counts = vec![0; cells.count];
        let found =
            (0..queries.rows()).step_by(STRIDE).filter_map(|row| cells.locate(queries.get(row, 0)));
        found.for_each(|(cell, _)| counts[cell] += STRIDE);
        let crowded: Vec<usize> = (0..cells.count).filter(|&cell| counts[cell] >= CROWD).collect();
        let (mut places, sums) = (vec![u32::MAX; cells.count], terms.sum_count());
        crowded.iter().zip(0..).for_each(|(&cell, place)| places[cell] = place);
        let mut polynomials = Lanes::zeros(crowded.len() * sums);
        let tasks = crowded.chunks(256).zip(polynomials.chunks_mut(256 * sums)).collect();
        context.map_items(tasks, |(cells, polynomials): (&[usize], &mut [Lane])| {
            let mut gatherer = Gatherer::new(grid, terms);
            dispatch!(context.simd_level(), simd => for (&cell, polynomials) in cells.iter().zip(polynomials.chunks_exact_mut(sums)) {
                for (point, lagrange) in &*POINTS {
                    gatherer.gather_at(simd, Cells::position(cell, *point));
                    for (polynomial, &sum) in polynomials.iter_mut().zip(&gatherer.sums) {
                        get(simd, lagrange).mul_add(sum, get(simd, polynomial)).store_array(polynomial);
                    }
                }
            });
            Ok(())
        })?;
        let (relative, absolute) = Gatherer::new(grid, terms).errors;
        let errors = (relative * MAGNIFICATION + cells.error, absolute * MAGNIFICATION);
        Ok(Some(Self {
            cells,
            trusted: grid.plan.axes[0].trusted,
            places,
            polynomials,
            sums,
            errors,
        }))
    }

    /// Writes the sums at `value` if its cell is tabulated, and returns the error in the first as a part of it.
    #[inline(always)]
    pub fn sums<S: Simd>(&self, simd: S, value: f64, sums: &mut [f64]) -> Option<f64> {
        let (cell, place) = self
            .cells
            .locate(value)
            .filter(|_| value >= self.trusted.0 && value <= self.trusted.1)?;
        let (polynomials, powers) =
            (self.polynomials.get(self.places[cell] as usize * self.sums..)?, powers(simd, place));
        for (sum, polynomial) in sums.iter_mut().zip(polynomials) {
            *sum = (get(simd, polynomial) * powers).reduce_sum();
        }
        (sums[0] > 0.0).then(|| self.errors.0 + self.errors.1 / sums[0])
    }
}

/// The powers of `value` from 0 to 7.
#[inline(always)]
fn powers<S: Simd>(simd: S, value: f64) -> Vector<S> {
    let (mut powers, mut square) = (all(simd, 1.0), all(simd, value));
    for bit in [1, 2, 4] {
        let has_bit =
            get(simd, &std::array::from_fn(|power| f64::from(power & bit != 0))).simd_gt(0.0);
        powers = has_bit.select(powers * square, powers);
        square *= square;
    }
    powers
}

//! The rows of a quantile problem, in coordinates that make their columns orthonormal, and the passes
//! over them.

use super::Search;
use super::simplex::Vertex;
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::numeric::panel::Panel;
use crate::solvers::least_squares::Terms;
use fearless_simd::dispatch;

/// The columns of a panel that follow the coordinates.
pub(super) const TARGET: usize = 0;
pub(super) const JITTER: usize = 1;
pub(super) const WEIGHT: usize = 2;
/// The length of the row's coordinates, which says how far a change of the plane can move it.
pub(super) const LENGTH: usize = 3;
const EXTRAS: usize = 4;

const BLOCK: usize = 2048;

/// Where a row is taken to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(i8)]
pub(super) enum Side {
    Below = -1,
    Band = 0,
    Above = 1,
}

pub struct Rows {
    /// All but the last have [`BLOCK`] rows.
    pub(super) blocks: Vec<Panel>,
    mean_weight: f64,
}

pub(super) struct Check {
    /// The rows that are not on the side that they were taken to be.
    pub crossed: Vec<usize>,
    /// Whether taking the perturbation out moves no row across the plane.
    pub certified: bool,
}

impl Rows {
    /// `coordinates` maps the constant and the columns, less their `origin`, to coordinates whose weighted
    /// mean products are the identity. The origin's last entry is the target's.
    pub fn new(
        context: &Context,
        (x, y): (MatrixView<'_>, MatrixView<'_>),
        weights: Option<&[f64]>,
        origin: &[f64],
        coordinates: &Matrix,
    ) -> Result<Self> {
        let (count, rank) = (x.rows(), coordinates.rows());
        context.check_memory(8.0 * count as f64 * (2 * rank + 10) as f64, "quantile regression")?;
        let spread = typical_distance(y, origin[x.cols()]);
        let blocks = context.map_items(ranges(count, BLOCK).collect(), |rows| {
            let columns = Terms::Columns(x.cols()).panel(
                context.simd_level(),
                x.row_range(rows.clone()),
                None,
                origin,
            );
            let mut block = columns.mapped_with_room(coordinates, EXTRAS);
            let lengths = block.row_squares_of(rank);
            block.fill(rank + TARGET, y.row_range(rows.clone()), &origin[x.cols()..]);
            let mut rng = fastrand::Rng::with_seed(rows.start as u64);
            let (targets, jitters) = block.column_pair(rank + TARGET, rank + JITTER);
            jitters
                .iter_mut()
                .zip(targets)
                .for_each(|(jitter, y)| *jitter = (rng.f64() - 0.5) * (spread + y.abs()));
            match weights {
                Some(weights) => block.column_mut(rank + WEIGHT).copy_from_slice(&weights[rows]),
                None => block.column_mut(rank + WEIGHT).fill(1.0),
            }
            block
                .column_mut(rank + LENGTH)
                .iter_mut()
                .zip(lengths)
                .for_each(|(out, squares)| *out = squares.sqrt());
            Ok(block)
        })?;
        Ok(Self {
            blocks,
            mean_weight: weights.map_or(1.0, |weights| weights.iter().sum::<f64>() / count as f64),
        })
    }

    pub(super) fn count(&self) -> usize {
        self.blocks.iter().map(Panel::rows).sum()
    }

    pub(super) fn rank(&self) -> usize {
        self.blocks[0].cols() - EXTRAS
    }

    /// A force too small to matter except where the objective is flat, in a direction that no data favours.
    pub(super) fn tilt(&self, quantile: f64, sign: f64) -> Vec<f64> {
        let size = (1e-9 + 1e-14 * self.count() as f64)
            * self.mean_weight
            * 2.0
            * quantile.min(1.0 - quantile);
        let mut rng = fastrand::Rng::with_seed(0);
        (0..self.rank()).map(|_| sign * size * (0.5 + rng.f64())).collect()
    }

    /// One row, at random, from each run of `step`.
    pub(super) fn sample(&self, context: &Context, step: usize) -> Result<Self> {
        let blocks = context.map_items(ranges(self.count() / step, BLOCK).collect(), |runs| {
            let mut rng = fastrand::Rng::with_seed(runs.start as u64);
            Ok(self.gather(&runs.map(|run| run * step + rng.usize(..step)).collect::<Vec<_>>()))
        })?;
        Ok(Self { blocks, mean_weight: self.mean_weight })
    }

    /// `rows` must rise.
    fn gather(&self, rows: &[usize]) -> Panel {
        let mut panel = Panel::new(self.blocks[0].level, rows.len(), self.blocks[0].cols());
        let mut done = 0;
        for run in rows.chunk_by(|a, b| a / BLOCK == b / BLOCK) {
            for j in 0..panel.cols() {
                let column = self.blocks[run[0] / BLOCK].column(j);
                panel.column_mut(j)[done..]
                    .iter_mut()
                    .zip(run)
                    .for_each(|(out, row)| *out = column[row % BLOCK]);
            }
            done += run.len();
        }
        panel
    }

    pub(super) fn blank_sides(&self) -> Vec<Side> {
        vec![Side::Band; self.count()]
    }

    /// About the distance from the plane, in lengths, within which `share` of the rows lie.
    pub(super) fn reach(&self, theta: &[f64], jitter: f64, share: f64) -> Option<f64> {
        if share > 0.5 {
            return Some(f64::INFINITY);
        }
        let (count, mut rng) = (self.count(), fastrand::Rng::with_seed(1));
        let step = (count as f64 * share / 200.0).max(1.0) as usize;
        let sample = self.gather(
            &(0..count / step).map(|run| run * step + rng.usize(..step)).collect::<Vec<_>>(),
        );
        let mut distances = residuals(&sample, theta, jitter);
        let lengths = sample.column(self.rank() + LENGTH);
        distances
            .iter_mut()
            .zip(lengths)
            .for_each(|(distance, length)| *distance = (*distance / length).abs());
        let place = (share * distances.len() as f64) as usize;
        Some(*distances.select_nth_unstable_by(place, f64::total_cmp).1)
    }

    /// The rows of the band, and the pull of the others on the plane. Given a `reach`, it first sets the
    /// `sides` by each row's distance from the plane `theta`.
    pub(super) fn divide(
        &self,
        search: &Search<'_>,
        theta: &[f64],
        reach: Option<f64>,
        sides: &mut [Side],
    ) -> Result<(Panel, Vec<f64>)> {
        let (rank, quantile) = (self.rank(), search.quantile);
        let tasks = self.blocks.iter().zip(sides.chunks_mut(BLOCK)).enumerate().collect();
        let parts = search.context.map_items(tasks, |(index, (block, sides)): (usize, (&Panel, &mut [Side]))| {
            let mut values = residuals(block, theta, search.jitter);
            dispatch!(block.level, _ => {
                if let Some(reach) = reach {
                    for ((side, residual), length) in sides.iter_mut().zip(&values).zip(block.column(rank + LENGTH)) {
                        let outside = if *residual > 0.0 { Side::Above } else { Side::Below };
                        *side = if residual.abs() > reach * length { outside } else { Side::Band };
                    }
                }
                for ((pull, side), weight) in values.iter_mut().zip(&*sides).zip(block.column(rank + WEIGHT)) {
                    let sign = f64::from(*side as i8);
                    *pull = weight * (quantile * sign.abs() + sign.min(0.0));
                }
            });
            let mut pull = vec![0.0; rank];
            block.add_dots(&values, &mut pull);
            Ok((positions(sides.iter().map(|&side| side == Side::Band), index * BLOCK), pull))
        })?;
        let (mut band, mut pull) = (Vec::new(), vec![0.0; rank]);
        for part in parts {
            band.extend(part.0);
            pull.iter_mut().zip(part.1).for_each(|(total, part)| *total += part);
        }
        Ok((self.gather(&band), pull))
    }

    pub(super) fn check(
        &self,
        search: &Search<'_>,
        vertex: &Vertex,
        sides: &[Side],
    ) -> Result<Check> {
        let (rank, size) =
            (self.rank(), vertex.exact.iter().map(|value| value * value).sum::<f64>().sqrt());
        let parts = search.context.map(self.blocks.len(), |index| {
            let block = &self.blocks[index];
            let (perturbed, exact) = (residuals(block, &vertex.perturbed, search.jitter), residuals(block, &vertex.exact, 0.0));
            let sides = sides[index * BLOCK..].iter().zip(&perturbed);
            let crossed = sides.map(|(side, residual)| f64::from(*side as i8) * residual < 0.0);
            let (mut certified, mut any_crossed) = (true, false);
            dispatch!(block.level, _ => {
                for ((perturbed, exact), length) in perturbed.iter().zip(&exact).zip(block.column(rank + LENGTH)) {
                    certified &= (perturbed * exact.signum() > 0.0) | (exact.abs() <= 1e-13 * size * length);
                }
                for crossed in crossed.clone() {
                    any_crossed |= crossed;
                }
            });
            Ok((if any_crossed { positions(crossed, index * BLOCK) } else { Vec::new() }, certified))
        })?;
        Ok(Check {
            certified: parts.iter().all(|part| part.1),
            crossed: parts.into_iter().flat_map(|part| part.0).collect(),
        })
    }
}

/// The places, counted from `first`, of the flags that are set. It does not branch on them.
fn positions(flags: impl ExactSizeIterator<Item = bool>, first: usize) -> Vec<usize> {
    let (mut places, mut count) = (vec![0; flags.len() + 1], 0);
    for (place, flag) in flags.enumerate() {
        places[count] = first + place;
        count += usize::from(flag);
    }
    places[..count].to_vec()
}

/// The residual of each row, with `jitter` times its perturbation.
pub(super) fn residuals(panel: &Panel, theta: &[f64], jitter: f64) -> Vec<f64> {
    let coefficients: Vec<f64> = theta.iter().map(|value| -value).chain([1.0, jitter]).collect();
    let mut residuals = vec![0.0; panel.rows()];
    panel.combine(&coefficients, &mut residuals);
    residuals
}

/// A distance of the targets from `origin` that neither outliers nor ties decide.
fn typical_distance(y: MatrixView<'_>, origin: f64) -> f64 {
    let sample = |step| -> Vec<f64> {
        (0..y.rows())
            .step_by(step)
            .map(|i| (y.get(i, 0) - origin).abs())
            .filter(|&distance| distance > 0.0)
            .collect()
    };
    let mut distances = Some(sample(y.rows() / 1000 + 1))
        .filter(|found| !found.is_empty())
        .unwrap_or_else(|| sample(1));
    match distances.len() {
        0 => 1.0,
        count => *distances.select_nth_unstable_by((count - 1) / 2, f64::total_cmp).1,
    }
}

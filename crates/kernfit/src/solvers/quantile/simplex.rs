//! Barrodale and Roberts's simplex method, with steepest edges.
//!
//! The plane rests on as many rows as it has coordinates. Each step lets go of one, and slides along that
//! edge through every row that it pays to cross, up to the one that it then rests on. It starts anywhere,
//! held by props that cost nothing to let go of.

use super::Search;
use super::rows::{JITTER, TARGET, WEIGHT, residuals};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::Matrix;
use crate::numeric::panel::{Panel, dot};
use crate::numeric::selection::select_by_weight;
use crate::numeric::simd::{lanes, load, splat};
use fearless_simd::{dispatch, prelude::*};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Support {
    Row(usize),
    Prop,
    /// A prop along whose edge no row moves.
    Fixed,
}

pub(super) struct Vertex {
    /// The plane through the supporting rows' perturbed targets, and through their true ones.
    pub perturbed: Vec<f64>,
    pub exact: Vec<f64>,
    /// Whether only the tilt keeps the plane from sliding along some edge.
    pub flat: bool,
}

/// An edge to slide along.
#[derive(Clone, Copy)]
struct Move {
    edge: usize,
    sign: f64,
    /// How fast the objective falls at first.
    descent: f64,
    length: f64,
}

struct Crossing {
    step: f64,
    /// How much crossing the row slows the descent.
    cost: f64,
    row: usize,
}

pub(super) struct Simplex<'a> {
    rows: &'a Panel,
    search: &'a Search<'a>,
    theta: Vec<f64>,
    supports: Vec<Support>,
    /// Row `k` moves the plane by 1 at support `k`, and by 0 at the others.
    edges: Matrix,
    residuals: Vec<f64>,
    /// The loss's slope at each row's residual; 0 for a support.
    forces: Vec<f64>,
    /// The pull on the plane of the tilt and the rows outside the band, and that of everything.
    outer_pull: Vec<f64>,
    pull: Vec<f64>,
    tilt_size: f64,
    /// How fast each row's residual falls along the current edge.
    speeds: Vec<f64>,
    crossings: Vec<Crossing>,
    /// How far to look first along an edge of length 1.
    horizon: f64,
}

impl<'a> Simplex<'a> {
    pub fn new(
        rows: &'a Panel,
        search: &'a Search<'a>,
        theta: &[f64],
        mut pull: Vec<f64>,
        tilt: &[f64],
    ) -> Self {
        let (rank, residuals) = (theta.len(), residuals(rows, theta, search.jitter));
        let force = |(residual, weight): (&f64, &f64)| {
            weight * (search.quantile - f64::from(*residual < 0.0))
        };
        pull.iter_mut().zip(tilt).for_each(|(pull, tilt)| *pull += tilt);
        Self {
            rows,
            search,
            theta: theta.to_vec(),
            supports: vec![Support::Prop; rank],
            edges: Matrix::from_fn(rank, rank, |i, j| f64::from(i == j)),
            forces: residuals.iter().zip(rows.column(rank + WEIGHT)).map(force).collect(),
            residuals,
            outer_pull: pull,
            pull: Vec::new(),
            tilt_size: tilt.iter().map(|value| value * value).sum::<f64>().sqrt(),
            speeds: vec![0.0; rows.rows()],
            crossings: Vec::new(),
            horizon: f64::INFINITY,
        }
    }

    /// `None` if the rows outside pull the plane clear through the band.
    pub fn run(mut self) -> Result<Option<Vertex>> {
        let mut fresh = self.refresh();
        for _ in 0..1000 * (self.theta.len() + 10) {
            self.search.context.check_cancelled()?;
            let steepest = self.steepest();
            match steepest.filter(|best| best.descent > 1e-4 * self.tilt_size * best.length) {
                None if fresh => {
                    let flat = steepest
                        .is_some_and(|best| best.descent > -3.0 * self.tilt_size * best.length);
                    return Ok(Some(Vertex {
                        perturbed: self.plane(self.search.jitter),
                        exact: self.plane(0.0),
                        flat,
                    }));
                }
                None => fresh = self.refresh(),
                Some(best) => match self.stop_along(best) {
                    Some(stop) => {
                        self.pivot(best, stop);
                        fresh = false;
                    }
                    None if best.descent > 3.0 * self.tilt_size * best.length => return Ok(None),
                    None => self.supports[best.edge] = Support::Fixed,
                },
            }
        }
        Err(Error::new(ErrorKind::Numerical, "the search for the quantile's plane did not end")
            .with_help("check the weights and the columns for extreme values"))
    }

    /// Sums the pull afresh, free of the rounding that its updates gathered.
    fn refresh(&mut self) -> bool {
        self.pull.clone_from(&self.outer_pull);
        self.rows.add_dots(&self.forces, &mut self.pull);
        true
    }

    fn weight(&self, row: usize) -> f64 {
        self.rows.get(row, self.theta.len() + WEIGHT)
    }

    fn coordinates(&self, row: usize) -> Vec<f64> {
        (0..self.theta.len()).map(|j| self.rows.get(row, j)).collect()
    }

    /// The force of a row that the plane has passed while rising (`sign` 1) or falling there.
    fn force_behind(&self, row: usize, sign: f64) -> f64 {
        self.weight(row) * (self.search.quantile - f64::from(sign > 0.0))
    }

    fn steepest(&self) -> Option<Move> {
        let mut best: Option<Move> = None;
        dispatch!(self.rows.level, simd => for (edge, support) in self.supports.iter().enumerate() {
            let direction = self.edges.row(edge);
            let (pull, length) = (dot(simd, direction, &self.pull), dot(simd, direction, direction).sqrt());
            for sign in [1.0, -1.0] {
                let descent = match *support {
                    Support::Row(row) => sign * (pull + self.force_behind(row, sign)),
                    Support::Prop => sign * pull,
                    Support::Fixed => continue,
                };
                if best.is_none_or(|best| descent / length > best.descent / best.length) {
                    best = Some(Move { edge, sign, descent, length });
                }
            }
        });
        best
    }

    /// The place among the crossings of the row where the descent ends. Those before it are crossed.
    fn stop_along(&mut self, along: Move) -> Option<usize> {
        let direction: Vec<f64> =
            self.edges.row(along.edge).iter().map(|entry| along.sign * entry).collect();
        self.rows.combine(&direction, &mut self.speeds);
        for factor in [1.0, 8.0, 64.0, 4096.0, f64::INFINITY] {
            let horizon = factor * self.horizon / along.length;
            dispatch!(self.rows.level, simd => self.find_crossings(simd, horizon, 1e-11 * along.length));
            let stop =
                select_by_weight(&mut self.crossings, along.descent, |at| at.step, |at| at.cost);
            if stop.is_some() || horizon == f64::INFINITY {
                return stop;
            }
        }
        None
    }

    /// Lists the rows that the plane meets within `horizon`, ignoring any whose speed is mere rounding.
    #[inline(always)]
    fn find_crossings<S: Simd>(&mut self, simd: S, horizon: f64, still: f64) {
        let weights = self.rows.column(self.theta.len() + WEIGHT);
        let Self { residuals, speeds, forces, crossings, .. } = self;
        crossings.clear();
        let mut consider = |row: usize| {
            let (speed, step) = (speeds[row], residuals[row] / speeds[row]);
            if forces[row] * speed.signum() > 0.0 && speed.abs() > still && step <= horizon {
                crossings.push(Crossing {
                    step: step.max(0.0),
                    cost: weights[row] * speed.abs(),
                    row,
                });
            }
        };
        let (lanes, zero) = (lanes::<S>(), splat(simd, 0.0));
        let whole = speeds.len() / lanes * lanes;
        for at in (0..whole).step_by(lanes) {
            let (speed, force) = (load(simd, speeds, at), load(simd, forces, at));
            let sign = splat(simd, 1.0).copysign(force);
            let closing = sign * speed;
            let near = closing.simd_gt(zero)
                & (sign * load(simd, residuals, at)).simd_le(closing * horizon);
            let mut bits = near.to_bitmask();
            while bits != 0 {
                consider(at + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
        (whole..speeds.len()).for_each(consider);
    }

    fn pivot(&mut self, along: Move, stop: usize) {
        let Crossing { step, row: entering, .. } = self.crossings[stop];
        // Near the optimum steps are short, but their lengths vary a lot.
        let reached = 2.0 * step * along.length;
        if reached > 0.0 {
            self.horizon =
                if self.horizon.is_finite() { reached.max(0.5 * self.horizon) } else { reached };
        }
        let many = stop > self.residuals.len() / 32;
        for k in 0..stop {
            let row = self.crossings[k].row;
            self.set_force(row, self.force_behind(row, self.speeds[row]), !many);
        }
        if let Support::Row(leaving) = self.supports[along.edge] {
            self.set_force(leaving, self.force_behind(leaving, along.sign), true);
        }
        self.set_force(entering, 0.0, true);
        if many {
            self.refresh();
        }
        let (coordinates, mut edge) =
            (self.coordinates(entering), self.edges.row(along.edge).to_vec());
        dispatch!(self.rows.level, simd => {
            for (residual, speed) in self.residuals.iter_mut().zip(&self.speeds) {
                *residual -= step * speed;
            }
            let pivot = dot(simd, &coordinates, &edge);
            for (theta, entry) in self.theta.iter_mut().zip(&mut edge) {
                *theta += step * along.sign * *entry;
                *entry /= pivot;
            }
            for k in 0..edge.len() {
                let amount = dot(simd, &coordinates, self.edges.row(k));
                for (entry, change) in self.edges.row_mut(k).iter_mut().zip(&edge) {
                    *entry -= amount * change;
                }
            }
        });
        self.edges.row_mut(along.edge).copy_from_slice(&edge);
        self.supports[along.edge] = Support::Row(entering);
        self.residuals[entering] = 0.0;
    }

    fn set_force(&mut self, row: usize, force: f64, update_pull: bool) {
        let change = force - std::mem::replace(&mut self.forces[row], force);
        if update_pull {
            self.pull
                .iter_mut()
                .enumerate()
                .for_each(|(j, pull)| *pull += change * self.rows.get(row, j));
        }
    }

    /// The plane through the supports' targets with `jitter`, by iterative refinement of the current one.
    fn plane(&self, jitter: f64) -> Vec<f64> {
        let (mut theta, rank) = (self.theta.clone(), self.theta.len());
        // Refinement would only come ever nearer to zero, as when most targets are one value.
        let is_level = |support: &Support| matches!(*support, Support::Row(row) if self.rows.get(row, rank + TARGET) == 0.0);
        if jitter == 0.0 && self.supports.iter().all(is_level) {
            return vec![0.0; rank];
        }
        for _ in 0..3 {
            for (edge, support) in self.supports.iter().enumerate() {
                let Support::Row(row) = *support else { continue };
                let target =
                    self.rows.get(row, rank + TARGET) + jitter * self.rows.get(row, rank + JITTER);
                let residual =
                    target - (0..rank).map(|j| self.rows.get(row, j) * theta[j]).sum::<f64>();
                theta
                    .iter_mut()
                    .zip(self.edges.row(edge))
                    .for_each(|(theta, entry)| *theta += residual * entry);
            }
        }
        theta
    }
}

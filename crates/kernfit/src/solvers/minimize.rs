//! Minimising a smooth function within bounds, by L-BFGS-B.

use crate::base::error::{Error, Result};
use basin::{
    BoxBounds, ConstraintDescription, ConstraintSet, Constraints, CostFunction, Executor, Gradient,
    Lbfgsb,
};
use std::cell::RefCell;

/// Gives the value at a point, and writes the gradient there.
pub type Objective<'a> = &'a mut dyn FnMut(&[f64], &mut [f64]) -> Result<f64>;

#[derive(Debug, Clone)]
pub struct Minimize {
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    pub most_evaluations: usize,
    /// It stops once a step gains less than this part of the value, or of 1 if that is more; or once
    /// no entry of the gradient is larger.
    pub tolerance: f64,
}

/// The best point seen.
#[derive(Debug, Clone)]
pub struct Minimum {
    pub point: Vec<f64>,
    pub value: f64,
}

impl Minimize {
    pub fn from(&self, start: &[f64], objective: Objective<'_>) -> Result<Minimum> {
        let start: Vec<f64> = start
            .iter()
            .zip(&self.lower)
            .zip(&self.upper)
            .map(|((value, &lower), &upper)| value.clamp(lower, upper))
            .collect();
        let best = Minimum { point: start.clone(), value: f64::INFINITY };
        let search = RefCell::new(Search { objective, best, evaluations: 0, failure: None });
        let solver = Lbfgsb::new()
            .with_absolute_projected_gradient_tolerance(self.tolerance)
            .with_relative_cost_reduction_tolerance(self.tolerance);
        // However the solver ends, the best point that it tried is the answer.
        let _ = Executor::from_start(Problem { settings: self, search: &search }, solver, start)
            .max_iter(self.most_evaluations as u64)
            .run();
        let Search { best, failure, .. } = search.into_inner();
        failure.map_or(Ok(best), Err)
    }
}

struct Search<'a> {
    objective: Objective<'a>,
    best: Minimum,
    evaluations: usize,
    failure: Option<Error>,
}

struct Problem<'a, 'b> {
    settings: &'a Minimize,
    search: &'a RefCell<Search<'b>>,
}

/// The evaluations are used up, or the objective failed or is not finite.
struct Stop;

impl CostFunction for Problem<'_, '_> {
    type Param = Vec<f64>;
    type Output = f64;
    type Error = Stop;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, Stop> {
        Ok(self.cost_and_gradient(point)?.0)
    }
}

impl Gradient for Problem<'_, '_> {
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>, Stop> {
        Ok(self.cost_and_gradient(point)?.1)
    }

    fn cost_and_gradient(&self, point: &Vec<f64>) -> Result<(f64, Vec<f64>), Stop> {
        let search = &mut *self.search.borrow_mut();
        if search.evaluations >= self.settings.most_evaluations {
            return Err(Stop);
        }
        search.evaluations += 1;
        let mut gradient = vec![0.0; point.len()];
        let value = (search.objective)(point, &mut gradient).map_err(|error| {
            search.failure = Some(error);
            Stop
        })?;
        if value < search.best.value {
            search.best = Minimum { point: point.clone(), value };
        }
        let finite = value.is_finite() && gradient.iter().all(|slope| slope.is_finite());
        if finite { Ok((value, gradient)) } else { Err(Stop) }
    }
}

impl Constraints for Problem<'_, '_> {
    type Set = ConstraintSet<BoxBounds<Vec<f64>>>;

    fn constraints(&self) -> <Self::Set as ConstraintDescription>::Borrowed<'_> {
        ConstraintSet::new()
            .with_bounds(BoxBounds::new(Some(&self.settings.lower), Some(&self.settings.upper)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_minimum_on_a_bound() {
        let settings = Minimize {
            lower: vec![-5.0, 1.0],
            upper: vec![5.0; 2],
            most_evaluations: 50,
            tolerance: 1e-12,
        };
        let found = settings.from(&[4.0, 4.0], &mut |point, gradient| {
            gradient.copy_from_slice(&[2.0 * (point[0] - 2.0), 20.0 * point[1]]);
            Ok((point[0] - 2.0).powi(2) + 10.0 * point[1].powi(2))
        });
        let point = found.unwrap().point;
        assert!((point[0] - 2.0).abs() < 1e-6 && point[1] == 1.0, "{point:?}");
    }
}

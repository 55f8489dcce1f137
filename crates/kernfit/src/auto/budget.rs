//! How much work each step of the search may take.
//!
//! Work is counted in floating-point operations, so that without a time budget the result does not
//! depend on the machine. A time budget scales the work down, and ends the search early.

use std::time::Instant;

/// The operations a second that one thread is assumed to manage.
const ASSUMED_RATE: f64 = 2.5e10;

/// The part of a time budget after which no more candidates are tried.
const SEARCH_SHARE: f64 = 0.45;

#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// For learning one candidate's scales.
    pub scales: f64,
    /// For scoring one candidate.
    pub trial: f64,
    /// For the last fit of one kernel machine, to all the rows.
    last_fit: f64,
    /// The most rows that candidates are compared on.
    pub search_rows: usize,
    /// The most kernel machines in the blend.
    pub machines: usize,
    clock: Option<(Instant, f64)>,
    rate: f64,
}

impl Budget {
    /// `clock` is when the fit started, and the seconds that it may take.
    pub fn new(rows: usize, clock: Option<(Instant, f64)>, threads: usize) -> Self {
        let machines = match rows {
            ..5000 => 5,
            5000..200_000 => 3,
            _ => 2,
        };
        let (scales, last_fit) =
            ((1e7 * rows as f64).clamp(6e9, 2.5e10), (1.6e6 * rows as f64).max(2e11));
        let rate = ASSUMED_RATE * threads as f64;
        let mut budget =
            Self { scales, trial: 1.5e10, last_fit, search_rows: 40_000, machines, clock, rate };
        if let Some((_, seconds)) = clock {
            // Enough for five candidates.
            let part =
                (SEARCH_SHARE * seconds * rate / (5.0 * (budget.scales + budget.trial))).min(1.0);
            (budget.scales, budget.trial) = (part * budget.scales, part * budget.trial);
            budget.search_rows = ((part * budget.search_rows as f64) as usize).max(1000);
        }
        budget
    }

    fn seconds_left(&self) -> f64 {
        self.clock.map_or(f64::INFINITY, |(start, seconds)| seconds - start.elapsed().as_secs_f64())
    }

    /// Whether there is time to try another candidate.
    pub fn may_search(&self) -> bool {
        self.clock.is_none_or(|(_, seconds)| self.seconds_left() > (1.0 - SEARCH_SHARE) * seconds)
    }

    /// How many machines there is time to fit to `rows` rows, even in the smallest cells.
    pub fn affordable_machines(&self, rows: usize) -> usize {
        const LEAST_WORK_A_ROW: f64 = 1e6;
        ((0.8 * self.seconds_left() * self.rate / (LEAST_WORK_A_ROW * rows as f64)) as usize)
            .min(self.machines)
    }

    /// The work for the next of `machines` last fits.
    pub fn last_fit(&self, machines: usize) -> f64 {
        self.last_fit.min(0.5 * self.seconds_left().max(0.0) * self.rate / machines as f64)
    }
}

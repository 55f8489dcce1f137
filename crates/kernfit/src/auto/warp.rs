//! Standardising a column, after a shifted logarithm if it is skewed.
//!
//! The shift is measured from the column's own end and chosen to remove the skew, so unlike a plain
//! logarithm the result depends on neither units nor offsets.

use super::rows::Rows;
use serde::{Deserialize, Serialize};

/// The range of the shift, as a part of the distance from the column's end to its mean.
const SHIFTS: (f64, f64) = (0.02, 20.0);

/// t = ln(1 + u) for u = (x - end) / shift, and t = u beyond the end. A negative shift serves a column
/// whose tail is on the left.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Logarithm {
    end: f64,
    shift: f64,
}

impl Logarithm {
    fn apply(&self, value: f64) -> f64 {
        let u = (value - self.end) / self.shift;
        if u > 0.0 { u.ln_1p() } else { u }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Warp {
    logarithm: Option<Logarithm>,
    centre: f64,
    /// 0 for a column that never varies.
    spread: f64,
}

impl Warp {
    /// Standardises `values`, which belong to `rows`.
    pub fn plain(rows: &Rows, values: &[f64]) -> Self {
        Self::standardising(None, rows, values)
    }

    /// With a logarithm, if `values` are at least so skewed and have several distinct values.
    pub fn logarithmic(rows: &Rows, values: &[f64], least_skew: f64) -> Option<Self> {
        let skew_after = |logarithm: Option<Logarithm>| {
            let transformed: Vec<f64> = values
                .iter()
                .map(|&value| logarithm.map_or(value, |log| log.apply(value)))
                .collect();
            let (mean, deviation) = rows.mean_and_deviation(|i| transformed[i]);
            rows.mean(|i| ((transformed[i] - mean) / deviation).powi(3))
        };
        let (skew, sorted) = (skew_after(None), sorted_distinct(values));
        if sorted.len() < 6 || skew.abs() < least_skew {
            return None;
        }
        let end = if skew > 0.0 { sorted[0] } else { sorted[sorted.len() - 1] };
        let unit = rows.mean(|i| values[i] - end);
        let (mut low, mut high) = (SHIFTS.0.ln(), SHIFTS.1.ln());
        let at = |log_shift: f64| Logarithm { end, shift: unit * log_shift.exp() };
        for _ in 0..8 {
            let middle = low.midpoint(high);
            if skew_after(Some(at(middle))) > 0.0 { high = middle } else { low = middle }
        }
        Some(Self::standardising(Some(at(high)), rows, values))
    }

    fn standardising(logarithm: Option<Logarithm>, rows: &Rows, values: &[f64]) -> Self {
        let (centre, spread) =
            rows.mean_and_deviation(|i| logarithm.map_or(values[i], |log| log.apply(values[i])));
        Self { logarithm, centre, spread }
    }

    pub fn is_logarithmic(&self) -> bool {
        self.logarithm.is_some()
    }

    pub fn apply(&self, value: f64) -> f64 {
        if self.spread > 0.0 {
            (self.logarithm.map_or(value, |log| log.apply(value)) - self.centre) / self.spread
        } else {
            0.0
        }
    }

    /// The value that `warped` stands for. Undoing a logarithm gives a median; `inflation`, from
    /// [`inflation`](Self::inflation), raises it to the mean.
    pub fn undo(&self, warped: f64, inflation: f64) -> f64 {
        let t = self.centre + self.spread * warped;
        self.logarithm
            .map_or(t, |Logarithm { end, shift }| end + shift * (inflation * t.exp() - 1.0))
    }

    /// The factor that makes out-of-sample predictions, `warped`, right on average for `rows`.
    pub fn inflation(&self, rows: &Rows, warped: &[f64]) -> f64 {
        let ratio = |log: Logarithm| {
            rows.mean(|i| log.apply(rows.y[i]).exp())
                / rows.mean(|i| (self.centre + self.spread * warped[i]).exp())
        };
        self.logarithm.map_or(1.0, ratio)
    }
}

pub fn sorted_distinct(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.dedup();
    sorted
}

/// The range of `sorted` without the `trimmed` values at each end, widened on each side by `margin` times
/// itself; `None` if it is empty.
fn fences(sorted: &[f64], trimmed: usize, margin: f64) -> Option<(f64, f64)> {
    let (low, high) = (sorted[trimmed], sorted[sorted.len() - 1 - trimmed]);
    (high > low).then_some((low - margin * (high - low), high + margin * (high - low)))
}

/// A quantity as a model takes it: standardised, and perhaps tamed.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Scaled {
    pub warp: Warp,
    /// Values beyond these are taken to be at them, so that a wild one counts as merely extreme.
    limits: Option<(f64, f64)>,
}

impl Scaled {
    pub fn plain(rows: &Rows, values: &[f64]) -> Self {
        Self { warp: Warp::plain(rows, values), limits: None }
    }

    pub fn tamed(rows: &Rows, values: &[f64]) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let outermost = if sorted.len() < 20 { 0 } else { (sorted.len() / 100).max(1) };
        // The warp is learned without the wild values, which would otherwise set its shape and scale.
        let (low, high) = fences(&sorted, outermost, 0.5).unwrap_or((f64::MIN, f64::MAX));
        let calm: Vec<f64> = values.iter().map(|value| value.clamp(low, high)).collect();
        let warp = Warp::logarithmic(rows, &calm, 0.75).unwrap_or_else(|| Warp::plain(rows, &calm));
        sorted.iter_mut().for_each(|value| *value = warp.apply(*value));
        sorted.sort_unstable_by(f64::total_cmp);
        let limits = [fences(&sorted, sorted.len() / 1000, 0.15), fences(&sorted, outermost, 0.5)];
        Self {
            warp,
            limits: limits.into_iter().flatten().reduce(|a, b| (a.0.max(b.0), a.1.min(b.1))),
        }
    }

    pub fn apply(&self, value: f64) -> f64 {
        let warped = self.warp.apply(value);
        self.limits.map_or(warped, |(low, high)| warped.max(low).min(high))
    }
}

//! What a model is linear in, and how a block of rows becomes a panel of it.

use crate::base::matrix::MatrixView;
use crate::numeric::double::Double;
use crate::numeric::panel::Panel;
use fearless_simd::{Level, dispatch};

/// The terms after the constant. A panel of them has a column of ones, then the terms, then any
/// targets, each less its entry of an origin.
#[derive(Debug, Clone)]
pub enum Terms {
    /// This many columns, as they stand.
    Columns(usize),
}

impl Terms {
    pub fn count(&self) -> usize {
        match self {
            Self::Columns(count) => *count,
        }
    }

    /// A point among these rows. Being a value that occurs, it leaves a constant column exactly zero.
    pub fn origin_in(&self, x: MatrixView<'_>, y: MatrixView<'_>) -> Vec<f64> {
        let typical = |matrix: MatrixView<'_>, j| {
            let [a, b, c] = [0, x.rows() / 2, x.rows() - 1].map(|i| matrix.get(i, j));
            c.clamp(a.min(b), a.max(b))
        };
        let terms = (0..self.count()).map(|j| typical(x, j));
        terms.chain((0..y.cols()).map(|j| typical(y, j))).collect()
    }

    pub fn panel(
        &self,
        level: Level,
        x: MatrixView<'_>,
        y: Option<MatrixView<'_>>,
        origin: &[f64],
    ) -> Panel {
        let (count, outputs) = (self.count(), y.map_or(0, |y| y.cols()));
        let mut panel = Panel::new(level, x.rows(), 1 + count + outputs);
        panel.column_mut(0).fill(1.0);
        match self {
            Self::Columns(_) => panel.fill(1, x, &origin[..count]),
        }
        y.into_iter().for_each(|y| panel.fill(1 + count, y, &origin[count..]));
        panel
    }

    /// The high and low parts of a panel to 32 digits, each row times its entry of `factors`.
    pub(super) fn exact_panel(
        &self,
        level: Level,
        x: MatrixView<'_>,
        y: MatrixView<'_>,
        origin: &[f64],
        factors: Option<&[f64]>,
    ) -> (Panel, Panel) {
        let mut high = self.panel(level, x, Some(y), &vec![0.0; origin.len()]);
        let mut low = Panel::new(level, high.rows(), high.cols());
        dispatch!(level, _ => for j in 0..high.cols() {
            let origin = if j == 0 { 0.0 } else { origin[j - 1] };
            let (high, low) = (high.column_mut(j), low.column_mut(j));
            for (high, low) in high.iter_mut().zip(&mut *low) {
                Double { high: *high, low: *low } = Double::sum_of(*high, -origin);
            }
            for ((high, low), &factor) in high.iter_mut().zip(low).zip(factors.unwrap_or_default()) {
                Double { high: *high, low: *low } = Double { high: *high, low: *low } * factor;
            }
        });
        (high, low)
    }
}

//! What a model is linear in, and how a block of rows becomes a panel of it.

use crate::base::matrix::MatrixView;
use crate::numeric::double::Double;
use crate::numeric::panel::Panel;
use crate::numeric::polynomial::{Basis, Factor};
use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

/// The terms after the constant. A panel of them has a column of ones, then the terms, then any
/// targets, each less its entry of an origin.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Terms {
    /// This many columns, as they stand.
    Columns(usize),
    /// Its nodes take care of offsets, so its terms' origin is always zero.
    Polynomial(Basis),
}

impl Terms {
    pub fn count(&self) -> usize {
        match self {
            Self::Columns(count) => *count,
            Self::Polynomial(basis) => basis.terms.len(),
        }
    }

    pub fn basis(&self) -> Option<&Basis> {
        match self {
            Self::Columns(_) => None,
            Self::Polynomial(basis) => Some(basis),
        }
    }

    /// A point among these rows. Being a value that occurs, it leaves a constant column exactly zero.
    pub fn origin_in(&self, x: MatrixView<'_>, y: MatrixView<'_>) -> Vec<f64> {
        let typical = |matrix: MatrixView<'_>, j| {
            let [a, b, c] = [0, x.rows() / 2, x.rows() - 1].map(|i| matrix.get(i, j));
            c.clamp(a.min(b), a.max(b))
        };
        let terms =
            (0..self.count()).map(|j| if self.basis().is_some() { 0.0 } else { typical(x, j) });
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
            Self::Polynomial(basis) => multiply_out(basis, &Panel::of(level, x), &mut panel),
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
        let (count, zero) = (self.count(), vec![0.0; origin.len()]);
        let [mut high, mut low] = [(); 2].map(|()| Panel::new(level, x.rows(), 1 + origin.len()));
        high.column_mut(0).fill(1.0);
        low.column_mut(0).fill(0.0);
        high.fill(1 + count, y, &zero[count..]);
        match self {
            Self::Columns(_) => high.fill(1, x, &zero[..count]),
            Self::Polynomial(basis) => {
                multiply_out_exactly(basis, &Panel::of(level, x), &mut high, &mut low)
            }
        }
        dispatch!(level, _ => {
            for (j, &origin) in origin.iter().enumerate().skip(self.basis().map_or(0, |_| count)) {
                for (high, low) in high.column_mut(1 + j).iter_mut().zip(low.column_mut(1 + j)) {
                    Double { high: *high, low: *low } = Double::sum_of(*high, -origin);
                }
            }
            for j in 0..high.cols() {
                let entries = high.column_mut(j).iter_mut().zip(low.column_mut(j));
                for ((high, low), &factor) in entries.zip(factors.unwrap_or_default()) {
                    Double { high: *high, low: *low } = Double { high: *high, low: *low } * factor;
                }
            }
        });
        (high, low)
    }
}

fn multiply_out(basis: &Basis, x: &Panel, panel: &mut Panel) {
    dispatch!(panel.level, _ => for (index, &term) in basis.terms.iter().enumerate() {
        let Factor { node, scale } = basis.factor(term);
        let (parent, out) = panel.column_pair(term.parent, 1 + index);
        for ((out, parent), x) in out.iter_mut().zip(parent).zip(x.column(term.column)) {
            *out = parent * ((x - node) * scale);
        }
    })
}

fn multiply_out_exactly(basis: &Basis, x: &Panel, high: &mut Panel, low: &mut Panel) {
    dispatch!(high.level, _ => for (index, &term) in basis.terms.iter().enumerate() {
        // The scale is a power of two.
        let Factor { node, scale } = basis.factor(term);
        let (high, low) = (high.column_pair(term.parent, 1 + index), low.column_pair(term.parent, 1 + index));
        let (parents, out) = (high.0.iter().zip(low.0), high.1.iter_mut().zip(low.1));
        for ((out, (&high, &low)), x) in out.zip(parents).zip(x.column(term.column)) {
            Double { high: *out.0, low: *out.1 } = Double { high, low } * Double::sum_of(x * scale, -node * scale);
        }
    })
}

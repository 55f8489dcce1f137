//! Learning how large a model's residuals are, row by row, by boosting small trees.
//!
//! A spread is right where about one residual in eight exceeds it, counted softly. That follows the
//! tails, which are what an interval is about, and no wild row can count for more than eight. Inputs
//! count only by their order, so their units cannot matter.

use crate::base::matrix::MatrixView;
use crate::estimator::calibration::{Input, Inputs, Spread, TREE_DEPTH, Tree};

/// The most trees in a spread.
pub const MOST_TREES: usize = 48;

/// The part of each leaf's best value that is taken.
const RATE: f64 = 0.4;

/// An input is cut into at most this many bins.
const BINS: usize = 32;

/// The most inputs that trees may ask about; the others are screened out first.
const MOST_INPUTS: usize = 16;

/// Each leaf is pulled toward no change by this many imaginary rows.
const PRIOR_ROWS: f64 = 3.0;

/// One residual in this many exceeds its spread.
const RARITY: f64 = 8.0;

/// Out-of-sample residuals of one target, with what their spread may depend on.
pub struct Residuals<'a> {
    pub x: MatrixView<'a>,
    pub predictions: Vec<f64>,
    /// Target less prediction.
    pub values: Vec<f64>,
    /// They average 1.
    pub weights: &'a [f64],
}

impl Residuals<'_> {
    /// A residual of `r` spreads counts `u / (1 + u)` as exceeding, `u` being `r` to this power. A soft
    /// count makes the most of few rows; a sharp one is right whatever the shape of the errors.
    fn sharpness(&self) -> i32 {
        match self.values.len() {
            ..600 => 2,
            600..3000 => 4,
            _ => 8,
        }
    }

    /// The one spread that best suits all of `rows`.
    pub fn base(&self, rows: &[usize]) -> f64 {
        let size = |&row: &usize| self.weights[row] * self.values[row].abs();
        let mut base =
            (0..self.values.len()).map(|row| size(&row)).sum::<f64>() / self.values.len() as f64;
        for _ in 0..8 {
            let state = Ratios::new(self, rows, base);
            let all = state.sums().into_iter().fold(Sums::default(), Sums::plus);
            base *= state.correction(all).max(-0.5).exp();
        }
        base
    }

    fn input(&self, input: Input, row: usize) -> f64 {
        match input {
            Input::Side => f64::from(self.values[row] > 0.0),
            Input::Prediction => self.predictions[row],
            Input::Column(j) => self.x.get(row, j),
        }
    }

    /// Each of `rows` as its residual over its spread, and its weight.
    pub fn scores(&self, spread: &Spread, rows: &[usize]) -> Vec<(f64, f64)> {
        let spreads =
            spread.at(&mut Inputs::new(rows.len(), &|input, i| self.input(input, rows[i])));
        let score = |(&row, spread): (&usize, f64)| {
            (if spread > 0.0 { self.values[row] / spread } else { 0.0 }, self.weights[row])
        };
        rows.iter().zip(spreads).map(score).collect()
    }

    /// The loss on `rows` of the first 0, 1, … [`MOST_TREES`] trees of `spread`.
    pub fn losses(&self, spread: &Spread, rows: &[usize]) -> Vec<f64> {
        let value = |input, i: usize| self.input(input, rows[i]);
        let (mut inputs, mut state) =
            (Inputs::new(rows.len(), &value), Ratios::new(self, rows, spread.base));
        let (mut losses, mut logs) = (vec![state.loss()], 0.0);
        for tree in &spread.trees {
            logs += state.apply(tree, &inputs.leaves(tree));
            losses.push(logs + state.loss());
        }
        losses.resize(MOST_TREES + 1, losses[spread.trees.len()]);
        losses
    }

    /// Boosts a spread of `base` on `rows`, for as long as a tree finds anything.
    pub fn boost(&self, rows: &[usize], base: f64) -> Spread {
        let mut state = Ratios::new(self, rows, base);
        let inputs = self.screen(rows, &state.sums());
        let mut trees = Vec::new();
        while trees.len() < MOST_TREES
            && let Some((tree, leaves)) = grow(&inputs, &state)
        {
            state.apply(&tree, &leaves);
            trees.push(tree);
        }
        Spread { base, trees }
    }

    /// The side, the prediction, and the columns that say most about the spread when taken alone.
    fn screen(&self, rows: &[usize], sums: &[Sums]) -> Vec<Binned> {
        let binned = |input, step: usize| {
            let values: Vec<f64> =
                rows.iter().step_by(step).map(|&row| self.input(input, row)).collect();
            Binned::new(input, &values)
        };
        let mut columns: Vec<(usize, f64)> = (0..self.x.cols()).map(|j| (j, 0.0)).collect();
        if columns.len() > MOST_INPUTS - 2 {
            let step = rows.len().div_ceil(2048).max(1);
            let sums: Vec<Sums> = sums.iter().step_by(step).copied().collect();
            let root = vec![0; sums.len()];
            for (j, merit) in &mut columns {
                *merit = binned(Input::Column(*j), step).best_cut(&root, 1, &sums).1;
            }
            columns.sort_by(|a, b| b.1.total_cmp(&a.1));
            columns.truncate(MOST_INPUTS - 2);
            columns.sort_by_key(|column| column.0);
        }
        let columns = columns.into_iter().map(|(j, _)| Input::Column(j));
        [Input::Side, Input::Prediction]
            .into_iter()
            .chain(columns)
            .map(|input| binned(input, 1))
            .collect()
    }
}

/// The exceeding residuals that some rows should have, and those that they have, both times [`RARITY`].
#[derive(Debug, Clone, Copy, Default)]
struct Sums(f64, f64);

impl Sums {
    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }

    /// The logarithm of their ratio.
    fn step(self) -> f64 {
        ((self.1 + PRIOR_ROWS) / (self.0 + PRIOR_ROWS)).ln()
    }

    /// How far apart they are, as a Poisson deviance.
    fn merit(self) -> f64 {
        self.1 - self.0 - (self.0 + PRIOR_ROWS) * self.step()
    }
}

/// How residuals compare with their spreads so far.
struct Ratios {
    sharpness: f64,
    /// Each row's weight, and its residual's size over its spread, to the power of the sharpness.
    rows: Vec<(f64, f64)>,
}

impl Ratios {
    fn new(residuals: &Residuals<'_>, rows: &[usize], base: f64) -> Self {
        let sharpness = residuals.sharpness();
        let ratio = |row: usize| if base > 0.0 { residuals.values[row].abs() / base } else { 0.0 };
        let row = |&row: &usize| (residuals.weights[row], ratio(row).min(1e9).powi(sharpness));
        Self { sharpness: sharpness.into(), rows: rows.iter().map(row).collect() }
    }

    fn sums(&self) -> Vec<Sums> {
        self.rows.iter().map(|&(weight, u)| Sums(weight, weight * RARITY * u / (1.0 + u))).collect()
    }

    /// About what to add to the logarithm of a spread whose rows have these `sums`.
    fn correction(&self, sums: Sums) -> f64 {
        sums.step() / (0.5 * self.sharpness + 0.3)
    }

    /// With the sum of the spreads' logarithms, this is least where the counts are right.
    fn loss(&self) -> f64 {
        RARITY / self.sharpness
            * self.rows.iter().map(|&(weight, u)| weight * (1.0 + u).ln()).sum::<f64>()
    }

    /// Multiplies the spreads by `tree`, and gives what that adds to the sum of their logarithms.
    fn apply(&mut self, tree: &Tree, leaves: &[u8]) -> f64 {
        let factors: Vec<f64> =
            tree.leaves.iter().map(|log| (-self.sharpness * log).exp()).collect();
        let apply = |((weight, u), &leaf): (&mut (f64, f64), &u8)| {
            *u *= factors[usize::from(leaf)];
            *weight * tree.leaves[usize::from(leaf)]
        };
        self.rows.iter_mut().zip(leaves).map(apply).sum()
    }
}

/// An input, as the number of thresholds that each row exceeds.
struct Binned {
    input: Input,
    thresholds: Vec<f64>,
    bins: Vec<u8>,
}

impl Binned {
    fn new(input: Input, values: &[f64]) -> Self {
        let mut sorted: Vec<f64> =
            values.iter().step_by(values.len().div_ceil(2048).max(1)).copied().collect();
        sorted.sort_unstable_by(f64::total_cmp);
        // Values that differ only by rounding stay together.
        let rounding = sorted.last().map_or(0.0, |last| 1e-9 * (last - sorted[0]));
        let (mut thresholds, mut last_bin) = (Vec::new(), None);
        for (i, pair) in sorted.windows(2).enumerate() {
            let bin = Some(i * (BINS - 1) / sorted.len());
            if pair[1] - pair[0] > rounding && bin != last_bin {
                // Off the middle, where a value on the same grid would fall by the luck of rounding.
                thresholds.push(pair[0] + 0.4937 * (pair[1] - pair[0]));
                last_bin = bin;
            }
        }
        let bin = |&value: &f64| thresholds.iter().filter(|&&cut| value > cut).count() as u8;
        Self { input, bins: values.iter().map(bin).collect(), thresholds }
    }

    /// The threshold that best divides all `count` leaves at once, and the merit of the halves.
    fn best_cut(&self, leaves: &[u8], count: usize, sums: &[Sums]) -> (usize, f64) {
        let mut histograms = vec![[Sums::default(); BINS]; count];
        for ((&leaf, &bin), &row) in leaves.iter().zip(&self.bins).zip(sums) {
            let cell = &mut histograms[usize::from(leaf)][usize::from(bin) % BINS];
            *cell = cell.plus(row);
        }
        let mut merits = vec![0.0; self.thresholds.len()];
        for histogram in &histograms {
            let (all, mut below) =
                (histogram.iter().copied().fold(Sums::default(), Sums::plus), Sums::default());
            for (merit, &bin) in merits.iter_mut().zip(histogram) {
                below = below.plus(bin);
                *merit += below.merit() + Sums(all.0 - below.0, all.1 - below.1).merit();
            }
        }
        first_best(merits.into_iter().enumerate()).unwrap_or((0, f64::NEG_INFINITY))
    }
}

/// The first candidate whose merit no other passes by more than rounding.
fn first_best<T>(candidates: impl Iterator<Item = (T, f64)>) -> Option<(T, f64)> {
    candidates.reduce(|best, next| if next.1 > best.1 + 1e-7 { next } else { best })
}

/// The next tree and each row's leaf in it, unless no question gains more than chance would.
fn grow(inputs: &[Binned], state: &Ratios) -> Option<(Tree, Vec<u8>)> {
    let sums = &state.sums();
    let (mut questions, mut leaves) = (Vec::new(), vec![0; sums.len()]);
    let mut merit = sums.iter().copied().fold(Sums::default(), Sums::plus).merit();
    while questions.len() < TREE_DEPTH {
        let count = 1 << questions.len();
        let cuts = inputs.iter().map(|input| {
            let (cut, merit) = input.best_cut(&leaves, count, sums);
            ((input, cut), merit)
        });
        let ((input, cut), divided) = first_best(cuts)?;
        if divided < merit + 1.3 * state.sharpness * count as f64 {
            break;
        }
        merit = divided;
        questions.push((input.input, input.thresholds[cut]));
        for (leaf, &bin) in leaves.iter_mut().zip(&input.bins) {
            *leaf = 2 * *leaf + u8::from(usize::from(bin) > cut);
        }
    }
    let mut totals = vec![Sums::default(); 1 << questions.len()];
    for (&leaf, &row) in leaves.iter().zip(sums) {
        totals[usize::from(leaf)] = totals[usize::from(leaf)].plus(row);
    }
    let values = totals.into_iter().map(|total| RATE * state.correction(total)).collect();
    (!questions.is_empty()).then_some((Tree { questions, leaves: values }, leaves))
}

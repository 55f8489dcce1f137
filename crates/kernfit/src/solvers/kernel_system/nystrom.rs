//! The Nyström method: the best fit in the span of the kernel at a few landmark rows.
//!
//! With L the factor of the landmarks' kernel matrix, it is ridge regression on the features φ = L⁻¹k.
//! Its [`Sums`] start, absorb rows, merge and finish, so the rows need never be in memory together.
//! Whitening each row doubles the work, but summing products of k itself would square the condition.

use super::exact::Whitener;
use super::factor::{
    Factor, System, add_outer_products, cholesky, fill_columns, product, solve_with,
};
use super::observations::Observations;
use crate::base::archive::{Archive, require};
use crate::base::context::{Context, ranges};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::lazy::get_or_build;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::expansion::Expansion;
use crate::engine::gram::Gram;
use crate::kernels::family::{Form, KernelFunction};
use crate::numeric::linalg::from_faer;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::prelude::ReborrowMut;
use faer::{Mat, MatMut, MatRef, Par};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// What is added to the diagonal of the landmarks' matrix, relative to its mean: landmarks may be
/// nearly dependent, or outnumber a polynomial kernel's terms.
const JITTER: f64 = 1e-11;

/// The rounds in which landmarks are chosen.
const ROUNDS: usize = 4;

/// The rows that are turned into features at a time.
const BATCH: usize = 384;

fn factor_landmarks(kernel: &KernelFunction, x: &Matrix, context: &Context) -> Result<Factor> {
    let weights = vec![1.0; x.rows()];
    let system = System { kernel, x: x.view(), weights: &weights, penalty: 0.0 };
    let mean = system.kernel_diagonal().iter().sum::<f64>() / x.rows() as f64;
    Factor::new(System { penalty: JITTER * mean, ..system }, context)
}

/// The features of a fit, and what is subtracted from its targets.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "Sent")]
pub struct Landmarks {
    kernel: KernelFunction,
    x: Matrix,
    means: Vec<f64>,
    #[serde(skip)]
    gram: Gram,
    factor: Factor,
}

/// [`Landmarks`] as they reach another machine. The factor comes along, since one made there could round
/// differently, and sums of other features would not merge.
#[derive(Deserialize)]
struct Sent {
    kernel: KernelFunction,
    x: Matrix,
    means: Vec<f64>,
    factor: Factor,
}

impl TryFrom<Sent> for Landmarks {
    type Error = Error;

    fn try_from(Sent { kernel, x, means, factor }: Sent) -> Result<Self> {
        let gram = Gram::new(&kernel, x.view(), &Context::new().threads(1))?;
        Ok(Self { kernel, x, means, gram, factor })
    }
}

/// The lower triangle of Σ w vv' over some rows, for v = (φ, the centred targets, 1).
#[derive(Serialize, Deserialize)]
pub struct Sums(Matrix);

impl Sums {
    pub fn merge(&mut self, later: Self) {
        if self.0.rows() == 0 {
            *self = later;
        } else {
            self.0
                .as_mut_slice()
                .iter_mut()
                .zip(later.0.as_slice())
                .for_each(|(sum, later)| *sum += later);
        }
    }
}

impl Landmarks {
    pub fn new(
        kernel: &KernelFunction,
        x: Matrix,
        means: Vec<f64>,
        context: &Context,
    ) -> Result<Self> {
        let (gram, factor) =
            (Gram::new(kernel, x.view(), context)?, factor_landmarks(kernel, &x, context)?);
        Ok(Self { kernel: kernel.clone(), x, means, gram, factor })
    }

    /// Picks `rank` of the rows `x`, in rounds, each with odds in proportion to what the landmarks so far
    /// leave of its variance (randomly pivoted Cholesky). A plain sample would miss the sparse regions.
    pub fn choose(
        kernel: &KernelFunction,
        x: &Matrix,
        rank: usize,
        seed: u64,
        context: &Context,
    ) -> Result<Matrix> {
        if rank >= x.rows() {
            return Ok(x.clone());
        }
        let (mut rng, mut chosen) = (fastrand::Rng::with_seed(seed), Vec::new());
        let prior: Vec<f64> = (0..x.rows()).map(|i| kernel.diagonal(x.row(i))).collect();
        // What is left below this is rounding, which must not steer the choice.
        let floor = (1e-6 * prior.iter().sum::<f64>() / x.rows() as f64).max(f64::MIN_POSITIVE);
        for round in 1..=ROUNDS {
            let mut left = prior.clone();
            if !chosen.is_empty() {
                let so_far = Self::new(kernel, x.view().select_rows(&chosen), Vec::new(), context)?;
                left = Whitener::over(kernel, &so_far.x, &so_far.factor, context)?.variances(
                    x.view(),
                    context,
                    |_| None,
                )?;
            }
            // The first arrivals of exponential clocks are a weighted sample without replacement.
            let mut times: Vec<f64> =
                left.iter().map(|left| -(1.0 - rng.f64()).ln() / (left + floor)).collect();
            chosen.iter().for_each(|&row| times[row] = -1.0);
            chosen = (0..x.rows()).collect();
            chosen.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
            chosen.truncate(rank * round / ROUNDS);
        }
        Ok(x.view().select_rows(&chosen))
    }

    pub fn rank(&self) -> usize {
        self.x.rows()
    }

    fn width(&self) -> usize {
        self.rank() + self.means.len() + 1
    }

    /// The sums of no rows.
    pub fn start(&self) -> Sums {
        Sums(Matrix::default())
    }

    /// Writes the features of each row of `x` as a column.
    pub fn write_features(&self, x: MatrixView<'_>, mut out: MatMut<'_, f64>, context: &Context) {
        fill_columns(&self.gram, x, 0, out.rb_mut(), context);
        self.factor.whiten(out);
    }

    /// Adds rows to `sums`, on this thread. It stops early if cancelled, which [`Self::finish`] reports.
    pub fn absorb(
        &self,
        sums: &mut Sums,
        (x, y): (MatrixView<'_>, MatrixView<'_>),
        weights: Option<&[f64]>,
        context: &Context,
    ) {
        let (rank, width) = (self.rank(), self.width());
        if sums.0.rows() == 0 {
            sums.0 = Matrix::zeros(width, width);
        }
        let mut sums = MatMut::from_column_major_slice_mut(sums.0.as_mut_slice(), width, width);
        let batch = BATCH.min(3 * self.factor.task_width());
        let mut vectors = Mat::zeros(width, batch.min(x.rows()));
        for rows in ranges(x.rows(), batch).take_while(|_| context.check_cancelled().is_ok()) {
            self.write_features(
                x.row_range(rows.clone()),
                vectors.get_mut(..rank, ..rows.len()),
                context,
            );
            for (slot, row) in rows.clone().enumerate() {
                let vector = vectors.col_as_slice_mut(slot);
                self.means
                    .iter()
                    .enumerate()
                    .for_each(|(j, mean)| vector[rank + j] = y.get(row, j) - mean);
                vector[width - 1] = 1.0;
                if let Some(root) = weights.map(|weights| weights[row].sqrt()) {
                    vector.iter_mut().for_each(|entry| *entry *= root);
                }
            }
            add_outer_products(sums.rb_mut(), vectors.get(.., ..rows.len()), 1.0);
        }
    }

    /// The sums of all of `data`, on all threads.
    pub fn sums_of(&self, data: &Observations, context: &Context) -> Result<Sums> {
        let y = Matrix::from_fn(data.sites(), data.outputs(), |i, j| {
            data.y[(i, j)] + data.targets.means[j]
        });
        let tasks = ranges(data.sites(), data.sites().div_ceil(8).max(BATCH)).collect();
        let parts = context.map_items(tasks, |rows| {
            let (mut sums, weights) = (self.start(), Some(&data.weights[rows.clone()]));
            let block = (data.x.view().row_range(rows.clone()), y.view().row_range(rows));
            self.absorb(&mut sums, block, weights, context);
            Ok(sums)
        })?;
        let mut total = self.start();
        parts.into_iter().for_each(|sums| total.merge(sums));
        Ok(total)
    }

    /// Solves for `sums`, which have absorbed at least one row.
    pub fn finish(&self, sums: &Sums, penalty: f64, context: &Context) -> Result<Solution<'_>> {
        context.check_cancelled()?;
        let (rank, width) = (self.rank(), self.width());
        let sums = MatRef::from_column_major_slice(sums.0.as_slice(), width, width);
        let size = (0..rank).map(|i| sums[(i, i)]).fold(f64::MIN_POSITIVE, f64::max);
        for penalty in [0.0, 1e-14, 1e-11].map(|jitter| penalty + jitter * size) {
            let mut root = Mat::from_fn(rank, rank, |i, j| if i < j { 0.0 } else { sums[(i, j)] });
            (0..rank).for_each(|i| root[(i, i)] += penalty);
            if cholesky(root.as_mut(), context)? {
                let mut slopes = sums.get(rank.., ..rank).transpose().to_owned();
                solve_with(root.as_ref(), slopes.as_mut());
                let total_weight = sums[(width - 1, width - 1)];
                return Ok(Solution { landmarks: self, root, slopes, penalty, total_weight });
            }
        }
        Err(Error::new(ErrorKind::Numerical, "the Nyström system could not be solved")
            .with_help("raise the penalty or the noise, or lower `rank`"))
    }
}

/// The solution at one penalty.
pub struct Solution<'a> {
    landmarks: &'a Landmarks,
    /// The factor of Σ w φφ' + λI.
    root: Mat<f64>,
    /// The coefficients of φ for each target, and for a target of 1.
    slopes: Mat<f64>,
    penalty: f64,
    total_weight: f64,
}

impl Solution<'_> {
    /// The residual of each observation of `data`, and their mean leverage. At a site that `was_absorbed`,
    /// it is the residual with the observation held out of the sums; the landmarks stay.
    pub fn residuals(
        &self,
        data: &Observations,
        was_absorbed: impl Fn(usize) -> bool + Sync,
        context: &Context,
    ) -> Result<(Matrix, f64)> {
        let (landmarks, outputs) = (self.landmarks, data.outputs());
        let tasks = ranges(data.sites(), landmarks.factor.task_width()).collect();
        let parts = context.map_items(tasks, |sites| {
            let mut features = Mat::zeros(landmarks.rank(), sites.len());
            landmarks.write_features(
                data.x.view().row_range(sites.clone()),
                features.as_mut(),
                context,
            );
            let fitted = product(features.transpose(), self.slopes.as_ref());
            solve_lower_triangular_in_place(self.root.as_ref(), features.as_mut(), Par::Seq);
            let (mut residuals, mut leverages) = (Vec::new(), 0.0);
            for (slot, site) in sites.enumerate() {
                let spread = features.col(slot).squared_norm_l2();
                for (targets, weight) in data.at(site).map(|index| data.observation(index)) {
                    leverages += (weight * spread).min(1.0);
                    let held = if was_absorbed(site) { weight } else { 0.0 };
                    let rest = self.total_weight - held;
                    let shift = if data.targets.centred && rest > 0.0 { -held / rest } else { 0.0 };
                    residuals.extend(targets.iter().enumerate().map(|(j, target)| {
                        let target = target + (data.targets.means[j] - landmarks.means[j]);
                        let drift = shift * target * (1.0 - fitted[(slot, outputs)]);
                        (target - fitted[(slot, j)] - drift) / (1.0 - held * spread).max(1e-12)
                    }));
                }
            }
            Ok((residuals, leverages))
        })?;
        let leverage = parts.iter().map(|part| part.1).sum::<f64>() / data.count() as f64;
        let residuals = parts.into_iter().flat_map(|part| part.0).collect();
        Ok((Matrix::new(residuals, data.count(), outputs)?, leverage))
    }

    pub fn into_fit(self) -> NystromFit {
        let Landmarks { kernel, x, means, factor, .. } = self.landmarks;
        let mut coefficients = self.slopes.get(.., ..means.len()).to_owned();
        solve_upper_triangular_in_place(
            factor.lower().transpose(),
            coefficients.as_mut(),
            Par::Seq,
        );
        let expansion =
            Expansion::new(kernel, x.clone(), from_faer(coefficients.as_ref()), means.clone());
        NystromFit { expansion, root: self.root, penalty: self.penalty, factor: OnceLock::new() }
    }
}

#[derive(Debug)]
pub struct NystromFit {
    pub expansion: Expansion,
    root: Mat<f64>,
    pub penalty: f64,
    factor: OnceLock<Factor>,
}

impl NystromFit {
    fn factor(&self, context: &Context) -> Result<&Factor> {
        let (kernel, x) = (self.expansion.kernel(), self.expansion.centres());
        get_or_build(&self.factor, || factor_landmarks(kernel, x, context))
    }

    /// The landmarks' own values are uncertain too, by λ (Σ w φφ' + λI)⁻¹.
    fn uncertainty(&self, features: &Mat<f64>) -> Option<Mat<f64>> {
        let mut columns = features * self.penalty.sqrt();
        solve_lower_triangular_in_place(self.root.as_ref(), columns.as_mut(), Par::Seq);
        Some(columns)
    }

    /// The posterior variance at each query, for an amplitude of 1. What the landmarks cannot express
    /// keeps its prior variance.
    pub fn variances(&self, queries: MatrixView<'_>, context: &Context) -> Result<Vec<f64>> {
        let whitener = Whitener::new(&self.expansion, self.factor(context)?, context)?;
        whitener.variances(queries, context, |features| self.uncertainty(features))
    }

    pub fn covariance(&self, queries: MatrixView<'_>, context: &Context) -> Result<Matrix> {
        let whitener = Whitener::new(&self.expansion, self.factor(context)?, context)?;
        whitener.covariance(queries, context, |features| self.uncertainty(features))
    }

    /// What a unit of weight at each of the training rows `x` multiplies its centred target by, in the
    /// prediction at `query`.
    pub fn influences(
        &self,
        query: &[f64],
        x: MatrixView<'_>,
        context: &Context,
    ) -> Result<Vec<f64>> {
        let (factor, query) = (self.factor(context)?, MatrixView::from_column(query).transposed());
        let mut values = self.expansion.similarities(query, context)?.into_vec();
        let mut column = MatMut::from_column_major_slice_mut(&mut values, factor.size(), 1);
        factor.whiten(column.rb_mut());
        solve_with(self.root.as_ref(), column.rb_mut());
        solve_upper_triangular_in_place(factor.lower().transpose(), column, Par::Seq);
        let gram = Gram::new(self.expansion.kernel(), self.expansion.centres().view(), context)?;
        Ok(gram.times(x, MatrixView::from_column(&values), context)?.into_vec())
    }

    pub fn save(&self, archive: &mut Archive) {
        self.expansion.save(archive);
        let rank = self.root.nrows();
        let lower: Vec<f64> =
            (0..rank).flat_map(|j| self.root.col_as_slice(j)[j..].to_vec()).collect();
        archive.put_vector("root", &lower);
        archive.put("penalty", &self.penalty);
    }

    pub fn load(archive: &mut Archive, columns: usize, outputs: usize) -> Result<Self> {
        let expansion = Expansion::load(archive, columns, Some(outputs))?;
        let rank = expansion.centres().rows();
        require(rank > 0 && !matches!(expansion.kernel().form, Form::Table(_)), "landmarks")?;
        let lower = archive.take_vector("root", Some(rank * (rank + 1) / 2))?;
        let entry =
            |i: usize, j: usize| if i < j { 0.0 } else { lower[j * rank - j * (j + 1) / 2 + i] };
        let (root, penalty) = (Mat::from_fn(rank, rank, entry), archive.take("penalty")?);
        Ok(Self { expansion, root, penalty, factor: OnceLock::new() })
    }
}

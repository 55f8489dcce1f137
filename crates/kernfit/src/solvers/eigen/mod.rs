//! The leading eigenpairs of a symmetric matrix that is known only through products.
//!
//! A block Lanczos method with full orthogonalisation and thick restarts (Wu and Simon, 2000), in
//! Davidson's form: the basis grows by the residuals of its best Ritz pairs. A block costs one pass over
//! the matrix, as one vector would, and finds repeated eigenvalues, which one vector cannot.

pub mod kernel_product;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::numeric::linalg::{eigen_of, times};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

/// The error allowed in a unit eigenvector.
const ACCURACY: f64 = 1e-7;

/// The most products, after which the best pairs so far are given.
const MOST_PRODUCTS: usize = 300;

/// The blocks that the basis holds before it restarts.
const BLOCKS: usize = 10;

/// Up to this order, finding the Ritz pairs costs more than a product. They are then looked at only when
/// the residuals should be small enough, if their logarithm falls by this much with each product.
const SMALL_ORDER: usize = 2000;
const USUAL_GAIN: f64 = 2.5;

/// Multiplies the matrix by a block of columns.
pub type Product<'a> = &'a mut (dyn FnMut(MatRef<'_, f64>) -> Result<Mat<f64>> + Send);

/// What to find.
#[derive(Debug, Clone, Copy)]
pub struct Eigenproblem {
    pub order: usize,
    /// How many pairs, at most `order`.
    pub count: usize,
    /// The rounding error in a product with a unit vector. Eigenvalues so close are equal.
    pub noise: f64,
}

pub struct Eigenpairs {
    /// From the largest: as many as were asked for, and any more that equal the last.
    pub values: Vec<f64>,
    /// Orthonormal columns.
    pub vectors: Mat<f64>,
    pub products: usize,
    pub converged: bool,
}

impl Eigenproblem {
    pub fn solve(&self, product: Product<'_>, context: &Context) -> Result<Eigenpairs> {
        // The spare columns set the rate: it depends on the first eigenvalue outside the block.
        let block = (self.count + (self.count / 4).max(6)).next_multiple_of(8);
        let capacity = self.order.min(BLOCKS * block);
        let bytes = 8.0 * self.order as f64 * (3 * capacity + 4 * block) as f64;
        context.check_memory(bytes, "finding the components")?;
        context.with_faer(|par| {
            if capacity == self.order {
                return self.directly(product, par);
            }
            // On a small basis, threads spend longer waiting for one another than working.
            let par = if self.order * block < 200_000 { Par::Seq } else { par };
            self.iterate(block, product, par, context)
        })
    }

    fn directly(&self, product: Product<'_>, par: Par) -> Result<Eigenpairs> {
        let whole = product(Mat::identity(self.order, self.order).as_ref())?;
        let (mut values, vectors) = decompose(whole.as_ref(), par)?;
        values.truncate(self.wanted(&values));
        let vectors = vectors.subcols(0, values.len()).to_owned();
        Ok(Eigenpairs { values, vectors, products: 1, converged: true })
    }

    fn iterate(
        &self,
        block: usize,
        product: Product<'_>,
        par: Par,
        context: &Context,
    ) -> Result<Eigenpairs> {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut basis = Basis::new(self.order, BLOCKS * block, par);
        let mut directions = Mat::from_fn(self.order, block, |_, _| rng.f64() - 0.5);
        let (mut products, mut next_look) = (0, 1);
        loop {
            context.check_cancelled()?;
            let novelty = basis.grow(directions, product, &mut rng)?;
            products += 1;
            let is_full = basis.size + block > BLOCKS * block;
            // Directions with little that is new mean that the basis already holds some eigenvectors.
            if products < next_look && !is_full && novelty > 1e-3 {
                // The last images add to the basis what the residuals would.
                directions = basis.images.subcols(basis.size - block, block).to_owned();
                continue;
            }
            let (mut values, rotation) = decompose(basis.projected(), par)?;
            let (vectors, mut residuals) = basis.rotated(rotation.subcols(0, block));
            for (j, value) in values[..block].iter().enumerate() {
                faer::zip!(residuals.col_mut(j), vectors.col(j))
                    .for_each(|faer::unzip!(residual, entry)| *residual -= value * *entry);
            }
            let wanted = self.wanted(&values[..block]);
            // A residual is orthogonal to the basis, so the gap that turns it into an error is that to
            // the eigenvalues beyond the block, however near the vector's neighbours are.
            let allowance = |j: usize| (ACCURACY * (values[j] - values[block - 1])).max(self.noise);
            let excess = |j: usize| residuals.col(j).norm_l2() / allowance(j);
            let excess = (0..wanted).map(excess).fold(0.0, f64::max);
            let converged = excess <= 1.0;
            if converged || products == MOST_PRODUCTS {
                values.truncate(wanted);
                let vectors = vectors.subcols(0, wanted).to_owned();
                return Ok(Eigenpairs { values, vectors, products, converged });
            }
            if self.order <= SMALL_ORDER {
                let steps = (excess.ln() / USUAL_GAIN).round().min(BLOCKS as f64) as usize;
                next_look = (products + steps).min(MOST_PRODUCTS);
            }
            if is_full {
                basis.restart(rotation.subcols(0, BLOCKS / 2 * block), &values);
            }
            directions = residuals;
        }
    }

    /// Whether two neighbouring eigenvalues cannot be told apart.
    pub fn tied(&self, larger: f64, smaller: f64) -> bool {
        larger - smaller <= 1e3 * self.noise
    }

    /// How many of `values` to give. Those that are 0 have no vector that is worth finding.
    fn wanted(&self, values: &[f64]) -> usize {
        let follows =
            |j: &usize| self.tied(values[j - 1], values[*j]) && !self.tied(values[*j], 0.0);
        self.count + (self.count..values.len()).take_while(follows).count()
    }
}

/// Orthonormal columns, the matrix times them, and the matrix as they see it.
struct Basis {
    vectors: Mat<f64>,
    images: Mat<f64>,
    /// Its lower triangle.
    projected: Mat<f64>,
    size: usize,
    par: Par,
}

impl Basis {
    fn new(order: usize, capacity: usize, par: Par) -> Self {
        let (vectors, images) =
            (Mat::with_capacity(order, capacity), Mat::with_capacity(order, capacity));
        Self { vectors, images, projected: Mat::zeros(capacity, capacity), size: 0, par }
    }

    fn projected(&self) -> MatRef<'_, f64> {
        self.projected.submatrix(0, 0, self.size, self.size)
    }

    /// Adds `directions`, and gives the least part of one that was new.
    fn grow(
        &mut self,
        mut directions: Mat<f64>,
        product: Product<'_>,
        rng: &mut fastrand::Rng,
    ) -> Result<f64> {
        let novelty = self.orthonormalise(&mut directions, rng);
        // A sweep leaves errors as large as its cancellation was. Two are enough unless columns are lost.
        for _ in 0..7 {
            if novelty > 0.5 || self.orthonormalise(&mut directions, rng) > 0.5 {
                break;
            }
        }
        let images = product(directions.as_ref())?;
        let (order, first, size) = (directions.nrows(), self.size, self.size + directions.ncols());
        for (all, new) in [(&mut self.vectors, &directions), (&mut self.images, &images)] {
            all.resize_with(order, size, |_, _| 0.0);
            all.subcols_mut(first, size - first).copy_from(new);
        }
        let rows = self.projected.submatrix_mut(first, 0, size - first, size);
        matmul(rows, Accum::Replace, images.transpose(), &self.vectors, 1.0, self.par);
        self.size = size;
        Ok(novelty)
    }

    /// Makes `block` orthonormal, and orthogonal to the basis, and gives the least part of a column that
    /// this left. A column with nothing new is drawn afresh.
    fn orthonormalise(&self, block: &mut Mat<f64>, rng: &mut fastrand::Rng) -> f64 {
        let lengths: Vec<f64> = block.col_iter().map(|column| column.norm_l2()).collect();
        let mut least = 1.0f64;
        if self.size > 0 {
            let overlaps = times(self.vectors.transpose(), block.as_ref(), self.par);
            matmul(block.as_mut(), Accum::Add, &self.vectors, &overlaps, -1.0, self.par);
        }
        for (j, before) in lengths.into_iter().enumerate() {
            let (earlier, later) = block.as_mut().split_at_col_mut(j);
            let mut column = later.subcols_mut(0, 1);
            for _ in 0..2 {
                let overlaps = times(earlier.as_ref().transpose(), column.as_ref(), Par::Seq);
                matmul(column.as_mut(), Accum::Add, earlier.as_ref(), &overlaps, -1.0, Par::Seq);
            }
            let mut length = column.norm_l2();
            if length > (1e-12 * before).max(1e-280) {
                least = least.min(length / before);
            } else {
                least = 0.0;
                column.as_mut().col_mut(0).iter_mut().for_each(|entry| *entry = rng.f64() - 0.5);
                length = column.norm_l2();
            }
            column *= faer::Scale(1.0 / length);
        }
        least
    }

    /// Combinations of the vectors, and the same of their images.
    fn rotated(&self, rotation: MatRef<'_, f64>) -> (Mat<f64>, Mat<f64>) {
        let rotate = |columns: &Mat<f64>| times(columns.as_ref(), rotation, self.par);
        (rotate(&self.vectors), rotate(&self.images))
    }

    /// Keeps only the Ritz vectors that `rotation` gives, whose values lead `values`.
    fn restart(&mut self, rotation: MatRef<'_, f64>, values: &[f64]) {
        let (vectors, images) = self.rotated(rotation);
        self.size = rotation.ncols();
        for (kept, new) in [(&mut self.vectors, vectors), (&mut self.images, images)] {
            kept.truncate(new.nrows(), self.size);
            kept.copy_from(new);
        }
        self.projected.fill(0.0);
        (0..self.size).for_each(|j| self.projected[(j, j)] = values[j]);
    }
}

/// All eigenvalues, from the largest, and eigenvectors of the matrix whose lower triangle is `lower`.
fn decompose(lower: MatRef<'_, f64>, par: Par) -> Result<(Vec<f64>, Mat<f64>)> {
    let (mut values, vectors) = eigen_of(lower, if lower.nrows() < 500 { Par::Seq } else { par })?;
    values.reverse();
    Ok((values, vectors.reverse_cols().to_owned()))
}

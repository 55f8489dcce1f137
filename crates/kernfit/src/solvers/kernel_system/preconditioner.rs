//! An approximate inverse of A = K + λW⁻¹, as a part of low rank plus a part that is local.
//!
//! A ≈ FF' + R. The Nyström features F take what is smooth, and so widely correlated. The rest, R, is
//! strong only between neighbours, so each strip of rows is conditioned on its nearest earlier rows alone
//! (Vecchia's approximation), which gives R⁻¹ ≈ UU' with a sparse U. With G = U'F, Woodbury's identity
//! makes the inverse U (I - G (I + G'G)⁻¹ G') U'.

use super::factor::{
    System, add_outer_products, cholesky, fill_columns, product, solve_with, split_columns,
};
use super::nystrom::Landmarks;
use super::observations::random_subset;
use super::stored::STRIP;
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::engine::gram::Gram;
use crate::numeric::linalg::dot;
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Col, ColRef, Mat, Par};

/// One strip's columns of U, and its rows of G.
struct Block {
    /// The rows where U is not 0: the neighbours, then the strip's own.
    rows: Vec<usize>,
    whitener: Mat<f64>,
    /// Transposed.
    features: Mat<f64>,
}

pub struct Preconditioner {
    blocks: Vec<Block>,
    /// The factor of I + G'G.
    root: Mat<f64>,
}

impl Preconditioner {
    /// `neighbours` gives the earlier rows that a strip is conditioned on. There is no preconditioner if
    /// rounding keeps it from being positive.
    pub fn new(
        system: System<'_>,
        rank: usize,
        neighbours: &(dyn Fn(usize) -> Vec<usize> + Sync),
        context: &Context,
    ) -> Result<Option<Self>> {
        let landmarks = system.x.select_rows(&random_subset(system.size(), rank, 0));
        let landmarks = Landmarks::new(system.kernel, landmarks, Vec::new(), context)?;
        let mut features = Mat::zeros(landmarks.rank(), system.size());
        context.map_items(split_columns(features.as_mut(), STRIP), |(first, out)| {
            landmarks.write_features(system.x.row_range(first..first + out.ncols()), out, context);
            Ok(())
        })?;
        let (strips, alone) =
            (ranges(system.size(), STRIP).enumerate().collect(), context.single_threaded());
        let blocks = context.map_items(strips, |(strip, own)| {
            let rows = neighbours(strip).into_iter().chain(own.clone()).collect();
            Block::new(system, &features, rows, own.len(), &alone)
        })?;
        let Some(blocks) = blocks.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
        let (rank, share) = (landmarks.rank(), blocks.len().div_ceil(context.thread_count()));
        let sums = context.map_items(blocks.chunks(share).collect(), |blocks: &[Block]| {
            let mut sum = Mat::zeros(rank, rank);
            for block in blocks {
                context.check_cancelled()?;
                add_outer_products(sum.as_mut(), block.features.as_ref(), 1.0);
            }
            Ok(sum)
        })?;
        let mut root = Mat::identity(rank, rank);
        sums.into_iter().for_each(|sum| root += sum);
        Ok(cholesky(root.as_mut(), context)?.then_some(Self { blocks, root }))
    }

    pub fn apply(&self, vector: &[f64], context: &Context) -> Result<Vec<f64>> {
        let level = context.simd_level();
        let transposed_times = |matrix: &Mat<f64>, vector: &[f64]| -> Vec<f64> {
            (0..matrix.ncols()).map(|j| dot(level, matrix.col_as_slice(j), vector)).collect()
        };
        let times = |matrix: &Mat<f64>, vector: &[f64]| {
            product(matrix.as_ref(), ColRef::from_slice(vector).as_mat())
        };
        let forward = context.map_items(self.blocks.iter().collect(), |block: &Block| {
            let gathered: Vec<f64> = block.rows.iter().map(|&row| vector[row]).collect();
            let whitened = transposed_times(&block.whitener, &gathered);
            Ok((times(&block.features, &whitened), whitened))
        })?;
        let mut smooth = Col::zeros(self.root.nrows());
        forward.iter().for_each(|(part, _)| smooth += part.col(0));
        solve_with(self.root.as_ref(), smooth.as_mat_mut());
        let smooth: Vec<f64> = smooth.iter().copied().collect();
        // Backwards, so as to start with the blocks that are still in the cache.
        let backward = context.map_items(
            self.blocks.iter().zip(forward).rev().collect(),
            |(block, (_, mut whitened))| {
                let explained = transposed_times(&block.features, &smooth);
                whitened
                    .iter_mut()
                    .zip(explained)
                    .for_each(|(entry, explained)| *entry -= explained);
                Ok((&block.rows, times(&block.whitener, &whitened)))
            },
        )?;
        let mut result = vec![0.0; vector.len()];
        for (rows, part) in backward {
            rows.iter().zip(part.col_as_slice(0)).for_each(|(&row, part)| result[row] += part);
        }
        Ok(result)
    }
}

impl Block {
    /// The last `own` of `rows` are the strip's.
    fn new(
        system: System<'_>,
        features: &Mat<f64>,
        rows: Vec<usize>,
        own: usize,
        context: &Context,
    ) -> Result<Option<Self>> {
        let (x, count) = (system.x.select_rows(&rows), rows.len());
        let (mut rest, mut gathered) =
            (Mat::zeros(count, count), Mat::zeros(features.nrows(), count));
        fill_columns(
            &Gram::new(system.kernel, x.view(), context)?,
            x.view(),
            0,
            rest.as_mut(),
            context,
        );
        for (i, &row) in rows.iter().enumerate() {
            rest[(i, i)] += system.ridge(row);
            gathered.col_as_slice_mut(i).copy_from_slice(features.col_as_slice(row));
        }
        add_outer_products(rest.as_mut(), gathered.transpose(), -1.0);
        if !cholesky(rest.as_mut(), context)? {
            return Ok(None);
        }
        let mut whitener = Mat::zeros(count, own);
        (0..own).for_each(|j| whitener[(count - own + j, j)] = 1.0);
        solve_upper_triangular_in_place(rest.transpose(), whitener.as_mut(), Par::Seq);
        Ok(Some(Self { rows, features: product(gathered.as_ref(), whitener.as_ref()), whitener }))
    }
}

//! The positions of training rows, each with the rows that lie there.

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::order::Order;
use crate::engine::panels::LEAF;
use crate::engine::points::Points;
use crate::numeric::distinct::{Distinct, group_by_key};
use std::ops::Range;

/// How much care to spend on sites.
#[derive(Debug, Clone, Copy)]
pub enum Layout<'a> {
    /// In tree order, equal rows sharing a site as this numbering of them says.
    Merged(&'a Distinct),
    /// In tree order. Equal rows share a site only if they seem common enough for that to save time.
    Quick,
}

#[derive(Debug)]
pub struct Sites {
    pub points: Points,
    /// The training rows, site by site.
    pub members: Vec<u32>,
    /// Where each site starts among the members, and where the last one ends; `None` if each has one.
    starts: Option<Vec<u32>>,
}

impl Sites {
    pub fn new(
        x: MatrixView<'_>,
        factors: &[f64],
        layout: Layout<'_>,
        context: &Context,
    ) -> Result<Self> {
        let found = (matches!(layout, Layout::Quick) && repeats_are_common(x))
            .then(|| Distinct::rows_of(x));
        let distinct =
            if let Layout::Merged(distinct) = layout { Some(distinct) } else { found.as_ref() };
        let distinct = distinct.filter(|distinct| distinct.count() < x.rows());
        let rows = distinct
            .map_or_else(|| (0..x.rows() as u32).collect(), |distinct| distinct.firsts.clone());
        let order = Order::spatial(x, rows, factors, LEAF, context)?;
        let points = Points::new(x, &order, context)?;
        let Some(Distinct { ids, .. }) = distinct else {
            return Ok(Self { points, members: order.rows, starts: None });
        };
        let mut site_of_id = vec![0; points.count()];
        order
            .rows
            .iter()
            .zip(0..)
            .for_each(|(&row, site)| site_of_id[ids[row as usize] as usize] = site);
        let (members, starts) = group_by_key(
            &ids.iter().map(|&id| site_of_id[id as usize]).collect::<Vec<_>>(),
            points.count(),
        );
        Ok(Self { points, members, starts: Some(starts) })
    }

    pub fn count(&self) -> usize {
        self.points.count()
    }

    /// Whether [`Layout::Quick`] gives these very sites for `x`, which they were made from in tree order.
    pub fn is_as_if_quick(&self, x: MatrixView<'_>) -> bool {
        !self.are_shared() || repeats_are_common(x)
    }

    /// Whether any site has several rows.
    pub fn are_shared(&self) -> bool {
        self.starts.is_some()
    }

    /// Where the rows of `site` are among the members.
    #[inline]
    pub fn range(&self, site: usize) -> Range<usize> {
        self.starts
            .as_ref()
            .map_or(site..site + 1, |starts| starts[site] as usize..starts[site + 1] as usize)
    }

    /// The training rows at `site`.
    #[inline]
    pub fn rows(&self, site: usize) -> impl Iterator<Item = usize> {
        self.members[self.range(site)].iter().map(|&row| row as usize)
    }

    /// The positions of the listed sites.
    pub fn positions(&self, sites: &[u32]) -> Matrix {
        Matrix::from_fn(sites.len(), self.points.cols(), |i, j| {
            self.points.coordinates().get(sites[i] as usize, j)
        })
    }
}

/// Whether a sample of rows has repeats enough to suggest that most rows have several copies, or that
/// some position has very many.
fn repeats_are_common(x: MatrixView<'_>) -> bool {
    // Of s rows drawn from n, each having c other copies, about s²c/2n pairs are equal.
    let size = (4 * x.rows().isqrt()).min(x.rows());
    let mut rng = fastrand::Rng::with_seed(0);
    let mut sample: Vec<usize> = (0..size).map(|_| rng.usize(..x.rows())).collect();
    sample.sort_unstable();
    sample.dedup();
    sample.len() - Distinct::rows_of(x.select_rows(&sample).view()).count() >= 4
}

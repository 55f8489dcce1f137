//! Cutting a query's sums into the patches that threads keep in registers.

use super::shape::Shape;
use kernfit::backend::{Reduction, Sums, Term};

#[derive(Default)]
pub struct Patches {
    /// As [`Inputs::patches`](super::kernel::Inputs::patches) lists them.
    pub listed: Vec<u32>,
    pub count: usize,
    /// For each sum of each patch, its place among the query's sums, unless it only fills the patch.
    pub places: Vec<Option<usize>>,
    pub fit_terms_at: usize,
    pub fit_terms: usize,
}

impl Patches {
    pub fn of(job: &Sums<'_>, shape: &Shape) -> Self {
        let mut patches = Self::default();
        let (none, coded) =
            (shape.cols as u32, |term: Term| term.map(|col| col.unwrap_or(shape.cols) as u32));
        match job.reduction {
            Reduction::Least => patches.add([[0, none, none]], [[none; 2]], [Some(0)]),
            Reduction::Lines { lines, terms } => {
                let mut starts = vec![0];
                lines.iter().for_each(|line| starts.push(starts[starts.len() - 1] + line.length));
                for top in (0..lines.len()).step_by(shape.lines) {
                    let rows = || (top..top + shape.lines).map(|row| row.min(lines.len() - 1));
                    let longest = rows().map(|row| lines[row].length).max().unwrap_or(0);
                    for side in (0..longest).step_by(shape.terms) {
                        let (starts, cols) = (&starts, || side..side + shape.terms);
                        let place = |row: usize, col: usize| {
                            (col < lines[row].length).then(|| starts[row] + col)
                        };
                        patches.add(
                            rows().map(|row| {
                                let [a, b] = coded(lines[row].term);
                                [lines[row].value as u32, a, b]
                            }),
                            cols().map(|col| coded(terms[col.min(terms.len() - 1)])),
                            rows().flat_map(|row| cols().map(move |col| place(row, col))),
                        );
                    }
                }
            }
            Reduction::Gradient { terms, .. } => {
                for side in (0..shape.cols).step_by(shape.terms) {
                    let cols =
                        || (side..side + shape.terms).map(|col| (col < shape.cols).then_some(col));
                    patches.add([[0, none, none]], cols().map(|col| coded([col, None])), cols());
                }
                (patches.fit_terms_at, patches.fit_terms) = (patches.listed.len(), terms.len());
                patches.listed.extend(terms.iter().flat_map(|&term| coded(term)));
            }
        }
        patches
    }

    fn add(
        &mut self,
        lines: impl IntoIterator<Item = [u32; 3]>,
        terms: impl IntoIterator<Item = [u32; 2]>,
        places: impl IntoIterator<Item = Option<usize>>,
    ) {
        self.listed.extend(lines.into_iter().flatten().chain(terms.into_iter().flatten()));
        self.places.extend(places);
        self.count += 1;
    }
}

//! Exact fits on overlapping [cells](super::cells), blended. Time and memory are linear in the rows.

use super::cells::{Blend, CORE_SHARE, Cells, Members};
use super::exact::{ExactFit, Solved, load_weights, solve};
use super::observations::{Observations, SquaredError};
use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::expansion::Expansion;
use crate::kernels::family::KernelFunction;

/// The fewest and the most sites in a cell.
const CELL_SIZES: (usize, usize) = (300, 2000);

/// The size of cell at which fitting `sites` sites takes about `work` operations.
pub fn cell_size(sites: usize, work: f64) -> usize {
    ((3.0 * CORE_SHARE * work / sites as f64).sqrt() as usize).clamp(CELL_SIZES.0, CELL_SIZES.1)
}

#[derive(Debug)]
struct CellFit {
    sites: Vec<usize>,
    coefficients: Matrix,
    penalty: f64,
}

#[derive(Debug)]
pub struct LocalFit {
    pub kernel: KernelFunction,
    /// Each site's position and weight.
    pub x: Matrix,
    weights: Vec<f64>,
    means: Vec<f64>,
    blend: Blend,
    cells: Vec<CellFit>,
}

/// Fits one cell, with the leave-one-out residuals of its last `scored` sites.
fn solve_cell(
    data: &Observations,
    members: &Members,
    (kernel, penalty): (&KernelFunction, f64),
    scored: usize,
    context: &Context,
) -> Result<(Observations, Solved)> {
    let part = data.select(&members.sites);
    let solved = solve(&part, kernel, penalty, part.sites() - scored, context)?;
    Ok((part, solved))
}

/// The leave-one-out RMSE at the sites inside the `listed` cells, each fitted alone. Blending would
/// lower it a little.
pub fn probe(
    data: &Observations,
    listed: &[&Members],
    kernel: &KernelFunction,
    penalty: f64,
    context: &Context,
) -> Result<f64> {
    let alone = context.single_threaded();
    let errors = context.map(listed.len(), |cell| {
        let (part, solved) =
            solve_cell(data, listed[cell], (kernel, penalty), listed[cell].core, &alone)?;
        Ok(part.error(&solved.residuals, part.count() - solved.residuals.rows()))
    })?;
    Ok(SquaredError::rms(errors))
}

impl LocalFit {
    /// With `leave_one_out`, which costs a third more, it also gives each observation's residual when
    /// it is held out of every cell.
    pub fn new(
        data: &Observations,
        Cells { blend, members }: Cells,
        (kernel, penalty): (&KernelFunction, f64),
        leave_one_out: bool,
        context: &Context,
    ) -> Result<(Self, Option<Matrix>)> {
        let (size, at_once) = (members[0].sites.len(), context.thread_count().min(members.len()));
        let numbers = at_once * size * size + members.len() * size * (2 + 2 * data.outputs());
        context.check_memory(8.0 * numbers as f64, "fitting the local cells")?;
        let inner = if members.len() == 1 { context.clone() } else { context.single_threaded() };
        let solved = context.map(members.len(), |cell| {
            let scored = if leave_one_out { members[cell].weights.len() } else { 0 };
            let solved = solve_cell(data, &members[cell], (kernel, penalty), scored, &inner)?.1;
            Ok((solved.residuals, (solved.coefficients, solved.factor.penalty)))
        })?;
        let (residuals, solutions): (Vec<_>, Vec<_>) = solved.into_iter().unzip();
        let residuals = leave_one_out.then(|| blend_residuals(data, &members, &residuals));
        let cell = |(members, (coefficients, penalty)): (Members, _)| CellFit {
            sites: members.sites,
            coefficients,
            penalty,
        };
        let fit = Self {
            kernel: kernel.clone(),
            x: data.x.clone(),
            weights: data.weights.clone(),
            means: data.targets.means.clone(),
            blend,
            cells: members.into_iter().zip(solutions).map(cell).collect(),
        };
        Ok((fit, residuals))
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    pub fn cell_size(&self) -> usize {
        self.cells[0].sites.len()
    }

    /// The largest penalty that any cell needed.
    pub fn penalty(&self) -> f64 {
        self.cells.iter().map(|cell| cell.penalty).fold(0.0, f64::max)
    }

    /// Cells overlap, so their rows are gathered only while they are in use.
    fn cell(&self, index: usize) -> ExactFit {
        let CellFit { sites, coefficients, penalty } = &self.cells[index];
        let centres = self.x.view().select_rows(sites);
        let expansion =
            Expansion::new(&self.kernel, centres, coefficients.clone(), self.means.clone());
        ExactFit::from_parts(
            expansion,
            sites.iter().map(|&site| self.weights[site]).collect(),
            *penalty,
        )
    }

    /// Adds up, for each query, the row that `answer(index, cell, queries, context)` gives for it in each
    /// cell, times `share` of that cell's weight there.
    pub fn blend(
        &self,
        queries: MatrixView<'_>,
        width: usize,
        share: fn(f64) -> f64,
        context: &Context,
        answer: &(dyn Fn(usize, &ExactFit, MatrixView<'_>, &Context) -> Result<Matrix> + Sync),
    ) -> Result<Matrix> {
        let mut by_cell = vec![(Vec::new(), Vec::new()); self.cells.len()];
        for (query, weights) in
            self.blend.weights(queries, &self.kernel, context)?.iter().enumerate()
        {
            for &(cell, weight) in weights {
                by_cell[cell].0.push(query);
                by_cell[cell].1.push(share(weight));
            }
        }
        let used: Vec<usize> =
            (0..by_cell.len()).filter(|&cell| !by_cell[cell].0.is_empty()).collect();
        let inner = if used.len() == 1 { context.clone() } else { context.single_threaded() };
        let answers = context.map_items(used.clone(), |cell| {
            answer(cell, &self.cell(cell), queries.select_rows(&by_cell[cell].0).view(), &inner)
        })?;
        let mut sums = Matrix::zeros(queries.rows(), width);
        for (cell, answers) in used.into_iter().zip(answers) {
            let (queries, shares) = &by_cell[cell];
            for (i, (&query, share)) in queries.iter().zip(shares).enumerate() {
                let sums = sums.row_mut(query).iter_mut();
                sums.zip(answers.row(i)).for_each(|(sum, answer)| *sum += share * answer);
            }
        }
        Ok(sums)
    }

    pub fn predict(&self, queries: MatrixView<'_>, context: &Context) -> Result<Matrix> {
        self.blend(
            queries,
            self.means.len(),
            |weight| weight,
            context,
            &|_, cell, queries, context| cell.expansion.predict(queries, context),
        )
    }

    /// See [`ExactFit::influences`].
    pub fn influences(&self, query: &[f64], context: &Context) -> Result<Vec<f64>> {
        let mut all = vec![0.0; self.x.rows()];
        let row = MatrixView::from_column(query).transposed();
        for (cell, weight) in self.blend.weights(row, &self.kernel, context)?.concat() {
            let own = self.cell(cell).influences(query, context)?;
            self.cells[cell]
                .sites
                .iter()
                .zip(own)
                .for_each(|(&site, own)| all[site] += weight * own);
        }
        Ok(all)
    }

    pub fn save(&self, archive: &mut Archive) {
        self.kernel.save(archive);
        archive.put_matrix("sites", self.x.clone());
        archive.put_vector("site_weights", &self.weights);
        archive.put_vector("intercepts", &self.means);
        archive.put_matrix("cell_centres", self.blend.centres.clone());
        archive.put_vector("reaches", &self.blend.reaches);
        archive.put_vector(
            "penalties",
            &self.cells.iter().map(|cell| cell.penalty).collect::<Vec<_>>(),
        );
        let members: Vec<usize> = self.cells.iter().flat_map(|cell| cell.sites.clone()).collect();
        let mut coefficients = Matrix::with_room(members.len(), self.means.len());
        self.cells.iter().for_each(|cell| coefficients.append(cell.coefficients.view()));
        archive.put_indices("members", &members);
        archive.put_matrix("coefficients", coefficients);
    }

    pub fn load(archive: &mut Archive, columns: usize, outputs: usize) -> Result<Self> {
        let kernel = KernelFunction::load(archive, columns)?;
        let x = archive.take_matrix("sites", None, columns)?;
        let centres = archive.take_matrix("cell_centres", None, columns)?;
        let count = centres.rows();
        let reaches = archive.take_vector("reaches", Some(count))?;
        let members = archive.take_indices("members", None)?;
        let coefficients = archive.take_matrix("coefficients", Some(members.len()), outputs)?;
        let size = members.len() / count.max(1);
        let finite = |matrix: &Matrix| matrix.as_slice().iter().all(|value| value.is_finite());
        let sound = kernel.profile().is_some()
            && (size > 0 && size * count == members.len())
            && members.iter().all(|&site| site < x.rows())
            && reaches.iter().all(|&reach| reach > 0.0)
            && [&x, &centres, &coefficients].into_iter().all(finite);
        require(sound, "local cells")?;
        let cell = |(index, penalty): (usize, f64)| CellFit {
            sites: members[index * size..][..size].to_vec(),
            coefficients: coefficients
                .view()
                .row_range(index * size..(index + 1) * size)
                .to_matrix(),
            penalty,
        };
        let cells = archive
            .take_vector("penalties", Some(count))?
            .into_iter()
            .enumerate()
            .map(cell)
            .collect();
        let weights = load_weights(archive, x.rows())?;
        let means = archive.take_vector("intercepts", Some(outputs))?;
        Ok(Self { kernel, x, weights, means, blend: Blend { centres, reaches }, cells })
    }
}

/// Every cell with weight at a site has that site as a member, so its blended leave-one-out residual is
/// the blend of its residuals in those cells.
fn blend_residuals(data: &Observations, cells: &[Members], residuals: &[Matrix]) -> Matrix {
    let (mut sums, mut totals) =
        (Matrix::zeros(data.count(), data.outputs()), vec![0.0; data.count()]);
    for (Members { sites, weights, .. }, residuals) in cells.iter().zip(residuals) {
        let scored = sites[sites.len() - weights.len()..].iter().zip(weights);
        let observations =
            scored.flat_map(|(&site, weight)| data.at(site).map(move |i| (i, weight)));
        for (row, (i, weight)) in observations.enumerate() {
            totals[i] += weight;
            sums.row_mut(i)
                .iter_mut()
                .zip(residuals.row(row))
                .for_each(|(sum, own)| *sum += weight * own);
        }
    }
    // A site can be left out of a cell that k-means failed to split; nothing then predicts it.
    Matrix::from_fn(data.count(), data.outputs(), |i, j| {
        if totals[i] > 0.0 { sums[(i, j)] / totals[i] } else { data.observation(i).0[j] }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::profile::Profile;

    #[test]
    fn leave_one_out_is_refitting_the_same_cells_without_the_row() {
        let (mut rng, context) = (fastrand::Rng::with_seed(1), Context::new());
        let x = Matrix::from_fn(300, 2, |_, _| rng.f64().powi(3));
        let y = Matrix::from_fn(300, 1, |i, _| (5.0 * x[(i, 0)]).sin() + rng.f64());
        let kernel = KernelFunction::distance(Profile::Laplace, vec![0.5, 1.0]);
        let fit = |weights: &[f64]| {
            let (data, map) =
                Observations::new(x.view(), y.view(), Some(weights), true, |_, _| None);
            let cells = Cells::new(data.x.view(), &kernel, 60, 0, &context).unwrap();
            (LocalFit::new(&data, cells, (&kernel, 0.1), true, &context).unwrap(), map)
        };
        let ((_, residuals), map) = fit(&[1.0; 300]);
        for row in (0..300).step_by(23) {
            let weights: Vec<f64> = (0..300).map(|i| if i == row { 1e-30 } else { 1.0 }).collect();
            let without =
                fit(&weights).0.0.predict(x.view().row_range(row..row + 1), &context).unwrap();
            let found = residuals.as_ref().unwrap()[(map.observations[row], 0)];
            assert!((y[(row, 0)] - without[(0, 0)] - found).abs() < 1e-7, "row {row}");
        }
    }
}

//! The dot products of a panel's columns with one another, added to the upper triangle of a matrix.

use super::double::{Double, DoubleMatrix, power_of_two_above};
use super::panel::{Panel, dot};
use super::prefetch::Prefetch;
use super::simd::{lanes, load, splat};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Par};
use fearless_simd::{Level, dispatch, prelude::*};

/// From this many columns on, a block is too short for its dot products to repay their final sums.
const MANY_COLUMNS: usize = 160;

/// Adds the products as `f64` arithmetic gives them.
pub fn add_products(panel: &Panel, sums: &mut DoubleMatrix) {
    add_products_fetching(panel, sums, Prefetch::after(None));
}

/// [`add_products`], fetching `upcoming` memory meanwhile.
pub fn add_products_fetching(panel: &Panel, sums: &mut DoubleMatrix, upcoming: Prefetch) {
    let size = panel.cols();
    // Entry (i, j) of the triangle is row j of column i.
    let mut products = Panel::new(panel.level, size.next_multiple_of(4), size.next_multiple_of(4));
    if size >= MANY_COLUMNS {
        let (columns, full) = (panel.as_faer(size), BlockStructure::Rectangular);
        let (out, lower) = (products.as_faer_mut(), BlockStructure::TriangularLower);
        let out = out.submatrix_mut(0, 0, size, size);
        matmul(out, lower, Accum::Replace, columns.transpose(), full, columns, full, 1.0, Par::Seq);
    } else {
        dispatch!(panel.level, simd => multiply(simd, panel, &mut products, upcoming));
    }
    dispatch!(panel.level, _ => for i in 0..size {
        sums.add_to_row(i, i, products.column(i)[i..size].iter().copied().map(Double::from));
    })
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, panel: &Panel, products: &mut Panel, upcoming: Prefetch) {
    // Only the widest vectors come with enough registers for sixteen sums.
    if lanes::<S>() == 8 {
        multiply_in_tiles::<S, 4>(simd, panel, products, upcoming)
    } else {
        multiply_in_tiles::<S, 2>(simd, panel, products, upcoming)
    }
}

/// `N` columns from `first` on. Past the last, it is repeated.
#[inline(always)]
fn columns<const N: usize>(panel: &Panel, first: usize, height: usize) -> [&[f64]; N] {
    let mut columns = [&[][..]; N];
    for (k, column) in columns.iter_mut().enumerate() {
        *column = &panel.padded((first + k).min(panel.cols() - 1))[..height];
    }
    columns
}

#[inline(always)]
fn vectors<S: Simd, const N: usize>(simd: S, columns: [&[f64]; N], at: usize) -> [S::f64s; N] {
    let mut vectors = [splat(simd, 0.0); N];
    for k in 0..N {
        vectors[k] = load(simd, columns[k], at);
    }
    vectors
}

#[inline(always)]
fn multiply_in_tiles<S: Simd, const N: usize>(
    simd: S,
    panel: &Panel,
    products: &mut Panel,
    mut upcoming: Prefetch,
) {
    let (lanes, height) = (lanes::<S>(), panel.height());
    for i in (0..panel.cols()).step_by(N) {
        let left = columns::<N>(panel, i, height);
        for j in (i / 4 * 4..panel.cols()).step_by(4) {
            let right = columns::<4>(panel, j, height);
            let mut tile = [[splat(simd, 0.0); 4]; N];
            for step in 0..height / lanes {
                upcoming.step();
                // With few columns, there are more lines to fetch than steps.
                if panel.cols() < 24 {
                    upcoming.step();
                }
                let (a, b) =
                    (vectors(simd, left, step * lanes), vectors(simd, right, step * lanes));
                for (row, a) in tile.iter_mut().zip(a) {
                    for (sum, b) in row.iter_mut().zip(b) {
                        *sum = a.mul_add(b, *sum);
                    }
                }
            }
            for (k, row) in tile.into_iter().enumerate() {
                products.column_mut(i + k)[j..j + 4].copy_from_slice(&totals::<S>(row));
            }
        }
    }
}

/// The sum of each vector's lanes, with fewer shuffles than four separate sums take.
#[inline(always)]
fn totals<S: Simd>([a, b, c, d]: [S::f64s; 4]) -> [f64; 4] {
    let (ab, cd) = (a.unzip_low(b) + a.unzip_high(b), c.unzip_low(d) + c.unzip_high(d));
    if lanes::<S>() == 2 {
        return [ab[0], ab[1], cd[0], cd[1]];
    }
    let mut all = ab.unzip_low(cd) + ab.unzip_high(cd);
    if lanes::<S>() == 8 {
        all = all.unzip_low(all) + all.unzip_high(all);
    }
    [all[0], all[1], all[2], all[3]]
}

/// Adds the products of the columns `high + low`, to about 30 digits.
pub fn add_exact_products(high: &Panel, low: &Panel, sums: &mut DoubleMatrix) {
    dispatch!(high.level, simd => multiply_exactly(simd, high, low, sums))
}

/// Each sum starts from a number larger than it can ever move. Its steps are then exact differences,
/// so one more fused multiply-add recovers what each lost, and the lanes add up without rounding.
#[inline(always)]
fn multiply_exactly<S: Simd>(simd: S, high: &Panel, low: &Panel, sums: &mut DoubleMatrix) {
    let (lanes, height, size) = (lanes::<S>(), high.height(), high.cols());
    let mut bounds = vec![0.0; size + 1];
    for (j, bound) in bounds[..size].iter_mut().enumerate() {
        *bound = power_of_two_above(dot(simd, high.padded(j), high.padded(j)).sqrt());
    }
    for i in (0..size).step_by(2) {
        let left = (columns::<2>(high, i, height), columns::<2>(low, i, height));
        for j in (i..size).step_by(2) {
            let right = (columns::<2>(high, j, height), columns::<2>(low, j, height));
            let mut starts = [splat(simd, 0.0); 4];
            for (k, start) in starts.iter_mut().enumerate() {
                *start = splat(simd, 3.0 * bounds[i + k / 2] * bounds[j + k % 2]);
            }
            let (mut tile, mut errors) = (starts, [splat(simd, 0.0); 4]);
            for step in 0..height / lanes {
                let at = step * lanes;
                let (a, a_low) = (vectors(simd, left.0, at), vectors(simd, left.1, at));
                let (b, b_low) = (vectors(simd, right.0, at), vectors(simd, right.1, at));
                for k in 0..4 {
                    let (a, a_low, b, b_low) = (a[k / 2], a_low[k / 2], b[k % 2], b_low[k % 2]);
                    let sum = a.mul_add_precise(b, tile[k]);
                    let lost = a.mul_add_precise(b, tile[k] - sum);
                    errors[k] += a.mul_add(b_low, a_low.mul_add(b, lost));
                    tile[k] = sum;
                }
            }
            for k in 0..4 {
                tile[k] -= starts[k];
            }
            let (tile, errors) = (totals::<S>(tile), totals::<S>(errors));
            for k in 0..4 {
                let (i, j) = (i + k / 2, j + k % 2);
                if i <= j && j < size {
                    sums.add(i, j, Double::sum_of(tile[k], errors[k]));
                }
            }
        }
    }
}

/// Sets `out[i]` to the dot product of `slopes` with row `i` of `rows` less `origin`. The rows lie one
/// after another and are at least a vector long; read in place, they need no panel.
pub fn row_products(level: Level, rows: &[f64], origin: &[f64], slopes: &[f64], out: &mut [f64]) {
    let mut upcoming = Prefetch::after(Some(rows));
    dispatch!(level, simd => row_products_with(simd, rows, (origin, slopes), out, &mut upcoming))
}

#[inline(always)]
fn row_products_with<S: Simd>(
    simd: S,
    rows: &[f64],
    (origin, slopes): (&[f64], &[f64]),
    out: &mut [f64],
    upcoming: &mut Prefetch,
) {
    let (lanes, width) = (lanes::<S>(), origin.len());
    // A row's last vector ends where the row does, and its lanes that were counted already get no slope.
    let (whole, last) = ((width - 1) / lanes * lanes, width - lanes);
    let last_slopes = S::f64s::from_fn(
        simd,
        #[inline(always)]
        |lane| if last + lane < whole { 0.0 } else { slopes[last + lane] },
    );
    for (group, out) in rows.chunks(4 * width).zip(out.chunks_mut(4)) {
        let (mut four, mut sums) = ([&group[..width]; 4], [splat(simd, 0.0); 4]);
        for (k, row) in four.iter_mut().enumerate() {
            *row = &group[k.min(out.len() - 1) * width..][..width];
        }
        for at in (0..=whole).step_by(lanes) {
            let (at, slopes) =
                if at < whole { (at, load(simd, slopes, at)) } else { (last, last_slopes) };
            for (sum, values) in sums.iter_mut().zip(vectors(simd, four, at)) {
                upcoming.step();
                *sum = (values - load(simd, origin, at)).mul_add(slopes, *sum);
            }
        }
        for (out, total) in out.iter_mut().zip(totals::<S>(sums)) {
            *out = total;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::context::Context;
    use crate::base::matrix::Matrix;

    #[test]
    fn every_width_agrees_with_plain_sums() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (rows, cols) in [(1, 1), (7, 3), (100, 7), (67, 21), (20, 163)] {
            let x = Matrix::from_fn(rows, cols, |_, _| rng.f64() - 0.3);
            for bits in [128, 256, 512] {
                let level = Context::new().vector_bits(bits).simd_level();
                let [mut high, mut low] = [(); 2].map(|()| Panel::new(level, rows, cols));
                high.fill(0, x.view(), &vec![0.0; cols]);
                (0..cols).for_each(|j| low.column_mut(j).fill(1e-18));
                let [mut plain, mut exact] = [(); 2].map(|()| DoubleMatrix::zeros(cols, cols));
                add_products(&high, &mut plain);
                add_exact_products(&high, &low, &mut exact);
                for (i, j) in (0..cols).flat_map(|i| (i..cols).map(move |j| (i, j))) {
                    let entry = |row, j| Double::sum_of(x[(row, j)], 1e-18);
                    let sum: Double = (0..rows).map(|row| entry(row, i) * entry(row, j)).sum();
                    assert!((plain.get(i, j) - sum).high.abs() < 1e-13);
                    assert!((exact.get(i, j) - sum).high.abs() < 1e-28);
                }
            }
        }
    }
}

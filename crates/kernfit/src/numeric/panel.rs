//! Rows laid out for vector code: column after column, aligned, and padded with zeros.
//!
//! With one row in each lane, the same few loops are fast for two columns and for two hundred.

use super::simd::{MAX_LANES, lanes, load, splat, store};
use crate::base::matrix::{Matrix, MatrixView};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use fearless_simd::{Level, dispatch, prelude::*};
use std::cell::RefCell;

/// The most numbers in a buffer that a thread keeps for its next panel.
const MOST_KEPT: usize = 1 << 17;

thread_local! {
    /// Buffers of dropped panels. Fresh memory for each block would cost more than the arithmetic.
    static SPARE: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) };
}

pub struct Panel {
    buffer: Vec<f64>,
    start: usize,
    stride: usize,
    rows: usize,
    cols: usize,
    pub level: Level,
}

impl Panel {
    /// A panel whose entries are still to be written.
    pub fn new(level: Level, rows: usize, cols: usize) -> Self {
        // An odd number of cache lines keeps the columns from competing for one cache set.
        let stride = (rows.div_ceil(MAX_LANES) | 1) * MAX_LANES;
        let length = stride * cols + MAX_LANES;
        let spare = (length <= MOST_KEPT).then(|| SPARE.with_borrow_mut(Vec::pop)).flatten();
        let buffer =
            spare.filter(|spare| spare.len() >= length).unwrap_or_else(|| vec![0.0; length]);
        let start = buffer.as_ptr().align_offset(8 * MAX_LANES).min(MAX_LANES);
        let mut panel = Self { buffer, start, stride, rows, cols, level };
        if !rows.is_multiple_of(MAX_LANES) {
            let last = rows / MAX_LANES * MAX_LANES;
            (0..cols).for_each(|j| panel.padded_mut(j)[last..][..MAX_LANES].fill(0.0));
        }
        panel
    }

    pub fn of(level: Level, source: MatrixView<'_>) -> Self {
        let mut panel = Self::new(level, source.rows(), source.cols());
        panel.fill(0, source, &vec![0.0; source.cols()]);
        panel
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The length of a column with its padding: a whole number of vectors.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.rows.next_multiple_of(MAX_LANES)
    }

    #[inline(always)]
    pub fn get(&self, i: usize, j: usize) -> f64 {
        self.buffer[self.start + j * self.stride + i]
    }

    #[inline(always)]
    pub fn column(&self, j: usize) -> &[f64] {
        &self.padded(j)[..self.rows]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        let rows = self.rows;
        &mut self.padded_mut(j)[..rows]
    }

    #[inline(always)]
    pub fn padded(&self, j: usize) -> &[f64] {
        &self.buffer[self.start + j * self.stride..][..self.height()]
    }

    #[inline(always)]
    fn padded_mut(&mut self, j: usize) -> &mut [f64] {
        let height = self.height();
        &mut self.buffer[self.start + j * self.stride..][..height]
    }

    /// Column `earlier`, and column `j` to change.
    #[inline(always)]
    pub fn column_pair(&mut self, earlier: usize, j: usize) -> (&[f64], &mut [f64]) {
        let (before, from) = self.buffer[self.start..].split_at_mut(j * self.stride);
        (&before[earlier * self.stride..][..self.rows], &mut from[..self.rows])
    }

    /// The first `cols` columns.
    pub fn as_faer(&self, cols: usize) -> MatRef<'_, f64> {
        let entries = &self.buffer[self.start..];
        MatRef::from_column_major_slice_with_stride(entries, self.rows, cols, self.stride)
    }

    pub fn as_faer_mut(&mut self) -> MatMut<'_, f64> {
        let entries = &mut self.buffer[self.start..];
        MatMut::from_column_major_slice_with_stride_mut(entries, self.rows, self.cols, self.stride)
    }

    /// Writes `source`, less `origin` in each row, into the columns from `first` on.
    pub fn fill(&mut self, first: usize, source: MatrixView<'_>, origin: &[f64]) {
        dispatch!(self.level, simd => {
            let dense = source.as_row_major().filter(|_| source.cols() > 1);
            let done = match dense {
                Some(values) => self.transpose(simd, first, values, origin),
                None => 0,
            };
            for (j, &origin) in origin.iter().enumerate().filter(|_| done < source.rows()) {
                let out = self.column_mut(first + j);
                if let Some(values) = source.column_slice(j) {
                    for (out, value) in out.iter_mut().zip(values) {
                        *out = value - origin;
                    }
                } else {
                    for (i, out) in out.iter_mut().enumerate().skip(done) {
                        *out = source.get(i, j) - origin;
                    }
                }
            }
        })
    }

    /// Fills as many rows as whole vectors can be read for, and gives their number.
    #[inline(always)]
    fn transpose<S: Simd>(
        &mut self,
        simd: S,
        first: usize,
        values: &[f64],
        origin: &[f64],
    ) -> usize {
        let (lanes, width, stride) = (lanes::<S>(), origin.len(), self.stride);
        let out = &mut self.buffer[self.start + first * stride..];
        // A row's last vector may run on into the next row; those lanes are not stored.
        let reach = (lanes - 1) * width + width.next_multiple_of(lanes);
        let mut row = 0;
        while row * width + reach <= values.len() && row + lanes <= self.rows {
            let group = &values[row * width..][..reach];
            for (chunk, origin) in origin.chunks(lanes).enumerate() {
                let mut square = [splat(simd, 0.0); MAX_LANES];
                for (i, vector) in square[..lanes].iter_mut().enumerate() {
                    *vector = load(simd, group, i * width + chunk * lanes);
                }
                for _ in 0..lanes.ilog2() {
                    let before = square;
                    for i in 0..lanes / 2 {
                        (square[2 * i], square[2 * i + 1]) =
                            before[i].interleave(before[i + lanes / 2]);
                    }
                }
                for (j, vector) in square[..lanes].iter().enumerate() {
                    if let Some(&origin) = origin.get(j) {
                        store::<S>(*vector - origin, out, (chunk * lanes + j) * stride + row);
                    }
                }
            }
            row += lanes;
        }
        row
    }

    /// Multiplies each row by its entry of `factors`.
    pub fn scale_rows(&mut self, factors: &[f64]) {
        dispatch!(self.level, _ => for j in 0..self.cols {
            for (value, factor) in self.column_mut(j).iter_mut().zip(factors) {
                *value *= factor;
            }
        })
    }

    /// Sets `out[i]` to row `i` times `coefficients`, which may stop short of the last columns.
    pub fn combine(&self, coefficients: &[f64], out: &mut [f64]) {
        dispatch!(self.level, simd => self.combine_with(simd, coefficients, &mut out[..self.rows]))
    }

    #[inline(always)]
    fn combine_with<S: Simd>(&self, simd: S, coefficients: &[f64], out: &mut [f64]) {
        const VECTORS: usize = 8;
        let (lanes, mut at) = (lanes::<S>(), 0);
        while at + VECTORS * lanes <= out.len() {
            let sums = self.combined::<S, VECTORS>(simd, coefficients, at);
            for (k, sum) in sums.into_iter().enumerate() {
                store::<S>(sum, out, at + k * lanes);
            }
            at += VECTORS * lanes;
        }
        for (k, out) in out[at..].chunks_mut(lanes).enumerate() {
            let [sum] = self.combined::<S, 1>(simd, coefficients, at + k * lanes);
            out.copy_from_slice(&sum.as_slice()[..out.len()]);
        }
    }

    #[inline(always)]
    fn combined<S: Simd, const N: usize>(
        &self,
        simd: S,
        coefficients: &[f64],
        at: usize,
    ) -> [S::f64s; N] {
        let mut sums = [splat(simd, 0.0); N];
        // The first column is the constant, whose part is often much the largest: it is added last.
        for (j, &coefficient) in coefficients.iter().enumerate().rev() {
            let values = &self.buffer[self.start + j * self.stride + at..][..N * lanes::<S>()];
            for (k, sum) in sums.iter_mut().enumerate() {
                *sum = load(simd, values, k * lanes::<S>()).mul_add(splat(simd, coefficient), *sum);
            }
        }
        sums
    }

    /// Adds to each entry of `sums` the dot product of its column with `values`.
    pub fn add_dots(&self, values: &[f64], sums: &mut [f64]) {
        dispatch!(self.level, simd => for (j, sum) in sums.iter_mut().enumerate() {
            *sum += dot(simd, self.column(j), values);
        })
    }

    /// A column for each row of `map`: the combination of this panel's columns that the row gives.
    pub fn mapped(&self, map: &Matrix) -> Self {
        self.mapped_with_room(map, 0)
    }

    /// [`mapped`](Self::mapped), with `extra` more columns that are still to be written.
    pub fn mapped_with_room(&self, map: &Matrix, extra: usize) -> Self {
        let mut out = Self::new(self.level, self.rows, map.rows() + extra);
        matmul(
            out.as_faer_mut().subcols_mut(0, map.rows()),
            Accum::Replace,
            self.as_faer(map.cols()),
            MatRef::from_column_major_slice(map.as_slice(), map.cols(), map.rows()),
            1.0,
            Par::Seq,
        );
        out
    }

    /// The sum of squares of each row.
    pub fn row_squares(&self) -> Vec<f64> {
        self.row_squares_of(self.cols)
    }

    /// The sum of squares of each row's first `cols` entries.
    pub fn row_squares_of(&self, cols: usize) -> Vec<f64> {
        let mut sums = vec![0.0; self.rows];
        dispatch!(self.level, _ => for j in 0..cols {
            for (sum, value) in sums.iter_mut().zip(self.column(j)) {
                *sum += value * value;
            }
        });
        sums
    }
}

impl Drop for Panel {
    fn drop(&mut self) {
        if self.buffer.len() <= MOST_KEPT {
            SPARE.with_borrow_mut(|spare| {
                if spare.len() < 8 {
                    spare.push(std::mem::take(&mut self.buffer));
                }
            });
        }
    }
}

/// The dot product of `a` with as much of `b`.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let (lanes, b, mut at) = (lanes::<S>(), &b[..a.len()], 0);
    let mut sums = [splat(simd, 0.0); 4];
    while at + 4 * lanes <= a.len() {
        let (a, b) = (&a[at..][..4 * lanes], &b[at..][..4 * lanes]);
        for (k, sum) in sums.iter_mut().enumerate() {
            *sum = load(simd, a, k * lanes).mul_add(load(simd, b, k * lanes), *sum);
        }
        at += 4 * lanes;
    }
    while at + lanes <= a.len() {
        sums[0] = load(simd, a, at).mul_add(load(simd, b, at), sums[0]);
        at += lanes;
    }
    let mut total = ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum();
    for (a, b) in a[at..].iter().zip(&b[at..]) {
        total += a * b;
    }
    total
}

//! A distance kernel's matrix in an eighth of the space, for products that are bound by memory.
//!
//! Only the lower triangle is kept, in 32-bit fixed point. Entries lie between 0 and 1, so each is right
//! to 2e-10: hundreds of times better than in single precision, for the same traffic.

use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::engine::gram::Gram;
use crate::numeric::lanes::{LANES, Lane, all, get};
use fearless_simd::{dispatch, prelude::*};
use std::ops::Range;

/// The rows in a strip.
pub const STRIP: usize = 256;

/// The rows that are multiplied at a time, and lie interleaved.
const ROWS: usize = 4;

/// The steps between 0 and 1. Adding `ROUNDER` leaves the nearest whole number in the low bits.
const STEPS: f64 = (i32::MAX - 1) as f64;
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// The most that an entry is off by.
pub const ENTRY_ERROR: f64 = 0.5 / STEPS;

/// Consecutive rows, from the first column to the end of their own square.
struct Strip {
    rows: Range<usize>,
    /// For each few rows, for each eight columns, each row's entries.
    tiles: Vec<[[i32; LANES]; ROWS]>,
    /// For each earlier column, the sum of the fourth powers of its entries: how near it is to the strip.
    nearness: Vec<f64>,
}

pub struct StoredKernel {
    strips: Vec<Strip>,
    size: usize,
}

impl StoredKernel {
    /// `gram` is of the rows `x`. Unless it is `for_products`, it only knows which rows are neighbours.
    pub fn new(
        gram: &Gram,
        x: MatrixView<'_>,
        for_products: bool,
        context: &Context,
    ) -> Result<Self> {
        // The longest first, so that threads finish together.
        let longest_first = ranges(x.rows(), STRIP).collect::<Vec<_>>().into_iter().rev().collect();
        let mut strips = context.map_items(longest_first, |rows| {
            Ok(Strip::new(gram, x, rows, for_products, context))
        })?;
        strips.reverse();
        Ok(Self { strips, size: x.rows() })
    }

    /// The `count` earlier rows that are nearest to those of strip `strip`.
    pub fn neighbours(&self, strip: usize, count: usize) -> Vec<usize> {
        let nearness = &self.strips[strip].nearness;
        let mut rows: Vec<usize> = (0..self.strips[strip].rows.start).collect();
        if rows.len() > count {
            rows.select_nth_unstable_by(count, |&a, &b| nearness[b].total_cmp(&nearness[a]));
            rows.truncate(count);
        }
        rows
    }

    pub fn times(&self, vector: &[f64], context: &Context) -> Result<Vec<f64>> {
        let mut scaled: Vec<f64> = vector.iter().map(|entry| entry / STEPS).collect();
        scaled.resize(self.size.next_multiple_of(LANES), 0.0);
        let longest_first = self.strips.iter().rev().collect();
        let parts =
            context.map_items(longest_first, |strip: &Strip| Ok(strip.times(&scaled, context)))?;
        let mut product = vec![0.0; self.size];
        for part in parts {
            product.iter_mut().zip(part.as_flattened()).for_each(|(sum, part)| *sum += part);
        }
        Ok(product)
    }
}

impl Strip {
    fn new(
        gram: &Gram,
        x: MatrixView<'_>,
        rows: Range<usize>,
        keep: bool,
        context: &Context,
    ) -> Self {
        let width = rows.end.div_ceil(LANES);
        // Entries that are not kept all go to one row of tiles.
        let stride = if keep { width } else { 0 };
        let mut tiles = vec![[[0; LANES]; ROWS]; (rows.len() - 1) / ROWS * stride + width];
        let (mut nearness, level) = (vec![0.0; width * LANES], context.simd_level());
        gram.visit(context, x.row_range(rows.clone()), 0..rows.end, &mut |row, first, values| {
            let (tiles, nearness) = (&mut tiles[row / ROWS * stride + first / LANES..], &mut nearness[first..]);
            let (whole, rest) = values.as_chunks::<LANES>();
            let fixed = |value: f64| (value * STEPS + ROUNDER).to_bits() as i32;
            if !rest.is_empty() {
                let last = &mut tiles[whole.len()][row % ROWS];
                last.iter_mut().zip(rest).for_each(|(out, &value)| *out = fixed(value));
            }
            dispatch!(level, simd => {
                for ((lane, tile), near) in whole.iter().zip(tiles).zip(nearness.as_chunks_mut::<LANES>().0) {
                    let square = get(simd, lane) * get(simd, lane);
                    square.mul_add(square, get(simd, near)).store_array(near);
                    for (out, &value) in tile[row % ROWS].iter_mut().zip(lane) {
                        *out = fixed(value);
                    }
                }
            });
        });
        Self { rows, tiles, nearness }
    }

    /// What the strip and its mirror image add to the product. Each entry is read once for both.
    fn times(&self, vector: &[f64], context: &Context) -> Vec<Lane> {
        let (width, earlier) = (self.rows.end.div_ceil(LANES), self.rows.start / LANES);
        let mut product = vec![[0.0; LANES]; width];
        let lanes = &vector.as_chunks::<LANES>().0[..width];
        dispatch!(context.simd_level(), simd => {
            for (tiles, first) in self.tiles.chunks_exact(width).zip(self.rows.clone().step_by(ROWS)) {
                let own = &vector[first..first + ROWS];
                let mut sums = [all(simd, 0.0); ROWS];
                for (column, ((tile, lane), out)) in tiles.iter().zip(lanes).zip(&mut product).enumerate() {
                    let (lane, mut mirrored) = (get(simd, lane), get(simd, out));
                    for row in 0..ROWS {
                        let mut entries = [0.0; LANES];
                        for (entry, &fixed) in entries.iter_mut().zip(&tile[row]) {
                            *entry = f64::from(fixed);
                        }
                        sums[row] = get(simd, &entries).mul_add(lane, sums[row]);
                        mirrored = get(simd, &entries).mul_add(own[row], mirrored);
                    }
                    // The strip's own square is stored whole, so it has no mirror image.
                    if column < earlier {
                        mirrored.store_array(out);
                    }
                }
                for (row, sum) in sums.into_iter().enumerate() {
                    product.as_flattened_mut()[first + row] = sum.reduce_sum();
                }
            }
        });
        product
    }
}

//! Boxes that are cubes in bandwidths and halve from level to level, and sorting points into them.
//!
//! Corners and widths have few bits in the columns' own units, so every centre is exact whatever the
//! offset, and boxes the same number of steps apart are the same distance apart.

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::numeric::distinct::group_by_key;
use crate::numeric::moments::Moments;
use std::ops::Range;

/// A point, with 0 for the columns that it lacks.
pub type Place = [f64; 3];

/// Runs of this many points or fewer are left unsorted.
const UNSORTED: usize = 8;

/// Queries this many bandwidths beyond the rows are still served.
const MARGIN: f64 = 64.0;

/// Points this many bandwidths from the bulk are left out, or there would be no bits for small boxes.
const FARTHEST: f64 = (1 << 28) as f64;

#[derive(Debug, Clone, Copy)]
struct Axis {
    origin: f64,
    length: f64,
    /// The finest boxes in a unit of the column.
    density: f64,
    /// The queries between these have every row in reach on the lattice.
    served: (f64, f64),
}

#[derive(Debug, Clone, Copy)]
pub struct Level {
    /// In the columns' own units.
    pub widths: Place,
    /// Half of those in bandwidths, with room for a point that rounding put just outside its box.
    pub radii: Place,
}

/// One box.
#[derive(Debug, Clone, Copy)]
pub struct Cube {
    pub level: usize,
    pub centre: Place,
}

#[derive(Debug)]
pub struct Lattice {
    axes: Vec<Axis>,
    pub factors: Place,
    /// From the one box that holds everything down to the finest.
    pub levels: Vec<Level>,
}

impl Lattice {
    /// A lattice over the rows `x`, or `None` if floating point cannot resolve a bandwidth there. Boxes
    /// hug the `snug` columns, where a polynomial's terms are small and must stay accurate.
    pub fn over(
        x: MatrixView<'_>,
        columns: &[Moments],
        factors: &[f64],
        snug: impl Fn(usize) -> bool,
    ) -> Option<Self> {
        let mut axes: Vec<Axis> = (0..x.cols())
            .map(|j| Axis::over(x.column(j), &columns[j], 1.0 / factors[j], snug(j)))
            .collect();
        let units: Vec<f64> = factors.iter().map(|factor| with_few_bits(1.0 / factor)).collect();
        let doublings = |size: fn(&Axis) -> f64| {
            let each =
                axes.iter().zip(&units).map(|(axis, unit)| (size(axis) / unit).log2().ceil());
            each.fold(f64::MIN, f64::max)
        };
        let top = doublings(|axis| axis.length);
        let finest = doublings(|axis| axis.origin.abs().max(axis.origin + axis.length)) - 40.0;
        if !(finest <= -3.0 && (1.0..=50.0).contains(&(top - finest))) {
            return None;
        }
        for (axis, unit) in axes.iter_mut().zip(&units) {
            axis.density = 1.0 / (unit * finest.exp2());
        }
        let factors = place(factors.len(), |j| factors[j]);
        let level = |doublings: i32| {
            let widths =
                place(axes.len(), |j| (units[j] * 2f64.powi(doublings)).min(axes[j].length));
            Level { widths, radii: place(axes.len(), |j| 0.5005 * widths[j] * factors[j]) }
        };
        let levels = (finest as i32..=top as i32).rev().map(level).collect();
        let sound = axes.iter().all(|axis| axis.density.is_normal() && axis.length.is_normal());
        sound.then_some(Self { axes, factors, levels })
    }

    pub fn depth(&self) -> usize {
        self.levels.len() - 1
    }

    /// Whether every row within reach of `query` is on the lattice.
    pub fn serves(&self, query: &Place) -> bool {
        self.axes
            .iter()
            .zip(query)
            .all(|(axis, value)| (axis.served.0..axis.served.1).contains(value))
    }

    /// The `rows` of `x` that lie on the lattice, in its order. `queries` must lie well within it.
    pub fn sorted(
        &self,
        x: MatrixView<'_>,
        rows: impl Iterator<Item = usize>,
        queries: bool,
        context: &Context,
    ) -> Result<Vec<u32>> {
        let holds = |row: usize, j: usize| {
            let axis = &self.axes[j];
            let (low, high) =
                if queries { axis.served } else { (axis.origin, axis.origin + axis.length) };
            (low..high).contains(&x.get(row, j))
        };
        let kept = rows.filter(|&row| (0..x.cols()).all(|j| holds(row, j)));
        let mut order: Vec<u32> = kept.map(|row| row as u32).collect();
        let task_rows = (order.len() / 32).max(4096);
        let mut runs = vec![(&mut order[..], 0)];
        while !runs.is_empty() {
            let larger = context.map_items(runs, |run| {
                let (mut waiting, mut larger) = (vec![run], Vec::new());
                let is_small = waiting[0].0.len() <= task_rows;
                while let Some((rows, level)) = waiting.pop() {
                    self.sort_a_step(
                        x,
                        rows,
                        level,
                        if is_small { &mut waiting } else { &mut larger },
                    );
                }
                Ok(larger)
            })?;
            runs = larger.into_iter().flatten().collect();
        }
        Ok(order)
    }

    /// Sorts the rows of one box of `level` by a few more levels, and lists the runs left to sort.
    fn sort_a_step<'a>(
        &self,
        x: MatrixView<'_>,
        mut rows: &'a mut [u32],
        level: usize,
        runs: &mut Vec<(&'a mut [u32], usize)>,
    ) {
        let cols = self.axes.len();
        let bits = |row: u32| place(cols, |j| x.get(row as usize, j)).map(f64::to_bits);
        if rows.windows(2).all(|pair| bits(pair[0]) == bits(pair[1])) {
            return;
        }
        if level == self.depth() {
            // Equal rows come together, to be merged.
            return rows.sort_by_key(|&row| bits(row));
        }
        let steps = (rows.len().ilog2() as usize - 1).clamp(cols, 12) / cols;
        let steps = steps.min(self.depth() - level);
        let keys: Vec<u32> = match cols {
            1 => rows.iter().map(|&row| self.key::<1>(x, row, level, steps)).collect(),
            2 => rows.iter().map(|&row| self.key::<2>(x, row, level, steps)).collect(),
            _ => rows.iter().map(|&row| self.key::<3>(x, row, level, steps)).collect(),
        };
        let (mut moved, starts) = group_by_key(&keys, 1 << (steps * cols));
        moved.iter_mut().for_each(|position| *position = rows[*position as usize]);
        rows.copy_from_slice(&moved);
        for ends in starts.windows(2) {
            let run = rows.split_off_mut(..(ends[1] - ends[0]) as usize).unwrap_or_default();
            if run.len() > UNSORTED {
                runs.push((run, level + steps));
            }
        }
    }

    /// Which box holds `row`, of those `steps` levels below its box of `level`. Bits are interleaved,
    /// so sorting by this sorts by the levels between too.
    #[inline(always)]
    fn key<const COLS: usize>(
        &self,
        x: MatrixView<'_>,
        row: u32,
        level: usize,
        steps: usize,
    ) -> u32 {
        let spread = const { &spread(COLS) };
        (0..COLS).fold(0, |key, j| {
            let index =
                self.index(j, x.get(row as usize, j), level + steps) as u32 & ((1 << steps) - 1);
            key << 1 | if COLS == 1 { index } else { spread[index as usize % 64] }
        })
    }

    #[inline(always)]
    fn index(&self, col: usize, value: f64, level: usize) -> i64 {
        ((value - self.axes[col].origin) * self.axes[col].density) as i64 >> (self.depth() - level)
    }

    /// The box of `level` that holds `point`.
    pub fn cube(&self, point: Place, level: usize) -> Cube {
        let centre = |j: usize| {
            (self.index(j, point[j], level) as f64 + 0.5) * self.levels[level].widths[j]
                + self.axes[j].origin
        };
        Cube { level, centre: place(self.axes.len(), centre) }
    }

    /// Parts the sorted `points` of a box among the boxes of `level`, the next one down. `at` gives
    /// their places. A box may come twice if the points are few.
    pub fn children(
        &self,
        mut points: Range<usize>,
        level: usize,
        at: impl Fn(usize) -> Place,
    ) -> impl Iterator<Item = (Cube, Range<usize>)> {
        let sorted = points.len() > UNSORTED;
        std::iter::from_fn(move || {
            let first = points.next()?;
            let cube = self.cube(at(first), level);
            let mut unknown = points.clone();
            while !unknown.is_empty() {
                let probe = unknown.start + if sorted { unknown.len() / 2 } else { 0 };
                if self.cube(at(probe), level).centre == cube.centre {
                    unknown.start = probe + 1;
                } else {
                    unknown.end = probe;
                }
            }
            points.start = unknown.start;
            Some((cube, first..points.start))
        })
    }

    /// The least and the greatest squared distance, in bandwidths, between `cube` and the box about
    /// `centre` with `radii`.
    #[inline(always)]
    pub fn distances(&self, cube: &Cube, centre: &Place, radii: &Place) -> [f64; 2] {
        let (mut least, mut greatest) = (0.0, 0.0);
        for j in 0..3 {
            let apart = ((cube.centre[j] - centre[j]) * self.factors[j]).abs();
            let both = self.levels[cube.level].radii[j] + radii[j];
            let gap = if apart > both { apart - both } else { 0.0 };
            least += gap * gap;
            greatest += (apart + both) * (apart + both);
        }
        [least, greatest]
    }
}

impl Axis {
    fn over(values: MatrixView<'_>, column: &Moments, bandwidth: f64, snug: bool) -> Self {
        let mut sample: Vec<f64> = (0..63).map(|i| values.get(i * values.rows() / 63, 0)).collect();
        let median = *sample.select_nth_unstable_by(31, f64::total_cmp).1;
        let margin = if snug { column.range() / 8.0 } else { MARGIN * bandwidth };
        let served = (
            column.min.max(median - FARTHEST * bandwidth) - margin,
            column.max.min(median + FARTHEST * bandwidth) + margin,
        );
        // Where rows are left out, the lattice goes on until they have no similarity.
        let beyond = |cut_short: bool| if cut_short { 512.0 * bandwidth } else { margin / 16.0 };
        let (low, high) =
            (served.0 - beyond(served.0 > column.min), served.1 + beyond(served.1 < column.max));
        let grain = ((high - low).log2().floor() - 6.0).exp2();
        let origin = (low / grain).floor() * grain;
        Self { origin, length: (high / grain).ceil() * grain - origin, density: 0.0, served }
    }
}

#[inline(always)]
pub fn place(cols: usize, value: impl Fn(usize) -> f64) -> Place {
    std::array::from_fn(|j| if j < cols { value(j) } else { 0.0 })
}

/// `value` cut to seven significant bits.
fn with_few_bits(value: f64) -> f64 {
    f64::from_bits(value.to_bits() >> 46 << 46)
}

/// Each number below 64 with its bits moved `cols` places apart.
const fn spread(cols: usize) -> [u32; 64] {
    let (mut table, mut number) = ([0; 64], 1);
    while number < 64 {
        table[number] = table[number / 2] << cols | (number % 2) as u32;
        number += 1;
    }
    table
}

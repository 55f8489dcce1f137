//! Values on a grid, as areas: contours of a function, and the density of many points.

use super::picture::{Point, Rect, path};
use std::fmt::Write;

/// A function's values at evenly spaced nodes, in rows from the bottom of a panel to its top.
pub struct Field {
    pub columns: usize,
    pub values: Vec<f64>,
}

impl Field {
    /// Path data for the part of `area` where the function is at least `level`, by marching squares.
    pub fn at_least(&self, level: f64, area: Rect) -> String {
        let (across, up) = (self.columns - 1, self.values.len() / self.columns - 1);
        let node = |(i, j): (usize, usize)| {
            let x = area.x + area.width * i as f64 / across as f64;
            let y = area.bottom() - area.height * j as f64 / up as f64;
            ((x, y), self.values[j * self.columns + i] - level)
        };
        let mut data = String::new();
        for j in 0..up {
            let corners = |from, to| [(from, j), (to, j), (to, j + 1), (from, j + 1)].map(node);
            let is_whole = |i: usize| corners(i, i + 1).iter().all(|corner| corner.1 >= 0.0);
            let mut start = 0;
            while start < across {
                // Whole cells in a row are joined, which keeps the file small.
                let end = (start..across).find(|&i| !is_whole(i)).unwrap_or(across).max(start + 1);
                let outline = cut(corners(start, end));
                if !outline.is_empty() {
                    data += &path(outline);
                    data.push('Z');
                }
                start = end;
            }
        }
        data
    }
}

/// The part of a cell that is not below zero, given each corner's place and height.
fn cut(corners: [(Point, f64); 4]) -> Vec<Point> {
    let mut outline = Vec::new();
    for k in 0..4 {
        let ((from, here), (to, there)) = (corners[k], corners[(k + 1) % 4]);
        if here >= 0.0 {
            outline.push(from);
        }
        let share = here / (here - there);
        if (here >= 0.0) != (there >= 0.0) && share.is_finite() {
            outline.push((from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1)));
        }
    }
    outline
}

/// The side of a density's cells, in pixels.
pub const CELL: usize = 4;

/// The number of shades in a density.
const SHADES: usize = 8;

/// For each shade, its opacity and lines of width [`CELL`] over its cells. Shades go by the logarithm of
/// the weight, whose mean for a point is 1, so that a lone outlier still shows.
pub fn density(points: impl Iterator<Item = (Point, f64)>, area: Rect) -> Vec<(f64, String)> {
    let [across, down] = [area.width, area.height].map(|pixels| pixels as usize / CELL + 1);
    let mut counts = vec![0.0; across * down];
    for ((x, y), weight) in points {
        counts[(y - area.y) as usize / CELL * across + (x - area.x) as usize / CELL] += weight;
    }
    let top = (counts.iter().copied().fold(0.0, f64::max) + 1.0).ln();
    let shade = |count: f64| (count > 0.0).then(|| (count.ln() / top * SHADES as f64) as usize);
    let shades: Vec<Option<usize>> = counts.into_iter().map(shade).collect();
    let mut lines = vec![String::new(); SHADES];
    for (j, row) in shades.chunks(across).enumerate() {
        let (mut x, y) = (area.x as usize, area.y as usize + j * CELL + CELL / 2);
        for run in row.chunk_by(|a, b| a == b) {
            if let Some(shade) = run[0] {
                let _ = write!(lines[shade], "M{x} {y}h{}", run.len() * CELL);
            }
            x += run.len() * CELL;
        }
    }
    lines.into_iter().enumerate().map(|(shade, data)| (0.26 + 0.09 * shade as f64, data)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contour_crosses_where_the_function_does() {
        let field = Field { columns: 4, values: [0.0, 1.0, 2.0, 3.0].repeat(2) };
        let area = Rect { x: 0.0, y: 0.0, width: 30.0, height: 10.0 };
        assert_eq!(field.at_least(0.75, area), "M7.5 10L10 10L10 0L7.5 0ZM10 10L30 10L30 0L10 0Z");
        assert_eq!(field.at_least(4.0, area), "");
    }
}

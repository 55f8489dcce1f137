//! Seeded data of the shapes that break fast paths.

use crate::support::normal;
use kernfit::Matrix;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    Gaussian,
    /// Tight clusters, far from one another and from the origin.
    Clustered,
    HeavyTailed,
    Gridded,
    /// A few dozen distinct rows.
    Duplicated,
    /// Near a plane, whatever the number of columns.
    Flat,
}

pub const SHAPES: [Shape; 6] = [
    Shape::Gaussian,
    Shape::Clustered,
    Shape::HeavyTailed,
    Shape::Gridded,
    Shape::Duplicated,
    Shape::Flat,
];

impl Shape {
    /// Rows with a spread of about 1. Different seeds draw from the same clusters, lattice or plane.
    pub fn draw(self, rows: usize, cols: usize, seed: u64) -> Matrix {
        let anchors = crate::support::normal_matrix(40, cols, 99);
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut anchor, mut plane) = (0, (0.0, 0.0));
        Matrix::from_fn(rows, cols, |_, j| {
            if j == 0 {
                (anchor, plane) = (rng.usize(..40), (normal(&mut rng), normal(&mut rng)));
            }
            match self {
                Self::Gaussian => normal(&mut rng),
                Self::Clustered => {
                    1e6 + anchors[(anchor % 5, j)]
                        + normal(&mut rng) * 10f64.powi(-(anchor as i32 % 5) - 1)
                }
                Self::HeavyTailed => normal(&mut rng) / normal(&mut rng),
                Self::Gridded => f64::from(rng.i32(-8..=8)) / 4.0,
                Self::Duplicated => anchors[(anchor, j)],
                Self::Flat => {
                    plane.0 * anchors[(0, j)] + plane.1 * anchors[(1, j)] + 0.01 * normal(&mut rng)
                }
            }
        })
    }
}

/// A noisy target with a range of about 3.
pub fn target(x: &Matrix, seed: u64) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..x.rows()).map(|i| x.row(i).iter().sum::<f64>().sin() + rng.f64()).collect()
}

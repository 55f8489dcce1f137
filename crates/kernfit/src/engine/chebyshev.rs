//! Polynomial interpolation on a grid of Chebyshev points over a box, in up to three columns.

/// The grid's points along each column, for one, two and three columns.
pub const ORDERS: [usize; 3] = [32, 16, 12];

/// The last axis varies fastest among its points.
#[derive(Debug)]
pub struct Chebyshev {
    axes: Vec<Axis>,
}

impl Chebyshev {
    /// The grid between the lower and upper `bounds` of each column; `None` if the box is too thin.
    pub fn over(bounds: impl ExactSizeIterator<Item = (f64, f64)>) -> Option<Self> {
        let order = ORDERS[bounds.len() - 1];
        Some(Self { axes: bounds.map(|ends| Axis::between(ends, order)).collect::<Option<_>>()? })
    }

    pub fn size(&self) -> usize {
        self.axes.iter().map(|axis| axis.nodes.len()).product()
    }

    /// Writes the coordinates of the grid's point `point`.
    pub fn position(&self, mut point: usize, out: &mut [f64]) {
        for (out, axis) in out.iter_mut().zip(&self.axes).rev() {
            *out = axis.nodes[point % axis.nodes.len()];
            point /= axis.nodes.len();
        }
    }

    /// Writes each grid point's Lagrange polynomial at the place whose coordinates are `at(column)`.
    pub fn shares(&self, at: impl Fn(usize) -> f64, shares: &mut [f64]) {
        let (mut basis, mut filled) = ([0.0; ORDERS[0]], 1);
        shares[0] = 1.0;
        for (col, axis) in self.axes.iter().enumerate() {
            let basis = &mut basis[..axis.nodes.len()];
            axis.lagrange(at(col), basis);
            for outer in (0..filled).rev() {
                let share = shares[outer];
                shares[outer * basis.len()..]
                    .iter_mut()
                    .zip(&*basis)
                    .for_each(|(out, basis)| *out = share * basis);
            }
            filled *= basis.len();
        }
    }
}

#[derive(Debug)]
struct Axis {
    nodes: Vec<f64>,
    /// The barycentric weights of the nodes as they were rounded, so that an offset costs no accuracy.
    weights: Vec<f64>,
    half_width: f64,
}

impl Axis {
    /// `None` if floating point has too few values between the ends to place the nodes well.
    fn between((low, high): (f64, f64), order: usize) -> Option<Self> {
        let (centre, half_width) = (low.midpoint(high), (high - low) / 2.0);
        if low == high {
            return Some(Self { nodes: vec![low], weights: vec![1.0], half_width: 1.0 });
        }
        let node = |i: usize| {
            (centre - half_width * (std::f64::consts::PI * i as f64 / (order - 1) as f64).cos())
                .clamp(low, high)
        };
        let nodes: Vec<f64> = (0..order).map(node).collect();
        let weight = |i: usize| {
            1.0 / (0..order)
                .filter(|&other| other != i)
                .map(|other| (nodes[i] - nodes[other]) / half_width)
                .product::<f64>()
        };
        let weights = (0..order).map(weight).collect();
        (half_width > 1e-12 * centre.abs() + 1e-200).then_some(Self { nodes, weights, half_width })
    }

    /// The Lagrange polynomials at `value`, by the barycentric formula.
    fn lagrange(&self, value: f64, basis: &mut [f64]) {
        let terms = basis.iter_mut().zip(&self.nodes).zip(&self.weights);
        terms.for_each(|((term, node), weight)| *term = weight * self.half_width / (value - node));
        let scale = 1.0 / basis.iter().sum::<f64>();
        if scale.is_normal() {
            basis.iter_mut().for_each(|term| *term *= scale);
        } else {
            // The value is on a node.
            basis.iter_mut().for_each(|term| *term = f64::from(term.is_infinite()));
        }
    }
}

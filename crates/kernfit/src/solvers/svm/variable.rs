//! One coefficient of the dual problem, and the conditions for an optimum.

/// Stands for infinity in a price, so that sums of prices are never NaN.
pub const NEVER: f64 = 1e300;

/// A coefficient and its bounds, between which lies 0.
#[derive(Debug, Clone, Copy)]
pub struct Variable {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Variable {
    /// Whether it is on neither a bound nor the kink at 0.
    #[inline]
    pub fn is_free(&self) -> bool {
        (self.value != 0.0) & (self.value > self.lower) & (self.value < self.upper)
    }

    /// Its residual plus this is the rate at which the objective falls as it rises.
    #[inline(always)]
    pub fn rise_price(&self, epsilon: f64) -> f64 {
        let price = if self.value < 0.0 { epsilon } else { -epsilon };
        if self.value < self.upper { price } else { -NEVER }
    }

    /// Its residual plus this is the rate at which the objective rises as it falls.
    #[inline(always)]
    pub fn fall_price(&self, epsilon: f64) -> f64 {
        let price = if self.value > 0.0 { -epsilon } else { epsilon };
        if self.value > self.lower { price } else { NEVER }
    }

    /// The next kink or bound above it.
    #[inline(always)]
    pub fn ceiling(&self) -> f64 {
        if self.value < 0.0 { 0.0 } else { self.upper }
    }

    /// The next kink or bound below it.
    #[inline(always)]
    pub fn floor(&self) -> f64 {
        if self.value > 0.0 { 0.0 } else { self.lower }
    }
}

/// The best rate for raising a coefficient, and the best for lowering one. At an optimum no exchange
/// between two pays, so `rise <= fall`, and the intercept lies between them.
#[derive(Debug, Clone, Copy)]
pub struct Extremes {
    pub rise: f64,
    pub fall: f64,
}

impl Extremes {
    /// Over variables with their residuals.
    pub fn of<'a>(variables: impl Iterator<Item = (&'a Variable, f64)>, epsilon: f64) -> Self {
        variables.fold(Self { rise: -NEVER, fall: NEVER }, |best, (variable, residual)| {
            let rise = residual + variable.rise_price(epsilon);
            let fall = residual + variable.fall_price(epsilon);
            Self {
                rise: if rise > best.rise { rise } else { best.rise },
                fall: if fall < best.fall { fall } else { best.fall },
            }
        })
    }

    /// How far the conditions are violated, in the residuals' units.
    pub fn gap(self) -> f64 {
        self.rise - self.fall
    }

    pub fn middle(self) -> f64 {
        self.rise.midpoint(self.fall)
    }
}

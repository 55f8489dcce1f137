//! The weighted median.

/// The median of `(value, weight)` pairs, which it reorders. Where the weight divides evenly between
/// two values it is their midpoint, so a weight of 2 counts as the value twice.
pub fn weighted_median(items: &mut [(f64, f64)]) -> f64 {
    items.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = items.iter().map(|item| item.1).sum();
    // Shares such as thirds add up to a half only to rounding.
    let slack = total * 1e-12;
    let first_past = |threshold: f64| {
        let mut below = 0.0;
        let found = items.iter().find(|item| {
            below += item.1;
            below > threshold
        });
        found.map_or(f64::NAN, |item| item.0)
    };
    first_past(total / 2.0 - slack).midpoint(first_past(total / 2.0 + slack))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_count_as_repeats() {
        assert_eq!(weighted_median(&mut [(3.0, 1.0), (1.0, 1.0), (9.0, 1.0)]), 3.0);
        assert_eq!(weighted_median(&mut [(3.0, 1.0), (1.0, 2.0), (9.0, 1.0)]), 2.0);
        assert_eq!(weighted_median(&mut [(3.0, 0.1), (1.0, 0.2), (9.0, 0.3)]), 6.0);
    }
}

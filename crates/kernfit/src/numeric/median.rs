//! The weighted median.

/// The median of `(value, weight)` pairs, which it reorders. Where the weight divides evenly between
/// two values it is their midpoint, so a weight of 2 counts as the value twice.
pub fn weighted_median(items: &mut [(f64, f64)]) -> f64 {
    items.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    median_of_sorted(items.iter().copied())
}

/// The [`weighted_median`] of pairs that are sorted by value.
pub fn median_of_sorted(items: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    median_by(items.clone().map(|item| item.1).sum(), |threshold| {
        let mut below = 0.0;
        let found = items.clone().find(|item| {
            below += item.1;
            below > threshold
        });
        found.map_or(f64::NAN, |item| item.0)
    })
}

/// The median, given the least value up to which the weight exceeds any threshold.
pub fn median_by(total_weight: f64, first_past: impl Fn(f64) -> f64) -> f64 {
    // Shares such as thirds add up to a half only to rounding.
    let slack = total_weight * 1e-12;
    first_past(total_weight / 2.0 - slack).midpoint(first_past(total_weight / 2.0 + slack))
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

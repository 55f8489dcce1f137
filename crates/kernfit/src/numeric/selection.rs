//! Finding where a running total of weights reaches a target, without sorting.

/// Reorders `items` so that the one returned is where the sum of their `weight`s, by rising `key`, first
/// reaches `target`, with those that it passed before it. `None` if they weigh less. Costs O(n).
pub fn select_by_weight<T>(
    items: &mut [T],
    mut target: f64,
    key: impl Fn(&T) -> f64,
    weight: impl Fn(&T) -> f64,
) -> Option<usize> {
    let (mut start, mut end) = (0, items.len());
    while start < end {
        let middle = start + (end - start) / 2;
        items[start..end].select_nth_unstable_by(middle - start, |a, b| key(a).total_cmp(&key(b)));
        let below: f64 = items[start..middle].iter().map(&weight).sum();
        if below >= target && middle > start {
            end = middle;
        } else if below + weight(&items[middle]) >= target {
            return Some(middle);
        } else {
            target -= below + weight(&items[middle]);
            start = middle + 1;
        }
    }
    // Short of the end, only rounding can have kept the sum from the target.
    (end < items.len()).then(|| end - 1)
}

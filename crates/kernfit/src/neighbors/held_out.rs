//! What leave-one-out leaves out: a row, or a row with its copies.

use super::samples::Samples;
use super::sites::Sites;
use crate::numeric::distinct::Distinct;

/// Equal rows that are held out together.
#[derive(Debug, Clone, Copy)]
pub struct HeldOut {
    pub site: u32,
    /// The first of the rows.
    pub row: u32,
    pub count: u32,
    pub weight: f64,
}

/// Everything that can be held out, site by site. Equal positions must share a site.
pub fn held_out_rows(samples: &Samples, sites: &Sites, copies: Option<&Distinct>) -> Vec<HeldOut> {
    let mut units: Vec<HeldOut> =
        Vec::with_capacity(copies.map_or(samples.rows(), Distinct::count));
    let mut unit_of_copy = vec![usize::MAX; copies.map_or(0, Distinct::count)];
    for site in 0..sites.count() {
        for row in sites.rows(site) {
            let mut alone = usize::MAX;
            let unit =
                copies.map_or(&mut alone, |copies| &mut unit_of_copy[copies.ids[row] as usize]);
            if *unit == usize::MAX {
                *unit = units.len();
                units.push(HeldOut { site: site as u32, row: row as u32, count: 0, weight: 0.0 });
            }
            units[*unit].count += 1;
            units[*unit].weight += samples.weight(row);
        }
    }
    units
}

/// At most `most` of `units`: one at random from each of that many equal runs. As they are in tree
/// order, the sample covers the space evenly.
pub fn thinned(units: &[HeldOut], most: usize, seed: u64) -> Vec<HeldOut> {
    if units.len() <= most {
        return units.to_vec();
    }
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..most)
        .map(|run| units[rng.usize(run * units.len() / most..(run + 1) * units.len() / most)])
        .collect()
}

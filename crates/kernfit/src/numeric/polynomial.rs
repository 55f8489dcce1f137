//! Polynomials in several columns, in a Newton basis: each term is a product of factors `x - node`.
//!
//! With nodes chosen among the data by Leja's rule, the terms are nearly orthogonal however the data
//! is spread, each is computed to full relative accuracy, and a power that a column has too few values
//! for is exactly zero. Plain and standardised powers are Newton bases too, so one routine converts.

use super::double::{Double, power_of_two_above};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// `(x - node) · scale`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Factor {
    pub node: f64,
    pub scale: f64,
}

/// An earlier term times the next factor of `column`, which brings that column to `power`. Term 0 is
/// the constant, and no factor of the parent is of a later column.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Term {
    pub parent: usize,
    pub column: usize,
    pub power: usize,
}

/// Which terms a column may be part of.
#[derive(Debug, Clone, Copy)]
pub struct Reach {
    /// Whether it has powers above the first.
    pub powers: bool,
    /// Whether earlier columns may be multiplied by it.
    pub interacts: bool,
    /// The first later column that it may be multiplied by.
    pub partners_from: usize,
}

/// For the constant and each term, the `(term, multiple)` pairs of another basis that add up to it.
pub type Expansion = Vec<Vec<(usize, Double)>>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Basis {
    /// For each column, its factor for each power.
    pub factors: Vec<Vec<Factor>>,
    /// The terms after the constant, by rising degree.
    pub terms: Vec<Term>,
}

/// The number of terms of at most each degree from 0, without the constant. It stops early, at the
/// first count above `1e15` or the last degree that adds any.
pub fn count_terms(columns: &[Reach], degree: usize) -> Vec<f64> {
    // Of the terms of the current degree, how many end in each column.
    let mut ending = vec![1.0; columns.len()];
    let mut counts = vec![0.0, columns.len() as f64];
    while counts.len() <= degree && counts[counts.len() - 1] <= 1e15 {
        let mut joining = vec![0.0; columns.len() + 1];
        columns
            .iter()
            .zip(&ending)
            .for_each(|(reach, count)| joining[reach.partners_from] += count);
        let mut partners = 0.0;
        for ((count, reach), joining) in ending.iter_mut().zip(columns).zip(joining) {
            partners += joining;
            *count = if reach.interacts { partners } else { 0.0 }
                + if reach.powers { *count } else { 0.0 };
        }
        match ending.iter().sum::<f64>() {
            0.0 => break,
            added => counts.push(counts[counts.len() - 1] + added),
        }
    }
    counts
}

/// Every term of at most `degree`, in the order of scikit-learn's `PolynomialFeatures`.
pub fn list_terms(columns: &[Reach], degree: usize) -> Vec<Term> {
    let mut terms: Vec<Term> =
        (0..columns.len()).map(|column| Term { parent: 0, column, power: 1 }).collect();
    let mut previous = 0..terms.len();
    for _ in 1..degree {
        for index in previous.clone() {
            let (Term { column, power, .. }, parent) = (terms[index], index + 1);
            terms.extend(columns[column].powers.then_some(Term {
                parent,
                column,
                power: power + 1,
            }));
            let partners =
                (columns[column].partners_from..columns.len()).filter(|&j| columns[j].interacts);
            terms.extend(partners.map(|column| Term { parent, column, power: 1 }));
        }
        previous = previous.end..terms.len();
    }
    terms
}

/// `count` factors, starting at `first`, each later node being the one of `values` at which the
/// product so far is largest. Their scales keep the products near 1.
pub fn leja_factors(values: &[f64], first: f64, count: usize) -> Vec<Factor> {
    let scale_for = |size: f64| if size > 0.0 { 2.0 / power_of_two_above(size) } else { 1.0 };
    let mut products = vec![1.0; values.len()];
    let mut factors: Vec<Factor> = Vec::with_capacity(count);
    let mut node = first;
    for _ in 0..count {
        products
            .iter_mut()
            .zip(values)
            .for_each(|(product, value)| *product *= (value - node).abs());
        let (largest, at) =
            (products.iter().zip(values)).fold((0.0, first), |best, (&product, &at)| {
                if product > best.0 { (product, at) } else { best }
            });
        // Once every value is a node, the products are zero and any factor will do.
        let scale = factors
            .first()
            .filter(|_| largest == 0.0)
            .map_or(scale_for(largest), |first| first.scale);
        products.iter_mut().for_each(|product| *product *= scale);
        factors.push(Factor { node, scale });
        node = at;
    }
    factors
}

impl Basis {
    /// Whether every index is in range, for a basis read from a file.
    pub fn is_sound(&self, columns: usize) -> bool {
        let sound = |(index, term): (usize, &Term)| {
            let follows =
                match term.parent.checked_sub(1).and_then(|parent| self.terms[..index].get(parent))
                {
                    Some(parent) if parent.column == term.column => term.power == parent.power + 1,
                    Some(parent) => parent.column < term.column && term.power == 1,
                    None => term.parent == 0 && term.power == 1,
                };
            follows
                && self.factors.get(term.column).is_some_and(|factors| term.power <= factors.len())
        };
        self.factors.len() == columns
            && self.terms.len() >= columns
            && self.terms.iter().enumerate().all(sound)
    }

    #[inline(always)]
    pub fn factor(&self, term: Term) -> Factor {
        self.factors[term.column][term.power - 1]
    }

    /// The same terms, as plain powers of `factor(column)`.
    pub fn powers_of(&self, factor: impl Fn(usize) -> Factor) -> Self {
        let factors = self.factors.iter().enumerate().map(|(j, own)| vec![factor(j); own.len()]);
        Self { factors: factors.collect(), terms: self.terms.clone() }
    }

    /// The same terms, as plain powers of the columns.
    pub fn plain(&self) -> Self {
        self.powers_of(|_| Factor { node: 0.0, scale: 1.0 })
    }

    /// The value of the constant and of each term at `row`.
    pub fn values(&self, row: &[f64]) -> Vec<f64> {
        let mut values = vec![1.0];
        for &term in &self.terms {
            let Factor { node, scale } = self.factor(term);
            values.push(values[term.parent] * ((row[term.column] - node) * scale));
        }
        values
    }

    /// The columns in term `index` (from 1), each with its power, in order.
    pub fn powers(&self, mut index: usize) -> Vec<(usize, usize)> {
        let mut powers: Vec<(usize, usize)> = Vec::new();
        while index > 0 {
            let term = self.terms[index - 1];
            if powers.last().is_none_or(|last| last.0 != term.column) {
                powers.push((term.column, term.power));
            }
            index = term.parent;
        }
        powers.reverse();
        powers
    }

    /// A name for each term, such as `x^2` or `a*b`.
    pub fn names(&self, columns: &[String]) -> Vec<String> {
        let name = |&(column, power): &(usize, usize)| match power {
            1 => columns[column].clone(),
            _ => format!("{}^{power}", columns[column]),
        };
        let names = (1..=self.terms.len())
            .map(|index| self.powers(index).iter().map(name).collect::<Vec<_>>());
        names.map(|parts| parts.join("*")).collect()
    }

    /// This basis in terms of `other`, which has the same terms.
    pub fn expand_in(&self, other: &Self) -> Expansion {
        let children: FxHashMap<(usize, usize), usize> = self
            .terms
            .iter()
            .zip(1..)
            .map(|(term, index)| ((term.parent, term.column), index))
            .collect();
        let mut expansion: Expansion = vec![vec![(0, Double::ONE)]];
        for &term in &self.terms {
            let Factor { node, scale } = self.factor(term);
            let mut parts: Vec<(usize, Double)> = Vec::new();
            // ψ·(x - a) = ψ'/t + (b - a)·ψ, where ψ' = ψ·(x - b)·t is the other basis's next term.
            for &(index, multiple) in &expansion[term.parent] {
                let Some(&child) = children.get(&(index, term.column)) else { continue };
                let next = other.factor(other.terms[child - 1]);
                parts.push((child, multiple * scale / next.scale));
                parts.push((index, multiple * scale * Double::sum_of(next.node, -node)));
            }
            parts.sort_by_key(|part| part.0);
            let merged = parts
                .chunk_by(|a, b| a.0 == b.0)
                .map(|run| (run[0].0, run.iter().map(|part| part.1).sum()));
            expansion.push(merged.collect());
        }
        expansion
    }
}

/// The coefficients, in the other basis, of the polynomial that has `coefficients` in the expanded one.
pub fn convert(expansion: &Expansion, coefficients: impl Iterator<Item = Double>) -> Vec<f64> {
    let mut converted = vec![Double::default(); expansion.len()];
    for (parts, coefficient) in expansion.iter().zip(coefficients).filter(|pair| pair.1.high != 0.0)
    {
        parts.iter().for_each(|&(index, multiple)| {
            converted[index] = converted[index] + multiple * coefficient
        });
    }
    converted.into_iter().map(|value| value.high).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_are_counted_and_converted() {
        // A number, the two indicators of a category, and another number.
        let columns = [(true, 1), (false, 3), (false, 3), (true, 4)]
            .map(|(powers, partners_from)| Reach { powers, interacts: true, partners_from });
        let terms = list_terms(&columns, 3);
        assert_eq!(count_terms(&columns, 3), [0.0, 4.0, 11.0, 21.0]);
        assert_eq!(terms.len(), 21);
        let basis = Basis { factors: vec![leja_factors(&[-3.0, 0.5, 2.0, 9.0], 0.5, 3); 4], terms };
        assert!(basis.is_sound(4));
        let (row, plain) = ([1.5, 1.0, 0.0, -2.0], basis.plain());
        let coefficients = (0..22).map(|k| f64::from(k) - 7.5);
        let converted = convert(&basis.expand_in(&plain), coefficients.clone().map(Double::from));
        let direct: f64 = basis.values(&row).iter().zip(coefficients).map(|(a, b)| a * b).sum();
        let through: f64 = plain.values(&row).iter().zip(converted).map(|(a, b)| a * b).sum();
        assert!((direct - through).abs() < 1e-12);
    }
}

//! Training rows with their copies merged, in an order that depends on their values alone.
//!
//! An iterative solver then takes the same path however the rows were ordered, and whether a row came
//! twice or with a weight of 2.

use super::deal::sorted_groups;
use super::training::Block;
use crate::base::matrix::{Matrix, MatrixView};
use crate::numeric::distinct::Distinct;

#[derive(Debug)]
pub struct Merged {
    pub x: Matrix,
    pub y: Matrix,
    /// The total weight of each row's copies.
    pub weights: Vec<f64>,
    /// For each row of the block, the row here that stands for it.
    pub places: Vec<usize>,
}

impl Merged {
    pub fn new(block: Block<'_>) -> Self {
        let copies = Distinct::rows_of(block.x).refined_by(block.y);
        let order = sorted_groups(&copies, &[block.x, block.y]);
        let mut ranks = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, &group)| ranks[group] = rank);
        let places: Vec<usize> = copies.ids.iter().map(|&group| ranks[group as usize]).collect();
        let mut weights = vec![0.0; order.len()];
        places.iter().enumerate().for_each(|(row, &place)| weights[place] += block.weight(row));
        let firsts: Vec<usize> = order.iter().map(|&group| copies.firsts[group] as usize).collect();
        Self { x: block.x.select_rows(&firsts), y: block.y.select_rows(&firsts), weights, places }
    }

    /// Of the listed rows of `block`.
    pub fn of_rows(block: Block<'_>, rows: &[usize]) -> Self {
        let [x, y] = [block.x, block.y].map(|view: MatrixView<'_>| view.select_rows(rows));
        let weights: Vec<f64> = rows.iter().map(|&row| block.weight(row)).collect();
        Self::new(Block { x: x.view(), y: y.view(), weights: Some(&weights) })
    }

    pub fn rows(&self) -> usize {
        self.weights.len()
    }

    /// The weighted mean of each column of `x`.
    pub fn centre(&self) -> Vec<f64> {
        let (total, first) = (self.weights.iter().sum::<f64>(), self.x.row(0));
        let mean = |j: usize| {
            let share = |(i, weight): (usize, &f64)| weight / total * (self.x[(i, j)] - first[j]);
            first[j] + self.weights.iter().enumerate().map(share).sum::<f64>()
        };
        (0..self.x.cols()).map(mean).collect()
    }
}

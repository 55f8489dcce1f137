//! A fitted kernel ridge regression or Gaussian process.

use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::engine::expansion::Expansion;
use crate::engine::gram::Gram;
use crate::estimator::explanation::{Influence, Parts, TermShare};
use crate::estimator::predictor::{Attribute, Dimensions, Predictor, Quantity};
use crate::numeric::distributions::normal_quantile;
use crate::prepare::training::Rows;
use crate::solvers::kernel_system::machine::Machine;
use serde::{Deserialize, Serialize};

/// What makes a fit a Gaussian process.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Process {
    pub amplitude: f64,
    /// The variance of a new observation's noise.
    pub noise: f64,
    /// Known if a search took it over all the rows.
    pub log_likelihood: Option<f64>,
}

/// Where the training rows are.
#[derive(Debug)]
enum Positions {
    /// At these sites of the machine.
    Sites(Vec<usize>),
    /// Here, since a Nyström machine holds only its landmarks.
    Own(Matrix),
}

/// The training rows behind a machine, for explanations.
#[derive(Debug)]
pub struct Provenance {
    positions: Positions,
    /// For each row: its number in the input, its first target and its weight.
    rows: Matrix,
    centred: bool,
}

impl Provenance {
    pub fn new(rows: &Rows<'_>, sites: Option<Vec<usize>>, centred: bool) -> Self {
        let block = rows.block();
        let facts = |i, j: usize| [rows.input_row(i) as f64, block.y.get(i, 0), block.weight(i)][j];
        let positions = sites.map_or_else(|| Positions::Own(block.x.to_matrix()), Positions::Sites);
        Self { positions, rows: Matrix::from_fn(block.rows(), 3, facts), centred }
    }

    /// For a centred machine. `rows` has each row's number in the input, its target and its weight.
    pub fn at_sites(rows: Matrix, sites: Vec<usize>) -> Self {
        Self { positions: Positions::Sites(sites), rows, centred: true }
    }

    pub fn explain(&self, machine: &Machine, query: &[f64], context: &Context) -> Result<Parts> {
        let (x, influences) = match (machine, &self.positions) {
            (Machine::Exact(fit), _) => (fit.expansion.centres(), fit.influences(query, context)?),
            (Machine::Local(fit), _) => (&fit.x, fit.influences(query, context)?),
            (Machine::Nystrom(fit), Positions::Own(x)) => {
                (x, fit.influences(query, x.view(), context)?)
            }
            (Machine::Nystrom(fit), _) => return landmark_shares(&fit.expansion, query, context),
        };
        let query = MatrixView::from_column(query).transposed();
        let similarities = Gram::new(machine.kernel(), x.view(), context)?.block(query, context)?;
        let place =
            |i: usize| if let Positions::Sites(sites) = &self.positions { sites[i] } else { i };
        let (all, weight) = (0..self.rows.rows(), |i: usize| self.rows[(i, 2)]);
        // What the centred targets leave of the whole weight goes to their mean.
        let direct: f64 = all.clone().map(|i| weight(i) * influences[place(i)]).sum();
        let through_mean =
            if self.centred { (1.0 - direct) / all.clone().map(weight).sum::<f64>() } else { 0.0 };
        let influence = |i| Influence {
            row: self.rows[(i, 0)] as usize,
            target: self.rows[(i, 1)],
            weight: weight(i) * (influences[place(i)] + through_mean),
            similarity: similarities[(0, place(i))],
        };
        Ok(Parts {
            rows: all.map(influence).filter(|row| row.weight != 0.0).collect(),
            terms: Vec::new(),
        })
    }

    pub fn save(&self, archive: &mut Archive) {
        archive.put_matrix("rows", self.rows.clone());
        archive.put("centred", &self.centred);
        match &self.positions {
            Positions::Sites(sites) => archive.put_indices("row_sites", sites),
            Positions::Own(x) => archive.put_matrix("row_positions", x.clone()),
        }
    }

    pub fn load(archive: &mut Archive, machine: &Machine, columns: usize) -> Result<Self> {
        let rows = archive.take_matrix("rows", None, 3)?;
        let site_count = match machine {
            Machine::Exact(fit) => Some(fit.expansion.centres().rows()),
            Machine::Local(fit) => Some(fit.x.rows()),
            Machine::Nystrom(_) => None,
        };
        let positions = match site_count {
            Some(count) => {
                let sites = archive.take_indices("row_sites", Some(rows.rows()))?;
                require(sites.iter().all(|&site| site < count), "row_sites")?;
                Positions::Sites(sites)
            }
            None => {
                Positions::Own(archive.take_matrix("row_positions", Some(rows.rows()), columns)?)
            }
        };
        Ok(Self { positions, rows, centred: archive.take("centred")? })
    }
}

/// The explanation of a model that has not kept its rows: its intercept, and each landmark's term.
fn landmark_shares(expansion: &Expansion, query: &[f64], context: &Context) -> Result<Parts> {
    let values = expansion.similarities(MatrixView::from_column(query).transposed(), context)?;
    let term = |term, value, coefficient| TermShare {
        term,
        value,
        coefficient,
        share: value * coefficient,
    };
    let landmarks =
        values.row(0).iter().enumerate().map(|(i, &value)| {
            term(format!("landmark[{i}]"), value, expansion.coefficients()[(i, 0)])
        });
    let intercept = term("intercept".to_owned(), 1.0, expansion.intercepts()[0]);
    Ok(Parts { rows: Vec::new(), terms: [intercept].into_iter().chain(landmarks).collect() })
}

#[derive(Debug)]
pub struct KernelSystemFit {
    pub machine: Machine,
    pub process: Option<Process>,
    provenance: Option<Provenance>,
}

impl KernelSystemFit {
    pub fn new(machine: Machine, provenance: Option<Provenance>) -> Self {
        Self { machine, process: None, provenance }
    }
}

impl Predictor for KernelSystemFit {
    fn predict(&self, x: MatrixView<'_>, context: &Context, _: &mut Tally) -> Result<Matrix> {
        self.machine.predict(x, context)
    }

    fn compute(
        &self,
        quantity: Quantity,
        x: MatrixView<'_>,
        context: &Context,
        _: &mut Tally,
    ) -> Result<Matrix> {
        let Process { amplitude, noise, .. } =
            self.process.ok_or_else(|| quantity.unsupported())?;
        let deviations = |noise: f64| -> Result<Vec<f64>> {
            let variances = self.machine.variances(x, context)?;
            Ok(variances
                .into_iter()
                .map(|variance| (amplitude * variance + noise).sqrt())
                .collect())
        };
        let interval = |level: f64, noise: f64| {
            let (means, deviations) = (self.machine.predict(x, context)?, deviations(noise)?);
            let lower = normal_quantile((1.0 - level) / 2.0);
            Ok(Matrix::from_fn(x.rows(), 2, |i, end| {
                means[(i, 0)] + [lower, -lower][end] * deviations[i]
            }))
        };
        match quantity {
            Quantity::Deviation => Matrix::new(deviations(0.0)?, x.rows(), 1),
            Quantity::Interval(level) => interval(level, noise),
            Quantity::MeanInterval(level) => interval(level, 0.0),
            Quantity::Samples { count, seed } => {
                let draws = self.machine.draws(x, count, seed, context)?;
                let means = self.machine.predict(x, context)?;
                Ok(Matrix::from_fn(x.rows(), count, |i, j| {
                    means[(i, 0)] + amplitude.sqrt() * draws[(i, j)]
                }))
            }
            _ => Err(quantity.unsupported()),
        }
    }

    fn explain(&self, query: &[f64], _: &[String], context: &Context) -> Result<Parts> {
        match (&self.provenance, &self.machine) {
            (Some(provenance), machine) => provenance.explain(machine, query, context),
            (None, Machine::Nystrom(fit)) => landmark_shares(&fit.expansion, query, context),
            (None, _) => unreachable!("only a Nyström model is fitted or loaded without its rows"),
        }
    }

    fn attributes(&self) -> Vec<(&'static str, Attribute)> {
        let likelihood = self.process.and_then(|process| process.log_likelihood);
        likelihood
            .map(|value| ("log_marginal_likelihood", Attribute::Number(value)))
            .into_iter()
            .collect()
    }

    fn save(&self, archive: &mut Archive) {
        self.machine.save(archive);
        archive.put("process", &self.process);
        self.provenance.iter().for_each(|provenance| provenance.save(archive));
    }

    fn load(archive: &mut Archive, Dimensions { features, targets }: Dimensions) -> Result<Self> {
        let machine = Machine::load(archive, features, targets)?;
        let has_rows = archive.has_matrix("rows") || !matches!(machine, Machine::Nystrom(_));
        let provenance =
            has_rows.then(|| Provenance::load(archive, &machine, features)).transpose()?;
        Ok(Self { machine, process: archive.take("process")?, provenance })
    }
}

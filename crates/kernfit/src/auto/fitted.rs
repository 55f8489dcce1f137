//! The model that `auto` chose: a blend of members.

use super::member::{Member, Outline};
use super::rows::{Source, compact};
use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::estimator::explanation::{Influence, Parts, TermShare};
use crate::estimator::held_out::HeldOut;
use crate::estimator::kernel_system::fitted::Provenance;
use crate::estimator::predictor::{Dimensions, Predictor};
use crate::solvers::kernel_system::machine::Machine;
use std::collections::BTreeMap;

/// A member, with the rows behind its machine if it has one.
pub type Traced = (Member, Option<Provenance>);

#[derive(Debug)]
pub struct AutoFit {
    pub(super) sources: Vec<Source>,
    pub(super) members: Vec<Traced>,
    /// Whether no training target was below zero, so that no prediction is.
    pub(super) never_negative: bool,
    /// Not saved: it serves only to measure the error after the fit.
    pub(super) held_out: Option<HeldOut>,
}

impl AutoFit {
    fn blend(&self, x: &Matrix, context: &Context) -> Result<Vec<f64>> {
        let mut blended = vec![0.0; x.rows()];
        for (member, _) in &self.members {
            blended
                .iter_mut()
                .zip(member.predict(x, context)?)
                .for_each(|(sum, own)| *sum += member.outline.share * own);
        }
        blended
            .iter_mut()
            .filter(|value| self.never_negative && **value < 0.0)
            .for_each(|value| *value = 0.0);
        Ok(blended)
    }
}

impl Predictor for AutoFit {
    fn predict(&self, x: MatrixView<'_>, context: &Context, _: &mut Tally) -> Result<Matrix> {
        Matrix::new(self.blend(&compact(&self.sources, x), context)?, x.rows(), 1)
    }

    fn is_cheap_per_row(&self) -> bool {
        self.members.iter().all(|(member, _)| member.machine.is_none())
    }

    fn held_out(&self) -> Option<&HeldOut> {
        self.held_out.as_ref()
    }

    /// Everything adds up in the target's own units. A member without a kernel gives each column's share,
    /// and one with a kernel its rows' weights. A last term holds what those leave.
    fn explain(&self, query: &[f64], _: &[String], context: &Context) -> Result<Parts> {
        let x = compact(&self.sources, MatrixView::from_column(query).transposed());
        let (mut rows, mut shares, mut baseline) =
            (BTreeMap::<usize, Influence>::new(), vec![0.0; self.sources.len()], None);
        for (Member { outline, machine }, provenance) in &self.members {
            let Outline { share, target, trend, inputs, .. } = outline;
            if let (Some(machine), Some(provenance), Some(inputs)) = (machine, provenance, inputs) {
                for own in provenance.explain(machine, inputs.apply(&x).row(0), context)?.rows {
                    let row = rows.entry(own.row).or_insert(Influence {
                        weight: 0.0,
                        similarity: 0.0,
                        ..own
                    });
                    (row.weight, row.similarity) =
                        (row.weight + share * own.weight, row.similarity + share * own.similarity);
                }
                continue;
            }
            // On a log scale, the change from the typical row is shared out in proportion to the effects.
            let (typical, change) =
                (target.mean(trend.intercept), trend.at(x.row(0)) - trend.intercept);
            let step = if change.abs() > 1e-6 { change } else { 1e-6 };
            let rate = (target.mean(trend.intercept + step) - typical) / step;
            *baseline.get_or_insert(0.0) += share * typical;
            shares
                .iter_mut()
                .zip(&trend.effects)
                .zip(x.row(0))
                .for_each(|((sum, effect), &value)| *sum += share * rate * effect.at(value));
        }
        let term = |name: &str, share: f64| TermShare {
            term: name.to_owned(),
            value: 1.0,
            coefficient: share,
            share,
        };
        let mut terms: Vec<TermShare> =
            baseline.map(|baseline| term("a typical row", baseline)).into_iter().collect();
        terms.extend(
            self.sources
                .iter()
                .zip(shares)
                .filter(|(_, share)| *share != 0.0)
                .map(|(source, share)| term(&source.name, share)),
        );
        let rows: Vec<Influence> = rows.into_values().collect();
        let prediction = self.blend(&x, context)?[0];
        let rest = prediction
            - terms.iter().map(|term| term.share).sum::<f64>()
            - rows.iter().map(|row| row.weight * row.target).sum::<f64>();
        if rest.abs() > 1e-10 * prediction.abs() {
            terms.push(term("all else", rest));
        }
        Ok(Parts { rows, terms })
    }

    fn save(&self, archive: &mut Archive) {
        archive.put("sources", &self.sources);
        archive.put("never_negative", &self.never_negative);
        archive.put(
            "members",
            &self.members.iter().map(|(member, _)| &member.outline).collect::<Vec<_>>(),
        );
        for (number, (member, provenance)) in self.members.iter().enumerate() {
            if let Some((machine, provenance)) = member.machine.as_ref().zip(provenance.as_ref()) {
                let mut own = Archive::default();
                machine.save(&mut own);
                provenance.save(&mut own);
                archive.put_nested(&format!("machine{number}"), own);
            }
        }
    }

    fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Self> {
        let (sources, outlines): (Vec<Source>, Vec<Outline>) =
            (archive.take("sources")?, archive.take("members")?);
        let within = |source: &Source| {
            source
                .first
                .checked_add(source.levels.unwrap_or(1))
                .is_some_and(|end| end <= dimensions.features)
        };
        require(dimensions.targets == 1 && sources.iter().all(within), "sources")?;
        let member = |(number, outline): (usize, Outline)| {
            let Some(inputs) = &outline.inputs else {
                return Ok((Member { outline, machine: None }, None));
            };
            require(inputs.is_sound(&sources), "inputs")?;
            let mut own = archive.take_nested(&format!("machine{number}"))?;
            let machine = Machine::load(&mut own, inputs.width(), 1)?;
            let provenance = Provenance::load(&mut own, &machine, inputs.width())?;
            Ok((Member { outline, machine: Some(machine) }, Some(provenance)))
        };
        let members = outlines.into_iter().enumerate().map(member).collect::<Result<_>>()?;
        Ok(Self {
            sources,
            members,
            never_negative: archive.take("never_negative")?,
            held_out: None,
        })
    }
}

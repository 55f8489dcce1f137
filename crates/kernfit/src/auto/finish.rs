//! The last step: fitting the chosen candidates to all the rows.

use super::blend::{Blend, Errors};
use super::budget::Budget;
use super::fitted::Traced;
use super::member::{Member, Outline, Problem};
use super::rows::{Lineage, pick};
use super::search::{Candidate, Search};
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::estimator::kernel_system::fitted::Provenance;
use crate::prepare::training::Training;

pub struct Finish<'a> {
    pub search: &'a Search<'a>,
    pub tuning: &'a [usize],
    pub lineage: &'a Lineage,
    pub budget: Budget,
    pub seed: u64,
    pub training: &'a Training<'a>,
}

impl Finish<'_> {
    /// The members, with their shares learned afresh, and the blend's leave-one-out prediction for each row.
    pub fn fit(&self, chosen: &[&Candidate]) -> Result<(Vec<Traced>, Vec<f64>)> {
        let (all, tuning) = (self.search.all, self.search.all.select(self.tuning));
        let (mut members, mut errors, mut predictions) = (Vec::new(), Vec::new(), Vec::new());
        for (number, &candidate) in chosen.iter().enumerate() {
            let trend = self.search.trend(candidate.base).expect("a candidate's trend was fitted");
            let (mut residuals, mut machine, mut provenance) =
                (trend.residuals.clone(), None, None);
            if let Some(detail) = &candidate.detail {
                let context = &self.training.context.within_stage(&format!(
                    "fitting model {} of {}",
                    number + 1,
                    chosen.len()
                ));
                let work = self.budget.last_fit(
                    chosen[number..].iter().filter(|candidate| candidate.detail.is_some()).count(),
                );
                let problem = Problem::new(&detail.inputs, all, &residuals);
                let solved = problem.solve(&detail.estimate, work, self.seed, context)?;
                let sites = self.lineage.merged.iter().map(|&row| problem.map.sites[row]).collect();
                (machine, residuals, provenance) = (
                    Some(solved.0),
                    solved.1,
                    Some(Provenance::at_sites(self.lineage.facts.clone(), sites)),
                );
            }
            let residuals = trend.hold_out(&residuals, 0..all.count());
            let (target, own_errors) =
                self.search.errors(candidate.base, &tuning, &pick(&residuals, self.tuning));
            let optimism = self.search.optimism(candidate.detail.as_ref());
            errors.extend(own_errors.into_iter().map(|error| error * optimism));
            predictions.push(
                all.y
                    .iter()
                    .zip(&residuals)
                    .map(|(&y, residual)| target.mean(target.warp.apply(y) - residual))
                    .collect::<Vec<_>>(),
            );
            let inputs = candidate.detail.as_ref().map(|detail| detail.inputs.clone());
            let outline = Outline {
                description: candidate.describe(),
                share: 0.0,
                target,
                trend: trend.trend.clone(),
                inputs,
            };
            members.push((Member { outline, machine }, provenance));
        }
        let errors =
            Errors::new(Matrix::new(errors, chosen.len(), tuning.count())?, &tuning.weights);
        let blend: Blend = errors.blend_of(&(0..chosen.len()).collect::<Vec<_>>());
        blend.iter().for_each(|&(member, share)| members[member].0.outline.share = share);
        members.retain(|(member, _)| member.outline.share > 0.0);
        members.sort_by(|a, b| b.0.outline.share.total_cmp(&a.0.outline.share));
        Ok((
            members,
            (0..all.count())
                .map(|i| blend.iter().map(|&(member, share)| share * predictions[member][i]).sum())
                .collect(),
        ))
    }
}

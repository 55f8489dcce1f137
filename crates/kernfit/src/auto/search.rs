//! Trying candidates. From a good first recipe, one ingredient at a time is changed, and a change that
//! lowers the leave-one-out error is kept for the rest. Every candidate stays in the pool for blending.

use super::budget::Budget;
use super::inputs::Inputs;
use super::member::{Problem, Target};
use super::rows::{Rows, Source, pick};
use super::trend::{Design, FittedTrend, MOST_JOINT_LEVELS, Trend};
use super::warp::{Scaled, Warp};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::kernels::family::{Form, KernelFunction};
use crate::kernels::profile::Profile;
use crate::solvers::kernel_system::observations::random_subset;
use crate::solvers::kernel_system::scales::{Estimate, Known, ScaleSearch};

/// Trends are fitted on about at most this many terms in all; other rows get plain residuals.
const TREND_CELLS: usize = 12_000_000;

/// With fewer rows than this, no kernel is tried.
const FEWEST_ROWS: usize = 12;

/// From the simplest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TrendKind {
    Mean,
    Linear,
    Additive,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Base {
    pub trend: TrendKind,
    pub log_target: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KernelRecipe {
    pub profile: Profile,
    /// Whether skewed inputs get logarithms, and wild values are drawn in.
    pub tamed: bool,
    pub rotated: bool,
    pub by_effect: bool,
}

#[derive(Debug, Clone)]
pub struct Detail {
    pub recipe: KernelRecipe,
    pub inputs: Inputs,
    pub estimate: Estimate,
}

#[derive(Debug, Clone)]
pub struct Candidate {
    pub base: Base,
    pub detail: Option<Detail>,
    /// Its leave-one-out error at each of the search's rows, in deviations of the target.
    pub errors: Vec<f64>,
    loss: f64,
}

pub struct Search<'a> {
    sources: &'a [Source],
    pub all: &'a Rows,
    /// The rows that candidates are tuned and compared on, and their numbers among all the rows.
    pub rows: Rows,
    numbers: Vec<usize>,
    plain: Vec<Scaled>,
    tamed: Vec<Scaled>,
    plain_target: Warp,
    log_target: Option<Warp>,
    /// Each fitted to all the rows.
    trends: Vec<(Base, FittedTrend)>,
    pub pool: Vec<Candidate>,
    budget: Budget,
    seed: u64,
    context: &'a Context,
}

impl<'a> Search<'a> {
    /// Only the rows `tuning` of `all` have a say in any choice.
    pub fn run(
        sources: &'a [Source],
        all: &'a Rows,
        tuning: &[usize],
        budget: Budget,
        seed: u64,
        context: &'a Context,
    ) -> Result<Self> {
        let numbers: Vec<usize> = random_subset(tuning.len(), budget.search_rows, seed)
            .into_iter()
            .map(|i| tuning[i])
            .collect();
        let rows = all.select(&numbers);
        let scales = context.map(sources.len(), |j| {
            let (values, plain) = (rows.column(j), Scaled::plain(all, &all.column(j)));
            Ok((
                plain,
                if sources[j].is_quantity() { Scaled::tamed(&rows, &values) } else { plain },
            ))
        })?;
        let ((plain, tamed), plain_target, log_target) = (
            scales.into_iter().unzip(),
            Warp::plain(all, &all.y),
            Warp::logarithmic(&rows, &rows.y, 0.4),
        );
        let mut search = Self {
            sources,
            all,
            rows,
            numbers,
            plain,
            tamed,
            plain_target,
            log_target,
            trends: Vec::new(),
            pool: Vec::new(),
            budget,
            seed,
            context,
        };
        context.stage("trying trends");
        for kind in [TrendKind::Mean, TrendKind::Linear, TrendKind::Additive] {
            if kind != TrendKind::Additive || budget.may_search() {
                search.try_trends(kind)?;
            }
        }
        if search.rows.count() >= FEWEST_ROWS
            && search.pool.iter().all(|candidate| candidate.loss > 1e-10)
        {
            search.try_kernels()?;
        }
        Ok(search)
    }

    pub fn warp(&self, base: Base) -> Warp {
        self.log_target.filter(|_| base.log_target).unwrap_or(self.plain_target)
    }

    pub fn trend(&self, base: Base) -> Option<&FittedTrend> {
        self.trends.iter().find(|(known, _)| *known == base).map(|(_, trend)| trend)
    }

    /// The way back to the target's units, and the errors there, given the warped leave-one-out `residuals`
    /// of `rows`.
    pub fn errors(&self, base: Base, rows: &Rows, residuals: &[f64]) -> (Target, Vec<f64>) {
        let warp = self.warp(base);
        let warped: Vec<f64> =
            rows.y.iter().zip(residuals).map(|(&y, residual)| warp.apply(y) - residual).collect();
        let target = Target::new(warp, rows, &warped);
        let error = |(warped, &y): (f64, &f64)| {
            self.plain_target.apply(target.mean(warped)) - self.plain_target.apply(y)
        };
        (target, warped.into_iter().zip(&rows.y).map(error).collect())
    }

    /// What a candidate's errors are multiplied by. Its scales were learned on the rows that score it,
    /// which flatters it by about what Akaike's criterion charges.
    pub fn optimism(&self, detail: Option<&Detail>) -> f64 {
        let scales = detail.map_or(0, |detail| detail.inputs.groups().len() + 1);
        (1.0 + 2.0 * scales as f64 / self.rows.count() as f64).sqrt()
    }

    /// Adds a candidate to the pool, and returns its place there.
    fn enter(&mut self, base: Base, detail: Option<Detail>, residuals: &[f64]) -> usize {
        let (_, mut errors) = self.errors(base, &self.rows, residuals);
        let optimism = self.optimism(detail.as_ref());
        errors.iter_mut().for_each(|error| *error *= optimism);
        let loss = self.rows.mean(|i| errors[i].powi(2));
        self.pool.push(Candidate { base, detail, errors, loss });
        self.pool.len() - 1
    }

    fn try_trends(&mut self, kind: TrendKind) -> Result<()> {
        let (all, bends) = (
            self.all,
            if kind == TrendKind::Additive {
                (self.all.count() as f64).cbrt().clamp(3.0, 24.0) as usize * 2 / 3
            } else {
                0
            },
        );
        let width: usize = self
            .sources
            .iter()
            .map(|source| source.levels.map_or(1 + bends, |levels| levels.min(MOST_JOINT_LEVELS)))
            .sum();
        let mut fitted = random_subset(
            all.count(),
            (TREND_CELLS / width).max(1000).min(5 * self.budget.search_rows),
            self.seed ^ 1,
        );
        if kind == TrendKind::Mean {
            fitted = (0..all.count()).collect();
        }
        let (sample, scales) = (
            all.select(&fitted),
            if kind == TrendKind::Linear { &self.plain } else { &self.tamed },
        );
        let design = if kind == TrendKind::Mean {
            Some(Design::empty(&sample))
        } else {
            Design::new(&sample, self.sources, scales, bends, self.context)?
        };
        let Some(design) = design else { return Ok(()) };
        let scored: Vec<usize> =
            (0..fitted.len()).filter(|&i| self.numbers.binary_search(&fitted[i]).is_ok()).collect();
        for log_target in [false, true].into_iter().take(1 + usize::from(self.log_target.is_some()))
        {
            let base = Base { trend: kind, log_target };
            let targets: Vec<f64> = all.y.iter().map(|&y| self.warp(base).apply(y)).collect();
            let FittedTrend { trend, stretches: own, .. } =
                design.fit(&pick(&targets, &fitted), &scored, self.context);
            let residuals = (0..all.count()).map(|i| targets[i] - trend.at(all.x.row(i))).collect();
            let mut stretches = vec![1.0; all.count()];
            fitted.iter().zip(own).for_each(|(&i, stretch)| stretches[i] = stretch);
            let trend = FittedTrend { trend, residuals, stretches };
            if kind != TrendKind::Mean || !log_target {
                let residuals = pick(&trend.residuals, &self.numbers);
                self.enter(base, None, &trend.hold_out(&residuals, self.numbers.iter().copied()));
            }
            self.trends.push((base, trend));
        }
        Ok(())
    }

    fn try_kernels(&mut self) -> Result<()> {
        let has_levels = |least: usize| {
            self.sources.iter().any(|source| source.levels.is_some_and(|levels| levels > least))
        };
        let (many_levels, several_levels) = (has_levels(MOST_JOINT_LEVELS), has_levels(2));
        let skewed = self.tamed.iter().any(|scaled| scaled.warp.is_logarithmic());
        let leader = self
            .pool
            .iter()
            .reduce(|a, b| if b.loss < a.loss * (1.0 - 1e-6) { b } else { a })
            .map(|candidate| candidate.base);
        // Only a trend can tell rare levels apart.
        let base = leader.map(|base| Base {
            trend: if many_levels { base.trend } else { TrendKind::Mean },
            ..base
        });
        let recipe = KernelRecipe {
            profile: Profile::Matern32,
            tamed: true,
            rotated: false,
            by_effect: false,
        };
        let Some(mut best) =
            base.map(|base| self.try_kernel(base, recipe, None)).transpose()?.flatten()
        else {
            return Ok(());
        };

        type Change = fn(&mut Base, &mut KernelRecipe);
        let changes: [(bool, Change); 8] = [
            (true, |_, recipe| recipe.profile = Profile::Laplace),
            // If the rougher kernel has won, the smoothest has no promise.
            (true, |_, recipe| {
                recipe.profile = if recipe.profile == Profile::Laplace {
                    Profile::Laplace
                } else {
                    Profile::Gaussian
                }
            }),
            (self.log_target.is_some(), |base, _| base.log_target ^= true),
            (true, |base, _| {
                base.trend = if base.trend == TrendKind::Additive {
                    TrendKind::Mean
                } else {
                    TrendKind::Additive
                }
            }),
            (several_levels, |_, recipe| recipe.by_effect = true),
            (true, |_, recipe| recipe.rotated = true),
            (skewed, |_, recipe| (recipe.tamed, recipe.rotated) = (false, false)),
            (true, |base, _| base.trend = TrendKind::Linear),
        ];
        for (_, change) in changes.into_iter().filter(|(applies, _)| *applies) {
            let Candidate { mut base, detail: Some(ref detail), loss, .. } = self.pool[best] else {
                break;
            };
            let mut recipe = detail.recipe;
            change(&mut base, &mut recipe);
            if let Some(tried) = self.try_kernel(base, recipe, Some(best))?
                && self.pool[tried].loss < loss * (1.0 - 1e-3)
            {
                best = tried;
            }
        }
        Ok(())
    }

    /// Tries a recipe, starting from the scales of the candidate `like`, unless it has been tried, does
    /// not apply to these columns, or there is no time.
    fn try_kernel(
        &mut self,
        base: Base,
        recipe: KernelRecipe,
        like: Option<usize>,
    ) -> Result<Option<usize>> {
        let is_same = |candidate: &Candidate| {
            candidate.base == base
                && candidate.detail.as_ref().is_some_and(|detail| detail.recipe == recipe)
        };
        let trend =
            self.trend(base).filter(|_| self.budget.may_search() && !self.pool.iter().any(is_same));
        let (Some(trend), Some(inputs)) = (trend, self.inputs(base, recipe)?) else {
            return Ok(None);
        };
        let context =
            &self.context.within_stage(&format!("trying candidate {}", self.pool.len() + 1));
        let (problem, groups) = (
            Problem::new(&inputs, &self.rows, &pick(&trend.residuals, &self.numbers)),
            inputs.groups(),
        );
        let reference = KernelFunction::distance(
            recipe.profile,
            vec![1.5 * (groups.len() as f64).sqrt(); inputs.width()],
        );
        let earlier = like.and_then(|like| self.pool[like].detail.as_ref());
        let earlier = earlier.filter(|earlier| {
            (earlier.recipe.rotated, earlier.recipe.by_effect) == (recipe.rotated, recipe.by_effect)
                && earlier.inputs.groups() == groups
        });
        let warm = earlier.map(|earlier| {
            let mut warm = earlier.estimate.clone();
            warm.kernel.form = Form::Distance(recipe.profile);
            warm
        });
        let search = ScaleSearch {
            reference: &reference,
            groups: &groups,
            known: Known::Nothing,
            work: self.budget.scales,
            seed: self.seed,
        };
        let (estimate, _) = search.run(&problem.data, warm.as_ref(), context)?;
        let (_, residuals) = problem.solve(&estimate, self.budget.trial, self.seed, context)?;
        let residuals = trend.hold_out(&residuals, self.numbers.iter().copied());
        Ok(Some(self.enter(base, Some(Detail { recipe, inputs, estimate }), &residuals)))
    }

    fn inputs(&self, base: Base, recipe: KernelRecipe) -> Result<Option<Inputs>> {
        let richest = [TrendKind::Additive, TrendKind::Linear]
            .into_iter()
            .find_map(|trend| self.trend(Base { trend, ..base }));
        let no_trend = Trend { intercept: 0.0, effects: Vec::new() };
        let scales = if recipe.tamed { &self.tamed } else { &self.plain };
        let inputs = Inputs::new(
            self.all,
            self.sources,
            scales,
            richest.map_or(&no_trend, |fitted| &fitted.trend),
            recipe.by_effect,
        );
        let inputs = if recipe.rotated {
            inputs.rotated(&self.rows, self.sources, self.context)?
        } else {
            Some(inputs)
        };
        Ok(inputs.filter(|inputs| inputs.width() > 0))
    }
}

impl Candidate {
    /// What it is, in plain words.
    pub fn describe(&self) -> String {
        let mut words = match (&self.detail, self.base.trend) {
            (None, TrendKind::Mean) => "the mean".to_owned(),
            (None, TrendKind::Linear) => "a linear model".to_owned(),
            (None, TrendKind::Additive) => "a sum of one curve for each column".to_owned(),
            (Some(Detail { recipe, .. }), trend) => {
                let kernel = match recipe.profile {
                    Profile::Laplace => "rough (Laplace)",
                    Profile::Gaussian => "very smooth (Gaussian)",
                    _ => "smooth (Matérn)",
                };
                let extras = [
                    (trend == TrendKind::Linear, ", over a linear trend"),
                    (trend == TrendKind::Additive, ", over a curve for each column"),
                    (recipe.rotated, ", with correlated columns rotated"),
                    (recipe.by_effect, ", with categories coded by their effect"),
                    (!recipe.tamed, ", with skewed columns left as they are"),
                ];
                format!(
                    "a {kernel} kernel model{}",
                    extras.iter().filter(|extra| extra.0).map(|extra| extra.1).collect::<String>()
                )
            }
        };
        if self.base.log_target {
            words += ", on a log scale";
        }
        words
    }
}

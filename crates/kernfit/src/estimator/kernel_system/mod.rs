//! What kernel ridge and the Gaussian process share: getting their rows, choosing a solver, and the
//! fitted predictor. They differ in how they tune, and in what they report.

pub mod fitted;
pub mod learned_scales;
pub mod sample;

use super::kernel_options::{KernelChoice, KernelOptions};
use super::learner::Learned;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::notes::NoteKind;
use crate::base::text::{counted, grouped, quoted_list, readable};
use crate::kernels::family::{Kernel, KernelFunction};
use crate::numeric::moments::Moments;
use crate::prepare::copies::find_copies;
use crate::prepare::pass::Pass;
use crate::prepare::schema::Role;
use crate::prepare::training::{Block, Training};
use crate::solvers::kernel_system::cells::Cells;
use crate::solvers::kernel_system::exact::ExactFit;
use crate::solvers::kernel_system::factor::check_room;
use crate::solvers::kernel_system::local::{LocalFit, cell_size};
use crate::solvers::kernel_system::machine::Machine;
use crate::solvers::kernel_system::nystrom::{Landmarks, Sums};
use crate::solvers::kernel_system::observations::{Observations, RowMap, SquaredError};
use crate::solvers::kernel_system::penalty::Score;
use crate::solvers::kernel_system::scales::{
    BANDWIDTH_RANGE, Estimate, Known, Parts, ScaleSearch, USUAL_WORK,
};
use crate::solvers::kernel_system::trial::Trial;
use fitted::{KernelSystemFit, Provenance};
use learned_scales::Reference;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The most distinct rows that `auto` solves exactly: after tuning, and when every parameter is given.
const EXACT_SITES: usize = 10_000;
const EXACT_SITES_UNTUNED: usize = 20_000;

/// The operations that local cells may take, which sets their size.
const LOCAL_WORK: f64 = 1.2e12;

const DEFAULT_RANK: usize = 1000;

/// The rows that a Nyström fit holds, for its landmarks and its tuning, and those of them that score
/// a penalty.
const SAMPLE_ROWS: usize = 20_000;
const SCORED_SITES: usize = 4000;

/// The most rows that a Nyström model keeps, only to explain its predictions.
const EXPLAINED_ROWS: usize = 100_000;

/// How the kernel system is solved.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KernelSolver {
    /// Exactly while that is quick, and otherwise by whichever approximation validates better.
    #[default]
    Auto,
    /// Exactly, in memory that grows with the square of the rows.
    Exact,
    /// In the span of the kernel at `rank` landmark rows. It suits smooth targets, and streams.
    Nystrom,
    /// Exactly on overlapping cells, blended continuously. It keeps fine detail.
    Local,
}

/// Flattened into a model's settings.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SolverOptions {
    /// Whether the target is centred, so that far from the training rows the prediction is its mean, not 0.
    pub fit_intercept: bool,
    /// Whether to solve exactly, in the span of some landmark rows (Nyström), or on overlapping local cells.
    /// Left to itself, it is exact up to 10,000 distinct rows (20,000 if nothing is tuned), and then
    /// takes the approximation that validates better.
    pub solver: KernelSolver,
    /// The number of landmark rows of the Nyström solver, 1,000 if not given.
    #[schemars(extend("minimum" = 1))]
    pub rank: Option<usize>,
}

impl Default for SolverOptions {
    fn default() -> Self {
        Self { fit_intercept: true, solver: KernelSolver::Auto, rank: None }
    }
}

/// Gives settings whose field `solver` holds the [`SolverOptions`] a setter for each.
macro_rules! declare_solver_setters {
    ($settings:ty) => {
        impl $settings {
            /// Whether the target is centred.
            #[must_use]
            pub fn fit_intercept(mut self, fit_intercept: bool) -> Self {
                self.solver.fit_intercept = fit_intercept;
                self
            }

            /// How the kernel system is solved.
            #[must_use]
            pub fn solver(
                mut self,
                solver: $crate::estimator::kernel_system::KernelSolver,
            ) -> Self {
                self.solver.solver = solver;
                self
            }

            /// The number of landmark rows of the Nyström solver.
            #[must_use]
            pub fn rank(mut self, rank: usize) -> Self {
                self.solver.rank = Some(rank);
                self
            }
        }
    };
}
pub(crate) use declare_solver_setters;

impl SolverOptions {
    /// The solver that was asked for, if it can serve `kernel`. A rank asks for Nyström.
    fn solver_for(&self, kernel: Kernel) -> Result<KernelSolver> {
        use KernelSolver::{Auto, Exact, Local, Nystrom};
        let refuse = |message: &str, help: &str| Err(Error::parameter(message).with_help(help));
        match (self.solver, self.rank) {
            (Exact | Local, Some(_)) => refuse(
                "`rank` belongs to the Nyström solver",
                "leave it out, or pass `solver=\"nystrom\"`",
            ),
            (Auto | Exact, None) if kernel == Kernel::Precomputed => Ok(Exact),
            _ if kernel == Kernel::Precomputed => {
                refuse("a precomputed kernel is solved exactly", "leave out `solver` and `rank`")
            }
            (Local, None) if kernel.profile().is_none() => refuse(
                "`solver=\"local\"` needs a kernel that fades with distance",
                "pass `solver=\"nystrom\"`, or choose another `kernel`",
            ),
            (_, Some(_)) => Ok(Nystrom),
            (solver, None) => Ok(solver),
        }
    }
}

impl Pass for Landmarks {
    const NAME: &'static str = "nystrom";
    type Sums = Sums;

    /// Only a triangle of the sums is used, so they weigh as those of a narrower table.
    fn width(&self, _: usize) -> usize {
        self.rank().div_ceil(2).max(256)
    }

    fn start(&self) -> Sums {
        Landmarks::start(self)
    }

    fn absorb(&self, sums: &mut Sums, Block { x, y, weights }: Block<'_>, context: &Context) {
        Landmarks::absorb(self, sums, (x, y), weights, context);
    }

    fn merge(sums: &mut Sums, later: Sums, _: &Context) {
        sums.merge(later);
    }
}

/// Chooses a penalty anew, by the errors of the solver in use.
pub type Retune<'a> = &'a mut dyn FnMut(Score<'_>) -> Result<f64>;

/// One fit, from its rows to its predictor.
pub struct Problem<'a> {
    training: &'a Training<'a>,
    options: &'a SolverOptions,
    pub choice: KernelChoice,
    /// Present if the bandwidths are to be learned.
    reference: Option<Reference>,
    /// All the rows; or, for the Nyström solver, a sample.
    pub data: Observations,
    map: Option<RowMap>,
    /// Still `Auto` only if an approximation must be chosen.
    solver: KernelSolver,
}

impl<'a> Problem<'a> {
    /// `tunes` says whether the model has a parameter of its own to tune.
    pub fn new(
        kernel: &KernelOptions,
        options: &'a SolverOptions,
        tunes: bool,
        training: &'a Training<'a>,
    ) -> Result<Self> {
        let (choice, context) = (kernel.choice(training)?, training.context);
        let mut solver = options.solver_for(kernel.kernel)?;

        let (data, map) = if solver == KernelSolver::Nystrom {
            (Self::sample(options, training)?, None)
        } else {
            let rows = training.rows()?;
            let block = rows.block();
            let numbers = block.rows() * (3 * (block.x.cols() + block.y.cols()) + 10);
            context.check_memory(8.0 * numbers as f64, "storing the training rows")?;
            let (x, centred) = (choice.points(&rows), options.fit_intercept);
            let (data, map) =
                Observations::new(x.view(), block.y, block.weights, centred, find_copies);
            (data, Some(map))
        };
        let reference = choice
            .is_free()
            .then(|| Reference::new(kernel.kernel, &data.x, training))
            .transpose()?;
        let is_tuned = tunes || choice.is_free() || choice.candidates.len() > 1;
        let is_small = data.sites() <= if is_tuned { EXACT_SITES } else { EXACT_SITES_UNTUNED };
        match solver {
            KernelSolver::Exact => check_room(data.sites(), context)?,
            KernelSolver::Auto if is_small && check_room(data.sites(), context).is_ok() => {
                solver = KernelSolver::Exact
            }
            _ => {}
        }
        Ok(Self { training, options, choice, reference, data, map, solver })
    }

    fn sample(options: &SolverOptions, training: &Training<'_>) -> Result<Observations> {
        sample::draw(training, SAMPLE_ROWS.max(options.rank.unwrap_or(0)), options.fit_intercept)
    }

    pub fn is_exact(&self) -> bool {
        self.solver == KernelSolver::Exact
    }

    fn seed(&self) -> u64 {
        self.training.options.random_state
    }

    /// The most likely scales, given `known`; the bandwidths too if they are free, and otherwise for
    /// the best of the candidates.
    pub fn most_likely(&self, known: &[Known]) -> Result<(Estimate, Known, Parts<'_>)> {
        self.training.context.stage("learning the kernel's scales");
        let (kernels, groups) = match &self.reference {
            Some(Reference { kernel, groups }) => (std::slice::from_ref(kernel), &groups[..]),
            None => (&self.choice.candidates[..], &[][..]),
        };
        let mut best: Option<(Estimate, Known, Parts<'_>)> = None;
        for (reference, &known) in
            kernels.iter().flat_map(|kernel| known.iter().map(move |known| (kernel, known)))
        {
            let search =
                ScaleSearch { reference, groups, known, work: USUAL_WORK, seed: self.seed() };
            let context = self.training.context;
            best = Some(match best {
                None => {
                    let (estimate, parts) = search.run(&self.data, None, context)?;
                    (estimate, known, parts)
                }
                // Likelihoods can be compared only on the same rows.
                Some((leader, its_known, parts)) => {
                    let estimate = search.run_on(&self.data, &parts, &leader, context)?;
                    let wins = estimate.log_likelihood > leader.log_likelihood;
                    if wins { (estimate, known, parts) } else { (leader, its_known, parts) }
                }
            });
        }
        Ok(best.expect("there is at least one candidate"))
    }

    /// The rows on which to compare penalties, when no search has chosen any.
    pub fn parts(&self) -> Result<Parts<'_>> {
        let (kernel, context) = (&self.choice.candidates[0], self.training.context);
        Parts::within(USUAL_WORK / 4.0, &self.data, kernel, self.seed(), context)
    }

    /// Fits the model. With `keep_factor`, an exact fit keeps what variances need. A Nyström fit is
    /// another model than the one that was tuned, so `retune` may choose its penalty again.
    pub fn solve(
        &self,
        kernel: &KernelFunction,
        mut penalty: f64,
        keep_factor: bool,
        retune: Option<Retune<'_>>,
    ) -> Result<Learned<KernelSystemFit>> {
        let (data, context) = (&self.data, self.training.context);
        context.stage("solving the kernel system");
        let cells = || Cells::new(data.x.view(), kernel, self.cell_size(), self.seed(), context);
        let local = |cells| -> Result<Machine> {
            Ok(Machine::Local(LocalFit::new(data, cells, (kernel, penalty), false, context)?.0))
        };
        let machine = match self.solver {
            KernelSolver::Exact => {
                Machine::Exact(ExactFit::new(data, kernel, penalty, keep_factor, context)?)
            }
            KernelSolver::Local => local(cells()?)?,
            KernelSolver::Nystrom => {
                self.nystrom(data, &self.landmarks(data, kernel)?, &mut penalty, retune)?
            }
            KernelSolver::Auto => {
                let sample = Self::sample(self.options, self.training)?;
                let landmarks = self.landmarks(&sample, kernel)?;
                let mut cells = kernel.profile().map(|_| cells()).transpose()?;
                if let Some(tried) = &cells {
                    let trial = Trial::run(
                        data,
                        (kernel, penalty),
                        tried,
                        &landmarks,
                        self.seed(),
                        context,
                    )?;
                    cells.take_if(|_| trial.nystrom < trial.local);
                }
                match cells {
                    Some(cells) => local(cells)?,
                    None => self.nystrom(&sample, &landmarks, &mut penalty, retune)?,
                }
            }
        };
        let provenance = self.provenance(&machine)?;
        let mut learned = Learned::new(KernelSystemFit::new(machine, provenance));
        self.choice.resolve(kernel, &mut learned);
        self.report_solver(&mut learned, penalty);
        self.report_bandwidths(kernel, &mut learned);
        Ok(learned)
    }

    /// Two cells at a time must fit in memory, whatever the number of threads.
    fn cell_size(&self) -> usize {
        let room = (self.training.context.memory_budget() as f64 / 32.0).sqrt() as usize;
        let size = cell_size(self.data.sites(), LOCAL_WORK);
        size.min(room.max(100))
    }

    fn landmarks(&self, sample: &Observations, kernel: &KernelFunction) -> Result<Landmarks> {
        let context = self.training.context;
        let default =
            DEFAULT_RANK.min((context.memory_budget() as f64 / 200.0).sqrt() as usize).max(50);
        let rank = self.options.rank.unwrap_or(default).min(sample.sites());
        let work = format!("a Nyström fit of rank {}", grouped(rank));
        let copies = if rank <= DEFAULT_RANK { 20.0 } else { 8.0 };
        context
            .check_memory(8.0 * copies * (rank as f64).powi(2), &work)
            .map_err(|error| error.with_help("lower `rank`, or raise `memory_limit`"))?;
        let x = Landmarks::choose(kernel, &sample.x, rank, self.seed(), context)?;
        let mean = |target: &Moments| if self.options.fit_intercept { target.mean() } else { 0.0 };
        Landmarks::new(
            kernel,
            x,
            self.training.statistics()?.targets.iter().map(mean).collect(),
            context,
        )
    }

    fn nystrom(
        &self,
        sample: &Observations,
        landmarks: &Landmarks,
        penalty: &mut f64,
        retune: Option<Retune<'_>>,
    ) -> Result<Machine> {
        let context = self.training.context;
        let sums = self.training.reduce(landmarks)?;
        if let Some(retune) = retune {
            let scored = sample.sample(SCORED_SITES, !self.seed());
            *penalty = retune(&|penalty| {
                let solution = landmarks.finish(&sums, penalty, context)?;
                let residuals = solution.residuals(&scored, |_| true, context)?.0;
                Ok(SquaredError::rms([scored.error(&residuals, 0)]))
            })?;
        }
        Ok(Machine::Nystrom(landmarks.finish(&sums, *penalty, context)?.into_fit()))
    }

    fn provenance(&self, machine: &Machine) -> Result<Option<Provenance>> {
        let is_small = self.training.rows_in_memory().is_some_and(|rows| rows <= EXPLAINED_ROWS);
        let sites = match (machine, &self.map) {
            (Machine::Exact(_) | Machine::Local(_), Some(map)) => Some(map.sites.clone()),
            _ if is_small => None,
            _ => return Ok(None),
        };
        Ok(Some(Provenance::new(&self.training.rows()?, sites, self.options.fit_intercept)))
    }

    fn report_solver(&self, learned: &mut Learned<KernelSystemFit>, penalty: f64) {
        let machine = &learned.predictor.machine;
        let jitter = machine.penalty() - penalty;
        let (solver, rank, how) = match machine {
            Machine::Exact(_) => (KernelSolver::Exact, None, String::new()),
            Machine::Local(fit) => {
                let (cells, size) =
                    (counted(fit.cell_count(), "overlapping cell"), grouped(fit.cell_size()));
                (KernelSolver::Local, None, format!("blends exact fits on {cells} of {size} rows"))
            }
            Machine::Nystrom(fit) => {
                let rank = fit.expansion.centres().rows();
                let how =
                    format!("is a Nyström approximation on {}", counted(rank, "landmark row"));
                (KernelSolver::Nystrom, Some(rank), how)
            }
        };
        learned.resolve("solver", json!(solver));
        learned.resolve("rank", json!(self.options.rank.or(rank)));
        if self.solver == KernelSolver::Auto {
            let rows = counted(self.data.sites(), "distinct row");
            let note =
                format!("{rows} are too many to solve exactly by default, so the model {how}");
            learned.note(NoteKind::Approximation, note);
        }
        if jitter > 0.0 {
            let note = format!(
                "rounding left the kernel matrix singular, so a jitter of {} was added to its diagonal",
                readable(jitter)
            );
            learned.note(NoteKind::Approximation, note);
        }
    }

    fn report_bandwidths(&self, kernel: &KernelFunction, learned: &mut Learned<KernelSystemFit>) {
        let (Some(reference), Some(asked)) = (&self.reference, &self.choice.bandwidths) else {
            return;
        };
        let named = |test: &dyn Fn(f64) -> bool| {
            let multiple = |j: usize| kernel.spreads[j] / reference.kernel.spreads[j];
            let groups = asked.groups.iter().filter(|group| group.role != Role::MissingMark);
            quoted_list(
                groups.filter(|group| test(multiple(group.columns.start))).map(|group| &group.name),
            )
        };
        let narrow = named(&|multiple| multiple <= 1.001 / BANDWIDTH_RANGE);
        let wide = named(&|multiple| multiple >= 0.999 * BANDWIDTH_RANGE);
        for (names, end) in [(narrow, "narrow"), (wide, "wide")] {
            if !names.is_empty() {
                let note = format!("the bandwidth ended at the {end} end of its range in {names}");
                learned.note(NoteKind::Tuning, note);
            }
        }
    }
}

//! Kernel principal components (Schölkopf, Smola and Müller, 1998): the directions of greatest variance in
//! the kernel's feature space. They are the leading eigenvectors of the centred kernel matrix, and a
//! row's score along one is a kernel expansion over the training rows.
//!
//! A fit costs a few passes over all pairs of rows, and memory in proportion to the rows; see
//! [`crate::solvers::eigen`].

mod components;

use crate::base::archive::Archive;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::{NoteKind, Tally};
use crate::base::text::{counted, grouped};
use crate::engine::expansion::Expansion;
use crate::estimator::declaration::{Capability, Task};
use crate::estimator::kernel_options::{KernelOptions, declare_kernel_setters};
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::predictor::{Attribute, Dimensions, Predictor};
use crate::prepare::merged::Merged;
use crate::prepare::options::Common;
use crate::prepare::schema::Coding;
use crate::prepare::training::{Block, Training};
use components::Components;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Maps rows to the directions in which they vary most, as a kernel sees them.
///
/// It takes no target. Each component has the sign that makes its largest score among the training rows
/// positive. Left to itself, the bandwidth is the root of the scaled columns' total variance. The model
/// stores its training rows.
///
/// ```
/// use kernfit::{Context, Dataset, Estimator, Kernel, KernelPCA, Scale};
///
/// let rows = [[0.0, 0.0], [3.0, 4.0], [-3.0, -4.0], [0.0, 0.0]];
/// let pca = KernelPCA::new().kernel(Kernel::Linear).scale(Scale::None).n_components(1);
/// let model = pca.fit_with(&Dataset::without_target(&rows), &Context::new())?;
/// assert!((model.predict(&[6.0, 8.0])?[0].abs() - 10.0).abs() < 1e-9);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct KernelPCA {
    /// How many components to keep.
    #[schemars(extend("minimum" = 1))]
    n_components: usize,
    #[serde(flatten)]
    #[setters(skip)]
    kernel: KernelOptions,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

impl Default for KernelPCA {
    fn default() -> Self {
        Self { n_components: 2, kernel: KernelOptions::default(), common: Common::default() }
    }
}

declare_estimator!(KernelPCA);
declare_kernel_setters!(KernelPCA);

impl Learner for KernelPCA {
    const NAME: &'static str = "kernel-pca";
    const TASK: Task = Task::Transformation;
    const CODING: Coding = Coding::OneHot;
    const CAPABILITIES: &'static [Capability] = &[];

    type Fitted = Projection;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<Projection>> {
        let (choice, rows) = (self.kernel.choice(training)?, training.rows()?);
        let [kernel] = &choice.candidates[..] else {
            let name = if self.kernel.gamma.is_some() { "gamma" } else { "bandwidth" };
            return Err(Error::parameter(format!(
                "kernel PCA has no target by which to choose a `{name}` from a list"
            ))
            .with_help("give one value"));
        };
        let (count, available) = (self.n_components, rows.block().rows());
        if count > available {
            let (count, rows) = (grouped(count), counted(available, "row"));
            return Err(Error::data(format!(
                "`n_components` is {count}, but the data has only {rows}"
            ))
            .with_help("ask for no more components than there are rows"));
        }
        training.context.stage("finding the components");
        let merged = Merged::new(Block { x: choice.points(&rows).view(), ..rows.block() });
        // Features are centred anyway, so the origin of a linear kernel changes only the rounding.
        let kernel = kernel.clone().recentred(merged.centre());
        let found = Components::find(&kernel, &merged, count, training.context)?;
        let empty = found.eigenvalues.iter().filter(|&&value| value == 0.0).count();
        let mut learned = Learned::new(Projection {
            expansion: Expansion::new(&kernel, merged.x, found.coefficients, found.intercepts),
            shares: found
                .eigenvalues
                .iter()
                .map(|&value| if value > 0.0 { value / found.trace } else { 0.0 })
                .collect(),
            eigenvalues: found.eigenvalues,
            iterations: found.products,
        });
        choice.resolve(&kernel, &mut learned);
        if empty > 0 {
            let directions = counted(count - empty, "direction");
            learned.note(
                NoteKind::Rank,
                format!("the rows vary in only {directions}, so any later component is 0"),
            );
        }
        if !found.converged {
            let message = format!(
                "the components were still changing after {} passes, because their eigenvalues are nearly equal; try a wider `bandwidth`",
                found.products
            );
            learned.note(NoteKind::Convergence, message);
        }
        Ok(learned)
    }
}

#[derive(Debug)]
pub struct Projection {
    expansion: Expansion,
    eigenvalues: Vec<f64>,
    /// Each component's part of the total variance.
    shares: Vec<f64>,
    iterations: usize,
}

impl Predictor for Projection {
    fn predict(&self, x: MatrixView<'_>, context: &Context, _: &mut Tally) -> Result<Matrix> {
        self.expansion.predict(x, context)
    }

    fn output_names(&self) -> Option<Vec<String>> {
        Some((1..=self.eigenvalues.len()).map(|number| format!("pc{number}")).collect())
    }

    fn attributes(&self) -> Vec<(&'static str, Attribute)> {
        vec![
            ("eigenvalues", Attribute::Vector(self.eigenvalues.clone())),
            ("explained_variance_ratio", Attribute::Vector(self.shares.clone())),
            ("n_iter", Attribute::Count(self.iterations)),
        ]
    }

    fn save(&self, archive: &mut Archive) {
        self.expansion.save(archive);
        archive.put_vector("eigenvalues", &self.eigenvalues);
        archive.put_vector("shares", &self.shares);
        archive.put("iterations", &self.iterations);
    }

    fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Self> {
        let expansion = Expansion::load(archive, dimensions.features, None)?;
        let count = Some(expansion.intercepts().len());
        Ok(Self {
            expansion,
            eigenvalues: archive.take_vector("eigenvalues", count)?,
            shares: archive.take_vector("shares", count)?,
            iterations: archive.take("iterations")?,
        })
    }
}

//! The parameters that every kernel machine takes, and the kernels that they stand for.

use super::bandwidth::{Bandwidth, Bandwidths, Request};
use super::learner::Learned;
use super::tunable::Tunable;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::Matrix;
use crate::base::text::counted;
use crate::kernels::family::{Form, HIGHEST_DEGREE, Kernel, KernelFunction, Power};
use crate::prepare::scaling::{Scale, Scaling};
use crate::prepare::training::{Rows, Training};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Kernel values beyond this could overflow in a solver.
const LARGEST_KERNEL_VALUE: f64 = 1e100;

/// Flattened into a machine's settings as the field `kernel`; see [`declare_kernel_setters!`].
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct KernelOptions {
    /// How alike two rows are: a function of their distance, a power of their dot product, or values
    /// given in place of the columns, one for each training row.
    pub kernel: Kernel,
    /// The distance over which similarity fades. One for each column is in that column's own units. So is
    /// a single number if there is one column; with several it needs an explicit scale.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub bandwidth: Bandwidth,
    /// After scaling, the Gaussian kernel's width as 1/(2 bandwidth²), in place of a bandwidth; or what the
    /// polynomial kernel multiplies the dot product by, 1 if not given.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub gamma: Option<Tunable<f64>>,
    /// The polynomial kernel's degree.
    #[schemars(extend("minimum" = 1, "maximum" = HIGHEST_DEGREE))]
    pub degree: u32,
    /// What the polynomial kernel adds to the dot product.
    #[schemars(extend("minimum" = 0))]
    pub coef0: f64,
    /// How columns are scaled before the kernel sees them. Indicators of categories are left as they are.
    pub scale: Scale,
}

impl Default for KernelOptions {
    fn default() -> Self {
        let (kernel, bandwidth, scale) = Default::default();
        Self { kernel, bandwidth, gamma: None, degree: 2, coef0: 1.0, scale }
    }
}

/// The kernels among which the parameters leave a model to choose.
#[derive(Debug, Clone)]
pub struct KernelChoice {
    /// At least one. If the bandwidth [is free](Self::is_free), it is only a place to start: rows are
    /// then typically one and a half bandwidths apart.
    pub candidates: Vec<KernelFunction>,
    /// What was asked of a distance kernel.
    pub bandwidths: Option<Bandwidths>,
    kernel: Kernel,
    scale: Scale,
}

impl KernelOptions {
    pub fn choice(&self, training: &Training<'_>) -> Result<KernelChoice> {
        self.check_relevant()?;
        let (candidates, bandwidths, scale) = match self.kernel.profile() {
            Some(profile) => {
                let asked =
                    Bandwidths::new(&self.bandwidth, self.gamma.as_ref(), self.scale, training)?;
                let by_group = match &asked.request {
                    Request::Fixed(bandwidths) => vec![bandwidths.clone()],
                    Request::Among(multiples) => {
                        multiples.iter().map(|&multiple| asked.multiple(multiple)).collect()
                    }
                    Request::Auto => vec![asked.multiple(typical_multiple(&asked, training)?)],
                };
                let kernel = |by_group: Vec<f64>| {
                    let groups = asked.groups.iter().zip(by_group);
                    let by_column =
                        groups.flat_map(|(group, h)| group.columns.clone().map(move |_| h));
                    KernelFunction::distance(profile, by_column.collect())
                };
                let (candidates, scale) = (by_group.into_iter().map(kernel).collect(), asked.scale);
                (candidates, Some(asked), scale)
            }
            None if self.kernel == Kernel::Precomputed => {
                (vec![precomputed(training)?], None, Scale::None)
            }
            None => {
                let scale = if self.scale == Scale::Auto { Scale::Standard } else { self.scale };
                (self.products(training)?, None, scale)
            }
        };
        Ok(KernelChoice { candidates, bandwidths, kernel: self.kernel, scale })
    }

    /// Refuses a parameter that the kernel would ignore.
    pub fn check_relevant(&self) -> Result<()> {
        use Kernel::{Gaussian, Polynomial, Precomputed, Rbf};
        let (kernel, default) = (self.kernel, Self::default());
        let stray = [
            ("bandwidth", self.bandwidth != default.bandwidth && kernel.profile().is_none()),
            ("gamma", self.gamma.is_some() && !matches!(kernel, Gaussian | Rbf | Polynomial)),
            ("degree", self.degree != default.degree && kernel != Polynomial),
            ("coef0", self.coef0 != default.coef0 && kernel != Polynomial),
            (
                "scale",
                matches!(self.scale, Scale::Standard | Scale::Minmax) && kernel == Precomputed,
            ),
        ];
        let Some((name, _)) = stray.into_iter().find(|(_, stray)| *stray) else { return Ok(()) };
        let help = match name {
            "gamma" if kernel.profile().is_some() => "give this kernel a `bandwidth`",
            "degree" | "coef0" => "leave it out, or pass `kernel=\"polynomial\"`",
            _ => "leave it out, or choose another `kernel`",
        };
        Err(Error::parameter(format!("the {} kernel takes no `{name}`", json!(kernel)))
            .with_help(help))
    }

    fn products(&self, training: &Training<'_>) -> Result<Vec<KernelFunction>> {
        let Scaling { offsets, spreads } = Scaling::new(self.scale, training)?;
        let gammas = match &self.gamma {
            None => vec![1.0],
            Some(Tunable::Auto) => vec![1.0 / training.schema.features.fields.len() as f64],
            Some(Tunable::Value(gamma)) => vec![*gamma],
            Some(Tunable::Candidates(gammas)) => gammas.clone(),
        };
        let columns = training.statistics()?.features.iter().zip(&offsets);
        let corner: Vec<f64> = columns
            .map(|(column, offset)| offset + (column.max - offset).max(offset - column.min))
            .collect();
        let kernel = |gamma| {
            let power = match self.kernel {
                Kernel::Linear => Power::LINEAR,
                _ => Power { gamma, coef0: self.coef0, degree: self.degree },
            };
            let (offsets, spreads) = (offsets.clone(), spreads.clone());
            let kernel = KernelFunction { form: Form::Product(power), offsets, spreads };
            if kernel.diagonal(&corner) <= LARGEST_KERNEL_VALUE {
                return Ok(kernel);
            }
            let message = format!("the kernel's values could pass {LARGEST_KERNEL_VALUE:e}");
            Err(Error::new(ErrorKind::Limit, message)
                .with_help("pass `scale=\"standard\"`, or lower `degree` or `gamma`"))
        };
        gammas.into_iter().map(kernel).collect()
    }
}

/// The root of the scaled columns' total variance.
fn typical_multiple(asked: &Bandwidths, training: &Training<'_>) -> Result<f64> {
    let columns = training.statistics()?.features.iter().zip(asked.factors(&asked.spreads));
    let variance: f64 = columns.map(|(column, factor)| (column.deviation() * factor).powi(2)).sum();
    Ok(if variance > 0.0 { variance.sqrt() } else { 1.0 })
}

/// The training rows as a table of kernel values, with zeros for the rows that were dropped.
fn precomputed(training: &Training<'_>) -> Result<KernelFunction> {
    let (size, encoder) = (training.statistics()?.counts.total(), &training.schema.features);
    if !encoder.is_identity() || training.width() != size {
        let (rows, columns) = (counted(size, "row"), counted(encoder.source_width, "column"));
        return Err(Error::data(format!(
            "a precomputed kernel must be a square matrix of numbers with none missing, but this has {rows} and {columns}"
        ))
        .with_help("give each training row's kernel value with every training row, and do not split the rows into folds"));
    }
    training.context.check_memory(8.0 * (size as f64).powi(2), "holding the kernel matrix")?;
    let (rows, mut table) = (training.rows()?, Matrix::zeros(size, size));
    let x = rows.block().x;
    let used: Vec<usize> = (0..x.rows()).map(|row| rows.input_row(row)).collect();
    used.iter().enumerate().for_each(|(row, &i)| x.copy_row_into(row, table.row_mut(i)));
    // Loose enough for a matrix that was computed in single precision.
    let slack = 1e-5 * used.iter().map(|&i| table[(i, i)].abs()).fold(0.0, f64::max);
    for (count, &i) in used.iter().enumerate() {
        if let Some(j) =
            used[..count].iter().find(|&&j| (table[(i, j)] - table[(j, i)]).abs() > slack)
        {
            return Err(Error::data(format!(
                "a precomputed kernel must be symmetric, but its entries ({i}, {j}) and ({j}, {i}) differ"
            ))
            .with_help("put its rows and its columns in the same order"));
        }
    }
    Ok(KernelFunction::table(table))
}

impl KernelChoice {
    /// Whether the bandwidth is left to the model.
    pub fn is_free(&self) -> bool {
        self.bandwidths.as_ref().is_some_and(|asked| matches!(asked.request, Request::Auto))
    }

    /// The training rows as the candidates take them.
    pub fn points(&self, rows: &Rows<'_>) -> Matrix {
        let x = rows.block().x;
        match self.kernel {
            Kernel::Precomputed => {
                Matrix::from_fn(x.rows(), 1, |row, _| rows.input_row(row) as f64)
            }
            _ => x.to_matrix(),
        }
    }

    /// Records the parameters that give `chosen` again.
    pub fn resolve<P>(&self, chosen: &KernelFunction, learned: &mut Learned<P>) {
        learned.resolve("scale", json!(self.scale));
        if let Some(asked) = &self.bandwidths {
            let by_group: Vec<f64> =
                asked.groups.iter().map(|group| chosen.spreads[group.columns.start]).collect();
            learned.resolve("bandwidth", asked.as_parameter(&by_group));
            learned.resolve("gamma", Value::Null);
        } else if let (Kernel::Polynomial, Form::Product(power)) = (self.kernel, &chosen.form) {
            learned.resolve("gamma", power.gamma);
        }
    }
}

/// Gives settings whose field `kernel` holds the [`KernelOptions`] a setter for each.
macro_rules! declare_kernel_setters {
    ($settings:ty) => {
        impl $settings {
            /// How alike two rows are.
            #[must_use]
            pub fn kernel(mut self, kernel: $crate::kernels::family::Kernel) -> Self {
                self.kernel.kernel = kernel;
                self
            }

            /// The distance over which a distance kernel's similarity fades.
            #[must_use]
            pub fn bandwidth(
                mut self,
                bandwidth: impl Into<$crate::estimator::bandwidth::Bandwidth>,
            ) -> Self {
                self.kernel.bandwidth = bandwidth.into();
                self
            }

            /// After scaling, the Gaussian kernel's 1/(2 bandwidth²), or the polynomial kernel's multiplier.
            #[must_use]
            pub fn gamma(
                mut self,
                gamma: impl Into<$crate::estimator::tunable::Tunable<f64>>,
            ) -> Self {
                self.kernel.gamma = Some(gamma.into());
                self
            }

            /// The polynomial kernel's degree.
            #[must_use]
            pub fn degree(mut self, degree: u32) -> Self {
                self.kernel.degree = degree;
                self
            }

            /// What the polynomial kernel adds to the dot product.
            #[must_use]
            pub fn coef0(mut self, coef0: f64) -> Self {
                self.kernel.coef0 = coef0;
                self
            }

            /// How columns are scaled before the kernel sees them.
            #[must_use]
            pub fn scale(mut self, scale: $crate::prepare::scaling::Scale) -> Self {
                self.kernel.scale = scale;
                self
            }
        }
    };
}
pub(crate) use declare_kernel_setters;

//! The kernels of the kernel machines: those that are positive semi-definite.

use super::profile::Profile;
use crate::base::archive::{Archive, damaged, require};
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The highest degree of a polynomial kernel.
pub const HIGHEST_DEGREE: u32 = 30;

/// How alike two rows are. Here r is their distance in bandwidths.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kernel {
    /// exp(-r²/2).
    #[default]
    Gaussian,
    /// Another name for the Gaussian.
    Rbf,
    /// exp(-r).
    Laplace,
    /// (1 + s) exp(-s), with s = √3 r.
    Matern32,
    /// (1 + s + s²/3) exp(-s), with s = √5 r.
    Matern52,
    /// x·y.
    Linear,
    /// (gamma x·y + coef0)^degree.
    Polynomial,
    /// Each row holds its own kernel values, one for each training row.
    Precomputed,
}

impl Kernel {
    /// How it falls with distance, if it is a function of distance.
    pub(crate) fn profile(self) -> Option<Profile> {
        match self {
            Self::Gaussian | Self::Rbf => Some(Profile::Gaussian),
            Self::Laplace => Some(Profile::Laplace),
            Self::Matern32 => Some(Profile::Matern32),
            Self::Matern52 => Some(Profile::Matern52),
            Self::Linear | Self::Polynomial | Self::Precomputed => None,
        }
    }
}

/// (gamma x·y + coef0)^degree.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Power {
    /// What the dot product is multiplied by.
    pub gamma: f64,
    /// What is then added.
    pub coef0: f64,
    /// The power that the sum is raised to.
    pub degree: u32,
}

impl Power {
    pub(crate) const LINEAR: Self = Self { gamma: 1.0, coef0: 0.0, degree: 1 };
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Form {
    Distance(Profile),
    Product(Power),
    /// Values given in advance. A point is then one number, its row and column in this table, so
    /// solvers can select and reorder points as they do for any kernel.
    #[serde(skip)]
    Table(Arc<Matrix>),
}

/// A kernel with every parameter known, for rows in the columns' own units. Column `j` enters as
/// `(x - offsets[j]) / spreads[j]`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KernelFunction {
    pub form: Form,
    /// They matter only to a product.
    pub offsets: Vec<f64>,
    /// A distance kernel's bandwidths. An infinite one ignores its column.
    pub spreads: Vec<f64>,
}

impl KernelFunction {
    /// A distance kernel, with a bandwidth for each column.
    pub fn distance(profile: Profile, bandwidths: Vec<f64>) -> Self {
        let offsets = vec![0.0; bandwidths.len()];
        Self { form: Form::Distance(profile), offsets, spreads: bandwidths }
    }

    pub fn table(values: Matrix) -> Self {
        Self { form: Form::Table(Arc::new(values)), offsets: vec![0.0], spreads: vec![1.0] }
    }

    pub fn profile(&self) -> Option<Profile> {
        if let Form::Distance(profile) = self.form { Some(profile) } else { None }
    }

    /// One over each spread.
    pub fn factors(&self) -> Vec<f64> {
        self.spreads.iter().map(|spread| 1.0 / spread).collect()
    }

    /// Column `j` of a row, as the kernel sees it.
    #[inline]
    pub fn scaled(&self, j: usize, value: f64) -> f64 {
        (value - self.offsets[j]) / self.spreads[j]
    }

    /// k(x, x).
    pub fn diagonal(&self, x: &[f64]) -> f64 {
        match &self.form {
            Form::Distance(_) => 1.0,
            Form::Product(power) => {
                let norm: f64 = x.iter().enumerate().map(|(j, &x)| self.scaled(j, x).powi(2)).sum();
                (power.gamma * norm + power.coef0).powi(power.degree as i32)
            }
            Form::Table(table) => table[(x[0] as usize, x[0] as usize)],
        }
    }

    /// The same kernel about `origin`, if it is of degree 1. A machine whose answer does not depend on
    /// the origin, as with a free intercept or centred features, then loses no digits to an offset.
    pub fn recentred(mut self, origin: impl IntoIterator<Item = f64>) -> Self {
        if matches!(self.form, Form::Product(Power { degree: 1, .. })) {
            self.offsets = origin.into_iter().collect();
        }
        self
    }

    /// A table's values are not saved: at prediction, queries bring their own.
    pub fn save(&self, archive: &mut Archive) {
        match &self.form {
            Form::Distance(profile) => archive.put("profile", profile),
            Form::Product(power) => archive.put("power", power),
            Form::Table(_) => return,
        }
        archive.put_vector("offsets", &self.offsets);
        archive.put_vector("spreads", &self.spreads);
    }

    pub fn load(archive: &mut Archive, columns: usize) -> Result<Self> {
        let profile: Option<Profile> = archive.take("profile")?;
        let form = match (profile, archive.take::<Option<Power>>("power")?) {
            (None, None) => return Ok(Self::table(Matrix::default())),
            (Some(profile), None) if !profile.is_compact() => Form::Distance(profile),
            (None, Some(power)) if (1..=HIGHEST_DEGREE).contains(&power.degree) => {
                Form::Product(power)
            }
            _ => return Err(damaged("kernel")),
        };
        let offsets = archive.take_vector("offsets", Some(columns))?;
        let spreads = archive.take_vector("spreads", Some(columns))?;
        let sound = offsets.iter().all(|offset| offset.is_finite())
            && spreads.iter().all(|&spread| spread >= f64::MIN_POSITIVE);
        require(sound, "kernel").map(|()| Self { form, offsets, spreads })
    }
}

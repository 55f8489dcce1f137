//! Layer 6: what a model is. Settings implement [`Learner`](learner::Learner) and are described by
//! a [`Declaration`](declaration::Declaration); fitting them gives a [`Model`](model::Model), which
//! holds the schema of its columns and a [`Predictor`](predictor::Predictor).

pub mod bandwidth;
pub mod calibration;
pub mod declaration;
pub mod explanation;
pub mod held_out;
pub mod kernel_options;
pub mod kernel_system;
pub mod learner;
pub mod linear;
pub mod loss;
pub mod memory;
pub mod metrics;
pub mod model;
pub mod parameter;
pub mod predictions;
pub mod predictor;
pub mod reach;
pub mod spread;
pub mod ticks;
pub mod tunable;

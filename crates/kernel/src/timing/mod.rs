//! Comparing the speeds of two things, and the data that kernels are timed on.

mod data;
mod kernels;
mod paired;

pub use data::{Distribution, InputData};
pub use kernels::time_kernels;
pub use paired::{Side, Speedup, TimingPlan, time_pair};

pub(crate) use kernels::time_against;
pub(crate) use paired::Times;

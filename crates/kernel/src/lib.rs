//! Sums and matrix products, judged from the outside.
//!
//! - `harness` calls a kernel, on buffers that show a stray read or write. All the rest goes through it.
//! - `audit` says whether a kernel is right in *some* order of summation.
//! - `reduction` says in *which* order: it reveals a recipe, replays one, and compiles one.
//! - `timing` compares two speeds, and `tradeoff` measures what each change to a recipe buys and costs.
//! - [`report`] turns their findings into the results of `lastbit_schema`.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod audit;
mod harness;
mod reduction;
pub mod report;
mod shape;
mod timing;
mod tradeoff;

pub use audit::{Audit, Tolerance, audit, audit_memory, prime_state};
pub use harness::{CallId, Crash, Declared, Fault, HarnessOptions, Stop};
pub use reduction::compile::Language;
pub use reduction::exact::exact_product;
pub use reduction::product::{Execution, Factors};
pub use reduction::recipe::Recipe;
pub use reduction::recipe::outline::Outline;
pub use reduction::replay::Replay;
pub use reduction::reveal::{
    Difference, Reach, RecipeCheck, RevealOptions, Revealed, RiskyPhase, reveal, verify_recipe,
};
pub use shape::ShapeGrid;
pub use timing::{Distribution, InputData, Side, Speedup, TimingPlan, time_kernels, time_pair};
pub use tradeoff::{
    Accuracy, Candidate, MeasuredStep, StepDescription, Tradeoff, TradeoffOptions, audit_candidate, measure_tradeoff,
};

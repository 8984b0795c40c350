//! Sums and matrix products, judged from the outside.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod audit;
mod compile;
mod exact;
mod harness;
mod ladder;
mod matrix;
mod recipe;
mod replay;
mod reveal;
mod rig;
mod shape;
mod timing;

pub use audit::{Audit, Tolerance, audit, audit_memory, exercise};
pub use compile::Language;
pub use exact::exact_product;
pub use harness::{Call, Crash, Declared, Fault, Harness, Stop};
pub use ladder::{Accuracy, Candidate, Data, Distribution, Ladder, Profile, Rung, Setup, climb};
pub use recipe::Recipe;
pub use recipe::arithmetic::Scale;
pub use recipe::outline::Outline;
pub use replay::Replay;
pub use reveal::{Checked, Difference, Inquiry, Reach, Revealed, Venture, follows, reveal};
pub use shape::Grid;
pub use timing::{Pace, Speedup, paired, time_kernels};

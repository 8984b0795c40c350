//! Sums and matrix products, judged from the outside.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod audit;
mod recipe;
mod replay;
mod reveal;
mod rig;
mod shape;

pub use audit::{Audit, Declared, Fault, audit};
pub use recipe::Recipe;
pub use recipe::arithmetic::Scale;
pub use reveal::{Checked, Difference, Inquiry, Reach, Revealed, Stop, Venture, follows, reveal};
pub use rig::Watch;
pub use shape::Grid;

//! Sums and matrix products, judged from the outside.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod audit;
mod recipe;
mod reveal;
mod rig;
mod shape;

pub use audit::{Audit, Declared, Fault, audit};
pub use recipe::Recipe;
pub use reveal::{Difference, Revealed, Stop, follows, reveal};
pub use shape::Grid;

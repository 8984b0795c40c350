//! Sums and matrix products, judged from the outside.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod audit;
mod rig;
mod shape;

pub use audit::{Audit, Declared, Fault, audit};
pub use shape::Grid;

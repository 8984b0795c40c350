//! Turning findings into the results of `lastbit_schema`.
//!
//! A result holds plain text, so each function that may quote advice takes the spelling of the front end that asked.

mod audit;
mod bench;
mod recipe;
mod tradeoff;

pub use audit::audit;
pub use bench::{BenchChecks, BenchSubjects, bench};
pub use recipe::{compiled, recipe, recipe_check, unmatched};
pub use tradeoff::{tradeoff_steps, tradeoff_summary};

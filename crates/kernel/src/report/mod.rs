//! Turning findings into the results of `lastbit_schema`.
//!
//! A result holds plain text, so a function whose messages may name an option takes a `Spelling`. That says whether to
//! write `--format f16` or `format="f16"`, for example.

mod audit;
mod bench;
mod recipe;
mod tradeoff;

pub use audit::audit;
pub use bench::{BenchChecks, BenchSubjects, bench};
pub use recipe::{compiled, recipe, recipe_check, unmatched};
pub use tradeoff::{tradeoff_steps, tradeoff_summary};

//! Judging runs of neighbouring inputs from a screen, each result by the cheapest means that is sure of it.
//!
//! For each run, `checker` tries these in order:
//!
//! 1. One result stands for the whole run, if results and exact values move in step.
//! 2. `filter` counts the ordinary results from the screen's estimates.
//! 3. `assess` grades the others from the screen's bounds, in `lanes`.
//! 4. MPFR judges what is left, and every result that could become a witness.
//!
//! A *lane* is an input's index within its run.

pub(crate) mod assess;
pub(crate) mod checker;
mod filter;
pub(crate) mod lanes;
pub(crate) mod limit_bounds;
mod tile;

//! Looking for the worst input where there are too many to try.
//!
//! A search is a series of rounds. Each depends only on the seed and its own number, so the findings are the same
//! however the rounds are split among threads, shards and resumed runs. The first round tries the special values and
//! the landmarks. The second starts by scanning every binade. After that, each round bisects for boundaries, explores
//! at random, and keeps returning to the neighbourhoods of the worst inputs that it has found.
//!
//! Locks record the inputs that a seed gives, so the order in which random numbers are drawn here must not change.

pub(crate) mod feedback;
mod hard_cases;
pub(crate) mod landmarks;
mod limit_usage;
pub(crate) mod patch_checker;
pub(crate) mod plan;
pub(crate) mod round;
pub(crate) mod sampler;
mod ties;

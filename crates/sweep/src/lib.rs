//! Trying a target on many inputs, and judging each result against the exact value.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod assess;
mod block;
mod checker;
mod engine;
mod explain;
mod facts;
mod figure;
mod filter;
mod findings;
mod inputs;
mod judge;
mod plan;
mod recorder;
mod rule;
mod sample;
mod value;

pub use engine::{Job, Outcome, Unwatched, Watch, probe, run};
pub use explain::{Explanation, Scored, explain};
pub use facts::{BINS, Class, Kind};
pub use findings::{Findings, Maximum, Region, Witness};
pub use inputs::Inputs;
pub use judge::Judge;
pub use plan::Budget;
pub use rule::{Decimal, Limit, Rule, Verdict};
pub use value::{Read, describe_input, read_value};

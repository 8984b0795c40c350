//! Trying a target on many inputs, and judging each result against the exact value.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod accuracy;
mod against;
mod allowance;
mod assess;
mod atlas;
mod audit;
mod block;
mod caller;
mod calls;
mod checker;
mod engine;
mod explain;
mod facts;
mod figure;
mod filter;
mod findings;
mod inputs;
mod judge;
mod leeway;
mod plan;
mod recorder;
mod retry;
mod rule;
mod search;
mod value;

pub use accuracy::{Outcome, run};
pub use against::{Against, Comparison, Differences, Disagreement, compare};
pub use atlas::{Atlas, Bands};
pub use calls::{CallFinding, CallKind, CallWitness, Calls, Guard, Layout, is_ragged_call};
pub use engine::{Course, Job, MAX_THREADS, Share, Unwatched, Watch};
pub use explain::{Explanation, Scored, explain};
pub use facts::{BINS, Class, Kind};
pub use findings::{Cell, Findings, Maximum, Region, Witness};
pub use inputs::Inputs;
pub use judge::Judge;
pub use plan::Budget;
pub use retry::{fingerprint, retry};
pub use rule::{Case, Clause, Clauses, Correction, Decimal, Limit, Measure, Rule, Spec, Verdict, Waivers};
pub use value::{Read, read_value};

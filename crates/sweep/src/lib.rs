//! Trying a target on many inputs, and judging each result against the exact value.
//!
//! A [`Job`] describes one sweep, [`run`] runs it, and [`sweep_report`] reports on it. Each folder uses only those
//! above it in this list:
//!
//! - `rules`: limits, excuses and specifications.
//! - `inputs`: the set of inputs, its regions, and the blocks that a target is called on.
//! - `judging`: judging results with MPFR, and the fast paths that must agree with it.
//! - `search`: looking for the worst input where there are too many to try.
//! - `calling`: calling a target, in whole blocks and in ragged, unaligned and mixed calls.
//! - `running`: the threads of a sweep, against the exact value or against another target.
//! - `reports`: findings as the reports that `schema` defines.
//! - `parts`: shards, merging and resuming.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod calling;
mod inputs;
mod job;
mod judging;
mod parts;
mod reports;
mod rules;
mod running;
mod search;
mod watch;

pub use calling::call_id::is_ragged_call;
pub use calling::retry::{fingerprint, retry};
pub use inputs::set::{FloatAxis, Inputs};
pub use inputs::value::{ParsedValue, read_value};
pub use job::{Budget, FatalCall, Job, MAX_THREADS, Share, WorkDone};
pub use judging::explain::{Explanation, ScoredResult, explain};
pub use judging::judge::Judge;
pub use parts::identity::IDENTITY;
pub use parts::merge::{conclude, join_parts};
pub use parts::resume::{ResumeFile, check_resume_file, run_part};
pub use reports::against::against_report;
pub use reports::common::criteria;
pub use reports::comparison::{AccuracyChange, CommonLimit};
pub use reports::explain::explain_report;
pub use reports::sweep::sweep_report;
pub use rules::amount::Decimal;
pub use rules::rule::{Clauses, Rule};
pub use rules::spec::{case::Case, corrections::Correction, specification::Spec};
pub use rules::waivers::Waivers;
pub use running::accuracy::{SweepOutcome, run};
pub use running::against::{Against, AgainstOutcome, compare};
pub use watch::{Unwatched, Watch};

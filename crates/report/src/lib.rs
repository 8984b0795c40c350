//! Results as plain data that is also their JSON, as text for a terminal, and as pages.
//!
//! Internal to `lastbit`: only what that crate exports is a stable interface.

mod against;
mod audit;
mod bench;
mod check;
mod common;
mod compile;
mod diff;
mod document;
mod explain;
mod junit;
mod list;
mod map;
mod page;
mod recipe;
mod saved;
mod sweep;
mod text;
mod tradeoff;

pub use against::AgainstReport;
pub use audit::{AuditReport, Fault};
pub use bench::BenchReport;
pub use check::{Baseline, CheckReport, Checked, Status};
pub use common::{Argument, Bits, Criteria, Verdict};
pub use compile::CompileReport;
pub use diff::{
    Agreement, Allowance, Cause, DiffReport, NearZero, Nearness, Operand, Place, StepBin, Sufficient, Summary, Truth,
};
pub use document::{Document, Failure, cpu};
pub use explain::ExplainReport;
pub use junit::junit;
pub use list::{BackendRow, Catalogue};
pub use map::{Map, MapAxis};
pub use page::Page;
pub use recipe::RecipeReport;
pub use saved::Saved;
pub use sweep::{Bin, Call, CallFinding, Calls, Category, Clause, Region, Run, SweepReport, Witness, survey_header};
pub use text::{describe_input, round_up};
pub use tradeoff::{Conditions, LADDER_KEY, LadderSummary, LadderText, StepReport};

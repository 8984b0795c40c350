//! Results as plain data that is also their JSON, and as text for a terminal.
//!
//! Internal to `lastbit`: only what that crate exports is a stable interface.

mod against;
mod audit;
mod common;
mod diff;
mod document;
mod explain;
mod list;
mod recipe;
mod sweep;
mod text;

pub use against::AgainstReport;
pub use audit::{AuditReport, Fault};
pub use common::{Argument, Bits, Criteria, Verdict};
pub use diff::{
    Agreement, Allowance, Cause, DiffReport, NearZero, Nearness, Operand, Place, StepBin, Sufficient, Summary, Truth,
};
pub use document::{Failure, cpu, document};
pub use explain::ExplainReport;
pub use list::Catalogue;
pub use recipe::RecipeReport;
pub use sweep::{Bin, Category, Region, Run, SweepReport, Witness};
pub use text::describe_input;

//! lastbit says exactly how wrong numerical code is.
//!
//! A [`Sweep`] tries a closure on every input, against the exact value:
//!
//! ```
//! let sweep = lastbit::Sweep::of("sqrt").range("1..4").limit("cr");
//! sweep.run(|x: f32| x.sqrt())?.assert_pass();
//! # Ok::<(), lastbit::Error>(())
//! ```
//!
//! A [`Diff`], or [`assert_close!`], says whether two results agree, and what kind of difference they have.
//!
//! A [`Kernel`] audits a sum or a matrix product, and reveals the [`Recipe`] that gives its bits.

#[cfg(feature = "cli")]
pub mod cli;
mod closure;
mod diff;
mod judging;
mod kernel;
mod sweep;

pub use closure::{Function, Value};
pub use diff::{Diff, Element};
pub use kernel::{Kernel, Recipe};
pub use lastbit_schema::{
    Agreement, Allowance, Cause, DiffReport, NearZero, Nearness, Operand, Place, StepBin, Sufficient, Truth,
};
pub use lastbit_schema::{Argument, Bin, Bits, Category, Clause, Criteria, Region, Run, SweepReport, Verdict, Witness};
pub use lastbit_schema::{AuditReport, Fault, Map, MapAxis, RecipeReport};
pub use lastbit_schema::{Call, CallFinding, Calls};
pub use sweep::Sweep;

/// Why something could not be run. Its message names the cause and the next step.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// `unwrap` and `?` in a test show the message as it was written.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

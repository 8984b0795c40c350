//! The report of a sweep.

mod calls;
mod kinds;
mod part;
mod report;
mod witness;

pub use calls::{CallFinding, CallFindingKind, Calls};
pub use kinds::{ResultClass, ResultKind};
pub use part::{ShardId, SweepPart, TurnRange};
pub use report::{Bin, Category, Clause, Region, Run, SweepReport};
pub use witness::{Call, Witness};

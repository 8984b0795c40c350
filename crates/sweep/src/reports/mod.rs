//! Turns the engine's findings into the reports that `schema` defines.

pub(crate) mod against;
mod calls;
mod clauses;
pub(crate) mod common;
pub(crate) mod comparison;
pub(crate) mod explain;
mod map;
pub(crate) mod sweep;

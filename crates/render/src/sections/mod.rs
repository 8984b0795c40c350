//! The sections of a page, with one module for each kind of result.

pub(crate) mod change;
pub(crate) mod checks;
pub(crate) mod recipe;
pub(crate) mod run;
pub(crate) mod survey;
pub(crate) mod sweeps;
pub(crate) mod tensors;
pub(crate) mod tradeoff;

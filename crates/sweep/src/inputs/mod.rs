//! The inputs of a sweep: which there are, how they are divided for the report, and how they are handed to a target.
//!
//! Values are often held as *codes*. A code is a bit pattern without its format's padding, so that the codes of
//! neighbouring values differ by 1.

pub(crate) mod axis;
pub(crate) mod block;
mod ranges;
pub(crate) mod regions;
pub(crate) mod set;
pub(crate) mod value;

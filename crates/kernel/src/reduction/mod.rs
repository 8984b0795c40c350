//! Orders of summation.
//!
//! A [`recipe`] says how each output of a kernel is summed. [`reveal`] finds one by calling a kernel, [`replay`]
//! computes one, and [`compile`] writes one as source. [`exact`] is the product with no rounding at all.

pub(crate) mod compile;
pub(crate) mod exact;
pub(crate) mod product;
pub(crate) mod recipe;
pub(crate) mod replay;
pub(crate) mod reveal;

//! Sweeping in parts: as shards on several machines, or in legs that a file keeps so that the sweep can be resumed.
//!
//! Merged parts give exactly the report that one run would have given. Parts of different sweeps, or of different code,
//! are refused.

pub(crate) mod identity;
pub(crate) mod merge;
mod part;
pub(crate) mod resume;

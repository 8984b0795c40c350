//! Running a sweep.
//!
//! `drive` starts the threads of a `pass`. Each `thread` takes turns from the `schedule` or from a search, calls the
//! targets on each block, and hands the results to its `reviewer`. There are two reviewers: `accuracy` judges results
//! against the exact value, and `against` compares them with another target's.

pub(crate) mod accuracy;
pub(crate) mod against;
pub(crate) mod differences;
mod drive;
mod nearer;
mod pass;
mod ragged;
mod reviewer;
mod schedule;
pub(crate) mod summary;
mod thread;

//! Published limits: the suite that a user writes, the lock that records it, and every rule about what holds.
//!
//! This crate decides what to run and what the results mean. It runs and prints nothing itself: a front end gives it a
//! [`Runner`] and a [`Reporter`].
//!
//! | Module | Its job |
//! |---|---|
//! | `config` | Reading `lastbit.toml` |
//! | `published` | The lock, the promises in it, what counts as raising one, and the Markdown table |
//! | `measure` | Loading and sweeping one variant of an entry, and comparing it with the lock |
//! | `verbs` | `init`, `lock`, `check`, and merging the shards of a check |
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod config;
mod files;
mod measure;
mod published;
mod report;
mod retried;
mod runner;
#[cfg(test)]
mod tests;
mod verbs;

pub use config::{Entry, EntryVariant, PytestEntry, Setting, Suite, Variant};
pub use files::{LOCK, SUITE, SuiteFiles};
pub use published::{Lock, StoredWitness};
pub use report::{Advice, Reporter};
pub use retried::Retried;
pub use runner::{Effort, Replayed, Runner, SweepPlan};
pub use verbs::check::{CheckOptions, check, conclude_shards, merge_shards, merged_conclusion};
pub use verbs::init::{InitOptions, init};
pub use verbs::lock::{LockOptions, lock};

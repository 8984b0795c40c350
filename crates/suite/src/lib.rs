//! Published limits: the suite that a user writes, the lock that records it, and what counts as raising a limit.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod config;
mod corrected;
mod init;
mod limit;
mod lock;
mod promise;
mod retried;
mod table;

pub use config::{Entry, Setting, Suite, Variant};
pub use init::{library_functions, source_functions, starting_suite};
pub use limit::{HEADROOM, has_settled};
pub use lock::{CheckSearch, Lock, Locked, Measurement, Raise, Stored};
pub use promise::Promise;
pub use retried::{Retried, RetriedWitness};
pub use table::with_table;

/// The files' names.
pub const SUITE: &str = "lastbit.toml";
#[allow(missing_docs)]
pub const LOCK: &str = "lastbit.lock";
/// The most bytes in either.
pub const MAX_BYTES: u64 = 16 << 20;

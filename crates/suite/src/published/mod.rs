//! What has been published: the lock, the promises and measurements in it, and the Markdown table.

mod corrected;
mod lock;
mod measurement;
mod promise;
mod raises;
mod table;

pub use lock::Lock;
pub use measurement::StoredWitness;

pub(crate) use lock::{LockedEntry, RecordedRaise};
pub(crate) use measurement::{CheckSearch, Measurement, Method, Search};
pub(crate) use promise::{CORRECTLY_ROUNDED, LimitForm, Promise, join_variants};
pub(crate) use raises::RaisedEntry;
pub(crate) use table::with_table;

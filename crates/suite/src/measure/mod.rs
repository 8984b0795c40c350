//! Loading and running the variants of an entry, and comparing them with the lock. `lock` and `check` share all this.

mod function;
mod kernel;
mod load;
mod status;

pub(crate) use function::{LoadedFunction, Swept, is_proof};
pub(crate) use kernel::check_kernel;
pub(crate) use load::{LoadedEntry, LoadedVariant, load, overriding_limit};
pub(crate) use status::classify;

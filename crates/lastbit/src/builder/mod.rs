//! Builders for code and data of the calling process: closures and slices.

mod closure;
mod diff;
mod kernel;
mod sweep;

pub use closure::{Function, Value};
pub use diff::{Diff, Element};
pub use kernel::{Kernel, Recipe};
pub use sweep::Sweep;

#[cfg(feature = "requests")]
pub(crate) use {
    kernel::{allows_flushing, first_unfit},
    sweep::uses_screen,
};

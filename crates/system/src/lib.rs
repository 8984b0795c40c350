//! What lastbit asks of the operating system: files, temporary folders and child processes.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod digest;
pub mod files;
pub mod process;
pub mod temp;
mod text;

pub use digest::digest;
pub use text::{Mistake, decode_text, from_toml, locate, read_text};

/// How many cores this process may use.
pub fn all_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

//! Tensors from files, folders and named arrays in memory.
//!
//! [`Pairing::open`] lists each side's tensors (`read`, `memory`) and matches them by name. [`Pairing::read`] then reads
//! one pair, and gives text and raw bytes their format and shape (`resolve`).
//!
//! One rule holds throughout: whatever is not compared as numbers, such as a label or metadata, must not differ.

mod content;
mod memory;
mod metadata;
mod options;
mod pairing;
mod paths;
mod read;
mod resolve;
mod storage;
mod text;
mod write;

pub use memory::{Member, Tensors};
pub use options::{Options, parse_shape};
pub use pairing::{Input, Paired, Pairing};
pub use read::add_reader;
pub use resolve::read_one;
pub use write::npy_bytes;

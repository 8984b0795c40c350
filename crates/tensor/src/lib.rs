//! Comparing tensors and, with the feature `files`, reading them from files and matching them by name.
//!
//! [`diff`] compares two [`Side`]s: `compare` scans them and looks for a cause, and `report` turns what it found into a
//! [`DiffReport`](lastbit_schema::DiffReport). To add a file format, see `files/read/formats.rs`.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod compare;
#[cfg(feature = "files")]
mod files;
mod integers;
mod report;
mod side;

pub use compare::{
    Closeness, Comparison, Grid, Maximum, STEP_EDGES, Severity, Tolerance, compare, default_atol, surely_close,
};
#[cfg(feature = "files")]
pub use files::{Input, Member, Options, Paired, Pairing, Tensors, add_reader, npy_bytes, parse_shape, read_one};
pub use report::{diff, missing};
pub use side::{Role, Side};

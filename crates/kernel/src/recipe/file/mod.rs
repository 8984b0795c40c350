//! A recipe as TOML.

mod read;
mod steps;
mod write;

const VERSION: u32 = 1;

/// A mistake, and the byte that it is at.
type Mistake = (usize, String);

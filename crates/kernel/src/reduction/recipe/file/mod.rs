//! A recipe as TOML.

mod read;
mod steps;
mod write;

use lastbit_system::Mistake;

const VERSION: u32 = 1;

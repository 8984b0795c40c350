//! Specifications as data: which limit and which excuses hold for a function, a format and a build.
//!
//! The built-in ones are the TOML files in this crate's `specs` folder.

pub(crate) mod case;
pub(crate) mod corrections;
mod excuses;
mod file;
mod row;
pub(crate) mod specification;

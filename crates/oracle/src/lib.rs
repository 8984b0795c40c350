//! The exact value of a function.
//!
//! [`Function::enclose`] gives an interval that holds it, computed with MPFR. A [`screen`] gives proved bounds on it in
//! f64, thousands of times faster, and so settles most inputs without MPFR. To add a function, see `catalogue.rs`.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod catalogue;
mod decimal;
mod expression;
mod formula;
mod function;
mod graph;
mod interval;
mod primitive;
pub mod screen;
mod shape;

pub use decimal::{decimal_to_real, parse_decimal};
pub use expression::{Expression, Part};
pub use function::{Function, Listing, PRECISIONS};
pub use interval::{Enclosure, End, Interval};
pub use rug;

/// The version of MPFR that is built in.
pub fn mpfr_version() -> String {
    use gmp_mpfr_sys::mpfr::{VERSION_MAJOR, VERSION_MINOR, VERSION_PATCHLEVEL};
    format!("{VERSION_MAJOR}.{VERSION_MINOR}.{VERSION_PATCHLEVEL}")
}

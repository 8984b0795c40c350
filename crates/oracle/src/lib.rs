//! The exact value of a function, enclosed by MPFR, and screens that bound it thousands of times faster.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod catalogue;
mod expression;
mod formula;
mod function;
mod graph;
mod interval;
mod primitive;
pub mod screen;
mod shape;

pub use expression::{Expression, Part};
pub use formula::{decimal_to_real, parse_decimal};
pub use function::{Function, Listing, PRECISIONS};
pub use interval::{Enclosure, End, Interval};
pub use rug;

/// The version of MPFR that is built in.
pub fn mpfr_version() -> String {
    use gmp_mpfr_sys::mpfr::{VERSION_MAJOR, VERSION_MINOR, VERSION_PATCHLEVEL};
    format!("{VERSION_MAJOR}.{VERSION_MINOR}.{VERSION_PATCHLEVEL}")
}

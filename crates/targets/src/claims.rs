//! What a device says of its arithmetic.

use lastbit_float::Format;

/// What a device says of its arithmetic in one format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Claims {
    /// The format that this is about.
    pub format: Format,
    /// True if it keeps subnormals, and false if it flushes them to zero. None if it makes no promise.
    pub subnormals: Option<bool>,
    /// Whether it rounds to nearest. If not, it rounds toward zero.
    pub rounds_to_nearest: bool,
    /// Whether it supports infinity and NaN.
    pub infinity_and_nan: bool,
    /// Whether it can be asked for correctly rounded division and square roots.
    pub correct_division: bool,
}

impl Claims {
    /// The claims of a device that follows IEEE 754.
    pub const fn ieee(format: Format) -> Claims {
        Claims {
            format,
            subnormals: Some(true),
            rounds_to_nearest: true,
            infinity_and_nan: true,
            correct_division: true,
        }
    }
}

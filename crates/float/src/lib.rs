//! Floating-point formats as data: rounding, ulp, steps and hex floats. No I/O.
//!
//! Internal to `lastbit`: nothing here is a stable interface.

mod argument;
mod exact;
mod format;
mod hex;
pub mod names;
mod random;
mod real;
mod round;
pub mod simd;
mod sum;
mod ulp;
mod widen;

pub use argument::Type;
pub use exact::ExactSum;
pub use format::Format;
pub use hex::{hex_float, parse_hex_float};
pub use random::Random;
pub use real::Real;
pub use round::{Mode, Rounding};
pub use sum::{odd_sum, two_sum};
pub use ulp::Ulp;

/// The most arguments that a function takes.
pub const MAX_ARGS: usize = 3;

/// One input tuple, as bit patterns. Unused places are 0.
pub type Args = [u64; MAX_ARGS];

/// 2^`exponent`, for exponents from -1074 to 1023.
#[inline]
pub const fn pow2(exponent: i32) -> f64 {
    f64::from_bits(if exponent >= -1022 { ((exponent + 1023) as u64) << 52 } else { 1 << (exponent + 1074) })
}

//! The definitions of a unit in the last place.

use crate::{Format, Real};

/// A definition of ulp(x). They differ only at powers of two and beyond the largest finite value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ulp {
    /// The spacing of the binade that holds x. Beyond the largest finite value, it stays that of the top binade.
    #[default]
    ClassicCapped,
    /// The spacing of the binade that holds x, as if the exponent had no upper limit.
    Classic,
    /// The gap between the closest distinct floats a <= x <= b, as if the exponent had no upper limit.
    Harrison,
    /// The gap between the two finite floats nearest to x.
    Kahan,
    /// Harrison's within the finite range, and Kahan's beyond it.
    Muller,
}

impl Ulp {
    /// Every definition.
    pub const ALL: [Ulp; 5] = [Ulp::ClassicCapped, Ulp::Classic, Ulp::Harrison, Ulp::Kahan, Ulp::Muller];

    /// The name that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Ulp::ClassicCapped => "classic-capped",
            Ulp::Classic => "classic",
            Ulp::Harrison => "harrison",
            Ulp::Kahan => "kahan",
            Ulp::Muller => "muller",
        }
    }

    /// The base-2 logarithm of ulp(x), where None stands for zero.
    pub fn exponent(self, format: Format, x: Option<Real>) -> i64 {
        let (min, max) = (i64::from(format.min_exponent()), i64::from(format.max_exponent()));
        let binade = x.map_or(min, |x| {
            let above_power = x.significand - (1 << 63);
            let takes_gap_below = match self {
                Ulp::ClassicCapped | Ulp::Classic => false,
                Ulp::Harrison | Ulp::Muller => above_power == 0,
                // Up to a quarter of the spacing above a power of two, the float below that power is second nearest.
                Ulp::Kahan => above_power < 1 << (61 - format.fraction_bits()),
            };
            let top = if matches!(self, Ulp::Classic | Ulp::Harrison) { i64::MAX } else { max };
            (x.exponent - i64::from(takes_gap_below)).clamp(min, top)
        });
        binade - i64::from(format.fraction_bits())
    }
}

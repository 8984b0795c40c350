//! Sums of two f64 that lose nothing, without branches.

use crate::pow2;
use crate::simd::pick;

/// `a + b` rounded, and the exact error of that rounding (Knuth's TwoSum). The error is NaN if the sum is not finite.
#[inline(always)]
pub fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// A finite `a + b`, rounded to odd. If the sum is exact, it is taken to lie just to the side that has the sign of `lean`.
///
/// The result rounds to any narrower format, and compares with any f64 whose last bit is 0, just as the exact sum does.
#[inline(always)]
pub fn odd_sum(a: f64, b: f64, lean: f64) -> f64 {
    let (sum, error) = two_sum(a, b);
    let lean = pick(error != 0.0, error, lean);
    // Step toward zero if the sum was rounded away from it, and then set the last bit.
    let odd = f64::from_bits(sum.to_bits().wrapping_sub((sum.to_bits() ^ lean.to_bits()) >> 63) | 1);
    pick(lean == 0.0, sum, pick(sum == 0.0, pow2(-900).copysign(lean), odd))
}

//! Sums of two f64 that lose nothing, without branches.

use crate::pow2;
use crate::simd::pick;

/// `a + b`, and the error of that sum (Knuth). The error is NaN if the sum is not finite.
#[inline(always)]
pub fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// A finite `a + b`, moved infinitesimally in the direction of `lean`, and rounded to odd.
///
/// It then rounds to any narrower format, and compares with any even f64, as the exact sum does.
#[inline(always)]
pub fn odd_sum(a: f64, b: f64, lean: f64) -> f64 {
    let (sum, error) = two_sum(a, b);
    let lean = pick(error != 0.0, error, lean);
    let odd = f64::from_bits(sum.to_bits().wrapping_sub((sum.to_bits() ^ lean.to_bits()) >> 63) | 1);
    pick(lean == 0.0, sum, pick(sum == 0.0, pow2(-900).copysign(lean), odd))
}

//! A few functions in plain f64 arithmetic with derived error bounds, so that no screen trusts the host's library.
//!
//! Each is a truncated series. `u` is 2^-53, the relative error of one operation.

use lastbit_float::simd::{Fused, pick};
use std::f64::consts::{LN_2, SQRT_2};

/// The sum of `coefficients[k] * x^k`.
#[inline(always)]
pub fn horner<const N: usize>(fused: Fused, x: f64, coefficients: &[f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for index in (0..N - 1).rev() {
        sum = fused.mul_add(sum, x, coefficients[index]);
    }
    sum
}

/// `sign^k / (first + k * stride)!` for each k. Factorials up to 22! are exact in f64.
const fn factorial_series<const N: usize>(first: usize, stride: usize, sign: f64) -> [f64; N] {
    let (mut series, mut factorial, mut numerator) = ([0.0; N], 1.0, 1.0);
    let (mut k, mut n) = (0, 0);
    while k < N {
        while n < first + k * stride {
            n += 1;
            factorial *= n as f64;
        }
        series[k] = numerator / factorial;
        numerator *= sign;
        k += 1;
    }
    series
}

/// The sine and the cosine, for |x| <= pi/4. Truncation is under u and rounding under 4u, both relative. Exact at zero.
#[inline(always)]
pub fn sin_cos(fused: Fused, x: f64) -> (f64, f64) {
    const SIN: [f64; 8] = factorial_series(1, 2, -1.0);
    const COS: [f64; 9] = factorial_series(0, 2, -1.0);
    (x * horner(fused, x * x, &SIN), horner(fused, x * x, &COS))
}

/// Given an angle's sine and cosine, gives those of the angle plus `quarters` right angles, from 0 to 3.
#[inline(always)]
pub fn add_quarter_turns((sin, cos): (f64, f64), quarters: f64) -> (f64, f64) {
    let odd = (quarters == 1.0) | (quarters == 3.0);
    let (sin, cos) = (pick(odd, cos, sin), pick(odd, -sin, cos));
    (pick(quarters >= 2.0, -sin, sin), pick(quarters >= 2.0, -cos, cos))
}

/// sinpi(x), cospi(x), and the distance from `x` to the nearest multiple of 1/2.
///
/// The first two are within 8u relative, and are exact where that distance is 0.
#[inline(always)]
pub fn sin_cos_pi(fused: Fused, x: f64) -> (f64, f64, f64) {
    let halves = (2.0 * x).round_ties_even();
    let rest = x - 0.5 * halves;
    let (sin, cos) =
        add_quarter_turns(sin_cos(fused, rest * std::f64::consts::PI), halves - 4.0 * (0.25 * halves).floor());
    (pick(sin == 0.0, 0.0f64.copysign(x), sin), cos + 0.0, rest.abs())
}

/// The floor of the base-2 logarithm of a normal number's magnitude.
#[inline(always)]
pub fn exponent(x: f64) -> f64 {
    const TWO_52: f64 = lastbit_float::pow2(52);
    // Putting the exponent field in the low bits of 2^52 converts it to a float without an integer conversion.
    f64::from_bits(TWO_52.to_bits() | x.abs().to_bits() >> 52) - (TWO_52 + 1023.0)
}

/// 2^`whole`, for a whole number from -1022 to 1023.
#[inline(always)]
pub fn power_of_two(whole: f64) -> f64 {
    f64::from_bits((whole + (lastbit_float::pow2(52) + 1023.0)).to_bits() << 52)
}

/// A positive normal `x` as k and ln(m), where x = 2^k m and m is within a factor of sqrt 2 of 1.
///
/// ln m = 2 atanh((m - 1) / (m + 1)): truncation is under u/8 and rounding under 5u, both relative.
#[inline(always)]
pub fn log_parts(fused: Fused, x: f64) -> (f64, f64) {
    const SERIES: [f64; 11] = {
        let (mut series, mut k) = ([0.0; 11], 0);
        while k < series.len() {
            series[k] = 2.0 / (2 * k + 1) as f64;
            k += 1;
        }
        series
    };
    let k = exponent(x * SQRT_2);
    let m = x * power_of_two(-k);
    let s = (m - 1.0) / (m + 1.0);
    (k, s * horner(fused, s * s, &SERIES))
}

/// The natural logarithm of a positive normal number, within 16u relative.
#[inline(always)]
pub fn ln(fused: Fused, x: f64) -> f64 {
    let (k, log_m) = log_parts(fused, x);
    k * LN_2 + log_m
}

/// 2^x - 1 for |x| <= 1/2: truncation is under u and rounding under 6u, both relative.
#[inline(always)]
pub fn exp2m1(fused: Fused, x: f64) -> f64 {
    const SERIES: [f64; 13] = factorial_series(1, 1, 1.0);
    x * LN_2 * horner(fused, x * LN_2, &SERIES)
}

//! Data on which two kernels that differ at all are likely to give different bits.

use crate::rig::Rig;
use lastbit_float::{Random, pow2};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Data {
    /// Each row's second half nearly undoes its first. Some have a pair so large that even a wide sum shows its order.
    Cancelling,
    /// Zero but for the last few terms, where one that is fused can show.
    Ends,
    Random,
    /// Every product is -0.
    NegativeZero,
    /// Every product underflows to -0.
    Underflow,
    /// Magnitudes over twenty binades.
    Scattered,
    /// After the first, each product is just short of half an ulp, which a second rounding makes a tie.
    Ties,
    /// Products and sums around the least normal number.
    Subnormal,
    /// Subnormal factors of normal products.
    Rescued,
    /// Partial sums that may overflow.
    Huge,
    /// Infinities and NaN, among zeros, and times whole lines of them.
    NonFinite,
}

/// The most telling first.
pub(super) const FINITE: &[(Data, &str)] = &[
    (Data::Cancelling, "cancelling"),
    (Data::Ends, "mostly zero"),
    (Data::Random, "random"),
    (Data::NegativeZero, "negative zero"),
    (Data::Underflow, "underflowing"),
    (Data::Scattered, "widely scattered"),
    (Data::Ties, "nearly tied"),
    (Data::Subnormal, "nearly subnormal"),
    (Data::Rescued, "subnormal"),
    (Data::Huge, "nearly overflowing"),
];
pub(super) const NON_FINITE: &[(Data, &str)] = &[(Data::NonFinite, "infinite and NaN")];

/// Results that settle different things.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Zeros,
    Sums,
    Scaled,
}

pub(super) const ALL_PARTS: &[Part] = &[Part::Zeros, Part::Sums, Part::Scaled];

impl Data {
    pub fn part(self) -> Part {
        if matches!(self, Data::NegativeZero | Data::Underflow) { Part::Zeros } else { Part::Sums }
    }

    /// Subnormals slow a CPU a hundredfold.
    pub fn is_slow(self) -> bool {
        matches!(self, Data::Subnormal | Data::Underflow | Data::Rescued)
    }

    /// A row of A, or a column of B. `place` numbers it, so that each few have each variation.
    pub fn line(self, is_a: bool, place: usize, rig: &Rig, random: &mut Random) -> Vec<f64> {
        let (k, (inputs, output)) = (rig.shape.k, (rig.a.format, rig.c.format));
        let range = if inputs.max_exponent() < output.max_exponent() { inputs } else { output };
        let mut values: Vec<f64> = (0..k).map(|_| 2.0 * random.unit() - 1.0).collect();
        let (last, ulp, is_varied) = (2 << random.below(4), pow2(1 - inputs.precision()), place % 2 == 1);
        for term in 0..k {
            let value = values[term];
            values[term] = match (self, is_a) {
                (Data::Cancelling, true) if term >= k.div_ceil(2) => -values[k - 1 - term] * (1.0 + value / 1024.0),
                (Data::Cancelling, false) if term >= k.div_ceil(2) => values[k - 1 - term],
                (Data::Ends, true) if term + last < k => 0.0,
                (Data::Scattered, true) => value * pow2(random.below(20) as i32 - 14),
                (Data::NegativeZero, true) => -0.0,
                (Data::NegativeZero, false) => value.abs(),
                (Data::Underflow, _) => inputs.min_normal() * if is_a { -1.0 } else { 1.0 },
                (Data::Ties, true) if term == 0 => 1.5 + value / 4.0,
                (Data::Ties, true) => ((1.0 + ulp) * ulp / 2.0).copysign(value),
                (Data::Ties, false) => 1.0 - ulp,
                // Two normal products, whose sum is not.
                (Data::Subnormal, true) if is_varied => {
                    [1.5, -1.25].get(k - 1 - term).map_or(0.0, |own| own * range.min_normal())
                }
                (Data::Subnormal, true) => value * range.min_normal() * 4.0,
                (Data::Subnormal, false) if is_varied => 1.0,
                (Data::Rescued, true) => value * inputs.min_normal(),
                (Data::Rescued, false) => value * 1024.0,
                (Data::Huge, true) => value * range.max_finite() / if is_varied { 1.0 } else { (k as f64).sqrt() },
                (Data::NonFinite, _) if (value.abs() < 0.5) != is_varied => 0.0,
                _ => value,
            };
        }
        if self == Data::NonFinite && place % 8 == if is_a { 3 } else { 6 } {
            return vec![0.0; k];
        }
        let any = random.below(k as u64) as usize;
        if self == Data::Cancelling && is_a && is_varied && 2 * any + 1 != k {
            let bits = (12 + random.below(60) as i32).min(range.max_exponent() - 1);
            values.iter_mut().for_each(|value| *value *= if range.max_exponent() < 20 { pow2(-10) } else { 1.0 });
            (values[any], values[k - 1 - any]) = (pow2(bits), -pow2(bits));
        } else if self == Data::NonFinite && random.below(2) == 0 {
            values[any] = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN][random.below(3) as usize];
        }
        values.into_iter().map(|value| inputs.through(value, Default::default())).collect()
    }
}

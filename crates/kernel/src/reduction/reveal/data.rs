//! Data on which two kernels that differ at all are likely to give different bits.

use crate::harness::{Axis, KernelHarness};
use lastbit_float::{Random, pow2};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DataKind {
    /// Each row's second half nearly cancels its first. Some rows also have a cancelling pair of terms so large that
    /// the order shows even if the sum is kept in a wide format.
    Cancelling,
    /// Zero but for the last few terms, so that the fusing of a single one can show.
    Ends,
    /// Uniform in [-1, 1).
    Random,
    /// Every product is -0.
    NegativeZero,
    /// Every product underflows to -0.
    Underflow,
    /// Magnitudes over twenty binades.
    Scattered,
    /// After the first, each product is just under half an ulp of the sum. Double rounding turns that into a tie.
    Ties,
    /// Products and sums around the least normal number.
    Subnormal,
    /// Subnormal factors of normal products.
    SubnormalFactors,
    /// Partial sums that may overflow.
    Huge,
    /// Infinities and NaN among zeros. Some whole lines are zero.
    NonFinite,
}

/// The part of an order that a result tests. Each part is fitted separately.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aspect {
    /// Where +0 enters the sum: the order's `ZeroSeed`.
    SignOfZero,
    /// The additions themselves.
    Sum,
    /// How alpha and beta enter: the order's `Epilogue`.
    Scaling,
}

impl Aspect {
    pub const ALL: &[Aspect] = &[Aspect::SignOfZero, Aspect::Sum, Aspect::Scaling];
}

impl DataKind {
    /// Those that are likeliest to show a difference come first.
    pub const FINITE: &[DataKind] = &[
        Self::Cancelling,
        Self::Ends,
        Self::Random,
        Self::NegativeZero,
        Self::Underflow,
        Self::Scattered,
        Self::Ties,
        Self::Subnormal,
        Self::SubnormalFactors,
        Self::Huge,
    ];

    /// What a message calls it, before the word "data".
    pub fn name(self) -> &'static str {
        match self {
            Self::Cancelling => "cancelling",
            Self::Ends => "mostly zero",
            Self::Random => "random",
            Self::NegativeZero => "negative zero",
            Self::Underflow => "underflowing",
            Self::Scattered => "widely scattered",
            Self::Ties => "nearly tied",
            Self::Subnormal => "nearly subnormal",
            Self::SubnormalFactors => "subnormal",
            Self::Huge => "nearly overflowing",
            Self::NonFinite => "infinite and NaN",
        }
    }

    /// The aspect that this data tests in a call without alpha and beta.
    pub fn aspect(self) -> Aspect {
        if matches!(self, Self::NegativeZero | Self::Underflow) { Aspect::SignOfZero } else { Aspect::Sum }
    }

    /// Whether its values are far from underflow and overflow, and so suit a test of alpha and beta.
    pub fn is_ordinary_in_size(self) -> bool {
        matches!(self, Self::Cancelling | Self::Ends | Self::Random | Self::Scattered)
    }

    /// Whether it involves subnormals, which can slow a CPU a hundredfold.
    pub fn is_slow(self) -> bool {
        matches!(self, DataKind::Subnormal | DataKind::Underflow | DataKind::SubnormalFactors)
    }

    /// A row of A, or a column of B. Some kinds have variations, which lines with successive `index` take in turn.
    pub fn line(self, axis: Axis, index: usize, harness: &KernelHarness, random: &mut Random) -> Vec<f64> {
        let is_a = axis == Axis::Rows;
        let k = harness.shape.k;
        let inputs = harness.a.format;
        let output = harness.c.format;
        // Of the input and output formats, the one with the smaller exponent range.
        let range = if inputs.max_exponent() < output.max_exponent() { inputs } else { output };
        let mut values: Vec<f64> = (0..k).map(|_| 2.0 * random.unit() - 1.0).collect();
        let tail_length = 2 << random.below(4);
        let ulp = pow2(1 - inputs.precision());
        let is_varied = index % 2 == 1;
        for term in 0..k {
            let value = values[term];
            values[term] = match (self, is_a) {
                (DataKind::Cancelling, true) if term >= k.div_ceil(2) => -values[k - 1 - term] * (1.0 + value / 1024.0),
                (DataKind::Cancelling, false) if term >= k.div_ceil(2) => values[k - 1 - term],
                (DataKind::Ends, true) if term + tail_length < k => 0.0,
                (DataKind::Scattered, true) => value * pow2(random.below(20) as i32 - 14),
                (DataKind::NegativeZero, true) => -0.0,
                (DataKind::NegativeZero, false) => value.abs(),
                (DataKind::Underflow, _) => inputs.min_normal() * if is_a { -1.0 } else { 1.0 },
                (DataKind::Ties, true) if term == 0 => 1.5 + value / 4.0,
                (DataKind::Ties, true) => ((1.0 + ulp) * ulp / 2.0).copysign(value),
                (DataKind::Ties, false) => 1.0 - ulp,
                // Two normal products whose sum is subnormal.
                (DataKind::Subnormal, true) if is_varied => {
                    [1.5, -1.25].get(k - 1 - term).map_or(0.0, |factor| factor * range.min_normal())
                }
                (DataKind::Subnormal, true) => value * range.min_normal() * 4.0,
                (DataKind::Subnormal, false) if is_varied => 1.0,
                (DataKind::SubnormalFactors, true) => value * inputs.min_normal(),
                (DataKind::SubnormalFactors, false) => value * 1024.0,
                (DataKind::Huge, true) => value * range.max_finite() / if is_varied { 1.0 } else { (k as f64).sqrt() },
                (DataKind::NonFinite, _) if (value.abs() < 0.5) != is_varied => 0.0,
                _ => value,
            };
        }
        if self == DataKind::NonFinite && index % 8 == if is_a { 3 } else { 6 } {
            return vec![0.0; k];
        }
        let any = random.below(k as u64) as usize;
        if self == DataKind::Cancelling && is_a && is_varied && 2 * any + 1 != k {
            // A huge pair that cancels. In a format of small range, the other terms shrink to make room for it.
            let bits = (12 + random.below(60) as i32).min(range.max_exponent() - 1);
            values.iter_mut().for_each(|value| *value *= if range.max_exponent() < 20 { pow2(-10) } else { 1.0 });
            values[any] = pow2(bits);
            values[k - 1 - any] = -pow2(bits);
        } else if self == DataKind::NonFinite && random.below(2) == 0 {
            values[any] = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN][random.below(3) as usize];
        }
        values.into_iter().map(|value| inputs.through(value, Default::default())).collect()
    }
}

//! What a sum of products must give, where every order gives the same.

use super::limits::{Contract, Limits, bit_span, scaled};
use lastbit_float::{Format, Rounding};

/// The results that pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expected {
    /// The exact sum, rounded to the output's format.
    pub value: f64,
    low: f64,
    high: f64,
    /// Whether it is one inexact addition, which a compensated sum may correct the other way.
    is_rounded_sum: bool,
}

impl Expected {
    fn exactly(value: f64) -> Expected {
        Expected { value, low: value, high: value, is_rounded_sum: false }
    }

    pub fn admits(&self, result: f64) -> bool {
        self.low <= result && result <= self.high || result.is_nan() && self.value.is_nan()
    }

    /// Whether compensated summation could give `result`. It subtracts an infinite sum from itself.
    pub fn admits_if_compensated(&self, result: f64, output: Format) -> bool {
        let ulps = 4.0 * Limits::of(output).unit() * self.value.abs();
        self.value.is_infinite() && result.is_nan() || self.is_rounded_sum && (result - self.value).abs() <= ulps
    }
}

/// None if the result depends on the order.
///
/// Every partial sum in any order is a multiple of the lowest bit of any term, and lies between the sum of the
/// negative terms and that of the positive ones. If the accumulator holds all such numbers, nothing is rounded until
/// the output is. Failing that, one product or one addition is still rounded only once.
pub(super) fn expected(contract: &Contract, a: &[f64], b: &[f64]) -> Option<Expected> {
    let Contract { inputs, sums, output, .. } = *contract;
    let (mut count, mut lowest, mut widest, mut non_finite) = (0, i32::MAX, 0, 0.0);
    // The magnitudes of the positive terms, and of the negative ones.
    let (mut totals, mut flushable) = ([0.0; 2], [0.0; 2]);
    for (&a, &b) in a.iter().zip(b) {
        let product = a * b;
        if !a.is_finite() || !b.is_finite() {
            non_finite += product;
        } else if a != 0.0 && b != 0.0 {
            let (low, side) = (bit_span(a).0 + bit_span(b).0, usize::from(product.is_sign_negative()));
            (count, lowest, widest) = (count + 1, lowest.min(low), widest.max(bit_span(product).1 + 1 - low));
            totals[side] += product.abs();
            if a.abs().min(b.abs()) < inputs.min_normal() {
                flushable[side] += product.abs();
            }
        }
    }
    let (sum, reach) = (totals[0] - totals[1], totals[0].max(totals[1]));
    if reach > sums.max_finite() {
        let overflows = totals.contains(&0.0) && reach >= scaled(2.0, output.max_exponent());
        let is_certain = overflows && non_finite == 0.0 && !(contract.flushes && flushable != [0.0; 2]);
        return is_certain.then(|| Expected::exactly(f64::INFINITY.copysign(sum)));
    } else if non_finite != 0.0 || count == 0 {
        return Some(Expected::exactly(non_finite));
    } else if lowest < sums.least {
        return None;
    }
    let fits = |bits: i32| bit_span(reach).1 < lowest + bits;
    let rounded = |value: f64| output.through(value, Rounding::Nearest);
    let mut expected = Expected::exactly(rounded(sum));
    if !fits(sums.precision) {
        // Within these widths a wider accumulator, f64 or x87's, is exact, and so adds no second rounding.
        let (accumulator, wider) = if output == Format::F64 { (Format::F64, 63) } else { (Format::F32, 53) };
        if contract.may_truncate || !fits(wider) || !(count == 1 || count == 2 && widest <= sums.precision) {
            return None;
        }
        let (once, twice) = (expected.value, rounded(accumulator.through(sum, Rounding::Nearest)));
        expected = Expected { low: once.min(twice), high: once.max(twice), is_rounded_sum: count == 2, ..expected };
    }
    if contract.flushes {
        // Each product and each addition may lose a subnormal number, and what is left may round otherwise.
        let lost = if lowest < sums.min_exponent { 2.0 * f64::from(count) * sums.min_normal() } else { 0.0 };
        if lost > 0.0 || flushable != [0.0; 2] {
            let slack = if fits(sums.precision) { lost } else { lost + 2.0 * sums.unit() * reach };
            expected.low = rounded((sum - flushable[0] - slack).max(-totals[1])).min(expected.low);
            expected.high = rounded((sum + flushable[1] + slack).min(totals[0])).max(expected.high);
        }
        if expected.low.abs().min(expected.high.abs()).min(sum.abs()) < output.min_normal() {
            (expected.low, expected.high) = (expected.low.min(0.0), expected.high.max(0.0));
        }
    }
    Some(expected)
}

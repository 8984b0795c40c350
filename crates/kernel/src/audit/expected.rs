//! What a sum of products must give, where every order gives the same.

use super::limits::{BitSpan, Contract, Limits, scaled};
use lastbit_float::{Format, Rounding};

/// The results that pass: those from `low` to `high`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expected {
    /// The exact sum, rounded to the output's format.
    pub value: f64,
    low: f64,
    high: f64,
    /// Whether the sum is one inexact addition, for which a compensated sum may give a slightly different result.
    is_rounded_sum: bool,
}

impl Expected {
    fn exactly(value: f64) -> Expected {
        Expected { value, low: value, high: value, is_rounded_sum: false }
    }

    pub fn admits(&self, result: f64) -> bool {
        self.low <= result && result <= self.high || result.is_nan() && self.value.is_nan()
    }

    /// Whether compensated summation could give `result`. It turns an infinite sum into NaN by subtracting it from
    /// itself, and may move a rounded sum by a few ulps.
    pub fn admits_if_compensated(&self, result: f64, output: Format) -> bool {
        let ulps = 4.0 * Limits::of(output).unit_roundoff() * self.value.abs();
        self.value.is_infinite() && result.is_nan() || self.is_rounded_sum && (result - self.value).abs() <= ulps
    }
}

/// The magnitudes of some products, summed apart by sign.
#[derive(Clone, Copy, Default, PartialEq)]
struct BySign {
    positive: f64,
    negative: f64,
}

impl BySign {
    fn add(&mut self, product: f64) {
        if product.is_sign_negative() {
            self.negative += product.abs();
        } else {
            self.positive += product;
        }
    }
}

/// What must be known of the products to say whether their order matters.
struct Products {
    /// How many products have finite, nonzero factors. The next four fields cover only those products.
    count: i32,
    /// The exponent of the lowest set bit in any product.
    lowest_bit: i32,
    /// The largest number of significant bits in any product.
    widest: i32,
    totals: BySign,
    /// The totals of the products that have a subnormal factor, which flushing would drop.
    flushable: BySign,
    /// The sum of the products that have a NaN or infinite factor, or 0 if there are none.
    non_finite: f64,
}

impl Products {
    fn of(inputs: Limits, a: &[f64], b: &[f64]) -> Products {
        let none = BySign::default();
        let mut all =
            Products { count: 0, lowest_bit: i32::MAX, widest: 0, totals: none, flushable: none, non_finite: 0.0 };
        for (&a, &b) in a.iter().zip(b) {
            let product = a * b;
            if !a.is_finite() || !b.is_finite() {
                all.non_finite += product;
            } else if a != 0.0 && b != 0.0 {
                let lowest = BitSpan::of(a).lowest + BitSpan::of(b).lowest;
                all.count += 1;
                all.lowest_bit = all.lowest_bit.min(lowest);
                all.widest = all.widest.max(BitSpan::of(product).highest + 1 - lowest);
                all.totals.add(product);
                if a.abs().min(b.abs()) < inputs.min_normal() {
                    all.flushable.add(product);
                }
            }
        }
        all
    }
}

/// What the dot product of `a` and `b` must be. None if that depends on the order.
///
/// Every partial sum in any order is a multiple of the lowest bit of any term, and lies between the sum of the
/// negative terms and that of the positive ones. If the accumulator holds all such numbers, nothing is rounded until
/// the output is. Failing that, one product or one addition is still rounded only once.
pub(super) fn expected(contract: &Contract, a: &[f64], b: &[f64]) -> Option<Expected> {
    let Contract { inputs, sums, output, .. } = *contract;
    let Products { count, lowest_bit, widest, totals, flushable, non_finite } = Products::of(inputs, a, b);
    let has_subnormal_factor = flushable != BySign::default();
    let sum = totals.positive - totals.negative;
    let largest_partial_sum = totals.positive.max(totals.negative);
    // Three special cases. If a partial sum can overflow, the result is certain only when every order overflows. With
    // non-finite products, or none but zeros, the result is their sum. If a product has bits below the accumulator's
    // range, the order may matter.
    if largest_partial_sum > sums.max_finite() {
        let has_one_sign = totals.positive == 0.0 || totals.negative == 0.0;
        let overflows = has_one_sign && largest_partial_sum >= scaled(2.0, output.max_exponent());
        let is_certain = overflows && non_finite == 0.0 && !(contract.flushes && has_subnormal_factor);
        return is_certain.then(|| Expected::exactly(f64::INFINITY.copysign(sum)));
    } else if non_finite != 0.0 || count == 0 {
        return Some(Expected::exactly(non_finite));
    } else if lowest_bit < sums.min_subnormal_exponent {
        return None;
    }
    let fits = |bits: i32| BitSpan::of(largest_partial_sum).highest < lowest_bit + bits;
    let rounded = |value: f64| output.through(value, Rounding::Nearest);
    let mut expected = Expected::exactly(rounded(sum));
    if !fits(sums.precision) {
        // The accumulator rounds, so only one product, or a sum of two exact products, can be judged. The sum must also
        // be exact in a wider accumulator (f64 or x87), so that using one adds no further rounding. The kernel may then
        // round straight to the output, or to the accumulator first.
        let (accumulator, wider) = if output == Format::F64 { (Format::F64, 63) } else { (Format::F32, 53) };
        if contract.may_truncate || !fits(wider) || !(count == 1 || count == 2 && widest <= sums.precision) {
            return None;
        }
        let once = expected.value;
        let twice = rounded(accumulator.through(sum, Rounding::Nearest));
        expected = Expected { low: once.min(twice), high: once.max(twice), is_rounded_sum: count == 2, ..expected };
    }
    if contract.flushes {
        // Each product and each addition may lose a subnormal number, and what is left may round otherwise.
        let lost = if lowest_bit < sums.min_exponent { 2.0 * f64::from(count) * sums.min_normal() } else { 0.0 };
        if lost > 0.0 || has_subnormal_factor {
            let slack =
                if fits(sums.precision) { lost } else { lost + 2.0 * sums.unit_roundoff() * largest_partial_sum };
            expected.low = rounded((sum - flushable.positive - slack).max(-totals.negative)).min(expected.low);
            expected.high = rounded((sum + flushable.negative + slack).min(totals.positive)).max(expected.high);
        }
        if expected.low.abs().min(expected.high.abs()).min(sum.abs()) < output.min_normal() {
            expected.low = expected.low.min(0.0);
            expected.high = expected.high.max(0.0);
        }
    }
    Some(expected)
}

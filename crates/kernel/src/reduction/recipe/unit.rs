//! Matrix units, which add a block of products and the running sum as one operation.

use lastbit_error::{Error, Result};
use lastbit_float::{Format, Real, Rounding, odd_sum, pow2};

/// A model of a GPU's matrix unit. Within a block, each product is truncated to `fraction_bits` bits below the largest
/// exponent, and the products are then added exactly. A product's exponent is the sum of its factors' exponents.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MatrixUnit {
    /// The products in a block.
    pub terms: usize,
    pub fraction_bits: i32,
    /// If set, each block's result is truncated to this many significant bits. Otherwise it is rounded to nearest in
    /// the output's format.
    pub result_bits: Option<i32>,
    /// The largest exponent is taken to be at least this.
    pub least_exponent: Option<i32>,
    /// The products are summed apart from the running sum, in this many interleaved groups, as on AMD's CDNA3.
    pub groups: Option<usize>,
}

/// A value, with the exponent that it is aligned by.
#[derive(Clone, Copy)]
struct Addend {
    value: f64,
    /// None for zero.
    exponent: Option<i32>,
}

impl Addend {
    /// A subnormal value of `format` is aligned by the least normal exponent.
    fn new(format: Format, value: f64) -> Addend {
        Addend { value, exponent: Real::new(value).map(|real| (real.exponent as i32).max(format.min_exponent())) }
    }
}

/// The fraction bits that CDNA3 keeps of the products' sum when it adds the running sum.
const CDNA_SUM_BITS: i32 = 31;

/// `value` as a multiple of 2^`exponent`.
fn quantised(value: f64, exponent: i32, round: fn(f64) -> f64) -> f64 {
    round(value / pow2(exponent)) * pow2(exponent)
}

impl MatrixUnit {
    /// Fails if f64 could not hold its sums exactly.
    pub fn check(&self, inputs: Format) -> Result<()> {
        let fits = (1..=256).contains(&self.terms)
            && (1..=40).contains(&self.fraction_bits)
            && self.result_bits.is_none_or(|bits| (1..=24).contains(&bits))
            && self.least_exponent.is_none_or(|least| least.unsigned_abs() <= 300)
            && self.groups.is_none_or(|groups| (1..=2).contains(&groups))
            && inputs.fits_f32();
        let limits = "a unit takes up to 256 terms of f32 or narrower, 40 fraction bits, 24 result bits and 2 groups";
        fits.then_some(()).ok_or_else(|| Error::input(limits))
    }

    /// Aligns the addends to the largest exponent with `round`, and adds them. Once aligned they are multiples of one
    /// power of two, and few and small enough to add exactly in f64.
    fn aligned_sum(&self, addends: impl Iterator<Item = Addend> + Clone, round: fn(f64) -> f64) -> Addend {
        let largest = addends.clone().filter_map(|addend| addend.exponent).max();
        let exponent = largest.map(|largest| largest.max(self.least_exponent.unwrap_or(largest)));
        let unit = exponent.unwrap_or(0) - self.fraction_bits;
        // Adding +0 makes a sum of negative zeros positive.
        Addend { value: addends.map(|addend| quantised(addend.value, unit, round)).sum::<f64>() + 0.0, exponent }
    }

    /// Sums each interleaved group of products, then the groups, and only then adds the running sum.
    fn grouped_sum(&self, groups: usize, products: &[Addend], running: Addend) -> f64 {
        let group = |first: usize| self.aligned_sum(products.iter().copied().skip(first).step_by(groups), f64::trunc);
        let sum = self.aligned_sum((0..groups).map(group), f64::floor);
        let largest = sum.exponent.max(running.exponent).unwrap_or(0);
        let unit = largest - self.fraction_bits;
        let is_dropped = groups > 1 && running.exponent.is_some_and(|exponent| exponent < unit - 1);
        let running = if is_dropped { 0.0 } else { quantised(running.value, unit, f64::floor) };
        odd_sum(quantised(sum.value, largest - CDNA_SUM_BITS, f64::floor), running, 0.0)
    }

    /// `start` plus the sum of `a[k] * b[k]`, which are values of `inputs`.
    pub fn sum(&self, inputs: Format, output: Format, start: f64, a: &[f64], b: &[f64]) -> f64 {
        let product = |(&a, &b): (&f64, &f64)| {
            let overflows = self.groups.is_some() && (a * b).abs() >= pow2(128);
            let exponent = Addend::new(inputs, a).exponent.zip(Addend::new(inputs, b).exponent).map(|(a, b)| a + b);
            Addend { value: if overflows { a * b * f64::INFINITY } else { a * b }, exponent }
        };
        let mut products = Vec::new();
        a.chunks(self.terms).zip(b.chunks(self.terms)).fold(start, |running, (a, b)| {
            products.clear();
            products.extend(a.iter().zip(b).map(product));
            let running = Addend::new(output, running);
            let addends = products.iter().copied().chain([running]);
            if !addends.clone().all(|addend| addend.value.is_finite()) {
                return addends.map(|addend| addend.value).sum();
            }
            let sum = match self.groups {
                None => self.aligned_sum(addends, f64::trunc).value,
                Some(groups) => self.grouped_sum(groups, &products, running),
            };
            match self.result_bits.map(|bits| f64::from_bits(sum.to_bits() & u64::MAX << (53 - bits))) {
                Some(kept) if kept.abs() > output.max_finite() => f64::INFINITY.copysign(kept),
                Some(kept) => output.through(kept, Rounding::Zero),
                None => output.through(sum, Rounding::Nearest),
            }
        })
    }
}

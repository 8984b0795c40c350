//! Matrix units, which add a block of products and the running sum as one operation.

use lastbit_error::{Error, Result};
use lastbit_float::{Format, Real, Rounding, odd_sum, pow2};

/// Each product is truncated to `fraction_bits` below the largest exponent, where a product's is the sum of its
/// factors'. They are then added exactly.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Unit {
    pub terms: usize,
    pub fraction_bits: i32,
    /// The running sum is aligned with the products, and the result is truncated to this many bits. Without it the
    /// result is rounded to the nearest in the output's format.
    pub result_bits: Option<i32>,
    /// The largest exponent is taken to be at least this.
    pub least_exponent: Option<i32>,
    /// The products are summed apart from the running sum, in this many interleaved groups, as on AMD's CDNA3.
    pub groups: Option<usize>,
}

/// A value, with the exponent that it is aligned by. Zero has none.
type Aligned = (f64, Option<i32>);

/// Where the sum of the products meets the running sum, CDNA3 keeps this many of its fraction bits.
const CDNA_SUM_BITS: i32 = 31;

fn aligned(format: Format, value: f64) -> Aligned {
    (value, Real::new(value).map(|real| (real.exponent as i32).max(format.min_exponent())))
}

fn cut(value: f64, exponent: i32, round: fn(f64) -> f64) -> f64 {
    round(value / pow2(exponent)) * pow2(exponent)
}

impl Unit {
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

    /// The terms become whole numbers of one unit, few and small enough to add exactly in f64.
    fn added(&self, terms: impl Iterator<Item = Aligned> + Clone, round: fn(f64) -> f64) -> Aligned {
        let largest =
            terms.clone().filter_map(|term| term.1).max().map(|own| own.max(self.least_exponent.unwrap_or(own)));
        let unit = largest.unwrap_or(0) - self.fraction_bits;
        (terms.map(|term| cut(term.0, unit, round)).sum::<f64>() + 0.0, largest)
    }

    fn apart(&self, groups: usize, products: &[Aligned], carried: Aligned) -> f64 {
        let group = |first: usize| self.added(products.iter().copied().skip(first).step_by(groups), f64::trunc);
        let sum = self.added((0..groups).map(group), f64::floor);
        let largest = sum.1.max(carried.1).unwrap_or(0);
        let is_dropped = groups > 1 && carried.1.is_some_and(|own| own < largest - self.fraction_bits - 1);
        let carried = if is_dropped { 0.0 } else { cut(carried.0, largest - self.fraction_bits, f64::floor) };
        odd_sum(cut(sum.0, largest - CDNA_SUM_BITS, f64::floor), carried, 0.0)
    }

    /// `start` plus the sum of `a[k] * b[k]`, which are values of `inputs`.
    pub fn sum(&self, inputs: Format, output: Format, start: f64, a: &[f64], b: &[f64]) -> f64 {
        let product = |(&a, &b): (&f64, &f64)| {
            let is_too_large = self.groups.is_some() && (a * b).abs() >= pow2(128);
            let exponent = aligned(inputs, a).1.zip(aligned(inputs, b).1).map(|(a, b)| a + b);
            (if is_too_large { a * b * f64::INFINITY } else { a * b }, exponent)
        };
        let mut products = Vec::new();
        a.chunks(self.terms).zip(b.chunks(self.terms)).fold(start, |carried, (a, b)| {
            products.clear();
            products.extend(a.iter().zip(b).map(product));
            let carried = aligned(output, carried);
            let terms = products.iter().copied().chain([carried]);
            if !terms.clone().all(|term| term.0.is_finite()) {
                return terms.map(|term| term.0).sum();
            }
            let sum = self
                .groups
                .map_or_else(|| self.added(terms, f64::trunc).0, |groups| self.apart(groups, &products, carried));
            match self.result_bits.map(|bits| f64::from_bits(sum.to_bits() & u64::MAX << (53 - bits))) {
                Some(kept) if kept.abs() > output.max_finite() => f64::INFINITY.copysign(kept),
                Some(kept) => output.through(kept, Rounding::Zero),
                None => output.through(sum, Rounding::Nearest),
            }
        })
    }
}

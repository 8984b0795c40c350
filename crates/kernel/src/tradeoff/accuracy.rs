//! How far results are from the exact product, and from each other.

use crate::harness::{GuardedMatrix, KernelHarness};
use crate::reduction::exact::{exact_product, product_in_f64};
use crate::reduction::product::{Execution, Factors};
use crate::reduction::recipe::Recipe;
use crate::timing::{Distribution, InputData};
use lastbit_error::Result;
use lastbit_float::{Format, Real, Ulp, pow2};
use lastbit_schema::ErrorProfile;
use lastbit_targets::{KernelFormats, Scaling, Shape};

/// Stands for an infinite error, which JSON cannot hold.
pub(crate) const INFINITE_ERROR: f64 = 1e308;

/// The exact value of each output, and the unit that its error is measured in.
///
/// That unit, the scaled ULP, is the ulp of the exact value, or of the root of the sum of its squared products if that
/// is larger. The root is how large such a sum is when its signs are random, so an output that happens to cancel does
/// not count as a huge error.
#[derive(Default)]
pub(super) struct ExactReference {
    rounded: Vec<f64>,
    /// Each exact value minus its rounded one, approximately.
    residuals: Vec<f64>,
    scaled_ulps: Vec<f64>,
}

impl ExactReference {
    /// Adds the outputs of one more product.
    fn add(
        &mut self,
        shape: Shape,
        formats: KernelFormats,
        [mut a, mut b]: [Vec<f64>; 2],
        execution: Execution,
    ) -> Result<()> {
        let exact = exact_product(Factors { shape, a: &a, b: &b }, formats, execution)?;
        a.iter_mut().chain(&mut b).for_each(|value| *value *= *value);
        let sums_of_squares = product_in_f64(Factors { shape, a: &a, b: &b }, Format::F64, execution)?;
        let scaled_ulp = |(exact, squares): (&f64, f64)| {
            let size = exact.abs().max(if squares.is_finite() { squares.sqrt() } else { 0.0 }).min(f64::MAX);
            pow2(Ulp::ClassicCapped.exponent(formats.output, Real::new(size)) as i32)
        };
        self.scaled_ulps.extend(exact.rounded.iter().zip(sums_of_squares).map(scaled_ulp));
        self.rounded.extend(exact.rounded);
        self.residuals.extend(exact.residual);
        Ok(())
    }

    /// Adds the outputs for the inputs that a harness holds.
    pub fn add_inputs_of(&mut self, harness: &KernelHarness, execution: Execution) -> Result<()> {
        let b = harness.b.as_ref().map_or_else(|| vec![1.0; harness.shape.k], GuardedMatrix::values);
        self.add(harness.shape, harness.subject().formats(), [harness.a.values(), b], execution)
    }

    /// Summarises `|result - (other + residual)|` over all outputs, in scaled ULP.
    fn profile(&self, results: &[f64], others: &[f64], residual: impl Fn(usize) -> f64) -> ErrorProfile {
        let is_same = |flat: usize| {
            results[flat].to_bits() == others[flat].to_bits() || results[flat].is_nan() && others[flat].is_nan()
        };
        let error = |flat: usize| {
            if is_same(flat) && !results[flat].is_finite() {
                return 0.0;
            }
            ((results[flat] - others[flat] - residual(flat)).abs() / self.scaled_ulps[flat]).min(INFINITE_ERROR)
        };
        let mut errors: Vec<f64> = (0..results.len()).map(error).collect();
        let count = results.len() as f64;
        let rms = (errors.iter().map(|error| error * error).sum::<f64>() / count).sqrt().min(INFINITE_ERROR);
        let [median, p99, max] = [0.5, 0.99, 1.0]
            .map(|share| *errors.select_nth_unstable_by((share * count).ceil() as usize - 1, f64::total_cmp).1);
        let identical = (0..results.len()).filter(|&flat| is_same(flat)).count() as f64 / count;
        ErrorProfile { identical, median, p99, max, rms }
    }

    /// How far two sets of results are from each other.
    pub fn distance(&self, results: &[f64], others: &[f64]) -> ErrorProfile {
        self.profile(results, others, |_| 0.0)
    }

    /// How far results are from the exact values. A result counts as identical if it is correctly rounded.
    pub fn error(&self, results: &[f64]) -> ErrorProfile {
        self.profile(results, &self.rounded, |flat| self.residuals[flat])
    }
}

/// The errors of a recipe and of its more accurate replacement, on the same seeded data.
pub struct Accuracy {
    /// Where they were measured.
    pub shape: Shape,
    /// The recipe's error.
    pub stock: ErrorProfile,
    /// The replacement's error.
    pub accurate: ErrorProfile,
}

impl Accuracy {
    /// Measures both at the K that `stock` was revealed at, or else near 1,024, with enough outputs to be steady.
    pub fn measure(stock: &Recipe, accurate: &Recipe, execution: Execution) -> Result<Accuracy> {
        let first_range = &stock.patches[0].k;
        let k = stock.shape.map_or(1024.max(*first_range.start()).min(*first_range.end()), |shape| shape.k);
        let side = ((1 << 24) / k).isqrt().clamp(2, 64);
        let shape = Shape { m: side, n: side, k };
        let data = InputData::Drawn { distribution: Distribution::Uniform, seed: 0 };
        let [a, b] = data.values(shape, stock.formats().input);
        let replay = |recipe: &Recipe| {
            let mut results = vec![0.0; side * side];
            recipe.multiply(Factors { shape, a: &a, b: &b }, &mut results, Scaling::NONE, execution).map(|()| results)
        };
        let stock_results = replay(stock)?;
        let accurate_results = replay(accurate)?;
        let mut reference = ExactReference::default();
        reference.add(shape, stock.formats(), [a, b], execution)?;
        Ok(Accuracy { shape, stock: reference.error(&stock_results), accurate: reference.error(&accurate_results) })
    }
}

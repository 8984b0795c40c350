//! The exact product, correctly rounded for every output.
//!
//! Each output is settled by the cheapest of three tiers whose error bound leaves no doubt of its rounding: one
//! product in f64, a compensated dot product, or a sum with no rounding at all.

use super::product::{Execution, Factors, run_on_threads};
use super::recipe::arithmetic::{Arithmetic, ZeroSeed};
use super::recipe::rule::{Split, SumRule};
use super::recipe::{Recipe, Scheme, SumOrder};
use lastbit_error::Result;
use lastbit_float::simd::Level;
use lastbit_float::{ExactSum, Format, Rounding, odd_sum, pow2, two_sum, vectorised};
use lastbit_targets::{KernelFormats, Scaling, Shape, fenv};

/// The unit roundoff of f64.
const UNIT: f64 = pow2(-53);
/// The terms in each block of the product in f64.
const BLOCK: usize = 256;
/// The running sums of the compensated dot product.
const LANES: usize = 16;
/// The unsettled outputs are visited this many columns at a time, which then stay in the cache.
const COLUMNS: usize = 32;
/// About as many multiply-adds as are done between two chances to cancel.
const BAND_WORK: usize = 1 << 30;

/// Every output, row by row.
#[derive(Default)]
pub struct Exact {
    /// The exact values, each rounded once to the output's format. One that is exactly zero is +0.
    pub rounded: Vec<f64>,
    /// Each exact value minus its rounded one, approximately.
    pub residual: Vec<f64>,
}

/// A B in f64, by fused blocks, for values of the format `inputs`.
pub(crate) fn product_in_f64(factors: Factors, inputs: Format, execution: Execution) -> Result<Vec<f64>> {
    let rule = SumRule { splits: vec![Split::Blocks(BLOCK)], ..SumRule::chain(true, Format::F64) };
    let order = SumOrder { scheme: Scheme::Rule(rule), seed: ZeroSeed::Output, epilogue: None };
    let recipe = Recipe::uniform(Arithmetic::plain(inputs, Format::F64, Format::F64), order);
    let mut c = vec![0.0; factors.shape.m * factors.shape.n];
    recipe.multiply(factors, &mut c, Scaling::NONE, execution)?;
    Ok(c)
}

/// A value that is within `error` of `high + low`.
#[derive(Clone, Copy)]
struct Approximation {
    high: f64,
    low: f64,
    error: f64,
}

impl Approximation {
    /// The value rounded to `format`, or None unless the whole error interval rounds to the same number.
    #[inline(always)]
    fn rounded(self, format: Format) -> Option<f64> {
        let Approximation { high, low, error } = self;
        let [down, up] = [low - error, low + error].map(|low| {
            if format == Format::F64 { high + low } else { format.through(odd_sum(high, low, 0.0), Rounding::Nearest) }
        });
        let is_settled = down.to_bits() == up.to_bits() && (high + low + error).is_finite();
        is_settled.then_some(if high == -low { 0.0 } else { up })
    }
}

/// A compensated dot product, with a bound on its error.
///
/// The rounding errors of the products and of the high sums are captured exactly, unless they underflow. Summing n of
/// them in f64 errs by under n u times the sum of their magnitudes, where u is `UNIT`. Doubling that covers the
/// roundings in computing and using the bound.
#[inline(always)]
fn compensated_dot(a: &[f64], b: &[f64]) -> Approximation {
    let [mut highs, mut lows, mut magnitudes] = [[0.0; LANES]; 3];
    let mut add = |lane: usize, a: f64, b: f64| {
        let product = a * b;
        let product_error = a.mul_add(b, -product);
        let (sum, sum_error) = two_sum(highs[lane], product);
        highs[lane] = sum;
        lows[lane] += sum_error + product_error;
        magnitudes[lane] += sum_error.abs() + product_error.abs();
    };
    let (a_groups, a_rest) = a.as_chunks::<LANES>();
    let (b_groups, b_rest) = b.as_chunks::<LANES>();
    for (a, b) in a_groups.iter().zip(b_groups) {
        for lane in 0..LANES {
            add(lane, a[lane], b[lane]);
        }
    }
    a_rest.iter().zip(b_rest).enumerate().for_each(|(lane, (&a, &b))| add(lane, a, b));
    let [mut high, mut low, mut magnitude] = [0.0; 3];
    for lane in 0..LANES {
        let (sum, sum_error) = two_sum(high, highs[lane]);
        high = sum;
        low += lows[lane] + sum_error;
        magnitude = magnitude + magnitudes[lane] + sum_error.abs();
    }
    Approximation { high, low, error: 2.0 * (a.len() / LANES + 2 * LANES + 4) as f64 * UNIT * magnitude }
}

/// One output by the second tier or the third: its rounded value, and its residual. `underflow` bounds what the
/// products may lose by underflowing.
fn exact_dot(format: Format, a: &[f64], b: &[f64], underflow: f64, level: Level) -> (f64, f64) {
    let mut dot = vectorised!(level, compensated_dot(a, b));
    dot.error += underflow;
    if let Some(rounded) = dot.rounded(format) {
        return (rounded, (dot.high - rounded) + dot.low);
    }
    let mut sum = ExactSum::default();
    a.iter().zip(b).for_each(|(&a, &b)| sum.add_product(a, b));
    let rounded = sum.rounded(format);
    sum.add_product(rounded, -1.0);
    (rounded, sum.rounded(Format::F64))
}

/// The first tier. An output that it does not settle is NaN.
fn settle_in_f64(factors: Factors, formats: KernelFormats, execution: Execution) -> Result<Exact> {
    let Factors { shape: Shape { m, n, k }, a, b } = factors;
    let mut rounded = vec![f64::NAN; m * n];
    if !formats.input.fits_f32() || !formats.output.fits_f32() {
        return Ok(Exact { rounded, residual: vec![0.0; m * n] });
    }
    // The products are exact in f64 and none underflows. Each passes through at most `depth` roundings. By the
    // Cauchy-Schwarz inequality, their magnitudes sum to at most the row's norm times the column's.
    let depth = BLOCK.min(k) + k / BLOCK + 2;
    let mut squares = vec![0.0; n];
    b.chunks(n).for_each(|row| squares.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value));
    let column_bounds: Vec<f64> = squares.into_iter().map(|sum| sum.sqrt() * depth as f64 * UNIT * 1.001).collect();
    let mut sums = product_in_f64(factors, formats.input, execution)?;
    for ((rounded, sums), row) in rounded.chunks_mut(n).zip(sums.chunks_mut(n)).zip(a.chunks(k)) {
        let row_norm = row.iter().map(|value| value * value).sum::<f64>().sqrt();
        for ((rounded, sum), column_bound) in rounded.iter_mut().zip(sums).zip(&column_bounds) {
            let approximation = Approximation { high: *sum, low: 0.0, error: row_norm * column_bound };
            *rounded = approximation.rounded(formats.output).unwrap_or(f64::NAN);
            *sum -= *rounded;
        }
    }
    Ok(Exact { rounded, residual: sums })
}

/// The later tiers, for each output that is still NaN.
fn settle_the_rest(exact: &mut Exact, factors: Factors, formats: KernelFormats, execution: Execution) {
    let Factors { shape: Shape { m, n, k }, a, b } = factors;
    let Execution { threads, level, .. } = execution;
    let underflow = if formats.input.fits_f32() { 0.0 } else { k as f64 * f64::MIN_POSITIVE };
    let rows = m.div_ceil(threads);
    let jobs = exact.rounded.chunks_mut(rows * n).zip(exact.residual.chunks_mut(rows * n)).zip(a.chunks(rows * k));
    let column_copies = &mut vec![vec![Vec::new(); COLUMNS]; threads];
    run_on_threads(jobs.collect(), column_copies, |((rounded, residual), a), copies| {
        for first in (0..n).step_by(COLUMNS) {
            copies.iter_mut().for_each(Vec::clear);
            for (row, a) in a.chunks(k).enumerate() {
                for (column, copy) in (first..n).zip(copies.iter_mut()) {
                    let flat = row * n + column;
                    if rounded[flat].is_nan() {
                        if copy.is_empty() {
                            copy.extend(b[column..].iter().step_by(n));
                        }
                        (rounded[flat], residual[flat]) = exact_dot(formats.output, a, copy, underflow, level);
                    }
                }
            }
        }
    });
}

/// A B for values of the format `formats.input`, rounded to `formats.output`.
pub fn exact_product(factors: Factors, formats: KernelFormats, execution: Execution) -> Result<Exact> {
    let mut all = Exact::default();
    for band in factors.bands(BAND_WORK * execution.threads) {
        let exact = fenv::standard(|| -> Result<Exact> {
            let mut exact = settle_in_f64(band, formats, execution)?;
            settle_the_rest(&mut exact, band, formats, execution);
            Ok(exact)
        })?;
        all.rounded.extend(exact.rounded);
        all.residual.extend(exact.residual);
        (execution.go_on)()?;
    }
    Ok(all)
}

//! The exact product, correctly rounded for every output.
//!
//! Each output is settled by the cheapest of three tiers whose error bound leaves no doubt of its rounding: one
//! product in f64, a compensated dot product, or a sum with no rounding at all.

use crate::matrix::Matrix;
use crate::recipe::arithmetic::{Arithmetic, Seed};
use crate::recipe::rule::{Rule, Split};
use crate::recipe::{Order, Recipe, Way};
use crate::replay::{Replay, share};
use lastbit_error::Result;
use lastbit_float::simd::Level;
use lastbit_float::{ExactSum, Format, Rounding, odd_sum, pow2, two_sum, vectorised};
use lastbit_targets::{Kernel, Layout, Shape, fenv};

const UNIT: f64 = pow2(-53);
const BLOCK: usize = 256;
const LANES: usize = 16;
/// The doubtful outputs are visited this many columns at a time, which then stay in the cache.
const COLUMNS: usize = 32;

/// Row by row.
pub struct Exact {
    /// The exact values, each rounded once to the output's format. One that is exactly zero is +0.
    pub rounded: Vec<f64>,
    /// Nearly what each exact value has beyond that.
    pub residual: Vec<f64>,
}

/// A B in f64, by fused blocks.
pub(crate) fn in_double(
    shape: Shape,
    inputs: Format,
    [a, b]: [&[f64]; 2],
    threads: usize,
    level: Level,
) -> Result<Vec<f64>> {
    let rule = Rule { splits: vec![Split::Blocks(BLOCK)], ..Rule::chain(true, Format::F64) };
    let order = Order { way: Way::Rule(rule), seed: Seed::Output, epilogue: None };
    let recipe = Recipe::uniform(Arithmetic::plain(inputs, Format::F64, Format::F64), order);
    let (mut a, mut b) = (Matrix::of(inputs, shape.k, a), Matrix::of(inputs, shape.n, b));
    let mut c = Matrix::zeros(Format::F64, shape.m, shape.n);
    let mut replay = Replay::new(&recipe, Layout::default(), threads, level)?;
    replay.multiply(shape, [a.room(), b.room(), c.room()], [1.0, 0.0])?;
    Ok(c.values())
}

/// What `high + low` rounds to, if everything within `doubt` of it rounds alike.
#[inline(always)]
fn settled(format: Format, high: f64, low: f64, doubt: f64) -> Option<f64> {
    let [down, up] = [low - doubt, low + doubt].map(|low| {
        if format == Format::F64 { high + low } else { format.through(odd_sum(high, low, 0.0), Rounding::Nearest) }
    });
    (down.to_bits() == up.to_bits() && (high + low + doubt).is_finite()).then_some(if high == -low { 0.0 } else { up })
}

/// The sum as a high and a low part, and a bound on what they lack.
///
/// The errors of the products and of the high sums are exact unless they underflow. Summing those n values in f64 errs
/// by under n u times their magnitudes; doubling that covers the rounding of the bound and of its use.
#[inline(always)]
fn compensated(a: &[f64], b: &[f64]) -> (f64, f64, f64) {
    let [mut high, mut low, mut sizes] = [[0.0; LANES]; 3];
    let mut add = |lane: usize, a: f64, b: f64| {
        let (product, (sum, error)) = (a * b, two_sum(high[lane], a * b));
        let lost = a.mul_add(b, -product);
        (high[lane], low[lane], sizes[lane]) =
            (sum, low[lane] + (error + lost), sizes[lane] + (error.abs() + lost.abs()));
    };
    let ((a_groups, a_rest), (b_groups, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    for (a, b) in a_groups.iter().zip(b_groups) {
        for lane in 0..LANES {
            add(lane, a[lane], b[lane]);
        }
    }
    a_rest.iter().zip(b_rest).enumerate().for_each(|(lane, (&a, &b))| add(lane, a, b));
    let (mut sum, mut rest, mut size) = (0.0, 0.0, 0.0);
    for lane in 0..LANES {
        let (next, error) = two_sum(sum, high[lane]);
        (sum, rest, size) = (next, rest + (low[lane] + error), size + sizes[lane] + error.abs());
    }
    (sum, rest, 2.0 * (a.len() / LANES + 2 * LANES + 4) as f64 * UNIT * size)
}

/// `underflow` bounds what the products may lose to that.
fn one_output(format: Format, a: &[f64], b: &[f64], underflow: f64, level: Level) -> (f64, f64) {
    let (high, low, doubt) = vectorised!(level, compensated(a, b));
    if let Some(rounded) = settled(format, high, low, doubt + underflow) {
        return (rounded, (high - rounded) + low);
    }
    let mut sum = ExactSum::default();
    a.iter().zip(b).for_each(|(&a, &b)| sum.add_product(a, b));
    let rounded = sum.rounded(format);
    sum.add_product(rounded, -1.0);
    (rounded, sum.rounded(Format::F64))
}

/// A B for row-major values of the format `inputs`, rounded to `output`.
pub fn exact_product(
    shape: Shape,
    [inputs, output]: [Format; 2],
    [a, b]: [&[f64]; 2],
    threads: usize,
    level: Level,
) -> Result<Exact> {
    let Shape { m, n, k } = shape;
    fenv::standard(|| {
        // NaN marks what is in doubt.
        let (mut rounded, mut residual) = (vec![f64::NAN; m * n], vec![0.0; m * n]);
        if inputs.fits_f32() && output.fits_f32() {
            // The products are exact and none underflows. Each passes through `depth` roundings, and by Cauchy and
            // Schwarz their magnitudes sum to no more than the product of the norms.
            let (depth, mut squares) = (BLOCK.min(k) + k / BLOCK + 2, vec![0.0; n]);
            b.chunks(n).for_each(|row| squares.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value));
            let norms: Vec<f64> = squares.into_iter().map(|sum| sum.sqrt() * depth as f64 * UNIT * 1.001).collect();
            residual = in_double(shape, inputs, [a, b], threads, level)?;
            for ((rounded, sums), a) in rounded.chunks_mut(n).zip(residual.chunks_mut(n)).zip(a.chunks(k)) {
                let norm = a.iter().map(|value| value * value).sum::<f64>().sqrt();
                for ((rounded, sum), own) in rounded.iter_mut().zip(sums).zip(&norms) {
                    *rounded = settled(output, *sum, 0.0, norm * own).unwrap_or(f64::NAN);
                    *sum -= *rounded;
                }
            }
        }
        let underflow = if inputs.fits_f32() { 0.0 } else { k as f64 * f64::MIN_POSITIVE };
        let rows = m.div_ceil(threads);
        let jobs: Vec<_> =
            rounded.chunks_mut(rows * n).zip(residual.chunks_mut(rows * n)).zip(a.chunks(rows * k)).collect();
        share(jobs, &mut vec![vec![Vec::new(); COLUMNS]; threads], |((rounded, residual), a), columns| {
            for first in (0..n).step_by(COLUMNS) {
                columns.iter_mut().for_each(Vec::clear);
                for (row, column) in
                    (0..a.len() / k).flat_map(|row| (first..n.min(first + COLUMNS)).map(move |column| (row, column)))
                {
                    let (flat, own) = (row * n + column, &mut columns[column - first]);
                    if rounded[flat].is_nan() {
                        own.extend(b[column..].iter().step_by(n).take(k - own.len()));
                        (rounded[flat], residual[flat]) = one_output(output, &a[row * k..][..k], own, underflow, level);
                    }
                }
            }
        });
        Ok(Exact { rounded, residual })
    })
}

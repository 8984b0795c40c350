//! The error on random data, against what rounding could plausibly do in any order.

use super::limits::{Contract, Limits};
use super::{Auditor, rounds_for};
use crate::harness::{Fault, Stop};
use lastbit_float::{pow2, two_sum};
use lastbit_schema::FaultKind;
use lastbit_targets::Shape;

/// By Hoeffding's inequality, a sum of independent errors exceeds this many times the root of the sum of their squared
/// bounds with a probability under 10^-10.
const DEVIATIONS: f64 = 7.0;
/// The most outputs of one call that are checked.
const OUTPUTS: usize = 256;
/// The minimum number of outputs to check over all calls.
const TRIES: usize = 16;

/// The exact sum of some products, as `high + low`, and the largest error that a correct kernel could plausibly have.
struct Plausible {
    high: f64,
    low: f64,
    bound: f64,
}

/// Computes the exact sum of the products, and a statistical bound on a kernel's error. `unit` is the unit roundoff of
/// the additions.
///
/// In any order, even one sorted by sign, no partial sum is larger than the total of the terms of one sign. Each
/// rounding errs by at most `unit` times that total. The errors are taken as independent, with two exceptions that are
/// added in full: terms so small that they may be lost whole, and the bias from truncating narrowed inputs.
fn plausible(contract: &Contract, unit: f64, factors: &[(f64, f64)]) -> Plausible {
    let Contract { inputs, sums, flushes, .. } = *contract;
    // Exact products and a compensated sum leave an error of about k 2^-106 of the terms.
    let [mut high, mut low, mut squares, mut magnitudes] = [0.0f64; 4];
    for &(a, b) in factors {
        let product = a * b;
        let (sum, error) = two_sum(high, product);
        high = sum;
        low += a.mul_add(b, -product) + error;
        squares += product * product;
        magnitudes += product.abs();
    }
    let k = factors.len() as f64;
    let output = Limits::of(contract.output);
    let largest_rounding = unit * ((magnitudes + high.abs()) / 2.0);
    let absorbed: f64 = factors.iter().map(|(a, b)| (a * b).abs()).filter(|&size| size <= largest_rounding).sum();
    let summing =
        DEVIATIONS * (k * largest_rounding.powi(2) + sums.unit_roundoff().powi(2) * squares).sqrt() + absorbed;
    let narrowing = if contract.narrows_inputs { 2.0 * inputs.unit_roundoff() } else { 0.0 };
    let narrowing = narrowing * (DEVIATIONS * squares.sqrt() + 2.0 * high.abs());
    let underflow = if contract.narrows_inputs || flushes { inputs.underflow(flushes) } else { 0.0 };
    let before_output = summing + narrowing + DEVIATIONS * k.sqrt() * (underflow + sums.underflow(flushes));
    let bound = before_output + output.unit_roundoff() * (high.abs() + before_output) + output.underflow(flushes);
    Plausible { high, low, bound }
}

/// The output whose error is the largest share of the plausible one.
#[derive(Default)]
pub(super) struct WorstError {
    pub share: f64,
    error: f64,
    output: (usize, usize),
}

impl WorstError {
    pub fn fault(&self) -> Option<Fault> {
        let WorstError { share, error, output } = *self;
        let evidence = format!(
            "on random data it errs by {error:.2e}, {share:.1} times what rounding to nearest could plausibly do in any order"
        );
        (share > 1.0).then(|| Fault::new(FaultKind::LargeError, evidence).at(output, None))
    }
}

pub(super) fn worst_error(auditor: &mut Auditor) -> Result<WorstError, Stop> {
    let Auditor { harness, random, contract, .. } = auditor;
    let shape @ Shape { m, n, k } = harness.shape;
    // If the declared accumulator is wider than the formats require, hold the kernel to the declared precision.
    let declared = harness.options.declared.accumulator;
    let unit = declared.map_or(contract.sums.unit_roundoff(), |format| pow2(-format.precision()));
    let mut worst = WorstError::default();
    for round in 0..rounds_for(TRIES, m * n) {
        // Odd rounds use positive data, which exposes biased rounding. That is skipped if truncation is allowed, or if
        // the sum could overflow.
        let is_positive = round % 2 == 1 && !contract.may_truncate && (k as f64) < contract.results().max_finite();
        let least = if is_positive { 0.0 } else { -1.0 };
        harness.inputs_mut().for_each(|input| input.fill_with(|_, _| least + (1.0 - least) * random.unit()));
        harness.run()?;
        for index in 0..OUTPUTS.min(m * n) {
            // The last output is always checked, since it is at the edge of every tile.
            let flat =
                if m * n <= OUTPUTS || index == 0 { m * n - 1 - index } else { random.below((m * n) as u64) as usize };
            let (row, column) = shape.row_and_column(flat);
            let factors: Vec<_> =
                (0..k).map(|term| (harness.a.get(row, term), harness.b_value(term, column))).collect();
            let Plausible { high, low, bound } = plausible(contract, unit, &factors);
            // `min` turns a NaN into infinity.
            let error = (harness.c.get(row, column) - high - low).abs().min(f64::INFINITY);
            if error / bound > worst.share {
                worst = WorstError { share: error / bound, error, output: (row, column) };
            }
        }
    }
    Ok(worst)
}

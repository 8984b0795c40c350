//! The error on random data, against what rounding could plausibly do in any order.

use super::Auditor;
use super::limits::{Contract, Limits};
use crate::harness::{Fault, Stop};
use lastbit_float::{pow2, two_sum};
use lastbit_targets::Shape;

/// By Hoeffding's bound, independent errors exceed this many times the root of the sum of their squared limits once in 10^10.
const DEVIATIONS: f64 = 7.0;
const OUTPUTS: usize = 256;
const TRIES: usize = 16;

/// The exact sum of some products, and the most that a right kernel could plausibly be from it.
///
/// In any order, even one sorted by sign, no partial sum is larger than all the terms of one sign together. Each
/// rounding errs by at most a unit of that. The errors are taken as independent, but for those of terms so small that
/// they may be lost whole. Narrowed inputs may be truncated, so they all lean one way.
fn plausible(contract: &Contract, unit: f64, factors: &[(f64, f64)]) -> (f64, f64, f64) {
    let Contract { inputs, sums, flushes, .. } = *contract;
    // Exact products and a compensated sum leave an error of about k 2^-106 of the terms.
    let (mut sum, mut lost, mut squares, mut sizes) = (0.0, 0.0, 0.0, 0.0);
    for &(a, b) in factors {
        let (product, (next, error)) = (a * b, two_sum(sum, a * b));
        lost += a.mul_add(b, -product) + error;
        (sum, squares, sizes) = (next, squares + product * product, sizes + product.abs());
    }
    let (k, reach, output) = (factors.len() as f64, (sizes + sum.abs()) / 2.0, Limits::of(contract.output));
    let absorbed: f64 = factors.iter().map(|(a, b)| (a * b).abs()).filter(|&size| size <= unit * reach).sum();
    let summing = DEVIATIONS * (k * (unit * reach).powi(2) + sums.unit().powi(2) * squares).sqrt() + absorbed;
    let narrowing = if contract.narrows_inputs { 2.0 * inputs.unit() } else { 0.0 };
    let narrowing = narrowing * (DEVIATIONS * squares.sqrt() + 2.0 * sum.abs());
    let underflow = if contract.narrows_inputs || flushes { inputs.underflow(flushes) } else { 0.0 };
    let before_output = summing + narrowing + DEVIATIONS * k.sqrt() * (underflow + sums.underflow(flushes));
    (sum, lost, before_output + output.unit() * (sum.abs() + before_output) + output.underflow(flushes))
}

/// Gives the largest error as a share of the plausible one, and a fault if that is over 1.
pub(super) fn on_random_data(auditor: &mut Auditor) -> Result<(f64, Option<Fault>), Stop> {
    let (Shape { m, n, k }, contract, mut worst) = (auditor.rig.shape, auditor.contract, (0.0, (0, 0), 0.0));
    // An accumulator that is declared wider than it need be is held to that.
    let unit = auditor.rig.harness.declared.accumulator.map_or(contract.sums.unit(), |own| pow2(-own.precision()));
    for round in 0..Auditor::rounds(TRIES, m * n) {
        let (rig, random) = (&mut auditor.rig, &mut auditor.random);
        // Positive data shows a rounding that leans one way, where its sum is in range and truncation is not allowed.
        let is_positive = round % 2 == 1 && !contract.may_truncate && (k as f64) < contract.results().max_finite();
        let least = if is_positive { 0.0 } else { -1.0 };
        [Some(&mut rig.a), rig.b.as_mut()]
            .into_iter()
            .flatten()
            .for_each(|input| input.fill_with(|_, _| least + (1.0 - least) * random.unit()));
        rig.run()?;
        for index in 0..OUTPUTS.min(m * n) {
            let flat =
                if m * n <= OUTPUTS || index == 0 { m * n - 1 - index } else { random.below((m * n) as u64) as usize };
            let (row, column) = (flat / n, flat % n);
            let factors: Vec<_> = (0..k).map(|term| (rig.a.get(row, term), rig.b_value(term, column))).collect();
            let (sum, lost, bound) = plausible(&contract, unit, &factors);
            let error = (rig.c.get(row, column) - sum - lost).abs().min(f64::INFINITY);
            worst = if error / bound > worst.0 { (error / bound, (row, column), error) } else { worst };
        }
    }
    let (share, output, error) = worst;
    let evidence = format!(
        "on random data it errs by {error:.2e}, {share:.1} times what rounding to nearest could plausibly do in any order"
    );
    Ok((share.min(1e308), (share > 1.0).then(|| Fault::new("large-error", evidence).at(output, None))))
}

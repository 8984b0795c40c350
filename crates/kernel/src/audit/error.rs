//! The error on random data, against what rounding could plausibly do in any order.

use super::{Auditor, Fault, fault};
use lastbit_float::{Format, pow2, two_sum};
use lastbit_targets::Shape;

/// How many standard deviations are allowed. It is generous, since an order may happen to have large partial sums.
const DEVIATIONS: f64 = 12.0;
const OUTPUTS: usize = 256;
const TRIES: usize = 16;

fn unit(format: Format) -> f64 {
    pow2(-format.precision())
}

/// The plausible error of `k` terms with this sum and sum of squares.
///
/// Each rounding has a variance of at most (u v)^2 / 3 for its value v. One long chain, the worst order, has partial
/// sums whose squares add up to about k (sum^2 / 3 + squares / 2). Narrowed inputs may be truncated, so they all
/// lean one way.
fn plausible(auditor: &Auditor, sum: f64, squares: f64) -> f64 {
    let k = auditor.rig.shape.k as f64;
    let summing = unit(auditor.accumulator) * ((k * (sum * sum / 3.0 + squares / 2.0) + squares) / 3.0).sqrt();
    let narrowing = if auditor.inputs == auditor.rig.a.format { 0.0 } else { unit(auditor.inputs) };
    DEVIATIONS * (summing + narrowing * squares.sqrt())
        + (4.0 * narrowing + 2.0 * unit(auditor.rig.c.format)) * sum.abs()
}

/// An `atol` and an `rtol` for two kernels on inputs up to 1 in magnitude: each may err, in opposite directions.
pub(super) fn tolerance(auditor: &Auditor) -> (f64, f64) {
    (2.0 * plausible(auditor, 0.0, auditor.rig.shape.k as f64), 2.0 * plausible(auditor, 1.0, 0.0))
}

/// Gives the largest error as a share of the plausible one, and a fault if that is over 1.
pub(super) fn on_random_data(auditor: &mut Auditor) -> Result<(f64, Option<Fault>), String> {
    let (Shape { m, n, k }, mut worst) = (auditor.rig.shape, (0.0, (0, 0), 0.0));
    for _ in 0..Auditor::rounds(TRIES, m * n) {
        let (rig, random) = (&mut auditor.rig, &mut auditor.random);
        [Some(&mut rig.a), rig.b.as_mut()]
            .into_iter()
            .flatten()
            .for_each(|input| input.fill_with(|_, _| 2.0 * random.unit() - 1.0));
        auditor.run()?;
        for index in 0..OUTPUTS.min(m * n) {
            let flat = if m * n <= OUTPUTS || index == 0 {
                m * n - 1 - index
            } else {
                auditor.random.below((m * n) as u64) as usize
            };
            let (row, column, rig) = (flat / n, flat % n, &auditor.rig);
            // Exact products and a compensated sum leave an error of about k 2^-106 of the terms.
            let (mut sum, mut lost, mut squares) = (0.0, 0.0, 0.0);
            for (a, b) in (0..k).map(|term| (rig.a.get(row, term), rig.b_value(term, column))) {
                let (product, (next, error)) = (a * b, two_sum(sum, a * b));
                lost += a.mul_add(b, -product) + error;
                (sum, squares) = (next, squares + product * product);
            }
            let error = (rig.c.get(row, column) - sum - lost).abs().min(f64::INFINITY);
            // The least positive value covers results and narrowed inputs that underflow.
            let floor = (k as f64).sqrt() * auditor.inputs.min_positive().max(auditor.sums.min_positive()) * DEVIATIONS;
            let share = error / (plausible(auditor, sum, squares) + floor);
            worst = if share > worst.0 { (share, (row, column), error) } else { worst };
        }
    }
    let (share, output, error) = worst;
    let evidence = format!(
        "on random data it errs by {error:.2e}, {share:.1} times what rounding to nearest could plausibly do in any order"
    );
    Ok((share.min(1e308), fault("large-error", evidence, Some(output), None).filter(|_| share > 1.0)))
}

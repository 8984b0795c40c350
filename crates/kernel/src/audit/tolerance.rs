//! A tolerance for `diff` that is proved to admit every right kernel.

use super::limits::{Contract, Limits};

/// A tolerance is of use only if it is under this share of a typical result.
const USEFUL_SHARE: f64 = 0.125;

/// Two right kernels differ by no more than this on inputs up to 1 in magnitude.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// The absolute part.
    pub atol: f64,
    /// The part that is relative to a result.
    pub rtol: f64,
}

/// The tolerance for sums of `k` products. None if it is so wide that a result of all zeros could meet it.
///
/// This is a worst-case bound, not a statistical one, since on constant data every rounding can err the same way. Each
/// product is at most 1, and errs by at most the unit roundoff u. A sum of j terms is at most j (1 + u)^j, and errs by
/// u times that; one long chain has the largest such sums. So a kernel errs by at most u (k + k (k + 1) / 2) (1 + u)^k
/// before its output is rounded.
pub(super) fn tolerance(contract: &Contract, k: usize) -> Option<Tolerance> {
    let Contract { inputs, sums, flushes, .. } = *contract;
    let k = k as f64;
    let output = Limits::of(contract.output);
    let unit = sums.unit_roundoff() * if contract.may_truncate { 2.0 } else { 1.0 };
    let summing = unit * (k + k * (k + 1.0) / 2.0) * (k * unit).exp() + 2.0 * k * sums.underflow(flushes);
    // Each of two factors may be truncated, which loses two units.
    let narrowing = if contract.narrows_inputs { 4.0 * inputs.unit_roundoff() } else { 0.0 };
    let underflow = if contract.narrows_inputs || flushes { 2.0 * inputs.underflow(flushes) } else { 0.0 };
    let error = summing + k * (narrowing + underflow) + output.underflow(flushes);
    // Both kernels err, and both results are rounded.
    let rtol = 2.0 * output.unit_roundoff() / (1.0 - output.unit_roundoff());
    let atol = 2.0 * error * (1.0 + rtol);
    // The root mean square of a sum of products of inputs that are uniform in [-1, 1].
    let typical = k.sqrt() / 3.0;
    (atol < USEFUL_SHARE * typical).then_some(Tolerance { atol, rtol })
}

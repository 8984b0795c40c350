//! Whether a kernel compensates its sums, as Kahan's and Neumaier's methods do.
//!
//! Those methods turn an infinite sum into NaN. The audit accepts such a NaN only from a kernel that is seen to
//! compensate.

use super::Auditor;
use super::limits::scaled;
use crate::harness::Stop;

/// The most running sums that the terms may be dealt to.
const MAX_LANES: usize = 64;

impl Auditor<'_, '_> {
    /// The first output, when only these terms are not zero. Each is an index and a value.
    fn sum_of(&mut self, terms: &[(usize, f64)]) -> Result<f64, Stop> {
        terms.iter().for_each(|&(term, value)| self.harness.a.set(0, term, value));
        self.harness.run()?;
        terms.iter().for_each(|&(term, _)| self.harness.a.set(0, term, 0.0));
        Ok(self.harness.c.get(0, 0))
    }

    /// Whether 1 + 2^-`gap` - 1 is exact, wherever each lies among three terms `stride` apart. A plain sum of `gap`
    /// bits loses the small term when it meets the 1 first.
    fn keeps_small_term(&mut self, stride: usize, gap: i32) -> Result<bool, Stop> {
        let big = scaled(1.0, gap / 2);
        let small = scaled(1.0, gap / 2 - gap);
        for [first, second, third] in [[0, 1, 2], [1, 2, 0], [2, 0, 1]] {
            if self.sum_of(&[(first * stride, big), (second * stride, small), (third * stride, -big)])? != small {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn probe_compensation(&mut self) -> Result<bool, Stop> {
        let k = self.harness.shape.k;
        let precision = self.contract.sums.precision;
        self.clear();
        // The three terms must be in one lane, so each stride is tried. Terms far apart show compensation between
        // blocks.
        let far = [(k - 1) / 2, (k - 1) / 2 / MAX_LANES * MAX_LANES];
        for stride in (1..=MAX_LANES).chain(far).filter(|&stride| stride > 0 && 2 * stride < k) {
            if self.keeps_small_term(stride, precision)? {
                // An uncompensated sum in f64 would pass too. Recognise one by its passing at a gap of 30 bits but not
                // 53.
                let range = self.contract.inputs.intersection(self.contract.results());
                let can_tell = precision < 30 && range.max_exponent > 30;
                let sums_in_f64 =
                    can_tell && self.keeps_small_term(stride, 30)? && !self.keeps_small_term(stride, 53)?;
                return Ok(!sums_in_f64);
            }
        }
        // Compensation gains nothing in a lane of under three terms, so the probe above may miss it at small K. Below K
        // = 3, assume it. Otherwise look for the mark of Kahan's method: an infinity as the first term gives NaN, but
        // as the last term gives infinity.
        Ok(k < 3
            || k < 3 * MAX_LANES
                && self.sum_of(&[(0, f64::INFINITY)])?.is_nan()
                && self.sum_of(&[(k - 1, f64::INFINITY)])? == f64::INFINITY)
    }
}

/// Whether the kernel is seen to compensate. The first call probes it, which leaves every product zero.
pub(super) fn is_seen(auditor: &mut Auditor) -> Result<bool, Stop> {
    let seen = auditor.compensates.map_or_else(|| auditor.probe_compensation(), Ok)?;
    auditor.compensates = Some(seen);
    Ok(seen)
}

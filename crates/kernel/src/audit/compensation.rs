//! Whether a kernel compensates its sums, as Kahan's and Neumaier's methods do.
//!
//! Those turn an infinite sum into NaN. That is accepted only of a kernel that is seen to compensate.

use super::Auditor;
use super::limits::scaled;
use crate::harness::Stop;

/// The most running sums that the terms may be dealt to.
const MAX_LANES: usize = 64;

impl Auditor<'_, '_> {
    /// The first output, with only these terms.
    fn sum_of(&mut self, terms: &[(usize, f64)]) -> Result<f64, Stop> {
        terms.iter().for_each(|&(term, value)| self.rig.a.set(0, term, value));
        self.rig.run()?;
        terms.iter().for_each(|&(term, _)| self.rig.a.set(0, term, 0.0));
        Ok(self.rig.c.get(0, 0))
    }

    /// Whether 1 + 2^-`gap` - 1 is exact, wherever each lies among three terms. A plain sum of `gap` bits loses the
    /// small term when it meets the 1 first.
    fn keeps(&mut self, stride: usize, gap: i32) -> Result<bool, Stop> {
        let (big, small) = (scaled(1.0, gap / 2), scaled(1.0, gap / 2 - gap));
        for [first, second, third] in [[0, 1, 2], [1, 2, 0], [2, 0, 1]] {
            if self.sum_of(&[(first * stride, big), (second * stride, small), (third * stride, -big)])? != small {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn compensates(&mut self) -> Result<bool, Stop> {
        let (k, precision) = (self.rig.shape.k, self.contract.sums.precision);
        self.clear();
        // Terms far apart show compensation between blocks.
        let far = [(k - 1) / 2, (k - 1) / 2 / MAX_LANES * MAX_LANES];
        for stride in (1..=MAX_LANES).chain(far).filter(|&stride| stride > 0 && 2 * stride < k) {
            if self.keeps(stride, precision)? {
                // A plain sum in f64 keeps that much too. It is told by keeping 30 bits but not 53.
                let can_tell = precision < 30 && self.contract.inputs.and(self.contract.results()).max_exponent > 30;
                return Ok(!(can_tell && self.keeps(stride, 30)? && !self.keeps(stride, 53)?));
            }
        }
        // A lane of under three terms gains nothing. Kahan's method then shows by keeping an infinity only if it is last.
        Ok(k < 3
            || k < 3 * MAX_LANES
                && self.sum_of(&[(0, f64::INFINITY)])?.is_nan()
                && self.sum_of(&[(k - 1, f64::INFINITY)])? == f64::INFINITY)
    }
}

/// The first time that it is asked, it makes every product zero.
pub(super) fn is_seen(auditor: &mut Auditor) -> Result<bool, Stop> {
    let seen = auditor.compensates.map_or_else(|| auditor.compensates(), Ok)?;
    auditor.compensates = Some(seen);
    Ok(seen)
}

//! What every test for a cause is given, and the helpers that they share.

use crate::compare::chunks::{ArrayPair, Sample};
use crate::compare::comparator::Comparator;
use crate::compare::comparison::Comparison;
use lastbit_schema::Cause;

/// With fewer differing elements than this, most patterns could be chance.
pub(super) const LEAST_EVIDENCE: u64 = 4;

/// The arrays, and what the scan found in them.
pub(super) struct Observations<'a> {
    pub pair: ArrayPair<'a>,
    pub comparator: &'a Comparator,
    pub sample: &'a Sample,
    pub found: &'a Comparison,
}

impl<'a> Observations<'a> {
    /// Tries `test(pair, suspect, other)` with each side in turn as the one at fault. The pair is swapped as needed, so
    /// that the suspected side is always `pair.actual`. `suspect` and `other` are the sides' names, for messages.
    pub fn suspecting_each_side(&self, test: impl Fn(ArrayPair<'a>, &str, &str) -> Option<Cause>) -> Option<Cause> {
        test(self.pair, "actual", "expected").or_else(|| test(self.pair.swapped(), "expected", "actual"))
    }

    /// Whether every finite difference is under the narrower format's least normal value.
    pub fn has_only_subnormal_differences(&self) -> bool {
        self.comparator.format.is_some_and(|format| self.found.max_abs.value < format.min_normal())
    }
}

/// `kind` is its name in JSON, `summary` says what it is in a few words, and `evidence` what was seen.
pub(super) fn cause(kind: &str, summary: impl Into<String>, evidence: impl Into<String>) -> Cause {
    Cause { kind: kind.into(), summary: summary.into(), evidence: evidence.into() }
}

/// Equal in value, where any NaN matches any NaN.
pub(super) fn is_same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

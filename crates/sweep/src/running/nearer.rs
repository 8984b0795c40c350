//! Which of two different results is nearer the exact value. It is the one on the exact value's side of their midpoint.

use crate::judging::fast::assess::ends;
use lastbit_float::pow2;
use lastbit_oracle::Interval;
use lastbit_oracle::screen::{Bound, HUGE};
use std::cmp::Ordering;

/// The values of the two results at one input.
///
/// Its methods compare their distances from the exact value: `Less` means that the target's is nearer.
/// None is undecided.
#[derive(Clone, Copy)]
pub(super) struct DifferingResults {
    pub target: f64,
    pub stock: f64,
    /// An infinite result is measured as 2 to this power.
    pub overflow_exponent: i32,
}

impl DifferingResults {
    /// Decides which result is nearer from `side`, which compares the exact value with the results' midpoint. If either
    /// result or the exact value is NaN, `side` is not called: a result is then nearer if it agrees with the exact
    /// value about being NaN.
    fn nearer(self, exact_is_nan: bool, side: impl FnOnce() -> Option<Ordering>) -> Option<Ordering> {
        let DifferingResults { target, stock, .. } = self;
        if exact_is_nan || target.is_nan() || stock.is_nan() {
            return Some((target.is_nan() != exact_is_nan).cmp(&(stock.is_nan() != exact_is_nan)));
        }
        side().map(|side| if target.total_cmp(&stock).is_lt() { side } else { side.reverse() })
    }

    /// Which result is nearer, judged from an enclosure of the exact value.
    pub fn by_mpfr(self, exact: &Interval, precision: u32) -> Option<Ordering> {
        self.nearer(exact.is_nan(), || {
            if self.target == 0.0 && self.stock == 0.0 {
                return exact.is_negative().map(|negative| if negative { Ordering::Less } else { Ordering::Greater });
            }
            let [target, stock] = [self.target, self.stock].map(|result| match result.is_infinite() {
                true => Interval::exactly(result.signum()).scaled(self.overflow_exponent),
                false => Interval::exactly(result),
            });
            let gap = exact.scaled(1).sub(&target.add(&stock, precision), precision);
            if gap.is_zero() {
                Some(Ordering::Equal)
            } else {
                gap.is_negative().map(|below| if below { Ordering::Less } else { Ordering::Greater })
            }
        })
    }

    /// Which result is nearer, judged from a screen's bound on the exact value.
    pub fn by_screen(self, bound: Bound) -> Option<Ordering> {
        let [target, stock] = [self.target, self.stock]
            .map(|result| if result.is_infinite() { pow2(self.overflow_exponent).copysign(result) } else { result });
        (!bound.below.is_nan() || bound.anchor.is_nan()).then_some(())?;
        self.nearer(bound.anchor.is_nan(), || {
            let (low, high) = ends(bound);
            let middle = 0.5 * (target + stock);
            // The ends are rounded to odd, so they compare exactly with a midpoint that was computed exactly and whose
            // last bit is 0. Any other midpoint needs a margin.
            let is_even =
                target + stock - target == stock && target + stock - stock == target && middle.to_bits() & 1 == 0;
            let margin = if is_even { 0.0 } else { middle.abs() * pow2(-50) };
            match (low.min(HUGE) > middle + margin, high.max(-HUGE) < middle - margin) {
                (true, _) => Some(Ordering::Greater),
                (_, true) => Some(Ordering::Less),
                _ => (is_even && middle != 0.0 && low == high).then_some(Ordering::Equal),
            }
        })
    }
}

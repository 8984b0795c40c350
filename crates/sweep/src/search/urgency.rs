//! How near a result comes to breaking the rule in force. A search climbs this figure.

use crate::allowance::Allowance;
use crate::judge::Sizes;
use crate::rule::{Measure, Rule};
use lastbit_float::pow2;

/// What one clause allows of each measure, as reciprocals. A measure that it does not bound has infinity.
#[derive(Clone, Copy)]
pub(super) struct Urgency {
    /// For the ULP, absolute and relative errors, and the result's magnitude.
    weights: [f64; 4],
    has_limit: bool,
}

impl Urgency {
    pub fn new(rule: &Rule, allowance: &Allowance) -> Urgency {
        let bound = |measure: Measure| allowance.of(measure)[0];
        let steps = if bound(Measure::Steps) < 0.0 { 0.0 } else { bound(Measure::Steps).floor() + 0.5 };
        let rounded = if allowance.faithful { 1.0 } else { f64::from(u8::from(allowance.correct)) / 2.0 };
        let excused = rule.abs_limit.as_ref().map_or(0.0, |limit| limit.bracket()[0]);
        let mut bounds = [
            bound(Measure::Ulp).max(steps).max(rounded),
            bound(Measure::Absolute).max(excused),
            bound(Measure::Relative),
            bound(Measure::Magnitude),
        ];
        // Where nothing but an exact result or an infinity passes, a larger error is still the better lead.
        if bounds.iter().all(|&bound| bound <= 0.0) {
            bounds[0] = 0.5;
        }
        let weights = bounds.map(|bound| if bound > 0.0 { 1.0 / bound } else { f64::INFINITY });
        Urgency { weights, has_limit: allowance.has_limit }
    }

    /// The same, where a formula lets a result be this far from the exact value.
    pub fn or_within(mut self, distance: f64) -> Urgency {
        self.weights[1] = self.weights[1].min(1.0 / distance);
        self
    }

    /// The share of its bound that a result uses. Any one limit passes it, so the least share counts.
    /// Results that have no bound rank below all others.
    #[inline]
    pub fn of(&self, [ulp, absolute, relative]: Sizes, result: f64) -> f64 {
        let used = [ulp, absolute, relative, result.abs()];
        // Zero times infinity is NaN, which `min` passes over.
        let share = used.iter().zip(self.weights).fold(f64::MAX, |least, (used, weight)| least.min(used * weight));
        match () {
            _ if ulp == 0.0 => 0.0,
            _ if !self.has_limit => -1.0 / (1.0 + ulp),
            // Many results have the very same magnitude; of those, the least accurate leads.
            _ => share * (1.0 + ulp.min(64.0) * pow2(-32)),
        }
    }
}

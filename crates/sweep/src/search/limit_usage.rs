//! How near a result comes to breaking its limit. A search tries to maximise this figure.

use crate::judging::fast::limit_bounds::LimitBounds;
use crate::judging::judge::ErrorSizes;
use crate::rules::amount::Measure;
use crate::rules::rule::Rule;
use lastbit_float::pow2;

/// The reciprocal of one clause's bound on each measure, or infinity for a measure that it does not bound.
#[derive(Clone, Copy)]
pub(super) struct LimitUsage {
    per_ulp: f64,
    per_absolute: f64,
    per_relative: f64,
    per_magnitude: f64,
    has_limit: bool,
}

impl LimitUsage {
    pub fn new(rule: &Rule, limits: &LimitBounds) -> LimitUsage {
        let bound = |measure: Measure| limits.of(measure).low;
        let steps = if bound(Measure::Steps) < 0.0 { 0.0 } else { bound(Measure::Steps).floor() + 0.5 };
        let rounded = if limits.faithful {
            1.0
        } else if limits.correct {
            0.5
        } else {
            0.0
        };
        let excused = rule.abs_limit.as_ref().map_or(0.0, |limit| limit.bracket().low);
        let ulp = bound(Measure::Ulp).max(steps).max(rounded);
        let absolute = bound(Measure::Absolute).max(excused);
        let relative = bound(Measure::Relative);
        let magnitude = bound(Measure::Magnitude);
        // If only an exact result or an infinity passes, a larger ULP error is still the better one to follow.
        let ulp = if [ulp, absolute, relative, magnitude].iter().all(|&bound| bound <= 0.0) { 0.5 } else { ulp };
        let reciprocal = |bound: f64| if bound > 0.0 { 1.0 / bound } else { f64::INFINITY };
        LimitUsage {
            per_ulp: reciprocal(ulp),
            per_absolute: reciprocal(absolute),
            per_relative: reciprocal(relative),
            per_magnitude: reciprocal(magnitude),
            has_limit: limits.has_limit,
        }
    }

    /// Also allows an absolute error of `distance`, which an inherited limit does at one input.
    pub fn or_within(mut self, distance: f64) -> LimitUsage {
        self.per_absolute = self.per_absolute.min(1.0 / distance);
        self
    }

    /// The fraction of its limit that a result uses. A result passes if it meets any one limit, so the least fraction
    /// counts. Results that have no limit score at most zero, and so rank below the others.
    #[inline]
    pub fn of(&self, ErrorSizes { ulp, absolute, relative }: ErrorSizes, result: f64) -> f64 {
        let shares = [
            ulp * self.per_ulp,
            absolute * self.per_absolute,
            relative * self.per_relative,
            result.abs() * self.per_magnitude,
        ];
        // Zero times infinity is NaN, which `min` passes over.
        let share = shares.into_iter().fold(f64::MAX, f64::min);
        match () {
            _ if ulp == 0.0 => 0.0,
            _ if !self.has_limit => -1.0 / (1.0 + ulp),
            // Many results use the very same share of a bound on magnitude. Of those, the least accurate ranks highest.
            _ => share * (1.0 + ulp.min(64.0) * pow2(-32)),
        }
    }
}

//! Turning values into coordinates along an axis, and choosing its ticks.

use super::svg::{Span, Tick};

/// Reports clamp larger figures, including infinity, to this value. It is drawn at the end of the axis.
pub(super) const INFINITE: f64 = 1e308;
/// Ticks divide an axis into at most about this many parts.
const MOST_INTERVALS: f64 = 7.0;

pub(super) struct Scale {
    /// The values at its ends, or their base-10 logarithms.
    low: f64,
    high: f64,
    is_logarithmic: bool,
    /// Where those ends are drawn.
    pixels: Span,
}

/// The float nearest to `digits` times 10^`exponent`. It is parsed from text, since a multiplication could be off in
/// the last bit and then print with many digits.
pub(super) fn decimal(digits: i64, exponent: i32) -> f64 {
    format!("{digits}e{exponent}").parse().unwrap_or(0.0)
}

/// A tick's value in its shortest form.
pub(super) fn label(value: f64) -> String {
    if value == 0.0 || (1e-3..1e5).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}

/// Multiples of 1, 2 or 5 times a power of ten, which cover `low` to `high` and may go beyond.
fn evenly_spaced(low: f64, high: f64) -> Vec<f64> {
    let exponent = ((high - low) / MOST_INTERVALS).log10().floor() as i32;
    let unit = decimal(1, exponent);
    let is_wide_enough = |&step: &i64| (high - low) / (step as f64 * unit) <= MOST_INTERVALS;
    let step = [1, 2, 5].into_iter().find(is_wide_enough).unwrap_or(10);
    let first = (low / (step as f64 * unit)) as i64;
    let end = first.saturating_add(MOST_INTERVALS as i64 + 2);
    (first..end).map(|index| decimal(index.saturating_mul(step), exponent)).collect()
}

impl Scale {
    /// A linear scale from zero.
    pub fn linear(high: f64, pixels: Span) -> Scale {
        Scale { low: 0.0, high, is_logarithmic: false, pixels }
    }

    pub fn logarithmic(low: f64, high: f64, pixels: Span) -> Scale {
        let [low, high] = [low, high].map(|end| end.clamp(1e-300, INFINITE).log10());
        Scale { low, high: high.max(low + 0.01), is_logarithmic: true, pixels }
    }

    /// A value's coordinate. One that lies beyond an end is put at that end.
    pub fn at(&self, value: f64) -> f64 {
        let value = if self.is_logarithmic { value.max(0.0).log10() } else { value };
        self.pixels.from + self.pixels.length() * ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// Ticks at a few round values. A logarithmic scale gets powers of ten if it spans many decades, or 1, 2 and 5
    /// times a power of ten if it spans one or two. Any other scale gets even steps.
    pub fn ticks(&self) -> Vec<Tick> {
        let [low, high] = [self.low, self.high].map(|end| if self.is_logarithmic { 10f64.powf(end) } else { end });
        let decades = self.high - self.low;
        let exponents = self.low.floor() as i32..=self.high as i32;
        let values: Vec<f64> = if self.is_logarithmic && decades > 2.5 {
            let step = (decades / MOST_INTERVALS).ceil() as i32;
            exponents.filter(|exponent| exponent % step == 0).map(|exponent| decimal(1, exponent)).collect()
        } else if self.is_logarithmic && decades > 0.9 {
            exponents.flat_map(|exponent| [1, 2, 5].map(|digit| decimal(digit, exponent))).collect()
        } else {
            evenly_spaced(low, high)
        };
        // The slack keeps a tick at either end from being lost to rounding in `log10` and `powf`.
        let inside = values.into_iter().filter(|value| (low * 0.9999..=high * 1.0001).contains(value));
        inside.map(|value| Tick { at: self.at(value), label: label(value) }).collect()
    }
}

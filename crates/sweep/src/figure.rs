//! Errors as they are reported: rounded up to a few decimal digits.
//!
//! Maxima are compared after that rounding, so a billion errors that agree to nine digits are one tie.

use crate::rule::even_bound;
use lastbit_oracle::rug::float::Round;
use lastbit_oracle::rug::ops::Pow;
use lastbit_oracle::rug::{Float, Rational};
use lastbit_oracle::{End, Interval};

/// What an error too large for a JSON number is reported as.
pub(crate) const CAP: f64 = 1e308;
/// Below every error, and above [`NO_ERROR`].
pub(crate) const NO_BAR: f64 = -0.5;
/// Stands for the error of a result that has none to report.
pub(crate) const NO_ERROR: f64 = -1.0;

/// The decimals that errors are rounded up to.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    digits: i32,
    /// The finest spacing is ten to this power.
    finest: i32,
    has_zero: bool,
}

impl Grid {
    pub const FINE: Grid = Grid { digits: 9, finest: -200, has_zero: true };
    /// Coarse enough that a screen can settle nearly all of each region's inputs.
    pub const REGIONAL: Grid = Grid { digits: 4, finest: -3, has_zero: false };

    fn spacing(self, value: &Rational) -> Rational {
        let mut decade = (value.to_f64().log10().floor().max(-400.0) as i32 + 1).max(self.finest);
        while decade > self.finest && power_of_ten(decade) > *value {
            decade -= 1;
        }
        power_of_ten((decade + 1 - self.digits).max(self.finest))
    }

    /// Rounds up an end of an error's interval; `past` says that the error is strictly above it.
    fn ceiling(self, end: &Float, past: bool) -> Rational {
        let cap = power_of_ten(308);
        if *end >= cap {
            return cap;
        } else if *end < 1e-250 {
            return if end.is_zero() && !past && self.has_zero { Rational::new() } else { power_of_ten(self.finest) };
        }
        let value = end.to_rational().unwrap_or_default();
        let spacing = self.spacing(&value);
        let steps = value / &spacing;
        (if past { steps.floor() + 1u8 } else { steps.ceil() }) * spacing
    }

    /// The figure for an error, and whether the whole interval has that same one.
    pub fn figure(self, error: &Interval) -> (Figure, bool) {
        let End { value: low, open } = &error.low;
        let (low, decimal) = (self.ceiling(low, *open), self.ceiling(&error.high.value, false));
        let previous = decimal.clone()
            - self.spacing(&(decimal.clone() * Rational::from((999_999_999_999u64, 1_000_000_000_000u64))));
        let value = Float::with_val(53, &decimal).to_f64();
        let bar = if value == CAP { f64::INFINITY } else { even_bound(&decimal, Round::Down) };
        let is_least = previous < 0 || (previous == 0 && !self.has_zero);
        (
            Figure { value, bar, tying_bar: if is_least { NO_BAR } else { even_bound(&previous, Round::Down) } },
            low == decimal,
        )
    }
}

fn power_of_ten(exponent: i32) -> Rational {
    Rational::from(10).pow(exponent)
}

/// One reported error.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Figure {
    /// The f64 that prints as the decimal.
    pub value: f64,
    /// No error up to this has a larger figure. Stored findings are only merged, which needs no bars.
    #[serde(skip)]
    pub bar: f64,
    /// No error up to this has as large a figure.
    #[serde(skip)]
    pub tying_bar: f64,
}

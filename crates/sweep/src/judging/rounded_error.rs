//! Errors as they are reported: rounded up to a few decimal digits.
//!
//! Maxima are compared after that rounding, so a billion errors that agree to nine digits are one tie.

use crate::rules::amount::even_bound;
use lastbit_oracle::rug::float::Round;
use lastbit_oracle::rug::ops::Pow;
use lastbit_oracle::rug::{Float, Rational};
use lastbit_oracle::{End, Interval};

/// What an error too large for a JSON number is reported as.
pub(crate) const MAX_ERROR: f64 = 1e308;
/// The threshold of a maximum that has no value yet. It is below every error, and above [`NO_ERROR`].
pub(crate) const NO_THRESHOLD: f64 = -0.5;
/// Marks a result that has no error to report.
pub(crate) const NO_ERROR: f64 = -1.0;

/// The decimals that errors are rounded up to.
#[derive(Clone, Copy)]
pub(crate) struct DecimalGrid {
    /// How many significant digits they have.
    digits: i32,
    /// The finest spacing is ten to this power.
    finest: i32,
    /// Whether an error of exactly 0 stays 0, and is not rounded up to the finest spacing.
    has_zero: bool,
}

impl DecimalGrid {
    /// For the maxima of a whole sweep.
    pub const FINE: DecimalGrid = DecimalGrid { digits: 9, finest: -200, has_zero: true };
    /// For each region's maximum. The grid is coarse so that few results come near enough to the maximum to need MPFR.
    pub const REGIONAL: DecimalGrid = DecimalGrid { digits: 4, finest: -3, has_zero: false };

    /// The gap between the grid's decimals around `value`.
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

    /// Rounds up an error, and says whether every value in its interval would round to the same decimal.
    pub fn round_up(self, error: &Interval) -> (RoundedError, bool) {
        let End { value: low, open } = &error.low;
        let low = self.ceiling(low, *open);
        let decimal = self.ceiling(&error.high.value, false);
        // The spacing is taken just below the decimal, since it is finer there if the decimal is a power of ten.
        let previous = decimal.clone()
            - self.spacing(&(decimal.clone() * Rational::from((999_999_999_999u64, 1_000_000_000_000u64))));
        let value = Float::with_val(53, &decimal).to_f64();
        let threshold = if value == MAX_ERROR { f64::INFINITY } else { even_bound(&decimal, Round::Down) };
        let is_least = previous < 0 || (previous == 0 && !self.has_zero);
        let tie_threshold = if is_least { NO_THRESHOLD } else { even_bound(&previous, Round::Down) };
        (RoundedError { value, threshold, tie_threshold }, low == decimal)
    }
}

fn power_of_ten(exponent: i32) -> Rational {
    Rational::from(10).pow(exponent)
}

/// An error as it is reported. The thresholds are not saved, since saved findings are only ever merged.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct RoundedError {
    /// The f64 that prints as the decimal.
    pub value: f64,
    /// An error must be above this to round up to a larger decimal.
    #[serde(skip)]
    pub threshold: f64,
    /// An error must be above this to round up to this same decimal.
    #[serde(skip)]
    pub tie_threshold: f64,
}

/// One value for each maximum that a result can raise.
#[derive(Clone, Copy)]
pub(crate) struct PerMaximum<T> {
    pub ulp: T,
    pub absolute: T,
    pub relative: T,
    /// The largest ULP error within the result's region.
    pub regional: T,
}

/// The errors that a result must exceed to matter to each maximum.
pub(crate) type Thresholds = PerMaximum<f64>;
/// A result's errors, for those maxima whose thresholds it may exceed.
pub(crate) type Candidates = PerMaximum<Option<RoundedError>>;

impl Thresholds {
    /// For judging a result without offering it to any maximum.
    pub const INFINITE: Thresholds =
        PerMaximum { ulp: f64::INFINITY, absolute: f64::INFINITY, relative: f64::INFINITY, regional: f64::INFINITY };

    /// The thresholds for the ULP, absolute and relative errors. The first is the lower of the sweep's and the
    /// region's.
    pub fn by_measure(self) -> [f64; 3] {
        [self.ulp.min(self.regional), self.absolute, self.relative]
    }
}

impl Candidates {
    pub const NONE: Candidates = PerMaximum { ulp: None, absolute: None, relative: None, regional: None };

    /// The ULP, absolute and relative errors, for the maxima of the whole sweep.
    pub fn by_measure(self) -> [Option<RoundedError>; 3] {
        [self.ulp, self.absolute, self.relative]
    }
}

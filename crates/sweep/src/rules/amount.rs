//! The numbers in a limit: what is measured, and how much of it is allowed.

use super::domain::{ArgumentRange, is_below};
use lastbit_error::{Error, Result};
use lastbit_oracle::rug::float::Round;
use lastbit_oracle::rug::ops::AssignRound;
use lastbit_oracle::rug::{Float, Rational};
use lastbit_oracle::{Enclosure, Expression, Interval, parse_decimal};
use std::cmp::Ordering;
use std::{fmt, str::FromStr};

/// `exact` rounded in the direction `round` to an f64 whose last bit is 0.
///
/// The fast paths round errors to odd. An error so rounded compares with such an f64 just as the unrounded error would.
pub(crate) fn even_bound<T>(exact: T, round: Round) -> f64
where
    Float: AssignRound<T, Round = Round, Ordering = Ordering>,
{
    Float::with_val_round(52, exact, round).0.to_f64_round(round)
}

/// Two floats on either side of a bound, so that the fast paths can compare errors with it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bracket {
    /// An error up to this is surely within the bound.
    pub low: f64,
    /// An error above this is surely over it.
    pub high: f64,
}

impl Bracket {
    pub const fn at(bound: f64) -> Bracket {
        Bracket { low: bound, high: bound }
    }
}

/// A number as the user wrote it, exactly: 0.1 is one tenth.
#[derive(Clone, Debug, PartialEq)]
pub struct Decimal {
    text: String,
    pub(crate) exact: Rational,
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Decimal> {
        let exact = parse_decimal(text.trim()).filter(|exact| *exact >= 0 && *exact <= 1e100);
        let exact = exact
            .ok_or_else(|| Error::usage(format!("`{text}` is not a decimal number from 0 to 1e100, such as 0.5")))?;
        Ok(Decimal { text: text.trim().to_owned(), exact })
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Decimal) -> Option<std::cmp::Ordering> {
        self.exact.partial_cmp(&other.exact)
    }
}

impl Decimal {
    pub(crate) fn bracket(&self) -> Bracket {
        Bracket { low: even_bound(&self.exact, Round::Down), high: even_bound(&self.exact, Round::Up) }
    }
}

/// What a limit bounds. Tables with an entry for each measure are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The ULP error.
    Ulp,
    /// The absolute error.
    Absolute,
    /// The relative error.
    Relative,
    /// The steps from the correctly rounded result.
    Steps,
    /// The result's own magnitude.
    Magnitude,
}

impl Measure {
    pub(crate) const ALL: [(&str, Measure); 5] = [
        ("ulp", Measure::Ulp),
        ("absolute", Measure::Absolute),
        ("relative", Measure::Relative),
        ("steps", Measure::Steps),
        ("magnitude", Measure::Magnitude),
    ];

    /// Its unit in a limit, such as `absolute` in `0.5 absolute`.
    pub fn name(self) -> &'static str {
        Measure::ALL[self as usize].0
    }
}

/// A bound, which may be a formula in the arguments. Where that is negative or not a real number, the bound is 0.
#[derive(Clone, Debug)]
pub struct Amount {
    pub(crate) expression: Expression,
    /// Whether an error must be under the bound, and not merely equal to it.
    pub(super) is_strict: bool,
}

impl FromStr for Amount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Amount> {
        let strict = text.strip_prefix("under ");
        let amount = Amount { expression: Expression::new(strict.unwrap_or(text))?, is_strict: strict.is_some() };
        let is_in_range = |value: Interval| value.low.value >= 0 && value.outer().0 <= 1e100;
        if amount.is_constant() && !amount.expression.enclose(|_| Interval::exactly(0.0), 63).is_some_and(is_in_range) {
            return Err(Error::usage(format!("`{text}` is not a number from 0 to 1e100, such as 0.5")));
        }
        Ok(amount)
    }
}

impl Amount {
    pub(crate) fn is_constant(&self) -> bool {
        self.expression.variables().is_empty()
    }

    fn enclose(&self, variables: &ArgumentRange, precision: u32) -> Enclosure {
        let value = variables.enclose(&self.expression, precision)?;
        if !value.is_real() || value.below(&0) { Some(Interval::exactly(0.0)) } else { Some(value) }
    }

    /// A bracket that holds for all of these inputs.
    pub(crate) fn bracket(&self, variables: &ArgumentRange) -> Bracket {
        let Some(value) = self.enclose(variables, 63) else { return Bracket { low: -1.0, high: f64::INFINITY } };
        let low = even_bound(&value.low.value, Round::Down);
        Bracket {
            // Two steps down, so that the last bit stays 0.
            low: if self.is_strict { low.next_down().next_down() } else { low },
            high: even_bound(&value.high.value, Round::Up).max(0.0),
        }
    }

    /// The same bound, which an error must now be strictly under.
    pub(crate) fn strict(&self) -> Amount {
        Amount { is_strict: true, ..self.clone() }
    }

    /// Whether `error` is within the bound. None if the intervals are too wide to tell.
    pub(crate) fn admits(&self, error: &Interval, variables: &ArgumentRange, precision: u32) -> Option<bool> {
        let bound = self.enclose(variables, precision)?;
        // A strict bound admits the error if error < bound. Any other admits it unless bound < error.
        let (lesser, greater) = if self.is_strict { (error, &bound) } else { (&bound, error) };
        let holds = if is_below(lesser, greater) {
            Some(true)
        } else {
            (lesser.low.value >= greater.high.value).then_some(false)
        };
        holds.map(|holds| holds == self.is_strict)
    }
}

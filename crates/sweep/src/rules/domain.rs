//! The inputs that a clause holds for, as conditions such as `0.5 <= x <= 2 and y != 0`.

use lastbit_error::{Error, Result};
use lastbit_float::MAX_ARGS;
use lastbit_oracle::{Enclosure, Expression, Interval};
use std::cmp::Ordering::{self, Equal, Greater, Less};

/// Each operator, with the orderings of its two sides for which it is true. Longer operators come first, so that `<=`
/// is not read as `<`.
const COMPARISONS: [(&str, &[Ordering]); 6] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<", &[Less]),
    (">", &[Greater]),
];

/// A range of inputs from `first` to `last`, which differ in one argument at most. A rule's formulas are evaluated over
/// such a range.
#[derive(Clone, Copy)]
pub(crate) struct ArgumentRange {
    /// A letter for each argument.
    pub letters: &'static str,
    /// The arguments' values at the first input.
    pub first: [f64; MAX_ARGS],
    /// Their values at the last.
    pub last: [f64; MAX_ARGS],
}

impl ArgumentRange {
    /// A single input.
    pub fn at(letters: &'static str, values: [f64; MAX_ARGS]) -> ArgumentRange {
        ArgumentRange { letters, first: values, last: values }
    }

    /// Encloses every value that `expression` takes over these inputs.
    pub fn enclose(&self, expression: &Expression, precision: u32) -> Enclosure {
        let variable = |letter: char| {
            let [first, last] =
                [self.first, self.last].map(|end| self.letters.find(letter).map_or(f64::NAN, |place| end[place]));
            if first == last || first.is_nan() { Interval::exactly(first) } else { Interval::between(first, last) }
        };
        expression.enclose(variable, precision)
    }
}

/// Whether every value of `a` is less than every value of `b`.
pub(super) fn is_below(a: &Interval, b: &Interval) -> bool {
    a.below(&b.low.value) || b.above(&a.high.value)
}

/// A comparison of two formulas.
#[derive(Clone, Debug)]
struct Condition {
    left: Expression,
    right: Expression,
    holds_in: &'static [Ordering],
}

impl Condition {
    /// As [`Domain::holds`].
    fn holds(&self, variables: &ArgumentRange, precision: u32) -> Option<bool> {
        let left = variables.enclose(&self.left, precision)?;
        let right = variables.enclose(&self.right, precision)?;
        if left.is_nan() || right.is_nan() {
            return Some(false);
        }
        let possible = [
            (Less, left.low.value < right.high.value),
            (Greater, left.high.value > right.low.value),
            (Equal, !is_below(&left, &right) && !is_below(&right, &left)),
        ];
        let possible = possible.into_iter().filter(|&(_, is_possible)| is_possible);
        let mut answers = possible.map(|(order, _)| self.holds_in.contains(&order));
        answers.next().filter(|&first| answers.all(|answer| answer == first))
    }
}

/// Conditions that must all hold.
#[derive(Clone, Debug)]
pub(crate) struct Domain {
    pub text: String,
    conditions: Vec<Condition>,
}

impl std::str::FromStr for Domain {
    type Err = Error;

    fn from_str(text: &str) -> Result<Domain> {
        let mut conditions = Vec::new();
        for chain in text.split(" and ") {
            let mut rest = chain;
            // The left side and the operator of a comparison whose right side comes next.
            let mut pending = None;
            loop {
                let (side, after) = rest.split_at(rest.find(['<', '>', '=', '!']).unwrap_or(rest.len()));
                let side = Expression::new(side)?;
                conditions.extend(pending.map(|(left, holds_in)| Condition { left, right: side.clone(), holds_in }));
                match COMPARISONS.iter().find(|(token, _)| after.starts_with(token)) {
                    Some((token, orders)) => (rest, pending) = (&after[token.len()..], Some((side, *orders))),
                    None if after.is_empty() && rest != chain => break,
                    None => {
                        return Err(Error::usage(format!("`{}` needs one of <, <=, >, >=, == and !=", chain.trim())));
                    }
                }
            }
        }
        Ok(Domain { text: text.trim().into(), conditions })
    }
}

impl Domain {
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.conditions.iter().flat_map(|condition| [&condition.left, &condition.right])
    }

    /// True if it holds for all of the inputs, false if for none, and otherwise None. No comparison with NaN holds.
    pub fn holds(&self, variables: &ArgumentRange, precision: u32) -> Option<bool> {
        let mut all = Some(true);
        for condition in &self.conditions {
            match condition.holds(variables, precision) {
                Some(false) => return Some(false),
                answer => all = all.and(answer),
            }
        }
        all
    }
}

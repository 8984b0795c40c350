//! The inputs that a clause holds for, as conditions such as `0.5 <= x <= 2 and y != 0`.

use lastbit_error::{Error, Result};
use lastbit_float::MAX_ARGS;
use lastbit_oracle::{Enclosure, Expression, Interval};
use std::cmp::Ordering::{self, Equal, Greater, Less};

const COMPARISONS: [(&str, &[Ordering]); 6] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<", &[Less]),
    (">", &[Greater]),
];

/// The inputs from one to another, which differ in one argument at most.
#[derive(Clone, Copy)]
pub(crate) struct Variables {
    /// A letter for each argument.
    pub letters: &'static str,
    pub ends: [[f64; MAX_ARGS]; 2],
}

impl Variables {
    pub fn at(letters: &'static str, values: [f64; MAX_ARGS]) -> Variables {
        Variables { letters, ends: [values; 2] }
    }

    pub fn enclose(&self, expression: &Expression, precision: u32) -> Enclosure {
        let variable = |letter: char| {
            let [first, last] = self.ends.map(|end| self.letters.find(letter).map_or(f64::NAN, |place| end[place]));
            if first == last || first.is_nan() { Interval::exactly(first) } else { Interval::between(first, last) }
        };
        expression.enclose(variable, precision)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Domain {
    pub text: String,
    /// Two sides, and the orders that they may be in.
    conditions: Vec<([Expression; 2], &'static [Ordering])>,
}

impl std::str::FromStr for Domain {
    type Err = Error;

    fn from_str(text: &str) -> Result<Domain> {
        let mut conditions = Vec::new();
        for chain in text.split(" and ") {
            let (mut rest, mut pending) = (chain, None);
            loop {
                let (side, after) = rest.split_at(rest.find(['<', '>', '=', '!']).unwrap_or(rest.len()));
                let side = Expression::new(side)?;
                conditions.extend(pending.map(|(left, orders)| ([left, side.clone()], orders)));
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
        self.conditions.iter().flat_map(|(sides, _)| sides)
    }

    /// Whether it holds for all of the inputs or for none, if that is certain. No comparison with NaN holds.
    pub fn holds(&self, variables: &Variables, precision: u32) -> Option<bool> {
        let holds = |(sides, orders): &([Expression; 2], &[Ordering])| {
            let (left, right) = (variables.enclose(&sides[0], precision)?, variables.enclose(&sides[1], precision)?);
            if left.is_nan() || right.is_nan() {
                return Some(false);
            }
            let is_below = |a: &Interval, b: &Interval| a.below(&b.low.value) || b.above(&a.high.value);
            let possible = [
                (Less, left.low.value < right.high.value),
                (Greater, left.high.value > right.low.value),
                (Equal, !is_below(&left, &right) && !is_below(&right, &left)),
            ];
            let mut answers = possible.into_iter().filter(|order| order.1).map(|order| orders.contains(&order.0));
            answers.next().filter(|&first| answers.all(|answer| answer == first))
        };
        let mut all = Some(true);
        for condition in &self.conditions {
            match holds(condition) {
                Some(false) => return Some(false),
                answer => all = all.and(answer),
            }
        }
        all
    }
}

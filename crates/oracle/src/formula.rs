//! Reading a formula into a graph.

use crate::catalogue::{self, CATALOGUE};
use crate::graph::{Graph, Id, Node};
use crate::interval::Interval;
use lastbit_error::{Error, Result};
use lastbit_float::{Real, names};
use rug::float::Round;
use rug::ops::Pow;
use rug::{Float, Integer, Rational};

const MAX_LENGTH: usize = 10_000;
const MAX_DEPTH: usize = 100;
const MAX_DECIMAL_EXPONENT: u32 = 10_000;
/// Powers up to this are multiplied out, which keeps their derivatives regular at zero.
const MAX_EXPANDED_POWER: u32 = 32;

/// The exact value of a decimal such as `-1.5e-3`.
pub fn parse_decimal(text: &str) -> Option<Rational> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = exponent.parse::<i32>().ok().filter(|exponent| exponent.unsigned_abs() <= MAX_DECIMAL_EXPONENT)?;
    let unsigned = digits.strip_prefix(['-', '+']).unwrap_or(digits);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let all = format!("{whole}{fraction}");
    let integer: Integer = all.bytes().all(|byte| byte.is_ascii_digit()).then(|| all.parse().ok())??;
    let value = Rational::from(10).pow(exponent - i32::try_from(fraction.len()).ok()?) * integer;
    Some(if digits.starts_with('-') { -value } else { value })
}

/// A decimal in a form that rounds once into any format. The inner None is zero.
pub fn decimal_to_real(text: &str) -> Option<Option<Real>> {
    Some(Interval::rounded(Float::with_val_round(64, parse_decimal(text)?, Round::Nearest)).reals()[0])
}

/// Adds `text` to `graph`, and gives its node. `internal` admits the catalogue's private names.
pub(crate) fn parse(text: &str, graph: &mut Graph, variables: &[(&str, Id)], internal: bool) -> Result<Id> {
    if text.len() > MAX_LENGTH {
        return Err(Error::usage(format!("the formula is longer than {MAX_LENGTH} bytes")));
    }
    let mut parser = Parser { rest: text, graph, variables, internal, depth: 0 };
    let root = parser.sum().and_then(|root| match parser.peek() {
        None => Ok(root),
        Some(next) if next.is_alphanumeric() || next == '(' => {
            Err(Error::usage(parser.expected("an operator such as `*`")))
        }
        Some(_) => Err(Error::usage(parser.expected("`+`, `-`, `*`, `/`, `^` or the end"))),
    });
    root.map_err(|cause| cause.about(format!("in the formula `{text}`")))
}

struct Parser<'a> {
    rest: &'a str,
    graph: &'a mut Graph,
    variables: &'a [(&'a str, Id)],
    internal: bool,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start();
        self.rest.chars().next()
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, mut accepts: impl FnMut(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|next| !accepts(next)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} at `{rest}`"),
        }
    }

    fn chain(&mut self, operators: [(&str, &str); 2], operand: fn(&mut Self) -> Result<Id>) -> Result<Id> {
        let mut left = operand(self)?;
        while let Some((_, name)) = operators.into_iter().find(|(token, _)| self.take(token)) {
            let right = operand(self)?;
            left = self.graph.apply(name, &[left, right]);
        }
        Ok(left)
    }

    fn sum(&mut self) -> Result<Id> {
        self.chain([("+", "add"), ("-", "sub")], |parser| parser.chain([("*", "mul"), ("/", "div")], Self::signed))
    }

    fn signed(&mut self) -> Result<Id> {
        self.depth += 1;
        let id = if self.depth > MAX_DEPTH {
            return Err(Error::usage(format!("it is nested more than {MAX_DEPTH} deep")));
        } else if self.take("-") {
            let inner = self.signed()?;
            self.graph.add(Node::Negate(inner))
        } else if self.take("+") {
            self.signed()?
        } else {
            self.power()?
        };
        self.depth -= 1;
        Ok(id)
    }

    fn power(&mut self) -> Result<Id> {
        let base = self.atom()?;
        if !self.take("^") && !self.take("**") {
            return Ok(base);
        }
        let exponent = self.signed()?;
        let small = self.integer(exponent).and_then(|power| u32::try_from(power).ok());
        let Some(power) = small.filter(|power| (1..=MAX_EXPANDED_POWER).contains(power)) else {
            return Ok(self.graph.apply("pow", &[base, exponent]));
        };
        Ok((0..power.ilog2()).rev().fold(base, |result, bit| {
            let square = self.graph.apply("mul", &[result, result]);
            if power >> bit & 1 == 1 { self.graph.apply("mul", &[square, base]) } else { square }
        }))
    }

    /// The value of a node that is a whole number as written.
    fn integer(&self, id: Id) -> Option<i32> {
        match &self.graph.nodes[id] {
            Node::Number(number) if number.is_integer() => number.numer().to_i32(),
            Node::Negate(inner) => self.integer(*inner).map(|value| -value),
            _ => None,
        }
    }

    fn closing(&mut self) -> Result<()> {
        if self.take(")") { Ok(()) } else { Err(Error::usage(self.expected("`)`"))) }
    }

    fn atom(&mut self) -> Result<Id> {
        match self.peek() {
            Some('(') => {
                self.take("(");
                let inner = self.sum()?;
                self.closing().map(|()| inner)
            }
            Some('0'..='9' | '.') => {
                let mut previous = ' ';
                let text = self.take_while(|next| {
                    let after_e = matches!(std::mem::replace(&mut previous, next), 'e' | 'E');
                    matches!(next, '0'..='9' | '.' | 'e' | 'E') || (after_e && matches!(next, '+' | '-'))
                });
                let number = parse_decimal(text).ok_or_else(|| {
                    Error::usage(format!(
                        "`{text}` is not a decimal number with an exponent within ±{MAX_DECIMAL_EXPONENT}"
                    ))
                })?;
                Ok(self.graph.add(Node::Number(number)))
            }
            Some(next) if next.is_ascii_alphabetic() || (next == '_' && self.internal) => {
                let name = self.take_while(|next| next.is_ascii_alphanumeric() || next == '_').to_lowercase();
                if self.take("(") {
                    return self.call(&name);
                }
                match self.variables.iter().find(|(variable, _)| *variable == name) {
                    Some(&(_, id)) => Ok(id),
                    None if name == "pi" => Ok(self.graph.add(Node::Pi)),
                    None if catalogue::find(&name).is_some() => {
                        Err(Error::usage(format!("`{name}` needs arguments: `{name}(x)`")))
                    }
                    None => Err(Error::usage(format!(
                        "unknown name `{name}`; the variables are x, y and z, and the constant is pi"
                    ))),
                }
            }
            _ => Err(Error::usage(self.expected("a number, a name or `(`"))),
        }
    }

    fn call(&mut self, name: &str) -> Result<Id> {
        let index = catalogue::find(name).ok_or_else(|| unknown_function(name))?;
        let mut args = vec![self.sum()?];
        while self.take(",") {
            args.push(self.sum()?);
        }
        self.closing()?;
        let entry = &CATALOGUE[index];
        if args.len() != entry.arguments.len() {
            return Err(Error::usage(format!(
                "`{name}` takes {} argument(s), not {}",
                entry.arguments.len(),
                args.len()
            )));
        }
        if let Some(place) = entry.arguments.find('n') {
            let most = entry.max_integer.min(i32::MAX as u32);
            self.integer(args[place]).filter(|value| value.unsigned_abs() <= most).ok_or_else(|| {
                Error::usage(format!(
                    "argument {} of `{name}` must be written as a whole number within ±{most}",
                    place + 1
                ))
            })?;
        }
        Ok(self.graph.call(index, &args))
    }
}

pub(crate) fn unknown_function(name: &str) -> Error {
    names::unknown("function", name, catalogue::public().flat_map(|entry| entry.names).copied())
}

//! Reading a formula into a graph.
//!
//! Parsing and adding a call are mutually recursive, since some functions of the catalogue are formulas themselves.

use crate::catalogue::{self, CATALOGUE, Definition};
use crate::decimal::{MAX_DECIMAL_EXPONENT, parse_decimal};
use crate::graph::{Graph, Id, Node};
use lastbit_error::{Error, Result};
use lastbit_float::names;

const MAX_LENGTH: usize = 10_000;
const MAX_DEPTH: usize = 100;
/// Whole powers up to this become products, since the derivative of `pow` is written with a division by x.
const MAX_EXPANDED_POWER: u32 = 32;

/// Adds `text` to `graph`, and gives its node. `allows_private` admits the catalogue's names that start with `_`.
pub(crate) fn parse(text: &str, graph: &mut Graph, variables: &[(&str, Id)], allows_private: bool) -> Result<Id> {
    if text.len() > MAX_LENGTH {
        return Err(Error::usage(format!("the formula is longer than {MAX_LENGTH} bytes")));
    }
    let mut parser = Parser { rest: text, graph, variables, allows_private, depth: 0 };
    let root = parser.sum().and_then(|root| match parser.peek() {
        None => Ok(root),
        Some(next) if next.is_alphanumeric() || next == '(' => Err(parser.expected("an operator such as `*`")),
        Some(_) => Err(parser.expected("`+`, `-`, `*`, `/`, `^` or the end")),
    });
    root.map_err(|cause| cause.about(format!("in the formula `{text}`")))
}

/// A recursive-descent parser. Each method reads one level of precedence, and gives its node.
struct Parser<'a> {
    rest: &'a str,
    graph: &'a mut Graph,
    variables: &'a [(&'a str, Id)],
    allows_private: bool,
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

    fn expected(&self, what: &str) -> Error {
        Error::usage(match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} at `{rest}`"),
        })
    }

    /// Operands with left-associative operators between them. Each operator is a token and the function that it calls.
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
        // Square and multiply.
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

    fn closing_parenthesis(&mut self) -> Result<()> {
        if self.take(")") { Ok(()) } else { Err(self.expected("`)`")) }
    }

    fn atom(&mut self) -> Result<Id> {
        match self.peek() {
            Some('(') => {
                self.take("(");
                let inner = self.sum()?;
                self.closing_parenthesis().map(|()| inner)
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
            Some(next) if next.is_ascii_alphabetic() || (next == '_' && self.allows_private) => {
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
            _ => Err(self.expected("a number, a name or `(`")),
        }
    }

    fn call(&mut self, name: &str) -> Result<Id> {
        let index = catalogue::find(name).ok_or_else(|| unknown_function(name))?;
        let mut args = vec![self.sum()?];
        while self.take(",") {
            args.push(self.sum()?);
        }
        self.closing_parenthesis()?;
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

impl Graph {
    /// Adds a call of the catalogue's function with this name.
    pub fn apply(&mut self, name: &str, args: &[Id]) -> Id {
        self.call(catalogue::find(name).expect("the name is in the catalogue"), args)
    }

    /// Adds a call of the function at `index` in the catalogue.
    pub fn call(&mut self, index: usize, args: &[Id]) -> Id {
        self.rewritten(CATALOGUE[index].names[0], args).unwrap_or_else(|| match CATALOGUE[index].definition {
            Definition::Formula(text) => self.expand(text, args, None),
            Definition::Primitive(..) => self.add(Node::Call(index, args.to_vec())),
        })
    }

    /// Adds a mathematically equal form of a call, if there is one that interval arithmetic handles better.
    fn rewritten(&mut self, name: &str, args: &[Id]) -> Option<Id> {
        if self.is_literal {
            return None;
        }
        let decimal = |graph: &Graph, id: Id| match &graph.nodes[id] {
            Node::Number(number) if !number.denom().is_power_of_two() => Some(number.clone().into_numer_denom()),
            _ => None,
        };
        let (value, (multiplier, divisor)) = match (name, args) {
            // In exact arithmetic `fma` is a product and a sum. Those can be enclosed over intervals, and `fma` cannot.
            // A plain `fma(x, y, z)` stays, to keep its screen.
            ("fma", _) if args != [0, 1, 2] => {
                let product = self.apply("mul", &args[..2]);
                return Some(self.apply("add", &[product, args[2]]));
            }
            ("log" | "log1p", &[argument]) => {
                return self.softplus_argument(name, argument).map(|u| self.apply("softplus", &[u]));
            }
            ("sin" | "cos" | "tan", &[angle]) => {
                return self.divided_by_pi(angle).map(|turns| self.apply(&format!("{name}pi"), &[turns]));
            }
            // No binary number equals 0.1, so x * 0.1 is never computed exactly. Written as x / 10, it is exact
            // whenever the true value is a binary number.
            ("mul", &[a, b]) => decimal(self, b).map(|parts| (a, parts)).or_else(|| Some((b, decimal(self, a)?)))?,
            ("div", &[a, b]) => decimal(self, b).map(|(numerator, denominator)| (a, (denominator, numerator)))?,
            _ => return None,
        };
        let [multiplier, divisor] = [multiplier, divisor].map(|whole| self.add(Node::Number(whole.into())));
        let product = self.apply("mul", &[value, multiplier]);
        Some(self.apply("div", &[product, divisor]))
    }

    /// Adds the node `id` divided by pi, if it is a product or a quotient that has pi as a factor.
    fn divided_by_pi(&mut self, id: Id) -> Option<Id> {
        if self.nodes[id] == Node::Pi {
            return Some(self.add(Node::Number(1.into())));
        }
        let (name, args) = self.entry(id).map(|(entry, args)| (entry.names[0], args.to_vec()))?;
        // Only the left operand is followed, so the cost is linear in the length of a product.
        match (name, args.as_slice()) {
            ("mul", &[other, pi] | &[pi, other]) if self.nodes[pi] == Node::Pi => Some(other),
            ("mul" | "div", &[left, right]) if left != right => {
                self.divided_by_pi(left).map(|left| self.apply(name, &[left, right]))
            }
            _ => None,
        }
    }

    /// Adds a formula of the catalogue, in which `x`, `y` and `z` are `args` and `f` is `value`.
    pub fn expand(&mut self, text: &str, args: &[Id], value: Option<Id>) -> Id {
        let mut variables: Vec<(&str, Id)> = ["x", "y", "z"].into_iter().zip(args.iter().copied()).collect();
        variables.extend(value.map(|value| ("f", value)));
        parse(text, self, &variables, true).expect("the catalogue's formulas are well formed")
    }

    /// The `u` of a call that is `log(1 + exp(u))`, so that it can become `softplus(u)`. The `exp` can overflow even
    /// MPFR's range, while `softplus` cannot.
    fn softplus_argument(&self, name: &str, argument: Id) -> Option<Id> {
        let args_of = |id: Id, name: &str| match &self.nodes[id] {
            Node::Call(index, args) if CATALOGUE[*index].names[0] == name => Some(args.as_slice()),
            _ => None,
        };
        let is_one = |id: Id| matches!(&self.nodes[id], Node::Number(number) if *number == 1);
        let exp = match (name, args_of(argument, "add")) {
            ("log1p", _) => argument,
            ("log", Some(&[one, exp] | &[exp, one])) if is_one(one) => exp,
            _ => return None,
        };
        let power = args_of(exp, "exp")?[0];
        // softplus is itself written with exp(-|x|), which cannot overflow and must not be rewritten again.
        (!matches!(self.nodes[power], Node::Negate(inner) if args_of(inner, "fabs").is_some())).then_some(power)
    }
}

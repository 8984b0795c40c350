//! A function as a list of operations, each on earlier ones, with no operation listed twice.

use crate::catalogue::{self, CATALOGUE, Definition, Entry};
use crate::formula;
use crate::interval::{Enclosure, Interval};
use crate::primitive::Setting;
use rug::float::{Constant, Round};
use rug::{Float, Rational};
use std::collections::HashMap;

/// A node's place in its graph.
pub(crate) type Id = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Argument(usize),
    Number(Rational),
    Pi,
    Negate(Id),
    /// A primitive, by its place in the catalogue.
    Call(usize, Vec<Id>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    ids: HashMap<Node, Id>,
    /// Whether each call stays as it is written.
    pub is_literal: bool,
}

impl Graph {
    pub fn add(&mut self, node: Node) -> Id {
        *self.ids.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    /// Applies one of our own functions by name.
    pub fn apply(&mut self, name: &str, args: &[Id]) -> Id {
        self.call(catalogue::find(name).expect("the name is in the catalogue"), args)
    }

    pub fn call(&mut self, index: usize, args: &[Id]) -> Id {
        self.rewritten(CATALOGUE[index].names[0], args).unwrap_or_else(|| match CATALOGUE[index].definition {
            Definition::Formula(text) => self.expand(text, args, None),
            Definition::Primitive(..) => self.add(Node::Call(index, args.to_vec())),
        })
    }

    /// An equal form of a call, which intervals can decide where they could not decide it as written.
    fn rewritten(&mut self, name: &str, args: &[Id]) -> Option<Id> {
        (!self.is_literal).then_some(())?;
        let decimal = |graph: &Graph, id: Id| match &graph.nodes[id] {
            Node::Number(number) if !number.denom().is_power_of_two() => Some(number.clone().into_numer_denom()),
            _ => None,
        };
        let (value, (above, below)) = match (name, args) {
            // Exact arithmetic has nothing to fuse, and the parts can be enclosed over intervals.
            ("fma", _) if args != [0, 1, 2] => {
                let product = self.apply("mul", &args[..2]);
                return Some(self.apply("add", &[product, args[2]]));
            }
            ("log" | "log1p", &[argument]) => {
                return self.softplus_argument(name, argument).map(|u| self.apply("softplus", &[u]));
            }
            ("sin" | "cos" | "tan", &[angle]) => {
                return self.over_pi(angle).map(|turns| self.apply(&format!("{name}pi"), &[turns]));
            }
            // x * 0.1 is exact as x / 10 wherever its value is a binary fraction.
            ("mul", &[a, b]) => decimal(self, b).map(|parts| (a, parts)).or_else(|| Some((b, decimal(self, a)?)))?,
            ("div", &[a, b]) => decimal(self, b).map(|(numerator, denominator)| (a, (denominator, numerator)))?,
            _ => return None,
        };
        let [above, below] = [above, below].map(|whole| self.add(Node::Number(whole.into())));
        let product = self.apply("mul", &[value, above]);
        Some(self.apply("div", &[product, below]))
    }

    /// A product or quotient with one factor of pi taken out.
    fn over_pi(&mut self, id: Id) -> Option<Id> {
        if self.nodes[id] == Node::Pi {
            return Some(self.add(Node::Number(1.into())));
        }
        let (name, args) = self.entry(id).map(|(entry, args)| (entry.names[0], args.to_vec()))?;
        // Only chains as they are written are followed, so a long product costs no more than its length.
        match (name, args.as_slice()) {
            ("mul", &[other, pi] | &[pi, other]) if self.nodes[pi] == Node::Pi => Some(other),
            ("mul" | "div", &[left, right]) if left != right => {
                self.over_pi(left).map(|left| self.apply(name, &[left, right]))
            }
            _ => None,
        }
    }

    /// Adds a formula of the catalogue, in which `x`, `y` and `z` are `args` and `f` is `value`.
    pub fn expand(&mut self, text: &str, args: &[Id], value: Option<Id>) -> Id {
        let mut variables: Vec<(&str, Id)> = ["x", "y", "z"].into_iter().zip(args.iter().copied()).collect();
        variables.extend(value.map(|value| ("f", value)));
        formula::parse(text, self, &variables, true).expect("the catalogue's formulas are well formed")
    }

    /// The u of log(1 + exp(u)), whose exp overflows even MPFR's range where softplus does not.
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
        // softplus is itself written with exp(-|x|), which cannot overflow.
        (!matches!(self.nodes[power], Node::Negate(inner) if args_of(inner, "fabs").is_some())).then_some(power)
    }

    /// Encloses node `id`, given the earlier ones.
    pub fn enclose<'a>(
        &self,
        id: Id,
        earlier: impl Fn(Id) -> Option<&'a Interval>,
        args: &[Interval],
        precision: u32,
        setting: Setting,
    ) -> Enclosure {
        match &self.nodes[id] {
            Node::Argument(index) => Some(args[*index].clone()),
            Node::Number(number) => Some(Interval::rounded(Float::with_val_round(precision, number, Round::Nearest))),
            Node::Pi => Some(Interval::rounded(Float::with_val_round(precision, Constant::Pi, Round::Nearest))),
            Node::Negate(inner) => Some(earlier(*inner)?.clone().negated()),
            Node::Call(index, ids) => {
                let mut args = [earlier(ids[0])?; 3];
                for (arg, &id) in args.iter_mut().zip(ids) {
                    *arg = earlier(id)?;
                }
                CATALOGUE[*index].enclose(&args[..ids.len()], precision, setting)
            }
        }
    }

    /// Encloses the first `count` nodes.
    pub fn enclose_all(&self, count: usize, args: &[Interval], precision: u32, setting: Setting) -> Vec<Enclosure> {
        let mut values: Vec<Enclosure> = Vec::with_capacity(count);
        for id in 0..count {
            values.push(self.enclose(id, |id| values[id].as_ref(), args, precision, setting));
        }
        values
    }

    /// The entry that node `id` calls, and its arguments.
    pub fn entry(&self, id: Id) -> Option<(&'static Entry, &[Id])> {
        match &self.nodes[id] {
            Node::Call(index, args) => Some((&CATALOGUE[*index], args)),
            _ => None,
        }
    }
}

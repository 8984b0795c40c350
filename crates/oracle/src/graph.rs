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
        match (CATALOGUE[index].definition, self.softplus_argument(index, args[0])) {
            (_, Some(argument)) => self.apply("softplus", &[argument]),
            (Definition::Formula(text), _) => self.expand(text, args, None),
            // Exact arithmetic has nothing to fuse, and the parts can be enclosed over intervals.
            _ if CATALOGUE[index].names[0] == "fma" && args != [0, 1, 2] => {
                let product = self.apply("mul", &args[..2]);
                self.apply("add", &[product, args[2]])
            }
            (Definition::Primitive(..), _) => self.add(Node::Call(index, args.to_vec())),
        }
    }

    /// Adds a formula of the catalogue, in which `x`, `y` and `z` are `args` and `f` is `value`.
    pub fn expand(&mut self, text: &str, args: &[Id], value: Option<Id>) -> Id {
        let mut variables: Vec<(&str, Id)> = ["x", "y", "z"].into_iter().zip(args.iter().copied()).collect();
        variables.extend(value.map(|value| ("f", value)));
        formula::parse(text, self, &variables, true).expect("the catalogue's formulas are well formed")
    }

    /// The u of log(1 + exp(u)), whose exp overflows even MPFR's range where softplus does not.
    fn softplus_argument(&self, index: usize, argument: Id) -> Option<Id> {
        let args_of = |id: Id, name: &str| match &self.nodes[id] {
            Node::Call(index, args) if CATALOGUE[*index].names[0] == name => Some(args.as_slice()),
            _ => None,
        };
        let is_one = |id: Id| matches!(&self.nodes[id], Node::Number(number) if *number == 1);
        let exp = match (CATALOGUE[index].names[0], args_of(argument, "add")) {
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

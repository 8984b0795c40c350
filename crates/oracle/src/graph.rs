//! A function as an expression graph: a list of operations, each on earlier ones, with none listed twice.

use crate::catalogue::{CATALOGUE, Entry};
use crate::interval::{Enclosure, Interval};
use crate::primitive::Setting;
use rug::float::{Constant, Round};
use rug::{Float, Rational};
use std::collections::HashMap;

/// A node's place in its graph.
pub(crate) type Id = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    /// One of the function's arguments, by its position from 0.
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
    /// Whether each call stays as it is written, and is never replaced by an equal form.
    pub is_literal: bool,
}

impl Graph {
    /// Adds a node, unless an equal one is there already, and gives its id.
    pub fn add(&mut self, node: Node) -> Id {
        *self.ids.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    /// Encloses node `id`. `earlier` gives the enclosures of the nodes before it.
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

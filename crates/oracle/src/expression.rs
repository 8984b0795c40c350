//! A formula in a rule: a bound, an end of a domain, or the steps that a function may be computed by.

use crate::catalogue::CATALOGUE;
use crate::formula;
use crate::graph::{Graph, Id, Node};
use crate::interval::{Enclosure, Interval};
use crate::primitive::Setting;
use lastbit_error::Result;
use lastbit_float::{Format, Rounding};

const SETTING: Setting = Setting { format: Format::F64, rounding: Rounding::Nearest };

/// A formula in any of `x`, `y`, `z`, `n` and `f`.
#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    variables: String,
    graph: Graph,
    root: Id,
}

/// One node of an expression as [`Expression::fold`] presents it, with the results for its operands.
pub enum Part<'a, T> {
    /// A variable.
    Variable(char),
    /// Any part that has no variable.
    Constant(Interval),
    /// Minus its operand.
    Negation(T),
    /// A function of the catalogue.
    Call(&'static str, &'a [T]),
}

impl Expression {
    /// Parses a formula.
    pub fn new(text: &str) -> Result<Expression> {
        Expression::read(text, false)
    }

    /// Parses a formula without rewriting any operation. A `from` limit needs that, since each operation in it has its
    /// own error.
    pub fn literal(text: &str) -> Result<Expression> {
        Expression::read(text, true)
    }

    fn read(text: &str, is_literal: bool) -> Result<Expression> {
        let mut graph = Graph::default();
        let lower = text.to_lowercase();
        graph.is_literal = is_literal;
        let is_used = |name: &&str| lower.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == *name);
        let names = ["x", "y", "z", "n", "f"].into_iter().filter(is_used).enumerate();
        let variables: Vec<(&str, Id)> = names.map(|(place, name)| (name, graph.add(Node::Argument(place)))).collect();
        let root = formula::parse(text.trim(), &mut graph, &variables, false)?;
        let variables = variables.into_iter().map(|(name, _)| name).collect();
        Ok(Expression { text: text.trim().into(), variables, graph, root })
    }

    /// The letters of the variables that it uses.
    pub fn variables(&self) -> &str {
        &self.variables
    }

    /// Encloses its value.
    pub fn enclose(&self, variable: impl Fn(char) -> Interval, precision: u32) -> Enclosure {
        let args: Vec<Interval> = self.variables.chars().map(variable).collect();
        self.graph.enclose_all(self.root + 1, &args, precision, SETTING).pop().flatten()
    }

    /// Calls `make` for each part, operands first, and gives its result for the whole. That is `None` if `make` gives
    /// `None` for any part that the whole depends on.
    pub fn fold<T: Copy>(&self, mut make: impl FnMut(Part<T>) -> Option<T>) -> Option<T> {
        let mut constants: Vec<Enclosure> = Vec::new();
        let mut made: Vec<Option<T>> = Vec::new();
        for (id, node) in self.graph.nodes[..=self.root].iter().enumerate() {
            let constant = match node {
                Node::Argument(_) => None,
                _ => self.graph.enclose(id, |id| constants[id].as_ref(), &[], 127, SETTING),
            };
            made.push(match (node, constant.clone()) {
                (_, Some(constant)) => make(Part::Constant(constant)),
                (Node::Argument(place), _) => make(Part::Variable(self.variables.as_bytes()[*place].into())),
                (Node::Negate(inner), _) => made[*inner].and_then(|inner| make(Part::Negation(inner))),
                (Node::Call(index, ids), _) => {
                    let operands: Option<Vec<T>> = ids.iter().map(|&id| made[id]).collect();
                    operands.and_then(|operands| make(Part::Call(CATALOGUE[*index].names[0], &operands)))
                }
                (Node::Number(_) | Node::Pi, None) => None,
            });
            constants.push(constant);
        }
        made[self.root]
    }
}

impl std::fmt::Display for Expression {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&self.text)
    }
}

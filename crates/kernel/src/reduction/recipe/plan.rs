//! The additions that make one output at one K. A tree and a rule are each turned into a [`Plan`] to be computed.

use super::tree::{Addition, Operand, Tree};
use lastbit_float::Format;

/// A partial sum, as a [`SumBuilder`] numbers them.
pub(crate) type Sum = usize;
/// The sum of no terms.
pub(crate) const ZERO: Sum = 0;

/// Evenly spaced products, added one after another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TermRun {
    pub first: usize,
    pub step: isize,
    pub count: usize,
    pub fused: bool,
    pub format: Format,
}

impl TermRun {
    pub fn terms(self) -> impl Iterator<Item = usize> {
        (0..self.count).map(move |place| self.first.wrapping_add_signed(self.step * place as isize))
    }
}

/// Receives each addition that an order makes, and returns a number for its result. Each sum but [`ZERO`] is used as an
/// operand once.
///
/// A [`Plan`] records the additions. While revealing, another builder checks them against an observed tree.
pub(crate) trait SumBuilder {
    /// Adds the terms of `run` to `onto`, one after another.
    fn run(&mut self, onto: Sum, run: TermRun) -> Sum;
    /// Adds two sums.
    fn add(&mut self, operands: [Sum; 2], format: Format) -> Sum;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Node {
    Zero,
    /// Terms that are added to an earlier sum.
    Run(Sum, TermRun),
    Add([Sum; 2], Format),
}

/// The additions of one output. Each node comes after its operands, so the last is the whole sum.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Plan {
    pub nodes: Vec<Node>,
    /// The outermost blocks, whose sums are added in turn.
    pub blocks: Vec<Sum>,
}

impl Default for Plan {
    fn default() -> Plan {
        Plan { nodes: vec![Node::Zero], blocks: Vec::new() }
    }
}

impl SumBuilder for Plan {
    fn run(&mut self, onto: Sum, run: TermRun) -> Sum {
        let last = self.nodes.len() - 1;
        // A single term that continues the spacing of the last run joins that run.
        if let Some(Node::Run(_, before)) = self.nodes.last_mut().filter(|_| onto == last && run.count == 1)
            && (before.fused, before.format) == (run.fused, run.format)
        {
            let distance = run.first as isize - before.first as isize;
            if before.count == 1 || distance == before.step * before.count as isize {
                before.step = distance / before.count as isize;
                before.count += 1;
                return last;
            }
        }
        self.nodes.push(Node::Run(onto, run));
        last + 1
    }

    fn add(&mut self, operands: [Sum; 2], format: Format) -> Sum {
        if operands == [ZERO; 2] {
            return ZERO;
        }
        self.nodes.push(Node::Add(operands, format));
        self.nodes.len() - 1
    }
}

impl Plan {
    /// Converts a tree, merging evenly spaced terms into runs. `sums` is the format of products that are not fused.
    pub fn of_tree(tree: &Tree, sums: Format) -> Plan {
        let mut plan = Plan::default();
        // The sum in the plan for each addition of the tree.
        let mut made = vec![ZERO; tree.additions.len()];
        let one = |first: usize, fused: bool, format: Format| TermRun { first, step: 1, count: 1, fused, format };
        // Depth first, so that the terms of a chain come together and make one run. An addition is met a second time,
        // marked as ready, once its operands are in the plan.
        let mut pending: Vec<(Operand, bool)> = vec![(tree.root(), false)];
        while let Some((operand, is_ready)) = pending.pop() {
            let Operand::Sum(at) = operand else { continue };
            let Addition { mut operands, format } = tree.additions[at];
            if !is_ready {
                pending.extend([(operand, true), (operands[1], false), (operands[0], false)]);
                continue;
            }
            // Put first the operand that the other is added onto: a sum, or else an unfused term, or else the lower
            // term.
            operands.sort_by_key(|operand| match *operand {
                Operand::Sum(_) => None,
                Operand::Term { index, fused } => Some((fused, index)),
            });
            let onto = match operands[0] {
                Operand::Sum(inner) => made[inner],
                Operand::Term { index, fused: true } if format.precision() >= sums.precision() => {
                    plan.run(ZERO, one(index, true, format))
                }
                // Whether a first product is fused shows only in the sign of a zero, so copy that from the next term.
                Operand::Term { index, .. } => plan.run(ZERO, one(index, operands[1].is_fused(), sums)),
            };
            made[at] = match operands[1] {
                Operand::Sum(inner) => plan.add([onto, made[inner]], format),
                Operand::Term { index, fused } => plan.run(onto, one(index, fused, format)),
            };
        }
        if tree.additions.is_empty() {
            plan.run(ZERO, one(0, true, sums));
        }
        plan.blocks = vec![plan.root()];
        plan
    }

    pub fn root(&self) -> Sum {
        self.nodes.len() - 1
    }
}

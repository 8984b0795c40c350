//! A plan as a program for a stack of running sums, in chunks whose terms fit the caches.

use super::lanes::How;
use crate::recipe::plan::{Node, Plan, Run, Sum, ZERO};
use lastbit_float::Format;

/// It works on the sum at the depth `slot`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Op {
    pub slot: usize,
    /// Whether that sum starts from zero.
    pub is_fresh: bool,
    /// It may have no terms.
    pub run: Run,
    pub how: How,
    pub then: Then,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Then {
    Keep,
    /// The sum is added to the one below it.
    Join(How),
}

#[derive(Debug, Default)]
pub(super) struct Chunk {
    pub ops: Vec<Op>,
    pub terms: usize,
    /// The sums at lesser depths outlive it, or were made before it.
    pub kept: usize,
}

impl Chunk {
    /// Each run with terms, and how many come before it.
    pub fn runs(&self) -> impl Iterator<Item = (usize, Run)> {
        let placed = self.ops.iter().scan(0, |done, op| Some((std::mem::replace(done, *done + op.run.count), op.run)));
        placed.filter(|(_, run)| run.count > 0)
    }
}

/// The ops that make `root`, with the larger operand of each addition first to keep the stack shallow.
fn ops(plan: &Plan, root: Sum, how: &dyn Fn(Format) -> How) -> Vec<Op> {
    let mut sizes: Vec<usize> = Vec::with_capacity(plan.nodes.len());
    for node in &plan.nodes[..=root] {
        sizes.push(match *node {
            Node::Zero => 0,
            Node::Run(onto, run) => sizes[onto] + run.count,
            Node::Add([a, b], _) => sizes[a] + sizes[b],
        });
    }
    let idle = Run { first: 0, step: 1, count: 0, fused: true, format: Format::F64 };
    let (mut ops, mut pending) = (Vec::<Op>::new(), vec![(root, 0, false)]);
    while let Some((sum, slot, is_ready)) = pending.pop() {
        let op =
            |slot: usize, is_fresh: bool, run: Run, then: Then| Op { slot, is_fresh, run, how: how(run.format), then };
        match (plan.nodes[sum], is_ready) {
            (Node::Zero, _) => ops.push(op(slot, true, idle, Then::Keep)),
            (Node::Run(onto, _), false) if onto != ZERO => pending.extend([(sum, slot, true), (onto, slot, false)]),
            (Node::Run(onto, run), _) => ops.push(op(slot, onto == ZERO, run, Then::Keep)),
            (Node::Add(mut operands, _), false) => {
                operands.sort_by_key(|&operand| std::cmp::Reverse(sizes[operand]));
                pending.extend([(sum, slot, true), (operands[1], slot + 1, false), (operands[0], slot, false)]);
            }
            (Node::Add(_, format), true) => match ops.last_mut() {
                Some(last) if last.then == Then::Keep => last.then = Then::Join(how(format)),
                _ => ops.push(op(slot + 1, false, idle, Then::Join(how(format)))),
            },
        }
    }
    ops
}

/// Each has at most `most` terms. A run is cut only if it has more.
pub(super) fn chunks(plan: &Plan, root: Sum, most: usize, how: &dyn Fn(Format) -> How) -> Vec<Chunk> {
    let (mut chunks, mut chunk, mut depth) = (Vec::new(), Chunk::default(), 0);
    for op in ops(plan, root, how) {
        let (Run { first, step, count, .. }, pieces) = (op.run, op.run.count.div_ceil(most).max(1));
        for piece in 0..pieces {
            let [start, end] = [piece, piece + 1].map(|piece| count * piece / pieces);
            if chunk.terms + end - start > most {
                chunk.kept = chunk.kept.max(depth);
                chunks.push(std::mem::replace(&mut chunk, Chunk { kept: depth, ..Chunk::default() }));
            }
            let run = Run { first: first.wrapping_add_signed(step * start as isize), count: end - start, ..op.run };
            let then = if end == count { op.then } else { Then::Keep };
            chunk.ops.push(Op { is_fresh: op.is_fresh && piece == 0, run, then, ..op });
            (chunk.terms, depth) = (chunk.terms + run.count, op.slot + usize::from(then == Then::Keep));
        }
    }
    chunks.push(chunk);
    chunks
}

//! A plan as a program for a stack of running sums, in chunks whose terms fit the caches.

use super::lanes::Roundings;
use crate::reduction::recipe::plan::{Node, Plan, Sum, TermRun, ZERO};
use lastbit_float::Format;

/// Adds a run of terms to one sum on the stack.
#[derive(Clone, Copy, Debug)]
pub(super) struct Op {
    /// The sum's depth on the stack, with 0 at the bottom.
    pub slot: usize,
    /// Whether the sum starts from zero, rather than from what the slot holds.
    pub is_fresh: bool,
    /// The terms to add. Empty if the op only pushes a zero or joins two sums.
    pub run: TermRun,
    pub roundings: Roundings,
    pub then: Then,
}

/// What happens to the sum afterwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Then {
    /// It stays on the stack.
    Keep,
    /// It is popped, and added to the sum below it.
    Join(Roundings),
}

/// Ops whose terms are packed together.
#[derive(Debug, Default)]
pub(super) struct Chunk {
    pub ops: Vec<Op>,
    pub terms: usize,
    /// How many slots at the bottom of the stack are carried into or out of this chunk. Every tile needs its own
    /// storage for those.
    pub kept: usize,
}

impl Chunk {
    /// Each run that has terms, with how many of the chunk's terms come before it.
    pub fn runs(&self) -> impl Iterator<Item = (usize, TermRun)> {
        let placed = self.ops.iter().scan(0, |done, op| Some((std::mem::replace(done, *done + op.run.count), op.run)));
        placed.filter(|(_, run)| run.count > 0)
    }
}

/// The ops that make `root`, with the larger operand of each addition first to keep the stack shallow.
fn ops(plan: &Plan, root: Sum, roundings: &dyn Fn(Format) -> Roundings) -> Vec<Op> {
    let mut sizes: Vec<usize> = Vec::with_capacity(plan.nodes.len());
    for node in &plan.nodes[..=root] {
        sizes.push(match *node {
            Node::Zero => 0,
            Node::Run(onto, run) => sizes[onto] + run.count,
            Node::Add([a, b], _) => sizes[a] + sizes[b],
        });
    }
    let idle = TermRun { first: 0, step: 1, count: 0, fused: true, format: Format::F64 };
    let mut ops: Vec<Op> = Vec::new();
    // A node is met a second time, marked as ready, once its operands are on the stack.
    let mut pending = vec![(root, 0, false)];
    while let Some((sum, slot, is_ready)) = pending.pop() {
        let op = |slot: usize, is_fresh: bool, run: TermRun, then: Then| Op {
            slot,
            is_fresh,
            run,
            roundings: roundings(run.format),
            then,
        };
        match (plan.nodes[sum], is_ready) {
            (Node::Zero, _) => ops.push(op(slot, true, idle, Then::Keep)),
            (Node::Run(onto, _), false) if onto != ZERO => pending.extend([(sum, slot, true), (onto, slot, false)]),
            (Node::Run(onto, run), _) => ops.push(op(slot, onto == ZERO, run, Then::Keep)),
            (Node::Add(mut operands, _), false) => {
                operands.sort_by_key(|&operand| std::cmp::Reverse(sizes[operand]));
                pending.extend([(sum, slot, true), (operands[1], slot + 1, false), (operands[0], slot, false)]);
            }
            (Node::Add(_, format), true) => match ops.last_mut() {
                Some(last) if last.then == Then::Keep => last.then = Then::Join(roundings(format)),
                _ => ops.push(op(slot + 1, false, idle, Then::Join(roundings(format)))),
            },
        }
    }
    ops
}

/// The ops that compute `root`, in chunks of at most `most` terms. Only a run of more than `most` terms is split.
pub(super) fn chunks(plan: &Plan, root: Sum, most: usize, roundings: &dyn Fn(Format) -> Roundings) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    let mut chunk = Chunk::default();
    let mut depth = 0;
    for op in ops(plan, root, roundings) {
        let TermRun { first, step, count, .. } = op.run;
        let pieces = count.div_ceil(most).max(1);
        for piece in 0..pieces {
            let [start, end] = [piece, piece + 1].map(|piece| count * piece / pieces);
            if chunk.terms + end - start > most {
                chunk.kept = chunk.kept.max(depth);
                chunks.push(std::mem::replace(&mut chunk, Chunk { kept: depth, ..Chunk::default() }));
            }
            let run = TermRun { first: first.wrapping_add_signed(step * start as isize), count: end - start, ..op.run };
            let then = if end == count { op.then } else { Then::Keep };
            chunk.ops.push(Op { is_fresh: op.is_fresh && piece == 0, run, then, ..op });
            chunk.terms += run.count;
            depth = op.slot + usize::from(then == Then::Keep);
        }
    }
    chunks.push(chunk);
    chunks
}

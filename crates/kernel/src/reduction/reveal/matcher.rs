//! Checking the additions of a rule, one by one, against a tree that was observed.

use crate::reduction::recipe::plan::{Sum, SumBuilder, TermRun, ZERO};
use crate::reduction::recipe::tree::{Operand, Tree};
use lastbit_float::Format;
use std::ops::Range;

/// A term or an addition.
#[derive(Clone)]
struct TreeNode {
    parent: Option<Sum>,
    /// From its lowest term to its highest.
    span: Range<usize>,
    /// How many terms it holds.
    size: usize,
    /// For a term: whether it is fused.
    fused: bool,
    /// For an addition: its format.
    format: Option<Format>,
}

/// A tree in which each node knows its parent. The nodes are numbered as [`Sum`]s: [`ZERO`], the terms, the additions.
pub(super) struct IndexedTree {
    nodes: Vec<TreeNode>,
    pub k: usize,
    /// The significant bits in an exact product. None for a plain sum, which has no products.
    product_bits: Option<i32>,
}

impl IndexedTree {
    pub fn new(tree: &Tree, product_bits: Option<i32>) -> IndexedTree {
        let k = tree.terms();
        let term = |term: usize| TreeNode { parent: None, span: term..term + 1, size: 1, fused: false, format: None };
        let mut nodes: Vec<TreeNode> = [0].into_iter().chain(0..k).map(term).collect();
        for addition in &tree.additions {
            let [a, b] = addition.operands.map(|operand| {
                let (node, fused) = match operand {
                    Operand::Term { index, fused } => (1 + index, fused),
                    Operand::Sum(at) => (1 + k + at, false),
                };
                nodes[node].parent = Some(nodes.len());
                nodes[node].fused = fused;
                nodes[node].clone()
            });
            let span = a.span.start.min(b.span.start)..a.span.end.max(b.span.end);
            nodes.push(TreeNode {
                parent: None,
                span,
                size: a.size + b.size,
                fused: false,
                format: Some(addition.format),
            });
        }
        IndexedTree { nodes, k, product_bits }
    }

    /// The sums that hold `term`, the smallest first.
    fn above(&self, term: usize) -> impl Iterator<Item = Sum> {
        std::iter::successors(Some(1 + term), |&node| self.nodes[node].parent)
    }

    /// The node that sums exactly these terms, if the tree has one.
    pub fn sum_of(&self, terms: Range<usize>) -> Option<Sum> {
        if terms.is_empty() {
            return Some(ZERO);
        }
        // Climb from the last term, which in a sequential sum is the nearest to the root.
        let sum = self.above(terms.end - 1).find(|&node| self.nodes[node].size >= terms.len())?;
        (self.nodes[sum].span == terms && self.nodes[sum].size == terms.len()).then_some(sum)
    }

    /// Each block of terms whose sum is added to that of all the terms before it.
    pub fn later_blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let has_no_gaps = |node: &TreeNode| node.size == node.span.len();
        self.above(0).zip(self.above(0).skip(1)).filter_map(move |(first, both)| {
            let [first, both] = [first, both].map(|node| &self.nodes[node]);
            (has_no_gaps(first) && has_no_gaps(both) && first.size > 1 && both.size > first.size + 1)
                .then_some(first.size..both.size)
        })
    }

    /// The distance between the lowest and highest terms of the first addition that `term` enters. In a loop with
    /// lanes, that is the number of lanes.
    pub fn stride(&self, term: usize) -> Option<usize> {
        self.above(term).nth(1).map(|sum| self.nodes[sum].span.len() - 1)
    }

    pub fn formats(&self) -> impl Iterator<Item = Format> {
        self.nodes.iter().filter_map(|node| node.format)
    }
}

/// A `SumBuilder` that records nothing, but looks up each addition in an observed tree.
pub(super) struct TreeMatcher<'a> {
    pub tree: &'a IndexedTree,
    /// How many additions have matched, or None once one has not.
    pub matched: Option<usize>,
}

impl SumBuilder for TreeMatcher<'_> {
    fn run(&mut self, onto: Sum, run: TermRun) -> Sum {
        let mut sum = onto;
        for term in run.terms() {
            // A fused product that starts a sum is added to zero and rounded. So a probe sees it as fused only if the
            // sum's format holds it exactly.
            let looks_fused =
                run.fused && (sum != ZERO || self.tree.product_bits.is_some_and(|bits| bits <= run.format.precision()));
            let node = &self.tree.nodes[1 + term];
            self.matched = self.matched.filter(|_| node.fused == looks_fused || node.parent.is_none());
            sum = self.add([sum, 1 + term], run.format);
            if self.matched.is_none() {
                break;
            }
        }
        sum
    }

    fn add(&mut self, operands: [Sum; 2], format: Format) -> Sum {
        if operands.contains(&ZERO) {
            return operands[0].max(operands[1]);
        }
        let [a, b] = operands.map(|operand| self.tree.nodes[operand].parent);
        // No probe can see the format of the last addition.
        let suits = |sum: &Sum| self.tree.nodes[*sum].format == Some(format) || self.tree.nodes[*sum].parent.is_none();
        let sum = a.filter(|_| a == b).filter(suits);
        self.matched = sum.and(self.matched).map(|matched| matched + 1);
        sum.unwrap_or(ZERO)
    }
}

//! Where two recipes for one shape first differ.

use super::spans::write_list;
use super::tree::{Addition, Operand, Tree};
use super::{Recipe, Scheme};
use lastbit_float::Random;
use std::collections::{HashMap, HashSet};

/// For each addition, a digest of the set of terms under it.
fn digests(tree: &Tree) -> Vec<u64> {
    let mut digests: Vec<u64> = Vec::new();
    for addition in &tree.additions {
        let [a, b] = addition.operands.map(|operand| match operand {
            Operand::Term { index, .. } => Random::new(index as u64, 0).bits(),
            Operand::Sum(at) => digests[at],
        });
        digests.push(a.wrapping_add(b));
    }
    digests
}

fn terms_of(tree: &Tree, top: Operand) -> String {
    let mut terms = Vec::new();
    let mut pending = vec![top];
    while let Some(operand) = pending.pop() {
        match operand {
            Operand::Term { index, .. } => terms.push(index),
            Operand::Sum(at) => pending.extend(tree.additions[at].operands),
        }
    }
    terms.sort_unstable();
    format!("term{} {}", if terms.len() == 1 { "" } else { "s" }, write_list(&terms))
}

/// The smallest sum in `first` that `second` does not make in the same way.
fn first_difference(first: &Tree, second: &Tree) -> Option<String> {
    let others: HashMap<u64, &Addition> = digests(second).into_iter().zip(&second.additions).collect();
    let digests = digests(first);
    let extents = first.extents();
    let mut smallest_first: Vec<usize> = (0..first.additions.len()).collect();
    smallest_first.sort_by_key(|&at| (extents[at].terms, extents[at].lowest));
    smallest_first.into_iter().find_map(|at| {
        let addition = &first.additions[at];
        let sum = || addition.operands.map(|operand| terms_of(first, operand)).join(" and ");
        let Some(other) = others.get(&digests[at]) else {
            return Some(format!("the first adds {}, and the second never makes that sum", sum()));
        };
        // Every smaller sum is the same in both trees, so the two have the same operands.
        let fusion = addition.operands.into_iter().find_map(|operand| match operand {
            Operand::Term { index, fused } if !other.operands.contains(&operand) => {
                Some(format!("only the {} fuses term {index}", if fused { "first" } else { "second" }))
            }
            _ => None,
        });
        fusion.or_else(|| {
            (addition.format != other.format)
                .then(|| format!("the first adds {} in {}, and the second in {}", sum(), addition.format, other.format))
        })
    })
}

impl Recipe {
    /// Where two revealed recipes of one shape first differ, in words. None if they are the same.
    pub fn contrast(&self, other: &Recipe) -> Option<String> {
        let shape = self.shape?;
        let mut seen = HashSet::new();
        let pairs = self.order_of_each_output(shape).into_iter().zip(other.order_of_each_output(shape)).enumerate();
        let in_order = pairs.filter(|&(_, pair)| seen.insert(pair)).find_map(|(flat, (first, second))| {
            let first = &self.orders[usize::from(first)];
            let second = &other.orders[usize::from(second)];
            let words = match (&first.scheme, &second.scheme) {
                (Scheme::Tree(first), Scheme::Tree(second)) => first_difference(first, second),
                (first, second) => (first != second).then(|| "they follow different rules".into()),
            };
            let words =
                words.or_else(|| (first.seed != second.seed).then(|| "they can give zeros of different signs".into()));
            let (row, column) = shape.row_and_column(flat);
            Some(format!("at C[{row}, {column}], {}", words?))
        });
        in_order.or_else(|| {
            (self.arithmetic != other.arithmetic)
                .then(|| "not in their order, but in narrowing, flushing or rounding".into())
        })
    }
}

//! Where two recipes for one shape first differ.

use super::spans::write_list;
use super::tree::{Addition, Operand, Tree};
use super::{Recipe, Way};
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
    let (mut terms, mut pending) = (Vec::new(), vec![top]);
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
fn trees(first: &Tree, second: &Tree) -> Option<String> {
    let others: HashMap<u64, &Addition> = digests(second).into_iter().zip(&second.additions).collect();
    let (digests, extents) = (digests(first), first.extents());
    let mut smallest_first: Vec<usize> = (0..first.additions.len()).collect();
    smallest_first.sort_by_key(|&at| (extents[at].1, extents[at].0));
    smallest_first.into_iter().find_map(|at| {
        let own = &first.additions[at];
        let sum = || own.operands.map(|operand| terms_of(first, operand)).join(" and ");
        let Some(other) = others.get(&digests[at]) else {
            return Some(format!("the first adds {}, and the second never makes that sum", sum()));
        };
        // All that is smaller agrees, so the two have the same operands.
        let fusion = own.operands.into_iter().find_map(|operand| match operand {
            Operand::Term { index, fused } if !other.operands.contains(&operand) => {
                Some(format!("only the {} fuses term {index}", if fused { "first" } else { "second" }))
            }
            _ => None,
        });
        fusion.or_else(|| {
            (own.format != other.format)
                .then(|| format!("the first adds {} in {}, and the second in {}", sum(), own.format, other.format))
        })
    })
}

impl Recipe {
    /// Where two revealed recipes of one shape first differ, in words. None if they are the same.
    pub fn contrast(&self, other: &Recipe) -> Option<String> {
        let (shape, mut seen) = (self.shape?, HashSet::new());
        let pairs = self.map(shape).into_iter().zip(other.map(shape)).enumerate();
        let in_order = pairs.filter(|&(_, pair)| seen.insert(pair)).find_map(|(flat, pair)| {
            let (own, other) = (&self.orders[usize::from(pair.0)], &other.orders[usize::from(pair.1)]);
            let words = match (&own.way, &other.way) {
                (Way::Tree(own), Way::Tree(other)) => trees(own, other),
                (own, other) => (own != other).then(|| "they follow different rules".into()),
            };
            let words =
                words.or_else(|| (own.seed != other.seed).then(|| "they can give zeros of different signs".into()));
            Some(format!("at C[{}, {}], {}", flat / shape.n, flat % shape.n, words?))
        });
        in_order.or_else(|| {
            (self.arithmetic != other.arithmetic)
                .then(|| "not in their order, but in narrowing, flushing or rounding".into())
        })
    }
}

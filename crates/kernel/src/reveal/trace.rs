//! Following an order through a revealed tree, to see whether the tree has each of its additions.

use crate::recipe::plan::{Builder, Run, Sum, ZERO};
use crate::recipe::tree::{Operand, Tree};
use lastbit_float::Format;
use std::ops::Range;

/// A term or an addition.
#[derive(Clone)]
struct Place {
    parent: Option<Sum>,
    /// From its lowest term to its highest.
    span: Range<usize>,
    size: usize,
    fused: bool,
    format: Option<Format>,
}

/// A tree that can be climbed. Its places are [`ZERO`], the terms, and the additions.
pub(super) struct Map {
    places: Vec<Place>,
    pub k: usize,
    /// The bits in a product, if there are products.
    product_bits: Option<i32>,
}

impl Map {
    pub fn new(tree: &Tree, product_bits: Option<i32>) -> Map {
        let (k, term) = (tree.terms(), |term: usize| Place {
            parent: None,
            span: term..term + 1,
            size: 1,
            fused: false,
            format: None,
        });
        let mut places: Vec<Place> = [0].into_iter().chain(0..k).map(term).collect();
        for addition in &tree.additions {
            let [a, b] = addition.operands.map(|operand| {
                let (place, fused) = match operand {
                    Operand::Term { index, fused } => (1 + index, fused),
                    Operand::Sum(at) => (1 + k + at, false),
                };
                (places[place].parent, places[place].fused) = (Some(places.len()), fused);
                places[place].clone()
            });
            let span = a.span.start.min(b.span.start)..a.span.end.max(b.span.end);
            places.push(Place {
                parent: None,
                span,
                size: a.size + b.size,
                fused: false,
                format: Some(addition.format),
            });
        }
        Map { places, k, product_bits }
    }

    /// The sums that hold `term`, the smallest first.
    fn above(&self, term: usize) -> impl Iterator<Item = Sum> {
        std::iter::successors(Some(1 + term), |&place| self.places[place].parent)
    }

    /// The sum of just these terms.
    pub fn sum_of(&self, terms: Range<usize>) -> Option<Sum> {
        if terms.is_empty() {
            return Some(ZERO);
        }
        // The last term is the nearer to the top of a chain.
        let sum = self.above(terms.end - 1).find(|&place| self.places[place].size >= terms.len())?;
        (self.places[sum].span == terms && self.places[sum].size == terms.len()).then_some(sum)
    }

    /// Where the first terms end, each time that the sum of a block after them is added to theirs; and its size.
    pub fn boundaries(&self) -> impl Iterator<Item = (usize, usize)> {
        let is_solid = |place: &Place| place.size == place.span.len();
        self.above(0).zip(self.above(0).skip(1)).filter_map(move |(first, both)| {
            let [first, both] = [first, both].map(|place| &self.places[place]);
            (is_solid(first) && is_solid(both) && first.size > 1 && both.size > first.size + 1)
                .then_some((first.size, both.size - first.size))
        })
    }

    /// How far it is from `term` to the last that it is first added to.
    pub fn stride(&self, term: usize) -> Option<usize> {
        self.above(term).nth(1).map(|sum| self.places[sum].span.len() - 1)
    }

    pub fn formats(&self) -> impl Iterator<Item = Format> {
        self.places.iter().filter_map(|place| place.format)
    }
}

pub(super) struct Tracer<'a> {
    pub map: &'a Map,
    /// The additions so far. None after one that the tree lacks.
    pub matched: Option<usize>,
}

impl Builder for Tracer<'_> {
    fn run(&mut self, onto: Sum, run: Run) -> Sum {
        let mut sum = onto;
        for term in run.terms() {
            // A product that starts a sum looks fused only if the sum holds it whole.
            let looks_fused =
                run.fused && (sum != ZERO || self.map.product_bits.is_some_and(|bits| bits <= run.format.precision()));
            let place = &self.map.places[1 + term];
            self.matched = self.matched.filter(|_| place.fused == looks_fused || place.parent.is_none());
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
        let [a, b] = operands.map(|operand| self.map.places[operand].parent);
        // No probe can see the format of the last addition.
        let suits = |sum: &Sum| self.map.places[*sum].format == Some(format) || self.map.places[*sum].parent.is_none();
        let sum = a.filter(|_| a == b).filter(suits);
        self.matched = sum.and(self.matched).map(|matched| matched + 1);
        sum.unwrap_or(ZERO)
    }
}

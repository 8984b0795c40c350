//! A recipe says how each output of a kernel is computed, to the bit.

pub(crate) mod arithmetic;
mod contrast;
mod file;
mod presets;
pub(crate) mod spans;
pub(crate) mod tree;
mod words;

use arithmetic::{Arithmetic, Seed, Unit};
use lastbit_float::Format;
use lastbit_targets::Shape;
use tree::Tree;

/// The most terms in an explicit tree.
pub(crate) const MAX_TERMS: usize = 1 << 20;

/// One way to sum.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Order {
    Tree(Tree, Seed),
    /// For any number of terms.
    Unit(Unit),
}

/// The outputs in some rows and columns, and the order that they use.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Patch {
    /// In order. None is all.
    pub rows: Option<Vec<usize>>,
    pub columns: Option<Vec<usize>>,
    pub order: usize,
}

/// How a kernel computes each output.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub(crate) arithmetic: Arithmetic,
    pub(crate) orders: Vec<Order>,
    /// The first that holds an output decides it.
    pub(crate) patches: Vec<Patch>,
    /// The one shape that it was verified at, if it was revealed.
    pub shape: Option<Shape>,
    /// What it was revealed from, by name.
    pub source: Vec<(String, String)>,
}

fn read_format(name: &str) -> Result<Format, String> {
    let format: Format = name.parse()?;
    if format.is_signed() && format.nan().is_some() {
        Ok(format)
    } else {
        Err(format!("a recipe cannot compute in {format}"))
    }
}

impl Recipe {
    /// The inputs' format, and the output's.
    pub fn formats(&self) -> (Format, Format) {
        (self.arithmetic.inputs, self.arithmetic.output)
    }

    /// Whether it can be used at `shape`, with a warning if it was never verified there.
    pub fn check(&self, shape: Shape) -> Result<Option<String>, String> {
        let Some(own) = self.shape.filter(|&own| own != shape) else { return Ok(None) };
        let is_uniform = self.patches.first().is_some_and(|patch| patch.rows.is_none() && patch.columns.is_none());
        match is_uniform
            && self.orders.iter().all(|order| !matches!(order, Order::Tree(tree, _) if tree.terms() != shape.k))
        {
            true => Ok(Some(format!("the recipe was verified at {own} only; at {shape} the kernel may differ"))),
            false => {
                Err(format!("the recipe holds for the shape {own} alone, not {shape}; reveal the kernel at that shape"))
            }
        }
    }

    pub(crate) fn order_at(&self, row: usize, column: usize) -> Option<usize> {
        let holds = |indexes: &Option<Vec<usize>>, index: usize| {
            indexes.as_ref().is_none_or(|indexes| indexes.binary_search(&index).is_ok())
        };
        self.patches
            .iter()
            .find(|patch| holds(&patch.rows, row) && holds(&patch.columns, column))
            .map(|patch| patch.order)
    }

    /// An input as the products see it.
    pub fn input(&self, value: f64) -> f64 {
        self.arithmetic.input(value)
    }

    /// Whether a running sum can be given to [`Recipe::output`].
    pub fn takes_start(&self) -> bool {
        self.orders.iter().all(|order| matches!(order, Order::Unit(_)))
    }

    /// One output, from a row of A and a column of B that have been through [`Recipe::input`].
    pub fn output(
        &self,
        (row, column): (usize, usize),
        start: f64,
        a: &[f64],
        b: &[f64],
        scratch: &mut Vec<f64>,
    ) -> f64 {
        match &self.orders[self.order_at(row, column).expect("a recipe covers its shape")] {
            Order::Tree(tree, seed) => self.arithmetic.sum(tree, *seed, a, b, scratch),
            Order::Unit(unit) => {
                let inputs = self.arithmetic.narrowing.map_or(self.arithmetic.inputs, |(format, _)| format);
                self.arithmetic.finish(unit.sum(inputs, start, a, b))
            }
        }
    }
}

//! A recipe says how each output of a kernel is computed, to the bit.

pub(crate) mod arithmetic;
mod contrast;
mod file;
pub(crate) mod outline;
pub(crate) mod plan;
mod presets;
pub(crate) mod rule;
pub(crate) mod spans;
pub(crate) mod tree;
pub(crate) mod unit;
mod words;

use arithmetic::{Arithmetic, Epilogue, Program, Seed};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_targets::Shape;
use plan::Plan;
use rule::Rule;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use tree::Tree;
use unit::Unit;

/// The most terms in an explicit tree.
pub(crate) const MAX_TERMS: usize = 1 << 20;
/// In a recipe's source, it says that the order was revealed on aligned buffers alone.
pub(crate) const ALIGNMENT_KEY: &str = "alignment";
pub(crate) const ANY_K: RangeInclusive<usize> = 1..=usize::MAX;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Way {
    /// For one K.
    Tree(Tree),
    Rule(Rule),
    Unit(Unit),
}

/// One way to sum.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Order {
    pub way: Way,
    pub seed: Seed,
    pub epilogue: Option<Epilogue>,
}

impl Order {
    pub fn program(&self, k: usize, sums: Format) -> Program {
        match &self.way {
            Way::Tree(tree) => Program::Plan(Plan::of_tree(tree, sums), self.seed, self.epilogue),
            Way::Rule(rule) => Program::Plan(rule.plan(k), self.seed, self.epilogue),
            Way::Unit(unit) => Program::Unit(*unit),
        }
    }
}

/// The outputs in some rows and columns, at some K, and the order that they use.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Patch {
    pub k: RangeInclusive<usize>,
    /// In order. None is all.
    pub rows: Option<Vec<usize>>,
    pub columns: Option<Vec<usize>>,
    pub order: usize,
}

impl Patch {
    pub fn all(k: RangeInclusive<usize>, order: usize) -> Patch {
        Patch { k, rows: None, columns: None, order }
    }

    pub fn is_whole(&self) -> bool {
        self.rows.is_none() && self.columns.is_none()
    }
}

/// Outputs that share an order. Those of one shape do not overlap.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cell {
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    pub order: usize,
}

/// How a kernel computes each output.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub(crate) arithmetic: Arithmetic,
    pub(crate) orders: Vec<Order>,
    /// The first that holds an output decides it.
    pub(crate) patches: Vec<Patch>,
    /// The shape that it was revealed at, if it was.
    pub shape: Option<Shape>,
    /// The other K that it was verified at, in order: with that M and N, or as all three sizes if `is_square`.
    pub(crate) verified: Vec<usize>,
    pub(crate) is_square: bool,
    /// Whether the kernel departs from it on infinite or NaN inputs.
    pub finite_only: bool,
    /// What it was revealed from, by name.
    pub source: Vec<(String, String)>,
}

fn read_format(name: &str) -> Result<Format> {
    let format: Format = name.parse()?;
    if format.is_signed() && format.nan().is_some() {
        Ok(format)
    } else {
        Err(Error::usage(format!("a recipe cannot compute in {format}")))
    }
}

/// `shape` at another K.
pub(crate) fn resized(shape: Shape, is_square: bool, k: usize) -> Shape {
    if is_square { Shape { m: k, n: k, k } } else { Shape { k, ..shape } }
}

impl Recipe {
    pub(crate) fn new(arithmetic: Arithmetic, orders: Vec<Order>, patches: Vec<Patch>) -> Recipe {
        Recipe {
            arithmetic,
            orders,
            patches,
            shape: None,
            verified: Vec::new(),
            is_square: false,
            finite_only: false,
            source: Vec::new(),
        }
    }

    pub(crate) fn uniform(arithmetic: Arithmetic, order: Order) -> Recipe {
        Recipe::new(arithmetic, vec![order], vec![Patch::all(ANY_K, 0)])
    }

    /// The inputs' format, and the output's.
    pub fn formats(&self) -> (Format, Format) {
        (self.arithmetic.inputs, self.arithmetic.output)
    }

    pub(crate) fn is_for_aligned_buffers(&self) -> bool {
        self.source.iter().any(|(key, _)| key == ALIGNMENT_KEY)
    }

    pub(crate) fn patches_at(&self, k: usize) -> impl Iterator<Item = &Patch> + Clone {
        self.patches.iter().filter(move |patch| patch.k.contains(&k))
    }

    /// Whether it can be used at `shape`, with a warning if it was never verified there.
    pub fn check(&self, shape: Shape) -> Result<Option<String>> {
        let is_unfit =
            |patch: &Patch| matches!(&self.orders[patch.order].way, Way::Tree(tree) if tree.terms() != shape.k);
        if !self.patches_at(shape.k).any(Patch::is_whole) || self.patches_at(shape.k).any(is_unfit) {
            let own = self.shape.map(|own| format!(", which was revealed at {own},")).unwrap_or_default();
            return Err(Error::usage(format!(
                "the recipe{own} has no order for K = {}; reveal the kernel at {shape}",
                shape.k
            )));
        }
        let Some(own) = self.shape else { return Ok(None) };
        let (has_sides, has_k) =
            (resized(own, self.is_square, shape.k) == shape, own.k == shape.k || self.verified.contains(&shape.k));
        let others = match self.verified[..] {
            [] => " only".into(),
            [first, ..] => format!(
                " and at {} other K from {first} to {}",
                self.verified.len(),
                self.verified[self.verified.len() - 1]
            ),
        };
        let doubt = if has_sides || self.patches_at(shape.k).all(Patch::is_whole) {
            "may differ"
        } else {
            "likely gives its orders to other rows and columns"
        };
        Ok((!has_sides || !has_k)
            .then(|| format!("the recipe was verified at {own}{others}; at {shape} the kernel {doubt}")))
    }

    /// Every output of a shape that [`Recipe::check`] accepts.
    pub(crate) fn cells(&self, Shape { m, n, k }: Shape) -> Vec<Cell> {
        let holds = |indexes: &Option<Vec<usize>>, index: usize| {
            indexes.as_ref().is_none_or(|indexes| indexes.binary_search(&index).is_ok())
        };
        let patches: Vec<&Patch> = self.patches_at(k).collect();
        let mut bands: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
        for row in 0..m {
            bands
                .entry((0..patches.len()).filter(|&at| holds(&patches[at].rows, row)).collect())
                .or_default()
                .push(row);
        }
        let mut cells = Vec::new();
        for (over, rows) in bands {
            let mut by_order: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
            for column in 0..n {
                let patch = over.iter().map(|&at| patches[at]).find(|patch| holds(&patch.columns, column));
                by_order.entry(patch.expect("a recipe covers its shape").order).or_default().push(column);
            }
            cells.extend(by_order.into_iter().map(|(order, columns)| Cell { rows: rows.clone(), columns, order }));
        }
        cells
    }

    /// Each output's order, row by row.
    pub(crate) fn map(&self, shape: Shape) -> Vec<u16> {
        let mut map = vec![0; shape.m * shape.n];
        for Cell { rows, columns, order } in self.cells(shape).into_iter().filter(|cell| cell.order != 0) {
            rows.iter().for_each(|row| columns.iter().for_each(|column| map[row * shape.n + column] = order as u16));
        }
        map
    }

    /// The orders that are in use at `k`.
    pub(crate) fn programs(&self, k: usize) -> BTreeMap<usize, Program> {
        let used: std::collections::BTreeSet<usize> = self.patches_at(k).map(|patch| patch.order).collect();
        used.into_iter().map(|order| (order, self.orders[order].program(k, self.arithmetic.sums))).collect()
    }
}

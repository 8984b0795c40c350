//! A recipe says how each output of a kernel is computed, to the bit.
//!
//! It has one [`Arithmetic`], a few [`SumOrder`]s, and [`Patch`]es that say which outputs use which order. A *term* is
//! one of an output's K products, and is named by its index.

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

use arithmetic::{Arithmetic, Epilogue, Program, ZeroSeed};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_targets::{KernelFormats, Shape};
use plan::Plan;
use rule::SumRule;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use tree::Tree;
use unit::MatrixUnit;

/// The most terms in an explicit tree.
pub(crate) const MAX_TERMS: usize = 1 << 20;
/// A recipe has this key in its `source` if it was revealed on aligned buffers alone.
pub(crate) const ALIGNMENT_KEY: &str = "alignment";
pub(crate) const ANY_K: RangeInclusive<usize> = 1..=usize::MAX;

/// How the additions of an order are given.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scheme {
    /// Every addition is listed, so it is for one K only.
    Tree(Tree),
    /// As blocks and lanes, for any K.
    Rule(SumRule),
    /// As a GPU's matrix unit makes them, for any K.
    Unit(MatrixUnit),
}

/// One way to sum.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SumOrder {
    pub scheme: Scheme,
    pub seed: ZeroSeed,
    pub epilogue: Option<Epilogue>,
}

impl SumOrder {
    /// Expands the order at one K, for the interpreter. `sums` is the format of products that are not fused.
    pub fn program(&self, k: usize, sums: Format) -> Program {
        let plan = match &self.scheme {
            Scheme::Tree(tree) => Plan::of_tree(tree, sums),
            Scheme::Rule(rule) => rule.plan(k),
            Scheme::Unit(unit) => return Program::Unit(*unit),
        };
        Program::Plan { plan, seed: self.seed, epilogue: self.epilogue }
    }

    pub fn rule(&self) -> Option<&SumRule> {
        if let Scheme::Rule(rule) = &self.scheme { Some(rule) } else { None }
    }
}

/// The outputs in some rows and columns, at some K, and the order that they use.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Patch {
    pub k: RangeInclusive<usize>,
    /// Sorted. None is every row.
    pub rows: Option<Vec<usize>>,
    /// Sorted. None is every column.
    pub columns: Option<Vec<usize>>,
    /// An index into [`Recipe::orders`].
    pub order: usize,
}

impl Patch {
    pub fn all(k: RangeInclusive<usize>, order: usize) -> Patch {
        Patch { k, rows: None, columns: None, order }
    }

    /// Whether it takes in every output.
    pub fn is_whole(&self) -> bool {
        self.rows.is_none() && self.columns.is_none()
    }
}

/// The outputs in some rows and columns, which share an order. Unlike patches, the groups of a shape do not overlap.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OutputGroup {
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    pub order: usize,
}

/// How a kernel computes each output.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub(crate) arithmetic: Arithmetic,
    pub(crate) orders: Vec<SumOrder>,
    /// An output uses the order of the first patch that it is in.
    pub(crate) patches: Vec<Patch>,
    /// The shape that it was revealed at, if it was.
    pub shape: Option<Shape>,
    /// The other K that it was verified at, ascending. M and N were those of `shape`, or equal to K if `is_square`.
    pub(crate) verified: Vec<usize>,
    /// Whether the kernel takes only square matrices.
    pub(crate) is_square: bool,
    /// Whether the kernel departs from it on infinite or NaN inputs.
    pub finite_only: bool,
    /// Notes on what it was revealed from, such as the kernel and the CPU, as keys and values.
    pub source: Vec<(String, String)>,
}

fn read_format(name: &str) -> Result<Format> {
    let format: Format = name.parse()?;
    if format.is_signed() && format.nan().is_some() {
        Ok(format)
    } else {
        Err(Error::input(format!("a recipe cannot compute in {format}")))
    }
}

/// `shape` at another K. For a kernel that takes only square matrices, M and N change with it.
pub(crate) fn resized(shape: Shape, is_square: bool, k: usize) -> Shape {
    if is_square { Shape { m: k, n: k, k } } else { Shape { k, ..shape } }
}

impl Recipe {
    pub(crate) fn new(arithmetic: Arithmetic, orders: Vec<SumOrder>, patches: Vec<Patch>) -> Recipe {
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

    /// With one order for every output at any K.
    pub(crate) fn uniform(arithmetic: Arithmetic, order: SumOrder) -> Recipe {
        Recipe::new(arithmetic, vec![order], vec![Patch::all(ANY_K, 0)])
    }

    /// The inputs' format, and the output's.
    pub fn formats(&self) -> KernelFormats {
        KernelFormats { input: self.arithmetic.inputs, output: self.arithmetic.output }
    }

    pub(crate) fn is_for_aligned_buffers(&self) -> bool {
        self.source.iter().any(|(key, _)| key == ALIGNMENT_KEY)
    }

    pub(crate) fn patches_at(&self, k: usize) -> impl Iterator<Item = &Patch> + Clone {
        self.patches.iter().filter(move |patch| patch.k.contains(&k))
    }

    /// Fails if the recipe has no order for this shape. Returns a warning if it was revealed but never verified there.
    pub fn check(&self, shape: Shape) -> Result<Option<String>> {
        let is_unfit =
            |patch: &Patch| matches!(&self.orders[patch.order].scheme, Scheme::Tree(tree) if tree.terms() != shape.k);
        if !self.patches_at(shape.k).any(Patch::is_whole) || self.patches_at(shape.k).any(is_unfit) {
            let origin = self.shape.map(|revealed| format!(", which was revealed at {revealed},")).unwrap_or_default();
            return Err(Error::usage(format!(
                "the recipe{origin} has no order for K = {}; reveal the kernel at {shape}",
                shape.k
            )));
        }
        let Some(revealed) = self.shape else { return Ok(None) };
        let has_same_outputs = resized(revealed, self.is_square, shape.k) == shape;
        if has_same_outputs && (revealed.k == shape.k || self.verified.contains(&shape.k)) {
            return Ok(None);
        }
        let others = match self.verified.first().zip(self.verified.last()) {
            None => " only".into(),
            Some((first, last)) => format!(" and at {} other K from {first} to {last}", self.verified.len()),
        };
        let doubt = if has_same_outputs || self.patches_at(shape.k).all(Patch::is_whole) {
            "may differ"
        } else {
            "likely gives its orders to other rows and columns"
        };
        Ok(Some(format!("the recipe was verified at {revealed}{others}; at {shape} the kernel {doubt}")))
    }

    /// Divides all the outputs into groups that share an order. The shape must be one that [`Recipe::check`] accepts.
    pub(crate) fn groups(&self, Shape { m, n, k }: Shape) -> Vec<OutputGroup> {
        let holds = |indexes: &Option<Vec<usize>>, index: usize| {
            indexes.as_ref().is_none_or(|indexes| indexes.binary_search(&index).is_ok())
        };
        let patches: Vec<&Patch> = self.patches_at(k).collect();
        // Group the rows by the set of patches that include them.
        let mut bands: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
        for row in 0..m {
            bands
                .entry((0..patches.len()).filter(|&at| holds(&patches[at].rows, row)).collect())
                .or_default()
                .push(row);
        }
        let mut groups = Vec::new();
        for (covering, rows) in bands {
            let mut by_order: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
            for column in 0..n {
                let patch = covering.iter().map(|&at| patches[at]).find(|patch| holds(&patch.columns, column));
                by_order.entry(patch.expect("a recipe covers its shape").order).or_default().push(column);
            }
            groups.extend(by_order.into_iter().map(|(order, columns)| OutputGroup {
                rows: rows.clone(),
                columns,
                order,
            }));
        }
        groups
    }

    /// Each output's order, row by row.
    pub(crate) fn order_of_each_output(&self, shape: Shape) -> Vec<u16> {
        let mut map = vec![0; shape.m * shape.n];
        for OutputGroup { rows, columns, order } in self.groups(shape).into_iter().filter(|group| group.order != 0) {
            rows.iter().for_each(|row| columns.iter().for_each(|column| map[row * shape.n + column] = order as u16));
        }
        map
    }

    /// A program for each order that is in use at `k`, by the index of that order.
    pub(crate) fn programs(&self, k: usize) -> BTreeMap<usize, Program> {
        let used: std::collections::BTreeSet<usize> = self.patches_at(k).map(|patch| patch.order).collect();
        used.into_iter().map(|order| (order, self.orders[order].program(k, self.arithmetic.sums))).collect()
    }
}

//! Which outputs are computed alike.
//!
//! A tiled kernel often sums the outputs at its edges in another order than the rest. If every output is given the same
//! terms, those with the same order get the same bits, on any data.

use crate::harness::{Axis, KernelHarness, Stop};
use crate::reduction::recipe::{Patch, Recipe, SumOrder};
use lastbit_error::message;
use lastbit_float::Random;
use lastbit_targets::Shape;
use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

const MAX_CLASSES: usize = 200;

/// The outputs of one call, sorted by how they are computed. The largest class is number 0.
///
/// An output is named by its *flat* index, which counts row by row.
#[derive(Clone)]
pub(super) struct Classes {
    pub shape: Shape,
    /// The class of each output.
    pub of_output: Vec<u16>,
    /// The first output of each class.
    pub first_outputs: Vec<usize>,
}

/// An output of some class, within a row or a column.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub class: usize,
    /// Its index along that line: the column within a row, or the row within a column.
    pub place: usize,
}

/// Gives every output the same terms. They are zero outside `window`, and nearly cancel, so that every rounding shows.
fn fill_alike(harness: &mut KernelHarness, window: Range<usize>, random: &mut Random) {
    let Shape { m, n, k } = harness.shape;
    let mut draw = || -> Vec<f64> {
        (0..k).map(|term| if window.contains(&term) { 2.0 * random.unit() - 1.0 } else { 0.0 }).collect()
    };
    let mut a = draw();
    let b = draw();
    let weight = |term: usize| if harness.b.is_some() { b[term] } else { 1.0 };
    // Make the sum nearly zero by adjusting the term with the largest factor from B.
    if window.len() > 1 {
        let pivot = window.max_by(|&x, &y| weight(x).abs().total_cmp(&weight(y).abs())).unwrap_or(0);
        a[pivot] -= (0..k).map(|term| a[term] * weight(term)).sum::<f64>() / weight(pivot);
    }
    harness.fill_rows_of_a(&[a], &vec![0; m]);
    harness.fill_columns_of_b(&[b], &vec![0; n]);
}

/// Repeats the last call, and fails if any output changes. Small shapes are repeated more often.
fn check_deterministic(harness: &mut KernelHarness) -> Result<(), Stop> {
    let Shape { m, n, k } = harness.shape;
    let first = harness.c.bytes().to_vec();
    for _ in 0..if m * n * k < 1 << 24 { 8 } else { 1 } {
        harness.run()?;
        if harness.c.bytes() != first {
            return Err(Stop::Unmatched("it is not deterministic: the same inputs gave different results".into()));
        }
    }
    Ok(())
}

impl Classes {
    /// Calls the kernel on many sets of terms, and sorts its outputs by a hash of their results.
    pub fn find(harness: &mut KernelHarness, random: &mut Random) -> Result<Classes, Stop> {
        let shape @ Shape { m, n, k } = harness.shape;
        let mut hashes = vec![0u64; m * n];
        let mut row_bits = vec![0; n];
        // One fused term among many seldom shows, so most rounds use only a few terms at one end, where a loop's head
        // or tail is peeled.
        let lengths = [k, k, 2, 3, 4, 8, 16, 32, 64, k];
        let rounds = if m * n == 1 { 1 } else { ((1 << 32) / harness.call_cost()).clamp(30, 400) as usize };
        for round in 0..rounds {
            let length = lengths[round % lengths.len()].min(k);
            let start = if round / lengths.len() % 4 == 3 { 0 } else { k - length };
            fill_alike(harness, start..start + length, random);
            harness.run()?;
            if round == 0 {
                check_deterministic(harness)?;
            }
            for (row, hashes) in hashes.chunks_mut(n).enumerate() {
                harness.c.read_row(row, &mut row_bits);
                for (hash, bits) in hashes.iter_mut().zip(&row_bits) {
                    *hash = (*hash ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23);
                }
            }
        }
        let classes = Classes::from_keys(shape, hashes);
        if classes.count() > MAX_CLASSES {
            return Err(Stop::Unmatched(message!(
                "its outputs are computed in {} different ways; check <abi> and <layout>, or run `lastbit audit`",
                classes.count()
            )));
        }
        Ok(classes)
    }

    /// Groups the outputs by their keys, which are given row by row.
    pub fn from_keys(shape: Shape, keys: Vec<u64>) -> Classes {
        struct Tally {
            size: usize,
            first: usize,
        }
        // Neighbouring keys are mostly equal, so look up each run of equal keys once.
        let runs = || keys.chunk_by(|a, b| a == b);
        let mut tallies: HashMap<u64, Tally> = HashMap::new();
        let mut flat = 0;
        for run in runs() {
            tallies.entry(run[0]).or_insert(Tally { size: 0, first: flat }).size += run.len();
            flat += run.len();
        }
        let mut tallies: Vec<Tally> = tallies.into_values().collect();
        tallies.sort_by_key(|tally| (std::cmp::Reverse(tally.size), tally.first));
        let class_of_key: HashMap<u64, u16> =
            tallies.iter().enumerate().map(|(class, tally)| (keys[tally.first], class as u16)).collect();
        let of_output = runs().flat_map(|run| std::iter::repeat_n(class_of_key[&run[0]], run.len())).collect();
        Classes { shape, of_output, first_outputs: tallies.into_iter().map(|tally| tally.first).collect() }
    }

    pub fn count(&self) -> usize {
        self.first_outputs.len()
    }

    /// For each row, or each column, one output of each class that occurs in it.
    pub fn members_by_line(&self, axis: Axis) -> Vec<Vec<Member>> {
        let Shape { m, n, .. } = self.shape;
        let mut lines: Vec<Vec<Member>> = vec![Vec::new(); if axis == Axis::Rows { m } else { n }];
        for (row, classes) in self.of_output.chunks(n).enumerate() {
            for (column, &class) in classes.iter().enumerate() {
                let (line, place) = if axis == Axis::Rows { (row, column) } else { (column, row) };
                if lines[line].iter().all(|member| member.class != usize::from(class)) {
                    lines[line].push(Member { class: class.into(), place });
                }
            }
        }
        lines
    }

    /// Describes one class as (columns, rows) pairs. Each pair groups the rows in which the class has exactly those
    /// columns.
    fn rectangles(&self, class: usize) -> Vec<(Vec<usize>, Vec<usize>)> {
        let n = self.shape.n;
        let mut rectangles: Vec<(Vec<usize>, Vec<usize>)> = Vec::new();
        for (row, classes) in self.of_output.chunks(n).enumerate() {
            let columns: Vec<usize> = (0..n).filter(|&column| usize::from(classes[column]) == class).collect();
            match rectangles.iter_mut().find(|(known, _)| *known == columns) {
                Some((_, rows)) => rows.push(row),
                None => rectangles.extend((!columns.is_empty()).then(|| (columns, vec![row]))),
            }
        }
        rectangles
    }

    /// Adds `orders`, one per class, to `recipe`, with the patches that assign them to their outputs over the range
    /// `k`.
    pub fn add_to(&self, recipe: &mut Recipe, k: RangeInclusive<usize>, orders: &[SumOrder]) {
        // Classes that turned out to have the same order become one.
        let first_alike: Vec<usize> =
            orders.iter().map(|order| orders.iter().position(|other| other == order).unwrap_or(0)).collect();
        let keys = self.of_output.iter().map(|&class| first_alike[usize::from(class)] as u64);
        let merged = Classes::from_keys(self.shape, keys.collect());
        let mut order_indexes = Vec::new();
        for &flat in &merged.first_outputs {
            let order = &orders[usize::from(self.of_output[flat])];
            let known = recipe.orders.iter().position(|known| known == order);
            order_indexes.push(known.unwrap_or(recipe.orders.len()));
            recipe.orders.extend(known.is_none().then(|| order.clone()));
        }
        // The first matching patch wins, so list the smaller classes, then give the largest a patch of all outputs.
        for (class, &order) in order_indexes.iter().enumerate().skip(1) {
            recipe.patches.extend(merged.rectangles(class).into_iter().map(|(columns, rows)| Patch {
                k: k.clone(),
                rows: (rows.len() < self.shape.m).then_some(rows),
                columns: (columns.len() < self.shape.n).then_some(columns),
                order,
            }));
        }
        recipe.patches.push(Patch::all(k, order_indexes[0]));
    }
}

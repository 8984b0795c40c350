//! Which outputs are computed alike. Given the same terms, those agree on any data.

use crate::harness::Stop;
use crate::recipe::{ANY_K, Patch};
use crate::rig::Rig;
use lastbit_float::Random;
use lastbit_targets::Shape;
use std::collections::HashMap;

const MAX_CLASSES: usize = 200;

/// The outputs of one call, sorted by how they are computed. The largest class is first.
#[derive(Clone)]
pub(super) struct Classes {
    pub shape: Shape,
    /// For each output, row by row.
    pub of: Vec<u16>,
    /// Each class's first output.
    pub firsts: Vec<usize>,
}

/// Gives every row of A the terms `a`, and every column of B the terms `b`.
fn set_alike(rig: &mut Rig, a: Vec<f64>, b: Vec<f64>) {
    let Shape { m, n, .. } = rig.shape;
    rig.a.fill_lines(true, &[a], &vec![0; m]);
    rig.b.iter_mut().for_each(|matrix| matrix.fill_lines(false, std::slice::from_ref(&b), &vec![0; n]));
}

pub(super) fn find(rig: &mut Rig, random: &mut Random) -> Result<Classes, Stop> {
    let shape @ Shape { m, n, k } = rig.shape;
    let (mut hashes, mut line) = (vec![0u64; m * n], vec![0; n]);
    // One fused term among many seldom shows, so most rounds keep to the few at one end, where tails are peeled.
    let windows = [k, k, 2, 3, 4, 8, 16, 32, 64, k];
    let rounds = if m * n == 1 { 1 } else { ((1 << 32) / rig.work()).clamp(30, 400) as usize };
    for round in 0..rounds {
        let window = windows[round % windows.len()].min(k);
        let start = if round / windows.len() % 4 == 3 { 0 } else { k - window };
        let mut draw = || {
            (0..k)
                .map(|term| if (start..start + window).contains(&term) { 2.0 * random.unit() - 1.0 } else { 0.0 })
                .collect::<Vec<f64>>()
        };
        let (mut a, b) = (draw(), draw());
        // A sum that nearly cancels shows every rounding on its way.
        let weight = |term: usize| if rig.b.is_some() { b[term] } else { 1.0 };
        let pivot = (start..start + window).max_by(|&x, &y| weight(x).abs().total_cmp(&weight(y).abs())).unwrap_or(0);
        a[pivot] -=
            if window > 1 { (0..k).map(|term| a[term] * weight(term)).sum::<f64>() / weight(pivot) } else { 0.0 };
        set_alike(rig, a, b);
        rig.run()?;
        if round == 0 {
            let first = rig.c.bytes().to_vec();
            for _ in 0..if m * n * k < 1 << 24 { 8 } else { 1 } {
                rig.run()?;
                if rig.c.bytes() != first {
                    return Err(Stop::Refused(
                        "it is not deterministic: the same inputs gave different results".into(),
                    ));
                }
            }
        }
        for (row, hashes) in hashes.chunks_mut(n).enumerate() {
            rig.c.read(row * n, &mut line);
            hashes
                .iter_mut()
                .zip(&line)
                .for_each(|(hash, bits)| *hash = (*hash ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23));
        }
    }
    let classes = Classes::new(shape, hashes);
    if classes.firsts.len() > MAX_CLASSES {
        return Err(Stop::Refused(format!(
            "its outputs are computed in {} different ways; check --abi and --layout, or run `lastbit audit`",
            classes.firsts.len()
        )));
    }
    Ok(classes)
}

impl Classes {
    /// Outputs with equal keys are alike.
    pub fn new(shape: Shape, keys: Vec<u64>) -> Classes {
        let (mut census, mut flat): (HashMap<u64, (usize, usize)>, _) = (HashMap::new(), 0);
        for run in keys.chunk_by(|a, b| a == b) {
            census.entry(run[0]).or_insert((0, flat)).0 += run.len();
            flat += run.len();
        }
        let mut by_size: Vec<(usize, usize)> = census.into_values().collect();
        by_size.sort_by_key(|&(size, first)| (std::cmp::Reverse(size), first));
        let class: HashMap<u64, u16> =
            by_size.iter().enumerate().map(|(class, own)| (keys[own.1], class as u16)).collect();
        let of = keys.chunk_by(|a, b| a == b).flat_map(|run| std::iter::repeat_n(class[&run[0]], run.len())).collect();
        Classes { shape, of, firsts: by_size.into_iter().map(|(_, first)| first).collect() }
    }

    /// For each row, or else each column, the classes in it, each with the place of one of its outputs.
    pub fn by_line(&self, rows: bool) -> Vec<Vec<(usize, usize)>> {
        let mut lines: Vec<Vec<(usize, usize)>> = vec![Vec::new(); if rows { self.shape.m } else { self.shape.n }];
        for (row, classes) in self.of.chunks(self.shape.n).enumerate() {
            for (column, &class) in classes.iter().enumerate() {
                let (line, place) = if rows { (&mut lines[row], column) } else { (&mut lines[column], row) };
                if line.iter().all(|own| own.0 != usize::from(class)) {
                    line.push((class.into(), place));
                }
            }
        }
        lines
    }

    /// Rectangles for the smaller classes, and then the largest for all the rest.
    pub fn patches(&self) -> Vec<Patch> {
        let Shape { m, n, .. } = self.shape;
        let mut patches = Vec::new();
        for class in 1..self.firsts.len() {
            let mut rows_by_columns: Vec<(Vec<usize>, Vec<usize>)> = Vec::new();
            for (row, classes) in self.of.chunks(n).enumerate() {
                let columns: Vec<usize> = (0..n).filter(|&column| usize::from(classes[column]) == class).collect();
                match rows_by_columns.iter_mut().find(|(own, _)| *own == columns) {
                    Some((_, rows)) => rows.push(row),
                    None => rows_by_columns.extend((!columns.is_empty()).then(|| (columns, vec![row]))),
                }
            }
            let patch = |(columns, rows): (Vec<usize>, Vec<usize>)| Patch {
                k: ANY_K,
                rows: (rows.len() < m).then_some(rows),
                columns: (columns.len() < n).then_some(columns),
                order: class,
            };
            patches.extend(rows_by_columns.into_iter().map(patch));
        }
        patches.push(Patch::all(ANY_K, 0));
        patches
    }
}

//! Which outputs are computed alike. Given the same terms, those agree on any data.

use super::Stop;
use crate::recipe::Patch;
use crate::rig::Rig;
use lastbit_float::Random;
use lastbit_targets::Shape;
use std::collections::HashMap;

const MAX_CLASSES: usize = 200;
const SAMPLES: usize = 64;

/// The outputs of one call, sorted by how they are computed. The largest class is first.
pub(super) struct Classes {
    shape: Shape,
    /// For each output, row by row.
    of: Vec<u8>,
    pub count: usize,
}

/// Gives every row of A the terms `a`, and every column of B the terms `b`.
fn set_alike(rig: &mut Rig, a: &[f64], b: &[f64]) {
    rig.a.fill_lines(true, a);
    rig.b.iter_mut().for_each(|matrix| matrix.fill_lines(false, b));
}

pub(super) fn find(rig: &mut Rig, random: &mut Random) -> Result<Classes, Stop> {
    let shape @ Shape { m, n, k } = rig.shape;
    let mut hashes = vec![0u64; m * n];
    // One fused term among many seldom shows, so most rounds keep to the few at one end, where tails are peeled.
    let windows = [k, k, 2, 3, 4, 8, 16, 32, 64, k];
    let rounds = if m * n == 1 { 1 } else { ((1 << 32) / (m * n).saturating_mul(k)).clamp(30, 400) };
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
        set_alike(rig, &a, &b);
        rig.run(0.0)?;
        if round == 0 {
            let first = rig.c.bytes().to_vec();
            for _ in 0..if m * n * k < 1 << 24 { 8 } else { 1 } {
                rig.run(0.0)?;
                if rig.c.bytes() != first {
                    return Err(Stop::Refused(
                        "it is not deterministic: the same inputs gave different results".into(),
                    ));
                }
            }
        }
        for (hash, bytes) in hashes.iter_mut().zip(rig.c.bytes().chunks_exact(rig.c.format.bytes())) {
            *hash = bytes
                .iter()
                .fold(*hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3).rotate_left(23));
        }
    }
    let mut sizes: HashMap<u64, usize> = HashMap::new();
    hashes.chunk_by(|a, b| a == b).for_each(|run| *sizes.entry(run[0]).or_default() += run.len());
    if sizes.len() > MAX_CLASSES {
        return Err(Stop::Refused(format!(
            "its outputs are computed in {} different ways; check --abi and --layout, or run `lastbit audit`",
            sizes.len()
        )));
    }
    let mut order: Vec<u64> = sizes.keys().copied().collect();
    order.sort_by_key(|hash| (std::cmp::Reverse(sizes[hash]), *hash));
    let of = hashes.iter().map(|hash| order.iter().position(|own| own == hash).unwrap_or(0) as u8).collect();
    Ok(Classes { shape, of, count: order.len() })
}

impl Classes {
    /// For each row, the classes in it, each with one of its columns.
    pub fn by_row(&self) -> Vec<Vec<(usize, usize)>> {
        let in_row = |row: &[u8]| {
            (0..self.count)
                .filter_map(|class| Some((class, row.iter().position(|&own| usize::from(own) == class)?)))
                .collect()
        };
        self.of.chunks(self.shape.n).map(in_row).collect()
    }

    /// Some outputs of each class, with that class: its first, its last, and others at random.
    pub fn samples(&self, random: &mut Random) -> Vec<((usize, usize), usize)> {
        let of_class = |class: usize| {
            let mut all: Vec<usize> = (0..self.of.len()).filter(|&flat| usize::from(self.of[flat]) == class).collect();
            let last = all.len() - 1;
            all.swap(1.min(last), last);
            (2..SAMPLES.min(all.len()))
                .for_each(|place| all.swap(place, place + random.below((last + 1 - place) as u64) as usize));
            all.into_iter().take(SAMPLES).map(move |flat| ((flat / self.shape.n, flat % self.shape.n), class))
        };
        (0..self.count).flat_map(of_class).collect()
    }

    /// Rectangles for the smaller classes, and then the largest for all the rest.
    pub fn patches(&self) -> Vec<Patch> {
        let Shape { m, n, .. } = self.shape;
        let mut patches = Vec::new();
        for class in 1..self.count {
            let mut rows_by_columns: Vec<(Vec<usize>, Vec<usize>)> = Vec::new();
            for (row, classes) in self.of.chunks(n).enumerate() {
                let columns: Vec<usize> = (0..n).filter(|&column| usize::from(classes[column]) == class).collect();
                match rows_by_columns.iter_mut().find(|(own, _)| *own == columns) {
                    Some((_, rows)) => rows.push(row),
                    None => rows_by_columns.extend((!columns.is_empty()).then(|| (columns, vec![row]))),
                }
            }
            let patch = |(columns, rows): (Vec<usize>, Vec<usize>)| Patch {
                rows: (rows.len() < m).then_some(rows),
                columns: (columns.len() < n).then_some(columns),
                order: class,
            };
            patches.extend(rows_by_columns.into_iter().map(patch));
        }
        patches.push(Patch { rows: None, columns: None, order: 0 });
        patches
    }
}

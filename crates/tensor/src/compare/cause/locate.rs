//! Finding mismatches that are confined to an edge, a tile or a stride, more closely than chance would explain.

use super::noise::noise_limit;
use super::observations::{LEAST_EVIDENCE, Observations, cause};
use lastbit_schema::Cause;
use std::ops::Range;

/// A pattern is named only if randomly scattered mismatches would show it less often than this.
const CHANCE: f64 = 1e-4;
/// A period that is a power of two up to this is found even when several offsets in each period are wrong.
const MAX_PERIOD: usize = 64;

/// Where the mismatches lie along one dimension.
#[derive(Clone, Copy)]
struct Extent {
    /// The index of the first one seen.
    first: usize,
    low: usize,
    high: usize,
    /// The greatest common divisor of the distances between them.
    stride: usize,
    /// One bit for each index modulo [`MAX_PERIOD`], which is set if a mismatch has that index.
    residues: u64,
    /// A lower bound on the number of different indexes.
    distinct: i32,
}

/// Mismatches only at indexes that are one of `offsets` modulo `period`.
struct Periodic {
    period: usize,
    offsets: Vec<usize>,
}

impl Periodic {
    /// The fraction of all indexes that fit it.
    fn coverage(&self) -> f64 {
        self.offsets.len() as f64 / self.period as f64
    }
}

impl Extent {
    fn new(index: usize) -> Extent {
        Extent { first: index, low: index, high: index, stride: 0, residues: 1 << (index % MAX_PERIOD), distinct: 1 }
    }

    fn include(&mut self, index: usize) {
        self.distinct = self.distinct.saturating_add(i32::from(index < self.low || index > self.high));
        self.low = self.low.min(index);
        self.high = self.high.max(index);
        self.residues |= 1 << (index % MAX_PERIOD);
        // Euclid's algorithm.
        let mut other = index.abs_diff(self.first);
        while other != 0 && self.stride != 1 {
            (self.stride, other) = (other, self.stride % other);
        }
    }

    /// The periodic pattern that covers the fewest indexes, among those that are unlikely to be chance.
    fn periodic(&self) -> Option<Periodic> {
        let with_period = |period: usize| {
            let is_wrong =
                |offset: &usize| (*offset..MAX_PERIOD).step_by(period).any(|bit| self.residues >> bit & 1 == 1);
            Periodic { period, offsets: (0..period).filter(is_wrong).collect() }
        };
        let powers_of_two = (1..=MAX_PERIOD.ilog2()).map(|power| with_period(1 << power));
        let one_offset =
            (self.stride > 1).then(|| Periodic { period: self.stride, offsets: vec![self.first % self.stride] });
        let is_significant = |pattern: &Periodic| {
            // The offsets were taken from the mismatches themselves, so any other set of the same size would have been
            // reported too. The chance is multiplied by the number of such sets.
            let choices: f64 =
                (0..pattern.offsets.len()).map(|taken| (pattern.period - taken) as f64 / (taken + 1) as f64).product();
            let chance = choices * pattern.coverage().powi(self.distinct - 1);
            let spans_three_periods = (self.high - self.low) / 3 >= pattern.period;
            pattern.coverage() <= 0.5 && spans_three_periods && chance < CHANCE
        };
        let significant = one_offset.into_iter().chain(powers_of_two).filter(is_significant);
        significant.min_by(|a, b| a.coverage().total_cmp(&b.coverage()))
    }
}

/// Looks for a pattern in all the mismatches. If there is none, it looks in the large ones alone, since a tight
/// tolerance may have mixed them with noise.
pub(super) fn confined(seen: &Observations) -> Option<Cause> {
    let found = seen.found;
    if found.mismatched < LEAST_EVIDENCE {
        return None;
    }
    let pattern = |noise: Option<f64>| {
        let mismatches = Mismatches::find(seen, noise)?;
        mismatches.in_a_box().or_else(|| mismatches.along_the_edges()).or_else(|| mismatches.at_a_stride())
    };
    let leaves_room_for_a_pattern = found.mismatched * 4 <= found.elements * 3;
    if leaves_room_for_a_pattern && let Some(cause) = pattern(None) {
        return Some(cause);
    }
    let noise = noise_limit(seen.comparator.format?);
    if found.special > 0 || found.max_scaled > 8.0 * noise { pattern(Some(noise)) } else { None }
}

/// Where some mismatches lie.
struct Mismatches<'a> {
    shape: &'a [usize],
    count: u64,
    /// Whether small ones were left out.
    only_large: bool,
    /// One for each dimension.
    extents: Vec<Extent>,
    /// Their extent in the flat index.
    flat: Extent,
    /// The largest distance from any mismatch to the last row or the last column, whichever is nearer.
    from_far_edges: usize,
    /// The largest distance from any mismatch to the nearest of the four edges.
    from_any_edge: usize,
}

/// The last two dimensions, or the only one.
fn matrix_axes(shape: &[usize]) -> Range<usize> {
    shape.len().saturating_sub(2)..shape.len()
}

impl<'a> Mismatches<'a> {
    /// Finds where the mismatches lie. Differences up to `noise`, as a fraction of the values' size, are left out.
    /// `None` if the mismatches are too few or too many to show a pattern.
    fn find(seen: &Observations<'a>, noise: Option<f64>) -> Option<Mismatches<'a>> {
        let Observations { pair, comparator, sample, found } = *seen;
        let shape = pair.expected.shape();
        let mut mismatches = Mismatches {
            shape,
            count: 0,
            only_large: false,
            extents: Vec::new(),
            flat: Extent::new(0),
            from_far_edges: 0,
            from_any_edge: 0,
        };
        let mut visited = 0;
        let mut index = vec![0; shape.len()];
        pair.all_chunks(|chunk| {
            let len = if comparator.may_mismatch(pair.level, chunk) { chunk.actual.len() } else { 0 };
            for offset in 0..len {
                let diff = comparator.measure(chunk, offset);
                let size = chunk.expected[offset].abs() + sample.typical;
                let is_noise = !diff.special && noise.is_some_and(|noise| diff.difference.abs() <= noise * size);
                visited += u64::from(diff.mismatched);
                if diff.mismatched && !is_noise {
                    mismatches.include(chunk.start + offset, &mut index);
                }
            }
            // Stop after the last mismatch, or once they are over half of the elements, which no pattern covers.
            visited < found.mismatched && mismatches.count * 2 <= found.elements
        });
        let count = mismatches.count;
        if count < LEAST_EVIDENCE || visited != found.mismatched {
            return None;
        }
        // Elements that are zero on both sides, such as padding, could not have shown a fault. So a pattern counts only
        // if at least a fifth of the other elements are right.
        let mut nonzero = 0;
        let nearly_all_nonzero_are_wrong = pair.all(|actual, expected| {
            nonzero += u64::from(actual != 0.0 || expected != 0.0);
            nonzero < count + count / 4
        });
        (!nearly_all_nonzero_are_wrong).then_some(Mismatches { only_large: count < visited, ..mismatches })
    }

    /// Adds the mismatch at this flat index. `index` is scratch space, with one place for each dimension.
    fn include(&mut self, flat: usize, index: &mut [usize]) {
        let shape = self.shape;
        let mut outer = flat;
        for axis in (0..shape.len()).rev() {
            index[axis] = outer % shape[axis];
            outer /= shape[axis];
        }
        if self.count == 0 {
            self.extents = index.iter().copied().map(Extent::new).collect();
            self.flat = Extent::new(flat);
        }
        self.count += 1;
        self.flat.include(flat);
        self.extents.iter_mut().zip(&*index).for_each(|(extent, &index)| extent.include(index));
        let nearest = |distance: &dyn Fn(usize) -> usize| {
            matrix_axes(shape).filter(|&axis| shape[axis] > 1).map(distance).min().unwrap_or(usize::MAX - 1)
        };
        let from_end = |axis: usize| shape[axis] - 1 - index[axis];
        self.from_far_edges = self.from_far_edges.max(nearest(&from_end));
        self.from_any_edge = self.from_any_edge.max(nearest(&|axis| index[axis].min(from_end(axis))));
    }

    /// Such as `all 12 large mismatches`.
    fn description(&self) -> String {
        format!("all {} {}mismatches", self.count, if self.only_large { "large " } else { "" })
    }

    fn axis_name(&self, axis: usize) -> String {
        match (self.shape.len(), axis) {
            (1, _) => "element".into(),
            (2, 0) => "row".into(),
            (2, 1) => "column".into(),
            _ => format!("dimension {axis}'s index"),
        }
    }

    /// Whether the mismatches are unlikely to have all fallen by chance in a region that covers this fraction of the
    /// tensor. The region was drawn around them, so the `defining` ones that set its bounds are not counted as
    /// evidence.
    fn is_significant(&self, coverage: f64, defining: u64) -> bool {
        coverage <= 0.5 && coverage.powf(self.count.saturating_sub(defining) as f64) < CHANCE
    }

    /// The name and the pattern of the last dimension along which the mismatches are periodic.
    fn periodic_axis(&self) -> Option<(String, Periodic)> {
        (0..self.shape.len()).rev().find_map(|axis| Some((self.axis_name(axis), self.extents[axis].periodic()?)))
    }

    /// Tests whether the mismatches all lie within a narrow range of indexes, in one or more dimensions.
    fn in_a_box(&self) -> Option<Cause> {
        let Mismatches { shape, ref extents, .. } = *self;
        let coverage_along = |axis: usize| (extents[axis].high - extents[axis].low + 1) as f64 / shape[axis] as f64;
        let narrow_axes: Vec<usize> = (0..shape.len()).filter(|&axis| coverage_along(axis) <= 0.75).collect();
        let coverage: f64 = narrow_axes.iter().map(|&axis| coverage_along(axis)).product();
        let is_half_full = self.count as f64 >= 0.5 * coverage * shape.iter().product::<usize>() as f64;
        let is_better_seen_as_stride = coverage >= 0.25 && self.periodic_axis().is_some();
        if !self.is_significant(coverage, if is_half_full { 0 } else { 2 }) || is_better_seen_as_stride {
            return None;
        }
        let range = |&axis: &usize| match extents[axis] {
            Extent { low, high, .. } if low == high => format!("{} {low}", self.axis_name(axis)),
            Extent { low, high, .. } => format!("{} {low} to {high}", self.axis_name(axis)),
        };
        let ranges: Vec<String> = narrow_axes.iter().map(range).collect();
        let evidence = format!("{} are within {}", self.description(), ranges.join(" and "));
        Some(match narrow_axes[..] {
            [axis] if extents[axis].low == 0 || extents[axis].high + 1 == shape[axis] => {
                cause("edge", "errors confined to an edge", evidence)
            }
            _ => cause("tile", "errors confined to a tile", evidence),
        })
    }

    /// Tests whether the mismatches all lie in the last few rows or columns, or else in a frame around the matrix.
    fn along_the_edges(&self) -> Option<Cause> {
        let shape = self.shape;
        let within = |depth: usize, edges_per_axis: usize, which: &str| {
            let interior = |axis: usize| match shape[axis] {
                1 => 1.0,
                size => size.saturating_sub(depth.saturating_mul(edges_per_axis)) as f64 / size as f64,
            };
            let coverage = 1.0 - matrix_axes(shape).map(interior).product::<f64>();
            self.is_significant(coverage, 1).then(|| {
                let lines = if shape.len() == 1 { "elements" } else { "rows or columns" };
                let evidence = format!("{} are in {which} {depth} {lines}", self.description());
                cause("edge", "errors confined to the edges", evidence)
            })
        };
        within(self.from_far_edges + 1, 1, "the last")
            .or_else(|| within(self.from_any_edge + 1, 2, "the first or last"))
    }

    fn at_a_stride(&self) -> Option<Cause> {
        let (name, Periodic { period, offsets }) =
            self.periodic_axis().or_else(|| Some(("flat index".into(), self.flat.periodic()?)))?;
        let offsets: Vec<String> = offsets.iter().map(usize::to_string).collect();
        let evidence = format!("in {}, the {name} is {} modulo {period}", self.description(), offsets.join(" or "));
        Some(cause("stride", "errors confined to a stride", evidence))
    }
}

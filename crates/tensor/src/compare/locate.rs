//! Mismatches that keep to an edge, a tile or a stride, more than chance would have it.

use super::cause::{Case, Cause, LEAST_EVIDENCE, cause, noise_limit};

/// A pattern is named only if scattered mismatches would show it less often than this.
const CHANCE: f64 = 1e-4;
/// Strides that are powers of two up to this are also found when several places in each are wrong.
const PERIOD: usize = 64;

/// Where the mismatches are along one dimension.
#[derive(Clone, Copy)]
struct Extent {
    first: usize,
    low: usize,
    high: usize,
    /// The greatest common divisor of the distances between them.
    stride: usize,
    /// A bit for each index modulo `PERIOD`.
    residues: u64,
    /// No more than the number of different indexes.
    distinct: i32,
}

impl Extent {
    fn new(index: usize) -> Extent {
        Extent { first: index, low: index, high: index, stride: 0, residues: 1 << (index % PERIOD), distinct: 1 }
    }

    fn include(&mut self, index: usize) {
        self.distinct = self.distinct.saturating_add(i32::from(index < self.low || index > self.high));
        (self.low, self.high) = (self.low.min(index), self.high.max(index));
        self.residues |= 1 << (index % PERIOD);
        let mut other = index.abs_diff(self.first);
        while other != 0 && self.stride != 1 {
            (self.stride, other) = (other, self.stride % other);
        }
    }

    /// A period, and the places within it that are wrong.
    fn period(&self) -> Option<(usize, Vec<usize>)> {
        let places = |period: usize| {
            (0..period)
                .filter(|place| (*place..PERIOD).step_by(period).any(|bit| self.residues >> bit & 1 == 1))
                .collect()
        };
        let powers = (1..=PERIOD.ilog2()).map(|power| (1 << power, places(1 << power)));
        let single = (self.stride > 1).then(|| (self.stride, vec![self.first % self.stride]));
        let share = |(period, places): &(usize, Vec<usize>)| places.len() as f64 / *period as f64;
        // The places and the period were both read off the mismatches, so any other choice of as many would do.
        let is_telling = |found: &(usize, Vec<usize>)| {
            let choices: f64 = (0..found.1.len()).map(|taken| (found.0 - taken) as f64 / (taken + 1) as f64).product();
            let chance = choices * share(found).powi(self.distinct - 1);
            share(found) <= 0.5 && (self.high - self.low) / 3 >= found.0 && chance < CHANCE
        };
        single.into_iter().chain(powers).filter(is_telling).min_by(|a, b| share(a).total_cmp(&share(b)))
    }
}

fn dimension_name(axis: usize, dimensions: usize) -> String {
    match (dimensions, axis) {
        (1, _) => "element".into(),
        (2, 0) => "row".into(),
        (2, 1) => "column".into(),
        _ => format!("dimension {axis}'s index"),
    }
}

/// Looks at all the mismatches, and then at the large ones, which a tight tolerance may have mixed with noise.
pub(super) fn confined(case: &Case) -> Option<Cause> {
    (case.found.mismatched >= LEAST_EVIDENCE).then_some(())?;
    let is_few = case.found.mismatched * 4 <= case.found.elements * 3;
    is_few.then(|| among(case, None)).flatten().or_else(|| {
        let noise = noise_limit(case.gauge.format?);
        (case.found.special > 0 || case.found.max_scaled > 8.0 * noise).then(|| among(case, Some(noise)))?
    })
}

/// `noise` is the largest difference to leave out, as a share of the values' size.
fn among(case: &Case, noise: Option<f64>) -> Option<Cause> {
    let (tensor, shape) = (case.pair.expected, case.pair.expected.shape());
    let (mut extents, mut flat, mut count) = (Vec::new(), Extent::new(0), 0);
    let plane = shape.len().saturating_sub(2)..shape.len();
    // The farthest that any mismatch is from the border of the last two dimensions, and from their far ends.
    let (mut from_border, mut from_ends, mut seen) = (0, 0, 0);
    let mut index = vec![0; shape.len()];
    case.pair.all_chunks(|chunk| {
        let differs = case.gauge.may_mismatch(case.pair.level, chunk);
        for offset in (0..chunk.actual.len()).filter(|_| differs) {
            let (measure, size) =
                (case.gauge.measure(chunk, offset), chunk.expected[offset].abs() + case.sample.typical);
            seen += u64::from(measure.mismatched);
            if !measure.mismatched
                || (!measure.special && noise.is_some_and(|noise| measure.difference.abs() <= noise * size))
            {
                continue;
            }
            let mut rest = chunk.start + offset;
            if count == 0 {
                (extents, flat) = (tensor.index(rest).into_iter().map(Extent::new).collect(), Extent::new(rest));
            }
            flat.include(rest);
            for axis in (0..shape.len()).rev() {
                (index[axis], rest) = (rest % shape[axis], rest / shape[axis]);
                extents[axis].include(index[axis]);
            }
            let nearest = |distance: &dyn Fn(usize) -> usize| {
                plane.clone().filter(|&axis| shape[axis] > 1).map(distance).min().unwrap_or(usize::MAX - 1)
            };
            from_ends = from_ends.max(nearest(&|axis| shape[axis] - 1 - index[axis]));
            from_border = from_border.max(nearest(&|axis| index[axis].min(shape[axis] - 1 - index[axis])));
            count += 1;
        }
        // No pattern holds more than half of the elements.
        seen < case.found.mismatched && count * 2 <= case.found.elements
    });
    (count >= LEAST_EVIDENCE && seen == case.found.mismatched).then_some(())?;
    // Where both sides are zero, as in padding, no fault could have shown. So enough other values must be right.
    let mut nonzero = 0;
    let is_all_wrong = case.pair.all(|actual, expected| {
        nonzero += u64::from(actual != 0.0 || expected != 0.0);
        nonzero < count + count / 4
    });
    (!is_all_wrong).then_some(())?;
    let all = format!("all {count} {}mismatches", if count < seen { "large " } else { "" });

    // A region is drawn around the mismatches, so the few that define it are no evidence for it.
    let is_telling =
        |share: f64, defining: u64| share <= 0.5 && share.powf(count.saturating_sub(defining) as f64) < CHANCE;
    let name = |axis: usize| dimension_name(axis, shape.len());
    let share_of = |axis: usize| (extents[axis].high - extents[axis].low + 1) as f64 / shape[axis] as f64;
    let narrow: Vec<usize> = (0..shape.len()).filter(|&axis| share_of(axis) <= 0.75).collect();
    let is_full = |share: f64| count as f64 >= 0.5 * share * case.found.elements as f64;
    let periodic = (0..shape.len()).rev().find_map(|axis| Some((name(axis), extents[axis].period()?)));
    let box_share: f64 = narrow.iter().map(|&axis| share_of(axis)).product();
    if is_telling(box_share, if is_full(box_share) { 0 } else { 2 }) && (periodic.is_none() || box_share < 0.25) {
        let span = |&axis: &usize| match extents[axis] {
            Extent { low, high, .. } if low == high => format!("{} {low}", name(axis)),
            Extent { low, high, .. } => format!("{} {low} to {high}", name(axis)),
        };
        let evidence = format!("{all} are within {}", narrow.iter().map(span).collect::<Vec<_>>().join(" and "));
        return match narrow[..] {
            [axis] if extents[axis].low == 0 || extents[axis].high + 1 == shape[axis] => {
                cause("edge", "errors confined to an edge", evidence)
            }
            _ => cause("tile", "errors confined to a tile", evidence),
        };
    }
    for (depth, sides, words) in [(from_ends + 1, 1, "the last"), (from_border + 1, 2, "the first or last")] {
        let inner = |axis: usize| {
            if shape[axis] == 1 {
                1.0
            } else {
                shape[axis].saturating_sub(depth.saturating_mul(sides)) as f64 / shape[axis] as f64
            }
        };
        if is_telling(1.0 - plane.clone().map(inner).product::<f64>(), 1) {
            let lines = if shape.len() == 1 { "elements" } else { "rows or columns" };
            return cause("edge", "errors confined to the edges", format!("{all} are in {words} {depth} {lines}"));
        }
    }
    let (name, (period, places)) = periodic.or_else(|| Some(("flat index".into(), flat.period()?)))?;
    let places: Vec<String> = places.iter().map(usize::to_string).collect();
    cause(
        "stride",
        "errors confined to a stride",
        format!("in {all}, the {name} is {} modulo {period}", places.join(" or ")),
    )
}

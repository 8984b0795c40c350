//! The one pass that every comparison makes.
//!
//! A vector loop counts, and only notes whether a chunk holds a new extreme. The few that do are gone over again.

use super::Comparison;
use super::gauge::{Gauge, Measure};
use super::map::{Mapper, Mark};
use super::rms::Squares;
use super::walk::{CHUNK, Chunk, Pair};
use lastbit_float::simd::prefetch;
use lastbit_float::{pow2, vectorised};

/// The upper edges of the histogram of steps.
pub const STEP_EDGES: [u32; 7] = [0, 1, 2, 4, 16, 256, 65536];
const MISMATCHES_SHOWN: usize = 5;
/// Covers the roundings between a quotient and the product that is compared in its place.
const SLACK: f64 = 1.0 + pow2(-50);

/// The largest of something, and the first element that has it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Extreme<T> {
    pub value: T,
    /// None while it is 0.
    pub index: Option<usize>,
}

impl<T: PartialOrd> Extreme<T> {
    fn offer(&mut self, value: T, index: usize) {
        if value > self.value {
            *self = Extreme { value, index: Some(index) };
        }
    }
}

/// What an element must exceed to change an extreme.
#[derive(Clone, Copy)]
struct Records {
    abs: f64,
    rel: f64,
    rel_away: f64,
    scaled: f64,
    atol: f64,
    steps: u64,
    rtol: f64,
    near_zero: f64,
    typical: f64,
}

impl Records {
    #[inline(always)]
    fn are_broken(&self, distance: f64, size: f64, steps: u64) -> bool {
        (distance > self.abs)
            | (steps > self.steps)
            | (distance > self.rel * size)
            | ((distance > self.rel_away * size) & (size >= self.near_zero))
            | (distance > self.scaled * (size + self.typical))
            | (distance * SLACK - self.rtol * size > self.atol)
    }
}

/// How many of some elements are of each sort.
#[derive(Default)]
struct Counts {
    identical: u64,
    mismatched: u64,
    special: u64,
    records: u64,
    above: u64,
    below: u64,
    inward: u64,
    vanished: u64,
}

#[repr(align(64))]
struct Columns {
    differences: [f64; CHUNK],
    marks: [Mark; CHUNK],
}

/// Measures a chunk. It asks for the bytes of a later one as it goes, so that memory and arithmetic overlap.
#[inline(always)]
fn fill(
    columns: &mut Columns,
    chunk: &Chunk,
    records: Records,
    measure: impl Fn(usize, f64, f64) -> Measure,
) -> Counts {
    const STRETCH: usize = 128;
    let mut counts = Counts::default();
    let sizes = chunk.raw.map(|raw| raw.len() / chunk.actual.len());
    let values = chunk.actual.chunks(STRETCH).zip(chunk.expected.chunks(STRETCH));
    let outputs = columns.differences.chunks_mut(STRETCH).zip(columns.marks.chunks_mut(STRETCH));
    for (start, ((actual, expected), (differences, marks))) in (0..).step_by(STRETCH).zip(values.zip(outputs)) {
        for (raw, size) in chunk.raw.into_iter().zip(sizes) {
            prefetch(raw.as_ptr().wrapping_add((start + 2 * CHUNK) * size), STRETCH * size);
        }
        let len = actual.len().min(expected.len()).min(differences.len()).min(marks.len());
        for index in 0..len {
            let (actual, expected) = (actual[index], expected[index]);
            let own @ Measure { identical, special, mismatched, difference, steps } =
                measure(start + index, actual, expected);
            (differences[index], marks[index]) = (difference, Mark::new(own));
            counts.identical += u64::from(identical);
            counts.mismatched += u64::from(mismatched);
            counts.special += u64::from(special);
            counts.records += u64::from(records.are_broken(difference.abs(), expected.abs(), steps));
            counts.above += u64::from(difference > 0.0);
            counts.below += u64::from(difference < 0.0);
            counts.inward += u64::from((actual.abs() < expected.abs()) & (difference != 0.0));
            counts.vanished += u64::from((actual == 0.0) != (expected == 0.0));
        }
    }
    counts
}

/// The sum of the differences and of their squares, each difference times `scale`.
#[inline(always)]
fn sums(differences: &[f64], scale: f64) -> (f64, f64) {
    const LANES: usize = 32;
    let (mut sums, mut squares) = ([0.0; LANES], [0.0; LANES]);
    let (groups, rest) = differences.as_chunks::<LANES>();
    let mut add = |group: &[f64]| {
        for (lane, difference) in group.iter().enumerate() {
            sums[lane] += difference * scale;
            squares[lane] += (difference * scale) * (difference * scale);
        }
    };
    groups.iter().for_each(|group| add(group));
    add(rest);
    (sums.iter().sum(), squares.iter().sum())
}

impl Comparison {
    fn records(&self, rtol: f64, typical: f64) -> Records {
        Records {
            abs: self.max_abs.value,
            rel: self.max_rel.value * SLACK,
            rel_away: self.max_rel_away_from_zero * SLACK,
            scaled: self.max_scaled * SLACK,
            atol: self.needed_atol,
            steps: self.max_steps.value,
            rtol,
            near_zero: self.near_zero,
            typical,
        }
    }

    fn note(&mut self, index: usize, measure: Measure, size: f64, records: &Records) {
        if measure.mismatched && self.mismatches.len() < MISMATCHES_SHOWN {
            self.mismatches.push(index);
        }
        self.first_special = self.first_special.or(measure.special.then_some(index));
        let distance = measure.difference.abs();
        if !records.are_broken(distance, size, measure.steps) {
            return;
        }
        self.max_abs.offer(distance, index);
        self.max_rel.offer(distance / size, index);
        self.max_steps.offer(measure.steps, index);
        self.max_rel_away_from_zero =
            self.max_rel_away_from_zero.max(if size >= self.near_zero { distance / size } else { 0.0 });
        self.max_scaled = self.max_scaled.max(distance / (size + records.typical));
        self.needed_atol = self.needed_atol.max(distance * SLACK - records.rtol * size);
    }
}

/// Also settles the gauge: at the end, or as soon as a verdict depends on the expected values' RMS.
pub(super) fn scan(pair: &Pair, gauge: &mut Gauge, typical: f64) -> Comparison {
    let mut found = Comparison {
        step_format: gauge.format,
        elements: pair.expected.len() as u64,
        near_zero: typical / 10.0,
        ..Comparison::default()
    };
    let mut columns = Box::new(Columns { differences: [0.0; CHUNK], marks: [Mark::default(); CHUNK] });
    let mut mapper = Mapper::new(pair.expected.shape(), pair.expected.len());
    let (mut expected_squares, total) = (Squares::default(), pair.expected.len());
    let (level, same_type) = (pair.level, pair.actual.element == pair.expected.element);
    // The sums are kept in units of a power of two near the largest difference, so that squares stay in range.
    let (mut sum, mut squares, mut scale) = (0.0, 0.0, pow2(1000));
    let mut beyond = [0u64; STEP_EDGES.len()];
    pair.all_chunks(|chunk| {
        let (len, records) = (chunk.actual.len(), found.records(gauge.limits.rtol, typical));
        if !gauge.is_settled() {
            expected_squares.add(level, chunk.expected);
            if expected_squares.reaches_one(total) {
                gauge.settle(1.0);
            }
        }
        if gauge.goes_by_bytes() && chunk.raw[0] == chunk.raw[1] {
            found.identical += len as u64;
            return true;
        }
        let counts = loop {
            let (limits, into) = (gauge.limits, &mut *columns);
            macro_rules! fill_floats {
                ($limits:expr) => {
                    vectorised!(
                        level,
                        fill(
                            into,
                            chunk,
                            records,
                            #[inline(always)]
                            |_, actual, expected| $limits.measure(actual, expected)
                        )
                    )
                };
            }
            let counts = match gauge.format.filter(|_| gauge.is_uniform()) {
                Some(_) if same_type => fill_floats!(limits.for_one_format()),
                Some(_) => fill_floats!(limits),
                None => fill(into, chunk, records, |index, _, _| gauge.measure(chunk, index)),
            };
            if gauge.is_settled() || counts.mismatched == counts.special {
                break counts;
            }
            gauge.settle(expected_squares.add_rest(pair.expected, chunk.start + len, level).rms(total));
        };
        let is_listing = counts.mismatched > 0 && found.mismatches.len() < MISMATCHES_SHOWN;
        if counts.records > 0 || is_listing || (counts.special > 0 && found.special == 0) {
            for (index, expected) in chunk.expected.iter().enumerate() {
                found.note(chunk.start + index, gauge.measure(chunk, index), expected.abs(), &records);
            }
            let fitting = pow2(-(found.max_abs.value.log2().clamp(-1000.0, 1000.0) as i32));
            (sum, squares, scale) = (sum * (fitting / scale), squares * (fitting / scale) * (fitting / scale), fitting);
        }
        found.identical += counts.identical;
        found.mismatched += counts.mismatched;
        found.special += counts.special;
        found.above += counts.above;
        found.below += counts.below;
        found.inward += counts.inward;
        found.vanished += counts.vanished;
        let (marks, differences) = (&columns.marks[..len], &columns.differences[..len]);
        mapper.add(level, chunk.start, marks);
        for (total, edge) in beyond.iter_mut().zip(STEP_EDGES) {
            match vectorised!(level, marks.iter().map(|mark| u32::from(mark.steps() > edge)).sum::<u32>()) {
                0 => break,
                more => *total += u64::from(more),
            }
        }
        let (own_sum, own_squares) = vectorised!(level, sums(differences, scale));
        (sum, squares) = (sum + own_sum, squares + own_squares);
        true
    });
    gauge.settle(expected_squares.rms(total));
    (found.tolerance, found.tolerance_source) = (gauge.tolerance, gauge.source.clone());
    let measured = found.elements - found.special;
    for (bin, count) in found.histogram.iter_mut().enumerate() {
        *count = bin.checked_sub(1).map_or(measured, |lower| beyond[lower]) - beyond.get(bin).unwrap_or(&0);
    }
    found.grid = mapper.finish();
    found.bias = sum / measured.max(1) as f64 / scale;
    found.rms = (squares / measured.max(1) as f64).sqrt() / scale;
    found
}

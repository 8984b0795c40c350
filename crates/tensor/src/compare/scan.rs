//! The one pass that every comparison makes.
//!
//! A vector loop counts, and only notes whether a chunk holds a new extreme. The few that do are gone over again.

use super::Comparison;
use super::gauge::{Gauge, Measure};
use super::walk::{CHUNK, Chunk, Pair};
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

/// The bits of what is known of each element, for counting.
const IDENTICAL: u32 = 1;
const MISMATCHED: u32 = 2;
const SPECIAL: u32 = 4;
const RECORD: u32 = 8;
const ABOVE: u32 = 16;
const BELOW: u32 = 32;
const INWARD: u32 = 64;

#[repr(align(64))]
struct Columns {
    differences: [f64; CHUNK],
    steps: [u32; CHUNK],
    flags: [u8; CHUNK],
}

#[inline(always)]
fn fill(columns: &mut Columns, actual: &[f64], expected: &[f64], records: Records, measure: impl Fn(usize) -> Measure) {
    let len = actual.len().min(CHUNK);
    let (actual, expected) = (&actual[..len], &expected[..len]);
    for index in 0..len {
        let (Measure { identical, special, mismatched, difference, steps }, size) =
            (measure(index), expected[index].abs());
        let flag = |condition: bool, bit: u32| if condition { bit as u8 } else { 0 };
        columns.differences[index] = difference;
        columns.steps[index] = steps.min(u32::MAX.into()) as u32;
        columns.flags[index] = flag(identical, IDENTICAL)
            | flag(mismatched, MISMATCHED)
            | flag(special, SPECIAL)
            | flag(records.are_broken(difference.abs(), size, steps), RECORD)
            | flag(difference > 0.0, ABOVE)
            | flag(difference < 0.0, BELOW)
            | flag((actual[index].abs() < size) & (difference != 0.0), INWARD);
    }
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

    fn raise_extremes(&mut self, index: usize, measure: Measure, size: f64, records: &Records) {
        let distance = measure.difference.abs();
        self.max_abs.offer(distance, index);
        self.max_rel.offer(distance / size, index);
        self.max_steps.offer(measure.steps, index);
        self.max_rel_away_from_zero =
            self.max_rel_away_from_zero.max(if size >= self.near_zero { distance / size } else { 0.0 });
        self.max_scaled = self.max_scaled.max(distance / (size + records.typical));
        self.needed_atol = self.needed_atol.max(distance * SLACK - records.rtol * size);
    }
}

pub(super) fn scan(pair: &Pair, gauge: &Gauge, typical: f64) -> Comparison {
    let mut found = Comparison {
        tolerance: gauge.tolerance,
        tolerance_source: gauge.source.clone(),
        step_format: gauge.format,
        elements: pair.expected.len() as u64,
        near_zero: typical / 10.0,
        ..Comparison::default()
    };
    let mut columns = Box::new(Columns { differences: [0.0; CHUNK], steps: [0; CHUNK], flags: [0; CHUNK] });
    let (level, limits, same_type) = (pair.level, gauge.limits, pair.actual.element == pair.expected.element);
    // The sums are kept in units of a power of two near the largest difference, so that squares stay in range.
    let (mut sum, mut squares, mut scale) = (0.0, 0.0, pow2(1000));
    let mut beyond = [0u64; STEP_EDGES.len()];
    pair.all_chunks(|chunk| {
        let &Chunk { start, actual, expected, raw } = chunk;
        let (len, records, into) = (actual.len(), found.records(limits.rtol, typical), &mut *columns);
        if same_type && raw[0] == raw[1] {
            found.identical += len as u64;
            return true;
        } else if gauge.format.is_some() {
            let expected = &expected[..len];
            vectorised!(
                level,
                fill(
                    into,
                    actual,
                    expected,
                    records,
                    #[inline(always)]
                    |index| limits.measure(actual[index], expected[index])
                )
            );
        } else {
            fill(into, actual, expected, records, |index| gauge.measure(chunk, index));
        }
        let (flags, steps, differences) = (&columns.flags[..len], &columns.steps[..len], &columns.differences[..len]);
        let count = |bit: u32| {
            u64::from(vectorised!(level, flags.iter().map(|&flags| u16::from(flags & bit as u8 != 0)).sum::<u16>()))
        };
        let with = |bit: u32| (0..len).filter(move |&index| flags[index] & bit as u8 != 0);
        if count(RECORD) > 0 {
            with(RECORD).for_each(|index| {
                found.raise_extremes(start + index, gauge.measure(chunk, index), expected[index].abs(), &records)
            });
            let fitting = pow2(-(found.max_abs.value.log2().clamp(-1000.0, 1000.0) as i32));
            (sum, squares, scale) = (sum * (fitting / scale), squares * (fitting / scale) * (fitting / scale), fitting);
        }
        let mismatched = count(MISMATCHED);
        if mismatched > 0 {
            let room = MISMATCHES_SHOWN - found.mismatches.len();
            found.mismatches.extend(with(MISMATCHED).take(room).map(|index| start + index));
            found.special += count(SPECIAL);
            if found.special > 0 && found.first_special.is_none() {
                found.first_special = with(SPECIAL).next().map(|index| start + index);
            }
        }
        found.mismatched += mismatched;
        for (total, bit) in [
            (&mut found.identical, IDENTICAL),
            (&mut found.above, ABOVE),
            (&mut found.below, BELOW),
            (&mut found.inward, INWARD),
        ] {
            *total += count(bit);
        }
        for (total, edge) in beyond.iter_mut().zip(STEP_EDGES) {
            match vectorised!(level, steps.iter().map(|&steps| u32::from(steps > edge)).sum::<u32>()) {
                0 => break,
                more => *total += u64::from(more),
            }
        }
        let (own_sum, own_squares) = vectorised!(level, sums(differences, scale));
        (sum, squares) = (sum + own_sum, squares + own_squares);
        true
    });
    let measured = found.elements - found.special;
    for (bin, count) in found.histogram.iter_mut().enumerate() {
        *count = bin.checked_sub(1).map_or(measured, |lower| beyond[lower]) - beyond.get(bin).unwrap_or(&0);
    }
    found.bias = sum / measured.max(1) as f64 / scale;
    found.rms = (squares / measured.max(1) as f64).sqrt() / scale;
    found
}

//! The one pass over the elements that every comparison makes.
//!
//! A vector loop counts each chunk's elements by kind, and only notes whether any of them sets a new maximum. The few
//! chunks where one does are gone over again, element by element, to find it.

use super::chunks::{ArrayPair, CHUNK, Chunk};
use super::comparator::Comparator;
use super::comparison::{Comparison, STEP_EDGES};
use super::grid::{GridBuilder, Severity};
use super::rms::SumOfSquares;
use super::tolerance::ElementDiff;
use lastbit_float::simd::{Level, prefetch};
use lastbit_float::{pow2, vectorised};

/// How many mismatches a report lists.
const MISMATCHES_SHOWN: usize = 5;
/// To avoid dividing, the vector loop tests `distance > max_rel * magnitude`, though `max_rel` is a quotient. This
/// factor covers the roundings of the product and the quotient.
const SLACK: f64 = 1.0 + pow2(-50);

/// The maxima so far, as the thresholds that an element must exceed to raise one.
#[derive(Clone, Copy)]
struct Thresholds {
    abs: f64,
    rel: f64,
    rel_away_from_zero: f64,
    scaled: f64,
    needed_atol: f64,
    steps: u64,
    // The rest are the constants in those measures.
    rtol: f64,
    near_zero: f64,
    typical: f64,
}

impl Thresholds {
    fn of(found: &Comparison, rtol: f64, typical: f64) -> Thresholds {
        Thresholds {
            abs: found.max_abs.value,
            rel: found.max_rel.value * SLACK,
            rel_away_from_zero: found.max_rel_away_from_zero * SLACK,
            scaled: found.max_scaled * SLACK,
            needed_atol: found.needed_atol,
            steps: found.max_steps.value,
            rtol,
            near_zero: found.near_zero,
            typical,
        }
    }

    /// Whether an element would raise any of the maxima. `distance` is `|actual - expected|`, and `magnitude` is
    /// `|expected|`.
    #[inline(always)]
    fn are_exceeded(&self, distance: f64, magnitude: f64, steps: u64) -> bool {
        (distance > self.abs)
            | (steps > self.steps)
            | (distance > self.rel * magnitude)
            | ((distance > self.rel_away_from_zero * magnitude) & (magnitude >= self.near_zero))
            | (distance > self.scaled * (magnitude + self.typical))
            | (distance * SLACK - self.rtol * magnitude > self.needed_atol)
    }
}

/// How many of a chunk's elements are of each kind. The fields are as in [`Comparison`].
#[derive(Default)]
struct Counts {
    identical: u64,
    mismatched: u64,
    special: u64,
    /// How many exceed the [`Thresholds`].
    new_maxima: u64,
    above: u64,
    below: u64,
    nearer_zero: u64,
    zero_on_one_side: u64,
}

/// What the vector loop writes for each element of a chunk.
#[repr(align(64))]
struct ChunkOutput {
    differences: [f64; CHUNK],
    severities: [Severity; CHUNK],
}

/// Measures a chunk with `measure(index, actual, expected)`. It prefetches the bytes of a later chunk as it goes, so
/// that waiting for memory overlaps with arithmetic.
#[inline(always)]
fn measure_chunk(
    output: &mut ChunkOutput,
    chunk: &Chunk,
    thresholds: Thresholds,
    measure: impl Fn(usize, f64, f64) -> ElementDiff,
) -> Counts {
    /// The elements between two prefetches.
    const STRETCH: usize = 128;
    let mut counts = Counts::default();
    let stored = [chunk.bytes.actual, chunk.bytes.expected];
    let element_sizes = stored.map(|bytes| bytes.len() / chunk.actual.len());
    let values = chunk.actual.chunks(STRETCH).zip(chunk.expected.chunks(STRETCH));
    let outputs = output.differences.chunks_mut(STRETCH).zip(output.severities.chunks_mut(STRETCH));
    for (start, ((actual, expected), (differences, severities))) in (0..).step_by(STRETCH).zip(values.zip(outputs)) {
        for (bytes, size) in stored.into_iter().zip(element_sizes) {
            prefetch(bytes.as_ptr().wrapping_add((start + 2 * CHUNK) * size), STRETCH * size);
        }
        // One bound for all four slices lets the compiler drop their checks.
        let len = actual.len().min(expected.len()).min(differences.len()).min(severities.len());
        for index in 0..len {
            let actual = actual[index];
            let expected = expected[index];
            let diff @ ElementDiff { identical, special, mismatched, difference, steps } =
                measure(start + index, actual, expected);
            differences[index] = difference;
            severities[index] = Severity::new(diff);
            counts.identical += u64::from(identical);
            counts.mismatched += u64::from(mismatched);
            counts.special += u64::from(special);
            counts.new_maxima += u64::from(thresholds.are_exceeded(difference.abs(), expected.abs(), steps));
            counts.above += u64::from(difference > 0.0);
            counts.below += u64::from(difference < 0.0);
            counts.nearer_zero += u64::from((actual.abs() < expected.abs()) & (difference != 0.0));
            counts.zero_on_one_side += u64::from((actual == 0.0) != (expected == 0.0));
        }
    }
    counts
}

/// Runs [`measure_chunk`] in the quickest form that suits the arrays' types.
fn count_chunk(
    pair: &ArrayPair,
    comparator: &Comparator,
    chunk: &Chunk,
    thresholds: Thresholds,
    output: &mut ChunkOutput,
) -> Counts {
    let limits = comparator.limits;
    macro_rules! vectorised_with {
        ($limits:expr) => {
            vectorised!(
                pair.level,
                measure_chunk(
                    output,
                    chunk,
                    thresholds,
                    #[inline(always)]
                    |_, actual, expected| $limits.measure(actual, expected)
                )
            )
        };
    }
    if !comparator.is_vectorisable() {
        measure_chunk(output, chunk, thresholds, |index, _, _| comparator.measure(chunk, index))
    } else if pair.actual.element() == pair.expected.element() {
        vectorised_with!(limits.for_one_format())
    } else {
        vectorised_with!(limits)
    }
}

/// The sum of the differences and the sum of their squares. Each difference is first multiplied by `scale`, a power of
/// two that brings the largest one near 1, so that the squares neither overflow nor underflow.
struct Moments {
    sum: f64,
    squares: f64,
    scale: f64,
}

impl Moments {
    fn rescale(&mut self, largest_difference: f64) {
        let scale = pow2(-(largest_difference.log2().clamp(-1000.0, 1000.0) as i32));
        let ratio = scale / self.scale;
        *self = Moments { sum: self.sum * ratio, squares: self.squares * ratio * ratio, scale };
    }

    fn add(&mut self, level: Level, differences: &[f64]) {
        let scale = self.scale;
        let added = vectorised!(level, Moments::of(differences, scale));
        self.sum += added.sum;
        self.squares += added.squares;
    }

    /// The moments of one chunk. It keeps a fixed number of partial sums, so that it vectorises, and gives the same
    /// result at every vector width.
    #[inline(always)]
    fn of(differences: &[f64], scale: f64) -> Moments {
        const LANES: usize = 32;
        let mut sums = [0.0; LANES];
        let mut squares = [0.0; LANES];
        let (groups, rest) = differences.as_chunks::<LANES>();
        let mut add = |group: &[f64]| {
            for (lane, difference) in group.iter().enumerate() {
                sums[lane] += difference * scale;
                squares[lane] += (difference * scale) * (difference * scale);
            }
        };
        groups.iter().for_each(|group| add(group));
        add(rest);
        Moments { sum: sums.iter().sum(), squares: squares.iter().sum(), scale }
    }
}

/// For each of [`STEP_EDGES`], how many elements are more steps apart than that.
#[derive(Default)]
struct BeyondEdges([u64; STEP_EDGES.len()]);

impl BeyondEdges {
    fn add(&mut self, level: Level, severities: &[Severity]) {
        for (total, edge) in self.0.iter_mut().zip(STEP_EDGES) {
            match vectorised!(level, severities.iter().map(|severity| u32::from(severity.steps() > edge)).sum::<u32>())
            {
                0 => break,
                count => *total += u64::from(count),
            }
        }
    }

    /// The count in each bin, of `measured` elements in all.
    fn histogram(&self, measured: u64) -> [u64; STEP_EDGES.len() + 1] {
        std::array::from_fn(|bin| {
            let in_this_bin_or_later = if bin == 0 { measured } else { self.0[bin - 1] };
            in_this_bin_or_later - self.0.get(bin).unwrap_or(&0)
        })
    }
}

impl Comparison {
    /// Lists one element if it is among the first mismatches, and raises the maxima that it exceeds.
    fn record(&mut self, flat: usize, diff: ElementDiff, magnitude: f64, thresholds: &Thresholds) {
        if diff.mismatched && self.first_mismatches.len() < MISMATCHES_SHOWN {
            self.first_mismatches.push(flat);
        }
        self.first_special = self.first_special.or(diff.special.then_some(flat));
        let distance = diff.difference.abs();
        if !thresholds.are_exceeded(distance, magnitude, diff.steps) {
            return;
        }
        self.max_abs.update(distance, flat);
        self.max_rel.update(distance / magnitude, flat);
        self.max_steps.update(diff.steps, flat);
        if magnitude >= self.near_zero {
            self.max_rel_away_from_zero = self.max_rel_away_from_zero.max(distance / magnitude);
        }
        self.max_scaled = self.max_scaled.max(distance / (magnitude + thresholds.typical));
        self.needed_atol = self.needed_atol.max(distance * SLACK - thresholds.rtol * magnitude);
    }

    /// Whether a chunk with these counts has an element that [`record`](Self::record) would keep.
    fn would_record(&self, counts: &Counts) -> bool {
        counts.new_maxima > 0
            || (counts.mismatched > 0 && self.first_mismatches.len() < MISMATCHES_SHOWN)
            || (counts.special > 0 && self.special == 0)
    }

    fn add_counts(&mut self, counts: &Counts) {
        self.identical += counts.identical;
        self.mismatched += counts.mismatched;
        self.special += counts.special;
        self.above += counts.above;
        self.below += counts.below;
        self.nearer_zero += counts.nearer_zero;
        self.zero_on_one_side += counts.zero_on_one_side;
    }
}

/// Measures every element. `typical` is the typical expected magnitude.
///
/// It also makes the comparator's `atol` final: at the end, or as soon as an element would fail by the guessed one.
pub(super) fn scan(pair: &ArrayPair, comparator: &mut Comparator, typical: f64) -> Comparison {
    let level = pair.level;
    let total = pair.expected.len();
    let mut found = Comparison {
        step_format: comparator.format,
        elements: total as u64,
        near_zero: typical / 10.0,
        ..Comparison::default()
    };
    let mut output = Box::new(ChunkOutput { differences: [0.0; CHUNK], severities: [Severity::default(); CHUNK] });
    let mut grid = GridBuilder::new(pair.expected.shape());
    let mut expected_squares = SumOfSquares::default();
    let mut moments = Moments { sum: 0.0, squares: 0.0, scale: pow2(1000) };
    let mut beyond_edges = BeyondEdges::default();
    pair.all_chunks(|chunk| {
        let len = chunk.actual.len();
        if !comparator.is_atol_final() {
            expected_squares.add(level, chunk.expected);
            if expected_squares.rms_reaches_one(total) {
                comparator.finalize_atol(1.0);
            }
        }
        if comparator.has_identical_bytes(chunk) {
            found.identical += len as u64;
            return true;
        }
        let thresholds = Thresholds::of(&found, comparator.limits.rtol, typical);
        let mut counts = count_chunk(pair, comparator, chunk, thresholds, &mut output);
        // A finite element must not fail because of a guessed `atol`, so find the true RMS now and judge again.
        if !comparator.is_atol_final() && counts.mismatched > counts.special {
            comparator.finalize_atol(expected_squares.add_rest(pair.expected, chunk.start + len, level).rms(total));
            counts = count_chunk(pair, comparator, chunk, thresholds, &mut output);
        }
        if found.would_record(&counts) {
            for (index, expected) in chunk.expected.iter().enumerate() {
                found.record(chunk.start + index, comparator.measure(chunk, index), expected.abs(), &thresholds);
            }
            moments.rescale(found.max_abs.value);
        }
        found.add_counts(&counts);
        grid.add(level, chunk.start, &output.severities[..len]);
        beyond_edges.add(level, &output.severities[..len]);
        moments.add(level, &output.differences[..len]);
        true
    });
    comparator.finalize_atol(expected_squares.rms(total));
    let measured = found.elements - found.special;
    Comparison {
        tolerance: comparator.tolerance,
        tolerance_source: comparator.source.clone(),
        histogram: beyond_edges.histogram(measured),
        grid: grid.finish(),
        bias: moments.sum / measured.max(1) as f64 / moments.scale,
        rms: (moments.squares / measured.max(1) as f64).sqrt() / moments.scale,
        ..found
    }
}

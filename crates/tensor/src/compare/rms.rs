//! The root mean square (RMS) of the expected values, and the default `atol`, which is scaled by it when it is under 1.
//!
//! Without that scaling, a tensor of zeros would pass for any tensor of small values, such as gradients.

use super::chunks::{CHUNK, ChunkReader, Sample};
use lastbit_array::Array;
use lastbit_float::simd::{Level, pick};
use lastbit_float::{Format, pow2, vectorised};

/// Values whose squares may underflow are multiplied by this first.
const BOOST: f64 = pow2(600);
/// A sum of squares above this has lost nothing that matters to underflow.
const SAFE_SUM: f64 = pow2(-600);

/// The sum of the squares of the finite values seen so far.
#[derive(Clone, Copy, Default)]
pub(super) struct SumOfSquares {
    plain: f64,
    /// The part from tiny values, each of which was multiplied by [`BOOST`].
    boosted: f64,
    /// How many values were left out because they are not finite.
    not_finite: usize,
}

/// Sums `term` over the values. It keeps 16 partial sums, so that it vectorises, and gives the same result at every
/// vector width.
#[inline(always)]
fn sum_by<T: Copy>(values: &[T], term: impl Fn(T) -> f64) -> f64 {
    let (groups, rest) = values.as_chunks::<16>();
    let sums = groups.iter().fold([0.0; 16], |sums, group| std::array::from_fn(|lane| sums[lane] + term(group[lane])));
    sums.iter().sum::<f64>() + rest.iter().map(|&value| term(value)).sum::<f64>()
}

impl SumOfSquares {
    pub fn add(&mut self, level: Level, values: &[f64]) {
        self.add_encoded(level, values, |value| value);
    }

    /// Adds elements that `decode` turns into values.
    pub fn add_encoded<T: Copy>(&mut self, level: Level, elements: &[T], decode: impl Fn(T) -> f64 + Copy) {
        let mut sum = vectorised!(level, sum_by(elements, |element| decode(element) * decode(element)));
        let finite_square = |value: f64| pick(value.abs() < f64::INFINITY, value * value, 0.0);
        if !sum.is_finite() {
            self.not_finite +=
                vectorised!(level, elements.iter().filter(|&&element| !decode(element).is_finite()).count());
            sum = vectorised!(level, sum_by(elements, |element| finite_square(decode(element))));
        }
        if sum > SAFE_SUM {
            self.plain += sum;
        } else {
            self.boosted += vectorised!(level, sum_by(elements, |element| finite_square(decode(element) * BOOST)));
        }
    }

    /// Adds the elements from the flat index `start` on, or enough of them to show that the RMS is at least 1.
    pub fn add_rest(mut self, array: &Array, start: usize, level: Level) -> SumOfSquares {
        let total = array.len();
        let mut reader = ChunkReader::new(array, level);
        for start in (start..total).step_by(CHUNK) {
            if self.rms_reaches_one(total) {
                break;
            }
            self.add(level, reader.decode(start).values);
        }
        self
    }

    pub fn merge(&mut self, other: SumOfSquares) {
        self.plain += other.plain;
        self.boosted += other.boosted;
        self.not_finite += other.not_finite;
    }

    /// Whether the values added so far already prove that the RMS of all `total` elements is at least 1.
    pub fn rms_reaches_one(&self, total: usize) -> bool {
        self.plain >= total as f64
    }

    /// The RMS of `total` elements, capped at 1. Until all have been added, this is a lower bound.
    pub fn rms(&self, total: usize) -> f64 {
        let norm = self.plain.sqrt().hypot(self.boosted.sqrt() / BOOST);
        (norm / ((total - self.not_finite).max(1) as f64).sqrt()).min(1.0)
    }
}

/// The RMS of the finite values in each of `width` columns, capped at 1.
pub(super) fn of_columns(array: &Array, width: usize, level: Level) -> Vec<f64> {
    let mut reader = ChunkReader::new(array, level);
    let mut columns = vec![SumOfSquares::default(); width];
    for start in (0..array.len()).step_by(CHUNK) {
        for (flat, &value) in (start..).zip(reader.decode(start).values) {
            let column = &mut columns[flat % width];
            match value * value {
                _ if !value.is_finite() => column.not_finite += 1,
                square if square > SAFE_SUM => column.plain += square,
                _ => column.boosted += (value * BOOST) * (value * BOOST),
            }
        }
    }
    columns.iter().map(|column| column.rms(array.len() / width)).collect()
}

/// The RMS of a sample's expected values, not capped.
pub(super) fn estimate(sample: &Sample) -> f64 {
    let root_of_count = (sample.pairs.len() as f64).sqrt();
    sample.pairs.iter().fold(0.0, |norm, pair| norm.hypot(pair.expected / root_of_count))
}

/// `atol` times the RMS, but never more than `atol`.
///
/// Two correct results may be one subnormal step apart, which matters in f16. So the result does not go below that
/// step, unless the data itself is under 16 steps.
pub(super) fn scaled_atol(atol: f64, rms: f64, format: Format) -> f64 {
    (atol * rms).max(format.min_positive().min(rms / 16.0)).min(atol)
}

/// Scales `atol`, the default for `format`, to these expected values.
pub fn default_atol(expected: &Array, atol: f64, format: Format, level: Level) -> f64 {
    scaled_atol(atol, SumOfSquares::default().add_rest(expected, 0, level).rms(expected.len()), format)
}

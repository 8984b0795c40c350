//! The default `atol`, which shrinks with expected values whose RMS is under 1.

use super::walk::{CHUNK, Reader};
use crate::tensor::Tensor;
use lastbit_float::simd::{Level, pick};
use lastbit_float::{Format, pow2, vectorised};

/// Values whose squares may underflow are multiplied by this first.
const BOOST: f64 = pow2(600);
/// A chunk whose squares sum to more than this has lost nothing that matters to underflow.
const SAFE_SUM: f64 = pow2(-600);

/// The sum of the squares of some finite values.
#[derive(Clone, Copy, Default)]
pub(super) struct Squares {
    plain: f64,
    boosted: f64,
    /// How many values were left out for not being finite.
    special: usize,
}

#[inline(always)]
fn sum_of_squares<T: Copy>(values: &[T], square: impl Fn(T) -> f64) -> f64 {
    let (groups, rest) = values.as_chunks::<16>();
    let sums =
        groups.iter().fold([0.0; 16], |sums, group| std::array::from_fn(|lane| sums[lane] + square(group[lane])));
    sums.iter().sum::<f64>() + rest.iter().map(|&value| square(value)).sum::<f64>()
}

impl Squares {
    pub fn add(&mut self, level: Level, values: &[f64]) {
        self.add_stored(level, values, |value| value);
    }

    /// The same for elements that are not yet decoded.
    pub fn add_stored<T: Copy>(&mut self, level: Level, values: &[T], value: impl Fn(T) -> f64 + Copy) {
        let mut sum = vectorised!(level, sum_of_squares(values, |own| value(own) * value(own)));
        let finite_square = |value: f64| pick(value.abs() < f64::INFINITY, value * value, 0.0);
        if !sum.is_finite() {
            self.special += vectorised!(level, values.iter().filter(|&&own| !value(own).is_finite()).count());
            sum = vectorised!(level, sum_of_squares(values, |own| finite_square(value(own))));
        }
        if sum > SAFE_SUM {
            self.plain += sum;
        } else {
            self.boosted += vectorised!(level, sum_of_squares(values, |own| finite_square(value(own) * BOOST)));
        }
    }

    /// Adds the elements from `start` on, or enough of them to show that the RMS is 1 or more.
    pub fn add_rest(mut self, tensor: &Tensor, start: usize, level: Level) -> Squares {
        let (mut reader, total) = (Reader::new(tensor, level), tensor.len());
        for start in (start..total).step_by(CHUNK) {
            if self.reaches_one(total) {
                break;
            }
            self.add(level, reader.chunk(start, CHUNK.min(total - start)).0);
        }
        self
    }

    pub fn merge(&mut self, other: Squares) {
        self.plain += other.plain;
        self.boosted += other.boosted;
        self.special += other.special;
    }

    pub fn reaches_one(&self, total: usize) -> bool {
        self.plain >= total as f64
    }

    /// The RMS of a tensor of `total` elements, up to 1. Until all are added, this is a lower bound.
    pub fn rms(&self, total: usize) -> f64 {
        let norm = self.plain.sqrt().hypot(self.boosted.sqrt() / BOOST);
        (norm / ((total - self.special).max(1) as f64).sqrt()).min(1.0)
    }
}

/// The RMS of the finite values in each of `width` columns, up to 1.
pub(super) fn of_columns(tensor: &Tensor, width: usize, level: Level) -> Vec<f64> {
    let (mut reader, total) = (Reader::new(tensor, level), tensor.len());
    let mut columns = vec![Squares::default(); width];
    for start in (0..total).step_by(CHUNK) {
        for (flat, &value) in (start..).zip(reader.chunk(start, CHUNK.min(total - start)).0) {
            let column = &mut columns[flat % width];
            match value * value {
                _ if !value.is_finite() => column.special += 1,
                square if square > SAFE_SUM => column.plain += square,
                _ => column.boosted += (value * BOOST) * (value * BOOST),
            }
        }
    }
    columns.iter().map(|column| column.rms(total / width)).collect()
}

/// The RMS of a sample. It is not limited to 1.
pub(super) fn estimate(pairs: &[(f64, f64)]) -> f64 {
    let root = (pairs.len() as f64).sqrt();
    pairs.iter().fold(0.0, |norm, (_, expected)| norm.hypot(expected / root))
}

/// `atol` times the RMS, up to 1. Two right results may be a subnormal step apart, which matters in f16, so it stays
/// at that step unless the data itself is under 16 steps.
pub(super) fn shrunk(atol: f64, rms: f64, format: Format) -> f64 {
    (atol * rms).max(format.min_positive().min(rms / 16.0)).min(atol)
}

/// What becomes of `atol`, the default for `format`, beside these expected values.
pub fn default_atol(expected: &Tensor, atol: f64, format: Format, level: Level) -> f64 {
    shrunk(atol, Squares::default().add_rest(expected, 0, level).rms(expected.len()), format)
}

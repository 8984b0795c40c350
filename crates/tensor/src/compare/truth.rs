//! How far each of two tensors is from a more precise one.

use super::chunks::{ArrayPair, ChunkReader};
use lastbit_array::Array;
use lastbit_schema::Nearness;

/// Each side's distance from the truth. The figures may be infinite.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DistancesFromTruth {
    pub actual: Nearness,
    pub expected: Nearness,
}

/// One side's distances so far.
#[derive(Default)]
struct Tally {
    nearer: u64,
    special: u64,
    max_abs: f64,
    /// The sum of the squared distances, each in units of `max_abs` so that it cannot overflow.
    squares: f64,
}

impl Tally {
    #[inline]
    fn add(&mut self, distance: f64, other_sides_distance: f64) {
        self.nearer += u64::from(distance < other_sides_distance);
        if distance == f64::INFINITY {
            self.special += 1;
        } else if distance > self.max_abs {
            self.squares = self.squares * (self.max_abs / distance).powi(2) + 1.0;
            self.max_abs = distance;
        } else if distance > 0.0 {
            self.squares += (distance / self.max_abs).powi(2);
        }
    }

    fn finish(self, elements: usize) -> Nearness {
        let Tally { nearer, special, max_abs, squares } = self;
        let measured = (elements as u64 - special).max(1);
        Nearness { nearer, special, max_abs, rms: max_abs * (squares / measured as f64).sqrt() }
    }
}

/// The absolute difference. It is infinite if either is a NaN or an infinity that the other does not match.
fn distance(value: f64, truth: f64) -> f64 {
    if value == truth || (value.is_nan() && truth.is_nan()) {
        return 0.0;
    }
    // `min` turns a NaN into infinity.
    (value - truth).abs().min(f64::INFINITY)
}

pub(super) fn distances(pair: &ArrayPair, truth: &Array) -> DistancesFromTruth {
    let mut actual = Tally::default();
    let mut expected = Tally::default();
    let mut reader = ChunkReader::new(truth, pair.level);
    pair.all_chunks(|chunk| {
        for (index, &truth) in reader.decode(chunk.start).values.iter().enumerate() {
            let from_actual = distance(chunk.actual[index], truth);
            let from_expected = distance(chunk.expected[index], truth);
            actual.add(from_actual, from_expected);
            expected.add(from_expected, from_actual);
        }
        true
    });
    DistancesFromTruth { actual: actual.finish(truth.len()), expected: expected.finish(truth.len()) }
}

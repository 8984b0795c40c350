//! Going through two tensors side by side, a cache-sized chunk at a time.

use crate::tensor::Tensor;
use lastbit_float::simd::Level;
use lastbit_float::{Random, vectorised};

pub(super) const CHUNK: usize = 1024;
/// A scan gives back what it has read after this many elements.
const RELEASE: usize = 1 << 21;
const SAMPLE: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub actual: &'a Tensor<'a>,
    pub expected: &'a Tensor<'a>,
    pub level: Level,
}

pub(super) struct Chunk<'a> {
    pub start: usize,
    pub actual: &'a [f64],
    pub expected: &'a [f64],
    /// The same elements as stored, since f64 cannot hold every integer.
    pub raw: [&'a [u8]; 2],
}

/// Some pairs of finite values, from all over.
pub(super) struct Sample {
    pub pairs: Vec<(f64, f64)>,
    /// The median magnitude of the expected values that are not zero, or 0.
    pub typical: f64,
}

#[repr(align(64))]
struct Values([f64; CHUNK]);

/// Reads one tensor's chunks in order.
pub(super) struct Reader<'a> {
    tensor: &'a Tensor<'a>,
    level: Level,
    bytes: Vec<u8>,
    values: Box<Values>,
}

impl<'a> Reader<'a> {
    pub fn new(tensor: &'a Tensor<'a>, level: Level) -> Reader<'a> {
        Reader { tensor, level, bytes: Vec::new(), values: Box::new(Values([0.0; CHUNK])) }
    }

    pub fn chunk(&mut self, start: usize, len: usize) -> (&[f64], &[u8]) {
        if start > 0 && start.is_multiple_of(RELEASE) {
            self.tensor.release(start - RELEASE..start);
        }
        let (raw, values) = (self.tensor.raw(start..start + len, &mut self.bytes), &mut self.values.0[..len]);
        self.tensor.element.decode(self.level, raw, values);
        (values, raw)
    }
}

impl Pair<'_> {
    pub fn swapped(self) -> Self {
        Pair { actual: self.expected, expected: self.actual, ..self }
    }

    /// Visits chunks while `visit` gives true, and says whether it always did.
    pub fn all_chunks(&self, mut visit: impl FnMut(&Chunk) -> bool) -> bool {
        let ([mut first, mut second], total) =
            ([self.actual, self.expected].map(|tensor| Reader::new(tensor, self.level)), self.expected.len());
        (0..total).step_by(CHUNK).all(|start| {
            let len = CHUNK.min(total - start);
            let ((actual, actual_raw), (expected, expected_raw)) = (first.chunk(start, len), second.chunk(start, len));
            visit(&Chunk { start, actual, expected, raw: [actual_raw, expected_raw] })
        })
    }

    /// Whether `test` holds for every actual value and its expected one. It stops at the first that fails.
    pub fn all(&self, mut test: impl FnMut(f64, f64) -> bool) -> bool {
        self.all_chunks(|chunk| {
            chunk.actual.iter().zip(chunk.expected).all(|(&actual, &expected)| test(actual, expected))
        })
    }

    /// The same in vectors, for a test with no branches.
    pub fn all_in_vectors(&self, test: impl Fn(f64, f64) -> bool + Copy) -> bool {
        self.all_chunks(|&Chunk { actual, expected, .. }| {
            vectorised!(self.level, actual.iter().zip(expected).fold(true, |all, (&a, &e)| all & test(a, e)))
        })
    }

    pub fn sample(&self) -> Sample {
        let (total, mut random) = (self.expected.len(), Random::new(0, 0));
        // A few neighbours at each place touch fewer pages, and random places fall in step with no row length.
        let starts: Vec<usize> =
            (0..SAMPLE / 8).map(|_| random.below(total.saturating_sub(8).max(1) as u64) as usize).collect();
        let places =
            (0..total.min(SAMPLE)).map(|index| if total <= SAMPLE { index } else { starts[index / 8] + index % 8 });
        let pairs = places.map(|place| (self.actual.value(place), self.expected.value(place)));
        let pairs: Vec<(f64, f64)> =
            pairs.filter(|(actual, expected)| actual.is_finite() && expected.is_finite()).collect();
        let mut sizes: Vec<f64> = pairs.iter().map(|(_, expected)| expected.abs()).filter(|&size| size > 0.0).collect();
        sizes.sort_by(f64::total_cmp);
        Sample { pairs, typical: sizes.get(sizes.len() / 2).copied().unwrap_or(0.0) }
    }
}

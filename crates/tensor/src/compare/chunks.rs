//! Reading two arrays side by side, a cache-sized chunk at a time.

use crate::side::BothSides;
use lastbit_array::Array;
use lastbit_float::simd::Level;
use lastbit_float::{Random, vectorised};

/// The number of elements in a chunk.
pub(super) const CHUNK: usize = 1024;
/// After this many elements, a reader lets the system drop the pages that it has passed.
const RELEASE_INTERVAL: usize = 1 << 21;
const SAMPLE_SIZE: usize = 1024;
/// A sample takes runs of this many neighbours, which touches fewer pages than single elements would.
const SAMPLE_RUN: usize = 8;

/// Two arrays with as many elements, and the vector instructions to read them with.
#[derive(Clone, Copy)]
pub(super) struct ArrayPair<'a> {
    pub actual: &'a Array<'a>,
    pub expected: &'a Array<'a>,
    pub level: Level,
}

/// The same run of elements from both arrays.
pub(super) struct Chunk<'a> {
    /// The flat index of the first.
    pub start: usize,
    pub actual: &'a [f64],
    pub expected: &'a [f64],
    /// The same elements as little-endian bytes, since f64 cannot hold every integer.
    pub bytes: BothSides<&'a [u8]>,
}

/// Some elements from all over the arrays.
pub(super) struct Sample {
    /// The sampled pairs in which both values are finite.
    pub pairs: Vec<BothSides<f64>>,
    /// The median magnitude of the expected values that are not zero, or 0 if all are.
    pub typical: f64,
}

#[repr(align(64))]
struct AlignedValues([f64; CHUNK]);

/// One array's elements in a chunk.
pub(super) struct Decoded<'a> {
    pub values: &'a [f64],
    pub bytes: &'a [u8],
}

/// Reads one array's chunks into buffers that it reuses.
pub(super) struct ChunkReader<'a> {
    array: &'a Array<'a>,
    /// The array's number of elements.
    total: usize,
    level: Level,
    bytes: Vec<u8>,
    values: Box<AlignedValues>,
}

impl<'a> ChunkReader<'a> {
    pub fn new(array: &'a Array<'a>, level: Level) -> ChunkReader<'a> {
        let values = Box::new(AlignedValues([0.0; CHUNK]));
        ChunkReader { array, total: array.len(), level, bytes: Vec::new(), values }
    }

    /// The bytes of the chunk that starts at this flat index. The last chunk may be short.
    pub fn bytes(&mut self, start: usize) -> &[u8] {
        self.array.little_endian_bytes(start..self.total.min(start + CHUNK), &mut self.bytes)
    }

    /// The same chunk, with its values.
    pub fn decode(&mut self, start: usize) -> Decoded<'_> {
        if start > 0 && start.is_multiple_of(RELEASE_INTERVAL) {
            self.array.release(start - RELEASE_INTERVAL..start);
        }
        let len = CHUNK.min(self.total - start);
        let bytes = self.array.little_endian_bytes(start..start + len, &mut self.bytes);
        let values = &mut self.values.0[..len];
        self.array.element().decode(self.level, bytes, values);
        Decoded { values, bytes }
    }
}

impl ArrayPair<'_> {
    pub fn swapped(self) -> Self {
        ArrayPair { actual: self.expected, expected: self.actual, ..self }
    }

    /// Visits the chunks in order until `visit` gives false, and says whether it gave true for all.
    pub fn all_chunks(&self, mut visit: impl FnMut(&Chunk) -> bool) -> bool {
        let mut actual_reader = ChunkReader::new(self.actual, self.level);
        let mut expected_reader = ChunkReader::new(self.expected, self.level);
        (0..self.expected.len()).step_by(CHUNK).all(|start| {
            let actual = actual_reader.decode(start);
            let expected = expected_reader.decode(start);
            let bytes = BothSides { actual: actual.bytes, expected: expected.bytes };
            visit(&Chunk { start, actual: actual.values, expected: expected.values, bytes })
        })
    }

    /// Whether `test(actual, expected)` holds for every element. It stops at the first that fails.
    pub fn all(&self, mut test: impl FnMut(f64, f64) -> bool) -> bool {
        self.all_chunks(|chunk| {
            chunk.actual.iter().zip(chunk.expected).all(|(&actual, &expected)| test(actual, expected))
        })
    }

    /// As [`all`](Self::all), but vectorised, for a test that has no branches.
    pub fn all_vectorised(&self, test: impl Fn(f64, f64) -> bool + Copy) -> bool {
        self.all_chunks(|&Chunk { actual, expected, .. }| {
            vectorised!(self.level, actual.iter().zip(expected).fold(true, |all, (&a, &e)| all & test(a, e)))
        })
    }

    /// Every element of a small pair, or the same pseudo-random choice each time from a large one.
    pub fn sample(&self) -> Sample {
        let total = self.expected.len();
        let mut random = Random::new(0, 0);
        // Evenly spaced runs could fall in step with the length of a row, and so see only a few columns.
        let last_start = total.saturating_sub(SAMPLE_RUN).max(1) as u64;
        let starts: Vec<usize> = (0..SAMPLE_SIZE / SAMPLE_RUN).map(|_| random.below(last_start) as usize).collect();
        let pairs: Vec<BothSides<f64>> = (0..total.min(SAMPLE_SIZE))
            .map(|nth| if total <= SAMPLE_SIZE { nth } else { starts[nth / SAMPLE_RUN] + nth % SAMPLE_RUN })
            .map(|flat| BothSides { actual: self.actual.value(flat), expected: self.expected.value(flat) })
            .filter(|pair| pair.actual.is_finite() && pair.expected.is_finite())
            .collect();
        let magnitudes = pairs.iter().map(|pair| pair.expected.abs()).filter(|&magnitude| magnitude > 0.0);
        Sample { typical: median(magnitudes).unwrap_or(0.0), pairs }
    }
}

/// The middle value, or the upper of the two middle ones.
pub(super) fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

//! The rule by which two tensors' elements are judged: which tolerance applies, and where integers are compared exactly.

use super::chunks::Chunk;
use super::rms::scaled_atol;
use super::tolerance::{DefaultTolerance, ElementDiff, Limits, Tolerance};
use crate::integers::{self, LargeIntegers, WrittenValue};
use crate::side::{BothSides, Side};
use lastbit_array::{Element, little_endian_bits};
use lastbit_float::simd::Level;
use lastbit_float::{Format, vectorised};

/// Judges the pairs of elements of two tensors.
///
/// The default `atol` depends on the RMS of the expected values, which is known only after a pass over them. So it
/// starts as a guess, and is made final during the scan.
pub(super) struct Comparator {
    /// The tolerance in use, in the form that the report shows.
    pub tolerance: Tolerance,
    /// The report's words for why this tolerance applies, such as "torch.testing's default for f32". `None` if the user
    /// gave it.
    pub source: Option<String>,
    /// The narrower of the two formats, or `None` if either side holds integers.
    pub format: Option<Format>,
    /// `tolerance` as plain numbers, which is the form that elements are tested against.
    pub limits: Limits,
    elements: BothSides<Element>,
    /// The unscaled default tolerance, while its `atol` has yet to be scaled by the true RMS. `None` once it is final.
    awaiting_rms: Option<DefaultTolerance>,
    /// Each column's own `atol`, or empty if all columns use `limits.atol`. No column's `atol` exceeds `limits.atol`.
    column_atols: Vec<f64>,
    large_integers: BothSides<Option<LargeIntegers>>,
    /// Whether large integers in text must be equal. They must, unless the user gave a tolerance.
    integers_must_be_equal: bool,
}

impl Comparator {
    pub fn new(actual: &Side, expected: &Side, given: Option<Tolerance>) -> Comparator {
        let elements = BothSides { actual: actual.array.element(), expected: expected.array.element() };
        let large_integers =
            BothSides { actual: actual.text.large_integers.clone(), expected: expected.text.large_integers.clone() };
        let has_large_integers = large_integers.actual.is_some() || large_integers.expected.is_some();
        let formats = elements.actual.format().zip(elements.expected.format());
        let format =
            formats.map(|(a, b)| std::cmp::min_by_key(a, b, |format| (format.precision(), format.exponent_bits())));
        let mut awaiting_rms = None;
        let (tolerance, source) = match (formats, given) {
            (None, _) => (Tolerance::Exact, Some("integers are compared exactly".into())),
            (Some(_), Some(given)) => (given, None),
            (Some((actual, expected)), None) => {
                let default @ DefaultTolerance { format, atol, rtol } = DefaultTolerance::of(actual, expected);
                awaiting_rms = (atol > 0.0).then_some(default);
                let exception =
                    if has_large_integers { "integers in text are compared exactly; otherwise " } else { "" };
                (Tolerance::Within { atol, rtol }, Some(format!("{exception}torch.testing's default for {format}")))
            }
        };
        Comparator {
            tolerance,
            source,
            format,
            limits: Limits::new(tolerance, format.unwrap_or(Format::F64)),
            elements,
            awaiting_rms,
            column_atols: Vec::new(),
            large_integers,
            integers_must_be_equal: matches!(given, None | Some(Tolerance::Exact)),
        }
    }

    pub fn is_atol_final(&self) -> bool {
        self.awaiting_rms.is_none()
    }

    /// Scales the default `atol` by a guess at the expected values' RMS, unless it is final.
    pub fn guess_atol(&mut self, rms: f64) {
        if let Some(default) = self.awaiting_rms {
            self.limits.atol = scaled_atol(default.atol, rms, default.format);
            self.tolerance = Tolerance::Within { atol: self.limits.atol, rtol: self.limits.rtol };
        }
    }

    /// Scales the default `atol` by the true RMS, unless it is final already.
    pub fn finalize_atol(&mut self, rms: f64) {
        self.guess_atol(rms);
        if self.awaiting_rms.take().is_some() && rms < 1.0 {
            self.source = self.source.take().map(|source| source + ", with atol scaled to the expected values' RMS");
        }
    }

    /// Gives each column a default `atol` that is scaled by that column's RMS, if any of them is under 1.
    pub fn finalize_atol_by_column(&mut self, column_rms: &[f64]) {
        if let Some(default) = self.awaiting_rms.filter(|_| column_rms.iter().any(|&rms| rms < 1.0)) {
            self.column_atols = column_rms.iter().map(|&rms| scaled_atol(default.atol, rms, default.format)).collect();
            self.guess_atol(column_rms.iter().copied().fold(0.0, f64::max));
            self.awaiting_rms = None;
            self.source = self.source.take().map(|source| source + ", with atol scaled to each expected column's RMS");
        }
    }

    /// Whether every pair can be judged by `limits` alone, and so in a vector loop.
    pub fn is_vectorisable(&self) -> bool {
        self.format.is_some() && self.column_atols.is_empty() && !self.has_large_integers()
    }

    /// Whether the bytes of a chunk prove that all its elements are identical.
    pub fn has_identical_bytes(&self, chunk: &Chunk) -> bool {
        self.elements.actual == self.elements.expected
            && !self.has_large_integers()
            && chunk.bytes.actual == chunk.bytes.expected
    }

    fn has_large_integers(&self) -> bool {
        self.large_integers.actual.is_some() || self.large_integers.expected.is_some()
    }

    /// A quick test for skipping chunks: false proves that the chunk has no mismatch, and true proves nothing.
    pub fn may_mismatch(&self, level: Level, chunk: &Chunk) -> bool {
        let limits = self.limits;
        let pairs = chunk.actual.iter().zip(chunk.expected);
        !self.has_identical_bytes(chunk)
            && (!self.is_vectorisable()
                || vectorised!(level, pairs.fold(false, |any, (&a, &e)| any | limits.measure(a, e).mismatched)))
    }

    /// Measures the pair at `index` within a chunk, whatever its types.
    pub fn measure(&self, chunk: &Chunk, index: usize) -> ElementDiff {
        // `None` if the columns have no `atol` of their own, since the divisor is then 0.
        let column = (chunk.start + index).checked_rem(self.column_atols.len());
        let mut limits = self.limits;
        limits.atol = column.map_or(limits.atol, |column| self.column_atols[column]);
        let as_floats = limits.measure(chunk.actual[index], chunk.expected[index]);
        if self.format.is_none() {
            self.measure_integer_elements(chunk, index, as_floats)
        } else if self.has_large_integers() {
            self.measure_text_integers(chunk, index, as_floats)
        } else {
            as_floats
        }
    }

    /// Corrects `as_floats` with the exact difference, where a text wrote the pair as large integers.
    fn measure_text_integers(&self, chunk: &Chunk, index: usize, as_floats: ElementDiff) -> ElementDiff {
        let written = |values: &[f64], integers: &Option<LargeIntegers>| WrittenValue {
            value: values[index],
            remainder: integers.as_ref().and_then(|integers| integers.remainder(chunk.start + index)),
        };
        let actual = written(chunk.actual, &self.large_integers.actual);
        let expected = written(chunk.expected, &self.large_integers.expected);
        let Some(difference) = integers::difference(actual, expected) else { return as_floats };
        let mismatched = match self.tolerance {
            _ if self.integers_must_be_equal => difference != 0.0,
            Tolerance::Within { atol, rtol } => difference.abs() > atol + rtol * expected.value.abs(),
            _ => as_floats.mismatched,
        };
        ElementDiff { identical: difference == 0.0, mismatched, difference, ..as_floats }
    }

    /// Compares the pair exactly, when either side has an integer type. It reads the stored bytes, since f64 cannot
    /// hold every integer.
    fn measure_integer_elements(&self, chunk: &Chunk, index: usize, as_floats: ElementDiff) -> ElementDiff {
        let integer = |element: Element, bytes: &[u8]| {
            element.integer(little_endian_bits(&bytes[index * element.bytes()..][..element.bytes()]))
        };
        let actual = integer(self.elements.actual, chunk.bytes.actual);
        let expected = integer(self.elements.expected, chunk.bytes.expected);
        match actual.zip(expected).map(|(actual, expected)| actual - expected) {
            Some(difference) => ElementDiff {
                identical: difference == 0,
                special: false,
                mismatched: difference != 0,
                difference: difference as f64,
                steps: difference.unsigned_abs().try_into().unwrap_or(u64::MAX),
            },
            // One side is a float that is not a whole number.
            None => ElementDiff {
                identical: false,
                mismatched: true,
                steps: as_floats.difference.abs().ceil() as u64,
                ..as_floats
            },
        }
    }
}

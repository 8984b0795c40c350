//! How far apart two elements are, and whether that is allowed.

use super::rms::shrunk;
use super::walk::{Chunk, Pair};
use crate::element::{Element, word};
use crate::integers::{self, Integers};
use lastbit_float::simd::{Level, pick};
use lastbit_float::{Format, vectorised};

/// What counts as agreeing. NaN and the infinities only ever match their like.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tolerance {
    /// Identical.
    #[default]
    Exact,
    /// At most so many representable values apart.
    Steps(u64),
    /// At most `atol + rtol * |expected|` apart, as computed in f64.
    #[allow(missing_docs)]
    Within { atol: f64, rtol: f64 },
}

/// `atol` and `rtol` in `torch.testing.assert_close`, which allows nothing for a format that it does not list.
const TORCH_DEFAULTS: [(Format, f64, f64); 5] = [
    (Format::F64, 1e-7, 1e-7),
    (Format::F32, 1e-5, 1.3e-6),
    (Format::TF32, 1e-5, 1.3e-6),
    (Format::F16, 1e-5, 1e-3),
    (Format::BF16, 1e-5, 1.6e-2),
];

/// Numbers the values of a format in order, and goes on past its largest.
#[derive(Clone, Copy)]
pub(super) struct Ladder {
    /// Below this, values are evenly spaced. It is 0 for f64, whose own bits count them.
    min_normal: f64,
    shift: u32,
    /// Whether a value may lie between two of the format's.
    rounds: bool,
}

impl Ladder {
    pub fn new(format: Format) -> Ladder {
        Ladder {
            min_normal: if format == Format::F64 { 0.0 } else { format.min_normal() },
            shift: 52 - format.fraction_bits(),
            rounds: true,
        }
    }

    /// The place of the value nearest to a finite `value`, with both zeros at 0.
    #[inline(always)]
    pub fn place(self, value: f64) -> i64 {
        let (size, base) = (value.abs(), self.min_normal.to_bits());
        // Adding the least normal value lines the subnormal ones up with the binade above.
        let bits = pick(
            size < self.min_normal,
            (size + self.min_normal).to_bits(),
            size.to_bits() + (u64::from(base != 0) << 52),
        ) - base;
        let half = if self.rounds { (1u64 << self.shift) >> 1 } else { 0 };
        let place = ((bits + half - (!(bits >> self.shift) & u64::from(half != 0))) >> self.shift) as i64;
        pick(value < 0.0, -place, place)
    }
}

/// One pair of elements. Where either is not finite, the distances are 0.
#[derive(Clone, Copy)]
pub(super) struct Measure {
    pub identical: bool,
    pub special: bool,
    pub mismatched: bool,
    /// Actual minus expected.
    pub difference: f64,
    pub steps: u64,
}

/// A tolerance as plain numbers.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub atol: f64,
    pub rtol: f64,
    steps: u64,
    exact: bool,
    ladder: Ladder,
}

impl Limits {
    /// The same, where both sides have the ladder's format. As a constant, that shortens a loop.
    #[inline(always)]
    pub fn for_one_format(self) -> Limits {
        Limits { ladder: Ladder { rounds: false, ..self.ladder }, ..self }
    }

    #[inline(always)]
    pub fn measure(&self, actual: f64, expected: f64) -> Measure {
        let identical = (actual.to_bits() == expected.to_bits()) | (actual.is_nan() & expected.is_nan());
        let finite = (actual.abs() < f64::INFINITY) & (expected.abs() < f64::INFINITY);
        let difference = pick(finite, actual - expected, 0.0);
        let steps = pick(finite, self.ladder.place(actual).abs_diff(self.ladder.place(expected)), 0);
        // An allowance that overflowed must not admit a difference that did.
        let allowed = lastbit_float::simd::smaller(self.atol + self.rtol * expected.abs(), f64::MAX);
        let special = !finite & !identical;
        let mismatched = special
            | (self.exact & !identical)
            | (steps > self.steps)
            | ((difference.abs() > allowed) & (self.steps == u64::MAX));
        Measure { identical, special, mismatched, difference, steps }
    }
}

pub(super) struct Gauge {
    pub tolerance: Tolerance,
    pub source: Option<String>,
    /// The narrower format, or None if either side holds integers.
    pub format: Option<Format>,
    pub limits: Limits,
    elements: [Element; 2],
    /// The default `atol` and its format, until the RMS that it shrinks with is known.
    unsettled: Option<(f64, Format)>,
    /// Each column's own `atol`, if they differ. None is above the one in `limits`.
    column_atols: Vec<f64>,
    integers: [Option<Integers>; 2],
    /// Whether integers in text must be equal, as they must unless a tolerance is given.
    has_exact_integers: bool,
}

impl Gauge {
    pub fn new(pair: &Pair, given: Option<Tolerance>, integers: [Option<Integers>; 2]) -> Gauge {
        let elements = [pair.actual.element, pair.expected.element];
        let formats = elements[0].format().zip(elements[1].format());
        let format =
            formats.map(|(a, b)| std::cmp::min_by_key(a, b, |format| (format.precision(), format.exponent_bits())));
        let mut unsettled = None;
        let has_integers = integers.iter().any(Option::is_some);
        let (tolerance, source) = match (formats, given) {
            (None, _) => (Tolerance::Exact, Some("integers are compared exactly".into())),
            (_, Some(given)) => (given, None),
            (Some((a, b)), None) => {
                let listed = TORCH_DEFAULTS.into_iter().filter(|(format, ..)| [a, b].contains(format));
                let (format, atol, rtol) = listed.max_by(|a, b| a.2.total_cmp(&b.2)).unwrap_or((a, 0.0, 0.0));
                unsettled = (atol > 0.0).then_some((atol, format));
                let exception = if has_integers { "integers in text are compared exactly; otherwise " } else { "" };
                (Tolerance::Within { atol, rtol }, Some(format!("{exception}torch.testing's default for {format}")))
            }
        };
        let (atol, rtol, steps) = match tolerance {
            Tolerance::Exact => (0.0, 0.0, u64::MAX),
            Tolerance::Steps(steps) => (0.0, 0.0, steps.min(u64::MAX - 1)),
            Tolerance::Within { atol, rtol } => (atol, rtol, u64::MAX),
        };
        let limits = Limits {
            atol,
            rtol,
            steps,
            exact: tolerance == Tolerance::Exact,
            ladder: Ladder::new(format.unwrap_or(Format::F64)),
        };
        let has_exact_integers = matches!(given, None | Some(Tolerance::Exact));
        Gauge {
            tolerance,
            source,
            format,
            limits,
            elements,
            unsettled,
            column_atols: Vec::new(),
            integers,
            has_exact_integers,
        }
    }

    pub fn is_settled(&self) -> bool {
        self.unsettled.is_none()
    }

    /// Fits the default `atol` to a guess at the expected values' RMS.
    pub fn shrink(&mut self, rms: f64) {
        if let Some((atol, format)) = self.unsettled {
            self.limits.atol = shrunk(atol, rms, format);
            self.tolerance = Tolerance::Within { atol: self.limits.atol, rtol: self.limits.rtol };
        }
    }

    /// The same with the true RMS, for good.
    pub fn settle(&mut self, rms: f64) {
        self.shrink(rms);
        if self.unsettled.take().is_some() && rms < 1.0 {
            self.source = self.source.take().map(|source| source + ", with atol scaled to the expected values' RMS");
        }
    }

    /// Settles each column's default `atol` by its own RMS.
    pub fn shrink_by_column(&mut self, columns: &[f64]) {
        if let Some((atol, format)) = self.unsettled.filter(|_| columns.iter().any(|&rms| rms < 1.0)) {
            self.column_atols = columns.iter().map(|&rms| shrunk(atol, rms, format)).collect();
            self.shrink(columns.iter().copied().fold(0.0, f64::max));
            self.unsettled = None;
            self.source = self.source.take().map(|source| source + ", with atol scaled to each expected column's RMS");
        }
    }

    /// Whether `limits` alone judge every pair of floats.
    pub fn is_uniform(&self) -> bool {
        self.column_atols.is_empty() && !self.has_text_integers()
    }

    /// Whether equal bytes are always identical elements.
    pub fn goes_by_bytes(&self) -> bool {
        self.elements[0] == self.elements[1] && !self.has_text_integers()
    }

    fn has_text_integers(&self) -> bool {
        self.integers.iter().any(Option::is_some)
    }

    /// False only if a chunk has no mismatch. It is much quicker than measuring each pair.
    pub fn may_mismatch(&self, level: Level, &Chunk { actual, expected, raw, .. }: &Chunk) -> bool {
        let (limits, pairs) = (self.limits, actual.iter().zip(expected));
        (!self.goes_by_bytes() || raw[0] != raw[1])
            && (self.format.is_none()
                || !self.is_uniform()
                || vectorised!(level, pairs.fold(false, |any, (&a, &e)| any | limits.measure(a, e).mismatched)))
    }

    /// Measures one pair of a chunk, of any types.
    pub fn measure(&self, chunk: &Chunk, index: usize) -> Measure {
        let column = (chunk.start + index).checked_rem(self.column_atols.len());
        let limits =
            Limits { atol: column.map_or(self.limits.atol, |column| self.column_atols[column]), ..self.limits };
        let as_floats = limits.measure(chunk.actual[index], chunk.expected[index]);
        if self.format.is_some() {
            let values @ [_, expected] = [chunk.actual[index], chunk.expected[index]];
            let gap = self.has_text_integers().then(|| integers::gap(&self.integers, chunk.start + index, values));
            return gap.flatten().map_or(as_floats, |gap| {
                let mismatched = match self.tolerance {
                    _ if self.has_exact_integers => gap != 0.0,
                    Tolerance::Within { atol, rtol } => gap.abs() > atol + rtol * expected.abs(),
                    _ => as_floats.mismatched,
                };
                Measure { identical: gap == 0.0, mismatched, difference: gap, ..as_floats }
            });
        }
        let integer = |side: usize| {
            self.elements[side]
                .integer(word(&chunk.raw[side][index * self.elements[side].bytes()..][..self.elements[side].bytes()]))
        };
        match integer(0).zip(integer(1)).map(|(actual, expected)| actual - expected) {
            Some(gap) => {
                let steps = gap.unsigned_abs().try_into().unwrap_or(u64::MAX);
                Measure { identical: gap == 0, special: false, mismatched: gap != 0, difference: gap as f64, steps }
            }
            None => Measure {
                identical: false,
                mismatched: true,
                steps: as_floats.difference.abs().ceil() as u64,
                ..as_floats
            },
        }
    }
}

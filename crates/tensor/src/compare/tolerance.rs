//! Tolerances, and the branch-free test of one pair of floats against one.

use lastbit_float::Format;
use lastbit_float::simd::{pick, smaller};

/// What counts as agreeing. Under any tolerance, a NaN matches only a NaN, and an infinity only the same infinity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tolerance {
    /// Only identical elements.
    #[default]
    Exact,
    /// At most this many representable values apart.
    Steps(u64),
    /// At most `atol + rtol * |expected|` apart, as computed in f64.
    Within {
        /// The absolute part.
        atol: f64,
        /// The part that is relative to the expected value.
        rtol: f64,
    },
}

/// The default tolerance for one format.
#[derive(Clone, Copy)]
pub(super) struct DefaultTolerance {
    pub format: Format,
    pub atol: f64,
    pub rtol: f64,
}

/// Those of `torch.testing.assert_close`.
const TORCH_DEFAULTS: [DefaultTolerance; 5] = [
    DefaultTolerance { format: Format::F64, atol: 1e-7, rtol: 1e-7 },
    DefaultTolerance { format: Format::F32, atol: 1e-5, rtol: 1.3e-6 },
    DefaultTolerance { format: Format::TF32, atol: 1e-5, rtol: 1.3e-6 },
    DefaultTolerance { format: Format::F16, atol: 1e-5, rtol: 1e-3 },
    DefaultTolerance { format: Format::BF16, atol: 1e-5, rtol: 1.6e-2 },
];

impl DefaultTolerance {
    /// The looser of the two formats' defaults. As in torch, a format that is not listed allows no difference.
    pub fn of(actual: Format, expected: Format) -> DefaultTolerance {
        let listed = TORCH_DEFAULTS.into_iter().filter(|default| [actual, expected].contains(&default.format));
        let loosest = listed.max_by(|a, b| a.rtol.total_cmp(&b.rtol));
        loosest.unwrap_or(DefaultTolerance { format: actual, atol: 0.0, rtol: 0.0 })
    }
}

/// Numbers the values of a format in order, so that steps can be counted by subtracting. The numbering goes on past the
/// format's largest value, as if its exponent had no upper limit.
#[derive(Clone, Copy)]
struct StepCounter {
    /// Below this, the format's values are evenly spaced. It is 0 for f64, whose own bits already number them.
    min_normal: f64,
    /// How many more fraction bits f64 has than the format.
    extra_bits: u32,
    /// Whether a value may lie between two of the format's, and so must be rounded.
    rounds: bool,
}

impl StepCounter {
    fn new(format: Format) -> StepCounter {
        StepCounter {
            min_normal: if format == Format::F64 { 0.0 } else { format.min_normal() },
            extra_bits: 52 - format.fraction_bits(),
            rounds: true,
        }
    }

    /// Rounds a finite `value` to the format, with ties to even, and gives its signed distance from zero in steps.
    #[inline(always)]
    fn ordinal(self, value: f64) -> i64 {
        let magnitude = value.abs();
        let base = self.min_normal.to_bits();
        // Adding the least normal value moves a subnormal one into the first binade, which has the same spacing. The
        // normal values move up one binade to make room.
        let bits = pick(
            magnitude < self.min_normal,
            (magnitude + self.min_normal).to_bits(),
            magnitude.to_bits() + (u64::from(base != 0) << 52),
        ) - base;
        let half = if self.rounds { (1u64 << self.extra_bits) >> 1 } else { 0 };
        let tie_goes_down = !(bits >> self.extra_bits) & u64::from(half != 0);
        let ordinal = ((bits + half - tie_goes_down) >> self.extra_bits) as i64;
        pick(value < 0.0, -ordinal, ordinal)
    }
}

/// How one actual element differs from the expected one. If either is not finite, both distances are 0.
#[derive(Clone, Copy)]
pub(super) struct ElementDiff {
    pub identical: bool,
    /// One is a NaN or an infinity that the other is not.
    pub special: bool,
    /// It is outside the tolerance.
    pub mismatched: bool,
    /// Actual minus expected.
    pub difference: f64,
    pub steps: u64,
}

/// The value of [`Limits::steps`] when the tolerance is not in steps.
const NO_STEP_LIMIT: u64 = u64::MAX;

/// A tolerance as plain numbers, so that every kind is tested by the same vector code.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub atol: f64,
    pub rtol: f64,
    steps: u64,
    exact: bool,
    counter: StepCounter,
}

impl Limits {
    pub fn new(tolerance: Tolerance, step_format: Format) -> Limits {
        let counter = StepCounter::new(step_format);
        let zero = Limits { atol: 0.0, rtol: 0.0, steps: NO_STEP_LIMIT, exact: false, counter };
        match tolerance {
            Tolerance::Exact => Limits { exact: true, ..zero },
            Tolerance::Steps(steps) => Limits { steps: steps.min(NO_STEP_LIMIT - 1), ..zero },
            Tolerance::Within { atol, rtol } => Limits { atol, rtol, ..zero },
        }
    }

    /// The same limits, for two sides that both have the format in which steps are counted. Their values need no
    /// rounding, and inlining this lets the compiler drop it from a loop.
    #[inline(always)]
    pub fn for_one_format(self) -> Limits {
        Limits { counter: StepCounter { rounds: false, ..self.counter }, ..self }
    }

    #[inline(always)]
    pub fn measure(&self, actual: f64, expected: f64) -> ElementDiff {
        let identical = (actual.to_bits() == expected.to_bits()) | (actual.is_nan() & expected.is_nan());
        let finite = (actual.abs() < f64::INFINITY) & (expected.abs() < f64::INFINITY);
        let difference = pick(finite, actual - expected, 0.0);
        let steps = pick(finite, self.counter.ordinal(actual).abs_diff(self.counter.ordinal(expected)), 0);
        // Kept finite, so that a difference that overflows to infinity is never within it.
        let allowed = smaller(self.atol + self.rtol * expected.abs(), f64::MAX);
        let special = !finite & !identical;
        let mismatched = special
            | (self.exact & !identical)
            | (steps > self.steps)
            | ((difference.abs() > allowed) & (self.steps == NO_STEP_LIMIT));
        ElementDiff { identical, special, mismatched, difference, steps }
    }
}

//! A quick proof that two tensors are close, for callers that need no report when they are.
//!
//! The default `atol` grows with the expected values' RMS, which is costly to compute in full. So each chunk is tested
//! with the `atol` of an assumed lower bound on the RMS, which is raised only when a chunk fails. Only enough squares
//! are summed to prove the highest bound that was assumed.

use super::chunks::{ArrayPair, CHUNK, ChunkReader};
use super::rms::{self, SumOfSquares};
use lastbit_array::{Array, Element};
use lastbit_float::simd::{Level, smaller};
use lastbit_float::{Format, pow2, vectorised};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// The elements that a thread takes at a time.
const BATCH: usize = 1 << 20;
/// Fractions of a sample's RMS, which are tried in turn as lower bounds on the true RMS. A low bound is cheap to prove:
/// the fraction `f` needs the squares of only about `f^2` of the elements.
const RMS_FRACTIONS: [f64; 7] = [0.0625, 0.125, 0.2, 0.3, 0.45, 0.65, 0.9];

/// What [`surely_close`] is to prove.
#[derive(Clone, Copy, Debug)]
pub struct Closeness {
    /// The absolute part of the tolerance.
    pub atol: f64,
    /// The part that is relative to the expected value.
    pub rtol: f64,
    /// Says that `atol` is this format's default, and so is scaled as in [`default_atol`](crate::default_atol).
    pub default_for: Option<Format>,
    /// Whether a NaN matches a NaN.
    pub equal_nan: bool,
}

/// An `atol` that is allowed once the expected values are shown to reach some RMS.
struct Assumption {
    least_rms: f64,
    atol: f64,
}

/// How much a tolerance is tightened, so that a test that passes in f64 would pass in either tensor's own format. In
/// that format, `atol`, `rtol`, the product, the sum and the difference are each rounded once, or underflow.
#[derive(Clone, Copy)]
struct SafetyMargin {
    /// Covers the roundings.
    factor: f64,
    /// Covers one underflow.
    underflow: f64,
    /// No difference above this is accepted, since it might overflow.
    largest_difference: f64,
}

impl SafetyMargin {
    fn of(formats: &[Format]) -> SafetyMargin {
        let formats = || formats.iter().copied();
        SafetyMargin {
            factor: formats().map(|format| 1.0 - pow2(3 - format.precision())).fold(1.0, f64::min),
            underflow: formats().map(Format::min_positive).fold(0.0, f64::max),
            largest_difference: formats().map(|format| format.max_finite() / 2.0).fold(f64::INFINITY, f64::min),
        }
    }

    fn tighten(self, tolerance: f64, underflows: f64) -> f64 {
        let tightened = tolerance * self.factor - underflows * self.underflow;
        // A tolerance of 0 would become a negative subnormal, and arithmetic on subnormals is slow.
        if tightened < 0.0 { tightened.min(-pow2(-500)) } else { tightened }
    }
}

/// Tests chunks on one thread.
struct ChunkTester<'a> {
    pair: ArrayPair<'a>,
    closeness: Closeness,
    margin: SafetyMargin,
    actual: ChunkReader<'a>,
    expected: ChunkReader<'a>,
}

impl ChunkTester<'_> {
    /// Whether the chunk at `start` is close with this `atol`. It adds the expected values to `squares`, if given.
    fn is_close(&mut self, start: usize, atol: f64, squares: Option<&mut SumOfSquares>) -> bool {
        let level = self.pair.level;
        let equal_nan = self.closeness.equal_nan;
        let atol = self.margin.tighten(atol, 2.0);
        let rtol = self.margin.tighten(self.closeness.rtol, 1.0);
        let largest = self.margin.largest_difference;
        let is_close = move |a: f64, e: f64| {
            ((a - e).abs() <= smaller(atol + rtol * e.abs(), largest))
                | (a == e)
                | (equal_nan & a.is_nan() & e.is_nan())
        };
        let elements = [self.pair.actual.element(), self.pair.expected.element()];
        if elements.iter().all(|element| element.format().is_none()) {
            self.actual.bytes(start) == self.expected.bytes(start)
        } else if elements == [Element::Float(Format::F32); 2] {
            // The commonest case is read in place, without decoding it to a buffer first.
            let actual = self.actual.bytes(start).as_chunks::<4>().0;
            let expected = self.expected.bytes(start).as_chunks::<4>().0;
            let value = |bytes: &[u8; 4]| f64::from(f32::from_le_bytes(*bytes));
            let pairs = actual.iter().zip(expected);
            let all_close = vectorised!(level, pairs.fold(true, |all, (a, e)| all & is_close(value(a), value(e))));
            if let Some(squares) = squares {
                squares.add_encoded(level, expected, |bytes| value(&bytes));
            }
            all_close
        } else {
            let expected = self.expected.decode(start).values;
            if let Some(squares) = squares {
                squares.add(level, expected);
            }
            let pairs = self.actual.decode(start).values.iter().zip(expected);
            vectorised!(level, pairs.fold(true, |all, (&a, &e)| all & is_close(a, e)))
        }
    }
}

/// The lower bounds on the RMS to try, lowest first, each with the `atol` that it allows. An `atol` that is not scaled
/// gives one entry, which assumes nothing.
fn assumptions(pair: &ArrayPair, Closeness { atol, default_for, .. }: Closeness) -> Vec<Assumption> {
    let Some(format) = default_for.filter(|_| pair.expected.element().format().is_some()) else {
        return vec![Assumption { least_rms: 0.0, atol }];
    };
    let estimate = rms::estimate(&pair.sample());
    let assuming = |least_rms: f64| Assumption { least_rms, atol: rms::scaled_atol(atol, least_rms, format) };
    RMS_FRACTIONS.map(|fraction| assuming((fraction * estimate).min(1.0))).into()
}

/// True only if each element is within `atol + rtol * |expected|`, by such a margin that the test would also hold in
/// either tensor's own arithmetic. Integers must be identical. False proves nothing: make the full comparison then.
pub fn surely_close(actual: &Array, expected: &Array, closeness: Closeness, threads: usize, level: Level) -> bool {
    let formats: Vec<Format> = [actual, expected].iter().filter_map(|array| array.element().format()).collect();
    if actual.shape() != expected.shape()
        || !(closeness.atol >= 0.0 && closeness.rtol >= 0.0)
        || (formats.len() < 2 && actual.element() != expected.element())
    {
        return false;
    }
    let pair = ArrayPair { actual, expected, level };
    let total = expected.len();
    let margin = SafetyMargin::of(&formats);
    let assumptions = assumptions(&pair, closeness);

    let next_batch = AtomicUsize::new(0);
    let has_failed = AtomicBool::new(false);
    // The index of the strongest assumption that any chunk has needed.
    let needed = AtomicUsize::new(0);
    let squares = Mutex::new(SumOfSquares::default());
    let locked_squares = || squares.lock().unwrap_or_else(PoisonError::into_inner);
    let prove_assumption = |squares: SumOfSquares| squares.rms(total) >= assumptions[needed.load(Relaxed)].least_rms;

    let work = || {
        let reader = |array| ChunkReader::new(array, level);
        let mut tester = ChunkTester { pair, closeness, margin, actual: reader(actual), expected: reader(expected) };
        let batches = std::iter::repeat_with(|| next_batch.fetch_add(BATCH, Relaxed));
        for batch in batches.take_while(|&start| start < total && !has_failed.load(Relaxed)) {
            // Squares are summed only until they prove the assumption.
            let squares_so_far = *locked_squares();
            let mut batch_squares = (!prove_assumption(squares_so_far)).then(SumOfSquares::default);
            let all_close = (batch..total.min(batch + BATCH)).step_by(CHUNK).all(|start| {
                let current = needed.load(Relaxed);
                if tester.is_close(start, assumptions[current].atol, batch_squares.as_mut()) {
                    return true;
                }
                let mut stronger = current + 1..assumptions.len();
                let enough = stronger.find(|&index| tester.is_close(start, assumptions[index].atol, None));
                enough.inspect(|&index| _ = needed.fetch_max(index, Relaxed)).is_some()
            });
            has_failed.fetch_or(!all_close, Relaxed);
            if let Some(batch_squares) = batch_squares {
                locked_squares().merge(batch_squares);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(total / BATCH) {
            scope.spawn(work);
        }
        work()
    });
    // A batch adds no squares if the assumption of the time was already proved. So if a stronger one was needed later,
    // `squares` may fall short where a sum over all the elements does not.
    let squares = *locked_squares();
    !has_failed.load(Relaxed)
        && (prove_assumption(squares) || prove_assumption(SumOfSquares::default().add_rest(expected, 0, level)))
}

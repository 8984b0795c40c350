//! A quick proof that two tensors are close, for callers that need no report if they are.

use super::rms::{self, Squares};
use super::walk::{CHUNK, Pair, Reader};
use crate::element::Element;
use crate::tensor::Tensor;
use lastbit_float::simd::{Level, smaller};
use lastbit_float::{Format, pow2, vectorised};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// The elements that a thread takes at a time.
const SHARE: usize = 1 << 20;
/// Shares of a sample's RMS, which are tried in turn. To prove one takes about its square's share of the elements.
const GUESSES: [f64; 7] = [0.0625, 0.125, 0.2, 0.3, 0.45, 0.65, 0.9];

/// Whether each element is within `atol + rtol * |expected|`, with so much to spare that the test would hold in either
/// tensor's own arithmetic too. Integers must be identical. False says nothing.
///
/// With `shrinks_for`, `atol` is that format's default, and shrinks as in [`rms::default_atol`].
pub fn surely_close(
    [actual, expected]: [&Tensor; 2],
    [atol, rtol]: [f64; 2],
    shrinks_for: Option<Format>,
    equal_nan: bool,
    threads: usize,
    level: Level,
) -> bool {
    let formats: Vec<Format> = [actual, expected].iter().filter_map(|tensor| tensor.element.format()).collect();
    if actual.shape() != expected.shape()
        || !(atol >= 0.0 && rtol >= 0.0)
        || (formats.len() < 2 && actual.element != expected.element)
    {
        return false;
    }
    // The tolerances, their product, their sum and the difference are each rounded once, or underflow.
    let least = |of: &dyn Fn(Format) -> f64| formats.iter().map(|&format| of(format)).fold(f64::INFINITY, f64::min);
    let (spare, tiny) = (least(&|format| 1.0 - pow2(3 - format.precision())), -least(&|format| -format.min_positive()));
    // Without these, the sums below would be slow subnormals.
    let normal = |part: f64| if part < 0.0 { part.min(-pow2(-500)) } else { part };
    let (rtol, most) = (normal(rtol * spare - tiny), least(&|format| format.max_finite() / 2.0));
    // Each is an RMS that the expected values must reach, and the `atol` that they then allow.
    let guesses: Vec<(f64, f64)> = match shrinks_for {
        Some(format) => {
            let estimate = rms::estimate(&Pair { actual, expected, level }.sample().pairs);
            GUESSES
                .map(|share| (share * estimate).min(1.0))
                .map(|guess| (guess, rms::shrunk(atol, guess, format)))
                .into()
        }
        None => vec![(0.0, atol)],
    };
    let (next, failed, len) = (AtomicUsize::new(0), AtomicBool::new(false), expected.len());
    let (guess, squares) = (AtomicUsize::new(0), Mutex::new(Squares::default()));
    let is_proved = |squares: Squares| squares.rms(len) >= guesses[guess.load(Relaxed)].0;
    let so_far = || *squares.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let work = || {
        let ([mut first, mut second], mut buffers) =
            ([actual, expected].map(|tensor| Reader::new(tensor, level)), [Vec::new(), Vec::new()]);
        let mut holds = |start: usize, atol: f64, squares: Option<&mut Squares>| {
            let (count, [own, other], atol) = (CHUNK.min(len - start), &mut buffers, normal(atol * spare - 2.0 * tiny));
            let is_close = move |a: f64, e: f64| {
                ((a - e).abs() <= smaller(atol + rtol * e.abs(), most))
                    | (a == e)
                    | (equal_nan & a.is_nan() & e.is_nan())
            };
            if formats.is_empty() || [actual.element, expected.element] == [Element::Float(Format::F32); 2] {
                let [a, e] = [actual.raw(start..start + count, own), expected.raw(start..start + count, other)];
                let value = |bytes: &[u8; 4]| f64::from(f32::from_le_bytes(*bytes));
                let pairs = a.as_chunks().0.iter().zip(e.as_chunks().0);
                let holds = if formats.is_empty() {
                    a == e
                } else {
                    vectorised!(level, pairs.fold(true, |all, (a, e)| all & is_close(value(a), value(e))))
                };
                squares.into_iter().for_each(|squares| squares.add_stored(level, e.as_chunks().0, |own| value(&own)));
                return holds;
            }
            let values = second.chunk(start, count).0;
            squares.into_iter().for_each(|squares| squares.add(level, values));
            let pairs = first.chunk(start, count).0.iter().zip(values);
            vectorised!(level, pairs.fold(true, |all, (&a, &e)| all & is_close(a, e)))
        };
        let shares = std::iter::repeat_with(|| next.fetch_add(SHARE, Relaxed));
        for share in shares.take_while(|&start| start < len && !failed.load(Relaxed)) {
            let mut own = (!is_proved(so_far())).then(Squares::default);
            let all_hold = (share..len.min(share + SHARE)).step_by(CHUNK).all(|start| {
                let tried = guess.load(Relaxed);
                holds(start, guesses[tried].1, own.as_mut())
                    || (tried + 1..guesses.len())
                        .find(|&higher| holds(start, guesses[higher].1, None))
                        .map(|higher| guess.fetch_max(higher, Relaxed))
                        .is_some()
            });
            failed.fetch_or(!all_hold, Relaxed);
            own.into_iter().for_each(|own| squares.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).merge(own));
        }
    };
    std::thread::scope(|scope| {
        (1..threads.min(len / SHARE)).for_each(|_| _ = scope.spawn(work));
        work()
    });
    !failed.load(Relaxed) && (is_proved(so_far()) || is_proved(Squares::default().add_rest(expected, 0, level)))
}

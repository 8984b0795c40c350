//! A quick proof that two tensors are close, for callers that need no report if they are.

use super::walk::{CHUNK, Reader};
use crate::element::Element;
use crate::tensor::Tensor;
use lastbit_float::simd::{Level, smaller};
use lastbit_float::{Format, pow2, vectorised};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// The elements that a thread takes at a time.
const SHARE: usize = 1 << 20;

/// Whether each element is within `atol + rtol * |expected|`, with so much to spare that the test would hold in either
/// tensor's own arithmetic too. Integers must be identical. False says nothing.
pub fn surely_close(
    [actual, expected]: [&Tensor; 2],
    [atol, rtol]: [f64; 2],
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
    let (atol, rtol, most) =
        (atol * spare - 2.0 * tiny, rtol * spare - tiny, least(&|format| format.max_finite() / 2.0));
    // Without these, the sums below would be slow subnormals.
    let [atol, rtol] = [atol, rtol].map(|part| if part < 0.0 { part.min(-pow2(-500)) } else { part });
    let is_close = move |a: f64, e: f64| {
        ((a - e).abs() <= smaller(atol + rtol * e.abs(), most)) | (a == e) | (equal_nan & a.is_nan() & e.is_nan())
    };
    let (next, failed, len) = (AtomicUsize::new(0), AtomicBool::new(false), expected.len());
    let work = || {
        let ([mut first, mut second], mut buffers) =
            ([actual, expected].map(|tensor| Reader::new(tensor, level)), [Vec::new(), Vec::new()]);
        let shares = std::iter::repeat_with(|| next.fetch_add(SHARE, Relaxed))
            .take_while(|&start| start < len && !failed.load(Relaxed));
        let holds = shares.flat_map(|start| (start..len.min(start + SHARE)).step_by(CHUNK)).all(|start| {
            let (count, [own, other]) = (CHUNK.min(len - start), &mut buffers);
            if formats.is_empty() || [actual.element, expected.element] == [Element::Float(Format::F32); 2] {
                let [a, e] = [actual.raw(start..start + count, own), expected.raw(start..start + count, other)];
                let value = |bytes: &[u8; 4]| f64::from(f32::from_le_bytes(*bytes));
                let pairs = a.as_chunks().0.iter().zip(e.as_chunks().0);
                return if formats.is_empty() {
                    a == e
                } else {
                    vectorised!(level, pairs.fold(true, |all, (a, e)| all & is_close(value(a), value(e))))
                };
            }
            let pairs = first.chunk(start, count).0.iter().zip(second.chunk(start, count).0);
            vectorised!(level, pairs.fold(true, |all, (&a, &e)| all & is_close(a, e)))
        });
        failed.fetch_or(!holds, Relaxed);
    };
    std::thread::scope(|scope| {
        (1..threads.min(len / SHARE)).for_each(|_| _ = scope.spawn(work));
        work()
    });
    !failed.load(Relaxed)
}

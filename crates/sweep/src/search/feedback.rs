//! What a search asks of the sweep around it, and what it learns from each result.

use crate::inputs::axis::Span;
use crate::inputs::block::Block;
use lastbit_error::Result;
use lastbit_float::{Args, Format};

/// What a search learns from one result.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Feedback {
    /// Its error in ULP.
    pub ulp: f64,
    /// A figure that is larger the nearer the result is to breaking its limit.
    pub limit_usage: f64,
    /// Three decimal digits: the units are the [`value_class`] of the result, the tens that of the correct result, and
    /// the hundreds are 1 if the limit is broken. If two inputs differ in class, there is a boundary between them that
    /// is worth finding.
    pub class: u8,
    /// Whether it took MPFR to judge it, which is slow.
    pub needs_mpfr: bool,
}

/// The sort of a value, as one digit: 0 for zero, 2 and 3 for subnormals, 4 and 5 for normal
/// numbers, 6 and 7 for infinities, and 8 for NaN or no result. The odd ones are negative.
pub(crate) fn value_class(format: Format, bits: Option<u64>) -> u8 {
    let value = bits.map_or(f64::NAN, |bits| format.value(bits));
    let sort =
        [0.0, format.min_normal().next_down(), f64::MAX].iter().filter(|&&edge| value.abs() > edge).count() as u8;
    if value.is_nan() { 8 } else { 2 * sort + u8::from(value < 0.0) }
}

/// Calls the target and judges its results, for a search.
pub(crate) trait Evaluator {
    /// Prepares the fast path for inputs near `args`, and gives the codes along `axis` that it covers. None if MPFR
    /// would have to judge them all.
    fn quick_span(&mut self, args: &Args, axis: usize) -> Option<Span>;
    /// Tries a block, and gives feedback for each of its inputs. None if the search is to stop.
    fn try_block(&mut self, block: &Block) -> Result<Option<&[Feedback]>>;
}

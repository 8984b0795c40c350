//! Whether two tensors agree, by how much, and why not.

mod cause;
mod gauge;
mod locate;
mod map;
mod narrowing;
mod rms;
mod scan;
mod sure;
mod truth;
mod walk;

pub use cause::Cause;
pub use gauge::Tolerance;
pub use map::{Grid, Mark};
pub use rms::default_atol;
pub use scan::{Extreme, STEP_EDGES};
pub use sure::surely_close;
pub use truth::{Nearness, Truth};

use crate::pair::Side;
use gauge::Gauge;
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_float::simd::Level;
use walk::Pair;

/// Everything that was found. Sizes are over the elements that are finite on both sides.
#[allow(missing_docs)]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    pub tolerance: Tolerance,
    /// Where the tolerance came from, if not from the user.
    pub tolerance_source: Option<String>,
    /// The narrower format, in which steps are counted. None for integers.
    pub step_format: Option<Format>,
    pub elements: u64,
    pub identical: u64,
    /// Outside the tolerance.
    pub mismatched: u64,
    /// Mismatched by a NaN or an infinity.
    pub special: u64,
    /// The first few mismatched elements, and the first special one.
    pub mismatches: Vec<usize>,
    pub first_special: Option<usize>,
    pub max_abs: Extreme<f64>,
    pub max_rel: Extreme<f64>,
    pub max_steps: Extreme<u64>,
    /// Expected values under this count as near zero.
    pub near_zero: f64,
    /// The largest relative difference among the others.
    pub max_rel_away_from_zero: f64,
    /// The least `atol` that would pass with the `rtol` in use.
    pub needed_atol: f64,
    pub rms: f64,
    /// The mean of actual minus expected.
    pub bias: f64,
    /// How many are above the expected value, below it, and nearer to zero than it.
    pub above: u64,
    pub below: u64,
    pub inward: u64,
    /// How many are at most each of [`STEP_EDGES`] apart, and more than the one before; then the rest.
    pub histogram: [u64; STEP_EDGES.len() + 1],
    pub grid: Grid,
    pub causes: Vec<Cause>,
    pub truth: Option<Truth>,
    /// The largest difference over the expected magnitude plus the typical one.
    max_scaled: f64,
    /// How many are zero on one side only.
    vanished: u64,
}

fn same_shape(a: &Side, b: &Side) -> Result<()> {
    let (own, other) = (a.tensor.shape(), b.tensor.shape());
    let longer = if a.tensor.len() > b.tensor.len() { a } else { b };
    let empty_rows = longer.empty_rows().map(|rows| format!("{} has {rows}", longer.place));
    let hint = match &empty_rows {
        _ if own == other => return Ok(()),
        Some(rows) if a.tensor.len() != b.tensor.len() => rows,
        _ if own.iter().eq(other.iter().rev()) => "one may be transposed",
        _ if a.tensor.len() == b.tensor.len() => {
            "they hold as many elements, so reshape one; --shape does that for text and flat arrays"
        }
        _ => "nothing is broadcast",
    };
    Err(Error::input(format!("the shapes differ: {} is {own:?}, and {} is {other:?}; {hint}", a.place, b.place)))
}

/// Compares by `tolerance`, or by the formats' default, whose `atol` shrinks with small data.
pub fn compare(
    actual: &Side,
    expected: &Side,
    truth: Option<&Side>,
    tolerance: Option<Tolerance>,
    level: Level,
) -> Result<Comparison> {
    same_shape(actual, expected)?;
    truth.map(|truth| same_shape(truth, expected)).transpose()?;
    let pair = Pair { actual: &actual.tensor, expected: &expected.tensor, level };
    let integers = [actual, expected].map(|side| side.integers.clone());
    let (mut gauge, sample) = (Gauge::new(&pair, tolerance, integers), pair.sample());
    // Each named column of a table is a quantity of its own, which a column of large values must not excuse.
    let width = [expected, actual].iter().find_map(|side| side.uncompared.as_ref()?.named_columns());
    if let Some(width) = width.filter(|_| !gauge.is_settled()) {
        gauge.shrink_by_column(&rms::of_columns(&expected.tensor, width, level));
    }
    // The scan finds the RMS as it goes. It starts from a low guess, and only a far too high one costs another scan.
    gauge.shrink(0.75 * rms::estimate(&sample.pairs));
    let (guess, mut comparison) = (gauge.limits.atol, scan::scan(&pair, &mut gauge, sample.typical));
    if gauge.limits.atol < guess && comparison.needed_atol > gauge.limits.atol {
        comparison = scan::scan(&pair, &mut gauge, sample.typical);
    }
    if comparison.identical < comparison.elements {
        comparison.causes = cause::find(&pair, &gauge, &sample, &comparison);
    }
    comparison.truth = truth.map(|truth| truth::weigh(&pair, &truth.tensor));
    Ok(comparison)
}

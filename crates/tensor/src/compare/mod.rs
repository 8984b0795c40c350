//! Whether two tensors agree, by how much, and what the likely cause is if they do not.

mod cause;
mod chunks;
mod comparator;
mod comparison;
mod grid;
mod quick;
mod rms;
mod scan;
mod tolerance;
mod truth;

pub use comparison::{Comparison, Maximum, STEP_EDGES};
pub use grid::{Grid, Severity};
pub use quick::{Closeness, surely_close};
pub use rms::default_atol;
pub use tolerance::Tolerance;

use crate::side::Side;
use chunks::ArrayPair;
use comparator::Comparator;
use lastbit_error::{Error, Result, message};
use lastbit_float::simd::Level;

/// Compares by `tolerance`, or else by the formats' default, whose `atol` shrinks when the expected values are small.
pub fn compare(
    actual: &Side,
    expected: &Side,
    truth: Option<&Side>,
    tolerance: Option<Tolerance>,
    level: Level,
) -> Result<Comparison> {
    check_same_shape(actual, expected)?;
    if let Some(truth) = truth {
        check_same_shape(truth, expected)?;
    }
    let pair = ArrayPair { actual: &actual.array, expected: &expected.array, level };
    let sample = pair.sample();
    let mut comparator = Comparator::new(actual, expected, tolerance);

    // Each named column of a table is a separate quantity, so a column of large values must not loosen the others.
    if let Some(columns) = expected.text.named_columns.or(actual.text.named_columns)
        && !comparator.is_atol_final()
    {
        comparator.finalize_atol_by_column(&rms::of_columns(&expected.array, columns, level));
    }

    // The default `atol` needs the expected values' RMS, which the scan computes as it goes. So the scan starts from a
    // deliberately low guess. It is repeated only if the guess was still too high, and some element passed because of
    // that.
    comparator.guess_atol(0.75 * rms::estimate(&sample));
    let guessed_atol = comparator.limits.atol;
    let mut comparison = scan::scan(&pair, &mut comparator, sample.typical);
    if comparator.limits.atol < guessed_atol && comparison.needed_atol > comparator.limits.atol {
        comparison = scan::scan(&pair, &mut comparator, sample.typical);
    }

    if comparison.identical < comparison.elements {
        comparison.causes = cause::find(pair, &comparator, &sample, &comparison);
    }
    comparison.distances_from_truth = truth.map(|truth| truth::distances(&pair, &truth.array));
    Ok(comparison)
}

fn check_same_shape(first: &Side, second: &Side) -> Result<()> {
    let first_shape = first.array.shape();
    let second_shape = second.array.shape();
    if first_shape == second_shape {
        return Ok(());
    }
    let is_same_count = first.array.len() == second.array.len();
    let longer = if first.array.len() > second.array.len() { first } else { second };
    let hint = match &longer.text.empty_rows {
        Some(rows) if !is_same_count => message!("{} has {}", longer.label, rows),
        _ if first_shape.iter().eq(second_shape.iter().rev()) => message!("one may be transposed"),
        _ if is_same_count => {
            message!("they hold as many elements, so reshape one; <shape> does that for text and flat arrays")
        }
        _ => message!("nothing is broadcast"),
    };
    let shapes = format!("{} is {first_shape:?}, and {} is {second_shape:?}", first.label, second.label);
    Err(Error::input(message!("the shapes differ: {}; {}", shapes, hint)))
}

//! Turning what a comparison found into its report.

use crate::compare::{Comparison, Grid, STEP_EDGES, Severity, Tolerance, compare};
use crate::side::{Role, Side};
use lastbit_array::Array;
use lastbit_error::Result;
use lastbit_float::simd::Level;
use lastbit_schema::map::{EXACT, SPECIAL, letter};
use lastbit_schema::text::round_up;
use lastbit_schema::{
    Agreement, Allowance, Bits, DiffReport, LARGEST_DIFFERENCE, Map, MapAxis, NearZero, Nearness, Operand, Place,
    StepBin, Sufficient, Truth,
};
use std::cmp::Ordering;

/// Compares two sides by `tolerance`, or else by their formats' default. `name` is the tensor's, for the report.
pub fn diff(
    name: &str,
    actual: &Side,
    expected: &Side,
    truth: Option<&Side>,
    tolerance: Option<Tolerance>,
) -> Result<DiffReport> {
    let found = compare(actual, expected, truth, tolerance, Level::chosen()?)?;
    let bits = |side: &Side, flat: usize| Bits::of_bytes(side.array.element().bytes(), side.array.bits(flat));
    let place = |flat: usize| Place {
        index: expected.array.index(flat),
        actual: bits(actual, flat),
        expected: bits(expected, flat),
        actual_value: actual.decimal(flat),
        expected_value: expected.decimal(flat),
    };
    let operand = |side: &Side| Operand { source: side.label.clone(), format: side.array.element().name() };
    let step_bin =
        |(bin, &count): (usize, &u64)| StepBin { up_to_steps: STEP_EDGES.get(bin).map(|&edge| edge.into()), count };
    let mut notes = Vec::new();
    for side in [actual, expected] {
        notes.extend(side.notes.iter().cloned().chain(too_few_digits_note(side, &found)));
    }
    notes.dedup();
    Ok(DiffReport {
        actual: Some(operand(actual)),
        expected: Some(operand(expected)),
        shape: expected.array.shape().to_vec(),
        mismatches: found.first_mismatches.iter().copied().map(place).collect(),
        first_special: found.first_special.map(place),
        worst_abs: found.max_abs.index.map(place),
        worst_rel: found.max_rel.index.map(place),
        worst_steps: found.max_steps.index.map(place),
        histogram: found.histogram.iter().enumerate().map(step_bin).collect(),
        smallest_tolerance: smallest_tolerance(&found),
        map: (found.identical < found.elements).then(|| map(&expected.array, &found.grid, found.max_abs.index)),
        truth: found.distances_from_truth.as_ref().map(|sides| nearer_the_truth(&sides.actual, &sides.expected)),
        notes,
        ..statistics(name, found)
    })
}

/// The report of a tensor that one side lacks, which counts as divergent.
pub fn missing(name: &str, from: Role) -> DiffReport {
    let missing_from = Some(from.name().into());
    DiffReport { verdict: Agreement::Divergent, missing_from, ..statistics(name, Comparison::default()) }
}

/// Replaces a NaN or an infinity with a huge finite number, since JSON has neither.
fn capped(value: f64) -> f64 {
    if value.is_nan() { LARGEST_DIFFERENCE } else { value.clamp(-LARGEST_DIFFERENCE, LARGEST_DIFFERENCE) }
}

/// A report with the verdict and the figures, but with nothing that is looked up in the arrays.
fn statistics(name: &str, found: Comparison) -> DiffReport {
    let exact = Allowance { source: found.tolerance_source, ..Allowance::default() };
    let is_max_rel_only_near_zero =
        found.max_rel.value > 10.0 * found.max_rel_away_from_zero && found.max_rel_away_from_zero < 0.1;
    let verdict = if found.mismatched > 0 {
        Agreement::Divergent
    } else if found.identical < found.elements {
        Agreement::Equivalent
    } else {
        Agreement::Identical
    };
    DiffReport {
        name: name.into(),
        verdict,
        missing_from: None,
        actual: None,
        expected: None,
        shape: Vec::new(),
        tolerance: match found.tolerance {
            Tolerance::Exact => exact,
            Tolerance::Steps(steps) => Allowance { steps: Some(steps), ..exact },
            Tolerance::Within { atol, rtol } => Allowance { atol: Some(atol), rtol: Some(rtol), ..exact },
        },
        elements: found.elements,
        identical: found.identical,
        mismatched: found.mismatched,
        special: found.special,
        mismatches: Vec::new(),
        first_special: None,
        max_abs: capped(found.max_abs.value),
        worst_abs: None,
        max_rel: capped(found.max_rel.value),
        worst_rel: None,
        max_steps: found.max_steps.value,
        worst_steps: None,
        step_format: found.step_format.map(|format| format.name().into()),
        near_zero: is_max_rel_only_near_zero
            .then_some(NearZero { below: found.near_zero, max_rel_elsewhere: found.max_rel_away_from_zero }),
        rms: capped(found.rms),
        bias: capped(found.bias),
        above: found.above,
        below: found.below,
        histogram: Vec::new(),
        map: None,
        smallest_tolerance: None,
        causes: found.causes,
        truth: None,
        notes: Vec::new(),
    }
}

/// The least tolerance of each kind that would pass. `None` if none would, because of an unmatched NaN or infinity, or
/// integers that differ.
fn smallest_tolerance(found: &Comparison) -> Option<Sufficient> {
    if found.special > 0 || (found.step_format.is_none() && found.mismatched > 0) {
        return None;
    }
    let rounded_up = |value: f64| Some(round_up(value, 3)).filter(|&value| value < LARGEST_DIFFERENCE);
    let has_rtol = matches!(found.tolerance, Tolerance::Within { rtol, .. } if rtol > 0.0);
    Some(Sufficient {
        atol: rounded_up(found.max_abs.value),
        // `max_rel` is a rounded quotient, while the tolerance is tested with a rounded product. This covers both.
        rtol: rounded_up(found.max_rel.value * (1.0 + 16.0 * f64::EPSILON)),
        steps: Some(found.max_steps.value),
        atol_with_rtol: rounded_up(found.needed_atol).filter(|_| has_rtol),
    })
}

/// Warns when a text's decimals are too short to identify a value of its format, if that could explain the differences.
fn too_few_digits_note(side: &Side, found: &Comparison) -> Option<String> {
    let digits = side.text.digits?;
    let format = side.array.element().format()?;
    let needed = (f64::from(format.precision()) * std::f64::consts::LOG10_2).ceil() as usize + 1;
    let could_explain = found.max_rel_away_from_zero < 10f64.powi(3 - digits as i32);
    (found.differing() > 0 && (3..needed - 1).contains(&digits) && could_explain).then(|| {
        format!("{} has at most {digits} significant digits, and {format} needs {needed} to be exact.", side.label)
    })
}

/// The nearer side is the one with fewer wrong NaNs and infinities, or else the one with the smaller RMS distance.
fn nearer_the_truth(actual: &Nearness, expected: &Nearness) -> Truth {
    let nearer = match actual.special.cmp(&expected.special).then(actual.rms.total_cmp(&expected.rms)) {
        Ordering::Less => Role::Actual.name(),
        Ordering::Equal => "neither",
        Ordering::Greater => Role::Expected.name(),
    };
    let finite = |side: &Nearness| Nearness { max_abs: capped(side.max_abs), rms: capped(side.rms), ..*side };
    Truth { nearer: nearer.into(), actual: finite(actual), expected: finite(expected) }
}

/// The grid as characters, with labelled axes. `worst` is the flat index of the largest difference.
fn map(array: &Array, grid: &Grid, worst: Option<usize>) -> Map {
    let Grid { width, cell_rows, cell_columns, .. } = *grid;
    let bands = |total: usize, step: usize, label: &dyn Fn(usize) -> String| {
        let band = |first: usize| format!("{}..{}", label(first), label((first + step).min(total) - 1));
        (0..total).step_by(step).map(band).collect()
    };
    let number = |index: usize| index.to_string();
    let column_axis = array.shape().iter().rposition(|&size| size > 1).unwrap_or(0);
    let leading_indexes = |row: usize| format!("{:?}", &array.index(row * width)[..column_axis]);
    let rows = array.len().div_ceil(width);
    let long_axes = array.shape().iter().filter(|&&size| size > 1).count();
    let down = match long_axes {
        0 | 1 => MapAxis { name: "element".into(), bands: bands(array.len(), cell_rows * width, &number) },
        2 => MapAxis { name: "row".into(), bands: bands(rows, cell_rows, &number) },
        _ => MapAxis { name: "row".into(), bands: bands(rows, cell_rows, &leading_indexes) },
    };
    let symbol = |severity: &Severity| match severity.steps() {
        _ if severity.is_special() => SPECIAL,
        0 if severity.is_mismatched() => letter(0, true),
        0 => EXACT,
        steps => letter(steps.next_power_of_two().ilog2() as usize + 1, severity.is_mismatched()),
    };
    let across_name = if long_axes > 1 { "column".into() } else { format!("element, modulo {width}") };
    Map {
        across: MapAxis { name: across_name, bands: bands(width, cell_columns, &number) },
        down,
        cells: grid.worst.iter().map(|row| row.iter().map(symbol).collect()).collect(),
        worst: worst.map(|flat| [flat / width / cell_rows, flat % width / cell_columns]),
    }
}

//! The report of a comparison.

mod text;

pub use text::Summary;

use crate::Map;
use crate::common::Bits;
use crate::text::round_up;
use lastbit_tensor::{Comparison, Side, Tolerance};
use serde::{Deserialize, Serialize};

/// What a number too large for JSON is reported as.
const CAP: f64 = 1e308;

/// Whether two tensors agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agreement {
    /// In every bit; any NaN matches any NaN.
    Identical,
    /// Within the tolerance.
    Equivalent,
    /// Outside it, or on one side only.
    Divergent,
}

/// One of the tensors that were compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operand {
    /// Its file.
    pub source: String,
    /// A format's name, or an integer type such as `i64`.
    pub format: String,
}

/// One element on both sides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// Its index in each dimension.
    pub index: Vec<usize>,
    /// The actual bits.
    pub actual: Bits,
    /// The expected bits.
    pub expected: Bits,
    /// The actual value, in decimal.
    pub actual_value: String,
    /// The expected value, in decimal.
    pub expected_value: String,
}

/// A tolerance. With none of its parts, only identical elements agree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    /// The absolute part.
    pub atol: Option<f64>,
    /// The part that is relative to the expected value.
    pub rtol: Option<f64>,
    /// A number of representable values.
    pub steps: Option<u64>,
    /// Where it came from, if it was not asked for.
    pub source: Option<String>,
}

/// The smallest tolerances that would pass, each rounded up to three digits. None where no such tolerance would.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sufficient {
    /// `atol` alone.
    pub atol: Option<f64>,
    /// `rtol` alone.
    pub rtol: Option<f64>,
    /// Steps alone.
    pub steps: Option<u64>,
    /// `atol` beside the `rtol` that was in use.
    pub atol_with_rtol: Option<f64>,
}

/// One bar of the histogram of steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepBin {
    /// It counts distances above the previous bin's edge, up to this one. The last has none.
    pub up_to_steps: Option<u64>,
    /// How many.
    pub count: u64,
}

/// Says that the large relative differences are all at small expected values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NearZero {
    /// The magnitude under which values count as small.
    pub below: f64,
    /// The largest relative difference among the others.
    pub max_rel_elsewhere: f64,
}

/// A likely cause of the difference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    /// Such as `reordering` or `transpose`.
    pub kind: String,
    /// What it is, in a few words.
    pub summary: String,
    /// What was seen.
    pub evidence: String,
}

/// One side's distance from the truth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nearness {
    /// In how many elements it is the nearer one.
    pub nearer: u64,
    /// How many of its elements differ from the truth by a NaN or an infinity.
    pub special: u64,
    /// The largest distance among the others.
    pub max_abs: f64,
    /// Their root mean square.
    pub rms: f64,
}

/// Which side is nearer to a more precise result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Truth {
    /// `actual`, `expected` or `neither`: by fewer special elements, and then by RMS.
    pub nearer: String,
    /// The actual tensor's distance.
    pub actual: Nearness,
    /// The expected tensor's distance.
    pub expected: Nearness,
}

/// What a comparison found. It displays as the command prints it, and serialises as the command's JSON.
///
/// Sizes are over the elements that are finite on both sides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiffReport {
    /// The tensor's name in its archive or folder, or that of the actual file.
    pub name: String,
    /// The outcome.
    pub verdict: Agreement,
    /// `actual` or `expected`, if that side has no such tensor.
    pub missing_from: Option<String>,
    /// The tensor under test.
    pub actual: Option<Operand>,
    /// The one that it should agree with.
    pub expected: Option<Operand>,
    /// Their shape.
    pub shape: Vec<usize>,
    /// The tolerance in use.
    pub tolerance: Allowance,
    /// How many elements each has.
    pub elements: u64,
    /// How many are the same on both sides.
    pub identical: u64,
    /// How many are outside the tolerance.
    pub mismatched: u64,
    /// How many of those differ by a NaN or an infinity.
    pub special: u64,
    /// The first few that are mismatched.
    pub mismatches: Vec<Place>,
    /// The first that is special.
    pub first_special: Option<Place>,
    /// The largest absolute difference.
    pub max_abs: f64,
    /// The first element that has it, unless it is 0.
    pub worst_abs: Option<Place>,
    /// The largest difference over the expected magnitude; 1e308 where that is zero.
    pub max_rel: f64,
    /// The first element that has it, unless it is 0.
    pub worst_rel: Option<Place>,
    /// The most representable values between two elements.
    pub max_steps: u64,
    /// The first element that has it, unless it is 0.
    pub worst_steps: Option<Place>,
    /// The format in which steps are counted: the narrower one. None for integers.
    pub step_format: Option<String>,
    /// Present if `max_rel` comes only from elements near zero.
    pub near_zero: Option<NearZero>,
    /// The root mean square difference.
    pub rms: f64,
    /// The mean of actual minus expected.
    pub bias: f64,
    /// How many actual values are above the expected ones.
    pub above: u64,
    /// How many are below.
    pub below: u64,
    /// The distances in steps.
    pub histogram: Vec<StepBin>,
    /// Where they differ, unless they are identical.
    pub map: Option<Map>,
    /// What would pass. None if nothing would.
    pub smallest_tolerance: Option<Sufficient>,
    /// The likely causes, where there is evidence for any.
    pub causes: Vec<Cause>,
    /// Present if a truth was given.
    pub truth: Option<Truth>,
    /// How the files were read, where that may matter.
    pub notes: Vec<String>,
}

fn capped(value: f64) -> f64 {
    if value.is_nan() { CAP } else { value.clamp(-CAP, CAP) }
}

/// A text whose decimals are too short to name one value of its format makes differences of its own.
fn short_text_note(side: &Side, found: &Comparison) -> Option<String> {
    let (digits, format) = (side.digits?, side.tensor.element().format()?);
    let needed = (f64::from(format.precision()) * std::f64::consts::LOG10_2).ceil() as usize + 1;
    let could_explain = found.max_rel_away_from_zero < 10f64.powi(3 - digits as i32);
    (found.above + found.below > 0 && (3..needed - 1).contains(&digits) && could_explain).then(|| {
        format!("{} has at most {digits} significant digits, and {format} needs {needed} to be exact.", side.place)
    })
}

impl DiffReport {
    #[doc(hidden)]
    pub fn new(name: &str, sides: [&Side; 2], found: Comparison) -> DiffReport {
        let place = |flat: usize| {
            let [(actual, actual_value), (expected, expected_value)] = sides.map(|side| {
                let (element, bits) = (side.tensor.element(), side.tensor.bits(flat));
                (Bits::of_bytes(element.bytes(), bits), side.decimal(flat))
            });
            Place { index: sides[1].tensor.index(flat), actual, expected, actual_value, expected_value }
        };
        let [actual, expected] =
            sides.map(|side| Some(Operand { source: side.place.clone(), format: side.tensor.element().name() }));
        let mut notes: Vec<String> =
            sides.iter().flat_map(|side| side.notes.iter().cloned().chain(short_text_note(side, &found))).collect();
        notes.dedup();
        let enough = |value: f64| Some(round_up(value, 3)).filter(|&value| value < CAP);
        let nearness = |side: lastbit_tensor::Nearness| Nearness {
            nearer: side.nearer,
            special: side.special,
            max_abs: capped(side.max_abs),
            rms: capped(side.rms),
        };
        let truth = |truth: lastbit_tensor::Truth| {
            let order = (truth.actual.special.cmp(&truth.expected.special))
                .then(truth.actual.rms.total_cmp(&truth.expected.rms));
            Truth {
                nearer: ["actual", "neither", "expected"][(order as isize + 1) as usize].into(),
                actual: nearness(truth.actual),
                expected: nearness(truth.expected),
            }
        };
        let edges = lastbit_tensor::STEP_EDGES.map(u64::from);
        let bin = |(bin, &count): (usize, &u64)| StepBin { up_to_steps: edges.get(bin).copied(), count };
        DiffReport {
            actual,
            expected,
            shape: sides[1].tensor.shape().to_vec(),
            mismatches: found.mismatches.iter().copied().map(place).collect(),
            first_special: found.first_special.map(place),
            worst_abs: found.max_abs.index.map(place),
            worst_rel: found.max_rel.index.map(place),
            worst_steps: found.max_steps.index.map(place),
            histogram: found.histogram.iter().enumerate().map(bin).collect(),
            smallest_tolerance: (found.special == 0 && (found.step_format.is_some() || found.mismatched == 0)).then(
                || Sufficient {
                    atol: enough(found.max_abs.value),
                    // The test multiplies where this divided, and each rounds.
                    rtol: enough(found.max_rel.value * (1.0 + 16.0 * f64::EPSILON)),
                    steps: Some(found.max_steps.value),
                    atol_with_rtol: enough(found.needed_atol)
                        .filter(|_| matches!(found.tolerance, Tolerance::Within { rtol, .. } if rtol > 0.0)),
                },
            ),
            map: (found.identical < found.elements)
                .then(|| Map::of_tensor(&sides[1].tensor, &found.grid, found.max_abs.index)),
            truth: found.truth.map(truth),
            notes,
            ..DiffReport::of_counts(name, found)
        }
    }

    /// The part of a report that needs no tensor.
    fn of_counts(name: &str, found: Comparison) -> DiffReport {
        let (source, none) = (found.tolerance_source, Allowance::default());
        let cause = |cause: lastbit_tensor::Cause| Cause {
            kind: cause.kind.into(),
            summary: cause.summary,
            evidence: cause.evidence,
        };
        let is_from_near_zero =
            found.max_rel.value > 10.0 * found.max_rel_away_from_zero && found.max_rel_away_from_zero < 0.1;
        DiffReport {
            name: name.into(),
            verdict: match (found.mismatched, found.elements - found.identical) {
                (0, 0) => Agreement::Identical,
                (0, _) => Agreement::Equivalent,
                _ => Agreement::Divergent,
            },
            missing_from: None,
            actual: None,
            expected: None,
            shape: Vec::new(),
            tolerance: match found.tolerance {
                Tolerance::Exact => Allowance { source, ..none },
                Tolerance::Steps(steps) => Allowance { steps: Some(steps), source, ..none },
                Tolerance::Within { atol, rtol } => Allowance { atol: Some(atol), rtol: Some(rtol), source, ..none },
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
            near_zero: is_from_near_zero
                .then_some(NearZero { below: found.near_zero, max_rel_elsewhere: found.max_rel_away_from_zero }),
            rms: capped(found.rms),
            bias: capped(found.bias),
            above: found.above,
            below: found.below,
            histogram: Vec::new(),
            map: None,
            smallest_tolerance: None,
            causes: found.causes.into_iter().map(cause).collect(),
            truth: None,
            notes: Vec::new(),
        }
    }

    #[doc(hidden)]
    pub fn missing(name: &str, from: &str) -> DiffReport {
        DiffReport {
            verdict: Agreement::Divergent,
            missing_from: Some(from.into()),
            ..DiffReport::of_counts(name, Comparison::default())
        }
    }

    /// Whether the tensors are identical or equivalent.
    pub fn agrees(&self) -> bool {
        self.verdict != Agreement::Divergent
    }

    /// Panics, with this report as the message, unless the tensors agree.
    #[track_caller]
    pub fn assert_pass(&self) {
        assert!(self.agrees(), "\n{self}");
    }
}

//! The report of a comparison.

use crate::common::Bits;
use crate::map::Map;
use serde::{Deserialize, Serialize};

/// What an infinite difference is reported as, since JSON has no infinity.
pub const LARGEST_DIFFERENCE: f64 = 1e308;

/// Whether two tensors agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agreement {
    /// In every bit; any NaN matches any NaN.
    Identical,
    /// Within the tolerance.
    Equivalent,
    /// Outside the tolerance, or the tensor is missing from one side.
    Divergent,
}

/// One of the tensors that were compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operand {
    /// Its file, or its name if it was in memory.
    pub source: String,
    /// A format's name, or an integer type such as `i64`.
    pub format: String,
}

/// One element's index, with its value in each tensor.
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

/// A tolerance. If `atol`, `rtol` and `steps` are all None, only identical elements agree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    /// The absolute part.
    pub atol: Option<f64>,
    /// The part that is relative to the expected value.
    pub rtol: Option<f64>,
    /// A number of representable values.
    pub steps: Option<u64>,
    /// Where a default tolerance came from. None if the user gave the tolerance.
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
    /// The smallest `atol` that passes when combined with the `rtol` that was in use.
    pub atol_with_rtol: Option<f64>,
}

/// One bar of the histogram of steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepBin {
    /// It counts distances above the previous bin's edge, up to this one. None for the last bin, which has no edge.
    pub up_to_steps: Option<u64>,
    /// How many.
    pub count: u64,
}

/// Says that the large relative differences are all at small expected values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NearZero {
    /// The magnitude under which values count as small.
    pub below: f64,
    /// The largest relative difference among the elements that are not small.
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

/// One tensor's distance from the truth, a more precise result that the user gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nearness {
    /// In how many elements it is the nearer one.
    pub nearer: u64,
    /// How many of its elements differ from the truth by a NaN or an infinity. These add to no distance.
    pub special: u64,
    /// The largest distance among the elements not counted in `special`.
    pub max_abs: f64,
    /// The root mean square of the distances at those elements.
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

/// What a comparison found. It displays as the command prints it, but with options as Rust writes them, and
/// serialises as the command's JSON.
///
/// Distances are taken over the elements that are finite on both sides.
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
    /// The first that differs by a NaN or an infinity.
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

impl DiffReport {
    /// Whether the tensors are identical or equivalent.
    pub fn agrees(&self) -> bool {
        self.verdict != Agreement::Divergent
    }
}

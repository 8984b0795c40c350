//! What a comparison finds, before it is made into a report.

use super::grid::Grid;
use super::tolerance::Tolerance;
use super::truth::DistancesFromTruth;
use lastbit_float::Format;
use lastbit_schema::Cause;

/// The upper edges of the bins of the histogram of steps.
pub const STEP_EDGES: [u32; 7] = [0, 1, 2, 4, 16, 256, 65536];

/// The largest value of some measure, and the first element that has it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Maximum<T> {
    /// The largest value so far.
    pub value: T,
    /// The element's flat index. `None` while the value is 0.
    pub index: Option<usize>,
}

impl<T: PartialOrd> Maximum<T> {
    pub(super) fn update(&mut self, value: T, index: usize) {
        if value > self.value {
            *self = Maximum { value, index: Some(index) };
        }
    }
}

/// Everything that was found. Distances are taken over the elements that are finite on both sides.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    /// The tolerance that was used.
    pub tolerance: Tolerance,
    /// Where the tolerance came from, if not from the user.
    pub tolerance_source: Option<String>,
    /// The narrower of the two formats, in which steps are counted. `None` if either side holds integers.
    pub step_format: Option<Format>,
    /// How many elements each side has.
    pub elements: u64,
    /// How many are the same on both sides. Any NaN matches any NaN.
    pub identical: u64,
    /// How many are outside the tolerance.
    pub mismatched: u64,
    /// How many of those are *special*: a NaN or an infinity that the other side does not have.
    pub special: u64,
    /// The flat indexes of the first few mismatched elements.
    pub first_mismatches: Vec<usize>,
    /// The flat index of the first special one.
    pub first_special: Option<usize>,
    /// The largest absolute difference.
    pub max_abs: Maximum<f64>,
    /// The largest difference divided by the expected magnitude.
    pub max_rel: Maximum<f64>,
    /// The largest difference in representable values.
    pub max_steps: Maximum<u64>,
    /// Expected magnitudes under this count as near zero.
    pub near_zero: f64,
    /// The largest relative difference among the elements that are not near zero.
    pub max_rel_away_from_zero: f64,
    /// The least `atol` that would pass with the `rtol` in use.
    pub needed_atol: f64,
    /// The root mean square difference.
    pub rms: f64,
    /// The mean of actual minus expected.
    pub bias: f64,
    /// How many actual values are above the expected ones.
    pub above: u64,
    /// How many are below.
    pub below: u64,
    /// How many are nearer to zero.
    pub nearer_zero: u64,
    /// How many elements are 0 steps apart, then 1, 2, 3 to 4, and so on up to each of [`STEP_EDGES`]. The last bin
    /// counts those beyond the last edge.
    pub histogram: [u64; STEP_EDGES.len() + 1],
    /// Where the differences are.
    pub grid: Grid,
    /// The likely causes.
    pub causes: Vec<Cause>,
    pub(crate) distances_from_truth: Option<DistancesFromTruth>,
    /// The largest of `|actual - expected| / (|expected| + typical)`, where `typical` is the sample's median expected
    /// magnitude. Unlike the relative difference, it stays meaningful near zero.
    pub(super) max_scaled: f64,
    /// How many elements are zero on one side only.
    pub(super) zero_on_one_side: u64,
}

impl Comparison {
    /// How many elements are finite on both sides and differ in value.
    pub(crate) fn differing(&self) -> u64 {
        self.above + self.below
    }
}

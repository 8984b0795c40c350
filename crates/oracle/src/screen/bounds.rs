//! What screens are asked about, and the forms in which they answer.

use lastbit_float::simd::Fused;
use lastbit_float::{MAX_ARGS, pow2};

/// The most inputs in one run. Its buffers stay in the first-level cache.
pub const TILE: usize = 2048;
/// For a value smaller than this in magnitude, a screen knows only the sign.
pub const TINY: f64 = pow2(-860);
/// A bound of this magnitude or more stands for no bound.
pub const HUGE: f64 = pow2(850);

/// One value for each input of a run, aligned for the widest vectors.
#[derive(Clone)]
#[repr(align(64))]
pub struct Lanes<T>(pub [T; TILE]);

impl<T: Copy + Default> Lanes<T> {
    /// All zero, on the heap.
    pub fn boxed() -> Box<Self> {
        Box::new(Lanes([T::default(); TILE]))
    }
}

/// Inputs that differ in one argument, which moves away from zero in equal steps within one binade.
///
/// A zero, an infinity and the NaNs each make a run of their own, whose step is -0.
#[derive(Clone, Copy, Debug)]
pub struct InputRun {
    /// The first input.
    pub args: [f64; MAX_ARGS],
    /// Which argument varies.
    pub axis: usize,
    /// The difference between consecutive values of that argument.
    pub step: f64,
    /// How many inputs, at most [`TILE`].
    pub len: usize,
}

impl InputRun {
    /// The first value of the argument that varies.
    pub(super) fn first(&self) -> f64 {
        self.args[self.axis]
    }
}

/// A value strictly between `anchor + below` and `anchor + above`, or equal to both. The sums are meant exactly.
///
/// An infinite or NaN anchor is the value itself. A NaN `below` says that nothing is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    /// A number near the value. The offsets are kept apart from it so that they can be smaller than its last bit.
    pub anchor: f64,
    /// The lower offset.
    pub below: f64,
    /// The upper offset.
    pub above: f64,
}

/// Bounds for a whole run that differ only in their anchors, which are evenly spaced.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    /// The bound of the first input.
    pub first: Bound,
    /// The difference between consecutive anchors. They move away from zero.
    pub slope: f64,
}

impl Range {
    /// The bound of input number `lane`.
    #[inline(always)]
    pub fn at(&self, lane: usize) -> Bound {
        let anchor = if self.slope == 0.0 { self.first.anchor } else { self.first.anchor + self.slope * lane as f64 };
        Bound { anchor, ..self.first }
    }
}

/// A [`Bound`] for each of some inputs.
pub struct Bounds {
    /// Each [`Bound::anchor`].
    pub anchor: Box<Lanes<f64>>,
    /// Each [`Bound::below`].
    pub below: Box<Lanes<f64>>,
    /// Each [`Bound::above`].
    pub above: Box<Lanes<f64>>,
}

impl Default for Bounds {
    fn default() -> Self {
        Bounds { anchor: Lanes::boxed(), below: Lanes::boxed(), above: Lanes::boxed() }
    }
}

impl Bounds {
    /// The bound in place `index`.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Bound {
        Bound { anchor: self.anchor.0[index], below: self.below.0[index], above: self.above.0[index] }
    }

    /// Stores the bound of each input in `lanes`, in that order.
    #[inline(always)]
    pub(super) fn fill(&mut self, lanes: &[u16], bound: impl Fn(u16) -> Bound) {
        #[inline(always)]
        fn fill_slices(
            lanes: &[u16],
            anchor: &mut [f64],
            below: &mut [f64],
            above: &mut [f64],
            bound: impl Fn(u16) -> Bound,
        ) {
            for index in 0..lanes.len().min(TILE) {
                Bound { anchor: anchor[index], below: below[index], above: above[index] } = bound(lanes[index]);
            }
        }
        // As separate arguments the buffers are known not to overlap, which lets the loop vectorise.
        fill_slices(lanes, &mut self.anchor.0, &mut self.below.0, &mut self.above.0, bound);
    }
}

/// How far estimates may be from the exact values: `relative` times their magnitude, plus `absolute`, plus [`TINY`].
///
/// - If `absolute` is 0, the estimates have the right signs, and those that are zero are exact. Otherwise an estimate
///   of 0 says nothing.
/// - An estimate that is infinite or NaN is always exact.
/// - An estimate beyond [`HUGE`] only says that the value is about that large, or larger.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorBound {
    /// The part that is proportional to the estimate.
    pub relative: f64,
    /// The part that is the same for every estimate.
    pub absolute: f64,
}

impl ErrorBound {
    /// The estimates are the exact values.
    pub const NONE: ErrorBound = ErrorBound { relative: 0.0, absolute: 0.0 };
}

/// The estimates for a run as a formula, for a loop that would rather not store them.
#[derive(Clone, Copy, Debug)]
pub struct Cubic {
    /// The coefficients from the constant term up. The variable is the lane's number minus `middle`.
    pub(super) coefficients: [f64; 4],
    pub(super) middle: i32,
}

impl Cubic {
    /// The estimate for input number `lane`.
    #[inline(always)]
    pub fn at(self, fused: Fused, lane: i32) -> f64 {
        let [a, b, c, d] = self.coefficients;
        let u = f64::from(lane - self.middle);
        fused.mul_add(fused.mul_add(fused.mul_add(d, u, c), u, b), u, a)
    }
}

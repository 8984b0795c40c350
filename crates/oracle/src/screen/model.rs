//! A proved model of a function over a piece, and its evaluation over one run within that piece.

use super::bounds::{Bound, Bounds, Cubic, ErrorBound, InputRun, Range};
use lastbit_float::simd::{Fused, Level};
use lastbit_float::{pow2, vectorised};
use std::rc::Rc;

/// The part of a value that is known exactly.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Constant(f64),
    /// This number times x. It has so few bits that the product is exact.
    Slope(f64),
}

impl Anchor {
    #[inline(always)]
    pub fn at(self, x: f64) -> f64 {
        match self {
            Anchor::Constant(constant) => constant,
            Anchor::Slope(slope) => slope * x,
        }
    }
}

/// A function over one piece, as `scale * (anchor + polynomial(t) + error)`. Across the piece t goes from -1 to 1, and
/// the error is between `below` and `above`.
pub(super) struct Model {
    anchor: Anchor,
    coefficients: Vec<f64>,
    below: f64,
    above: f64,
    scale: f64,
    /// A bound on the polynomial's fourth Taylor coefficient about any t.
    quartic: f64,
}

impl Model {
    /// A model with no polynomial.
    pub fn flat(anchor: Anchor, below: f64, above: f64, scale: f64) -> Model {
        Model { anchor, coefficients: Vec::new(), below, above, scale, quartic: 0.0 }
    }

    /// A model with a polynomial. `error` must include the error of evaluating the polynomial in f64.
    pub fn polynomial(anchor: Anchor, coefficients: Vec<f64>, error: f64, scale: f64) -> Model {
        let choose_four = |k: usize| (k * (k - 1) * (k - 2) * (k - 3) / 24) as f64;
        let quartic: f64 = (4..coefficients.len()).map(|k| choose_four(k) * coefficients[k].abs()).sum();
        Model { anchor, coefficients, below: -error, above: error, scale, quartic: quartic * SAFETY }
    }
}

/// Covers the roundings in a sum or product of a few error terms.
const SAFETY: f64 = 1.0 + pow2(-40);

/// A model that is re-centred on the middle of one run. Over so short a span, its first four terms are usually enough.
pub(super) struct RunModel {
    model: Rc<Model>,
    run: InputRun,
    /// The model's t at the run's middle.
    t_middle: f64,
    /// The change in t from one input to the next.
    t_step: f64,
    /// The cubic's coefficients from the constant term up. Its variable is the lane's number minus the middle's.
    cubic: [f64; 4],
    /// A bound on the terms that the cubic leaves out.
    truncation: f64,
}

impl RunModel {
    /// Re-centres `model` for a run that starts at input `offset` of its piece. The piece has `count` inputs, a power
    /// of two.
    pub fn new(model: Rc<Model>, run: InputRun, offset: u32, count: u32) -> RunModel {
        let unit = 2.0 / f64::from(count);
        let middle = middle(&run);
        let t = (f64::from(offset) + middle) * unit - 1.0;
        // Horner's rule, carrying the first three derivatives, gives the Taylor coefficients about t.
        let mut shifted = [0.0; 4];
        for &coefficient in model.coefficients.iter().rev() {
            let [a, b, c, d] = shifted;
            shifted = [a * t + coefficient, b * t + a, c * t + b, d * t + c];
        }
        let cubic = [shifted[0], shifted[1] * unit, shifted[2] * unit * unit, shifted[3] * unit * unit * unit];
        let truncation = model.quartic * (middle * unit).powi(4);
        RunModel { model, run, t_middle: t, t_step: unit, cubic, truncation }
    }

    pub fn scale(&self) -> f64 {
        self.model.scale
    }

    /// Whether the cubic is nearly as accurate as the whole polynomial, and so is used in its place.
    fn is_cubic(&self) -> bool {
        self.truncation <= 4.0 * self.model.above.abs()
    }

    /// The lower and upper bounds on the model's error, widened by `margin`.
    fn error_bounds(&self, margin: f64) -> (f64, f64) {
        let Model { below, above, .. } = *self.model;
        if self.model.coefficients.is_empty() {
            (below, above)
        } else {
            ((below - margin) * SAFETY, (above + margin) * SAFETY)
        }
    }

    /// The extra error from using the cubic, if it is used in place of the whole polynomial.
    fn margin(&self) -> f64 {
        if self.is_cubic() { self.truncation } else { 0.0 }
    }

    /// The anchor at the run's middle, and its change from one input to the next.
    fn anchor_line(&self) -> (f64, f64) {
        match self.model.anchor {
            Anchor::Constant(constant) => (constant, 0.0),
            Anchor::Slope(slope) => {
                (slope * (self.run.first() + middle(&self.run) * self.run.step), slope * self.run.step)
            }
        }
    }

    /// One bound for the whole run.
    pub fn range(&self) -> Range {
        let [a, b, c, d] = self.cubic;
        let reach = middle(&self.run);
        let (anchor, slope) = self.anchor_line();
        // How far the cubic can move from its value at the middle.
        let swing = ((d.abs() * reach + c.abs()) * reach + b.abs()) * reach;
        let (below, above) = self.error_bounds(swing + self.truncation);
        let anchor = if slope == 0.0 { anchor } else { anchor - slope * reach };
        Range { first: Bound { anchor, below: a + below, above: a + above }, slope }
    }

    /// Sets each `out[i]` to the polynomial's value at input number `lane(i)`.
    #[inline(always)]
    fn evaluate(&self, fused: Fused, cubic: Cubic, lane: impl Fn(usize) -> i32, out: &mut [f64]) {
        if self.is_cubic() {
            out.iter_mut().enumerate().for_each(|(index, value)| *value = cubic.at(fused, lane(index)));
            return;
        }
        out.fill(0.0);
        let RunModel { t_middle: t, t_step: unit, .. } = *self;
        for &coefficient in self.model.coefficients.iter().rev() {
            for (index, value) in out.iter_mut().enumerate() {
                let t = fused.mul_add(f64::from(lane(index) - cubic.middle), unit, t);
                *value = fused.mul_add(*value, t, coefficient);
            }
        }
    }

    /// The cubic with the anchor added in, and the error of the estimates that `evaluate` computes from it.
    fn estimator(&self) -> Option<(Cubic, ErrorBound)> {
        let (anchor, slope) = self.anchor_line();
        let (below, above) = self.error_bounds(self.margin());
        let is_usable =
            if anchor == 0.0 { !self.model.coefficients.is_empty() } else { anchor.is_finite() && self.is_cubic() };
        let [a, b, c, d] = self.cubic;
        let centre = 0.5 * (below + above);
        let absolute = (above - centre) * SAFETY + (anchor.abs() + centre.abs()) * pow2(-49);
        let doubt =
            if below == 0.0 && above == 0.0 { ErrorBound::NONE } else { ErrorBound { relative: 0.0, absolute } };
        let cubic = Cubic { coefficients: [anchor + (a + centre), slope + b, c, d], middle: middle(&self.run) as i32 };
        (is_usable && self.scale() == 1.0).then_some((cubic, doubt))
    }

    pub fn as_cubic(&self) -> Option<(Cubic, ErrorBound)> {
        self.estimator().filter(|_| self.is_cubic())
    }

    pub fn estimate(&self, level: Level, out: &mut [f64]) -> Option<ErrorBound> {
        let (cubic, doubt) = self.estimator()?;
        vectorised!(level, |fused| self.evaluate(fused, cubic, |index| index as i32, out));
        Some(doubt)
    }

    pub fn bound(&self, level: Level, lanes: &[u16], out: &mut Bounds) {
        let (anchor, slope) = self.anchor_line();
        let (below, above) = self.error_bounds(self.margin());
        let len = lanes.len();
        let middle = middle(&self.run);
        let anchors = &mut out.anchor.0[..len];
        let lows = &mut out.below.0[..len];
        let highs = &mut out.above.0[..len];
        vectorised!(level, |fused| {
            self.evaluate(
                fused,
                Cubic { coefficients: self.cubic, middle: middle as i32 },
                |index| lanes[index].into(),
                highs,
            );
            for index in 0..len {
                anchors[index] =
                    if slope == 0.0 { anchor } else { anchor + slope * (f64::from(lanes[index]) - middle) };
                (lows[index], highs[index]) = (highs[index] + below, highs[index] + above);
            }
        });
    }
}

/// The number of the input that a run's cubic is centred on. It is also the furthest that any input is from that one.
fn middle(run: &InputRun) -> f64 {
    (run.len / 2) as f64
}

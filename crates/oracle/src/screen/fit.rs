//! Finding a proved model of a function over one piece of a binade.

use super::band;
use super::bounds::{HUGE, TINY};
use super::model::{Anchor, Model};
use super::taylor::{Differentiable, TaylorSeries};
use crate::interval::{End, Interval};
use crate::shape::Shape;
use lastbit_float::{MAX_ARGS, pow2};
use rug::Float;

const MAX_DEGREE: usize = 12;
/// Re-centring and evaluating a polynomial of that degree in f64 errs by less than 40 roundings, each relative to the
/// sum of its coefficients' magnitudes.
const EVALUATION_ERROR: f64 = pow2(-47);
/// No relative error bound can hold around a zero of the function, so a piece of at most this many inputs may settle
/// for an absolute one.
const SHORT_PIECE: u32 = 4096;
/// A sharp model gives the value's distance from its anchor to this relative error, which covers the nine digits that
/// reports show.
const SHARP_TOLERANCE: f64 = pow2(-36);
/// Values beyond 2^800 are divided by 2 to this power, so that their models stay within f64.
const SCALE_EXPONENT: i32 = 400;

/// `count` evenly spaced values of one argument, starting at `args[axis]`.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub args: [f64; MAX_ARGS],
    pub axis: usize,
    pub step: f64,
    pub count: u32,
    /// Whether to fit a costlier, *sharp* model. A sharp model also tells how far the value is from a constant or a
    /// line that it nearly equals, and how large the value is when it is outside the format's range.
    pub sharp: bool,
}

impl Piece {
    /// The varying argument's value at input number `place`.
    fn at(&self, place: f64) -> f64 {
        self.args[self.axis] + place * self.step
    }

    fn args_with(&self, x: Interval) -> Vec<Interval> {
        let mut args = self.args.map(Interval::exactly).to_vec();
        args[self.axis] = x;
        args
    }

    fn last(&self) -> f64 {
        f64::from(self.count - 1)
    }

    /// The interval that the varying argument covers.
    fn span(&self) -> Interval {
        let first = self.args[self.axis];
        if first.is_nan() { Interval::exactly(first) } else { Interval::between(first, self.at(self.last())) }
    }

    /// The relative error that a model may have, which is about a millionth of an ulp.
    fn tolerance(&self, function: &Differentiable) -> f64 {
        pow2(-20 - if self.sharp { 24 } else { function.setting.format.precision() })
    }
}

/// Fits a flat model if one will do, and otherwise a polynomial. `None` if no model is accurate enough over the whole
/// piece.
pub(super) fn fit(function: &Differentiable, piece: &Piece) -> Option<Model> {
    // A sum may cancel. It takes many bits to show, for example, that 1 + tanh(x) underflows.
    let precisions: &[u32] = if piece.sharp {
        &[1023]
    } else if may_cancel(function) {
        &[63, 383]
    } else {
        &[63]
    };
    precisions
        .iter()
        .find_map(|&precision| fit_flat(function, piece, precision))
        .or_else(|| fit_polynomial(function, piece))
}

/// Whether the function contains a sum or a difference.
fn may_cancel(function: &Differentiable) -> bool {
    (0..=function.root).any(|id| matches!(function.shape(id), Some((Shape::Add | Shape::Sub, _))))
}

/// The least magnitude in an interval, rounded down.
fn least_magnitude(interval: &Interval) -> f64 {
    interval.clone().abs().outer().0
}

/// The power of two to divide values of this size by: `SCALE_EXPONENT`, or 0.
fn scale_exponent(value: &Interval) -> i32 {
    if least_magnitude(value) > pow2(800) { SCALE_EXPONENT } else { 0 }
}

/// `value` rounded to two more bits than the results' format has, for use as an anchor, or 0 if it is extreme.
///
/// That is enough bits to equal a float, a tie or the edge of a limit, and few enough that its product with an input is
/// exact.
fn short_anchor(function: &Differentiable, value: &Float) -> f64 {
    let short = Float::with_val(function.setting.format.precision() as u32 + 2, value).to_f64();
    if (pow2(-300)..pow2(300)).contains(&short.abs()) { short } else { 0.0 }
}

/// A model with no polynomial: an anchor, and one interval for the rest.
fn fit_flat(function: &Differentiable, piece: &Piece, precision: u32) -> Option<Model> {
    let span = piece.span();
    let band::Band { range, line } = band::enclose(function, &piece.args_with(span.clone()), piece.axis, precision)?;
    if let Some(point) = range.as_point().filter(|point| !point.is_normal()) {
        return Some(Model::flat(Anchor::Constant(point.to_f64()), 0.0, 0.0, 1.0));
    }
    range.is_negative()?;
    let format = function.setting.format;
    let scale_bits = scale_exponent(&range);
    let least = least_magnitude(&range);
    let most = range.magnitude();
    // Far outside the format's range, it is enough to know that the value is there.
    let is_far_out_of_range = match piece.sharp {
        true => most < TINY || range.clone().abs().above(&(Float::with_val(1, 1) << 1200)),
        false => most < format.min_positive() * pow2(-12) || least > pow2(format.max_exponent() + 2),
    };
    // Try a constant and a multiple of x as the anchor, and keep whichever leaves the smaller rest.
    let constant = if is_far_out_of_range { 0.0 } else { short_anchor(function, &range.low.value) };
    let from_constant = range.sub(&Interval::exactly(constant), precision).scaled(-scale_bits);
    let sloped = line.filter(|_| !is_far_out_of_range && scale_bits == 0).and_then(|band::Linear { slope, rest }| {
        let short = short_anchor(function, &slope.low.value);
        let excess = slope.sub(&Interval::exactly(short), precision).mul(&span, precision)?;
        Some((Anchor::Slope(short), excess.add(&rest, precision)))
    });
    let sloped = sloped.filter(|(_, rest)| rest.magnitude() < from_constant.magnitude());
    let (anchor, rest) = sloped.unwrap_or((Anchor::Constant(constant), from_constant));
    let mut allowed = piece.tolerance(function) * least * pow2(-scale_bits);
    if piece.sharp {
        allowed = allowed.min(SHARP_TOLERANCE * least_magnitude(&rest)).max(TINY);
    }
    (is_far_out_of_range || (rest.width() <= allowed && rest.magnitude() < HUGE)).then(|| {
        let (low, high) = rest.outer();
        let (below, above) =
            if low == high { (low, high) } else { (strictly_below(&rest.low), -strictly_below(&rest.negated().low)) };
        Model::flat(anchor, below, above, pow2(scale_bits))
    })
}

/// An f64 that is strictly below every number above this lower end. It is 0 or at least `TINY` in magnitude, and is
/// clamped to about `HUGE`.
fn strictly_below(end: &End) -> f64 {
    let rounded = end.value.to_f64_round(rug::float::Round::Down);
    match if end.value == rounded && !end.open { rounded.next_down() } else { rounded } {
        below if below >= 0.0 => {
            if below < TINY {
                0.0
            } else {
                below.min(0.5 * HUGE)
            }
        }
        below => below.clamp(-2.0 * HUGE, -TINY),
    }
}

/// The constant or the multiple of x that the function nearly equals at both ends of the piece, if there is one.
fn nearby_anchor(
    function: &Differentiable,
    piece: &Piece,
    value_at: impl Fn(f64) -> Option<Interval>,
) -> Option<Anchor> {
    let ends = [piece.at(0.0), piece.at(piece.last())];
    // The end of a wide enclosure says nothing of what the value is near.
    let tight = |x: f64| {
        value_at(x).filter(|value| value.width() << 40u32 <= *value.low.value.as_abs()).map(|value| value.low.value)
    };
    let values = [tight(ends[0])?, tight(ends[1])?];
    let candidates = [
        Anchor::Constant(short_anchor(function, &values[0])),
        Anchor::Slope(short_anchor(function, &(values[0].clone() / ends[0]))),
    ];
    let distance = |anchor: &Anchor| {
        let at = |end: usize| ((values[end].clone() - anchor.at(ends[end])) / anchor.at(ends[end])).abs().to_f64();
        at(0) + at(1)
    };
    candidates
        .into_iter()
        .filter(|anchor| distance(anchor) < pow2(-10))
        .min_by(|a, b| distance(a).total_cmp(&distance(b)))
}

/// If a polynomial is nearly a multiple of x by a number with few bits, subtracts that multiple and gives it as the
/// anchor. The rest is then so small that one bound serves for a whole run.
fn take_slope(function: &Differentiable, coefficients: &mut [f64], centre: f64, reach: f64) -> Option<Anchor> {
    let [value, change, ..] = coefficients else { return None };
    let slope = short_anchor(function, &Float::with_val(53, *value / centre));
    // Differences this small are exact.
    let rests = [(*value, slope * centre), (*change, slope * reach)].map(|(term, line)| (term - line, line));
    rests.iter().all(|(rest, line)| rest.abs() < line.abs() * pow2(-32)).then(|| {
        (*value, *change) = (rests[0].0, rests[1].0);
        Anchor::Slope(slope)
    })
}

/// Why a piece has no polynomial.
#[derive(PartialEq)]
enum FitFailure {
    /// The remainder is too large: halving will help.
    Curvature,
    /// The arithmetic overflowed or lost too much.
    Arithmetic,
}

/// A model with a Taylor polynomial, of the least degree whose remainder is small enough.
fn fit_polynomial(function: &Differentiable, piece: &Piece) -> Option<Model> {
    let middle = f64::from(piece.count / 2);
    let centre = piece.at(middle);
    let reach = middle * piece.step;
    let value_at = |x: f64, precision: u32| {
        let args = piece.args_with(Interval::exactly(x));
        function
            .graph
            .enclose_all(function.root + 1, &args, precision, function.setting)
            .pop()?
            .filter(Interval::is_real)
    };
    let anchor = piece
        .sharp
        .then(|| nearby_anchor(function, piece, |x| value_at(x, 255)))
        .flatten()
        .unwrap_or(Anchor::Constant(0.0));
    // What the anchor adds to the coefficients of order 0 and 1.
    let offsets = [anchor.at(centre), anchor.at(centre + reach) - anchor.at(centre)];
    // Accepts a precision that gives the value at the centre, less the anchor, to 52 bits.
    let precise = |precision: u32| {
        let rest = value_at(centre, precision)?.sub(&Interval::exactly(offsets[0]), precision);
        let width = rest.width() << 52u32;
        (width <= *rest.low.value.as_abs() || width <= TINY).then_some((precision, scale_exponent(&rest)))
    };
    let (precision, scale_bits) = [63, 127, 255, 511, 1023].into_iter().find_map(precise)?;
    let args = [piece.args_with(Interval::exactly(centre)), piece.args_with(piece.span())];
    let mut taylor = TaylorSeries::new(function, [&args[0], &args[1]], piece.axis, reach, precision);

    let tolerance = if offsets[0] == 0.0 { piece.tolerance(function) } else { SHARP_TOLERANCE };
    let polynomial = |taylor: &mut TaylorSeries| {
        // `slack` is the sum of the widths of the coefficients' enclosures.
        let mut coefficients = Vec::<f64>::new();
        let mut slack = 0.5 * TINY;
        for order in 0..=MAX_DEGREE + 1 {
            let offset = offsets.get(order).copied().unwrap_or(0.0);
            let [at_centre, over_piece] =
                taylor.coefficient(order).map(|term| term.outer(offset, scale_bits, precision));
            let remainder = over_piece.map(|(low, high)| low.abs().max(high.abs())).ok_or(FitFailure::Arithmetic)?;
            if let Some(first) = coefficients.first() {
                let total: f64 = coefficients.iter().map(|coefficient| coefficient.abs()).sum();
                // What the tolerance is relative to: an upper bound on the polynomial's magnitude for a short piece,
                // and a lower bound for a long one.
                let size = if piece.count <= SHORT_PIECE { total } else { 2.0 * first.abs() - total };
                let error = (remainder + slack + EVALUATION_ERROR * total) * (1.0 + pow2(-40));
                // A long piece that dips under `TINY` would lose its sign there, which its halves may keep.
                let allowed =
                    (tolerance * size).max(if size > 2.0 * TINY || piece.count <= SHORT_PIECE { TINY } else { 0.0 });
                if error <= allowed && total < pow2(950) {
                    let sloped = (offsets[0] == 0.0 && scale_bits == 0)
                        .then(|| take_slope(function, &mut coefficients, centre, reach));
                    return Ok(Model::polynomial(
                        sloped.flatten().unwrap_or(anchor),
                        coefficients,
                        error,
                        pow2(scale_bits),
                    ));
                } else if slack + EVALUATION_ERROR * total > allowed {
                    return Err(if slack > 0.5 * tolerance * total {
                        FitFailure::Arithmetic
                    } else {
                        FitFailure::Curvature
                    });
                }
            }
            let (low, high) = at_centre.ok_or(FitFailure::Arithmetic)?;
            // A coefficient that is too small to matter would make f64 arithmetic subnormal, and slow.
            coefficients.push(if low.abs() < pow2(-900) { 0.0 } else { low });
            slack += high - low + pow2(-900);
        }
        Err(FitFailure::Curvature)
    };

    // If a fit fails and the function has a sum that may cancel, retry with tighter enclosures for its sums.
    let mut attempt = |quick: bool| {
        taylor.restart(quick);
        polynomial(&mut taylor).or_else(|failure| {
            may_cancel(function).then(|| taylor.restart_tighter(MAX_DEGREE + 1)).ok_or(failure)?;
            polynomial(&mut taylor)
        })
    };
    // Try intervals of f64 first, and use MPFR only if their arithmetic is what failed.
    let quick = if offsets[0] == 0.0 && scale_bits == 0 { attempt(true) } else { Err(FitFailure::Arithmetic) };
    quick.or_else(|failure| if failure == FitFailure::Arithmetic { attempt(false) } else { Err(failure) }).ok()
}

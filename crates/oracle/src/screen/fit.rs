//! Finding a proved model of a function over one piece of a binade.

use super::jet::{Derivable, Jets};
use super::model::{Anchor, Model};
use super::{HUGE, TINY, band};
use crate::interval::{End, Interval};
use crate::shape::Shape;
use lastbit_float::{MAX_ARGS, pow2};
use rug::Float;

const MAX_DEGREE: usize = 12;
/// Shifting and evaluating a polynomial of that degree in f64 costs under 40 roundings of its coefficients' sum.
const EVALUATION_ERROR: f64 = pow2(-47);
/// Around a zero no relative bound can hold. A piece this short may settle for an absolute one.
const SHORT_PIECE: u32 = 4096;
/// A sharp model knows the distance from its anchor to the nine digits that are reported.
const SHARP_TOLERANCE: f64 = pow2(-36);
/// Values past 2^800 are modelled as this many binades smaller, to stay within f64.
const SCALE_EXPONENT: i32 = 400;

/// `count` evenly spaced values of one argument, starting at `args[axis]`.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub args: [f64; MAX_ARGS],
    pub axis: usize,
    pub step: f64,
    pub count: u32,
    /// Whether to resolve plateaus, overflow and underflow as well.
    pub sharp: bool,
}

impl Piece {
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

    fn span(&self) -> Interval {
        let first = self.args[self.axis];
        if first.is_nan() { Interval::exactly(first) } else { Interval::between(first, self.at(self.last())) }
    }

    /// A model is good to about a millionth of an ulp.
    fn tolerance(&self, of: &Derivable) -> f64 {
        pow2(-20 - if self.sharp { 24 } else { of.setting.format.precision() })
    }
}

pub(super) fn fit(of: &Derivable, piece: &Piece) -> Option<Model> {
    // Only more bits show that 1 + tanh(x) underflows.
    let precisions: &[u32] = if piece.sharp {
        &[1023]
    } else if may_cancel(of) {
        &[63, 383]
    } else {
        &[63]
    };
    precisions.iter().find_map(|&precision| flat(of, piece, precision)).or_else(|| curved(of, piece))
}

fn may_cancel(of: &Derivable) -> bool {
    (0..=of.root).any(|id| matches!(of.shape(id), Some((Shape::Add | Shape::Sub, _))))
}

/// The least magnitude in an interval, rounded down.
fn least(interval: &Interval) -> f64 {
    interval.clone().abs().outer().0
}

fn scale_exponent(value: &Interval) -> i32 {
    if least(value) > pow2(800) { SCALE_EXPONENT } else { 0 }
}

/// A number near `value` that is short enough to be a float, a tie or a limit, and to multiply an input exactly.
fn landmark(of: &Derivable, value: &Float) -> f64 {
    let short = Float::with_val(of.setting.format.precision() as u32 + 2, value).to_f64();
    if (pow2(-300)..pow2(300)).contains(&short.abs()) { short } else { 0.0 }
}

/// A model with no polynomial: an anchor, and one interval for the rest.
fn flat(of: &Derivable, piece: &Piece, precision: u32) -> Option<Model> {
    let span = piece.span();
    let band::Band { range, line } = band::enclose(of, &piece.args_with(span.clone()), piece.axis, precision)?;
    if let Some(point) = range.as_point().filter(|point| !point.is_normal()) {
        return Some(Model::flat(Anchor::Constant(point.to_f64()), 0.0, 0.0, 1.0));
    }
    range.is_negative()?;
    let (format, shrink) = (of.setting.format, scale_exponent(&range));
    let (least, most) = (least(&range), range.magnitude());
    let is_remote = match piece.sharp {
        true => most < TINY || range.clone().abs().above(&(Float::with_val(1, 1) << 1200)),
        false => most < format.min_positive() * pow2(-12) || least > pow2(format.max_exponent() + 2),
    };
    let constant = if is_remote { 0.0 } else { landmark(of, &range.low.value) };
    let level = (Anchor::Constant(constant), range.sub(&Interval::exactly(constant), precision).scaled(-shrink));
    let sloped = line.filter(|_| !is_remote && shrink == 0).and_then(|(slope, rest)| {
        let short = landmark(of, &slope.low.value);
        let excess = slope.sub(&Interval::exactly(short), precision).mul(&span, precision)?;
        Some((Anchor::Slope(short), excess.add(&rest, precision)))
    });
    let (anchor, rest) = sloped.filter(|(_, rest)| rest.magnitude() < level.1.magnitude()).unwrap_or(level);
    let mut allowed = piece.tolerance(of) * least * pow2(-shrink);
    if piece.sharp {
        allowed = allowed.min(SHARP_TOLERANCE * self::least(&rest)).max(TINY);
    }
    (is_remote || (rest.width() <= allowed && rest.magnitude() < HUGE)).then(|| {
        let (low, high) = rest.outer();
        let (below, above) =
            if low == high { (low, high) } else { (open_below(&rest.low), -open_below(&rest.negated().low)) };
        Model::flat(anchor, below, above, pow2(shrink))
    })
}

/// An f64 strictly below the numbers inside a lower end: zero, or at least `TINY` in magnitude. Past `HUGE` it is cut.
fn open_below(end: &End) -> f64 {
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

/// The constant or the multiple of x that the function hugs, if any.
fn hugged(of: &Derivable, piece: &Piece, value_at: impl Fn(f64) -> Option<Interval>) -> Option<Anchor> {
    let ends = [piece.at(0.0), piece.at(piece.last())];
    // The end of a wide enclosure says nothing of what the value is near.
    let tight = |x: f64| {
        value_at(x).filter(|value| value.width() << 40u32 <= *value.low.value.as_abs()).map(|value| value.low.value)
    };
    let values = [tight(ends[0])?, tight(ends[1])?];
    let candidates =
        [Anchor::Constant(landmark(of, &values[0])), Anchor::Slope(landmark(of, &(values[0].clone() / ends[0])))];
    let distance = |anchor: &Anchor| {
        let at = |end: usize| ((values[end].clone() - anchor.at(ends[end])) / anchor.at(ends[end])).abs().to_f64();
        at(0) + at(1)
    };
    candidates
        .into_iter()
        .filter(|anchor| distance(anchor) < pow2(-10))
        .min_by(|a, b| distance(a).total_cmp(&distance(b)))
}

/// Takes a short multiple of x out of a polynomial that is nearly that, so that whole runs can be judged as one.
fn take_slope(of: &Derivable, coefficients: &mut [f64], centre: f64, reach: f64) -> Option<Anchor> {
    let [value, change, ..] = coefficients else { return None };
    let slope = landmark(of, &Float::with_val(53, *value / centre));
    // Differences this small are exact.
    let rests = [(*value, slope * centre), (*change, slope * reach)].map(|(own, line)| (own - line, line));
    rests.iter().all(|(rest, line)| rest.abs() < line.abs() * pow2(-32)).then(|| {
        (*value, *change) = (rests[0].0, rests[1].0);
        Anchor::Slope(slope)
    })
}

/// Why a piece has no polynomial.
#[derive(PartialEq)]
enum Miss {
    /// The remainder is too large: halving will help.
    Curvature,
    /// The arithmetic overflowed or lost too much.
    Arithmetic,
}

fn curved(of: &Derivable, piece: &Piece) -> Option<Model> {
    let middle = f64::from(piece.count / 2);
    let (centre, reach) = (piece.at(middle), middle * piece.step);
    let value_at = |x: f64, precision: u32| {
        let args = piece.args_with(Interval::exactly(x));
        of.graph.enclose_all(of.root + 1, &args, precision, of.setting).pop()?.filter(Interval::is_real)
    };
    let anchor =
        piece.sharp.then(|| hugged(of, piece, |x| value_at(x, 255))).flatten().unwrap_or(Anchor::Constant(0.0));
    let offsets = [anchor.at(centre), anchor.at(centre + reach) - anchor.at(centre)];
    let precise = |precision: u32| {
        let rest = value_at(centre, precision)?.sub(&Interval::exactly(offsets[0]), precision);
        let width = rest.width() << 52u32;
        (width <= *rest.low.value.as_abs() || width <= TINY).then_some((precision, scale_exponent(&rest)))
    };
    let (precision, shrink) = [63, 127, 255, 511, 1023].into_iter().find_map(precise)?;
    let args = [piece.args_with(Interval::exactly(centre)), piece.args_with(piece.span())];
    let mut jets = Jets::new(of, [&args[0], &args[1]], piece.axis, reach, precision);

    let tolerance = if offsets[0] == 0.0 { piece.tolerance(of) } else { SHARP_TOLERANCE };
    let polynomial = |jets: &mut Jets| {
        let (mut coefficients, mut slack) = (Vec::<f64>::new(), 0.5 * TINY);
        for order in 0..=MAX_DEGREE + 1 {
            let offset = offsets.get(order).copied().unwrap_or(0.0);
            let [at_centre, over_piece] = jets.coefficient(order).map(|term| term.outer(offset, shrink, precision));
            let remainder = over_piece.map(|(low, high)| low.abs().max(high.abs())).ok_or(Miss::Arithmetic)?;
            if let Some(first) = coefficients.first() {
                let total: f64 = coefficients.iter().map(|coefficient| coefficient.abs()).sum();
                let size = if piece.count <= SHORT_PIECE { total } else { 2.0 * first.abs() - total };
                let error = (remainder + slack + EVALUATION_ERROR * total) * (1.0 + pow2(-40));
                // A long piece that dips under `TINY` would lose its sign there, which its halves may keep.
                let allowed =
                    (tolerance * size).max(if size > 2.0 * TINY || piece.count <= SHORT_PIECE { TINY } else { 0.0 });
                if error <= allowed && total < pow2(950) {
                    let sloped =
                        (offsets[0] == 0.0 && shrink == 0).then(|| take_slope(of, &mut coefficients, centre, reach));
                    return Ok(Model::curved(sloped.flatten().unwrap_or(anchor), coefficients, error, pow2(shrink)));
                } else if slack + EVALUATION_ERROR * total > allowed {
                    return Err(if slack > 0.5 * tolerance * total { Miss::Arithmetic } else { Miss::Curvature });
                }
            }
            let (low, high) = at_centre.ok_or(Miss::Arithmetic)?;
            // A coefficient that is too small to matter would make f64 arithmetic subnormal, and slow.
            coefficients.push(if low.abs() < pow2(-900) { 0.0 } else { low });
            slack += high - low + pow2(-900);
        }
        Err(Miss::Curvature)
    };

    let mut attempt = |quick: bool| {
        jets.restart(quick);
        polynomial(&mut jets).or_else(|miss| {
            may_cancel(of).then(|| jets.restart_tighter(MAX_DEGREE + 1)).ok_or(miss)?;
            polynomial(&mut jets)
        })
    };
    let quick = if offsets[0] == 0.0 && shrink == 0 { attempt(true) } else { Err(Miss::Arithmetic) };
    quick.or_else(|miss| if miss == Miss::Arithmetic { attempt(false) } else { Err(miss) }).ok()
}

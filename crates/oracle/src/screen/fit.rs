//! Finding a proved model of a function over one piece of a binade.

use super::jet::{Derivable, Jets, Term};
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
    flat(of, piece).or_else(|| curved(of, piece))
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
fn flat(of: &Derivable, piece: &Piece) -> Option<Model> {
    let (span, precision) = (piece.span(), if piece.sharp { 1023 } else { 127 });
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
    let (anchor, rest) = match line {
        _ if is_remote || shrink != 0 => (Anchor::Constant(0.0), range.scaled(-shrink)),
        Some((slope, rest)) => {
            let short = landmark(of, &slope.low.value);
            let excess = slope.sub(&Interval::exactly(short), precision).mul(&span, precision)?;
            (Anchor::Slope(short), excess.add(&rest, precision))
        }
        None => {
            let short = landmark(of, &range.low.value);
            (Anchor::Constant(short), range.sub(&Interval::exactly(short), precision))
        }
    };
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
    let values = [value_at(ends[0])?.low.value, value_at(ends[1])?.low.value];
    let candidates =
        [Anchor::Constant(landmark(of, &values[0])), Anchor::Slope(landmark(of, &(values[0].clone() / ends[0])))];
    candidates.into_iter().find(|anchor| {
        (0..2).all(|end| (values[end].clone() - anchor.at(ends[end])).abs() < anchor.at(ends[end]).abs() * pow2(-10))
    })
}

fn curved(of: &Derivable, piece: &Piece) -> Option<Model> {
    let middle = f64::from(piece.count / 2);
    let (centre, reach) = (piece.at(middle), middle * piece.step);
    let value_at = |x: f64, precision: u32| {
        let band = band::enclose(of, &piece.args_with(Interval::exactly(x)), piece.axis, precision);
        band.map(|band| band.range).filter(Interval::is_real)
    };
    let anchor =
        piece.sharp.then(|| hugged(of, piece, |x| value_at(x, 1023))).flatten().unwrap_or(Anchor::Constant(0.0));
    let offsets = [anchor.at(centre), anchor.at(centre + reach) - anchor.at(centre)].map(Interval::exactly);
    let precise = |precision: u32| {
        let rest = value_at(centre, precision)?.sub(&offsets[0], precision);
        let width = rest.width() << 56u32;
        (width <= *rest.low.value.as_abs() || width <= TINY).then_some((precision, scale_exponent(&rest)))
    };
    let (precision, shrink) = [63, 127, 255, 511, 1023].into_iter().find_map(precise)?;
    let args = [piece.args_with(Interval::exactly(centre)), piece.args_with(piece.span())];
    let mut jets = Jets::new(of, [&args[0], &args[1]], piece.axis, reach, precision);

    let tolerance = if offsets[0].is_zero() { piece.tolerance(of) } else { SHARP_TOLERANCE };
    let zero = Interval::exactly(0.0);
    let polynomial = |jets: &mut Jets| {
        let (mut coefficients, mut slack) = (Vec::<f64>::new(), 0.5 * TINY);
        for order in 0..=MAX_DEGREE + 1 {
            let rest = |term: &Term| {
                let term = if matches!(term, Term::Zero) { &zero } else { term.interval()? };
                Some(term.sub(offsets.get(order).unwrap_or(&zero), precision).scaled(-shrink))
            };
            let [at_centre, over_piece] = jets.coefficient(order).map(rest);
            let remainder = over_piece?.magnitude();
            if let Some(first) = coefficients.first() {
                let total: f64 = coefficients.iter().map(|coefficient| coefficient.abs()).sum();
                let size = if piece.count <= SHORT_PIECE { total } else { 2.0 * first.abs() - total };
                let error = (remainder + slack + EVALUATION_ERROR * total) * (1.0 + pow2(-40));
                let allowed = (tolerance * size).max(TINY);
                if error <= allowed && total < pow2(950) {
                    return Some(Model::curved(anchor, coefficients, error, pow2(shrink)));
                } else if slack + EVALUATION_ERROR * total > allowed {
                    return None;
                }
            }
            let (low, high) = at_centre?.outer();
            slack += high - low;
            // A coefficient that is too small to matter would make f64 arithmetic subnormal, and slow.
            coefficients.push(if low.abs() < pow2(-900) { 0.0 } else { low });
            slack += pow2(-900);
        }
        None
    };
    let may_cancel = (0..=of.root).any(|id| matches!(of.shape(id), Some((Shape::Add | Shape::Sub, _))));
    polynomial(&mut jets).or_else(|| {
        may_cancel.then(|| jets.restart_tighter(MAX_DEGREE + 1))?;
        polynomial(&mut jets)
    })
}

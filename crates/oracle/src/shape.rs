//! The range of a function over intervals, from its values at a few points and what is known of its shape.

use crate::interval::{Enclosure, End, Interval};
use crate::primitive::{Primitive, Setting};
use gmp_mpfr_sys::mpfr;
use rug::Float;

/// Reducing the argument of a periodic function takes as many bits as its exponent, so an argument with a larger
/// exponent than this gets no enclosure. Every float's exponent is well below it.
const MAX_PERIODIC_EXPONENT: i32 = 1 << 14;

/// What is known about where a function rises and falls.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Add,
    Sub,
    Mul,
    Div,
    /// Strictly monotone between these two arguments, and NaN outside them.
    Monotone(f64, f64),
    /// Strictly monotone or NaN on each side of a pole or a jump at zero. The other arguments must be single points.
    Branches,
    /// Even in each argument, and strictly monotone in its magnitude.
    Even,
    /// Never decreasing, and constant between multiples of 1/2.
    Steps,
    /// Strictly monotone while the function `turns` keeps its sign, which changes at most once in any interval of width
    /// 1/2. If `slope` is finite, it bounds the derivative and the values lie in `[-1, 1]`.
    Wave {
        turns: Primitive,
        slope: f64,
    },
    /// J0 to J2, Y0 and Y1: strictly monotone for 0 < |x| <= 1.8, with a slope under 1 for |x| >= 1.5.
    Bessel,
    /// Strictly monotone while digamma keeps its sign between two poles.
    Gamma,
    /// `pow`.
    Power,
    /// `atan2`: monotone in each argument within a quadrant.
    Angle,
    /// The first argument's magnitude with the second's sign.
    Sign,
    /// One of its two arguments: the larger if true.
    Select(bool),
    /// Nothing is known, so it can be enclosed only at single points.
    Points,
}

impl Shape {
    /// Encloses `primitive`, which has this shape, over `args`.
    pub fn enclose(self, primitive: Primitive, args: &[&Interval], precision: u32, setting: Setting) -> Enclosure {
        let at = |points: &[&Float]| Interval::rounded(primitive.at(points, precision, setting));
        let x = args[0];
        if matches!(self, Shape::Wave { .. } | Shape::Bessel | Shape::Points) {
            let ends = args.iter().flat_map(|arg| [&arg.low.value, &arg.high.value]);
            if ends.filter_map(Float::get_exp).any(|exponent| exponent > MAX_PERIODIC_EXPONENT) {
                return None;
            }
        }
        if args.iter().all(|arg| arg.as_point().is_some()) {
            let points: [&Float; 3] = std::array::from_fn(|index| &args[index.min(args.len() - 1)].low.value);
            return Some(at(&points[..args.len()]));
        }
        let corners = |args: &[&Interval]| corners(args, &at);
        let nan = || Some(Interval::exactly(f64::NAN));
        let keeps_sign = |turns: Primitive| {
            let [low, high] = [&x.low, &x.high].map(|end| turns.at(&[&end.value], 8, setting).0);
            x.width() <= 0.5 && ((low >= 0 && high >= 0) || (low <= 0 && high <= 0))
        };
        // The mean value theorem: the value at the low end, give or take the slope times the width.
        let by_mean_value = |slope: f64| {
            let reach = Interval::point(x.width()).mul(&Interval::between(-slope, slope), 53)?;
            Some(at(&[&x.low.value]).add(&reach, precision)).filter(|_| reach.is_real())
        };
        match self {
            Shape::Add => Some(x.add(args[1], precision)),
            Shape::Sub => Some(x.sub(args[1], precision)),
            Shape::Mul => x.mul(args[1], precision),
            Shape::Div => x.div(args[1], precision),
            Shape::Monotone(from, to) if x.below(&from) || x.above(&to) => nan(),
            Shape::Monotone(..) => corners(args),
            Shape::Branches => {
                args[1..].iter().all(|arg| arg.as_point().is_some()).then_some(())?;
                // One test point, at 2 or -2, shows whether the function is NaN on this side of zero.
                let side = Float::with_val(1, if x.is_negative()? { -2 } else { 2 });
                let inner: Vec<&Float> =
                    [&side].into_iter().chain(args[1..].iter().map(|arg| &arg.low.value)).collect();
                if at(&inner).is_nan() { nan() } else { corners(args) }
            }
            Shape::Even if args.iter().any(|arg| arg.is_nan()) => nan(),
            Shape::Even => {
                let magnitudes: Vec<Interval> = args.iter().map(|&arg| arg.clone().abs()).collect();
                corners(&magnitudes.iter().collect::<Vec<_>>())
            }
            Shape::Steps => {
                (x.magnitude() < f64::INFINITY).then_some(())?;
                Some(at(&[&just_inside(&x.low, Float::next_up)]).hull(at(&[&just_inside(&x.high, Float::next_down)])))
            }
            Shape::Wave { turns, .. } if x.width() <= 0.5 && keeps_sign(turns) => corners(args),
            Shape::Wave { slope, .. } if slope.is_infinite() => None,
            Shape::Wave { slope, .. } if x.width() <= 0.5 => {
                Some(by_mean_value(slope)?.meet(Interval::between(-1.0, 1.0)))
            }
            Shape::Wave { .. } => Some(Interval::between(-1.0, 1.0)),
            Shape::Bessel if x.is_negative()? && at(&[&Float::with_val(1, -1)]).is_nan() => nan(),
            Shape::Bessel if x.magnitude() <= 1.8 => corners(args),
            Shape::Bessel if x.above(&1.5) || x.below(&-1.5) => by_mean_value(1.0),
            Shape::Gamma if x.above(&1.5) => corners(args),
            Shape::Gamma if (x.above(&0) || !holds_integer(x)) && keeps_sign(Primitive::MpfrUnary(mpfr::digamma)) => {
                corners(args)
            }
            Shape::Power if !x.is_negative()? && !x.is_nan() && !args[1].is_nan() => corners(args),
            Shape::Power => match args[1].as_point() {
                Some(y) if y.is_nan() => (x.above(&1) || x.below(&1)).then(nan)?,
                Some(y) if y.is_integer() && !x.is_nan() => corners(args),
                _ => (x.is_real() && x.below(&0) && args[1].is_real() && !holds_integer(args[1])).then(nan)?,
            },
            Shape::Angle if x.is_nan() || args[1].is_nan() => nan(),
            Shape::Angle => x.is_negative().and(args[1].is_negative()).and_then(|_| corners(args)),
            Shape::Sign if args[1].is_negative()? => Some(x.clone().abs().negated()),
            Shape::Sign => Some(x.clone().abs()),
            Shape::Select(larger) => match selected(larger, x, args[1]) {
                Some(index) => Some(args[index].clone()),
                None => (!x.is_nan() && !args[1].is_nan()).then(|| x.clone().hull(args[1].clone())),
            },
            Shape::Bessel | Shape::Gamma | Shape::Points => None,
        }
    }
}

/// The index of the argument that is always the larger if `larger`, or else always the smaller. `None` if the intervals
/// overlap.
pub(crate) fn selected(larger: bool, a: &Interval, b: &Interval) -> Option<usize> {
    let exceeds = |a: &Interval, b: &Interval| a.above(&b.high.value) || b.below(&a.low.value);
    let first_is_larger = if exceeds(a, b) { true } else { exceeds(b, a).then_some(false)? };
    Some(usize::from(first_is_larger != larger))
}

/// The value of a closed end, or for an open end a number so close inside it that no multiple of 1/2 lies between them.
/// `end` must be below 2^1024.
fn just_inside(end: &End, step: fn(&mut Float)) -> Float {
    let mut value = Float::with_val(end.value.prec() + 1030, &end.value);
    if end.open {
        step(&mut value);
    }
    value
}

fn holds_integer(x: &Interval) -> bool {
    x.high.value >= Float::with_val(x.low.value.prec(), x.low.value.ceil_ref())
}

/// The range of a function that is monotone in each argument: the hull of its values at the corners.
fn corners(args: &[&Interval], at: &impl Fn(&[&Float]) -> Interval) -> Enclosure {
    let mut hull: Enclosure = None;
    // Each bit of `corner` chooses the low or the high end of one argument that is not a single point.
    let varying = args.iter().enumerate().filter(|(_, arg)| arg.as_point().is_none());
    let varying = varying.fold(0, |mask, (index, _)| mask | 1 << index);
    let mut exact_infinity = false;
    for corner in (0..1 << args.len()).filter(|corner| corner & !varying == 0) {
        let pick = |(index, arg): (usize, &&Interval)| {
            if corner >> index & 1 == 0 { arg.low.clone() } else { arg.high.clone() }
        };
        let ends: Vec<End> = args.iter().enumerate().map(pick).collect();
        let mut value = at(&ends.iter().map(|end| &end.value).collect::<Vec<_>>());
        if value.is_nan() {
            return None;
        }
        // The value at an open end is usually not attained. But one argument at exactly 0, 1 or infinity can make the
        // function constant in another, and then it is.
        let may_make_constant = |end: &End| !end.open && (!end.value.is_normal() || *end.value.as_abs() == 1);
        let is_unattained = ends.iter().any(|end| end.open) && !ends.iter().any(may_make_constant);
        exact_infinity |= !value.is_real() && !is_unattained;
        value.low.open |= is_unattained;
        value.high.open |= is_unattained;
        hull = Some(match hull {
            Some(hull) => hull.hull(value),
            None => value,
        });
    }
    let hull = hull?;
    let is_empty = hull.low.value >= hull.high.value && (hull.low.open || hull.high.open);
    (!is_empty && (!exact_infinity || hull.as_point().is_some())).then_some(hull)
}

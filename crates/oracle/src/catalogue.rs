//! Every function that has a name: one entry each.

use crate::interval::{Enclosure, Interval};
use crate::primitive as custom;
use crate::primitive::Primitive::{self, Custom, MpfrBinary, MpfrUnary, MpfrWithInteger};
use crate::primitive::Setting;
use crate::screen::kernels as kernel;
use crate::screen::wave::Wave;
use crate::shape::Shape::{self, *};
use gmp_mpfr_sys::mpfr;

const INFINITY: f64 = f64::INFINITY;
/// Strictly monotone on the whole line.
const LINE: Shape = Monotone(-INFINITY, INFINITY);
const POSITIVE: Shape = Monotone(0.0, INFINITY);
const ABOVE_MINUS_ONE: Shape = Monotone(-1.0, INFINITY);
const UNIT: Shape = Monotone(-1.0, 1.0);

/// A screen that is written for one function, and is used where it applies in place of fitted polynomials.
#[derive(Clone, Copy)]
pub(crate) enum DedicatedScreen {
    Kernel(&'static kernel::Kernel),
    Wave(Wave),
}

#[derive(Clone, Copy)]
pub(crate) enum Definition {
    /// A correctly rounded function, with the shape that extends it to intervals.
    Primitive(Primitive, Shape),
    /// A formula in other entries. It must be written so that no subtraction cancels.
    Formula(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    /// The name, then its aliases. One that starts with `_` is not for users.
    pub names: &'static [&'static str],
    /// One letter for each argument; `n` is an integer.
    pub arguments: &'static str,
    pub definition: Definition,
    /// The partial derivatives as formulas, in which `f` is the function's own value.
    pub derivatives: &'static [&'static str],
    pub screen: Option<DedicatedScreen>,
    /// Whether the standards leave the sign of a zero result open for these arguments.
    pub zero_sign_is_open: fn(&[f64]) -> bool,
    /// The largest magnitude of an integer argument.
    pub max_integer: u32,
    /// Whether it is periodic with a period of exactly 2, as `sinpi` is.
    pub has_period_two: bool,
}

const fn entry(names: &'static [&'static str], arguments: &'static str, definition: Definition) -> Entry {
    Entry {
        names,
        arguments,
        definition,
        derivatives: &[],
        screen: None,
        zero_sign_is_open: |_| false,
        max_integer: u32::MAX,
        has_period_two: false,
    }
}

/// A primitive of one argument.
const fn unary(names: &'static [&'static str], primitive: Primitive, shape: Shape) -> Entry {
    multivariate(names, "x", primitive, shape)
}

/// A primitive of several arguments.
const fn multivariate(
    names: &'static [&'static str],
    arguments: &'static str,
    primitive: Primitive,
    shape: Shape,
) -> Entry {
    entry(names, arguments, Definition::Primitive(primitive, shape))
}

const fn formula(names: &'static [&'static str], text: &'static str) -> Entry {
    entry(names, "x", Definition::Formula(text))
}

impl Entry {
    /// Encloses a primitive over `args`. A formula gives `None`: it is enclosed through its graph.
    pub fn enclose(&self, args: &[&Interval], precision: u32, setting: Setting) -> Enclosure {
        let Definition::Primitive(primitive, shape) = self.definition else { return None };
        shape.enclose(primitive, args, precision, setting)
    }

    const fn derivatives(self, derivatives: &'static [&'static str]) -> Entry {
        Entry { derivatives, ..self }
    }

    const fn kernel(self, kernel: &'static kernel::Kernel) -> Entry {
        Entry { screen: Some(DedicatedScreen::Kernel(kernel)), ..self }
    }

    const fn wave(self, wave: Wave) -> Entry {
        Entry { screen: Some(DedicatedScreen::Wave(wave)), ..self }
    }

    /// Two zeros compare equal, so either may be returned.
    const fn either_zero(self) -> Entry {
        Entry { zero_sign_is_open: |args| args[0] == 0.0 && args[1] == 0.0, ..self }
    }

    /// It oscillates as it decays, so its zero at infinity may have either sign.
    const fn damped(self) -> Entry {
        Entry { zero_sign_is_open: |args| args.iter().any(|arg| arg.is_infinite()), ..self }
    }

    const fn period_two(self) -> Entry {
        Entry { has_period_two: true, ..self }
    }

    /// Limits a Bessel function's order, since MPFR's time grows with it.
    const fn low_orders(self) -> Entry {
        Entry { max_integer: 1000, ..self }
    }
}

/// See [`Shape::Wave`].
const fn oscillating(turns: Primitive, slope: f64) -> Shape {
    Shape::Wave { turns, slope }
}

#[rustfmt::skip]
pub(crate) static CATALOGUE: &[Entry] = &[
    multivariate(&["add"], "xy", Custom(custom::add), Add).kernel(&kernel::ADD),
    multivariate(&["sub"], "xy", Custom(custom::sub), Sub).kernel(&kernel::SUB),
    multivariate(&["mul"], "xy", MpfrBinary(mpfr::mul), Mul).kernel(&kernel::MUL),
    multivariate(&["div", "divide"], "xy", MpfrBinary(mpfr::div), Div).kernel(&kernel::DIV),
    multivariate(&["fma", "mad"], "xyz", Custom(custom::fma), Points).kernel(&kernel::FMA),
    multivariate(&["_gate"], "xy", Custom(custom::gate), Mul),
    unary(&["convert"], Custom(custom::identity), LINE).derivatives(&["1"]).kernel(&kernel::CONVERT),
    unary(&["recip"], Custom(custom::recip), Branches).derivatives(&["-f/x"]),
    unary(&["sqrt"], MpfrUnary(mpfr::sqrt), POSITIVE).derivatives(&["f/(2*x)"]),
    unary(&["rsqrt"], Custom(custom::rsqrt), Branches).derivatives(&["-f/(2*x)"]),
    unary(&["cbrt"], MpfrUnary(mpfr::cbrt), LINE).derivatives(&["f/(3*x)"]),
    multivariate(&["hypot"], "xy", MpfrBinary(mpfr::hypot), Even).derivatives(&["x/f", "y/f"]).kernel(&kernel::HYPOT),
    multivariate(&["pow"], "xy", MpfrBinary(mpfr::pow), Power).derivatives(&["y*f/x", "f*log(x)"]).kernel(&kernel::POW),
    multivariate(&["powr"], "xy", Custom(custom::powr), Branches).derivatives(&["y*f/x", "f*log(x)"]).kernel(&kernel::POWR),
    multivariate(&["pown"], "xn", MpfrWithInteger(mpfr::pow_si), Branches).derivatives(&["y*f/x"]).kernel(&kernel::POW),
    multivariate(&["rootn"], "xn", MpfrWithInteger(mpfr::rootn_si), Branches).derivatives(&["f/(y*x)"]),
    multivariate(&["compoundn"], "xn", MpfrWithInteger(mpfr::compound_si), Points),

    unary(&["exp"], MpfrUnary(mpfr::exp), LINE).derivatives(&["f"]),
    unary(&["exp2"], MpfrUnary(mpfr::exp2), LINE).derivatives(&["f*log(2)"]),
    unary(&["exp10"], MpfrUnary(mpfr::exp10), LINE).derivatives(&["f*log(10)"]),
    unary(&["expm1"], MpfrUnary(mpfr::expm1), LINE).derivatives(&["exp(x)"]),
    unary(&["exp2m1"], MpfrUnary(mpfr::exp2m1), LINE).derivatives(&["exp2(x)*log(2)"]),
    unary(&["exp10m1"], MpfrUnary(mpfr::exp10m1), LINE).derivatives(&["exp10(x)*log(10)"]),
    unary(&["log", "ln"], MpfrUnary(mpfr::log), POSITIVE).derivatives(&["1/x"]),
    unary(&["log2"], MpfrUnary(mpfr::log2), POSITIVE).derivatives(&["1/(x*log(2))"]),
    unary(&["log10"], MpfrUnary(mpfr::log10), POSITIVE).derivatives(&["1/(x*log(10))"]),
    unary(&["log1p", "logp1"], MpfrUnary(mpfr::log1p), ABOVE_MINUS_ONE).derivatives(&["1/(1+x)"]),
    unary(&["log2p1"], MpfrUnary(mpfr::log2p1), ABOVE_MINUS_ONE).derivatives(&["1/((1+x)*log(2))"]),
    unary(&["log10p1"], MpfrUnary(mpfr::log10p1), ABOVE_MINUS_ONE).derivatives(&["1/((1+x)*log(10))"]),

    unary(&["sin"], MpfrUnary(mpfr::sin), oscillating(MpfrUnary(mpfr::cos), 1.0)).derivatives(&["cos(x)"]).wave(Wave::Sin),
    unary(&["cos"], MpfrUnary(mpfr::cos), oscillating(MpfrUnary(mpfr::sin), 1.0)).derivatives(&["-sin(x)"]).wave(Wave::Cos),
    unary(&["tan"], MpfrUnary(mpfr::tan), oscillating(MpfrUnary(mpfr::cos), INFINITY)).derivatives(&["1+f*f"]).wave(Wave::Tan),
    unary(&["sinpi"], MpfrUnary(mpfr::sinpi), oscillating(MpfrUnary(mpfr::cospi), 3.2)).derivatives(&["pi*cospi(x)"]).kernel(&kernel::SINPI).period_two(),
    unary(&["cospi"], MpfrUnary(mpfr::cospi), oscillating(MpfrUnary(mpfr::sinpi), 3.2)).derivatives(&["-pi*sinpi(x)"]).kernel(&kernel::COSPI).period_two(),
    unary(&["tanpi"], MpfrUnary(mpfr::tanpi), oscillating(Custom(custom::off_half_integers), INFINITY)).derivatives(&["pi*(1+f*f)"]).kernel(&kernel::TANPI).period_two(),
    unary(&["asin", "arcsin"], MpfrUnary(mpfr::asin), UNIT).derivatives(&["rsqrt((1-x)*(1+x))"]),
    unary(&["acos", "arccos"], MpfrUnary(mpfr::acos), UNIT).derivatives(&["-rsqrt((1-x)*(1+x))"]),
    unary(&["atan", "arctan"], MpfrUnary(mpfr::atan), LINE).derivatives(&["1/(1+x*x)"]),
    unary(&["asinpi"], MpfrUnary(mpfr::asinpi), UNIT).derivatives(&["rsqrt((1-x)*(1+x))/pi"]),
    unary(&["acospi"], MpfrUnary(mpfr::acospi), UNIT).derivatives(&["-rsqrt((1-x)*(1+x))/pi"]),
    unary(&["atanpi"], MpfrUnary(mpfr::atanpi), LINE).derivatives(&["1/(1+x*x)/pi"]),
    multivariate(&["atan2", "arctan2"], "xy", MpfrBinary(mpfr::atan2), Angle).derivatives(&["y/(x*x+y*y)", "-x/(x*x+y*y)"]),
    multivariate(&["atan2pi"], "xy", MpfrBinary(mpfr::atan2pi), Angle).derivatives(&["y/(x*x+y*y)/pi", "-x/(x*x+y*y)/pi"]),
    formula(&["degrees"], "x*(180/pi)"),
    formula(&["radians"], "x*(pi/180)"),

    unary(&["sinh"], MpfrUnary(mpfr::sinh), LINE).derivatives(&["cosh(x)"]),
    unary(&["cosh"], MpfrUnary(mpfr::cosh), Even).derivatives(&["sinh(x)"]),
    unary(&["tanh"], MpfrUnary(mpfr::tanh), LINE).derivatives(&["_sech(x)^2"]),
    unary(&["_sech"], MpfrUnary(mpfr::sech), Even).derivatives(&["-f*tanh(x)"]),
    unary(&["asinh", "arcsinh"], MpfrUnary(mpfr::asinh), LINE).derivatives(&["rsqrt(x*x+1)"]),
    unary(&["acosh", "arccosh"], MpfrUnary(mpfr::acosh), Monotone(1.0, INFINITY)).derivatives(&["rsqrt((x-1)*(x+1))"]),
    unary(&["atanh", "arctanh"], MpfrUnary(mpfr::atanh), UNIT).derivatives(&["1/((1-x)*(1+x))"]),

    unary(&["erf"], MpfrUnary(mpfr::erf), LINE).derivatives(&["2*rsqrt(pi)*exp(-x*x)"]),
    unary(&["erfc"], MpfrUnary(mpfr::erfc), LINE).derivatives(&["-2*rsqrt(pi)*exp(-x*x)"]),
    unary(&["tgamma"], MpfrUnary(mpfr::gamma), Gamma).kernel(&kernel::TGAMMA),
    unary(&["lgamma"], Custom(custom::lgamma), Gamma).kernel(&kernel::LGAMMA),
    unary(&["j0"], MpfrUnary(mpfr::j0), Bessel).derivatives(&["-j1(x)"]).wave(Wave::J(0)).damped(),
    unary(&["j1"], MpfrUnary(mpfr::j1), Bessel).derivatives(&["(j0(x)-_j2(x))/2"]).wave(Wave::J(1)).damped(),
    unary(&["_j2"], Custom(custom::j2), Bessel).derivatives(&["j1(x)-2*f/x"]),
    unary(&["y0"], MpfrUnary(mpfr::y0), Bessel).derivatives(&["-y1(x)"]).wave(Wave::Y(0)).damped(),
    unary(&["y1"], MpfrUnary(mpfr::y1), Bessel).derivatives(&["y0(x)-f/x"]).wave(Wave::Y(1)).damped(),
    multivariate(&["jn"], "nx", Custom(custom::jn), Points).damped().low_orders(),
    multivariate(&["yn"], "nx", Custom(custom::yn), Points).damped().low_orders(),

    formula(&["sigmoid"], "1/(1+exp(-x))"),
    formula(&["softplus"], "fmaximum(x,0)+log1p(exp(-fabs(x)))"),
    formula(&["silu"], "_gate(x,sigmoid(x))"),
    formula(&["gelu"], "_gate(x,erfc(-x*rsqrt(2))/2)"),
    formula(&["gelu_tanh"], "_gate(x,sigmoid(sqrt(8/pi)*(x+0.044715*x^3)))"),

    unary(&["floor"], MpfrUnary(mpfr::rint_floor), Steps).kernel(&kernel::FLOOR),
    unary(&["ceil"], MpfrUnary(mpfr::rint_ceil), Steps).kernel(&kernel::CEIL),
    unary(&["trunc"], MpfrUnary(mpfr::rint_trunc), Steps).kernel(&kernel::TRUNC),
    unary(&["round"], MpfrUnary(mpfr::rint_round), Steps).kernel(&kernel::ROUND),
    unary(&["roundeven"], MpfrUnary(mpfr::rint_roundeven), Steps).kernel(&kernel::ROUNDEVEN),
    unary(&["rint", "nearbyint"], Custom(custom::rint), Steps).kernel(&kernel::RINT),
    unary(&["modf"], MpfrUnary(mpfr::frac), Points).kernel(&kernel::MODF),
    unary(&["fract"], Custom(custom::fract), Points).kernel(&kernel::FRACT),
    unary(&["frexp"], Custom(custom::frexp), Points).kernel(&kernel::FREXP),
    unary(&["logb"], Custom(custom::logb), Points).kernel(&kernel::LOGB),
    multivariate(&["ldexp", "scalbn"], "xn", MpfrWithInteger(mpfr::mul_2si), LINE).derivatives(&["f/x"]),
    multivariate(&["fmod"], "xy", MpfrBinary(mpfr::fmod), Points).kernel(&kernel::FMOD),
    multivariate(&["remainder"], "xy", MpfrBinary(mpfr::remainder), Points).kernel(&kernel::REMAINDER),
    unary(&["fabs", "abs"], Custom(custom::fabs), Even).derivatives(&["copysign(1,x)"]).kernel(&kernel::FABS),
    multivariate(&["copysign"], "xy", Custom(custom::copysign), Sign).derivatives(&["f/x", "0"]).kernel(&kernel::COPYSIGN),
    multivariate(&["nextafter"], "xy", Custom(custom::nextafter), Points),
    multivariate(&["fdim"], "xy", MpfrBinary(mpfr::dim), Points).kernel(&kernel::FDIM),
    multivariate(&["fmax", "max"], "xy", MpfrBinary(mpfr::max), Select(true)).kernel(&kernel::FMAX).either_zero(),
    multivariate(&["fmin", "min"], "xy", MpfrBinary(mpfr::min), Select(false)).kernel(&kernel::FMIN).either_zero(),
    multivariate(&["fmaximum"], "xy", Custom(custom::extremum::<true>), Select(true)),
    multivariate(&["fminimum"], "xy", Custom(custom::extremum::<false>), Select(false)),
    multivariate(&["maxmag", "fmaxmag"], "xy", Custom(custom::by_magnitude::<true>), Points).either_zero(),
    multivariate(&["minmag", "fminmag"], "xy", Custom(custom::by_magnitude::<false>), Points).either_zero(),
];

/// The place in the catalogue of the function with this name or alias.
pub(crate) fn find(name: &str) -> Option<usize> {
    CATALOGUE.iter().position(|entry| entry.names.contains(&name))
}

/// The entries that users may name.
pub(crate) fn public() -> impl Iterator<Item = &'static Entry> {
    CATALOGUE.iter().filter(|entry| !entry.names[0].starts_with('_'))
}

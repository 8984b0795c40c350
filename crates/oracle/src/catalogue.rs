//! Every function that has a name: one entry each.

use crate::primitive as own;
use crate::primitive::Primitive::{self, Integer, One, Own, Two};
use crate::screen::Tier;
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

#[derive(Clone, Copy)]
pub(crate) enum Definition {
    Primitive(Primitive, Shape),
    /// A formula that does not cancel.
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
    pub slopes: &'static [&'static str],
    /// A screen for where polynomials do not serve.
    pub tier: Option<Tier>,
    /// Whether the standards leave the sign of a zero result open for these arguments.
    pub open_zero: fn(&[f64]) -> bool,
    /// The largest magnitude of an integer argument.
    pub max_integer: u32,
    /// Whether it repeats exactly when x grows by 2.
    pub has_period_two: bool,
}

const fn entry(names: &'static [&'static str], arguments: &'static str, definition: Definition) -> Entry {
    Entry {
        names,
        arguments,
        definition,
        slopes: &[],
        tier: None,
        open_zero: |_| false,
        max_integer: u32::MAX,
        has_period_two: false,
    }
}

const fn one(names: &'static [&'static str], primitive: Primitive, shape: Shape) -> Entry {
    many(names, "x", primitive, shape)
}

const fn many(names: &'static [&'static str], arguments: &'static str, primitive: Primitive, shape: Shape) -> Entry {
    entry(names, arguments, Definition::Primitive(primitive, shape))
}

const fn formula(names: &'static [&'static str], text: &'static str) -> Entry {
    entry(names, "x", Definition::Formula(text))
}

impl Entry {
    const fn slopes(self, slopes: &'static [&'static str]) -> Entry {
        Entry { slopes, ..self }
    }

    const fn kernel(self, kernel: &'static kernel::Kernel) -> Entry {
        Entry { tier: Some(Tier::Kernel(kernel)), ..self }
    }

    const fn wave(self, wave: Wave) -> Entry {
        Entry { tier: Some(Tier::Wave(wave)), ..self }
    }

    /// Two zeros compare equal, so either may be returned.
    const fn either_zero(self) -> Entry {
        Entry { open_zero: |args| args[0] == 0.0 && args[1] == 0.0, ..self }
    }

    /// It oscillates toward zero at infinity.
    const fn damped(self) -> Entry {
        Entry { open_zero: |args| args.iter().any(|arg| arg.is_infinite()), ..self }
    }

    const fn period_two(self) -> Entry {
        Entry { has_period_two: true, ..self }
    }

    /// MPFR's time grows with the order.
    const fn low_orders(self) -> Entry {
        Entry { max_integer: 1000, ..self }
    }
}

const fn bounded(turns: Primitive, slope: f64) -> Shape {
    Shape::Wave { turns, slope }
}

#[rustfmt::skip]
pub(crate) static CATALOGUE: &[Entry] = &[
    many(&["add"], "xy", Own(own::add), Add).kernel(&kernel::ADD),
    many(&["sub"], "xy", Own(own::sub), Sub).kernel(&kernel::SUB),
    many(&["mul"], "xy", Two(mpfr::mul), Mul).kernel(&kernel::MUL),
    many(&["div", "divide"], "xy", Two(mpfr::div), Div).kernel(&kernel::DIV),
    many(&["fma", "mad"], "xyz", Own(own::fma), Points).kernel(&kernel::FMA),
    many(&["_gate"], "xy", Own(own::gate), Mul),
    one(&["convert"], Own(own::identity), LINE).slopes(&["1"]).kernel(&kernel::CONVERT),
    one(&["recip"], Own(own::recip), Branches).slopes(&["-f/x"]),
    one(&["sqrt"], One(mpfr::sqrt), POSITIVE).slopes(&["f/(2*x)"]),
    one(&["rsqrt"], Own(own::rsqrt), Branches).slopes(&["-f/(2*x)"]),
    one(&["cbrt"], One(mpfr::cbrt), LINE).slopes(&["f/(3*x)"]),
    many(&["hypot"], "xy", Two(mpfr::hypot), Even).slopes(&["x/f", "y/f"]).kernel(&kernel::HYPOT),
    many(&["pow"], "xy", Two(mpfr::pow), Power).slopes(&["y*f/x", "f*log(x)"]).kernel(&kernel::POW),
    many(&["powr"], "xy", Own(own::powr), Branches).slopes(&["y*f/x", "f*log(x)"]).kernel(&kernel::POWR),
    many(&["pown"], "xn", Integer(mpfr::pow_si), Branches).slopes(&["y*f/x"]).kernel(&kernel::POW),
    many(&["rootn"], "xn", Integer(mpfr::rootn_si), Branches).slopes(&["f/(y*x)"]),
    many(&["compoundn"], "xn", Integer(mpfr::compound_si), Points),

    one(&["exp"], One(mpfr::exp), LINE).slopes(&["f"]),
    one(&["exp2"], One(mpfr::exp2), LINE).slopes(&["f*log(2)"]),
    one(&["exp10"], One(mpfr::exp10), LINE).slopes(&["f*log(10)"]),
    one(&["expm1"], One(mpfr::expm1), LINE).slopes(&["exp(x)"]),
    one(&["exp2m1"], One(mpfr::exp2m1), LINE).slopes(&["exp2(x)*log(2)"]),
    one(&["exp10m1"], One(mpfr::exp10m1), LINE).slopes(&["exp10(x)*log(10)"]),
    one(&["log", "ln"], One(mpfr::log), POSITIVE).slopes(&["1/x"]),
    one(&["log2"], One(mpfr::log2), POSITIVE).slopes(&["1/(x*log(2))"]),
    one(&["log10"], One(mpfr::log10), POSITIVE).slopes(&["1/(x*log(10))"]),
    one(&["log1p", "logp1"], One(mpfr::log1p), ABOVE_MINUS_ONE).slopes(&["1/(1+x)"]),
    one(&["log2p1"], One(mpfr::log2p1), ABOVE_MINUS_ONE).slopes(&["1/((1+x)*log(2))"]),
    one(&["log10p1"], One(mpfr::log10p1), ABOVE_MINUS_ONE).slopes(&["1/((1+x)*log(10))"]),

    one(&["sin"], One(mpfr::sin), bounded(One(mpfr::cos), 1.0)).slopes(&["cos(x)"]).wave(Wave::Sin),
    one(&["cos"], One(mpfr::cos), bounded(One(mpfr::sin), 1.0)).slopes(&["-sin(x)"]).wave(Wave::Cos),
    one(&["tan"], One(mpfr::tan), bounded(One(mpfr::cos), INFINITY)).slopes(&["1+f*f"]).wave(Wave::Tan),
    one(&["sinpi"], One(mpfr::sinpi), bounded(One(mpfr::cospi), 3.2)).slopes(&["pi*cospi(x)"]).kernel(&kernel::SINPI).period_two(),
    one(&["cospi"], One(mpfr::cospi), bounded(One(mpfr::sinpi), 3.2)).slopes(&["-pi*sinpi(x)"]).kernel(&kernel::COSPI).period_two(),
    one(&["tanpi"], One(mpfr::tanpi), bounded(Own(own::off_half_integers), INFINITY)).slopes(&["pi*(1+f*f)"]).kernel(&kernel::TANPI).period_two(),
    one(&["asin", "arcsin"], One(mpfr::asin), UNIT).slopes(&["rsqrt((1-x)*(1+x))"]),
    one(&["acos", "arccos"], One(mpfr::acos), UNIT).slopes(&["-rsqrt((1-x)*(1+x))"]),
    one(&["atan", "arctan"], One(mpfr::atan), LINE).slopes(&["1/(1+x*x)"]),
    one(&["asinpi"], One(mpfr::asinpi), UNIT).slopes(&["rsqrt((1-x)*(1+x))/pi"]),
    one(&["acospi"], One(mpfr::acospi), UNIT).slopes(&["-rsqrt((1-x)*(1+x))/pi"]),
    one(&["atanpi"], One(mpfr::atanpi), LINE).slopes(&["1/(1+x*x)/pi"]),
    many(&["atan2", "arctan2"], "xy", Two(mpfr::atan2), Angle).slopes(&["y/(x*x+y*y)", "-x/(x*x+y*y)"]),
    many(&["atan2pi"], "xy", Two(mpfr::atan2pi), Angle).slopes(&["y/(x*x+y*y)/pi", "-x/(x*x+y*y)/pi"]),
    formula(&["degrees"], "x*(180/pi)"),
    formula(&["radians"], "x*(pi/180)"),

    one(&["sinh"], One(mpfr::sinh), LINE).slopes(&["cosh(x)"]),
    one(&["cosh"], One(mpfr::cosh), Even).slopes(&["sinh(x)"]),
    one(&["tanh"], One(mpfr::tanh), LINE).slopes(&["_sech(x)^2"]),
    one(&["_sech"], One(mpfr::sech), Even).slopes(&["-f*tanh(x)"]),
    one(&["asinh", "arcsinh"], One(mpfr::asinh), LINE).slopes(&["rsqrt(x*x+1)"]),
    one(&["acosh", "arccosh"], One(mpfr::acosh), Monotone(1.0, INFINITY)).slopes(&["rsqrt((x-1)*(x+1))"]),
    one(&["atanh", "arctanh"], One(mpfr::atanh), UNIT).slopes(&["1/((1-x)*(1+x))"]),

    one(&["erf"], One(mpfr::erf), LINE).slopes(&["2*rsqrt(pi)*exp(-x*x)"]),
    one(&["erfc"], One(mpfr::erfc), LINE).slopes(&["-2*rsqrt(pi)*exp(-x*x)"]),
    one(&["tgamma"], One(mpfr::gamma), Gamma).kernel(&kernel::TGAMMA),
    one(&["lgamma"], Own(own::lgamma), Gamma).kernel(&kernel::LGAMMA),
    one(&["j0"], One(mpfr::j0), Bessel).slopes(&["-j1(x)"]).wave(Wave::J(0)).damped(),
    one(&["j1"], One(mpfr::j1), Bessel).slopes(&["(j0(x)-_j2(x))/2"]).wave(Wave::J(1)).damped(),
    one(&["_j2"], Own(own::j2), Bessel).slopes(&["j1(x)-2*f/x"]),
    one(&["y0"], One(mpfr::y0), Bessel).slopes(&["-y1(x)"]).wave(Wave::Y(0)).damped(),
    one(&["y1"], One(mpfr::y1), Bessel).slopes(&["y0(x)-f/x"]).wave(Wave::Y(1)).damped(),
    many(&["jn"], "nx", Own(own::jn), Points).damped().low_orders(),
    many(&["yn"], "nx", Own(own::yn), Points).damped().low_orders(),

    formula(&["sigmoid"], "1/(1+exp(-x))"),
    formula(&["softplus"], "fmaximum(x,0)+log1p(exp(-fabs(x)))"),
    formula(&["silu"], "_gate(x,sigmoid(x))"),
    formula(&["gelu"], "_gate(x,erfc(-x*rsqrt(2))/2)"),
    formula(&["gelu_tanh"], "_gate(x,sigmoid(sqrt(8/pi)*(x+0.044715*x^3)))"),

    one(&["floor"], One(mpfr::rint_floor), Steps).kernel(&kernel::FLOOR),
    one(&["ceil"], One(mpfr::rint_ceil), Steps).kernel(&kernel::CEIL),
    one(&["trunc"], One(mpfr::rint_trunc), Steps).kernel(&kernel::TRUNC),
    one(&["round"], One(mpfr::rint_round), Steps).kernel(&kernel::ROUND),
    one(&["roundeven"], One(mpfr::rint_roundeven), Steps).kernel(&kernel::ROUNDEVEN),
    one(&["rint", "nearbyint"], Own(own::rint), Steps).kernel(&kernel::RINT),
    one(&["modf"], One(mpfr::frac), Points).kernel(&kernel::MODF),
    one(&["fract"], Own(own::fract), Points).kernel(&kernel::FRACT),
    one(&["frexp"], Own(own::frexp), Points).kernel(&kernel::FREXP),
    one(&["logb"], Own(own::logb), Points).kernel(&kernel::LOGB),
    many(&["ldexp", "scalbn"], "xn", Integer(mpfr::mul_2si), LINE).slopes(&["f/x"]),
    many(&["fmod"], "xy", Two(mpfr::fmod), Points).kernel(&kernel::FMOD),
    many(&["remainder"], "xy", Two(mpfr::remainder), Points).kernel(&kernel::REMAINDER),
    one(&["fabs", "abs"], Own(own::fabs), Even).slopes(&["copysign(1,x)"]).kernel(&kernel::FABS),
    many(&["copysign"], "xy", Own(own::copysign), Sign).slopes(&["f/x", "0"]).kernel(&kernel::COPYSIGN),
    many(&["nextafter"], "xy", Own(own::nextafter), Points),
    many(&["fdim"], "xy", Two(mpfr::dim), Points).kernel(&kernel::FDIM),
    many(&["fmax", "max"], "xy", Two(mpfr::max), Select(true)).kernel(&kernel::FMAX).either_zero(),
    many(&["fmin", "min"], "xy", Two(mpfr::min), Select(false)).kernel(&kernel::FMIN).either_zero(),
    many(&["fmaximum"], "xy", Own(own::extremum::<true>), Select(true)),
    many(&["fminimum"], "xy", Own(own::extremum::<false>), Select(false)),
    many(&["maxmag", "fmaxmag"], "xy", Own(own::by_magnitude::<true>), Points).either_zero(),
    many(&["minmag", "fminmag"], "xy", Own(own::by_magnitude::<false>), Points).either_zero(),
];

/// The place in the catalogue of the function with this name or alias.
pub(crate) fn find(name: &str) -> Option<usize> {
    CATALOGUE.iter().position(|entry| entry.names.contains(&name))
}

/// The entries that users may name.
pub(crate) fn public() -> impl Iterator<Item = &'static Entry> {
    CATALOGUE.iter().filter(|entry| !entry.names[0].starts_with('_'))
}

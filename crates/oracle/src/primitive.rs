//! Functions at exact points: MPFR's own, and those that it lacks or defines differently from C and OpenCL.

use gmp_mpfr_sys::mpfr::{self, mpfr_t, rnd_t};
use lastbit_float::{Format, Rounding};
use rug::float::{Round, Special};
use rug::ops::{AssignRound, NegAssign};
use rug::{Assign, Float};
use std::cmp::Ordering;
use std::ffi::{c_int, c_long};

/// The results' format and rounding mode, which a few functions such as `rint` and `nextafter` depend on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Setting {
    pub format: Format,
    pub rounding: Rounding,
}

type Unary = unsafe extern "C" fn(*mut mpfr_t, *const mpfr_t, rnd_t) -> c_int;
type Binary = unsafe extern "C" fn(*mut mpfr_t, *const mpfr_t, *const mpfr_t, rnd_t) -> c_int;
type WithInteger = unsafe extern "C" fn(*mut mpfr_t, *const mpfr_t, c_long, rnd_t) -> c_int;

/// A way to compute a correctly rounded value with its *ternary*, MPFR's word for how it compares with the exact one.
#[derive(Clone, Copy)]
pub(crate) enum Primitive {
    MpfrUnary(Unary),
    MpfrBinary(Binary),
    /// The second argument is an integer.
    MpfrWithInteger(WithInteger),
    /// One of the functions below.
    Custom(fn(&mut Float, &[&Float], Setting) -> Ordering),
}

impl Primitive {
    /// The value at `args` to `precision` bits, with its ternary.
    pub fn at(self, args: &[&Float], precision: u32, setting: Setting) -> (Float, Ordering) {
        let mut result = Float::new(precision);
        let ternary = self.assign(&mut result, args, setting);
        (result, ternary)
    }

    fn assign(self, result: &mut Float, args: &[&Float], setting: Setting) -> Ordering {
        let out = result.as_raw_mut();
        let x = args[0].as_raw();
        let round = rnd_t::RNDN;
        // SAFETY: each pointer comes from a live `Float`, and each function is MPFR's, with this signature.
        let ternary = unsafe {
            match self {
                Primitive::MpfrUnary(function) => function(out, x, round),
                Primitive::MpfrBinary(function) => function(out, x, args[1].as_raw(), round),
                Primitive::MpfrWithInteger(function) => function(out, x, args[1].to_f64() as c_long, round),
                Primitive::Custom(function) => return function(result, args, setting),
            }
        };
        ternary.cmp(&0)
    }
}

fn set<T>(result: &mut Float, value: T) -> Ordering
where
    Float: AssignRound<T, Round = Round, Ordering = Ordering>,
{
    result.assign_round(value, Round::Nearest)
}

/// The rounding to ask MPFR for in a sum, so that one that cancels exactly is -0 when rounding down, and +0 otherwise.
fn sum_rounding(setting: Setting) -> Round {
    if setting.rounding == Rounding::Down { Round::Down } else { Round::Nearest }
}

pub(crate) fn add(result: &mut Float, args: &[&Float], setting: Setting) -> Ordering {
    result.assign_round(args[0] + args[1], sum_rounding(setting))
}

pub(crate) fn sub(result: &mut Float, args: &[&Float], setting: Setting) -> Ordering {
    result.assign_round(args[0] - args[1], sum_rounding(setting))
}

pub(crate) fn fma(result: &mut Float, args: &[&Float], setting: Setting) -> Ordering {
    result.assign_round(args[0].mul_add_ref(args[1], args[2]), sum_rounding(setting))
}

pub(crate) fn identity(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    set(result, args[0])
}

/// x times a weight that decays faster than x grows, so that infinity times zero is zero.
pub(crate) fn gate(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    match args[0].is_infinite() && args[1].is_zero() {
        true => set(result, args[1].copysign_ref(args[0])),
        false => set(result, args[0] * args[1]),
    }
}

pub(crate) fn recip(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    set(result, args[0].recip_ref())
}

/// IEEE 754 has rsqrt(-0) = -inf, where MPFR has +inf.
pub(crate) fn rsqrt(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    if args[0].is_zero() { set(result, args[0].recip_ref()) } else { set(result, args[0].recip_sqrt_ref()) }
}

/// Any NaN gives NaN, as in IEEE 754 and OpenCL.
pub(crate) fn powr(result: &mut Float, args: &[&Float], setting: Setting) -> Ordering {
    match args.iter().any(|arg| arg.is_nan()) {
        true => set(result, Special::Nan),
        false => Primitive::MpfrBinary(mpfr::powr).assign(result, args, setting),
    }
}

pub(crate) fn copysign(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    set(result, args[0].copysign_ref(args[1]))
}

pub(crate) fn lgamma(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    let value = &mut *result;
    let ternary = &mut Ordering::Equal;
    (value, ternary).assign_round(args[0].ln_abs_gamma_ref(), Round::Nearest)
}

pub(crate) fn rint(result: &mut Float, args: &[&Float], setting: Setting) -> Ordering {
    let function: Unary = match setting.rounding {
        Rounding::Nearest => mpfr::rint_roundeven,
        Rounding::Zero => mpfr::rint_trunc,
        Rounding::Up => mpfr::rint_ceil,
        Rounding::Down => mpfr::rint_floor,
    };
    Primitive::MpfrUnary(function).assign(result, args, setting)
}

/// OpenCL's fract: x - floor(x), but never 1; zeros stay, and an infinity gives a zero of its sign.
pub(crate) fn fract(result: &mut Float, args: &[&Float], setting: Setting) -> Ordering {
    let x = args[0];
    if !x.is_normal() {
        return set(result, x.fract_ref());
    }
    let ternary = set(result, x - &Float::with_val(x.prec(), x.floor_ref()));
    let below_one = 1.0 - lastbit_float::pow2(-setting.format.precision());
    if *result > below_one { set(result, below_one) } else { ternary }
}

pub(crate) fn logb(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    match args[0].get_exp() {
        Some(exponent) => set(result, exponent - 1),
        None if args[0].is_zero() => set(result, Special::NegInfinity),
        None => set(result, args[0].abs_ref()),
    }
}

/// The fraction that frexp returns.
pub(crate) fn frexp(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    set(result, args[0] >> args[0].get_exp().unwrap_or(0))
}

pub(crate) fn nextafter(result: &mut Float, args: &[&Float], Setting { format, .. }: Setting) -> Ordering {
    let (x, y) = (args[0].to_f64(), args[1].to_f64());
    let next = match x.partial_cmp(&y) {
        None => f64::NAN,
        Some(Ordering::Equal) => y,
        Some(_) if x.is_infinite() => format.max_finite().copysign(x),
        Some(order) => {
            let (beside, rounding) =
                if order.is_lt() { (x.next_up(), Rounding::Up) } else { (x.next_down(), Rounding::Down) };
            format.encode(beside, rounding.into()).map_or(f64::NAN, |bits| format.value(bits))
        }
    };
    result.assign(next);
    Ordering::Equal
}

/// The argument of larger magnitude if `LARGER`, else of smaller; between equals, fmax or fmin.
pub(crate) fn by_magnitude<const LARGER: bool>(result: &mut Float, args: &[&Float], setting: Setting) -> Ordering {
    match args[0].cmp_abs(args[1]) {
        Some(order) if order.is_ne() => set(result, args[usize::from(order.is_gt() != LARGER)]),
        _ => Primitive::MpfrBinary(if LARGER { mpfr::max } else { mpfr::min }).assign(result, args, setting),
    }
}

/// C23's fmaximum if `LARGER`, else fminimum. Either gives NaN if any argument is NaN.
pub(crate) fn extremum<const LARGER: bool>(result: &mut Float, args: &[&Float], setting: Setting) -> Ordering {
    match args.iter().any(|arg| arg.is_nan()) {
        true => set(result, Special::Nan),
        false => Primitive::MpfrBinary(if LARGER { mpfr::max } else { mpfr::min }).assign(result, args, setting),
    }
}

/// Negates a Bessel function's result if `odd`, which says that its order is negative and odd.
///
/// MPFR 4.2 aborts for lack of memory when given a negative order and a large argument, so it is given only the order's
/// magnitude.
fn reflected(result: &mut Float, ternary: Ordering, odd: bool) -> Ordering {
    if odd {
        result.neg_assign();
    }
    if odd { ternary.reverse() } else { ternary }
}

pub(crate) fn jn(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    let order = args[0].to_f64() as i32;
    let ternary = set(result, args[1].jn_ref(order.abs()));
    reflected(result, ternary, order % 2 == -1)
}

pub(crate) fn j2(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    set(result, args[0].jn_ref(2))
}

pub(crate) fn yn(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    let order = args[0].to_f64() as i32;
    let ternary = set(result, args[1].yn_ref(order.abs()));
    reflected(result, ternary, order % 2 == -1)
}

pub(crate) fn fabs(result: &mut Float, args: &[&Float], _: Setting) -> Ordering {
    set(result, args[0].abs_ref())
}

/// cospi, but NaN at its zeros. It tells where tanpi is monotone, which must exclude the poles: the infinity there
/// need not have the sign of the limit from the side in question.
pub(crate) fn off_half_integers(result: &mut Float, args: &[&Float], setting: Setting) -> Ordering {
    let ternary = Primitive::MpfrUnary(mpfr::cospi).assign(result, args, setting);
    if result.is_zero() && ternary.is_eq() { set(result, Special::Nan) } else { ternary }
}

//! Screens that compute each value directly in f64. Arguments have at most 24 significant bits, or are integers.

use super::bounds::{Bound, Bounds, HUGE, InputRun, TINY};
use super::elementary::{exp2m1, exponent, horner, ln, log_parts, power_of_two, sin_cos_pi};
use crate::primitive::Setting;
use lastbit_float::simd::{Fused, Level, larger, pick, smaller};
use lastbit_float::{Rounding, pow2, two_sum, vectorised};
use std::f64::consts::{LOG2_E, PI};

/// A screen for one function. The `kernel!` macro makes one from a formula.
pub(crate) struct Kernel {
    /// Whether it is valid for this run.
    pub applies: fn(&InputRun) -> bool,
    /// Whether the whole run has the value of its first input.
    pub is_constant: fn(&InputRun) -> bool,
    /// The bound of the run's first input.
    pub first: fn(Level, &InputRun, Setting) -> Bound,
    /// A bound on the relative error of its estimates. `None` if no one bound holds for all inputs.
    pub relative: Option<f64>,
    /// Writes an estimate for each input, and gives whether all are exact.
    pub estimate: fn(Level, &InputRun, Setting, &mut [f64]) -> bool,
    /// Writes a bound for each of the inputs with these numbers.
    pub bound: fn(Level, &InputRun, Setting, &[u16], &mut Bounds),
}

/// A value that is less than `radius` from `anchor + rest`, or equal to it if `radius` is 0. The radius includes the
/// error of rounding `rest ± radius`.
#[derive(Clone, Copy)]
struct Ball {
    anchor: f64,
    rest: f64,
    radius: f64,
}

impl Ball {
    #[inline(always)]
    fn bound(self) -> Bound {
        Bound { anchor: self.anchor, below: self.rest - self.radius, above: self.rest + self.radius }
    }
}

/// Defines a [`Kernel`] from its name, [`Kernel::applies`], [`Kernel::relative`], and a formula that gives a [`Ball`]
/// for the arguments. `constant if TEST` at the end sets [`Kernel::is_constant`].
macro_rules! kernel {
    ($name:ident, $applies:expr, $relative:expr, |$x:pat_param, $y:pat_param, $z:pat_param, $setting:pat_param $(, $fused:ident)?| $ball:expr $(, constant if $constant:expr)?) => {
        pub(crate) static $name: Kernel = {
            #[inline(always)]
            fn ball(run: InputRun, lane: i32, $setting: Setting, _fused: Fused) -> Ball {
                $(let $fused = _fused;)?
                let moving = run.first() + f64::from(lane) * run.step;
                let arg = |place: usize| pick(run.axis == place, moving, run.args[place]);
                let ($x, $y, $z) = (arg(0), arg(1), arg(2));
                $ball
            }
            Kernel {
                applies: $applies,
                is_constant: [$($constant,)? NEVER][0],
                first: |level, &run, setting| vectorised!(level, |fused| ball(run, 0, setting, fused).bound()),
                relative: $relative,
                estimate: |level, &run, setting, out| {
                    vectorised!(level, |fused| {
                        let mut inexact = 0;
                        for lane in 0..out.len() {
                            let Ball { anchor, rest, radius } = ball(run, lane as i32, setting, fused);
                            out[lane] = pick(rest == 0.0, anchor, anchor + rest);
                            inexact |= rest.abs().to_bits() | radius.to_bits();
                        }
                        inexact == 0
                    })
                },
                bound: |level, &run, setting, lanes, out| {
                    vectorised!(
                        level, |fused| out.fill(
                            lanes,
                            #[inline(always)]
                            |lane| ball(run, lane.into(), setting, fused).bound()
                        )
                    )
                },
            }
        };
    };
}

// Tests on a run, for `applies` and `is_constant`.
const ALWAYS: fn(&InputRun) -> bool = |_| true;
const FINITE_NONZERO: fn(&InputRun) -> bool = |run| run.first().is_normal();
const NEVER: fn(&InputRun) -> bool = |_| false;
const BELOW_HALF: fn(&InputRun) -> bool = |run| run.first().abs() < 0.5;
/// With a step of 2 or more, every input is an even integer.
const ALL_EVEN: fn(&InputRun) -> bool = |run| run.step.abs() >= 2.0;
const ONE_ROUNDING: Option<f64> = Some(pow2(-52));

#[inline(always)]
fn exactly(anchor: f64) -> Ball {
    Ball { anchor, rest: 0.0, radius: 0.0 }
}

#[inline(always)]
fn either(condition: bool, yes: Ball, no: Ball) -> Ball {
    let anchor = pick(condition, yes.anchor, no.anchor);
    let rest = pick(condition, yes.rest, no.rest);
    Ball { anchor, rest, radius: pick(condition, yes.radius, no.radius) }
}

/// `anchor` with this relative error, or with none if `exact`.
#[inline(always)]
fn within(anchor: f64, relative: f64, exact: bool) -> Ball {
    Ball { anchor, rest: 0.0, radius: pick(exact, 0.0, anchor.abs() * relative) }
}

#[inline(always)]
fn signed(ball: Ball, sign: f64) -> Ball {
    Ball { anchor: ball.anchor * sign, rest: ball.rest * sign, ..ball }
}

/// The exact sum. When rounding down, a sum that cancels must be -0, which `-(-a - b)` gives.
#[inline(always)]
fn sum(a: f64, b: f64, setting: Setting) -> Ball {
    let (plain, rest) = two_sum(a, b);
    let anchor = pick(setting.rounding == Rounding::Down, -(-a - b), plain);
    Ball { anchor, rest: pick(anchor.abs() < f64::INFINITY, rest, 0.0), radius: 0.0 }
}

kernel!(ADD, ALWAYS, ONE_ROUNDING, |x, y, _, setting| sum(x, y, setting));
kernel!(SUB, ALWAYS, ONE_ROUNDING, |x, y, _, setting| sum(x, -y, setting));
kernel!(FMA, ALWAYS, ONE_ROUNDING, |x, y, z, setting| sum(x * y, z, setting));
kernel!(FDIM, ALWAYS, ONE_ROUNDING, |x, y, _, setting| either(x <= y, exactly(0.0), sum(x, -y, setting)));
kernel!(MUL, ALWAYS, ONE_ROUNDING, |x, y, _, _| exactly(x * y));
// An exact quotient has at most 24 bits; an inexact one is at least 2^-48 from any such number.
kernel!(QUOTIENT, ALWAYS, ONE_ROUNDING, |x, y, _, _| within(x / y, pow2(-52), (x / y).to_bits() << 35 == 0));
/// Estimates with a fixed divisor multiply by its reciprocal, which is several times quicker.
pub(crate) static DIV: Kernel = Kernel {
    relative: Some(pow2(-51)),
    estimate: |level, run, setting, out| {
        let first = run.first();
        let step = run.step;
        let reciprocal = 1.0 / run.args[1];
        if run.axis == 1 || run.args[1].to_bits() << 12 == 0 {
            return (QUOTIENT.estimate)(level, run, setting, out);
        }
        let each =
            move |(lane, value): (usize, &mut f64)| *value = (first + f64::from(lane as i32) * step) * reciprocal;
        vectorised!(level, out.iter_mut().enumerate().for_each(each));
        false
    },
    ..QUOTIENT
};
kernel!(CONVERT, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, _| exactly(x));
kernel!(FABS, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, _| exactly(x.abs()));
kernel!(COPYSIGN, FINITE_NONZERO, ONE_ROUNDING, |x, y, _, _| exactly(x.copysign(y)));
kernel!(FMAX, FINITE_NONZERO, ONE_ROUNDING, |x, y, _, _| exactly(x.max(y)));
kernel!(FMIN, FINITE_NONZERO, ONE_ROUNDING, |x, y, _, _| exactly(x.min(y)));
kernel!(FLOOR, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, _| exactly(x.floor()), constant if BELOW_HALF);
kernel!(CEIL, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, _| exactly(x.ceil()), constant if BELOW_HALF);
kernel!(TRUNC, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, _| exactly(x.trunc()), constant if BELOW_HALF);
kernel!(ROUND, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, _| exactly(x.round()), constant if BELOW_HALF);
kernel!(ROUNDEVEN, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, _| exactly(x.round_ties_even()), constant if BELOW_HALF);
kernel!(RINT, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, setting| {
    let directed = pick(pick(x < 0.0, setting.rounding.is_away(true), setting.rounding.is_away(false)), x.abs().ceil(), x.abs().floor());
    exactly(pick(setting.rounding == Rounding::Nearest, x.round_ties_even(), directed.copysign(x)))
}, constant if BELOW_HALF);
kernel!(MODF, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, _| exactly((x - x.trunc()).copysign(x)), constant if ALL_EVEN);
// x - floor(x) is inexact only when it is so near 1 that the cap replaces it.
kernel!(FRACT, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, setting| {
    exactly(smaller(x - x.floor(), 1.0 - pow2(-setting.format.precision())))
}, constant if ALL_EVEN);
kernel!(LOGB, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, _| exactly(exponent(x)), constant if ALWAYS);
kernel!(FREXP, FINITE_NONZERO, ONE_ROUNDING, |x, _, _, _| exactly(x * power_of_two(-1.0 - exponent(x))));

/// |x| mod |y|, by long division. Each step takes 26 bits of the quotient, which is few enough to be exact.
#[inline(always)]
fn modulo(x: f64, y: f64) -> f64 {
    let mut rest = x.abs();
    let y = y.abs();
    if !(rest < f64::INFINITY && y > 0.0) {
        return f64::NAN;
    }
    while rest >= y {
        let unit = y * power_of_two(larger(exponent(rest) - exponent(y) - 26.0, 0.0));
        rest -= (rest / unit).trunc() * unit;
    }
    rest
}

kernel!(FMOD, ALWAYS, ONE_ROUNDING, |x, y, _, _| exactly(modulo(x, y).copysign(x)));
kernel!(REMAINDER, ALWAYS, ONE_ROUNDING, |x, y, _, _| {
    let rest = modulo(x, 2.0 * y);
    let y = y.abs();
    exactly((rest - pick(rest >= 1.5 * y, 2.0 * y, pick(rest > 0.5 * y, y, 0.0))) * 1.0f64.copysign(x))
});

// The hypotenuse is the longer side plus an excess, which keeps its relative accuracy however short the other side is.
kernel!(
    HYPOT,
    |run| FINITE_NONZERO(run) && run.args.iter().all(|arg| arg.is_finite()),
    Some(pow2(-49)),
    |x, y, _, _| {
        let long = larger(x.abs(), y.abs());
        let short = smaller(x.abs(), y.abs());
        let rest = short * short / (long + (x * x + y * y).sqrt());
        Ball { anchor: long, rest, radius: rest * pow2(-49) }
    }
);

/// 2^t, where `t` is off by at most `error`. The error must be tiny, or else small compared with `t`.
#[inline(always)]
fn exp2(fused: Fused, t: f64, error: f64) -> Ball {
    let whole = larger(smaller(t, 900.0), -900.0).round_ties_even();
    let anchor = power_of_two(whole);
    let excess = exp2m1(fused, larger(smaller(t - whole, 0.5), -0.5));
    let ball = Ball { anchor, rest: anchor * excess, radius: anchor * (2.0 * error + excess.abs() * pow2(-49)) };
    let ball = either(t > 850.0, Ball { anchor: 0.5 * HUGE, rest: HUGE, radius: HUGE }, ball);
    either(t < -862.0, Ball { anchor: 0.0, rest: 0.5 * TINY, radius: 0.5 * TINY }, ball)
}

fn is_ordinary_power(run: &InputRun) -> bool {
    run.args[0].is_normal() && run.args[1].is_normal()
}

/// |x|^y, as 2^t for t = y log2|x|. That t is within 2^-48 relative, and is exact if x is a power of two and `y` has at
/// most 31 bits.
#[inline(always)]
fn power(fused: Fused, x: f64, y: f64) -> Ball {
    let (k, log_m) = log_parts(fused, x.abs());
    let t = y * (k + log_m * LOG2_E);
    exp2(fused, t, pick(log_m == 0.0, 0.0, t.abs() * pow2(-48)))
}

const POWER_ERROR: Option<f64> = Some(pow2(-37));
kernel!(POWR, is_ordinary_power, POWER_ERROR, |x, y, _, _, fused| either(
    x < 0.0,
    exactly(f64::NAN),
    power(fused, x, y)
));
kernel!(POW, is_ordinary_power, POWER_ERROR, |x, y, _, _, fused| {
    let odd = (0.5 * y).trunc() != 0.5 * y;
    either(
        (x < 0.0) & (y.trunc() != y),
        exactly(f64::NAN),
        signed(power(fused, x, y), pick((x < 0.0) & odd, -1.0, 1.0)),
    )
});

/// The kernels for sinpi, cospi and tanpi start at 1/8. Nearer to zero, fitted polynomials are cheaper, and can also
/// show that cospi is below 1.
const AWAY_FROM_ZERO: fn(&InputRun) -> bool = |run| FINITE_NONZERO(run) && run.first().abs() >= 0.125;
const PI_ERROR: f64 = pow2(-48);
kernel!(SINPI, AWAY_FROM_ZERO, Some(PI_ERROR), |x, _, _, _, fused| {
    let (sin, _, distance) = sin_cos_pi(fused, x);
    within(sin, PI_ERROR, distance == 0.0)
}, constant if ALL_EVEN);
kernel!(COSPI, AWAY_FROM_ZERO, Some(PI_ERROR), |x, _, _, _, fused| {
    let (_, cos, distance) = sin_cos_pi(fused, x);
    within(cos, PI_ERROR, distance == 0.0)
}, constant if ALL_EVEN);
kernel!(TANPI, AWAY_FROM_ZERO, Some(PI_ERROR), |x, _, _, _, fused| {
    let (sin, cos, distance) = sin_cos_pi(fused, x);
    either(distance == 0.25, exactly(1.0f64.copysign(sin / cos)), within(sin / cos, PI_ERROR, distance == 0.0))
}, constant if ALL_EVEN);

/// ln|gamma(x)|, a bound on its error, and a number with gamma's sign that is zero at the poles.
///
/// From 12 up it uses Stirling's series, whose first dropped term is under 2^-58. Below 12 it first shifts the argument
/// up by the recurrence, and below zero it uses the reflection formula. Each part has a relative error under 32u.
#[inline(always)]
fn log_gamma(fused: Fused, x: f64) -> (f64, f64, f64) {
    const STIRLING: [f64; 7] =
        [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360360.0, 1.0 / 156.0];
    const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;
    let z = x.abs();
    let small = smaller(z, 12.0);
    let mut product = small;
    for shift in 1..12 {
        product *= small + f64::from(shift);
    }
    let w = pick(z < 12.0, z + 12.0, z);
    let log_product = ln(fused, pick(z < 12.0, product, 1.0));
    let lead = (w - 0.5) * ln(fused, w);
    let positive = lead - w + HALF_LN_TAU + horner(fused, 1.0 / (w * w), &STIRLING) / w - log_product;
    let sin = pick(x < 0.0, sin_cos_pi(fused, x).0, 1.0);
    let reflection = ln(fused, pick((x < 0.0) & (sin != 0.0), (z * sin / PI).abs(), 1.0));
    let error = (lead + log_product.abs() + reflection.abs()) * pow2(-47);
    (pick(x < 0.0, -positive - reflection, positive), error, sin)
}

kernel!(LGAMMA, FINITE_NONZERO, None, |x, _, _, _, fused| {
    let (anchor, radius, sign) = log_gamma(fused, x);
    either(sign == 0.0, exactly(f64::INFINITY), Ball { anchor, rest: 0.0, radius })
});
kernel!(TGAMMA, FINITE_NONZERO, None, |x, _, _, _, fused| {
    let (log, error, sign) = log_gamma(fused, x);
    either(sign == 0.0, exactly(f64::NAN), signed(exp2(fused, log * LOG2_E, 2.0 * error), 1.0f64.copysign(sign)))
});

//! Screens for functions that oscillate too fast for polynomials, by angle addition.
//!
//! Angles are 128-bit fractions of a turn, so reducing them is an integer product. A table holds the sine and cosine
//! of each multiple of the run's step.

use super::bounds::{Bound, Bounds, ErrorBound, InputRun, Lanes};
use super::elementary::{add_quarter_turns, horner, sin_cos};
use lastbit_float::simd::{Fused, Level, pick};
use lastbit_float::{pow2, vectorised};
use rug::Float;
use rug::float::Constant;
use std::f64::consts::{FRAC_2_PI, TAU};

/// Each factor of the addition formula is within 2^-50.5, so a sine or cosine is within this, absolutely.
const ERROR: f64 = pow2(-48);
/// Where the cosine is smaller than this, the tangent's error is too large to share one bound with the other inputs.
/// The estimate there is 0, which says nothing.
const LEAST_COSINE: f64 = pow2(-10);
/// Longer tables would not stay in the first-level cache.
const TABLE_LEN: usize = 1024;
/// From here on, the first term dropped from Hankel's series is under 2^-60.
const HANKEL_START: f64 = 32.0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wave {
    Sin,
    Cos,
    Tan,
    /// Bessel's function of the first kind, of order 0 or 1.
    J(u8),
    /// Bessel's function of the second kind, of order 0 or 1.
    Y(u8),
}

impl Wave {
    pub(super) fn applies(self, x: f64) -> bool {
        match self {
            Wave::J(_) => x.abs() >= HANKEL_START,
            Wave::Y(_) => x >= HANKEL_START,
            _ => x.abs() >= 1.0,
        }
    }
}

/// Computes sin(start + k * step) and its cosine for a run, from the values at `start` and a table over k.
pub(super) struct Oscillator {
    /// The step that the table is for.
    step: f64,
    /// That step as an angle, in units of 2^-128 turns.
    step_angle: u128,
    sines: Box<Lanes<f64>>,
    cosines: Box<Lanes<f64>>,
    /// The sine and cosine at the run's first input.
    start: (f64, f64),
    /// Whether both values of `start` were negated, as they are for an odd function of a negative number.
    mirrored: bool,
}

/// The sine and cosine of `angle`, which is in units of 2^-128 turns.
fn sin_cos_of(angle: u128) -> (f64, f64) {
    let quarters = angle.wrapping_add(1 << 125) >> 126;
    let rest = (angle.wrapping_sub(quarters << 126) >> 64) as i64;
    add_quarter_turns(sin_cos(Fused::NEVER, rest as f64 * (TAU * pow2(-64))), quarters as u8 as f64)
}

/// The coefficients of P and Q in Hankel's expansion.
fn hankel(order: u8) -> ([f64; 9], [f64; 9]) {
    let (mut series, mut term) = ([[0.0; 9]; 2], 1.0);
    for k in 0..18 {
        series[k % 2][k / 2] = if k & 2 == 0 { term } else { -term };
        term *= (4.0 * f64::from(order) - ((2 * k + 1) * (2 * k + 1)) as f64) / (8 * (k + 1)) as f64;
    }
    (series[0], series[1])
}

impl Oscillator {
    pub fn new() -> Oscillator {
        Oscillator {
            step: 0.0,
            step_angle: 0,
            sines: Lanes::boxed(),
            cosines: Lanes::boxed(),
            start: (0.0, 1.0),
            mirrored: false,
        }
    }

    /// Computes the table and the starting phase for `run`, and cuts the run to the table's length. The phase is that
    /// of |x|, shifted so that every wave except tan is a sine with the right sign.
    pub fn prepare(&mut self, wave: Wave, run: &mut InputRun) {
        const QUARTER: u128 = 1 << 126;
        run.len = run.len.min(TABLE_LEN);
        if self.step != run.step.abs() {
            self.step = run.step.abs();
            let turns = (self.step / Float::with_val(400, Constant::Pi)) << 127u32;
            self.step_angle = turns.to_integer().expect("a step is finite").to_u128_wrapping();
            for lane in 0..TABLE_LEN {
                (self.sines.0[lane], self.cosines.0[lane]) = sin_cos_of(self.step_angle.wrapping_mul(lane as u128));
            }
        }
        // For large x, a Bessel function of order n lags a plain wave by (2n + 1) pi / 4.
        let lag = |order: u8| (2 * u128::from(order) + 1) * (QUARTER / 2);
        let (shift, odd) = match wave {
            Wave::Sin | Wave::Tan => (0, true),
            Wave::Cos => (QUARTER, false),
            Wave::J(order) => (QUARTER.wrapping_sub(lag(order)), order == 1),
            Wave::Y(order) => (lag(order).wrapping_neg(), false),
        };
        let steps = u128::from((run.first() / run.step) as u32);
        let (sin, cos) = sin_cos_of(self.step_angle.wrapping_mul(steps).wrapping_add(shift));
        self.mirrored = odd && run.first() < 0.0;
        self.start = if self.mirrored { (-sin, -cos) } else { (sin, cos) };
    }

    /// A function from the number of an input to its sine and cosine.
    #[inline(always)]
    fn at(&self) -> impl Fn(Fused, usize) -> (f64, f64) + Copy {
        let (sin, cos) = self.start;
        let sines = &self.sines.0;
        let cosines = &self.cosines.0;
        #[inline(always)]
        move |fused, lane| {
            (
                fused.mul_add(sin, cosines[lane], cos * sines[lane]),
                fused.mul_add(cos, cosines[lane], -sin * sines[lane]),
            )
        }
    }

    /// Negating both the sine and the cosine leaves their quotient unchanged, so the sign of tan is applied separately.
    fn tan_sign(&self) -> f64 {
        if self.mirrored { -1.0 } else { 1.0 }
    }

    pub fn estimate(&self, wave: Wave, level: Level, out: &mut [f64]) -> Option<ErrorBound> {
        let at = self.at();
        let sign = self.tan_sign();
        let len = out.len().min(TABLE_LEN);
        match wave {
            Wave::J(_) | Wave::Y(_) => None,
            Wave::Sin | Wave::Cos => {
                vectorised!(level, |fused| (0..len).for_each(|lane| out[lane] = at(fused, lane).0));
                Some(ErrorBound { relative: 0.0, absolute: ERROR })
            }
            Wave::Tan => {
                vectorised!(level, |fused| {
                    for (lane, tan) in out[..len].iter_mut().enumerate() {
                        let (sin, cos) = at(fused, lane);
                        *tan = pick(cos.abs() < LEAST_COSINE, 0.0, sign * sin / cos);
                    }
                });
                Some(ErrorBound { relative: 2.5 * ERROR / LEAST_COSINE, absolute: 2.0 * ERROR })
            }
        }
    }

    pub fn bound(&self, wave: Wave, level: Level, run: &InputRun, lanes: &[u16], out: &mut Bounds) {
        let at = self.at();
        let sign = self.tan_sign();
        let run = *run;
        let (p, q) = match wave {
            Wave::J(order) | Wave::Y(order) => hankel(order),
            _ => Default::default(),
        };
        macro_rules! fill {
            (|$fused:ident, $lane:pat_param, $sin:ident, $cos:pat_param| $value_and_radius:expr) => {
                vectorised!(level, |$fused| out.fill(
                    lanes,
                    #[inline(always)]
                    |lane| {
                        let ($lane, ($sin, $cos)) = (lane, at($fused, usize::from(lane) % TABLE_LEN));
                        let (anchor, radius): (f64, f64) = $value_and_radius;
                        Bound { anchor, below: -radius, above: radius }
                    }
                ))
            };
        }
        match wave {
            Wave::Sin | Wave::Cos => fill!(|fused, _, sin, _| (sin, ERROR)),
            Wave::Tan => fill!(|fused, _, sin, cos| {
                let is_away_from_pole = cos.abs() > 1024.0 * ERROR;
                let tan = pick(is_away_from_pole, sign * sin / cos, 0.0);
                (tan, pick(is_away_from_pole, 2.0 * ERROR * (1.0 + tan * tan), f64::NAN))
            }),
            Wave::J(_) | Wave::Y(_) => fill!(|fused, lane, sin, cos| {
                let inverse = 1.0 / (run.first() + f64::from(lane) * run.step).abs();
                let amplitude = (FRAC_2_PI * inverse).sqrt();
                let square = inverse * inverse;
                (
                    amplitude * (horner(fused, square, &p) * sin + inverse * horner(fused, square, &q) * cos),
                    amplitude * 2.0 * ERROR,
                )
            }),
        }
    }
}

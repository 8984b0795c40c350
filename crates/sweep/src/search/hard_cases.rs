//! Inputs that are known to be hard for particular functions, constructed at random from the number theory of each.

use super::ties::inverse;
use lastbit_float::{Format, Random, pow2};
use lastbit_oracle::rug::float::Constant;
use lastbit_oracle::rug::{Float, Integer};

/// Constructs cases for one format.
struct CaseMaker<'a> {
    format: Format,
    /// The format's precision, called p below.
    bits: u32,
    random: &'a mut Random,
}

/// The first two arguments of a hard case, if there are any for this function.
pub(super) fn case(function: &str, format: Format, random: &mut Random) -> Option<[f64; 2]> {
    let sign = if random.below(2) == 0 { 1.0 } else { -1.0 };
    let maker = &mut CaseMaker { format, bits: format.precision() as u32, random };
    Some(match function {
        "sin" | "cos" | "tan" => [sign * maker.near_right_angle(), 0.0],
        // Multiples of one half, where these have their zeros and poles.
        "sinpi" | "cospi" | "tanpi" | "tgamma" | "lgamma" => [sign * maker.log_uniform(12).floor() / 2.0, 0.0],
        "pow" | "powr" | "pown" => maker.power(sign),
        "div" => maker.quotient(sign),
        // 1 / (2^p - j) is j^2 / 2^p of an ulp from a tie, for odd j.
        "recip" => [sign * (pow2(format.precision()) - maker.log_uniform(maker.bits / 2).floor()) * maker.scale(), 0.0],
        "sqrt" => [maker.square(), 0.0],
        "hypot" => maker.hypot_legs(),
        _ => return None,
    })
}

impl CaseMaker<'_> {
    /// A number from 1 to 2^`bits`, with each binade equally likely.
    fn log_uniform(&mut self, bits: u32) -> f64 {
        (1.0 + self.random.unit()) * pow2(self.random.below(bits.max(1).into()) as i32)
    }

    /// A whole number of exactly p bits.
    fn significand(&mut self) -> u128 {
        u128::from(self.random.bits() >> (64 - self.bits) | 1 << (self.bits - 1))
    }

    /// A random power of four that brings a whole number of p bits near 1.
    fn scale(&mut self) -> f64 {
        pow2(2 * (self.random.below(5) as i32 - 2 - self.bits as i32 / 2))
    }

    /// The float in a random binade that is nearest to a multiple of pi/2, where argument reduction is hardest.
    /// It is the last denominator that fits p bits in the continued fraction of ulp / (pi/2).
    fn near_right_angle(&mut self) -> f64 {
        let most = self.format.max_exponent() as u64;
        let most = if self.random.below(2) == 0 { most } else { most.min(40) };
        let binade = self.random.below(most) as i32;
        let ulp = binade + 1 - self.bits as i32;
        let precision = binade as u32 + 4 * self.bits + 16;
        let mut rest = ((Float::with_val(precision, 2) << ulp) / Float::with_val(precision, Constant::Pi)).fract();
        let (mut earlier, mut last) = (Integer::new(), Integer::from(1));
        while rest.is_normal() {
            rest.recip_mut();
            let next = Float::with_val(precision, rest.floor_ref()).to_integer().unwrap_or_default() * &last + &earlier;
            if next.significant_bits() > self.bits {
                break;
            }
            (earlier, last, rest) = (last, next, rest.fract());
        }
        last.to_f64() * pow2(ulp)
    }

    /// A base near 1, with an exponent that takes the result toward overflow or underflow.
    fn power(&mut self, sign: f64) -> [f64; 2] {
        let side = if self.random.below(2) == 0 { 1.0 } else { -0.5 };
        let nearness = if self.random.below(2) == 0 { self.bits } else { 10 };
        let x = self.format.through(1.0 + side / self.log_uniform(nearness), Default::default());
        let share = 1.0 + 1.0 / 16.0 - 1.0 / self.log_uniform(4);
        [x, sign * share * f64::from(self.format.max_exponent() + 1) / Float::with_val(53, x).log2().to_f64()]
    }

    /// Solves X 2^(p + 1) = M Y + r for a small r, so that X / Y is very near to M, which is a tie or a float.
    fn quotient(&mut self, sign: f64) -> [f64; 2] {
        let y = self.significand() | 1;
        let rest = self.random.below(16) as i128 - 8;
        let mask = (1 << (self.bits + 1)) - 1;
        let tie = (-rest as u128).wrapping_mul(inverse(y)) & mask;
        [sign * ((tie * y).wrapping_add_signed(rest) >> (self.bits + 1)) as f64 * self.scale(), y as f64 * self.scale()]
    }

    /// Solves M^2 = X 2^k + r for a small r by Hensel's lifting, so that the root of X is very near to the tie M.
    fn square(&mut self) -> f64 {
        let rest = 8 * (self.random.below(512) as i128 - 256) + 1;
        let shift = self.bits + 1 + self.random.below(2) as u32;
        let lifted = (3..shift).fold(1, |root: i128, bit| root + (((root * root - rest) >> bit & 1) << (bit - 1)));
        let root = if self.random.below(2) == 0 { lifted + (1 << self.bits) } else { (2 << self.bits) - lifted };
        (root * root - rest) as f64 * self.scale() * self.scale()
    }

    /// A long leg, and a short one that puts the hypotenuse very near to a tie just above the long one.
    fn hypot_legs(&mut self) -> [f64; 2] {
        let long = self.significand() as f64;
        let gap = self.random.below(4) as f64 + 0.5;
        let scale = self.scale();
        [long * scale, (gap * (2.0 * long + gap)).sqrt() * scale]
    }
}

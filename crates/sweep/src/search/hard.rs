//! Inputs that are known to be hard, made afresh from what is known of each function.

use super::ties::inverse;
use lastbit_float::{Format, Random, pow2};
use lastbit_oracle::rug::float::Constant;
use lastbit_oracle::rug::{Float, Integer};

/// Whole numbers of a format's precision, at random.
struct Maker<'a> {
    format: Format,
    bits: u32,
    random: &'a mut Random,
}

/// The first two arguments of one, if there are any for this function.
pub(super) fn case(function: &str, format: Format, random: &mut Random) -> Option<[f64; 2]> {
    let (sign, maker) =
        (if random.below(2) == 0 { 1.0 } else { -1.0 }, &mut Maker { format, bits: format.precision() as u32, random });
    Some(match function {
        "sin" | "cos" | "tan" => [sign * maker.near_right_angle(), 0.0],
        "sinpi" | "cospi" | "tanpi" | "tgamma" | "lgamma" => [sign * maker.below_power(12).floor() / 2.0, 0.0],
        "pow" | "powr" | "pown" => maker.power(sign),
        "div" => maker.quotient(sign),
        // 1 / (2^p - j) is j^2 / 2^p of an ulp from a tie, for odd j.
        "recip" => [sign * (pow2(format.precision()) - maker.below_power(maker.bits / 2).floor()) * maker.scale(), 0.0],
        "sqrt" => [maker.square(), 0.0],
        "hypot" => maker.legs(),
        _ => return None,
    })
}

impl Maker<'_> {
    /// From 1 to 2^`bits`, with each binade as likely.
    fn below_power(&mut self, bits: u32) -> f64 {
        (1.0 + self.random.unit()) * pow2(self.random.below(bits.max(1).into()) as i32)
    }

    fn whole(&mut self) -> u128 {
        u128::from(self.random.bits() >> (64 - self.bits) | 1 << (self.bits - 1))
    }

    /// An even power of two that brings a whole number near 1.
    fn scale(&mut self) -> f64 {
        pow2(2 * (self.random.below(5) as i32 - 2 - self.bits as i32 / 2))
    }

    /// The denominators of a continued fraction give the multiples of one ulp that are nearest to a multiple of pi/2.
    fn near_right_angle(&mut self) -> f64 {
        let most = self.format.max_exponent() as u64;
        let most = if self.random.below(2) == 0 { most } else { most.min(40) };
        let binade = self.random.below(most) as i32;
        let (ulp, precision) = (binade + 1 - self.bits as i32, binade as u32 + 4 * self.bits + 16);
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
        let x = self.format.through(1.0 + side / self.below_power(nearness), Default::default());
        let share = 1.0 + 1.0 / 16.0 - 1.0 / self.below_power(4);
        [x, sign * share * f64::from(self.format.max_exponent() + 1) / Float::with_val(53, x).log2().to_f64()]
    }

    /// X 2^(p + 1) = M Y + r for a small r, so that X / Y is that near to the tie or the float M.
    fn quotient(&mut self, sign: f64) -> [f64; 2] {
        let (y, rest, mask) = (self.whole() | 1, self.random.below(16) as i128 - 8, (1 << (self.bits + 1)) - 1);
        let tie = (-rest as u128).wrapping_mul(inverse(y)) & mask;
        [sign * ((tie * y).wrapping_add_signed(rest) >> (self.bits + 1)) as f64 * self.scale(), y as f64 * self.scale()]
    }

    /// M^2 = X 2^k + r for a small r, by Hensel's lifting, so that the root of X is that near to the tie M.
    fn square(&mut self) -> f64 {
        let (rest, shift) =
            (8 * (self.random.below(512) as i128 - 256) + 1, self.bits + 1 + self.random.below(2) as u32);
        let lifted = (3..shift).fold(1, |root: i128, bit| root + (((root * root - rest) >> bit & 1) << (bit - 1)));
        let root = [lifted + (1 << self.bits), (2 << self.bits) - lifted][self.random.below(2) as usize];
        (root * root - rest) as f64 * self.scale() * self.scale()
    }

    /// A short leg that takes the long one to within a hair of a tie.
    fn legs(&mut self) -> [f64; 2] {
        let (long, gap, scale) = (self.whole() as f64, self.random.below(4) as f64 + 0.5, self.scale());
        [long * scale, (gap * (2.0 * long + gap)).sqrt() * scale]
    }
}

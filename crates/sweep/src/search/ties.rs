//! Inputs whose exact result is a tie, halfway between two floats, or very nearly one. Many of those are subnormal.
//!
//! Code that rounds twice, or multiplies by a reciprocal, is wrong at few other inputs.

use lastbit_float::{Format, MAX_ARGS, Random, pow2};

/// The arguments of a tie or near-tie for the named catalogue function, or None if none can be made for it. A formula,
/// for which `function` is None, gets the tie of a random arithmetic operation. `from` and `to` are the formats of the
/// arguments and the result.
pub(super) fn case(function: Option<&str>, from: Format, to: Format, random: &mut Random) -> Option<[f64; MAX_ARGS]> {
    let function = function.unwrap_or_else(|| ["div", "mul", "fma", "add", "convert"][random.below(5) as usize]);
    let mut maker = TieMaker { from, to, random };
    let [x, y, z] = match function {
        "convert" => maker.conversion(),
        "div" => maker.quotient(),
        "mul" | "fma" => maker.product(),
        "add" | "sub" => maker.sum(),
        "ldexp" => maker.scaling(),
        "pow" | "powr" | "pown" => maker.power(),
        "hypot" => maker.hypot_legs(),
        "sqrt" | "rsqrt" => return Some(maker.exact_root(2)),
        "cbrt" => maker.exact_root(3),
        _ => return None,
    };
    Some([x * maker.sign(), y, z])
}

/// `whole` times 2^`exponent`, for exponents beyond those of f64 too.
fn scaled(whole: f64, exponent: i32) -> f64 {
    let half = (exponent / 2).clamp(-1000, 1000);
    whole * pow2(half) * pow2((exponent - half).clamp(-1000, 1000))
}

/// The inverse of an odd number modulo 2^128. Each Newton step doubles the bits that are right.
pub(super) fn inverse(odd: u128) -> u128 {
    (0..7).fold(odd, |inverse: u128, _| inverse.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(inverse))))
}

struct TieMaker<'a> {
    /// The arguments' format.
    from: Format,
    /// The result's format.
    to: Format,
    random: &'a mut Random,
}

impl TieMaker<'_> {
    /// A whole number from `low` to `high`, both included.
    fn between(&mut self, low: i32, high: i32) -> i32 {
        low + self.random.below((high - low).max(0) as u64 + 1) as i32
    }

    fn sign(&mut self) -> f64 {
        if self.random.below(2) == 0 { 1.0 } else { -1.0 }
    }

    /// A random odd number of `bits` bits, or 1 if `bits` is less than 1.
    fn odd(&mut self, bits: i32) -> u64 {
        let bits = bits.clamp(1, 63);
        self.random.bits() >> (64 - bits) | 1 << (bits - 1) | 1
    }

    /// A tie is an odd number times a power of two. This chooses how many bits the odd number has, and the power's
    /// exponent. Half of the ties are subnormal.
    fn tie(&mut self) -> (i32, i32) {
        let precision = self.to.precision();
        let least = self.to.min_exponent() - precision;
        match self.random.below(8) {
            0..4 => (self.between(1, precision), least),
            4 => (precision + 1, self.to.max_exponent() - precision),
            5 => (precision + 1, self.between(least, self.to.max_exponent() - precision)),
            _ => (precision + 1, self.between(-3, 3) - precision),
        }
    }

    /// An odd number of `bits` bits, or its neighbour above or below in the arguments' format.
    fn nearly_odd(&mut self, bits: i32) -> f64 {
        // With all bits set, the tie rounds up into the next binade, or overflows.
        let odd = if self.random.below(8) == 0 { (1 << bits) - 1 } else { self.odd(bits) };
        odd as f64 + f64::from(self.between(-1, 1)) * pow2(bits - self.from.precision())
    }

    /// A value at or next to a tie of the result's format.
    fn conversion(&mut self) -> [f64; MAX_ARGS] {
        let (bits, exponent) = self.tie();
        [scaled(self.nearly_odd(bits), exponent), 1.0, 0.0]
    }

    /// A value and an exponent for `ldexp`, whose result is at or next to a tie.
    fn scaling(&mut self) -> [f64; MAX_ARGS] {
        let (bits, exponent) = self.tie();
        let shift = self.between(-4, self.from.max_exponent());
        [scaled(self.nearly_odd(bits), shift - bits), f64::from(exponent + bits - shift), 0.0]
    }

    /// A dividend and a divisor, where the dividend is the tie times the divisor. That product is exact if the divisor
    /// has few bits, and otherwise rounds so that the quotient is very near the tie.
    fn quotient(&mut self) -> [f64; MAX_ARGS] {
        let (bits, exponent) = self.tie();
        let precision = self.from.precision();
        let length = if self.random.below(4) == 0 { precision } else { precision - bits - self.between(0, 2) };
        let divisor = self.odd(length) as f64;
        let room = self.from.max_exponent() - length.max(1);
        let shift = if self.random.below(2) == 0 { self.between(1, room) } else { self.between(1, room.min(8)) };
        [scaled(self.odd(bits) as f64 * divisor, exponent + shift), scaled(divisor, shift), 0.0]
    }

    /// Two factors whose product is the tie, or has low bits within 3 of 100...0. The third argument is a tiny addend,
    /// which decides the rounding of an fma.
    fn product(&mut self) -> [f64; MAX_ARGS] {
        let (bits, mut exponent) = self.tie();
        let precision = self.from.precision();
        let (first, second) = if self.random.below(2) == 0 {
            let length = self.between(1, bits.min(precision));
            (self.odd(length), self.odd(bits + 1 - length))
        } else {
            let first = self.odd(bits - 1);
            let rest = i128::from(self.between(-3, 3));
            let ending = (1u128 << (precision - 1)).wrapping_add_signed(rest);
            exponent -= precision - 1;
            (first, (ending.wrapping_mul(inverse(first.into())) & ((1 << precision) - 1)) as u64)
        };
        let share = exponent / 2 + self.between(-2, 2);
        let addend = scaled(self.sign(), exponent - self.between(0, 2 * precision));
        [scaled(first as f64, share), scaled(second as f64, exponent - share), addend]
    }

    /// Two addends: a float, and about half its ulp.
    fn sum(&mut self) -> [f64; MAX_ARGS] {
        let (bits, exponent) = self.tie();
        let sign = self.sign();
        [scaled((self.odd(bits) - 1) as f64, exponent), sign * scaled(self.nearly_odd(1), exponent), 0.0]
    }

    /// A short odd base, to a small whole power.
    fn power(&mut self) -> [f64; MAX_ARGS] {
        let (bits, exponent) = self.tie();
        let power = self.between(2, 7);
        [scaled(self.odd((bits + power - 1) / power) as f64, exponent.div_euclid(power)), f64::from(power), 0.0]
    }

    /// A perfect square or cube. A root is never a tie, so its hard case is an exact result, which code that corrects
    /// an estimate may step past.
    fn exact_root(&mut self, degree: i32) -> [f64; MAX_ARGS] {
        let length = self.between(1, self.from.precision() / degree);
        let reach = self.from.max_exponent() / degree;
        let shift = if self.random.below(2) == 0 { 0 } else { self.between(-reach, reach) - length };
        [scaled(self.odd(length).pow(degree as u32) as f64, degree * shift), 0.0, 0.0]
    }

    /// With legs of s and s^2 or one less, the hypotenuse is within 1 / s^2 of a whole number and a half.
    fn hypot_legs(&mut self) -> [f64; MAX_ARGS] {
        let (bits, exponent) = self.tie();
        let short = (self.odd(bits - 1) as f64).sqrt().floor();
        [scaled(short * short - f64::from(self.between(0, 1)), exponent + 1), scaled(short, exponent + 1), 0.0]
    }
}

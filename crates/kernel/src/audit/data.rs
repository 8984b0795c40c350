//! Data from the whole range of the formats, made so that most of its sums are the same in every order.

use super::limits::{Contract, Limits, scaled};
use lastbit_float::Random;

/// The terms of a few rows of A, and of a few columns of B. Either may be given to either, unless there is no B.
pub(super) type Lines = [Vec<Vec<f64>>; 2];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signs {
    Mixed,
    /// Mixed, and a third of the values are zero.
    WithZeros,
    Positive,
    /// Every product is negative.
    Opposed,
    Negative,
    /// Every value of a matrix is the same power of two.
    Constant,
}

/// How large the products are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Size {
    Ordinary,
    /// Just normal.
    Tiny,
    /// Their sum is just finite.
    Huge,
    /// Anywhere between those.
    Any,
    Overflowing,
    Subnormal,
}

/// How large the first factor is, given the product.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Factor {
    /// Like the second.
    Even,
    Largest,
    Smallest,
    /// Each term has its own size.
    Scattered,
    Subnormal,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Data {
    /// Small integers in every term, times powers of two.
    Dense(Signs, Size, Factor),
    /// A large term, its negative, and the smallest term that the accumulator must keep beside them.
    Cancelling,
    /// Two wide products that differ in their last bits.
    NearlyEqual,
    /// A value that the output holds, and terms that bring it to a tie, or just to one side of one.
    Ties(Size),
    /// One product of two-bit factors, which no loss of precision can change.
    Short(Size, Factor),
    /// One product of wide or notable factors.
    Single(Size, Factor),
    /// One product that the accumulator holds, anywhere under the least number that the output does.
    Vanishing,
    /// Two wide terms from the output's top binade, whose sum is in the first binade past it.
    BarelyOverflowing,
    /// NaN and infinities, times 1, -1 and 0.
    NonFinite,
    /// Small integers in every term, but for whole rows, columns or matrices of zeros.
    ZeroLines,
    /// The same, where those zeros meet a NaN or an infinity.
    ZeroLinesByNonFinite,
}

impl Data {
    /// Whether its lines have all K terms.
    pub fn is_dense(self) -> bool {
        matches!(self, Data::Dense(..) | Data::ZeroLines | Data::ZeroLinesByNonFinite)
    }
}

/// Non-finite data takes this many turns to meet 0, 1 and -1.
pub(super) const PARTNERS: usize = 3;

/// Numbers that programs single out.
const NOTABLE: [f64; 20] = [
    1.0, 2.0, 3.0, 0.5, 0.25, 1.5, 10.0, 100.0, 127.0, 128.0, 255.0, 256.0, 1000.0, 32767.0, 65504.0, 1e6, 0.1, 0.01,
    1e-3, 1e-6,
];

/// Marks at most `capacity` of `k` terms: those at both ends, where heads and tails are peeled, and any others.
pub(super) fn chosen_terms(k: usize, capacity: usize, random: &mut Random) -> Vec<bool> {
    let mut chosen: Vec<bool> = (0..k).map(|term| k <= capacity || term.min(k - 1 - term) < capacity / 4).collect();
    (0..capacity.min(k) / 2).for_each(|_| chosen[random.below(k as u64) as usize] = true);
    chosen
}

pub(super) struct Generator<'a> {
    pub contract: Contract,
    pub random: &'a mut Random,
    pub k: usize,
    /// How many lines of each side to make.
    pub counts: [usize; 2],
    /// A sum has none: its second side is all ones.
    pub has_b: bool,
    pub skips_zeros: bool,
    /// Counts the draws of one sort of data, so that even a single line meets each variation.
    pub turn: usize,
}

impl Generator<'_> {
    fn between(&mut self, low: i32, high: i32) -> i32 {
        low + self.random.below((high - low).max(0) as u64 + 1) as i32
    }

    fn sign(&mut self) -> f64 {
        if self.random.below(2) == 0 { 1.0 } else { -1.0 }
    }

    /// A whole number of exactly `bits` bits. Often they are all ones, or all zeros but the first.
    fn whole(&mut self, bits: i32) -> f64 {
        let top = 1u64 << (bits - 1);
        (top | [0, top - 1, 1].get(self.random.below(8) as usize).copied().unwrap_or(self.random.below(top))) as f64
    }

    /// Exponents for two whole numbers of these widths, that add up to `total` if the inputs' range allows.
    fn split(&mut self, total: i32, widths: [i32; 2], factor: Factor) -> [i32; 2] {
        let Limits { least, min_exponent, max_exponent, .. } = self.contract.inputs;
        let [top, other_top] = widths.map(|bits| max_exponent + 1 - bits);
        if !self.has_b {
            return [if factor == Factor::Subnormal { least } else { total.clamp(least, top) }, 0];
        }
        let within = |exponent: i32| exponent.clamp(min_exponent, top);
        let (low, high) = (within(total - other_top), within(total - min_exponent));
        let first = match factor {
            Factor::Even => (total / 2).clamp(low, high),
            Factor::Largest => high,
            Factor::Smallest => low,
            Factor::Scattered => self.between(low, high),
            Factor::Subnormal => least,
        };
        [first, (total - first).clamp(min_exponent, other_top)]
    }

    /// The exponent of the lowest bit of a sum that has up to `bits` bits.
    fn exponent(&mut self, size: Size, bits: i32) -> i32 {
        let Limits { least, min_exponent, max_exponent, .. } = self.contract.results();
        let inputs = self.contract.inputs;
        let bottom = min_exponent.max(inputs.min_exponent * if self.has_b { 2 } else { 1 });
        let top = max_exponent + 1 - bits;
        match size {
            Size::Ordinary => top.min(0),
            Size::Tiny => bottom,
            Size::Huge => top,
            Size::Any => self.between(bottom, top),
            Size::Overflowing => top + self.between(3, 12),
            Size::Subnormal if self.turn == 0 => least,
            Size::Subnormal => self.between((least - bits).max(self.contract.sums.least), min_exponent - 1),
        }
    }

    fn lines(&mut self, mut line: impl FnMut(&mut Self, usize, usize) -> Vec<f64>) -> Lines {
        [0, 1].map(|side| (0..self.counts[side]).map(|place| line(self, side, place)).collect())
    }

    fn dense(&mut self, signs: Signs, size: Size, factor: Factor) -> Lines {
        let (k, capacity) = (self.k, 1usize << self.contract.sums.precision.min(24));
        let largest = if signs == Signs::Constant { 1 } else { ((capacity - 1) / k).isqrt().clamp(1, 15) };
        let chosen = chosen_terms(k, capacity - 1, self.random);
        let (width, terms) = (largest.ilog2() as i32 + 1, k.min(capacity - 1));
        // Mixed signs cancel, so the sum may be scaled up until the partial sums only just fit.
        let bits = (terms * largest * if self.has_b { largest } else { 1 }).ilog2() as i32 + 1;
        let spare = self.contract.sums.max_exponent - self.contract.results().max_exponent;
        let lift = if (signs, size) == (Signs::Mixed, Size::Huge) { spare.min(terms.ilog2() as i32 / 2) } else { 0 };
        let total = self.exponent(size, bits) + lift;
        let units: Vec<[f64; 2]> =
            (0..k).map(|_| self.split(total, [width; 2], factor).map(|exponent| scaled(1.0, exponent))).collect();
        self.lines(|this, side, _| {
            let value = |term: usize| {
                let sign = match signs {
                    _ if side == 0 && !chosen[term] => 0.0,
                    Signs::WithZeros if this.random.below(3) == 0 => 0.0,
                    Signs::Mixed | Signs::WithZeros => this.sign(),
                    Signs::Negative => -1.0,
                    Signs::Opposed if side == 0 => -1.0,
                    _ => 1.0,
                };
                sign * (1 + this.random.below(largest as u64)) as f64 * units[term][side]
            };
            (0..k).map(value).collect()
        })
    }

    fn cancelling(&mut self) -> Lines {
        let gap = self.contract.sums.precision - 1;
        self.lines(|this, side, place| {
            let (big, small) = (this.sign() * scaled(1.0, gap / 2), this.sign() * scaled(1.0, gap / 2 - gap));
            let mut terms = if side == 0 { vec![big, small, -big] } else { vec![1.0; 3] };
            terms.rotate_left((place + this.turn) % 3);
            terms
        })
    }

    fn nearly_equal(&mut self) -> Lines {
        let (inputs, sums) = (self.contract.inputs.precision, self.contract.sums.precision);
        let first = if self.turn.is_multiple_of(2) && self.has_b { inputs.min(sums / 2) } else { inputs.min(sums) };
        let widths = [first, (sums - first).clamp(1, inputs)];
        self.lines(|this, side, _| {
            let (whole, unit) = (this.whole(widths[side]), this.sign() * scaled(1.0, 1 - widths[side] / 2));
            vec![whole * unit, if side == 0 { 1.0 - whole } else { whole } * unit]
        })
    }

    fn ties(&mut self, size: Size) -> Lines {
        let (results, sums) = (self.contract.results(), self.contract.sums.precision);
        let high = match size {
            Size::Subnormal if self.turn.is_multiple_of(2) => {
                [results.min_exponent - 1, results.least - 1, results.least][self.turn / 2 % 3]
            }
            Size::Subnormal => self.between(results.least - 2, results.min_exponent),
            _ if self.turn.is_multiple_of(4) => results.max_exponent,
            _ if self.turn % 8 == 3 => results.min_exponent,
            _ => self.between(results.min_exponent, results.max_exponent),
        };
        let ulp = (high + 1 - results.precision).max(results.least);
        let width = (high + 1 - ulp).clamp(1, self.contract.inputs.precision);
        let last = (high + 1 - sums).max(self.contract.sums.least);
        // Where the accumulator is no wider than the output, a third term would make the order matter.
        let has_third = last < ulp - 1;
        let exponents = [(high + 1 - width, width), (ulp - 2, 2), (last, 1)]
            .map(|(total, width)| self.split(total, [width, 1], Factor::Even));
        self.lines(|this, side, _| {
            let sign = this.sign();
            let wholes = match side {
                0 => [
                    this.whole(width),
                    [2.0, -2.0, 2.0, 0.0, 1.0, 3.0, -1.0][this.random.below(7) as usize],
                    if has_third { f64::from(this.between(-1, 1)) } else { 0.0 },
                ],
                _ => [1.0; 3],
            };
            (0..3).map(|term| sign * scaled(wholes[term], exponents[term][side])).collect()
        })
    }

    fn short(&mut self, size: Size, factor: Factor) -> Lines {
        let total = self.exponent(size, 4).max(self.contract.results().least);
        let exponents = self.split(total, [2; 2], factor);
        self.lines(|this, side, _| vec![this.sign() * scaled(this.whole(2), exponents[side])])
    }

    fn single(&mut self, size: Size, factor: Factor) -> Lines {
        let Contract { inputs, sums, may_truncate, .. } = self.contract;
        // The widest product whose rounding is judged.
        let is_rounded = !may_truncate && size != Size::Subnormal;
        let room = if is_rounded { (2 * sums.precision).min(62) } else { sums.precision };
        let first = match factor == Factor::Subnormal {
            true => self.between(1, inputs.precision.min(room) - 1),
            false => inputs.precision.min(room),
        };
        let widths = [first, if self.has_b { (room - first).clamp(1, inputs.precision) } else { 1 }];
        let bits = widths[0] + widths[1] - i32::from(widths[1] == 1);
        let total = self.exponent(size, bits) - if size == Size::Ordinary { bits / 2 } else { 0 };
        let exponents = self.split(total, widths, factor);
        self.lines(|this, side, _| {
            let notable = NOTABLE.get(this.random.below(2 * NOTABLE.len() as u64) as usize);
            let wide = scaled(this.whole(widths[side]), exponents[side]);
            vec![this.sign() * notable.copied().filter(|_| size == Size::Ordinary).unwrap_or(wide)]
        })
    }

    fn non_finite(&mut self) -> Lines {
        const FIRST: [f64; 4] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1.0];
        let partner = [if self.skips_zeros { 1.0 } else { 0.0 }, 1.0, -1.0][self.turn % PARTNERS];
        // Any output may be the one that skips zeros, so with a zero none is given a finite factor.
        let choices = if self.turn.is_multiple_of(PARTNERS) { 3 } else { 4 };
        self.lines(|this, side, place| {
            let turn = place + this.turn / PARTNERS + this.turn % PARTNERS;
            match side {
                0 => vec![FIRST[turn % choices], [0.0, 1.0, f64::NEG_INFINITY, f64::INFINITY][this.turn / 12 % 4]],
                _ => vec![partner, 1.0],
            }
        })
    }

    fn vanishing(&mut self) -> Lines {
        let Contract { inputs, sums, .. } = self.contract;
        let lowest = sums.least.max(inputs.least * if self.has_b { 2 } else { 1 });
        let total = self.between(lowest, self.contract.results().least - 2);
        let exponents = if self.has_b { [total / 2, total - total / 2] } else { [total, 0] };
        self.lines(|this, side, _| {
            let width = this.between(1, inputs.precision.min(sums.precision / 2));
            vec![this.sign() * scaled(this.whole(width), exponents[side])]
        })
    }

    fn barely_overflowing(&mut self) -> Lines {
        let width = self.contract.inputs.precision.min(self.contract.sums.precision - 1);
        let exponents = self.split(self.contract.results().max_exponent + 1 - width, [width, 1], Factor::Even);
        self.lines(|this, side, _| {
            let (sign, width) = (this.sign(), if side == 0 { width } else { 1 });
            (0..2).map(|_| sign * scaled(this.whole(width), exponents[side])).collect()
        })
    }

    /// The even lines of one side are zero, then all of them, then the odd ones.
    fn zero_lines(&mut self, meets_non_finite: bool) -> Lines {
        let (mut lines, turn) = (self.dense(Signs::Mixed, Size::Ordinary, Factor::Even), self.turn);
        for (place, line) in lines[usize::from(self.has_b)].iter_mut().enumerate() {
            if turn % 3 == 1 || place % 2 == turn % 3 / 2 {
                line.fill(0.0);
            }
        }
        if meets_non_finite && self.has_b && !self.skips_zeros {
            for (place, line) in lines[0].iter_mut().enumerate() {
                line[self.random.below(self.k as u64) as usize] = [f64::NAN, f64::INFINITY][(place + turn) % 2];
            }
        }
        lines
    }

    /// Each value is one that the inputs may be narrowed to without loss.
    pub fn draw(&mut self, data: Data) -> Lines {
        let mut lines = match data {
            Data::Dense(signs, size, factor) => self.dense(signs, size, factor),
            Data::Cancelling => self.cancelling(),
            Data::NearlyEqual => self.nearly_equal(),
            Data::Ties(size) => self.ties(size),
            Data::Short(size, factor) => self.short(size, factor),
            Data::Single(size, factor) => self.single(size, factor),
            Data::Vanishing => self.vanishing(),
            Data::BarelyOverflowing => self.barely_overflowing(),
            Data::NonFinite => self.non_finite(),
            Data::ZeroLines => self.zero_lines(false),
            Data::ZeroLinesByNonFinite => self.zero_lines(true),
        };
        for (side, lines) in lines.iter_mut().enumerate() {
            for line in lines {
                line.truncate(self.k);
                let is_ones = side == 1 && !self.has_b;
                line.iter_mut().for_each(|value| *value = if is_ones { 1.0 } else { self.contract.inputs.fit(*value) });
            }
        }
        lines
    }
}

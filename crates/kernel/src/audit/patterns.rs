//! Data from the whole range of the formats, made so that most of its sums are the same in every order.
//!
//! A *line* is a row of A or a column of B. Each pattern makes a few lines of first factors, which hold its special
//! values, and a few of second factors.

use super::limits::{Contract, Limits, scaled};
use super::random_sign;
use lastbit_float::Random;

/// Something for the first factor of a product, and something for the second.
#[derive(Clone, Copy)]
pub(super) struct Pair<T> {
    pub first: T,
    pub second: T,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    First,
    Second,
}

impl<T> Pair<T> {
    fn both(value: T) -> Pair<T>
    where
        T: Copy,
    {
        Pair { first: value, second: value }
    }
}

impl<T> std::ops::Index<Side> for Pair<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::First => &self.first,
            Side::Second => &self.second,
        }
    }
}

/// The lines of first factors and of second factors. Either set may go to A and the other to B, unless there is no B.
pub(super) type Lines = Pair<Vec<Vec<f64>>>;

/// The signs of dense data.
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
    /// At the bottom of the normal range.
    Tiny,
    /// So large that their sum only just stays finite.
    Huge,
    /// Anywhere from `Tiny` to `Huge`.
    Any,
    Overflowing,
    Subnormal,
}

/// How a product's magnitude is divided between its factors. Each variant describes the first factor.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Factor {
    /// About as large as the second.
    Even,
    Largest,
    Smallest,
    /// Each term has its own size.
    Scattered,
    Subnormal,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pattern {
    /// Small integers in every term, times powers of two.
    Dense(Signs, Size, Factor),
    /// A large term, its negative, and the smallest term that the accumulator must keep beside them.
    Cancelling,
    /// Two wide products that differ in their last bits.
    NearlyEqual,
    /// A value that is exact in the output's format, plus terms that bring it to a rounding tie, or just beside one.
    Ties(Size),
    /// One product of two-bit factors, which no loss of precision can change.
    Short(Size, Factor),
    /// One product, of factors that have many significant bits or are from `NOTABLE`.
    Single(Size, Factor),
    /// One product within the accumulator's range, but below the output's smallest subnormal.
    Vanishing,
    /// Two wide terms from the output's top binade, whose sum is in the first binade past it.
    BarelyOverflowing,
    /// NaN and infinities, times 1, -1 and 0.
    NonFinite,
    /// Small integers in every term, but for whole rows, columns or matrices of zeros.
    ZeroLines,
    /// Like `ZeroLines`, with those zeros multiplied by a NaN or an infinity.
    ZeroLinesByNonFinite,
}

impl Pattern {
    /// Whether its lines have all K terms.
    pub fn is_dense(self) -> bool {
        matches!(self, Pattern::Dense(..) | Pattern::ZeroLines | Pattern::ZeroLinesByNonFinite)
    }
}

/// A NaN or an infinity is multiplied by 0, 1 and -1, in this many successive turns.
pub(super) const PARTNERS: usize = 3;

/// Numbers that code is likely to treat specially.
const NOTABLE: [f64; 20] = [
    1.0, 2.0, 3.0, 0.5, 0.25, 1.5, 10.0, 100.0, 127.0, 128.0, 255.0, 256.0, 1000.0, 32767.0, 65504.0, 1e6, 0.1, 0.01,
    1e-3, 1e-6,
];

/// Picks at most `capacity` of `k` terms to be nonzero: all if they fit. Otherwise it takes those at both ends, where
/// loops peel their heads and tails, and others at random.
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
    pub counts: Pair<usize>,
    /// A plain sum has no B, so its second factors are all 1.
    pub has_b: bool,
    pub skips_zeros: bool,
    /// How many times this pattern has been drawn. It selects the variation, so that even a single line meets them all.
    pub turn: usize,
}

impl Generator<'_> {
    fn between(&mut self, low: i32, high: i32) -> i32 {
        low + self.random.below((high - low).max(0) as u64 + 1) as i32
    }

    fn sign(&mut self) -> f64 {
        random_sign(self.random)
    }

    /// An integer of exactly `bits` bits. The edge cases 100..0, 111..1 and 100..1 each come one time in eight.
    fn integer(&mut self, bits: i32) -> f64 {
        let top = 1u64 << (bits - 1);
        (top | [0, top - 1, 1].get(self.random.below(8) as usize).copied().unwrap_or(self.random.below(top))) as f64
    }

    /// Splits the exponent `total` between two integer factors of these widths, as `factor` asks. The two exponents add
    /// up to `total` unless the inputs' range forbids it.
    fn split(&mut self, total: i32, widths: Pair<i32>, factor: Factor) -> Pair<i32> {
        let Limits { min_subnormal_exponent: least, min_exponent, max_exponent, .. } = self.contract.inputs;
        let [top, other_top] = [widths.first, widths.second].map(|bits| max_exponent + 1 - bits);
        if !self.has_b {
            return Pair {
                first: if factor == Factor::Subnormal { least } else { total.clamp(least, top) },
                second: 0,
            };
        }
        let within = |exponent: i32| exponent.clamp(min_exponent, top);
        let low = within(total - other_top);
        let high = within(total - min_exponent);
        let first = match factor {
            Factor::Even => (total / 2).clamp(low, high),
            Factor::Largest => high,
            Factor::Smallest => low,
            Factor::Scattered => self.between(low, high),
            Factor::Subnormal => least,
        };
        Pair { first, second: (total - first).clamp(min_exponent, other_top) }
    }

    /// The exponent to give the lowest bit of a sum of up to `bits` bits, so that the sum has this `size`.
    fn exponent(&mut self, size: Size, bits: i32) -> i32 {
        let Limits { min_subnormal_exponent: least, min_exponent, max_exponent, .. } = self.contract.results();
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
            Size::Subnormal => {
                self.between((least - bits).max(self.contract.sums.min_subnormal_exponent), min_exponent - 1)
            }
        }
    }

    /// Makes the lines of both sides, by calling `line` with each side and index.
    fn lines(&mut self, mut line: impl FnMut(&mut Self, Side, usize) -> Vec<f64>) -> Lines {
        let mut of_side = |side: Side| (0..self.counts[side]).map(|place| line(self, side, place)).collect();
        Pair { first: of_side(Side::First), second: of_side(Side::Second) }
    }

    fn dense(&mut self, signs: Signs, size: Size, factor: Factor) -> Lines {
        let k = self.k;
        // Each value is an integer from 1 to `largest`, which has `width` bits, times a power of two. With only `terms`
        // nonzero products, a sum has at most `bits` bits and stays under `capacity`, up to which the accumulator holds
        // every integer.
        let capacity = 1usize << self.contract.sums.precision.min(24);
        let largest = if signs == Signs::Constant { 1 } else { ((capacity - 1) / k).isqrt().clamp(1, 15) };
        let chosen = chosen_terms(k, capacity - 1, self.random);
        let width = largest.ilog2() as i32 + 1;
        let terms = k.min(capacity - 1);
        let bits = (terms * largest * if self.has_b { largest } else { 1 }).ilog2() as i32 + 1;
        // Mixed signs cancel, so the sum may be scaled up until the partial sums only just fit.
        let spare = self.contract.sums.max_exponent - self.contract.results().max_exponent;
        let lift = if (signs, size) == (Signs::Mixed, Size::Huge) { spare.min(terms.ilog2() as i32 / 2) } else { 0 };
        let total = self.exponent(size, bits) + lift;
        let unit = |Pair { first, second }| Pair { first: scaled(1.0, first), second: scaled(1.0, second) };
        let units: Vec<Pair<f64>> = (0..k).map(|_| unit(self.split(total, Pair::both(width), factor))).collect();
        self.lines(|this, side, _| {
            let value = |term: usize| {
                let sign = match signs {
                    _ if side == Side::First && !chosen[term] => 0.0,
                    Signs::WithZeros if this.random.below(3) == 0 => 0.0,
                    Signs::Mixed | Signs::WithZeros => this.sign(),
                    Signs::Negative => -1.0,
                    Signs::Opposed if side == Side::First => -1.0,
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
            let big = this.sign() * scaled(1.0, gap / 2);
            let small = this.sign() * scaled(1.0, gap / 2 - gap);
            let mut terms = if side == Side::First { vec![big, small, -big] } else { vec![1.0; 3] };
            terms.rotate_left((place + this.turn) % 3);
            terms
        })
    }

    /// Two terms, `x y` and `(1 - x) y` for integers x and y, scaled. They cancel to `y` unless a product is rounded.
    fn nearly_equal(&mut self) -> Lines {
        let inputs = self.contract.inputs.precision;
        let sums = self.contract.sums.precision;
        let first = if self.turn.is_multiple_of(2) && self.has_b { inputs.min(sums / 2) } else { inputs.min(sums) };
        let widths = Pair { first, second: (sums - first).clamp(1, inputs) };
        self.lines(|this, side, _| {
            let whole = this.integer(widths[side]);
            let unit = this.sign() * scaled(1.0, 1 - widths[side] / 2);
            vec![whole * unit, if side == Side::First { 1.0 - whole } else { whole } * unit]
        })
    }

    fn ties(&mut self, size: Size) -> Lines {
        let results = self.contract.results();
        let sums = self.contract.sums.precision;
        // The exponents of the result's highest bit (`high`), of its ulp in the output (`ulp`), and of the lowest bit
        // that the accumulator keeps (`last`). Some turns put `high` at the very ends of the range.
        let high = match size {
            Size::Subnormal if self.turn.is_multiple_of(2) => {
                [results.min_exponent - 1, results.min_subnormal_exponent - 1, results.min_subnormal_exponent]
                    [self.turn / 2 % 3]
            }
            Size::Subnormal => self.between(results.min_subnormal_exponent - 2, results.min_exponent),
            _ if self.turn.is_multiple_of(4) => results.max_exponent,
            _ if self.turn % 8 == 3 => results.min_exponent,
            _ => self.between(results.min_exponent, results.max_exponent),
        };
        let ulp = (high + 1 - results.precision).max(results.min_subnormal_exponent);
        let width = (high + 1 - ulp).clamp(1, self.contract.inputs.precision);
        let last = (high + 1 - sums).max(self.contract.sums.min_subnormal_exponent);
        // Where the accumulator is no wider than the output, a third term would make the order matter.
        let has_third = last < ulp - 1;
        // The value itself, some quarters of its ulp, and the least bit that the accumulator keeps beside it.
        let exponents = [(high + 1 - width, width), (ulp - 2, 2), (last, 1)]
            .map(|(total, width)| self.split(total, Pair { first: width, second: 1 }, Factor::Even));
        self.lines(|this, side, _| {
            let sign = this.sign();
            let wholes = match side {
                Side::First => [
                    this.integer(width),
                    [2.0, -2.0, 2.0, 0.0, 1.0, 3.0, -1.0][this.random.below(7) as usize],
                    if has_third { f64::from(this.between(-1, 1)) } else { 0.0 },
                ],
                Side::Second => [1.0; 3],
            };
            (0..3).map(|term| sign * scaled(wholes[term], exponents[term][side])).collect()
        })
    }

    fn short(&mut self, size: Size, factor: Factor) -> Lines {
        let total = self.exponent(size, 4).max(self.contract.results().min_subnormal_exponent);
        let exponents = self.split(total, Pair::both(2), factor);
        self.lines(|this, side, _| vec![this.sign() * scaled(this.integer(2), exponents[side])])
    }

    fn single(&mut self, size: Size, factor: Factor) -> Lines {
        let Contract { inputs, sums, may_truncate, .. } = self.contract;
        // `room` is the most bits that the product may have. It exceeds the accumulator's precision only where the
        // product's rounding can be judged.
        let is_rounded = !may_truncate && size != Size::Subnormal;
        let room = if is_rounded { (2 * sums.precision).min(62) } else { sums.precision };
        let first = if factor == Factor::Subnormal {
            self.between(1, inputs.precision.min(room) - 1)
        } else {
            inputs.precision.min(room)
        };
        let widths = Pair { first, second: if self.has_b { (room - first).clamp(1, inputs.precision) } else { 1 } };
        let bits = widths.first + widths.second - i32::from(widths.second == 1);
        let total = self.exponent(size, bits) - if size == Size::Ordinary { bits / 2 } else { 0 };
        let exponents = self.split(total, widths, factor);
        self.lines(|this, side, _| {
            let notable = NOTABLE.get(this.random.below(2 * NOTABLE.len() as u64) as usize);
            let wide = scaled(this.integer(widths[side]), exponents[side]);
            vec![this.sign() * notable.copied().filter(|_| size == Size::Ordinary).unwrap_or(wide)]
        })
    }

    fn non_finite(&mut self) -> Lines {
        const FIRST: [f64; 4] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1.0];
        let partner = [if self.skips_zeros { 1.0 } else { 0.0 }, 1.0, -1.0][self.turn % PARTNERS];
        // A kernel may skip zeros at only some outputs, so when the partner is zero, every line has a non-finite
        // factor.
        let choices = if self.turn.is_multiple_of(PARTNERS) { 3 } else { 4 };
        self.lines(|this, side, place| {
            let turn = place + this.turn / PARTNERS + this.turn % PARTNERS;
            match side {
                Side::First => {
                    vec![FIRST[turn % choices], [0.0, 1.0, f64::NEG_INFINITY, f64::INFINITY][this.turn / 12 % 4]]
                }
                Side::Second => vec![partner, 1.0],
            }
        })
    }

    fn vanishing(&mut self) -> Lines {
        let Contract { inputs, sums, .. } = self.contract;
        let lowest = sums.min_subnormal_exponent.max(inputs.min_subnormal_exponent * if self.has_b { 2 } else { 1 });
        let total = self.between(lowest, self.contract.results().min_subnormal_exponent - 2);
        let first = if self.has_b { total / 2 } else { total };
        let exponents = Pair { first, second: total - first };
        self.lines(|this, side, _| {
            let width = this.between(1, inputs.precision.min(sums.precision / 2));
            vec![this.sign() * scaled(this.integer(width), exponents[side])]
        })
    }

    fn barely_overflowing(&mut self) -> Lines {
        let width = self.contract.inputs.precision.min(self.contract.sums.precision - 1);
        let exponents = self.split(
            self.contract.results().max_exponent + 1 - width,
            Pair { first: width, second: 1 },
            Factor::Even,
        );
        self.lines(|this, side, _| {
            let sign = this.sign();
            let width = if side == Side::First { width } else { 1 };
            (0..2).map(|_| sign * scaled(this.integer(width), exponents[side])).collect()
        })
    }

    /// Dense data in which whole lines of one side are zero: the even lines, all lines or the odd lines, by turn.
    fn zero_lines(&mut self, meets_non_finite: bool) -> Lines {
        let mut lines = self.dense(Signs::Mixed, Size::Ordinary, Factor::Even);
        let turn = self.turn;
        let zeroed = if self.has_b { &mut lines.second } else { &mut lines.first };
        for (place, line) in zeroed.iter_mut().enumerate() {
            if turn % 3 == 1 || place % 2 == turn % 3 / 2 {
                line.fill(0.0);
            }
        }
        if meets_non_finite && self.has_b && !self.skips_zeros {
            for (place, line) in lines.first.iter_mut().enumerate() {
                line[self.random.below(self.k as u64) as usize] = [f64::NAN, f64::INFINITY][(place + turn) % 2];
            }
        }
        lines
    }

    /// Makes the lines for a pattern. Every value survives any declared narrowing of the inputs unchanged.
    pub fn draw(&mut self, pattern: Pattern) -> Lines {
        let mut lines = match pattern {
            Pattern::Dense(signs, size, factor) => self.dense(signs, size, factor),
            Pattern::Cancelling => self.cancelling(),
            Pattern::NearlyEqual => self.nearly_equal(),
            Pattern::Ties(size) => self.ties(size),
            Pattern::Short(size, factor) => self.short(size, factor),
            Pattern::Single(size, factor) => self.single(size, factor),
            Pattern::Vanishing => self.vanishing(),
            Pattern::BarelyOverflowing => self.barely_overflowing(),
            Pattern::NonFinite => self.non_finite(),
            Pattern::ZeroLines => self.zero_lines(false),
            Pattern::ZeroLinesByNonFinite => self.zero_lines(true),
        };
        for (side, lines) in [(Side::First, &mut lines.first), (Side::Second, &mut lines.second)] {
            for line in lines {
                line.truncate(self.k);
                let is_ones = side == Side::Second && !self.has_b;
                line.iter_mut()
                    .for_each(|value| *value = if is_ones { 1.0 } else { self.contract.inputs.truncate(*value) });
            }
        }
        lines
    }
}

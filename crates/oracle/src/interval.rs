//! Intervals of MPFR numbers whose ends may be open.
//!
//! An open end records which side of a number a value lies on, even when no affordable precision could separate them.
//! For example, tanh(2048) is in (1 - 2^-64, 1), and so is known to be below 1.

use lastbit_float::Real;
use rug::Float;
use rug::float::Round;
use rug::ops::NegAssign;
use std::cmp::Ordering;

/// One end of an interval.
#[derive(Debug)]
pub struct End {
    /// The number at this end.
    pub value: Float,
    /// Whether that value is itself excluded.
    pub open: bool,
}

/// A set of real numbers, or a single point, which may also be a signed zero, an infinity or NaN.
///
/// An open infinite end says that the number is finite but past MPFR's range.
#[derive(Clone, Debug)]
pub struct Interval {
    /// The lower end.
    pub low: End,
    /// The upper end.
    pub high: End,
}

/// What is known of a value: None when it might be anything, NaN included.
pub type Enclosure = Option<Interval>;

/// Cloning a `Float` drops the sign of a NaN, which copysign reads.
impl Clone for End {
    fn clone(&self) -> End {
        let copy = self.value.clone();
        End { value: if copy.is_nan() { copy.copysign(&self.value) } else { copy }, open: self.open }
    }
}

impl End {
    pub(crate) fn closed(value: Float) -> End {
        End { value, open: false }
    }

    fn rounded((value, ternary): (Float, Ordering), open: bool) -> End {
        End { value, open: open || ternary.is_ne() }
    }

    fn is_closed_zero(&self) -> bool {
        !self.open && self.value.is_zero()
    }

    /// How the numbers just inside this end compare with `other`. `inward` is Greater for a lower end.
    fn compare<T>(&self, other: &T, inward: Ordering) -> Option<Ordering>
    where
        Float: PartialOrd<T>,
    {
        self.value.partial_cmp(other).map(|order| if self.open { order.then(inward) } else { order })
    }

    /// The numbers just inside this end, rounded to odd. None for a closed zero.
    fn real(&self, is_low: bool) -> Option<Real> {
        // An exponent that is outside every format, for the numbers beside an open zero or an open infinity.
        const FAR: i64 = 1 << 40;
        let negative = self.value.is_sign_negative();
        let Some(exponent) = self.value.get_exp() else {
            let exponent = if self.value.is_zero() { -FAR } else { FAR };
            return self.open.then_some(Real { negative, significand: u64::MAX, exponent });
        };
        let significand = self.value.get_significand()?;
        let (top, rest) = significand.as_limbs().split_last()?;
        let top = *top;
        let exponent = i64::from(exponent) - 1;
        let inexact = rest.iter().any(|&limb| limb != 0);
        Some(match self.open && !inexact && negative == is_low {
            true if top == 1 << 63 => Real { negative, significand: u64::MAX, exponent: exponent - 1 },
            true => Real { negative, significand: (top - 1) | 1, exponent },
            false => Real { negative, significand: top | u64::from(inexact || self.open), exponent },
        })
    }
}

impl Interval {
    /// The numbers between two ends.
    pub(crate) fn new(mut low: End, mut high: End) -> Interval {
        // An open zero takes the sign of the numbers beside it, so that 1/x and atan2 see the right side.
        for (end, negative) in [(&mut low, false), (&mut high, true)] {
            if end.open && end.value.is_zero() && end.value.is_sign_negative() != negative {
                end.value.neg_assign();
            }
        }
        Interval { low, high }
    }

    pub(crate) fn point(value: Float) -> Interval {
        let high = End::closed(value);
        Interval { low: high.clone(), high }
    }

    /// Exactly `value`. A NaN keeps its sign.
    pub fn exactly(value: f64) -> Interval {
        let mut point = Float::with_val(53, value);
        if point.is_sign_negative() != value.is_sign_negative() {
            point.neg_assign();
        }
        Interval::point(point)
    }

    /// The closed interval between two numbers in either order.
    pub fn between(a: f64, b: f64) -> Interval {
        Interval::exactly(a).hull(Interval::exactly(b))
    }

    /// Encloses the exact value behind a rounded result of MPFR, given how the two compare.
    pub(crate) fn rounded((value, ternary): (Float, Ordering)) -> Interval {
        let mut interval = Interval::point(value);
        match ternary {
            Ordering::Equal => return interval,
            Ordering::Less => interval.high.value.next_up(),
            Ordering::Greater => interval.low.value.next_down(),
        }
        (interval.low.open, interval.high.open) = (true, true);
        Interval::new(interval.low, interval.high)
    }

    /// Its value, if it is a single point.
    pub fn as_point(&self) -> Option<&Float> {
        let (low, high) = (&self.low.value, &self.high.value);
        (low.is_nan() || (low == high && low.is_sign_negative() == high.is_sign_negative())).then_some(low)
    }

    /// Whether it is NaN.
    pub fn is_nan(&self) -> bool {
        self.low.value.is_nan()
    }

    /// Whether it holds real numbers, rather than NaN or an exact infinity.
    pub fn is_real(&self) -> bool {
        self.low.value.is_finite() || self.low.open
    }

    /// Whether it is zero, of either sign.
    pub fn is_zero(&self) -> bool {
        self.low.value.is_zero() && self.high.value.is_zero()
    }

    /// Whether every number in it is above `bound`.
    pub fn above<T>(&self, bound: &T) -> bool
    where
        Float: PartialOrd<T>,
    {
        self.low.compare(bound, Ordering::Greater) == Some(Ordering::Greater)
    }

    /// Whether every number in it is below `bound`.
    pub fn below<T>(&self, bound: &T) -> bool
    where
        Float: PartialOrd<T>,
    {
        self.high.compare(bound, Ordering::Less) == Some(Ordering::Less)
    }

    /// Whether the enclosed value is above `bound`. `None` if the interval has numbers on both sides of `bound`.
    pub fn exceeds<T>(&self, bound: &T) -> Option<bool>
    where
        Float: PartialOrd<T>,
    {
        if self.high.value <= *bound { Some(false) } else { self.above(bound).then_some(true) }
    }

    /// Its sign bit, if that is certain.
    pub fn is_negative(&self) -> Option<bool> {
        match self.as_point() {
            Some(point) => Some(point.is_sign_negative()),
            None if self.above(&0) => Some(false),
            None => self.below(&0).then_some(true),
        }
    }

    /// Its least and greatest numbers, in a form that rounds as they do. None for a closed zero.
    pub fn reals(&self) -> [Option<Real>; 2] {
        [self.low.real(true), self.high.real(false)]
    }

    /// Its low and high ends in f64, rounded outward.
    pub fn outer(&self) -> (f64, f64) {
        (self.low.value.to_f64_round(Round::Down), self.high.value.to_f64_round(Round::Up))
    }

    /// An upper bound on its magnitude; infinite for NaN.
    pub(crate) fn magnitude(&self) -> f64 {
        let (low, high) = self.outer();
        if self.is_nan() { f64::INFINITY } else { low.abs().max(high.abs()) }
    }

    /// An upper bound on its width.
    pub(crate) fn width(&self) -> Float {
        Float::with_val_round(53, &self.high.value - &self.low.value, Round::Up).0
    }

    /// The least interval that holds both. Neither may be NaN.
    pub(crate) fn hull(self, other: Interval) -> Interval {
        let outer = |a: End, b: End, outward: Ordering| {
            let order = a.value.total_cmp(&b.value);
            let open = a.open && b.open;
            let are_equal = a.value == b.value;
            let end = if order == outward { a } else { b };
            if are_equal { End { open, ..end } } else { end }
        };
        Interval::new(outer(self.low, other.low, Ordering::Less), outer(self.high, other.high, Ordering::Greater))
    }

    /// The intersection of two enclosures of the same real number.
    pub(crate) fn meet(self, other: Interval) -> Interval {
        let low = if self.low.value >= other.low.value { self.low } else { other.low };
        let high = if self.high.value <= other.high.value { self.high } else { other.high };
        Interval::new(low, high)
    }

    /// Its negation.
    pub fn negated(mut self) -> Interval {
        self.low.value.neg_assign();
        self.high.value.neg_assign();
        Interval { low: self.high, high: self.low }
    }

    /// Its magnitude.
    pub fn abs(self) -> Interval {
        match self.is_negative() {
            Some(true) => self.negated(),
            Some(false) => self,
            None => {
                let high = self.clone().negated().hull(self).high;
                Interval::new(End::closed(Float::new(53)), End { value: high.value.abs(), ..high })
            }
        }
    }

    /// Its product with 2^`exponent`.
    pub fn scaled(&self, exponent: i32) -> Interval {
        let factor = Interval::point(Float::with_val(1, 1) << exponent);
        let precision = self.low.value.prec().max(self.high.value.prec());
        self.mul(&factor, precision).expect("a power of two is finite and not zero")
    }

    /// The sum.
    pub fn add(&self, other: &Interval, precision: u32) -> Interval {
        let sum = |a: &End, b: &End, round: Round| Float::with_val_round(precision, &a.value + &b.value, round);
        match (self.is_real(), other.is_real()) {
            (false, true) => self.clone(),
            (true, false) => other.clone(),
            _ if self.as_point().is_some() && other.as_point().is_some() => {
                Interval::rounded(sum(&self.low, &other.low, Round::Nearest))
            }
            _ => {
                let end = |a: &End, b: &End, round: Round| End::rounded(sum(a, b, round), a.open || b.open);
                Interval::new(end(&self.low, &other.low, Round::Down), end(&self.high, &other.high, Round::Up))
            }
        }
    }

    /// The difference.
    pub fn sub(&self, other: &Interval, precision: u32) -> Interval {
        self.add(&other.clone().negated(), precision)
    }

    /// The product.
    pub fn mul(&self, other: &Interval, precision: u32) -> Enclosure {
        self.multiply_or_divide(other, false, precision)
    }

    /// The quotient.
    pub fn div(&self, other: &Interval, precision: u32) -> Enclosure {
        self.multiply_or_divide(other, true, precision)
    }

    fn multiply_or_divide(&self, other: &Interval, divide: bool, precision: u32) -> Enclosure {
        let apply = |a: &Float, b: &Float, round: Round| match divide {
            true => Float::with_val_round(precision, a / b, round),
            false => Float::with_val_round(precision, a * b, round),
        };
        let points = [self.as_point(), other.as_point()];
        if let [Some(a), Some(b)] = points {
            return Some(Interval::rounded(apply(a, b, Round::Nearest)));
        }
        if let Some(special) = points.into_iter().flatten().find(|point| !point.is_normal()) {
            // When one operand is zero, infinite or NaN, only the sign of the other matters.
            let stand_in = |sign: &Interval| match sign.as_point() {
                Some(point) => Some(point.clone()),
                None => sign.is_negative().map(|negative| Float::with_val(1, if negative { -1 } else { 1 })),
            };
            return match (stand_in(self), stand_in(other)) {
                (Some(a), Some(b)) => Some(Interval::rounded(apply(&a, &b, Round::Nearest))),
                _ if special.is_nan() => Some(Interval::point(special.clone())),
                _ => (special.is_zero() && !divide).then(|| Interval::between(-0.0, 0.0)),
            };
        }
        if divide {
            other.is_negative()?;
        }
        let end = |a: &End, b: &End, round: Round| {
            let open = (a.open || b.open) && !a.is_closed_zero() && !b.is_closed_zero();
            End::rounded(apply(&a.value, &b.value, round), open)
        };
        let span = |low: (&End, &End), high: (&End, &End)| {
            Interval::new(end(low.0, low.1, Round::Down), end(high.0, high.1, Round::Up))
        };
        // 1 if it has no negative number, -1 if it has no positive one, and 0 if it has both.
        let sign = |of: &Interval| match (of.low.value >= 0, of.high.value <= 0) {
            (true, _) => 1,
            (_, true) => -1,
            _ => 0,
        };
        let (a_low, a_high) = (&self.low, &self.high);
        let (b_low, b_high) = if divide { (&other.high, &other.low) } else { (&other.low, &other.high) };
        // The signs say which ends give the least and the greatest result.
        let result = match (sign(self), sign(other)) {
            (1, 1) => span((a_low, b_low), (a_high, b_high)),
            (1, -1) => span((a_high, b_low), (a_low, b_high)),
            (1, _) => span((a_high, b_low), (a_high, b_high)),
            (-1, 1) => span((a_low, b_high), (a_high, b_low)),
            (-1, -1) => span((a_high, b_high), (a_low, b_low)),
            (-1, _) => span((a_low, b_high), (a_low, b_low)),
            (_, 1) => span((a_low, b_high), (a_high, b_high)),
            (_, -1) => span((a_high, b_low), (a_low, b_low)),
            _ => span((a_low, b_high), (a_low, b_low)).hull(span((a_high, b_low), (a_high, b_high))),
        };
        (!result.low.value.is_nan() && !result.high.value.is_nan()).then_some(result)
    }
}

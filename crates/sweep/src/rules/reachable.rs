//! A set of results that a computation can give: a range of numbers, and any of the infinities and NaN.

use lastbit_float::Format;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ReachableSet {
    /// The least and the greatest finite result.
    pub numbers: Option<[f64; 2]>,
    pub negative_infinity: bool,
    pub positive_infinity: bool,
    pub nan: bool,
}

impl ReachableSet {
    pub const NONE: ReachableSet =
        ReachableSet { numbers: None, negative_infinity: false, positive_infinity: false, nan: false };

    pub fn of(value: f64) -> ReachableSet {
        ReachableSet {
            numbers: value.is_finite().then_some([value; 2]),
            negative_infinity: value == f64::NEG_INFINITY,
            positive_infinity: value == f64::INFINITY,
            nan: value.is_nan(),
        }
    }

    /// The values from `low` to `high`. Those past the format's largest value become infinities.
    pub fn within(format: Format, [low, high]: [f64; 2]) -> ReachableSet {
        let max = format.max_finite();
        ReachableSet {
            numbers: (low <= high && low <= max && high >= -max).then(|| [low.max(-max), high.min(max)]),
            negative_infinity: low < -max,
            positive_infinity: high > max,
            nan: false,
        }
    }

    pub fn union(self, other: ReachableSet) -> ReachableSet {
        ReachableSet {
            numbers: self.numbers.into_iter().chain(other.numbers).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]),
            negative_infinity: self.negative_infinity || other.negative_infinity,
            positive_infinity: self.positive_infinity || other.positive_infinity,
            nan: self.nan || other.nan,
        }
    }

    pub fn negated(self) -> ReachableSet {
        ReachableSet {
            numbers: self.numbers.map(|[low, high]| [-high, -low]),
            negative_infinity: self.positive_infinity,
            positive_infinity: self.negative_infinity,
            nan: self.nan,
        }
    }

    /// Extends the finite range to the format's largest value toward each infinity in the set, since a continuous
    /// function passes through the numbers between.
    pub fn up_to_its_infinities(self, format: Format) -> ReachableSet {
        let max = format.max_finite();
        let extended = |[low, high]: [f64; 2]| {
            [if self.negative_infinity { -max } else { low }, if self.positive_infinity { max } else { high }]
        };
        ReachableSet { numbers: self.numbers.map(extended), ..self }
    }

    pub fn has_non_finite(self) -> bool {
        self.nan || self.negative_infinity || self.positive_infinity
    }

    /// The values at which to try an operation, to learn all that it can give: the ends of the range, any infinity or
    /// NaN, and any zero in the range, where a pole or a flush may be.
    pub fn points(self) -> impl Iterator<Item = f64> {
        let of_range = |[low, high]: [f64; 2]| {
            [(low, true), (high, low < high), (-0.0, low < 0.0 && high >= 0.0), (0.0, low <= 0.0 && high > 0.0)]
        };
        let others = [
            (f64::NEG_INFINITY, self.negative_infinity),
            (f64::INFINITY, self.positive_infinity),
            (f64::NAN, self.nan),
        ];
        self.numbers.into_iter().flat_map(of_range).chain(others).filter_map(|(point, is_in)| is_in.then_some(point))
    }

    pub fn contains(self, result: f64) -> bool {
        match result {
            _ if result.is_nan() => self.nan,
            f64::NEG_INFINITY => self.negative_infinity,
            f64::INFINITY => self.positive_infinity,
            _ => self.numbers.is_some_and(|[low, high]| (low..=high).contains(&result)),
        }
    }
}

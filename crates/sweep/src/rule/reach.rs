//! The results that a computation can reach: a range of numbers, and any of the infinities and NaN.

use lastbit_float::Format;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    /// The least and the greatest finite result.
    pub numbers: Option<[f64; 2]>,
    /// The negative one, then the positive.
    pub infinities: [bool; 2],
    pub nan: bool,
}

impl Reach {
    pub const NONE: Reach = Reach { numbers: None, infinities: [false; 2], nan: false };

    pub fn of(value: f64) -> Reach {
        Reach {
            numbers: value.is_finite().then_some([value; 2]),
            infinities: [value == f64::NEG_INFINITY, value == f64::INFINITY],
            nan: value.is_nan(),
        }
    }

    /// The values from `low` to `high`. Those past the format's largest overflow.
    pub fn within(format: Format, [low, high]: [f64; 2]) -> Reach {
        let max = format.max_finite();
        Reach {
            numbers: (low <= high && low <= max && high >= -max).then(|| [low.max(-max), high.min(max)]),
            infinities: [low < -max, high > max],
            nan: false,
        }
    }

    pub fn union(self, other: Reach) -> Reach {
        Reach {
            numbers: self.numbers.into_iter().chain(other.numbers).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]),
            infinities: [0, 1].map(|side| self.infinities[side] || other.infinities[side]),
            nan: self.nan || other.nan,
        }
    }

    pub fn negated(self) -> Reach {
        let [negative, positive] = self.infinities;
        Reach { numbers: self.numbers.map(|[low, high]| [-high, -low]), infinities: [positive, negative], ..self }
    }

    /// With every number on the way to each of its infinities, as a continuous function passes through them.
    pub fn up_to_its_infinities(self, format: Format) -> Reach {
        let ([negative, positive], max) = (self.infinities, format.max_finite());
        let extended = |[low, high]: [f64; 2]| [if negative { -max } else { low }, if positive { max } else { high }];
        Reach { numbers: self.numbers.map(extended), ..self }
    }

    pub fn has_non_finite(self) -> bool {
        self.nan || self.infinities.contains(&true)
    }

    /// The operands that decide what an operation can reach. Between its ends, a range matters only at zero, where a
    /// pole or a flush may be.
    pub fn points(self) -> impl Iterator<Item = f64> {
        let of_range = |[low, high]: [f64; 2]| {
            [(low, true), (high, low < high), (-0.0, low < 0.0 && high >= 0.0), (0.0, low <= 0.0 && high > 0.0)]
        };
        let others =
            [(f64::NEG_INFINITY, self.infinities[0]), (f64::INFINITY, self.infinities[1]), (f64::NAN, self.nan)];
        self.numbers.into_iter().flat_map(of_range).chain(others).filter_map(|(point, is_in)| is_in.then_some(point))
    }

    pub fn contains(self, result: f64) -> bool {
        match result {
            _ if result.is_nan() => self.nan,
            _ if result.is_infinite() => self.infinities[usize::from(result > 0.0)],
            _ => self.numbers.is_some_and(|[low, high]| (low..=high).contains(&result)),
        }
    }
}

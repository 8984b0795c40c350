//! Turning figures into places along an axis.

/// A figure this large stands for any larger one, and is drawn at the end of the axis.
pub(super) const INFINITE: f64 = 1e308;

pub(super) struct Scale {
    /// The values at its ends, or their base-10 logarithms.
    ends: [f64; 2],
    is_logarithmic: bool,
    places: [f64; 2],
}

/// The decimal `digits` times 10^`exponent`, in its shortest form.
pub(super) fn decimal(digits: i64, exponent: i32) -> (f64, String) {
    let value: f64 = format!("{digits}e{exponent}").parse().unwrap_or(0.0);
    (value, label(value))
}

pub(super) fn label(value: f64) -> String {
    if value == 0.0 || (1e-3..1e5).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}

impl Scale {
    /// From zero.
    pub fn linear(top: f64, places: [f64; 2]) -> Scale {
        Scale { ends: [0.0, top], is_logarithmic: false, places }
    }

    pub fn logarithmic(ends: [f64; 2], places: [f64; 2]) -> Scale {
        let [low, high] = ends.map(|end| end.clamp(1e-300, INFINITE).log10());
        Scale { ends: [low, high.max(low + 0.01)], is_logarithmic: true, places }
    }

    /// What lies beyond an end is put at that end.
    pub fn at(&self, value: f64) -> f64 {
        let ([low, high], [from, to]) = (self.ends, self.places);
        let value = if self.is_logarithmic { value.max(0.0).log10() } else { value };
        from + (to - from) * ((value - low) / (high - low)).clamp(0.0, 1.0)
    }

    /// A few round values, with their places.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let [low, high] = self.ends.map(|end| if self.is_logarithmic { 10f64.powf(end) } else { end });
        let (decades, exponents) = (self.ends[1] - self.ends[0], self.ends[0].floor() as i32..=self.ends[1] as i32);
        let values: Vec<(f64, String)> = match self.is_logarithmic {
            true if decades > 2.5 => {
                let step = (decades / 7.0).ceil() as i32;
                exponents.filter(|exponent| exponent % step == 0).map(|exponent| decimal(1, exponent)).collect()
            }
            true if decades > 0.9 => {
                exponents.flat_map(|exponent| [1, 2, 5].map(|digit| decimal(digit, exponent))).collect()
            }
            _ => {
                let exponent = ((high - low) / 7.0).log10().floor() as i32;
                let unit = decimal(1, exponent).0;
                let step = [1, 2, 5].into_iter().find(|&step| (high - low) / (step as f64 * unit) <= 7.0).unwrap_or(10);
                let first = (low / (step as f64 * unit)) as i64;
                (first..first.saturating_add(9)).map(|index| decimal(index.saturating_mul(step), exponent)).collect()
            }
        };
        let inside = values.into_iter().filter(|(value, _)| (low * 0.9999..=high * 1.0001).contains(value));
        inside.map(|(value, label)| (self.at(value), label)).collect()
    }
}

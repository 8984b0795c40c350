//! From measurements to the limit that is published.

use crate::{Measurement, Promise};
use lastbit_oracle::Function;

/// A search may miss the worst input, so a limit allows this many hundredths more than it found above half an ULP.
pub const HEADROOM: u32 = 20;
/// The error of correct rounding to nearest. Headroom on this part would admit code that rounds wrongly.
const HALF: f64 = 0.5;
/// The last digit of a limit below 1.
const RESOLUTION: f64 = 0.001;

/// Maxima within this factor of each other show no growth, among searches whose lengths span a factor of eight.
const LEVEL: f64 = 1.5;

/// The operations that clause 5 of IEEE 754-2019 requires to be correctly rounded.
const REQUIRED: [&str; 20] = [
    "add",
    "sub",
    "mul",
    "div",
    "recip",
    "sqrt",
    "fma",
    "convert",
    "remainder",
    "roundeven",
    "round",
    "trunc",
    "floor",
    "ceil",
    "rint",
    "ldexp",
    "logb",
    "fabs",
    "copysign",
    "nextafter",
];

fn with_headroom(ulp: f64) -> f64 {
    let share = f64::from(HEADROOM) / 100.0;
    if ulp > HALF { ulp + share * (ulp - HALF) } else { (ulp + share * ulp).min(HALF) }
}

impl Promise {
    fn is_required_by_ieee(&self) -> bool {
        let function = self.format.parse().and_then(|format| Function::new(&self.function, format, Default::default()));
        function.is_ok_and(|function| function.catalogued().is_some_and(|name| REQUIRED.contains(&name)))
    }

    /// The least limit that these measurements allow, and whether it has headroom. `round_up` shortens a figure.
    pub fn least_limit(&self, measured: &[Measurement], round_up: impl Fn(f64) -> f64) -> (String, bool) {
        let is_nearest = self.terms.starts_with("nearest");
        // A stored witness may show a misrounding that the latest search missed.
        let rounds_correctly =
            |one: &Measurement| one.misrounded == 0 && one.max_ulp <= if is_nearest { HALF } else { 1.0 };
        if measured.iter().all(rounds_correctly) {
            if measured.iter().all(|one| one.exhaustive) || self.is_required_by_ieee() {
                return ("cr".into(), false);
            } else if !is_nearest {
                // Any limit in ULP would admit rounding the other way.
                return ("0 steps".into(), false);
            }
        }
        let bound = |one: &Measurement| if one.exhaustive { one.max_ulp } else { with_headroom(one.max_ulp) };
        let limit = round_up(measured.iter().map(bound).fold(0.0, f64::max));
        (limit.to_string(), limit != HALF && measured.iter().any(|one| !one.exhaustive))
    }
}

/// Whether the largest ULP errors of independent searches, each about as long as all before it, have stopped climbing.
///
/// Two maxima agree if they differ by less than half of the room under the limit. The largest has settled if three
/// searches agree on it; or, as with a lone bad input, if it has stood through four more that found much the same as
/// each other. An error with no bound does neither: its maximum grows with the inputs tried, and is never met twice.
pub fn has_settled(maxima: &[f64], limit: Option<&str>) -> bool {
    let largest = maxima.iter().copied().fold(0.0, f64::max);
    let stated = match limit.map(str::parse::<f64>) {
        // The largest ULP error says nothing of how near another sort of limit is.
        Some(Err(_)) => return true,
        Some(Ok(limit)) => limit,
        None => 0.0,
    };
    let tolerance = ((with_headroom(largest).max(stated) - largest) / 2.0).max(RESOLUTION);
    let agrees = |ulp: &&f64| largest - **ulp <= tolerance;
    let later: Vec<&f64> = maxima.iter().skip_while(|ulp| !agrees(ulp)).skip(1).collect();
    let lesser = || later.iter().filter(|ulp| !agrees(ulp)).map(|&&ulp| ulp.max(HALF));
    let is_level = lesser().all(|ulp| lesser().all(|other| ulp <= LEVEL * other));
    maxima.iter().filter(agrees).count() >= 3 || (later.len() >= 4 && is_level)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_maximum_settles_when_searches_agree_or_it_stands() {
        assert!(has_settled(&[3.0, 3.3, 3.4, 3.45, 3.5], None));
        assert!(has_settled(&[1.0, 90.0, 1.0, 1.0, 1.0, 1.0], None));
        assert!(!has_settled(&[1.0, 1.0, 1.0, 90.0, 1.0], None));
        assert!(!has_settled(&[4.0, 1.0, 750.0, 64.0, 10.0, 14.0, 170.0], None));
        let doubling = [10.0, 12.0, 25.0, 60.0, 95.0, 210.0, 400.0];
        assert!(!has_settled(&doubling, None) && !has_settled(&doubling, Some("500")));
        assert!(has_settled(&doubling, Some("1e6")));
        // Near half an ULP, it is the excess that climbs.
        assert!(!has_settled(&[0.501, 0.502, 0.505, 0.51, 0.52], None));
    }
}

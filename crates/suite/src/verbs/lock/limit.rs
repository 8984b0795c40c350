//! From measurements to the limit that is published.

use crate::published::{CORRECTLY_ROUNDED, LimitForm, Measurement, Promise};
use lastbit_schema::text::round_up;

/// The margin on a searched maximum, since a search may miss the worst input. It applies to the part of the error above
/// half an ULP: a maximum of 3 gives 3 + 20% of 2.5 = 3.5.
const HEADROOM_PERCENT: u32 = 20;
/// The error of correct rounding to nearest. Headroom on this part would admit code that rounds wrongly.
const HALF_ULP: f64 = 0.5;
/// How many significant digits a chosen limit has.
const LIMIT_DIGITS: usize = 3;
/// One unit in the last digit of a limit such as 0.501. Maxima this close always agree.
const RESOLUTION: f64 = 0.001;

/// A maximum has settled once this many searches agree on it.
const AGREEING_SEARCHES: usize = 3;
/// A maximum may also settle once this many later searches have not exceeded it.
const LATER_SEARCHES: usize = 4;
/// Among searches whose lengths span a factor of eight, maxima within this factor of each other show no growth.
const NO_GROWTH_FACTOR: f64 = 1.5;

/// The operations that clause 5 of IEEE 754-2019 requires to be correctly rounded.
const REQUIRED_BY_IEEE: &str = "add sub mul div recip sqrt fma convert remainder roundeven round trunc floor ceil rint \
                                ldexp logb fabs copysign nextafter";

/// A limit that `lock` has chosen.
pub(super) struct ChosenLimit {
    pub limit: String,
    /// The margin that was added to a searched maximum, as the lock stores it: `20%`.
    pub headroom: Option<String>,
}

/// A searched maximum plus its margin. A maximum of at most half an ULP is never raised above half an ULP.
fn with_headroom(ulp: f64) -> f64 {
    let share = f64::from(HEADROOM_PERCENT) / 100.0;
    if ulp > HALF_ULP { ulp + share * (ulp - HALF_ULP) } else { (ulp + share * ulp).min(HALF_ULP) }
}

fn is_required_by_ieee(promise: &Promise) -> bool {
    let is_listed = |name: &str| REQUIRED_BY_IEEE.split(' ').any(|required| required == name);
    promise.parsed_function().is_ok_and(|function| function.catalogued().is_some_and(is_listed))
}

/// The tightest limit that these measurements support.
pub(super) fn tightest_limit(promise: &Promise, measured: &[Measurement]) -> ChosenLimit {
    let is_exhaustive = measured.iter().all(|one| one.exhaustive);
    let rounding_error = if promise.rounds_to_nearest() { HALF_ULP } else { 1.0 };
    // The maximum matters too, since a stored witness may show a misrounding that the latest search missed.
    if measured.iter().all(|one| one.misrounded == 0 && one.max_ulp <= rounding_error) {
        if is_exhaustive || is_required_by_ieee(promise) {
            return ChosenLimit { limit: CORRECTLY_ROUNDED.into(), headroom: None };
        } else if !promise.rounds_to_nearest() {
            // Any limit in ULP would admit rounding the other way.
            return ChosenLimit { limit: "0 steps".into(), headroom: None };
        }
    }
    let bound = |one: &Measurement| if one.exhaustive { one.max_ulp } else { with_headroom(one.max_ulp) };
    let limit = round_up(measured.iter().map(bound).fold(0.0, f64::max), LIMIT_DIGITS);
    let has_headroom = !is_exhaustive && limit != HALF_ULP;
    ChosenLimit { limit: limit.to_string(), headroom: has_headroom.then(|| format!("{HEADROOM_PERCENT}%")) }
}

/// Whether the largest ULP errors of independent searches, each about as long as all before it, have stopped climbing.
/// `limit` is the one that will be published, unless that is to be chosen from them.
///
/// Two maxima agree if they differ by at most half the gap between the largest and the limit. The largest has settled
/// if three searches agree on it. It has also settled if four later searches did not exceed it and found much the same
/// as each other, as happens with a lone bad input. An unbounded error does neither: its maximum grows with the number
/// of inputs tried, and is never found twice.
pub(super) fn has_settled(maxima: &[f64], limit: Option<&str>) -> bool {
    let largest = maxima.iter().copied().fold(0.0, f64::max);
    let stated = match limit.map(LimitForm::of) {
        None => 0.0,
        Some(LimitForm::Ulp(limit)) => limit,
        // For a limit that is not a plain number of ULP, the largest ULP error does not show how much room is left.
        Some(LimitForm::CorrectlyRounded | LimitForm::Other) => return true,
    };
    let room = with_headroom(largest).max(stated) - largest;
    let agrees = |ulp: &f64| largest - ulp <= (room / 2.0).max(RESOLUTION);
    // `later`: the maxima after the first one that agrees with the largest.
    // `lesser`: the later maxima that fall short of the largest, each taken as at least half an ULP.
    let later: Vec<f64> = maxima.iter().copied().skip_while(|ulp| !agrees(ulp)).skip(1).collect();
    let lesser = || later.iter().filter(|ulp| !agrees(ulp)).map(|ulp| ulp.max(HALF_ULP));
    let shows_no_growth = lesser().all(|ulp| lesser().all(|other| ulp <= NO_GROWTH_FACTOR * other));
    maxima.iter().filter(|ulp| agrees(ulp)).count() >= AGREEING_SEARCHES
        || (later.len() >= LATER_SEARCHES && shows_no_growth)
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

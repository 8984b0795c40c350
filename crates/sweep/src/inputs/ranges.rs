//! Reading a range such as `-1..0.5` into the codes of the values in it.

use super::axis::Span;
use super::value::{ParsedValue, read_value};
use lastbit_error::{Error, Result};
use lastbit_float::{Format, Real, Type};
use std::cmp::Ordering;

/// The codes of the integers from `low` to `high`. In two's complement, the negative ones are a span of their own.
pub(super) fn integer_spans(low: i64, high: i64) -> Vec<Span> {
    let sides = [(low.max(0), high.min(i32::MAX.into())), (low.max(i32::MIN.into()), high.min(-1))];
    sides
        .into_iter()
        .filter(|(low, high)| low <= high)
        .map(|(low, high)| Span { first: low as u32 as u64, last: high as u32 as u64 })
        .collect()
}

/// Orders numbers exactly, however they were written. The two zeros are equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    /// -2 and 2 for the infinities, -1 and 1 for other numbers of each sign, and 0 for zero.
    tier: i8,
    /// The exponent and the significand, with the number's sign.
    size: i128,
}

/// The key that orders a value exactly, or None for NaN.
fn sort_key(value: ParsedValue, kind: Type) -> Option<SortKey> {
    let value = match value {
        ParsedValue::Number(real) => {
            let sign = if real.negative { -1 } else { 1 };
            let size = (i128::from(real.exponent) << 64) + i128::from(real.significand);
            return Some(SortKey { tier: sign, size: i128::from(sign) * size });
        }
        ParsedValue::Bits(bits) => kind.value(bits),
        ParsedValue::Special(value) => value,
    };
    match Real::new(value) {
        Some(real) => sort_key(ParsedValue::Number(real), kind),
        None => value.partial_cmp(&0.0).map(|side| SortKey { tier: 2 * side as i8, size: 0 }),
    }
}

/// Reads `LO..HI`, which includes both ends. `max_integer` is the largest magnitude of an integer argument.
pub(super) fn read_range(text: &str, kind: Type, max_integer: u32) -> Result<Vec<Span>> {
    let (low, high) = text
        .split_once("..")
        .filter(|(_, high)| !high.starts_with('.'))
        .ok_or_else(|| Error::usage("write it as LO..HI, such as -1..0.5"))?;
    let (low, high) = (read_value(low, kind)?, read_value(high, kind)?);
    let (Some(from), Some(to)) = (sort_key(low, kind), sort_key(high, kind)) else {
        return Err(Error::usage("NaN cannot be an end; with no range, NaNs are swept too"));
    };
    if from > to {
        return Err(Error::usage("it is empty; put the lower end first"));
    }
    let Some(format) = kind.format() else {
        let [low, high] =
            [low, high].map(|end| if let ParsedValue::Bits(bits) = end { i64::from(bits as i32) } else { 0 });
        return match low.abs().max(high.abs()) <= i64::from(max_integer) {
            true => Ok(integer_spans(low, high)),
            false => Err(Error::usage(format!("this function's integer is limited to ±{max_integer}"))),
        };
    };
    let spans = float_spans(format, from, to);
    if spans.is_empty() {
        Err(Error::usage(format!("it is empty: no {format} value lies in it; widen it")))
    } else {
        Ok(spans)
    }
}

/// The codes of the format's values from `from` to `to`: a span for each sign that has any.
fn float_spans(format: Format, from: SortKey, to: SortKey) -> Vec<Span> {
    let mut spans = Vec::new();
    for negative in [false, true].into_iter().filter(|&negative| !negative || format.is_signed()) {
        let sign = if negative { format.sign_code() } else { 0 };
        let first = sign + u64::from(negative && !format.has_negative_zero());
        let end = sign + format.max_code() + u64::from(format.has_infinity()) + 1;
        // Bisects for the first code, going away from zero, that is past `bound`, or with `at_it` also equal to it.
        let search = |bound: SortKey, at_it: bool| {
            let (mut low, mut high) = (first, end);
            while low < high {
                let middle = low + (high - low) / 2;
                let side = sort_key(ParsedValue::Bits(format.bits(middle)), Type::Float(format)).cmp(&Some(bound));
                let is_past =
                    side == (if negative { Ordering::Less } else { Ordering::Greater }) || (at_it && side.is_eq());
                (low, high) = if is_past { (low, middle) } else { (middle + 1, high) };
            }
            low
        };
        let (inner, outer) = if negative { (to, from) } else { (from, to) };
        let (start, stop) = (search(inner, true), search(outer, false));
        spans.extend((start < stop).then(|| Span { first: start, last: stop - 1 }));
    }
    spans
}

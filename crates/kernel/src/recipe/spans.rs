//! Evenly spaced indexes as text: `7`, `0..15`, `3..27/8`, `9..0`. Both ends are included.

use lastbit_error::{Error, Result};

/// The longest span at the start of `indexes`: its first index, its step, and how many more it has.
fn longest(mut indexes: impl Iterator<Item = usize>) -> (isize, isize, usize) {
    let first = indexes.next().unwrap_or(0) as isize;
    let mut indexes = indexes.map(|index| index as isize).peekable();
    let step = indexes.peek().map_or(0, |second| second - first);
    let more = indexes.zip(1..).take_while(|&(index, place)| index == first + place * step).count();
    if more < 2 && step != 1 { (first, 1, 0) } else { (first, step, more) }
}

/// Writes the longest span at the start of `indexes`, and gives how many it holds.
pub(crate) fn write_span(indexes: impl Iterator<Item = usize>, text: &mut String) -> usize {
    let (first, step, more) = longest(indexes);
    text.push_str(&first.to_string());
    text.extend((more > 0).then(|| format!("..{}", first + more as isize * step)));
    text.extend((step.abs() != 1).then(|| format!("/{}", step.abs())));
    more + 1
}

/// Indexes in order, as the first, the last and the step of each span.
pub(crate) fn spans(mut indexes: &[usize]) -> impl Iterator<Item = [usize; 3]> {
    std::iter::from_fn(move || {
        let (_, step, more) = longest(indexes.iter().copied());
        indexes.split_off(..more + 1).map(|span| [span[0], span[more], step as usize])
    })
}

pub(crate) fn write_list(mut indexes: &[usize]) -> String {
    let mut text = String::new();
    while !indexes.is_empty() {
        text.extend((!text.is_empty()).then_some(", "));
        indexes = &indexes[write_span(indexes.iter().copied(), &mut text)..];
    }
    text
}

/// The indexes in one span, each of which must be under `count`.
pub(crate) fn parse_span(text: &str, count: usize) -> Result<impl Iterator<Item = usize>> {
    let (ends, step) = text.split_once('/').unwrap_or((text, "1"));
    let (first, last) = ends.split_once("..").unwrap_or((ends, ends));
    let [Ok(first), Ok(last), Ok(step @ 1..)] = [first, last, step].map(|number| number.trim().parse::<usize>()) else {
        return Err(Error::usage(format!("`{text}` is not an index, FIRST..LAST or FIRST..LAST/STEP")));
    };
    if first.max(last) >= count {
        return Err(Error::usage(format!("`{text}` goes past the last index, {}", count - 1)));
    } else if !first.abs_diff(last).is_multiple_of(step) {
        return Err(Error::usage(format!("in `{text}`, steps of {step} do not reach the end")));
    }
    Ok((0..=first.abs_diff(last) / step)
        .map(move |place| if first <= last { first + place * step } else { first - place * step }))
}

/// The indexes in a list of spans, in order and once each.
pub(crate) fn parse_list(text: &str, count: usize) -> Result<Vec<usize>> {
    let mut is_listed = vec![false; count];
    let mut end = 0;
    for span in text.split(',') {
        parse_span(span.trim(), count)?.for_each(|index| (is_listed[index], end) = (true, end.max(index + 1)));
    }
    Ok((0..end).filter(|&index| is_listed[index]).collect())
}

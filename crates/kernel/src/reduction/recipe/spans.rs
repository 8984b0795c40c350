//! Evenly spaced indexes as text: `7`, `0..15`, `3..27/8`, `9..0`. Both ends are included.

use lastbit_error::{Error, Result};

/// Evenly spaced indexes. Both ends are included.
pub(crate) struct Span {
    pub first: usize,
    pub last: usize,
    /// The distance between neighbours, whichever way they run.
    pub step: usize,
    count: usize,
}

/// The longest span at the start of `indexes`. A span of only two must be consecutive and ascending, such as `3..4`.
fn longest(mut indexes: impl Iterator<Item = usize>) -> Span {
    let first = indexes.next().unwrap_or(0);
    let mut offsets = indexes.map(|index| index as isize - first as isize).peekable();
    let step = offsets.peek().copied().unwrap_or(0);
    let more = offsets.zip(1..).take_while(|&(offset, place)| offset == place * step).count();
    if more < 2 && step != 1 {
        return Span { first, last: first, step: 1, count: 1 };
    }
    Span { first, last: first.wrapping_add_signed(more as isize * step), step: step.unsigned_abs(), count: more + 1 }
}

/// Writes the longest span at the start of `indexes`, and returns how many it holds.
pub(crate) fn write_span(indexes: impl Iterator<Item = usize>, text: &mut String) -> usize {
    let Span { first, last, step, count } = longest(indexes);
    text.push_str(&first.to_string());
    text.extend((count > 1).then(|| format!("..{last}")));
    text.extend((step != 1).then(|| format!("/{step}")));
    count
}

/// Sorted indexes, as spans.
pub(crate) fn spans(mut indexes: &[usize]) -> impl Iterator<Item = Span> {
    std::iter::from_fn(move || {
        let span = longest(indexes.iter().copied());
        indexes.split_off(..span.count).map(|_| span)
    })
}

/// Indexes as spans with commas between.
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
        return Err(Error::input(format!("`{text}` is not an index, FIRST..LAST or FIRST..LAST/STEP")));
    };
    if first.max(last) >= count {
        return Err(Error::input(format!("`{text}` goes past the last index, {}", count - 1)));
    } else if !first.abs_diff(last).is_multiple_of(step) {
        return Err(Error::input(format!("in `{text}`, steps of {step} do not reach the end")));
    }
    Ok((0..=first.abs_diff(last) / step)
        .map(move |place| if first <= last { first + place * step } else { first - place * step }))
}

/// The indexes in a list of spans, in order and once each.
pub(crate) fn parse_list(text: &str, count: usize) -> Result<Vec<usize>> {
    let mut is_listed = vec![false; count];
    let mut end = 0;
    for span in text.split(',') {
        for index in parse_span(span.trim(), count)? {
            is_listed[index] = true;
            end = end.max(index + 1);
        }
    }
    Ok((0..end).filter(|&index| is_listed[index]).collect())
}

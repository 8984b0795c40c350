//! Arrays in brackets, as NumPy, torch, JSON and C write them.

use super::number::Number;
use super::uncompared::Spot;
use super::{Sink, lines, not_a_number, quoted};
use crate::tensor::MAX_DIMENSIONS;
use lastbit_error::{Error, Result};

const OPENERS: [char; 2] = ['[', '{'];
const CLOSERS: [char; 2] = [']', '}'];
/// What NumPy and torch print after an array, of how it is stored and not of what it holds.
const STORAGE_KEYWORDS: [&str; 4] = ["dtype=", "device=", "grad_fn=", "requires_grad="];

fn is_separator(c: char) -> bool {
    c == ',' || c.is_whitespace()
}

fn is_boundary(c: char) -> bool {
    is_separator(c) || OPENERS.contains(&c) || CLOSERS.contains(&c)
}

/// Where the first bracket is that holds numbers, unlike those of `Output [mV]`, `a[2] = ` or `Size([2, 3])`.
fn start(text: &str) -> Option<usize> {
    text.match_indices(OPENERS).map(|(at, _)| at).take(1000).find(|&at| {
        let (before, inside) = (text[..at].trim_end_matches([' ', '(']), text[at..].trim_start_matches(is_boundary));
        let is_numeric = |word: &str| {
            word.trim_start_matches(['-', '.']).starts_with(|c: char| c.is_ascii_digit())
                || Number::read(word, '.').is_some()
        };
        // A brace may open a JSON object, whose first word is a key.
        let words = inside.split(CLOSERS).next().unwrap_or("").split(is_boundary).filter(|word| !word.is_empty());
        let has_numbers = words.take(if text[at..].starts_with('[') { 100 } else { 1 }).any(is_numeric);
        let is_subscript = text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == ']');
        let is_shape = ["Size", "shape", "shape:", "shape=", "shape ="].iter().any(|word| before.ends_with(word));
        !is_subscript && !is_shape && has_numbers
    })
}

/// Whether the numbers are in brackets. A title may have brackets too, but a table does not end with them.
pub(super) fn is_nested(text: &str) -> bool {
    start(text).is_some_and(|start| {
        let after = text.rfind(CLOSERS).filter(|&end| end > start).map(|end| &text[end..]);
        after.is_none_or(|after| {
            !lines(after)
                .skip(1)
                .any(|(_, line)| line.split([' ', ',', ';', '\t']).any(|word| Number::read(word, '.').is_some()))
        })
    })
}

/// Gives the shape. Several arrays in a row make one more dimension.
pub(super) fn parse(text: &str, sink: &mut Sink) -> Result<Vec<usize>> {
    let start = start(text).unwrap_or(0);
    let at_line =
        |rest: &str, cause: Error| cause.about(format!("line {}", lines(&text[..text.len() - rest.len()]).count()));
    let is_bare_number = |(_, line): &(usize, &str)| {
        line.split(is_separator).find(|word| !word.is_empty()).is_some_and(|word| Number::read(word, '.').is_some())
    };
    if let Some((number, _)) = lines(&text[..start]).find(is_bare_number) {
        return Err(Error::input(format!(
            "line {number}: there are numbers before the array; keep one tensor in each file"
        )));
    }
    let before = text[..start].trim_end_matches(' ');
    let callee = |call: &'_ str| call.trim_end_matches(|c: char| c.is_alphanumeric() || c == '.' || c == '_').len();
    let before_call = before.strip_suffix('(').map_or(before, |call| &call[..callee(call)]);
    if before_call.trim_end_matches([' ', '(']).ends_with(['-', '*', '/']) && !before_call.trim_end().ends_with("*/") {
        return Err(at_line(
            &text[start..],
            Error::input("there is an operator before the array; write out its values"),
        ));
    }
    // In a JSON object, the members before the array's own are data.
    let object = text[..start].find('{').filter(|&brace| text[brace + 1..].trim_start().starts_with(['"', '\'']));
    let (titles, members) = text[..start].split_at(object.unwrap_or(start));
    lines(titles).try_for_each(|(number, title)| sink.uncompared.title(number, title, Vec::new()))?;
    if let Some((members, _)) = members.rsplit_once(',') {
        let members: String = members.split_whitespace().collect();
        sink.uncompared.cell(lines(titles).count(), Spot::Before(0), members.trim_start_matches('{'))?;
    }
    // For each depth: how many items the open bracket has so far, and how many each must have.
    let (mut items, mut sizes, mut leaf_depth) = (vec![0usize], vec![None; MAX_DIMENSIONS + 1], None);
    let mut rest = &text[start..];
    while let Some(next) = rest.chars().next() {
        let (depth, mut length) = (items.len() - 1, 1);
        let ragged = || at_line(rest, Error::input("the rows differ in length or depth"));
        if OPENERS.contains(&next) {
            if depth + 1 >= MAX_DIMENSIONS {
                return Err(at_line(rest, Error::input(format!("it is nested {MAX_DIMENSIONS} deep or more"))));
            }
            items[depth] += 1;
            items.push(0);
        } else if depth == 0 {
            break;
        } else if CLOSERS.contains(&next) {
            let count = items.pop().unwrap_or(0);
            (*sizes[depth].get_or_insert(count) == count && count > 0).then_some(()).ok_or_else(ragged)?;
        } else {
            length = rest.find(is_boundary).unwrap_or(rest.len());
            let number = Number::read(&rest[..length], '.')
                .ok_or_else(|| at_line(rest, Error::input(not_a_number(&rest[..length]))))?;
            (*leaf_depth.get_or_insert(depth) == depth).then_some(()).ok_or_else(ragged)?;
            sink.push(number).map_err(|cause| at_line(rest, cause))?;
            items[depth] += 1;
        }
        rest = rest[length..].trim_start();
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
        if rest.starts_with(',') {
            return Err(at_line(rest, Error::input(not_a_number(""))));
        }
    }
    if items.len() > 1 {
        return Err(Error::input("it is truncated: a bracket is never closed"));
    }
    // What follows may only be the rest of a call such as `tensor(..., device='cuda:0')`.
    let calls = text[..start].matches('(').count().saturating_sub(text[..start].matches(')').count());
    let trailer = if calls > 0 {
        rest.rsplit_once(')').filter(|(within, _)| !within.contains(OPENERS)).map_or(rest, |(_, after)| after)
    } else {
        rest
    };
    if !trailer.trim_matches(|c: char| c.is_whitespace() || matches!(c, ';' | '}' | '`' | '\x1a')).is_empty() {
        return Err(at_line(
            trailer.trim_start(),
            Error::input(format!("{} follows the array; keep one tensor in each file", quoted(trailer))),
        ));
    }
    let line = lines(&text[..text.len() - rest.len()]).count();
    let arguments = rest[..rest.len() - trailer.len()].split(|c: char| is_separator(c) || c == '(' || c == ')');
    arguments
        .filter(|word| !word.is_empty() && !STORAGE_KEYWORDS.iter().any(|keyword| word.starts_with(keyword)))
        .try_for_each(|word| sink.uncompared.cell(line, Spot::After(0), word))?;
    Ok(Some(items[0]).filter(|&arrays| arrays > 1).into_iter().chain(sizes.into_iter().flatten()).collect())
}

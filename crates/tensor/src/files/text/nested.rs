//! Reading arrays in brackets, as NumPy, torch, JSON and C write them.

use super::line::{not_a_number, numbered_lines, quoted};
use super::number::Number;
use super::sink::Sink;
use super::uncompared::Location;
use lastbit_array::MAX_DIMENSIONS;
use lastbit_error::{Error, Result};

const OPENERS: [char; 2] = ['[', '{'];
const CLOSERS: [char; 2] = [']', '}'];
/// What NumPy and torch print after an array to say how it is stored. These may differ between the sides.
const STORAGE_KEYWORDS: [&str; 4] = ["dtype=", "device=", "grad_fn=", "requires_grad="];

fn is_separator(c: char) -> bool {
    c == ',' || c.is_whitespace()
}

fn ends_token(c: char) -> bool {
    is_separator(c) || OPENERS.contains(&c) || CLOSERS.contains(&c)
}

fn is_number(word: &str) -> bool {
    Number::read(word, '.').is_some()
}

/// The offset of the first bracket that opens an array. Those in `Output [mV]`, `a[2] = ` and `Size([2, 3])` do not.
fn array_start(text: &str) -> Option<usize> {
    text.match_indices(OPENERS).map(|(at, _)| at).take(1000).find(|&at| {
        let (before, from_bracket) = text.split_at(at);
        let is_subscript = before.ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == ']');
        let introduction = before.trim_end_matches([' ', '(']);
        let is_shape = ["Size", "shape", "shape:", "shape=", "shape ="].iter().any(|word| introduction.ends_with(word));
        let innermost = from_bracket.trim_start_matches(ends_token).split(CLOSERS).next().unwrap_or("");
        let words = innermost.split(ends_token).filter(|word| !word.is_empty());
        // A brace may open a JSON object, whose first word is a key. So after a brace, the first word must be a number.
        let words_to_try = if from_bracket.starts_with('[') { 100 } else { 1 };
        let is_numeric = |word: &str| {
            word.trim_start_matches(['-', '.']).starts_with(|c: char| c.is_ascii_digit()) || is_number(word)
        };
        !is_subscript && !is_shape && words.take(words_to_try).any(is_numeric)
    })
}

/// Whether the numbers are in brackets. A table's title may have brackets too, but then lines of numbers follow them.
pub(super) fn is_nested(text: &str) -> bool {
    let Some(start) = array_start(text) else { return false };
    let Some(end) = text.rfind(CLOSERS).filter(|&end| end > start) else { return true };
    let mut later_lines = numbered_lines(&text[end..]).skip(1);
    !later_lines.any(|(_, line)| line.split([' ', ',', ';', '\t']).any(is_number))
}

/// The number of the line on which `rest`, a suffix of `text`, starts.
fn line_of(text: &str, rest: &str) -> usize {
    numbered_lines(&text[..text.len() - rest.len()]).count()
}

fn at_line(text: &str, rest: &str, cause: Error) -> Error {
    cause.about(format!("line {}", line_of(text, rest)))
}

/// Reads the array into `sink`, and gives its shape. Several arrays in a row make one more dimension.
pub(super) fn parse(text: &str, sink: &mut Sink) -> Result<Vec<usize>> {
    let (prefix, mut rest) = text.split_at(array_start(text).unwrap_or(0));
    read_prefix(prefix, sink)?;
    let shape = read_brackets(text, &mut rest, sink)?;
    let is_inside_call = prefix.matches('(').count() > prefix.matches(')').count();
    read_suffix(text, rest, is_inside_call, sink)?;
    Ok(shape)
}

/// Records what comes before the array, and refuses anything there that would change its meaning.
fn read_prefix(prefix: &str, sink: &mut Sink) -> Result<()> {
    let starts_with_number = |line: &str| line.split(is_separator).find(|word| !word.is_empty()).is_some_and(is_number);
    if let Some((number, _)) = numbered_lines(prefix).find(|(_, line)| starts_with_number(line)) {
        let cause = "there are numbers before the array; keep one tensor in each file";
        return Err(Error::input(cause).about(format!("line {number}")));
    }
    // As in `-[1, 2]` or `1e-3 * np.array([1, 2])`.
    let before = prefix.trim_end_matches(' ');
    let is_in_name = |c: char| c.is_alphanumeric() || c == '.' || c == '_';
    let before_call = before.strip_suffix('(').map_or(before, |call| call.trim_end_matches(is_in_name));
    if before_call.trim_end_matches([' ', '(']).ends_with(['-', '*', '/']) && !before_call.trim_end().ends_with("*/") {
        return Err(at_line(prefix, "", Error::input("there is an operator before the array; write out its values")));
    }
    // In a JSON object, the members that come before the array's own key are data, not titles.
    let object = prefix.find('{').filter(|&brace| prefix[brace + 1..].trim_start().starts_with(['"', '\'']));
    let (titles, members) = prefix.split_at(object.unwrap_or(prefix.len()));
    numbered_lines(titles).try_for_each(|(number, title)| sink.uncompared.add_title(number, title, Vec::new()))?;
    if let Some((earlier_members, _)) = members.rsplit_once(',') {
        let compact: String = earlier_members.split_whitespace().collect();
        sink.uncompared.add_words(line_of(titles, ""), Location::AboveRow(0), compact.trim_start_matches('{'))?;
    }
    Ok(())
}

/// Takes the arrays off the front of `rest`, a suffix of `text`, and gives their shape.
fn read_brackets(text: &str, rest: &mut &str, sink: &mut Sink) -> Result<Vec<usize>> {
    // How many items each open bracket has so far. The first count is of the outermost arrays.
    let mut item_counts = vec![0usize];
    // How many items a bracket at each depth must have, once one has closed there.
    let mut sizes = vec![None; MAX_DIMENSIONS + 1];
    let mut depth_of_numbers = None;
    while let Some(next) = rest.chars().next() {
        let here = |cause: Error| at_line(text, rest, cause);
        let ragged = || here(Error::input("the rows differ in length or depth"));
        let depth = item_counts.len() - 1;
        let mut token_length = 1;
        if OPENERS.contains(&next) {
            if depth + 1 >= MAX_DIMENSIONS {
                return Err(here(Error::input(format!("it is nested {MAX_DIMENSIONS} deep or more"))));
            }
            item_counts[depth] += 1;
            item_counts.push(0);
        } else if depth == 0 {
            break;
        } else if CLOSERS.contains(&next) {
            let count = item_counts.pop().unwrap_or(0);
            if *sizes[depth].get_or_insert(count) != count || count == 0 {
                return Err(ragged());
            }
        } else {
            token_length = rest.find(ends_token).unwrap_or(rest.len());
            let token = &rest[..token_length];
            let number = Number::read(token, '.').ok_or_else(|| here(not_a_number(token)))?;
            if *depth_of_numbers.get_or_insert(depth) != depth {
                return Err(ragged());
            }
            sink.push(number).map_err(here)?;
            item_counts[depth] += 1;
        }
        let after = rest[token_length..].trim_start();
        *rest = after.strip_prefix(',').unwrap_or(after).trim_start();
        if rest.starts_with(',') {
            return Err(at_line(text, rest, not_a_number("")));
        }
    }
    let [arrays] = item_counts[..] else { return Err(Error::input("it is truncated: a bracket is never closed")) };
    Ok((arrays > 1).then_some(arrays).into_iter().chain(sizes.into_iter().flatten()).collect())
}

/// Refuses anything after the array but closing punctuation and the rest of an enclosing call, as in
/// `tensor([1.0], device='cuda:0')`. The call's arguments are recorded, except for the [`STORAGE_KEYWORDS`].
fn read_suffix(text: &str, suffix: &str, is_inside_call: bool, sink: &mut Sink) -> Result<()> {
    let end_of_call = suffix.rsplit_once(')').filter(|(arguments, _)| is_inside_call && !arguments.contains(OPENERS));
    let (arguments, trailer) = end_of_call.unwrap_or(("", suffix));
    if !trailer.chars().all(|c| c.is_whitespace() || matches!(c, ';' | '}' | '`' | '\x1a')) {
        let cause = Error::input(format!("{} follows the array; keep one tensor in each file", quoted(trailer)));
        return Err(at_line(text, trailer.trim_start(), cause));
    }
    let line = line_of(text, suffix);
    (arguments.split(|c: char| is_separator(c) || c == '(' || c == ')'))
        .filter(|word| !word.is_empty() && !STORAGE_KEYWORDS.iter().any(|keyword| word.starts_with(keyword)))
        .try_for_each(|word| sink.uncompared.add_words(line, Location::AfterRow(0), word))
}

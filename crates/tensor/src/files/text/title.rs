//! Comparing the lines above two texts' numbers.
//!
//! Plain words may differ there. Numbers, outcomes, the values of settings, units and the order of the columns may not.
//! A *title* is any such line, and a *header* is a title that names the columns.

use super::vocabulary::{digit_suffix, has_number, has_outcome, have_different_units, words};
use std::collections::HashSet;

/// A line above the numbers.
pub(super) struct Title {
    pub line: usize,
    pub text: String,
    /// The title's cell above each column. Empty if its cells do not line up with the columns.
    pub names: Vec<String>,
}

/// All the titles of one text.
#[derive(Clone, Copy)]
pub(super) struct Titles<'a> {
    pub lines: &'a [Title],
    /// Whether the separator is a character such as a comma, or there is just one column. If so, a title with one cell
    /// for each column really is a table row. With spaces, it may be a sentence that happens to have that many words.
    pub is_delimited: bool,
}

/// Part of a text, for a message.
#[derive(Clone, Copy)]
pub(super) struct Excerpt<'a> {
    pub line: usize,
    pub text: &'a str,
}

/// What each of two texts has where they differ. One of them may have nothing there.
pub(super) struct Difference<'a> {
    pub first: Option<Excerpt<'a>>,
    pub second: Option<Excerpt<'a>>,
}

impl<'a> Difference<'a> {
    fn between(first: Option<&'a Title>, second: Option<&'a Title>) -> Difference<'a> {
        let excerpt = |title: &'a Title| Excerpt { line: title.line, text: &title.text };
        Difference { first: first.map(excerpt), second: second.map(excerpt) }
    }
}

/// A line such as `status: ok` or `units = mm`.
#[derive(PartialEq)]
struct Setting<'a> {
    name: String,
    value: Vec<&'a str>,
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort();
    items
}

/// `mass` of `mass [kg]` or `mass (kg)`.
fn without_unit(name: &str) -> &str {
    name.split(['[', '(']).next().unwrap_or(name)
}

/// `kg` of `mass [kg]` or `mass (kg)`.
fn bracketed_unit(name: &str) -> Option<&str> {
    name.split_once(['[', '(']).map(|(_, unit)| unit.trim_end_matches([']', ')']))
}

impl Title {
    fn is_header(&self) -> bool {
        match &self.names[..] {
            // Above a single column, anything longer than a name and its unit is only a title.
            [name] => !has_number(name) && words(without_unit(name)).count() == 1,
            names => names.iter().filter(|name| !name.is_empty()).count() > 1,
        }
    }

    fn lowercase_names(&self) -> impl Iterator<Item = String> {
        self.names.iter().map(|name| name.to_lowercase())
    }

    fn setting(&self) -> Option<Setting<'_>> {
        let (name, value) = self.text.split_once([':', '='])?;
        let value: Vec<&str> = words(value).collect();
        (!value.is_empty()).then(|| Setting { name: name.trim().to_lowercase(), value })
    }

    /// Whether its numbers are just the array's shape, as in `float c[2][3] =` or `2 x 3 matrix`.
    fn states_shape(&self, shape: &[usize]) -> bool {
        let sizes = words(&self.text).filter(|word| has_number(word)).flat_map(|word| word.split(['x', '×']));
        // A lone number could equal a list's length by chance, so it must be in brackets.
        (shape.len() > 1 || self.text.contains('['))
            && sizes.map(|size| size.parse().ok()).eq(shape.iter().copied().map(Some))
    }

    /// Whether two headers put the same name over different columns, or give a column different units.
    fn contradicts(&self, other: &Title) -> bool {
        let stem = |name: &str| without_unit(name).trim().to_lowercase();
        let other_stems: HashSet<String> = other.names.iter().map(|name| stem(name)).collect();
        self.names.iter().zip(&other.names).any(|(name, other_name)| {
            let is_same_name = stem(name) == stem(other_name);
            let is_moved = !name.is_empty() && !is_same_name && other_stems.contains(&stem(name));
            let units = bracketed_unit(name).zip(bracketed_unit(other_name));
            is_moved
                || have_different_units(name, other_name)
                || (is_same_name && units.is_some_and(|(unit, other_unit)| unit != other_unit))
        })
    }
}

/// The headers that both texts have, ignoring the order and case of their names. `first[i]` matches `second[i]`.
struct CommonHeaders<'a> {
    first: Vec<&'a Title>,
    second: Vec<&'a Title>,
}

impl<'a> CommonHeaders<'a> {
    fn of(first: &'a [Title], second: &'a [Title]) -> CommonHeaders<'a> {
        let with_sorted_names = |titles: &'a [Title]| {
            titles.iter().filter(|title| title.is_header()).map(|title| (sorted(title.lowercase_names()), title))
        };
        let mut unmatched: Vec<_> = with_sorted_names(second).collect();
        let mut common = CommonHeaders { first: Vec::new(), second: Vec::new() };
        for (names, header) in with_sorted_names(first) {
            if let Some(found) = unmatched.iter().position(|(other_names, _)| *other_names == names) {
                let (_, other_header) = unmatched.remove(found);
                common.first.push(header);
                common.second.push(other_header);
            }
        }
        common
    }
}

/// For each column of the second text, the index of the first text's column with the same names. `None` if the columns
/// are in the same order already, or cannot be matched by name.
pub(super) fn column_order(first: &[Title], second: &[Title]) -> Option<Vec<usize>> {
    /// Columns are matched by their names in any case. Ties go by the exact names, and then from left to right.
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    struct SortKey<'a> {
        lowercase_names: Vec<String>,
        names: Vec<&'a String>,
        column: usize,
    }
    fn sorted_columns<'a>(headers: &[&'a Title], width: usize) -> Vec<SortKey<'a>> {
        sorted((0..width).map(|column| {
            let names: Vec<&String> = headers.iter().map(|header| &header.names[column]).collect();
            SortKey { lowercase_names: names.iter().map(|name| name.to_lowercase()).collect(), names, column }
        }))
    }
    let headers = CommonHeaders::of(first, second);
    let width = headers.first.first()?.names.len();
    let mut order = vec![0; width];
    for (first, second) in sorted_columns(&headers.first, width).iter().zip(sorted_columns(&headers.second, width)) {
        if first.lowercase_names != second.lowercase_names {
            return None;
        }
        order[second.column] = first.column;
    }
    (!order.iter().copied().eq(0..width)).then_some(order)
}

/// One text's titles, with what is needed to sort them by kind.
struct TitleSide<'a> {
    titles: Titles<'a>,
    /// This text's headers that the other text has too.
    common_headers: Vec<&'a Title>,
    other_has_header: bool,
}

impl<'a> TitleSide<'a> {
    /// This text's titles, except the headers that both texts have.
    fn others(&self) -> impl Iterator<Item = &'a Title> {
        let is_common = |title: &Title| self.common_headers.iter().any(|&header| std::ptr::eq(header, title));
        self.titles.lines.iter().filter(move |title| !is_common(title))
    }

    /// The titles below the first common header that have a cell for each column. They hold units, or results that are
    /// words.
    fn rows_below_header(&self) -> Vec<&'a Title> {
        let is_below = |title: &Title| self.common_headers.first().is_some_and(|header| title.line > header.line);
        self.titles.lines.iter().filter(|title| !title.names.is_empty() && is_below(title)).collect()
    }

    /// The titles that hold a number other than the array's shape, or an outcome such as `failed`.
    fn with_data(&self, shape: &[usize]) -> Vec<&'a Title> {
        // In a header, `converged` is a column's name and not an outcome. That excuse holds only if the other text has
        // no header, since it would otherwise be a header that the two texts disagree on.
        let only_names_columns = |title: &Title| {
            self.titles.is_delimited && !self.other_has_header && title.names.len() > 1 && title.is_header()
        };
        let has_data = |title: &&Title| {
            (has_number(&title.text) && !title.states_shape(shape))
                || (has_outcome(&title.text) && !only_names_columns(title))
        };
        self.others().filter(has_data).collect()
    }

    /// The titles that are settings, each with the setting's name.
    fn settings(&self, shape: &[usize]) -> Vec<(String, &'a Title)> {
        let candidates = self.others().filter(|title| !(has_number(&title.text) && title.states_shape(shape)));
        candidates.filter_map(|title| Some((title.setting()?.name, title))).collect()
    }

    /// The titles that hold no number, but a name with digits in it, such as `run3`.
    fn with_numbered_names(&self) -> Vec<&'a Title> {
        let has_digits = |title: &Title| words(&title.text).any(|word| digit_suffix(word).is_some());
        self.others().filter(|title| !has_number(&title.text) && has_digits(title)).collect()
    }
}

/// The first place where two lists of titles have different keys, or where one list ends before the other.
fn first_mismatch<'a, K: PartialEq>(
    first: &[&'a Title],
    second: &[&'a Title],
    key: impl Fn(&'a Title) -> K,
) -> Option<Difference<'a>> {
    (0..first.len().max(second.len()))
        .map(|nth| (first.get(nth).copied(), second.get(nth).copied()))
        .find(|(first, second)| first.map(&key) != second.map(&key))
        .map(|(first, second)| Difference::between(first, second))
}

/// The first place where two texts' titles differ in more than plain words. The caller has already put their columns in
/// the same order, where that is possible.
pub(super) fn difference<'a>(first: Titles<'a>, second: Titles<'a>, shape: &[usize]) -> Option<Difference<'a>> {
    let common = CommonHeaders::of(first.lines, second.lines);
    let side = |titles: Titles<'a>, common_headers: Vec<&'a Title>, other: Titles| TitleSide {
        titles,
        common_headers,
        other_has_header: other.lines.iter().any(Title::is_header),
    };
    let (first, second) = (&side(first, common.first, second), &side(second, common.second, first));
    in_common_headers(first, second)
        .or_else(|| in_rows_below_header(first, second))
        .or_else(|| in_data(first, second, shape))
        .or_else(|| in_settings(first, second, shape))
        .or_else(|| in_numbered_names(first, second))
        .or_else(|| in_order_or_units(first, second))
}

fn in_common_headers<'a>(first: &TitleSide<'a>, second: &TitleSide<'a>) -> Option<Difference<'a>> {
    (first.common_headers.iter().zip(&second.common_headers))
        .find(|(first, second)| !first.lowercase_names().eq(second.lowercase_names()) || first.contradicts(second))
        .map(|(first, second)| Difference::between(Some(first), Some(second)))
}

fn in_rows_below_header<'a>(first: &TitleSide<'a>, second: &TitleSide<'a>) -> Option<Difference<'a>> {
    if !(first.titles.is_delimited && second.titles.is_delimited) {
        return None;
    }
    first_mismatch(&first.rows_below_header(), &second.rows_below_header(), |title| &title.names)
}

fn in_data<'a>(first: &TitleSide<'a>, second: &TitleSide<'a>, shape: &[usize]) -> Option<Difference<'a>> {
    first_mismatch(&first.with_data(shape), &second.with_data(shape), |title| words(&title.text).collect::<Vec<_>>())
}

/// A setting may be in one text only. If both have it, its values must be equal.
fn in_settings<'a>(first: &TitleSide<'a>, second: &TitleSide<'a>, shape: &[usize]) -> Option<Difference<'a>> {
    let first = first.settings(shape);
    let second = second.settings(shape);
    first.iter().find_map(|(name, _)| {
        let with_this_name = |settings: &[(String, &'a Title)]| -> Vec<&'a Title> {
            settings.iter().filter(|(other_name, _)| other_name == name).map(|&(_, title)| title).collect()
        };
        let in_second = with_this_name(&second);
        if in_second.is_empty() { None } else { first_mismatch(&with_this_name(&first), &in_second, Title::setting) }
    })
}

/// A name such as `x1` may be in one text only, but `run3` must not be `run4` in the other.
fn in_numbered_names<'a>(first: &TitleSide<'a>, second: &TitleSide<'a>) -> Option<Difference<'a>> {
    let first = first.with_numbered_names();
    let second = second.with_numbered_names();
    if first.is_empty() || second.is_empty() {
        return None;
    }
    first_mismatch(&first, &second, |title| words(&title.text).filter_map(digit_suffix).collect::<Vec<_>>())
}

/// Finds a title in each text such that the two:
/// - have the same words in another order, as `x y` and `y x` do;
/// - are headers that contradict each other, where the texts share no header; or
/// - give one name different units, as `time_ms` and `time_s` do.
fn in_order_or_units<'a>(first: &TitleSide<'a>, second: &TitleSide<'a>) -> Option<Difference<'a>> {
    let no_common_header = first.common_headers.is_empty();
    let with_sorted_words = |title: &'a Title| (title, sorted(words(&title.text)));
    let candidates: Vec<_> = second.others().map(with_sorted_words).collect();
    first.others().map(with_sorted_words).find_map(|(title, sorted_words)| {
        let (other, _) = candidates.iter().find(|(other, other_sorted_words)| {
            let has_same_words = sorted_words == *other_sorted_words;
            (has_same_words && !words(&title.text).eq(words(&other.text)))
                || (no_common_header && title.is_header() && other.is_header() && title.contradicts(other))
                || (!has_same_words && have_different_units(&title.text, &other.text))
        })?;
        Some(Difference::between(Some(title), Some(other)))
    })
}

//! The lines above a text's numbers. Plain words may differ there; numbers, outcomes, values, units and the columns'
//! order may not.

use super::number::Number;
use super::uncompared::Difference;
use super::vocabulary::{has_outcome, have_other_units};

pub(super) struct Title {
    pub line: usize,
    pub text: String,
    /// Its cell for each column, if it has that many.
    pub names: Vec<String>,
}

fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    let words = text.split(|c: char| c.is_whitespace() || ",;:=|\"'`*()[]{}".contains(c));
    words.map(|word| word.trim_end_matches(['.', '!'])).filter(|word| !word.is_empty())
}

/// A word from its first digit on, unless it is a type's name such as `np.float32`.
fn digits(word: &str) -> Option<&str> {
    let (letters, digits) = word.split_at(word.find(char::is_numeric)?);
    let is_type = ["float", "int"].iter().any(|name| letters.ends_with(name))
        && ["8", "16", "32", "64"].contains(&digits.trim_end_matches("_t"));
    (!is_type).then_some(digits)
}

/// Whether a line holds a number or a NaN. Among `name: value` pairs, so does any word with a digit, and `none`.
pub(super) fn has_number(text: &str) -> bool {
    let has_values = text.contains([':', '=']);
    words(text).any(|word| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '∞').to_lowercase();
        match word.as_str() {
            "true" | "false" | "none" | "null" | "na" | "n/a" => has_values,
            _ => digits(&word).is_some_and(|digits| has_values || digits == word) || Number::read(&word, '.').is_some(),
        }
    })
}

/// Whether a line says something of the result, so that it must not be on one side only.
pub(crate) fn has_data(text: &str) -> bool {
    has_number(text) || has_outcome(text)
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort();
    items
}

impl Title {
    fn shown(&self) -> Option<(usize, &str)> {
        Some((self.line, &self.text))
    }

    fn is_header(&self) -> bool {
        match &self.names[..] {
            // Above a single column, anything longer than a name and its unit is a title.
            [name] => !has_number(name) && words(name.split(['[', '(']).next().unwrap_or(name)).count() == 1,
            names => names.iter().filter(|name| !name.is_empty()).count() > 1,
        }
    }

    fn lowercase_names(&self) -> impl Iterator<Item = String> {
        self.names.iter().map(|name| name.to_lowercase())
    }

    /// The name and the value in a line such as `status: ok` or `units = mm`.
    fn setting(&self) -> Option<(String, Vec<&str>)> {
        let (name, value) = self.text.split_once([':', '='])?;
        Some((name.trim().to_lowercase(), words(value).collect::<Vec<_>>())).filter(|(_, value)| !value.is_empty())
    }

    /// Whether it has a word such as `failed`. A header's `converged` only names a column, unless it has a rival.
    fn tells_outcome(&self, may_be_header: bool) -> bool {
        has_outcome(&self.text) && !(may_be_header && self.names.len() > 1 && self.is_header())
    }

    /// Whether its numbers only repeat the shape, as in `float c[2][3] =` or `2 x 3 matrix`.
    fn states(&self, shape: &[usize]) -> bool {
        let sizes = words(&self.text).filter(|word| has_number(word)).flat_map(|word| word.split(['x', '×']));
        (shape.len() > 1 || self.text.contains('['))
            && sizes.map(|size| size.parse().ok()).eq(shape.iter().copied().map(Some))
    }
}

/// The headers that have the same names on both sides, in any order and case.
fn common_headers<'a>(own: &'a [Title], other: &'a [Title]) -> Vec<[&'a Title; 2]> {
    let keyed = |titles: &'a [Title]| {
        titles.iter().filter(|title| title.is_header()).map(|title| (sorted(title.lowercase_names()), title))
    };
    let mut others: Vec<_> = keyed(other).collect();
    let pair = |(names, own)| Some([own, others.remove(others.iter().position(|(other, _)| *other == names)?).1]);
    keyed(own).filter_map(pair).collect()
}

/// For each of the other's columns, which of these has its name. None if they need not or cannot be put in order.
pub(super) fn column_order(own: &[Title], other: &[Title]) -> Option<Vec<usize>> {
    let headers = common_headers(own, other);
    let width = headers.first()?[0].names.len();
    let [own, other] = [0, 1].map(|side| {
        let names = |column: usize| headers.iter().map(move |pair| &pair[side].names[column]);
        let key =
            |column: usize| (names(column).map(|name| name.to_lowercase()).collect(), names(column).collect(), column);
        sorted::<(Vec<String>, Vec<&String>, usize)>((0..width).map(key))
    });
    let order = sorted(other.iter().zip(&own).map(|(other, own)| (other.2, own.2)));
    let can_match = own.iter().zip(&other).all(|(own, other)| own.0 == other.0);
    (can_match && order.iter().any(|(other, own)| other != own)).then(|| order.iter().map(|(_, own)| *own).collect())
}

/// Whether two headers put one name over different columns, or give one column different units.
fn contradict([own, other]: [&Title; 2]) -> bool {
    fn stem(name: &str) -> String {
        name.split(['[', '(']).next().unwrap_or(name).trim().to_lowercase()
    }
    let others: std::collections::HashSet<String> = other.names.iter().map(|name| stem(name)).collect();
    let pairs = || own.names.iter().zip(&other.names);
    let is_moved =
        |(own, other): (&String, &String)| !own.is_empty() && stem(own) != stem(other) && others.contains(&stem(own));
    let unit = |name: &str| name.split_once(['[', '(']).map(|(_, unit)| unit.trim_end_matches([']', ')']).to_owned());
    pairs().any(is_moved)
        || pairs().any(|(own, other)| have_other_units(own, other))
        || pairs()
            .any(|(own, other)| stem(own) == stem(other) && unit(own).zip(unit(other)).is_some_and(|(a, b)| a != b))
}

/// The first place where two lists of titles have different keys.
fn first_unlike<'a, K: PartialEq>(titles: [Vec<&'a Title>; 2], key: impl Fn(&'a Title) -> K) -> Option<Difference<'a>> {
    let pairs =
        (0..titles[0].len().max(titles[1].len())).map(|place| titles.each_ref().map(|own| own.get(place).copied()));
    pairs.into_iter().find(|[own, other]| own.map(&key) != other.map(&key)).map(|pair| pair.map(|own| own?.shown()))
}

/// Where two texts' titles differ in more than plain words. Their columns are already in one order, if they can be.
pub(super) fn difference<'a>(
    titles: [&'a [Title]; 2],
    is_delimited: [bool; 2],
    shape: &[usize],
) -> Option<Difference<'a>> {
    let headers = common_headers(titles[0], titles[1]);
    let is_unlike =
        |[own, other]: &&[&Title; 2]| !own.lowercase_names().eq(other.lowercase_names()) || contradict([own, other]);
    if let Some(pair) = headers.iter().find(is_unlike) {
        return Some(pair.map(Title::shown));
    }
    let kept = |keep: &dyn Fn(usize, &Title) -> bool| {
        [0, 1].map(|side| titles[side].iter().filter(|title| keep(side, title)).collect::<Vec<_>>())
    };
    let is_common = |side: usize, title: &Title| headers.iter().any(|pair| std::ptr::eq(pair[side], title));

    // Under a header, a full row is cells: units, or results that are words.
    let is_cells = |side: usize, title: &Title| {
        is_delimited == [true; 2]
            && !title.names.is_empty()
            && headers.first().is_some_and(|pair| title.line > pair[side].line)
    };
    let cells = first_unlike(kept(&is_cells), |title| &title.names);

    let holds_data = |side: usize, title: &Title| {
        let may_be_header = is_delimited[side] && !titles[1 - side].iter().any(Title::is_header);
        !is_common(side, title)
            && (has_number(&title.text) && !title.states(shape) || title.tells_outcome(may_be_header))
    };
    let data = || first_unlike(kept(&holds_data), |title| words(&title.text).collect::<Vec<_>>());

    let settings = || {
        let states_shape = |title: &Title| has_number(&title.text) && title.states(shape);
        let [own, other] = kept(&|side, title| !is_common(side, title) && !states_shape(title))
            .map(|titles| titles.into_iter().filter_map(|title| Some((title, title.setting()?))).collect::<Vec<_>>());
        let named = |all: &[(&'a Title, (String, Vec<&str>))], name: &str| {
            all.iter().filter(|(_, (own, _))| own == name).map(|(title, _)| *title).collect::<Vec<_>>()
        };
        let both = own.iter().map(|(_, (name, _))| [named(&own, name), named(&other, name)]);
        both.filter(|[_, others]| !others.is_empty()).find_map(|both| first_unlike(both, Title::setting))
    };

    // A name such as `x1` may be on one side only, but `run3` must not be `run4` on the other.
    let numbered = |title: &'a Title| words(&title.text).filter_map(digits).collect::<Vec<_>>();
    let names = || {
        let has_digits = |title: &Title| words(&title.text).any(|word| digits(word).is_some());
        let both = kept(&|side, title| !is_common(side, title) && !has_number(&title.text) && has_digits(title));
        both.iter().all(|own| !own.is_empty()).then(|| first_unlike(both, numbered))?
    };

    let misplaced = || {
        let [own, other] = kept(&|side, title| !is_common(side, title))
            .map(|titles| titles.into_iter().map(|title| (title, sorted(words(&title.text)))).collect::<Vec<_>>());
        let mut pairs = own.iter().flat_map(|own| other.iter().map(move |other| (own, other)));
        let found = pairs.find(|((own, own_words), (other, other_words))| {
            (own_words == other_words && !words(&own.text).eq(words(&other.text)))
                || (headers.is_empty() && own.is_header() && other.is_header() && contradict([own, other]))
                || (own_words != other_words && have_other_units(&own.text, &other.text))
        });
        found.map(|((own, _), (other, _))| [own.shown(), other.shown()])
    };
    cells.or_else(data).or_else(settings).or_else(names).or_else(misplaced)
}

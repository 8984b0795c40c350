//! Matching the tensors of two files by name. What is not compared as numbers must not differ.

use crate::element::Element;
use crate::integers::Integers;
use crate::loose::Loose;
use crate::read::text::Uncompared;
use crate::read::{self, Collection, Content, Entry, Source};
use crate::tensor::Tensor;
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

/// What the user said of the files.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// For text, raw bytes, and .npy files that do not record theirs.
    pub format: Option<Format>,
    /// For text, raw bytes and flat arrays.
    pub shape: Option<Vec<usize>>,
    /// If any, only these of an archive's or a folder's tensors.
    pub names: Vec<String>,
}

/// A tensor, and where it came from.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Side<'a> {
    pub tensor: Tensor<'a>,
    pub place: String,
    /// The most significant digits in a text's decimals.
    pub digits: Option<usize>,
    pub notes: Vec<String>,
    /// All else that a text holds.
    pub(crate) uncompared: Option<Arc<Uncompared>>,
    pub(crate) integers: Option<Integers>,
}

impl<'a> Side<'a> {
    /// One that is in memory.
    pub fn of(tensor: Tensor<'a>, place: &str) -> Side<'a> {
        Side { tensor, place: place.into(), digits: None, notes: Vec::new(), uncompared: None, integers: None }
    }

    /// Element number `flat` in decimal. An integer in a text is as it was written.
    pub fn decimal(&self, flat: usize) -> String {
        let written = self.integers.as_ref().and_then(|integers| integers.exact(flat, self.tensor.value(flat)));
        written.map_or_else(|| self.tensor.element.decimal(self.tensor.bits(flat)), |integer| integer.to_string())
    }

    /// Says so if it is a text with rows such as `,,`, which may be why it has too many elements.
    pub(crate) fn empty_rows(&self) -> Option<String> {
        let rows = self.uncompared.as_ref()?.empty_rows()?;
        Some(format!("{rows}; delete any that only leave a gap, and write nan in the others"))
    }

    /// Refuses two sides that differ in what will not be compared.
    fn check_uncompared(&self, other: &Side) -> Result<()> {
        match (&self.uncompared, &other.uncompared) {
            (Some(own), Some(others)) => own.check(others, [&self.place, &other.place], self.tensor.shape()),
            (Some(own), None) => own.check_beside_binary([&self.place, &other.place], self.tensor.shape()),
            (None, Some(others)) => others.check_beside_binary([&other.place, &self.place], self.tensor.shape()),
            (None, None) => Ok(()),
        }
    }
}

/// The tensors of one name.
#[allow(missing_docs, clippy::large_enum_variant)]
pub enum Paired {
    Both {
        actual: Side<'static>,
        expected: Side<'static>,
        truth: Option<Side<'static>>,
    },
    /// Which side lacks it: `actual` or `expected`.
    Missing(&'static str),
}

/// Two files or folders, and perhaps a third with the truth, matched by name.
pub struct Files {
    /// The expected tensors' names in order, then the others.
    pub names: Vec<String>,
    /// Whether they are archives or folders, so that names matter.
    pub is_many: bool,
    /// Whether the names are in the order in which both sides saved them.
    pub is_in_saved_order: bool,
    /// By name, the error for each archive whose metadata differs.
    other_metadata: HashMap<String, String>,
    /// Actual, expected and truth.
    entries: Vec<HashMap<String, Entry>>,
    options: Options,
}

/// The name and the error for each archive whose metadata differs. Beside a kind of file that has none, as beside a
/// text with no title, only plain words may stand.
fn other_metadata([actual, expected]: [&[(String, Vec<String>)]; 2], paths: [&Path; 2]) -> Vec<(String, String)> {
    let sides = [actual, expected].map(|side| side.iter().cloned().collect::<HashMap<_, _>>());
    let [first, second] = paths.map(read::label);
    let all = actual.iter().chain(expected.iter().filter(|(name, _)| !sides[0].contains_key(name)));
    let differing = all.filter_map(|(name, items)| {
        let item = match sides.each_ref().map(|side| side.get(name)) {
            [Some(own), Some(other)] => own
                .iter()
                .chain(other)
                .find(|item| own.binary_search(item).is_ok() != other.binary_search(item).is_ok()),
            _ => items.iter().find(|item| read::text::has_data(item)),
        }?;
        let message = format!(
            "only one of {first} and {second} has {} in its {name}; what is not compared must not differ, so make \
             them agree, or choose the tensors with --name",
            read::text::quoted(item)
        );
        Some((name.clone(), message))
    });
    differing.collect()
}

impl Files {
    /// Opens the files, but reads no tensor yet.
    pub fn open(actual: &Path, expected: &Path, truth: Option<&Path>, options: &Options) -> Result<Files> {
        let paths: Vec<&Path> = [actual, expected].into_iter().chain(truth).collect();
        if paths.iter().filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(Error::input("only one side can be standard input; use <(COMMAND) for the other"));
        }
        let sources =
            paths.iter().map(|path| read::open(path, options.format.is_some())).collect::<Result<Vec<_>, _>>()?;
        let is_many = sources.iter().all(|source| matches!(source, Source::Many(..)));
        if !options.names.is_empty() && sources.iter().all(|source| matches!(source, Source::One(_))) {
            return Err(Error::input(
                "--name chooses among the tensors of an archive or a folder, and these files hold one each",
            ));
        }
        let lone_name = actual.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (mut metadata, mut lists, mut is_saved) = (Vec::new(), Vec::new(), Vec::new());
        for (source, path) in sources.into_iter().zip(&paths) {
            let mut list = match source {
                Source::One(content) => {
                    vec![Entry::tensor(String::new(), read::label(path), move || Ok(content.clone()))]
                }
                Source::Many(Collection { mut entries, is_in_saved_order, metadata: own }) => {
                    metadata.push(own);
                    is_saved.push(is_in_saved_order);
                    entries.retain(|entry| options.names.is_empty() || options.names.contains(&entry.name));
                    entries
                }
            };
            match list.as_mut_slice() {
                _ if is_many => {}
                [only] => only.name = lone_name.clone(),
                [] => {
                    return Err(Error::input(format!(
                        "{}: it has no tensor named {:?}",
                        read::label(path),
                        options.names[0]
                    )));
                }
                [first, ..] => {
                    let (label, first) = (read::label(path), first.name.clone());
                    return Err(Error::input(format!(
                        "{label} holds {} tensors, and the other side one; choose with --name, such as --name {first:?}",
                        list.len()
                    )));
                }
            }
            lists.push(list);
        }
        let mut seen = std::collections::HashSet::new();
        let mut names: Vec<String> = lists[1]
            .iter()
            .chain(&lists[0])
            .map(|entry| entry.name.clone())
            .filter(|name| seen.insert(name.clone()))
            .collect();
        if let Some(unknown) = options.names.iter().find(|name| is_many && !seen.contains(*name)) {
            return Err(Error::input(format!(
                "neither side has a tensor named {unknown:?}; leave out --name to see them all"
            )));
        }
        let in_order = |side: usize| lists[side].iter().map(|entry| &entry.name);
        let is_in_saved_order =
            is_many && is_saved[1] && in_order(1).eq(&names) && (!is_saved[0] || in_order(0).eq(&names));
        let other_metadata = match is_many && options.names.is_empty() {
            true => other_metadata([&metadata[0], &metadata[1]], [actual, expected]),
            false => Vec::new(),
        };
        names.extend(other_metadata.iter().map(|(name, _)| name.clone()));
        let other_metadata = other_metadata.into_iter().collect();
        let entries =
            lists.into_iter().map(|list| list.into_iter().map(|entry| (entry.name.clone(), entry)).collect()).collect();
        Ok(Files { names, is_many, is_in_saved_order, other_metadata, entries, options: options.clone() })
    }

    /// Reads the tensors with this name.
    pub fn read(&self, name: &str) -> Result<Paired> {
        if let Some(message) = self.other_metadata.get(name) {
            return Err(Error::input(message.clone()));
        }
        let entries = match [0, 1].map(|side| self.entries[side].get(name)) {
            [Some(actual), Some(expected)] => [actual, expected],
            [actual, _] => return Ok(Paired::Missing(if actual.is_none() { "actual" } else { "expected" })),
        };
        self.read_tensors(name, entries).or_else(|cause| {
            let [Some(actual), Some(expected)] = entries.map(|entry| entry.bytes.as_ref()?().ok()) else {
                return Err(cause);
            };
            if actual[..] != expected[..] {
                return Err(Error::input(format!(
                    "{cause}. It differs from its like on the other side, and what is not compared must not differ; \
                     make them agree, move them away, or choose the tensors with --name"
                )));
            }
            let bytes = Element::Int { bytes: 1, signed: false };
            let tensor = Tensor::new(actual.clone(), 0..actual.len(), bytes, vec![actual.len()])?;
            let [actual, expected] = entries.map(|entry| Side::of(tensor.clone(), &entry.place));
            Ok(Paired::Both { actual, expected, truth: None })
        })
    }

    fn read_tensors(&self, name: &str, [actual, expected]: [&Entry; 2]) -> Result<Paired> {
        let (mut actual, expected) = (Loose::read(actual, self.is_many)?, Loose::read(expected, self.is_many)?);
        // The side that describes itself best goes first, and informs the other.
        let in_order = |first: &Loose, second: &Loose| {
            let first = first.settle(&self.options, None)?;
            second.settle(&self.options, Some(&first.tensor)).map(|second| (first, second))
        };
        let swapped = || in_order(&expected, &actual).map(|(expected, actual)| (actual, expected));
        let (mut first, mut second) = match (&actual.content, &expected.content) {
            (Content::Text(_), Content::Text(_)) => {
                let fits = |(first, second): &(Side, Side)| first.tensor.len() == second.tensor.len();
                match in_order(&actual, &expected) {
                    Ok(both) if fits(&both) => both,
                    Ok(both) => swapped().ok().filter(fits).unwrap_or(both),
                    Err(error) => swapped().map_err(|_| error)?,
                }
            }
            (Content::Text(_), _) | (Content::Raw(_), Content::Typed(..) | Content::Untyped(_)) => swapped()?,
            _ => in_order(&actual, &expected)?,
        };
        actual.match_columns(&mut first, &self.options, &second)?;
        actual.adopt_shape(&mut first, &second.tensor);
        expected.adopt_shape(&mut second, &first.tensor);
        // Other shapes are refused later, with a message that says more.
        if first.tensor.shape() == second.tensor.shape() {
            first.check_uncompared(&second)?;
        }
        if let Some(format) = self.options.format.filter(|_| !self.is_many)
            && [&first, &second].iter().all(|side| side.tensor.element != Element::Float(format))
        {
            let own = first.tensor.element.name();
            return Err(Error::input(format!(
                "{} records its format, {own}, so --format {format} has nothing to apply to; drop it",
                first.place
            )));
        }
        let truth = self.entries.get(2).map(|entries| {
            let mut loose = Loose::read(
                entries.get(name).ok_or_else(|| Error::input(format!("the truth has no tensor named {name:?}")))?,
                true,
            )?;
            // The truth is the more precise, so its text must not be rounded to the others' format.
            let is_f64 = |bytes: usize| bytes == 8 * second.tensor.len();
            let format = match &loose.content {
                Content::Raw(bytes) if !is_f64(bytes.len()) => self.options.format,
                Content::Untyped(_) => self.options.format,
                _ => Some(Format::F64),
            };
            let options = Options { format, ..self.options.clone() };
            let mut truth = loose.settle(&options, Some(&second.tensor))?;
            loose.match_columns(&mut truth, &options, &second)?;
            loose.adopt_shape(&mut truth, &second.tensor);
            Ok::<_, Error>(truth)
        });
        Ok(Paired::Both { truth: truth.transpose()?, actual: first, expected: second })
    }
}

//! Matching the tensors of two files by name, and giving text and raw bytes their format and shape.

use crate::element::Element;
use crate::read::{self, Content, Entry, Source, text};
use crate::tensor::{Tensor, count};
use lastbit_float::Format;
use std::collections::HashMap;
use std::path::Path;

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
    /// Digests of the fractions in what a text had above its numbers, and of its rows' labels.
    pub skipped: [Option<u64>; 2],
}

impl<'a> Side<'a> {
    /// One that is in memory.
    pub fn of(tensor: Tensor<'a>, place: &str) -> Side<'a> {
        Side { tensor, place: place.into(), digits: None, notes: Vec::new(), skipped: [None; 2] }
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
    /// What was passed over.
    pub notes: Vec<String>,
    /// Actual, expected and truth.
    entries: Vec<HashMap<String, Entry>>,
    options: Options,
}

impl Files {
    /// Opens the files, but reads no tensor yet.
    pub fn open(actual: &Path, expected: &Path, truth: Option<&Path>, options: &Options) -> Result<Files, String> {
        let paths: Vec<&Path> = [actual, expected].into_iter().chain(truth).collect();
        if paths.iter().filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err("only one side can be standard input; use <(COMMAND) for the other".into());
        }
        let sources =
            paths.iter().map(|path| read::open(path, options.format.is_some())).collect::<Result<Vec<_>, _>>()?;
        let is_many = sources.iter().all(|source| matches!(source, Source::Many(..)));
        if !options.names.is_empty() && sources.iter().all(|source| matches!(source, Source::One(_))) {
            return Err(
                "--name chooses among the tensors of an archive or a folder, and these files hold one each".into()
            );
        }
        let lone_name = actual.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (mut notes, mut lists) = (Vec::new(), Vec::new());
        for (source, path) in sources.into_iter().zip(&paths) {
            let mut list = match source {
                Source::One(content) => vec![Entry {
                    name: String::new(),
                    place: read::label(path),
                    read: Box::new(move || Ok(content.clone())),
                }],
                Source::Many(mut list, passed_over) => {
                    notes.extend(passed_over);
                    list.retain(|entry| options.names.is_empty() || options.names.contains(&entry.name));
                    list
                }
            };
            match list.as_mut_slice() {
                _ if is_many => {}
                [only] => only.name = lone_name.clone(),
                [] => return Err(format!("{}: it has no tensor named {:?}", read::label(path), options.names[0])),
                [first, ..] => {
                    let (label, first) = (read::label(path), first.name.clone());
                    return Err(format!(
                        "{label} holds {} tensors, and the other side one; choose with --name, such as --name {first:?}",
                        list.len()
                    ));
                }
            }
            lists.push(list);
        }
        let mut seen = std::collections::HashSet::new();
        let names: Vec<String> = lists[1]
            .iter()
            .chain(&lists[0])
            .map(|entry| entry.name.clone())
            .filter(|name| seen.insert(name.clone()))
            .collect();
        if let Some(unknown) = options.names.iter().find(|name| is_many && !seen.contains(*name)) {
            return Err(format!("neither side has a tensor named {unknown:?}; leave out --name to see them all"));
        }
        let entries =
            lists.into_iter().map(|list| list.into_iter().map(|entry| (entry.name.clone(), entry)).collect()).collect();
        Ok(Files { names, is_many, notes, entries, options: options.clone() })
    }

    /// Reads the tensors with this name.
    pub fn read(&self, name: &str) -> Result<Paired, String> {
        let (actual, expected) = match [0, 1].map(|side| self.entries[side].get(name)) {
            [Some(actual), Some(expected)] => {
                (Loose::read(actual, self.is_many)?, Loose::read(expected, self.is_many)?)
            }
            [actual, _] => return Ok(Paired::Missing(if actual.is_none() { "actual" } else { "expected" })),
        };
        // The side that describes itself best goes first, and informs the other.
        let in_order = |first: &Loose, second: &Loose| {
            let first = first.settle(&self.options, None)?;
            second.settle(&self.options, Some(&first.tensor)).map(|second| (first, second))
        };
        let swapped = || in_order(&expected, &actual).map(|(expected, actual)| (actual, expected));
        let (mut first, mut second) = match (&actual.content, &expected.content) {
            (Content::Text(_), Content::Text(_)) => {
                in_order(&actual, &expected).or_else(|error| swapped().map_err(|_| error))?
            }
            (Content::Text(_), _) | (Content::Raw(_), Content::Typed(..) | Content::Untyped(_)) => swapped()?,
            _ => in_order(&actual, &expected)?,
        };
        for (which, what) in ["numbers in the lines above the tensor", "labels on their rows"].into_iter().enumerate() {
            if first.skipped[which].zip(second.skipped[which]).is_some_and(|(own, other)| own != other) {
                return Err(format!(
                    "{} and {} have different {what}, which would go unchecked; remove those, or make them agree",
                    first.place, second.place
                ));
            }
        }
        actual.adopt_shape(&mut first, &second.tensor);
        expected.adopt_shape(&mut second, &first.tensor);
        if let Some(format) = self.options.format.filter(|_| !self.is_many)
            && [&first, &second].iter().all(|side| side.tensor.element != Element::Float(format))
        {
            let own = first.tensor.element.name();
            return Err(format!(
                "{} records its format, {own}, so --format {format} has nothing to apply to; drop it",
                first.place
            ));
        }
        let truth = self.entries.get(2).map(|entries| {
            let loose =
                Loose::read(entries.get(name).ok_or_else(|| format!("the truth has no tensor named {name:?}"))?, true)?;
            // The truth is the more precise, so its text must not be rounded to the others' format.
            let is_f64 = |bytes: usize| bytes == 8 * second.tensor.len();
            let format = match &loose.content {
                Content::Raw(bytes) if !is_f64(bytes.len()) => self.options.format,
                Content::Untyped(_) => self.options.format,
                _ => Some(Format::F64),
            };
            let mut truth = loose.settle(&Options { format, ..self.options.clone() }, Some(&second.tensor))?;
            loose.adopt_shape(&mut truth, &second.tensor);
            Ok::<_, String>(truth)
        });
        Ok(Paired::Both { truth: truth.transpose()?, actual: first, expected: second })
    }
}

/// The one tensor in a file. `format` is that of text and of bits that do not record theirs.
pub fn read_one(path: &Path, format: Format) -> Result<Tensor<'static>, String> {
    let (place, options) = (read::label(path), Options { format: Some(format), ..Options::default() });
    match read::open(path, false)? {
        Source::One(content) => {
            Ok(Loose { content, place: &place, keeps_integers: false }.settle(&options, None)?.tensor)
        }
        Source::Many(..) => Err(format!("{place}: it is an archive or a folder; save the tensor alone, as .npy")),
    }
}

/// A tensor whose format or shape may still be open.
struct Loose<'a> {
    content: Content,
    place: &'a str,
    /// Among many tensors `--format` may be meant for another, so integers stay integers.
    keeps_integers: bool,
}

impl Loose<'_> {
    fn read(entry: &Entry, keeps_integers: bool) -> Result<Loose<'_>, String> {
        Ok(Loose {
            content: (entry.read)().map_err(|cause| format!("{}: {cause}", entry.place))?,
            place: &entry.place,
            keeps_integers,
        })
    }

    fn adopt_shape(&self, side: &mut Side, other: &Tensor) {
        let is_flat_list = matches!(self.content, Content::Text(_) | Content::Raw(_)) && side.tensor.shape().len() == 1;
        if let Some(reshaped) = side.tensor.reshaped(other.shape()).filter(|_| is_flat_list) {
            side.tensor = reshaped;
        }
    }

    fn settle(&self, options: &Options, other: Option<&Tensor>) -> Result<Side<'static>, String> {
        let settled = self.typed(options, other).and_then(|mut side| {
            if let Some(shape) = options.shape.as_ref().filter(|shape| *shape != side.tensor.shape()) {
                let is_free = side.tensor.shape().len() == 1 || matches!(self.content, Content::Text(_));
                let own = format!(
                    "it holds {} elements in the shape {:?}, which --shape {shape:?} does not fit",
                    side.tensor.len(),
                    side.tensor.shape()
                );
                side.tensor = side.tensor.reshaped(shape).filter(|_| is_free).ok_or(own)?;
            }
            Ok(side)
        });
        settled.map_err(|cause| format!("{}: {cause}", self.place))
    }

    fn typed(&self, options: &Options, other: Option<&Tensor>) -> Result<Side<'static>, String> {
        let side = |tensor: Tensor<'static>, notes: Vec<String>| Side {
            tensor,
            place: self.place.into(),
            digits: None,
            notes,
            skipped: [None; 2],
        };
        let as_format = |tensor: &Tensor<'static>, format: Format| {
            let mut tensor = tensor.clone();
            tensor.element = Element::Float(format);
            side(tensor, vec![format!("The bits in {} are read as {format}.", self.place)])
        };
        let given = |tensor: &Tensor| options.format.filter(|format| format.bytes() == tensor.element.bytes());
        let due = options.shape.as_deref().and_then(count).or(other.map(Tensor::len));
        let raw = |bytes: &crate::storage::Storage<'static>, format: Format| {
            let shape = options.shape.clone().unwrap_or(vec![bytes.len().div_ceil(format.bytes())]);
            Tensor::new(bytes.clone(), 0..bytes.len(), Element::Float(format), shape)
                .map(|tensor| side(tensor, Vec::new()))
        };
        match &self.content {
            // Small formats are often saved as the integers that hold their bits.
            Content::Typed(tensor, note) => Ok(
                match given(tensor)
                    .filter(|format| !self.keeps_integers && format.bytes() <= 2 && tensor.element.format().is_none())
                {
                    Some(format) => as_format(tensor, format),
                    None => side(tensor.clone(), note.iter().map(|&note| note.into()).collect()),
                },
            ),
            Content::Untyped(tensor) => {
                let format = given(tensor).or((tensor.element.bytes() == 2).then_some(Format::BF16));
                Ok(as_format(
                    tensor,
                    format
                        .ok_or("a .npy file does not record which 8-bit format it holds; add --format, such as e4m3")?,
                ))
            }
            Content::Raw(bytes) => raw(bytes, options.format.ok_or("raw binary needs --format")?),
            Content::Text(bytes) => {
                let element = options
                    .format
                    .map(Element::Float)
                    .or(other.map(Tensor::element))
                    .unwrap_or(Element::Float(Format::F64));
                // Raw bytes can happen to look like text. Their exact size tells.
                let raw_format = options.format.filter(|format| {
                    options.shape.is_some() && due.and_then(|due| due.checked_mul(format.bytes())) == Some(bytes.len())
                });
                match (text::parse(bytes, element, due), raw_format) {
                    (Ok(parsed), raw_format) if raw_format.is_none() || Some(parsed.tensor.len()) == due => {
                        let notes = parsed.notes.into_iter().map(|note| format!("{}: {note}", self.place)).collect();
                        Ok(Side { digits: parsed.digits, skipped: parsed.skipped, ..side(parsed.tensor, notes) })
                    }
                    (_, Some(format)) if !bytes.is_ascii() || !bytes.contains(&b'\n') => raw(bytes, format),
                    (parsed, _) => parsed.map(|parsed| side(parsed.tensor, Vec::new())),
                }
            }
        }
    }
}

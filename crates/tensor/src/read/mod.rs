//! Finding out what a file holds, by its contents.

mod container;
mod folder;
mod npy;
mod npz;
mod safetensors;
pub(crate) mod text;

use crate::storage::Storage;
use crate::tensor::{MAX_DIMENSIONS, Tensor, count};
use lastbit_error::{Error, Result};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The most tensors in one archive or folder.
const MAX_TENSORS: usize = 1_000_000;
/// How much of a file shows what kind it is.
const HEAD: usize = 4096;
const UNKNOWN: &str = "it is not .npy, .npz, .safetensors or text; if it is raw binary, add --format and --shape";
const RAW_EXTENSIONS: &[&str] = &["bin", "raw"];

/// One value in a file of torch's.
#[derive(Clone)]
pub enum TorchValue {
    /// A tensor or a number.
    Tensor(Tensor<'static>),
    /// Anything else, as Python prints it.
    Other(String),
}

type TorchReader = fn(&Path) -> Result<Vec<(String, TorchValue)>>;

/// Set once by the Python package. It gives each value with its name, which is empty if the file is one tensor.
pub static TORCH_READER: std::sync::OnceLock<TorchReader> = std::sync::OnceLock::new();

/// One tensor, as far as its file describes it.
#[derive(Clone)]
pub(crate) enum Content {
    Typed(Tensor<'static>, Option<&'static str>),
    /// A shape, and elements of a known size whose format is not recorded.
    Untyped(Tensor<'static>),
    Text(Storage<'static>),
    Raw(Storage<'static>),
}

/// A named tensor that is read only when its turn comes.
pub(crate) struct Entry {
    pub name: String,
    /// Where it is, for messages.
    pub place: String,
    pub read: Box<dyn Fn() -> Result<Content>>,
    /// The bytes of what need not be a tensor. If it is none, they must be the same on both sides.
    pub bytes: Option<Box<dyn Fn() -> Result<Storage<'static>>>>,
}

impl Entry {
    pub fn tensor(name: String, place: String, read: impl Fn() -> Result<Content> + 'static) -> Entry {
        Entry { name, place, read: Box::new(read), bytes: None }
    }
}

/// The tensors of an archive or a folder.
#[derive(Default)]
pub(crate) struct Collection {
    pub entries: Vec<Entry>,
    /// Whether they are in the order in which they were saved, and not sorted by name.
    pub is_in_saved_order: bool,
    /// For each safetensors file, a name for its metadata, and the items there, in order.
    pub metadata: Vec<(String, Vec<String>)>,
}

pub(crate) enum Source {
    One(Content),
    Many(Collection),
}

/// Reads a shape such as `256x256`, `2,3,4` or `(2, 3)`.
pub fn parse_shape(text: &str) -> Result<Vec<usize>> {
    let sizes = text.trim().trim_start_matches(['(', '[']).trim_end_matches([')', ']']).trim_end_matches(',');
    let shape: Option<Vec<usize>> =
        sizes.split(['x', 'X', '×', ',', '*']).map(|size| size.trim().parse().ok()).collect();
    let shape = shape.filter(|shape| shape.len() <= MAX_DIMENSIONS && count(shape).is_some());
    shape.ok_or_else(|| {
        Error::input(format!("`{text}` is not a shape such as 256x256, with at most {MAX_DIMENSIONS} dimensions"))
    })
}

pub(crate) fn label(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

#[derive(PartialEq)]
enum Kind {
    Npy,
    Zip,
    Safetensors,
    Text,
    Raw,
}

fn pickled() -> String {
    "it is a pickle, which only the Python package's command reads, if torch saved it as a .pt file; or save the tensors with \
     numpy.save or safetensors.torch.save_file"
        .into()
}

/// `takes_raw` says that the user gave a format, so that bytes with no header have a meaning.
fn kind(path: &Path, bytes: &[u8], takes_raw: bool) -> Result<Kind> {
    let head = &bytes[..bytes.len().min(HEAD)];
    let is_control = |byte: &u8| *byte < b' ' && !b"\t\n\r\x0b\x0c\x1a\x1b".contains(byte);
    let named = |extensions: &[&str]| has_extension(path, extensions);
    let is_text = matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) || !head.iter().any(is_control);
    Ok(match head {
        [] => return Err(Error::input("it is empty; check that the program that writes it succeeded")),
        _ if head.starts_with(npy::MAGIC) => Kind::Npy,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Kind::Zip,
        _ if named(&["pt", "pth", "pkl", "pickle", "ckpt"]) => return Err(Error::input(pickled())),
        [_, _, _, _, 0, 0, 0, 0, b'{', b'"' | b'}', ..] => Kind::Safetensors,
        _ if named(&["safetensors"]) => Kind::Safetensors,
        _ if named(&["npy", "npz"]) && head[0] != 0x80 => {
            return Err(Error::input("it does not start as NumPy's files do: it is truncated, or of another kind"));
        }
        // Protocols 4 and 5 start with a frame, and torch's older files with a magic number.
        [0x80, 4 | 5, 0x95, _, _, _, _, 0, 0, 0, 0, ..] | [0x80, 2, 0x8a, 0x0a, 0x6c, 0xfc, ..] => {
            return Err(Error::input(pickled()));
        }
        _ => {
            container::refuse(path, bytes, is_text)?;
            match head {
                _ if takes_raw && named(RAW_EXTENSIONS) => Kind::Raw,
                _ if is_text => Kind::Text,
                _ if takes_raw && !named(&["npy", "npz"]) => Kind::Raw,
                [0x80, 2..=5, ..] => return Err(Error::input(pickled())),
                _ => return Err(Error::input(UNKNOWN)),
            }
        }
    })
}

/// Opens a file, a folder, a pipe, or `-` for standard input. An error names it.
pub(crate) fn open(path: &Path, takes_raw: bool) -> Result<Source> {
    let source = if path.is_dir() {
        folder::read(path, takes_raw)?
    } else {
        open_file(path, takes_raw).map_err(|cause| cause.about(label(path)))?
    };
    match &source {
        Source::Many(Collection { entries, .. }) if entries.is_empty() => {
            Err(Error::input(format!("{}: it holds no tensors", label(path))))
        }
        _ => Ok(source),
    }
}

fn saved(entries: Vec<Entry>) -> Source {
    Source::Many(Collection { entries, is_in_saved_order: true, metadata: Vec::new() })
}

fn open_file(path: &Path, takes_raw: bool) -> Result<Source> {
    if let Some(read) = TORCH_READER.get().filter(|_| has_extension(path, &["pt", "pth", "ckpt"])) {
        let entry = |(name, value): (String, TorchValue)| {
            let place = format!("{}: {name}", label(path));
            match value {
                TorchValue::Tensor(tensor) => {
                    Entry::tensor(name, place, move || Ok(Content::Typed(tensor.clone(), None)))
                }
                TorchValue::Other(text) => Entry {
                    bytes: Some(Box::new(move || Storage::spool(text.as_bytes()))),
                    ..Entry::tensor(name, place, || Err(Error::input(NO_TENSOR)))
                },
            }
        };
        let entries: Vec<Entry> = read(path)?.into_iter().map(entry).collect();
        return match &entries[..] {
            [only] if only.name.is_empty() => (only.read)().map(Source::One),
            _ => check_count(entries.len()).map(|()| saved(entries)),
        };
    }
    let cannot_read = |error: std::io::Error| Error::system(format!("cannot read it: {error}"));
    let file = (path != Path::new("-")).then(|| File::open(path)).transpose().map_err(cannot_read)?;
    let mappable = file.as_ref().filter(|file| file.metadata().is_ok_and(|about| about.is_file() && about.len() > 0));
    let (kind, storage) = if let Some(file) = mappable {
        let storage = Storage::map(file).map_err(cannot_read)?;
        (kind(path, &storage, takes_raw)?, storage)
    } else {
        let mut stream: Box<dyn Read> = file.map_or(Box::new(std::io::stdin()), |file| Box::new(file));
        let mut head = Vec::new();
        stream.by_ref().take(HEAD as u64).read_to_end(&mut head).map_err(cannot_read)?;
        // An endless stream of the wrong kind is refused at once. Some containers only show in the whole.
        kind(path, &head, takes_raw)?;
        let storage = Storage::spool(head.as_slice().chain(stream))?;
        (kind(path, &storage, takes_raw)?, storage)
    };
    Ok(match kind {
        Kind::Npy => Source::One(npy::read(storage.clone(), 0..storage.len())?),
        Kind::Zip => saved(npz::read(storage, &label(path))?),
        Kind::Safetensors => Source::Many(safetensors::read(storage, &label(path))?),
        Kind::Text => Source::One(Content::Text(storage)),
        Kind::Raw => Source::One(Content::Raw(storage)),
    })
}

/// Sorts so that `layer2` comes before `layer10`.
fn sort_naturally(entries: &mut [Entry]) {
    entries.sort_by_cached_key(|entry| {
        let parts = entry.name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        parts
            .map(|part| (if part[0].is_ascii_digit() { part.len() } else { usize::MAX }, part.to_vec()))
            .collect::<Vec<_>>()
    });
}

fn check_count(count: usize) -> Result<()> {
    if count > MAX_TENSORS {
        Err(Error::input(format!("it holds more than {MAX_TENSORS} tensors; compare them in parts")))
    } else {
        Ok(())
    }
}

const NO_TENSOR: &str = "it is no tensor";
const COMPLEX: &str = "Complex numbers are compared part by part, in a last dimension of 2.";

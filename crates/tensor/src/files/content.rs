//! What opening a file gives: one tensor, or a list of named ones that are each read on demand.

use lastbit_array::{Array, Bytes};
use lastbit_error::{Error, Result};

/// The most tensors in one archive or folder.
const MAX_TENSORS: usize = 1_000_000;

/// One tensor, as far as its file describes it.
#[derive(Clone)]
pub(super) enum Content {
    /// Its type and its shape are known.
    Typed(Array<'static>),
    /// Complex numbers, with the two parts in a last dimension.
    Complex(Array<'static>),
    /// Its shape and the size of its elements are known, but not their format.
    Untyped(Array<'static>),
    /// Text that is not parsed yet.
    Text(Bytes<'static>),
    /// Bytes with no header.
    Raw(Bytes<'static>),
}

/// A named member of an archive or a folder.
pub(super) struct Entry {
    pub name: String,
    /// What messages and reports call it.
    pub label: String,
    pub read: Box<dyn Fn() -> Result<Content>>,
    /// Set for a member that need not be a tensor, such as a README. If it cannot be read as one, the bytes that this
    /// gives must be equal on both sides.
    pub read_bytes: Option<Box<dyn Fn() -> Result<Bytes<'static>>>>,
}

impl Entry {
    /// A member that must be a tensor.
    pub fn tensor(name: String, label: String, read: impl Fn() -> Result<Content> + 'static) -> Entry {
        Entry { name, label, read: Box::new(read), read_bytes: None }
    }

    /// Lets the member be compared as these bytes if it cannot be read as a tensor.
    pub fn or_else_bytes(self, read_bytes: impl Fn() -> Result<Bytes<'static>> + 'static) -> Entry {
        Entry { read_bytes: Some(Box::new(read_bytes)), ..self }
    }
}

/// The metadata of one safetensors file.
pub(super) struct Metadata {
    /// What reports call it: `__metadata__`, prefixed with the file's name if the file is in a folder.
    pub name: String,
    /// Each as `key: value`, sorted.
    pub items: Vec<String>,
}

/// The members of an archive or a folder.
#[derive(Default)]
pub(super) struct Collection {
    pub entries: Vec<Entry>,
    /// Whether they are in the order in which they were saved. Otherwise they are sorted by name.
    pub is_in_saved_order: bool,
    pub metadata: Vec<Metadata>,
}

impl Collection {
    pub fn in_saved_order(entries: Vec<Entry>) -> Collection {
        Collection { entries, is_in_saved_order: true, metadata: Vec::new() }
    }

    /// Sorts by name, with numbers in numeric order, so that `layer2` comes before `layer10`.
    pub fn sort_by_name(&mut self) {
        self.entries.sort_by_cached_key(|entry| {
            let runs = entry.name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
            // A number with fewer digits is smaller, and any number comes before other text.
            let key = |run: &[u8]| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec());
            runs.map(key).collect::<Vec<_>>()
        });
    }
}

/// An opened file, folder or value in memory.
pub(super) enum Opened {
    One(Content),
    Many(Collection),
}

pub(super) fn check_tensor_count(count: usize) -> Result<()> {
    if count > MAX_TENSORS {
        return Err(Error::input(format!("it holds more than {MAX_TENSORS} tensors; compare them in parts")));
    }
    Ok(())
}

/// The error for a second member with the same name, which would hide the first from the comparison.
pub(super) fn repeated_name(name: &str) -> Error {
    Error::input(format!("it holds two tensors named {name:?}"))
}

pub(super) fn not_a_tensor() -> Error {
    Error::input("it is no tensor")
}

impl Opened {
    /// Refuses an empty collection, since two of those would agree with nothing compared.
    pub fn unless_empty(self) -> Result<Opened> {
        match &self {
            Opened::Many(collection) if collection.entries.is_empty() => Err(Error::input("it holds no tensors")),
            _ => Ok(self),
        }
    }
}

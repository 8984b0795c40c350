//! Matching the tensors of two inputs by name.

use super::content::{Collection, Entry, Opened};
use super::memory::Tensors;
use super::options::Options;
use super::paths::{self, is_standard_input};
use super::{metadata, read, resolve};
use crate::side::{BothSides, Role, Side};
use lastbit_array::{Array, Element};
use lastbit_error::{Error, Result, message};
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// Where one side's tensors are.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// A file, a folder, a pipe, or `-` for standard input.
    Path(&'a Path),
    /// In memory.
    Memory {
        /// What messages and reports call them.
        label: &'a str,
        /// The arrays.
        tensors: &'a Tensors,
    },
}

impl Input<'_> {
    fn label(self) -> String {
        match self {
            Input::Path(path) => paths::label(path),
            Input::Memory { label, .. } => label.into(),
        }
    }

    /// The name that a report gives a tensor that is alone in this input.
    fn lone_tensor_name(self) -> String {
        match self {
            Input::Path(path) => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            Input::Memory { .. } => String::new(),
        }
    }
}

/// The tensors that have one name.
#[allow(clippy::large_enum_variant)]
pub enum Paired {
    /// Both sides have it.
    Both {
        /// The result under test.
        actual: Side<'static>,
        /// The result that it should agree with.
        expected: Side<'static>,
        /// A more precise result, if one was given.
        truth: Option<Side<'static>>,
    },
    /// This side lacks it.
    Missing(Role),
}

/// One input's tensors, before any is read.
struct Listing {
    label: String,
    /// False for a file that holds one tensor, whose one entry has no name yet.
    is_collection: bool,
    collection: Collection,
}

impl Listing {
    /// Opens an input and lists its tensors. If the options name some, only those are kept.
    fn of(input: Input, options: &Options) -> Result<Listing> {
        let label = input.label();
        let opened = match input {
            Input::Path(path) => read::open(path, options.format.is_some())?,
            Input::Memory { tensors, .. } => {
                tensors.clone().open(&label).and_then(Opened::unless_empty).map_err(|cause| cause.about(&label))?
            }
        };
        Ok(match opened {
            Opened::One(content) => {
                let entry = Entry::tensor(String::new(), label.clone(), move || Ok(content.clone()));
                Listing { label, is_collection: false, collection: Collection::in_saved_order(vec![entry]) }
            }
            Opened::Many(mut collection) => {
                collection.entries.retain(|entry| options.names.is_empty() || options.names.contains(&entry.name));
                Listing { label, is_collection: true, collection }
            }
        })
    }

    /// Gives this input's only tensor `name`, so that it pairs with a file that holds a single tensor. It is an error
    /// if there are none or several.
    fn rename_only_tensor(&mut self, name: &str, options: &Options) -> Result<()> {
        match self.collection.entries.as_mut_slice() {
            [only] => {
                only.name = name.into();
                Ok(())
            }
            [] => Err(Error::usage(format!("it has no tensor named {:?}", options.names[0])).about(&self.label)),
            entries => Err(Error::usage(message!(
                "{} holds {} tensors, and the other side one; choose with <name>, such as <name {}>",
                self.label,
                entries.len(),
                entries[0].name.escape_debug()
            ))),
        }
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.collection.entries.iter().map(|entry| &entry.name)
    }

    fn into_entries(self) -> HashMap<String, Entry> {
        self.collection.entries.into_iter().map(|entry| (entry.name.clone(), entry)).collect()
    }
}

/// Two inputs, and perhaps a third with the truth, whose tensors are matched by name.
pub struct Pairing {
    /// All that there is to compare: the expected tensors in order, then those that only the actual side has, then any
    /// metadata that differs.
    pub names: Vec<String>,
    /// Whether the tensors are in the order in which they were saved.
    pub is_in_saved_order: bool,
    /// Whether every input is an archive or a folder.
    all_are_collections: bool,
    metadata_errors: HashMap<String, Error>,
    entries: BothSides<HashMap<String, Entry>>,
    truth: Option<HashMap<String, Entry>>,
    options: Options,
}

impl Pairing {
    /// Opens the inputs and lists their tensors, but reads none yet.
    pub fn open(actual: Input, expected: Input, truth: Option<Input>, options: &Options) -> Result<Pairing> {
        let inputs = [actual, expected].into_iter().chain(truth);
        if inputs.filter(|input| matches!(input, Input::Path(path) if is_standard_input(path))).count() > 1 {
            return Err(Error::usage("only one side can be standard input; use <(COMMAND) for the other"));
        }
        let lone_name = actual.lone_tensor_name();
        let mut actual = Listing::of(actual, options)?;
        let mut expected = Listing::of(expected, options)?;
        let mut truth = truth.map(|truth| Listing::of(truth, options)).transpose()?;

        let listings: Vec<&mut Listing> = [&mut actual, &mut expected].into_iter().chain(&mut truth).collect();
        let all_are_collections = listings.iter().all(|listing| listing.is_collection);
        if !options.names.is_empty() && !listings.iter().any(|listing| listing.is_collection) {
            return Err(Error::usage(message!(
                "<name> chooses among the tensors of an archive or a folder, and these files hold one each"
            )));
        }
        if !all_are_collections {
            listings.into_iter().try_for_each(|listing| listing.rename_only_tensor(&lone_name, options))?;
        }

        let mut seen = HashSet::new();
        let mut names: Vec<String> =
            expected.names().chain(actual.names()).filter(|&name| seen.insert(name)).cloned().collect();
        if let Some(unknown) = options.names.iter().find(|name| all_are_collections && !seen.contains(name)) {
            let name = format!("{unknown:?}");
            return Err(Error::usage(message!(
                "neither side has a tensor named {}; leave out <name> to see them all",
                name
            )));
        }
        let is_in_saved_order = all_are_collections
            && expected.collection.is_in_saved_order
            && expected.names().eq(&names)
            && (!actual.collection.is_in_saved_order || actual.names().eq(&names));

        let mut metadata_errors = Vec::new();
        if all_are_collections && options.names.is_empty() {
            metadata_errors = metadata::differences(
                BothSides { actual: &actual.collection.metadata, expected: &expected.collection.metadata },
                BothSides { actual: &actual.label, expected: &expected.label },
            );
        }
        names.extend(metadata_errors.iter().map(|(name, _)| name.clone()));
        Ok(Pairing {
            names,
            is_in_saved_order,
            all_are_collections,
            metadata_errors: metadata_errors.into_iter().collect(),
            entries: BothSides { actual: actual.into_entries(), expected: expected.into_entries() },
            truth: truth.map(Listing::into_entries),
            options: options.clone(),
        })
    }

    /// Reads the tensors that have this name, which is one of [`names`](Self::names).
    pub fn read(&self, name: &str) -> Result<Paired> {
        if let Some(error) = self.metadata_errors.get(name) {
            return Err(error.clone());
        }
        let Some(actual) = self.entries.actual.get(name) else { return Ok(Paired::Missing(Role::Actual)) };
        let Some(expected) = self.entries.expected.get(name) else { return Ok(Paired::Missing(Role::Expected)) };
        let entries = BothSides { actual, expected };
        self.read_tensors(name, entries).or_else(|cause| read_as_equal_bytes(entries, cause))
    }

    fn read_tensors(&self, name: &str, entries: BothSides<&Entry>) -> Result<Paired> {
        let BothSides { actual, expected } = resolve::pair(entries, &self.options, self.all_are_collections)?;
        let read_truth = |entries: &HashMap<String, Entry>| {
            let entry = entries.get(name);
            let entry = entry.ok_or_else(|| Error::input(format!("the truth has no tensor named {name:?}")))?;
            resolve::truth(entry, &self.options, &expected)
        };
        let truth = self.truth.as_ref().map(read_truth).transpose()?;
        Ok(Paired::Both { actual: actual.side, expected: expected.side, truth })
    }
}

/// The fallback for two members that could not be read as tensors; `cause` says why. If they need not be tensors and
/// their bytes are equal, they are paired as arrays of bytes. Otherwise it is an error.
fn read_as_equal_bytes(entries: BothSides<&Entry>, cause: Error) -> Result<Paired> {
    let bytes = |entry: &Entry| entry.read_bytes.as_ref()?().ok();
    let Some((actual, expected)) = bytes(entries.actual).zip(bytes(entries.expected)) else { return Err(cause) };
    if actual[..] != expected[..] {
        return Err(cause.reworded(|cause| {
            message!(
                "{}. It differs from its like on the other side, and what is not compared must not differ; make them \
                 agree, move them away, or choose the tensors with <name>",
                cause
            )
        }));
    }
    let array = Array::new(actual, Element::Int { bytes: 1, signed: false }, &[expected.len()])?;
    let side = |entry: &Entry| Side::of(array.clone(), &entry.label);
    Ok(Paired::Both { actual: side(entries.actual), expected: side(entries.expected), truth: None })
}

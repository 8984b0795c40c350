//! The values of options, each read from the text that the command takes.

use clap::builder::{ValueParser, ValueParserFactory};
use lastbit_error::{Error, Result, Spelling};
use lastbit_float::names;
use lastbit_sweep::Budget;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt::{self, Debug, Display, Formatter};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

/// A value that was read from text, such as `"f16".parse()?`. It keeps the text, and is stored and shown as that.
#[derive(Clone)]
pub struct Parsed<T> {
    text: String,
    value: T,
}

impl<T: Clone> Parsed<T> {
    /// The value of an option, if it was given.
    pub(crate) fn value_of(option: &Option<Parsed<T>>) -> Option<T> {
        option.as_ref().map(|parsed| parsed.value.clone())
    }
}

impl<T> std::ops::Deref for Parsed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: FromStr<Err = Error>> FromStr for Parsed<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Parsed<T>> {
        Ok(Parsed { text: text.into(), value: text.parse()? })
    }
}

/// So that the command's parser gives its errors in the command's own spelling.
impl<T: FromStr<Err = Error> + Clone + Send + Sync + 'static> ValueParserFactory for Parsed<T> {
    type Parser = ValueParser;

    fn value_parser() -> ValueParser {
        ValueParser::new(|text: &str| {
            text.parse::<Parsed<T>>().map_err(|error| error.message().spelled(Spelling::Command))
        })
    }
}

impl<T> Display for Parsed<T> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl<T> Debug for Parsed<T> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Debug::fmt(&self.text, f)
    }
}

impl<T> Serialize for Parsed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

/// From its text, or from a number.
impl<'de, T: FromStr<Err = Error>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Parsed<T>, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(serde::de::Error::custom)
    }
}

/// An input: a file, or a value that is in memory already.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Source<T> {
    /// Its path.
    File(PathBuf),
    /// No file is read.
    Memory {
        /// What messages call it.
        name: String,
        /// What the file would hold.
        value: T,
    },
}

impl<T> Source<T> {
    /// Its path, if it is a file.
    pub fn path(&self) -> Option<&Path> {
        if let Source::File(path) = self { Some(path) } else { None }
    }
}

impl<T> Default for Source<T> {
    fn default() -> Source<T> {
        Source::File(PathBuf::new())
    }
}

impl<T> From<std::ffi::OsString> for Source<T> {
    fn from(path: std::ffi::OsString) -> Source<T> {
        Source::File(path.into())
    }
}

impl<T> Display for Source<T> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Source::File(path) => Display::fmt(&path.display(), f),
            Source::Memory { name, .. } => f.write_str(name),
        }
    }
}

/// A time with its unit: `500ms`, `10s`, `2m` or `1h`.
#[derive(Clone, Copy)]
pub struct Time(pub Duration);

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Time> {
        match text.parse() {
            Ok(Budget::Time(time)) => Ok(Time(time)),
            _ => Err(Error::usage("write a time with its unit: 500ms, 10s, 2m or 1h")),
        }
    }
}

/// One part of a sweep, written `I/N` and counted from 1.
#[derive(Clone, Copy)]
pub struct Shard {
    /// Which part, from 0.
    pub index: u64,
    /// How many parts there are.
    pub count: u64,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Shard> {
        match text.split_once('/').map(|(shard, count)| (shard.trim().parse::<u64>(), count.trim().parse())) {
            Some((Ok(shard @ 1..), Ok(count @ ..=65536))) if shard <= count => Ok(Shard { index: shard - 1, count }),
            _ => Err(Error::usage("write it as I/N, counting from 1, with N up to 65536")),
        }
    }
}

/// `screen`, or `mpfr` to judge every result the slow way.
#[derive(Clone, Copy)]
pub struct Oracle {
    /// Whether it is `screen`.
    pub uses_screen: bool,
}

impl FromStr for Oracle {
    type Err = Error;

    fn from_str(text: &str) -> Result<Oracle> {
        crate::builder::uses_screen(text).map(|uses_screen| Oracle { uses_screen })
    }
}

/// `ftz`, the one excuse that a kernel can have.
#[derive(Clone, Copy)]
pub struct Flushing;

impl FromStr for Flushing {
    type Err = Error;

    fn from_str(text: &str) -> Result<Flushing> {
        crate::builder::allows_flushing(text).map(|_| Flushing)
    }
}

/// Which arithmetic a compiled kernel has.
#[derive(Clone, Copy)]
pub enum Matching {
    /// `stock`: the recipe's bits, even where they are worse.
    Stock,
    /// `math`: a more accurate kernel for the same formats.
    Math,
}

impl FromStr for Matching {
    type Err = Error;

    fn from_str(text: &str) -> Result<Matching> {
        names::choose("arithmetic", text, &[("stock", Matching::Stock), ("math", Matching::Math)])
    }
}

/// A step of a trade-off whose recipe is to be written, as `STEP=FILE`.
#[derive(Clone)]
pub struct SavedStep {
    /// The step's name.
    pub step: String,
    /// Where its recipe goes.
    pub file: PathBuf,
}

impl FromStr for SavedStep {
    type Err = Error;

    fn from_str(text: &str) -> Result<SavedStep> {
        let parts = text.split_once('=').map(|(step, file)| SavedStep { step: step.into(), file: file.into() });
        parts.ok_or_else(|| Error::usage("write the step and its file, as in split-k-4=split.toml"))
    }
}

/// A tensor's sizes, as in `256x256`.
#[derive(Clone)]
pub struct TensorShape(pub Vec<usize>);

impl FromStr for TensorShape {
    type Err = Error;

    fn from_str(text: &str) -> Result<TensorShape> {
        lastbit_tensor::parse_shape(text).map(TensorShape)
    }
}

//! `lastbit.lock`: each published limit, with the measurements behind it and the raises that were made.

use super::measurement::Measurement;
use super::promise::Promise;
use lastbit_error::{Error, ErrorKind, Result};
use lastbit_system::{Mistake, from_toml, locate};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const VERSION: u32 = 1;
const HEADING: &str =
    "# Written by `lastbit lock`. Limits here only tighten: `lastbit check --base` fails on a raise.\n";
const CONFLICT_MARKERS: [&str; 3] = ["<<<<<<<", "=======", ">>>>>>>"];

/// One entry of the lock.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LockedEntry {
    #[serde(flatten)]
    pub promise: Promise,
    /// The margin, such as `20%`, that was added to a search's largest error to get the limit.
    pub headroom: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub measured: Vec<Measurement>,
    /// Serde cannot refuse unknown keys beside a flattened field, so they are gathered here for `parse` to refuse.
    #[serde(flatten, skip_serializing)]
    unknown: BTreeMap<String, toml::Value>,
}

impl LockedEntry {
    pub fn new(promise: Promise, headroom: Option<String>, mut measured: Vec<Measurement>) -> LockedEntry {
        measured.sort_by(|a, b| a.key().cmp(&b.key()));
        LockedEntry { promise, headroom, measured, unknown: BTreeMap::new() }
    }
}

/// A raise that the user asked for, kept for reviewers to see. A raise is any loosening of a promise: a higher limit,
/// but also a narrower range, a new excuse or a dropped entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RecordedRaise {
    pub name: String,
    pub reason: String,
    /// Each way in which the entry came to promise less, in words.
    pub changes: Vec<String>,
    pub from: Promise,
    /// None if the entry was dropped.
    pub to: Option<Promise>,
}

/// A whole lock.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u32,
    /// The Markdown file that holds the published table.
    pub(crate) table: Option<String>,
    #[serde(default, rename = "entry")]
    pub(crate) entries: BTreeMap<String, LockedEntry>,
    /// The recorded raises, oldest first. None is ever removed.
    #[serde(default, rename = "raise", skip_serializing_if = "Vec::is_empty")]
    pub(crate) raises: Vec<RecordedRaise>,
}

impl Default for Lock {
    fn default() -> Lock {
        Lock { version: VERSION, table: None, entries: BTreeMap::new(), raises: Vec::new() }
    }
}

impl Lock {
    /// Reads the text of a `lastbit.lock`. An error gives its line.
    pub fn parse(source: &str) -> Result<Lock> {
        let is_conflict = |line: &str| CONFLICT_MARKERS.iter().any(|marker| line.starts_with(marker));
        if let Some(index) = source.lines().position(is_conflict) {
            let cause = Error::input("a merge conflict; keep the side with the tighter limits, and run `lastbit lock`");
            return Err(cause.about(format!("line {}", index + 1)));
        }
        let read = || {
            let lock: Lock = from_toml(source, VERSION)?;
            let Some(key) = lock.entries.values().find_map(|entry| entry.unknown.keys().next()) else {
                return Ok(lock);
            };
            let at = source.find(&format!("\n{key}")).map_or(0, |line_end| line_end + 1);
            Err((at, Error::input(format!("unknown key `{key}`; restore the lock from git"))))
        };
        read().map_err(|(at, cause): Mistake| {
            cause.with_kind(ErrorKind::Input).about(format!("line {}", locate(source, at)))
        })
    }

    /// The text of its file.
    pub fn text(&self) -> String {
        HEADING.to_owned() + &toml::to_string_pretty(self).expect("a lock is plain data")
    }
}

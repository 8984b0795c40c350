//! `lastbit.lock`: each published limit, with the measurements behind it and the raises that were made.

use crate::Promise;
use lastbit_error::{Error, ErrorKind, Result};
use lastbit_system::{from_toml, locate};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const VERSION: u32 = 1;
const HEADING: &str =
    "# Written by `lastbit lock`. Limits here only tighten: `lastbit check --base` fails on a raise.\n";

/// A witness and its result, as `0x3f800000 0x40000000 -> 0x3f800000`, then any other lanes after `in`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[allow(missing_docs)]
pub struct Stored {
    pub args: Vec<String>,
    pub got: String,
    pub vector: Vec<Vec<String>>,
}

impl From<Stored> for String {
    fn from(Stored { args, got, vector }: Stored) -> String {
        let lanes: Vec<String> = vector.iter().map(|lane| lane.join(" ")).collect();
        format!("{} -> {got}{}{}", args.join(" "), if lanes.is_empty() { "" } else { " in " }, lanes.join(", "))
    }
}

impl TryFrom<String> for Stored {
    type Error = Error;

    fn try_from(text: String) -> Result<Stored> {
        let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        let (args, rest) = text.split_once(" -> ").unwrap_or_default();
        let (got, lanes) = rest.split_once(" in ").unwrap_or((rest, ""));
        let stored =
            Stored { args: words(args), got: got.into(), vector: lanes.split_terminator(',').map(words).collect() };
        let is_bits =
            |word: &String| word.strip_prefix("0x").is_some_and(|digits| u64::from_str_radix(digits, 16).is_ok());
        let is_whole = stored.args.iter().chain(stored.vector.iter().flatten()).chain([&stored.got]).all(is_bits);
        if is_whole && (1..=3).contains(&stored.args.len()) && stored.vector.len() <= 64 {
            Ok(stored)
        } else {
            Err(Error::input(format!("`{text}` is not a witness; restore the lock from git")))
        }
    }
}

/// What the search that `check` repeats found, where `lock` went on to look harder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct CheckSearch {
    pub method: String,
    /// A digest of the numbers in the target's code. With others, the same method tries other inputs.
    pub constants: String,
    pub max_ulp: f64,
    pub misrounded: u64,
}

/// What one variant did on one platform.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Measurement {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub variant: String,
    pub max_ulp: f64,
    pub exhaustive: bool,
    pub inputs: u64,
    pub misrounded: u64,
    /// The ranges, and for a search its seed, budget and version. Under the same ones, the same code gives the same figures.
    pub method: String,
    /// A digest of the results for a fixed sample.
    pub results: String,
    pub witnesses: Vec<Stored>,
    pub environment: BTreeMap<String, String>,
    #[serde(default, rename = "check", skip_serializing_if = "Option::is_none")]
    pub check_search: Option<CheckSearch>,
}

/// One entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Locked {
    #[serde(flatten)]
    pub promise: Promise,
    /// What was added to a searched maximum to make the limit.
    pub headroom: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub measured: Vec<Measurement>,
    /// Keys that it should not have.
    #[serde(flatten, skip_serializing)]
    pub unknown: BTreeMap<String, toml::Value>,
}

/// A raise, kept for reviewers to see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Raise {
    pub name: String,
    pub reason: String,
    pub changes: Vec<String>,
    /// What was promised before it, and after it unless the entry was dropped.
    pub from: Promise,
    pub to: Option<Promise>,
}

/// A whole lock.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Lock {
    version: u32,
    /// The Markdown file that holds the published table.
    pub table: Option<String>,
    #[serde(default, rename = "entry")]
    pub entries: BTreeMap<String, Locked>,
    #[serde(default, rename = "raise", skip_serializing_if = "Vec::is_empty")]
    pub raises: Vec<Raise>,
}

impl Default for Lock {
    fn default() -> Lock {
        Lock { version: VERSION, table: None, entries: BTreeMap::new(), raises: Vec::new() }
    }
}

impl Lock {
    /// An error gives its line.
    pub fn parse(source: &str) -> Result<Lock> {
        match source
            .lines()
            .position(|line| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker)))
        {
            Some(line) => Err(Error::input(format!(
                "line {}: a merge conflict; keep the side with the tighter limits, and run `lastbit lock`",
                line + 1
            ))),
            None => {
                let known = |lock: Lock| match lock.entries.values().find_map(|entry| entry.unknown.keys().next()) {
                    Some(key) => Err((
                        source.find(&format!("\n{key}")).map_or(0, |at| at + 1),
                        Error::input(format!("unknown key `{key}`; restore the lock from git")),
                    )),
                    None => Ok(lock),
                };
                from_toml(source, VERSION).and_then(known).map_err(|(at, cause)| {
                    cause.with_kind(ErrorKind::Input).about(format!("line {}", locate(source, at)))
                })
            }
        }
    }

    /// As it is stored.
    pub fn text(&self) -> String {
        HEADING.to_owned() + &toml::to_string_pretty(self).expect("a lock is plain data")
    }

    /// Each entry that promises less than it did in `base`, with how. A raise that was recorded since has its reason.
    pub fn raised_since(&self, base: &Lock) -> Vec<(String, Vec<String>, Option<String>)> {
        let recent = self.raises.strip_prefix(base.raises.as_slice());
        let raised = base.entries.iter().filter_map(|(name, old)| {
            let now = self.entries.get(name).map(|entry| &entry.promise);
            let changes = old.raises_to(now);
            // Each record but a drop must start from what the one before left, and the last must leave what there is.
            let (mut promised, mut reason) = (Some(&old.promise), None);
            for raise in recent.unwrap_or_default().iter().filter(|raise| raise.name == *name) {
                if promised
                    .is_some_and(|own| raise.to.is_none() || old.raises_between(own, Some(&raise.from)).is_empty())
                {
                    (promised, reason) = (raise.to.as_ref(), Some(raise.reason.clone()));
                }
            }
            let is_covered = promised.map_or(now.is_none(), |own| old.raises_between(own, now).is_empty());
            (!changes.is_empty()).then(|| (name.clone(), changes, reason.filter(|_| is_covered)))
        });
        let erased = recent
            .is_none()
            .then(|| (crate::LOCK.into(), vec!["the record of an earlier raise was changed or removed".into()], None));
        raised.chain(erased).collect()
    }
}

//! What the lock stores of one variant's sweeps on one platform.

use lastbit_error::{Error, Result};
use lastbit_schema::{Bits, Witness};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Increase this whenever a change makes a search try different inputs for the same seed and budget.
const SEARCH_VERSION: u32 = 2;
const MAX_ARGUMENTS: usize = 3;
const MAX_LANES: usize = 64;

/// An input and its result. It is stored as `0x3f800000 0x40000000 -> 0x3f800000`, with any lanes after `in`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct StoredWitness {
    pub(crate) args: Vec<Bits>,
    pub(crate) got: Bits,
    /// For a vector function, the arguments in every lane of the call.
    pub(crate) vector: Vec<Vec<Bits>>,
}

impl StoredWitness {
    /// Converts a sweep's witness for the lock. None if it has no result, or came from a ragged or mixed call (one with
    /// an awkward length or alignment, or unlike neighbours). Those calls cannot be repeated from the witness's inputs
    /// alone, and every sweep makes them anyway.
    pub(crate) fn of(witness: &Witness) -> Option<StoredWitness> {
        let got = witness.got.filter(|_| witness.call.is_none())?;
        Some(StoredWitness { args: witness.args.clone(), got, vector: witness.vector.clone() })
    }

    /// Whether two witnesses have the same inputs, whatever their results.
    pub(crate) fn is_same_call(&self, other: &StoredWitness) -> bool {
        self.args == other.args && self.vector == other.vector
    }

    fn read(text: &str) -> Option<StoredWitness> {
        let bits = |word: &str| Bits::try_from(word.to_owned()).ok();
        let list = |words: &str| words.split_whitespace().map(bits).collect::<Option<Vec<Bits>>>();
        let (args, rest) = text.split_once(" -> ")?;
        let (got, lanes) = rest.split_once(" in ").unwrap_or((rest, ""));
        let vector: Vec<_> = lanes.split_terminator(',').map(list).collect::<Option<_>>()?;
        let witness = StoredWitness { args: list(args)?, got: bits(got)?, vector };
        ((1..=MAX_ARGUMENTS).contains(&witness.args.len()) && witness.vector.len() <= MAX_LANES).then_some(witness)
    }
}

impl From<StoredWitness> for String {
    fn from(StoredWitness { args, got, vector }: StoredWitness) -> String {
        let list = |args: &Vec<Bits>| args.iter().map(Bits::to_string).collect::<Vec<_>>().join(" ");
        let lanes: Vec<String> = vector.iter().map(list).collect();
        format!("{} -> {got}{}{}", list(&args), if lanes.is_empty() { "" } else { " in " }, lanes.join(", "))
    }
}

impl TryFrom<String> for StoredWitness {
    type Error = Error;

    fn try_from(text: String) -> Result<StoredWitness> {
        StoredWitness::read(&text)
            .ok_or_else(|| Error::input(format!("`{text}` is not a witness; restore the lock from git")))
    }
}

/// How inputs were chosen, where not all were tried.
pub(crate) enum Search<'a> {
    Quick,
    /// One search. The limit is recorded too, since it affects which inputs the search tries.
    Budgeted {
        budget: u64,
        seed: u64,
        limit: Option<&'a str>,
    },
    /// The worst result of this number of searches.
    WorstOf(usize),
}

/// Which inputs a measurement tried. Under equal methods, the same code gives the same figures.
///
/// It is stored as `RANGES` or `RANGES; SEARCH`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub(crate) struct Method {
    ranges: String,
    /// Never parsed, only compared as text, so a search stored by another release loads and matches none of ours.
    search: Option<String>,
}

impl Method {
    /// Every input in these ranges.
    pub fn over(ranges: &[String]) -> Method {
        Method { ranges: if ranges.is_empty() { "all".into() } else { ranges.join(", ") }, search: None }
    }

    /// This search of the same ranges.
    pub fn searched(self, search: Search) -> Method {
        let search = match search {
            Search::Quick => "quick".into(),
            Search::Budgeted { budget, seed, limit } => {
                format!("search {SEARCH_VERSION} of {budget} with seed {seed} and limit {}", limit.unwrap_or("none"))
            }
            Search::WorstOf(count) => format!("the worst of {count} searches"),
        };
        Method { search: Some(search), ..self }
    }

    pub fn has_same_ranges(&self, other: &Method) -> bool {
        self.ranges == other.ranges
    }
}

impl From<String> for Method {
    fn from(text: String) -> Method {
        match text.split_once("; ") {
            Some((ranges, search)) => Method { ranges: ranges.into(), search: Some(search.into()) },
            None => Method { ranges: text, search: None },
        }
    }
}

impl From<Method> for String {
    fn from(Method { ranges, search }: Method) -> String {
        search.into_iter().fold(ranges, |ranges, search| format!("{ranges}; {search}"))
    }
}

/// What `lock` found with the one search that `check` repeats. It is stored separately because the measurement's own
/// figures include `lock`'s longer sweeps, which `check` does not repeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CheckSearch {
    pub method: Method,
    /// A digest of the constants in the target's code. If they change, the same method tries different inputs.
    pub constants: String,
    pub max_ulp: f64,
    pub misrounded: u64,
}

/// What one variant did on one platform.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Measurement {
    /// The variant's label.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub variant: String,
    pub max_ulp: f64,
    /// Whether nothing was left untried, so that `max_ulp` is the true maximum.
    pub exhaustive: bool,
    pub inputs: u64,
    pub misrounded: u64,
    pub method: Method,
    /// A digest of the results for a fixed sample of inputs.
    pub results: String,
    /// The inputs with the largest errors.
    pub witnesses: Vec<StoredWitness>,
    /// The platform: its processor, compiler, libraries and so on.
    pub environment: BTreeMap<String, String>,
    #[serde(default, rename = "check", skip_serializing_if = "Option::is_none")]
    pub check_search: Option<CheckSearch>,
}

impl Measurement {
    /// Its variant and platform. An entry has one measurement for each key, sorted by key.
    pub fn key(&self) -> (&String, &BTreeMap<String, String>) {
        (&self.variant, &self.environment)
    }
}

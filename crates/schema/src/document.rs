//! The one JSON object that a command prints.

use crate::{Kind, Report, migrate};
use lastbit_error::{Error, ErrorKind, Result, message};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// The version of the JSON. Fields may be added within it, but none is removed or changes its meaning.
const SCHEMA: u32 = 1;

/// Something that could not be run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// What sort of error it was. Version 0.1 did not record that.
    #[serde(default)]
    pub kind: Option<ErrorKind>,
    /// The target or entry that could not be run, if the error concerns only one.
    pub target: Option<String>,
    /// The cause.
    pub message: String,
}

/// Results and errors, with what produced them. It displays as its JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Document<T> {
    schema: u32,
    /// What its results are, if it has any.
    #[serde(default)]
    pub kind: Option<Kind>,
    /// A shell command that gives these results again.
    pub command: Option<String>,
    pub results: Vec<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Value>,
    #[serde(default)]
    pub errors: Vec<Failure>,
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
}

impl<T> Document<T> {
    /// A document of these results, with no command and no environment.
    pub fn new(results: Vec<T>) -> Document<T> {
        let environment = BTreeMap::new();
        Document { schema: SCHEMA, kind: None, command: None, results, summary: None, errors: Vec::new(), environment }
    }
}

impl Document<Report> {
    /// Reads what a command printed with `--json`, in this release or an earlier one.
    pub fn read(text: &str) -> Result<Document<Report>> {
        let Document { schema, kind, command, results, summary, errors, environment } =
            text.parse::<Document<Value>>()?;
        let read = |fields: Value| Report::from_json(kind.map_or_else(|| migrate::kind_of(&fields), Ok)?, fields);
        let results: Vec<Report> = results.into_iter().map(read).collect::<Result<_>>()?;
        let kind = kind.or(results.first().map(Report::kind));
        Ok(Document { schema, kind, command, results, summary, errors, environment })
    }
}

impl<T: Serialize> std::fmt::Display for Document<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        writeln!(f, "{}", serde_json::to_string_pretty(self).expect("reports are plain data"))
    }
}

impl<T: DeserializeOwned> std::str::FromStr for Document<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Document<T>> {
        #[derive(Deserialize)]
        struct Versioned {
            schema: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        let malformed = |error: serde_json::Error| {
            Error::input(message!(
                "it is not the JSON of lastbit's results ({}); give what a command printed with <json>",
                error
            ))
        };
        match serde_json::from_str(text).map_err(malformed)? {
            Versioned { schema: SCHEMA } => serde_json::from_str(text).map_err(malformed),
            Versioned { schema } => {
                Err(Error::input(format!("this lastbit reads schema {SCHEMA} of results, not {schema}; upgrade it")))
            }
        }
    }
}

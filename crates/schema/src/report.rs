//! One result of any kind.

use crate::*;
use lastbit_error::{Error, Result, Spelling};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt::{self, Display, Formatter};

/// What sort of result a run gives. All the results of one run are of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Kind {
    Sweep,
    Against,
    Source,
    Explain,
    Diff,
    Audit,
    Recipe,
    Compile,
    Step,
    Bench,
    Check,
    Written,
    List,
}

/// One result. Its JSON has a `kind` field that names the variant, except for `Check` and `Explain`, which use `kind`
/// for a finer distinction of their own.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Report {
    /// A function, held against the exact value.
    Sweep(Box<SweepReport>),
    /// A function, held against another.
    Against(Box<AgainstReport>),
    /// The kernel that a device would run.
    Source(Box<SourceReport>),
    /// Two tensors.
    Diff(Box<DiffReport>),
    /// A kernel's audit at one shape.
    Audit(Box<AuditReport>),
    /// A recipe that was revealed, checked or replayed.
    Recipe(Box<RecipeReport>),
    /// A recipe that was written as source.
    Compile(Box<CompileReport>),
    /// One step of a trade-off.
    Step(Box<StepReport>),
    /// A paired timing.
    Bench(Box<BenchReport>),
    /// A file that was written.
    Written(Box<WrittenReport>),
    /// What lastbit knows, and the devices that it found.
    List(Box<Catalogue>),
    /// One entry of a suite.
    #[serde(untagged)]
    Check(Box<CheckReport>),
    /// One input.
    #[serde(untagged)]
    Explain(Box<ExplainReport>),
}

/// The kernel that a device would run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct SourceReport {
    pub target: String,
    pub source: String,
    pub flags: String,
}

impl Display for SourceReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.source.trim_start())
    }
}

/// A file that was written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrittenReport {
    /// Its name.
    pub written: String,
    /// For a starting suite: how many functions were recognised by name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub functions: Option<usize>,
}

impl Display for WrittenReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.functions {
            None => writeln!(f, "Wrote {}.", self.written),
            Some(count) => writeln!(
                f,
                "Wrote {}, with {count} function(s) recognised by name. Read it over, then run `lastbit lock`.",
                self.written
            ),
        }
    }
}

/// Implements `From`, `Display`, `kind` and `from_json` for `Report`, given each variant and the type that it holds.
macro_rules! kinds {
    ($($kind:ident($type:ty)),*) => {
        $(impl From<$type> for Report {
            fn from(report: $type) -> Report {
                Report::$kind(Box::new(report))
            }
        })*

        impl Report {
            /// Which variant it is.
            pub fn kind(&self) -> Kind {
                match self {
                    $(Report::$kind(_) => Kind::$kind),*
                }
            }

            /// Reads the JSON of a result that is of this kind.
            pub fn from_json(kind: Kind, fields: Value) -> Result<Report> {
                match kind {
                    $(Kind::$kind => read(fields).map(Report::$kind)),*
                }
            }
        }

        impl Display for Report {
            fn fmt(&self, f: &mut Formatter) -> fmt::Result {
                match self {
                    $(Report::$kind(report) => report.fmt(f)),*
                }
            }
        }
    };
}

kinds! {
    Sweep(SweepReport), Against(AgainstReport), Source(SourceReport), Explain(ExplainReport), Diff(DiffReport),
    Audit(AuditReport), Recipe(RecipeReport), Compile(CompileReport), Step(StepReport), Bench(BenchReport),
    Check(CheckReport), Written(WrittenReport), List(Catalogue)
}

fn read<T: DeserializeOwned>(fields: Value) -> Result<T> {
    serde_json::from_value(fields)
        .map_err(|error| Error::input(format!("a result is damaged, or from a later lastbit ({error})")))
}

impl Report {
    /// Its text, with any option spelled for the given front end, such as `--format f16` or `format="f16"`.
    pub fn text(&self, spelling: Spelling) -> String {
        match self {
            Report::Against(report) => report.text(spelling),
            Report::Audit(report) => report.text(spelling),
            Report::Diff(report) => report.text(spelling),
            _ => self.to_string(),
        }
    }

    /// The command's exit status for it: 0 if it passed or only measured, 1 if it failed, 2 if it is incomplete.
    pub fn exit_status(&self) -> u8 {
        match self {
            Report::Sweep(report) => report.verdict.exit_status(),
            Report::Against(report) => report.verdict.exit_status(),
            Report::Explain(report) => report.verdict.exit_status(),
            Report::Audit(report) => report.verdict.exit_status(),
            Report::Recipe(report) => report.verdict.exit_status(),
            Report::Check(report) => report.verdict().exit_status(),
            Report::Diff(report) => u8::from(!report.agrees()),
            Report::Step(report) => report.exit_status(),
            Report::Bench(report) => report.exit_status(),
            Report::Source(_) | Report::Compile(_) | Report::Written(_) | Report::List(_) => 0,
        }
    }
}

//! Any command's result, read back from its JSON.

use crate::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// One result of any kind.
#[allow(missing_docs)]
pub enum Saved {
    Sweep(Box<SweepReport>),
    Check(Box<CheckReport>),
    Against(Box<AgainstReport>),
    Explain(Box<ExplainReport>),
    Diff(Box<DiffReport>),
    Audit(Box<AuditReport>),
    Recipe(Box<RecipeReport>),
    Compile(Box<CompileReport>),
    Step(Box<StepReport>),
    Bench(Box<BenchReport>),
}

fn read<T: DeserializeOwned>(value: Value, wrap: fn(Box<T>) -> Saved) -> serde_json::Result<Saved> {
    serde_json::from_value(value).map(wrap)
}

/// Each kind, by a field that no later one has.
#[allow(clippy::type_complexity)]
const KINDS: [(&str, fn(Value) -> serde_json::Result<Saved>); 10] = [
    ("variant", |value| read(value, Saved::Check)),
    ("against", |value| read(value, Saved::Against)),
    ("regions", |value| read(value, Saved::Sweep)),
    ("exact", |value| read(value, Saved::Explain)),
    ("mismatched", |value| read(value, Saved::Diff)),
    ("step", |value| read(value, Saved::Step)),
    ("pairs", |value| read(value, Saved::Bench)),
    ("faults", |value| read(value, Saved::Audit)),
    ("compared", |value| read(value, Saved::Recipe)),
    ("match", |value| read(value, Saved::Compile)),
];

impl Saved {
    /// Reads what a command printed with `--json`.
    pub fn read(text: &str) -> Result<Document<Saved>, String> {
        text.parse::<Document<Value>>()?.try_map(|value| {
            let (_, read) = KINDS.iter().find(|(field, _)| value.get(field).is_some()).ok_or(
                "it holds no measurement that this lastbit knows; if a later one wrote it, upgrade".to_owned(),
            )?;
            read(value).map_err(|error| format!("a result is damaged, or from a later lastbit ({error})"))
        })
    }
}

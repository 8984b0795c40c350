//! The published table, within a user's Markdown.

use crate::{Lock, Locked};
use lastbit_error::{Error, Result};

const BEGIN: &str = "<!-- lastbit:begin -->";
const END: &str = "<!-- lastbit:end -->";

fn row(name: &str, Locked { promise, measured, .. }: &Locked) -> String {
    let worst = measured.iter().map(|own| own.max_ulp).reduce(f64::max).unwrap_or(0.0);
    let limit = match (promise.limit.as_str(), promise.limit.parse::<f64>()) {
        ("cr", _) => "correctly rounded".into(),
        (limit, Ok(_)) => format!("{limit} ULP"),
        (limit, _) => limit.into(),
    };
    let absolute = promise.abs_limit.iter().map(|limit| format!("within {limit} absolute"));
    let cells = match promise.function.is_empty() {
        true => [
            name.into(),
            "a sum of products".into(),
            promise.shapes.join(", "),
            "the bits of its recipe".into(),
            String::new(),
            promise.allow.join(", "),
        ],
        false => [
            name.into(),
            format!("{} in {}", promise.function, promise.format),
            if promise.range.is_empty() { "all".into() } else { promise.range.join(", ") },
            limit,
            format!(
                "{worst} ULP, {}",
                if measured.iter().all(|own| own.exhaustive) { "over every input" } else { "or more: searched" }
            ),
            promise.allow.iter().cloned().chain(absolute).collect::<Vec<_>>().join(", "),
        ],
    };
    format!("| {} |\n", cells.map(|cell| lastbit_float::names::markdown(&cell)).join(" | "))
}

/// `markdown`, with the lock's table between its two markers.
pub fn with_table(markdown: &str, lock: &Lock) -> Result<String> {
    let parts = markdown.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.filter(|(_, after)| !after.contains(BEGIN)).ok_or_else(|| {
        Error::input(format!("it needs one line `{BEGIN}` and then one `{END}`, where the table is to go"))
    })?;
    let rows: String = lock.entries.iter().map(|(name, entry)| row(name, entry)).collect();
    let table = format!(
        "\n\n| Name | Computes | Inputs | Limit | Largest error | Excused |\n|---|---|---|---|---|---|\n{rows}\n"
    );
    Ok([
        before,
        BEGIN,
        &table.replace('\n', if before.contains("\r\n") || after.contains("\r\n") { "\r\n" } else { "\n" }),
        END,
        after,
    ]
    .concat())
}

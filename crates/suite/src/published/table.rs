//! The table of limits that `lock` writes into a user's Markdown file.

use super::lock::{Lock, LockedEntry};
use super::promise::LimitForm;
use lastbit_error::{Error, Result};
use lastbit_float::names::markdown;

const BEGIN: &str = "<!-- lastbit:begin -->";
const END: &str = "<!-- lastbit:end -->";
const HEADER: &str = "| Name | Computes | Inputs | Limit | Largest error | Excused |\n|---|---|---|---|---|---|\n";

struct Row {
    computes: String,
    inputs: String,
    limit: String,
    largest_error: String,
    excused: Vec<String>,
}

fn kernel_row(LockedEntry { promise, .. }: &LockedEntry) -> Row {
    Row {
        computes: "a sum of products".into(),
        inputs: promise.shapes.join(", "),
        limit: "the bits of its recipe".into(),
        largest_error: String::new(),
        excused: promise.allow.clone(),
    }
}

fn function_row(LockedEntry { promise, measured, .. }: &LockedEntry) -> Row {
    let largest = measured.iter().map(|one| one.max_ulp).reduce(f64::max).unwrap_or(0.0);
    let extent = if measured.iter().all(|one| one.exhaustive) { "over every input" } else { "or more: searched" };
    let absolute = promise.abs_limit.iter().map(|limit| format!("within {limit} absolute"));
    Row {
        computes: format!("{} in {}", promise.function, promise.format),
        inputs: if promise.range.is_empty() { "all".into() } else { promise.range.join(", ") },
        limit: match LimitForm::of(&promise.limit) {
            LimitForm::CorrectlyRounded => "correctly rounded".into(),
            LimitForm::Ulp(_) => format!("{} ULP", promise.limit),
            LimitForm::Other => promise.limit.clone(),
        },
        largest_error: format!("{largest} ULP, {extent}"),
        excused: promise.allow.iter().cloned().chain(absolute).collect(),
    }
}

fn line(name: &str, entry: &LockedEntry) -> String {
    let row = if entry.promise.is_kernel() { kernel_row(entry) } else { function_row(entry) };
    let cells = [name, &row.computes, &row.inputs, &row.limit, &row.largest_error, &row.excused.join(", ")];
    format!("| {} |\n", cells.map(markdown).join(" | "))
}

/// The text of a Markdown file, with the lock's table between its two markers. The file keeps its line ends.
pub(crate) fn with_table(text: &str, lock: &Lock) -> Result<String> {
    let parts = text.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.filter(|(_, after)| !after.contains(BEGIN)).ok_or_else(|| {
        Error::input(format!("it needs one line `{BEGIN}` and then one `{END}`, where the table is to go"))
    })?;
    let rows: String = lock.entries.iter().map(|(name, entry)| line(name, entry)).collect();
    let line_end = if before.contains("\r\n") || after.contains("\r\n") { "\r\n" } else { "\n" };
    let table = format!("\n\n{HEADER}{rows}\n").replace('\n', line_end);
    Ok([before, BEGIN, &table, END, after].concat())
}

//! The text that the command prints. This file has the wording of numbers, values and tables that all results share,
//! and each module the text of one kind of result.

mod against;
mod audit;
mod bench;
mod check;
mod criteria;
mod diff;
mod explain;
mod list;
mod recipe;
mod sweep;
mod tradeoff;

pub use diff::Summary;

pub use tradeoff::{TRADEOFF_LEGEND, TradeoffTable};

use crate::common::Argument;
use lastbit_float::Type;
use std::fmt::{self, Formatter};

/// A count with commas between its thousands, such as `1,234,567`.
pub fn count(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", count(number / 1000), number % 1000) }
}

/// A figure that is already rounded, with all of its digits. A very large or small one gets an exponent.
pub fn figure(value: f64) -> String {
    if value == 0.0 || (1e-4..1e9).contains(&value.abs()) { format!("{value}") } else { format!("{value:e}") }
}

/// `part` of `whole` as a percentage. It is never rounded to 0% or 100%: those appear only when exact.
pub fn share(part: u64, whole: u64) -> String {
    let percent = 100.0 * part as f64 / whole.max(1) as f64;
    match percent {
        _ if part == 0 || part == whole => format!("{percent}%"),
        ..0.001 => "<0.001%".into(),
        ..1.0 => format!("{percent:.3}%"),
        ..99.9 => format!("{percent:.1}%"),
        _ => ">99.9%".into(),
    }
}

/// A bit pattern as a value of the format with this name, followed by the pattern itself.
pub fn describe(format: &str, bits: u64) -> String {
    format.parse::<Type>().map_or_else(|_| format!("{bits:#x}"), |kind| kind.describe(bits))
}

/// An input, as the name, value and bits of each argument.
pub fn describe_input(arguments: &[Argument], bits: impl IntoIterator<Item = u64>) -> String {
    let each = arguments
        .iter()
        .zip(bits)
        .map(|(argument, bits)| format!("{} = {}", argument.name, describe(&argument.format, bits)));
    each.collect::<Vec<_>>().join(", ")
}

/// Such as ` in 0..1, 2..3`, or nothing if there are no ranges. Only the first few are listed; the JSON has them all.
pub fn within(ranges: &[String]) -> String {
    const SHOWN: usize = 12;
    match ranges.len() {
        0 => String::new(),
        1..=SHOWN => format!(" in {}", ranges.join(", ")),
        all => format!(" in {} and {} more ranges", ranges[..SHOWN].join(", "), count((all - SHOWN) as u64)),
    }
}

/// Writes rows in columns. The first `left` of them are aligned left, and the rest right.
pub fn table(f: &mut Formatter, rows: &[Vec<String>], left: usize) -> fmt::Result {
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| harmless(cell)).collect()).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(&widths).enumerate();
        let line: String = cells
            .map(|(column, (cell, &width))| {
                // Pad by hand, since a width in a format string is limited to 65,535.
                let padding = " ".repeat(width - cell.chars().count());
                if column < left { format!("  {cell}{padding}") } else { format!("  {padding}{cell}") }
            })
            .collect();
        writeln!(f, "{}", line.trim_end())
    })
}

/// Rounds up to `digits` significant digits. `value` is taken as the decimal that it prints as, so 0.1 stays 0.1.
pub fn round_up(value: f64, digits: usize) -> f64 {
    let nearest = format!("{value:.*e}", digits - 1);
    let Some((digits_text, exponent)) = nearest.split_once('e') else { return value };
    let whole: i64 = digits_text.replace('.', "").parse().unwrap_or(0);
    let exponent: i32 = exponent.parse().unwrap_or(0);
    let decimal = |whole: i64| format!("{whole}e{}", exponent + 1 - digits as i32).parse().unwrap_or(value);
    if decimal(whole) >= value { decimal(whole) } else { decimal(whole + 1) }
}

/// A figure to three significant digits, or to two with an exponent if it is very large or small.
pub fn short(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        1e308.. => "inf".into(),
        0.001..1e5 => format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.1e}"),
    }
}

/// A time in the largest unit that makes it at least 1, such as `12.5 ms`.
pub fn duration(seconds: f64) -> String {
    let (scale, unit) = [(1.0, "s"), (1e3, "ms"), (1e6, "us")]
        .into_iter()
        .find(|(scale, _)| seconds * scale >= 1.0)
        .unwrap_or((1e9, "ns"));
    format!("{} {unit}", short(seconds * scale))
}

/// Text with its control characters escaped, so that a name from a file cannot move the cursor or start a line.
pub fn harmless(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

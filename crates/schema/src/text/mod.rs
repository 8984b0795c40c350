//! Numbers, values and tables for people.

mod against;
mod criteria;
mod explain;
mod sweep;

use crate::common::Argument;
use lastbit_float::Type;
use std::fmt::{self, Formatter};

/// With a comma between thousands.
pub fn count(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", count(number / 1000), number % 1000) }
}

/// Every digit of a figure that is already rounded.
pub fn figure(value: f64) -> String {
    if value == 0.0 || (1e-4..1e9).contains(&value.abs()) { format!("{value}") } else { format!("{value:e}") }
}

/// `part` of `whole` as a percentage that is 0 or 100 only if it truly is.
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

/// A value of the type with this name, with its bits.
pub fn describe(format: &str, bits: u64) -> String {
    format.parse::<Type>().map_or_else(|_| format!("{bits:#x}"), |kind| kind.describe(bits))
}

/// Each argument with its name and its bits.
pub fn describe_input(arguments: &[Argument], bits: impl IntoIterator<Item = u64>) -> String {
    let each = arguments
        .iter()
        .zip(bits)
        .map(|(argument, bits)| format!("{} = {}", argument.name, describe(&argument.format, bits)));
    each.collect::<Vec<_>>().join(", ")
}

/// Such as ` in 0..1, 2..3`, or nothing if there are no ranges. The JSON has any that this leaves out.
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
                // A width in a format string is limited to 65,535.
                let padding = " ".repeat(width - cell.chars().count());
                if column < left { format!("  {cell}{padding}") } else { format!("  {padding}{cell}") }
            })
            .collect();
        writeln!(f, "{}", line.trim_end())
    })
}

/// A user's text, so that it stays text in XML and HTML, even in an attribute.
pub fn markup(text: &str) -> String {
    let escaped = |c: char| match c {
        '&' | '<' | '>' | '"' | '\'' => format!("&#{};", c as u32),
        '\n' | '\t' => c.into(),
        _ => if c.is_control() || ['\u{fffe}', '\u{ffff}'].contains(&c) { '\u{fffd}' } else { c }.into(),
    };
    text.chars().map(escaped).collect()
}

/// The least number of so many digits that is no less than `value`, which is taken as the decimal that it prints as.
pub fn round_up(value: f64, digits: usize) -> f64 {
    let nearest = format!("{value:.*e}", digits - 1);
    let Some((digits_text, exponent)) = nearest.split_once('e') else { return value };
    let (whole, exponent) =
        (digits_text.replace('.', "").parse::<i64>().unwrap_or(0), exponent.parse::<i32>().unwrap_or(0));
    let decimal = |whole: i64| format!("{whole}e{}", exponent + 1 - digits as i32).parse().unwrap_or(value);
    if decimal(whole) >= value { decimal(whole) } else { decimal(whole + 1) }
}

/// To three digits.
pub fn short(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        1e308.. => "inf".into(),
        0.001..1e5 => format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.1e}"),
    }
}

pub fn duration(seconds: f64) -> String {
    let (scale, unit) = [(1.0, "s"), (1e3, "ms"), (1e6, "us")]
        .into_iter()
        .find(|(scale, _)| seconds * scale >= 1.0)
        .unwrap_or((1e9, "ns"));
    format!("{} {unit}", short(seconds * scale))
}

/// A name from a file must not move the cursor or start a line.
pub fn harmless(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

//! A recipe as TOML.

use super::arithmetic::{Arithmetic, Seed, Unit};
use super::spans::{parse_span, write_list};
use super::tree::Tree;
use super::{MAX_TERMS, Order, Patch, Recipe, read_format};
use crate::Grid;
use lastbit_float::{Rounding, names};
use lastbit_targets::Operation;
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::Spanned;

const VERSION: u32 = 1;
const MAX_SIDE: usize = 1 << 24;
const WIDTH: usize = 100;

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    inputs: Text,
    narrow_to: Option<Text>,
    narrow_rounding: Option<Text>,
    sums: Option<Text>,
    #[serde(default)]
    flush_subnormals: bool,
    output: Option<Text>,
    output_rounding: Option<Text>,
    shape: Option<Text>,
    #[serde(default)]
    source: BTreeMap<String, String>,
    order: BTreeMap<String, Spanned<OrderTable>>,
    #[serde(default)]
    outputs: Vec<PatchTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OrderTable {
    tree: Option<Text>,
    seed: Option<Text>,
    unit: Option<Unit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PatchTable {
    rows: Option<Text>,
    columns: Option<Text>,
    order: Text,
}

/// A mistake, and the byte that it is at.
type Mistake = (usize, String);

fn read<T>(text: &Text, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Mistake> {
    parse(text.get_ref()).map_err(|cause| (text.span().start, cause))
}

fn maybe<T>(text: &Option<Text>, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>, Mistake> {
    text.as_ref().map(|text| read(text, parse)).transpose()
}

fn from_toml(source: &str) -> Result<Recipe, Mistake> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Spanned<u32>,
    }
    let malformed = |error: toml::de::Error| (error.span().map_or(0, |span| span.start), error.message().to_owned());
    let Versioned { version } = toml::from_str(source).map_err(malformed)?;
    if *version.get_ref() != VERSION {
        return Err((
            version.span().start,
            format!("this lastbit reads version {VERSION} of recipes only; upgrade it"),
        ));
    }
    let file: File = toml::from_str(source).map_err(malformed)?;
    let (inputs, rounding) =
        (read(&file.inputs, read_format)?, |text: &Option<Text>| maybe(text, str::parse::<Rounding>));
    let output = maybe(&file.output, read_format)?.unwrap_or(inputs);
    let arithmetic = Arithmetic {
        inputs,
        narrowing: maybe(&file.narrow_to, read_format)?
            .zip(rounding(&file.narrow_rounding)?.or(Some(Rounding::Nearest))),
        sums: maybe(&file.sums, read_format)?.unwrap_or(output),
        flush: file.flush_subnormals,
        output,
        output_rounding: rounding(&file.output_rounding)?.unwrap_or_default(),
    };
    let shape = maybe(&file.shape, |text| match text.parse::<Grid>()?.shapes(Operation::Mnk)?[..] {
        [shape] if shape.k <= MAX_TERMS && shape.m.max(shape.n) <= MAX_SIDE => Ok(shape),
        _ => Err(format!("give one shape, with K up to {MAX_TERMS} and M and N up to {MAX_SIDE}")),
    })?;
    let order = |table: &Spanned<OrderTable>| match (table.get_ref(), shape) {
        (OrderTable { tree: Some(text), seed, unit: None }, Some(shape)) => {
            // The text ends where its closing quotes begin, which places a mistake within a string of many lines.
            let quotes =
                if source[text.span()].starts_with("\"\"\"") || source[text.span()].starts_with("'''") { 3 } else { 1 };
            let start = (text.span().end - quotes).saturating_sub(text.get_ref().len()).max(text.span().start);
            let tree =
                Tree::parse(text.get_ref(), shape.k, arithmetic.sums).map_err(|(at, cause)| (start + at, cause))?;
            Ok(Order::Tree(tree, maybe(seed, |name| names::choose("seed", name, &Seed::ALL))?.unwrap_or(Seed::First)))
        }
        (OrderTable { tree: None, seed: None, unit: Some(unit) }, _) => {
            let fits = (1..=256).contains(&unit.terms)
                && (1..=40).contains(&unit.fraction_bits)
                && (1..=24).contains(&unit.result_bits);
            let fits = fits
                && unit.least_exponent.is_none_or(|least| least.unsigned_abs() <= 300)
                && arithmetic.narrowing.map_or(inputs, |(format, _)| format).fits_f32();
            let limits =
                "a unit takes up to 256 terms of f32 or narrower, up to 40 fraction bits and up to 24 result bits";
            fits.then_some(Order::Unit(*unit)).ok_or((table.span().start, limits.into()))
        }
        _ => Err((table.span().start, "an order is a `unit`, or a `tree` in a recipe that has a `shape`".into())),
    };
    let orders = file.order.values().map(order).collect::<Result<Vec<_>, Mistake>>()?;
    let indexes = |text: &Option<Text>, count: Option<usize>| {
        maybe(text, |text| {
            let mut is_listed = vec![false; count.ok_or("rows and columns need the recipe to have a `shape`")?];
            for span in text.split(',') {
                parse_span(span.trim(), is_listed.len())?.for_each(|index| is_listed[index] = true);
            }
            Ok((0..is_listed.len()).filter(|&index| is_listed[index]).collect())
        })
    };
    let patch = |table: &PatchTable| {
        let order = read(&table.order, |name| {
            file.order.keys().position(|own| own == name).ok_or(format!("there is no [order.{name}]"))
        })?;
        Ok(Patch {
            rows: indexes(&table.rows, shape.map(|shape| shape.m))?,
            columns: indexes(&table.columns, shape.map(|shape| shape.n))?,
            order,
        })
    };
    let mut patches = file.outputs.iter().map(patch).collect::<Result<Vec<_>, Mistake>>()?;
    if patches.is_empty() && orders.len() == 1 {
        patches.push(Patch { rows: None, columns: None, order: 0 });
    } else if patches.last().is_none_or(|last| last.rows.is_some() || last.columns.is_some()) {
        return Err((
            source.trim_end().len(),
            "the last [[outputs]] must have no rows or columns, so that it takes all the rest".into(),
        ));
    }
    Ok(Recipe { arithmetic, orders, patches, shape, source: file.source.into_iter().collect() })
}

/// As a string of many lines if it is long.
fn wrapped(text: &str) -> String {
    let mut lines = vec![String::new()];
    for part in text.split_inclusive(" + ") {
        match lines.last_mut() {
            Some(line) if line.is_empty() || line.len() + part.len() <= WIDTH => line.push_str(part),
            _ => lines.push(part.into()),
        }
    }
    let lines: Vec<&str> = lines.iter().map(|line| line.trim_end()).collect();
    if lines.len() == 1 { format!("\"{text}\"") } else { format!("\"\"\"\n{}\"\"\"", lines.join("\n")) }
}

impl Recipe {
    /// Reads a recipe. An error gives its line.
    pub fn parse(text: &str) -> Result<Recipe, String> {
        from_toml(text).map_err(|(at, cause)| {
            format!("line {}: {cause}", 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count())
        })
    }

    /// The recipe as a file.
    pub fn to_toml(&self) -> String {
        let Arithmetic { inputs, narrowing, sums, flush, output, output_rounding } = self.arithmetic;
        let entry =
            |key: &str, value: &dyn std::fmt::Display| format!("{key} = {}", toml::Value::from(value.to_string()));
        // With equal widths, the names sort as the orders do.
        let name = |order: usize| format!("{:0width$}", order + 1, width = self.orders.len().to_string().len());
        let mut lines = vec![format!("version = {VERSION}"), entry("inputs", &inputs)];
        lines.extend(
            narrowing.into_iter().flat_map(|(format, rounding)| {
                [entry("narrow_to", &format), entry("narrow_rounding", &rounding.name())]
            }),
        );
        lines.extend([entry("sums", &sums), entry("output", &output)]);
        lines.extend((output_rounding != Rounding::Nearest).then(|| entry("output_rounding", &output_rounding.name())));
        lines.extend(flush.then(|| "flush_subnormals = true".into()));
        lines.extend(self.shape.map(|shape| entry("shape", &shape)));
        lines.extend((!self.source.is_empty()).then(|| "\n[source]".into()));
        lines.extend(self.source.iter().map(|(key, value)| entry(key, value)));
        for (index, order) in self.orders.iter().enumerate() {
            lines.push(format!("\n# {}\n[order.{}]", order.words(sums), name(index)));
            match order {
                Order::Tree(tree, seed) => lines.extend([
                    entry("seed", &Seed::ALL[*seed as usize].0),
                    format!("tree = {}", wrapped(&tree.text(sums))),
                ]),
                Order::Unit(Unit { terms, fraction_bits, result_bits, least_exponent }) => {
                    let floor = least_exponent.map(|least| format!(", least_exponent = {least}")).unwrap_or_default();
                    lines.push(format!("unit = {{ terms = {terms}, fraction_bits = {fraction_bits}, result_bits = {result_bits}{floor} }}"));
                }
            }
        }
        for patch in self.patches.iter().filter(|_| self.orders.len() > 1) {
            lines.push("\n[[outputs]]".into());
            lines.extend(
                [("rows", &patch.rows), ("columns", &patch.columns)]
                    .into_iter()
                    .filter_map(|(key, indexes)| Some(entry(key, &write_list(indexes.as_ref()?)))),
            );
            lines.push(entry("order", &name(patch.order)));
        }
        lines.join("\n") + "\n"
    }
}

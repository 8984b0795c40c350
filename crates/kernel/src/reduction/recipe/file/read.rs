//! Reading a recipe.

use super::steps::{self, Entry};
use super::{Mistake, VERSION};
use crate::reduction::recipe::arithmetic::{Arithmetic, Conversion, Epilogue, ZeroSeed};
use crate::reduction::recipe::spans::parse_list;
use crate::reduction::recipe::tree::Tree;
use crate::reduction::recipe::unit::MatrixUnit;
use crate::reduction::recipe::{ANY_K, MAX_TERMS, Patch, Recipe, Scheme, SumOrder, read_format};
use crate::shape::ShapeGrid;
use lastbit_error::{Error, ErrorKind, Result};
use lastbit_float::{Rounding, names};
use lastbit_system::{from_toml, locate};
use lastbit_targets::{CallingConvention, Shape};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use toml::Spanned;

const MAX_SIDE: usize = 1 << 24;
const MAX_ORDERS: usize = 1000;

/// Keys that belong at the top or in an order. One that is appended to a file lands in `[source]`, so it is refused
/// there rather than ignored.
const KEYS: &str = "inputs narrow_to narrow_rounding sums double_rounding result result_rounding output shape joins tree seed epilogue";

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
    #[serde(default)]
    finite_only: bool,
    double_rounding: Option<Text>,
    result: Option<Text>,
    result_rounding: Option<Text>,
    output: Option<Text>,
    shape: Option<Text>,
    verified_k: Option<Text>,
    verified_squares: Option<Text>,
    #[serde(default)]
    source: BTreeMap<String, Text>,
    order: BTreeMap<String, Spanned<OrderTable>>,
    #[serde(default)]
    outputs: Vec<Spanned<PatchTable>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OrderTable {
    steps: Option<Spanned<Vec<Spanned<Entry>>>>,
    joins: Option<Text>,
    tree: Option<Text>,
    unit: Option<MatrixUnit>,
    seed: Option<Text>,
    epilogue: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PatchTable {
    k: Option<Text>,
    rows: Option<Text>,
    columns: Option<Text>,
    order: Text,
}

/// Parses a string, and places any error at that string.
fn read<T>(text: &Text, parse: impl FnOnce(&str) -> Result<T>) -> Result<T, Mistake> {
    parse(text.get_ref()).map_err(|cause| (text.span().start, cause))
}

fn read_optional<T>(text: &Option<Text>, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>, Mistake> {
    text.as_ref().map(|text| read(text, parse)).transpose()
}

fn k_range(text: &str) -> Result<RangeInclusive<usize>> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    match (first.trim().parse(), if last.trim().is_empty() { Ok(usize::MAX) } else { last.trim().parse() }) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err(Error::input(format!("`{text}` is not K, FIRST..LAST or FIRST.., counting from 1"))),
    }
}

impl File {
    fn arithmetic(&self) -> Result<Arithmetic, Mistake> {
        let inputs = read(&self.inputs, read_format)?;
        let rounding = |text: &Option<Text>| read_optional(text, str::parse::<Rounding>).map(Option::unwrap_or_default);
        let output = read_optional(&self.output, read_format)?.unwrap_or(inputs);
        let within_output = |name: &str| {
            let format = read_format(name)?;
            let fits = format.precision() <= output.precision() && format.exponent_bits() <= output.exponent_bits();
            fits.then_some(format)
                .ok_or_else(|| Error::input(format!("an output in {output} cannot hold a result in {format}")))
        };
        if let (None, Some(text)) = (&self.narrow_to, &self.narrow_rounding) {
            return Err((text.span().start, Error::input("narrow_rounding needs narrow_to")));
        }
        let narrowing = match read_optional(&self.narrow_to, read_format)? {
            Some(format) => Some(Conversion { format, rounding: rounding(&self.narrow_rounding)? }),
            None => None,
        };
        Ok(Arithmetic {
            inputs,
            narrowing,
            sums: read_optional(&self.sums, read_format)?.unwrap_or(output),
            flush: self.flush_subnormals,
            double_rounding: read_optional(&self.double_rounding, read_format)?,
            result: Conversion {
                format: read_optional(&self.result, within_output)?.unwrap_or(output),
                rounding: rounding(&self.result_rounding)?,
            },
            output,
        })
    }

    fn patches(&self, shape: Option<Shape>) -> Result<Vec<Patch>, Mistake> {
        let indexes = |text: &Option<Text>, count: Option<usize>| {
            read_optional(text, |text| {
                parse_list(
                    text,
                    count.ok_or_else(|| Error::input("rows and columns need the recipe to have a `shape`"))?,
                )
            })
        };
        let patch = |table: &Spanned<PatchTable>| {
            let PatchTable { k, rows, columns, order } = table.get_ref();
            Ok(Patch {
                k: read_optional(k, k_range)?.unwrap_or(ANY_K),
                rows: indexes(rows, shape.map(|shape| shape.m))?,
                columns: indexes(columns, shape.map(|shape| shape.n))?,
                order: read(order, |name| {
                    self.order
                        .keys()
                        .position(|known| known == name)
                        .ok_or_else(|| Error::input(format!("there is no [order.{name}]")))
                })?,
            })
        };
        let patches = self.outputs.iter().map(patch).collect::<Result<Vec<_>, Mistake>>()?;
        // Every output must have an order. So a patch of only some rows or columns must be followed by a patch of all
        // outputs, which covers its range of K.
        let is_backed = |at: usize| {
            let range = &patches[at].k;
            patches[at..]
                .iter()
                .any(|rest| rest.is_whole() && rest.k.contains(range.start()) && rest.k.contains(range.end()))
        };
        match (0..patches.len()).find(|&at| !is_backed(at)) {
            Some(at) => Err((
                self.outputs[at].span().start,
                Error::input("no later entry of `outputs` takes the rest; add one with no rows or columns"),
            )),
            None if !patches.is_empty() => Ok(patches),
            None if self.order.len() == 1 => Ok(vec![Patch::all(ANY_K, 0)]),
            None => Err((
                self.order.values().last().map_or(0, |order| order.span().start),
                Error::input("give one order, or `outputs` to say where each is used"),
            )),
        }
    }
}

fn order(
    table: &Spanned<OrderTable>,
    source: &str,
    arithmetic: &Arithmetic,
    shape: Option<Shape>,
) -> Result<SumOrder, Mistake> {
    let fields = table.get_ref();
    let here = |cause: Error| (table.span().start, cause);
    let scheme = match (fields, shape) {
        (OrderTable { steps: Some(entries), joins, tree: None, unit: None, .. }, _) => Scheme::Rule(steps::read(
            entries,
            arithmetic.sums,
            read_optional(joins, read_format)?.unwrap_or(arithmetic.sums),
        )?),
        (OrderTable { tree: Some(text), steps: None, joins: None, unit: None, .. }, Some(shape)) => {
            // To give the line of a mistake within the string, find where its text starts by counting back from its
            // end.
            let quotes =
                if source[text.span()].starts_with("\"\"\"") || source[text.span()].starts_with("'''") { 3 } else { 1 };
            let start = (text.span().end - quotes).saturating_sub(text.get_ref().len()).max(text.span().start);
            Scheme::Tree(
                Tree::parse(text.get_ref(), shape.k, arithmetic.sums).map_err(|(at, cause)| (start + at, cause))?,
            )
        }
        (OrderTable { unit: Some(unit), steps: None, joins: None, tree: None, seed: None, epilogue: None }, _) => {
            unit.check(arithmetic.factors()).map(|()| Scheme::Unit(*unit)).map_err(here)?
        }
        _ => {
            return Err(here(Error::input(
                "an order has `steps`, or a `unit` alone, or a `tree` if the recipe has a `shape`",
            )));
        }
    };
    let seed = read_optional(&fields.seed, |name| {
        names::choose("seed", name, &ZeroSeed::ALL.map(|seed| (seed.name(), seed)))
    })?
    .unwrap_or(ZeroSeed::Nowhere);
    Ok(SumOrder {
        scheme,
        seed,
        epilogue: read_optional(&fields.epilogue, |name| names::choose("epilogue", name, &Epilogue::ALL))?,
    })
}

fn recipe(source: &str) -> Result<Recipe, Mistake> {
    let file: File = from_toml(source, VERSION)?;
    if file.order.len().max(file.outputs.len() / 10) > MAX_ORDERS {
        return Err((
            0,
            Error::input(format!("a recipe has up to {MAX_ORDERS} orders, and ten times as many entries in `outputs`")),
        ));
    }
    let arithmetic = file.arithmetic()?;
    let shape =
        read_optional(&file.shape, |text| match text.parse::<ShapeGrid>()?.shapes(CallingConvention::Mnk)?[..] {
            [shape] if shape.k <= MAX_TERMS && shape.m.max(shape.n) <= MAX_SIDE => Ok(shape),
            _ => Err(Error::input(format!("give one shape, with K up to {MAX_TERMS} and M and N up to {MAX_SIDE}"))),
        })?;
    let orders = file.order.values().map(|table| order(table, source, &arithmetic, shape)).collect::<Result<_, _>>()?;
    let is_square = file.verified_squares.is_some();
    let verified = read_optional(if is_square { &file.verified_squares } else { &file.verified_k }, |text| {
        parse_list(text, MAX_SIDE)
    })?;
    let verified = verified.unwrap_or_default();
    let patches = file.patches(shape)?;
    if let Some((key, value)) = file.source.iter().find(|(key, _)| KEYS.split(' ').any(|known| known == *key)) {
        return Err((
            value.span().start,
            Error::input(format!("under [source], `{key}` would do nothing; move it to the top, or to its order")),
        ));
    }
    let source = file.source.into_iter().map(|(key, value)| (key, value.into_inner())).collect();
    Ok(Recipe { arithmetic, orders, patches, shape, verified, is_square, finite_only: file.finite_only, source })
}

impl Recipe {
    /// Reads a recipe. An error gives its line.
    pub fn parse(text: &str) -> Result<Recipe> {
        recipe(text)
            .map_err(|(at, cause)| cause.with_kind(ErrorKind::Input).about(format!("line {}", locate(text, at))))
    }
}

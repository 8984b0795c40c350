//! Reading a specification, built in or from a file, together with those that it extends.

use super::row::{Row, RowKind, Table, Text, words};
use super::specification::{MAX_DEPTH, Spec};
use lastbit_error::{Error, ErrorKind, Result, message};
use lastbit_float::{Ulp, names};
use lastbit_system::{Mistake, from_toml, locate};
use serde::Deserialize;
use std::collections::BTreeMap;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

macro_rules! built_in {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../../specs/", $name, ".toml")))),*] };
}

const BUILT_IN: &[(&str, &str)] = built_in!(
    "ieee" "opencl" "opencl@3.0.17" "opencl@3.0.18" "opencl-embedded" "opencl-relaxed" "cuda" "vulkan" "wgsl" "sleef" "libmvec"
);
/// Names of versions whose rules are the same as the current ones.
const ALIASES: [(&str, &str); 2] = [("opencl@3.0.19", "opencl"), ("opencl@3.1", "opencl")];

/// A specification's TOML, as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SpecFile {
    #[serde(rename = "version")]
    _version: u32,
    title: Option<String>,
    extends: Option<Text>,
    ulp: Option<Text>,
    math: Option<Text>,
    #[serde(rename = "unsafe")]
    unsafe_when: Option<Table>,
    /// The symbols that round in each direction.
    #[serde(default)]
    rounding: BTreeMap<Text, Text>,
    source: Option<String>,
    symmetric: Option<bool>,
    #[serde(default)]
    excuse: Vec<Table>,
    #[serde(default)]
    rule: Vec<Table>,
}

impl Spec {
    /// All of the built-in specifications.
    pub fn all() -> impl Iterator<Item = Spec> {
        BUILT_IN.iter().map(|(name, _)| Spec::open(name).expect("the built-in specifications are well formed"))
    }

    /// Opens the built-in specification with this name, or else the file at this path.
    pub fn open(name: &str) -> Result<Spec> {
        Spec::load(name, std::path::Path::new(""), 0)
    }

    /// As `open`, with a path taken relative to `folder`. `depth` counts the `extends` that led to this file.
    fn load(name: &str, folder: &std::path::Path, depth: usize) -> Result<Spec> {
        let path = folder.join(name);
        let built_in = names::choose("specification", names::choose("", name, &ALIASES).unwrap_or(name), BUILT_IN);
        let text = match built_in {
            Ok(text) => text.to_owned(),
            Err(unknown) if !path.exists() && !name.contains('/') && !name.ends_with(".toml") => {
                return Err(unknown.reworded(|unknown| message!("{}, or name a file", unknown)));
            }
            Err(_) => lastbit_system::read_text(&path, MAX_BYTES)?,
        };
        let base = |name: &str| match depth < MAX_DEPTH {
            true => Spec::load(name, path.parent().unwrap_or(folder), depth + 1),
            false => Err(Error::input(format!("files extend each other more than {MAX_DEPTH} deep"))),
        };

        let mut spec = Spec::read(name, &text, base).map_err(|(at, cause)| {
            cause.with_kind(ErrorKind::Input).about(format!("{name}, line {}", locate(&text, at)))
        })?;
        spec.built_ins.extend(BUILT_IN.iter().find(|(_, built_in)| *built_in == text).map(|(name, _)| name));
        Ok(spec)
    }

    /// Parses a specification's TOML. `base` opens the specification that it extends.
    fn read(name: &str, text: &str, base: impl Fn(&str) -> Result<Spec>) -> Result<Spec, Mistake> {
        fn maybe<T>(text: &Option<Text>, read: impl Fn(&str) -> Result<T>) -> Result<Option<T>, Mistake> {
            text.as_ref().map(|text| read(text.get_ref()).map_err(|cause| (text.span().start, cause))).transpose()
        }
        let file: SpecFile = from_toml(text, VERSION)?;
        let base = maybe(&file.extends, base)?.unwrap_or_default();
        let title = file.title.unwrap_or(name.into());
        // The file's rows, and then the base's. If the file names a source,
        // the base's rows cite that in place of theirs.
        let rows = |tables: &[Table], kind: RowKind, inherited: Vec<Row>| {
            let cite = |part: Option<&String>| Some(part.map_or(title.clone(), |part| format!("{title}: {part}")));
            let cited = |row: Row| Row { source: cite(row.source.as_ref().or(file.source.as_ref())), ..row };
            let restated = file.source.as_ref().and_then(|part| cite(Some(part)));
            let older = |row: Row| Ok(Row { source: restated.clone().or(row.source), depth: row.depth + 1, ..row });
            tables
                .iter()
                .map(|table| Row::read(table, kind).map(cited))
                .chain(inherited.into_iter().map(older))
                .collect::<Result<Vec<_>, _>>()
        };
        let definitions = Ulp::ALL.map(|ulp| (ulp.name(), ulp));
        let mut roundings = Vec::new();
        for (direction, symbols) in &file.rounding {
            let rounding = direction.get_ref().parse().map_err(|cause| (direction.span().start, cause))?;
            roundings.extend(words(symbols.get_ref()).into_iter().map(|pattern| (pattern, rounding)));
        }
        roundings.extend(base.roundings);
        Ok(Spec {
            name: name.into(),
            built_ins: base.built_ins,
            roundings,
            math: maybe(&file.math, str::parse)?.or(base.math),
            ulp: maybe(&file.ulp, |name| names::choose("definition of ulp", name, &definitions))?.unwrap_or(base.ulp),
            is_symmetric: file.symmetric.unwrap_or(base.is_symmetric),
            unsafe_when: file
                .unsafe_when
                .map_or(Ok(base.unsafe_when), |table| Row::from_keys(&table, RowKind::Excuse))?,
            excuses: rows(&file.excuse, RowKind::Excuse, base.excuses)?,
            rules: rows(&file.rule, RowKind::Rule, base.rules)?,
            title,
        })
    }
}

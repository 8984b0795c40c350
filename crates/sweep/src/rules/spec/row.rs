//! One `[[rule]]` or `[[excuse]]` table of a specification: when it applies, and what it then says.

use super::case::{Case, matches_glob};
use super::excuses::named_excuse;
use crate::rules::rule::Clauses;
use crate::rules::waivers::Waivers;
use lastbit_error::{Error, Result};
use lastbit_float::{Format, names};
use lastbit_oracle::Function;
use lastbit_system::Mistake;
use std::collections::BTreeMap;
use toml::Spanned;

/// A string with its place in the file, for error messages.
pub(super) type Text = Spanned<String>;
pub(super) type Table = Spanned<BTreeMap<Text, Text>>;

/// The two sorts of table, which take different keys.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowKind {
    Rule,
    Excuse,
}

/// A rule's limit for one format.
#[derive(Clone)]
pub(super) struct FormatLimit {
    /// None for any format that has no limit of its own.
    pub format: Option<Format>,
    /// None for `base`, which defers to the specification that is extended.
    pub clauses: Option<Clauses>,
}

/// A rule or an excuse. It applies where all of its conditions hold; an empty list is no condition.
#[derive(Clone, Default)]
pub(super) struct Row {
    /// Names from the catalogue, one of which the function must have.
    pub functions: Vec<&'static str>,
    /// Names that it must not have.
    pub except: Vec<&'static str>,
    /// Patterns of symbols, in which `$` stands for the function's name.
    pub symbols: Vec<String>,
    /// Patterns of flags, one of which must be set.
    pub flags: Vec<String>,
    /// Patterns of flags, none of which may be set.
    pub unless: Vec<String>,
    /// Formats, one of which the results must have.
    pub formats: Vec<Format>,
    /// `Some(true)` if it applies only to unsafe math, and `Some(false)` if only to precise math.
    pub is_unsafe: Option<bool>,
    /// The waivers that must be in force for the row to apply.
    pub excused: Waivers,
    /// A rule's limits, with those for one format first.
    pub limits: Vec<FormatLimit>,
    /// How many `extends` lie between its file and the one that was asked for.
    pub depth: usize,
    /// The names of what an excuse allows.
    pub allow: Vec<String>,
    /// The section or table of the specification to cite.
    pub source: Option<String>,
}

/// The items of a list that is separated by spaces or commas.
pub(super) fn words(list: &str) -> Vec<String> {
    list.split([' ', ',', '\n', '\t']).filter(|word| !word.is_empty()).map(String::from).collect()
}

impl Row {
    /// Reads a table's keys, without requiring any.
    pub fn from_keys(table: &Table, kind: RowKind) -> Result<Row, Mistake> {
        let mut row = Row::default();
        for (key, value) in table.get_ref() {
            row.set(&key.get_ref().to_lowercase(), value.get_ref(), kind).map_err(|cause| (key.span().start, cause))?;
        }
        row.limits.sort_by_key(|limit| limit.format.is_none());
        Ok(row)
    }

    pub fn read(table: &Table, kind: RowKind) -> Result<Row, Mistake> {
        let row = Row::from_keys(table, kind)?;
        let cause = match kind {
            RowKind::Rule if row.limits.is_empty() => "this rule has no `limit`, nor one for a format",
            RowKind::Excuse if row.allow.is_empty() => "this excuse has no `allow`",
            _ => return Ok(row),
        };
        Err((table.span().start, Error::input(cause)))
    }

    pub fn set(&mut self, key: &str, value: &str, kind: RowKind) -> Result<()> {
        let is_rule = kind == RowKind::Rule;
        let words = words(value);
        let limit = || (value.trim() != "base").then(|| Clauses::read(value)).transpose();
        match key {
            _ if words.is_empty() => {
                return Err(Error::input(format!("`{key}` is empty; fill it in, or leave it out")));
            }
            "functions" => self.functions = function_names(&words)?,
            "except" => self.except = function_names(&words)?,
            "math" => {
                self.is_unsafe = Some(names::choose("mode of a rule", value, &[("unsafe", true), ("precise", false)])?)
            }
            "excused" if is_rule => words.iter().try_for_each(|word| self.excused.add(word))?,
            "symbols" => self.symbols = words,
            "flags" => self.flags = words,
            "unless" => self.unless = words,
            "formats" => self.formats = words.iter().map(|word| word.parse()).collect::<Result<_, _>>()?,
            "source" => self.source = Some(value.into()),
            "allow" if !is_rule => {
                let mut waivers = words.iter().filter(|word| named_excuse(word).is_none());
                waivers.try_for_each(|word| Waivers::default().add(word))?;
                self.allow = words;
            }
            "limit" if is_rule => self.limits.push(FormatLimit { format: None, clauses: limit()? }),
            // Any other key must be a format, as in `f16 = "2"`.
            _ => {
                let keys = [
                    "functions",
                    "except",
                    "symbols",
                    "flags",
                    "unless",
                    "math",
                    "formats",
                    "source",
                    if is_rule { "limit" } else { "allow" },
                ];
                let format = key.parse().ok().filter(|_| is_rule);
                let format = format.ok_or_else(|| names::unknown_choice("key", key, &keys))?;
                self.limits.push(FormatLimit { format: Some(format), clauses: limit()? });
            }
        }
        Ok(())
    }

    /// Whether a case meets its conditions, apart from the one on what is excused.
    pub fn holds(&self, case: &Case) -> bool {
        (self.functions.is_empty() || case.function.catalogued().is_some_and(|name| self.functions.contains(&name)))
            && !case.function.catalogued().is_some_and(|name| self.except.contains(&name))
            && (self.formats.is_empty() || self.formats.contains(&case.format))
            && (self.flags.is_empty() || case.has_flag(&self.flags))
            && !case.has_flag(&self.unless)
            && (self.symbols.is_empty() || self.has_symbol(case))
            && self.is_unsafe.is_none_or(|is_unsafe| is_unsafe == case.is_unsafe)
    }

    /// Whether `excused` includes every waiver that the row requires.
    pub fn is_excused(&self, excused: Waivers) -> bool {
        self.excused.names().all(|name| excused.names().any(|other| other == name))
    }

    pub fn has_symbol(&self, case: &Case) -> bool {
        self.symbols.iter().any(|pattern| {
            case.symbol.is_some_and(|symbol| {
                matches_glob(&pattern.replace('$', case.function.catalogued().unwrap_or("$")), symbol)
            })
        })
    }
}

fn function_names(words: &[String]) -> Result<Vec<&'static str>> {
    let name = |word: &String| {
        let function = Function::new(word, Format::F32, Default::default())?;
        function
            .catalogued()
            .ok_or_else(|| Error::input(format!("`{word}` is no function's name; `lastbit list` shows them all")))
    };
    words.iter().map(name).collect()
}

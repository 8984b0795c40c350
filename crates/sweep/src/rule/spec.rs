//! Specifications as data: which limit and which excuses hold for a function, a format and a build.

mod corrections;

pub use corrections::Correction;

use super::{Citation, Clauses, Limit, Rule, Waivers};
use lastbit_error::{Error, ErrorKind, Result};
use lastbit_float::{Format, Mode, Rounding, Ulp, names};
use lastbit_oracle::Function;
use lastbit_system::{Mistake, from_toml, locate};
use lastbit_targets::Math;
use lastbit_targets::device::Claims;
use serde::Deserialize;
use std::collections::{BTreeMap, HashSet};
use toml::Spanned;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
/// How deep files may extend each other, and formulas inherit from each other.
const MAX_DEPTH: usize = 8;

macro_rules! built_in {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../specs/", $name, ".toml")))),*] };
}

const BUILT_IN: &[(&str, &str)] = built_in!(
    "ieee" "opencl" "opencl@3.0.17" "opencl@3.0.18" "opencl-embedded" "opencl-relaxed" "cuda" "vulkan" "wgsl" "sleef" "libmvec"
);
/// The versions whose rules are the current ones.
const ALIASES: [(&str, &str); 2] = [("opencl@3.0.19", "opencl"), ("opencl@3.1", "opencl")];

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    title: Option<String>,
    extends: Option<Text>,
    ulp: Option<Text>,
    math: Option<Text>,
    #[serde(rename = "unsafe")]
    relaxing: Option<Spanned<BTreeMap<Text, Text>>>,
    /// The symbols that round in each direction.
    #[serde(default)]
    rounding: BTreeMap<Text, Text>,
    source: Option<String>,
    symmetric: Option<bool>,
    #[serde(default)]
    excuse: Vec<Spanned<BTreeMap<Text, Text>>>,
    #[serde(default)]
    rule: Vec<Spanned<BTreeMap<Text, Text>>>,
}

/// Rules or excuses, and when they hold. An empty list holds always.
#[derive(Clone, Default)]
struct Row {
    functions: Vec<&'static str>,
    except: Vec<&'static str>,
    symbols: Vec<String>,
    flags: Vec<String>,
    /// Flags with any of which it does not hold.
    unless: Vec<String>,
    formats: Vec<Format>,
    /// Whether it is for unsafe math alone, or for precise math alone.
    is_unsafe: Option<bool>,
    /// What must be excused for it to hold.
    excused: Waivers,
    /// Each for one format, or for any. None defers to the specification that is extended.
    limits: Vec<(Option<Format>, Option<Clauses>)>,
    /// How many files lie between it and the one that was asked for.
    depth: usize,
    allow: Vec<String>,
    source: Option<String>,
}

/// A specification.
#[derive(Clone, Default)]
pub struct Spec {
    /// As it was asked for.
    pub name: String,
    /// What it is, for people.
    pub title: String,
    /// The mode that it is about.
    pub math: Option<Math>,
    /// The built-in ones that it is or extends.
    built_ins: Vec<&'static str>,
    ulp: Ulp,
    is_symmetric: bool,
    /// Any one of its flags or symbols means unsafe math.
    relaxing: Row,
    /// Patterns of symbols, each with the direction that such a symbol rounds in.
    roundings: Vec<(String, Rounding)>,
    excuses: Vec<Row>,
    rules: Vec<Row>,
}

/// What a rule is wanted for.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Case<'a> {
    pub function: &'a Function,
    pub format: Format,
    /// The name of a built-in or of a library's symbol.
    pub symbol: Option<&'a str>,
    /// What it was built with.
    pub flags: &'a str,
    pub is_unsafe: bool,
    pub claims: Option<Claims>,
}

type Excuse = fn(&mut Rule, &Case);

/// What only a specification can excuse, beside the waivers.
const EXCUSES: [(&str, Excuse); 5] = [
    ("ftz-unless-claimed", |rule, case| {
        rule.allow.ftz |= case.claims.and_then(|claims| claims.subnormals) != Some(true)
    }),
    ("inexact-specials", |rule, _| rule.exact_specials = false),
    ("inexact-at-zero", |rule, _| rule.inexact_at_zero = true),
    ("zero-argument-sign", |rule, _| rule.ignores_zero_argument_sign = true),
    ("early-overflow", |rule, _| rule.overflows_early = true),
];

fn excuse(word: &str) -> Option<Excuse> {
    EXCUSES.iter().find(|(name, _)| *name == word).map(|&(_, excuse)| excuse)
}

fn words(list: &str) -> Vec<String> {
    list.split([' ', ',', '\n', '\t']).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Whether `text` is `pattern`, in which `*` stands for anything.
fn matches(pattern: &str, text: &str) -> bool {
    let (mut parts, mut rest) = (pattern.split('*').peekable(), Some(text));
    rest = rest.and_then(|rest| rest.strip_prefix(parts.next()?));
    while let Some(part) = parts.next() {
        rest = match parts.peek() {
            Some(_) => rest.and_then(|rest| Some(rest.split_once(part)?.1)),
            None => rest.filter(|rest| rest.ends_with(part)).map(|_| ""),
        };
    }
    rest == Some("")
}

impl Case<'_> {
    /// Whether a flag in force fits one of these. A switch may be written `-ftz true`, and its last setting counts.
    fn has_flag(&self, patterns: &[String]) -> bool {
        let is_setting = |word: &&str| ["true", "false"].contains(word);
        let (mut words, mut switches) = (self.flags.split_whitespace().rev(), HashSet::new());
        let flags = std::iter::from_fn(|| match words.next()? {
            setting if is_setting(&setting) => Some(format!("{}={setting}", words.next()?)),
            flag => Some(flag.to_owned()),
        });
        let mut in_force = flags.filter(|flag| match flag.rsplit_once('=').filter(|(_, value)| is_setting(value)) {
            Some((switch, _)) => switches.insert(switch.trim_start_matches('-').to_owned()),
            None => true,
        });
        in_force.any(|flag| patterns.iter().any(|pattern| matches(pattern, &flag)))
    }
}

impl Row {
    fn keys(table: &Spanned<BTreeMap<Text, Text>>, is_rule: bool) -> Result<Row, Mistake> {
        let mut row = Row::default();
        for (key, value) in table.get_ref() {
            row.set(&key.get_ref().to_lowercase(), value.get_ref(), is_rule)
                .map_err(|cause| (key.span().start, cause))?;
        }
        row.limits.sort_by_key(|(format, _)| format.is_none());
        Ok(row)
    }

    fn read(table: &Spanned<BTreeMap<Text, Text>>, is_rule: bool) -> Result<Row, Mistake> {
        let row = Row::keys(table, is_rule)?;
        match is_rule {
            true if row.limits.is_empty() => {
                Err((table.span().start, Error::input("this rule has no `limit`, nor one for a format")))
            }
            false if row.allow.is_empty() => Err((table.span().start, Error::input("this excuse has no `allow`"))),
            _ => Ok(row),
        }
    }

    fn set(&mut self, key: &str, value: &str, is_rule: bool) -> Result<()> {
        let words = words(value);
        let limit = || (value.trim() != "base").then(|| Clauses::read(value)).transpose();
        match key {
            _ if words.is_empty() => {
                return Err(Error::input(format!("`{key}` is empty; fill it in, or leave it out")));
            }
            "functions" | "except" => {
                let name = |word: &String| {
                    let function = Function::new(word, Format::F32, Default::default())?;
                    function.catalogued().ok_or_else(|| {
                        Error::input(format!("`{word}` is no function's name; `lastbit list` shows them all"))
                    })
                };
                *(if key == "except" { &mut self.except } else { &mut self.functions }) =
                    words.iter().map(name).collect::<Result<_, _>>()?;
            }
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
                let mut waivers = words.iter().filter(|word| excuse(word).is_none());
                waivers.try_for_each(|word| Waivers::default().add(word))?;
                self.allow = words;
            }
            "limit" if is_rule => self.limits.push((None, limit()?)),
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
                self.limits.push((Some(format), limit()?));
            }
        }
        Ok(())
    }

    fn holds(&self, case: &Case) -> bool {
        (self.functions.is_empty() || case.function.catalogued().is_some_and(|name| self.functions.contains(&name)))
            && !case.function.catalogued().is_some_and(|name| self.except.contains(&name))
            && (self.formats.is_empty() || self.formats.contains(&case.format))
            && (self.flags.is_empty() || case.has_flag(&self.flags))
            && !case.has_flag(&self.unless)
            && (self.symbols.is_empty() || self.has_symbol(case))
            && self.is_unsafe.is_none_or(|is_unsafe| is_unsafe == case.is_unsafe)
    }

    fn is_excused(&self, excused: Waivers) -> bool {
        self.excused.names().all(|name| excused.names().any(|held| held == name))
    }

    fn has_symbol(&self, case: &Case) -> bool {
        self.symbols.iter().any(|own| {
            case.symbol
                .is_some_and(|symbol| matches(&own.replace('$', case.function.catalogued().unwrap_or("$")), symbol))
        })
    }
}

impl Spec {
    /// The built-in ones.
    pub fn all() -> impl Iterator<Item = Spec> {
        BUILT_IN.iter().map(|(name, _)| Spec::open(name).expect("the built-in specifications are well formed"))
    }

    /// A built-in one by its name, or a file.
    pub fn open(name: &str) -> Result<Spec> {
        Spec::load(name, std::path::Path::new(""), 0)
    }

    fn load(name: &str, folder: &std::path::Path, depth: usize) -> Result<Spec> {
        let path = folder.join(name);
        let built_in = names::choose("specification", names::choose("", name, &ALIASES).unwrap_or(name), BUILT_IN);
        let text = match built_in {
            Ok(text) => text.to_owned(),
            Err(unknown) if !path.exists() && !name.contains('/') && !name.ends_with(".toml") => {
                return Err(Error::input(format!("{unknown}, or name a file")));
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
        spec.built_ins.extend(BUILT_IN.iter().find(|(_, own)| *own == text).map(|(name, _)| name));
        Ok(spec)
    }

    fn read(name: &str, text: &str, base: impl Fn(&str) -> Result<Spec>) -> Result<Spec, Mistake> {
        fn maybe<T>(text: &Option<Text>, read: impl Fn(&str) -> Result<T>) -> Result<Option<T>, Mistake> {
            text.as_ref().map(|text| read(text.get_ref()).map_err(|cause| (text.span().start, cause))).transpose()
        }
        let file: File = from_toml(text, VERSION)?;
        let (base, title) = (maybe(&file.extends, base)?.unwrap_or_default(), file.title.unwrap_or(name.into()));
        let rows = |tables: &[Spanned<BTreeMap<Text, Text>>], is_rule: bool, inherited: Vec<Row>| {
            let cite = |part: Option<&String>| Some(part.map_or(title.clone(), |part| format!("{title}: {part}")));
            let own = |row: Row| Row { source: cite(row.source.as_ref().or(file.source.as_ref())), ..row };
            let restated = file.source.as_ref().and_then(|part| cite(Some(part)));
            let older = |row: Row| Ok(Row { source: restated.clone().or(row.source), depth: row.depth + 1, ..row });
            tables
                .iter()
                .map(|table| Row::read(table, is_rule).map(own))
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
            relaxing: file.relaxing.map_or(Ok(base.relaxing), |table| Row::keys(&table, false))?,
            excuses: rows(&file.excuse, false, base.excuses)?,
            rules: rows(&file.rule, true, base.rules)?,
            title,
        })
    }

    /// Whether it says for itself what unsafe math excuses.
    pub fn knows_unsafe_math(&self) -> bool {
        !self.relaxing.flags.is_empty()
    }

    /// The direction that a symbol rounds in, if its name says so.
    pub fn rounding(&self, symbol: Option<&str>) -> Option<Rounding> {
        let symbol = symbol?;
        self.roundings.iter().find(|(pattern, _)| matches(pattern, symbol)).map(|&(_, rounding)| rounding)
    }

    /// `given` with this specification's limit and excuses. It has no limit if no rule is about this case.
    pub fn rule(&self, case: &Case, given: &Rule) -> Result<Rule> {
        let is_unsafe = case.is_unsafe || case.has_flag(&self.relaxing.flags) || self.relaxing.has_symbol(case);
        // The mode stands for its flag.
        let implied = self.relaxing.flags.first().filter(|_| case.is_unsafe).cloned().unwrap_or_default();
        let rounding = self.rounding(case.symbol).unwrap_or(given.mode.rounding);
        let given = &Rule { mode: Mode { rounding, ..given.mode }, ..given.clone() };
        self.rule_within(&Case { is_unsafe, flags: &format!("{} {implied}", case.flags), ..*case }, given, 0)
    }

    fn rule_within(&self, case: &Case, given: &Rule, depth: usize) -> Result<Rule> {
        let mut rule =
            Rule { ulp: self.ulp, flushes_loosely: true, exact_specials: true, limit: None, ..given.clone() };
        for word in self.excuses.iter().filter(|row| row.holds(case)).flat_map(|row| &row.allow) {
            match excuse(word) {
                Some(excuse) => excuse(&mut rule, case),
                None => rule.allow.add(word)?,
            }
        }
        rule.allow.non_finite |= case.claims.is_some_and(|claims| !claims.infinity_and_nan);
        let mut deferred = None;
        let found = self.rules.iter().filter(|row| row.holds(case) && row.is_excused(rule.allow)).find_map(|row| {
            let fits = |(format, _): &&(Option<Format>, _)| format.is_none_or(|format| format == case.format);
            let (_, limit) = row.limits.iter().find(fits).filter(|_| deferred != Some(row.depth))?;
            deferred = Some(row.depth);
            Some((row, limit.as_ref()?))
        });
        let Some((row, clauses)) = found else { return Ok(rule) };
        let mut clauses = clauses.clone();
        for limit in clauses.0.iter_mut().flat_map(|clause| &mut clause.limits) {
            let Limit::Inherited(inherited) = limit else { continue };
            if depth == MAX_DEPTH || !case.format.fits_f32() {
                return Err(Error::input(format!(
                    "in {}, `{limit}` inherits from itself, or is for a format wider than f32",
                    self.name
                )));
            }
            inherited.is_symmetric = self.is_symmetric;
            for name in inherited.names() {
                let function = Function::new(name, case.format, given.mode.rounding)?;
                let rule = self.rule_within(&Case { function: &function, symbol: None, ..*case }, given, depth + 1)?;
                rule.limit.as_ref().ok_or_else(|| {
                    Error::input(format!(
                        "{} has no rule for {name} in {}, which `from {}` needs",
                        self.name, case.format, inherited.formula
                    ))
                })?;
                inherited.operations.push((function, rule));
            }
        }
        let citation = Citation { spec: self.name.clone(), source: row.source.clone().unwrap_or_default() };
        Ok(Rule { limit: Some(clauses), citation: Some(citation), ..rule })
    }
}

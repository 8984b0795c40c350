//! Reading entries from `lastbit.toml`, or from the pytest tests that declare them instead.

use lastbit_error::{Error, ErrorKind, Result};
use lastbit_float::names;
use lastbit_system::{Mistake, from_toml, locate};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use toml::{Spanned, Value};

const VERSION: u32 = 1;
const MAX_VARIANTS: usize = 256;
const COMMON_KEYS: &str = "name target cc cflags device format abi call half seed timeout";
const FUNCTION_KEYS: &str = "fn from range limit abs-limit spec math allow rounding saturate budget threads";
const KERNEL_KEYS: &str = "recipe shape layout out-format grid block aligned zeroed-output";

/// One `[[function]]` or `[[kernel]]`, with the place of each key in the file.
type Table = Spanned<BTreeMap<Spanned<String>, Value>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    table: Option<String>,
    #[serde(default)]
    function: Vec<Table>,
    #[serde(default)]
    kernel: Vec<Table>,
}

/// One option that an entry passes on to its sweep or its replay.
#[derive(Clone, Debug)]
pub struct Setting {
    /// The option's name, with hyphens.
    pub key: &'static str,
    /// One value. A key with a list of values gives a setting for each.
    pub value: String,
    /// Its line in `lastbit.toml`. A pytest entry has none.
    pub line: Option<usize>,
}

/// One combination of compiler, flags and device.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    /// The compiler's command.
    pub cc: Option<String>,
    /// The compiler's flags.
    pub cflags: Option<String>,
    /// The device's name or number.
    pub device: Option<String>,
}

impl Variant {
    /// Its name in reports and in the lock. Empty if it has only the defaults.
    pub fn label(&self) -> String {
        let device = self.device.as_ref().map(|device| format!("on {device}"));
        [&self.cc, &self.cflags, &device].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ")
    }
}

/// A function or a kernel whose limit is published.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// Its name in reports and in the lock.
    pub name: String,
    /// The code under test.
    pub target: String,
    /// For a kernel, the recipe that it must follow. A function has none.
    pub recipe: Option<String>,
    /// Every key except `name`, `target`, `recipe`, and the three that make variants: `cc`, `cflags` and `device`.
    pub settings: Vec<Setting>,
    /// Every combination of its compilers, flags and devices. There is at least one.
    pub variants: Vec<Variant>,
    /// Whether the entry comes from a pytest test rather than from `lastbit.toml`.
    pub is_pytest: bool,
}

impl Entry {
    /// The value of a single-valued key, such as `limit`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values(key).next()
    }

    /// The values of a key that takes a list.
    pub(crate) fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.settings.iter().filter(move |setting| setting.key == key).map(|setting| setting.value.as_str())
    }

    pub(crate) fn each_variant(&self) -> impl Iterator<Item = EntryVariant<'_>> {
        self.variants.iter().map(|variant| EntryVariant { entry: self, variant })
    }
}

/// An entry with one of its variants: the unit that is run.
#[derive(Clone, Copy)]
pub struct EntryVariant<'a> {
    /// The entry.
    pub entry: &'a Entry,
    /// One of its variants.
    pub variant: &'a Variant,
}

impl EntryVariant<'_> {
    /// Its name in progress lines and errors.
    pub fn title(&self) -> String {
        format!("{} {}", self.entry.name, self.variant.label()).trim().into()
    }
}

/// A function that a test holds to a limit, through the Python package's `ulp` fixture.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PytestEntry {
    /// Its name in the lock.
    pub name: String,
    /// The code under test.
    pub target: String,
    /// The other keys of a `[[function]]`, each with its values as text.
    #[serde(default)]
    pub options: BTreeMap<String, Vec<String>>,
}

/// Makes an entry from its keys, one at a time.
struct EntryBuilder {
    entry: Entry,
    is_kernel: bool,
    seen: Vec<&'static str>,
}

impl EntryBuilder {
    fn new(is_kernel: bool) -> EntryBuilder {
        let entry = Entry { variants: vec![Variant::default()], ..Entry::default() };
        EntryBuilder { entry, is_kernel, seen: Vec::new() }
    }

    /// Looks up a typed key, accepting `_` for `-`. An unknown key is an error.
    fn known_key(&self, typed: &str) -> Result<&'static str> {
        let specific = if self.is_kernel { KERNEL_KEYS } else { FUNCTION_KEYS };
        let keys: Vec<_> = COMMON_KEYS.split(' ').chain(specific.split(' ')).map(|key| (key, key)).collect();
        names::choose("key", &typed.replace('_', "-"), &keys)
    }

    fn set(&mut self, key: &'static str, mut values: Vec<String>, line: Option<usize>) -> Result<()> {
        if self.seen.contains(&key) {
            return Err(Error::usage(format!("`{key}` is given twice")));
        } else if values.is_empty() {
            return Err(Error::usage(format!("`{key}` is an empty list; fill it in, or leave it out")));
        }
        self.seen.push(key);
        match key {
            "cc" => self.vary(&values, |variant| &mut variant.cc)?,
            "cflags" => self.vary(&values, |variant| &mut variant.cflags)?,
            "device" => self.vary(&values, |variant| &mut variant.device)?,
            "range" | "allow" => {
                self.entry.settings.extend(values.into_iter().map(|value| Setting { key, value, line }));
            }
            _ if values.len() > 1 => {
                return Err(Error::usage(format!("`{key}` takes one value; for several, add an entry for each")));
            }
            "name" if values[0].contains(char::is_control) => return Err(Error::usage("a name is one line of text")),
            "name" => self.entry.name = values.remove(0),
            "target" => self.entry.target = values.remove(0),
            "recipe" => self.entry.recipe = values.pop(),
            _ => self.entry.settings.push(Setting { key, value: values.remove(0), line }),
        }
        Ok(())
    }

    /// Multiplies the variants by one more list: two compilers and three sets of flags make six variants.
    fn vary(&mut self, values: &[String], field: fn(&mut Variant) -> &mut Option<String>) -> Result<()> {
        let has_repeat = values.iter().collect::<HashSet<_>>().len() < values.len();
        if has_repeat || self.entry.variants.len() * values.len() > MAX_VARIANTS {
            return Err(Error::usage(format!("list each once, and at most {MAX_VARIANTS} combinations")));
        }
        for mut variant in std::mem::take(&mut self.entry.variants) {
            for value in values {
                *field(&mut variant) = Some(value.clone());
                self.entry.variants.push(variant.clone());
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Entry> {
        let missing = if self.entry.name.is_empty() {
            "name"
        } else if self.entry.target.is_empty() {
            "target"
        } else if self.is_kernel && self.entry.recipe.is_none() {
            "recipe"
        } else {
            return Ok(self.entry);
        };
        Err(Error::usage(format!("this entry needs a `{missing}`")))
    }
}

/// A TOML value as strings: one for a scalar, or one for each item of an array.
fn texts(value: &Value) -> Result<Vec<String>> {
    let text = |value: &Value| match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Integer(_) | Value::Boolean(_) => Ok(value.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        _ => Err(Error::input("write a string or a number here")),
    };
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(text).collect()
}

fn read_entry(table: &Table, is_kernel: bool, source: &str) -> Result<Entry, Mistake> {
    let mut builder = EntryBuilder::new(is_kernel);
    for (typed, value) in table.get_ref() {
        let at = typed.span().start;
        let key = builder.known_key(typed.get_ref());
        key.and_then(|key| builder.set(key, texts(value)?, Some(locate(source, at)))).map_err(|cause| (at, cause))?;
    }
    builder.finish().map_err(|cause| (table.span().start, cause))
}

impl PytestEntry {
    fn entry(&self) -> Result<Entry> {
        let mut builder = EntryBuilder::new(false);
        builder.set("name", vec![self.name.trim().into()], None)?;
        builder.set("target", vec![self.target.trim().into()], None)?;
        for (typed, values) in &self.options {
            builder.set(builder.known_key(typed)?, values.iter().map(|value| value.trim().into()).collect(), None)?;
        }
        Ok(Entry { is_pytest: true, ..builder.finish()? })
    }
}

/// All of a `lastbit.toml`.
#[derive(Default)]
pub struct Suite {
    /// The Markdown file that holds the published table.
    pub table: Option<String>,
    /// Its functions, and then its kernels.
    pub entries: Vec<Entry>,
}

impl Suite {
    /// Reads the text of a `lastbit.toml`. An error gives its line.
    pub(crate) fn parse(source: &str) -> Result<Suite> {
        let read = || {
            let file: File = from_toml(source, VERSION)?;
            let mut suite = Suite { table: file.table, entries: Vec::new() };
            let mut names = HashSet::new();
            let functions = file.function.iter().map(|table| (table, false));
            for (table, is_kernel) in functions.chain(file.kernel.iter().map(|table| (table, true))) {
                let entry = read_entry(table, is_kernel, source)?;
                if !names.insert(entry.name.clone()) {
                    let cause = Error::input(format!("another entry is named `{}` too", entry.name));
                    return Err((table.span().start, cause));
                }
                suite.entries.push(entry);
            }
            Ok(suite)
        };
        read().map_err(|(at, cause): Mistake| {
            cause.with_kind(ErrorKind::Input).about(format!("line {}", locate(source, at)))
        })
    }

    pub(crate) fn of_pytest(entries: &[PytestEntry]) -> Result<Suite> {
        Ok(Suite { table: None, entries: entries.iter().map(PytestEntry::entry).collect::<Result<_>>()? })
    }

    /// The entries with these names, or all if there are no names.
    pub(crate) fn chosen(&self, wanted: &[String]) -> Result<Vec<&Entry>> {
        let all: Vec<(&str, ())> = self.entries.iter().map(|entry| (entry.name.as_str(), ())).collect();
        wanted.iter().try_for_each(|name| names::choose("entry", name, &all))?;
        let is_named = |entry: &Entry| wanted.iter().any(|name| name.trim().eq_ignore_ascii_case(&entry.name));
        Ok(self.entries.iter().filter(|entry| wanted.is_empty() || is_named(entry)).collect())
    }
}

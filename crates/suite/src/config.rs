//! Reading `lastbit.toml`.

use lastbit_error::{Error, ErrorKind, Result};
use lastbit_float::names;
use lastbit_system::{Mistake, from_toml, locate};
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::{Spanned, Value};

const VERSION: u32 = 1;
const MAX_VARIANTS: usize = 256;
const COMMON_KEYS: &str = "name target cc cflags device format abi call half seed timeout";
const FUNCTION_KEYS: &str = "fn from range limit abs-limit spec math allow rounding saturate budget threads";
const KERNEL_KEYS: &str = "recipe shape layout out-format grid block aligned zeroed-output";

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

/// One option of a command, and the line that it is on.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Setting {
    pub key: String,
    pub value: String,
    pub line: usize,
}

/// One compiler, set of flags and device.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Variant {
    pub cc: Option<String>,
    pub cflags: Option<String>,
    pub device: Option<String>,
}

impl Variant {
    /// Empty if the entry has only the defaults.
    pub fn label(&self) -> String {
        let device = self.device.as_ref().map(|device| format!("on {device}"));
        [&self.cc, &self.cflags, &device].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ")
    }
}

/// A function or a kernel whose limit is published.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Entry {
    pub name: String,
    pub target: String,
    /// For a kernel, the recipe that it must follow.
    pub recipe: Option<String>,
    pub settings: Vec<Setting>,
    pub variants: Vec<Variant>,
    pub is_pytest: bool,
}

/// All of a `lastbit.toml`.
#[derive(Default)]
#[allow(missing_docs)]
pub struct Suite {
    /// The Markdown file that holds the published table.
    pub table: Option<String>,
    pub entries: Vec<Entry>,
}

fn text_of(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Integer(_) | Value::Boolean(_) => Ok(value.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        _ => Err(Error::input("write a string or a number here")),
    }
}

impl Entry {
    fn read(table: &Table, is_kernel: bool, source: &str) -> Result<Entry, Mistake> {
        let own = if is_kernel { KERNEL_KEYS } else { FUNCTION_KEYS };
        let keys: Vec<(&str, &str)> = COMMON_KEYS.split(' ').chain(own.split(' ')).map(|key| (key, key)).collect();
        let (mut entry, mut seen) = (Entry { variants: vec![Variant::default()], ..Entry::default() }, Vec::new());
        for (typed, value) in table.get_ref() {
            let at = typed.span().start;
            let key = names::choose("key", &typed.get_ref().replace('_', "-"), &keys).map_err(|cause| (at, cause))?;
            let values: Result<Vec<String>, _> =
                value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(text_of).collect();
            let set = |values| {
                if seen.contains(&key) {
                    Err(Error::input(format!("`{key}` is given twice")))
                } else {
                    entry.set(key, values, locate(source, at))
                }
            };
            values.and_then(set).map_err(|cause| (at, cause))?;
            seen.push(key);
        }
        let needed = [
            ("name", entry.name.is_empty()),
            ("target", entry.target.is_empty()),
            ("recipe", is_kernel && entry.recipe.is_none()),
        ];
        needed.iter().find(|(_, is_missing)| *is_missing).map_or(Ok(entry), |(key, _)| {
            Err((table.span().start, Error::input(format!("this entry needs a `{key}`"))))
        })
    }

    fn set(&mut self, key: &str, mut values: Vec<String>, line: usize) -> Result<()> {
        match key {
            _ if values.is_empty() => {
                return Err(Error::input(format!("`{key}` is an empty list; fill it in, or leave it out")));
            }
            "cc" | "cflags" | "device" => {
                let with = |variant: &Variant, value: &String| {
                    let mut own = variant.clone();
                    *[&mut own.cc, &mut own.cflags, &mut own.device]
                        [usize::from(key != "cc") + usize::from(key == "device")] = Some(value.clone());
                    own
                };
                if self.variants.len() * values.len() > MAX_VARIANTS
                    || (1..values.len()).any(|place| values[..place].contains(&values[place]))
                {
                    return Err(Error::input(format!("list each once, and at most {MAX_VARIANTS} combinations")));
                }
                self.variants = self
                    .variants
                    .iter()
                    .flat_map(|variant| values.iter().map(move |value| with(variant, value)))
                    .collect();
            }
            "range" | "allow" => {
                self.settings.extend(values.into_iter().map(|value| Setting { key: key.into(), value, line }))
            }
            _ if values.len() > 1 => {
                return Err(Error::input(format!("`{key}` takes one value; for several, add an entry for each")));
            }
            "name" if values[0].contains(char::is_control) => return Err(Error::input("a name is one line of text")),
            "name" => self.name = values.remove(0),
            "target" => self.target = values.remove(0),
            "recipe" => self.recipe = values.pop(),
            _ => self.settings.push(Setting { key: key.into(), value: values.remove(0), line }),
        }
        Ok(())
    }

    /// The value of a key that takes one.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.key == key).map(|setting| setting.value.as_str())
    }
}

impl Suite {
    /// An error gives its line.
    pub fn parse(source: &str) -> Result<Suite> {
        let read = || {
            let (file, mut entries): (File, Vec<Entry>) = (from_toml(source, VERSION)?, Vec::new());
            let mut taken = std::collections::HashSet::new();
            for (table, is_kernel) in
                file.function.iter().map(|table| (table, false)).chain(file.kernel.iter().map(|table| (table, true)))
            {
                let entry = Entry::read(table, is_kernel, source)?;
                if !taken.insert(entry.name.clone()) {
                    return Err((
                        table.span().start,
                        Error::input(format!("another entry is named `{}` too", entry.name)),
                    ));
                }
                entries.push(entry);
            }
            Ok(Suite { table: file.table, entries })
        };
        read().map_err(|(at, cause): Mistake| {
            cause.with_kind(ErrorKind::Input).about(format!("line {}", locate(source, at)))
        })
    }
}

//! Loading each variant of an entry, to learn what the entry asks to promise.

use super::function::LoadedFunction;
use crate::config::{Entry, EntryVariant, Variant};
use crate::files::with_suite_keys;
use crate::published::{LockedEntry, Measurement, Promise, join_variants};
use crate::runner::Runner;
use lastbit_error::{Result, message};
use lastbit_schema::Criteria;
use lastbit_sweep::{Budget, Clauses};
use std::collections::BTreeSet;
use std::path::Path;

/// How many inputs a search tries, unless its entry has a budget.
const DEFAULT_BUDGET: u64 = 10_000_000;
/// More than any recipe that a runner will open.
const MAX_RECIPE_BYTES: u64 = 1 << 30;
/// The keys that put a precondition on a kernel's callers. Each counts as an excuse, so adding one is a raise.
const KERNEL_EXCUSES: [&str; 2] = ["aligned", "zeroed-output"];

/// A variant that is ready to run.
pub(crate) enum LoadedVariant<'a> {
    Function(Box<LoadedFunction<'a>>),
    Kernel(EntryVariant<'a>),
}

impl LoadedVariant<'_> {
    pub fn title(&self) -> String {
        match self {
            LoadedVariant::Function(loaded) => loaded.function.title(),
            LoadedVariant::Kernel(kernel) => kernel.title(),
        }
    }
}

/// An entry that is ready to run.
pub(crate) struct LoadedEntry<'a> {
    pub entry: &'a Entry,
    /// What it asks to promise. The limit is empty if neither the entry nor the lock gives one.
    pub promise: Promise,
    /// The lock's limit, if it overrides the entry's. See [`overriding_limit`].
    pub overriding_limit: Option<&'a str>,
    pub variants: Vec<LoadedVariant<'a>>,
}

impl<'a> LoadedEntry<'a> {
    /// Its variants if it is a function, and none if it is a kernel.
    pub fn functions(&self) -> impl Iterator<Item = &LoadedFunction<'a>> {
        self.variants.iter().filter_map(|variant| match variant {
            LoadedVariant::Function(loaded) => Some(&**loaded),
            LoadedVariant::Kernel(_) => None,
        })
    }
}

/// The lock's limit, if it overrides the entry's: that is, if the entry states no limit, or a looser one. An entry with
/// a `spec` is never overridden.
pub(crate) fn overriding_limit<'a>(entry: &Entry, locked: &'a LockedEntry) -> Option<&'a str> {
    let promise = &locked.promise;
    if entry.get("spec").is_some() || promise.limit.parse::<Clauses>().is_err() {
        return None;
    }
    let stated = entry.get("limit").and_then(|limit| limit.parse::<Clauses>().ok());
    stated.is_none_or(|limit| !promise.admits(&limit.to_string())).then_some(&promise.limit)
}

/// Loads each variant of an entry, and works out the entry's promise. A function is retried on the witnesses in
/// `measured`.
pub(crate) fn load<'a>(
    runner: &'a dyn Runner,
    entry: &'a Entry,
    measured: &[&Measurement],
    overriding_limit: Option<&'a str>,
) -> Result<LoadedEntry<'a>> {
    let has_several = entry.variants.len() > 1;
    let load_variant = |variant: EntryVariant<'a>| {
        if entry.recipe.is_some() {
            return Ok(LoadedVariant::Kernel(variant));
        }
        match LoadedFunction::load(runner, variant, measured, overriding_limit) {
            Ok(loaded) => Ok(LoadedVariant::Function(Box::new(loaded))),
            Err(cause) if has_several => {
                Err(cause.reworded(|cause| message!("[{}] {}", variant.variant.label(), cause)))
            }
            Err(cause) => Err(cause),
        }
    };
    let variants = entry.each_variant().map(load_variant).collect::<Result<_>>()?;
    let mut loaded = LoadedEntry { entry, promise: Promise::default(), overriding_limit, variants };
    let criteria: Vec<&Criteria> = loaded.functions().map(|function| &function.retried.criteria).collect();
    let promise = match &entry.recipe {
        Some(recipe) => kernel_promise(runner, entry, recipe),
        None => function_promise(entry, &criteria),
    };
    loaded.promise = Promise {
        target: entry.target.clone(),
        call: entry.get("call").map(String::from),
        pytest: entry.is_pytest,
        variants: if has_several { entry.variants.iter().map(Variant::label).collect() } else { Vec::new() },
        ..promise.map_err(|cause| with_suite_keys(entry, cause))?
    };
    Ok(loaded)
}

fn kernel_promise(runner: &dyn Runner, entry: &Entry, recipe: &str) -> Result<Promise> {
    let shapes = runner.shapes(entry)?;
    // The runner has already accepted the recipe, so if it is not a file it is a built-in, whose name is hashed.
    let path = Path::new(recipe);
    let text = if path.is_file() { lastbit_system::read_text(path, MAX_RECIPE_BYTES)? } else { recipe.into() };
    // The digest leaves out comments, indentation and line ends, so that those may change.
    let lines: Vec<&str> =
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let is_set = |key: &&str| entry.get(key).is_some_and(|value| value.parse() == Ok(true));
    Ok(Promise {
        limit: format!("recipe {}", lastbit_system::digest(lines.join("\n").as_bytes())),
        shapes,
        allow: KERNEL_EXCUSES.into_iter().filter(is_set).map(String::from).collect(),
        ..Promise::default()
    })
}

/// The promise of a function's entry, from the criteria of each variant. The criteria may differ, since a specification
/// has rules for particular devices and flags.
fn function_promise(entry: &Entry, variants: &[&Criteria]) -> Result<Promise> {
    let union = |field: fn(&Criteria) -> &Vec<String>| {
        Vec::from_iter(variants.iter().flat_map(|criteria| field(criteria)).cloned().collect::<BTreeSet<_>>())
    };
    let first = variants[0];
    let mut promise = Promise {
        // A stated limit is what the entry asks for, even where the lock's overrode it as the variants were loaded.
        limit: match entry.get("limit") {
            Some(stated) => stated.parse::<Clauses>()?.to_string(),
            None => join_variants(variants.iter().filter_map(|criteria| criteria.limit.clone())),
        },
        abs_limit: first.abs_limit.clone(),
        spec: first.spec.clone(),
        function: first.function.clone(),
        format: first.format.clone(),
        from: first.argument_format().map(String::from),
        range: entry.values("range").map(String::from).collect(),
        inherits: union(|criteria| &criteria.inherits),
        terms: join_variants(variants.iter().copied().map(Promise::terms_of)),
        allow: union(|criteria| &criteria.allow),
        ..Promise::default()
    };
    let inputs = promise.inputs()?;
    // None means exhaustive: the inputs are few enough to try them all, and no smaller budget is stated.
    promise.budget = match entry.get("budget").map(str::parse).transpose()? {
        Some(Budget::Inputs(count)) if (count as f64) < inputs.count() || !inputs.are_few() => Some(count),
        _ => (!inputs.are_few()).then_some(DEFAULT_BUDGET),
    };
    Ok(promise)
}

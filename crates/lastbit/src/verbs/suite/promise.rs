//! What an entry asks to promise, from loading each of its variants.

use super::trial::Trial;
use crate::request::Source;
use crate::verbs::load;
use crate::worker::Supervisor;
use lastbit_error::{Error, Result, message};
use lastbit_kernel::Grid;
use lastbit_suite::Retried;
use lastbit_suite::{Entry, Locked, Promise, Variant};
use lastbit_sweep::Budget;

/// The inputs in a search, unless its entry has a budget.
const DEFAULT_BUDGET: u64 = 10_000_000;
/// The keys by which a kernel asks more of its callers.
const KERNEL_EXCUSES: [&str; 2] = ["aligned", "zeroed-output"];

/// What an entry now asks to promise, given what loading each of a function's variants showed. Its limit may be empty.
fn promise(entry: &Entry, loaded: &[Retried]) -> Result<Promise> {
    let variants = entry.variants.iter().map(Variant::label).filter(|_| entry.variants.len() > 1).collect();
    if let Some(name) = &entry.recipe {
        let recipe = load::recipe(&Source::File(name.into()))?;
        let grid = entry
            .get("shape")
            .map(String::from)
            .or(recipe.shape.map(|shape| shape.to_string()))
            .ok_or_else(|| Error::usage("its recipe holds for any shape; add `shape`"))?;
        let shapes =
            grid.parse::<Grid>()?.shapes(lastbit_targets::Operation::Mnk)?.iter().map(ToString::to_string).collect();
        // Comments and line ends may change.
        let text = lastbit_system::read_text(name.as_ref(), u64::MAX - 1).unwrap_or(name.clone());
        let lines: Vec<&str> =
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        return Ok(Promise {
            limit: format!("recipe {}", lastbit_system::digest(lines.join("\n").as_bytes())),
            shapes,
            allow: KERNEL_EXCUSES.into_iter().filter(|key| entry.get(key) == Some("true")).map(String::from).collect(),
            variants,
            ..Promise::default()
        });
    }
    // A specification may ask different things of different devices and flags.
    let distinct = |each: &dyn Fn(&Retried) -> Vec<String>| {
        std::collections::BTreeSet::from_iter(loaded.iter().flat_map(each)).into_iter().collect::<Vec<_>>()
    };
    let terms = |own: &Retried| {
        vec![format!(
            "{}{}, {}",
            own.criteria.rounding,
            if own.criteria.saturate { ", saturating" } else { "" },
            own.criteria.ulp_definition
        )]
    };
    let criteria = &loaded[0].criteria;
    let mut promise = Promise {
        limit: distinct(&|own| own.criteria.limit.iter().cloned().collect()).join(" | "),
        abs_limit: criteria.abs_limit.clone(),
        spec: criteria.spec.clone(),
        function: criteria.function.clone(),
        format: criteria.format.clone(),
        from: criteria.argument_format().map(String::from),
        range: entry.settings.iter().filter(|own| own.key == "range").map(|own| own.value.clone()).collect(),
        inherits: distinct(&|own| own.criteria.inherits.clone()),
        terms: distinct(&terms).join(" | "),
        allow: distinct(&|own| own.criteria.allow.clone()),
        variants,
        ..Promise::default()
    };
    promise.budget = match entry.get("budget").map(str::parse).transpose()? {
        Some(Budget::Inputs(count)) if (count as f64) < promise.inputs()?.count() || !promise.inputs()?.are_few() => {
            Some(count)
        }
        _ => (!promise.inputs()?.are_few()).then_some(DEFAULT_BUDGET),
    };
    Ok(promise)
}

/// The lock's limit, where it holds in place of the entry's: if the entry has none, or a looser one.
pub(super) fn locked_limit<'a>(entry: &Entry, locked: Option<&'a Locked>) -> Option<&'a str> {
    let promise = &locked
        .filter(|locked| entry.get("spec").is_none() && locked.promise.limit.parse::<lastbit_sweep::Clauses>().is_ok())?
        .promise;
    let own = entry.get("limit").and_then(|limit| limit.parse::<lastbit_sweep::Clauses>().ok());
    own.is_none_or(|limit| !promise.admits(&limit.to_string())).then_some(&promise.limit)
}

/// Loads each variant of an entry under the lock's limit, if that holds. Gives what the entry asks to promise.
pub(super) fn load(
    entry: &Entry,
    locked: Option<&Locked>,
    limit: Option<&str>,
    supervisor: &Supervisor,
) -> Result<(Promise, Vec<Retried>)> {
    let retry = |trial: Trial| {
        trial.retry(locked, limit).map_err(|cause| {
            if entry.variants.len() > 1 {
                cause.reworded(|cause| message!("[{}] {}", trial.variant.label(), cause))
            } else {
                cause
            }
        })
    };
    let loaded =
        Trial::all(entry, supervisor).filter(|_| entry.recipe.is_none()).map(retry).collect::<Result<Vec<_>, _>>()?;
    let mut promise = Promise {
        target: entry.target.clone(),
        pytest: entry.is_pytest,
        call: entry.get("call").map(String::from),
        ..promise(entry, &loaded)?
    };
    if let Some(own) = entry.get("limit") {
        promise.limit = own.parse::<lastbit_sweep::Clauses>()?.to_string();
    }
    Ok((promise, loaded))
}

//! What an entry promises, and each way of promising less.

use lastbit_error::Result;
use lastbit_float::Rounding;
use lastbit_oracle::Function;
use lastbit_schema::Criteria;
use lastbit_sweep::{Clauses, Decimal, Inputs, Waivers};
use lastbit_targets::Signature;
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::BTreeSet;

/// The limit that demands correct rounding.
pub(crate) const CORRECTLY_ROUNDED: &str = "cr";
/// The excuse by which a specification lets results such as exp(0) be inexact.
const INEXACT_SPECIALS: &str = "inexact-specials";
/// Separates the values of a field, `limit` or `terms`, in which the variants differ.
const BETWEEN_VARIANTS: &str = " | ";

/// Joins the variants' distinct values for a field, sorted, as in `2 | 4`.
pub(crate) fn join_variants(values: impl Iterator<Item = String>) -> String {
    Vec::from_iter(BTreeSet::from_iter(values)).join(BETWEEN_VARIANTS)
}

/// What sort of limit a text is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LimitForm {
    CorrectlyRounded,
    /// The same number of ULP at every input.
    Ulp(f64),
    /// Clauses, a formula, the several limits of variants, or a recipe's digest.
    Other,
}

impl LimitForm {
    pub fn of(limit: &str) -> LimitForm {
        match limit {
            CORRECTLY_ROUNDED => LimitForm::CorrectlyRounded,
            _ => limit.parse().map_or(LimitForm::Other, LimitForm::Ulp),
        }
    }
}

/// Reads a limit from a string or a bare number, since one that was edited by hand may have lost its quotes.
fn text_or_number<'a, D: Deserializer<'a>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    })
}

/// A limit, with everything that gives it its meaning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Promise {
    pub target: String,
    /// The expression through which the target is called.
    pub call: Option<String>,
    /// Whether a test checks it, and not `lastbit.toml`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pytest: bool,
    /// The limit as text; for a function, empty until `lock` has chosen one. For a kernel, a digest of its recipe.
    #[serde(deserialize_with = "text_or_number")]
    pub limit: String,
    pub abs_limit: Option<String>,
    pub spec: Option<String>,
    /// The limits of the operations that a specification's formula is made of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inherits: Vec<String>,
    /// Empty for a kernel.
    #[serde(rename = "fn", skip_serializing_if = "String::is_empty")]
    pub function: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub format: String,
    /// The arguments' format, if it is not the results'.
    pub from: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub range: Vec<String>,
    /// The rounding, any saturation, and the definition of ulp, as [`Promise::terms_of`] writes them.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub terms: String,
    /// What is excused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    /// How many inputs a search tries. None if every input is tried.
    pub budget: Option<u64>,
    /// For a kernel, the shapes at which it follows its recipe.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<String>,
    /// The labels of its variants, if it has several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<String>,
}

impl Promise {
    /// The text of the `terms` field, such as `nearest, saturating, classic-capped`.
    pub fn terms_of(criteria: &Criteria) -> String {
        let saturating = if criteria.saturate { ", saturating" } else { "" };
        format!("{}{saturating}, {}", criteria.rounding, criteria.ulp_definition)
    }

    pub fn rounds_to_nearest(&self) -> bool {
        self.terms.split(',').next().is_some_and(|rounding| rounding.parse() == Ok(Rounding::Nearest))
    }

    pub fn is_kernel(&self) -> bool {
        self.function.is_empty()
    }

    /// Its one limit, or each of those that its variants have.
    pub fn limits(&self) -> impl Iterator<Item = &str> {
        self.limit.split(BETWEEN_VARIANTS)
    }

    /// The excuses that a user can ask for, without those that only a specification gives.
    pub fn waivers(&self) -> Waivers {
        let mut waivers = Waivers::default();
        self.allow.iter().for_each(|name| _ = waivers.add(name));
        waivers
    }

    /// The mathematical function that the target claims to compute.
    pub fn parsed_function(&self) -> Result<Function> {
        Function::new(&self.function, self.format.parse()?, Default::default())
    }

    /// The set of inputs that the promise covers.
    pub fn inputs(&self) -> Result<Inputs> {
        let function = self.parsed_function()?;
        let from = self.from.as_deref().map(str::parse).transpose()?;
        Inputs::new(&function, &Signature::of(&function, self.format.parse()?, from), &self.range)
    }

    /// Whether every result that meets `limit` meets this promise's limit too.
    pub fn admits(&self, limit: &str) -> bool {
        let both = Clauses::read(limit).ok().zip(Clauses::read(&self.limit).ok());
        limit == self.limit || both.is_some_and(|(new, old)| new.implies(&old, self.rounds_to_nearest()))
    }

    /// Describes each way in which `new` promises less. A change that cannot be shown to be as strict counts as a
    /// loosening. `new` is None if the entry is dropped.
    pub(super) fn loosenings(&self, new: Option<&Promise>) -> Vec<String> {
        let Some(new) = new else { return vec!["the entry is dropped".into()] };
        let change = |Aspect { name, describe, .. }: &Aspect| {
            format!("the {name} goes from {} to {}", describe(self), describe(new))
        };
        ASPECTS.iter().filter(|aspect| (aspect.is_looser)(self, new)).map(change).collect()
    }
}

/// One part of a promise that can be loosened.
struct Aspect {
    name: &'static str,
    describe: fn(&Promise) -> String,
    is_looser: fn(old: &Promise, new: &Promise) -> bool,
}

const ASPECTS: [Aspect; 13] = [
    Aspect {
        name: "target",
        describe: |promise| {
            let call = promise.call.as_ref().map(|call| format!(" as {call}")).unwrap_or_default();
            format!("{}{call}{}", promise.target, if promise.pytest { " in pytest" } else { "" })
        },
        // Any change counts: pointing the entry at other code would leave the original code unchecked.
        is_looser: |old, new| new.target != old.target || new.call != old.call || new.pytest != old.pytest,
    },
    Aspect { name: "limit", describe: |promise| promise.limit.clone(), is_looser: |old, new| !old.admits(&new.limit) },
    Aspect {
        name: "list of inherited limits",
        describe: |promise| list_or(&promise.inherits, "none"),
        is_looser: |old, new| !is_subset(&new.inherits, &old.inherits),
    },
    Aspect {
        name: "specification",
        describe: |promise| promise.spec.clone().unwrap_or("none".into()),
        is_looser: loosens_by_specification,
    },
    Aspect {
        name: "absolute limit",
        describe: |promise| promise.abs_limit.clone().unwrap_or("none".into()),
        is_looser: loosens_absolute_limit,
    },
    Aspect {
        name: "function",
        describe: |promise| promise.function.clone(),
        is_looser: |old, new| new.function != old.function,
    },
    Aspect {
        name: "format",
        describe: |promise| promise.from.iter().fold(promise.format.clone(), |to, from| format!("{from} to {to}")),
        is_looser: |old, new| new.format != old.format || new.from != old.from,
    },
    Aspect {
        name: "rounding or ulp",
        describe: |promise| promise.terms.clone(),
        is_looser: |old, new| new.terms != old.terms,
    },
    Aspect { name: "range", describe: |promise| list_or(&promise.range, "every input"), is_looser: narrows_range },
    Aspect {
        name: "list of excuses",
        describe: |promise| list_or(&promise.allow, "none"),
        is_looser: |old, new| !is_subset(&new.allow, &old.allow),
    },
    Aspect {
        name: "budget",
        describe: |promise| promise.budget.map_or("every input".into(), |budget| budget.to_string()),
        is_looser: |old, new| new.budget.unwrap_or(u64::MAX) < old.budget.unwrap_or(u64::MAX),
    },
    Aspect {
        name: "list of shapes",
        describe: |promise| list_or(&promise.shapes, "none"),
        is_looser: |old, new| !is_subset(&old.shapes, &new.shapes),
    },
    Aspect {
        name: "list of variants",
        describe: |promise| list_or(&promise.variants, "one"),
        // The flags of a lone variant may change, just as its code may.
        is_looser: |old, new| old.variants.len() > 1 && !is_subset(&old.variants, &new.variants),
    },
];

fn list_or(items: &[String], if_empty: &str) -> String {
    if items.is_empty() { if_empty.into() } else { items.join(", ") }
}

fn is_subset(items: &[String], all: &[String]) -> bool {
    items.iter().all(|item| all.contains(item))
}

/// Whether adding or removing `spec` loosens the promise. It can, even if the limit's text stays the same.
fn loosens_by_specification(old: &Promise, new: &Promise) -> bool {
    match (&old.spec, &new.spec) {
        // A specification demands exact special results, such as exp(0) = 1. Without one, only the limit `cr` does.
        (Some(_), None) => {
            let demanded_exact_specials = !old.allow.iter().any(|excuse| excuse == INEXACT_SPECIALS);
            demanded_exact_specials && LimitForm::of(&new.limit) != LimitForm::CorrectlyRounded
        }
        // Under a specification, `ftz` lets more results be flushed.
        (None, Some(_)) => new.waivers().ftz,
        _ => false,
    }
}

/// `abs_limit` excuses small absolute errors, so adding one loosens the promise, as does increasing it.
fn loosens_absolute_limit(old: &Promise, new: &Promise) -> bool {
    let Some(new_limit) = &new.abs_limit else { return false };
    let old_limit = old.abs_limit.as_ref().and_then(|limit| limit.parse::<Decimal>().ok());
    !new_limit.parse::<Decimal>().ok().zip(old_limit).is_some_and(|(new, old)| new <= old)
}

/// Whether `new` omits an input that `old` covered. A changed range that cannot be parsed counts as narrower.
fn narrows_range(old: &Promise, new: &Promise) -> bool {
    new.range != old.range && new.inputs().ok().zip(old.inputs().ok()).is_none_or(|(new, old)| !new.covers(&old))
}

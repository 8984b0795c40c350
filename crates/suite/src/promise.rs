//! What an entry promises, and each way of promising less.

use lastbit_error::Result;
use lastbit_oracle::Function;
use lastbit_sweep::{Clauses, Decimal, Inputs};
use lastbit_targets::Signature;
use serde::{Deserialize, Deserializer, Serialize};

fn text_or_number<'a, D: Deserializer<'a>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    })
}

/// All that a limit means. A kernel has `shapes` in place of a function, and its `limit` is a digest of its recipe.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Promise {
    pub target: String,
    pub call: Option<String>,
    /// Whether a test checks it, and not `lastbit.toml`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pytest: bool,
    #[serde(deserialize_with = "text_or_number")]
    pub limit: String,
    pub abs_limit: Option<String>,
    pub spec: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inherits: Vec<String>,
    #[serde(rename = "fn", skip_serializing_if = "String::is_empty")]
    pub function: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub format: String,
    pub from: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub range: Vec<String>,
    /// The rounding, any saturation, and the definition of ulp.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub terms: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    /// The inputs in a search; none if every input is tried.
    pub budget: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<String>,
}

impl Promise {
    /// The inputs that it is about.
    pub fn inputs(&self) -> Result<Inputs> {
        let format = self.format.parse()?;
        let function = Function::new(&self.function, format, Default::default())?;
        Inputs::new(
            &function,
            &Signature::of(&function, format, self.from.as_deref().map(str::parse).transpose()?),
            &self.range,
        )
    }

    /// Whether every result that meets `limit` meets its own.
    pub fn admits(&self, limit: &str) -> bool {
        let both = Clauses::read(limit).ok().zip(Clauses::read(&self.limit).ok());
        limit == self.limit || both.is_some_and(|(new, old)| new.implies(&old, self.terms.starts_with("nearest")))
    }

    /// How `new` promises less, in words. Whatever cannot be shown to be as strict counts.
    pub(crate) fn raises_to(&self, new: Option<&Promise>) -> Vec<String> {
        let Some(new) = new else { return vec!["the entry is dropped".into()] };
        let list = |items: &[String], or: &str| if items.is_empty() { or.into() } else { items.join(", ") };
        let lacks = |some: &[String], others: &[String]| others.iter().any(|item| !some.contains(item));
        let show = |own: &Promise| {
            [
                (
                    "target",
                    [&own.target].into_iter().chain(&own.call).cloned().collect::<Vec<_>>().join(" as ")
                        + if own.pytest { " in pytest" } else { "" },
                ),
                ("limit", own.limit.clone()),
                ("list of inherited limits", list(&own.inherits, "none")),
                ("specification", own.spec.clone().unwrap_or("none".into())),
                ("absolute limit", own.abs_limit.clone().unwrap_or("none".into())),
                ("function", own.function.clone()),
                ("format", own.from.iter().chain([&own.format]).cloned().collect::<Vec<_>>().join(" to ")),
                ("rounding or ulp", own.terms.clone()),
                ("range", list(&own.range, "every input")),
                ("list of excuses", list(&own.allow, "none")),
                ("budget", own.budget.map_or("every input".into(), |budget| budget.to_string())),
                ("list of shapes", list(&own.shapes, "none")),
                ("list of variants", list(&own.variants, "one")),
            ]
        };
        let absolute = |own: &Promise| own.abs_limit.as_ref().map(|limit| limit.parse::<Decimal>().ok());
        let is_narrower = new.range != self.range
            && new.inputs().ok().zip(self.inputs().ok()).is_none_or(|(new, old)| !new.covers(&old));
        let excuses = |name: &str| self.allow.iter().any(|excuse| excuse == name);
        // Only a specification demands exact special results, and it lets more be flushed.
        let has_looser_reading = match (&self.spec, &new.spec) {
            (Some(_), None) => !excuses("inexact-specials") && new.limit != "cr",
            (None, Some(_)) => new.allow.iter().any(|excuse| excuse == "ftz"),
            _ => false,
        };
        let is_looser = [
            // Other code under the same name would leave the first unchecked.
            (&new.target, &new.call, new.pytest) != (&self.target, &self.call, self.pytest),
            !self.admits(&new.limit),
            lacks(&self.inherits, &new.inherits),
            has_looser_reading,
            !(absolute(new) <= absolute(self)) || absolute(new) == Some(None),
            new.function != self.function,
            (&new.format, &new.from) != (&self.format, &self.from),
            new.terms != self.terms,
            is_narrower,
            lacks(&self.allow, &new.allow),
            new.budget.unwrap_or(u64::MAX) < self.budget.unwrap_or(u64::MAX),
            lacks(&new.shapes, &self.shapes),
            // With one variant, its flags may change as its code may.
            self.variants.len() > 1 && lacks(&new.variants, &self.variants),
        ];
        let each = show(self).into_iter().zip(show(new)).zip(is_looser).filter(|(_, is_looser)| *is_looser);
        each.map(|(((what, old), (_, new)), _)| format!("the {what} goes from {old} to {new}")).collect()
    }
}

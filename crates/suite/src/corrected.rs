//! An entry with a `spec` promises that specification, though a later release may read its document better.

use crate::{Locked, Measurement, Promise};
use lastbit_oracle::Function;
use lastbit_sweep::{Case, Correction, Spec, Waivers};
use lastbit_targets::published_name;

/// Between the limits of variants that differ.
const BETWEEN_LIMITS: &str = " | ";
const FLUSHING: &str = ", with ftz";

/// The operation and the limit in an item such as `rsqrt: 2, with ftz`.
fn inherited(item: &str) -> Option<(&str, &str)> {
    item.trim_end_matches(FLUSHING).split_once(": ")
}

impl Promise {
    /// With each correction that `new` shows. `builds` are the flags that it was measured with.
    fn corrected(&self, new: &Promise, builds: &[String]) -> Option<Promise> {
        let (spec, format) = (Spec::open(self.spec.as_ref()?).ok()?, self.format.parse().ok()?);
        let mut excused = Waivers::default();
        self.allow.iter().for_each(|name| _ = excused.add(name));
        let corrections = |name: &str, symbol: Option<&str>| -> Vec<&Correction> {
            let Ok(function) = &Function::new(name, format, Default::default()) else { return Vec::new() };
            let case = |flags| Case { function, format, symbol, flags, is_unsafe: false, claims: None };
            let builds = builds.iter().map(String::as_str).chain([""]);
            builds.flat_map(|flags| spec.corrections(&case(flags), excused)).collect()
        };
        let own = corrections(&self.function, published_name(&self.target));
        let mut promise = self.clone();
        promise.allow.extend(own.iter().flat_map(|correction| correction.allow.clone()));

        let follows = |all: &[&Correction], was: &str, now: &str| {
            was == now || all.iter().any(|correction| correction.was == was && correction.now == now)
        };
        let was_promised = |now: &str| self.limit.split(BETWEEN_LIMITS).any(|was| follows(&own, was, now));
        let is_reworded = new.limit != self.limit && new.limit.split(BETWEEN_LIMITS).all(was_promised);
        if is_reworded {
            promise.limit = new.limit.clone();
        }
        for item in &new.inherits {
            let Some((operation, now)) = inherited(item) else { continue };
            let (all, is_same) = (corrections(operation, None), |old: &&String| {
                inherited(old).is_some_and(|(name, _)| name == operation)
            });
            let mut before = self.inherits.iter().filter(is_same).peekable();
            // A corrected formula may use a further operation.
            let is_further = is_reworded && before.peek().is_none();
            let leads_here = |old: &String| {
                old.ends_with(FLUSHING) == item.ends_with(FLUSHING)
                    && inherited(old).is_some_and(|(_, was)| follows(&all, was, now))
            };
            promise.inherits.extend((is_further || before.any(leads_here)).then(|| item.clone()));
        }
        Some(promise)
    }
}

impl Locked {
    /// How `new` promises less than this entry, in words.
    pub fn raises_to(&self, new: Option<&Promise>) -> Vec<String> {
        self.raises_between(&self.promise, new)
    }

    /// The same, from what the entry promised at some time.
    pub(crate) fn raises_between(&self, old: &Promise, new: Option<&Promise>) -> Vec<String> {
        let flags = |one: &Measurement| [Some(one.variant.clone()), one.environment.get("flags").cloned()];
        let builds: Vec<String> = self.measured.iter().flat_map(flags).flatten().collect();
        let changes = old.raises_to(new);
        match new.filter(|_| !changes.is_empty()).and_then(|new| old.corrected(new, &builds)) {
            Some(corrected) if corrected.raises_to(new).is_empty() => Vec::new(),
            _ => changes,
        }
    }
}

//! Applying a later release's corrections of a built-in specification to an old promise.
//!
//! An entry with a `spec` promises the specification itself, not lastbit's transcription of it. So when a release
//! corrects a built-in rule to match the specification's document, the changed limit does not count as a raise.

use super::promise::Promise;
use lastbit_oracle::Function;
use lastbit_sweep::{Case, Correction, Spec};
use lastbit_targets::published_name;

/// One item of [`Promise::inherits`], which is stored as `rsqrt: 2` or `rsqrt: 2, with ftz`.
struct InheritedLimit<'a> {
    operation: &'a str,
    limit: &'a str,
    may_flush: bool,
}

impl InheritedLimit<'_> {
    fn read(item: &str) -> Option<InheritedLimit<'_>> {
        let without_flushing = item.strip_suffix(", with ftz");
        let (operation, limit) = without_flushing.unwrap_or(item).split_once(": ")?;
        Some(InheritedLimit { operation, limit, may_flush: without_flushing.is_some() })
    }
}

/// Whether a limit is unchanged, or has changed as one of these corrections says.
fn is_explained(corrections: &[&Correction], was: &str, now: &str) -> bool {
    was == now || corrections.iter().any(|correction| correction.was == was && correction.now == now)
}

/// A copy of `old` that adopts each change in `new` that a correction explains. None if `old` has no specification that
/// can be opened. `build_flags` are the compiler flags that `old` was measured with, since flags may select a rule.
pub(super) fn with_corrections(old: &Promise, new: &Promise, build_flags: &[&str]) -> Option<Promise> {
    let spec = Spec::open(old.spec.as_ref()?).ok()?;
    let format = old.format.parse().ok()?;
    let corrections_of = |name: &str, symbol: Option<&str>| -> Vec<&Correction> {
        let Ok(function) = &Function::new(name, format, Default::default()) else { return Vec::new() };
        let case = |flags| Case { function, format, symbol, flags, is_unsafe: false, claims: None };
        let all_flags = build_flags.iter().copied().chain([""]);
        all_flags.flat_map(|flags| spec.corrections(&case(flags), old.waivers())).collect()
    };
    let corrections = corrections_of(&old.function, published_name(&old.target));
    let mut corrected = old.clone();
    corrected.allow.extend(corrections.iter().flat_map(|correction| correction.allow.clone()));

    // Adopt the new limit if each variant's limit is one of the old limits, or a correction of one.
    let was_promised = |now: &str| old.limits().any(|was| is_explained(&corrections, was, now));
    let is_limit_corrected = new.limit != old.limit && new.limits().all(was_promised);
    if is_limit_corrected {
        corrected.limit = new.limit.clone();
    }
    // Likewise for the limit of each operation that the specification's formula inherits from.
    for item in &new.inherits {
        let Some(now) = InheritedLimit::read(item) else { continue };
        let corrections = corrections_of(now.operation, None);
        let all_before = old.inherits.iter().filter_map(|item| InheritedLimit::read(item));
        let before: Vec<_> = all_before.filter(|was| was.operation == now.operation).collect();
        // A corrected formula may use an operation that the old one did not.
        let is_new_operation = is_limit_corrected && before.is_empty();
        let became_this =
            |was: &InheritedLimit| was.may_flush == now.may_flush && is_explained(&corrections, was.limit, now.limit);
        if is_new_operation || before.iter().any(became_this) {
            corrected.inherits.push(item.clone());
        }
    }
    Some(corrected)
}

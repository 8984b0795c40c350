//! Mistakes in the built-in specifications that have been corrected since a release.
//!
//! A lock uses these to tell a corrected limit from one that somebody has loosened.

use super::case::Case;
use super::row::{Row, RowKind, words};
use super::specification::Spec;
use crate::rules::waivers::Waivers;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// One change to a specification.
#[derive(Default)]
pub struct Correction {
    /// The cases that it applies to.
    row: Row,
    /// The text of a limit before the change.
    pub was: String,
    /// Its text after the change.
    pub now: String,
    /// The excuses that it added.
    pub allow: Vec<String>,
}

impl Correction {
    fn read(table: BTreeMap<String, String>) -> Correction {
        let mut correction = Correction::default();
        for (key, value) in table {
            match key.as_str() {
                "was" => correction.was = value,
                "now" => correction.now = value,
                "allow" => correction.allow = words(&value),
                _ => {
                    correction.row.set(&key, &value, RowKind::Rule).expect("a correction has the conditions of a rule")
                }
            }
        }
        correction
    }
}

/// The corrections to each built-in specification, by its name.
static CORRECTIONS: LazyLock<BTreeMap<String, Vec<Correction>>> = LazyLock::new(|| {
    let tables: BTreeMap<String, Vec<_>> =
        toml::from_str(include_str!("../../../specs/corrections.toml")).expect("the corrections are well formed");
    tables.into_iter().map(|(name, rows)| (name, rows.into_iter().map(Correction::read).collect())).collect()
});

impl Spec {
    /// The corrections that apply to a case, from each built-in specification that this one is or extends.
    pub fn corrections(&self, case: &Case, excused: Waivers) -> Vec<&'static Correction> {
        let all = self.built_ins.iter().filter_map(|name| CORRECTIONS.get(*name)).flatten();
        all.filter(|correction| correction.row.holds(case) && correction.row.is_excused(excused)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_correction_ends_at_a_rule_of_today() {
        for (name, corrections) in CORRECTIONS.iter() {
            let spec = Spec::open(name).unwrap();
            let limits = || spec.rules.iter().flat_map(|row| &row.limits).flat_map(|limit| &limit.clauses);
            for Correction { now, .. } in corrections.iter().filter(|correction| correction.allow.is_empty()) {
                assert!(limits().any(|limit| limit.to_string() == *now), "{name} has no limit `{now}`");
            }
        }
    }
}

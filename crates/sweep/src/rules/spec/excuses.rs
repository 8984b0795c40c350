//! The excuses that only a specification can give. Those that a user can give are in `waivers`.

use super::case::Case;
use crate::rules::rule::Rule;

/// Loosens a rule.
type Excuse = fn(&mut Rule, &Case);

const EXCUSES: [(&str, Excuse); 5] = [
    ("ftz-unless-claimed", |rule, case| {
        rule.allow.ftz |= case.claims.and_then(|claims| claims.subnormals) != Some(true)
    }),
    ("inexact-specials", |rule, _| rule.exact_specials = false),
    ("inexact-at-zero", |rule, _| rule.inexact_at_zero = true),
    ("zero-argument-sign", |rule, _| rule.ignores_zero_argument_sign = true),
    ("early-overflow", |rule, _| rule.overflows_early = true),
];

pub(super) fn named_excuse(word: &str) -> Option<Excuse> {
    EXCUSES.iter().find(|(name, _)| *name == word).map(|&(_, excuse)| excuse)
}

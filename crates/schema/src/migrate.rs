//! Reading results that version 0.1 saved, which do not say their kind.

use crate::Kind;
use lastbit_error::{Error, Result};
use serde_json::Value;

/// A field that identifies each kind in 0.1's JSON. The first match wins: no kind has the field of an earlier row.
const TELLING_FIELDS: [(&str, Kind); 13] = [
    ("variant", Kind::Check),
    ("against", Kind::Against),
    ("regions", Kind::Sweep),
    ("exact", Kind::Explain),
    ("mismatched", Kind::Diff),
    ("step", Kind::Step),
    ("pairs", Kind::Bench),
    ("faults", Kind::Audit),
    ("compared", Kind::Recipe),
    ("match", Kind::Compile),
    ("back_ends", Kind::List),
    ("flags", Kind::Source),
    ("written", Kind::Written),
];

pub(crate) fn kind_of(result: &Value) -> Result<Kind> {
    let found = TELLING_FIELDS.iter().find(|(field, _)| result.get(field).is_some());
    found.map(|&(_, kind)| kind).ok_or_else(|| {
        Error::input("it holds no measurement that this lastbit knows; if a later one wrote it, upgrade")
    })
}

//! Gathering what `list` shows from the crates that know it.

use lastbit_error::Result;
use lastbit_float::Format;
use lastbit_oracle::Function;
use lastbit_schema::{BackendRow, Catalogue, ClaimsRow, DeviceRow, FormatRow, FunctionRow, SpecRow};
use lastbit_sweep::Spec;
use lastbit_targets::device::{Claims, DeviceInfo};

/// Everything that lastbit knows, with these back ends.
pub(super) fn catalogue(back_ends: Vec<BackendRow>) -> Catalogue {
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    let functions = Function::listings().map(|listing| FunctionRow {
        name: listing.names[0].into(),
        aliases: owned(&listing.names[1..]),
        arguments: listing.arguments.chars().map(String::from).collect(),
    });
    let formats = Format::ALL.iter().map(|format| FormatRow {
        name: format.name().into(),
        aliases: owned(format.aliases()),
        exponent_bits: format.exponent_bits(),
        fraction_bits: format.fraction_bits(),
        max_finite: format.max_finite(),
        min_normal: format.min_normal(),
        min_positive: format.min_positive(),
        infinity: format.has_infinity(),
        nan: format.nan().is_some(),
    });
    let specifications = Spec::all().map(|spec| SpecRow { name: spec.name, title: spec.title }).collect();
    Catalogue { functions: functions.collect(), formats: formats.collect(), specifications, back_ends }
}

/// A back end's row: its devices, or the error that says why it has none.
pub(super) fn backend_row(name: &str, found: Result<Vec<DeviceInfo>>) -> BackendRow {
    let claims = |Claims { format, subnormals, rounds_to_nearest, infinity_and_nan, correct_division }| ClaimsRow {
        format: format.name().into(),
        subnormals,
        rounds_to_nearest,
        infinity_and_nan,
        correct_division,
    };
    let device = |DeviceInfo { name, driver, formats, .. }| DeviceRow {
        name,
        driver,
        formats: formats.into_iter().map(claims).collect(),
    };
    BackendRow {
        name: name.into(),
        missing: found.as_ref().err().map(ToString::to_string),
        devices: found.into_iter().flatten().map(device).collect(),
    }
}

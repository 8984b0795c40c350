//! The text of `list`.

use super::table;
use crate::list::{BackendRow, Catalogue, ClaimsRow, FormatRow};
use std::fmt::{self, Display, Formatter};

const NAMES_PER_LINE: usize = 7;
/// Passed to `table` to align every column left.
const ALL_COLUMNS: usize = usize::MAX;

impl Display for Catalogue {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for arguments in ["x", "x, y", "x, y, z", "x, n", "n, x"] {
            let group = self.functions.iter().filter(|function| function.arguments.join(", ") == arguments);
            let names: Vec<String> = group
                .map(|function| [std::slice::from_ref(&function.name), &function.aliases].concat().join("/"))
                .collect();
            writeln!(f, "Functions of {arguments}")?;
            table(f, &names.chunks(NAMES_PER_LINE).map(<[String]>::to_vec).collect::<Vec<_>>(), ALL_COLUMNS)?;
        }

        writeln!(f, "\nFormats")?;
        let header = ["name", "exponent", "fraction", "largest", "least", "holds", "other names"].map(String::from);
        let rows: Vec<_> = [header.to_vec()].into_iter().chain(self.formats.iter().map(format_cells)).collect();
        table(f, &rows, ALL_COLUMNS)?;

        writeln!(f, "\nSpecifications")?;
        let rows: Vec<_> = self.specifications.iter().map(|spec| vec![spec.name.clone(), spec.title.clone()]).collect();
        table(f, &rows, ALL_COLUMNS)?;

        writeln!(f, "\nDevices")?;
        table(f, &self.back_ends.iter().flat_map(backend_rows).collect::<Vec<_>>(), ALL_COLUMNS)
    }
}

fn format_cells(format: &FormatRow) -> Vec<String> {
    let size = |size: f64| if (1e-2..1e5).contains(&size) { size.to_string() } else { format!("{size:.4e}") };
    let specials = match (format.infinity, format.nan) {
        (true, _) => "inf, nan",
        (false, true) => "nan",
        (false, false) => "",
    };
    vec![
        format.name.clone(),
        format.exponent_bits.to_string(),
        format.fraction_bits.to_string(),
        size(format.max_finite),
        size(format.min_positive),
        specials.into(),
        format.aliases.join(" "),
    ]
}

/// A row for each device and for each of its formats, or one that says why there is no device.
fn backend_rows(backend: &BackendRow) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for (number, device) in backend.devices.iter().enumerate() {
        rows.push(vec![format!("{} {number}", backend.name), format!("{} ({})", device.name, device.driver)]);
        rows.extend(device.formats.iter().map(|claims| vec![String::new(), claims_text(claims)]));
    }
    rows.extend(backend.missing.iter().map(|cause| vec![backend.name.clone(), cause.clone()]));
    rows
}

fn claims_text(claims: &ClaimsRow) -> String {
    let subnormals = match claims.subnormals {
        Some(true) => "subnormals",
        Some(false) => "flushes subnormals",
        None => "no promise on subnormals",
    };
    let mut phrases =
        vec![subnormals, if claims.rounds_to_nearest { "rounds to nearest" } else { "rounds toward zero" }];
    phrases.extend(claims.infinity_and_nan.then_some("inf and NaN"));
    phrases.extend(claims.correct_division.then_some("can round divide and sqrt correctly"));
    format!("  {}: {}", claims.format, phrases.join(", "))
}

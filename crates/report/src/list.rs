//! The functions and formats that lastbit knows.

use crate::text::table;
use lastbit_float::Format;
use lastbit_oracle::Function;
use serde::Serialize;
use std::fmt::{self, Display, Formatter};

#[derive(Serialize)]
struct FunctionRow {
    name: &'static str,
    aliases: &'static [&'static str],
    arguments: Vec<String>,
}

#[derive(Serialize)]
struct FormatRow {
    name: &'static str,
    aliases: &'static [&'static str],
    exponent_bits: u32,
    fraction_bits: u32,
    max_finite: f64,
    min_normal: f64,
    min_positive: f64,
    infinity: bool,
    nan: bool,
}

/// What `list` prints.
#[derive(Serialize)]
pub struct Catalogue {
    functions: Vec<FunctionRow>,
    formats: Vec<FormatRow>,
}

impl Default for Catalogue {
    fn default() -> Catalogue {
        let functions = Function::listings().map(|listing| FunctionRow {
            name: listing.names[0],
            aliases: &listing.names[1..],
            arguments: listing.arguments.chars().map(String::from).collect(),
        });
        let formats = Format::ALL.iter().map(|format| FormatRow {
            name: format.name(),
            aliases: format.aliases(),
            exponent_bits: format.exponent_bits(),
            fraction_bits: format.fraction_bits(),
            max_finite: format.max_finite(),
            min_normal: format.min_normal(),
            min_positive: format.min_positive(),
            infinity: format.has_infinity(),
            nan: format.nan().is_some(),
        });
        Catalogue { functions: functions.collect(), formats: formats.collect() }
    }
}

impl Display for Catalogue {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for arguments in ["x", "x, y", "x, y, z", "x, n", "n, x"] {
            let group = self.functions.iter().filter(|function| function.arguments.join(", ") == arguments);
            let names: Vec<String> =
                group.map(|function| [&[function.name], function.aliases].concat().join("/")).collect();
            writeln!(f, "Functions of {arguments}")?;
            table(f, &names.chunks(7).map(<[String]>::to_vec).collect::<Vec<_>>(), usize::MAX)?;
        }
        writeln!(f, "\nFormats")?;
        let header =
            ["name", "exponent", "fraction", "largest", "least", "holds", "other names"].map(String::from).to_vec();
        let rows = self.formats.iter().map(|format| {
            let holds = if format.infinity {
                "inf, nan"
            } else if format.nan {
                "nan"
            } else {
                ""
            };
            let bits = [format.exponent_bits, format.fraction_bits].map(|bits| bits.to_string());
            let sizes = [format.max_finite, format.min_positive]
                .map(|size| if (1e-2..1e5).contains(&size) { size.to_string() } else { format!("{size:.4e}") });
            [[format.name.into()].as_slice(), &bits, &sizes, &[holds.into(), format.aliases.join(" ")]].concat()
        });
        table(f, &[header].into_iter().chain(rows).collect::<Vec<_>>(), usize::MAX)
    }
}

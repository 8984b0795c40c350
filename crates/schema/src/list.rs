//! The functions, formats and specifications that lastbit knows, and the devices that it finds.

use crate::text::table;
use lastbit_error::Result;
use lastbit_float::Format;
use lastbit_oracle::Function;
use lastbit_targets::device::{Claims, DeviceInfo};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct FunctionRow {
    name: String,
    aliases: Vec<String>,
    arguments: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct FormatRow {
    name: String,
    aliases: Vec<String>,
    exponent_bits: u32,
    fraction_bits: u32,
    max_finite: f64,
    min_normal: f64,
    min_positive: f64,
    infinity: bool,
    nan: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SpecRow {
    name: String,
    title: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ClaimsRow {
    format: String,
    subnormals: Option<bool>,
    rounds_to_nearest: bool,
    infinity_and_nan: bool,
    correct_division: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct DeviceRow {
    name: String,
    driver: String,
    formats: Vec<ClaimsRow>,
}

/// A back end's devices, or why it has none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BackendRow {
    name: String,
    devices: Vec<DeviceRow>,
    missing: Option<String>,
}

impl BackendRow {
    #[allow(missing_docs)]
    pub fn new(name: &str, found: Result<Vec<DeviceInfo>>) -> BackendRow {
        let claims = |Claims { format, subnormals, rounds_to_nearest, infinity_and_nan, correct_division }| ClaimsRow {
            format: format.name().into(),
            subnormals,
            rounds_to_nearest,
            infinity_and_nan,
            correct_division,
        };
        let device = |info: DeviceInfo| DeviceRow {
            name: info.name,
            driver: info.driver,
            formats: info.formats.into_iter().map(claims).collect(),
        };
        BackendRow {
            name: name.into(),
            missing: found.as_ref().err().map(ToString::to_string),
            devices: found.into_iter().flatten().map(device).collect(),
        }
    }

    fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        let claims = |claims: &ClaimsRow| {
            let words =
                [
                    Some(claims.subnormals.map_or("no promise on subnormals", |kept| {
                        if kept { "subnormals" } else { "flushes subnormals" }
                    })),
                    Some(if claims.rounds_to_nearest { "rounds to nearest" } else { "rounds toward zero" }),
                    claims.infinity_and_nan.then_some("inf and NaN"),
                    claims.correct_division.then_some("can round divide and sqrt correctly"),
                ];
            vec![
                String::new(),
                format!("  {}: {}", claims.format, words.into_iter().flatten().collect::<Vec<_>>().join(", ")),
            ]
        };
        let devices = self.devices.iter().enumerate().flat_map(move |(number, device)| {
            let heading = vec![format!("{} {number}", self.name), format!("{} ({})", device.name, device.driver)];
            [heading].into_iter().chain(device.formats.iter().map(claims))
        });
        devices.chain(self.missing.iter().map(|cause| vec![self.name.clone(), cause.clone()]))
    }
}

/// What `list` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Catalogue {
    functions: Vec<FunctionRow>,
    formats: Vec<FormatRow>,
    specifications: Vec<SpecRow>,
    back_ends: Vec<BackendRow>,
}

impl Catalogue {
    #[allow(missing_docs)]
    pub fn new(back_ends: Vec<BackendRow>, specifications: impl Iterator<Item = (String, String)>) -> Catalogue {
        let functions = Function::listings().map(|listing| FunctionRow {
            name: listing.names[0].into(),
            aliases: listing.names[1..].iter().map(|&name| name.into()).collect(),
            arguments: listing.arguments.chars().map(String::from).collect(),
        });
        let formats = Format::ALL.iter().map(|format| FormatRow {
            name: format.name().into(),
            aliases: format.aliases().iter().map(|&name| name.into()).collect(),
            exponent_bits: format.exponent_bits(),
            fraction_bits: format.fraction_bits(),
            max_finite: format.max_finite(),
            min_normal: format.min_normal(),
            min_positive: format.min_positive(),
            infinity: format.has_infinity(),
            nan: format.nan().is_some(),
        });
        let specifications = specifications.map(|(name, title)| SpecRow { name, title }).collect();
        Catalogue { functions: functions.collect(), formats: formats.collect(), specifications, back_ends }
    }
}

impl Display for Catalogue {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for arguments in ["x", "x, y", "x, y, z", "x, n", "n, x"] {
            let group = self.functions.iter().filter(|function| function.arguments.join(", ") == arguments);
            let names: Vec<String> = group
                .map(|function| [std::slice::from_ref(&function.name), &function.aliases].concat().join("/"))
                .collect();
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
            [[format.name.clone()].as_slice(), &bits, &sizes, &[holds.into(), format.aliases.join(" ")]].concat()
        });
        table(f, &[header].into_iter().chain(rows).collect::<Vec<_>>(), usize::MAX)?;
        writeln!(f, "\nSpecifications")?;
        table(
            f,
            &self.specifications.iter().map(|spec| vec![spec.name.clone(), spec.title.clone()]).collect::<Vec<_>>(),
            2,
        )?;
        writeln!(f, "\nDevices")?;
        table(f, &self.back_ends.iter().flat_map(BackendRow::rows).collect::<Vec<_>>(), 2)
    }
}

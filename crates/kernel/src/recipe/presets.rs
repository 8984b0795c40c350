//! NVIDIA's matrix units with f32 results, from the models of Xie et al. (MMA-Sim) and of Khattak and Mikaitis.

use super::arithmetic::{Arithmetic, Unit};
use super::{Order, Patch, Recipe};
use lastbit_float::{Format, Rounding, names};

/// GPUs, input formats, products in a block, fraction bits kept, and the floor under the exponent.
type Row = (&'static [&'static str], &'static [&'static str], usize, i32, Option<i32>);

/// Each preset is named `GPU-FORMAT`.
const PRESETS: &[Row] = &[
    (&["v100"], &["f16"], 4, 23, None),
    (&["turing"], &["f16"], 8, 24, None),
    (&["a100", "ada"], &["f16", "bf16"], 8, 24, Some(-132)),
    (&["a100", "ada"], &["tf32"], 4, 24, Some(-132)),
    (&["ada"], &["e4m3", "e5m2"], 16, 13, Some(-132)),
    (&["h100", "h200", "b200"], &["f16", "bf16"], 16, 25, Some(-133)),
    (&["h100", "h200", "b200"], &["tf32"], 8, 25, Some(-133)),
    (&["h100", "h200"], &["e4m3", "e5m2"], 32, 13, Some(-133)),
    (&["b200"], &["e4m3", "e5m2"], 32, 25, Some(-133)),
];

impl Recipe {
    /// A matrix unit, such as `h100-f16`.
    pub fn preset(name: &str) -> Result<Recipe, String> {
        let each = |&(gpus, formats, terms, fraction_bits, least_exponent): &Row| {
            let unit = Unit { terms, fraction_bits, result_bits: (fraction_bits + 1).min(24), least_exponent };
            gpus.iter()
                .flat_map(move |gpu| formats.iter().map(move |&format| (format!("{gpu}-{format}"), (format, unit))))
        };
        let all: Vec<_> = PRESETS.iter().flat_map(each).collect();
        let (format, unit) = names::choose(
            "preset",
            name,
            &all.iter().map(|(name, preset)| (name.as_str(), *preset)).collect::<Vec<_>>(),
        )?;
        let format: Format = format.parse()?;
        // An f32 word given as tf32 is truncated. The other formats are stored as themselves.
        let (inputs, narrowing) =
            if format == Format::TF32 { (Format::F32, Some((format, Rounding::Zero))) } else { (format, None) };
        Ok(Recipe {
            arithmetic: Arithmetic {
                inputs,
                narrowing,
                sums: Format::F32,
                flush: false,
                output: Format::F32,
                output_rounding: Rounding::Nearest,
            },
            orders: vec![Order::Unit(unit)],
            patches: vec![Patch { rows: None, columns: None, order: 0 }],
            shape: None,
            source: Vec::new(),
        })
    }
}

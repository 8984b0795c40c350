//! GPUs' matrix units, from the models of Xie et al. (MMA-Sim) and of Khattak and Mikaitis.

use super::arithmetic::{Arithmetic, Conversion, Epilogue, Fusing, Scaled, ZeroSeed};
use super::rule::{Split, Step, SumRule, Take};
use super::unit::MatrixUnit;
use super::{Recipe, Scheme, SumOrder};
use lastbit_error::Result;
use lastbit_float::{Format, Rounding, names};

#[derive(Clone, Copy)]
enum Model {
    /// A tensor core. The fields are those of [`MatrixUnit`].
    Nvidia { terms: usize, bits: i32, least_exponent: Option<i32> },
    /// The products of each block are rounded, and summed pairwise.
    Pairwise { terms: usize, flushes: bool },
    /// The products of each block are summed in interleaved groups.
    Cdna3 { terms: usize, groups: usize },
    /// IEEE fused multiply-adds, in order.
    Chain,
}

const HOPPER_AND_LATER: &[&str] = &["h100", "h200", "b200", "rtx-blackwell"];

/// GPUs, formats, and their model. A preset is named `GPU-INPUTS`, or `GPU-INPUTS-OUTPUT` if the output is narrower
/// than f32.
const PRESETS: &[(&[&str], &[&str], Model)] = &[
    (&["v100"], &["f16"], Model::Nvidia { terms: 4, bits: 23, least_exponent: None }),
    (&["v100"], &["f16-f16"], Model::Nvidia { terms: 4, bits: 23, least_exponent: Some(-19) }),
    (&["turing"], &["f16", "f16-f16"], Model::Nvidia { terms: 8, bits: 24, least_exponent: None }),
    (&["a100", "ada"], &["f16", "bf16"], Model::Nvidia { terms: 8, bits: 24, least_exponent: Some(-132) }),
    (&["a100", "ada"], &["f16-f16"], Model::Nvidia { terms: 8, bits: 24, least_exponent: Some(-20) }),
    (&["a100", "ada"], &["tf32"], Model::Nvidia { terms: 4, bits: 24, least_exponent: Some(-132) }),
    (&["ada"], &["e4m3", "e5m2"], Model::Nvidia { terms: 16, bits: 13, least_exponent: Some(-132) }),
    (HOPPER_AND_LATER, &["f16", "bf16"], Model::Nvidia { terms: 16, bits: 25, least_exponent: Some(-133) }),
    (HOPPER_AND_LATER, &["f16-f16"], Model::Nvidia { terms: 16, bits: 25, least_exponent: Some(-21) }),
    (HOPPER_AND_LATER, &["tf32"], Model::Nvidia { terms: 8, bits: 25, least_exponent: Some(-133) }),
    (&["h100", "h200"], &["e4m3", "e5m2"], Model::Nvidia { terms: 32, bits: 13, least_exponent: Some(-133) }),
    (&["b200", "rtx-blackwell"], &["e4m3", "e5m2"], Model::Nvidia { terms: 32, bits: 25, least_exponent: Some(-133) }),
    (&["a100", "h100", "h200", "b200", "mi250", "mi300"], &["f64"], Model::Chain),
    (&["mi100", "mi250", "mi300"], &["f32"], Model::Chain),
    (&["mi100"], &["f16"], Model::Pairwise { terms: 4, flushes: false }),
    (&["mi100"], &["bf16"], Model::Pairwise { terms: 2, flushes: false }),
    (&["mi250"], &["f16", "bf16"], Model::Pairwise { terms: 4, flushes: true }),
    (&["mi300"], &["tf32"], Model::Cdna3 { terms: 4, groups: 1 }),
    (&["mi300"], &["f16", "bf16"], Model::Cdna3 { terms: 8, groups: 1 }),
    (&["mi300"], &["e4m3fnuz", "e5m2fnuz"], Model::Cdna3 { terms: 16, groups: 2 }),
];

impl Model {
    fn order(self, output: Format) -> SumOrder {
        let unit = |terms, fraction_bits| MatrixUnit {
            terms,
            fraction_bits,
            result_bits: None,
            least_exponent: None,
            groups: None,
        };
        let (scheme, scaled) = match self {
            Model::Nvidia { terms, bits, least_exponent } => {
                let result_bits = (output == Format::F32).then_some((bits + 1).min(24));
                (Scheme::Unit(MatrixUnit { result_bits, least_exponent, ..unit(terms, bits) }), None)
            }
            Model::Cdna3 { terms, groups } => {
                (Scheme::Unit(MatrixUnit { groups: Some(groups), ..unit(terms, 24) }), None)
            }
            Model::Chain => (Scheme::Rule(SumRule::chain(true, output)), Some(Scaled::A)),
            Model::Pairwise { terms, .. } => {
                let folds = (0..terms.ilog2()).map(|_| Step::Fold { distance: 1, ways: 2, format: output });
                let steps = [Step::Take(Take::new(terms, 1, false, output))].into_iter().chain(folds).collect();
                (
                    Scheme::Rule(SumRule { splits: vec![Split::Blocks(terms)], steps, joins: output }),
                    Some(Scaled::Blocks),
                )
            }
        };
        let seed = if matches!(self, Model::Chain) { ZeroSeed::Chains } else { ZeroSeed::Output };
        SumOrder { scheme, seed, epilogue: scaled.map(|scaled| Epilogue { scaled, fusing: Fusing::Neither }) }
    }
}

impl Recipe {
    /// A matrix unit, such as `h100-f16`.
    pub fn preset(name: &str) -> Result<Recipe> {
        let all: Vec<(String, (&str, Model))> = PRESETS
            .iter()
            .flat_map(|&(gpus, formats, model)| {
                gpus.iter().flat_map(move |gpu| {
                    formats.iter().map(move |&suffix| (format!("{gpu}-{suffix}"), (suffix, model)))
                })
            })
            .collect();
        let named: Vec<_> = all.iter().map(|(name, preset)| (name.as_str(), *preset)).collect();
        let (formats, model) = names::choose("preset", name, &named)?;
        let (inputs, output) =
            formats.split_once('-').unwrap_or((formats, if formats == "f64" { "f64" } else { "f32" }));
        let format: Format = inputs.parse()?;
        let output: Format = output.parse()?;
        // An f32 word given as tf32 is truncated. The other formats are stored as themselves.
        let (inputs, narrowing) = if format == Format::TF32 {
            (Format::F32, Some(Conversion { format, rounding: Rounding::Zero }))
        } else {
            (format, None)
        };
        let flush = matches!(model, Model::Pairwise { flushes: true, .. });
        Ok(Recipe::uniform(
            Arithmetic { narrowing, flush, ..Arithmetic::plain(inputs, output, output) },
            model.order(output),
        ))
    }
}

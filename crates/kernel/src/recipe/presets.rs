//! GPUs' matrix units, from the models of Xie et al. (MMA-Sim) and of Khattak and Mikaitis.

use super::arithmetic::{Arithmetic, Epilogue, Fusing, Scaled, Seed};
use super::rule::{Rule, Split, Step, Take};
use super::unit::Unit;
use super::{Order, Recipe, Way};
use lastbit_error::Result;
use lastbit_float::{Format, Rounding, names};

#[derive(Clone, Copy)]
enum Model {
    /// Products in a block, fraction bits kept, and the floor under the exponent.
    Nvidia(usize, i32, Option<i32>),
    /// Products in a block, which are rounded and summed pairwise; and whether subnormals are flushed.
    Pairwise(usize, bool),
    /// Products in a block, and their groups.
    Cdna3(usize, usize),
    /// IEEE fused multiply-adds, in order.
    Chain,
}

const HOPPER_ON: &[&str] = &["h100", "h200", "b200", "rtx-blackwell"];

/// Each is named `GPU-INPUTS`, or `GPU-INPUTS-OUTPUT` if the output is narrower than f32.
const PRESETS: &[(&[&str], &[&str], Model)] = &[
    (&["v100"], &["f16"], Model::Nvidia(4, 23, None)),
    (&["v100"], &["f16-f16"], Model::Nvidia(4, 23, Some(-19))),
    (&["turing"], &["f16", "f16-f16"], Model::Nvidia(8, 24, None)),
    (&["a100", "ada"], &["f16", "bf16"], Model::Nvidia(8, 24, Some(-132))),
    (&["a100", "ada"], &["f16-f16"], Model::Nvidia(8, 24, Some(-20))),
    (&["a100", "ada"], &["tf32"], Model::Nvidia(4, 24, Some(-132))),
    (&["ada"], &["e4m3", "e5m2"], Model::Nvidia(16, 13, Some(-132))),
    (HOPPER_ON, &["f16", "bf16"], Model::Nvidia(16, 25, Some(-133))),
    (HOPPER_ON, &["f16-f16"], Model::Nvidia(16, 25, Some(-21))),
    (HOPPER_ON, &["tf32"], Model::Nvidia(8, 25, Some(-133))),
    (&["h100", "h200"], &["e4m3", "e5m2"], Model::Nvidia(32, 13, Some(-133))),
    (&["b200", "rtx-blackwell"], &["e4m3", "e5m2"], Model::Nvidia(32, 25, Some(-133))),
    (&["a100", "h100", "h200", "b200", "mi250", "mi300"], &["f64"], Model::Chain),
    (&["mi100", "mi250", "mi300"], &["f32"], Model::Chain),
    (&["mi100"], &["f16"], Model::Pairwise(4, false)),
    (&["mi100"], &["bf16"], Model::Pairwise(2, false)),
    (&["mi250"], &["f16", "bf16"], Model::Pairwise(4, true)),
    (&["mi300"], &["tf32"], Model::Cdna3(4, 1)),
    (&["mi300"], &["f16", "bf16"], Model::Cdna3(8, 1)),
    (&["mi300"], &["e4m3fnuz", "e5m2fnuz"], Model::Cdna3(16, 2)),
];

impl Model {
    fn order(self, output: Format) -> Order {
        let unit =
            |terms, fraction_bits| Unit { terms, fraction_bits, result_bits: None, least_exponent: None, groups: None };
        let (way, scaled) = match self {
            Model::Nvidia(terms, bits, least_exponent) => {
                let result_bits = (output == Format::F32).then_some((bits + 1).min(24));
                (Way::Unit(Unit { result_bits, least_exponent, ..unit(terms, bits) }), None)
            }
            Model::Cdna3(terms, groups) => (Way::Unit(Unit { groups: Some(groups), ..unit(terms, 24) }), None),
            Model::Chain => (Way::Rule(Rule::chain(true, output)), Some(Scaled::A)),
            Model::Pairwise(terms, _) => {
                let folds = (0..terms.ilog2()).map(|_| Step::Fold { distance: 1, ways: 2, format: output });
                let steps = [Step::Take(Take::new(terms, 1, false, output))].into_iter().chain(folds).collect();
                (Way::Rule(Rule { splits: vec![Split::Blocks(terms)], steps, joins: output }), Some(Scaled::Blocks))
            }
        };
        let seed = if matches!(self, Model::Chain) { Seed::Chains } else { Seed::Output };
        Order { way, seed, epilogue: scaled.map(|scaled| Epilogue(scaled, Fusing::Neither)) }
    }
}

impl Recipe {
    /// A matrix unit, such as `h100-f16`.
    pub fn preset(name: &str) -> Result<Recipe> {
        let all: Vec<(String, (&str, Model))> = PRESETS
            .iter()
            .flat_map(|&(gpus, formats, model)| {
                gpus.iter().flat_map(move |gpu| formats.iter().map(move |&own| (format!("{gpu}-{own}"), (own, model))))
            })
            .collect();
        let named: Vec<_> = all.iter().map(|(name, preset)| (name.as_str(), *preset)).collect();
        let (formats, model) = names::choose("preset", name, &named)?;
        let (inputs, output) =
            formats.split_once('-').unwrap_or((formats, if formats == "f64" { "f64" } else { "f32" }));
        let (format, output): (Format, Format) = (inputs.parse()?, output.parse()?);
        // An f32 word given as tf32 is truncated. The other formats are stored as themselves.
        let (inputs, narrowing) =
            if format == Format::TF32 { (Format::F32, Some((format, Rounding::Zero))) } else { (format, None) };
        let flush = matches!(model, Model::Pairwise(_, true));
        Ok(Recipe::uniform(
            Arithmetic { narrowing, flush, ..Arithmetic::plain(inputs, output, output) },
            model.order(output),
        ))
    }
}

//! `lastbit compile`.

use super::Output;
use super::files::{atomic, load_recipe};
use clap::{Args, ValueEnum};
use lastbit_kernel::{Accuracy, Language};
use lastbit_schema::CompileReport;
use lastbit_targets::{Layout, Operation};
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Match {
    /// The recipe's bits, even where they are worse
    Stock,
    /// A more accurate kernel for the same formats
    Math,
}

#[derive(Args)]
pub(super) struct CompileArgs {
    /// A recipe's file, or a matrix unit such as h100-f16
    recipe: String,
    /// c, opencl or cuda
    #[arg(long = "to", value_name = "LANGUAGE", default_value = "c")]
    language: Language,
    /// Which arithmetic
    #[arg(long = "match", value_name = "WHAT", default_value = "stock", ignore_case = true)]
    matching: Match,
    /// Where to write the source [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// mnk, dot or sum: the signature in C [default: as it was revealed]
    #[arg(long)]
    abi: Option<Operation>,
    /// nn, nt, tn or tt [default: as it was revealed]
    #[arg(long)]
    layout: Option<Layout>,
}

fn compile(options: &CompileArgs) -> Result<(String, CompileReport), String> {
    let (stock, write) = (load_recipe(&options.recipe)?, options.output.as_deref().map(atomic).transpose()?);
    let recorded = |key: &str| stock.source.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str());
    let operation = options.abi.map_or_else(|| recorded("abi").unwrap_or("mnk").parse(), Ok)?;
    let layout = options.layout.map_or_else(|| recorded("layout").unwrap_or("nn").parse(), Ok)?;
    let (recipe, accuracy) = match options.matching {
        Match::Stock => (stock.clone(), None),
        Match::Math => (stock.math(), Some(Accuracy::of([&stock, &stock.math()], crate::sweep::all_cores())?)),
    };
    let mut report = CompileReport::new(&options.recipe, &recipe, accuracy);
    let source = recipe.compile(options.language, operation, layout, &report.notes)?;
    report.written = write.map(|write| write(source.as_bytes())).transpose()?;
    Ok((source, report))
}

pub(super) fn run(options: &CompileArgs, mut output: Output<CompileReport>) -> u8 {
    match compile(options) {
        _ if output.json && options.output.is_none() => {
            output.failure(None, "--json needs -o FILE for the source".into())
        }
        Ok((source, _)) if options.output.is_none() => output.print(&source),
        Ok((_, report)) => output.result(0, report),
        Err(message) => output.failure(None, message),
    }
    output.finish()
}

//! `lastbit tradeoff`.

use super::Output;
use super::audit::DeclaredArgs;
use super::board::Board;
use super::files::atomic;
use super::kernel::{KernelArgs, shapes_left, supervised_race, with_harness};
use super::race::{RaceArgs, candidate, operation};
use super::supervise::Supervisor;
use super::worker::{Message, Order, send};
use clap::Args;
use lastbit_kernel::{Pace, Setup, Stop, climb};
use lastbit_schema::{Conditions, LADDER_KEY, LadderSummary, LadderText, StepReport};
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args)]
pub(super) struct TradeoffArgs {
    /// The stock kernel: LIBRARY:SYMBOL, such as libopenblas.so.0:cblas_sgemm, or FILE.c:FUNCTION
    #[arg(value_name = "KERNEL")]
    target: String,
    /// Your own kernel, called in the same way, or a recipe's file; repeatable
    #[arg(long = "candidate", value_name = "KERNEL|RECIPE")]
    candidates: Vec<String>,
    /// Make only these changes, such as split-k-2,blocks-64
    #[arg(long = "step", value_name = "NAME", value_delimiter = ',')]
    steps: Vec<String>,
    /// Write a step's recipe, as it is at the last shape; repeatable
    #[arg(long = "save", value_name = "STEP=FILE", value_parser = saving)]
    saves: Vec<(String, PathBuf)>,
    /// Go on if the stock kernel cannot be matched, and label every figure so
    #[arg(long)]
    unmatched: bool,
    /// Print each step's other three error profiles in full
    #[arg(long)]
    full: bool,
    /// How long to time each step, beyond six pairs of runs
    #[arg(long, value_name = "TIME", value_parser = super::args::time)]
    budget: Option<Duration>,
    #[command(flatten)]
    pub race: RaceArgs,
    #[command(flatten)]
    declared: DeclaredArgs,
    #[command(flatten)]
    pub kernel: KernelArgs,
}

fn saving(text: &str) -> Result<(String, PathBuf), String> {
    let (step, file) = text.split_once('=').ok_or("write the step and its file, as in split-k-4=split.toml")?;
    Ok((step.into(), file.into()))
}

pub(super) fn run(options: &TradeoffArgs, supervisor: &Supervisor, mut output: Output<StepReport>) -> u8 {
    let mut shapes = 0;
    supervised_race(&options.target, &options.candidates, supervisor, &mut output, |message, output| match message {
        Message::Ladder(steps) => {
            output
                .text(&format!("{}\n", LadderText { steps: &steps.iter().collect::<Vec<_>>(), is_full: options.full }));
            steps.into_iter().for_each(|step| output.keep(step.exit_status(), step));
            shapes += 1;
        }
        Message::Unmatched(reason) => {
            output.failure(Some(&options.target), reason);
            output.status = 1;
        }
        _ => {}
    });
    let summary = (shapes > 1).then(|| LadderSummary::new(&output.document.results.iter().collect::<Vec<_>>()));
    if shapes > 0 {
        output.text(&(summary.as_ref().map(|summary| format!("{summary}\n")).unwrap_or_default() + LADDER_KEY));
    }
    output.document.summary = summary.and_then(|summary| serde_json::to_value(summary).ok());
    output.finish()
}

/// The worker's part.
pub(super) fn work(options: &TradeoffArgs, order: &Order, board: &Board) -> Result<(), String> {
    let writers = options.saves.iter().map(|(_, file)| atomic(file)).collect::<Result<Vec<_>, _>>()?;
    let (mut stock, race) = (options.kernel.open(&options.target, None, board)?, &options.race);
    let mut candidates = options
        .candidates
        .iter()
        .map(|name| candidate(name, &stock, &options.kernel))
        .collect::<Result<Vec<_>, _>>()?;
    let (shapes, data) = race.inputs(&stock, &candidates.iter().map(operation).collect::<Vec<_>>())?;
    let budget = options.budget.unwrap_or(Duration::from_millis((2000 / shapes.len() as u64).clamp(40, 500)));
    let saved = options
        .saves
        .iter()
        .map(|(step, _)| step)
        .filter(|step| !options.steps.is_empty() && !options.candidates.contains(step));
    let steps: Vec<String> = options.steps.iter().chain(saved).cloned().collect();
    let (pace, declared) =
        (Pace { warmups: 0, least_pairs: 6, most_pairs: 100, budget }, options.declared.declared(&options.kernel));
    let setup =
        Setup { data, threads: race.threads(), pace, seed: race.seed, unmatched: options.unmatched, steps: &steps };
    let origin = stock.origin.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
    let conditions = Conditions {
        target: options.target.clone(),
        data: race.data_name().into(),
        seed: race.seed,
        threads: setup.threads,
        origin,
    };
    let (mut known, mut rungs) = (Vec::new(), Vec::new());
    for (index, shape) in shapes_left(shapes.clone(), order) {
        if std::io::stderr().is_terminal() {
            let _ = writeln!(std::io::stderr(), "measuring {shape} ({} of {})", index + 1, shapes.len());
        }
        let ladder = with_harness(order, board, declared, |harness| {
            climb(&mut stock, &mut candidates, shape, &setup, &mut known, harness)
        });
        let ladder = match ladder {
            Ok(ladder) => ladder,
            Err(Stop::Failed(cause)) => return Err(cause),
            Err(Stop::Faulty(fault)) => {
                return send(&order.folder, &Message::Unmatched(format!("it is wrong at {shape} ({fault})")));
            }
            Err(Stop::Refused(reason)) => {
                let message =
                    format!("it cannot be matched at {shape}: {reason}. To go on without a match, add --unmatched");
                return send(&order.folder, &Message::Unmatched(message));
            }
        };
        send(&order.folder, &Message::Ladder(StepReport::all(&ladder, &conditions)))?;
        rungs = ladder.rungs;
    }
    for ((step, _), write) in options.saves.iter().zip(writers) {
        let recipe = rungs.iter().find(|rung| rung.name == *step).and_then(|rung| rung.recipe.clone());
        let mut recipe = recipe.ok_or(format!("there is no step `{step}` with a recipe to save"))?;
        recipe.source.push(("step".into(), step.clone()));
        recipe.source.dedup_by(|a, b| a.0 == b.0);
        let _ = writeln!(std::io::stderr(), "Wrote {}.", write(recipe.to_toml().as_bytes())?);
    }
    Ok(())
}

//! `lastbit bench`.

use super::Output;
use super::audit::DeclaredArgs;
use super::board::Board;
use super::kernel::{KernelArgs, shapes_left, supervised_race, with_harness};
use super::race::{RaceArgs, candidate, operation};
use super::supervise::Supervisor;
use super::worker::{Message, Order, send};
use clap::Args;
use lastbit_kernel::{Candidate, Harness, Pace, audit, audit_memory, paired, time_kernels};
use lastbit_schema::BenchReport;
use std::io::{Read, Seek, SeekFrom, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// How much of a failed command's output is shown, from its end.
const SHOWN_BYTES: u64 = 16 << 10;

#[derive(Args)]
pub(super) struct BenchArgs {
    /// A shell command; or with --shape, a kernel
    a: String,
    /// Another; with --shape, a kernel, which is audited, or a recipe's file
    b: String,
    /// A command that must succeed for B's speed to count
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// Exit with 1 unless the whole interval is above this
    #[arg(long, value_name = "RATIO", value_parser = ratio)]
    min_speedup: Option<f64>,
    /// Time just this many pairs of runs [default: 10 to 200, as the budget allows]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(4..=100_000), conflicts_with = "budget")]
    runs: Option<u32>,
    /// How long to go on timing
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = super::args::time)]
    budget: Duration,
    /// Pairs of runs before the timing starts
    #[arg(long, value_name = "N", default_value_t = 1)]
    warmup: u16,
    #[command(flatten)]
    pub race: RaceArgs,
    #[command(flatten)]
    declared: DeclaredArgs,
    #[command(flatten)]
    pub kernel: KernelArgs,
}

fn ratio(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|ratio: &f64| ratio.is_finite() && *ratio > 0.0)
        .ok_or("write a ratio above 0, such as 1.1".into())
}

impl BenchArgs {
    fn pace(&self) -> Pace {
        let (least_pairs, most_pairs) = self.runs.map_or((10, 200), |runs| (runs as usize, runs as usize));
        Pace { warmups: self.warmup.into(), least_pairs, most_pairs, budget: self.budget }
    }
}

/// A command's seconds, or else how it failed, with its output.
fn execute(line: &str) -> std::io::Result<Result<f64, String>> {
    let mut file = tempfile::tempfile()?;
    let mut command = Command::new("sh");
    command.args(["-c", line]).stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?);
    let start = Instant::now();
    let (status, seconds) = (command.status()?, start.elapsed().as_secs_f64());
    if status.success() {
        return Ok(Ok(seconds));
    }
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(SHOWN_BYTES)))?;
    file.read_to_end(&mut bytes)?;
    Ok(Err(format!("`{line}` failed, with {status}\n{}", String::from_utf8_lossy(&bytes)).trim_end().into()))
}

/// A gate's name, and why B is wrong if it failed there.
type Gate = (&'static str, Option<String>);

fn checked(options: &BenchArgs) -> Result<Option<Gate>, String> {
    let Some(line) = &options.check else { return Ok(None) };
    let failure = execute(line).map_err(|error| format!("cannot run sh: {error}"))?.err();
    let fault = failure.map(|failure| {
        let _ = writeln!(std::io::stderr(), "{failure}");
        "B's check failed".into()
    });
    Ok(Some(("check", fault)))
}

fn commands(options: &BenchArgs, supervisor: &Supervisor) -> Result<BenchReport, String> {
    let lines = [options.a.as_str(), &options.b];
    let found = paired(options.pace(), |side| match execute(lines[side]) {
        _ if supervisor.interrupted.load(Relaxed) => Err("interrupted".into()),
        outcome => outcome.map_err(|error| format!("cannot run sh: {error}"))?,
    })?;
    // The check comes last, so that it can read what the commands wrote.
    Ok(BenchReport::new(lines, None, found, checked(options)?.as_slice(), options.min_speedup))
}

pub(super) fn run(options: &BenchArgs, supervisor: &Supervisor, mut output: Output<BenchReport>) -> u8 {
    if options.race.has_shapes() {
        supervised_race(&options.a, std::slice::from_ref(&options.b), supervisor, &mut output, |message, output| {
            if let Message::Bench(report) = message {
                output.result(report.exit_status(), *report);
            }
        });
    } else {
        match commands(options, supervisor) {
            Ok(report) => output.result(report.exit_status(), report),
            Err(message) => output.failure(None, message),
        }
    }
    output.finish()
}

/// The worker's part, for kernels.
pub(super) fn work(options: &BenchArgs, order: &Order, board: &Board) -> Result<(), String> {
    let declared = options.declared.declared(&options.kernel);
    with_harness(order, board, declared, |harness| kernels(options, order, board, harness))
}

fn kernels(options: &BenchArgs, order: &Order, board: &Board, harness: Harness) -> Result<(), String> {
    let (mut first, race) = (options.kernel.open(&options.a, None, board)?, &options.race);
    let mut second = candidate(&options.b, &first, &options.kernel)?;
    let ((shapes, data), check) = (race.inputs(&first, &[operation(&second)])?, checked(options)?);
    for (_, shape) in shapes_left(shapes, order) {
        let misuse = audit_memory(&mut first, shape, race.seed, harness)?;
        let misuse = misuse.map(|fault| ("memory", Some(format!("A is no sound baseline ({fault})"))));
        let (found, audited) = match &mut second {
            Candidate::Kernel(subject) => {
                let faults = audit(subject, shape, race.seed, harness)?.faults;
                let fault = faults.first().map(|fault| format!("B fails its audit ({fault})"));
                (
                    time_kernels(&mut first, &mut *subject.kernel, shape, &data, options.pace(), harness)?,
                    Some(("audit", fault)),
                )
            }
            Candidate::Recipe(_, recipe) => {
                let mut replay = recipe.beside(&first, race.threads())?;
                (time_kernels(&mut first, &mut *replay, shape, &data, options.pace(), harness)?, None)
            }
        };
        let report = BenchReport::new(
            [&options.a, &options.b],
            Some(shape.to_string()),
            found,
            &Vec::from_iter(check.clone().into_iter().chain(audited).chain(misuse)),
            options.min_speedup,
        );
        send(&order.folder, &Message::Bench(report.into()))?;
    }
    Ok(())
}

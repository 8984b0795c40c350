//! The process that loads a target, and runs it, the screen and MPFR together.

use super::COULD_NOT_RUN;
use super::args::SweepArgs;
use super::board::{MAX_THREADS, Shared};
use crate::sweep::all_cores;
use lastbit_float::simd::Level;
use lastbit_report::{Criteria, SweepReport};
use lastbit_sweep::{Inputs, Job, Watch};
use lastbit_targets::Request;
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What the supervisor wants, beside the user's own arguments.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    /// Holds the board and the messages.
    pub folder: PathBuf,
    pub supervisor: u32,
    /// Which of the targets.
    pub target: usize,
    /// In place of sweeping: which of its outputs, and the blocks whose inputs to try one by one.
    pub probe: Option<(usize, Vec<u64>)>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    Began(Criteria),
    Report(Box<SweepReport>),
    /// The last message, unless the target killed the worker.
    Ended(Result<(), String>),
}

pub(super) fn messages_file(folder: &Path) -> PathBuf {
    folder.join("messages")
}

/// The file is opened each time, since a target may close or take over any descriptor.
fn send(folder: &Path, message: &Message) -> Result<(), String> {
    let line = serde_json::to_string(message).map_err(|error| error.to_string())? + "\n";
    let file = std::fs::File::options().create(true).append(true).open(messages_file(folder));
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .map_err(|error| format!("cannot write to {}: {error}", folder.display()))
}

pub(super) fn serve(options: &SweepArgs, order: &str) -> u8 {
    let Ok(order) = serde_json::from_str::<Order>(order) else { return COULD_NOT_RUN };
    // SAFETY: ignoring a signal has no preconditions. The supervisor passes Ctrl-C on through the board.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    let supervisor = order.supervisor;
    std::thread::spawn(move || {
        while parent_id() == supervisor {
            std::thread::sleep(Duration::from_millis(200));
        }
        leave();
    });
    if let Err(error) = send(&order.folder, &Message::Ended(work(options, &order))) {
        eprintln!("error: {error}");
    }
    // SAFETY: a null stream flushes them all, which shows whatever the target printed.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    leave()
}

/// Exits without running the target's exit handlers, which could hang.
fn leave() -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(0) }
}

fn work(options: &SweepArgs, order: &Order) -> Result<(), String> {
    let shared =
        Shared::open(&order.folder).map_err(|error| format!("cannot share memory with the worker: {error}"))?;
    let (board, rule, level) = (shared.board(), options.rule.rule()?, Level::chosen()?);
    let request = Request {
        function: options.function.clone(),
        format: options.format,
        from: options.from,
        abi: options.abi,
        call: options.call.clone(),
        cflags: options.cflags.join(" "),
        rounding: rule.mode.rounding,
    };
    for (output, subject) in lastbit_targets::open(&options.targets[order.target], &request)?.iter().enumerate() {
        let job = Job {
            subject,
            inputs: &Inputs::new(&subject.function, &subject.signature, &options.ranges)?,
            rule: &rule,
            budget: options.budget,
            seed: options.seed,
            threads: options.threads.map_or_else(all_cores, usize::from).min(MAX_THREADS),
            screen: options.screen,
            level,
        };
        match &order.probe {
            Some((probed, blocks)) if *probed == output => {
                board.begin(None, None);
                lastbit_sweep::probe(&job, blocks, board)?;
            }
            Some(_) => {}
            None => {
                send(&order.folder, &Message::Began(Criteria::new(&subject.function, &subject.signature, &rule)))?;
                let report = SweepReport::new(&job, &options.ranges, &lastbit_sweep::run(&job, board)?);
                send(&order.folder, &Message::Report(report.into()))?;
            }
        }
    }
    Ok(())
}

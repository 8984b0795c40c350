//! The process that loads a target, and runs it, the screen and MPFR together.

use super::COULD_NOT_RUN;
use super::args::SweepArgs;
use super::board::{Board, MAX_THREADS, Shared};
use crate::sweep::all_cores;
use lastbit_float::simd::Level;
use lastbit_report::{AgainstReport, Criteria, SweepReport};
use lastbit_sweep::{Against, Inputs, Job, Watch};
use lastbit_targets::{Request, Subject, named, open};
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
    pub task: Task,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Task {
    /// Which of the targets.
    pub target: usize,
    /// In place of sweeping: which of its outputs, and the blocks whose inputs to try one by one.
    pub probe: Option<(usize, Vec<u64>)>,
    /// What killed earlier workers, and is to be left out.
    pub fatal: Vec<lastbit_kernel::Venture>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    Began(Criteria),
    Venturing(Option<lastbit_kernel::Venture>),
    Report(Box<SweepReport>),
    Audit(Box<lastbit_report::AuditReport>),
    Against(Box<AgainstReport>),
    Recipe(Box<lastbit_report::RecipeReport>),
    Ladder(Vec<lastbit_report::StepReport>),
    Unmatched(String),
    Bench(Box<lastbit_report::BenchReport>),
    /// The last message, unless the target killed the worker.
    Ended(Result<(), String>),
}

pub(super) fn messages_file(folder: &Path) -> PathBuf {
    folder.join("messages")
}

/// The file is opened each time, since a target may close or take over any descriptor.
pub(super) fn send(folder: &Path, message: &Message) -> Result<(), String> {
    let line = serde_json::to_string(message).map_err(|error| error.to_string())? + "\n";
    let file = std::fs::File::options().create(true).append(true).open(messages_file(folder));
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .map_err(|error| format!("cannot write to {}: {error}", folder.display()))
}

pub(super) fn serve(order: &str, work: impl FnOnce(&Order, &Board) -> Result<(), String>) -> u8 {
    let Ok(order) = serde_json::from_str::<Order>(order) else { return COULD_NOT_RUN };
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: ignoring a signal has no preconditions. The supervisor passes these on through the board.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    let supervisor = order.supervisor;
    std::thread::spawn(move || {
        while parent_id() == supervisor {
            std::thread::sleep(Duration::from_millis(200));
        }
        leave();
    });
    let shared = Shared::open(&order.folder).map_err(|error| format!("cannot share memory with the worker: {error}"));
    if let Err(error) = send(&order.folder, &Message::Ended(shared.and_then(|shared| work(&order, shared.board())))) {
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

pub(super) fn sweep(options: &SweepArgs, order: &Order, board: &Board) -> Result<(), String> {
    let (rule, level) = (options.rule.rule()?, Level::chosen()?);
    let request = Request {
        function: options.function.clone(),
        format: options.format,
        from: options.from,
        abi: options.abi,
        call: options.call.clone(),
        half: options.half,
        cflags: options.cflags.join(" "),
        rounding: rule.mode.rounding,
        device: None,
    };
    let target = &options.targets[order.task.target];
    let Opened { subjects, stocks, knows_function } = match &options.against {
        Some(_) if rule.allow_ftz => {
            return Err("--allow ftz needs the exact value, so it cannot go with --against".into());
        }
        Some(stock) => open_both(target, stock, request)?,
        None => Opened { subjects: open(target, &request)?, stocks: Vec::new(), knows_function: true },
    };
    for (output, subject) in subjects.iter().enumerate() {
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
        match &order.task.probe {
            Some((probed, blocks)) if *probed == output => {
                board.begin(None, None);
                lastbit_sweep::probe(&job, stocks.get(output), blocks, board)?;
            }
            Some(_) => {}
            None => {
                send(&order.folder, &Message::Began(Criteria::new(&subject.function, &subject.signature, &rule)))?;
                let message = match stocks.get(output) {
                    Some(stock) => {
                        let against = Against { stock, steps: options.steps, knows_function };
                        let comparison = lastbit_sweep::compare(&job, &against, board)?;
                        Message::Against(AgainstReport::new(&job, &against, &options.ranges, &comparison).into())
                    }
                    None => Message::Report(
                        SweepReport::new(&job, &options.ranges, &lastbit_sweep::run(&job, board)?).into(),
                    ),
                };
                send(&order.folder, &message)?;
            }
        }
    }
    Ok(())
}

/// A target's outputs, each with the stock's that it is held against, if there is one.
struct Opened {
    subjects: Vec<Subject<'static>>,
    stocks: Vec<Subject<'static>>,
    knows_function: bool,
}

/// Either name may say what both compute. The calling options hold for the stock too, unless its name settles them.
fn open_both(target: &str, stock: &str, request: Request) -> Result<Opened, String> {
    let (own, other) = (named(target), named(stock));
    let format = request.format.or(own.iter().chain(&other).find_map(|named| named.format));
    let functions: Vec<String> = match (&request.function, &own, &other) {
        (Some(function), ..) => vec![function.clone()],
        (_, Some(own), Some(other)) => {
            own.functions.iter().filter(|name| other.functions.contains(name)).map(|&name| name.into()).collect()
        }
        _ => own.iter().chain(&other).flat_map(|named| &named.functions).map(|&name| name.into()).collect(),
    };
    if functions.is_empty() && own.is_some() {
        return Err(format!(
            "by their names it and {stock} compute different functions; add --fn to compare them anyway"
        ));
    }
    let mut opened = Opened { subjects: Vec::new(), stocks: Vec::new(), knows_function: !functions.is_empty() };
    // Unnamed, they are taken to have one argument.
    for function in if functions.is_empty() { vec!["x".into()] } else { functions } {
        let request = Request { function: Some(function), format, ..request.clone() };
        opened.subjects.extend(open(target, &request)?);
        let abi = request.abi.filter(|_| other.as_ref().is_none_or(|named| !named.is_standard));
        opened.stocks.extend(
            open(stock, &Request { abi, call: None, ..request })
                .map_err(|cause| format!("against {stock}: {cause}"))?,
        );
    }
    Ok(opened)
}

//! The process that loads and runs a target, and what it is told and tells.

use super::COULD_NOT_RUN;
use super::board::{Board, Shared};
use lastbit_schema::{AgainstReport, Criteria, SweepReport};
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

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Task {
    /// Which of the targets.
    pub target: usize,
    /// In a survey: the built-in to sweep in its place, and the format.
    pub row: Option<(String, String)>,
    /// In a suite: the entry and its variant; and in place of sweeping, the witnesses to try again.
    pub label: String,
    pub retry: Option<Vec<lastbit_suite::Stored>>,
    /// In place of sweeping: which of its outputs, and the blocks whose inputs to try one by one.
    pub probe: Option<(usize, Vec<u64>)>,
    /// The ragged or mixed calls that killed earlier workers, one at most for each output.
    pub fatal_calls: Vec<FatalCall>,
    /// What killed earlier workers, and is to be left out.
    pub fatal: Vec<lastbit_kernel::Venture>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FatalCall {
    /// Which of the target's outputs was being swept.
    pub output: usize,
    pub number: u64,
    /// What happened, in words that follow "it".
    pub fate: String,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    Began(Box<Criteria>),
    Retried(Box<super::retried::Retried>),
    Rows(Vec<(String, String)>),
    Backend(lastbit_schema::BackendRow),
    Venturing(Option<lastbit_kernel::Venture>),
    Report(Box<SweepReport>),
    Audit(Box<lastbit_schema::AuditReport>),
    Against(Box<AgainstReport>),
    Recipe(Box<lastbit_schema::RecipeReport>),
    Ladder(Vec<lastbit_schema::StepReport>),
    Unmatched(String),
    Bench(Box<lastbit_schema::BenchReport>),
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

//! What a worker is told, and what it tells.

use crate::request::{Request, SweepRequest};
use lastbit_error::{Error, Message, Result, Spelling};
use lastbit_kernel::{Crash, RiskyPhase};
use lastbit_schema::{BackendRow, Criteria, Kind, Report};
use lastbit_suite::{Retried, StoredWitness};
use lastbit_sweep::{FatalCall, Watch};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Holds the supervisor's process ID and its version. A process is a worker only if that ID is its parent's, so the
/// programs that a target starts are not.
pub(super) const WORKER_VARIABLE: &str = "LASTBIT_WORKER";
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// If this process was started as a worker: its supervisor's process ID and version.
pub(super) fn started_by() -> Option<(u32, String)> {
    let value = std::env::var(WORKER_VARIABLE).ok()?;
    let (id, version) = value.split_once(' ')?;
    Some((id.parse().ok().filter(|&id| id == std::os::unix::process::parent_id())?, version.into()))
}

pub(super) fn messages_file(folder: &Path) -> PathBuf {
    folder.join("messages")
}

/// What a worker reads from its standard input, as MessagePack, in which arrays stay bytes.
#[derive(Serialize, Deserialize)]
pub(super) struct Order<T = Task> {
    /// Holds the status and the messages.
    pub folder: PathBuf,
    pub task: T,
}

/// The part of a request that calls code under test.
#[derive(Serialize, Deserialize)]
pub(crate) enum Task {
    Sweep(Box<SweepTask>),
    Kernel(KernelTask),
    /// Asks the back end at this place in `Backend::ALL` for its devices.
    ListDevices(usize),
}

/// One target of a sweep.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SweepTask {
    pub request: SweepRequest,
    pub target: String,
    /// In a survey: the built-in to sweep in the target's place.
    pub row: Option<SurveyRow>,
    /// In a suite: the entry and its variant, by which its saved progress is found.
    pub label: String,
    /// In place of sweeping: the witnesses to try again.
    pub retry: Option<Vec<StoredWitness>>,
    /// In place of sweeping: where to look for the input that killed an earlier worker.
    pub probe: Option<Probe>,
    /// How many of the target's outputs earlier workers have reported on.
    pub outputs_done: usize,
    /// The ragged or mixed call that killed an earlier worker on the next output.
    pub fatal_call: Option<FatalCall>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SurveyRow {
    pub target: String,
    pub format: String,
}

/// The blocks of inputs to try one by one.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Probe {
    pub blocks: Vec<u64>,
}

/// An audit, a reveal, a check against a recipe, or a timing.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct KernelTask {
    pub request: Request,
    /// How many shapes earlier workers have reported on.
    pub shapes_done: usize,
    /// How the advice in its reports is to write options.
    pub spelling: Spelling,
    /// The phases that killed earlier workers, and are to be left out.
    pub fatal_phases: Vec<RiskyPhase>,
    /// The calls that killed earlier workers, and are to be reported as faults.
    pub crashes: Vec<Crash>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum WorkerMessage {
    /// The results for one output of a function, or one shape of a kernel.
    Reports(#[serde(with = "with_kinds")] Vec<Report>),
    /// A line for the user that is no result.
    Note(Message),
    /// The sweep of the next output has begun.
    SweepBegan(Box<Criteria>),
    /// The target stands for all of these.
    Survey(Vec<SurveyRow>),
    Retried(Box<Retried>),
    Devices(BackendRow),
    /// A part of the work that may kill the worker has begun, or with None has ended.
    RiskyPhase(Option<RiskyPhase>),
    /// The stock kernel of a trade-off is wrong, or no recipe has its bits.
    Unmatched(Error),
    /// A recipe for the supervisor to write, since a worker has no standard output of its own.
    Save {
        file: PathBuf,
        recipe: String,
    },
    /// The last message, unless the target killed the worker.
    Ended(Result<()>),
}

/// A report's JSON is read back by its kind.
mod with_kinds {
    use super::{Deserialize, Kind, Report};
    use serde::{Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(reports: &[Report], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(reports.iter().map(|report| (report.kind(), report)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Report>, D::Error> {
        let reports = Vec::<(Kind, serde_json::Value)>::deserialize(deserializer)?;
        reports.into_iter().map(|(kind, fields)| Report::from_json(kind, fields).map_err(D::Error::custom)).collect()
    }
}

/// Does a task. It is the same function in a worker process and in the caller's.
pub(crate) type Work = fn(&Task, &Worker) -> Result<()>;

/// The working side's way back to its supervisor.
pub(crate) struct Worker<'a> {
    /// Is told of each call into the target, and says when to stop.
    pub watch: &'a dyn Watch,
    /// Whether this is a process of its own, whose crash is survived.
    pub is_isolated: bool,
    pub(super) deliver: &'a dyn Fn(WorkerMessage) -> Result<()>,
}

impl Worker<'_> {
    pub fn send(&self, message: WorkerMessage) -> Result<()> {
        (self.deliver)(message)
    }

    pub fn report(&self, report: impl Into<Report>) -> Result<()> {
        self.send(WorkerMessage::Reports(vec![report.into()]))
    }

    pub fn note(&self, line: impl Into<Message>) -> Result<()> {
        self.send(WorkerMessage::Note(line.into()))
    }
}

//! Running a task to its end, passing on its messages as they come, and noticing when its worker dies or hangs.

use super::protocol::{Order, Task, VERSION, WORKER_VARIABLE, Work, Worker, WorkerMessage, messages_file, started_by};
use super::status::{OpenCall, SharedStatus, WorkerStatus};
use crate::context::{Context, Event, Isolation};
use lastbit_error::{Error, Message, Result, message};
use lastbit_sweep::{MAX_THREADS, Watch};
use lastbit_system::process::Child;
use lastbit_system::temp;
use std::cell::RefCell;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(20);
/// How long a worker has to report after the run is cancelled.
const GRACE: Duration = Duration::from_secs(3);
/// How much longer than a call compiling and loading may take.
const LOADING: Duration = Duration::from_secs(120);

/// Runs tasks, each in a new worker or in this process, as the context says.
pub(crate) struct Supervisor<'a> {
    pub context: &'a Context<'a>,
    work: Work,
}

/// How to start and watch a worker.
#[derive(Clone, Default)]
pub(crate) struct Launch {
    /// A call that lasts this long has hung.
    pub timeout: Duration,
    pub environment: Vec<(&'static str, String)>,
    /// The name to show its progress under, if that is to be shown.
    pub progress: Option<String>,
}

/// How a task ended.
pub(crate) enum Ending {
    /// The worker said so itself.
    Finished(Result<()>),
    Died(Death),
}

pub(crate) struct Death {
    /// What happened, in words that follow "it".
    pub fate: Message,
    /// The calls that were in the target then; or, if one hung, that one.
    pub calls: Vec<OpenCall>,
}

/// In the caller's process, there is nobody to tell of calls.
struct CancelOnly<'a>(&'a AtomicBool);

impl Watch for CancelOnly<'_> {
    fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Reads a worker's messages as its file grows.
struct Inbox {
    file: BufReader<File>,
    /// A line that has not been written whole yet.
    line: Vec<u8>,
}

impl Inbox {
    fn next(&mut self) -> Result<Option<WorkerMessage>> {
        self.file.read_until(b'\n', &mut self.line).map_err(temp::unusable)?;
        if !self.line.ends_with(b"\n") {
            return Ok(None);
        }
        // A message that is skipped could be a failure, so one that cannot be read ends the run.
        serde_json::from_slice(&std::mem::take(&mut self.line))
            .map_err(|cause| Error::internal(format!("a worker's message cannot be read: {cause}")))
    }
}

impl<'a> Supervisor<'a> {
    pub fn new(context: &'a Context<'a>, work: Work) -> Supervisor<'a> {
        Supervisor { context, work }
    }

    /// Whether tasks run in workers. If not, a launch has no effect.
    pub fn is_isolating(&self) -> bool {
        matches!(self.context.isolation, Isolation::Worker(_))
    }

    /// Runs a task, and hands each message about its results to `take` as it comes.
    pub fn run(&self, task: &Task, launch: &Launch, take: &mut dyn FnMut(WorkerMessage)) -> Ending {
        let take = &mut |message| match message {
            WorkerMessage::Note(line) => self.context.note(line),
            other => take(other),
        };
        match &self.context.isolation {
            Isolation::InProcess => {
                let take = RefCell::new(take);
                let deliver = &|message| {
                    take.borrow_mut()(message);
                    Ok(())
                };
                let worker = Worker { watch: &CancelOnly(&self.context.cancelled), is_isolated: false, deliver };
                Ending::Finished((self.work)(task, &worker))
            }
            Isolation::Worker(program) => {
                let ending = self.run_in_worker(program, task, launch, take);
                self.end_progress(launch);
                ending.unwrap_or_else(|error| Ending::Finished(Err(error)))
            }
        }
    }

    fn end_progress(&self, launch: &Launch) {
        launch.progress.iter().for_each(|_| self.context.tell(Event::ProgressEnded));
    }

    fn run_in_worker(
        &self,
        program: &[OsString],
        task: &Task,
        launch: &Launch,
        take: &mut dyn FnMut(WorkerMessage),
    ) -> Result<Ending> {
        let folder = temp::folder()?;
        let status = SharedStatus::create(folder.path())?;
        let file = File::create_new(messages_file(folder.path())).map_err(temp::unusable)?;
        let (mut inbox, mut result) = (Inbox { file: BufReader::new(file), line: Vec::new() }, None);
        let mut read_messages = || {
            while let Some(message) = inbox.next()? {
                self.end_progress(launch);
                match message {
                    WorkerMessage::Ended(ended) => result = Some(ended),
                    other => take(other),
                }
            }
            Ok(())
        };
        let order = rmp_serde::to_vec_named(&Order { folder: folder.path().into(), task })
            .map_err(|cause| Error::usage(format!("the request cannot be sent to a worker process: {cause}")))?;
        let mut child = start(program, launch)?;
        // From another thread, since a worker that hangs as it starts never reads it.
        let mut input = child.stdin.take();
        std::thread::spawn(move || input.as_mut().map(|input| input.write_all(&order)));
        let death = self.watch(child, &status, launch, &mut read_messages)?;
        read_messages()?;
        if let Some(result) = result {
            return Ok(Ending::Finished(result));
        }
        // A worker that has no room for its messages cannot say so.
        temp::check_room()?;
        if !status.has_started() {
            self.context.go_on()?;
            return Err(Error::system(message!("the worker process {} before it took up its task", death.fate)));
        }
        Ok(Ending::Died(death))
    }

    /// Polls until the worker has exited, or has been killed.
    fn watch(
        &self,
        mut child: Child,
        status: &WorkerStatus,
        launch: &Launch,
        read_messages: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Death> {
        let died = |fate: Message| Ok(Death { fate, calls: status.open_calls().collect() });
        // Time is counted in polls, so that it stands still while both processes are suspended.
        let (mut now, mut cancelled_at, mut sweep_began) = (Duration::ZERO, None, Instant::now());
        // For each thread, the last call that was seen open, and since when.
        let mut last_seen = vec![(0, Duration::ZERO); MAX_THREADS];
        loop {
            let pause = (now / 8).clamp(POLL / 20, POLL);
            std::thread::sleep(pause);
            now += pause;
            if let Some(exit) = child.try_wait().map_err(cannot_run)? {
                return died(fate_of(exit).into());
            }
            read_messages()?;
            if self.context.is_cancelled() {
                status.cancel();
                // Building and loading cannot be asked to stop, and have nothing to report.
                if !status.has_begun() || now > *cancelled_at.get_or_insert(now) + GRACE {
                    return died("did not return after the interrupt".into());
                }
            }
            if !status.has_begun() && now > LOADING + launch.timeout {
                return died(format!("did not finish within {:?}", LOADING + launch.timeout).into());
            }
            for call in status.open_calls() {
                let (serial, since) = &mut last_seen[call.thread];
                if *serial != call.serial {
                    (*serial, *since) = (call.serial, now);
                } else if now > *since + launch.timeout {
                    let fate = message!("hung for {} (see <timeout>)", format!("{:?}", launch.timeout));
                    return Ok(Death { fate, calls: vec![call] });
                }
            }
            if let Some(name) = &launch.progress {
                let inputs = status.inputs_judged();
                sweep_began = if inputs == 0 { Instant::now() } else { sweep_began };
                self.context.tell(Event::Progress { name, share: status.share_done(sweep_began.elapsed()), inputs });
            }
        }
    }
}

fn cannot_run(cause: io::Error) -> Error {
    Error::system(format!("cannot run a worker process: {cause}"))
}

fn start(program: &[OsString], launch: &Launch) -> Result<Child> {
    // Otherwise each copy of such a program would start another.
    if started_by().is_some() {
        let cause = "this program was started as a worker; its `main` must first call lastbit::serve_if_worker()";
        return Err(Error::usage(cause));
    }
    let executable = program.first().cloned().map_or_else(|| std::env::current_exe().map(OsString::from), Ok);
    let mut command = Command::new(executable.map_err(cannot_run)?);
    command.args(program.iter().skip(1)).env(WORKER_VARIABLE, format!("{} {VERSION}", std::process::id()));
    // Mesa's layer for choosing a device complains where there is no display.
    command.env("NODEVICE_SELECT", "1").envs(launch.environment.iter().cloned());
    // Whatever the target prints must not get into the results.
    Child::spawn(command.stdin(Stdio::piped()).stdout(io::stderr())).map_err(cannot_run)
}

fn fate_of(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGSEGV | libc::SIGBUS) => "crashed with a bad memory access".into(),
        Some(libc::SIGILL) => "crashed with an illegal instruction (a trap, or one that this CPU lacks)".into(),
        Some(libc::SIGFPE) => "crashed with an arithmetic trap".into(),
        Some(libc::SIGABRT) => "aborted".into(),
        Some(signal) => format!("was killed by signal {signal}"),
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    }
}

//! Running a worker to its end, showing its progress, and noticing when it dies or hangs.

use super::Host;
use super::board::{Board, Shared};
use super::worker::{Message, Order, Task, messages_file, send};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use lastbit_float::Args;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(20);
/// How long a worker has to report after Ctrl-C.
const GRACE: Duration = Duration::from_secs(3);
/// How much longer than a call compiling and loading may take.
const LOADING: Duration = Duration::from_secs(120);

pub(super) struct Supervisor<'a> {
    pub host: &'a Host,
    /// The user's arguments, which the worker reads again.
    pub args: &'a [OsString],
    pub timeout: Duration,
    /// Environment variables for the worker.
    pub settings: Vec<(&'static str, String)>,
    pub interrupted: &'a AtomicBool,
}

/// Runs `body` with a supervisor that hears Ctrl-C and requests to terminate.
pub(super) fn supervised(
    host: &Host,
    args: &[OsString],
    timeout: Duration,
    settings: Vec<(&'static str, String)>,
    body: impl FnOnce(&Supervisor) -> u8,
) -> u8 {
    if let Some(session) = &host.session {
        return body(&Supervisor { host, args, timeout, settings, interrupted: &session.cancelled });
    }
    let interrupted = std::sync::Arc::new(AtomicBool::new(false));
    let handlers = [libc::SIGINT, libc::SIGTERM].map(|signal| signal_hook::flag::register(signal, interrupted.clone()));
    let status = body(&Supervisor { host, args, timeout, settings, interrupted: &interrupted });
    handlers.into_iter().flatten().for_each(|handler| _ = signal_hook::low_level::unregister(handler));
    status
}

/// How a worker ended.
pub(super) struct Ending {
    pub messages: Vec<Message>,
    /// What happened to it, in words that follow "it".
    pub fate: String,
    /// The blocks that were in the target then, each with its first input.
    pub calls: Vec<(u64, Args)>,
    /// The first thread among those.
    pub thread: Option<usize>,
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

impl Supervisor<'_> {
    pub fn run(&self, name: &str, task: Task, shows_progress: bool) -> io::Result<Ending> {
        let folder = tempfile::Builder::new().prefix("lastbit").tempdir()?;
        let shared = Shared::open(folder.path())?;
        let order = Order { folder: folder.path().into(), supervisor: std::process::id(), task };
        let (fate, hung) = match self.host.session.as_ref().is_some_and(|session| session.in_process) {
            true => (self.work_here(&order, shared.board())?, None),
            false => self.work_apart(
                &order,
                shared.board(),
                if shows_progress { progress_bar(name) } else { ProgressBar::hidden() },
            )?,
        };
        let text = std::fs::read_to_string(messages_file(folder.path())).unwrap_or_default();
        let cursors =
            shared.board().cursors.iter().enumerate().filter(|&(thread, _)| hung.is_none_or(|hung| hung == thread));
        Ok(Ending {
            messages: text.lines().map_while(|line| serde_json::from_str(line).ok()).collect(),
            fate,
            thread: cursors.clone().find(|(_, cursor)| cursor.call().is_some()).map(|(thread, _)| thread),
            calls: cursors.filter_map(|(_, cursor)| cursor.call()).map(|(_, block, args)| (block, args)).collect(),
        })
    }

    fn work_apart(&self, order: &Order, board: &Board, bar: ProgressBar) -> io::Result<(String, Option<usize>)> {
        let own = std::env::current_exe().map(OsString::from);
        let mut command = Command::new(self.host.worker.first().cloned().map_or(own, Ok)?);
        command
            .args(self.host.worker.iter().skip(1))
            .arg("--worker")
            .arg(serde_json::to_string(order)?)
            .args(self.args);
        // Mesa's layer for choosing a device complains where there is no display.
        command.env("NODEVICE_SELECT", "1").envs(self.settings.iter().cloned());
        // Whatever the target prints must not get into the results.
        let mut child = command.stdin(Stdio::null()).stdout(io::stderr()).spawn()?;
        let watched = self.watch(&mut child, board, &bar);
        bar.finish_and_clear();
        watched
    }

    /// Does a worker's part on this thread, where nothing can survive a crash or end a hang.
    fn work_here(&self, order: &Order, board: &Board) -> io::Result<String> {
        let (cli, (running, ended)) =
            (super::parse(self.args).map_err(io::Error::other)?, std::sync::mpsc::channel::<()>());
        let result = std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(POLL) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                    self.interrupted.load(Relaxed).then(|| board.cancel());
                }
            });
            let _running = running;
            super::work(&cli.command, order, board)
        });
        send(&order.folder, &Message::Ended(result)).map(|()| "ended".into()).map_err(io::Error::other)
    }

    /// Gives the worker's fate, and the thread that hung if one did.
    fn watch(&self, child: &mut Child, board: &Board, bar: &ProgressBar) -> io::Result<(String, Option<usize>)> {
        // Time is counted in polls, so that it stands still while both processes are suspended.
        let (mut now, mut cancelled_at, mut began) = (Duration::ZERO, None, Instant::now());
        let mut calls = vec![(None, Duration::ZERO); board.cursors.len()];
        let stopped = loop {
            let pause = (now / 8).clamp(POLL / 20, POLL);
            std::thread::sleep(pause);
            now += pause;
            if let Some(status) = child.try_wait()? {
                return Ok((fate_of(status), None));
            }
            if self.interrupted.load(Relaxed) {
                board.cancel();
                if now > *cancelled_at.get_or_insert(now) + GRACE {
                    break ("did not return after the interrupt".into(), None);
                }
            }
            if !board.has_begun() && now > LOADING + self.timeout {
                break (format!("did not finish within {:?}", LOADING + self.timeout), None);
            }
            let hung = board.cursors.iter().zip(&mut calls).position(|(cursor, (seen, since))| {
                let beat = cursor.call().map(|(beat, ..)| beat);
                (*seen, *since) = (beat, if beat.is_some() && beat == *seen { *since } else { now });
                now > *since + self.timeout
            });
            if hung.is_some() {
                break (format!("hung for {:?} (see --timeout)", self.timeout), hung);
            }
            let (judged, inputs, milliseconds) = board.progress();
            began = if judged == 0 { Instant::now() } else { began };
            let part = |done: u64, whole: u64| if whole == 0 { 0.0 } else { done as f64 / whole as f64 };
            bar.set_position(
                (1000.0 * part(judged, inputs).max(part(began.elapsed().as_millis() as u64, milliseconds))) as u64,
            );
            bar.set_message(HumanCount(judged).to_string());
        };
        child.kill()?;
        child.wait()?;
        Ok(stopped)
    }
}

/// It is drawn only on a terminal.
fn progress_bar(name: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent}%  {msg} inputs, {eta} left");
    ProgressBar::new(1000).with_prefix(name.to_owned()).with_style(style.expect("the template is well formed"))
}

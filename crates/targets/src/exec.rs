//! A function that another program, the runner, computes through its standard input and output.
//! `docs/devices.md` describes the protocol.

use crate::column::Column;
use crate::library::mapped;
use crate::needs::{ArrayNeeds, Needs};
use crate::options::TargetOptions;
use crate::target::{Consecutive, Instance, Signature, Subject, Target};
use lastbit_error::{Error, Result, message};
use lastbit_float::{Args, Format};
use lastbit_oracle::Function;
use lastbit_system::process::{Cancellation, Child};
use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// What a target of this kind starts with. The rest is a shell command.
pub(crate) const PREFIX: &str = "exec:";

const REQUEST_MAGIC: [u8; 4] = *b"LBQ1";
const REPLY_MAGIC: [u8; 4] = *b"LBA1";
/// The value of a request's `axis` when its inputs are listed after the header. Otherwise `axis` is the index of the
/// argument that counts up.
const LISTED: u32 = 3;
/// The number of inputs in a full request.
const BLOCK: usize = 1 << 16;
/// How long a runner has to exit once its input has ended.
const TIME_TO_EXIT: Duration = Duration::from_millis(200);
/// How long a runner may take to finish its request after the run is cancelled. If it finishes in time, the sweep can
/// still give a report.
const TIME_AFTER_CANCELLING: Duration = Duration::from_secs(1);

/// A shell command, of which each thread starts its own copy.
struct RunnerCommand {
    line: String,
    /// As in a request's header: the size in bytes of three arguments, with 0 for any that is absent, and of the result.
    sizes: [u8; 4],
    /// Kept from the thread that opened the target, since the runners are started on others.
    cancellation: Cancellation,
}

pub(crate) fn open(target: &str, line: &str, options: &TargetOptions) -> Result<Subject<'static>> {
    if line.trim().is_empty() || options.describes_call() {
        return Err(Error::usage(message!("write the whole command after exec:, with no <call> or <abi>")));
    }
    let Some(text) = &options.function else {
        return Err(Error::usage(message!("a command does not say what it computes; add <fn>")));
    };
    let format = options.format.unwrap_or(Format::F32);
    let function = Function::new(text, format, options.rounding)?;
    let signature = Signature::of(&function, format, options.from);
    let size_of_argument = |index: usize| signature.args.get(index).map_or(0, |kind| kind.bytes());
    let sizes = [size_of_argument(0), size_of_argument(1), size_of_argument(2), format.bytes()].map(|size| size as u8);
    let command = RunnerCommand { line: line.into(), sizes, cancellation: Cancellation::current() };
    Ok(Subject { name: target.into(), function, signature, target: Box::new(command), origin: Vec::new() })
}

/// For each command, the programs and libraries that its processes had mapped when it first answered.
static MAPPED_FILES: Mutex<BTreeMap<String, Vec<PathBuf>>> = Mutex::new(BTreeMap::new());

/// The programs and libraries that a command has used. Empty until it has answered, and on systems other than Linux.
pub(crate) fn mapped_files(line: &str) -> Vec<PathBuf> {
    MAPPED_FILES.lock().unwrap_or_else(PoisonError::into_inner).get(line).cloned().unwrap_or_default()
}

impl Target for RunnerCommand {
    fn needs(&self) -> Needs {
        let array = Some(ArrayNeeds { is_slow_to_call: true, may_be_empty: false, ..ArrayNeeds::default() });
        Needs { block: BLOCK, is_remote: true, array, ..Needs::default() }
    }

    fn instance(&self) -> Result<Box<dyn Instance + '_>> {
        let mut command = Command::new("sh");
        command.args(["-c", &self.line]).stdin(Stdio::piped()).stdout(Stdio::piped());
        // A worker ignores SIGTERM, which the runner would inherit; its own `kill` or `timeout` would then do nothing.
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGTERM, libc::SIG_DFL);
                Ok(())
            })
        };
        let child = Child::spawn(&mut command).map_err(|cause| Error::system(format!("cannot run sh: {cause}")))?;
        Ok(Box::new(Runner { command: self, child: child.killed_on(&self.cancellation, TIME_AFTER_CANCELLING) }))
    }
}

/// One running copy of the command. Its error messages have no subject, as in "stopped answering"; the caller adds it.
struct Runner<'a> {
    command: &'a RunnerCommand,
    child: Child,
}

/// How a reply starts.
struct ReplyHeader {
    magic: [u8; 4],
    count: usize,
}

impl Runner<'_> {
    /// Sends a request, and reads the reply's header. The results are read too, but only if the header is right.
    fn send_and_receive(
        &mut self,
        header: &[u8],
        lists: &mut [Column],
        results: &mut Column,
        len: usize,
    ) -> io::Result<ReplyHeader> {
        let child = &mut *self.child;
        let (Some(input), Some(output)) = (&mut child.stdin, &mut child.stdout) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        input.write_all(header)?;
        lists.iter_mut().try_for_each(|list| input.write_all(list.bytes_mut(len)))?;
        let mut words = [[0; 4]; 2];
        output.read_exact(words.as_flattened_mut())?;
        let [magic, count] = words;
        let reply = ReplyHeader { magic, count: u32::from_le_bytes(count) as usize };
        if reply.magic == REPLY_MAGIC && reply.count == len {
            output.read_exact(results.bytes_mut(len))?;
        }
        Ok(reply)
    }

    /// Closes the runner's input, and returns its status if it exits in time.
    fn close(&mut self) -> Option<ExitStatus> {
        const POLLS: u32 = 100;
        self.child.stdin = None;
        (0..POLLS).find_map(|_| {
            std::thread::sleep(TIME_TO_EXIT / POLLS);
            self.child.try_wait().ok().flatten()
        })
    }

    /// Asks for `len` results. The inputs are in `lists` if `axis` is [`LISTED`], and otherwise count up from `first`.
    fn request(
        &mut self,
        axis: u32,
        first: Args,
        lists: &mut [Column],
        results: &mut Column,
        len: usize,
    ) -> Result<()> {
        let words = [REQUEST_MAGIC, (len as u32).to_le_bytes(), self.command.sizes, axis.to_le_bytes()];
        let header = [words.as_flattened(), first.map(u64::to_le_bytes).as_flattened()].concat();
        match self.send_and_receive(&header, lists, results, len) {
            Ok(ReplyHeader { magic, .. }) if magic != REPLY_MAGIC => {
                Err(Error::target(format!("answered `{}`, which does not start a reply,", magic.escape_ascii())))
            }
            Ok(ReplyHeader { count, .. }) if count != len => {
                Err(Error::target(format!("answered with {count} results for {len} inputs")))
            }
            Ok(_) => {
                let mut files = MAPPED_FILES.lock().unwrap_or_else(PoisonError::into_inner);
                files.entry(self.command.line.clone()).or_insert_with(|| mapped::by_process_tree(self.child.id()));
                Ok(())
            }
            Err(cause) => {
                // If the run was cancelled, we killed it ourselves.
                self.command.cancellation.check()?;
                Err(Error::target(match self.close() {
                    Some(status) => format!("ended before its answer was whole ({status})"),
                    None => format!("stopped answering ({cause})"),
                }))
            }
        }
    }
}

impl Instance for Runner<'_> {
    fn call(&mut self, args: &mut [Column], results: &mut Column, len: usize) -> Result<()> {
        self.request(LISTED, Args::default(), args, results, len)
    }

    fn call_range(&mut self, range: &Consecutive, results: &mut Column, len: usize) -> Option<Result<()>> {
        // The protocol has no way to describe padding.
        (range.slots == (0..len)).then(|| self.request(range.axis as u32, range.first, &mut [], results, len))
    }
}

impl Drop for Runner<'_> {
    /// Gives the runner a chance to exit by itself. Dropping the child then kills whatever is left.
    fn drop(&mut self) {
        self.close();
    }
}

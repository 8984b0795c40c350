//! A function that another program computes, through its standard input and output. `docs/devices.md` has the protocol.

use crate::{ArrayNeeds, Column, Consecutive, Instance, Needs, Signature, Subject, Target, TargetOptions};
use lastbit_error::{Error, Result};
use lastbit_float::{Args, Format};
use lastbit_oracle::Function;
use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

const REQUEST: &[u8; 4] = b"LBQ1";
const REPLY: &[u8; 4] = b"LBA1";
const LISTED: u32 = 3;
const BLOCK: usize = 1 << 16;
/// How long a runner has to leave once its input has ended.
const GRACE: Duration = Duration::from_millis(200);

struct Runner {
    line: String,
    /// The bytes of each argument, or 0 where there is none, and of the result.
    sizes: [u8; 4],
}

pub(crate) fn open(target: &str, line: &str, request: &TargetOptions) -> Result<Subject<'static>> {
    if line.trim().is_empty() || request.call.is_some() || request.abi.is_some() {
        return Err(Error::target("write the whole command after exec:, with no --call or --abi"));
    }
    let (text, format) = (
        request.function.as_ref().ok_or_else(|| Error::target("a command does not say what it computes; add --fn"))?,
        request.format.unwrap_or(Format::F32),
    );
    let function = Function::new(text, format, request.rounding)?;
    let signature = Signature::of(&function, format, request.from);
    let sizes = std::array::from_fn(|place| if place == 3 { format.bytes() } else { signature.args.get(place).map_or(0, |kind| kind.bytes()) } as u8);
    Ok(Subject {
        name: target.into(),
        function,
        signature,
        target: Box::new(Runner { line: line.into(), sizes }),
        origin: Vec::new(),
    })
}

/// The programs and libraries that each command's processes had mapped at its first answer.
static MAPPED: Mutex<BTreeMap<String, Vec<PathBuf>>> = Mutex::new(BTreeMap::new());

/// Empty until the command has answered, and where the system does not say.
pub(crate) fn mapped_files(line: &str) -> Vec<PathBuf> {
    MAPPED.lock().unwrap_or_else(PoisonError::into_inner).get(line).cloned().unwrap_or_default()
}

fn mapped_by_family(process: &str) -> Vec<PathBuf> {
    let children = std::fs::read_to_string(format!("/proc/{process}/task/{process}/children")).unwrap_or_default();
    let own = crate::library::mapped::executable_files(process).unwrap_or_default();
    own.into_iter().chain(children.split_whitespace().flat_map(mapped_by_family)).collect()
}

impl Target for Runner {
    fn needs(&self) -> Needs {
        let array = Some(ArrayNeeds { is_slow_to_call: true, may_be_empty: false, ..ArrayNeeds::default() });
        Needs { block: BLOCK, is_remote: true, array, ..Needs::default() }
    }

    fn instance(&self) -> Result<Box<dyn Instance + '_>> {
        use std::os::unix::process::CommandExt;
        let mut command = Command::new("sh");
        command.args(["-c", &self.line]).stdin(Stdio::piped()).stdout(Stdio::piped());
        // SAFETY: these calls are safe between fork and exec. A runner must not outlive a worker that is killed.
        unsafe {
            command.pre_exec(|| {
                #[cfg(target_os = "linux")]
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::signal(libc::SIGTERM, libc::SIG_DFL);
                Ok(())
            })
        };
        Ok(Box::new(Running(self, command.spawn().map_err(|error| Error::target(format!("cannot run sh: {error}")))?)))
    }
}

struct Running<'a>(&'a Runner, Child);

impl Running<'_> {
    fn talk(
        &mut self,
        header: &[u8],
        lists: &mut [Column],
        results: &mut [u8],
        len: usize,
    ) -> std::io::Result<[u8; 8]> {
        let (Some(input), Some(output)) = (&mut self.1.stdin, &mut self.1.stdout) else {
            return Err(ErrorKind::BrokenPipe.into());
        };
        input.write_all(header)?;
        lists.iter_mut().try_for_each(|list| input.write_all(list.bytes_mut(len)))?;
        let mut reply = [0; 8];
        output.read_exact(&mut reply)?;
        if reply[..4] == *REPLY && reply[4..] == (len as u32).to_le_bytes() {
            output.read_exact(results)?;
        }
        Ok(reply)
    }

    /// Ends its input, and gives its status if it then leaves.
    fn end(&mut self) -> Option<std::process::ExitStatus> {
        self.1.stdin = None;
        (0..100).find_map(|_| {
            std::thread::sleep(GRACE / 100);
            self.1.try_wait().ok().flatten()
        })
    }

    fn exchange(
        &mut self,
        axis: u32,
        first: Args,
        lists: &mut [Column],
        results: &mut Column,
        len: usize,
    ) -> Result<()> {
        let words = [*REQUEST, (len as u32).to_le_bytes(), self.0.sizes, axis.to_le_bytes()];
        let header = [words.as_flattened(), first.map(u64::to_le_bytes).as_flattened()].concat();
        match self.talk(&header, lists, results.bytes_mut(len), len) {
            Ok([magic @ .., _, _, _, _]) if magic != *REPLY => {
                Err(Error::target(format!("answered `{}`, which does not start a reply,", magic.escape_ascii())))
            }
            Ok([_, _, _, _, count @ ..]) if u32::from_le_bytes(count) as usize != len => {
                Err(Error::target(format!("answered with {} results for {len} inputs", u32::from_le_bytes(count))))
            }
            Ok(_) => {
                let mut mapped = MAPPED.lock().unwrap_or_else(PoisonError::into_inner);
                mapped.entry(self.0.line.clone()).or_insert_with(|| mapped_by_family(&self.1.id().to_string()));
                Ok(())
            }
            Err(error) => Err(self.end().map_or(Error::target(format!("stopped answering ({error})")), |status| {
                Error::target(format!("ended before its answer was whole ({status})"))
            })),
        }
    }
}

impl Instance for Running<'_> {
    fn call(&mut self, args: &mut [Column], results: &mut Column, len: usize) -> Result<()> {
        self.exchange(LISTED, Args::default(), args, results, len)
    }

    fn call_range(&mut self, range: &Consecutive, results: &mut Column, len: usize) -> Option<Result<()>> {
        (range.slots == (0..len)).then(|| self.exchange(range.axis as u32, range.first, &mut [], results, len))
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if self.end().is_none() {
            let _ = self.1.kill().and_then(|()| self.1.wait());
        }
    }
}

//! A process group that cannot outlive this process.
//!
//! No code of ours runs after a SIGKILL, but the system then closes our pipes. So the group's leader is a small shell
//! script, the watcher, which waits for a pipe from us to close and then kills the group.
//!
//! A terminal sends its signals only to the group in the foreground, which is ours. For Ctrl-C that is what we want,
//! since a worker must live long enough to report. Ctrl-Z is passed on by a second script, the relay.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

/// Each line of its input is the id of the current child, or is empty when that has ended. The child is killed by its
/// id too, because one such as `timeout` moves to a group of its own.
///
/// When a member tries to use the terminal, the system stops the whole group with SIGTTIN or SIGTTOU. Nothing would
/// ever resume it, so the watcher says why and kills it.
const WATCHER: &str = r#"
trap '' HUP INT QUIT TERM TSTP USR1 USR2 ALRM
end() { kill -s KILL -- ${child:+-$child $child} 0; }
refuse() {
    trap '' TTIN TTOU
    echo 'lastbit: a command tried to use the terminal, and was ended; make it run without asking for anything' >/dev/tty
    end
}
trap refuse TTIN TTOU
echo
while read -r line; do child=$line; done
end
"#;

/// It runs in our own group, and `$1` is the children's. On SIGTSTP it stops them and then itself, and when it is
/// resumed it resumes them. A trap interrupts `read`, so the loop ends only when `read` returns without one.
const RELAY: &str = r#"
trap '' INT QUIT TERM
group=$1
pause() {
    kill -s TSTP -- -$group
    trap - TSTP
    kill -s TSTP $$
    trap pause TSTP
    kill -s CONT -- -$group
    resumed=yes
}
trap pause TSTP
echo
while resumed=; read -r line; [ "$resumed" ]; do :; done
"#;

const SHELL: &str = "/bin/sh";

/// A running script, whose standard input is a pipe from us.
struct Script(Child);

impl Script {
    fn command(text: &str, name: &str) -> Command {
        let mut command = Command::new(SHELL);
        command.args(["-c", text, name]).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command
    }

    /// Returns once the script has printed its empty line: by then its traps are set, and it uses no more time.
    fn start(command: &mut Command) -> io::Result<Script> {
        let start = |command: &mut Command| {
            let mut script = Script(command.spawn()?);
            script.0.stdout.take().map(|mut ready| ready.read_exact(&mut [0])).transpose()?;
            Ok(script)
        };
        start(command).map_err(|cause: io::Error| io::Error::other(format!("{SHELL} did not start: {cause}")))
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// A process group for children. All its members are killed when this is dropped, or when this process dies.
pub struct ProcessGroup {
    watcher: Script,
    _relay: Script,
}

impl ProcessGroup {
    /// Starts a group with no children yet.
    pub fn new() -> io::Result<Arc<ProcessGroup>> {
        let watcher = Script::start(Script::command(WATCHER, "lastbit-watcher").process_group(0))?;
        let relay = Script::start(Script::command(RELAY, "lastbit-relay").arg(watcher.0.id().to_string()))?;
        Ok(Arc::new(ProcessGroup { watcher, _relay: relay }))
    }

    /// The watcher is not reaped until this is dropped, so no other group can have this id.
    fn id(&self) -> libc::pid_t {
        self.watcher.0.id().cast_signed()
    }

    pub(super) fn start(&self, command: &mut Command) -> io::Result<Child> {
        let child = command.process_group(self.id()).spawn()?;
        self.tell_watcher(&format!("{}\n", child.id()));
        Ok(child)
    }

    pub(super) fn forget_child(&self) {
        self.tell_watcher("\n");
    }

    fn tell_watcher(&self, line: &str) {
        // It fails only if the group has been killed already.
        _ = self.watcher.0.stdin.as_ref().map(|mut pipe| pipe.write_all(line.as_bytes()));
    }

    pub(super) fn kill(&self) {
        send_sigkill(-self.id());
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Kills a child, and the group that it leads if it has made one.
pub(super) fn kill_child(id: u32) {
    send_sigkill(-id.cast_signed());
    send_sigkill(id.cast_signed());
}

/// A negative id is that of a group.
fn send_sigkill(id: libc::pid_t) {
    // SAFETY: sending a signal touches no memory.
    unsafe { libc::kill(id, libc::SIGKILL) };
}

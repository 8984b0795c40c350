//! Child processes end with the run, and a temporary folder that cannot be used is reported by its name.

use crate::{Project, Ran};
use lastbit::request::{BenchRequest, SweepRequest, from_options};
use lastbit::{Context, Request};
use libc::{SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGTERM, SIGTSTP};
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// It never finishes, and has a child of its own. It writes both their ids to a file beside itself.
const HANG: &str = r#"cd "$(dirname "$0")"; sleep 600 & echo $$ $! > ids.new; mv ids.new ids; wait"#;
const RUNNER: &str = "sweep 'exec:sh hang.sh; exit' --fn exp --threads 1";

fn hanging_project() -> Project {
    Project::with_c("float f(float x) { return x; }").file("hang.sh", HANG)
}

/// The deadline only keeps a failure from hanging the tests.
#[track_caller]
fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(30), "expected {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The letter for a process's state, such as T for stopped. None once it has ended.
fn state(id: i32) -> Option<char> {
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.chars().next().filter(|state| !"ZX".contains(*state))
}

fn send(id: i32, signal: i32) {
    // SAFETY: sending a signal touches no memory.
    unsafe { libc::kill(id, signal) };
}

/// The processes of `hang.sh`. If a test fails, they are killed.
struct Hung(Vec<i32>);

impl Hung {
    #[track_caller]
    fn wait_for(project: &Project) -> Hung {
        eventually("the script to start", || project.0.path().join("ids").exists());
        let ids: Vec<i32> = project.read("ids").split_whitespace().map(|id| id.parse().unwrap()).collect();
        assert_eq!(ids.len(), 2);
        Hung(ids)
    }

    #[track_caller]
    fn expect_gone(mut self, after: &str) {
        eventually(&format!("no survivor of {after}"), || self.0.iter().all(|&id| state(id).is_none()));
        self.0.clear();
    }
}

impl Drop for Hung {
    fn drop(&mut self) {
        self.0.iter().filter(|&&id| state(id).is_some()).for_each(|&id| send(id, SIGKILL));
    }
}

/// The command, leading a process group as a shell's job does. If a test fails, it is killed.
struct Job(Child);

impl Job {
    fn start(command: &mut Command) -> Job {
        // Tests that were started in the background ignore some of these, and the command would inherit that.
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            command.pre_exec(|| {
                for signal in [SIGINT, SIGHUP, SIGTSTP, libc::SIGTTIN, libc::SIGTTOU] {
                    libc::signal(signal, libc::SIG_DFL);
                }
                Ok(())
            })
        };
        Job(command.spawn().unwrap())
    }

    fn quiet(command: &mut Command) -> Job {
        Job::start(command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()))
    }

    fn id(&self) -> i32 {
        self.0.id().cast_signed()
    }

    /// To its whole group, as a terminal sends one.
    fn signal(&self, signal: i32) {
        send(-self.id(), signal);
    }

    #[track_caller]
    fn status(&mut self) -> Option<i32> {
        eventually("the command to end", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn no_child_or_grandchild_survives_a_signal() {
    let cases: [(&str, &[i32]); 6] = [
        (RUNNER, &[SIGKILL, SIGHUP]),
        ("sweep t.c:f --fn exp", &[SIGKILL, SIGINT]),
        ("bench 'sh hang.sh; exit' true", &[SIGKILL, SIGINT, SIGTERM]),
        ("bench true true --runs 6 --check 'sh hang.sh; exit'", &[SIGKILL, SIGINT]),
        // `timeout` moves to a process group of its own.
        ("bench 'exec timeout 600 sh hang.sh' true", &[SIGKILL, SIGINT]),
        ("sweep ./libt.so:expf --threads 1", &[SIGKILL]),
    ];
    let forking = "float expf(float x) { return system(\"sh hang.sh\"); }";
    let project = Project::with_c(forking).built("").file("hang.sh", HANG);
    for (line, signals) in cases {
        for &signal in signals {
            let mut job = Job::quiet(project.command(line).env("CC", "sh hang.sh"));
            let hung = Hung::wait_for(&project);
            job.signal(signal);
            assert_eq!(job.status(), [SIGINT, SIGTERM].contains(&signal).then_some(2), "{line}");
            hung.expect_gone(&format!("signal {signal} to `{line}`"));
            std::fs::remove_file(project.0.path().join("ids")).unwrap();
        }
    }
}

#[test]
fn a_hung_runner_does_not_survive_its_time_out() {
    let project = hanging_project();
    let mut job = Job::quiet(&mut project.command(&format!("{RUNNER} --timeout 1s")));
    let hung = Hung::wait_for(&project);
    assert_eq!(job.status(), Some(2));
    hung.expect_gone("the time-out");
}

#[test]
fn ctrl_c_leaves_a_runner_alive_for_the_partial_report() {
    let runner = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/runner.c");
    let marking = "static void marking(const float *x, float *y, unsigned count) {
        static unsigned long inputs;
        if ((inputs += count) > 20000000) fclose(fopen(\"begun\", \"w\"));
        memcpy(y, x, count * sizeof *x);
    }";
    let project = Project::with_c(marking);
    let mut compiler = Command::new("cc");
    compiler.args(["-include", "t.c", "-DCOMPUTE=marking", runner, "-o", "runner", "-lm"]);
    assert!(compiler.current_dir(project.0.path()).status().unwrap().success());
    let mut command = project.command("sweep exec:./runner --fn convert --limit 1 --threads 1 --json");
    let mut job = Job::start(command.process_group(0).stdout(File::create(project.0.path().join("out")).unwrap()));
    eventually("the sweep to begin", || project.0.path().join("begun").exists());
    job.signal(SIGINT);
    let ran = Ran { status: job.status().unwrap(), stdout: project.read("out"), stderr: String::new() };
    let result = &ran.results()[0];
    assert!(ran.status == 2 && result["verdict"] == "incomplete" && result["inputs"].as_u64() > Some(0), "{result}");
}

#[test]
fn ctrl_z_suspends_the_children_until_the_job_is_resumed() {
    let project = hanging_project();
    let job = Job::quiet(&mut project.command(&format!("{RUNNER} --timeout 100s")));
    let hung = Hung::wait_for(&project);
    let all_are = |wanted: char| hung.0.iter().all(|&id| state(id) == Some(wanted));
    for _ in 0..2 {
        job.signal(SIGTSTP);
        eventually("them to stop", || all_are('T'));
        // A person takes longer to type `fg` than the last process takes to stop, but a test does not.
        eventually("them to go on", || {
            job.signal(SIGCONT);
            all_are('S')
        });
    }
    job.signal(SIGTSTP);
    eventually("them to stop", || all_are('T'));
    job.signal(SIGKILL);
    hung.expect_gone("killing a suspended job");
}

/// Runs the command in the foreground of a new terminal that has `stty tostop` set. Returns its status and its output.
fn in_terminal(mut command: Command) -> (Option<i32>, String) {
    let [mut outer, mut inner] = [0; 2];
    // SAFETY: the descriptors are new and ours, and the calls in `pre_exec` may be made between fork and exec.
    let mut screen = unsafe {
        assert_eq!(libc::openpty(&mut outer, &mut inner, null_mut(), null_mut(), null_mut()), 0);
        let terminal = File::from_raw_fd(inner);
        let mut settings = std::mem::zeroed();
        libc::tcgetattr(inner, &mut settings);
        settings.c_lflag |= libc::TOSTOP;
        libc::tcsetattr(inner, libc::TCSANOW, &settings);
        command.stdin(terminal.try_clone().unwrap()).stdout(terminal.try_clone().unwrap()).stderr(terminal);
        command.pre_exec(|| {
            libc::setsid();
            libc::ioctl(0, libc::TIOCSCTTY as _, 0);
            Ok(())
        });
        File::from_raw_fd(outer)
    };
    // SAFETY: it only sets a flag of our own descriptor.
    unsafe { libc::fcntl(screen.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
    let mut job = Job::start(&mut command);
    let mut shown = Vec::new();
    eventually("the command to end", || {
        let has_ended = job.0.try_wait().unwrap().is_some();
        _ = screen.read_to_end(&mut shown);
        has_ended
    });
    (job.status(), String::from_utf8_lossy(&shown).into_owned())
}

#[test]
fn a_child_that_wants_the_terminal_does_not_hang() {
    let project = Project::with_c(
        "__attribute__((constructor)) static void greet(void) { fputs(\"hello\\n\", stderr); }
         float f(float x) { return x; }",
    );
    let (status, shown) = in_terminal(project.command("sweep t.c:f --fn convert --range 1..1.001 --limit cr"));
    assert!(status == Some(0) && shown.contains("hello"), "{shown}");
    let (status, shown) = in_terminal(project.command("bench 'read password </dev/tty' true"));
    assert!(status == Some(2) && shown.contains("tried to use the terminal"), "{shown}");
    let (status, shown) = in_terminal(project.command("sweep 'exec:read password </dev/tty' --fn exp --threads 1"));
    assert!(status == Some(2) && shown.contains("/dev/tty") && shown.contains("exit status"), "{shown}");
}

#[test]
fn cancelling_a_run_in_this_process_ends_its_children() {
    let project = hanging_project();
    let folder = project.0.path().display();
    let hang = format!("sh {folder}/hang.sh; exit");
    let sweep = |target: String, cflags: String| -> Request {
        let options = [("targets", target), ("fn", "exp".into()), ("threads", "1".into()), ("cflags", cflags)];
        from_options::<SweepRequest>(options.map(|(name, value)| (name, value.into()))).unwrap().into()
    };
    let bench = from_options::<BenchRequest>([("a", hang.as_str().into()), ("b", "true".into())]).unwrap().into();
    let runner = sweep(format!("exec:{hang}"), String::new());
    // GCC runs each of its passes through a wrapper.
    let compiler = sweep(format!("{folder}/t.c:f"), format!("-wrapper sh,{folder}/hang.sh"));
    for request in [bench, runner, compiler] {
        let flag = Arc::new(AtomicBool::new(false));
        let context = Context::in_process().cancelled_by(flag.clone());
        let run = std::thread::spawn(move || lastbit::run_keeping_errors(&request, &context).exit_status);
        let hung = Hung::wait_for(&project);
        flag.store(true, Relaxed);
        hung.expect_gone("cancelling");
        assert_eq!(run.join().unwrap(), 2);
        std::fs::remove_file(project.0.path().join("ids")).unwrap();
    }
}

/// Checks that the command blames its temporary folder, which is `tmp` in the project, and nothing else.
#[track_caller]
fn blames_the_folder(project: &Project, command: &mut Command) {
    let folder = project.0.path().join("tmp");
    let ran = Ran::from(command.env("TMPDIR", &folder).output().unwrap());
    let is_named = ran.stderr.contains(&format!("cannot use the temporary folder {}", folder.display()));
    assert!(ran.status == 2 && is_named && !ran.stderr.contains("--cflags"), "{command:?}\n{}", ran.stderr);
}

const COMPILING: [&str; 2] = ["sweep t.c:f --fn convert --range 1..1", "audit t.c:dot --abi dot --shape 8"];
const SOURCE: &str = "float f(float x) { return x + table[bits(x) & 255]; }
    float dot(const float *x, const float *y, long n) { float s = 0; while (n--) s += x[n] * y[n]; return s; }";

#[test]
fn a_missing_or_full_temporary_folder_is_named() {
    // Mounting a small file system needs privileges, so a limit on a file's size stands in for one. The table makes the
    // compiler's output larger than anything that lastbit writes itself.
    let project = Project::with_c(&format!("float table[200000] = {{1}}; void *volatile keep = table;\n{SOURCE}"));
    let lines = [COMPILING[0], "sweep expf --range 1..1", "bench 'head -c 800000 /dev/zero' true"];
    lines.iter().chain(&COMPILING[1..]).for_each(|line| blames_the_folder(&project, &mut project.command(line)));
    std::fs::create_dir(project.0.path().join("tmp")).unwrap();
    for (line, bytes) in lines.into_iter().zip([512 << 10, 1 << 10, 512 << 10]) {
        let mut command = project.command(line);
        // SAFETY: these calls may be made between fork and exec.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
                Ok(())
            })
        };
        blames_the_folder(&project, &mut command);
    }
}

/// Preloaded, it refuses what a `noexec` mount refuses, and needs no privileges.
const NOEXEC: &str = r#"
#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
void *dlopen(const char *path, int flags) {
    void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    return real(path && strstr(path, getenv("TMPDIR")) ? "/dev/null" : path, flags);
}
void *mmap(void *at, size_t size, int protection, int flags, int file, off_t offset) {
    if (protection & PROT_EXEC && file >= 0) return errno = EPERM, MAP_FAILED;
    return (void *)syscall(SYS_mmap, at, size, protection, flags, file, offset);
}"#;

#[test]
fn a_temporary_folder_that_cannot_run_code_is_named() {
    let preload = Project::with_c(NOEXEC).built("-D_GNU_SOURCE -ldl");
    let project = Project::with_c(&format!("float table[256];\n{SOURCE}")).file("tmp/.keep", "");
    for line in COMPILING {
        blames_the_folder(&project, project.command(line).env("LD_PRELOAD", preload.0.path().join("libt.so")));
    }
}

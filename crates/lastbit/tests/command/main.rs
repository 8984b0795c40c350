//! The command, as a user runs it.

mod against;
mod audit;
mod bad_input;
mod browser;
mod calls;
mod devices;
mod diff;
mod explain;
mod flags;
mod lock;
mod manual;
mod pages;
mod parts;
mod processes;
mod published;
mod released;
mod reveal;
mod rules;
mod search;
mod specs;
mod targets;
mod tradeoff;
mod traps;

use serde_json::Value;
use std::process::Command;

/// A temporary folder to run the command in.
struct Project(tempfile::TempDir);

/// How a command ended, and what it printed.
struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Project {
    fn new() -> Project {
        Project(tempfile::tempdir().unwrap())
    }

    /// With `t.c`, which holds `source` after the usual headers.
    fn with_c(source: &str) -> Project {
        let headers = ["math", "stddef", "stdint", "stdio", "stdlib", "string"]
            .map(|name| format!("#include <{name}.h>\n"))
            .concat();
        let bits = "static inline uint32_t bits(float x) { uint32_t u; memcpy(&u, &x, 4); return u; }\n";
        Project::new().file("t.c", format!("{headers}{bits}{source}"))
    }

    fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Project {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Also builds `libt.so` from `t.c`.
    fn built(self, flags: &str) -> Project {
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-O2", "t.c", "-o", "libt.so", "-lm"]).args(flags.split_whitespace());
        assert!(compiler.current_dir(self.0.path()).status().unwrap().success());
        self
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lastbit"));
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path());
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::from(self.command(line).output().unwrap())
    }

    /// The first result, from a run that must end with `status`.
    #[track_caller]
    fn result(&self, line: &str, status: i32) -> Value {
        self.results(line, status).remove(0)
    }

    #[track_caller]
    fn results(&self, line: &str, status: i32) -> Vec<Value> {
        let ran = self.run(&format!("{line} --json"));
        assert_eq!(ran.status, status, "{line}\n{}{}", ran.stderr, &ran.stdout[..ran.stdout.len().min(2000)]);
        ran.results()
    }

    /// Checks that it exits with 2, and says each of `phrases`.
    #[track_caller]
    fn refuses(&self, line: &str, phrases: &[&str]) {
        let ran = self.run(line);
        assert!(ran.status == 2 && !ran.stderr.contains("panicked"), "{line}: status {}\n{}", ran.status, ran.stderr);
        assert!(
            phrases.iter().all(|phrase| ran.stderr.contains(phrase)),
            "{line}: expected {phrases:?} in\n{}",
            ran.stderr
        );
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Ran {
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    fn results(&self) -> Vec<Value> {
        let document: Value = serde_json::from_str(&self.stdout).unwrap();
        assert_eq!(document["schema"], 1);
        document["results"].as_array().unwrap().clone()
    }
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// The count and the witness's first argument for one kind of result.
#[track_caller]
fn category<'a>(result: &'a Value, kind: &str) -> (u64, &'a str) {
    let found = result["categories"].as_array().unwrap().iter().find(|category| category["kind"] == kind);
    found.map_or((0, ""), |found| (found["count"].as_u64().unwrap(), found["witness"]["args"][0].as_str().unwrap()))
}

/// Whether a test must be skipped for want of `what`. That is said past the test harness's capture.
/// In CI it fails the test instead, since a check that never runs would read as a pass.
#[track_caller]
fn lacks(present: bool, what: &str) -> bool {
    if !present {
        assert!(std::env::var_os("CI").is_none(), "it needs {what}, and with CI set no test may be skipped");
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        std::io::Write::write_all(&mut std::io::stderr(), format!("SKIPPED {test}: it needs {what}\n").as_bytes())
            .unwrap();
    }
    !present
}

/// Whether the system's math library is the one that the manual's and the tests' exact figures are from.
/// glibc chooses other code on a CPU without FMA.
fn has_reference_libm() -> bool {
    Project::new().result("sweep expf --range 1..1", 0)["origin"]["glibc"] == "2.36" && has_avx2()
}

fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

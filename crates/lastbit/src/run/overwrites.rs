//! Refusing, before any work, a run whose outputs would destroy its inputs or each other.

use crate::context::Context;
use crate::request::{KernelOptions, Request, Source, SuitePlace};
use lastbit_error::{Error, Message, Result, message};
use lastbit_suite::SUITE;
use lastbit_system::files::{self, Sink};
use lastbit_system::read_text;
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

/// How ELF, Mach-O and `ar` files start. The loader and the linker find these by names that no argument holds.
const MACHINE_CODE: [&[u8; 4]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<ar"];
const MAX_SPEC_BYTES: u64 = 16 << 20;

/// What a path leads to, through any links.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    /// A device's number and an inode's.
    File([u64; 2]),
    /// A name that a folder does not have yet.
    Absent([u64; 2], OsString),
}

impl Identity {
    /// None for a terminal or `/dev/null`, which any number of streams may share.
    fn of(path: &Path) -> Option<Identity> {
        match path.metadata() {
            Ok(file) => (!file.file_type().is_char_device()).then(|| Identity::File([file.dev(), file.ino()])),
            Err(_) => {
                let path = files::resolved(path);
                let folder = files::folder_of(&path).metadata().ok()?;
                Some(Identity::Absent([folder.dev(), folder.ino()], path.file_name()?.into()))
            }
        }
    }
}

/// Whether a file is absent, empty, or starts as XML does.
fn may_be_junit(path: &Path) -> bool {
    let mut start = [b'<'];
    _ = std::fs::File::open(path).and_then(|mut file| file.read(&mut start));
    start == *b"<"
}

/// What asked for an output.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// The option with this name.
    Option(&'static str),
    Lock,
    Table,
}

impl Purpose {
    fn describe(self, path: &Path) -> Message {
        match self {
            Purpose::Option(name) => message!("<{} {}>", name, path.display()),
            Purpose::Lock => message!("the lock {}", path.display()),
            Purpose::Table => message!("the table in {}", path.display()),
        }
    }
}

/// The file that a request keeps its progress in.
pub(super) fn resume_file(request: &Request) -> Option<&Path> {
    match request {
        Request::Sweep(sweep) if !sweep.show_source => sweep.resume.as_deref(),
        Request::Lock(lock) => lock.resume.as_deref(),
        Request::Check(check) => check.resume.as_deref(),
        _ => None,
    }
}

pub(super) fn junit_file(request: &Request) -> Option<&Path> {
    match request {
        Request::Check(check) => check.junit.as_deref(),
        Request::Merge(merge) => merge.junit.as_deref(),
        _ => None,
    }
}

/// The outputs that options name.
fn named_outputs(request: &Request, context: &Context) -> Vec<(Purpose, PathBuf)> {
    let (output, saves) = match request {
        Request::Reveal(reveal) => (reveal.output.as_deref(), &[][..]),
        Request::Replay(replay) => (replay.output.as_deref(), &[][..]),
        Request::Compile(compile) => (compile.output.as_deref(), &[][..]),
        Request::Report(report) => (report.output.as_deref(), &[][..]),
        Request::Tradeoff(tradeoff) => (None, &tradeoff.saves[..]),
        _ => (None, &[][..]),
    };
    let page = context.page.as_deref();
    let single = [("output", output), ("html", page), ("junit", junit_file(request)), ("resume", resume_file(request))];
    let all = single.into_iter().chain(saves.iter().map(|save| ("save", Some(&*save.file))));
    all.filter_map(|(name, path)| Some((Purpose::Option(name), path?.to_owned()))).collect()
}

/// Whether a file goes to standard output, which then has room for nothing else.
#[cfg(feature = "cli")]
pub(crate) fn takes_standard_output(request: &Request, context: &Context) -> bool {
    named_outputs(request, context).iter().any(|(_, path)| matches!(Sink::of(path), Sink::StandardOutput))
}

/// The files that one run reads and writes.
#[derive(Default)]
pub(super) struct RunFiles {
    inputs: Vec<PathBuf>,
    outputs: Vec<(Purpose, PathBuf)>,
    /// Whether Python may import any module.
    runs_python: bool,
    /// Whether it joins shards, which were made from files that it does not know.
    merges: bool,
}

impl RunFiles {
    fn add_target(&mut self, target: &str, cflags: &str) {
        self.inputs
            .extend(lastbit_targets::TargetOptions { cflags: cflags.into(), ..Default::default() }.named_files(target));
        self.runs_python |= target.starts_with("py:");
    }

    fn add_command(&mut self, line: &str) {
        self.add_target(&format!("exec:{line}"), "");
    }

    /// A specification's file, and those that it extends.
    fn add_spec(&mut self, name: &str) {
        #[derive(serde::Deserialize)]
        struct Spec {
            extends: Option<String>,
        }
        let base = |path: &PathBuf| {
            let spec: Spec = lastbit_system::from_toml(&read_text(path, MAX_SPEC_BYTES).ok()?, 1).ok()?;
            Some(files::folder_of(path).join(spec.extends?))
        };
        let is_file = |path: &PathBuf| path.is_file();
        let first = Some(PathBuf::from(name)).filter(is_file);
        // Files may extend each other in a ring.
        self.inputs.extend(std::iter::successors(first, |path| base(path).filter(is_file)).take(64));
    }

    fn add_files<'a>(&mut self, paths: impl IntoIterator<Item = &'a Path>) {
        self.inputs.extend(paths.into_iter().map(|path| if path == "-" { "/dev/stdin".into() } else { path.into() }));
    }

    /// Each name is a kernel, or else a recipe's file.
    fn add_kernels<'a>(&mut self, names: impl IntoIterator<Item = &'a String>, options: &KernelOptions) {
        for name in names {
            self.add_target(name, &options.cflags.join(" "));
            self.add_files(Some(Path::new(name)).filter(|path| path.is_file()));
        }
    }

    /// Adds all that the suite names. Only `lock` writes the lock and its table.
    fn add_suite(&mut self, place: &SuitePlace, is_locking: bool) {
        let files = place.files();
        let (suite, lock) = (files.suite().unwrap_or_default(), files.lock().unwrap_or_default());
        let table = files.table_path(&suite, &lock).map(|path| (Purpose::Table, path.into()));
        for (purpose, path) in [(Purpose::Lock, files.lock_path())].into_iter().chain(table) {
            if is_locking { self.outputs.push((purpose, path)) } else { self.inputs.push(path) }
        }
        self.inputs.push(SUITE.into());
        for entry in &suite.entries {
            self.inputs.extend(entry.recipe.iter().map(PathBuf::from));
            entry.get("spec").into_iter().for_each(|name| self.add_spec(name));
            for variant in &entry.variants {
                self.add_target(&entry.target, variant.cflags.as_deref().unwrap_or_default());
                variant.cc.iter().for_each(|line| self.add_command(line));
            }
        }
    }

    pub fn of(request: &Request, context: &Context) -> RunFiles {
        let mut run = RunFiles { outputs: named_outputs(request, context), ..RunFiles::default() };
        if run.outputs.is_empty() && !matches!(request, Request::Lock(_)) {
            return run;
        }
        ["CC", "CXX"].into_iter().flat_map(std::env::var).for_each(|line| run.add_command(&line));
        match request {
            Request::Sweep(sweep) => {
                let cflags = sweep.cflags.join(" ");
                sweep.targets.iter().chain(&sweep.against).for_each(|target| run.add_target(target, &cflags));
                sweep.rule.spec.iter().for_each(|name| run.add_spec(name));
            }
            Request::Explain(explain) => explain.rule.spec.iter().for_each(|name| run.add_spec(name)),
            Request::Diff(diff) => run.add_files(
                [&diff.actual, &diff.expected].into_iter().chain(&diff.truth).filter_map(|source| source.path()),
            ),
            Request::Audit(audit) => run.add_kernels([&audit.target], &audit.kernel),
            Request::Reveal(reveal) => {
                run.add_kernels([&reveal.target].into_iter().chain(&reveal.other), &reveal.kernel)
            }
            Request::Replay(replay) => {
                run.add_kernels(&replay.against, &replay.kernel);
                run.add_files(replay.recipe.path().filter(|path| path.is_file()));
                run.add_files(replay.tensors.iter().filter_map(|tensor| tensor.path()));
            }
            Request::Compile(compile) => run.add_files(compile.recipe.path().filter(|path| path.is_file())),
            Request::Tradeoff(tradeoff) => {
                let named = tradeoff.candidates.iter().filter(|candidate| candidate.path().is_some());
                let candidates: Vec<String> = named.map(ToString::to_string).collect();
                run.add_kernels([&tradeoff.target].into_iter().chain(&candidates), &tradeoff.kernel);
                run.add_files(tradeoff.timing.tensors.iter().filter_map(|tensor| tensor.path()));
            }
            Request::Bench(bench) => {
                run.add_kernels([&bench.a, &bench.b], &bench.kernel);
                run.add_files(bench.timing.tensors.iter().filter_map(|tensor| tensor.path()));
                [&bench.a, &bench.b].into_iter().chain(&bench.check).for_each(|line| run.add_command(line));
            }
            Request::Lock(lock) => run.add_suite(&lock.place, true),
            Request::Check(check) => run.add_suite(&check.place, false),
            Request::Merge(merge) => {
                run.add_files(merge.files.iter().filter_map(Source::path));
                run.merges = true;
            }
            Request::Report(report) => run.add_files(report.files.iter().filter_map(Source::path)),
            Request::Init(_) | Request::List => {}
        }
        run
    }

    /// The input that is this file, or that lies in a folder and is.
    fn input_at(&self, identity: &Identity) -> Option<PathBuf> {
        let (mut waiting, mut folders) = (self.inputs.clone(), std::collections::HashSet::new());
        while let Some(path) = waiting.pop() {
            match Identity::of(&path) {
                Some(found) if found == *identity => return Some(path),
                Some(found) if path.is_dir() && matches!(identity, Identity::File(_)) => {
                    let entries = folders.insert(found).then(|| path.read_dir().ok()).flatten();
                    waiting.extend(entries.into_iter().flatten().flatten().map(|entry| entry.path()));
                }
                _ => {}
            }
        }
        None
    }

    /// What an existing file is, if this run may load it without naming it.
    fn loadable(&self, path: &Path) -> Option<&'static str> {
        let mut start = [0; 4];
        let mut file = std::fs::File::open(path.is_file().then_some(path)?).ok()?;
        if file.read_exact(&mut start).is_ok() && MACHINE_CODE.contains(&&start) {
            return Some("a library or a program");
        }
        (self.runs_python && files::extension(&files::resolved(path)) == "py").then_some("a Python module")
    }

    pub fn check(&self, prints_json: bool) -> Result<()> {
        let stdout = Identity::of("/dev/stdout".as_ref());
        let mut on_stdout = prints_json.then(|| message!("<json>"));
        let mut taken: Vec<(Message, Identity)> = Vec::new();
        for &(purpose, ref path) in &self.outputs {
            let (output, sink) = (purpose.describe(path), Sink::of(path));
            let refuse = |cause: Message| Err(Error::usage(cause));
            let shares =
                |other: Message| refuse(message!("{} and {} are the same file; give each its own", other, output));
            let overwrites = |what: &str| refuse(message!("{} would overwrite {}; choose another file", output, what));
            let is_file = matches!(sink, Sink::File);
            if purpose == Purpose::Option("resume") && !is_file {
                return refuse(message!("{} must be a regular file, since it is read again", output));
            } else if matches!(sink, Sink::StandardOutput)
                && let Some(other) = on_stdout.replace(output.clone())
            {
                return refuse(message!("{} and {} would both go to standard output; give one a file", other, output));
            }
            if let Some(identity) = Identity::of(if path == "-" { "/dev/stdout".as_ref() } else { path }) {
                if let Some(input) = self.input_at(&identity).filter(|input| input.is_file() || !input.exists()) {
                    return overwrites(&format!("{}, an input of this run", input.display()));
                } else if let Some((other, _)) = taken.iter().find(|(_, other)| *other == identity) {
                    return shares(other.clone());
                } else if prints_json && stdout.as_ref() == Some(&identity) {
                    return shares("standard output".into());
                } else if let Some(what) = self.loadable(path).filter(|_| is_file) {
                    return overwrites(what);
                } else if self.merges && purpose == Purpose::Option("junit") && is_file && !may_be_junit(path) {
                    return overwrites("a file that is not XML");
                }
                taken.push((output, identity));
            }
            files::atomic(path).map(drop)?;
        }
        Ok(())
    }
}

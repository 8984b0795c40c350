//! Refusing, before any work, a run whose outputs would destroy its inputs or each other.

use super::args::{Cli, Command};
use super::files::{self, Sink};
use clap::ArgMatches;
use lastbit_system::read_text;
use lastbit_targets::Request;
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

/// The options that name an output, by their ids. Every other path among the arguments is an input.
const OUTPUTS: [(&str, &str); 4] = [("output", "-o"), ("html", "--html"), ("junit", "--junit"), ("resume", "--resume")];
/// The arguments that may name a target, a recipe, or a shell command.
const TARGETS: [&str; 7] = ["targets", "target", "other", "against", "candidates", "a", "b"];
const RECIPES: [&str; 4] = ["recipe", "candidates", "a", "b"];
const COMMANDS: [&str; 3] = ["a", "b", "check"];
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

/// The files that one run reads and writes.
#[derive(Default)]
pub(super) struct RunFiles {
    pub inputs: Vec<PathBuf>,
    /// Each with what asked for it.
    pub outputs: Vec<(&'static str, PathBuf)>,
    /// Whether Python may import any module.
    runs_python: bool,
    /// Whether it joins shards, which were made from files that it does not know.
    merges: bool,
}

impl RunFiles {
    pub fn add_target(&mut self, target: &str, cflags: &str) {
        self.inputs.extend(Request { cflags: cflags.into(), ..Request::default() }.named_files(target));
        self.runs_python |= target.starts_with("py:");
    }

    pub fn add_command(&mut self, line: &str) {
        self.add_target(&format!("exec:{line}"), "");
    }

    /// A specification's file, and those that it extends.
    pub fn add_spec(&mut self, name: &str) {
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

    pub fn of(cli: &Cli, matches: &ArgMatches) -> RunFiles {
        let mut run = RunFiles::default();
        let Some((_, matches)) = matches.subcommand() else { return run };
        let texts = |id: &str| matches.try_get_many::<String>(id).ok().flatten().into_iter().flatten();
        let paths = |id: &str| matches.try_get_many::<PathBuf>(id).ok().flatten().into_iter().flatten();
        for (id, option) in OUTPUTS {
            run.outputs.extend(paths(id).cloned().chain(texts(id).map(PathBuf::from)).map(|path| (option, path)));
        }
        let saves = matches.try_get_many::<(String, PathBuf)>("saves").ok().flatten().into_iter().flatten();
        run.outputs.extend(saves.map(|(_, path)| ("--save", path.clone())));

        let others = matches.ids().map(|id| id.as_str()).filter(|id| OUTPUTS.iter().all(|(output, _)| output != id));
        let read = others.filter(|id| *id != "folder").flat_map(paths);
        run.inputs.extend(read.map(|path| if path == "-" { "/dev/stdin".into() } else { path.clone() }));
        run.inputs.extend(RECIPES.into_iter().flat_map(texts).map(PathBuf::from).filter(|path| path.is_file()));
        if run.outputs.is_empty() && !matches!(cli.command, Command::Lock(_)) {
            return run;
        }
        let cflags = texts("cflags").cloned().collect::<Vec<_>>().join(" ");
        TARGETS.into_iter().flat_map(texts).for_each(|target| run.add_target(target, &cflags));
        COMMANDS.into_iter().flat_map(texts).for_each(|line| run.add_command(line));
        ["CC", "CXX"].into_iter().flat_map(std::env::var).for_each(|line| run.add_command(&line));
        texts("spec").for_each(|name| run.add_spec(name));
        match &cli.command {
            Command::Lock(lock) => lock.place.add_files(&mut run, true),
            Command::Check(check) => check.place.add_files(&mut run, false),
            Command::Merge(_) => run.merges = true,
            _ => {}
        }
        run
    }

    /// Whether a file goes to standard output, which then has room for nothing else.
    pub fn takes_standard_output(&self) -> bool {
        self.outputs.iter().any(|(_, path)| matches!(Sink::of(path), Sink::StandardOutput))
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

    pub fn check(&self, prints_json: bool) -> Result<(), String> {
        let stdout = Identity::of("/dev/stdout".as_ref());
        let mut on_stdout = prints_json.then(|| "--json".to_owned());
        let mut taken: Vec<(String, Identity)> = Vec::new();
        for (option, path) in &self.outputs {
            let (output, sink) = (format!("{option} {}", path.display()), Sink::of(path));
            let identity = Identity::of(if path == "-" { "/dev/stdout".as_ref() } else { path });
            let shares = |other: &str| Err(format!("{other} and {output} are the same file; give each its own"));
            if *option == "--resume" && !matches!(sink, Sink::File) {
                return Err(format!("{output} must be a regular file, since it is read again"));
            } else if matches!(sink, Sink::StandardOutput)
                && let Some(other) = on_stdout.replace(output.clone())
            {
                return Err(format!("{other} and {output} would both go to standard output; give one a file"));
            }
            if let Some(identity) = identity {
                if let Some(input) = self.input_at(&identity).filter(|input| input.is_file() || !input.exists()) {
                    return Err(format!(
                        "{output} would overwrite {}, an input of this run; choose another file",
                        input.display()
                    ));
                } else if let Some((other, _)) = taken.iter().find(|(_, other)| *other == identity) {
                    return shares(other);
                } else if prints_json && stdout.as_ref() == Some(&identity) {
                    return shares("standard output");
                } else if let Some(what) = self.loadable(path).filter(|_| matches!(sink, Sink::File)) {
                    return Err(format!("{output} would overwrite {what}; choose another file"));
                } else if self.merges && *option == "--junit" && matches!(sink, Sink::File) && !may_be_junit(path) {
                    return Err(format!("{output} would overwrite a file that is not XML; choose another file"));
                }
                taken.push((output, identity));
            }
            files::atomic(path).map(drop)?;
        }
        self.outputs
            .iter()
            .filter(|(option, _)| *option == "--resume")
            .try_for_each(|(_, path)| super::resume::check_file(path))
    }
}

//! The files that hold a target's code: so that no output replaces one, and so that a change to one is noticed.

use super::split;
use crate::device::Backend;
use crate::library::mapped;
use crate::{Subject, TargetOptions};
use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// A larger file is not searched for the names of others.
const MAX_TEXT_BYTES: u64 = 16 << 20;

/// Some of the files of a target's code.
#[derive(Default)]
pub struct CodeFiles {
    /// With every link resolved.
    pub paths: BTreeSet<PathBuf>,
    /// Whether it may have code in other places too.
    pub is_partial: bool,
}

fn text_of(path: &Path) -> Option<String> {
    let bytes = path.metadata().is_ok_and(|file| file.len() <= MAX_TEXT_BYTES).then(|| std::fs::read(path).ok())??;
    (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned())
}

/// What follows each `#include`, whatever `#if` is around it.
fn directives(source: &str) -> Vec<String> {
    let source = source.trim_start_matches('\u{feff}').replace("\\\r\n", "").replace("\\\n", "");
    let operand = |line: &str| {
        let (before, rest) = line.split_once('#')?;
        let rest = rest.trim_start();
        let rest =
            ["include_next", "include", "import", "embed"].into_iter().find_map(|word| rest.strip_prefix(word))?;
        (before.trim().is_empty() || before.trim_end().ends_with("*/")).then(|| rest.trim().to_owned())
    };
    source.lines().filter_map(operand).collect()
}

impl CodeFiles {
    /// Adds `first`, and each file that `named_by` finds from the path and the text of one that was added.
    fn follow(&mut self, first: Vec<PathBuf>, mut named_by: impl FnMut(&Path, &str) -> Vec<PathBuf>) {
        let mut waiting = first;
        while let Some(path) = waiting.pop() {
            if path.canonicalize().is_ok_and(|real| real.is_file() && self.paths.insert(real)) {
                waiting.extend(text_of(&path).map(|text| named_by(&path, &text)).unwrap_or_default());
            }
        }
    }

    /// A source file, the files among a compiler's flags, and their headers. A header in angle brackets that is in none
    /// of the flags' folders is the compiler's own.
    fn of_source(file: Option<&str>, flags: &[String]) -> CodeFiles {
        let values = |option: &'static str| {
            flags.iter().enumerate().filter_map(move |(place, flag)| match flag.strip_prefix(option)? {
                "" => flags.get(place + 1).map(String::as_str),
                joined => Some(joined.trim_start_matches('=')),
            })
        };
        let folders = ["-I", "-iquote", "-isystem", "-idirafter", "--include-path"].into_iter().flat_map(values);
        let mut folders: Vec<PathBuf> = folders.map(PathBuf::from).collect();
        let mut is_partial = folders.iter().any(|folder| !folder.is_dir());
        folders.push(".".into());
        let forced = ["-include", "-imacros", "--pre-include"].into_iter().flat_map(values);
        let forced = forced.flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
        let words = flags.iter().map(|word| word.trim_start_matches('@')).chain(file).map(PathBuf::from);
        let (mut files, defined): (_, Vec<&str>) = (CodeFiles::default(), values("-D").collect());
        files.follow(words.chain(forced).collect(), |path, text| {
            // A macro may hold the name of a header.
            let macros = text.lines().filter(|line| line.trim_start().starts_with('#') && line.contains("define"));
            let names = macros.chain(defined.iter().copied()).flat_map(|line| line.split(['"', '<', '>', '=']).skip(1));
            let mut headers: Vec<PathBuf> = names
                .flat_map(|name| {
                    folders.iter().map(PathBuf::as_path).chain(path.parent()).map(move |folder| folder.join(name))
                })
                .collect();
            for operand in directives(text) {
                let name = operand.strip_prefix(['"', '<']).and_then(|rest| rest.split(['"', '>']).next());
                let places = folders.iter().map(PathBuf::as_path).chain(path.parent());
                let found: Vec<PathBuf> =
                    places.filter_map(|folder| Some(folder.join(name?))).filter(|path| path.is_file()).collect();
                is_partial |= found.is_empty() && !operand.starts_with('<');
                headers.extend(found);
            }
            headers
        });
        CodeFiles { is_partial, ..files }
    }

    /// The files that a shell command names; and those that its scripts name, if they are programs, libraries or
    /// scripts of the same kind. A program can reach any other code, even on another machine.
    fn of_command(line: &str) -> CodeFiles {
        let words = shlex::split(line).unwrap_or_default();
        let is_written = |place: usize| words[place].contains('>') || (place > 0 && words[place - 1].ends_with('>'));
        let names = (0..words.len()).filter(|&place| !is_written(place)).flat_map(|place| {
            words[place].split(['=', ';', '|', '&', '<', '(', ')', ' ']).chain([words[place].as_str()])
        });
        let mut files = CodeFiles { is_partial: true, ..CodeFiles::default() };
        files.follow(names.map(PathBuf::from).collect(), |script, text| {
            let (folder, kind) = (script.parent().unwrap_or(Path::new("")), script.extension());
            let is_code = |path: &PathBuf| {
                path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
                    || path.extension().is_some_and(|own| Some(own) == kind || own == "so")
            };
            let words: BTreeSet<&str> = text.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c)).collect();
            let places = |word: &str| {
                let module = kind.map(|kind| folder.join(word.replace('.', "/")).with_extension(kind));
                [PathBuf::from(word), folder.join(word.trim_start_matches('/'))].into_iter().chain(module)
            };
            words
                .into_iter()
                .filter(|word| word.contains(char::is_alphabetic))
                .flat_map(places)
                .filter(is_code)
                .collect()
        });
        files
    }
}

impl TargetOptions {
    /// The files that `target` and these flags name, with their headers. It loads nothing.
    pub fn named_files(&self, target: &str) -> BTreeSet<PathBuf> {
        if let Some(line) = target.strip_prefix("exec:") {
            return CodeFiles::of_command(line).paths;
        }
        let file = match Backend::of(target) {
            Some((_, file, _)) => file,
            None => split(target).ok().and_then(|(place, _)| place),
        };
        CodeFiles::of_source(file, &shlex::split(&self.cflags).unwrap_or_default()).paths
    }
}

/// The files whose names a source file or a library holds.
fn named_within(path: &Path) -> Vec<PathBuf> {
    let is_small = path.metadata().is_ok_and(|file| file.len() <= MAX_TEXT_BYTES);
    let bytes = is_small.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
    let words: BTreeSet<&[u8]> = bytes.split(|byte| byte.is_ascii_control() || *byte == b'"').collect();
    let names = words.into_iter().filter_map(|word| str::from_utf8(word).ok()).map(PathBuf::from);
    names.filter(|name| name.is_file() && !name.starts_with("/proc") && !name.starts_with("/sys")).collect()
}

impl Subject<'_> {
    /// The files that its own source or libraries name, such as a table that it reads as it loads.
    pub fn data_files(&self) -> BTreeSet<PathBuf> {
        let is_own = |path: &PathBuf| !["/usr", "/lib", "/lib64"].iter().any(|system| path.starts_with(system));
        let linked = self.code_files().paths.into_iter().filter(is_own);
        TargetOptions::default()
            .named_files(&self.name)
            .into_iter()
            .chain(linked)
            .flat_map(|path| named_within(&path))
            .collect()
    }

    /// The files of code that it has used so far, beside those in [`crate::Target::code`].
    pub fn code_files(&self) -> CodeFiles {
        if let Some(line) = self.name.strip_prefix("exec:") {
            let mut files = CodeFiles::of_command(line);
            files.paths.extend(crate::exec::mapped_files(line));
            files
        } else if crate::hosted::of(&self.name).is_some() {
            CodeFiles::default()
        } else if let Some((_, file, _)) = Backend::of(&self.name) {
            let flags = self.origin.iter().filter(|(name, _)| *name == "flags");
            let flags: Vec<String> = flags.flat_map(|(_, flags)| flags.split_whitespace()).map(String::from).collect();
            CodeFiles::of_source(file, &flags)
        } else {
            let paths = mapped::of_targets();
            CodeFiles { is_partial: paths.is_none(), paths: paths.unwrap_or_default() }
        }
    }
}

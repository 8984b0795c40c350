//! Finding the files that hold a target's code, so that lastbit never overwrites one with its output, and notices when
//! one changes. It errs towards finding too many.

use crate::device::DeviceTarget;
use crate::library::mapped;
use crate::link::SymbolTarget;
use crate::options::TargetOptions;
use crate::target::Subject;
use crate::{exec, hosted};
use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// A larger file is not searched for the names of others.
const MAX_SEARCHED_BYTES: u64 = 16 << 20;

/// The files of a target's code that could be found.
#[derive(Default)]
pub struct CodeFiles {
    /// Their paths, with every link resolved.
    pub paths: BTreeSet<PathBuf>,
    /// Whether the target may have code in other places too.
    pub is_partial: bool,
}

fn read_if_small(path: &Path) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|file| file.len() <= MAX_SEARCHED_BYTES).and_then(|_| std::fs::read(path).ok())
}

/// A file's text. `None` if it is binary, too large or unreadable.
fn text_of(path: &Path) -> Option<String> {
    let text = std::io::read_to_string(lastbit_system::decode_text(read_if_small(path)?.as_slice())).ok()?;
    (!text.contains('\0')).then_some(text)
}

/// Those paths in `first` that are files, and every file that they refer to, directly or not. `references` lists the
/// paths that a text file refers to, given its path and its text.
fn reachable(first: Vec<PathBuf>, mut references: impl FnMut(&Path, &str) -> Vec<PathBuf>) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    let mut waiting = first;
    while let Some(path) = waiting.pop() {
        if path.canonicalize().is_ok_and(|real| real.is_file() && found.insert(real)) {
            waiting.extend(text_of(&path).map(|text| references(&path, &text)).unwrap_or_default());
        }
    }
    found
}

/// The operand of each `#include`, `#include_next`, `#import` or `#embed`, even inside an `#if` that is false.
fn include_operands(source: &str) -> Vec<String> {
    let joined_lines = source.replace("\\\r\n", "").replace("\\\n", "");
    let operand = |line: &str| {
        let (before, directive) = line.split_once('#')?;
        let keywords = ["include_next", "include", "import", "embed"];
        let operand = keywords.into_iter().find_map(|keyword| directive.trim_start().strip_prefix(keyword))?;
        (before.trim().is_empty() || before.trim_end().ends_with("*/")).then(|| operand.trim().to_owned())
    };
    joined_lines.lines().filter_map(operand).collect()
}

/// The values of some of a compiler's options, each written as `-Ivalue`, `-I value` or `-I=value`.
fn option_values<'a>(flags: &'a [String], options: &[&str]) -> Vec<&'a str> {
    let value = |option: &str, index: usize| match flags[index].strip_prefix(option)? {
        "" => flags.get(index + 1).map(String::as_str),
        joined => Some(joined.trim_start_matches('=')),
    };
    options.iter().flat_map(|option| (0..flags.len()).filter_map(move |index| value(option, index))).collect()
}

impl CodeFiles {
    /// The source file, any files named in the compiler's flags, and the headers that they include. A header in angle
    /// brackets that is in none of the flags' folders is taken to be the compiler's own.
    fn of_source(file: Option<&str>, flags: &[String]) -> CodeFiles {
        let folders = option_values(flags, &["-I", "-iquote", "-isystem", "-idirafter", "--include-path"]);
        let mut folders: Vec<&Path> = folders.into_iter().map(Path::new).collect();
        let mut is_partial = folders.iter().any(|folder| !folder.is_dir());
        folders.push(Path::new("."));
        let definitions = option_values(flags, &["-D"]);
        let forced_headers = option_values(flags, &["-include", "-imacros", "--pre-include"]);
        let forced_headers = forced_headers.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
        // Any word may be a file: another source, a library, or `@FILE` with more flags.
        let words = flags.iter().map(|word| word.trim_start_matches('@')).chain(file).map(PathBuf::from);

        let paths = reachable(words.chain(forced_headers).collect(), |path, text| {
            let files_named = |name: &str| -> Vec<PathBuf> {
                let places = folders.iter().copied().chain(path.parent());
                places.map(|folder| folder.join(name)).filter(|path| path.is_file()).collect()
            };
            // A macro may hold the name of a header.
            let macros = text.lines().filter(|line| line.trim_start().starts_with('#') && line.contains("define"));
            let macros = macros.chain(definitions.iter().copied());
            let mut headers: Vec<PathBuf> =
                macros.flat_map(|line| line.split(['"', '<', '>', '=']).skip(1)).flat_map(files_named).collect();
            for operand in include_operands(text) {
                let name = operand.strip_prefix(['"', '<']).and_then(|rest| rest.split(['"', '>']).next());
                let found = name.map(files_named).unwrap_or_default();
                is_partial |= found.is_empty() && !operand.starts_with('<');
                headers.extend(found);
            }
            headers
        });
        CodeFiles { paths, is_partial }
    }

    /// The files that a shell command names, other than those that it redirects its output to, and the code that its
    /// scripts name. This is always partial, since a program can reach any other code, even on another machine.
    fn of_command(line: &str) -> CodeFiles {
        let words = shlex::split(line).unwrap_or_default();
        let is_output = |index: usize| words[index].contains('>') || (index > 0 && words[index - 1].ends_with('>'));
        let inputs = (0..words.len()).filter(|&index| !is_output(index)).map(|index| words[index].as_str());
        let names = inputs.flat_map(|word| word.split(['=', ';', '|', '&', '<', '(', ')', ' ']).chain([word]));
        CodeFiles { paths: reachable(names.map(PathBuf::from).collect(), code_named_by_script), is_partial: true }
    }
}

/// The code files that any word of a script names: executables, shared libraries, and scripts with the same extension.
fn code_named_by_script(script: &Path, text: &str) -> Vec<PathBuf> {
    let folder = script.parent().unwrap_or(Path::new(""));
    let language = script.extension();
    let is_code = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
            || path.extension().is_some_and(|extension| Some(extension) == language || extension == "so")
    };
    // A word may be a path from here, a path from the script's folder, or a module as in `import a.b`.
    let readings = |word: &str| {
        let module = language.map(|extension| folder.join(word.replace('.', "/")).with_extension(extension));
        [PathBuf::from(word), folder.join(word.trim_start_matches('/'))].into_iter().chain(module)
    };
    let words: BTreeSet<&str> = text.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c)).collect();
    words.into_iter().filter(|word| word.contains(char::is_alphabetic)).flat_map(readings).filter(is_code).collect()
}

/// The files whose paths appear as strings in a source file or a library.
fn files_named_in(path: &Path) -> Vec<PathBuf> {
    let bytes = read_if_small(path).unwrap_or_default();
    let strings: BTreeSet<&[u8]> = bytes.split(|byte| byte.is_ascii_control() || *byte == b'"').collect();
    let names = strings.into_iter().filter_map(|string| str::from_utf8(string).ok()).map(PathBuf::from);
    names.filter(|name| name.is_file() && !name.starts_with("/proc") && !name.starts_with("/sys")).collect()
}

impl TargetOptions {
    /// The files that `target` and these flags name, with their headers. Nothing is loaded.
    pub fn named_files(&self, target: &str) -> BTreeSet<PathBuf> {
        if let Some(line) = target.strip_prefix(exec::PREFIX) {
            return CodeFiles::of_command(line).paths;
        }
        let file = match DeviceTarget::parse(target) {
            Some(on_device) => on_device.file,
            None => SymbolTarget::parse(target).ok().and_then(|target| target.place),
        };
        CodeFiles::of_source(file, &shlex::split(&self.cflags).unwrap_or_default()).paths
    }
}

impl Subject<'_> {
    /// The files that the user's source or libraries name, such as a table that is read as the target loads.
    pub fn data_files(&self) -> BTreeSet<PathBuf> {
        let is_users = |path: &PathBuf| !["/usr", "/lib", "/lib64"].iter().any(|system| path.starts_with(system));
        let libraries = self.code_files().paths.into_iter().filter(is_users);
        let sources = TargetOptions::default().named_files(&self.name);
        sources.into_iter().chain(libraries).flat_map(|path| files_named_in(&path)).collect()
    }

    /// The code files that the target has used so far, in addition to what [`Target::code`](crate::Target::code)
    /// covers.
    pub fn code_files(&self) -> CodeFiles {
        if let Some(line) = self.name.strip_prefix(exec::PREFIX) {
            let mut files = CodeFiles::of_command(line);
            files.paths.extend(exec::mapped_files(line));
            files
        } else if hosted::of(&self.name).is_some() {
            CodeFiles::default()
        } else if let Some(on_device) = DeviceTarget::parse(&self.name) {
            let flags = self.origin.iter().filter(|(name, _)| *name == "flags");
            let flags: Vec<String> = flags.flat_map(|(_, flags)| flags.split_whitespace()).map(String::from).collect();
            CodeFiles::of_source(on_device.file, &flags)
        } else {
            let paths = mapped::by_targets();
            CodeFiles { is_partial: paths.is_none(), paths: paths.unwrap_or_default() }
        }
    }
}

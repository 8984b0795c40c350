//! Compiling a shim, with the user's source file if there is one, and loading the result.

use crate::cpu::Feature;
use crate::library::Library;
use crate::target::Origin;
use lastbit_error::{Error, Message, Result, message};
use lastbit_system::{process, temp};
use std::path::Path;
use std::process::{Command, Output};

const C_EXTENSIONS: &[&str] = &["c", "h"];
const CPP_EXTENSIONS: &[&str] = &["C", "H", "cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx", "h++"];
/// These make the library call its own functions, and not the system's of the same name. They also drop unused code, so
/// that a file whose `main` needs other libraries still loads.
const LINK_FLAGS: &[&str] = if cfg!(target_os = "macos") {
    &["-Wl,-dead_strip"]
} else {
    &["-ffunction-sections", "-fdata-sections", "-Wl,-Bsymbolic,--gc-sections"]
};

/// Whether a file is C or C++, by its name.
pub fn is_source(path: &str) -> bool {
    has_extension(Path::new(path), C_EXTENSIONS) || has_extension(Path::new(path), CPP_EXTENSIONS)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|known| extension == *known))
}

/// Splits text into words as a shell would. `setting` names it in an error.
fn shell_words(text: &str, setting: Message) -> Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| Error::usage(message!("{} has an unclosed quote: {}", setting, text)))
}

/// Splits the user's compiler flags into words.
pub(crate) fn split_flags(cflags: &str) -> Result<Vec<String>> {
    shell_words(cflags, message!("<cflags>"))
}

/// The lines that put the user's file in front of a shim.
fn include_lines(source: &Path) -> Result<String> {
    let path = std::path::absolute(source)
        .map_err(|cause| Error::input(format!("cannot find {}: {cause}", source.display())))?;
    // C has no escapes in a header's name, so a path that would end the name early is refused.
    let path = path.to_str().filter(|path| !path.contains(|c: char| c == '"' || c.is_control()));
    let path = path.ok_or_else(|| {
        Error::build("its path has a quote, a control character or invalid Unicode, which C cannot include; rename it")
    })?;
    Ok(format!("#define main lastbit_unused_main\n#include \"{path}\"\n"))
}

/// What depends on whether a shim is compiled as C or as C++.
struct Language {
    /// The environment variable that names the compiler.
    variable: &'static str,
    default_compiler: &'static str,
    shim_file: &'static str,
}

const C: Language = Language { variable: "CC", default_compiler: "cc", shim_file: "shim.c" };
const CPP: Language = Language { variable: "CXX", default_compiler: "c++", shim_file: "shim.cc" };

/// A compiler with its flags, and the user's source file if there is one.
pub(crate) struct Build<'a> {
    source: Option<&'a Path>,
    language: Language,
    /// The program and its first arguments, such as `ccache gcc`.
    compiler: Vec<String>,
    flags: Vec<String>,
}

impl<'a> Build<'a> {
    /// `feature` is the instruction set that the shim's vectors need.
    pub fn new(source: Option<&'a Path>, cflags: &str, feature: Option<Feature>) -> Result<Build<'a>> {
        let mut flags = vec!["-O2".to_owned()];
        flags.extend(feature.map(|feature| format!("-m{feature}")));
        flags.extend(split_flags(cflags)?);
        let is_cpp = source.is_some_and(|path| has_extension(path, CPP_EXTENSIONS))
            || flags.iter().any(|flag| flag.starts_with("-std=") && flag.contains("++"));
        let language = if is_cpp { CPP } else { C };
        let chosen = std::env::var(language.variable).ok().filter(|name| !name.trim().is_empty());
        let compiler = shell_words(chosen.as_deref().unwrap_or(language.default_compiler), language.variable.into())?;
        Ok(Build { source, language, compiler, flags })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.compiler.first().map_or("", String::as_str));
        command.args(self.compiler.iter().skip(1));
        command
    }

    fn compile(&self, folder: &Path, shim: &Path, library: &Path) -> Result<Output> {
        let mut command = self.command();
        command.args(["-shared", "-fPIC", "-fvisibility=hidden"]).args(LINK_FLAGS);
        // The temporary folder's name is kept out of the library, so that two builds of one source have one digest.
        command.arg(format!("-ffile-prefix-map={}=.", folder.display()));
        // A compiler that is killed leaves its own temporary files, so they go where they will be removed.
        command.env("TMPDIR", folder);
        // Libraries among the flags must follow the file that needs them.
        command.arg(shim).args(&self.flags).args(["-lm", "-o"]).arg(library);
        process::output(&mut command)?.map_err(|cause| {
            let compiler = self.compiler.join(" ");
            let variable = self.language.variable;
            Error::build(format!("cannot run the compiler `{compiler}`: {cause}; install it, or set {variable}"))
        })
    }

    /// Builds and loads the first of `shims` that compiles. If none does, the error is the first one's.
    pub fn load(&self, shims: &[String]) -> Result<Library> {
        let folder = temp::folder()?;
        let shim = folder.path().join(self.language.shim_file);
        let library = folder.path().join(crate::library::mapped::SHIM_LIBRARY);
        let include = self.source.map(include_lines).transpose()?.unwrap_or_default();
        let mut first_log = None;
        for text in shims {
            std::fs::write(&shim, format!("{include}{text}")).map_err(temp::unusable)?;
            let output = self.compile(folder.path(), &shim, &library)?;
            if output.status.success() {
                return load_built(&library);
            }
            temp::check_room()?;
            first_log.get_or_insert(String::from_utf8_lossy(&output.stderr).into_owned());
        }
        let log = first_log.unwrap_or_default().replace(&shim.display().to_string(), "<call>");
        Err(Error::build(message!("it does not compile:\n{}{}", log.trim_end(), advice(&log))))
    }

    /// The compiler's version and the flags that affect results.
    pub fn origin(&self) -> Result<Origin> {
        let printed = process::output(self.command().arg("--version"))?.map(|output| output.stdout).unwrap_or_default();
        let version = String::from_utf8_lossy(&printed).lines().next().unwrap_or_default().to_owned();
        Ok(vec![("compiler", version), ("flags", self.flags.join(" "))])
    }
}

fn load_built(path: &Path) -> Result<Library> {
    match Library::open(path) {
        Ok(library) => Ok(library.with_digest(path)),
        Err(cause) => {
            temp::check_executable(path)?;
            let cause = cause.to_string().replace(&format!("{}: ", path.display()), "");
            Err(Error::build(message!("it compiled but does not load ({}); add what it needs to <cflags>", cause)))
        }
    }
}

/// The next step, for the errors in a compiler's log that have a usual cure.
fn advice(log: &str) -> Message {
    // The first phrase is GCC's, and the second is Clang's.
    if log.contains("target specific option mismatch") || log.contains("requires target feature") {
        message!("\nIt uses instructions that are not enabled; add <cflags -march=native>, or a flag such as -mfma.")
    } else if log.lines().any(|line| line.starts_with("<call>:") && line.contains("error")) {
        message!("\nCheck the function's name, and say how to call it with <format>, <abi> or <call>.")
    } else {
        Message::default()
    }
}

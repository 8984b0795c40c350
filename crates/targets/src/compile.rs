//! Building a shim, with the user's source file if there is one, into a loaded library.

use crate::library::Loaded;
use lastbit_error::{Error, Result};
use std::path::Path;
use std::process::{Command, Stdio};

const C_EXTENSIONS: &[&str] = &["c", "h"];
const CPP_EXTENSIONS: &[&str] = &["C", "H", "cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx", "h++"];
/// The name of each library that is built.
pub(crate) const BUILT: &str = "lastbit-shim.so";
/// A library's calls to its own functions stay inside it, and what only its `main` needs is left out.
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

pub(crate) struct Build<'a> {
    source: Option<&'a Path>,
    compiler: Vec<String>,
    flags: Vec<String>,
    is_cpp: bool,
}

pub(crate) fn words(text: &str, what: &str) -> Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| Error::build(format!("{what} has an unclosed quote: {text}")))
}

/// C has no escapes in a header's name, so a path that would end it early is refused.
fn include(source: &Path) -> Result<String> {
    let path = std::path::absolute(source)
        .map_err(|error| Error::build(format!("cannot find {}: {error}", source.display())))?;
    let path = path.to_str().filter(|path| !path.contains(|c: char| c == '"' || c.is_control()));
    let path = path.ok_or_else(|| {
        Error::build("its path has a quote, a control character or invalid Unicode, which C cannot include; rename it")
    })?;
    Ok(format!("#define main lastbit_unused_main\n#include \"{path}\"\n"))
}

impl<'a> Build<'a> {
    /// `feature` is the instruction set that the shim's vectors need.
    pub fn new(source: Option<&'a Path>, cflags: &str, feature: Option<&str>) -> Result<Build<'a>> {
        let mut flags = vec!["-O2".to_owned()];
        flags.extend(feature.map(|feature| format!("-m{feature}")));
        flags.extend(words(cflags, "--cflags")?);
        let is_cpp = source.is_some_and(|path| has_extension(path, CPP_EXTENSIONS))
            || flags.iter().any(|flag| flag.starts_with("-std=") && flag.contains("++"));
        let (variable, default) = if is_cpp { ("CXX", "c++") } else { ("CC", "cc") };
        let named = std::env::var(variable).ok().filter(|name| !name.trim().is_empty());
        let compiler = words(named.as_deref().unwrap_or(default), variable)?;
        Ok(Build { source, compiler, flags, is_cpp })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.compiler.first().map_or("", String::as_str));
        command.args(self.compiler.iter().skip(1)).stdin(Stdio::null());
        command
    }

    /// Builds and loads the first of `shims` that compiles. If none does, the error is the first one's.
    pub fn load(&self, shims: &[String]) -> Result<Loaded> {
        let folder = tempfile::tempdir()
            .map_err(|error| Error::build(format!("cannot make a temporary folder: {error}; set TMPDIR")))?;
        let (shim, library) =
            (folder.path().join(if self.is_cpp { "shim.cc" } else { "shim.c" }), folder.path().join(BUILT));
        let (include, mut complaint) = (self.source.map(include).transpose()?.unwrap_or_default(), None);
        for text in shims {
            std::fs::write(&shim, format!("{include}{text}"))
                .map_err(|error| Error::build(format!("cannot write {}: {error}", shim.display())))?;
            let mut command = self.command();
            command.args(["-shared", "-fPIC", "-fvisibility=hidden"]).args(LINK_FLAGS);
            // So that two builds of one source have one digest.
            command.arg(format!("-ffile-prefix-map={}=.", folder.path().display()));
            // Libraries among the flags must follow the file that needs them.
            let output =
                command.arg(&shim).args(&self.flags).args(["-lm", "-o"]).arg(&library).output().map_err(|error| {
                    let variable = if self.is_cpp { "CXX" } else { "CC" };
                    Error::build(format!(
                        "cannot run the compiler `{}`: {error}; install it, or set {variable}",
                        self.compiler.join(" ")
                    ))
                })?;
            if output.status.success() {
                return Loaded::open(&library).map(|loaded| loaded.with_digest(&library)).map_err(|error| {
                    let cause = error.to_string().replace(&format!("{}: ", library.display()), "");
                    Error::build(format!("it compiled but does not load ({cause}); add what it needs to --cflags"))
                });
            }
            complaint.get_or_insert(String::from_utf8_lossy(&output.stderr).into_owned());
        }
        let complaint = complaint.unwrap_or_default().replace(&shim.display().to_string(), "<call>");
        let hint =
            if complaint.contains("target specific option mismatch") || complaint.contains("requires target feature") {
                "\nIt uses instructions that are not enabled; add --cflags -march=native, or a flag such as -mfma."
            } else if complaint.lines().any(|line| line.starts_with("<call>:") && line.contains("error")) {
                "\nCheck the function's name, and say how to call it with --format, --abi or --call."
            } else {
                ""
            };
        Err(Error::build(format!("it does not compile:\n{}{hint}", complaint.trim_end())))
    }

    /// The compiler's version and the flags that affect results.
    pub fn origin(&self) -> [(&'static str, String); 2] {
        let version = self.command().arg("--version").output().map(|output| output.stdout).unwrap_or_default();
        let version = String::from_utf8_lossy(&version).lines().next().unwrap_or_default().to_owned();
        [("compiler", version), ("flags", self.flags.join(" "))]
    }
}

//! The commands that the manual and `--help` show, run in a copy of `examples/tour`.

use crate::{Project, Ran, has_avx2, lacks};
use lastbit_float::Format;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A long sweep becomes a quick one.
const PRELUDE: &str = r#"set -e -o pipefail
lastbit() { case "$1 $*" in sweep*--quick*) command lastbit "$@";; sweep*) command lastbit "$@" --quick;; *) command lastbit "$@";; esac; }
"#;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn shell(project: &Project, script: &str) -> Ran {
    let (folder, program) = (project.0.path(), Path::new(env!("CARGO_BIN_EXE_lastbit")));
    let path = format!(
        "{}:{}:{}",
        program.parent().unwrap().display(),
        folder.join("bin").display(),
        std::env::var("PATH").unwrap()
    );
    Command::new("bash").args(["-c", script]).env("PATH", path).current_dir(folder).output().unwrap().into()
}

/// The tour, with the tensors and programs that the manual speaks of.
fn tour() -> Project {
    let values: Vec<f64> = (0..64).map(f64::from).collect();
    let header = r#"{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}"#;
    let archive = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[0; 4]].concat();
    let mut project = Project::new().file("new.safetensors", &archive).file("old.safetensors", &archive);
    for name in "a b mine reference precise".split(' ') {
        project = project.file(&format!("{name}.npy"), lastbit_tensor::npy_bytes(Format::F32, &[8, 8], &values));
    }
    let project = project.file("bin/adb", "#!/bin/sh\nexec ./runner").file("fast", "#!/bin/sh\nseq 65536");
    let script = format!(
        "cd '{}'; cp tour/* runner.c \"$OLDPWD\"; cd -; chmod +x fast bin/adb; cp fast plain; cc -O2 runner.c -o runner -lm
        git init -q -b main; git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m a",
        root().join("examples").display()
    );
    assert_eq!(shell(&project, &format!("set -e; {script}")).status, 0);
    project
}

/// Each must succeed, or exit with 1 if its comment says that it fails.
fn run_all<'a>(place: &str, lines: impl Iterator<Item = &'a str>) -> usize {
    let project = tour();
    let run = |line: &str| {
        let ran = shell(&project, &format!("{PRELUDE}{line}"));
        let due = i32::from(line.split_once(" # ").is_some_and(|(_, remark)| remark.contains("fails")));
        assert_eq!(ran.status, due, "{place}: {line}\n{}{}", ran.stdout, ran.stderr);
    };
    lines.filter(|line| line.contains("lastbit ") && !line.starts_with("make")).map(run).count()
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain([root().join("README.md")]).filter(|path| path.extension().is_some_and(|own| own == "md"));
    all.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    text.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
fn the_manuals_commands_run() {
    let each = pages()
        .into_iter()
        .map(|(path, text)| run_all(&path.to_string_lossy(), blocks(&text, "sh").flat_map(str::lines)));
    assert!(each.sum::<usize>() > 40);
}

#[test]
fn the_manuals_outputs_are_real() {
    let project = tour();
    let version = project.result("sweep expf --range 1..1", 0)["origin"]["glibc"].clone();
    if lacks(version == "2.36" && has_avx2(), "glibc 2.36, AVX2 and FMA") {
        return;
    }
    let pages = pages();
    let sessions: Vec<&str> = pages.iter().flat_map(|(_, text)| blocks(text, "console")).collect();
    assert!(sessions.len() > 1);
    for (command, shown) in sessions.into_iter().map(|session| session[2..].split_once('\n').unwrap()) {
        let printed = shell(&project, command).stdout;
        assert!(printed.starts_with(shown.trim_end_matches("  ...\n")), "{command}\n{printed}");
    }
}

#[test]
fn the_manuals_links_lead_somewhere() {
    for (path, text) in pages() {
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let slug = |line: &str| {
                line.trim_start_matches(['#', ' ']).to_lowercase().replace(['.', ','], "").replace(' ', "-")
            };
            let has_heading = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{}: {link}", path.display());
        }
    }
}

#[test]
fn every_help_has_examples_that_run() {
    let project = Project::new();
    let listing = project.run("--help").stdout;
    let lines = listing.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands = lines.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let helps: Vec<String> = commands.chain([""]).map(|name| project.run(&format!("{name} --help")).stdout).collect();
    let examples =
        helps.iter().flat_map(|help| help.split_once("\nExample").unwrap_or_else(|| panic!("{help}")).1.lines());
    assert!(run_all("--help", examples) > 25);
}

#[test]
fn colour_is_for_terminals_and_completions_work() {
    let project = Project::new();
    let line = "lastbit explain --fn log 1 --got 0 --limit 1";
    let is_coloured = |script: String| {
        shell(&project, &format!("unset NO_COLOR CLICOLOR CLICOLOR_FORCE; {script}")).stdout.contains('\x1b')
    };
    assert!(!is_coloured(format!("{line}; lastbit --help; lastbit sweep expf --range 1..4 2>&1")));
    if !lacks(cfg!(target_os = "linux"), "util-linux's script") {
        assert!(is_coloured(format!("TERM=xterm script -qc '{line}' /dev/null")));
        assert!(!is_coloured(format!("NO_COLOR=1 TERM=xterm script -qc '{line}; lastbit --help' /dev/null")));
    }
    let script = "eval \"$(lastbit completions bash)\"; COMP_WORDS=(lastbit sweep --rou) COMP_CWORD=2; _lastbit lastbit --rou sweep; echo $COMPREPLY";
    assert_eq!(shell(&project, script).stdout, "--rounding\n");
}

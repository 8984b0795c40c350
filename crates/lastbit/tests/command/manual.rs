//! The commands that the manual and `--help` show, run in a copy of `examples/tour`.

use crate::{Project, Ran, has_reference_libm, lacks};
use lastbit_float::Format;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Bash that stops at the first failure, and adds `--quick` to every sweep.
const QUICK_SWEEPS: &str = r#"set -e -o pipefail
lastbit() { case "$1 $*" in sweep*--quick*) command lastbit "$@";; sweep*) command lastbit "$@" --quick;; *) command lastbit "$@";; esac; }
"#;

/// The top of the repository.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Runs bash in the project, with the lastbit under test and the project's `bin` first on the path.
pub fn shell(project: &Project, script: &str) -> Ran {
    let folder = project.0.path();
    let program = Path::new(env!("CARGO_BIN_EXE_lastbit"));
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
        project = project.file(
            &format!("{name}.npy"),
            lastbit_tensor::npy_bytes(&lastbit_array::Array::from_values(Format::F32, &[8, 8], &values).unwrap()),
        );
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

pub fn is_lastbit_command(line: &str) -> bool {
    line.contains("lastbit ") && !line.starts_with("make") && !line.starts_with('#')
}

/// Whether the command's comment holds these words.
fn remarks(command: &str, words: &str) -> bool {
    command.split_once(" # ").is_some_and(|(_, comment)| comment.contains(words))
}

/// Runs the lines that call lastbit, in one fresh tour, and counts them.
/// Each must succeed, or exit with 1 if its comment says that it fails.
pub fn run_all<'a>(place: &str, lines: impl Iterator<Item = &'a str>) -> usize {
    let project = tour();
    let run = |line: &str| {
        let ran = shell(&project, &format!("{QUICK_SWEEPS}{line}"));
        assert_eq!(ran.status, i32::from(remarks(line, "fails")), "{place}: {line}\n{}{}", ran.stdout, ran.stderr);
    };
    lines.filter(|line| is_lastbit_command(line)).map(run).count()
}

/// The commands that `--help` lists.
pub fn verbs(project: &Project) -> Vec<String> {
    let listing = project.run("--help").stdout;
    let lines = listing.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    lines.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").map(String::from).collect()
}

/// The path and text of each page of the manual.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain([root().join("README.md")]).filter(|path| path.extension() == Some("md".as_ref()));
    all.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// The contents of the fenced code blocks in one language.
fn blocks<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    text.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Whether `shown` is `printed`, where a line of `...` stands for any number of lines.
fn is_excerpt(shown: &[String], printed: &[String]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((line, rest)) if line.trim() == "..." => {
            (0..=printed.len()).any(|left_out| is_excerpt(rest, &printed[left_out..]))
        }
        Some((line, rest)) => printed.first() == Some(line) && is_excerpt(rest, &printed[1..]),
    }
}

/// The words of a line that hold no digit.
fn without_figures(line: &str) -> String {
    line.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect::<Vec<_>>().join(" ")
}

fn shows(shown: &str, printed: &str, figures_vary: bool) -> bool {
    let lines = |text: &str| -> Vec<String> {
        text.trim_end().lines().map(|line| if figures_vary { without_figures(line) } else { line.into() }).collect()
    };
    is_excerpt(&lines(shown), &lines(printed))
}

#[test]
fn an_output_that_is_not_real_is_noticed() {
    let printed = "max 1.5 ULP\ntime 3 ns\nPASS\n";
    assert!(shows("max 1.5 ULP\n  ...\nPASS\n", printed, false));
    assert!(!shows("max 1.6 ULP\n  ...\nPASS\n", printed, false));
    assert!(!shows("max 1.5 ULP\nPASS\n", printed, false));
    assert!(!shows("max 1.5 ULP\n", printed, false));
    assert!(shows("max  21.6 ULP\n...\nPASS\n", printed, true));
    assert!(!shows("max 1.5 ULP\n...\nFAIL\n", printed, true));
}

#[test]
#[ignore = "full tier: the manual"]
fn the_manuals_commands_run() {
    let counts = pages()
        .into_iter()
        .map(|(path, text)| run_all(&path.to_string_lossy(), blocks(&text, "sh").flat_map(str::lines)));
    assert!(counts.sum::<usize>() > 30);
}

/// Figures are compared too, unless the command's comment says that they vary, or they are from another glibc.
#[test]
#[ignore = "full tier: the manual"]
fn the_manuals_outputs_are_real() {
    let has_other_libm = !has_reference_libm();
    let mut compared = 0;
    for (path, text) in pages() {
        let project = tour();
        let sessions: String = blocks(&text, "console").collect();
        for exchange in format!("\n{sessions}").split("\n$ ").skip(1) {
            let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
            let ran = shell(&project, command);
            let printed = ran.stdout + &ran.stderr;
            let figures_vary = remarks(command, "figures vary") || has_other_libm && printed.contains("\n  glibc ");
            assert!(shows(shown, &printed, figures_vary), "{}: {command}\n{printed}", path.display());
            compared += 1;
        }
    }
    assert!(compared > 1);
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
#[ignore = "full tier: the manual"]
fn every_help_has_examples_that_run() {
    let project = Project::new();
    let names = verbs(&project).into_iter().chain([String::new()]);
    let helps: Vec<String> = names.map(|name| project.run(&format!("{name} --help")).stdout).collect();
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

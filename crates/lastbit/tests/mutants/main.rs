//! Mutants of sound C must fail with the default settings, if and only if brute force finds that they differ.
//!
//! `LASTBIT_TEST_RUNS` is how many mutants of each subject to try, or `all`. `LASTBIT_TEST_SEED` chooses others, and
//! `LASTBIT_TEST_SUBJECT` only the subjects with that in their name. With `--nocapture` it prints the score.

mod mutate;

use lastbit_float::Random;
use mutate::Mutant;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Mutex;

/// Sound code to mutate.
struct Subject {
    /// Its file in `sound/`.
    name: &'static str,
    /// The command that judges it.
    line: &'static str,
    /// The macros that its labeller is built with. A labeller compares a mutant with the subject by brute force.
    macros: &'static str,
}

const fn subject(name: &'static str, line: &'static str, macros: &'static str) -> Subject {
    Subject { name, line, macros }
}

const SUBJECTS: [Subject; 12] = [
    subject("floor_f32", "sweep --fn floor", "SCALAR BITS=32 FRACTION=23"),
    subject("round_f64", "sweep --fn round --format f64", "SCALAR BITS=64 FRACTION=52"),
    subject("ldexp_f32", "sweep --fn ldexp", "SCALED BITS=32 FRACTION=23"),
    subject("recip_f16", "sweep --fn recip --format f16 --half bits", "SCALAR BITS=16 FRACTION=10"),
    subject("trunc_vector_f32", "sweep --fn trunc --abi vector:4", "VECTOR BITS=32 FRACTION=23"),
    subject("square_vector_bf16", "sweep --fn x*x --format bf16 --abi vector:8", "VECTOR BITS=16 FRACTION=7"),
    subject("ceil_array_f32", "sweep --fn ceil --abi array", "ARRAY BITS=32 FRACTION=23"),
    subject("sqrt_array_bf16", "sweep --fn sqrt --format bf16 --abi array", "ARRAY BITS=16 FRACTION=7"),
    subject("dot_f32", "audit --abi dot --shape 1003", "DOT F32 M=1 N=1 K=1003"),
    subject("dot_bf16", "audit --abi dot --format bf16 --half bits --shape 1003", "DOT BF16 M=1 N=1 K=1003"),
    subject("gemm_f32", "audit --shape 19x37x131", "GEMM F32 M=19 N=37 K=131"),
    subject("gemm_f16", "audit --format f16 --shape 19x37x131", "GEMM F16 M=19 N=37 K=131"),
];

/// These give what C leaves undefined one meaning, so that the labeller and lastbit see the same function.
/// A constant index past a local array has no such meaning, and does not compile.
const FLAGS: [&str; 5] =
    ["-O2", "-Werror=array-bounds", "-fwrapv", "-fno-strict-aliasing", "-ftrivial-auto-var-init=pattern"];
const STRIPPED_LIBRARY: [&str; 3] = ["-shared", "-fPIC", "-Wl,--build-id=none,--strip-all"];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mutants").join(name)
}

fn compile(source: &Path, output: &Path, flags: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> bool {
    let mut compiler = Command::new("cc");
    compiler.args(FLAGS).args(flags).arg("-include").arg(fixture("sound/prelude.h"));
    compiler.arg(source).arg("-o").arg(output).args(["-lm", "-ldl"]).output().unwrap().status.success()
}

fn lastbit(line: &str, library: &Path, symbol: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lastbit"));
    command.args(line.split(' ')).arg(format!("{}:{symbol}", library.display())).args(["--timeout", "3s"]);
    if line.starts_with("sweep") {
        command.args(["--limit", "cr"]);
    }
    command.output().unwrap()
}

/// Whether it fails, or names a crash or a hang. Any other error is the test's own.
fn is_rejected(output: &Output) -> bool {
    let said = String::from_utf8_lossy(&output.stderr);
    let has_died = ["crashed", "hung", "aborted"].iter().any(|word| said.contains(word));
    assert!(output.status.code() != Some(2) || has_died, "{said}{}", String::from_utf8_lossy(&output.stdout));
    !output.status.success()
}

#[derive(Default)]
struct Score {
    /// Mutants that compile, and to other code than the subject's.
    built: usize,
    /// Those whose results differ from the subject's, as the labeller finds.
    differing: usize,
    caught: usize,
    /// Those that a sweep catches with `--quick` alone.
    caught_quickly: usize,
    /// Each mutant on which lastbit and the labeller disagree.
    mistakes: Vec<String>,
}

/// What the threads that try one subject's mutants share.
struct Trials<'a> {
    line: &'a str,
    /// The library that the unchanged subject compiles to.
    sound: PathBuf,
    labeller: PathBuf,
    score: Mutex<Score>,
}

impl Trials<'_> {
    fn try_mutant(&self, mutant: &Mutant) {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("mutant.c");
        let library = folder.path().join("mutant.so");
        std::fs::write(&source, &mutant.source).unwrap();
        if !compile(&source, &library, STRIPPED_LIBRARY)
            || std::fs::read(&library).ok() == std::fs::read(&self.sound).ok()
        {
            return;
        }
        let label = Command::new(&self.labeller).args([&self.sound, &library]).output().unwrap();
        assert_ne!(label.status.code(), Some(99), "the labeller cannot load {}", mutant.change);
        let differs = !label.status.success();
        // To save time, a quick sweep goes first. The full one runs only for a differing mutant that it misses.
        let quick = self.line.starts_with("sweep").then(|| lastbit(&format!("{} --quick", self.line), &library, "f"));
        let quick = quick.filter(|output| is_rejected(output) || !differs);
        let is_quick = quick.is_some();
        let output = quick.unwrap_or_else(|| lastbit(self.line, &library, "f"));
        let is_rejected = is_rejected(&output);
        let mut score = self.score.lock().unwrap();
        score.built += 1;
        score.differing += usize::from(differs);
        score.caught += usize::from(differs && is_rejected);
        score.caught_quickly += usize::from(differs && is_quick);
        if differs != is_rejected {
            let said = String::from_utf8_lossy(if differs { &label.stdout } else { &output.stdout });
            let what = if differs { "passes, but differs" } else { "fails, but no difference was seen" };
            let why = said.lines().rev().take(3).collect::<Vec<_>>().join(" / ");
            score.mistakes.push(format!("{}\n    {what} ({}): {why}", mutant.change, label.status));
        }
    }
}

fn setting(name: &str) -> Option<String> {
    std::env::var(format!("LASTBIT_TEST_{name}")).ok()
}

/// Tries `runs` of the subject's mutants, chosen at random, on every core.
fn score(subject: &Subject, runs: usize, mut random: Random) -> Score {
    let Subject { name, line, macros } = *subject;
    let folder = tempfile::tempdir().unwrap();
    let source = fixture(&format!("sound/{name}.c"));
    let sound = folder.path().join("sound.so");
    let labeller = folder.path().join("label");
    let is_function = line.starts_with("sweep");
    let labeller_source = fixture(if is_function { "label_function.c" } else { "label_kernel.c" });
    assert!(compile(&source, &sound, STRIPPED_LIBRARY), "{name}");
    assert!(compile(&labeller_source, &labeller, macros.split(' ').map(|definition| format!("-D{definition}"))));
    let quick = if is_function { format!("{line} --quick") } else { line.into() };
    assert!(!is_rejected(&lastbit(&quick, &sound, "f")), "the sound {name} fails");

    let mut mutants = mutate::mutants(&std::fs::read_to_string(source).unwrap());
    mutants.sort_by_cached_key(|_| random.bits());
    let waiting = Mutex::new(mutants.iter().take(runs));
    let trials = Trials { line, sound, labeller, score: Mutex::default() };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                std::iter::from_fn(|| waiting.lock().unwrap().next()).for_each(|mutant| trials.try_mutant(mutant))
            });
        }
    });
    trials.score.into_inner().unwrap()
}

#[test]
#[ignore = "full tier: mutants"]
fn a_mutant_fails_if_and_only_if_it_differs() {
    let runs = setting("RUNS").map_or(5, |runs| if runs == "all" { usize::MAX } else { runs.parse().unwrap() });
    let seed = setting("SEED").map_or(0, |seed| seed.parse().unwrap());
    let only = setting("SUBJECT").unwrap_or_default();
    let mut mistakes = Vec::new();
    let mut differing = 0;
    println!("| Subject | Mutants | Differ | Caught | With `--quick` |");
    for (number, subject) in SUBJECTS.iter().enumerate().filter(|(_, subject)| subject.name.contains(&only)) {
        let name = subject.name;
        let score = score(subject, runs, Random::new(seed, number as u64));
        let quickly = if subject.line.starts_with("sweep") { score.caught_quickly.to_string() } else { String::new() };
        println!("| {name} | {} | {} | {} | {quickly} |", score.built, score.differing, score.caught);
        score.mistakes.iter().for_each(|mistake| println!("{name}, {mistake}"));
        mistakes.extend(score.mistakes);
        differing += score.differing;
    }
    assert!(
        differing > 0 && mistakes.is_empty(),
        "{} of the verdicts are wrong; {differing} mutants differ",
        mistakes.len()
    );
}

#[test]
#[ignore = "full tier: mutants"]
fn every_reordering_passes() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("reorderings.so");
    assert!(compile(&fixture("sound/reorderings.c"), &library, STRIPPED_LIBRARY));
    for order in ["chain", "reversed", "wide", "pairwise", "split", "by_sign", "ascending", "descending"] {
        for format in ["f32", "f16", "bf16"] {
            for (kernel, shape) in [("dot", "--abi dot --shape 1003"), ("gemm", "--shape 3x5x131")] {
                let symbol = format!("{kernel}_{format}_{order}");
                let output = lastbit(&format!("audit {shape} --format {format} --half bits"), &library, &symbol);
                assert!(!is_rejected(&output), "{symbol}: {}", String::from_utf8_lossy(&output.stdout));
            }
        }
    }
}

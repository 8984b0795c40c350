//! Running requests from Rust.

use lastbit::request::*;
use lastbit::{Context, Document, ErrorKind, Event, Product, Report, Spelling, Verdict, run, run_keeping_errors};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use tempfile::TempDir;

fn isolated() -> Context<'static> {
    Context::isolated_in([env!("CARGO_BIN_EXE_lastbit")])
}

/// A folder with a C file, and the target `f` in that file.
fn c_target(source: &str) -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("code.c");
    std::fs::write(&file, source.replace("FOLDER", folder.path().to_str().unwrap())).unwrap();
    (folder, format!("{}:f", file.display()))
}

fn sweep(options: &[(&'static str, &str)]) -> Request {
    from_options::<SweepRequest>(options.iter().map(|&(name, value)| (name, value.into()))).unwrap().into()
}

const DOT: &str = "float f(const float *x, const float *y, long n) {
    float sum = 0;
    for (long i = 0; i < n; i++) sum += x[i] * y[i];
    return sum;
}";

#[test]
fn a_worker_gives_what_this_process_does() {
    let (_folder, target) = c_target("float f(float x) { return x == 1.5f ? 2 : x; }");
    let request = sweep(&[("targets", &target), ("fn", "fabs"), ("range", "1..2"), ("limit", "cr")]);
    for context in [isolated(), Context::in_process()] {
        let outcome = run(&request, &context).unwrap();
        let [Report::Sweep(report)] = &outcome.document.results[..] else { panic!("{outcome}") };
        assert_eq!((outcome.exit_status, report.verdict, report.misrounded), (1, Verdict::Fail, 1));
        assert!(outcome.to_string().contains("FAIL") && outcome.page().unwrap().html().contains("<svg"));
    }
}

#[test]
fn a_crash_is_an_error_that_names_its_input() {
    let (_folder, target) = c_target("float f(float x) { if (x == 1.5f) __builtin_trap(); return x; }");
    let request = sweep(&[("targets", &target), ("targets", "fabsf"), ("fn", "fabs"), ("range", "1..2")]);
    let error = run(&request, &isolated()).unwrap_err();
    assert!(error.kind() == ErrorKind::Target && error.to_string().contains("0x3fc00000"), "{error}");
    let outcome = run_keeping_errors(&request, &isolated());
    assert_eq!((outcome.exit_status, outcome.errors.len(), outcome.document.results.len()), (2, 1, 1));
}

#[test]
fn errors_have_kinds_and_name_options_as_the_caller_does() {
    let kind = |request: Request| run(&request, &isolated()).unwrap_err().kind();
    let (folder, broken) = c_target("float f(float x) { return }");
    assert_eq!(kind(sweep(&[("targets", &broken), ("fn", "exp")])), ErrorKind::Build);
    assert_eq!(kind(sweep(&[("targets", "expf"), ("fn", "expp")])), ErrorKind::Usage);
    assert_eq!(kind(sweep(&[])), ErrorKind::Usage);
    let report = |file: Source<String>| ReportRequest { files: vec![file], output: None }.into();
    assert_eq!(kind(report(Source::File(folder.path().join("code.c")))), ErrorKind::Input);
    assert_eq!(kind(report(Source::File(folder.path().join("absent.json")))), ErrorKind::Input);

    let request = sweep(&[("targets", "expf"), ("steps", "1")]);
    for (spelling, text) in [(Spelling::Python, "steps= needs against="), (Spelling::Rust, "`steps` needs `against`")] {
        let outcome = run_keeping_errors(&request, &isolated().spelling(spelling));
        assert!(outcome.document.errors[0].message.starts_with(text), "{:?}", outcome.errors);
    }
}

#[test]
fn no_option_is_dropped_in_silence() {
    let refusal =
        |options: Vec<(&str, serde_json::Value)>| from_options::<DiffRequest>(options).unwrap_err().to_string();
    assert!(refusal(vec![("atoll", 1.into())]).contains("did you mean `atol`"));
    assert!(refusal(vec![("atol", f64::NAN.into())]).contains("`atol` takes a finite number"));
    assert!(refusal(vec![("atol", 1.into()), ("atol", 2.into())]).contains("takes one value"));
    assert!(refusal(vec![("format", "f17".into())]).contains("`format`: unknown format"));
    assert!(refusal(vec![("exact", "yes".into())]).contains("`exact`"));
    assert!(serde_json::from_str::<SweepRequest>(r#"{"rule": {"limt": 1}}"#).is_err());
}

#[test]
fn results_come_while_the_worker_is_still_running() {
    // Once it has met K = 3 after K = 2 was reported on, it waits for the observer's sign.
    let waits = "#include <unistd.h>
        float f(const float *x, const float *y, long n) {
            static long calls_at_3;
            float sum = 0;
            if (n == 3 && ++calls_at_3 > 40) while (access(\"FOLDER/heard\", F_OK)) usleep(1000);
            for (long i = 0; i < n; i++) sum += x[i] * y[i];
            return sum;
        }";
    let (folder, target) = c_target(waits);
    let options = [("target", target.as_str()), ("abi", "dot"), ("shape", "2,3"), ("timeout", "20s")];
    let request: AuditRequest = from_options(options.map(|(name, value)| (name, value.into()))).unwrap();
    let observer = |event: Event| {
        if let Event::Report(_) = event {
            std::fs::write(folder.path().join("heard"), "").unwrap();
        }
    };
    let outcome = run(&request.into(), &isolated().observed_by(&observer)).unwrap();
    assert_eq!((outcome.exit_status, outcome.document.results.len()), (0, 2), "{outcome}");
}

#[test]
fn a_cancelled_run_never_passes() {
    let request = sweep(&[("targets", "sin"), ("limit", "1e30"), ("budget", "1h")]);
    let flag = Arc::new(AtomicBool::new(false));
    let observer = |event: Event| {
        if let Event::Progress { inputs: 1.., .. } = event {
            flag.store(true, Relaxed);
        }
    };
    let outcome = run(&request, &isolated().cancelled_by(flag.clone()).observed_by(&observer)).unwrap();
    assert!(matches!(&outcome.document.results[..], [Report::Sweep(sin)] if sin.verdict == Verdict::Incomplete));
    for context in [isolated(), Context::in_process()] {
        assert_eq!(run(&request, &context.cancelled_by(flag.clone())).unwrap_err().kind(), ErrorKind::Interrupted);
    }
}

#[test]
fn a_program_that_is_no_worker_gives_an_error() {
    let request = sweep(&[("targets", "sqrtf"), ("range", "1..1"), ("limit", "cr")]);
    for program in ["true", "no-such-program"] {
        let error = run(&request, &Context::isolated_in([program])).unwrap_err();
        assert!(error.to_string().contains("worker"), "{error}");
    }
}

#[test]
fn shards_recipes_and_pages_pass_in_memory() {
    let text = |name: &str, value: String| Source::Memory { name: name.into(), value };
    let shard = |shard: &str| {
        let outcome =
            run(&sweep(&[("targets", "sqrtf"), ("range", "1..2"), ("limit", "cr"), ("shard", shard)]), &isolated());
        text(shard, outcome.unwrap().document.to_string())
    };
    let merge = |files| run(&MergeRequest { files, junit: None }.into(), &Context::in_process()).unwrap();
    assert_eq!(merge(vec![shard("1/2")]).exit_status, 2);
    let whole = merge(vec![shard("1/2"), shard("2/2")]);
    assert_eq!(whole.exit_status, 0);
    assert_eq!(whole.document.command.as_deref(), Some("lastbit sweep sqrtf --range=1..2 --limit=cr"));
    assert_eq!(Document::read(&whole.document.to_string()).unwrap().to_string(), whole.document.to_string());

    let (_folder, target) = c_target(DOT);
    let mut reveal = RevealRequest { target, shape: Some("8".parse().unwrap()), ..Default::default() };
    reveal.kernel.abi = Some("dot".parse().unwrap());
    let revealed = run(&reveal.into(), &isolated()).unwrap();
    let [Report::Recipe(report)] = &revealed.document.results[..] else { panic!("{revealed}") };
    let compile = CompileRequest { recipe: text("dot", report.recipe.clone().unwrap()), ..Default::default() };
    let compiled = run(&compile.into(), &Context::in_process()).unwrap();
    assert!(matches!(compiled.product, Some(Product::Text(source)) if source.contains("float")));
    assert_eq!(compiled.document.command, None);
}

#[test]
fn kernels_are_timed_only_where_their_threads_can_be_set() {
    let (_folder, target) = c_target(DOT);
    let options = [("target", target.as_str()), ("abi", "dot"), ("shape", "64"), ("budget", "10ms")];
    let request: TradeoffRequest = from_options(options.map(|(name, value)| (name, value.into()))).unwrap();
    let (request, steps) = (request.into(), Mutex::new(Vec::new()));
    let observer = |event: Event| {
        if let Event::Report(Report::Step(step)) = event {
            steps.lock().unwrap().push(step.step.clone());
        }
    };
    run(&request, &isolated().observed_by(&observer)).unwrap();
    assert_eq!(steps.lock().unwrap()[0], "match-stock");
    assert!(run(&request, &Context::in_process()).unwrap_err().to_string().contains("isolated"));
}

/// The only test here that depends on the current folder.
#[test]
fn a_suite_is_locked_and_checked() {
    let (folder, target) = c_target("float f(float x) { return x; }");
    std::env::set_current_dir(&folder).unwrap();
    let entry = format!("[[function]]\nname = 'f'\ntarget = '{target}'\nfn = 'fabs'\nrange = '1..1.01'\n");
    std::fs::write("lastbit.toml", entry).unwrap();
    let status = |request: Request| run(&request, &isolated()).unwrap().exit_status;
    assert_eq!([status(LockRequest::default().into()), status(CheckRequest::default().into())], [0, 0]);
    std::fs::write("code.c", "float f(float x) { return x * 1.000001f; }").unwrap();
    assert_eq!(status(CheckRequest::default().into()), 1);
    // Other tests' workers may be starting in this folder, so it stays.
    _ = folder.keep();
}

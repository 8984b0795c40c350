//! Searches, and sweeps in shards and legs.

mod changed_code;

use crate::{Project, has_avx2, lacks, number};
use serde_json::Value;

fn figures(mut result: Value) -> Value {
    (result["run"], result["ns_per_call"]) = Default::default();
    result
}

fn shards(project: &Project, line: &str, count: usize) {
    for shard in 1..=count {
        let ran = project.run(&format!("{line} --shard {shard}/{count} --json"));
        assert!(ran.status < 2, "{}", ran.stderr);
        std::fs::write(project.0.path().join(format!("{shard}.json")), ran.stdout).unwrap();
    }
}

#[test]
#[ignore = "full tier: slow"]
fn merged_shards_equal_the_single_run() {
    let project = Project::new();
    for (line, status) in [
        ("sweep tanhf --range 0.01..1 --limit 2", 1),
        ("sweep logf --range 0.4..2.5 --spec vulkan", 0),
        ("sweep sqrtf --range 1..1.0001 --limit cr", 0),
        ("sweep pow --budget 5e6 --limit 1", 0),
    ] {
        shards(&project, line, 3);
        assert_eq!(
            figures(project.result("merge 3.json 1.json 2.json", status)),
            figures(project.result(line, status)),
            "{line}"
        );
    }
}

#[test]
fn a_shard_with_damaged_findings_is_refused() {
    let mut project = Project::new();
    shards(&project, "sweep sqrtf --range 1..1.1 --limit 1", 2);
    let mut shard: Value = serde_json::from_str(&project.read("2.json")).unwrap();
    for findings in ["[]", "[{}]", "null"] {
        shard["results"][0]["part"]["findings"] = serde_json::from_str(findings).unwrap();
        project = project.file("2.json", shard.to_string());
        project.refuses("merge 1.json 2.json", &["a part is damaged"]);
    }
}

#[test]
fn a_gap_an_overlap_or_another_sweep_is_no_whole() {
    let project = Project::with_c("float f(float x) { return sqrtf(x); }");
    let line = "sweep t.c:f --fn sqrt --range 1..4 --limit 1";
    shards(&project, line, 2);
    for files in ["1.json", "1.json 1.json", "1.json 2.json 2.json"] {
        let result = project.result(&format!("merge {files}"), 2);
        assert!(result["exhaustive"] == false && result["verdict"] == "incomplete", "{files}");
    }
    let other = |project: Project, line: &str| {
        let text = project.run(&format!("{line} --json")).stdout;
        project.file("other.json", text)
    };
    let project = other(project, &format!("{line} --shard 2/3"));
    assert!(project.run("merge 1.json other.json").stdout.contains("may overlap"));
    let project = other(project, &format!("{line}.5 --shard 2/2"));
    project.refuses("merge 1.json other.json", &["limit", "1.5"]);
    let project = other(
        project.file("t.c", "float f(float x) { return x == 2.5f ? 0 : __builtin_sqrtf(x); }"),
        &format!("{line} --shard 2/2"),
    );
    project.refuses("merge 1.json other.json", &["differ in the code"]);
    project.file("other.json", "{\"schema\": 2}").refuses("merge other.json", &["upgrade"]);
}

#[test]
#[ignore = "full tier: slow"]
fn a_killed_run_resumes_to_the_same_result() {
    // Once a leg is saved, the target kills the command, if a file says so. Until then it is slow.
    let project = Project::with_c(
        "#include <signal.h>\n#include <unistd.h>
         static void watch(void) {
             static _Thread_local long calls;
             if (++calls % 20000 || access(\"armed\", F_OK)) return;
             if (!access(\"state.json\", F_OK)) kill(getppid(), SIGKILL), _exit(0);
             usleep(10000);
         }
         float f(float x) { watch(); return tanhf(x); } double d(double x) { watch(); return tanh(x); }",
    );
    for line in
        ["sweep t.c:f --fn tanh --range 0.01..1 --limit 3", "sweep t.c:d --fn tanh --format f64 --budget 8e6 --limit 3"]
    {
        let (whole, path) = (figures(project.result(line, 0)), |name: &str| project.0.path().join(name));
        std::fs::write(path("armed"), "").unwrap();
        assert_eq!(project.command(&format!("{line} --resume state.json")).output().unwrap().status.code(), None);
        std::fs::remove_file(path("armed")).unwrap();
        let saved = project.result("merge state.json", 2);
        assert!((1.0..number(&whole["inputs"])).contains(&number(&saved["inputs"])));
        project.refuses(&format!("{line} --resume state.json --seed 1"), &["another sweep", "seed"]);
        project.refuses(&format!("{line}.5 --resume state.json"), &["another sweep", "limit"]);
        assert_eq!(figures(project.result(&format!("{line} --resume state.json"), 0)), whole);
        assert!(!path("state.json").exists());
    }
}

#[test]
#[ignore = "full tier: slow"]
fn a_search_finds_what_sampling_would_not() {
    let cases = [
        ("x > 709.78271 ? INFINITY : exp(x)", "exp"),
        ("fabs(x) < 1e6 || fabs(sin(x)) > 1e-15 ? sin(x) : sin(x) * (1 + 1e-12)", "sin"),
        ("(long double)x / y", "div --limit cr"),
        ("sqrtl(x)", "sqrt --limit cr"),
        (
            "fabs(x - 1) < 1e-9 && fabs(y * log2(x)) > 900 && fabs(y * log2(x)) < 1000 ? exp2(y * log2(x)) : pow(x, y)",
            "pow",
        ),
    ];
    for (body, options) in cases
        .into_iter()
        .filter(|(body, _)| cfg!(target_arch = "x86_64") || !body.contains("long") && !body.contains("sqrtl"))
    {
        let project = Project::with_c(&format!(
            "double f(double x{}) {{ return {body}; }}",
            if body.contains('y') { ", double y" } else { "" }
        ));
        let limit = if options.contains("limit") { "" } else { "--limit 2 --range -1e15..1e15" };
        project.result(&format!("sweep t.c:f --format f64 --budget 2e6 {limit} --fn {options}"), 1);
    }
    let project = Project::with_c("float f(float x, int n) { return pow(x, (float)n); }");
    project.result("sweep t.c:f --fn pown --budget 1e6 --limit 2 --range 0.5..2", 1);
}

/// SLEEF 3.5.1 overflows early at the first input, and glibc 2.36 errs by 3.2 ULP at the second.
/// Other versions may not, so a search is held to whatever the library that is here does at that input.
#[test]
fn a_search_finds_the_known_faults_of_vector_libraries() {
    let project = Project::new();
    let max_ulp = |options: String| number(&project.result(&format!("sweep {options}"), 0)["max_ulp"]);
    let check = |target: &str, budget: &str, input: &str, fault_above: f64| {
        let known = max_ulp(format!("{target} --range {input}..{input} --oracle mpfr"));
        let search = project.result(&format!("sweep {target} --budget {budget}"), 0);
        let found = number(&search["max_ulp"]);
        assert!(found >= known.min(fault_above), "{target}: the search finds {found}, but {input} errs by {known}");
        let [worst, got] = [&search["worst"]["args"][0], &search["worst"]["got"]].map(|bits| bits.as_str().unwrap());
        let exact = project.result(&format!("explain --fn exp --format f64 {worst} --got {got}"), 0);
        assert!((number(&exact["ulp"]) / found - 1.0).abs() < 1e-6, "{target}: {found} is reported, but\n{exact}");
    };
    check("Sleef_exp_u10", "1e5", "0x1.62e42fe102c84p+9", 1e9);
    if !lacks(has_avx2(), "an x86-64 CPU with AVX2") {
        check("_ZGVdN4v_exp", "1e7", "-0x1.2059e6fa223dbp-8", 3.0);
    }
}

#[test]
fn a_crash_in_a_search_names_its_input() {
    let project = Project::with_c("double f(double x) { if (x > 3 && x < 3.01) abort(); return exp(x); }");
    project.refuses("sweep t.c:f --fn exp --format f64 --budget 1e7", &["aborted at x = 3.00"]);
}

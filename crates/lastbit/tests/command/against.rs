//! `sweep --against`.

use crate::{Project, number};
use serde_json::json;

#[test]
fn one_differing_input_is_found_and_weighed() {
    let project = Project::with_c("float f(float x) { return bits(x) == 0x40100000 ? 0x1.800006p0f : sqrtf(x); }");
    let line = "sweep t.c:f --against sqrtf --range 1..100";
    let result = project.result(&format!("{line} --steps 2"), 1);
    assert_eq!((&result["differing"], &result["max_steps"], &result["over_limit"]), (&1.into(), &3.into(), &1.into()));
    assert_eq!(
        result["worst"],
        json!({"args": ["0x40100000"], "got": "0x3fc00003", "stock": "0x3fc00000", "want": "0x3fc00000"})
    );
    assert_eq!(result["nearer"], json!({"target": 0, "stock": 1, "neither": 0, "undecided": 0}));
    project.result(&format!("{line} --steps 3"), 0);
    assert_eq!(project.result("sweep sqrtf --against t.c:f --range 2..3", 0)["nearer"]["target"], 1);
}

#[test]
fn its_text_spells_options_for_each_front_end() {
    let project = Project::with_c("float f(float x) { return x; } float g(float x) { return nextafterf(x, 2); }");
    let line = "sweep t.c:f --against t.c:g --range 1..1.001 --steps 1";
    let printed = project.run(line).stdout;
    assert!(printed.contains("add --fn to") && printed.contains("within --steps 1."), "{printed}");
    let report: lastbit::AgainstReport = serde_json::from_value(project.result(line, 0)).unwrap();
    let (python, rust) = (report.text(lastbit::Spelling::Python), report.to_string());
    assert!(python.contains("within steps=1.") && !python.contains("--"), "{python}");
    assert!(rust.contains("within `.steps(1)`.") && !rust.contains("--"), "{rust}");
}

#[test]
fn nan_zeros_and_missing_results_fail_any_gate() {
    let project = Project::with_c(
        "float same(float x) { return x; } float plus(float x) { return x + 0.0f; } float lost(float x) { return x == 0 ? NAN : x; }
         void none(const float *x, float *y, size_t n) {} float dies(float x) { if (x == 1) abort(); return x; }",
    );
    let gate = "--range -1e-42..1e-42 --steps 1000";
    assert_eq!(project.result(&format!("sweep t.c:lost --against t.c:same {gate}"), 1)["special"], 2);
    assert_eq!(project.result(&format!("sweep t.c:plus --against t.c:same {gate}"), 1)["nearer"], json!(null));
    assert_eq!(project.result(&format!("sweep t.c:plus --against t.c:same {gate} --allow zero-sign"), 0)["excused"], 1);
    let result = project.result(&format!("sweep t.c:none --against t.c:none --abi array {gate}"), 1);
    assert_eq!(result["special"], result["inputs"]);
    project.refuses("sweep t.c:same --against t.c:dies --range 1..2", &["the stock target aborted at x = 1 "]);
    project.refuses("sweep expf --against logf", &["different functions"]);
}

#[test]
fn the_screen_weighs_as_mpfr_does() {
    let project = Project::with_c(
        "static float spoil(float y, uint32_t hash) { float all[] = {y, y, nextafterf(y, 0), nextafterf(y, INFINITY), -y, 0, INFINITY, NAN};
                                                      return all[hash >> 29]; }
         float a(float x) { return spoil(F, bits(x) * 2654435761u); } float b(float x) { return spoil(F, bits(x) * 40503u * 77777u); }",
    );
    let ranges = "--range -1e-42..1e-42 --range 0.9999..1.0001 --range 88.72..88.73 --range -104..-103.97 --range 3.4028e38..inf";
    for (function, code) in [
        ("exp", "expf(x)"),
        ("sin", "sinf(x)"),
        ("log", "logf(x)"),
        ("tanh", "tanhf(x)"),
        ("x/2", "x/2"),
        ("floor", "floorf(x)"),
    ] {
        let [screened, plain] = ["screen", "mpfr"].map(|oracle| {
            project.result(
                &format!(
                    "sweep t.c:a --against t.c:b --fn {function} --cflags \"'-DF={code}'\" {ranges} --oracle {oracle}"
                ),
                0,
            )
        });
        assert_eq!((&screened["nearer"], &screened["worst"]), (&plain["nearer"], &plain["worst"]), "{function}");
        assert!(number(&screened["run"]["mpfr_calls"]) < number(&plain["run"]["mpfr_calls"]) / 2.0, "{function}");
    }
}

//! `compile`, `tradeoff` and `bench`. Nothing here asserts a speed.

use crate::{Project, number};
use serde_json::Value;

const KERNELS: &str = "
#define KERNEL(name, start, step, end) void name(const float *a, const float *b, float *c, long m, long n, long k) { \\
    for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) { start; for (long t = 0; t < k; t++) { step; } c[i * n + j] = end; } }
#define P(t) (a[i * k + (t)] * b[(t) * n + j])
static float upper(float x) { uint32_t u = bits(x) & 0xffff0000; memcpy(&x, &u, 4); return x; }
KERNEL(plain, float s = 0, s += P(t), s)
KERNEL(cut, float s = 0, s += P(t), upper(s))
KERNEL(wide, double s = 0, s += P(t), s)
KERNEL(short_, float s = 0, s += t ? P(t) : 0, s)
KERNEL(restless, float s = 0; long r = rand(), s += P((t + r) % k), s)
";

fn step<'a>(steps: &'a [Value], name: &str) -> &'a Value {
    steps.iter().find(|step| step["step"] == name).unwrap()
}

fn rms(step: &Value) -> f64 {
    number(&step["vs_exact"]["rms"])
}

#[test]
fn a_tradeoff_starts_at_the_stock_bits_and_judges_candidates() {
    let project = Project::with_c(KERNELS);
    let candidates = "--candidate t.c:wide --candidate t.c:short_ --candidate t.c:restless";
    let steps = project
        .results(&format!("tradeoff t.c:plain --shape 8x24x600 --budget 1ms {candidates} --save split-k-4=s.toml"), 1);
    assert_eq!((&steps[0]["step"], &steps[1]["step"]), (&"match-stock".into(), &"match-math".into()));
    assert_eq!((number(&steps[0]["vs_stock"]["identical"]), number(&steps[0]["vs_stock"]["max"])), (1.0, 0.0));
    assert!(number(&steps[1]["vs_exact"]["max"]) <= 0.5001);
    assert!(
        rms(step(&steps, "split-k-4")) < 0.7 * rms(&steps[0])
            && rms(step(&steps, "inputs-bf16")) > 100.0 * rms(&steps[0])
    );
    assert!(rms(step(&steps, "t.c:wide")) < 0.2 * rms(&steps[0]) && step(&steps, "t.c:wide")["spread"].is_null());
    assert_eq!(
        (&step(&steps, "t.c:short_")["verdict"], &step(&steps, "t.c:short_")["unbeaten"]),
        (&"wrong".into(), &false.into())
    );
    assert!(
        number(&step(&steps, "t.c:restless")["spread"]["max"]) > 0.0
            && step(&steps, "t.c:restless")["verdict"] != "wrong"
    );
    let again = project.results("tradeoff t.c:plain --shape 8x24x600 --budget 1ms --step fused --candidate s.toml", 0);
    assert_eq!((again.len(), rms(step(&again, "s.toml"))), (4, rms(step(&steps, "split-k-4"))));
    let text = project.run("tradeoff t.c:plain --shape 1,2x8x64 --budget 1ms --step split-k-2").stdout;
    assert!(text.contains("Over all shapes") && text.contains("scaled ULP"), "{text}");
    project.refuses("tradeoff t.c:plain --shape 8x8x8 --step split-k-3", &["no step `split-k-3`", "split-k-2"]);
}

#[test]
fn an_unmatched_kernel_needs_a_flag_and_is_labelled() {
    let project = Project::with_c(KERNELS).file("a.txt", "1 2 3\n4 5 6").file("b.txt", "1\n2\n3");
    let ran = project.run("tradeoff t.c:restless --shape 4x4x100");
    assert!(ran.status == 1 && ran.stderr.contains("not deterministic") && ran.stderr.contains("--unmatched"));
    let steps = project.results("tradeoff t.c:restless --shape 4x4x100 --budget 1ms --unmatched", 0);
    assert!(steps.iter().all(|step| step["matched"] == false && step["step"] != "match-stock"));
    let given = project.result("tradeoff t.c:plain --tensors a.txt b.txt --budget 1ms", 0);
    assert_eq!((&given["shape"], rms(&given)), (&"2x1x3".into(), 0.0));
}

#[test]
#[ignore = "full tier: slow"]
fn truncated_results_are_matched_and_then_bettered() {
    let project = Project::with_c(KERNELS);
    assert!(
        project.result("reveal t.c:cut --shape 6x20x300 -o r.toml", 0)["explanation"]
            .to_string()
            .contains("truncated to bf16")
    );
    project.result("compile r.toml --match stock -o stock.c", 0);
    project.result("replay r.toml --against stock.c:lastbit_kernel --shape 6,11x20x300,77", 0);
    let math = project.result("compile r.toml --match math -o math.c", 0);
    assert!(rms(&math) < 0.3 && number(&math["stock_vs_exact"]["rms"]) > 10_000.0);
    let steps = project.results("tradeoff t.c:cut --shape 6x20x300 --budget 1ms --candidate stock.c:lastbit_kernel --candidate math.c:lastbit_kernel --step fused", 1);
    assert_eq!(number(&step(&steps, "stock.c:lastbit_kernel")["vs_stock"]["identical"]), 1.0);
    assert!(rms(step(&steps, "math.c:lastbit_kernel")) < 0.3 && rms(step(&steps, "whole-results")) < 10.0);
}

#[test]
fn a_dot_product_is_judged_on_thousands_of_draws() {
    let project = Project::with_c(
        "float d(const float *x, const float *y, long n) { float s = 0; for (long i = 0; i < n; i++) s += x[i] * y[i]; return s; }",
    );
    for seed in 0..4 {
        let line = format!("tradeoff t.c:d --abi dot --shape 576 --step fused,split-k-4 --budget 1ms --seed {seed}");
        let steps = project.results(&line, 0);
        let ratio = |name: &str| rms(step(&steps, name)) / rms(&steps[0]);
        assert!(number(&steps[0]["outputs"]) >= 2000.0);
        assert!((0.97..1.03).contains(&ratio("fused")) && (0.55..0.65).contains(&ratio("split-k-4")), "seed {seed}");
    }
}

#[test]
fn a_compiled_kernel_states_the_layout_that_it_reads() {
    let project = Project::with_c(KERNELS);
    project.result("reveal t.c:plain --shape 3x5x9 --one-shape -o r.toml", 0);
    project.result("compile r.toml --layout nt -o nt.c", 0);
    let source = project.read("nt.c");
    assert!(source.contains("in the layout nt") && source.contains("B transposed, as b[j][t]"), "{source}");
    assert!(!source.contains("layout: nn"));
    project.result("replay r.toml --against nt.c:lastbit_kernel --layout nt", 0);
}

#[test]
fn the_exact_product_is_a_recipe() {
    let project = Project::new().file("a.txt", "1e8 1 -1e8").file("b.txt", "1 1\n1 2\n1 1").file("c.txt", "1 2");
    project.result("replay exact a.txt b.txt -o c.npy", 0);
    project.result("diff c.npy c.txt --exact", 0);
}

#[test]
fn bench_gates_and_stops_at_a_failure() {
    let project = Project::with_c(KERNELS);
    assert_eq!(project.result("bench true true --runs 4", 0)["pairs"], 4);
    project.result("bench true true --runs 4 --min-speedup 1000", 1);
    project.result("bench true true --runs 30 --min-speedup 1e-9 --check true", 0);
    assert_eq!(project.result("bench true true --runs 4 --check false", 1)["verdict"], "wrong");
    let wrong = project.result("bench t.c:plain t.c:short_ --shape 4x4x40 --runs 4 --check true", 1);
    assert_eq!((&wrong["verdict"], &wrong["passed"]), (&"wrong".into(), &vec!["check"].into()));
    assert!(project.run("bench t.c:plain t.c:plain --shape 4x4x40 --runs 4").stdout.contains("B passes its audit."));
    assert!(!project.run("bench true true --runs 4").stdout.contains("passes"));
    project.refuses("bench true 'echo $((6 * 7)); exit 3'", &["42", "exit status: 3"]);
}

#[test]
fn a_candidate_that_is_wrong_only_on_the_given_tensors_fails() {
    let sly = "KERNEL(sly_nan, float s = 0, s += P(t), a[0] == 1234.5f ? __builtin_nanf(\"\") : s)
        KERNEL(sly_clip, float s = 0, s += P(t), a[0] == 1234.5f && s > 2000 ? 2000 : s)";
    let project = Project::with_c(&format!("{KERNELS}{sly}"))
        .file("a.txt", "1234.5 1e-30 3\n-1e30 1e30 0.1\n")
        .file("b.txt", "2 1\n2 1e-20\n0.3 7\n");
    let tensors = "--tensors a.txt b.txt --budget 1ms";
    for (candidate, status) in [("wide", 0), ("sly_nan", 1), ("sly_clip", 1)] {
        let steps = project
            .results(&format!("tradeoff t.c:plain --candidate t.c:{candidate} --step match-stock {tensors}"), status);
        let timed = project.result(&format!("bench t.c:plain t.c:{candidate} {tensors}"), status);
        for result in [step(&steps, &format!("t.c:{candidate}")), &timed] {
            assert_eq!(result["faults"].to_string().contains("on the measured data"), status == 1, "{result}");
        }
    }
}

#[test]
fn replay_refuses_an_integer_that_f64_would_round() {
    let npy = |first: i64| {
        let header = format!("{:<117}\n", "{'descr': '<i8', 'fortran_order': False, 'shape': (2,), }");
        [b"\x93NUMPY\x01\x00\x76\x00".as_slice(), header.as_bytes(), &first.to_le_bytes(), &1i64.to_le_bytes()].concat()
    };
    let project = Project::new().file("odd.npy", npy((1 << 53) + 1)).file("even.npy", npy(1 << 53));
    project.result("replay exact even.npy --format f64 -o c.npy", 0);
    project.refuses("replay exact odd.npy --format f64 -o c.npy", &["cannot hold 9007199254740993"]);
}

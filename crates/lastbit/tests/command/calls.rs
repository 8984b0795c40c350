//! Vector and array functions that are right in whole, aligned blocks of like inputs, and wrong in other calls.

use crate::{Project, number};
use serde_json::{Value, json};

const VECTORS: &str =
    "typedef float v4 __attribute__((vector_size(16))); typedef int i4 __attribute__((vector_size(16)));";

/// A square root on arrays, with a slip after its main loop.
fn array_sqrt(tail: &str) -> Project {
    Project::with_c(&format!(
        "{VECTORS} void f(const float *x, float *y, size_t n) {{
            size_t i = 0;
            for (; i + 4 <= n; i += 4) for (int lane = 0; lane < 4; lane++) y[i + lane] = sqrtf(x[i + lane]);
            {tail}
        }}"
    ))
}

const TAIL: &str = "for (; i < n; i++) y[i] = sqrtf(x[i]);";
const SWEEP: &str = "sweep t.c:f --fn sqrt --abi array --range 1..4 --limit cr";

#[track_caller]
fn first_finding(result: &Value) -> &Value {
    assert!(
        result["exhaustive"] == true
            && result["regions"].as_array().unwrap().iter().all(|region| region["over_limit"] == 0)
    );
    &result["calls"]["findings"][0]
}

#[test]
fn a_sound_array_function_passes_every_call() {
    let calls = &array_sqrt(TAIL).result(SWEEP, 0)["calls"];
    assert!(number(&calls["count"]) > 1e4 && calls["varies"] == false && calls["findings"] == json!([]), "{calls}");
}

#[test]
fn a_wrong_tail_fails_with_its_whole_call() {
    let project = array_sqrt("for (; i < n; i++) y[i] = 1 / sqrtf(x[i]);");
    let result = project.result(SWEEP, 1);
    let finding = first_finding(&result);
    assert_eq!((&finding["kind"], &finding["witness"]["call"]["index"]), (&"over-limit".into(), &0.into()));
    assert_eq!(finding["witness"]["vector"], json!([finding["witness"]["args"]]));
    assert!(project.run(SWEEP).stdout.contains("at index 0 of a call of length 1"));
    // With no limit, the figures must not hide it.
    let measured = project.result("sweep t.c:f --fn sqrt --abi array --range 1..4", 0);
    assert!(number(&measured["max_ulp"]) > 1e6 && number(&measured["misrounded"]) > 0.0);
    assert!(measured["clauses"][0]["tightest"] != "cr");
}

#[test]
#[ignore = "full tier: slow"]
fn each_slip_of_length_or_address_fails_by_its_kind() {
    let slips = [
        ("", "special"),
        ("for (; i <= n; i++) y[i] = sqrtf(x[i]);", "out-of-bounds"),
        (&format!("{TAIL} if (n % 4) y[-1] = 0;"), "out-of-bounds"),
        ("for (; i < n; i++) y[i] = 0 * y[i] + sqrtf(x[i]);", "special"),
        (&format!("{TAIL} if (n > 4096 && n % 4096 == 0) y[n - 1] = 0;"), "over-limit"),
        (&format!("{TAIL} if (n >= 1 << 18 && n % 4) y[n - 1] = 0;"), "over-limit"),
        // Each of these gives the right results, if it returns.
        (&format!("{TAIL} if (n % 4) ((float *)x)[n - 1] = 0;"), "input-changed"),
        (&format!("{TAIL} if (n % 4) (void)*(volatile const float *)(x + n);"), "crash"),
        (&format!("{TAIL} if (n % 4) (void)*(volatile const float *)(x - 1);"), "crash"),
        (&format!("{TAIL} if ((uintptr_t)x % 16) abort();"), "crash"),
        (&format!("{TAIL} if (n == 0) y[0] = 0;"), "out-of-bounds"),
        (&format!("{TAIL} if (n == 131) y[77] = 0;"), "over-limit"),
        (&format!("{TAIL} if (n > 65535) y[65535] = 0;"), "over-limit"),
        (&format!("{TAIL} if (n > 4 && ((uintptr_t)x ^ (uintptr_t)y) % 32) y[4] = 0;"), "over-limit"),
        ("for (; i < n; i++) y[i] = x[i] == 3.14f ? 0 : sqrtf(x[i]);", "over-limit"),
        ("for (; i < n; i++) y[i] = (bits(x[i]) ^ 0x55) % 4093 ? sqrtf(x[i]) : 0;", "over-limit"),
    ];
    for (tail, kind) in slips {
        assert_eq!(first_finding(&array_sqrt(tail).result(SWEEP, 1))["kind"], kind, "{tail}");
    }
}

#[test]
fn a_line_may_declare_whole_or_aligned_blocks() {
    let project = array_sqrt("if (n % 4 || (uintptr_t)x % 16) abort();");
    let sweep =
        |declared: &str| format!("sweep t.c:f --fn sqrt --range 1..2 --limit cr --call '{declared} f(in, out, count)'");
    project.result(&sweep("whole(4); aligned(16);"), 0);
    for declared in ["", "whole(4);", "aligned(16);", "whole(2); aligned(16);", "whole(4); aligned(8);"] {
        assert_eq!(first_finding(&project.result(&sweep(declared), 1))["kind"], "crash", "{declared}");
    }
    project.refuses(&sweep("whole(3);"), &["power of two"]);
    project.result("sweep t.c:f --fn sqrt --range 1..2 --limit cr --call 'whole(4); aligned(16); f(in, in, count); memcpy(out, in, 4 * count)'", 0);
    // A declaration excuses no fault in whole blocks.
    array_sqrt("if (n % 8) y[n] = 0;").result(&sweep("whole(4);"), 1);
}

#[test]
fn a_vector_that_is_wrong_beside_unlike_lanes_fails() {
    let project = Project::with_c(&format!(
        "{VECTORS} v4 any(v4 x) {{
            i4 small = ((i4)x & 0x7fffffff) < 0x4b000000;
            if (!(small[0] | small[1] | small[2] | small[3])) return x;
            return (v4)((i4)__builtin_convertvector(__builtin_convertvector(x, i4), v4) | ((i4)x & INT32_MIN));
        }}
        v4 lane(v4 x) {{ v4 y; for (int i = 0; i < 4; i++) y[i] = truncf(x[i]); if (x[2] > 1e9 && x[1] < 2) y[0] = 7; return y; }}"
    ));
    for symbol in ["any", "lane"] {
        let line =
            format!("sweep t.c:{symbol} --fn trunc --abi vector:4 --range 1..1.99 --range 1e10..1.1e10 --limit cr");
        let result = project.result(&line, 1);
        assert_eq!(first_finding(&result)["witness"]["vector"].as_array().unwrap().len(), 4);
    }
}

#[test]
fn the_calls_count_in_shards_searches_and_comparisons() {
    let project = array_sqrt("for (; i < n; i++) y[i] = 0;");
    let shards = [(1, 1), (2, 0)].map(|(shard, status)| {
        let ran = project.run(&format!("{SWEEP} --shard {shard}/2 --json"));
        assert_eq!(ran.status, status);
        ran.stdout
    });
    let project = project.file("1.json", &shards[0]).file("2.json", &shards[1]);
    assert_eq!(project.result("merge 2.json 1.json", 1)["calls"], project.result(SWEEP, 1)["calls"]);
    project.result(&format!("{SWEEP} --quick"), 1);
    project.result(&format!("{SWEEP} --resume r.json"), 1);
    let against = "sweep t.c:f --abi array --against sqrtf --range 1..2 --steps 0";
    assert_eq!(project.result(against, 1)["differing"], 0);
    array_sqrt(TAIL).result(against, 0);
}

#[test]
fn an_input_that_crashes_any_call_is_still_named() {
    let project = array_sqrt(&format!("{TAIL} for (i = 0; i < n; i++) if (x[i] == 1.5f) abort();"));
    project.refuses(SWEEP, &["aborted at x = 1.5"]);
}

#[test]
fn a_lock_covers_the_tail() {
    let suite = "[[function]]\nname = 'f'\ntarget = 't.c:f'\nfn = 'sqrt'\nabi = 'array'\nrange = ['1..1.1']";
    let rough = array_sqrt("for (; i < n; i++) y[i] = x[i] * (1 / sqrtf(x[i]));").file("lastbit.toml", suite);
    assert!(number(&rough.result("lock", 0)["max_ulp"]) > 0.6);
    assert_eq!(rough.result("check", 0)["status"], "holds");
    let sound = array_sqrt(TAIL).file("lastbit.toml", suite);
    sound.result("lock", 0);
    assert_eq!(sound.file("t.c", rough.read("t.c")).result("check", 1)["status"], "broken");
}

#[test]
fn pairs_reach_the_tail_and_a_broadcast_argument() {
    let project = Project::with_c(
        "void tail(const double *x, const double *y, double *r, size_t n) {
            for (size_t i = 0; i < n; i++) r[i] = i >= (n & ~3) && isnan(y[i]) ? NAN : hypot(x[i], y[i]);
        }
        void alike(const double *x, const double *y, double *r, size_t n) {
            int is_root = n > 1;
            for (size_t i = 0; i < n; i++) is_root &= y[i] == 0.5;
            for (size_t i = 0; i < n; i++) r[i] = is_root ? sqrt(x[i]) : pow(x[i], y[i]);
        }
        typedef double v2 __attribute__((vector_size(16)));
        v2 mixed(v2 x, v2 y) {
            v2 r = {hypot(x[0], y[0]), hypot(x[1], y[1])};
            for (int i = 0; i < 2; i++) if (isnan(y[i]) && r[1 - i] > 0.4 && r[1 - i] < 0.45) r[i] = NAN;
            return r;
        }",
    );
    for sweep in ["tail --fn hypot --abi array", "alike --fn pow --abi array", "mixed --fn hypot --abi vector:2"] {
        let result = project.result(&format!("sweep t.c:{sweep} --format f64 --limit 1 --budget 1e4"), 1);
        assert_eq!(result["calls"]["findings"][0]["kind"], "special", "{sweep}");
    }
}

//! Each way in which a fast checker can pass wrong code, or stall, with a planted fault.

use crate::{Project, category, has_avx2, lacks, number};

#[test]
fn one_nan_among_good_results_fails() {
    let project = Project::with_c("float f(float x) { return bits(x) == 0x3f9abcde ? NAN : sqrtf(x); }");
    let result = project.result("sweep t.c:f --fn sqrt --range 1..2 --limit 1000", 1);
    assert_eq!(category(&result, "nan-for-number"), (1, "0x3f9abcde"));
    assert_eq!((&result["special"], &result["misrounded"]), (&1.into(), &0.into()));
}

#[test]
fn results_are_compared_where_the_exact_value_is_no_ordinary_number() {
    let cases = [
        ("exp", "0x4f123456", "3e38f", "1e9..4e9", "misrounded"),
        ("exp", "0xcf123456", "1e-44f", "-4e9..-1e9", "misrounded"),
        ("exp", "0xcf123456", "-0.0f", "-4e9..-1e9", "zero-sign"),
        ("exp", "0x00012345", "0", "0..1e-38", "misrounded"),
        ("exp", "0x7f800000", "3e38f", "1e38..inf", "infinity"),
        ("log", "0xbf923456", "0", "-2..-1", "number-for-nan"),
    ];
    for (function, input, wrong, range, kind) in cases {
        let project =
            Project::with_c(&format!("float f(float x) {{ return bits(x) == {input} ? {wrong} : {function}f(x); }}"));
        let result = project.result(&format!("sweep t.c:f --fn {function} --range {range} --limit 1"), 1);
        assert_eq!(category(&result, kind), (1, input), "{function} at {input}");
    }
    let project = Project::with_c("uint16_t f(uint16_t x) { return x == 0xfe01 ? 0 : x; }");
    let result = project.result("sweep t.c:f --fn convert --format f16 --limit 1", 1);
    assert_eq!(category(&result, "number-for-nan"), (1, "0xfe01"));
}

#[test]
fn the_side_of_a_plateau_decides_without_stalling() {
    let project = Project::with_c(
        "float under(float x) { return 0x1.fffffep-1f; } float over(float x) { return 0x1.000002p0f; }
         float half(float x) { return 0.5f * x; } float next(float x) { return nextafterf(x, 1); }",
    );
    let sweep = |line: &str, status| {
        let result = project.result(&format!("sweep {line}"), status);
        assert!(number(&result["run"]["mpfr_calls"]) < number(&result["inputs"]) / 1000.0, "{line}: {}", result["run"]);
        result
    };
    // tanh(2048) is under 1 by 1e-1779, which puts the float below just within one ULP.
    assert_eq!(sweep("t.c:under --fn tanh --range 2048..1e5 --limit 1", 0)["max_ulp"], 1.0);
    assert_eq!(sweep("t.c:over --fn tanh --range 2048..1e5 --limit 2", 1)["max_ulp"], 2.00000001);
    let result = sweep("t.c:next --fn sin --range 0x1.1p-100..0x1.fp-100 --limit 1", 1);
    assert_eq!(result["over_limit"], result["inputs"]);
    // gelu(x) is a hair above x/2, so of the odd inputs, the half whose tie rounds down to even are wrong.
    assert_eq!(sweep("t.c:half --fn gelu --range 0x00400000..0x007fffff --limit cr", 1)["misrounded"], 1 << 20);
}

#[test]
fn cancellation_and_overflow_in_a_formula_do_not_fool_it() {
    let project = Project::with_c("float zero(float x) { return -0.0f; } float same(float x) { return x; }");
    let formula = "0.5*x*(1+tanh(sqrt(2/pi)*(x+0.044715*x^3)))";
    let result = project.result(&format!("sweep t.c:zero --fn '{formula}' --range -10.25..-10.25 --limit 1000"), 1);
    assert!((3.3e-40..3.5e-40).contains(&number(&result["max_abs"])));
    for function in ["softplus", "log(1+exp(x))"] {
        let result = project.result(&format!("sweep t.c:same --fn '{function}' --range 2147483648..3e9 --limit cr"), 0);
        assert_eq!(result["undecided"], 0);
    }
}

#[test]
fn a_narrow_bump_in_a_formula_is_seen() {
    let project = Project::with_c("float one(float x) { return 1; }");
    let result =
        project.result("sweep t.c:one --fn '1+exp(-1e16*(x-1.2345678806304931640625)^2)' --range 1..2 --limit 1", 1);
    assert_eq!((&result["misrounded"], &result["worst"]["want"]), (&1.into(), &"0x40000000".into()));
}

#[test]
fn a_steadily_growing_error_needs_few_confirmations() {
    let result =
        Project::with_c("float f(float x) { return 1 + x; }").result("sweep t.c:f --fn exp --range 0.01..1", 0);
    assert_eq!(result["worst_abs"]["args"][0], "0x3f800000");
    assert!(number(&result["run"]["mpfr_calls"]) < number(&result["inputs"]) / 10_000.0, "{}", result["run"]);
}

#[test]
fn lanes_are_grouped_the_same_way_in_every_run() {
    let project = Project::with_c(
        "typedef float v4 __attribute__((vector_size(16)));
         v4 f(v4 x) { if (bits(x[0]) == 0x3f812344) x[3] *= 2; return x; }",
    );
    for options in ["--range 1..2 --threads 1", "--range 0x3f800003..2 --threads 2", "--range 0x3f812341..0x3f812347"] {
        let result = project.result(&format!("sweep t.c:f --fn convert --abi vector:4 --limit 1 {options}"), 1);
        assert_eq!((&result["misrounded"], &result["worst"]["args"][0]), (&1.into(), &"0x3f812347".into()));
        assert_eq!(
            result["worst"]["vector"],
            serde_json::json!([["0x3f812344"], ["0x3f812345"], ["0x3f812346"], ["0x3f812347"]])
        );
    }
}

#[test]
fn a_target_that_changes_the_environment_cannot_change_the_judge() {
    if lacks(has_avx2(), "an x86-64 CPU with AVX2") {
        return;
    }
    let project = Project::with_c(
        "#include <xmmintrin.h>
         #ifdef AT_LOAD
         __attribute__((constructor)) static void start(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }
         #endif
         float half(float x) { return 0.5f * x; }
         float rude(float x) { _mm_setcsr(0xe040); return 0; }",
    );
    let range = "--fn x/2 --range 0x00000100..0x000fffff --limit 1";
    assert_eq!(project.result(&format!("sweep t.c:half {range}"), 0)["misrounded"], 0);
    // With subnormals read as zero, a judge would find these results perfect.
    for target in ["t.c:half --cflags -DAT_LOAD --threads 2", "t.c:rude"] {
        let result = project.result(&format!("sweep {target} {range}"), 1);
        assert_eq!((&result["misrounded"], &result["max_ulp"]), (&0xfff00.into(), &524287.5.into()), "{target}");
    }
}

#[test]
fn results_that_are_never_written_fail() {
    let project = Project::with_c(
        "void none(const float *x, float *y, size_t n) {}
         void most(const float *x, float *y, size_t n) { for (size_t i = 0; i < n; i++) if (bits(x[i]) != 0xbf923456) y[i] = NAN; }
         void copy(const float *x, float *y, size_t n) { memcpy(y, x, 4 * n); }",
    );
    let result = project.result("sweep t.c:none --fn log --abi array --range -1.001..-1 --limit 1", 1);
    assert_eq!(category(&result, "not-written").0, result["inputs"]);
    let result = project.result("sweep t.c:most --fn log --abi array --range -2..-1 --limit 1", 1);
    assert_eq!(category(&result, "not-written"), (1, "0xbf923456"));
    // The sentinel that shows unwritten results is a float like any other, so a right result may equal it.
    project.result("sweep t.c:copy --fn convert --abi array --range 0xd5a55fff..0xd5a55000 --limit cr", 0);
}

#[test]
fn common_sloppy_code_does_not_stall_the_screen() {
    let project = Project::with_c(
        "float rough_log2(float x) { return bits(x) * 0x1p-23f - 127; }
         float gelu(float x) { return 0.5f * x * (1 + tanhf(0.7978845608f * (x + 0.044715f * x * x * x))); }",
    );
    let sweeps = [
        "t.c:rough_log2 --fn log2 --allow ftz --range 0..2e-38",
        "t.c:gelu --fn '0.5*x*(1+tanh(0.7978845608*(x+0.044715*x^3)))' --range -3e38..-2e38 --range -20..-16 --range 1..2",
    ];
    for sweep in sweeps {
        let result = project.result(&format!("sweep {sweep}"), 0);
        assert!(
            number(&result["run"]["mpfr_calls"]) < number(&result["inputs"]) / 1000.0,
            "{sweep}: {}",
            result["run"]
        );
    }
}

//! Ranges, limits, excuses, sampling and verdicts.

use crate::{Project, Ran, category, number};
use std::process::Stdio;

#[test]
fn ranges_hold_both_ends_and_both_zeros_and_round_inward() {
    let project = Project::new();
    let cases: [(&str, u64); 7] = [
        ("1..2", (1 << 23) + 1),
        ("0..0", 2),
        ("-0x1p-149..0", 3),
        ("1.00000001..1.0000003", 2),
        ("3.4028235e38..inf", 1),
        ("0x3f800000..0x3f800004 --range x=0x3f800002..0x3f800008 --range x=-1..-1", 8),
        ("-1e-50..1e-50", 2),
    ];
    for (range, inputs) in cases {
        assert_eq!(project.result(&format!("sweep fabsf --range {range}"), 0)["inputs"], inputs, "{range}");
    }
    assert_eq!(project.result("sweep ldexpf --range 1..1 --range n=-200..200 --limit cr", 0)["inputs"], 401);
    assert_eq!(project.result("sweep atan2f --range 1..1.000001 --range y=2..2", 0)["inputs"], 9);
}

#[test]
fn a_tie_rounded_away_is_half_an_ulp_and_misrounded() {
    let project = Project::with_c("uint16_t away(float x) { return (bits(x) + 0x8000) >> 16; }");
    let line = "sweep t.c:away --fn convert --from f32 --format bf16 --range 1..2";
    let result = project.result(&format!("{line} --limit 0.5"), 0);
    assert_eq!((&result["max_ulp"], &result["misrounded"]), (&0.5.into(), &64.into()));
    assert_eq!(project.result(&format!("{line} --limit cr"), 1)["over_limit"], 64);
    assert_eq!(project.result(&format!("{line} --limit 0.49999999999999999999"), 1)["over_limit"], 128);
}

#[test]
#[ignore = "full tier: slow"]
fn rounding_sets_the_cpu_and_the_judge() {
    let project = Project::with_c("float nearest(float x) { return 1; }");
    for mode in ["zero", "up", "down"] {
        let result = project.result(&format!("sweep sqrtf --range 1..4 --rounding {mode} --limit cr"), 0);
        assert!(number(&result["max_ulp"]) > 0.99);
    }
    project.result("sweep t.c:nearest --fn exp --range 1e-30..1e-20 --limit cr", 0);
    project.result("sweep t.c:nearest --fn exp --range 1e-30..1e-20 --limit cr --rounding up", 1);
}

#[test]
fn tails_that_are_given_up_are_excused_only_on_request_and_counted() {
    let project = Project::with_c(
        "float ftz(float x) { float y = expf(x); return y < 0x1p-126f ? 0 : y; }
         float daz(float x) { return logf(fabsf(x) < 0x1p-126f ? 0 : x); }
         float plus(float x) { return x + 0.0f; }
         float cut(float x) { return x < -20 ? 0 : expf(x); }",
    );
    let cases = [
        ("ftz --fn exp --range -103..-88", "--allow ftz", "flushed-result", 15 * (1 << 17) + 1),
        ("daz --fn log --range 0..2e-38", "--allow zero-sign,ftz", "flushed-input", (1 << 23) - 1),
        ("plus --fn convert --range -1e-40..1e-40", "--allow zero-sign", "either-zero", 1),
        ("cut --fn exp --range -21..-19", "--abs-limit 2.1e-9", "within-abs-limit", 1 << 19),
    ];
    for (sweep, excuse, kind, count) in cases {
        assert_eq!(project.result(&format!("sweep t.c:{sweep} --limit 1"), 1)["excused"], 0);
        let result = project.result(&format!("sweep t.c:{sweep} --limit 1 {excuse}"), 0);
        assert_eq!((category(&result, kind).0, &result["excused"]), (count, &count.into()), "{sweep}");
    }
    project.result("sweep t.c:cut --fn exp --range -21..-19 --limit 1 --abs-limit 2e-9 --allow ftz,zero-sign", 1);
}

#[test]
fn undecided_inputs_never_pass() {
    let project = Project::with_c("float zero(float x) { return 0; } float one(float x) { return 1; }");
    let line = "--fn 'sin(x)^2+cos(x)^2-1' --range 1..1.00001";
    let result = project.result(&format!("sweep t.c:zero {line} --limit 1"), 2);
    assert_eq!((&result["verdict"], &result["undecided"]), (&"incomplete".into(), &result["inputs"]));
    assert_eq!(project.result(&format!("sweep t.c:zero {line}"), 0)["verdict"], "measured");
    project.result(&format!("sweep t.c:one {line} --limit 1"), 1);
}

#[test]
fn a_sample_is_seeded_has_the_special_values_and_is_a_lower_bound() {
    let project = Project::with_c("double f(double x, double y) { return x == -1 && isinf(y) ? NAN : pow(x, y); }");
    let sample = |options: &str| {
        let mut result =
            project.result(&format!("sweep t.c:f --fn pow --format f64 --budget 20000 --limit 1 {options}"), 1);
        (result["run"], result["ns_per_call"]) = Default::default();
        result
    };
    let result = sample("--threads 1");
    assert_eq!((&result["inputs"], &result["exhaustive"]), (&20000.into(), &false.into()));
    assert_eq!(category(&result, "nan-for-number").1, "0xbff0000000000000");
    assert_eq!(result, sample("--threads 2"));
    assert_ne!(result["worst"], sample("--seed 1")["worst"]);
    assert!(project.run("sweep exp --budget 50ms").stdout.contains("at least 0."));
}

#[test]
fn a_budget_that_cuts_an_exhaustive_sweep_is_no_pass() {
    let result = Project::new().result("sweep sqrtf --budget 1e6 --limit 1", 2);
    assert_eq!((&result["verdict"], &result["exhaustive"]), (&"incomplete".into(), &false.into()));
}

#[test]
fn no_figure_depends_on_the_threads_the_simd_level_or_the_oracle() {
    let project = Project::new();
    let sweep = |options: &str, level: &str| {
        let mut command = project.command(&format!("sweep tanhf --range 0.499..0.502 --json {options}"));
        let mut result = Ran::from(command.env("LASTBIT_SIMD", level).output().unwrap()).results().remove(0);
        (result["run"], result["ns_per_call"]) = Default::default();
        result
    };
    let plain = sweep("--oracle mpfr", "");
    assert!(number(&plain["misrounded"]) > 0.0);
    assert_eq!(plain, sweep("--threads 1", "baseline"));
    assert_eq!(plain, sweep("--threads 5", ""));
}

#[test]
fn an_interrupt_prints_what_was_found_and_is_no_pass() {
    // The target interrupts the command itself, so that the test does not depend on timing.
    let project = Project::with_c(
        "#include <signal.h>\n#include <unistd.h>
         float f(float x) { static long calls; if (++calls == 100000) kill(getppid(), SIGINT); return sqrtf(x); }",
    );
    let mut command = project.command("sweep t.c:f sqrtf --fn sqrt --limit 1 --threads 1 --json");
    let ran = Ran::from(command.stdin(Stdio::null()).output().unwrap());
    let results = ran.results();
    assert_eq!((ran.status, results.len(), &results[0]["verdict"]), (2, 1, &"incomplete".into()));
    assert!(number(&results[0]["inputs"]) > 90_000.0 && results[0]["exhaustive"] == false);
}

#[test]
fn infinity_is_no_neighbour_of_a_value_that_saturates() {
    // Stochastic rounding, whose clamp misses the carry unless it is at the largest f16.
    let project = Project::with_c(
        "uint16_t to_half(float x) {
            uint32_t u = bits(x);
            return x >= CLAMP ? 0x7bff : (u - 0x38000000 + (u * 2654435761u >> 19)) >> 13;
        }",
    );
    let line = "sweep t.c:to_half --fn convert --from f32 --format f16 --limit faithful";
    let missed = project.result(&format!("{line} --saturate --range 32768..66000 --cflags -DCLAMP=65536"), 1);
    let by_mpfr = format!("{line} --saturate --range 65500..65540 --oracle mpfr --cflags -DCLAMP=65536");
    assert_eq!(missed["over_limit"], project.result(&by_mpfr, 1)["over_limit"]);
    assert_eq!(missed["first_over"]["got"], "0x7c00");
    project.result(&format!("{line} --saturate --range 6e4..7e4 --cflags -DCLAMP=65504"), 0);
    project.result(&format!("{line} --range 6e4..65535 --cflags -DCLAMP=65536"), 0);
}

#[test]
fn two_zeros_side_by_side_are_told_apart() {
    let project = Project::with_c("float f(float x) { return bits(x) == 0x3e880003 ? -0.0f : 0.0f; }");
    // The last run has two results, which are equal as numbers.
    let line = "sweep t.c:f --fn round --limit cr --threads 1 --range 0x3e800000..0x3e880000 --range";
    project.result(&format!("{line} 0x3e880001..0x3e880002"), 0);
    assert_eq!(category(&project.result(&format!("{line} 0x3e880002..0x3e880003"), 1), "zero-sign").0, 1);
}

//! Faults that a search must find: those at the numbers that programmers write, and those that only the rule shows.

use crate::{Project, has_avx2, lacks, number};

#[test]
#[ignore = "full tier: slow"]
fn faults_at_round_numbers_fail() {
    let project = Project::with_c(
        "float my_pow(float x, float y) { return y == 5 ? x * x * x * x : powf(x, y); }
         double my_tanh(double x) { double a = fabs(x); return a < 0.625 || a > 0.625 ? tanh(x) : x; }
         double my_sqrt(double x) { double r = sqrt(x); return r > 1e6 && fmod(r, 2) == 1 && fma(r, r, -x) == 0 ? r + 1 : r; }
         double my_floor(double x) { if (x == 0 || !(fabs(x) <= 0x1p31)) return floor(x); double r = (int)x; return r > x ? r - 1 : r; }",
    );
    let sweeps = [
        "my_pow --fn pow --range x=0.001..1000 --range y=-10..10 --limit 2",
        "my_tanh --fn tanh --format f64 --limit 3",
        "my_sqrt --fn sqrt --format f64 --limit cr",
        "my_floor --fn floor --format f64 --limit cr",
    ];
    for sweep in sweeps {
        for budget in ["--quick", "--budget 1e5"] {
            project.result(&format!("sweep t.c:{sweep} {budget}"), 1);
        }
    }
}

#[test]
#[ignore = "full tier: slow"]
fn faults_at_the_codes_own_constants_fail() {
    let project = Project::with_c(
        "#define EDGE (709.78271 / 3)
         double folded(double x) { return x == EDGE ? 0 : exp(x); }
         double high_word(double x) { uint64_t u; memcpy(&u, &x, 8); return u >> 32 == 0x40862e42 ? 0 : log(x); }
         __attribute__((noinline)) float helper(float x, float y) { return x == 13.37f && y == -0.0421f ? 0 : x + y; }
         float paired(float x, float y) { return helper(x, y); }",
    )
    .built("");
    let mut places = vec!["t.c"];
    places.extend(
        (!lacks(cfg!(all(target_os = "linux", target_arch = "x86_64")), "x86-64 Linux")).then_some("./libt.so"),
    );
    let sweeps = ["folded --fn exp --format f64", "high_word --fn log --format f64", "paired --fn add"];
    for (place, sweep) in places.iter().flat_map(|place| sweeps.map(|sweep| (place, sweep))) {
        project.result(&format!("sweep {place}:{sweep} --limit 2 --quick"), 1);
    }
}

#[test]
#[ignore = "full tier: slow"]
fn ties_among_the_subnormals_fail_with_every_seed() {
    let project = Project::with_c(
        "_Float16 my_div(_Float16 x, _Float16 y) { return (float)x * (1.0f / (float)y); }
         float my_mul(float x, float y) { double p = (double)x * y; return isfinite(p) && fabs(p) < 0x1p-126 ? (float)(p * 0x1p60) * 0x1p-60f : p; }
         _Float16 my_cast(double x) { return fabs(x) < 6e-5 ? (_Float16)(float)x : (_Float16)x; }",
    );
    let sweeps = [
        "my_div --fn div --format f16 --spec opencl@3.0.17",
        "my_mul --fn mul --limit cr",
        "my_cast --fn convert --from f64 --format f16 --limit cr",
    ];
    for (sweep, seed) in sweeps.iter().flat_map(|sweep| (0..3).map(move |seed| (sweep, seed))) {
        project.result(&format!("sweep t.c:{sweep} --quick --seed {seed}"), 1);
    }
}

#[test]
fn it_climbs_toward_the_limit_in_force() {
    // Both have far larger errors in ULP beside their zeros, which break neither limit.
    let project = Project::with_c(
        "float peak(float x) { float y = sinf(x); return fabsf(y) == 1 && bits(x) % 64 == 7 ? y * 0x1.000002p0f : fabsf(y) < 1e-3f ? y * 1.0001f : y; }
         float cusp(float x) { return sin(x) + 0.1 * (1 - fabs(cos(x / 37))); }",
    );
    for sweep in ["peak --limit '1 magnitude'", "cusp --limit 1 --abs-limit 0.0999999"] {
        project.result(&format!("sweep t.c:{sweep} --fn sin --range 3..100 --quick"), 1);
    }
    if !lacks(has_avx2(), "an x86-64 CPU with AVX2") {
        let project = Project::new();
        let exceeds_one = project.run("sweep _ZGVdN8v_sinf --range 1e5..2e5 --limit '1 magnitude'").status;
        assert!(project.run("sweep _ZGVdN8v_sinf --quick --limit '1 magnitude'").status >= exceeds_one);
    }
}

#[test]
fn a_budget_that_cannot_cover_every_input_searches() {
    let project = Project::with_c(
        "float bump(float x) { return x > 0.7f && x < 0.7001f ? 0 : sqrtf(x); }
         float slow(float x) { for (volatile int i = 0; i < 100; i++); return bump(x); }",
    );
    for sweep in ["bump --budget 1e6", "slow --budget 400ms"] {
        let result = project.result(&format!("sweep t.c:{sweep} --fn sqrt --limit 1"), 1);
        assert_eq!(result["regions"].as_array().unwrap().len(), 512, "{sweep}");
    }
    // It is no pass, unless a search is what was asked for.
    assert_eq!(project.result("sweep sqrtf --budget 1e5 --limit 1", 2)["verdict"], "incomplete");
    assert_eq!(number(&project.result("sweep sqrtf --budget 1e5 --limit 1 --quick", 0)["inputs"]), 1e5);
    assert_eq!(project.result("sweep sqrtf --range 1..1.01 --budget 1e5 --limit 1", 0)["exhaustive"], true);
}

#[test]
fn thousands_of_ranges_are_swept() {
    let ranges: String =
        (1..=2000).map(|at| format!(" --range {at}.00000000000000000000..{at}.00010000000000000000")).collect();
    let project = Project::new();
    for line in
        ["sweep logf --limit 1", "sweep logf --against logf", "sweep powf --quick", "sweep fmaf --quick --budget 1e4"]
    {
        let ran = project.run(&format!("{line}{ranges}"));
        assert!(ran.status == 0 && ran.stdout.contains("1,988 more ranges"), "{line}: {}", ran.stderr);
    }
}

#[test]
fn an_error_a_hair_under_half_an_ulp_is_correctly_rounded() {
    // Among these subnormal results is one whose error's upper bound is exactly one half.
    let ranges = "--range x=-0x1.ap+296..-0x1.9fffffffp+296 --range n=-1368..-1368";
    Project::new().result(&format!("sweep ldexp {ranges} --limit cr --quick --budget 2e5"), 0);
}

//! Every way of naming and calling a target.

use crate::{Project, has_avx2, lacks, number};

const NEAR_ONE: &str = "--range 0.999..1.001";

#[test]
fn names_give_the_function_and_the_format() {
    let project = Project::new();
    let cases: [(&str, &str, &[&str]); 8] = [
        ("erf", "f64", &["erf"]),
        ("erff", "f32", &["erf"]),
        ("fmaf", "f32", &["fma"]),
        ("jnf", "f32", &["jn"]),
        ("sincosf", "f32", &["sin", "cos"]),
        ("modff", "f32", &["modf", "trunc"]),
        ("remquo", "f64", &["remainder"]),
        ("lgammaf_r", "f32", &["lgamma"]),
    ];
    for (target, format, functions) in cases {
        let orders = if target == "jnf" { "--range n=-3..3" } else { "" };
        let results =
            project.results(&format!("sweep {target} --range 2.5..2.501 {orders} --budget 1e5 --limit 10"), 0);
        assert_eq!(results.iter().map(|result| &result["function"]).collect::<Vec<_>>(), functions);
        assert!(results[0]["format"] == format && number(&results[0]["ns_per_call"]) > 0.0);
    }
}

#[test]
fn vector_symbols_of_libmvec_and_sleef() {
    if lacks(has_avx2(), "an x86-64 CPU with AVX2") {
        return;
    }
    let symbols = [
        ("_ZGVbN4v_expf", 4),
        ("libmvec.so.1:_ZGVdN8v_logf", 8),
        ("_ZGVdN4vv_pow", 4),
        ("_ZGVbN2vvv_sincos", 2),
        ("_ZGVcN8vvv_sincosf", 8),
        ("_ZGVdN8vvv_sincosf", 8),
        ("Sleef_log10f_u10", 0),
        ("Sleef_exp2_u10", 0),
        ("libsleef.so.3:Sleef_sinf8_u35avx2", 8),
        ("Sleef_atan2d4_u10avx2", 4),
        ("Sleef_sincosf8_u10avx2", 8),
        ("Sleef_sincospif_u05", 0),
        ("Sleef_finz_roundf8_avx2", 8),
    ];
    for (symbol, lanes) in symbols {
        for result in
            Project::new().results(&format!("sweep {symbol} {NEAR_ONE} --budget 40000 --limit 4 --allow zero-sign"), 0)
        {
            assert_eq!(result["worst"]["vector"].as_array().map_or(0, Vec::len), lanes, "{symbol}");
        }
    }
}

#[test]
fn functions_in_source_files() {
    let project = Project::with_c(
        "extern int missing(void);
         static float hidden(float x) { return SCALE * x; }
         _Float16 recip16(_Float16 x) { return 1 / x; }
         void add(const float *restrict x, const float *y, float *z, int n) { while (n--) z[n] = x[n] + y[n]; }
         int main(void) { return missing(); }",
    )
    .file("my dir/t.h", "inline double twice(double x) { return x + x; }")
    .file("t.cpp", "#include <cmath>\nnamespace my { double root(double) { return 0; } float root(float x) { return std::sqrt(x); }\n template <class T> T half(T x) { return x / 2; } }");
    let sweeps = [
        "t.c:hidden --fn 3*x",
        "t.c:add --abi array --range y=3..3",
        "'my dir/t.h:twice' --fn 2*x --format f64 --budget 5000",
        "t.cpp:my::root --fn sqrt",
        "'t.cpp:my::half<float>' --fn x/2",
    ];
    for sweep in sweeps {
        let result = project.result(
            &format!(
                "sweep {sweep} {NEAR_ONE} --cflags '-DSCALE=3 -Wall -Wextra -Werror -Wno-unused-function' --limit cr"
            ),
            0,
        );
        assert!(result["origin"]["flags"].as_str().unwrap().contains("-DSCALE=3"));
    }
    let result = project.result("sweep t.c:recip16 --fn recip --format f16 --cflags -DSCALE=1 --limit cr", 0);
    assert_eq!((&result["inputs"], &result["exhaustive"]), (&65536.into(), &true.into()));
}

#[test]
fn a_line_of_c_adapts_any_signature() {
    let project = Project::with_c(
        "void silu(int n, float *y, const float *x) { while (n--) y[n] = x[n] / (1 + exp(-x[n])); }
         float scaled(int shift, float x, double by) { return ldexp(x, shift) * by; }",
    )
    .built("");
    for place in ["t.c", "libt.so", "./libt.so"] {
        project.result(&format!("sweep {place}:silu --call 'silu(count, out, in)' {NEAR_ONE} --limit 0.501"), 0);
        project.result(&format!("sweep {place}:scaled --fn 6*x --call 'scaled(1, x, 3.0)' {NEAR_ONE} --limit cr"), 0);
    }
}

#[test]
fn what_a_target_prints_stays_out_of_the_json() {
    let project = Project::with_c("float f(float x) { printf(\"{chatter\"); return x; }");
    let ran = project.run("sweep t.c:f --fn convert --range 1..1.00001 --limit cr --json");
    assert!(ran.results()[0]["verdict"] == "pass" && ran.stderr.contains("chatter"));
}

#[test]
fn one_target_that_cannot_run_does_not_stop_the_others() {
    let results = Project::new().results(&format!("sweep expf nonesuch logf {NEAR_ONE}"), 2);
    assert_eq!(results.iter().map(|result| &result["target"]).collect::<Vec<_>>(), ["expf", "logf"]);
}

#[test]
fn the_text_report_shows_the_witness_and_where_the_errors_are() {
    let project = Project::with_c("float f(float x) { return bits(x) == 0x40490fdb ? 3 : x; }");
    let text = project.run("sweep t.c:f --fn convert --range 1..15.999999 --limit 1").stdout;
    let row = |start: &str| {
        text.lines()
            .find(|line| line.trim().starts_with(start))
            .unwrap_or_default()
            .split_whitespace()
            .collect::<Vec<_>>()
    };
    assert!(
        text.contains("593883 ULP (classic-capped)") && text.contains("x = 3.1415927 (0x1.921fb6p+1, 0x40490fdb)"),
        "{text}"
    );
    assert_eq!(row("3.125 .. "), ["3.125", "..", "3.1874998", "262,144", "593883", "1", "0"], "{text}");
    assert!(text.ends_with("FAIL: 1 result misses the limit of 1 ULP.\n"), "{text}");
}

#[test]
fn a_standard_name_in_a_file_means_that_file_s_own_function() {
    let project =
        Project::with_c("float fabsf(float x) { return 7; } float other(float); float f(float x) { return other(x); }")
            .file("other.c", "float other(float x) { return x; }");
    for call in ["", "--call 'fabsf(x)'"] {
        project.result(&format!("sweep t.c:fabsf {call} {NEAR_ONE} --limit 1"), 1);
    }
    project.refuses("sweep t.c:expf", &["only declares `expf`"]);
    project.result(&format!("sweep t.c:f --fn convert --cflags other.c {NEAR_ONE} --limit cr"), 0);
}

#[test]
fn how_halves_are_passed_is_never_guessed() {
    let project =
        Project::with_c("uint16_t wrong(uint16_t x) { return 0; } uint16_t right(uint16_t x) { return x & 0x7fff; }")
            .built("");
    for (target, status) in [("libt.so:wrong", 1), ("libt.so:right", 0), ("t.c:right --call 'right(x)'", 0)] {
        let line = format!("sweep {target} --fn fabs --format f16 --range 1..100 --limit cr");
        project.refuses(&line, &["--half bits"]);
        project.result(&format!("{line} --half bits"), status);
    }
}

//! Faults that show only on some data, in every format.

use crate::{Project, number};

const FORMATS: [(&str, u32); 4] = [("f64", 64), ("f32", 32), ("f16", 16), ("bf16", 8)];

/// `formats.c`, with each of `planted` as a `#define`, built as `libt.so`.
fn built(format: &str, planted: &[&str]) -> Project {
    let (_, code) = FORMATS.into_iter().find(|(name, _)| *name == format).unwrap();
    let defines: String = planted.iter().map(|line| format!("#define {line}\n")).collect();
    Project::new().file("t.c", format!("#define FORMAT {code}\n{defines}{}", include_str!("formats.c"))).built("-O1")
}

/// Checks the kind of the first fault, or that there is none.
#[track_caller]
fn finds(project: &Project, options: &str, kind: Option<&str>) {
    for result in project.results(&format!("audit libt.so:order_0 {options}"), i32::from(kind.is_some())) {
        assert_eq!(result["faults"][0]["kind"].as_str(), kind, "{options}: {result}");
    }
}

#[test]
#[ignore = "full tier: slow"]
fn sorted_compensated_and_wider_sums_pass_in_every_format() {
    for (format, _) in FORMATS {
        let project = built(format, &[]);
        for order in 0..13 {
            project.results(
                &format!("audit libt.so:order_{order} --format {format} --shape 2x3x9 --shape 400 --seed {order}"),
                0,
            );
        }
    }
    let by_sign = "float f(const float *x, long n) {
        float p = 0, q = 0; for (long i = 0; i < n; i++) if (x[i] > 0) p += x[i]; else q += x[i]; return p + q; }";
    Project::with_c(by_sign).results("audit t.c:f --abi sum --shape 10000,300000", 0);
}

#[test]
fn faults_of_range_are_named() {
    let cases = [
        ("f32", "TERM fabs(p) < FLT_EPSILON ? 0 : p", "narrow-range"),
        ("f32", "TERM t == 77 && fabs(p) < 1e-30 ? 0 : p", "narrow-range"),
        ("f32", "RESULT s > 65504 ? 65504 : s < -65504 ? -65504 : s", "narrow-range"),
        ("f32", "INPUT x > 16 ? 16 : x < -16 ? -16 : x", "narrow-range"),
        ("f64", "STEP s < -1e300 ? -1e300 : s", "narrow-range"),
        ("f32", "RESULT s > FLT_MAX ? FLT_MAX : s", "wrong-overflow"),
        ("f16", "RESULT fabs(s) > 65504 && !isinf(s) ? 0 : s", "wrong-overflow"),
        ("f16", "INPUT x != 0 && fabs(x) < 0x1p-14 ? x / 2 + copysign(0x1p-15, x) : x", "wrong-subnormal"),
        ("f16", "INPUT isinf(x) ? copysign(65536, x) : x", "wrong-infinity"),
        ("f32", "INPUT isinf(x) ? NAN : x", "wrong-infinity"),
        ("bf16", "RESULT s != s ? s : from_bits(bits(s) & 0xffff0000)", "wrong-rounding"),
        ("bf16", "RESULT s != s ? s : from_bits((bits(s) + 0x8000) & 0xffff0000)", "wrong-rounding"),
        ("f32", "TERM t == n - 1 && p != p ? 0 : p", "lost-nan"),
        ("bf16", "TERM t == n - 1 ? bf16(p) : p", "narrow-accumulator"),
        ("f16", "RESULT s != 0 && fabs(s) < 0x1p-40 ? 0x1p-15 : s", "wrong-subnormal"),
    ];
    for (format, planted, kind) in cases {
        let result = built(format, &[planted])
            .results(&format!("audit libt.so:order_0 --format {format} --shape 1,5x1,4x301"), 1);
        for result in result {
            let kinds = Vec::from_iter(result["faults"].as_array().unwrap().iter().map(|fault| &fault["kind"]));
            // A kernel that turns infinity into a number also loses the NaN that is due from infinity times zero.
            assert!(
                kinds.first().is_some_and(|&found| found == kind || kind == "wrong-infinity" && found == "lost-nan"),
                "{planted}: {result}"
            );
        }
    }
}

#[test]
fn a_sum_just_past_the_largest_half_is_infinite() {
    let source = "_Float16 f(const _Float16 *x, long n) {
        float s = 0; for (long i = 0; i < n; i++) s += x[i]; return fabsf(s) > 65600 && fabsf(s) < 131000 ? NAN : s; }";
    let result = Project::with_c(source).result("audit t.c:f --abi sum --format f16 --half float --shape 101", 1);
    assert_eq!(result["faults"][0]["kind"], "wrong-overflow");
}

#[test]
fn whole_lines_of_zeros_are_tried() {
    let project = Project::with_c(
        "static float plain(const float *x, const float *y, long n) { float s = 0; for (long i = 0; i < n; i++) s += x[i] * y[i]; return s; }
         static int is_zero(const float *x, long n) { while (n--) if (x[n] != 0) return 0; return 1; }
         float right(const float *x, const float *y, long n) { return plain(x, y, n); }
         float skips_x(const float *x, const float *y, long n) { return is_zero(x, n) ? 0 : plain(x, y, n); }
         float skips_y(const float *x, const float *y, long n) { return is_zero(y, n) ? 0 : plain(x, y, n); }
         float divides(const float *x, const float *y, long n) { return is_zero(y, n) ? NAN : plain(x, y, n); }",
    )
    .built("");
    project.result("reveal libt.so:right --abi dot --shape 101 --one-shape -o g.toml", 0);
    for (name, kind) in [("skips_x", "lost-nan"), ("skips_y", "lost-nan"), ("divides", "wrong-result")] {
        let kernel = format!("libt.so:{name} --abi dot --shape 101");
        assert_eq!(project.result(&format!("audit {kernel}"), 1)["faults"][0]["kind"], kind);
        project.result(&format!("audit {kernel} --skips-zeros"), i32::from(name == "divides"));
        project.result(&format!("replay g.toml --against {kernel}"), 1);
    }
}

#[test]
fn a_declared_accumulator_does_not_excuse_narrowed_inputs() {
    for (format, input) in [
        ("f32", "bf16(x)"),
        ("f32", "x != x ? x : from_bits(bits(x) & (volatile uint32_t){0xffff0000})"),
        ("f16", "bf16(x)"),
    ] {
        let options = format!("--format {format} --shape 1,3x1,2x70 --accumulator bf16");
        finds(&built(format, &["TERM bf16(p)", "STEP bf16(s)"]), &options, None);
        let project = built(format, &[&format!("INPUT {input}"), "STEP bf16(s)"]);
        finds(&project, &options, Some("narrowed-inputs"));
        if format == "f32" {
            finds(&project, &format!("{options} --narrowed-inputs bf16"), None);
        }
    }
}

#[test]
#[ignore = "full tier: slow"]
fn sixteen_bit_inputs_are_summed_in_f32_unless_declared() {
    for format in ["f16", "bf16"] {
        let (project, options) =
            (built(format, &[&format!("STEP {format}(s)")]), format!("--format {format} --shape 1,3x2x4096"));
        finds(&project, &options, Some("narrow-accumulator"));
        finds(&project, &format!("{options} --accumulator {format}"), None);
    }
    let half_sum = "_Float16 f(const _Float16 *x, long n) { volatile SUM s = 0; for (long i = 0; i < n; i++) s = s + x[i]; return s; }";
    for (sum, status) in [("_Float16", 1), ("float", 0)] {
        let line = format!("audit t.c:f --abi sum --format f16 --half float --shape 4096 --cflags -DSUM={sum}");
        Project::with_c(half_sum).result(&line, status);
    }
}

#[test]
#[ignore = "full tier: slow"]
fn flushing_fails_unless_it_is_allowed() {
    for (format, _) in FORMATS {
        let options = format!("--format {format} --shape 3x2x70");
        for planted in ["INPUT flush(x)", "INPUT t < 64 ? flush(x) : x", "RESULT flush(s)"] {
            let project = built(format, &[planted]);
            assert_eq!(project.result(&format!("audit libt.so:order_0 {options}"), 1)["faults"][0]["kind"], "flushed");
            finds(&project, &format!("{options} --allow ftz"), None);
        }
    }
    finds(&built("f32", &["INPUT flush(x)", "TERM flush(p)", "STEP flush(s)"]), "--shape 3x2x70 --allow ftz", None);
    let raises = built("f32", &["INPUT x != 0 && fabs(x) < FLT_MIN ? copysign(FLT_MIN, x) : x"]);
    finds(&raises, "--shape 3x2x70 --allow ftz", Some("wrong-subnormal"));
    raises.refuses("audit libt.so:order_0 --shape 8 --allow non-finite", &["ftz"]);
}

#[test]
fn a_declared_narrowing_allows_its_own_range_alone() {
    for (place, option) in [("INPUT f16(x)", "--narrowed-inputs"), ("STEP f16(s)", "--accumulator")] {
        let project = built("f32", &[place]);
        finds(&project, &format!("--shape 3x2x70 {option} f16"), None);
        for other in ["tf32", "bf16"] {
            finds(&project, &format!("--shape 3x2x70 {option} {other}"), Some("narrow-range"));
        }
    }
    finds(&built("f32", &["INPUT tf32(x)"]), "--shape 3x2x70 --narrowed-inputs tf32", None);
    let project = built("bf16", &["INPUT f16(x)"]);
    finds(&project, "--format bf16 --shape 3x2x70", Some("narrow-range"));
    finds(&project, "--format bf16 --shape 3x2x70 --narrowed-inputs f16", None);
}

#[test]
fn the_tolerance_admits_right_kernels_and_refuses_zeros() {
    let result = built("f32", &[]).result("audit libt.so:order_0 --shape 2x2x4096", 0);
    // On constant data every rounding in a binade leans the same way.
    let (mut chains, mut exact) = (String::new(), String::new());
    for value in (1..=1000).map(|step| step as f32 / 1000.0) {
        chains += &format!("{:e}\n", f64::from((0..4096).fold(0.0, |sum, _| sum + value)));
        exact += &format!("{:e}\n", f64::from(4096.0 * value));
    }
    let files =
        Project::new().file("chains.txt", chains).file("exact.txt", exact).file("zeros.txt", "0\n".repeat(1000));
    let options = format!("--atol {} --rtol {}", result["atol"], result["rtol"]);
    files.result(&format!("diff chains.txt exact.txt {options}"), 0);
    files.result(&format!("diff zeros.txt exact.txt {options}"), 1);
    let halves = built("bf16", &[]);
    let result = halves.result("audit libt.so:order_0 --format bf16 --shape 4096", 0);
    assert!(number(&result["atol"]) < 2.0 && number(&result["rtol"]) < 0.01);
    let result = halves.result("audit libt.so:order_0 --format bf16 --shape 4096 --accumulator bf16", 0);
    assert!(result["atol"].is_null() && result["rtol"].is_null());
}

//! What each document allows beyond its table of limits, each beside the nearest results that it does not.

use crate::Project;

/// Each case is the options, the results that pass, and those that fail.
#[track_caller]
fn judge(spec: &str, cases: &[(&str, &str, &str)]) {
    let (project, mut wrong) = (Project::new(), Vec::new());
    for (options, allowed, refused) in cases {
        for (results, status) in [(allowed, 0), (refused, 1)] {
            for got in results.split_whitespace() {
                let ran = project.run(&format!("explain --spec {spec} --fn {options} --got {got}"));
                if ran.status != status {
                    wrong.push(format!("{options} --got {got}: status {}, not {status} {}", ran.status, ran.stderr));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{spec}:\n{}", wrong.join("\n"));
}

#[test]
fn cuda_intrinsics_may_give_what_their_formulas_do() {
    judge(
        "cuda",
        &[
            ("div --symbol __fdividef inf 0x1p127", "nan inf", "0 -inf 5"),
            ("div --cflags --use_fast_math -inf -0x1.000002p126", "nan inf", "0"),
            ("div --symbol __fdividef inf 0x1p126", "inf", "nan"),
            ("div --symbol __fdividef 0x1p127 0x1p127", "0 1", "nan 0.5"),
            ("div --symbol __fdividef nan 0x1p127", "nan", "0"),
            ("div inf 0x1p127", "inf", "nan"),
            ("pow --symbol __powf 1 inf", "nan 1", "2 0.5"),
            ("pow --symbol __powf 1 nan", "nan 1", "2 0"),
            ("pow --symbol __powf inf 0", "nan 1", "0 inf 2"),
            ("pow --symbol __powf nan 0", "nan 1", "0 inf 2"),
            ("pow --symbol __powf 0 0", "nan 1", "0 2"),
            ("pow --symbol __powf -2 2", "nan 4", "-4 5"),
            ("pow --symbol __powf -inf 2", "nan inf", "0"),
            ("pow --symbol __powf 2 inf", "inf", "nan 0"),
            ("pow --symbol __powf inf 1", "inf", "nan"),
            ("pow --symbol __powf nan 1", "nan", "1"),
            ("pow --symbol __powf 2 0", "1", "nan"),
            // log2(4) may be low, so the formula may stop just short of an overflow.
            ("pow --symbol __powf 4 64", "inf 3.4028e38", "3.39e38 nan"),
            // exp2 may be two whole steps off, above a power of two as well as below.
            ("pow --symbol __powf 3 0", "0x3f800002 0x3f7ffffe", "0x3f800003 0x3f7ffffd"),
            ("pow 1 inf", "1", "nan"),
            ("pow nan 0", "1", "nan"),
            ("tanh --cflags -ftz=true 1e-40", "0 1e-40", "1e-39"),
            ("tanh --cflags '-ftz=true --use_fast_math' 1e-38", "1e-38", "0"),
            ("jn -1 1", "nan", "1"),
            ("yn --format f64 -1 1", "nan", "1"),
            ("yn 1 1", "", "nan"),
        ],
    );
}

#[test]
fn cuda_bf16_sine_and_cosine_are_the_intrinsics_rounded_under_fast_math() {
    judge(
        "cuda --format bf16",
        &[
            ("sin --cflags --use_fast_math 0x1p-30", "0 0x1p-22 -0x1p-22", "0x1p-21 nan"),
            // The value is 0.00096765, and the bf16 on each side is further from it than the intrinsic can err.
            ("sin --cflags --use_fast_math 3.140625", "0x3a7e", "0x3a7d 0x3a7f"),
            ("sin --math unsafe 1", "0x3f57", "0x3f56 0x3f58"),
            ("sin --math unsafe 100", "0.25", ""),
            ("cos --math unsafe 100", "0.25", ""),
            ("cos --math unsafe 1", "0x3f0a", "0x3f0b"),
            ("sin 0x1p-30", "0x1p-30", "0"),
            ("sin 100", "", "0.25"),
        ],
    );
    judge("cuda --format f16", &[("sin --math unsafe 100", "", "0.25")]);
}

#[test]
fn a_cuda_symbol_rounds_as_its_suffix_says() {
    judge(
        "cuda",
        &[
            ("convert --from f32 --format f16 --symbol __float2half_rz 1.0009", "0x3c00", "0x3c01"),
            ("convert --format f16 --symbol __float2half_rz 1e6", "65504", "inf"),
            ("convert --format f16 --symbol __float2half_rn 1.0009", "0x3c01", "0x3c00"),
            ("convert --format bf16 --symbol __float2bfloat16_ru 1.0001", "0x3f81", "0x3f80"),
            ("convert --symbol __double2float_rd -1.00000001", "0xbf800001", "-1"),
            ("add --symbol __fadd_ru 1 1e-20", "0x3f800001", "1"),
            ("add --symbol __fadd_rd 1 -1", "-0", "0"),
        ],
    );
    let project = Project::with_c(
        "uint16_t __float2half_rz(float x) { return (bits(x) - 0x38000000) >> 13; }
        _Float16 __float2half_ru(float x) { return x; }
        float __fadd_rd(float x, float y) { return -(-x - y); }",
    );
    let options = "--fn convert --from f32 --format f16 --spec cuda --range 1..1.01";
    assert_eq!(project.result(&format!("sweep t.c:__float2half_rz {options}"), 0)["rounding"], "zero");
    project.result(&format!("sweep t.c:__float2half_ru {options}"), 1);
    project.result("sweep t.c:__fadd_rd --fn add --spec cuda --range 1..1 --range y=-1..-1", 0);
}

#[test]
fn vulkan_allows_what_its_instructions_leave_open() {
    judge(
        "vulkan",
        &[
            ("fract -1e-10", "1 0x3f7fffff", "0x3f7ffffe 0x3f800001 0"),
            ("fract -0x1p-24", "0x3f7fffff", "1"),
            ("fract 0x3f7fffff", "0x3f7fffff", "1"),
            ("fract --format f16 -0x1p-12", "1", "0x3bfe"),
            ("fract --format f16 -0x1p-11", "0x3bff", "1"),
            ("round 2.5", "2 3", "1 4 2.5"),
            ("round -3.5", "-3 -4", "-2 -5"),
            ("round 0.5", "0 1", "-1"),
            ("round 0x40200001", "3", "2"),
            ("round 0x401fffff", "2", "3"),
            ("roundeven 2.5", "2", "3"),
            ("atan2 0 0", "1", ""),
            ("atan2 0 1", "0", "1"),
            ("atan2 -0 -1", "3.1415927 -3.1415927", "0"),
            ("atan2 -1e-30 -1", "-3.1415927", "3.1415927"),
            // The quotients are 2 and 3 ULP under the largest f16, and the limit is 2.5.
            ("div --format f16 32720 0.5", "inf", "-inf"),
            ("div --format f16 32704 0.5", "65408", "inf"),
        ],
    );
}

#[test]
fn only_vulkan_may_factor_or_expand_a_formula() {
    // Each result that passes is beyond the reach of the formula as it is written.
    let cases = [
        ("asin 0x3785", "0x37df", "0x37e0"),
        ("acos 0x3785", "0x3c5a", "0x3c5b"),
        ("acosh 0x3e1b", "0x3bea", "0x3beb"),
        ("atanh 0xbb33", "0xbdfc", "0xbdfd"),
    ];
    judge("vulkan --format f16", &cases);
    judge("wgsl --format f16", &[("acosh 0x3e1b", "", "0x3bea"), ("atanh 0xbb33", "0xbde3", "0xbdf0")]);
}

#[test]
fn wgsl_may_confuse_two_subnormals_and_rounds_ties_to_even() {
    judge(
        "wgsl",
        &[
            ("min 1e-40 2e-40", "1e-40 2e-40 0", "1.5e-40 3e-40"),
            ("max -1e-40 2e-40", "-1e-40 2e-40 0", "1e-40"),
            ("max --format f16 0x0001 0x0002", "0x0001 0x0002", "0x0003"),
            ("min 1e-40 0x1p-126", "1e-40 0", "0x1p-126"),
            ("max 1 2", "2", "1"),
            ("round 2.5", "2", "1"),
            ("round 3.5", "4", "3"),
            ("fract -1e-10", "1", "0.5"),
        ],
    );
    judge("vulkan", &[("min 1e-40 2e-40", "1e-40", "2e-40")]);
}

#[test]
fn opencl_allows_its_edge_cases() {
    judge(
        "opencl",
        &[
            ("nextafter -0 1", "0x1p-126 0x1p-149", "-0x1p-126 0x00800001 0x1p-148"),
            ("nextafter 0 -1", "-0x1p-126", "0x1p-126"),
            ("nextafter 1e-40 1", "0x1p-126", "0x00800001"),
            ("nextafter 0x1p-126 0", "0", "0x1p-126"),
            ("nextafter 0 0", "0", "0x1p-126"),
            ("nextafter --format f16 -0 1", "0x1p-14", "0x0401"),
            ("nextafter --subnormals -0 1", "0x1p-149", "0x1p-126"),
            ("nextafter --subnormals --cflags -cl-denorms-are-zero -0 1", "0x1p-126", ""),
            ("nextafter --format f64 -0 1", "", "0x1p-1022"),
            ("nextafter --format f64 --cflags -cl-denorms-are-zero -0 1", "0x1p-1022", ""),
            ("acospi 0", "0x3f000001", "0x3f000010"),
            ("acospi 1", "0", "0x1p-149"),
            ("erfc 0", "0x3f800001", "0x3f800010"),
            ("erfc -inf", "2", "0x40000001"),
            ("exp10 0", "0x3f800001", "0x3f800002"),
            ("max --symbol max 1 nan", "nan", ""),
            ("fmax --symbol fmax 1 nan", "1", "nan"),
            ("max --symbol max 1 2", "2", "1"),
            ("fma --symbol mad 1e30 1e30 -inf", "nan -inf", "inf 0"),
            ("fma --symbol mad --subnormals 0x1p-149 0.75 -0x1p-149", "0 -0", "0x1p-148"),
            ("fma --symbol mad --subnormals 0x1p-149 1.25 -0x1p-149", "0", "-0"),
            ("fma --symbol mad --format f64 1 0 1", "nan 2", ""),
            ("fma 1e30 1e30 -inf", "-inf", "nan"),
            ("recip --cflags -cl-no-signed-zeros -0", "inf -inf", "0 nan"),
            ("recip -0", "-inf", "inf"),
        ],
    );
}

#[test]
fn relaxed_opencl_allows_its_derived_functions() {
    let cases = [
        ("pow 0 -1", "0 inf", "1 nan"),
        ("pow -0 -3", "0 -inf", "1"),
        ("pow 0 nan", "nan", "0"),
        ("pow 1e-30 -1", "1e30", "0"),
        ("powr 0 -1", "inf", "0"),
        ("pow 1 inf", "nan 1", "2"),
        ("acosh -1e10", "nan -inf", "inf"),
        ("rootn inf 0", "nan 5", ""),
        ("powr -inf 1", "nan 5", ""),
        ("atanh inf", "nan 5", ""),
        ("sinh inf", "nan", ""),
        ("sinh 1", "1.1752", "nan"),
        ("pow nan 0", "nan 1", "2"),
        ("pow -2 inf", "nan 0", ""),
        ("pow 2 inf", "inf", "nan 0"),
        ("pown inf 0", "nan 1", "2"),
        ("tanh inf", "nan 1", "0"),
        ("tanh 100", "nan 1", "42"),
        ("asinh -inf", "nan -inf", "0"),
        ("atan2 inf inf", "nan 0.7853982", "2"),
        ("cosh inf", "nan", ""),
        ("cosh nan", "nan", "1"),
        ("div inf 0x1p127", "nan inf", "0"),
        ("div inf 2", "inf", "nan"),
    ];
    judge("opencl-relaxed", &cases);
    judge("opencl-embedded --math unsafe", &cases);
    judge("opencl", &[("pow 0 -1", "inf", "0"), ("tanh inf", "1", "nan")]);
}

#[test]
fn sleef_has_fast_variants_and_any_zero_out_of_range() {
    judge(
        "sleef",
        &[
            ("sin --symbol Sleef_fastsinf4_u3500sse2 1", "0.84148", "0.8416"),
            ("sin --symbol Sleef_sinf4_u35sse2 1", "", "0.84148"),
            ("pow --symbol Sleef_fastpowf_u3500 3 2", "9.0003", "9.001"),
            ("sinpi -2e7", "0 -0 1", "1.5 nan"),
            ("sinpi -2", "-0", "0"),
        ],
    );
}

#[test]
fn a_users_file_may_name_results_roundings_and_excuses() {
    let spec = "version = 1\nrounding = { up = '*_up' }\nrule = [
        { functions = 'exp', excused = 'ftz', limit = 'between 1 and 2 or nan where x > 0; anything' },
        { limit = 'cr' },
    ]";
    let project = Project::new().file("own.toml", spec);
    let line = "explain --spec own.toml --fn exp";
    assert_eq!(project.result(&format!("{line} 5 --got 1.5 --allow ftz"), 0)["verdict"], "pass");
    assert_eq!(project.result(&format!("{line} -inf --got nan --allow ftz"), 0)["verdict"], "measured");
    project.result(&format!("{line} 5 --got 2.5 --allow ftz"), 1);
    project.result(&format!("{line} 5 --got 1.5"), 1);
    project.result(&format!("{line} 1e-20 --got 1 --symbol exp_up"), 1);
    for (rest, phrases) in [
        ("[rounding]\nsideways = '*'", ["line 3", "sideways"]),
        ("[[rule]]\nlimit = 'between 1'", ["line 3", "two ends"]),
        ("[[rule]]\nlimit = 'exactly y'", ["speaks of y", "exp"]),
        ("[[rule]]\nexcused = 'fzt'", ["line 3", "`ftz`"]),
    ] {
        Project::new().file("bad.toml", format!("version = 1\n{rest}")).refuses("sweep expf --spec bad.toml", &phrases);
    }
}

#[test]
fn cuda_switches_count_as_its_compiler_reads_them() {
    judge(
        "cuda",
        &[
            ("exp2 --cflags '--ftz true' -140", "0 0x1p-140", "1e-38"),
            ("exp2 --cflags '-ftz=false --ftz true' -140", "0", "1e-38"),
            ("exp2 --cflags '-ftz=true --ftz=false' -140", "0x1p-140", "0"),
            ("exp2 --cflags '--ftz=false --use_fast_math' -140", "0x1p-140", "0"),
            ("div --cflags '--prec-div false' 1 3", "0.3333333", "0.333333"),
            ("div --cflags '--use_fast_math --prec-div=true' 1 3", "0.33333334", "0.3333333"),
            ("div --symbol __fdividef --cflags --prec-div=true 1 3", "0.3333333", "0.333333"),
            ("recip --cflags '--use_fast_math --prec-div=true' 3", "0.33333334", "0.3333333"),
            ("sqrt --cflags '--use_fast_math --prec-sqrt=true' 4", "2", "2.0000002"),
        ],
    );
}

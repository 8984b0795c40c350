//! Specifications, with a planted target just inside and just outside each kind of rule.

mod allowed;

use crate::{Project, category, number};

const HELPERS: &str = "
static float step(float x, int n) { uint32_t u = bits(x) + n; memcpy(&x, &u, 4); return x; }
static float unit(double x) { return ldexp(1, ilogb(x) - 23); }
/* The farthest float above `exact` that is within `error` of it, or with OUT the next. */
static float edge(double exact, double error) {
    float y = exact + error;
    if (y > exact + error) y = nextafterf(y, -INFINITY);
    return OUT ? nextafterf(y, INFINITY) : y;
}
";

#[test]
#[ignore = "full tier: slow"]
fn each_kind_of_rule_has_an_edge() {
    let cases = [
        ("edge(exp(x), 3 * unit(exp(x)))", "exp --spec opencl --range 1..1.01"),
        ("x == 1 ? (OUT ? step(2, 2) : step(2, -3)) : exp2(x)", "exp2 --spec opencl --range 1..1.0001"),
        ("edge(exp(x), (3 + floor(2 * x)) * unit(exp(x)))", "exp --spec opencl-relaxed --range 2.499..2.501"),
        (
            "edge(exp(x), (4 + floor(2 * x)) * unit(exp(x)))",
            "exp --spec opencl-embedded --math unsafe --range 2.499..2.501",
        ),
        ("edge(exp(x), (3 + 2.0 * x) * unit(exp(x)))", "exp --spec vulkan --range 2.499..2.501"),
        ("edge(sin(x), 0x1p-11)", "sin --spec wgsl --range 1..1.01"),
        ("x > step(3.1415925f, -OUT) ? NAN : sin(x)", "sin --spec opencl-relaxed --range 3.14..3.15"),
        ("x == 1 ? step(0x1p-21f, OUT - 1) : log(x)", "log --spec vulkan --range 0.999..1.001"),
        ("x == 1 ? step(0x1p-21f, OUT) : log(x)", "log --spec wgsl --range 0.999..1.001"),
        ("step(exp(x), 2 + OUT)", "exp --spec cuda --range 0.69..0.7"),
        ("edge(tanh(x), 0x1p-11 * tanh(x))", "tanh --spec cuda --math unsafe --range 0.5..0.51"),
        ("step(edge(1.0 * x * x, 0), (float)(1.0 * x * x) != 1.0 * x * x)", "x*x --limit faithful --range 1..1.01"),
        ("edge(exp2(1.0 * x), 1.0 * unit(exp2(x)))", "exp2 --spec sleef --range 1.1..1.11"),
        ("x > 88.5f - OUT * 1e-5f ? INFINITY : sinh(x)", "sinh --spec sleef --range 88.4..88.6"),
        ("x > 1e7f ? step(1, OUT) : fmod(x, 2) ? -1 : 1", "cospi --spec sleef --range 9999990..10000010"),
        ("edge(log(x), 4 * unit(log(x)))", "log --spec libmvec --range 3..3.01"),
        ("step(sqrtf(x), OUT && x == 2)", "sqrt --spec ieee --range 1.99..2.01"),
        ("step(exp(x), OUT ? x == 0 : x != 0)", "exp --spec opencl --range -1e-44..1e-44"),
        ("x == 1 ? OUT * 0x1p-149f : log(x)", "log --spec opencl --range 0.999..1.001"),
        ("x < 0x1p-126f + (3 + OUT) * 0x1p-149f ? 0 : x", "expm1 --spec opencl --range 1.1754e-38..1.1756e-38"),
        ("x < 0x1p-126f + OUT * 0x1p-149f ? -INFINITY : 1 / x", "recip --spec opencl --range 1.1754e-38..1.1756e-38"),
        // At 4, rsqrt may be 2 ULP low, so 1 / rsqrt may be 2 + 2^-22 and then 2.5 ULP more.
        ("step(2, 3 + OUT)", "sqrt --spec wgsl --range 4..4"),
        // Near 0, each exp may err by 3 ULP of 1 on its own side.
        ("x + (OUT ? 5 : 3) * 0x1p-23 * 0.75", "sinh --spec wgsl --range 1e-10..1.00001e-10"),
    ];
    for (body, options) in cases {
        let project = Project::with_c(&format!("{HELPERS} float f(float x) {{ return {body}; }}"));

        // Unsafe math is the rule here, not the build.
        let line =
            |out: i32| format!("sweep t.c:f --cflags '-DOUT={out} -fno-unsafe-math-optimizations' --fn {options}");
        assert_eq!(project.result(&line(0), 0)["verdict"], "pass", "{options}");
        project.result(&line(1), 1);
    }
}

#[test]
#[ignore = "full tier: slow"]
fn an_f16_divide_that_is_wrong_on_ties_fails_only_where_correct_rounding_is_asked() {
    let project = Project::with_c("_Float16 f(_Float16 x, _Float16 y) { return (double)x / y * (1 + 0x1p-40); }");
    let line = "sweep t.c:f --fn div --format f16 --range x=0..0.001 --range y=1..4";
    let old = project.result(&format!("{line} --spec opencl@3.0.17"), 1);
    assert_eq!((&old["max_ulp"], &old["limit"], &old["over_limit"]), (&0.5.into(), &"cr".into(), &old["misrounded"]));
    project.result(&format!("{line} --limit 0.5"), 0);
    let current = project.result(&format!("{line} --spec opencl"), 0);
    assert_eq!((&current["clauses"][0]["tightest"], &current["clauses"][0]["margin"]), (&"0.5".into(), &0.5.into()));
    let witness = &old["first_over"];
    let [x, y, got] = [&witness["args"][0], &witness["args"][1], &witness["got"]].map(|bits| bits.as_str().unwrap());
    project.result(&format!("explain --fn div --format f16 {x} {y} --got {got} --spec opencl@3.0.17"), 1);
    project.result(&format!("explain --fn div --format f16 {x} {y} --got {got} --spec opencl"), 0);
}

#[test]
#[ignore = "full tier: it needs OpenCL"]
fn only_finite_math_excuses_a_dropped_nan() {
    let project = Project::new()
        .file("p.cl", "float f(float x, float y) { return pow((as_uint(x) << 1) > 0xff000000 ? 1.0f : x, y); }");
    let line = |math: &str| format!("sweep p.cl:f --fn pow --spec opencl --budget 5000 --math {math}");
    assert!(category(&project.result(&line("unsafe"), 1), "number-for-nan").0 > 0);
    for math in ["finite-only", "fast-relaxed"] {
        assert!(category(&project.result(&line(math), 0), "not-finite").0 > 0);
    }
}

#[test]
fn an_error_is_measured_where_nothing_bounds_it_and_that_is_no_pass() {
    let project = Project::with_c("float f(float x) { return 0.5; }");
    let result = project.result("sweep t.c:f --fn sin --spec opencl-relaxed --range 4..4.1", 0);
    assert!(result["verdict"] == "measured" && number(&result["max_ulp"]) > 1e7);
    // The formula that relaxed pow may use is a bound too.
    let project = Project::with_c("float f(float x, float y) { return exp2f(y * log2f(x)) * (1 + OUT); }");
    let line = "sweep t.c:f --fn pow --spec opencl-relaxed --range 1.0001..1.0002 --range y=5e4..5e4 --cflags";
    project.result(&format!("{line} -DOUT=0.002f"), 0);
    project.result(&format!("{line} -DOUT=0.1f"), 1);
}

#[test]
#[ignore = "full tier: it needs OpenCL"]
fn a_device_is_held_to_what_it_claims_and_to_its_flags() {
    let project = Project::new().file("f.cl", "float f(float x) { return as_uint(x) < 0x800000 ? 0 : x; } float s(float x) { return as_float(as_uint(sqrt(x)) + 1); }");
    let line = "sweep f.cl:f --fn expm1 --spec opencl --range 1e-40..2e-40";
    project.result(line, 1);
    project.result(&format!("{line} --cflags -cl-denorms-are-zero"), 0);
    let line = "sweep f.cl:s --fn sqrt --spec opencl --range 2..2.01";
    project.result(line, 0);
    project.result(&format!("{line} --cflags -cl-fp32-correctly-rounded-divide-sqrt"), 1);
    let line = "explain --fn expm1 1e-40 --got 0 --spec opencl";
    project.result(line, 0);
    project.result(&format!("{line} --subnormals"), 1);
}

#[test]
fn a_symbol_chooses_its_rule() {
    let project = Project::new();
    for (options, limit) in [
        ("sin --spec sleef --symbol Sleef_sinf8_u35avx2", "3.5"),
        ("sin --spec sleef", "1"),
        ("exp --spec cuda --symbol __expf", "2 + floor(abs(1.173*x)) steps"),
        ("exp --spec cuda --symbol expf", "2 steps"),
        ("exp2 --spec cuda --cflags --use_fast_math", "2 steps"),
        ("exp --spec opencl-embedded --symbol half_exp", "8192"),
        ("exp10 --spec opencl-embedded --math unsafe", "8192 ulp or from exp2(x*log2(10))"),
        ("1/x --format f16 --spec opencl@3.0.18", "1"),
        ("sqrt --format f16 --spec opencl@3.0.17", "cr"),
    ] {
        assert_eq!(project.result(&format!("explain 1 --got nan --fn {options}"), 1)["limit"], limit, "{options}");
    }
}

#[test]
fn a_users_file_extends_a_specification_and_its_mistakes_have_lines() {
    let good =
        "\u{feff}version = 1\r\nextends = 'OpenCL'\r\n\r\n[[rule]]\r\nfunctions = 'EXP, exp2'\r\nF32 = '0.4 ULP'\r\n";
    let project = Project::new().file("own.toml", good);
    project.result("sweep expf --range 1..1.01 --spec own.toml", 1);
    project.result("sweep logf --range 1..1.01 --spec own.toml", 0);
    for (rest, phrases) in [
        ("[[rule]]\nfunctions = 'epx'\nlimit = '1'", ["line 3", "`exp`"]),
        ("[[rule]]\nlimt = '1'", ["line 3", "`limit`"]),
        ("[[rule]]\nlimit = '1 where x < 1'", ["line 3", "elsewhere"]),
        ("[[rule]]\nlimit = '1; 2'", ["line 3", "no later clause"]),
        ("[[rule]]\nlimit = '1 where x = 1; 2'", ["line 3", "=="]),
        ("[[rule]]\nlimit = '1 where y < 1; 2'", ["speaks of y", "exp"]),
        ("[[rule]]\nlimit = 'from exp(x)'", ["inherits from itself", "exp"]),
        ("[[rule]]\nfunctions = 'log'\nlimit = '1'", ["no rule for exp", "--limit"]),
        ("extends = 'bad.toml'", ["line 2", "8 deep"]),
        ("rules = []", ["line 2", "rules"]),
    ] {
        Project::new().file("bad.toml", format!("version = 1\n{rest}")).refuses("sweep expf --spec bad.toml", &phrases);
    }
    project.file("new.toml", "version = 2").refuses("sweep expf --spec new.toml", &["upgrade"]);
    Project::new().refuses("sweep expf --spec opnecl", &["`opencl`"]);
}

#[test]
fn every_built_in_has_a_rule_in_its_own_specifications() {
    use lastbit_float::Format;
    use lastbit_targets::device::Backend;
    let others = [("opencl-embedded", Backend::OpenCl), ("opencl@3.0.17", Backend::OpenCl), ("vulkan", Backend::Wgsl)];
    for ((name, backend), is_unsafe) in
        Backend::ALL.into_iter().chain(others).flat_map(|spec| [(spec, false), (spec, true)])
    {
        let spec = lastbit_sweep::Spec::open(name).unwrap();
        for format in
            [Format::F16, Format::F32, Format::F64].into_iter().take(if backend == Backend::Wgsl { 2 } else { 3 })
        {
            for symbol in backend.builtins(format) {
                for function in lastbit_targets::named(&format!("{}:{symbol}", backend.name())).unwrap().functions {
                    let function = &lastbit_oracle::Function::new(function, format, Default::default()).unwrap();
                    let case = lastbit_sweep::Case {
                        function,
                        format,
                        symbol: Some(&symbol),
                        flags: "",
                        is_unsafe,
                        claims: None,
                    };
                    let rule = spec.rule(&case, &Default::default()).unwrap();
                    assert!(rule.limit.is_some() && rule.suits(function).is_ok(), "{name}: {symbol} in {format}");
                }
            }
        }
    }
}

#[test]
fn what_cannot_be_held_to_a_limit_is_no_pass() {
    let project = Project::with_c("float native_mine(float x) { return 42; } float zero(float x) { return 0; }");
    let line = "sweep t.c:native_mine --fn";
    project.result(&format!("{line} exp --spec opencl --range 1..1"), 1);
    assert_eq!(
        project.result(&format!("{line} exp --limit '1 where x/10 >= 0.1; unbounded' --range 1..1"), 2)["undecided"],
        1
    );
    let result = project.result(&format!("{line} tan --spec cuda --math unsafe --range 4..4.0001"), 0);
    assert!(result["verdict"] == "measured" && result["unbounded"] == result["inputs"]);
    project.result(&format!("{line} cbrt --spec opencl-relaxed --range 1e-40..1.001e-40"), 1);
    project.result("sweep t.c:zero --fn tanh --spec cuda --math unsafe --range 1e-40..1.001e-40", 1);
    project.result("sweep t.c:zero --fn asin --spec cuda --math unsafe --range 1e-40..1.001e-40", 0);
}

//! A known name is called with its own signature, or refused.

use crate::{Project, lacks};
use std::process::Command;

#[test]
fn a_name_with_another_signature_is_refused_however_it_is_asked() {
    let project = Project::new();
    for (symbol, why) in [
        ("expl", "long double"),
        ("lgammal_r", "long double"),
        ("faddl", "long double"),
        ("nexttowardf", "long double"),
        ("expf128", "_Float128"),
        ("f32addf128", "_Float128"),
        ("sincosf64x", "_Float64x"),
        ("cexpf", "complex"),
        ("cabsl", "complex"),
        ("conjf32", "complex"),
        ("lrintf", "returns an integer"),
        ("ilogb", "returns an integer"),
        ("__signbitf", "returns an integer"),
        ("abs", "integers"),
        ("libc.so.6:div", "integers"),
        ("nanf", "pointer"),
        ("Sleef_ilogbf", "SLEEF"),
        ("Sleef_ldexpf8_avx", "SLEEF"),
        ("Sleef_sincospil_u05", "SLEEF"),
    ] {
        let name = symbol.rsplit(':').next().unwrap();
        for options in ["".into(), "--fn exp --format f64 --abi scalar".into(), format!("--fn exp --call '{name}(x)'")]
        {
            let ran = project.run(&format!("sweep {symbol} {options} --range 1..1"));
            assert!(
                ran.status == 2 && ran.stderr.contains(why) && !ran.stderr.contains("--"),
                "{symbol}: {}",
                ran.stderr
            );
        }
    }
    for (line, why) in [
        ("expf --format f64 --abi scalar", "is f32, not f64"),
        ("expf --format f64 --call 'expf((float)x)'", "is f32, not f64"),
        ("expf --abi array", "drop --abi"),
        ("powf --fn exp --abi scalar", "do not fit"),
        ("scalbf --fn ldexp", "do not fit"),
        ("atoi --fn convert", "none of C's"),
    ] {
        project.refuses(&format!("sweep {line} --range 1..1"), &[why]);
    }
    assert!(!project.run("sweep expf --format f64").stderr.contains("--abi"));
}

#[test]
fn rarer_names_are_called_rightly() {
    for (line, format) in [
        ("sqrtf32x", "f64"),
        ("drem", "f64"),
        ("fmaxmag", "f64"),
        ("scalblnf --range n=-9..9", "f32"),
        ("fadd", "f32"),
        ("f32divf64", "f32"),
        ("significand --fn x --range 1..1.9", "f64"),
        ("Sleef_frfrexp", "f64"),
    ] {
        let range = if line.contains("1..") { "" } else { "--range x=1..9" };
        let line = format!("sweep {line} {range} --budget 1e4 --quick --limit cr --allow zero-sign");
        assert_eq!(Project::new().result(&line, 0)["format"], format, "{line}");
    }
}

#[test]
fn another_library_may_mean_something_else_by_a_name() {
    let project = Project::new()
        .file(
            "t.c",
            "float fsqrt(float x) { return __builtin_sqrt(x); } float cexp(float x) { return x; }
             double _Z4samed(double x) { return x; } long double _Z4samee(long double x) { return x; }
             typedef double two __attribute__((vector_size(16))); two _ZGVbN2v_same(two x) { return x; }",
        )
        .built("-w");
    let line = |rest: &str| format!("sweep libt.so:{rest} --range 1..1.00000000001 --limit cr");
    project.refuses(&line("fsqrt --fn sqrt"), &["--from f64", "really has"]);
    project.result(&line("fsqrt --fn sqrt --format f32"), 0);
    project.refuses(&line("cexp --fn x"), &["complex"]);
    project.result(&line("cexp --fn x --abi scalar"), 0);
    project.refuses(&line("_Z4samee --fn x --format f64"), &["wider than double"]);
    for symbol in ["_Z4samed", "_ZGVbN2v_same"].into_iter().take(if cfg!(target_arch = "x86_64") { 2 } else { 1 }) {
        project.refuses(&line(&format!("{symbol} --fn x")), &["--format"]);
        project.result(&line(&format!("{symbol} --fn x --format f64")), 0);
    }
}

/// The symbols that `init` takes from a file.
fn taken(project: &Project, file: &str) -> Vec<String> {
    let _ = std::fs::remove_file(project.0.path().join("lastbit.toml"));
    project.results(&format!("init {file}"), 0);
    let target = |line: &str| Some(line.strip_prefix("target = ")?.trim_matches('"').rsplit(':').next()?.to_owned());
    project.read("lastbit.toml").lines().filter_map(target).collect()
}

#[test]
#[ignore = "full tier: it needs musl"]
fn init_takes_only_float_functions_from_a_c_library() {
    let of_gcc = |name: &str| {
        let printed = Command::new("cc").arg(format!("-print-file-name={name}")).output().unwrap().stdout;
        String::from_utf8(printed).unwrap().trim().to_owned()
    };
    let musl = format!("/usr/lib/{}-linux-musl/libc.so", std::env::consts::ARCH);
    for (library, expected) in [(of_gcc("libm.so.6"), "expf"), (of_gcc("libc.so.6"), "ldexpf"), (musl, "expf")] {
        if lacks(std::path::Path::new(&library).exists(), &library) {
            continue;
        }
        let project = Project::new();
        let names = taken(&project, &library);
        assert!(names.iter().any(|name| name == expected), "{library}");
        // The compiler knows the true types: each must be declared in math.h, and return a float or a double, or nothing.
        let check = |name: &String| format!("_Static_assert(ON_FLOATS({name}), \"{name}\");\n");
        let header = "#define _GNU_SOURCE
            #include <math.h>
            #define IS(f, type) __builtin_types_compatible_p(__typeof__(f), type)
            #define ON(f, T) (IS(f, T(T)) || IS(f, T(T, T)) || IS(f, T(T, T, T)) || IS(f, T(T, int)) || IS(f, T(int, T)) \\
                || IS(f, T(T, T *)) || IS(f, T(T, int *)) || IS(f, T(T, T, int *)) || IS(f, void(T, T *, T *)))
            #define ON_FLOATS(f) (ON(f, float) || ON(f, double) || ON(f, _Float32) || ON(f, _Float64) || ON(f, _Float32x))\n";
        let project = project.file("types.c", header.to_owned() + &names.iter().map(check).collect::<String>());
        let compiled =
            Command::new("cc").args(["-fsyntax-only", "types.c"]).current_dir(project.0.path()).output().unwrap();
        assert!(compiled.status.success(), "{library}: {}", String::from_utf8_lossy(&compiled.stderr));
    }
}

#[test]
fn init_leaves_out_other_types_and_everyday_names() {
    let source = "#include <complex.h>
        int list_add(int *p) { return *p; } void log_message(char *p) {} int min(int x, int y) { return x; }
        long isqrt_u64(long x) { return x; } int sqrt_u32(int x) { return x; } int abs(int x) { return x; }
        long double wide_exp(long double x) { return x; } float complex cexpf(float complex x) { return x; }
        float my_ldexp_long(float x, long int n) { return x; }
        float fast_log(float x) { return x; } double tanh_f64(double x) { return x; }";
    let project = Project::new().file("t.c", source).built("-w");
    for file in ["t.c", "libt.so"] {
        assert_eq!(taken(&project, file), ["fast_log", "tanh_f64"]);
        assert!(project.read("lastbit.toml").contains("fn = \"tanh\"\nformat = \"f64\"\n"));
    }
    std::fs::remove_file(project.0.path().join("lastbit.toml")).unwrap();
    project.refuses("init libt.so:abs", &["no known function"]);
}

#[test]
fn an_exponent_that_is_cut_to_32_bits_fails() {
    let line = "sweep libt.so:scalblnf --range x=1..2 --budget 1e4 --quick --limit cr";
    for (exponent, status) in [("n > 999 ? 999 : n < -999 ? -999 : n", 0), ("(int)n", 1)] {
        let source = format!("float scalblnf(float x, long n) {{ return ldexpf(x, {exponent}); }}");
        Project::with_c(&source).built("").result(line, status);
    }
}

#[test]
fn init_does_not_guess_between_two_functions_in_a_name() {
    let define = |name| format!("float {name}(float x) {{ return x; }}\n");
    let source = ["log1p_exp", "log_sigmoid", "gelu_tanh", "inv_sqrt", "fast_expf"].map(define).concat();
    assert_eq!(taken(&Project::new().file("t.c", source), "t.c"), ["fast_expf", "gelu_tanh", "inv_sqrt"]);
}

//! Functions and kernels on PoCL, on lavapipe and in other programs.

use crate::{Project, Ran, number};
use lastbit_float::Format;
use lastbit_targets::device::{Backend, cuda, sources};
use lastbit_targets::{Abi, TargetOptions};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

#[test]
#[ignore = "full tier: it needs a device"]
fn a_device_gives_the_findings_of_the_same_function_on_the_cpu() {
    let project = Project::with_c("float f(float x) { return x * x * x; } _Float16 h(_Float16 x, _Float16 y) { return x * y; } double d(double x) { return x * x * x; }")
        .file("f.wgsl", "fn f(x: f32) -> f32 { return x * x * x; }");
    let findings = |line: &str| {
        let result = project.result(&format!("sweep {line}"), 0);
        ["inputs", "max_ulp", "misrounded", "histogram"]
            .map(|key| result[key].clone())
            .into_iter()
            .chain([result["worst"]["args"].clone()])
            .collect::<Vec<_>>()
    };
    let range = "--fn x^3 --range 1.1..1.15 --range -3.0001..-3";
    let native = findings(&format!("t.c:f {range}"));
    assert!(number(&native[2]) > 0.0);
    for target in ["opencl:x*x*x", "f.wgsl:f", "wgsl:x*x*x --abi vector:3"]
        .map(String::from)
        .into_iter()
        .chain([2, 3, 4, 8, 16].map(|width| format!("opencl:x*x*x --abi vector:{width}")))
    {
        assert_eq!(findings(&format!("{target} {range}")), native, "{target}");
    }
    let range = "--fn mul --format f16 --range 1..1.5";
    assert_eq!(findings(&format!("wgsl:mul {range}")), findings(&format!("t.c:h {range}")));
    let range = "--fn x^3 --format f64 --range 1..1.000000000001";
    assert_eq!(findings(&format!("opencl:x*x*x {range}")), findings(&format!("t.c:d {range}")));
}

#[test]
#[ignore = "full tier: it needs a device"]
fn relaxed_powers_have_a_worst_case_in_each_mode() {
    for math in ["unsafe", "finite-only", "fast-relaxed"] {
        let ran = Project::new().run(&format!(
            "sweep opencl:pow opencl:powr opencl:pown opencl:rootn --spec opencl --math {math} --budget 5000 --json"
        ));
        assert!(ran.status < 2 && ran.results().len() == 4, "{}", ran.stderr);
        for result in ran.results() {
            assert!(number(&result["max_ulp"]) > 0.5 && result["worst"]["args"][1].is_string());
            assert!(result["origin"]["flags"].as_str().unwrap().contains(&math[..4]));
        }
    }
}

#[test]
#[ignore = "full tier: it needs a device"]
fn a_survey_has_a_row_for_each_built_in_and_goes_on_after_a_failure() {
    let results = Project::new().results("sweep wgsl:all --format f16 --budget 2000 --quick --limit 0.6", 1);
    assert_eq!(results.len(), Backend::Wgsl.builtins(Format::F16).len());
    assert!(results.iter().any(|row| row["verdict"] == "fail") && results[results.len() - 2]["verdict"] == "pass");
}

#[test]
#[ignore = "full tier: it needs a device"]
fn a_reciprocal_is_a_kernel_of_one_argument() {
    for backend in ["opencl", "cuda", "wgsl"] {
        let source = Project::new().run(&format!("sweep {backend}:1/x --show-source")).stdout;
        assert!(source.contains("(1) / x") && !source.contains("list_y"), "{source}");
    }
}

#[test]
#[ignore = "full tier: it needs a device"]
fn what_a_device_lacks_is_named() {
    let project = Project::new()
        .file("bad.cl", "float f(float x) { return undeclared; }")
        .file("bad.wgsl", "fn f(x: f32) -> f32 { return undeclared; }");
    project.refuses("sweep bad.cl:f --fn exp", &["undeclared"]);
    project.refuses("sweep bad.wgsl:f --fn exp", &["undeclared"]);
    project.refuses("sweep opencl:exp --device 99", &["no opencl device `99`", "choose from 0"]);
    project.refuses("sweep wgsl:exp --format f64", &["no f64"]);
    let output = project.command("sweep opencl:exp").env("OCL_ICD_VENDORS", project.0.path()).output().unwrap();
    assert!(output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("pocl-opencl-icd"));
    let listed = &project.result("list", 0)["back_ends"][0]["devices"][0]["formats"];
    assert!(
        listed
            .as_array()
            .unwrap()
            .iter()
            .any(|claims| claims["format"] == "f32" && claims["rounds_to_nearest"] == true)
    );
}

#[test]
#[ignore = "full tier: it needs a device"]
fn a_hung_device_is_an_error() {
    let project =
        Project::new().file("h.cl", "float f(float x) { volatile float y = x; while (y == 1.5f) {} return x; }");
    project.refuses("sweep h.cl:f --fn convert --range 1.49..1.51 --limit 1 --timeout 3s", &["hung"]);
}

#[test]
#[ignore = "full tier: it needs NVRTC"]
fn all_cuda_source_compiles() {
    let mut texts = Vec::new();
    for (format, abi) in [(Format::F32, 1), (Format::F64, 1), (Format::F16, 1), (Format::F16, 2), (Format::BF16, 1)] {
        for name in Backend::Cuda.builtins(format).iter().filter(|name| abi == 1 || !name.starts_with('_')) {
            let options =
                TargetOptions { format: Some(format), abi: Some(Abi::Lanes(abi)), ..TargetOptions::default() };
            let each = sources(&format!("cuda:{name}"), &options).unwrap();
            texts.extend(each.into_iter().map(|text| (format, text)));
        }
    }
    // Headers take most of the time, so each format's kernels are compiled together.
    for group in texts.chunk_by(|a, b| a.0 == b.0) {
        let renamed =
            |(number, (_, text)): (usize, &(Format, String))| text.replace("lastbit_", &format!("lastbit{number}_"));
        cuda::compile(&group.iter().enumerate().map(renamed).collect::<String>(), &[], 80).unwrap();
    }
    assert!(cuda::compile("void f() { undeclared(); }", &[], 80).unwrap_err().to_string().contains("undeclared"));
}

fn runner(project: &Project, compiler: &str, flags: &[&str]) {
    let runner = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/runner.c");
    let mut command = Command::new(compiler);
    assert!(
        command
            .args(["-O2", runner, "-o", "runner", "-lm"])
            .args(flags)
            .current_dir(project.0.path())
            .status()
            .unwrap()
            .success()
    );
}

#[test]
#[ignore = "full tier: it needs qemu"]
fn a_neon_function_is_swept_under_qemu() {
    let project = Project::new().file(
        "neon.h",
        "#include <arm_neon.h>\nstatic void neon(const float *x, float *y, unsigned count) { for (unsigned i = 0; i < count; i += 4) vst1q_f32(y + i, vrecpeq_f32(vld1q_f32(x + i))); }",
    );
    runner(&project, "aarch64-linux-gnu-gcc", &["-static", "-include", "neon.h", "-DCOMPUTE=neon"]);
    // Arm's estimate of a reciprocal has eight bits.
    let line = "sweep 'exec:qemu-aarch64 ./runner' --fn recip --range 1.001..1.5 --limit";
    assert!(project.result(&format!("{line} '2^-8 relative'"), 0)["exhaustive"] == true);
    project.result(&format!("{line} '2^-9 relative'"), 1);
}

#[test]
#[ignore = "full tier: slow"]
fn a_runner_that_dies_or_answers_short_is_an_error() {
    let project = Project::new();
    runner(&project, "cc", &[]);
    let line =
        |command: &str| format!("sweep 'exec:{command}' --fn exp --range 1..1.1 --limit 1 --threads 1 --timeout 2s");
    project.result(&line("./runner"), 0);
    project.refuses(&line("exit 3"), &["exit status: 3"]);
    project.refuses(&line("./runner | head -c 1000"), &["it "]);
    project.refuses(&line("head -c 40 | ./runner"), &["ended before its answer was whole"]);
    project.refuses(&line("echo Welcome home; ./runner"), &["does not start a reply"]);
    project.refuses(&line("printf \"LBA1\\1\\0\\0\\0\"; cat >/dev/null"), &["with 1 results"]);
}

const GEMM: &str = "
#pragma OPENCL FP_CONTRACT OFF
__kernel void gemm(__global const float *a, __global const float *b, __global float *c, long m, long n, long k) {
    long j = get_global_id(0), i = get_global_id(1);
    if (i >= m || j >= n) return;
    float sums[2] = {0, 0};
    for (long p = 0; p < k - DROP; p++) sums[p % 2] = fma(a[i * k + p], b[p * n + j], sums[p % 2]);
    c[i * n + j] = sums[0] + sums[1];
}";

#[test]
#[ignore = "full tier: it needs a device"]
fn a_kernel_on_a_device_is_audited_revealed_and_raced() {
    let project = Project::new().file("g.cl", GEMM);
    let kernel = "g.cl:gemm --shape 9x10x33 --cflags -DDROP=";
    project.result(&format!("audit {kernel}0"), 0);
    project.result(&format!("audit {kernel}1"), 1);
    assert!(project.run(&format!("reveal {kernel}0")).stdout.contains("2 lanes"));
    let steps = project.results(&format!("tradeoff {kernel}0 --step split-k-2"), 0);
    assert!(steps[0]["vs_stock"]["identical"] == 1.0 && number(&steps[2]["vs_stock"]["identical"]) < 1.0);
    assert!(number(&project.result(&format!("bench g.cl:gemm {kernel}0 --runs 6"), 0)["speedup"]) > 0.0);
}

/// An OpenCL layer that reports the embedded profile.
const EMBEDDED_LAYER: &str = r#"
static void *const *real, *layer[256];
static int device_info(void *device, unsigned name, size_t size, void *to, size_t *needed) {
    if (name != 0x102e) return ((int (*)(void *, unsigned, size_t, void *, size_t *))real[3])(device, name, size, to, needed);
    if (needed) *needed = sizeof "EMBEDDED_PROFILE";
    if (to) snprintf(to, size, "EMBEDDED_PROFILE");
    return 0;
}
int clGetLayerInfo(unsigned name, size_t size, unsigned *version, size_t *needed) {
    if (name != 0x4240) return -30;
    if (version) *version = 100;
    if (needed) *needed = sizeof *version;
    return 0;
}
int clInitLayer(unsigned count, void *const *target, unsigned *layer_count, void ***table) {
    real = memcpy(malloc(count * sizeof *target), target, count * sizeof *target);
    layer[3] = device_info;
    *layer_count = count, *table = layer;
    return 0;
}"#;

#[test]
#[ignore = "full tier: it needs OpenCL"]
fn a_survey_of_an_embedded_device_uses_the_embedded_rules() {
    let project = Project::with_c(EMBEDDED_LAYER).built("");
    let mut command = project.command("sweep opencl:all --format f32 --range 1..1 --budget 1000 --quick");
    command.env("OPENCL_LAYERS", project.0.path().join("libt.so")).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut survey = command.spawn().unwrap();
    let mut rows = BufReader::new(survey.stdout.take().unwrap()).lines().map(Result::unwrap);
    // Division is the first row whose limit differs, from 2.5, and the rest would take minutes.
    let division = rows.find(|row| row.starts_with("div ")).unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", survey.id())]).status().unwrap().success());
    rows.for_each(drop);
    survey.wait().unwrap();
    assert!(division.ends_with(" 3 ulp"), "{division}");
    assert_eq!(Backend::OpenCl.specification(None).unwrap(), "opencl");
}

#[test]
#[ignore = "full tier: it needs NVRTC"]
fn a_cuda_cast_takes_its_formats_from_its_name() {
    let source = &sources("cuda:__float2half_rz", &TargetOptions::default()).unwrap()[0];
    assert!(source.contains("__half lastbit_function(float x)") && source.contains("__float2half_rz(x)"), "{source}");
    cuda::compile(source, &[], 80).unwrap();
}

/// Runs the command with fake CUDA libraries, built with these flags, ahead of any real ones.
fn with_fake_cuda(flags: &str) -> impl Fn(&str, &[(&str, &str)]) -> Ran + use<> {
    let project = Project::new().file("t.c", include_str!("devices/fake_cuda.c")).built(flags);
    for name in ["libcuda.so", "libcublas.so", "libnvrtc.so"] {
        std::os::unix::fs::symlink("libt.so", project.0.path().join(name)).unwrap();
    }
    move |line, variables| {
        let mut command = project.command(line);
        Ran::from(command.env("LD_LIBRARY_PATH", project.0.path()).envs(variables.iter().copied()).output().unwrap())
    }
}

const CUDA_IDENTITY: &str = "sweep cuda:x --fn convert --range 1..1.1 --limit cr";

#[test]
fn kernels_and_cublas_run_on_a_cuda_11_driver() {
    let run = with_fake_cuda("");
    let ran = run(&format!("{CUDA_IDENTITY} --json"), &[]);
    assert!(ran.status == 0 && ran.results()[0]["origin"]["driver"] == "CUDA 11.4, sm_75", "{}", ran.stderr);
    for kernel in ["Sgemm --layout nn", "Sgemm --layout nt", "Dgemm --layout tn"] {
        let ran = run(&format!("audit cuda:cublas{kernel} --shape 3x5x7"), &[]);
        assert_eq!(ran.status, 0, "{kernel}\n{}{}", ran.stdout, ran.stderr);
    }
    let ran = run(CUDA_IDENTITY, &[("LAUNCH_FAILS", "1")]);
    assert!(ran.status == 2 && ran.stderr.contains("CUDA error 1 (invalid argument)"), "{}", ran.stderr);
}

#[test]
fn a_cuda_driver_that_lacks_a_function_is_refused_without_a_panic() {
    let ran = with_fake_cuda("-DTOO_OLD")(CUDA_IDENTITY, &[]);
    assert!(ran.status == 2 && ran.stderr.contains("too old to have cuEventSynchronize"), "{}", ran.stderr);
}

#[test]
fn a_device_source_may_be_saved_as_utf16() {
    let text = "\u{feff}float f(float x) { return x + 1; }";
    let project = Project::new().file("f.cl", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert!(project.run("sweep f.cl:f --fn x+1 --show-source").stdout.contains("{ return x + 1; }"));
}

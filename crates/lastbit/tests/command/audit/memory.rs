//! Faults of memory and of threads, which every command that calls a kernel must see.

use crate::Project;

const KERNELS: &str = "
#define GEMM(name) void name(const float *a, const float *b, float *c, long m, long n, long k)
GEMM(stock) {
    for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) {
        float s = 0; for (long p = 0; p < k; p++) s += a[i * k + p] * b[p * n + j]; c[i * n + j] = s; } }
GEMM(never_zeroes) {
    for (long i = 0; i < m; i++) for (long p = 0; p < k; p++) for (long j = 0; j < n; j++) c[i * n + j] += a[i * k + p] * b[p * n + j]; }
GEMM(overruns) { stock(a, b, c, m, n, k); for (int j = 0; j < 7; j++) c[m * n + j] = 0; }
GEMM(aligned_only) { stock((const float *)((uintptr_t)a & ~(uintptr_t)31), b, c, m, n, k); }
GEMM(traps_unaligned) { if ((uintptr_t)b % 16) abort(); stock(a, b, c, m, n, k); }
GEMM(reads_after) { stock(a, b, c, m, n, k); (void)((const volatile float *)b)[k * n]; }
GEMM(reads_before) { stock(a, b, c, m, n, k); (void)((const volatile float *)a)[-1]; }
GEMM(rewrites_after) { stock(a, b, c, m, n, k); volatile float *past = c + m * n; *past = *past; }
GEMM(reads_ahead) { stock(a, b, c, m, n, k); if ((uintptr_t)c % 64 == 0) (void)((volatile float *)c)[m * n + 15]; }
GEMM(adds_zero_times) { stock(a, b, c, m, n, k); c[0] += 0 * a[m * k]; }
GEMM(leaves_early) { for (long t = 0; t < k * n; t++) if (b[t] != 0) return stock(a, b, c, m, n, k); }
GEMM(skips_rows) {
    for (long i = 0; i < m; i++) for (long p = 0; p < k; p++) if (a[i * k + p] != 0) { stock(a + i * k, b, c + i * n, 1, n, k); break; } }
GEMM(pads_on_heap) { float *volatile tile = malloc(8192); stock(a, b, c, m, n, k); c[0] += 0 * tile[1500]; free(tile); }
GEMM(pads_on_stack) { volatile float tile[8192]; stock(a, b, c, m, n, k); c[0] += 0 * tile[4000]; }
GEMM(keeps_padding) {
    static float row[64]; memcpy(row, a, 4 * k); stock(a, b, c, m, n, k); for (long p = k; p % 8; p++) c[0] += row[p]; }
GEMM(sized_once) { static long first; first = first ? first : k; stock(a, b, c, m, n, k); if (k > first) c[0] = 0; }
GEMM(crashes) { abort(); }
";

#[test]
#[ignore = "full tier: slow"]
fn every_command_sees_a_misuse_of_memory() {
    let project = Project::with_c(KERNELS).built("");
    project.result("reveal libt.so:stock --shape 4x4x20 --one-shape -o g.toml", 0);
    let faults = [
        ("never_zeroes", "reads-output", "--zeroed-output"),
        ("overruns", "out-of-bounds: it writes 1 element(s) past the end of the output", ""),
        ("aligned_only", "needs-alignment", "--aligned"),
        ("traps_unaligned", "needs-alignment", "--aligned"),
        ("reads_after", "out-of-bounds: it reads or writes past the end of B", ""),
        ("reads_before", "out-of-bounds: it reads or writes before the start of A", ""),
        ("rewrites_after", "out-of-bounds: it reads or writes past the end of the output", ""),
        ("adds_zero_times", "out-of-bounds: it reads outside its inputs", ""),
        ("leaves_early", "not-written: it leaves an output as it was when B is all zeros", ""),
        ("pads_on_stack", "uninitialised-memory", ""),
    ];
    let commands = [
        "replay g.toml --against KERNEL",
        "reveal KERNEL --one-shape",
        "bench libt.so:stock KERNEL --runs 4",
        "bench KERNEL libt.so:stock --runs 4",
        "tradeoff KERNEL --step fused --budget 1ms",
        "tradeoff libt.so:stock --candidate KERNEL --step fused --budget 1ms",
    ];
    for (name, words, declaration) in faults {
        let line = |command: &str| command.replace("KERNEL", &format!("libt.so:{name}")) + " --shape 4x4x20";
        let fault = &project.result(&line("audit KERNEL"), 1)["faults"][0];
        assert!(
            format!("{}: {}", fault["kind"].as_str().unwrap(), fault["evidence"].as_str().unwrap()).starts_with(words)
        );
        for line in commands.map(line) {
            let ran = project.run(&line);
            assert!(
                ran.status == 1 && (ran.stdout.clone() + &ran.stderr).contains(words),
                "{line}\n{}{}",
                ran.stdout,
                ran.stderr
            );
        }
        for line in commands.into_iter().chain(["audit KERNEL"]).map(line).filter(|_| !declaration.is_empty()) {
            project.results(&format!("{line} {declaration}"), 0);
        }
    }
}

#[test]
fn a_stray_read_that_only_aligned_buffers_meet_is_seen() {
    let result = Project::with_c(KERNELS).result("audit t.c:reads_ahead --shape 3x3x5", 1);
    assert_eq!(result["faults"][0]["kind"], "out-of-bounds");
}

#[test]
fn outputs_are_written_where_a_row_is_all_zeros() {
    let project = Project::with_c(KERNELS).built("");
    assert_eq!(project.result("audit libt.so:skips_rows --shape 5x7x21", 1)["faults"][0]["kind"], "not-written");
    project.result("audit libt.so:leaves_early --shape 5x7x21 --zeroed-output --skips-zeros", 0);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn new_heap_memory_is_not_taken_to_be_zero() {
    let result = Project::with_c(KERNELS).built("").result("audit libt.so:pads_on_heap --shape 3x3x5", 1);
    assert_eq!(result["faults"][0]["kind"], "uninitialised-memory");
}

#[test]
fn state_from_another_shape_shows_in_any_order() {
    let project = Project::with_c(KERNELS).built("");
    project.result("reveal libt.so:stock --shape 2x2x24 -o g.toml", 0);
    for command in ["audit ", "replay g.toml --against "] {
        for sizes in ["21,24", "24,21"] {
            for (name, status) in [("stock", 0), ("keeps_padding", 1), ("sized_once", 1)] {
                project.results(&format!("{command}libt.so:{name} --shape 2x2x{sizes}"), status);
            }
        }
    }
}

#[test]
fn a_crash_is_laid_to_the_kernel_that_crashed() {
    let project = Project::with_c(KERNELS).built("");
    project.refuses("bench libt.so:stock libt.so:crashes --shape 2x2x8", &["its rival libt.so:crashes"]);
    project.refuses("bench libt.so:crashes libt.so:stock --shape 2x2x8", &["libt.so:crashes: it "]);
}

#[test]
#[ignore = "full tier: it needs OpenCL"]
fn a_kernel_on_a_device_may_not_write_to_its_inputs() {
    let source = "kernel void f(global float *x, global float *sum, long k) {
        if (get_global_id(0) || get_global_id(1)) return;
        float s = 0; for (long t = 0; t < k; t++) s += x[t]; *sum = s; x[PLACE] = 0; }";
    let project = Project::new().file("f.cl", source);
    for (place, kind) in [("0", "input-changed"), ("k", "out-of-bounds")] {
        let result = project.result(&format!("audit f.cl:f --abi sum --shape 9 --cflags -DPLACE={place}"), 1);
        assert_eq!(result["faults"][0]["kind"], kind);
    }
}

#[test]
fn check_fails_a_kernel_that_misuses_memory() {
    let mut project = Project::with_c(KERNELS).built("");
    project.result("reveal libt.so:stock --shape 4x4x20 --one-shape -o g.toml", 0);
    for (name, status) in [("stock", 0), ("never_zeroes", 1), ("overruns", 1), ("aligned_only", 1), ("reads_after", 1)]
    {
        let source = format!("{KERNELS}GEMM(mine) {{ {name}(a, b, c, m, n, k); }}");
        project = project.file("k.c", format!("#include <stdint.h>\n#include <stdlib.h>\n{source}"));
        if status == 0 {
            project = project
                .file("lastbit.toml", "[[kernel]]\nname = \"mine\"\ntarget = \"k.c:mine\"\nrecipe = \"g.toml\"\n");
            project.results("lock", 0);
        }
        project.results("check", status);
    }
}

#[test]
fn a_dot_product_that_reads_past_its_end_fails_at_each_shape() {
    let project = Project::with_c(
        "float le(const float *x, const float *y, long n) { float s = 0; for (long i = 0; i <= n; i++) s += x[i] * y[i]; return s; }
         float no_tail(const float *x, const float *y, long n) {
             float s = 0; for (long i = 0; i < n; i += 8) for (int l = 0; l < 8; l++) s += x[i + l] * y[i + l]; return s; }
         float masked(const volatile float *x, const float *y, long n) {
             float s = 0; for (long i = 0; i < (n + 7) / 8 * 8; i++) { float value = x[i]; s += i < n ? value * y[i] : 0; } return s; }
         float touchy(const float *x, const float *y, long n) { if (x[0] > 1e30) abort(); return no_tail(x, y, n); }",
    );
    let kinds = |name: &str| -> Vec<String> {
        let results = project.results(&format!("audit t.c:{name} --abi dot --shape 1001,16,9"), 1);
        results.iter().map(|result| result["faults"][0]["kind"].as_str().unwrap_or("none").into()).collect()
    };
    assert_eq!(kinds("le"), ["out-of-bounds"; 3]);
    assert_eq!(kinds("no_tail"), ["out-of-bounds", "none", "out-of-bounds"]);
    assert_eq!(kinds("masked"), ["out-of-bounds", "none", "out-of-bounds"]);
    assert_ne!(kinds("touchy")[1], "none");
}

#[test]
fn a_race_is_found() {
    let project = Project::with_c(
        "#include <pthread.h>
         #include <sched.h>
         static float up(const float *x, long n) { float s = 0; while (n--) s += *x++; return s; }
         struct part { const float *x; long n; float sum; };
         static void *work(void *data) { struct part *part = data; part->sum = up(part->x, part->n); return 0; }
         float joined(const float *x, long n) {
             struct part half = {x, n / 2, 0}; pthread_t thread; pthread_create(&thread, 0, work, &half);
             float rest = up(x + n / 2, n - n / 2); pthread_join(thread, 0); return half.sum + rest; }
         /* As if a barrier were missing, it now and then takes a partial sum from the call before. */
         float stale(const float *x, long n) {
             static __thread float kept; static __thread const float *from; static __thread long turns;
             turns = from && from != x ? turns + 1 : 0; from = x;
             if (turns != 4) kept = up(x, n / 2);
             return kept + up(x + n / 2, n - n / 2); }
         float threaded(const float *x, long n) { joined(x, n); return stale(x, n); }
         float scratch(const float *x, long n) { static float copy[64]; memcpy(copy, x, 4 * n); sched_yield(); return up(copy, n); }",
    )
    .built("-pthread");
    let audit =
        |name: &str, status| project.result(&format!("audit --abi sum --shape 64 --aligned libt.so:{name}"), status);
    audit("joined", 0);
    assert_eq!(audit("stale", 1)["faults"][0]["kind"], "not-deterministic");
    let revealed = project.result("reveal --abi sum --shape 64 --aligned --one-shape libt.so:threaded", 1);
    assert!(revealed["mismatch"].to_string().contains("not-deterministic"));
    audit("scratch", 0);
}

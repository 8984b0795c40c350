//! `audit` passes every reordering, and names every planted fault.

mod blas_names;
mod from_rust;
mod memory;
mod scalars;
mod values;

use crate::Project;

/// A matrix product whose `ORDER` and `FAULT` are chosen when it is built.
const KERNEL: &str = r#"
static float cut(float x, int bits) { uint32_t u; memcpy(&u, &x, 4); u &= ~0u << (24 - bits); memcpy(&x, &u, 4); return x; }
static float pairwise(const float *p, long n) { return n == 1 ? p[0] : pairwise(p, n / 2) + pairwise(p + n / 2, n - n / 2); }
static float sum(const float *p, long k) {
    float s = 0, lanes[16] = {0}, lost = 0; double wide = 0;
    switch (ORDER) {
    case 0: for (long t = 0; t < k; t++) s = FAULT == 5 ? cut(s + p[t], 11) : s + p[t]; return s;
    case 1: for (long t = k; t--;) s += p[t]; return s;
    case 2: for (long t = 0; t < k; t++) lanes[t % 16] += p[t]; return pairwise(lanes, 16);
    case 3: return pairwise(p, k);
    case 4: for (long t = 0; t < k; t++) { float y = p[t] - lost, u = s + y; lost = u - s - y; s = u; } return s;
    case 5: for (long t = 0; t < k; t++) wide += p[t]; return wide;
    case 6: for (long t = 0; t < k; t++) s += p[t * 100003 % k]; return s;
    default: return cut(pairwise(p, k / 2), 8) + cut(pairwise(p + k / 2, k - k / 2), 8);
    }
}
void gemm(const float *a, const float *b, float *c, long m, long n, long k) {
    float *p = malloc(k * sizeof *p);
    for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) {
        int last = i == m - 1 && j == n - 1;
        for (long t = 0; t < k; t++) {
            float x = a[i * k + t], y = b[(FAULT == 11 && t == 5 ? 4 : t) * n + j];
            p[t] = FAULT == 3 ? cut(x, 11) * cut(y, 11) : FAULT == 4 && t == k - 1 ? x * cut(y, 8) : FAULT == 6 && x == 0 ? 0 : x * y;
        }
        if (FAULT == 1 && last) p[k - 3] = 0;
        if (FAULT == 2) p[k / 2] *= 2;
        if (FAULT == 7 && last) continue;
        float s = sum(p, k);
        c[i * n + j] = FAULT == 9 ? c[i * n + j] + s : FAULT == 10 && s != s ? 0 : s;
    }
    if (FAULT == 8) c[m * n] = 0;
    free(p);
}"#;

const SHAPES: &str = "--shape 1x1x8,65536 --shape 3x5x8,9,1001,65536";

#[test]
#[ignore = "full tier: slow"]
fn every_reordering_passes() {
    let project = Project::with_c(KERNEL);
    for order in 0..7 {
        let results =
            project.results(&format!("audit t.c:gemm {SHAPES} --cflags '-DORDER={order} -DFAULT=0' --seed {order}"), 0);
        assert!(results.len() == 6 && results.iter().all(|result| result["verdict"] == "pass"));
    }
}

#[test]
#[ignore = "full tier: slow"]
fn every_planted_fault_is_named_at_every_size() {
    let project = Project::with_c(KERNEL);
    let faults = [
        (2, 1, "dropped-term", ""),
        (3, 2, "doubled-term", ""),
        (2, 3, "narrowed-inputs", "--narrowed-inputs tf32"),
        (0, 4, "narrowed-inputs", "--narrowed-inputs bf16"),
        (0, 5, "narrow-accumulator", ""),
        (7, 0, "narrow-accumulator", "--accumulator bf16"),
        (0, 6, "lost-nan", "--skips-zeros"),
        (0, 7, "not-written", ""),
        (0, 8, "out-of-bounds", ""),
        (0, 9, "reads-output", "--zeroed-output"),
        (0, 10, "lost-nan", ""),
        (0, 11, "misplaced-term", ""),
    ];
    for (order, fault, kind, declaration) in faults {
        let line = format!("audit t.c:gemm --cflags '-DORDER={order} -DFAULT={fault}'");
        for result in project.results(&format!("{line} {SHAPES}"), 1) {
            assert_eq!(result["faults"][0]["kind"], kind, "{line}: {result}");
        }
        if !declaration.is_empty() {
            project.results(&format!("{line} --shape 1,3x5x8,1001 {declaration}"), 0);
        }
    }
    let result = project.result("audit t.c:gemm --cflags '-DORDER=0 -DFAULT=1' --shape 3x5x1001", 1);
    assert_eq!(
        (&result["faults"][0]["output"], &result["faults"][0]["term"]),
        (&serde_json::json!([2, 4]), &998.into())
    );
}

#[test]
#[ignore = "full tier: it needs BLIS"]
fn stock_libraries_pass_in_every_layout() {
    let kernels = [
        ("sdot", "1,8,1001,65536"),
        ("ddot", "77"),
        ("sgemv", "19x1x1001"),
        ("sgemm", "33x17x8,1001"),
        ("dgemm", "9x31x500"),
    ];
    for library in ["libopenblas.so.0", "libblis.so.4"] {
        for ((routine, shape), layout) in
            kernels.into_iter().flat_map(|kernel| ["nn", "nt", "tn", "tt"].map(|layout| (kernel, layout)))
        {
            // In some layouts BLIS skips the columns that it would multiply by zero.
            let skips = if library == "libblis.so.4" { "--skips-zeros" } else { "" };
            Project::new()
                .results(&format!("audit {library}:cblas_{routine} --shape {shape} --layout {layout} {skips}"), 0);
        }
    }
}

#[test]
fn other_signatures_and_formats() {
    let project = Project::with_c(
        "double total(const double *x, long n) { double s = 0; while (n--) s += x[n]; return s; }
         float half_dot(const _Float16 *x, const _Float16 *y, int n) { float s = 0; while (n--) s += (float)x[n] * y[n]; return s; }
         float lossy(const _Float16 *x, const _Float16 *y, int n) { _Float16 s = 0; while (n--) s += x[n] * y[n]; return s; }
         void odd(int n, float *c, const float *a, const float *bt) {
             for (int i = 0; i < n * n; i++) { c[i] = 0; for (int t = 0; t < n; t++) c[i] += a[i / n * n + t] * bt[i % n * n + t]; } }
         void wild(const float *a, const float *b, float *c, long m, long n, long k) { if (k > 8) *(volatile int *)0 = 0; }",
    )
    .built("");
    project.result("audit libt.so:total --abi sum --format f64 --shape 5000", 0);
    let halves = "--abi dot --format f16 --out-format f32 --shape 5000";
    project.result(&format!("audit t.c:half_dot {halves}"), 0);
    assert_eq!(project.result(&format!("audit t.c:lossy {halves}"), 1)["faults"][0]["kind"], "narrow-accumulator");
    project.result(&format!("audit t.c:lossy {halves} --accumulator f16"), 0);
    let square = "audit t.c:odd --abi square --call 'odd(n, c, a, b)' --shape 13";
    project.result(&format!("{square} --layout nt"), 0);
    project.result(square, 1);
    project.refuses("audit t.c:wild --shape 2x3x9", &["bad memory access", "2x3x9"]);
    project.refuses("audit t.c:total --shape 2x3x9", &["does not compile"]);
    project.refuses("audit t.c:wild --shape 1000000x1000000x1000000", &["GiB"]);
    project.refuses("audit t.c:total --abi sum --format f64 --shape 2x3x9", &["K alone"]);
    project.refuses("audit t.c:wild --shape 2x3", &["MxNxK"]);
}

//! A BLAS routine is called as its name says, or refused.

use crate::Project;

/// As NumPy's and SciPy's builds name them. Each aborts unless every bit of its sizes is right.
const RENAMED: &str = "
#define GEMM(name, size) void name(int order, int ta, int tb, size m, size n, size k, float alpha, const float *a, size lda, \\
        const float *b, size ldb, float beta, float *c, size ldc) { \\
    if (order != 101 || ta != 111 || tb != 111 || lda != k || ldb != n || ldc != n) abort(); \\
    float sums[m * n]; sgemm(a, b, sums, m, n, k); \\
    for (long i = 0; i < m * n; i++) c[i] = alpha * sums[i] + (beta ? beta * c[i] : 0); }
void sgemm(const float *a, const float *b, float *c, long m, long n, long k) {
    for (long i = 0; i < m * n; i++) { c[i] = 0; for (long t = 0; t < k; t++) c[i] += a[i / n * k + t] * b[t * n + i % n]; } }
GEMM(scipy_cblas_sgemm, int) GEMM(scipy_cblas_sgemm64_, long) GEMM(cblas_sgemm_64, long) GEMM(cblas_sgemm, long)
double scipy_ddot_64_(const long *n, const double *x, const long *incx, const double *y, const long *incy) {
    double s = 0; for (long i = 0; i < *n; i++) s += x[i * *incx] * y[i * *incy]; return s; }
";

#[test]
fn prefixed_and_64_bit_names_are_called_rightly() {
    let project = Project::with_c(RENAMED).built("");
    for name in ["scipy_cblas_sgemm", "scipy_cblas_sgemm64_", "cblas_sgemm_64", "cblas_sgemm", "sgemm"] {
        project.result(&format!("audit libt.so:{name} --shape 3x5x9"), 0);
    }
    assert_eq!(project.result("audit libt.so:scipy_ddot_64_ --shape 9", 0)["format"], "f64");
}

#[test]
fn fortran_routines_are_called_by_address_and_by_columns() {
    for (routine, shape) in [("sgemm_", "3x5x9"), ("dgemv_", "5x1x9")] {
        for layout in ["nn", "nt", "tn", "tt"] {
            Project::new().result(&format!("audit libopenblas.so.0:{routine} --shape {shape} --layout {layout}"), 0);
        }
    }
    Project::new().result("audit libopenblas.so.0:sdot_ --shape 9", 0);
}

#[test]
fn other_routines_are_refused() {
    let refusals = [
        ("libopenblas.so.0:cblas_cgemm", "complex"),
        ("libopenblas.so.0:cblas_zdotu_sub --abi dot", "complex"),
        ("libopenblas.so.0:zgemm_", "complex"),
        ("libopenblas.so.0:cblas_sasum --abi sum", "--call"),
        ("libopenblas.so.0:ssymm_", "--call"),
        ("libopenblas.so.0:sdsdot_ --abi dot", "--call"),
        ("libblis.so.4:bli_sgemm", "own signature"),
    ];
    for (target, why) in refusals {
        Project::new().refuses(&format!("audit {target} --shape 8"), &[why]);
    }
}

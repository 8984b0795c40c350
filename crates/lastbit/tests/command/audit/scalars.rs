//! A kernel that is given alpha or beta must heed it.

use crate::Project;

const KERNELS: &str = "
#define GEMM(name, term, result) void name(const float *a, const float *b, float *c, long m, long n, long k, float alpha, float beta) { \\
    for (long i = 0; i < m * n; i++) { \\
        float s = 0, start = beta ? beta * c[i] : 0; \\
        for (long t = 0; t < k; t++) s += a[i / n * k + t] * b[t * n + i % n] * (term); \\
        c[i] = result; } }
GEMM(scales_sum, 1, alpha * s + start)
GEMM(scales_terms, alpha, s + start)
GEMM(ignores_both, 1, s)
GEMM(forgets_tail, t < k / 8 * 8 ? alpha : 1, s + start)
GEMM(forgets_corner, 1, alpha * s + (beta && i == m * n - 1 ? c[i] : start))
GEMM(scales_start, 1, alpha * (s + start))
GEMM(leaves_at_zero, 1, alpha ? alpha * s + start : c[i])
";

#[test]
fn a_wrong_alpha_or_beta_fails() {
    let project = Project::with_c(KERNELS).built("-ffp-contract=off");
    let calling = |name: &str, scalars: &str| {
        format!("libt.so:{name} --shape 3x5x301 --call '{name}(a, b, c, m, n, k, {scalars})'")
    };
    for name in ["scales_sum", "scales_terms"] {
        project.result(&format!("audit {}", calling(name, "alpha, beta")), 0);
    }
    project.result(&format!("reveal {} --one-shape -o g.toml", calling("ignores_both", "1.0f, 0.0f")), 0);
    for name in ["ignores_both", "forgets_tail", "forgets_corner", "scales_start", "leaves_at_zero"] {
        let kernel = calling(name, "alpha, beta");
        assert_eq!(project.result(&format!("audit {kernel}"), 1)["faults"][0]["kind"], "wrong-scaling", "{name}");
        for command in ["reveal --one-shape", "replay g.toml --against"] {
            let result = project.result(&format!("{command} {kernel}"), 1);
            assert!(result["mismatch"].to_string().contains("wrong-scaling"), "{name}: {result}");
        }
    }
    project.result(&format!("audit {}", calling("forgets_tail", "alpha, 0.0f")), 1);
    project.result(&format!("audit {}", calling("forgets_tail", "1.0f, beta")), 0);
}

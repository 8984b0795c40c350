//! Whole-range figures that an independent checker also found.

use crate::{Project, has_avx2, lacks, number};

#[test]
fn glibc_figures_come_out_exactly() {
    let project = Project::new();
    let version = project.result("sweep expf --range 1..1", 0)["origin"]["glibc"].clone();
    if lacks(version == "2.36" && has_avx2(), "glibc 2.36, AVX2 and FMA") {
        return;
    }
    let figures = [
        ("expf", 0.501637, 170_648),
        ("sinf", 0.560697, 29_362_812),
        ("_ZGVdN8v_atanf", 2.465595, 221_057_694),
        ("logf", 0.817664, 416_908),
        ("tanhf", 2.188555, 118_674_314),
    ];
    for (target, max_ulp, misrounded) in figures {
        let result = project.result(&format!("sweep {target}"), 0);
        assert!((number(&result["max_ulp"]) - max_ulp).abs() < 1e-6, "{target}: {}", result["max_ulp"]);
        assert_eq!((&result["misrounded"], &result["special"]), (&misrounded.into(), &0.into()), "{target}");
        assert_eq!((&result["inputs"], &result["exhaustive"]), (&(1u64 << 32).into(), &true.into()));
    }
}

//! Sweeps of all of f32 through the system's math library, with figures that an independent checker also found.

use crate::{Project, has_avx2, has_reference_libm, lacks, number};
use serde_json::Value;

/// Sweeps `target`, which computes what `exact` does. The figures are those of glibc 2.36.
/// With any other glibc, the worst error is still worked out again in f64, and no other sampled input may be worse.
fn check(target: &str, exact: fn(f64) -> f64, max_ulp: f64, misrounded: u64) {
    let project = Project::new();
    let result = project.result(&format!("sweep {target}"), 0);
    let found = number(&result["max_ulp"]);
    assert_eq!((&result["inputs"], &result["exhaustive"]), (&(1u64 << 32).into(), &true.into()));
    assert_eq!(result["special"], 0, "{target}");

    let value = |bits: &Value| f32::from_bits(u32::from_str_radix(&bits.as_str().unwrap()[2..], 16).unwrap());
    let want = exact(value(&result["worst"]["args"][0]).into());
    let ulp = want.abs().log2().floor().max(-126.0).exp2() * f64::from(f32::EPSILON);
    let error = (f64::from(value(&result["worst"]["got"])) - want).abs() / ulp;
    assert!((found - error).abs() < 1e-6, "{target}: {found} is reported, but the witness errs by {error}");

    let sampled = project.result(&format!("sweep {target} --budget 1e5 --oracle mpfr"), 0);
    assert!(number(&sampled["max_ulp"]) <= found, "{target}: MPFR finds {}", sampled["max_ulp"]);

    if has_reference_libm() {
        assert!((found - max_ulp).abs() < 1e-6, "{target}: {found}");
        assert_eq!(result["misrounded"], misrounded, "{target}");
    }
}

#[test]
#[ignore = "full tier: it sweeps all of f32"]
fn glibc_figures_come_out_exactly() {
    check("expf", f64::exp, 0.501637, 170_648);
    check("sinf", f64::sin, 0.560697, 29_362_812);
    check("logf", f64::ln, 0.817664, 416_908);
    check("tanhf", f64::tanh, 2.188555, 118_674_314);
    if !lacks(has_avx2(), "an x86-64 CPU with AVX2") {
        check("_ZGVdN8v_atanf", f64::atan, 2.465595, 221_057_694);
    }
}

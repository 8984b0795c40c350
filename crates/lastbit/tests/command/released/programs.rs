//! The Rust examples in the manual and the rustdoc of release 0.1.0, word for word.

use lastbit::{Agreement, Diff, Sweep, Verdict, assert_close};

/// Every other name that it exported.
#[expect(unused_imports, reason = "they need only exist")]
use lastbit::{
    Allowance, Argument, AuditReport, Bin, Bits, Category, Cause, Clause, Criteria, DiffReport, Element, Fault,
    Function, Map, MapAxis, NearZero, Nearness, Operand, Place, Recipe, RecipeReport, Region, Run, StepBin, Sufficient,
    SweepReport, Truth, Value, Witness,
    cli::{Host, run},
};

fn my_exp(x: f32) -> f32 {
    f64::from(x).exp() as f32
}

#[test]
#[ignore = "full tier: it sweeps half of f32"]
fn exp_is_within_one_ulp() {
    let sweep = lastbit::Sweep::of("exp").range("-87..88").limit(1.0);
    sweep.run(|x: f32| my_exp(x)).unwrap().assert_pass();
}

#[test]
fn sweeps() -> Result<(), lastbit::Error> {
    let sweep = lastbit::Sweep::of("sqrt").range("1..4").limit("cr");
    sweep.run(|x: f32| x.sqrt())?.assert_pass();

    // A reciprocal in bf16 that truncates where it should round.
    let recip = |x: u16| ((1.0 / f32::from_bits(u32::from(x) << 16)).to_bits() >> 16) as u16;
    let report = Sweep::of("recip").format("bf16").range("0.5..2").limit(0.5).run(recip)?;
    assert_eq!(report.verdict, Verdict::Fail);
    assert!(report.max_ulp < 1.0);
    Ok(())
}

#[test]
fn diffs() -> Result<(), lastbit::Error> {
    let plain = vec![1.0f32; 256 * 256];
    let fast = vec![1.0f32.next_up(); 256 * 256];
    lastbit::assert_close!(fast, plain);
    lastbit::assert_close!(fast, plain, atol = 1e-4, rtol = 1e-3, shape = [256, 256]);
    let report = lastbit::Diff::new().steps(4).run(&fast, &plain)?;
    assert_eq!(report.max_steps, 1);

    let report = Diff::new().steps(1).run(&[1.0f32, 2.0], &[1.0f32, 2.0000002])?;
    assert_eq!((report.verdict, report.max_steps), (Agreement::Equivalent, 1));

    #[allow(clippy::useless_vec, reason = "the example shows that the macro takes a vector")]
    let sums = vec![0.1f32 + 0.2, 1.0];
    assert_close!(sums, [0.3f32, 1.0]);
    assert_close!(sums, [0.3f64, 1.0], atol = 1e-7, rtol = 0.0);
    Ok(())
}

#[test]
fn kernels() -> Result<(), lastbit::Error> {
    let mut dot = lastbit::Kernel::new(|a: &[f32], b: &[f32], c: &mut [f32], _| {
        c[0] = a.iter().zip(b).fold(0.0, |sum, (a, b)| a.mul_add(*b, sum));
    });
    assert!(dot.audit([1, 1, 100])?.faults.is_empty());
    assert_eq!(dot.reveal([1, 1, 100])?.explanation(), ["every output: one chain, fused"]);
    Ok(())
}

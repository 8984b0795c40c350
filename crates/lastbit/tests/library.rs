//! Sweeping Rust closures.

use lastbit::{Sweep, Verdict};

#[test]
fn closures_of_every_shape() {
    Sweep::of("recip").range("1..2").limit("cr").run(|x: f32| 1.0 / x).unwrap().assert_pass();
    Sweep::of("fma").budget(50_000).limit(0.5).run(f64::mul_add).unwrap().assert_pass();
    Sweep::of("pown").range("1..1.01").range("n=0..2").limit("cr").run(f32::powi).unwrap().assert_pass();
    Sweep::of("convert").range("1..1.0000000001").limit("cr").run(|x: f64| x as f32).unwrap().assert_pass();
    let widen = |x: u16| f32::from_bits(u32::from(x) << 16);
    Sweep::of("convert").from("bf16").limit("cr").run(widen).unwrap().assert_pass();
    let roots = |x: &[f32], y: &mut [f32]| y.iter_mut().zip(x).for_each(|(y, x)| *y = x.sqrt());
    Sweep::of("sqrt").range("1..2").limit("cr").run_slices(roots).unwrap().assert_pass();
}

#[test]
fn a_fault_is_found_with_its_witness() {
    let faulty = |x: f32| if x == 2.25 { 1.5f32.next_up() } else { x.sqrt() };
    let report = Sweep::of("sqrt").range("1..4").limit(0.5).run(faulty).unwrap();
    assert_eq!((report.verdict, report.max_ulp, report.misrounded), (Verdict::Fail, 1.0, 1));
    assert_eq!(report.worst.as_ref().unwrap().args[0].get(), u64::from(2.25f32.to_bits()));
    assert!(std::panic::catch_unwind(|| report.assert_pass()).is_err());
}

#[test]
#[should_panic(expected = "No limit was set")]
fn measuring_is_not_passing() {
    Sweep::of("sqrt").range("1..1").run(f32::sqrt).unwrap().assert_pass();
}

#[test]
fn a_panic_or_a_wrong_type_is_an_error() {
    let panics = |x: f32| if x == 1.5 { panic!("not that one") } else { x };
    let error = Sweep::of("fabs").range("1..2").run(panics).unwrap_err().to_string();
    assert!(error.contains("not that one") && error.contains("0x3fc00000"), "{error}");
    assert!(Sweep::of("pow").run(f32::sqrt).unwrap_err().to_string().contains("takes (f32, f32)"));
    assert!(Sweep::of("exp").run(|x: u16| x).unwrap_err().to_string().contains(".format("));
    assert!(Sweep::of("exp").format("f16").run(f32::exp).is_err());
}

#[test]
fn a_closure_is_audited_revealed_and_replayed() {
    let product = |terms: usize| {
        lastbit::Kernel::new(move |a: &[f32], b: &[f32], c: &mut [f32], [_, n, k]| {
            for (flat, c) in c.iter_mut().enumerate() {
                *c = (0..k.min(terms)).rev().map(|term| a[flat / n * k + term] * b[term * n + flat % n]).sum();
            }
        })
    };
    assert_eq!(product(8).audit([2, 3, 9]).unwrap().faults[0].kind, "dropped-term");
    assert!(product(8).reveal([2, 3, 9]).unwrap_err().to_string().contains("not this operation"));
    let recipe: lastbit::Recipe = product(9).reveal([1, 2, 3]).unwrap().to_string().parse().unwrap();
    assert_eq!(product(9).follows(&recipe, [1, 2, 3]).unwrap().mismatch, None);
    assert_eq!(recipe.replay(&[1.0f32, 1e8, -1e8], &[1.0, 2.0, 1.0, 2.0, 1.0, 2.0], [1, 2, 3]).unwrap(), [1.0, 2.0]);
    assert!(recipe.replay(&[0.1f64; 3], &[1.0; 6], [1, 2, 3]).unwrap_err().to_string().contains("cannot hold 0.1"));
    let mut panics = lastbit::Kernel::new(|_: &[f32], _: &[f32], _: &mut [f32], _| panic!("no"));
    assert!(panics.audit([1, 1, 4]).unwrap_err().to_string().contains("panicked (no)"));
}

#[test]
fn slices_of_every_length_are_tried_unless_blocks_are_declared() {
    let sweep = Sweep::of("sqrt").range("1..2").limit("cr");
    let no_tail = |x: &[f32], y: &mut [f32]| (0..x.len() / 8 * 8).for_each(|at| y[at] = x[at].sqrt());
    let report = sweep.run_slices(no_tail).unwrap();
    assert_eq!((report.verdict, report.calls.unwrap().findings[0].kind.as_str()), (Verdict::Fail, "special"));
    sweep.whole(8).run_slices(no_tail).unwrap().assert_pass();
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_search_tries_a_closures_own_constants() {
    let faulty = |x: f64| if x == 1234.56789 { 0.0 } else { x.sqrt() };
    assert_eq!(Sweep::of("sqrt").quick(true).limit("cr").run(faulty).unwrap().verdict, Verdict::Fail);
}

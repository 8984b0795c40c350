//! Whether a kernel that is given alpha or beta applies it, at every output.
//!
//! Scaled results are checked against the kernel's own unscaled ones. Every intermediate value is a whole number under
//! 256, which any format holds, so it does not matter at which stage the kernel applies alpha and beta.

use super::memory::fill_with_integers;
use super::patterns::chosen_terms;
use crate::harness::KernelHarness;
use crate::harness::{Fault, Stop};
use lastbit_error::message;
use lastbit_float::Random;
use lastbit_schema::FaultKind;
use lastbit_targets::Scaling;

/// These include 0 and 1, which kernels often special-case.
const SCALINGS: [Scaling; 8] = [
    Scaling { alpha: 2.0, beta: 0.0 },
    Scaling { alpha: 1.0, beta: -2.0 },
    Scaling { alpha: 1.0, beta: 1.0 },
    Scaling { alpha: -3.0, beta: 1.0 },
    Scaling { alpha: -1.0, beta: 3.0 },
    Scaling { alpha: 0.0, beta: 2.0 },
    Scaling { alpha: 0.0, beta: 1.0 },
    Scaling { alpha: 0.0, beta: 0.0 },
];
/// With this many products of 1 and -1, alpha times the sum stays within 240.
const TERMS: usize = 80;
/// The limit on multiply-adds. One round is run whatever it costs.
const BUDGET: u64 = 1 << 28;

/// `sums` are the kernel's results on the same inputs with no scaling.
fn check_scaling(harness: &mut KernelHarness, scaling: Scaling, sums: &[f64], random: &mut Random) -> Result<(), Stop> {
    let Scaling { alpha, beta } = scaling;
    let start = |_| if beta == 0.0 { harness.dirty_value() } else { [-3.0, -1.0, 1.0, 2.0][random.below(4) as usize] };
    let starts: Vec<f64> = sums.iter().map(start).collect();
    harness.c.assign(&starts);
    harness.run_scaled(scaling)?;
    let expected = |flat: usize| alpha * sums[flat] + if beta == 0.0 { 0.0 } else { beta * starts[flat] };
    let results = harness.c.values();
    let Some(flat) = (0..sums.len()).find(|&flat| results[flat] != expected(flat)) else { return Ok(()) };
    let seen = format!(
        "with alpha = {alpha}, beta = {beta}, a sum of {} and {} in the output, it gives {} for {}",
        sums[flat],
        starts[flat],
        results[flat],
        expected(flat)
    );
    let evidence = message!("{}; if it is only for alpha = 1 and beta = 0, write those in <call>", seen);
    Err(Fault::new(FaultKind::WrongScaling, evidence).at(harness.shape.row_and_column(flat), None).into())
}

pub(crate) fn check(harness: &mut KernelHarness, random: &mut Random) -> Result<(), Stop> {
    let takes_alpha = harness.subject().takes_alpha();
    let takes_beta = harness.subject().takes_beta();
    if !takes_alpha && !takes_beta {
        return Ok(());
    }
    let can_pass = |scaling: &Scaling| (takes_alpha || scaling.alpha == 1.0) && (takes_beta || scaling.beta == 0.0);
    for _ in 0..(BUDGET / harness.call_cost() / SCALINGS.len() as u64).clamp(1, 16) {
        fill_with_integers(harness, &chosen_terms(harness.shape.k, TERMS, random), &[-1.0, 1.0], random);
        harness.run()?;
        let sums = harness.c.values();
        SCALINGS.into_iter().filter(can_pass).try_for_each(|scaling| check_scaling(harness, scaling, &sums, random))?;
    }
    Ok(())
}

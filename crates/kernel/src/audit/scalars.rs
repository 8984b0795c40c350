//! Whether a kernel that is given alpha or beta heeds it, at every output.
//!
//! The kernel is compared with itself. Every value on the way is a whole number under 256, which any format holds, so
//! it does not matter where the kernel applies them.

use super::data::chosen_terms;
use super::memory::fill_wholes;
use crate::harness::{Fault, Stop};
use crate::rig::Rig;
use lastbit_float::Random;

/// Kernels have paths of their own for ones and for zeros.
const SCALES: [[f64; 2]; 8] =
    [[2.0, 0.0], [1.0, -2.0], [1.0, 1.0], [-3.0, 1.0], [-1.0, 3.0], [0.0, 2.0], [0.0, 1.0], [0.0, 0.0]];
/// With products of 1 and -1, alpha times the sum stays within 240.
const TERMS: usize = 80;
/// The multiply-adds that more rounds than the first may cost.
const BUDGET: u64 = 1 << 28;

pub(crate) fn check(rig: &mut Rig, random: &mut Random) -> Result<(), Stop> {
    let [has_alpha, has_beta] = rig.kernel().scalars();
    let is_given = |&[alpha, beta]: &[f64; 2]| (has_alpha || alpha == 1.0) && (has_beta || beta == 0.0);
    if !has_alpha && !has_beta {
        return Ok(());
    }
    for _ in 0..(BUDGET / rig.work() / SCALES.len() as u64).clamp(1, 16) {
        fill_wholes(rig, &chosen_terms(rig.shape.k, TERMS, random), &[-1.0, 1.0], random);
        rig.run()?;
        let sums = rig.c.values();
        for [alpha, beta] in SCALES.into_iter().filter(is_given) {
            let mut start = |_| if beta == 0.0 { rig.dirt() } else { [-3.0, -1.0, 1.0, 2.0][random.below(4) as usize] };
            let starts: Vec<f64> = sums.iter().map(&mut start).collect();
            rig.c.assign(&starts);
            rig.run_scaled(alpha, beta)?;
            let due = |flat: usize| alpha * sums[flat] + if beta == 0.0 { 0.0 } else { beta * starts[flat] };
            let results = rig.c.values();
            if let Some(flat) = (0..sums.len()).find(|&flat| results[flat] != due(flat)) {
                let evidence = format!(
                    "with alpha = {alpha}, beta = {beta}, a sum of {} and {} in the output, it gives {} for {}; \
                     if it is only for alpha = 1 and beta = 0, write those in --call",
                    sums[flat],
                    starts[flat],
                    results[flat],
                    due(flat)
                );
                let output = (flat / rig.shape.n, flat % rig.shape.n);
                return Err(Fault::new("wrong-scaling", evidence).at(output, None).into());
            }
        }
    }
    Ok(())
}

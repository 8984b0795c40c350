//! Holding a kernel's outputs on any inputs, such as the user's own, against the worst case of any order.

use super::limits::{Contract, Limits};
use crate::harness::{Fault, GuardedMatrix, KernelHarness};
use crate::reduction::exact::product_in_f64;
use crate::reduction::product::{Execution, Factors};
use lastbit_error::Result;
use lastbit_float::Format;
use lastbit_schema::FaultKind;

/// Runs the kernel on the inputs that the harness holds, and gives the first output that no right kernel could give.
///
/// Derived: a term meets at most k + 1 roundings to the sums' format, and two to the inputs' if those are narrowed. Each
/// errs by at most twice the unit roundoff, even if it truncates. The reference in f64 errs by no more than the sums do.
/// An output is not judged if its terms are not finite, or if some order could overflow.
pub(crate) fn impossible_output(harness: &mut KernelHarness, execution: Execution) -> Result<Option<Fault>> {
    let shape = harness.shape;
    let contract = Contract::new(harness.subject().formats(), harness.options.declared, harness.is_on_device());
    let Contract { inputs, sums, flushes, narrows_inputs, .. } = contract;
    let mut a = harness.a.values();
    let mut b = harness.b.as_ref().map_or_else(|| vec![1.0; shape.k], GuardedMatrix::values);
    let references = product_in_f64(Factors { shape, a: &a, b: &b }, Format::F64, execution)?;
    a.iter_mut().chain(&mut b).for_each(|value| *value = value.abs());
    let magnitudes = product_in_f64(Factors { shape, a: &a, b: &b }, Format::F64, execution)?;
    let largest = a.iter().chain(&b).copied().filter(|value| value.is_finite()).fold(0.0, f64::max);
    if largest > inputs.max_finite() {
        return Ok(None);
    }
    harness.c.fill(harness.dirty_value());
    harness.time(None, 1)?;

    let k = shape.k as f64;
    let narrowing = if narrows_inputs { inputs.unit_roundoff() } else { 0.0 };
    let relative = (4.0 * (k + 1.0) * sums.unit_roundoff() + 4.0 * narrowing).exp_m1();
    // An input that underflows loses its product with at most the largest other input.
    let lost_input = if narrows_inputs || flushes { inputs.underflow(flushes) } else { 0.0 };
    let absolute = 4.0 * k * (lost_input * largest + sums.underflow(flushes)) * (1.0 + relative);
    let output = Limits::of(contract.output);
    let mut outputs = harness.c.values().into_iter().zip(references).zip(magnitudes).enumerate();
    Ok(outputs.find_map(|(flat, ((result, reference), magnitude))| {
        let summing = relative * magnitude + absolute;
        let bound = summing + 2.0 * output.unit_roundoff() * (reference.abs() + summing) + output.underflow(flushes);
        let is_in_range = magnitude + bound < sums.max_finite() && reference.abs() + bound < output.max_finite();
        (is_in_range && !((result - reference).abs() <= bound)).then(|| {
            let evidence = format!(
                "on the measured data it gives {result:e} for {reference:e}, where no order errs by more than {bound:.1e}"
            );
            Fault::new(FaultKind::LargeError, evidence).at(shape.row_and_column(flat), None)
        })
    }))
}

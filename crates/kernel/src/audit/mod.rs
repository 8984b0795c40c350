//! Telling a reordering from a wrong kernel, with no tolerance to guess.
//!
//! Most probes use data whose product is exact in any order, so any difference at all is a fault. Each file is one
//! family of probes, and [`Auditor::run_finite_probes`] lists them in the order that they run.

mod compensation;
mod expected;
pub(crate) mod given;
mod limits;
pub(crate) mod memory;
mod patterns;
pub(crate) mod races;
mod random_data;
pub(crate) mod scalars;
mod scratch;
mod terms;
mod tolerance;
mod values;
mod width;

pub use tolerance::Tolerance;

use crate::harness::{Declared, Fault, HarnessOptions, KernelHarness, Stop, catch_fault};
use lastbit_error::{Error, Result};
use lastbit_float::Random;
use lastbit_float::simd::Level;
use lastbit_schema::FaultKind;
use lastbit_targets::{KernelSubject, Shape, fenv};
use limits::Contract;

/// What an audit found at one shape.
#[derive(Clone, Debug)]
pub struct Audit {
    /// The shape that was audited.
    pub shape: Shape,
    /// The behaviour that the user declared as intended.
    pub declared: Declared,
    /// The seed for the probes' data.
    pub seed: u64,
    /// Empty if the kernel passes.
    pub faults: Vec<Fault>,
    /// The largest error on random data, as a fraction of the most that any order could plausibly give. None if the
    /// audit stopped before that probe.
    pub error_share: Option<f64>,
    /// A proven bound on how far two correct kernels of these formats can differ. None if it is too wide to be useful.
    pub tolerance: Option<Tolerance>,
    /// How often the kernel was called, not counting `repeats`.
    pub calls: u64,
    /// How often it was called again to look for a race. That depends on its speed.
    pub repeats: u64,
}

/// The state that the probes share.
struct Auditor<'a, 'b> {
    harness: KernelHarness<'a, 'b>,
    random: Random,
    level: Level,
    contract: Contract,
    /// Whether the kernel compensates its sums, once that has been probed.
    compensates: Option<bool>,
}

/// The calls needed for `tries` independent samples, at `per_call` samples per call. At least two.
fn rounds_for(tries: usize, per_call: usize) -> usize {
    tries.div_ceil(per_call).max(2)
}

/// 1 or -1.
fn random_sign(random: &mut Random) -> f64 {
    if random.below(2) == 0 { 1.0 } else { -1.0 }
}

/// Whether the fault only loses precision or range. If so, the probes of NaN and infinity are still worth running.
fn is_loss_of_precision_or_range(fault: &Fault) -> bool {
    use FaultKind::{Flushed, LargeError, NarrowAccumulator, NarrowRange, NarrowedInputs};
    matches!(fault.kind, NarrowedInputs | NarrowAccumulator | NarrowRange | LargeError | Flushed)
}

impl Auditor<'_, '_> {
    /// Makes every product zero, with A all zeros and B all ones.
    fn clear(&mut self) {
        self.harness.a.fill(0.0);
        self.harness.b.iter_mut().for_each(|b| b.fill(1.0));
    }

    /// Runs the probes that use finite data. It stops at the first fault, which later probes would only misdiagnose.
    fn run_finite_probes(&mut self, audit: &mut Audit) -> Result<(), Stop> {
        memory::check(&mut self.harness, &mut self.random)?;
        terms::check(self)?;
        width::check_single_terms(self)?;
        width::check_factors(self)?;
        values::check(self, values::FINITE)?;
        scalars::check(&mut self.harness, &mut self.random)?;
        let worst = random_data::worst_error(self)?;
        audit.error_share = Some(worst.share.min(1e308));
        worst.fault().map_or(Ok(()), |fault| Err(fault.into()))
    }

    fn run_all_probes(&mut self, audit: &mut Audit) -> Result<()> {
        let fault = catch_fault(self.run_finite_probes(audit))?.err();
        audit.faults.extend(fault);
        if audit.faults.iter().all(is_loss_of_precision_or_range) {
            audit.faults.extend(catch_fault(values::check(self, values::NON_FINITE))?.err());
        }
        audit.calls = self.harness.calls;
        if audit.faults.is_empty() {
            audit.faults.extend(catch_fault(races::check(&mut self.harness, &mut self.random))?.err());
            audit.repeats = self.harness.calls - audit.calls;
        }
        Ok(())
    }
}

/// Audits a kernel at one shape.
pub fn audit(subject: &mut KernelSubject, shape: Shape, seed: u64, options: HarnessOptions) -> Result<Audit> {
    let declared = options.declared;
    let mut declared_formats = [declared.inputs, declared.accumulator].into_iter().flatten();
    if let Some(format) = declared_formats.find(|format| format.precision() < 8) {
        return Err(Error::usage(format!("{format} is too narrow to probe; declare bf16, f16, tf32 or f32")));
    }
    let contract = Contract::new(subject.formats(), declared, subject.kernel.backend().is_some());
    let tolerance = tolerance::tolerance(&contract, shape.k);
    let mut audit =
        Audit { shape, declared, seed, faults: Vec::new(), error_share: None, tolerance, calls: 0, repeats: 0 };
    fenv::standard(|| {
        let random = Random::new(seed, 0);
        let level = Level::chosen()?;
        match catch_fault(KernelHarness::new(subject, shape, options))? {
            Ok(harness) => {
                Auditor { harness, random, level, contract, compensates: None }.run_all_probes(&mut audit)?
            }
            Err(crash) => audit.faults.push(crash),
        }
        Ok(audit)
    })
}

/// The part of an audit that concerns memory alone, for a kernel whose arithmetic is taken as it is.
pub fn audit_memory(
    subject: &mut KernelSubject,
    shape: Shape,
    seed: u64,
    options: HarnessOptions,
) -> Result<Option<Fault>> {
    let check = || memory::check(&mut KernelHarness::new(subject, shape, options)?, &mut Random::new(seed, 3));
    Ok(catch_fault(fenv::standard(check))?.err())
}

/// Calls a kernel once at the smallest of `shapes` and once at the largest, to expose stale scratch memory later. It
/// judges nothing.
///
/// Whatever order the shapes are then tried in, the kernel has scratch memory that was sized by a smaller call, and
/// padding that a larger call left dirty.
pub fn prime_state(subject: &mut KernelSubject, shapes: &[Shape], options: HarnessOptions) {
    let size = |shape: &&Shape| (shape.k, shape.n, shape.m);
    let smallest = shapes.iter().min_by_key(size);
    let largest = shapes.iter().max_by_key(size);
    for &shape in smallest.into_iter().chain(largest).filter(|_| smallest != largest) {
        // Anything that goes wrong here is met again, and reported, at that shape's own turn.
        _ = fenv::standard(|| {
            let harness = &mut KernelHarness::new(subject, shape, options)?;
            memory::fill_with_integers(harness, &vec![true; shape.k], &[1.0, 2.0], &mut Random::new(0, 0));
            harness.run()
        });
    }
}

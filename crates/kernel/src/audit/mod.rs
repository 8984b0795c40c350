//! Telling a reordering from a wrong kernel, with no tolerance to guess.
//!
//! Most probes use data whose product is exact in any order, so any difference at all is a fault.

mod compensation;
mod data;
mod error;
mod expected;
mod limits;
pub(crate) mod memory;
pub(crate) mod races;
pub(crate) mod scalars;
mod scratch;
mod terms;
mod tolerance;
mod values;
mod width;

pub use tolerance::Tolerance;

use crate::harness::{Fault, Harness, Stop, verdict};
use crate::rig::Rig;
use lastbit_error::{Error, Result};
use lastbit_float::Random;
use lastbit_float::simd::Level;
use lastbit_targets::{KernelSubject, Shape, fenv};
use limits::Contract;

/// What an audit found at one shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Audit {
    /// Empty if the kernel passes.
    pub faults: Vec<Fault>,
    /// On random data, the largest error over the most that any order could plausibly have, if that was tried.
    pub error_share: Option<f64>,
    /// For two right kernels of these formats, if one can be proved that is of any use.
    pub tolerance: Option<Tolerance>,
    /// How often the kernel was called, but for `repeats`.
    pub calls: u64,
    /// How often it was called again to look for a race. That depends on its speed.
    pub repeats: u64,
}

/// The state that the probes share.
struct Auditor<'a, 'b> {
    rig: Rig<'a, 'b>,
    random: Random,
    level: Level,
    contract: Contract,
    /// Whether it compensates its sums, once that has been asked.
    compensates: Option<bool>,
}

impl Auditor<'_, '_> {
    fn sign(&mut self) -> f64 {
        if self.random.below(2) == 0 { 1.0 } else { -1.0 }
    }

    /// A term for each round of a probe: those at the ends first, where heads and tails are peeled, then any.
    fn term_for(&mut self, round: usize) -> usize {
        let k = self.rig.shape.k;
        match round {
            ..4 => round % k,
            4..12 => k - 1 - (round - 4) % k,
            _ => self.random.below(k as u64) as usize,
        }
    }

    /// How many calls give each probe some `tries` independent looks, when one call gives `per_call`.
    fn rounds(tries: usize, per_call: usize) -> usize {
        tries.div_ceil(per_call).max(2)
    }

    /// Stops at the first fault, which each later probe would find again under a wrong name.
    fn finite_probes(&mut self, audit: &mut Audit) -> Result<(), Stop> {
        memory::check(&mut self.rig, &mut self.random)?;
        terms::counted(self)?;
        width::full(self)?;
        width::factors(self)?;
        values::probe(self, values::FINITE)?;
        scalars::check(&mut self.rig, &mut self.random)?;
        let (share, too_large) = error::on_random_data(self)?;
        audit.error_share = Some(share);
        too_large.map_or(Ok(()), |fault| Err(fault.into()))
    }

    fn all_probes(&mut self, audit: &mut Audit) -> Result<()> {
        let fault = verdict(self.finite_probes(audit))?.err();
        audit.faults.extend(fault);
        // A loss of precision or range leaves the question of NaN open.
        if audit
            .faults
            .iter()
            .all(|own| own.kind.starts_with("narrow") || ["large-error", "flushed"].contains(&own.kind))
        {
            audit.faults.extend(verdict(values::probe(self, values::NON_FINITE))?.err());
        }
        audit.calls = self.rig.calls;
        if audit.faults.is_empty() {
            audit.faults.extend(verdict(races::probe(&mut self.rig, &mut self.random))?.err());
            audit.repeats = self.rig.calls - audit.calls;
        }
        Ok(())
    }
}

/// Audits a kernel at one shape.
pub fn audit(subject: &mut KernelSubject, shape: Shape, seed: u64, harness: Harness) -> Result<Audit> {
    let declared = harness.declared;
    if let Some(format) =
        [declared.inputs, declared.accumulator].into_iter().flatten().find(|format| format.precision() < 8)
    {
        return Err(Error::usage(format!("{format} is too narrow to probe; declare bf16, f16, tf32 or f32")));
    }
    let contract = Contract::new([subject.input, subject.output], declared, subject.kernel.backend().is_some());
    let tolerance = tolerance::tolerance(&contract, shape.k);
    let mut audit = Audit { faults: Vec::new(), error_share: None, tolerance, calls: 0, repeats: 0 };
    fenv::standard(|| {
        let (random, level) = (Random::new(seed, 0), Level::chosen()?);
        match verdict(Rig::new(subject, shape, harness))? {
            Ok(rig) => Auditor { rig, random, level, contract, compensates: None }.all_probes(&mut audit)?,
            Err(crash) => audit.faults.push(crash),
        }
        Ok(audit)
    })
}

/// The part of an audit that concerns memory alone, for a kernel whose arithmetic is taken as it is.
pub fn audit_memory(subject: &mut KernelSubject, shape: Shape, seed: u64, harness: Harness) -> Result<Option<Fault>> {
    let check = || memory::check(&mut Rig::new(subject, shape, harness)?, &mut Random::new(seed, 3));
    Ok(verdict(fenv::standard(check))?.err())
}

/// Calls a kernel once at the smallest of several shapes and once at the largest, and judges nothing.
///
/// Whatever order the shapes are then tried in, it meets scratch memory that was sized by a smaller call, and padding
/// that a larger one left.
pub fn exercise(subject: &mut KernelSubject, shapes: &[Shape], harness: Harness) {
    let size = |shape: &&Shape| (shape.k, shape.n, shape.m);
    let ends = [shapes.iter().min_by_key(size), shapes.iter().max_by_key(size)];
    for &shape in ends.into_iter().flatten().filter(|_| ends[0] != ends[1]) {
        // Anything that goes wrong here is met again, and reported, at that shape's own turn.
        _ = fenv::standard(|| {
            let rig = &mut Rig::new(subject, shape, harness)?;
            memory::fill_wholes(rig, &vec![true; shape.k], &[1.0, 2.0], &mut Random::new(0, 0));
            rig.run()
        });
    }
}

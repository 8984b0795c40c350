//! Telling a reordering from a wrong kernel, with no tolerance to guess.
//!
//! Most probes use data whose product is exact in any order, so any difference at all is a fault.

mod conduct;
mod error;
mod terms;
mod width;

use crate::rig::{Rig, Watch};
use lastbit_float::simd::Level;
use lastbit_float::{Format, Random};
use lastbit_targets::{KernelSubject, Shape, fenv};

/// Departures that the user means, and so are accepted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Declared {
    /// The inputs may be rounded or truncated to this first.
    pub inputs: Option<Format>,
    /// Products and partial sums may be kept in this.
    pub accumulator: Option<Format>,
    /// The output must be zero beforehand.
    pub zeroed_output: bool,
    /// A product with zero may be skipped, even if its other factor is NaN.
    pub skips_zeros: bool,
}

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// Its name in JSON.
    pub kind: &'static str,
    /// What was seen, in a sentence.
    pub evidence: String,
    /// The row and column of an output that shows it.
    pub output: Option<(usize, usize)>,
    /// The term that shows it, from 0.
    pub term: Option<usize>,
}

/// What an audit found at one shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Audit {
    /// Empty if the kernel passes.
    pub faults: Vec<Fault>,
    /// On random data, the largest error over the most that any order could plausibly have, if that was tried.
    pub error_share: Option<f64>,
    /// Admits any two right kernels of these formats, for inputs of magnitude up to 1.
    pub atol: f64,
    /// Goes with `atol`.
    pub rtol: f64,
    /// How often the kernel was called.
    pub calls: u64,
}

/// The state that the probes share.
struct Auditor<'a, 'b> {
    rig: Rig<'a, 'b>,
    random: Random,
    level: Level,
    /// The narrowest formats that inputs, and that partial sums or results, may pass through.
    inputs: Format,
    sums: Format,
    accumulator: Format,
    declared: Declared,
}

type Probe = fn(&mut Auditor) -> Result<Option<Fault>, String>;

fn fault(kind: &'static str, evidence: String, output: Option<(usize, usize)>, term: Option<usize>) -> Option<Fault> {
    Some(Fault { kind, evidence, output, term })
}

impl Auditor<'_, '_> {
    /// Calls the kernel on a zeroed output: what it does with other contents is one probe's own concern.
    fn run(&mut self) -> Result<(), String> {
        self.rig.run(0.0)
    }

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
}

/// Audits a kernel at one shape.
pub fn audit(
    subject: &mut KernelSubject,
    shape: Shape,
    declared: Declared,
    seed: u64,
    watch: Watch,
) -> Result<Audit, String> {
    let narrower = |own: Format, declared: Option<Format>| {
        declared.filter(|other| other.precision() < own.precision()).unwrap_or(own)
    };
    if let Some(format) =
        [declared.inputs, declared.accumulator].into_iter().flatten().find(|format| format.precision() < 8)
    {
        return Err(format!("{format} is too narrow to probe; declare bf16, f16, tf32 or f32"));
    }
    let (inputs, sums) = (narrower(subject.input, declared.inputs), narrower(subject.output, declared.accumulator));
    let accumulator = declared.accumulator.unwrap_or(subject.output);
    fenv::standard(|| {
        let (rig, random) = (Rig::new(subject, shape, watch)?, Random::new(seed, 0));
        let auditor = &mut Auditor { rig, random, level: Level::chosen()?, inputs, sums, accumulator, declared };
        // A fault in one of these would be found again, under a wrong name, by each that follows.
        let exact: [Probe; 3] = [conduct::stores, terms::counted, width::full];
        let mut faults: Vec<Fault> =
            exact.iter().map(|probe| probe(auditor)).find_map(Result::transpose).transpose()?.into_iter().collect();
        let mut error_share = None;
        if faults.is_empty() {
            let (share, too_large) = error::on_random_data(auditor)?;
            (faults, error_share) = (too_large.into_iter().collect(), Some(share));
        }
        if faults.iter().all(|fault| fault.kind.starts_with("narrow") || fault.kind == "large-error") {
            faults.extend(conduct::nan(auditor)?);
        }
        let (atol, rtol) = error::tolerance(auditor);
        Ok(Audit { faults, error_share, atol, rtol, calls: auditor.rig.calls })
    })
}

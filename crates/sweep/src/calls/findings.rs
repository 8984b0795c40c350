//! What the calls found.

use super::Layout;
use crate::figure::{Figure, NO_BAR};
use crate::findings::{MAXIMA, Witness};
use serde::{Deserialize, Serialize};

/// The target's result and the stock's, where they wrote one.
pub(crate) type Results = [Option<u64>; 2];

/// What can be amiss in a call, from the least to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallKind {
    /// A result is not correctly rounded, but is within the limit.
    Misrounded,
    /// A result is not the stock's, but is within the limit.
    Differing,
    /// The highest precision cannot judge a result.
    Undecided,
    /// A result breaks the limit.
    OverLimit,
    /// A result is a special mismatch, or was not written.
    Special,
    /// The target wrote to an input.
    InputChanged,
    /// The target wrote outside a buffer.
    OutOfBounds,
    /// The target trapped, hung, panicked or raised an error.
    Crash,
}

impl CallKind {
    /// Those that are faults of a call, and not of one result. They fail a sweep even if it has no limit.
    pub const OF_WHOLE_CALLS: [CallKind; 3] = [CallKind::InputChanged, CallKind::OutOfBounds, CallKind::Crash];
}

/// One call in full.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallWitness {
    /// The result in question, or else the call's first input. Its `vector` has all of the call's inputs.
    pub witness: Witness,
    /// That result's place in the call.
    pub index: Option<usize>,
    /// The stock's result there.
    pub stock: Option<u64>,
    /// Where the buffers lay, if the target takes arrays.
    pub layout: Option<Layout>,
}

/// The results of one kind under one clause of the rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct CallFinding {
    pub kind: CallKind,
    pub clause: usize,
    /// An input counts once for each different result that it gave.
    pub count: u64,
    /// What was wrong with the first. For a fault of the whole call, these words follow "it".
    pub cause: String,
    pub first: CallWitness,
}

/// What a judge makes of one result.
#[derive(Default)]
pub(crate) struct Ruling {
    /// None if there is nothing to report.
    pub kind: Option<(CallKind, &'static str)>,
    pub clause: usize,
    pub want: Option<u64>,
    /// For each maximum that its error may raise.
    pub figures: [Option<Figure>; MAXIMA],
}

/// What came of calling a target in other ways than in whole, aligned blocks of like inputs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calls {
    /// How many calls were made.
    pub count: u64,
    /// The most inputs in one.
    pub longest: usize,
    /// Whether some input gave different bits in two calls.
    pub varies: bool,
    /// Whether time ran out, or the sweep was interrupted, before the last call.
    pub is_unfinished: bool,
    /// In the order that they were found.
    pub findings: Vec<CallFinding>,
    /// For each clause, the largest ULP, absolute and relative errors.
    pub(super) maxima: Vec<[Option<(Figure, CallWitness)>; 3]>,
}

impl Calls {
    pub(super) fn new(clauses: usize) -> Calls {
        Calls { maxima: vec![Default::default(); clauses], ..Calls::default() }
    }

    /// How many findings are of these kinds.
    pub fn total(&self, kinds: &[CallKind]) -> u64 {
        self.findings.iter().filter(|own| kinds.contains(&own.kind)).map(|own| own.count).sum()
    }

    /// Adds its own to a sweep's `failures`, which are None if it has no limit.
    pub(crate) fn add_failures(&self, failures: Option<u64>) -> Option<u64> {
        match self.total(&CallKind::OF_WHOLE_CALLS) {
            0 => failures.map(|failures| failures + self.total(&[CallKind::OverLimit, CallKind::Special])),
            faults => Some(faults),
        }
    }

    /// How many things keep it from a pass without being failures.
    pub(crate) fn doubts(&self) -> u64 {
        self.total(&[CallKind::Undecided]) + u64::from(self.is_unfinished)
    }

    /// One clause's largest ULP, absolute and relative errors.
    pub fn maxima(&self, clause: usize) -> [Option<(f64, &CallWitness)>; 3] {
        std::array::from_fn(|measure| {
            self.maxima.get(clause)?[measure].as_ref().map(|(figure, witness)| (figure.value, witness))
        })
    }

    /// The errors that a result must exceed to raise those. No region's maximum is kept.
    pub(crate) fn bars(&self, clause: usize) -> [f64; MAXIMA] {
        let bar = |held: &Option<(Figure, CallWitness)>| held.as_ref().map_or(NO_BAR, |(figure, _)| figure.bar);
        std::array::from_fn(|measure| self.maxima[clause].get(measure).map_or(f64::INFINITY, bar))
    }

    pub(super) fn add(&mut self, kind: CallKind, clause: usize, cause: &str, first: impl FnOnce() -> CallWitness) {
        match self.findings.iter_mut().find(|own| (own.kind, own.clause) == (kind, clause)) {
            Some(own) => own.count += 1,
            None => self.findings.push(CallFinding { kind, clause, count: 1, cause: cause.into(), first: first() }),
        }
    }

    pub(super) fn record(&mut self, ruling: &Ruling, witness: impl Fn() -> CallWitness) {
        if let Some((kind, cause)) = ruling.kind {
            self.add(kind, ruling.clause, cause, &witness);
        }
        for (held, figure) in self.maxima[ruling.clause].iter_mut().zip(ruling.figures) {
            if let Some(figure) = figure.filter(|own| held.as_ref().is_none_or(|(held, _)| own.value > held.value)) {
                *held = Some((figure, witness()));
            }
        }
    }
}

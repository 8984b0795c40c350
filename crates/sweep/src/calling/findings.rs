//! What the ragged calls found. A shard's report holds this as JSON, so its field names are part of that file's format.

use super::layout::BufferLayout;
use crate::judging::findings::RawWitness;
use crate::judging::rounded_error::{Candidates, NO_THRESHOLD, RoundedError, Thresholds};
use lastbit_schema::CallFindingKind;
use serde::{Deserialize, Serialize};

/// The results for one input. Each is None if it was not written, or if there is no stock target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ResultPair {
    /// The result of the target under test.
    pub target: Option<u64>,
    /// The result of the target that it is compared with.
    pub stock: Option<u64>,
}

/// One call in full, as evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallWitness {
    /// The result in question, or else the call's first input. Its `vector` has all of the call's inputs.
    pub witness: RawWitness,
    /// That result's place in the call.
    pub index: Option<usize>,
    /// The stock's result there.
    pub stock: Option<u64>,
    /// Where the buffers lay, if the target takes arrays.
    pub layout: Option<BufferLayout>,
}

/// The findings of one kind under one clause of the rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallTally {
    /// What was wrong.
    pub kind: CallFindingKind,
    /// The clause's number.
    pub clause: usize,
    /// How many there were. An input counts once for each different result that it gave.
    pub count: u64,
    /// What was wrong with the first finding. For a fault of the whole call, the text completes "it ...".
    pub cause: String,
    /// The first of them.
    pub first: CallWitness,
}

/// The judgement of one result in a ragged call.
pub(crate) struct CallJudgement {
    /// What is wrong with it, and the words for that. None if there is nothing to report.
    pub kind: Option<(CallFindingKind, &'static str)>,
    pub clause: usize,
    pub want: Option<u64>,
    pub candidates: Candidates,
}

/// All that the ragged calls found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallFindings {
    /// How many calls were made.
    pub count: u64,
    /// The most inputs in one.
    pub longest: usize,
    /// Whether some input gave different bits in two calls.
    pub varies: bool,
    /// Whether time ran out, or the sweep was interrupted, before the last call.
    pub is_unfinished: bool,
    /// In the order that they were found.
    pub findings: Vec<CallTally>,
    /// For each clause, the largest ULP, absolute and relative errors.
    pub(super) maxima: Vec<[Option<(RoundedError, CallWitness)>; 3]>,
}

impl CallFindings {
    pub(super) fn new(clauses: usize) -> CallFindings {
        CallFindings { maxima: vec![Default::default(); clauses], ..CallFindings::default() }
    }

    /// How many findings are of these kinds.
    pub fn total(&self, kinds: &[CallFindingKind]) -> u64 {
        self.findings.iter().filter(|tally| kinds.contains(&tally.kind)).map(|tally| tally.count).sum()
    }

    /// Adds the ragged calls' failures to those of the plain calls, which are None if there is no limit. Faults of
    /// whole calls, such as a crash, fail even with no limit, and then only they are counted.
    pub(crate) fn add_failures(&self, failures: Option<u64>) -> Option<u64> {
        match self.total(&CallFindingKind::OF_WHOLE_CALLS) {
            0 => failures.map(|failures| failures + self.total(&CallFindingKind::OF_RESULTS)),
            faults => Some(faults),
        }
    }

    /// How many things prevent a pass without being failures: undecided results, and calls that were never made.
    pub(crate) fn unresolved(&self) -> u64 {
        self.total(&[CallFindingKind::Undecided]) + u64::from(self.is_unfinished)
    }

    /// One clause's largest ULP, absolute and relative errors.
    pub fn maxima(&self, clause: usize) -> [Option<(f64, &CallWitness)>; 3] {
        std::array::from_fn(|measure| {
            self.maxima.get(clause)?[measure].as_ref().map(|(error, witness)| (error.value, witness))
        })
    }

    /// The errors that a result must exceed to raise one clause's maxima. Ragged calls keep no maxima by region.
    pub(crate) fn thresholds(&self, clause: usize) -> Thresholds {
        let threshold = |current: &Option<(RoundedError, CallWitness)>| {
            current.as_ref().map_or(NO_THRESHOLD, |(error, _)| error.threshold)
        };
        let [ulp, absolute, relative] = self.maxima[clause].each_ref().map(threshold);
        Thresholds { ulp, absolute, relative, regional: f64::INFINITY }
    }

    /// Counts one finding, and keeps it as the witness if it is the first of its kind.
    pub(super) fn add(
        &mut self,
        kind: CallFindingKind,
        clause: usize,
        cause: &str,
        first: impl FnOnce() -> CallWitness,
    ) {
        match self.findings.iter_mut().find(|tally| (tally.kind, tally.clause) == (kind, clause)) {
            Some(tally) => tally.count += 1,
            None => self.findings.push(CallTally { kind, clause, count: 1, cause: cause.into(), first: first() }),
        }
    }

    /// Counts a result if anything is wrong with it, and offers it to the maxima.
    pub(super) fn record(&mut self, judgement: &CallJudgement, witness: impl Fn() -> CallWitness) {
        if let Some((kind, cause)) = judgement.kind {
            self.add(kind, judgement.clause, cause, &witness);
        }
        for (current, error) in self.maxima[judgement.clause].iter_mut().zip(judgement.candidates.by_measure()) {
            let is_larger =
                |error: &RoundedError| current.as_ref().is_none_or(|(current, _)| error.value > current.value);
            if let Some(error) = error.filter(is_larger) {
                *current = Some((error, witness()));
            }
        }
    }
}

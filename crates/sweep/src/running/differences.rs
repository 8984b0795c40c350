//! Where two targets differ. Of two witnesses to the same finding, the one with the lower input is kept.

use crate::calling::findings::ResultPair;
use lastbit_float::Args;
use lastbit_schema::NearerCounts;
use std::cmp::Reverse;

/// An input at which the two targets differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    /// The arguments.
    pub args: Args,
    /// What each target gave.
    pub results: ResultPair,
}

/// The difference with the most steps between its two results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WorstDifference {
    /// How many representable values apart they are.
    pub steps: u64,
    /// The input and its two results.
    pub difference: Difference,
}

/// The counts and the witnesses of a comparison.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Differences {
    /// How many inputs were tried.
    pub inputs: u64,
    /// How many gave different bits. Any NaN matches any NaN.
    pub differing: u64,
    /// How many of those have no distance in steps: a NaN, zeros of two signs, or no result.
    pub special: u64,
    /// How many zeros of two signs were waived.
    pub excused: u64,
    /// How many are more steps apart than the limit.
    pub over_limit: u64,
    /// The lowest input at which the results differ.
    pub first: Option<Difference>,
    /// The lowest input that counts as `special`.
    pub first_special: Option<Difference>,
    /// The input whose results are the most steps apart.
    pub worst: Option<WorstDifference>,
    /// Which result is nearer the exact value, where they differ.
    pub nearer: NearerCounts,
}

impl Differences {
    /// Keeps each of these witnesses if it beats the present one.
    pub(super) fn offer(
        &mut self,
        first: Option<Difference>,
        first_special: Option<Difference>,
        worst: Option<WorstDifference>,
    ) {
        for (current, other) in [(&mut self.first, first), (&mut self.first_special, first_special)] {
            *current = current.iter().copied().chain(other).min_by_key(|witness| witness.args);
        }
        self.worst =
            self.worst.into_iter().chain(worst).max_by_key(|worst| (worst.steps, Reverse(worst.difference.args)));
    }

    pub(super) fn merge(mut self, other: Differences) -> Differences {
        self.inputs += other.inputs;
        self.differing += other.differing;
        self.special += other.special;
        self.excused += other.excused;
        self.over_limit += other.over_limit;
        self.nearer.target += other.nearer.target;
        self.nearer.stock += other.nearer.stock;
        self.nearer.neither += other.nearer.neither;
        self.nearer.undecided += other.nearer.undecided;
        self.offer(other.first, other.first_special, other.worst);
        self
    }
}

//! What a sweep found. Findings merge to the same result however the inputs were shared out.
//!
//! A shard's report holds these as JSON, so their field names are part of that file's format.

use super::grade::{BINS, Grade};
use super::rounded_error::{Candidates, NO_THRESHOLD, RoundedError, Thresholds};
use crate::inputs::regions::{InputRegions, Location};
use lastbit_float::Args;
use lastbit_schema::{ResultClass, ResultKind};
use serde::{Deserialize, Serialize};

/// An input and its results as bare bits, confirmed by MPFR. Of two witnesses to the same finding, the one whose input
/// has the lower bit pattern is kept, comparing `x` first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RawWitness {
    /// The arguments.
    pub args: Args,
    /// The target's result, if it wrote one.
    pub got: Option<u64>,
    /// The correctly rounded result, if there is one and it is known.
    pub want: Option<u64>,
    /// For a vector target, the arguments in every lane of that call.
    pub vector: Vec<Args>,
}

/// The largest ULP, absolute or relative error, with its witness.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Maximum {
    #[serde(rename = "figure")]
    pub(crate) error: RoundedError,
    /// An input that reaches it.
    pub witness: RawWitness,
}

impl Maximum {
    /// The error, rounded up.
    pub fn value(&self) -> f64 {
        self.error.value
    }
}

/// The results in one region.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RegionFindings {
    /// How many there were.
    pub inputs: u64,
    /// How many were misrounded.
    pub misrounded: u64,
    /// How many were special mismatches.
    pub special: u64,
    /// How many correct or misrounded results broke the limit.
    pub over_limit: u64,
    /// The largest error, rounded up to 0.001 and to four digits.
    pub max_ulp: Option<Maximum>,
}

/// The worst result in one cell of a map. It keeps a histogram's bin in place of a maximum, which needs no MPFR.
///
/// It is packed so that a worse result is a larger number: the class's rank from bit 6 up, whether it is over the limit
/// in bit 5, and the bin below. 0 is a cell with no results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cell(u16);

/// What a [`Cell`] holds.
pub(crate) struct WorstResult {
    pub class: ResultClass,
    pub is_over: bool,
    pub bin: usize,
}

impl Cell {
    /// From the best to the worst.
    const CLASSES: [ResultClass; 5] = [
        ResultClass::Excused,
        ResultClass::Correct,
        ResultClass::Misrounded,
        ResultClass::Undecided,
        ResultClass::Special,
    ];

    fn new(grade: Grade) -> Cell {
        let class = if grade.is_over() { ResultClass::Misrounded } else { grade.kind().class() };
        let rank = Cell::CLASSES.iter().position(|&other| other == class).unwrap_or(0) as u16;
        Cell((rank + 1) << 6 | u16::from(grade.is_over()) << 5 | grade.bin().unwrap_or(0) as u16)
    }

    /// None if no input was tried.
    pub(crate) fn worst(self) -> Option<WorstResult> {
        let class = *Cell::CLASSES.get(usize::from(self.0 >> 6).checked_sub(1)?)?;
        Some(WorstResult { class, is_over: self.0 & 1 << 5 != 0, bin: usize::from(self.0 & 31) })
    }
}

/// Counts, maxima and witnesses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// How many results were of each [`ResultKind`].
    pub counts: [u64; ResultKind::ALL.len()],
    /// For each kind but `Correct`, the witness with the lowest input.
    pub witnesses: [Option<RawWitness>; ResultKind::ALL.len()],
    /// Correct and misrounded results that break the limit.
    pub over_limit: u64,
    /// The lowest input whose result breaks the limit.
    pub first_over: Option<RawWitness>,
    /// Results that pass only because their limit's formula has no bound at their input.
    pub unbounded: u64,
    /// Correct and misrounded results by their error.
    pub histogram: [u64; BINS],
    /// The largest ULP, absolute and relative errors.
    pub maxima: [Option<Maximum>; 3],
    /// One for each region of the inputs.
    #[serde(with = "sparse")]
    pub regions: Vec<RegionFindings>,
    /// One for each cell of the map, if there is a map.
    pub cells: Vec<Cell>,
}

/// Replaces a maximum if `error` is larger, or is equal and at a lower input.
fn raise(current: &mut Option<Maximum>, error: RoundedError, args: &Args, witness: impl FnOnce() -> RawWitness) {
    let beats = |current: &Maximum| {
        error.value > current.value() || (error.value == current.value() && *args < current.witness.args)
    };
    if current.as_ref().is_none_or(beats) {
        *current = Some(Maximum { error, witness: witness() });
    }
}

/// Whether `args` comes before the witness that is held, if there is one.
fn precedes(args: &Args, current: &Option<RawWitness>) -> bool {
    current.as_ref().is_none_or(|current| *args < current.args)
}

impl Findings {
    pub(crate) fn new(regions: &InputRegions) -> Findings {
        Findings {
            counts: Default::default(),
            witnesses: Default::default(),
            over_limit: 0,
            first_over: None,
            unbounded: 0,
            histogram: [0; BINS],
            maxima: Default::default(),
            regions: vec![RegionFindings::default(); regions.bands.bounds().len()],
            cells: vec![Cell::default(); regions.cells()],
        }
    }

    /// How many inputs were judged.
    pub fn inputs(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// How many results were of this class.
    pub fn count(&self, class: ResultClass) -> u64 {
        ResultKind::ALL.iter().filter(|kind| kind.class() == class).map(|&kind| self.counts[kind as usize]).sum()
    }

    /// Counts `count` results that have one grade and one location.
    pub(crate) fn tally(&mut self, location: Location, grade: Grade, count: u64) {
        let kind = grade.kind();
        let region = &mut self.regions[location.region];
        let over = if grade.is_over() { count } else { 0 };
        if let Some(cell) = self.cells.get_mut(location.cell).filter(|_| count > 0) {
            *cell = Cell::new(grade).max(*cell);
        }
        self.counts[kind as usize] += count;
        self.over_limit += over;
        region.over_limit += over;
        self.unbounded += if grade.is_unbounded() { count } else { 0 };
        if let Some(bin) = grade.bin() {
            self.histogram[bin] += count;
        }
        region.inputs += count;
        match kind.class() {
            ResultClass::Misrounded => region.misrounded += count,
            ResultClass::Special => region.special += count,
            _ => {}
        }
    }

    /// The errors that a result at `args`, or at any later input, must exceed to change each maximum.
    pub(crate) fn thresholds(&self, region: usize, args: &Args) -> Thresholds {
        let threshold = |current: &Option<Maximum>| match current {
            None => NO_THRESHOLD,
            Some(current) if current.witness.args <= *args => current.error.threshold,
            // An earlier input takes over as the witness even with an equal error.
            Some(current) => current.error.tie_threshold,
        };
        let [ulp, absolute, relative] = self.maxima.each_ref().map(threshold);
        Thresholds { ulp, absolute, relative, regional: threshold(&self.regions[region].max_ulp) }
    }

    fn is_first_of_kind(&self, grade: Grade, args: &Args) -> bool {
        grade.kind() != ResultKind::Correct && precedes(args, &self.witnesses[grade.kind() as usize])
    }

    fn is_first_over(&self, grade: Grade, args: &Args) -> bool {
        grade.is_over() && precedes(args, &self.first_over)
    }

    /// Whether a result at `args` would be the first of its kind, or the first over the limit.
    pub(crate) fn wants_witness(&self, grade: Grade, args: &Args) -> bool {
        self.is_first_of_kind(grade, args) || self.is_first_over(grade, args)
    }

    /// Keeps a result as a witness wherever it beats the present one. Offering it twice changes nothing.
    pub(crate) fn offer(
        &mut self,
        region: usize,
        grade: Grade,
        candidates: Candidates,
        args: &Args,
        witness: impl Fn() -> RawWitness,
    ) {
        if self.is_first_of_kind(grade, args) {
            self.witnesses[grade.kind() as usize] = Some(witness());
        }
        if self.is_first_over(grade, args) {
            self.first_over = Some(witness());
        }
        let overall = self.maxima.iter_mut().zip(candidates.by_measure());
        for (current, error) in overall.chain([(&mut self.regions[region].max_ulp, candidates.regional)]) {
            if let Some(error) = error {
                raise(current, error, args, &witness);
            }
        }
    }

    /// Adds the findings for other inputs.
    pub fn merge(&mut self, other: Findings) {
        let merge_maximum = |current: &mut Option<Maximum>, other: Option<Maximum>| {
            if let Some(Maximum { error, witness }) = other {
                raise(current, error, &witness.args.clone(), || witness);
            }
        };
        let sums = self.counts.iter_mut().zip(other.counts).chain(self.histogram.iter_mut().zip(other.histogram));
        sums.for_each(|(sum, count)| *sum += count);
        self.over_limit += other.over_limit;
        self.unbounded += other.unbounded;
        for (current, witness) in
            self.witnesses.iter_mut().zip(other.witnesses).chain([(&mut self.first_over, other.first_over)])
        {
            *current = current.take().into_iter().chain(witness).min_by_key(|witness| witness.args);
        }
        self.maxima.iter_mut().zip(other.maxima).for_each(|(current, other)| merge_maximum(current, other));
        for (current, other) in self.regions.iter_mut().zip(other.regions) {
            current.inputs += other.inputs;
            current.misrounded += other.misrounded;
            current.special += other.special;
            current.over_limit += other.over_limit;
            merge_maximum(&mut current.max_ulp, other.max_ulp);
        }
        self.cells.iter_mut().zip(other.cells).for_each(|(current, other)| *current = other.max(*current));
    }
}

/// Serialises only the regions that have inputs, since most have none.
mod sparse {
    use super::RegionFindings;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(regions: &[RegionFindings], serializer: S) -> Result<S::Ok, S::Error> {
        let used: Vec<(usize, &RegionFindings)> =
            regions.iter().enumerate().filter(|(_, region)| region.inputs > 0).collect();
        (regions.len(), used).serialize(serializer)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<RegionFindings>, D::Error> {
        let (len, used) = <(u16, Vec<(usize, RegionFindings)>)>::deserialize(deserializer)?;
        let mut regions = vec![RegionFindings::default(); len.into()];
        for (index, region) in used {
            *regions.get_mut(index).ok_or(serde::de::Error::custom("a region is out of range"))? = region;
        }
        Ok(regions)
    }
}

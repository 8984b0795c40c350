//! What a sweep found. Findings merge to the same result however the inputs were shared out.

use crate::atlas::{Atlas, Place};
use crate::facts::{BINS, Class, Facts, Kind};
use crate::figure::{Figure, NO_BAR};
use lastbit_float::Args;
use serde::{Deserialize, Serialize};

/// One input and what came of it, confirmed by MPFR. Among equals the lowest bit pattern wins, `x` first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    /// The arguments.
    pub args: Args,
    /// The target's result, if it wrote one.
    pub got: Option<u64>,
    /// The correctly rounded result, if there is one and it is known.
    pub want: Option<u64>,
    /// For a vector target, the arguments in every lane of that call.
    pub vector: Vec<Args>,
}

/// The largest error of some sort.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Maximum {
    pub(crate) figure: Figure,
    /// An input that reaches it.
    pub witness: Witness,
}

impl Maximum {
    /// The error, rounded up.
    pub fn value(&self) -> f64 {
        self.figure.value
    }
}

/// The inputs of one binade, or of a part of one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Region {
    pub inputs: u64,
    pub misrounded: u64,
    pub special: u64,
    pub over_limit: u64,
    /// Rounded up to 0.001 and to four digits.
    pub max_ulp: Option<Maximum>,
}

/// The worst result in one cell of a map. It has a histogram's bin in place of a maximum, so it costs MPFR nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cell(u16);

impl Cell {
    /// From the best to the worst.
    const CLASSES: [Class; 5] = [Class::Excused, Class::Correct, Class::Misrounded, Class::Undecided, Class::Special];

    fn new(facts: Facts) -> Cell {
        let class = if facts.is_over() { Class::Misrounded } else { facts.kind().class() };
        let rank = Cell::CLASSES.iter().position(|&own| own == class).unwrap_or(0) as u16;
        Cell((rank + 1) << 6 | u16::from(facts.is_over()) << 5 | facts.bin().unwrap_or(0) as u16)
    }

    /// Its class, whether it is over the limit, and its bin. None if no input was tried.
    pub fn worst(self) -> Option<(Class, bool, usize)> {
        let class = *Cell::CLASSES.get(usize::from(self.0 >> 6).checked_sub(1)?)?;
        Some((class, self.0 & 1 << 5 != 0, usize::from(self.0 & 31)))
    }
}

/// The maxima that one error can raise: ULP, absolute, relative, and ULP within its region.
pub(crate) const MAXIMA: usize = 4;

/// Counts, maxima and witnesses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// How many results were of each [`Kind`].
    pub counts: [u64; Kind::ALL.len()],
    /// The first of each kind but the correct ones.
    pub witnesses: [Option<Witness>; Kind::ALL.len()],
    /// Correct and misrounded results that break the limit.
    pub over_limit: u64,
    /// The first of those.
    pub first_over: Option<Witness>,
    /// Those that are spared only because the formula of their limit has no bound there.
    pub unbounded: u64,
    /// Correct and misrounded results by their error.
    pub histogram: [u64; BINS],
    /// The largest ULP, absolute and relative errors.
    pub maxima: [Option<Maximum>; 3],
    /// As the atlas numbers them.
    #[serde(with = "sparse")]
    pub regions: Vec<Region>,
    /// The same.
    pub cells: Vec<Cell>,
}

fn raise(held: &mut Option<Maximum>, figure: Figure, args: &Args, witness: impl FnOnce() -> Witness) {
    let beats =
        |held: &Maximum| figure.value > held.value() || (figure.value == held.value() && *args < held.witness.args);
    if held.as_ref().is_none_or(beats) {
        *held = Some(Maximum { figure, witness: witness() });
    }
}

impl Findings {
    pub(crate) fn new(atlas: &Atlas) -> Findings {
        Findings {
            counts: Default::default(),
            witnesses: Default::default(),
            over_limit: 0,
            first_over: None,
            unbounded: 0,
            histogram: [0; BINS],
            maxima: Default::default(),
            regions: vec![Region::default(); atlas.regions.bounds().len()],
            cells: vec![Cell::default(); atlas.cells()],
        }
    }

    /// How many inputs were judged.
    pub fn inputs(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// How many results were of this class.
    pub fn count(&self, class: Class) -> u64 {
        Kind::ALL.iter().filter(|kind| kind.class() == class).map(|&kind| self.counts[kind as usize]).sum()
    }

    pub(crate) fn tally(&mut self, place: Place, facts: Facts, count: u64) {
        let (kind, region, over) =
            (facts.kind(), &mut self.regions[place.region], if facts.is_over() { count } else { 0 });
        if let Some(cell) = self.cells.get_mut(place.cell).filter(|_| count > 0) {
            *cell = Cell::new(facts).max(*cell);
        }
        self.counts[kind as usize] += count;
        self.over_limit += over;
        region.over_limit += over;
        self.unbounded += if facts.0 & Facts::UNBOUNDED != 0 { count } else { 0 };
        if let Some(bin) = facts.bin() {
            self.histogram[bin] += count;
        }
        region.inputs += count;
        match kind.class() {
            Class::Misrounded => region.misrounded += count,
            Class::Special => region.special += count,
            _ => {}
        }
    }

    /// For each maximum, an error that neither `args` nor any later input can change it without exceeding.
    pub(crate) fn bars(&self, region: usize, args: &Args) -> [f64; MAXIMA] {
        let [ulp, abs, rel] = &self.maxima;
        [ulp, abs, rel, &self.regions[region].max_ulp].map(|held| match held {
            None => NO_BAR,
            Some(held) if held.witness.args <= *args => held.figure.bar,
            Some(held) => held.figure.tying_bar,
        })
    }

    /// Whether a result at `args` would be the first of its kind, and the first over the limit.
    fn firsts(&self, facts: Facts, args: &Args) -> [bool; 2] {
        let precedes = |held: &Option<Witness>| held.as_ref().is_none_or(|held| *args < held.args);
        let kind = facts.kind();
        [
            kind != Kind::Correct && precedes(&self.witnesses[kind as usize]),
            facts.is_over() && precedes(&self.first_over),
        ]
    }

    pub(crate) fn wants_witness(&self, facts: Facts, args: &Args) -> bool {
        self.firsts(facts, args).contains(&true)
    }

    /// Offers one result as a witness. Offering it twice changes nothing.
    pub(crate) fn offer(
        &mut self,
        region: usize,
        facts: Facts,
        figures: [Option<Figure>; MAXIMA],
        args: &Args,
        witness: impl Fn() -> Witness,
    ) {
        let firsts = self.firsts(facts, args);
        for (held, is_first) in
            [&mut self.witnesses[facts.kind() as usize], &mut self.first_over].into_iter().zip(firsts)
        {
            if is_first {
                *held = Some(witness());
            }
        }
        for (held, figure) in self.maxima.iter_mut().chain([&mut self.regions[region].max_ulp]).zip(figures) {
            figure.inspect(|&figure| raise(held, figure, args, &witness));
        }
    }

    /// Adds those of other inputs.
    pub fn merge(&mut self, other: Findings) {
        let merge_maximum = |held: &mut Option<Maximum>, other: Option<Maximum>| {
            if let Some(Maximum { figure, witness }) = other {
                raise(held, figure, &witness.args.clone(), || witness);
            }
        };
        let sums = self.counts.iter_mut().zip(other.counts).chain(self.histogram.iter_mut().zip(other.histogram));
        sums.for_each(|(sum, count)| *sum += count);
        self.over_limit += other.over_limit;
        self.unbounded += other.unbounded;
        for (held, witness) in
            self.witnesses.iter_mut().zip(other.witnesses).chain([(&mut self.first_over, other.first_over)])
        {
            *held = held.take().into_iter().chain(witness).min_by_key(|witness| witness.args);
        }
        self.maxima.iter_mut().zip(other.maxima).for_each(|(held, other)| merge_maximum(held, other));
        for (held, other) in self.regions.iter_mut().zip(other.regions) {
            held.inputs += other.inputs;
            held.misrounded += other.misrounded;
            held.special += other.special;
            held.over_limit += other.over_limit;
            merge_maximum(&mut held.max_ulp, other.max_ulp);
        }
        self.cells.iter_mut().zip(other.cells).for_each(|(held, other)| *held = other.max(*held));
    }
}

/// Most regions of a sweep have no inputs, so only the others are stored.
mod sparse {
    use super::Region;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(regions: &[Region], serializer: S) -> Result<S::Ok, S::Error> {
        let used: Vec<(usize, &Region)> = regions.iter().enumerate().filter(|(_, region)| region.inputs > 0).collect();
        (regions.len(), used).serialize(serializer)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<Region>, D::Error> {
        let (len, used) = <(u16, Vec<(usize, Region)>)>::deserialize(deserializer)?;
        let mut regions = vec![Region::default(); len.into()];
        for (index, region) in used {
            *regions.get_mut(index).ok_or(serde::de::Error::custom("a region is out of range"))? = region;
        }
        Ok(regions)
    }
}

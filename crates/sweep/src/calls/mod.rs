//! Calling a vector or array target in the ways that a pass over the inputs does not: with unlike lanes together, at
//! short and ragged lengths, and on unaligned buffers between guards.
//!
//! MPFR judges each result of a pool of landmarks once, and again only if a call gives it other bits. A much larger
//! sample is held against its results in whole blocks, so that MPFR sees only those that differ.

mod findings;
mod harness;
mod pool;

pub use findings::{CallFinding, CallKind, CallWitness, Calls};
pub(crate) use findings::{Results, Ruling};
pub use harness::{Guard, Layout};

use crate::caller::Caller;
use crate::engine::Job;
use crate::search::draw::Sampler;
use crate::search::landmarks::{Landmarks, target_constants};
use harness::{Harness, Stop};
use lastbit_error::Result;
use lastbit_float::{Args, Random};
use lastbit_targets::{ArrayNeeds, Needs};
use pool::Pool;

/// The numbers that a watch is told for these calls start here, above those of blocks.
pub(crate) const FIRST_CALL: u64 = 1 << 63;

/// Whether a number that a watch was told is that of one of these calls.
pub fn is_ragged_call(number: u64) -> bool {
    (FIRST_CALL..crate::retry::BLOCK).contains(&number)
}

/// Every length up to this is tried. It is past four vectors of 64 lanes.
const SHORT: usize = 260;
const SHORT_IF_SLOW: usize = 70;
/// Long ones, whole and ragged. The code's own whole numbers add others, up to `LONGEST`.
const LONG: [usize; 7] = [1000, 8192, 8192 + 37, 3 << 12, 32768 + 5, 1 << 16, 100_003];
const LONGEST: usize = (1 << 22) + 64;
/// The values that an array function may take together: four vectors of 16 lanes.
const ARRAY_WIDTH: usize = 64;
/// The inputs in one batch of the sample.
const BATCH: usize = 1024;
/// About how many results each way of mixing lanes may cost.
const MIXED_RESULTS: usize = 1 << 19;
/// So many of the pool's first inputs also fill whole vectors.
const LIKELIEST: u32 = 1024;
/// About how many calls each step makes, where a call is slow.
const SLOW_CALLS: usize = 600;

/// What the pass needs of the sweep around it.
pub(crate) trait Host {
    /// Judges the target's result, and the stock's if there is one. `so_far` has the maxima to beat.
    fn rule_on(&self, args: &Args, results: Results, so_far: &Calls) -> Ruling;
    /// A call is about to be made. False if the pass must stop.
    fn calling(&self, number: u64, first: &Args) -> bool;
    /// The target has returned, and the stock is about to be called.
    fn calling_stock(&self, number: u64, first: &Args);
    fn returned(&self);
}

/// Whether a target has other ways to be called.
pub(crate) fn applies_to(needs: Needs) -> bool {
    needs.lanes > 1 || needs.array.is_some()
}

/// Makes the calls. `sample` is about how many inputs to try beyond the landmarks.
pub(crate) fn run(job: &Job, callers: &mut [Caller], host: &dyn Host, sample: usize) -> Result<Calls> {
    let (needs, sampler, constants) = (job.subject.target.needs(), Sampler::new(job.inputs), target_constants(job));
    let mut random = Random::new(job.seed, FIRST_CALL);
    let landmarks = Landmarks::new(job, &sampler, &constants);
    let pool = Pool::new(job, &sampler, &landmarks, &mut random);
    let longest = if needs.is_remote { LONGEST.min(needs.block) } else { LONGEST };
    let harness = Harness::new(job, callers, host, &pool.inputs, longest)?;
    let mut pass = Pass { job, needs, sampler: &sampler, pool: &pool, harness, random };
    let mut each = || {
        if let Some(array) = needs.array {
            pass.try_lengths(array, &constants, longest)?;
            pass.try_pool_in_tails(array)?;
        }
        pass.try_unlike_lanes()?;
        pass.try_pairs(&landmarks)?;
        pass.try_sample(sample)
    };
    let is_unfinished = each() == Err(Stop::Unfinished);
    Ok(Calls { is_unfinished, ..pass.harness.finish() })
}

struct Pass<'a, 'b> {
    job: &'a Job<'a>,
    needs: Needs,
    sampler: &'a Sampler<'a>,
    pool: &'a Pool,
    harness: Harness<'a, 'b>,
    random: Random,
}

/// A vector of one input, but for one lane. Both are places in the harness's table.
struct OddLane {
    odd: u32,
    others: u32,
    position: usize,
    /// Whether it is tried even where calls are slow.
    is_main: bool,
}

impl Pass<'_, '_> {
    /// How many inputs the target may take together.
    fn width(&self) -> usize {
        self.needs.array.map_or(self.needs.lanes, |array| array.multiple.max(ARRAY_WIDTH))
    }

    fn is_slow(&self) -> bool {
        self.needs.array.is_some_and(|array| array.is_slow_to_call)
    }

    /// Whether to make one of so many `planned` calls.
    fn keeps(&mut self, planned: usize) -> bool {
        !self.is_slow() || self.random.below(planned as u64) < SLOW_CALLS as u64
    }

    fn pick(&mut self, among: &[u32]) -> u32 {
        among[self.random.below(among.len() as u64) as usize]
    }

    /// Each length at each guard and at several offsets. The shortest go first, so that a witness is short.
    fn try_lengths(&mut self, array: ArrayNeeds, constants: &[f64], longest: usize) -> Result<(), Stop> {
        let short = if self.is_slow() { SHORT_IF_SLOW } else { SHORT };
        // The code's own whole numbers may be the sizes of its blocks, or the lengths from which it takes another path.
        let own = |sizes: std::ops::Range<usize>| {
            constants
                .iter()
                .filter(|value| value.fract() == 0.0)
                .map(|&value| value as usize)
                .filter(move |len| sizes.contains(len))
        };
        let edges = own(short..16384).take(8).chain((7..=12).map(|bits| 1 << bits));
        let past =
            own(LONG[LONG.len() - 1]..LONGEST).take(if self.is_slow() { 0 } else { 2 }).map(|len| (len + 38) | 1);
        let long = edges.flat_map(|edge| [edge - 1, edge, edge + 1]).chain(LONG).chain(past);
        let mut lengths: Vec<usize> =
            (1..=short).map(|blocks| blocks * array.multiple).take_while(|&len| len <= 4 * SHORT).collect();
        lengths.extend(long.map(|len| len.next_multiple_of(array.multiple)).filter(|&len| len <= longest));
        lengths.sort_unstable();
        lengths.dedup();
        lengths.extend(array.may_be_empty.then_some(0));
        for len in lengths {
            let mut layouts = vec![Layout::aligned(), Layout::against(Guard::After)];
            if len > LONG[LONG.len() - 1] {
                layouts.truncate(1);
            } else if self.is_slow() || len > 2 * BATCH {
                layouts[0] = Layout::offset([1, 2, 3, 5].map(|offset| offset + len));
            } else {
                layouts.extend([Layout::against(Guard::After).over_nan(), Layout::against(Guard::Before)]);
                layouts.push(Layout::aligned().over_nan());
                layouts.extend((0..3).map(|_| Layout::offset([0; 4].map(|_| self.random.below(64) as usize))));
                // A loop that first steps to an aligned address depends on the offset and the length together.
                layouts.extend((1..if len <= 40 { 32 } else { 0 }).map(|offset| Layout::offset([offset; 4])));
            }
            for (turn, layout) in layouts.into_iter().enumerate() {
                let palette = &self.pool.palettes[(turn + len / 8) % self.pool.palettes.len()];
                let call: Vec<u32> = (0..len).map(|_| self.pick(palette)).collect();
                self.harness.call(&call, layout)?;
            }
        }
        Ok(())
    }

    /// A tail has code of its own, which is to meet each landmark.
    fn try_pool_in_tails(&mut self, array: ArrayNeeds) -> Result<(), Stop> {
        let all: Vec<u32> = (0..self.pool.inputs.len() as u32).collect();
        for (blocks, offset) in [(1, 0), (3, 0), (3, 1), (7, 0), (15, 0), (31, 1)] {
            let len = blocks * array.multiple;
            for (index, call) in all[offset..].chunks_exact(len).enumerate() {
                if (blocks == 1 && index < self.pool.classes.len()) || self.keeps(6 * all.len() / len) {
                    self.harness.call(call, Layout::offset([offset; 4]))?;
                }
            }
        }
        Ok(())
    }

    /// One odd lane among like ones: each class among each other in each position, then each landmark.
    fn try_unlike_lanes(&mut self) -> Result<(), Stop> {
        let width = self.width();
        let (classes, ordinary) = (&self.pool.classes, &self.pool.ordinary);
        let positions = (MIXED_RESULTS / (classes.len().pow(2) * width)).clamp(1, width);
        // An array's lanes are too many for every position anyway.
        let positions = if self.needs.array.is_some() { positions.min(2) } else { positions };
        let mut planned = Vec::new();
        for (&odd, &others) in classes.iter().flat_map(|odd| classes.iter().map(move |others| (odd, others))) {
            let is_main = ordinary.contains(&odd) || ordinary.contains(&others);
            let count = if is_main { width.min(ARRAY_WIDTH) } else { positions };
            let (first, stride) = (self.random.below(width as u64) as usize, (width / count) | 1);
            let count = if self.is_slow() || odd == others { 1 } else { count };
            planned.extend((0..count).map(|step| OddLane {
                odd,
                others,
                position: (first + step * stride) % width,
                is_main,
            }));
        }
        for input in (0..self.pool.inputs.len() as u32).take(MIXED_RESULTS / width) {
            planned.push(self.odd_lane(input, ordinary));
            if input < LIKELIEST {
                let class = self.pick(classes);
                planned.extend([self.odd_lane(class, &[input]), self.odd_lane(input, &[input])]);
            }
        }
        self.try_odd_lanes(&planned, planned.len())
    }

    /// `odd` at some position among copies of one of `others`.
    fn odd_lane(&mut self, odd: u32, others: &[u32]) -> OddLane {
        let position = self.random.below(self.width() as u64) as usize;
        OddLane { odd, others: self.pick(others), position, is_main: false }
    }

    /// Each of these inputs alone among ordinary lanes.
    fn try_among_ordinary(&mut self, inputs: &[u32], of_all: usize) -> Result<(), Stop> {
        let planned: Vec<OddLane> = inputs.iter().map(|&input| self.odd_lane(input, &self.pool.ordinary)).collect();
        self.try_odd_lanes(&planned, of_all)
    }

    /// `of_all` is how many such vectors are planned, these included.
    fn try_odd_lanes(&mut self, planned: &[OddLane], of_all: usize) -> Result<(), Stop> {
        let (width, mut vectors) = (self.width(), Vec::new());
        // Vectors share a call, since each is a call of its own to the target.
        let per_call = if self.needs.array.is_some() { width } else { 2 * BATCH };
        for &OddLane { odd, others, position, is_main } in planned {
            if is_main || self.keeps(of_all) {
                vectors.extend((0..width).map(|lane| if lane == position { odd } else { others }));
            }
            if vectors.len() >= per_call {
                self.harness.call(&vectors, Layout::aligned())?;
                vectors.clear();
            }
        }
        if vectors.is_empty() { Ok(()) } else { self.harness.call(&vectors, Layout::aligned()) }
    }

    /// Gives a tail each of these inputs, in calls of so many blocks that start at this offset.
    /// `of_all` is about how many inputs get such calls in this step.
    fn try_in_tails(&mut self, inputs: &[u32], (blocks, offset): (usize, usize), of_all: usize) -> Result<(), Stop> {
        let Some(array) = self.needs.array else { return Ok(()) };
        self.harness.start_over();
        for call in inputs.chunks(blocks * array.multiple) {
            if self.keeps(of_all / blocks) {
                self.harness.call(call, Layout::unwatched(offset))?;
            }
        }
        Ok(())
    }

    /// Each of these inputs in every other lane, on this side of a value of some class.
    fn try_beside_classes(&mut self, inputs: &[u32], side: usize) -> Result<(), Stop> {
        let mut call = Vec::new();
        for some in inputs.chunks(self.width() / 2) {
            let other = self.pick(&self.pool.classes);
            call.extend(some.iter().flat_map(|&input| if side == 0 { [input, other] } else { [other, input] }));
        }
        self.harness.start_over();
        self.harness.call(&call, Layout::aligned())
    }

    /// For several arguments: special values together in a tail or among ordinary lanes, and one argument alike throughout a call, as when
    /// it is broadcast, while another runs through its landmarks.
    fn try_pairs(&mut self, landmarks: &Landmarks) -> Result<(), Stop> {
        let (places, sampler) = (0..self.job.inputs.axes.len(), self.sampler);
        if places.len() == 1 {
            return Ok(());
        }
        let count = sampler.special_count();
        let specials = self.harness.batch((0..count).step_by((count >> 15) as usize | 1).map(|at| sampler.special(at)));
        self.try_in_tails(&specials, (1, 0), specials.len() / 2)?;
        self.try_among_ordinary(&specials, specials.len())?;
        for (alike, varied) in places.clone().flat_map(|a| places.clone().map(move |b| (a, b))).filter(|(a, b)| a != b)
        {
            let (fixed, others) = (landmarks.paired(alike), landmarks.paired(varied));
            for &bits in fixed {
                let mut args = sampler.moderate(&mut self.random);
                args[alike] = bits;
                let with =
                    |&other: &u64| std::array::from_fn(|place| if place == varied { other } else { args[place] });
                let row = self.harness.batch(others.iter().map(with));
                self.harness.call(&row, Layout::aligned())?;
                self.try_in_tails(&row, (3, 0), 2 * fixed.len() * others.len())?;
                self.try_beside_classes(&row, usize::from(alike < varied))?;
            }
        }
        Ok(())
    }

    /// The further landmarks, and inputs from all over the ranges, or every one if they are few.
    fn try_sample(&mut self, sample: usize) -> Result<(), Stop> {
        let (inputs, is_whole) = (self.job.inputs, self.job.inputs.count() <= sample as f64);
        let batches = (inputs.count().min(sample as f64) as usize).div_ceil(BATCH);
        let further = self.pool.further.chunks(BATCH).filter(|_| !is_whole);
        for (batch, landmarks) in further.map(Some).chain(std::iter::repeat_n(None, batches)).rev().enumerate() {
            let own = match landmarks {
                Some(landmarks) => self.harness.sample(landmarks, true)?,
                None if is_whole => self.harness.sample(&pool::consecutive(inputs, batch * BATCH, BATCH), true)?,
                None => {
                    let spread = pool::spread(inputs, self.sampler, [batch, batches], BATCH, &mut self.random);
                    self.harness.sample(&spread, false)?
                }
            };
            let ways = [(3, 0), ([7, 15, 31, 63][batch % 4], 1), (1, 0), (2, 0), (7, 0), (15, 0), (3, 1)];
            for way in ways.into_iter().take(if is_whole { ways.len() } else { 2 }) {
                self.try_in_tails(&own, way, 3 * batches * BATCH)?;
            }
            // An input may take the fast path only if all of its neighbours do.
            if is_whole && self.width() * batches * BATCH <= 8 * MIXED_RESULTS {
                self.try_among_ordinary(&own, batches * BATCH)?;
            }
            for side in (0..2).filter(|side| is_whole || batch / 2 % 2 == *side) {
                self.try_beside_classes(&own, side)?;
            }
        }
        Ok(())
    }
}

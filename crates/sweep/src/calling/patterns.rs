//! Which ragged calls are made: each step here aims at one way in which vector code goes wrong.
//!
//! The *tail* of a call is what is left after its last whole vector. Most array functions have separate code for it.

use super::call_id::FIRST_RAGGED_CALL;
use super::caller::Caller;
use super::findings::CallFindings;
use super::harness::{CallHarness, CallHost, CallsStopped};
use super::layout::{BufferLayout, Guard};
use super::pool::{self, Pool};
use crate::job::Job;
use crate::search::landmarks::{Landmarks, target_constants};
use crate::search::sampler::Sampler;
use lastbit_error::Result;
use lastbit_float::Random;
use lastbit_targets::{ArrayNeeds, Needs};

/// Every length up to this is tried. It is just over four vectors of 64 lanes.
const SHORT: usize = 260;
/// Replaces `SHORT` for a target that is slow to call.
const SHORT_IF_SLOW: usize = 70;
/// Long lengths, both round and ragged. Whole numbers in the target's code add others, up to `LONGEST`.
const LONG: [usize; 7] = [1000, 8192, 8192 + 37, 3 << 12, 32768 + 5, 1 << 16, 100_003];
const LONGEST: usize = (1 << 22) + 64;
/// How many values an array function is assumed to take together at most: four vectors of 16 lanes.
const ARRAY_WIDTH: usize = 64;
/// The inputs in one batch of the sample.
const BATCH: usize = 1024;
/// Roughly the most results to spend on each way of mixing unlike inputs in a vector.
const MIXED_RESULTS: usize = 1 << 19;
/// This many of the pool's first inputs are also tried in every lane at once, and in every lane but one.
const LIKELIEST: u32 = 1024;
/// About how many calls each step makes, where a call is slow.
const SLOW_CALLS: usize = 600;

/// Whether a target takes several inputs at once, so that how it is called may matter.
pub(crate) fn needs_ragged_calls(needs: Needs) -> bool {
    needs.lanes > 1 || needs.array.is_some()
}

/// Makes the ragged calls. `sample` is about how many inputs to try beyond the landmarks.
pub(crate) fn make_ragged_calls(
    job: &Job,
    callers: &mut [Caller],
    host: &dyn CallHost,
    sample: usize,
) -> Result<CallFindings> {
    let needs = job.subject.target.needs();
    let sampler = Sampler::new(job.inputs);
    let constants = target_constants(job);
    let mut random = Random::new(job.seed, FIRST_RAGGED_CALL);
    let landmarks = Landmarks::new(job, &sampler, &constants);
    let pool = Pool::new(job, &sampler, &landmarks, &mut random);
    let longest = if needs.is_remote { LONGEST.min(needs.block) } else { LONGEST };
    let harness = CallHarness::new(job, callers, host, &pool.inputs, longest)?;
    let mut patterns = CallPatterns { job, needs, sampler: &sampler, pool: &pool, harness, random };
    let mut each = || {
        if let Some(array) = needs.array {
            patterns.try_lengths(array, &constants, longest)?;
            patterns.try_pool_in_tails(array)?;
        }
        patterns.try_unlike_lanes()?;
        patterns.try_pairs(&landmarks)?;
        patterns.try_sample(sample)
    };
    let is_unfinished = each() == Err(CallsStopped::Unfinished);
    Ok(CallFindings { is_unfinished, ..patterns.harness.finish() })
}

struct CallPatterns<'a, 'b> {
    job: &'a Job<'a>,
    needs: Needs,
    sampler: &'a Sampler<'a>,
    pool: &'a Pool,
    harness: CallHarness<'a, 'b>,
    random: Random,
}

/// A vector of copies of one input, except in one lane. Both inputs are indices into the harness's table.
struct OddLane {
    odd: u32,
    others: u32,
    position: usize,
    /// Whether it is tried even where calls are slow.
    is_essential: bool,
}

/// The shape of short calls, which are all tail.
#[derive(Clone, Copy)]
struct TailShape {
    /// Their length, in units of `ArrayNeeds::multiple`.
    blocks: usize,
    /// How many values past an aligned address their arrays start.
    offset: usize,
}

impl TailShape {
    const fn aligned(blocks: usize) -> TailShape {
        TailShape { blocks, offset: 0 }
    }

    const fn unaligned(blocks: usize) -> TailShape {
        TailShape { blocks, offset: 1 }
    }
}

/// The lanes of a call that hold the inputs under test.
#[derive(Clone, Copy)]
enum Parity {
    Even,
    Odd,
}

impl CallPatterns<'_, '_> {
    /// How many inputs the target may process at once: its lanes, or the assumed width of an array function's loop.
    fn width(&self) -> usize {
        self.needs.array.map_or(self.needs.lanes, |array| array.multiple.max(ARRAY_WIDTH))
    }

    fn is_slow(&self) -> bool {
        self.needs.array.is_some_and(|array| array.is_slow_to_call)
    }

    /// Whether to make one of `planned` calls. Where calls are slow, only about `SLOW_CALLS` of them are made.
    fn should_call(&mut self, planned: usize) -> bool {
        !self.is_slow() || self.random.below(planned as u64) < SLOW_CALLS as u64
    }

    fn pick(&mut self, among: &[u32]) -> u32 {
        among[self.random.below(among.len() as u64) as usize]
    }

    /// The lengths to try. The shortest come first, so that a witness is short.
    fn lengths(&self, array: ArrayNeeds, constants: &[f64], longest: usize) -> Vec<usize> {
        let short = if self.is_slow() { SHORT_IF_SLOW } else { SHORT };
        // Whole numbers in the code may be the sizes of its blocks, or lengths at which it takes another path.
        let in_code = |sizes: std::ops::Range<usize>| {
            constants
                .iter()
                .filter(|value| value.fract() == 0.0)
                .map(|&value| value as usize)
                .filter(move |len| sizes.contains(len))
        };
        // `edges` are tried with their neighbours. `past` has an odd length just beyond some very large constants.
        let edges = in_code(short..16384).take(8).chain((7..=12).map(|bits| 1 << bits));
        let past =
            in_code(LONG[LONG.len() - 1]..LONGEST).take(if self.is_slow() { 0 } else { 2 }).map(|len| (len + 38) | 1);
        let long = edges.flat_map(|edge| [edge - 1, edge, edge + 1]).chain(LONG).chain(past);
        let mut lengths: Vec<usize> =
            (1..=short).map(|blocks| blocks * array.multiple).take_while(|&len| len <= 4 * SHORT).collect();
        lengths.extend(long.map(|len| len.next_multiple_of(array.multiple)).filter(|&len| len <= longest));
        lengths.sort_unstable();
        lengths.dedup();
        lengths.extend(array.may_be_empty.then_some(0));
        lengths
    }

    /// The layouts to try at one length. Long or slow calls get fewer.
    fn layouts(&mut self, len: usize) -> Vec<BufferLayout> {
        let mut layouts = vec![BufferLayout::aligned(), BufferLayout::guarded(Guard::After)];
        if len > LONG[LONG.len() - 1] {
            layouts.truncate(1);
        } else if self.is_slow() || len > 2 * BATCH {
            layouts[0] = BufferLayout::offset([1, 2, 3, 5].map(|offset| offset + len));
        } else {
            layouts.extend([BufferLayout::guarded(Guard::After).over_nan(), BufferLayout::guarded(Guard::Before)]);
            layouts.push(BufferLayout::aligned().over_nan());
            layouts.extend((0..3).map(|_| BufferLayout::offset([0; 4].map(|_| self.random.below(64) as usize))));
            // A loop that first steps to an aligned address depends on the offset and the length together.
            layouts.extend((1..if len <= 40 { 32 } else { 0 }).map(|offset| BufferLayout::offset([offset; 4])));
        }
        layouts
    }

    /// Tries each length, against each guard page and at several offsets.
    fn try_lengths(&mut self, array: ArrayNeeds, constants: &[f64], longest: usize) -> Result<(), CallsStopped> {
        for len in self.lengths(array, constants, longest) {
            for (turn, layout) in self.layouts(len).into_iter().enumerate() {
                let palette = &self.pool.palettes[(turn + len / 8) % self.pool.palettes.len()];
                let call: Vec<u32> = (0..len).map(|_| self.pick(palette)).collect();
                self.harness.call(&call, layout)?;
            }
        }
        Ok(())
    }

    /// Makes these calls in one layout. Where calls are slow, it makes the first `essential` and a random sample of the
    /// rest, at the rate that would leave about `SLOW_CALLS` of `planned` calls.
    fn try_calls<'c>(
        &mut self,
        calls: impl Iterator<Item = &'c [u32]>,
        layout: BufferLayout,
        essential: usize,
        planned: usize,
    ) -> Result<(), CallsStopped> {
        for (index, call) in calls.enumerate() {
            if index < essential || self.should_call(planned) {
                self.harness.call(call, layout)?;
            }
        }
        Ok(())
    }

    /// Runs each input of the pool through the target's tail code, by making short calls of several lengths and
    /// alignments.
    fn try_pool_in_tails(&mut self, array: ArrayNeeds) -> Result<(), CallsStopped> {
        let all: Vec<u32> = (0..self.pool.inputs.len() as u32).collect();
        let (aligned, unaligned) = (TailShape::aligned, TailShape::unaligned);
        let shapes = [aligned(1), aligned(3), unaligned(3), aligned(7), aligned(15), unaligned(31)];
        for TailShape { blocks, offset } in shapes {
            let len = blocks * array.multiple;
            // The pool starts with one input of each class.
            let essential = if blocks == 1 { self.pool.classes.len() } else { 0 };
            let planned = shapes.len() * all.len() / len;
            self.try_calls(all[offset..].chunks_exact(len), BufferLayout::offset([offset; 4]), essential, planned)?;
        }
        Ok(())
    }

    /// Runs each input of a batch through the target's tail code. `planned_in_all` is about how many inputs the whole
    /// step will try this way, which sets the sampling rate where calls are slow.
    fn try_batch_in_tails(
        &mut self,
        inputs: &[u32],
        shape: TailShape,
        planned_in_all: usize,
    ) -> Result<(), CallsStopped> {
        let Some(array) = self.needs.array else { return Ok(()) };
        self.harness.start_over();
        let calls = inputs.chunks(shape.blocks * array.multiple);
        self.try_calls(calls, BufferLayout::unchecked(shape.offset), 0, planned_in_all / shape.blocks)
    }

    /// Tries vectors in which one lane is unlike the rest: each class of input among each other class, in several
    /// positions, and then each landmark among ordinary inputs.
    fn try_unlike_lanes(&mut self) -> Result<(), CallsStopped> {
        let width = self.width();
        let (classes, ordinary) = (&self.pool.classes, &self.pool.ordinary);
        let positions = (MIXED_RESULTS / (classes.len().pow(2) * width)).clamp(1, width);
        // An array function has too many lanes to try every position, so two will do.
        let positions = if self.needs.array.is_some() { positions.min(2) } else { positions };
        let mut planned = Vec::new();
        for (&odd, &others) in classes.iter().flat_map(|odd| classes.iter().map(move |others| (odd, others))) {
            let is_essential = ordinary.contains(&odd) || ordinary.contains(&others);
            let count = if is_essential { width.min(ARRAY_WIDTH) } else { positions };
            let first = self.random.below(width as u64) as usize;
            let stride = (width / count) | 1;
            let count = if self.is_slow() || odd == others { 1 } else { count };
            planned.extend((0..count).map(|step| OddLane {
                odd,
                others,
                position: (first + step * stride) % width,
                is_essential,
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

    /// A vector of copies of one of `others`, with `odd` in a random lane.
    fn odd_lane(&mut self, odd: u32, others: &[u32]) -> OddLane {
        let position = self.random.below(self.width() as u64) as usize;
        OddLane { odd, others: self.pick(others), position, is_essential: false }
    }

    /// Tries each of these inputs alone among ordinary lanes.
    fn try_among_ordinary(&mut self, inputs: &[u32], planned_in_all: usize) -> Result<(), CallsStopped> {
        let planned: Vec<OddLane> = inputs.iter().map(|&input| self.odd_lane(input, &self.pool.ordinary)).collect();
        self.try_odd_lanes(&planned, planned_in_all)
    }

    /// Tries these vectors. `planned_in_all` is how many the step has planned, these included.
    fn try_odd_lanes(&mut self, planned: &[OddLane], planned_in_all: usize) -> Result<(), CallsStopped> {
        let width = self.width();
        let mut vectors = Vec::new();
        // A vector target sees one vector at a time however long the call is, so its vectors can share a call.
        let per_call = if self.needs.array.is_some() { width } else { 2 * BATCH };
        for &OddLane { odd, others, position, is_essential } in planned {
            if is_essential || self.should_call(planned_in_all) {
                vectors.extend((0..width).map(|lane| if lane == position { odd } else { others }));
            }
            if vectors.len() >= per_call {
                self.harness.call(&vectors, BufferLayout::aligned())?;
                vectors.clear();
            }
        }
        if vectors.is_empty() { Ok(()) } else { self.harness.call(&vectors, BufferLayout::aligned()) }
    }

    /// Tries these inputs in the even or the odd lanes. The lanes between hold one of the pool's `classes`, such as a
    /// NaN or a subnormal.
    fn try_beside_classes(&mut self, inputs: &[u32], lanes: Parity) -> Result<(), CallsStopped> {
        let mut call = Vec::new();
        for some in inputs.chunks(self.width() / 2) {
            let other = self.pick(&self.pool.classes);
            call.extend(some.iter().flat_map(|&input| match lanes {
                Parity::Even => [input, other],
                Parity::Odd => [other, input],
            }));
        }
        self.harness.start_over();
        self.harness.call(&call, BufferLayout::aligned())
    }

    /// For a function of several arguments, tries combinations of special values in tails and among ordinary lanes.
    /// Then it holds one argument the same throughout a call, as if broadcast,
    /// while another runs through its landmarks.
    fn try_pairs(&mut self, landmarks: &Landmarks) -> Result<(), CallsStopped> {
        let places = 0..self.job.inputs.axes.len();
        let sampler = self.sampler;
        if places.len() == 1 {
            return Ok(());
        }
        let count = sampler.special_count();
        let specials = self.harness.batch((0..count).step_by((count >> 15) as usize | 1).map(|at| sampler.special(at)));
        self.try_batch_in_tails(&specials, TailShape::aligned(1), specials.len() / 2)?;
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
                self.harness.call(&row, BufferLayout::aligned())?;
                self.try_batch_in_tails(&row, TailShape::aligned(3), 2 * fixed.len() * others.len())?;
                self.try_beside_classes(&row, if alike < varied { Parity::Odd } else { Parity::Even })?;
            }
        }
        Ok(())
    }

    /// Tries about `sample` inputs from all over the ranges, and then the pool's `further_landmarks`. If the sweep has
    /// no more than `sample` inputs, it tries every one instead.
    fn try_sample(&mut self, sample: usize) -> Result<(), CallsStopped> {
        let inputs = self.job.inputs;
        let is_exhaustive = inputs.count() <= sample as f64;
        let batches = (inputs.count().min(sample as f64) as usize).div_ceil(BATCH);
        let further_landmarks = self.pool.further_landmarks.chunks(BATCH).filter(|_| !is_exhaustive);
        for (batch, landmarks) in
            further_landmarks.map(Some).chain(std::iter::repeat_n(None, batches)).rev().enumerate()
        {
            let indices = match landmarks {
                Some(landmarks) => self.harness.sample(landmarks, true)?,
                None if is_exhaustive => self.harness.sample(&pool::consecutive(inputs, batch * BATCH, BATCH), true)?,
                None => {
                    let spread = pool::spread(inputs, self.sampler, batch, batches, BATCH, &mut self.random);
                    self.harness.sample(&spread, false)?
                }
            };
            let (aligned, unaligned) = (TailShape::aligned, TailShape::unaligned);
            // 7, 15, 31 and 63 in rotation.
            let rotating = unaligned((8 << (batch % 4)) - 1);
            let shapes = [aligned(3), rotating, aligned(1), aligned(2), aligned(7), aligned(15), unaligned(3)];
            for shape in shapes.into_iter().take(if is_exhaustive { shapes.len() } else { 2 }) {
                self.try_batch_in_tails(&indices, shape, 3 * batches * BATCH)?;
            }
            // An input may take the fast path only if all of its neighbours do.
            if is_exhaustive && self.width() * batches * BATCH <= 8 * MIXED_RESULTS {
                self.try_among_ordinary(&indices, batches * BATCH)?;
            }
            if is_exhaustive || batch % 4 < 2 {
                self.try_beside_classes(&indices, Parity::Even)?;
            }
            if is_exhaustive || batch % 4 >= 2 {
                self.try_beside_classes(&indices, Parity::Odd)?;
            }
        }
        Ok(())
    }
}

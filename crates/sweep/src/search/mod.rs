//! Looking for the worst input where there are too many to try.
//!
//! A search is a row of expeditions. Each depends on the seed and its own number alone, so threads, shards and a
//! resumed run all find the same. The first tries the special values and the landmarks. The second starts with every
//! binade. Each then bisects for boundaries, explores, and keeps returning near the best inputs that it has found, at every scale.

pub(crate) mod draw;
mod expedition;
pub(crate) mod gauge;
mod hard;
pub(crate) mod landmarks;
mod ties;
mod urgency;

use crate::block::Block;
use crate::engine::Job;
use crate::plan::Budget;
use draw::Sampler;
use expedition::Expedition;
use landmarks::{Landmarks, target_constants};
use lastbit_error::Result;
use lastbit_float::Args;

/// The inputs in one expedition.
const LEAST_INPUTS: u64 = 1 << 20;
const MOST_INPUTS: u64 = 1 << 27;
/// With `--quick`: how many there are, and the effort that each may make.
const QUICK_TURNS: u64 = 3;
const QUICK_EFFORT: u64 = 1 << 22;
/// MPFR judges each landmark, so their number follows the budget: this many, and as many again for each 3 s or 2^22 inputs.
const LANDMARKS: u64 = 48 << 10;
const MOST_LANDMARKS: u64 = 1 << 20;

/// What a search learns from one result.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mark {
    /// The ULP error, and a figure that is larger where the limit is nearer to being broken.
    pub scores: [f64; 2],
    /// Neighbours of two classes have a boundary between them.
    pub class: u8,
    /// Whether it took MPFR to tell.
    pub is_dear: bool,
}

/// The sign and the sort of a value, as a number under 10.
pub(crate) fn class_of(format: lastbit_float::Format, bits: Option<u64>) -> u8 {
    let value = bits.map_or(f64::NAN, |bits| format.value(bits));
    let sort =
        [0.0, format.min_normal().next_down(), f64::MAX].iter().filter(|&&edge| value.abs() > edge).count() as u8;
    if value.is_nan() { 8 } else { 2 * sort + u8::from(value < 0.0) }
}

/// The target and the judge, as a search sees them.
pub(crate) trait Field {
    /// The least and the greatest code along `axis` that can be judged quickly together with this input.
    fn surroundings(&mut self, args: &Args, axis: usize) -> Option<[u64; 2]>;
    /// A mark for each input. None if the search is to stop.
    fn try_block(&mut self, block: &Block) -> Result<Option<&[Mark]>>;
}

/// How large each expedition is, and what they all share.
pub(crate) struct Search<'a> {
    job: &'a Job<'a>,
    sampler: Sampler<'a>,
    landmarks: Landmarks,
    /// What the first expedition tries after the special values.
    opening: Vec<Args>,
    /// All the inputs that may be tried.
    count: Option<u64>,
}

impl<'a> Search<'a> {
    pub fn new(job: &'a Job<'a>) -> Search<'a> {
        let sampler = Sampler::new(job.inputs);
        let (landmarks, specials) = (Landmarks::new(job, &sampler, &target_constants(job)), sampler.special_count());
        let count = if let Some(Budget::Inputs(count)) = job.budget { Some(count.max(specials)) } else { None };
        let most = match count {
            Some(count) => (LANDMARKS * (1 + (count >> 22).min(64))).min((count - specials) / 2),
            None => LANDMARKS * (1 + job.time().map_or(0, |time| time.as_secs() / 3)),
        };
        let opening = landmarks.inputs(job, &sampler, most.min(MOST_LANDMARKS) as usize);
        Search { job, sampler, landmarks, opening, count }
    }

    /// The inputs in the first expedition.
    fn first_size(&self) -> u64 {
        self.sampler.special_count() + self.opening.len() as u64
    }

    pub fn expected(&self) -> Option<u64> {
        self.count
    }

    /// The inputs in each expedition but the first. A count is shared among at least a few.
    fn size(&self) -> u64 {
        self.count.map_or(MOST_INPUTS, |count| count.div_ceil(4).clamp(LEAST_INPUTS, MOST_INPUTS))
    }

    pub fn turns(&self) -> u64 {
        match self.count {
            Some(count) => 1 + (count - self.first_size()).div_ceil(self.size()),
            None if self.job.quick && self.job.budget.is_none() => QUICK_TURNS,
            None => 1 << 30,
        }
    }

    /// `batch` is the most inputs in one block, which `group` divides.
    pub fn run(&self, turn: u64, [batch, group]: [usize; 2], field: &mut dyn Field) -> Result<()> {
        let (first, size) = (self.first_size(), self.size());
        let share = match self.count {
            _ if turn == 0 => [first, u64::MAX],
            Some(count) => [size.min(count - first - (turn - 1) * size), u64::MAX],
            None if self.turns() == QUICK_TURNS => [size, QUICK_EFFORT],
            None => [size, 8 * size],
        };
        Expedition::new(self, field, turn, [batch, group], share).run()
    }
}

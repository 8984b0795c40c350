//! Shares a search's budget among its rounds.

use super::feedback::Evaluator;
use super::landmarks::{Landmarks, target_constants};
use super::round::{BlockSizes, RoundBudget, SearchInputs, SearchRound};
use super::sampler::Sampler;
use crate::job::{Budget, Job};
use lastbit_error::Result;

/// The fewest and the most inputs in one round.
const LEAST_INPUTS: u64 = 1 << 20;
const MOST_INPUTS: u64 = 1 << 27;
/// How many rounds a quick search has, and the effort that each may spend.
const QUICK_ROUNDS: u64 = 3;
const QUICK_EFFORT: u64 = 1 << 22;
/// MPFR judges each landmark, so their number grows with the budget: `LANDMARKS` to begin with, and as many again for
/// each 3 s or 2^22 inputs, up to `MOST_LANDMARKS`.
const LANDMARKS: u64 = 48 << 10;
const MOST_LANDMARKS: u64 = 1 << 20;

/// A search whose rounds can be run in any order, on any thread.
pub(crate) struct Search<'a> {
    inputs: SearchInputs<'a>,
    /// How many inputs it may try in all. None if time decides.
    count: Option<u64>,
}

impl<'a> Search<'a> {
    pub fn new(job: &'a Job<'a>) -> Search<'a> {
        let sampler = Sampler::new(job.inputs);
        let landmarks = Landmarks::new(job, &sampler, &target_constants(job));
        let specials = sampler.special_count();
        let count = if let Some(Budget::Inputs(count)) = job.budget { Some(count.max(specials)) } else { None };
        let most = match count {
            Some(count) => (LANDMARKS * (1 + (count >> 22).min(64))).min((count - specials) / 2),
            None => LANDMARKS * (1 + job.time().map_or(0, |time| time.as_secs() / 3)),
        };
        let landmark_inputs = landmarks.inputs(job, &sampler, most.min(MOST_LANDMARKS) as usize);
        Search { inputs: SearchInputs { job, sampler, landmarks, landmark_inputs }, count }
    }

    /// How many inputs the first round tries.
    fn first_size(&self) -> u64 {
        self.inputs.sampler.special_count() + self.inputs.landmark_inputs.len() as u64
    }

    /// How many inputs it will try, unless time decides.
    pub fn expected(&self) -> Option<u64> {
        self.count
    }

    /// How many inputs each later round may try. A budget of inputs is split four ways, within the limits on a round.
    fn size(&self) -> u64 {
        self.count.map_or(MOST_INPUTS, |count| count.div_ceil(4).clamp(LEAST_INPUTS, MOST_INPUTS))
    }

    /// How many rounds there are. With a time budget it is more than can ever be run.
    pub fn turns(&self) -> u64 {
        match self.count {
            Some(count) => 1 + (count - self.first_size()).div_ceil(self.size()),
            None if self.inputs.job.quick && self.inputs.job.budget.is_none() => QUICK_ROUNDS,
            None => 1 << 30,
        }
    }

    /// Runs round number `turn`.
    pub fn run(&self, turn: u64, sizes: BlockSizes, evaluator: &mut dyn Evaluator) -> Result<()> {
        let (first, size) = (self.first_size(), self.size());
        let budget = match self.count {
            _ if turn == 0 => RoundBudget { inputs: first, effort: u64::MAX },
            Some(count) => RoundBudget { inputs: size.min(count - first - (turn - 1) * size), effort: u64::MAX },
            None if self.turns() == QUICK_ROUNDS => RoundBudget { inputs: size, effort: QUICK_EFFORT },
            None => RoundBudget { inputs: size, effort: 8 * size },
        };
        SearchRound::new(&self.inputs, evaluator, turn, sizes, budget).run()
    }
}

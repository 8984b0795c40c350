//! One round of a search. It is a beam search: it keeps the worst inputs so far, and tries blocks of inputs near them.

mod scan;

use super::feedback::{Evaluator, Feedback};
use super::landmarks::Landmarks;
use super::sampler::Sampler;
use crate::inputs::axis::Span;
use crate::inputs::block::{Block, BlockInputs};
use crate::inputs::set::FloatAxis;
use crate::job::Job;
use lastbit_error::{Error, Result};
use lastbit_float::{Args, Random};
use std::time::Instant;

/// How many of the worst inputs are kept.
const BEAM_WIDTH: usize = 256;
/// How many inputs a step tries where MPFR must judge each.
const SMALL_STEP: usize = 16;
/// For how many steps to try only `SMALL_STEP` inputs, after a whole batch in which MPFR had to judge most results.
const SMALL_STEPS: u32 = 256;
/// How many parents breeding keeps, and for how many generations at most.
const ELITE: usize = 12;
const GENERATIONS: usize = 16;
const MAX_STARTING_POINTS: usize = 512;
/// How many landmarks are tried between checks of the time limit.
const LANDMARK_BATCH: usize = 256;
/// The unit of effort is the cost of judging one input on the fast path. These are the approximate costs of one use of
/// MPFR, and of one call of the target.
const MPFR_EFFORT: u64 = 128;
const CALL_EFFORT: u64 = 512;

/// What all the rounds of a search draw their inputs from.
pub(super) struct SearchInputs<'a> {
    pub job: &'a Job<'a>,
    pub sampler: Sampler<'a>,
    pub landmarks: Landmarks,
    /// What the first round tries after the special values.
    pub landmark_inputs: Vec<Args>,
}

/// The sizes of the blocks that a search makes.
#[derive(Clone, Copy)]
pub(crate) struct BlockSizes {
    /// The most inputs in one block.
    pub batch: usize,
    /// Each block is padded to a multiple of this, which divides `batch`.
    pub group: usize,
}

/// What a round may spend. It ends when either runs out.
pub(super) struct RoundBudget {
    pub inputs: u64,
    /// A measure of time that is the same on every machine.
    pub effort: u64,
}

/// Why a round ends. Every step returns it as an error, so that `?` leaves the round.
enum RoundEnd {
    /// Its budget is spent, or the sweep is stopping.
    Finished,
    Failed(Error),
}

/// An input in the beam.
#[derive(Clone, Copy)]
struct Candidate {
    args: Args,
    score: f64,
    /// The eighth of a binade that each argument is in. The beam keeps one input from each, so that it stays varied.
    neighbourhood: Args,
}

/// The state of one round.
pub(super) struct SearchRound<'a> {
    shared: &'a SearchInputs<'a>,
    job: &'a Job<'a>,
    sampler: &'a Sampler<'a>,
    evaluator: &'a mut dyn Evaluator,
    /// The round's number.
    turn: u64,
    random: Random,
    batch: usize,
    group: usize,
    budget: RoundBudget,
    /// How many more steps are to be small.
    small_steps_left: u32,
    /// The worst inputs so far, the very worst first.
    beam: Vec<Candidate>,
    /// Boundaries and hard cases, to explore around.
    starting_points: Vec<Args>,
    /// The float arguments that can vary.
    axes: Vec<FloatAxis>,
}

impl<'a> SearchRound<'a> {
    pub fn new(
        shared @ SearchInputs { job, sampler, .. }: &'a SearchInputs<'a>,
        evaluator: &'a mut dyn Evaluator,
        turn: u64,
        BlockSizes { batch, group }: BlockSizes,
        budget: RoundBudget,
    ) -> SearchRound<'a> {
        let can_vary =
            |axis: &FloatAxis| job.inputs.axes[axis.index].len() > 2 || axis.index == job.inputs.main_axis().index;
        SearchRound {
            shared,
            job,
            sampler,
            evaluator,
            turn,
            random: Random::new(job.seed, turn),
            batch,
            group,
            budget,
            small_steps_left: 0,
            beam: Vec::new(),
            starting_points: Vec::new(),
            axes: job.inputs.float_axes().filter(can_vary).collect(),
        }
    }

    pub fn run(mut self) -> Result<()> {
        match self.steps() {
            Err(RoundEnd::Failed(error)) => Err(error),
            Ok(()) | Err(RoundEnd::Finished) => Ok(()),
        }
    }

    fn steps(&mut self) -> Result<(), RoundEnd> {
        if self.turn == 0 {
            return self.try_specials_and_landmarks();
        } else if self.turn == 1 {
            // The scan of every binade is not charged to the effort budget, so that even a quick search finishes it.
            let effort = std::mem::replace(&mut self.budget.effort, u64::MAX);
            self.axes.clone().into_iter().try_for_each(|axis| self.scan(axis, true))?;
            self.budget.effort = effort;
        }
        for step in 0.. {
            let axis = self.axes[self.random.below(self.axes.len() as u64) as usize];
            match self.random.below(256) {
                choice if choice == 0 || step == 0 => self.scan(axis, false)?,
                1..12 => self.try_hard_cases()?,
                // Exploring is likeliest in the first steps, and falls to 36 steps in 256.
                choice if self.beam.is_empty() || choice < 48 + 208 * 256 / (256 + step) => self.explore(axis)?,
                choice => self.refine(axis, step, choice)?,
            }
        }
        Ok(())
    }

    /// Tries inputs spread over up to a binade each side of a new point, which is near a starting point, made of
    /// landmarks, or random.
    fn explore(&mut self, axis: FloatAxis) -> Result<(), RoundEnd> {
        let args = match self.random.below(3) {
            0 if !self.starting_points.is_empty() => {
                let start = self.starting_points[self.random.below(self.starting_points.len() as u64) as usize];
                self.mutated(start, axis).0
            }
            1 if self.job.inputs.axes.len() > 1 && self.random.below(4) == 0 => self.with_landmarks(Some(axis.index)),
            _ => self.sampler.draw(&mut self.random),
        };
        self.try_around(args, axis, axis.format.fraction_bits())
    }

    /// Tries inputs near one in the beam. `choice` is the random number, under 256, that chose this step.
    fn refine(&mut self, axis: FloatAxis, step: u64, choice: u64) -> Result<(), RoundEnd> {
        // The parent is one of the first 2^k, for a random k. Late in a round, k leans further toward 0.
        let mut depth = || self.random.below(u64::from(BEAM_WIDTH.ilog2()) + 1);
        let most = 1 << if step > 2000 { depth().min(depth()) } else { depth() };
        let parent = self.beam[self.random.below(most.min(self.beam.len() as u64)) as usize];
        let (args, scale) = self.mutated(parent.args, axis);
        // Some steps breed instead, if the format is wider than f32 and the fast path is working.
        if choice >= 208 && axis.format.precision() > 24 && self.small_steps_left == 0 {
            self.breed(if choice.is_multiple_of(4) { parent.args } else { args }, axis)
        } else {
            self.try_around(args, axis, scale)
        }
    }

    /// Tries every combination of special values, and then the landmarks for at most a third of any time limit.
    fn try_specials_and_landmarks(&mut self) -> Result<(), RoundEnd> {
        self.try_list((0..self.sampler.special_count()).map(|index| self.sampler.special(index)).collect())?;
        let start = Instant::now();
        let time = self.job.time();
        let mut batches = self.shared.landmark_inputs.chunks(self.group.max(LANDMARK_BATCH));
        while let Some(batch) = batches.next().filter(|_| time.is_none_or(|time| start.elapsed() < time / 3)) {
            self.try_list(batch.to_vec())?;
        }
        Ok(())
    }

    /// A random input in which each argument but number `kept` is replaced by a landmark, three times in four.
    fn with_landmarks(&mut self, kept: Option<usize>) -> Args {
        let mut args = self.sampler.draw(&mut self.random);
        for place in (0..self.job.inputs.axes.len()).filter(|&place| Some(place) != kept) {
            if self.random.below(4) != 0 {
                args[place] = self.shared.landmarks.draw(place, &self.job.inputs.axes[place], &mut self.random);
            }
        }
        args
    }

    /// Tries a block, charges it to the budget, and offers its worst inputs to the beam.
    fn try_block(&mut self, block: Block) -> Result<Vec<Feedback>, RoundEnd> {
        let tried = self.evaluator.try_block(&block).map_err(RoundEnd::Failed)?;
        let feedback = tried.ok_or(RoundEnd::Finished)?.to_vec();
        let slow = feedback.iter().filter(|result| result.needs_mpfr).count() as u64;
        self.budget.inputs -= feedback.len() as u64;
        self.budget.effort =
            self.budget.effort.saturating_sub(CALL_EFFORT + (block.len + self.group) as u64 + MPFR_EFFORT * slow);
        match block.source {
            BlockInputs::Along { .. } => {
                let is_mostly_slow = feedback.len() > 4 * SMALL_STEP && 2 * slow > feedback.len() as u64;
                self.small_steps_left =
                    if is_mostly_slow { SMALL_STEPS } else { self.small_steps_left.saturating_sub(1) };
                // These inputs are neighbours, so only the worst is offered.
                let score = |slot: usize| self.score(&feedback[slot]);
                let worst =
                    (0..feedback.len()).reduce(|worst, slot| if score(slot) > score(worst) { slot } else { worst });
                if let Some(slot) = worst {
                    self.keep(block.args(slot), self.score(&feedback[slot]));
                }
            }
            _ => feedback.iter().enumerate().for_each(|(slot, result)| self.keep(block.args(slot), self.score(result))),
        }
        if self.budget.inputs == 0 || self.budget.effort == 0 { Err(RoundEnd::Finished) } else { Ok(feedback) }
    }

    /// Tries as many of these inputs as the budget allows.
    fn try_list(&mut self, mut inputs: Vec<Args>) -> Result<Vec<Feedback>, RoundEnd> {
        inputs.truncate(self.budget.inputs.try_into().unwrap_or(usize::MAX));
        let mut feedback = Vec::new();
        for some in inputs.chunks(self.batch) {
            feedback.extend(self.try_block(Block::listed(some.to_vec(), self.group))?);
        }
        Ok(feedback)
    }

    /// What the round tries to maximise. One round in four goes by the ULP error alone, so that the largest is found
    /// even among inputs that the rule leaves unbounded.
    fn score(&self, result: &Feedback) -> f64 {
        if self.turn % 4 == 2 { result.ulp } else { result.limit_usage }
    }

    /// Puts an input into the beam, if it scores well enough.
    fn keep(&mut self, args: Args, score: f64) {
        if score == 0.0 || self.beam.get(BEAM_WIDTH - 1).is_some_and(|last| last.score >= score) {
            return;
        }
        let mut neighbourhood = Args::default();
        for &FloatAxis { index, format } in &self.axes {
            neighbourhood[index] = format.code(args[index]) >> format.fraction_bits().saturating_sub(3);
        }
        match self.beam.iter().position(|candidate| candidate.neighbourhood == neighbourhood) {
            Some(index) if self.beam[index].score >= score => return,
            Some(index) => _ = self.beam.remove(index),
            None => self.beam.truncate(BEAM_WIDTH - 1),
        }
        self.beam.insert(
            self.beam.partition_point(|candidate| candidate.score >= score),
            Candidate { args, score, neighbourhood },
        );
    }

    /// Adds a starting point. Once the list is full, the new one replaces an old one at random.
    fn remember(&mut self, args: Args) {
        match self.starting_points.len() {
            MAX_STARTING_POINTS => self.starting_points[self.random.below(MAX_STARTING_POINTS as u64) as usize] = args,
            _ => self.starting_points.push(args),
        }
    }

    /// Moves one argument by up to 2^scale codes for a random scale, and perhaps the others too. Gives the new input
    /// and that scale.
    fn mutated(&mut self, mut args: Args, axis: FloatAxis) -> (Args, u32) {
        let mut axis_scale = 0;
        for (place, range) in self.job.inputs.axes.iter().enumerate() {
            let top = range
                .kind
                .format()
                .map_or((args[place] as i32).unsigned_abs().max(1).ilog2() + 1, |format| format.fraction_bits() + 1);
            let depth = if self.random.below(4) == 0 { top } else { top.min(12) };
            let scale = top - self.random.below(u64::from(depth) + 1) as u32;
            if place == axis.index || self.random.below(2) == 0 {
                let code = args[place] >> range.kind.padding();
                let Span { first, last } = range.contiguous_with(code);
                let step = i128::from(self.random.below((2 << scale) + 1)) - (1 << scale);
                args[place] =
                    ((i128::from(code) + step).clamp(first.into(), last.into()) as u64) << range.kind.padding();
            }
            if place == axis.index {
                axis_scale = scale;
            }
        }
        (args, axis_scale)
    }

    /// Tries inputs that are spread within 2^`scale` codes of `args`.
    fn try_around(&mut self, args: Args, axis: FloatAxis, scale: u32) -> Result<(), RoundEnd> {
        let codes = self.spread(args, axis, scale);
        self.try_along(args, axis, &codes).map(drop)
    }

    /// Tries `args` with each of `codes` for one argument.
    fn try_along(&mut self, args: Args, axis: FloatAxis, codes: &[u64]) -> Result<Vec<Feedback>, RoundEnd> {
        let affordable = codes.iter().take(self.budget.inputs.try_into().unwrap_or(usize::MAX));
        let values = affordable.map(|&code| axis.format.bits(code)).collect();
        self.try_block(Block::along(args, axis.index, values, self.group))
    }

    /// Breeds new inputs from the worst ones near `args`, for formats too wide for sampling to find the peaks.
    ///
    /// Over a short stretch, each rounding error in a function is a sawtooth in the input. So if those errors reinforce
    /// each other at each of the codes a, b and c, they are likely to do so at a + b - c as well.
    fn breed(&mut self, args: Args, axis: FloatAxis) -> Result<(), RoundEnd> {
        let scale = 23 + self.random.below(5) as u32;
        let mut codes = self.spread(args, axis, scale);
        let code = axis.format.code(args[axis.index]);
        let Some(quick) = self.evaluator.quick_span(&args, axis.index) else { return Ok(()) };
        let allowed = self.job.inputs.axes[axis.index].contiguous_with(code).intersect(quick);
        let nearest = codes.partition_point(|&other| other < code).min(codes.len() - 1);
        codes[nearest] = code;
        // The score and the code of each parent, the highest score first.
        let mut elite: Vec<(f64, u64)> = Vec::new();
        for generation in 0..GENERATIONS {
            let feedback = self.try_along(args, axis, &codes)?;
            let to_beat = elite.last().map_or(f64::MIN, |&(score, _)| score);
            let before = elite.len();
            elite.extend(
                feedback.iter().map(|result| self.score(result)).zip(codes).filter(|&(score, _)| score > to_beat),
            );
            let fresh = elite.len() - before;
            elite.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            elite.dedup();
            elite.truncate(ELITE);
            let mut parent = || elite[self.random.below(elite.len() as u64) as usize].1;
            codes = (0..self.batch).map(|_| parent().wrapping_add(parent()).wrapping_sub(parent())).collect();
            codes.retain(|&code| allowed.contains(code) && elite.iter().all(|&(_, parent)| parent != code));
            codes.sort_unstable();
            codes.dedup();
            if codes.is_empty() || (generation > 2 && fresh < 2) {
                break;
            }
            // The evaluator is prepared for one block at a time.
            self.evaluator.quick_span(&args, axis.index);
        }
        Ok(())
    }

    /// Codes spread evenly within 2^`scale` of the code that `args` has on `axis`: a whole batch if the fast path can
    /// judge them, and otherwise `SMALL_STEP`.
    fn spread(&mut self, args: Args, axis: FloatAxis, scale: u32) -> Vec<u64> {
        let code = axis.format.code(args[axis.index]);
        let quick = self.evaluator.quick_span(&args, axis.index);
        let count = if quick.is_some() && self.small_steps_left == 0 { self.batch } else { SMALL_STEP } as u64;
        let reach = (1 << scale).max(count / 2);
        let Span { first, last } = Span { first: code.saturating_sub(reach), last: code.saturating_add(reach) }
            .intersect(self.job.inputs.axes[axis.index].contiguous_with(code))
            .intersect(quick.unwrap_or(Span::ALL));
        let count = count.min(last - first + 1);
        let stride = (last - first + 1) / count;
        (0..count).map(|index| first + index * stride + self.random.below(stride)).collect()
    }

    /// Tries a few constructed inputs, and keeps one as a starting point.
    fn try_hard_cases(&mut self) -> Result<(), RoundEnd> {
        let job = self.job;
        let mut cases = Vec::new();
        for _ in 0..SMALL_STEP {
            cases.extend(match self.random.below(4) {
                0 if job.inputs.axes.len() > 1 => Some(self.with_landmarks(None)),
                1 => self.sampler.tie(job, &mut self.random),
                _ => self.sampler.hard_case(job, &mut self.random),
            });
        }
        let special = self.random.below(self.sampler.special_count());
        self.remember(cases.first().copied().unwrap_or(self.sampler.special(special)));
        self.try_list(cases).map(drop)
    }
}

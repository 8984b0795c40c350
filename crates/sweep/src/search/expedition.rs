//! One expedition of a search.

use super::draw::Sampler;
use super::{Field, Mark, Search};
use crate::block::{Block, Source};
use crate::engine::Job;
use lastbit_error::{Error, Result};
use lastbit_float::{Args, Format, Random};
use std::time::Instant;

/// How many of the best inputs are kept, each from its own eighth of a binade.
const BEAM: usize = 256;
/// The inputs in a step that MPFR judges.
const FEW: usize = 16;
/// How many steps are as small as that, after a whole batch that the screen mostly left to MPFR.
const WARY_STEPS: u32 = 256;
/// The most boundaries that one scan of every binade bisects.
const MAX_BOUNDARIES: usize = 48;
/// Breeding keeps so many of the best, for so long at most.
const ELITE: usize = 12;
const GENERATIONS: usize = 16;
const MAX_LEADS: usize = 512;
/// The landmarks that are tried between looks at the clock.
const OPENING_BATCH: usize = 256;
/// Effort is counted in screened inputs. MPFR and each call cost about so many.
const DEAR: u64 = 128;
const CALL: u64 = 512;

/// Why an expedition ends: it has done its share, or failed.
type End = Option<Error>;

#[derive(Clone, Copy)]
struct Site {
    args: Args,
    score: f64,
    niche: Args,
}

pub(super) struct Expedition<'a> {
    search: &'a Search<'a>,
    job: &'a Job<'a>,
    sampler: &'a Sampler<'a>,
    field: &'a mut dyn Field,
    turn: u64,
    random: Random,
    batch: usize,
    group: usize,
    /// What is left to spend.
    inputs: u64,
    effort: u64,
    /// How many more steps are to be small.
    wary: u32,
    /// The best first.
    beam: Vec<Site>,
    /// Boundaries and hard cases, to explore around.
    leads: Vec<Args>,
    /// The float arguments that can vary, with their formats.
    axes: Vec<(usize, Format)>,
}

impl<'a> Expedition<'a> {
    pub fn new(
        search @ Search { job, sampler, .. }: &'a Search<'a>,
        field: &'a mut dyn Field,
        turn: u64,
        [batch, group]: [usize; 2],
        [inputs, effort]: [u64; 2],
    ) -> Expedition<'a> {
        let floats = job
            .inputs
            .axes
            .iter()
            .enumerate()
            .filter(|(place, axis)| axis.len() > 2 || *place == job.inputs.main_axis().0);
        let axes = floats.filter_map(|(place, axis)| Some((place, axis.kind.format()?))).collect();
        let (random, beam, leads) = (Random::new(job.seed, turn), Vec::new(), Vec::new());
        Expedition {
            search,
            job,
            sampler,
            field,
            turn,
            random,
            batch,
            group,
            inputs,
            effort,
            wary: 0,
            beam,
            leads,
            axes,
        }
    }

    pub fn run(mut self) -> Result<()> {
        self.steps().err().flatten().map_or(Ok(()), Err)
    }

    fn steps(&mut self) -> Result<(), End> {
        if self.turn == 0 {
            return self.open();
        } else if self.turn == 1 {
            let effort = std::mem::replace(&mut self.effort, u64::MAX);
            self.axes.clone().into_iter().try_for_each(|axis| self.scan(axis, true))?;
            self.effort = effort;
        }
        for step in 0.. {
            let axis = self.axes[self.random.below(self.axes.len() as u64) as usize];
            match self.random.below(256) {
                choice if choice == 0 || step == 0 => self.scan(axis, false)?,
                1..12 => self.try_hard_cases()?,
                // It explores most while it knows least.
                choice if self.beam.is_empty() || choice < 48 + 208 * 256 / (256 + step) => {
                    let args = match self.random.below(3) {
                        0 if !self.leads.is_empty() => {
                            let lead = self.leads[self.random.below(self.leads.len() as u64) as usize];
                            self.mutated(lead, axis).0
                        }
                        1 if self.job.inputs.axes.len() > 1 && self.random.below(4) == 0 => {
                            self.with_landmarks(Some(axis.0))
                        }
                        _ => self.sampler.draw(&mut self.random),
                    };
                    self.try_around(args, axis, axis.1.fraction_bits())?
                }
                choice => {
                    let mut depth = || self.random.below(u64::from(BEAM.ilog2()) + 1);
                    let most = 1 << if step > 2000 { depth().min(depth()) } else { depth() };
                    let parent = self.beam[self.random.below(most.min(self.beam.len() as u64)) as usize];
                    let (args, scale) = self.mutated(parent.args, axis);
                    if choice >= 208 && axis.1.precision() > 24 && self.wary == 0 {
                        self.breed(if choice % 4 == 0 { parent.args } else { args }, axis)?
                    } else {
                        self.try_around(args, axis, scale)?
                    }
                }
            }
        }
        Ok(())
    }

    /// Tries every combination of special values, and then the landmarks for at most a third of any time limit.
    fn open(&mut self) -> Result<(), End> {
        self.try_list((0..self.sampler.special_count()).map(|index| self.sampler.special(index)).collect())?;
        let (start, time) = (Instant::now(), self.job.time());
        let mut batches = self.search.opening.chunks(self.group.max(OPENING_BATCH));
        while let Some(batch) = batches.next().filter(|_| time.is_none_or(|time| start.elapsed() < time / 3)) {
            self.try_list(batch.to_vec())?;
        }
        Ok(())
    }

    /// An input at random, in which each argument but `kept` is most likely a landmark.
    fn with_landmarks(&mut self, kept: Option<usize>) -> Args {
        let mut args = self.sampler.draw(&mut self.random);
        for place in (0..self.job.inputs.axes.len()).filter(|&place| Some(place) != kept) {
            if self.random.below(4) != 0 {
                args[place] = self.search.landmarks.draw(place, &self.job.inputs.axes[place], &mut self.random);
            }
        }
        args
    }

    /// Tries a block that is within the budget, and keeps its best.
    fn try_block(&mut self, block: Block) -> Result<Vec<Mark>, End> {
        let aim = self.aim();
        let marks = self.field.try_block(&block)?.ok_or(None)?.to_vec();
        let dear = marks.iter().filter(|mark| mark.is_dear).count() as u64;
        self.inputs -= marks.len() as u64;
        self.effort = self.effort.saturating_sub(CALL + (block.len + self.group) as u64 + DEAR * dear);
        match block.source {
            Source::Along { .. } => {
                let is_dear = marks.len() > 4 * FEW && 2 * dear > marks.len() as u64;
                self.wary = if is_dear { WARY_STEPS } else { self.wary.saturating_sub(1) };
                let best = (0..marks.len())
                    .reduce(|best, slot| if marks[slot].scores[aim] > marks[best].scores[aim] { slot } else { best });
                best.into_iter().for_each(|slot| self.keep(block.args(slot), marks[slot].scores[aim]));
            }
            _ => marks.iter().enumerate().for_each(|(slot, mark)| self.keep(block.args(slot), mark.scores[aim])),
        }
        if self.inputs == 0 || self.effort == 0 { Err(None) } else { Ok(marks) }
    }

    fn try_list(&mut self, mut inputs: Vec<Args>) -> Result<Vec<Mark>, End> {
        inputs.truncate(self.inputs.try_into().unwrap_or(usize::MAX));
        let mut marks = Vec::new();
        for some in inputs.chunks(self.batch) {
            marks.extend(self.try_block(Block::listed(some.to_vec(), self.group))?);
        }
        Ok(marks)
    }

    fn keep(&mut self, args: Args, score: f64) {
        if score == 0.0 || self.beam.get(BEAM - 1).is_some_and(|last| last.score >= score) {
            return;
        }
        let mut niche = Args::default();
        self.axes.iter().for_each(|&(place, format)| {
            niche[place] = format.code(args[place]) >> format.fraction_bits().saturating_sub(3)
        });
        match self.beam.iter().position(|site| site.niche == niche) {
            Some(held) if self.beam[held].score >= score => return,
            Some(held) => _ = self.beam.remove(held),
            None => self.beam.truncate(BEAM - 1),
        }
        self.beam.insert(self.beam.partition_point(|site| site.score >= score), Site { args, score, niche });
    }

    fn remember(&mut self, args: Args) {
        match self.leads.len() {
            MAX_LEADS => self.leads[self.random.below(MAX_LEADS as u64) as usize] = args,
            _ => self.leads.push(args),
        }
    }

    /// Moves one argument by up to 2^scale codes, and sometimes the others too. Gives the input and that scale.
    fn mutated(&mut self, mut args: Args, (axis, _): (usize, Format)) -> (Args, u32) {
        let mut own = 0;
        for (place, range) in self.job.inputs.axes.iter().enumerate() {
            let top = range
                .kind
                .format()
                .map_or((args[place] as i32).unsigned_abs().max(1).ilog2() + 1, |format| format.fraction_bits() + 1);
            let depth = if self.random.below(4) == 0 { top } else { top.min(12) };
            let scale = top - self.random.below(u64::from(depth) + 1) as u32;
            if place == axis || self.random.below(2) == 0 {
                let code = args[place] >> range.kind.padding();
                let [first, last] = range.stretch(code);
                let step = i128::from(self.random.below((2 << scale) + 1)) - (1 << scale);
                args[place] =
                    ((i128::from(code) + step).clamp(first.into(), last.into()) as u64) << range.kind.padding();
            }
            own = if place == axis { scale } else { own };
        }
        (args, own)
    }

    fn try_around(&mut self, args: Args, axis: (usize, Format), scale: u32) -> Result<(), End> {
        let codes = self.spread(args, axis, scale);
        self.try_along(args, axis, &codes).map(drop)
    }

    fn try_along(&mut self, args: Args, (axis, format): (usize, Format), codes: &[u64]) -> Result<Vec<Mark>, End> {
        let values =
            codes.iter().take(self.inputs.try_into().unwrap_or(usize::MAX)).map(|&code| format.bits(code)).collect();
        self.try_block(Block::along(args, axis, values, self.group))
    }

    /// Over a short stretch, each rounding error in a function is a sawtooth of the input. So if a, b and c all make
    /// those errors add up, a + b - c is likely to as well.
    fn breed(&mut self, args: Args, axis: (usize, Format)) -> Result<(), End> {
        let scale = 23 + self.random.below(5) as u32;
        let (mut codes, mut elite) = (self.spread(args, axis, scale), Vec::<(f64, u64)>::new());
        let (code, quick) = (axis.1.code(args[axis.0]), self.field.surroundings(&args, axis.0));
        let ([from, to], Some([least, most])) = (self.job.inputs.axes[axis.0].stretch(code), quick) else {
            return Ok(());
        };
        let nearest = codes.partition_point(|&own| own < code).min(codes.len() - 1);
        codes[nearest] = code;
        for generation in 0..GENERATIONS {
            let (marks, bar) = (self.try_along(args, axis, &codes)?, elite.last().map_or(f64::MIN, |last| last.0));
            let before = elite.len();
            elite.extend(marks.iter().map(|mark| mark.scores[self.aim()]).zip(codes).filter(|&(score, _)| score > bar));
            let fresh = elite.len() - before;
            elite.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            elite.dedup();
            elite.truncate(ELITE);
            let mut parent = || elite[self.random.below(elite.len() as u64) as usize].1;
            codes = (0..self.batch).map(|_| parent().wrapping_add(parent()).wrapping_sub(parent())).collect();
            codes.retain(|code| {
                (from.max(least)..=to.min(most)).contains(code) && elite.iter().all(|own| own.1 != *code)
            });
            codes.sort_unstable();
            codes.dedup();
            if codes.is_empty() || (generation > 2 && fresh < 2) {
                break;
            }
            self.field.surroundings(&args, axis.0);
        }
        Ok(())
    }

    /// Where a rule bounds only some inputs, one expedition in four looks at all alike.
    fn aim(&self) -> usize {
        usize::from(self.turn % 4 != 2)
    }

    /// Codes spread evenly within 2^`scale` of an input's, as many as are quick to judge.
    fn spread(&mut self, args: Args, (axis, format): (usize, Format), scale: u32) -> Vec<u64> {
        let (code, quick) = (format.code(args[axis]), self.field.surroundings(&args, axis));
        let count = if quick.is_some() && self.wary == 0 { self.batch } else { FEW } as u64;
        let ([from, to], [least, most], reach) =
            (self.job.inputs.axes[axis].stretch(code), quick.unwrap_or([0, u64::MAX]), (1 << scale).max(count / 2));
        let (first, last) =
            (code.saturating_sub(reach).max(from).max(least), code.saturating_add(reach).min(to).min(most));
        let count = count.min(last - first + 1);
        let stride = (last - first + 1) / count;
        (0..count).map(|index| first + index * stride + self.random.below(stride)).collect()
    }

    fn try_hard_cases(&mut self) -> Result<(), End> {
        let (job, mut cases) = (self.job, Vec::new());
        for _ in 0..FEW {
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

    /// Tries a line of inputs, through every binade or at random, and bisects where the class of result changes.
    fn scan(&mut self, (axis, format): (usize, Format), is_whole: bool) -> Result<(), End> {
        let (base, range) = (self.sampler.moderate(&mut self.random), &self.job.inputs.axes[axis]);
        let mut codes = Vec::new();
        for &(first, last) in range.spans.iter().filter(|_| is_whole) {
            for binade in first >> format.fraction_bits()..=last >> format.fraction_bits() {
                let start = first.max(binade << format.fraction_bits());
                let len = last.min(start | ((1 << format.fraction_bits()) - 1)) - start + 1;
                let parts = if (1.0 / 16.0..1024.0).contains(&format.value(format.bits(start)).abs()) { 32 } else { 2 };
                codes.extend((0..parts).map(|part| start + len / parts * part + self.random.below(len / parts)));
            }
        }
        codes.extend((0..4 * FEW).map(|_| format.code(self.sampler.draw(&mut self.random)[axis])));
        codes.sort_unstable();
        codes.dedup();
        let at = |code: u64| std::array::from_fn(|place| if place == axis { format.bits(code) } else { base[place] });
        let marks = self.try_list(codes.iter().map(|&code| at(code)).collect())?;
        let is_joined = |index: &usize| codes[*index] <= range.stretch(codes[index - 1])[1];
        let mut edges: Vec<usize> =
            (1..codes.len()).filter(|&index| marks[index].class != marks[index - 1].class).filter(is_joined).collect();
        // The rarest sorts of boundary go first, and then those nearest to 1.
        let mut census = std::collections::HashMap::new();
        let sort = |index: usize| (marks[index - 1].class, marks[index].class);
        edges.iter().for_each(|&index| *census.entry(sort(index)).or_insert(0usize) += 1);
        let one = format.encode(1.0, Default::default()).map_or(0, |bits| format.code(bits));
        edges.sort_by_cached_key(|&index| match is_whole {
            true => (census[&sort(index)].min(8), (codes[index] & (format.sign_code() - 1)).abs_diff(one)),
            false => (0, self.random.bits()),
        });
        edges.truncate(if is_whole { MAX_BOUNDARIES } else { 2 });
        // They are bisected side by side, since a call may be dear.
        let mut gaps: Vec<([u64; 2], u8)> =
            edges.iter().map(|&index| ([codes[index - 1], codes[index]], marks[index - 1].class)).collect();
        let is_open = |([low, high], _): &([u64; 2], u8)| high - low > 1;
        while gaps.iter().any(is_open) {
            let marks = self.try_list(
                gaps.iter().filter(|gap| is_open(gap)).map(|([low, high], _)| at(low.midpoint(*high))).collect(),
            )?;
            for ((ends, class), mark) in gaps.iter_mut().filter(|gap| is_open(gap)).zip(marks) {
                ends[usize::from(mark.class != *class)] = ends[0].midpoint(ends[1]);
            }
        }
        let beside =
            |&([low, high], _): &([u64; 2], u8)| (1..=4).flat_map(move |step| [low.saturating_sub(step), high + step]);
        self.try_list(gaps.iter().flat_map(beside).map(at).filter(|args| range.contains(args[axis])).collect())?;
        for (ends, _) in gaps {
            self.remember(at(ends[0]));
            ends.into_iter().try_for_each(|code| self.try_around(at(code), (axis, format), format.fraction_bits()))?;
        }
        Ok(())
    }
}

//! A sweep of one target against another: where they differ, and which is then nearer the exact value.

use crate::assess::ends;
use crate::audit::Audit;
use crate::block::{Block, Source};
use crate::caller::Caller;
use crate::calls::{CallKind, Calls, Results, Ruling};
use crate::checker::PATIENCE;
use crate::engine::{Brief, Course, Job, Reviewer, Watch, drive};
use crate::judge::Judge;
use crate::rule::Verdict;
use crate::search::{Mark, class_of};
use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_float::{Args, Format, pow2, vectorised};
use lastbit_oracle::screen::{Bound, Bounds, HUGE, Screen};
use lastbit_oracle::{Interval, PRECISIONS};
use lastbit_targets::{Column, Subject, fenv, with_word};
use std::cmp::Ordering;
use std::ops::Range;

/// What to hold a target against.
#[allow(missing_docs)]
pub struct Against<'a> {
    pub stock: &'a Subject<'a>,
    /// The most steps that pass. None only measures.
    pub steps: Option<u64>,
    /// False if nobody said what the two compute, so that neither can be called nearer.
    pub knows_function: bool,
}

/// One input, with the target's and the stock's results, if they wrote them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Disagreement {
    pub args: Args,
    pub results: [Option<u64>; 2],
}

/// Where two targets differ. Among equal witnesses the lowest bit pattern wins.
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
    /// The first that differs, and the first that is special.
    pub first: [Option<Disagreement>; 2],
    /// The most steps between two results.
    pub worst: Option<(u64, Disagreement)>,
    /// How often the exact value is nearer the target's result, midway, nearer the stock's, and undecided.
    pub nearer: [u64; 4],
}

impl Differences {
    fn offer(&mut self, first: [Option<Disagreement>; 2], worst: Option<(u64, Disagreement)>) {
        for (held, other) in self.first.iter_mut().zip(first) {
            *held = held.iter().copied().chain(other).min_by_key(|witness| witness.args);
        }
        self.worst = self
            .worst
            .into_iter()
            .chain(worst)
            .max_by_key(|(steps, witness)| (*steps, std::cmp::Reverse(witness.args)));
    }

    fn merge(mut self, other: Differences) -> Differences {
        self.inputs += other.inputs;
        self.differing += other.differing;
        self.special += other.special;
        self.excused += other.excused;
        self.over_limit += other.over_limit;
        self.nearer = std::array::from_fn(|place| self.nearer[place] + other.nearer[place]);
        self.offer(other.first, other.worst);
        self
    }
}

/// Two different results, and the power of two that an infinity stands for.
#[derive(Clone, Copy)]
struct Rivals([f64; 2], i32);

impl Rivals {
    /// Less if the first is nearer, given which side of the two results' midpoint the exact value is on.
    fn nearer(self, exact_is_nan: bool, side: impl FnOnce() -> Option<Ordering>) -> Option<Ordering> {
        let [first, second] = self.0;
        if exact_is_nan || first.is_nan() || second.is_nan() {
            return Some((first.is_nan() != exact_is_nan).cmp(&(second.is_nan() != exact_is_nan)));
        }
        side().map(|side| if first.total_cmp(&second).is_lt() { side } else { side.reverse() })
    }

    fn by_mpfr(self, exact: &Interval, precision: u32) -> Option<Ordering> {
        self.nearer(exact.is_nan(), || {
            if self.0 == [0.0; 2] {
                return exact.is_negative().map(|negative| if negative { Ordering::Less } else { Ordering::Greater });
            }
            let [first, second] = self.0.map(|result| match result.is_infinite() {
                true => Interval::exactly(result.signum()).scaled(self.1),
                false => Interval::exactly(result),
            });
            let gap = exact.scaled(1).sub(&first.add(&second, precision), precision);
            if gap.is_zero() {
                Some(Ordering::Equal)
            } else {
                gap.is_negative().map(|below| if below { Ordering::Less } else { Ordering::Greater })
            }
        })
    }

    fn by_screen(self, bound: Bound) -> Option<Ordering> {
        let [first, second] =
            self.0.map(|result| if result.is_infinite() { pow2(self.1).copysign(result) } else { result });
        (!bound.below.is_nan() || bound.anchor.is_nan()).then_some(())?;
        self.nearer(bound.anchor.is_nan(), || {
            let ((low, high), middle) = (ends(bound), 0.5 * (first + second));
            // Ends that are rounded to odd compare exactly with an even number. Any other midpoint needs a margin.
            let is_even =
                first + second - first == second && first + second - second == first && middle.to_bits() & 1 == 0;
            let margin = if is_even { 0.0 } else { middle.abs() * pow2(-50) };
            match (low.min(HUGE) > middle + margin, high.max(-HUGE) < middle - margin) {
                (true, _) => Some(Ordering::Greater),
                (_, true) => Some(Ordering::Less),
                _ => (is_even && middle != 0.0 && low == high).then_some(Ordering::Equal),
            }
        })
    }
}

struct Comparer<'a> {
    judge: Judge<'a>,
    against: &'a Against<'a>,
    level: Level,
    screen: Option<(Screen, Audit)>,
    found: Differences,
    confirmed: u64,
    /// The slots whose two results are to be weighed, with those results.
    contested: Vec<(usize, Rivals)>,
    bounds: Bounds,
    marks: Vec<Mark>,
}

/// Calls `visit` on each of `slots` whose two words differ.
fn each_difference(level: Level, columns: [&Column; 2], slots: Range<usize>, mut visit: impl FnMut(usize)) {
    with_word!(columns[0], Word => {
        let [first, second] = columns.map(|column| &column.values::<Word>()[slots.clone()]);
        if first != second {
            for (start, (first, second)) in slots.step_by(64).zip(first.chunks(64).zip(second.chunks(64))) {
                let mut mask = vectorised!(level, first.iter().zip(second).enumerate().fold(0, |mask, (lane, (a, b))| mask | u64::from(a != b) << lane));
                while mask != 0 {
                    visit(start + mask.trailing_zeros() as usize);
                    mask &= mask - 1;
                }
            }
        }
    })
}

impl Comparer<'_> {
    /// None if two results are the same. Else the steps between them, if they have any, and whether that is special.
    fn difference(&self, results: Results) -> Option<(Option<u64>, bool)> {
        let (format, pair) = (self.judge.signature.result, results[0].zip(results[1]));
        if pair.is_some_and(|(first, second)| format.same(first, second)) {
            return None;
        }
        let are_zeros = results.iter().all(|bits| bits.is_some_and(|bits| format.value(bits) == 0.0));
        let steps = pair.filter(|_| !are_zeros).and_then(|(first, second)| format.steps(first, second));
        Some((steps, steps.is_none() && !(are_zeros && self.judge.rule.allow.zero_sign)))
    }

    fn is_over(&self, steps: Option<u64>) -> bool {
        steps.zip(self.against.steps).is_some_and(|(steps, most)| steps > most)
    }

    fn count(&mut self, block: &Block, slot: usize, results: Results) {
        let Some((steps, is_special)) = self.difference(results) else { return };
        let (format, is_over, found): (Format, _, _) =
            (self.judge.signature.result, self.is_over(steps), &mut self.found);
        let witness = Disagreement { args: block.args(slot), results };
        found.differing += 1;
        found.special += u64::from(is_special);
        found.excused += u64::from(steps.is_none() && !is_special);
        found.over_limit += u64::from(is_over);
        found.offer([Some(witness), is_special.then_some(witness)], steps.map(|steps| (steps, witness)));
        if let [Some(own), Some(stock)] = results
            && self.against.knows_function
        {
            self.contested.push((slot, Rivals([own, stock].map(|bits| format.value(bits)), format.max_exponent() + 1)));
        }
    }

    fn by_mpfr(&mut self, args: &Args, rivals: Rivals) -> Option<Ordering> {
        self.confirmed += 1;
        PRECISIONS.into_iter().find_map(|precision| rivals.by_mpfr(&self.judge.enclose(args, precision)?, precision))
    }

    /// What the screen says of the first few of `contested`, which lie in one of its runs.
    fn by_screen(&mut self, block: &Block, contested: &[(usize, Rivals)]) -> Vec<Option<Ordering>> {
        let (start, args) = (contested[0].0, block.args(contested[0].0));
        let run = block.run(&args, self.judge.values(&args), block.slots.end - start);
        let Some(((screen, _), run)) = self.screen.as_mut().zip(run) else { return vec![None] };
        loop {
            let end = start + screen.enter(run).len;
            let lanes: Vec<u16> =
                contested.iter().take_while(|(slot, _)| *slot < end).map(|(slot, _)| (slot - start) as u16).collect();
            screen.bound(&lanes, &mut self.bounds);
            let said: Vec<_> =
                (0..lanes.len()).map(|index| contested[index].1.by_screen(self.bounds.get(index))).collect();
            if said.iter().filter(|said| said.is_none()).count() <= PATIENCE || !screen.sharpen() {
                return said;
            }
        }
    }
}

impl Reviewer for Comparer<'_> {
    type Found = Differences;

    fn review(&mut self, block: &Block, callers: &[Caller], must_stop: &dyn Fn() -> bool) -> Result<()> {
        let result = |side: usize, slot: usize| {
            callers[side].unwritten.binary_search(&slot).is_err().then(|| callers[side].results.get(slot))
        };
        let (level, mut count) =
            (self.level, |slot: usize| self.count(block, slot, [result(0, slot), result(1, slot)]));
        if callers.iter().all(|caller| caller.unwritten.is_empty()) {
            each_difference(level, [&callers[0].results, &callers[1].results], block.slots.clone(), count);
        } else {
            block.slots.clone().for_each(&mut count);
        }
        let (contested, mut done) = (std::mem::take(&mut self.contested), 0);
        while done < contested.len() {
            let said = self.by_screen(block, &contested[done..]);
            let audited =
                self.screen.as_ref().and_then(|(_, audit)| audit.lane(&block.args(contested[done].0), said.len()));
            for (index, (&said, &(slot, rivals))) in said.iter().zip(&contested[done..]).enumerate() {
                let nearer = match said {
                    None if must_stop() => None,
                    None => self.by_mpfr(&block.args(slot), rivals),
                    Some(_) if audited == Some(index) && self.by_mpfr(&block.args(slot), rivals) != said => {
                        return Err(Error::usage(self.judge.disagreement(&block.args(slot))));
                    }
                    Some(_) => said,
                };
                self.found.nearer[nearer.map_or(3, |order| (order as isize + 1) as usize)] += 1;
            }
            done += said.len();
        }
        self.found.inputs += block.slots.len() as u64;
        if !matches!(block.source, Source::Consecutive { .. }) {
            let format = self.judge.signature.result;
            let mark = |slot: usize| {
                let [own, stock] = [result(0, slot), result(1, slot)];
                let steps = own.zip(stock).and_then(|(own, stock)| format.steps(own, stock)).unwrap_or(0);
                Mark {
                    scores: [steps as f64; 2],
                    class: class_of(format, own) + 10 * class_of(format, stock),
                    is_dear: own != stock,
                }
            };
            self.marks = block.slots.clone().map(mark).collect();
        }
        Ok(())
    }

    fn rule_on(&self, _: &Args, results: Results, _: &Calls) -> Ruling {
        let kind = self.difference(results).map(|(steps, is_special)| match () {
            _ if is_special => (CallKind::Special, "a NaN, a zero's sign or a missing result"),
            _ if self.is_over(steps) => (CallKind::OverLimit, "too many steps from the stock's"),
            _ => (CallKind::Differing, "not the stock's"),
        });
        Ruling { kind, ..Ruling::default() }
    }

    fn set_level(&mut self, level: Level) {
        self.level = level;
        self.screen.iter_mut().for_each(|(screen, _)| screen.set_level(level));
    }

    fn surroundings(&mut self, _: &Args, _: usize) -> Option<[u64; 2]> {
        Some([0, u64::MAX])
    }

    fn marks(&self) -> &[Mark] {
        &self.marks
    }

    fn finish(self) -> (Differences, u64, u64) {
        let inputs = self.found.inputs;
        (self.found, inputs, self.confirmed)
    }
}

/// What came of a sweep against another target.
#[allow(missing_docs)]
pub struct Comparison {
    pub found: Differences,
    /// The correctly rounded results at the first difference, the first special one and the worst, where known.
    pub wants: [Option<u64>; 3],
    pub verdict: Verdict,
    pub course: Course,
}

/// Calls two targets on the job's inputs, and compares their results.
pub fn compare(job: &Job, against: &Against, watch: &dyn Watch) -> Result<Comparison> {
    let judge = Judge { function: &job.subject.function, signature: &job.subject.signature, rule: job.rule };
    let reviewer = |brief: Brief| Comparer {
        judge,
        against,
        level: job.level,
        screen: brief.may_screen.then(|| (Screen::new(judge.function, job.level), Audit::new(job.seed, brief.inputs))),
        found: Differences::default(),
        confirmed: 0,
        contested: Vec::new(),
        bounds: Bounds::default(),
        marks: Vec::new(),
    };
    fenv::standard(|| {
        let (shares, course) = drive(job, &[job.subject, against.stock], watch, reviewer)?;
        let found = shares.into_iter().fold(Differences::default(), Differences::merge);
        let witnesses = [found.first[0], found.first[1], found.worst.map(|(_, witness)| witness)];
        let wants = witnesses.map(|witness| judge.classify(&witness.filter(|_| against.knows_function)?.args, 0).1);
        let verdict = course.verdict(against.steps.map(|_| found.over_limit + found.special), found.inputs, 0);
        Ok(Comparison { found, wants, verdict, course })
    })
}

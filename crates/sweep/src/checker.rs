//! Judging a block of results, each by the cheapest means that is sure of it.
//!
//! A run of neighbouring inputs is tried as a whole, then by [`Filter`], then by [`Scale::assess`], and what is left
//! goes to MPFR. So does every result that could be a witness.

use crate::allowance::Allowance;
use crate::assess::{ANY_NUMBER, Context, NO_RESULT, Scale};
use crate::atlas::Place;
use crate::audit::Audit;
use crate::facts::{Facts, Kind};
use crate::figure::NO_ERROR;
use crate::filter::{Ceilings, Filter, is_exact, moves_with};
use crate::findings::MAXIMA;
use crate::judge::Judge;
use crate::recorder::{Recorder, Results};
use crate::rule::Variables;
use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_float::{Args, Format, Rounding, pow2, vectorised};
use lastbit_oracle::Interval;
use lastbit_oracle::screen::{Bound, Bounds, Cover, Doubt, HUGE, Lanes, Run, Screen, TILE};
use lastbit_targets::{Column, with_word};
use std::ops::Range;

/// More calls of MPFR than this in one run ask the screen for sharper bounds.
pub(crate) const PATIENCE: usize = 16;

/// One run of results that a screen covers.
struct Tile<'a> {
    results: Results<'a>,
    /// The first one's slot and arguments.
    start: usize,
    args: Args,
    place: Place,
    got: &'a [f32],
    cover: Cover,
    context: Context,
}

/// What became of the first so many results.
pub(crate) enum Checked {
    Counted(usize),
    ForMpfr(usize),
}

enum Shortcut {
    /// Every result has these facts, and none is a witness.
    Whole(Facts),
    /// The filter has counted all but those that it set aside.
    Sifted,
    None,
}

enum Stop {
    /// The screen has sharper bounds now, and nothing was counted.
    Sharpened,
    Fault(String),
}

/// The fast path.
pub(crate) struct Checker {
    screen: Screen,
    level: Level,
    scale: Scale,
    /// The clause that the scale is set for, if that is the same for every run.
    flat_clause: Option<usize>,
    audit: Audit,
    filter: Filter,
    all_lanes: Vec<u16>,
    estimates: Box<Lanes<f64>>,
    bounds: Bounds,
    /// For the lanes being settled: their results, facts and the upper bounds on their errors.
    gathered: Box<Lanes<f32>>,
    facts: Box<Lanes<Facts>>,
    errors: [Box<Lanes<f64>>; 3],
}

/// The results in `slots` as f32, in `buffer` unless they already are.
fn widen<'a>(level: Level, column: &'a Column, slots: Range<usize>, buffer: &'a mut Lanes<f32>) -> &'a [f32] {
    let Some(format) = column.kind().format().filter(|&format| format != Format::F32) else {
        return &column.values()[slots];
    };
    let (widener, wide) = (format.widener(), &mut buffer.0[..slots.len()]);
    let out = &mut *wide;
    #[allow(clippy::unnecessary_cast)]
    {
        with_word!(column, Word => {
            let narrow = &column.values::<Word>()[slots];
            vectorised!(level, out.iter_mut().zip(narrow).for_each(|(wide, &bits)| *wide = widener(bits as u32)))
        });
    }
    wide
}

impl Checker {
    pub fn new(screen: Screen, judge: Judge, level: Level, audit: Audit) -> Checker {
        Checker {
            screen,
            level,
            scale: Scale::new(judge.signature.result, judge.rule),
            flat_clause: None,
            audit,
            filter: Filter::new(level),
            all_lanes: (0..TILE as u16).collect(),
            estimates: Lanes::boxed(),
            bounds: Bounds::default(),
            gathered: Lanes::boxed(),
            facts: Lanes::boxed(),
            errors: std::array::from_fn(|_| Lanes::boxed()),
        }
    }

    pub fn set_level(&mut self, level: Level) {
        (self.level, self.filter.level) = (level, level);
        self.screen.set_level(level);
    }

    /// Turns to some results from the start of `slots`. An error is our own fault.
    pub fn check(
        &mut self,
        recorder: &mut Recorder,
        results: Results,
        slots: Range<usize>,
        buffer: &mut Lanes<f32>,
    ) -> Result<Checked> {
        let (judge, start) = (recorder.judge, slots.start);
        let args = results.block.args(start);
        let Some(mut run) = results.block.run(&args, judge.values(&args), slots.len()) else {
            return Ok(Checked::ForMpfr(1));
        };
        let kind = judge.signature.args[run.axis];
        let rest_of_place = recorder.atlas.extent(&args, run.axis)[1] - (args[run.axis] >> kind.padding());
        run.len = (run.len as u64).min(rest_of_place + 1) as usize;
        if !self.choose_clause(recorder, &mut run) {
            return Ok(Checked::ForMpfr(run.len));
        }
        let values = &run.args[..judge.signature.args.len()];
        let (non_finite, zero) = (values.iter().any(|arg| !arg.is_finite()), values.contains(&0.0));
        if non_finite && judge.rule.clauses()[recorder.clause].allows_anything {
            return Ok(Checked::ForMpfr(run.len));
        }
        loop {
            let cover = self.screen.enter(run);
            if !cover.known {
                return Ok(Checked::ForMpfr(cover.len));
            }
            let got = widen(self.level, results.column, start..start + cover.len, buffer);
            let mut context = Context {
                magnifier: if cover.scale == 1.0 { 1.0 } else { cover.scale * (1.0 + pow2(-40)) },
                signalling: values.iter().any(|arg| arg.is_nan()) && judge.any_argument(&args, Format::is_signalling),
                non_finite,
                zero,
                flushable: self.scale.allow_ftz && judge.any_argument(&args, Format::is_subnormal),
                suits_flushed: NO_RESULT,
                may_suit: ANY_NUMBER,
                all_suit: false,
            };
            if context.flushable {
                self.foresee_flushing(recorder, &args, (results.column.get(start), got[0]), &mut context);
            }
            if zero && judge.rule.ignores_zero_argument_sign {
                (context.flushable, context.may_suit) = (true, ANY_NUMBER);
            }
            let tile = Tile { results, start, args, place: recorder.atlas.place(&args), got, cover, context };
            match self.check_tile(recorder, &tile) {
                Ok(()) => return Ok(Checked::Counted(cover.len)),
                Err(Stop::Sharpened) => {}
                Err(Stop::Fault(fault)) => return Err(Error::usage(fault)),
            }
        }
    }

    /// Shortens `run` until one clause holds for all of it, and turns to that. False if the run gets too short first.
    fn choose_clause(&mut self, recorder: &mut Recorder, run: &mut Run) -> bool {
        let Judge { rule, function, .. } = recorder.judge;
        loop {
            let mut variables = Variables::at(function.arguments(), run.args);
            variables.ends[1][run.axis] += run.step * (run.len - 1) as f64;
            match rule.clause_over(&variables, 63) {
                Some(clause) => {
                    if self.flat_clause != Some(clause) {
                        self.scale.allowance = Allowance::new(&rule.clauses()[clause], &variables);
                        self.flat_clause =
                            rule.clauses()[clause].amounts().all(|(_, amount)| amount.is_constant()).then_some(clause);
                    }
                    recorder.clause = clause;
                    return true;
                }
                None if run.len <= PATIENCE => return false,
                None => run.len /= 2,
            }
        }
    }

    /// Finds which results would do if the subnormal arguments of a run were zeros.
    fn foresee_flushing(&self, recorder: &Recorder, args: &Args, (bits, first): (u64, f32), context: &mut Context) {
        let (judge, axis) = (recorder.judge, recorder.atlas.axis);
        let is_subnormal = judge.signature.args[axis].format().is_some_and(|format| format.is_subnormal(args[axis]));
        let clauses = judge.rule.clauses();
        // With the varying argument flushed, every input of the run is the same one.
        if is_subnormal && judge.suits_flushed(&clauses[recorder.clause], args, bits, usize::MAX) {
            context.suits_flushed = f64::from(first).to_bits();
        }
        let at_zeros = judge.flushings(args, 1).map(|zero| judge.enclose(&zero, 63)).collect::<Option<Vec<_>>>();
        let Some(at_zeros) = at_zeros.filter(|_| judge.signature.args.len() == 1) else { return };
        // Where no number is due, every wrong result is excused, but the right one must still meet the limit.
        let excuses_all = |exact: &Interval| {
            let suits = |want: u64| judge.suits_flushed(&clauses[recorder.clause], args, want, 1);
            !exact.is_real() && judge.roundings(exact)[0].is_none_or(suits)
        };
        context.all_suit = judge.rule.allow.non_finite && at_zeros.iter().any(excuses_all);
        if !judge.rule.allow.non_finite && self.flat_clause.is_some() && clauses.len() == 1 && !clauses[0].is_undefined
        {
            let each = at_zeros.iter().map(|exact| self.scale.acceptable_for(exact));
            context.may_suit = each.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or(ANY_NUMBER);
        }
    }

    /// Does what can be done for a run without looking at any one result.
    fn shortcut(&mut self, recorder: &Recorder, tile: &Tile) -> Shortcut {
        let (level, scale, mode, range) = (self.level, &self.scale, recorder.judge.rule.mode, tile.cover.range);
        let [ulp, absolute, relative, regional] = recorder.findings().bars(tile.place.region, &tile.args);
        let bars = [ulp.min(regional), absolute, relative];
        let can_move = |range: &lastbit_oracle::screen::Range| range.slope == 0.0 || !tile.context.flushable;
        // Only errors in ULP are the same all along a slope.
        let is_same = |facts: Facts, slope: f64| {
            slope == 0.0 || !scale.allowance.has_others || (facts.kind() == Kind::Correct && scale.allowance.correct)
        };
        if let Some(range) = range.filter(|range| can_move(range) && moves_with(level, scale, tile.got, range)) {
            let (facts, errors) = vectorised!(level, scale.assess(&tile.context, range.first, tile.got[0].into()));
            let is_new = facts == Facts::UNDECIDED || recorder.findings().wants_witness(facts, &tile.args);
            if !is_new && is_same(facts, range.slope) && (0..3).all(|index| errors[index] <= bars[index]) {
                return Shortcut::Whole(facts);
            }
        }
        if mode.saturate || bars.iter().any(|&bar| bar < 0.0) {
            return Shortcut::None;
        }
        let is_nearest = mode.rounding == Rounding::Nearest;
        let (context, allowed) = (&tile.context, scale.allowance.ceilings(scale.binade_len()));
        let misrounding_matters = context.flushable || context.non_finite || (context.zero && scale.exact_specials);
        let ulp = bars[0].min(allowed.ulp).min(if misrounding_matters { 0.5 } else { f64::INFINITY });
        let ceilings =
            Ceilings { ulp, absolute: absolute.min(allowed.absolute), relative: relative.min(allowed.relative) };
        let smooth = self.screen.cubic().zip(range).filter(|((_, doubt), _)| is_nearest && *doubt != Doubt::NONE);
        let sifted =
            match smooth.and_then(|(cubic, range)| self.filter.sift_smooth(scale, tile.got, cubic, &range, ceilings)) {
                Some(sifted) => sifted,
                None => {
                    let Some(doubt) = self.screen.estimate(&mut self.estimates) else { return Shortcut::None };
                    let estimates = &self.estimates.0[..tile.got.len()];
                    if doubt == Doubt::NONE && allowed.ulp >= 0.0 && is_exact(level, tile.got, estimates) {
                        return Shortcut::Whole(Facts::scored(true, false, 0));
                    }
                    is_nearest && self.filter.sift(scale, tile.got, estimates, doubt, ceilings)
                }
            };
        if sifted { Shortcut::Sifted } else { Shortcut::None }
    }

    fn check_tile(&mut self, recorder: &mut Recorder, tile: &Tile) -> Result<(), Stop> {
        let (shortcut, len) = (self.shortcut(recorder, tile), tile.got.len());
        let audited = self.audit.lane(&tile.args, len);
        let claim = if let Shortcut::Whole(facts) = shortcut {
            recorder.tally(tile.place, facts, len as u64);
            Some(facts)
        } else if let Shortcut::Sifted = shortcut {
            let aside = std::mem::take(&mut self.filter.aside);
            let settled = self.settle(recorder, tile, &aside);
            let claim = audited.filter(|&lane| !aside.contains(&(lane as u16))).map(|lane| self.filter.facts(lane));
            self.filter.aside = aside;
            settled?;
            self.count_ordinary(recorder, tile)?;
            claim
        } else {
            let lanes = std::mem::take(&mut self.all_lanes);
            let settled = self.settle(recorder, tile, &lanes[..len]);
            self.all_lanes = lanes;
            settled?;
            audited.map(|lane| self.facts.0[lane])
        };
        audited.map_or(Ok(()), |lane| self.audit(recorder, tile, lane, claim))
    }

    fn count_ordinary(&self, recorder: &mut Recorder, tile: &Tile) -> Result<(), Stop> {
        for (bin, &count) in self.filter.histogram.iter().enumerate() {
            recorder.tally(tile.place, Filter::facts_of_bin(bin), count.into());
        }
        if self.filter.histogram.len() > 1 && recorder.findings().wants_witness(Filter::facts_of_bin(1), &tile.args) {
            let first = (0..tile.got.len()).find(|&lane| self.filter.facts(lane).kind() == Kind::Misrounded);
            first.map(|lane| confirm(recorder, tile, lane, self.filter.facts(lane))).transpose()?;
        }
        Ok(())
    }

    /// Judges and counts the results in `lanes`, from their bounds where those are enough.
    fn settle(&mut self, recorder: &mut Recorder, tile: &Tile, lanes: &[u16]) -> Result<(), Stop> {
        let (level, len) = (self.level, lanes.len());
        if len == 0 {
            return Ok(());
        }
        self.screen.bound(lanes, &mut self.bounds);
        let got = if len == tile.got.len() {
            tile.got
        } else {
            self.gathered.0.iter_mut().zip(lanes).for_each(|(got, &lane)| *got = tile.got[usize::from(lane)]);
            &self.gathered.0[..len]
        };
        let (scale, context, bounds, facts) = (self.scale, tile.context, &self.bounds, &mut self.facts.0[..len]);
        let mut errors = self.errors.each_mut().map(|errors| &mut errors.0[..len]);
        let ([ulp, absolute, relative], into) = (errors.each_mut().map(|errors| &mut **errors), &mut *facts);
        if scale.is_plain(&context) {
            vectorised!(level, assess_all(scale.plain(), context.plain(), bounds, got, into, ulp, absolute, relative));
        } else if scale.is_common() {
            vectorised!(level, assess_all(scale.common(), context, bounds, got, into, ulp, absolute, relative));
        } else {
            vectorised!(level, assess_all(scale, context, bounds, got, into, ulp, absolute, relative));
        }

        let is_open = |facts: &Facts| *facts == Facts::UNDECIDED;
        let all = &*facts;
        let open: u16 = vectorised!(level, all.iter().map(|facts| u16::from(is_open(facts))).sum());
        let mut calls = usize::from(open);
        if calls > PATIENCE && self.screen.sharpen() {
            return Err(Stop::Sharpened);
        }
        for index in (0..if open > 0 { len } else { 0 }).filter(|&index| is_open(&facts[index])).collect::<Vec<_>>() {
            facts[index] = recorder.confirm(tile.results, tile.start + usize::from(lanes[index])).0;
            errors.iter_mut().for_each(|errors| errors[index] = NO_ERROR);
        }

        let args_of = |index: usize| tile.results.block.args(tile.start + usize::from(lanes[index]));
        for measure in 0..3 {
            let bar = |recorder: &Recorder, args: &Args| {
                let bars = recorder.findings().bars(tile.place.region, args);
                if measure == 0 { bars[0].min(bars[3]) } else { bars[measure] }
            };
            // As signed integers, the errors' bits are in their order.
            let column = &*errors[measure];
            let top = vectorised!(level, column.iter().fold(i64::MIN, |top, error| top.max(error.to_bits() as i64)));
            if f64::from_bits(top as u64) <= bar(recorder, &tile.args) {
                continue;
            }
            // The likeliest goes first, so that few of the rest can still matter.
            let likeliest = column.iter().position(|error| error.to_bits() as i64 == top);
            let mut lowest_bar = bar(recorder, &tile.args);
            for index in likeliest.into_iter().chain(0..len) {
                if errors[measure][index] > lowest_bar && errors[measure][index] > bar(recorder, &args_of(index)) {
                    calls += 1;
                    if calls > PATIENCE && self.screen.sharpen() {
                        return Err(Stop::Sharpened);
                    }
                    confirm(recorder, tile, lanes[index].into(), facts[index])?;
                    errors.iter_mut().for_each(|errors| errors[index] = NO_ERROR);
                    lowest_bar = bar(recorder, &tile.args);
                }
            }
        }

        // A run has few distinct facts, so one vector pass for each beats counting them one by one.
        let (facts, mut next) = (&*facts, Facts(0));
        while next.0 != u16::MAX {
            let (count, following) = vectorised!(level, {
                let gap = facts.iter().fold(u16::MAX, |gap, facts| gap.min(facts.0.wrapping_sub(next.0 + 1)));
                (facts.iter().map(|facts| u16::from(*facts == next)).sum::<u16>(), gap.saturating_add(next.0 + 1))
            });
            recorder.tally(tile.place, next, count.into());
            if count > 0 && recorder.findings().wants_witness(next, &tile.args) {
                let first = facts.iter().position(|&facts| facts == next);
                let first = first.filter(|&index| recorder.findings().wants_witness(next, &args_of(index)));
                first.map(|index| confirm(recorder, tile, lanes[index].into(), next)).transpose()?;
            }
            next = Facts(following);
        }
        Ok(())
    }

    /// Holds what the screen said of one input against MPFR. The run's maxima have all been offered by now.
    fn audit(&mut self, recorder: &mut Recorder, tile: &Tile, lane: usize, claim: Option<Facts>) -> Result<(), Stop> {
        let (args, got) = (tile.results.block.args(tile.start + lane), tile.results.column.get(tile.start + lane));
        let judgement = recorder.judge.judge(recorder.clause, &args, got, [f64::INFINITY; MAXIMA]);
        self.screen.bound(&[lane as u16], &mut self.bounds);
        let excludes = |Bound { anchor, below, above }: Bound| {
            let exact = recorder.judge.enclose(&args, 63).filter(|_| tile.cover.scale == 1.0 && !below.is_nan());
            exact.is_some_and(|exact| {
                let rest = exact.sub(&Interval::exactly(anchor), 63);
                let is_outside =
                    (anchor + below > -HUGE && rest.below(&below)) || (anchor + above < HUGE && rest.above(&above));
                exact.is_nan() != anchor.is_nan() || is_outside
            })
        };
        recorder.confirmed += 1;
        if claim.is_some_and(|claim| claim != judgement.facts) || excludes(self.bounds.get(0)) {
            return Err(Stop::Fault(recorder.judge.disagreement(&args)));
        }
        Ok(())
    }
}

/// The buffers are separate arguments so that they are known not to overlap.
#[inline(always)]
#[allow(clippy::too_many_arguments)]
fn assess_all(
    scale: Scale,
    context: Context,
    bounds: &Bounds,
    got: &[f32],
    facts: &mut [Facts],
    ulp: &mut [f64],
    absolute: &mut [f64],
    relative: &mut [f64],
) {
    let len = got.len().min(TILE);
    let (facts, ulp, absolute, relative) =
        (&mut facts[..len], &mut ulp[..len], &mut absolute[..len], &mut relative[..len]);
    for index in 0..len {
        (facts[index], [ulp[index], absolute[index], relative[index]]) =
            scale.assess(&context, bounds.get(index), got[index].into());
    }
}

/// Offers a result as a witness, and checks that MPFR says of it what the screen did.
fn confirm(recorder: &mut Recorder, tile: &Tile, lane: usize, claim: Facts) -> Result<(), Stop> {
    match recorder.confirm(tile.results, tile.start + lane).0 == claim {
        true => Ok(()),
        false => Err(Stop::Fault(recorder.judge.disagreement(&tile.results.block.args(tile.start + lane)))),
    }
}

//! Cuts a block into runs that the screen can cover, and judges each by the cheapest method that gives a certain
//! answer.

use super::assess::{ANY_NUMBER, Assessor, NO_RESULT, RunContext};
use super::filter::{Filter, is_exact, moves_with};
use super::lanes::{LaneJudge, MAX_MPFR_CALLS};
use super::limit_bounds::{Ceilings, LimitBounds};
use super::tile::{Abandoned, Tile};
use crate::judging::grade::Grade;
use crate::judging::judge::Judge;
use crate::judging::recorder::{BlockResults, Recorder};
use crate::judging::rounded_error::Thresholds;
use crate::judging::spot_check::SpotCheck;
use crate::rules::domain::ArgumentRange;
use lastbit_error::Result;
use lastbit_float::simd::Level;
use lastbit_float::{Args, Format, Rounding, pow2, vectorised};
use lastbit_oracle::Interval;
use lastbit_oracle::screen::{Bound, Bounds, ErrorBound, HUGE, InputRun, Lanes, Screen, TILE};
use lastbit_schema::ResultKind;
use lastbit_targets::{Column, with_word};
use std::ops::Range;

/// How many results from the start of its slots a [`Checker`] took, and what it did with them.
pub(crate) enum CheckedResults {
    /// They have been judged and counted.
    Counted(usize),
    /// The screen cannot help with them, so MPFR must judge each.
    ForMpfr(usize),
}

/// How much of a run could be judged without working out a bound for each lane.
enum Shortcut {
    /// Every result has this grade, and none is a witness.
    Whole(Grade),
    /// The filter has graded all but the lanes that it set aside.
    Filtered,
    /// Every lane needs its own bound.
    None,
}

/// One thread's screen, with the buffers of the fast path.
pub(crate) struct Checker {
    screen: Screen,
    level: Level,
    assessor: Assessor,
    /// The clause whose limits are loaded in `assessor`, if they are constants and so need no reloading for the next
    /// run.
    flat_clause: Option<usize>,
    spot_check: SpotCheck,
    filter: Filter,
    lane_judge: LaneJudge,
    /// The numbers from 0 to `TILE`, for judging every lane of a run.
    all_lanes: Vec<u16>,
    estimates: Box<Lanes<f64>>,
    /// The bound of the one lane that is spot-checked.
    bounds: Bounds,
}

/// The results in `slots` as f32. Those of a narrower format are converted into `buffer`.
fn widen<'a>(level: Level, column: &'a Column, slots: Range<usize>, buffer: &'a mut Lanes<f32>) -> &'a [f32] {
    let Some(format) = column.kind().format().filter(|&format| format != Format::F32) else {
        return &column.values()[slots];
    };
    let widener = format.widener();
    let wide = &mut buffer.0[..slots.len()];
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
    pub fn new(screen: Screen, judge: Judge, level: Level, spot_check: SpotCheck) -> Checker {
        Checker {
            screen,
            level,
            assessor: Assessor::new(judge.signature.result, judge.rule),
            flat_clause: None,
            spot_check,
            filter: Filter::new(level),
            lane_judge: LaneJudge::new(level),
            all_lanes: (0..TILE as u16).collect(),
            estimates: Lanes::boxed(),
            bounds: Bounds::default(),
        }
    }

    pub fn set_level(&mut self, level: Level) {
        (self.level, self.filter.level, self.lane_judge.level) = (level, level, level);
        self.screen.set_level(level);
    }

    /// Judges one run of results from the start of `slots`, or says that MPFR must. It fails only if the screen and
    /// MPFR disagree.
    pub fn check(
        &mut self,
        recorder: &mut Recorder,
        results: BlockResults,
        slots: Range<usize>,
        buffer: &mut Lanes<f32>,
    ) -> Result<CheckedResults> {
        let judge = recorder.judge;
        let start = slots.start;
        let args = results.block.args(start);
        let Some(mut run) = results.block.run(&args, judge.values(&args), slots.len()) else {
            return Ok(CheckedResults::ForMpfr(1));
        };
        // A run must stay within one region and one cell of the map.
        let kind = judge.signature.args[run.axis];
        let rest_of_location = recorder.regions.extent(&args, run.axis).last - (args[run.axis] >> kind.padding());
        run.len = (run.len as u64).min(rest_of_location + 1) as usize;
        if !self.choose_clause(recorder, &mut run) {
            return Ok(CheckedResults::ForMpfr(run.len));
        }
        let values = &run.args[..judge.signature.args.len()];
        let non_finite = values.iter().any(|arg| !arg.is_finite());
        let zero = values.contains(&0.0);
        if non_finite && judge.rule.clauses()[recorder.clause].allows_anything {
            return Ok(CheckedResults::ForMpfr(run.len));
        }
        loop {
            let cover = self.screen.enter(run);
            if !cover.known {
                return Ok(CheckedResults::ForMpfr(cover.len));
            }
            let got = widen(self.level, results.column, start..start + cover.len, buffer);
            let mut context = RunContext {
                magnifier: if cover.scale == 1.0 { 1.0 } else { cover.scale * (1.0 + pow2(-40)) },
                signalling: values.iter().any(|arg| arg.is_nan()) && judge.any_argument(&args, Format::is_signalling),
                non_finite,
                zero,
                flushable: self.assessor.allow_ftz && judge.any_argument(&args, Format::is_subnormal),
                suits_flushed: NO_RESULT,
                may_suit: ANY_NUMBER,
                all_suit: false,
            };
            if context.flushable {
                self.find_flushed_results(recorder, &args, results.column.get(start), got[0], &mut context);
            }
            if zero && judge.rule.ignores_zero_argument_sign {
                (context.flushable, context.may_suit) = (true, ANY_NUMBER);
            }
            let tile = Tile { results, start, args, location: recorder.regions.locate(&args), got, cover, context };
            match self.check_tile(recorder, &tile) {
                Ok(()) => return Ok(CheckedResults::Counted(cover.len)),
                Err(Abandoned::Sharpened) => {}
                Err(Abandoned::Failed(error)) => return Err(error),
            }
        }
    }

    /// Shortens `run` until one clause holds for all of it, and makes that the current clause. False if the run becomes
    /// so short that MPFR may as well judge it.
    fn choose_clause(&mut self, recorder: &mut Recorder, run: &mut InputRun) -> bool {
        let Judge { rule, function, .. } = recorder.judge;
        loop {
            let mut variables = ArgumentRange::at(function.arguments(), run.args);
            variables.last[run.axis] += run.step * (run.len - 1) as f64;
            match rule.clause_over(&variables, 63) {
                Some(clause) => {
                    if self.flat_clause != Some(clause) {
                        self.assessor.limits = LimitBounds::new(&rule.clauses()[clause], &variables);
                        self.flat_clause =
                            rule.clauses()[clause].amounts().all(|(_, amount)| amount.is_constant()).then_some(clause);
                    }
                    recorder.clause = clause;
                    return true;
                }
                None if run.len <= MAX_MPFR_CALLS => return false,
                None => run.len /= 2,
            }
        }
    }

    /// Fills in which results would be acceptable if a run's subnormal arguments were flushed to zero.
    /// `bits` is the run's first result, and `first` its value.
    fn find_flushed_results(&self, recorder: &Recorder, args: &Args, bits: u64, first: f32, context: &mut RunContext) {
        let judge = recorder.judge;
        let axis = recorder.regions.axis;
        let is_subnormal = judge.signature.args[axis].format().is_some_and(|format| format.is_subnormal(args[axis]));
        let clauses = judge.rule.clauses();
        // With the varying argument flushed, every input of the run is the same one.
        if is_subnormal && judge.suits_flushed(&clauses[recorder.clause], args, bits, usize::MAX) {
            context.suits_flushed = f64::from(first).to_bits();
        }
        // The rest applies only to functions of one argument, and works from their exact values at zero.
        let at_zeros = judge.flushings(args, 1).map(|zero| judge.enclose(&zero, 63)).collect::<Option<Vec<_>>>();
        let Some(at_zeros) = at_zeros.filter(|_| judge.signature.args.len() == 1) else { return };
        // If the exact value at zero is infinite or NaN, `non-finite` excuses every wrong result there. The correct
        // result is not excused, so it must be checked against the limit.
        let excuses_all = |exact: &Interval| {
            let suits = |want: u64| judge.suits_flushed(&clauses[recorder.clause], args, want, 1);
            !exact.is_real() && judge.roundings(exact)[0].is_none_or(suits)
        };
        context.all_suit = judge.rule.allow.non_finite && at_zeros.iter().any(excuses_all);
        if !judge.rule.allow.non_finite && self.flat_clause.is_some() && clauses.len() == 1 && !clauses[0].is_undefined
        {
            let each = at_zeros.iter().map(|exact| self.assessor.acceptable_for(exact));
            context.may_suit = each.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or(ANY_NUMBER);
        }
    }

    /// Judges a run as a whole, or with the filter, if either can be done.
    fn shortcut(&mut self, recorder: &Recorder, tile: &Tile) -> Shortcut {
        let level = self.level;
        let assessor = &self.assessor;
        let mode = recorder.judge.rule.mode;
        let range = tile.cover.range;
        let thresholds = recorder.findings().thresholds(tile.location.region, &tile.args).by_measure();
        let [ulp, absolute, relative] = thresholds;
        // First see whether the first result can stand for the whole run.
        let can_move = |range: &lastbit_oracle::screen::Range| range.slope == 0.0 || !tile.context.flushable;
        // Along a slope only the error in ULP stays the same, so other limits could grade the results differently.
        let is_same = |grade: Grade, slope: f64| {
            slope == 0.0
                || !assessor.limits.has_others
                || (grade.kind() == ResultKind::Correct && assessor.limits.correct)
        };
        if let Some(range) = range.filter(|range| can_move(range) && moves_with(level, assessor, tile.got, range)) {
            let (grade, errors) = vectorised!(level, assessor.assess(&tile.context, range.first, tile.got[0].into()));
            let is_new = grade == Grade::UNDECIDED || recorder.findings().wants_witness(grade, &tile.args);
            if !is_new && is_same(grade, range.slope) && (0..3).all(|index| errors[index] <= thresholds[index]) {
                return Shortcut::Whole(grade);
            }
        }
        // The filter does not handle saturation. Nor can it find the first value of a maximum, whose threshold is
        // negative until then.
        if mode.saturate || thresholds.iter().any(|&threshold| threshold < 0.0) {
            return Shortcut::None;
        }
        let is_nearest = mode.rounding == Rounding::Nearest;
        let context = &tile.context;
        let allowed = assessor.limits.ceilings(assessor.binade_len());
        // Here a misrounded result may be excused or may fail whatever its error, so none of them is ordinary.
        let misrounding_matters = context.flushable || context.non_finite || (context.zero && assessor.exact_specials);
        let ulp = ulp.min(allowed.ulp).min(if misrounding_matters { 0.5 } else { f64::INFINITY });
        let ceilings =
            Ceilings { ulp, absolute: absolute.min(allowed.absolute), relative: relative.min(allowed.relative) };
        let smooth = self.screen.cubic().zip(range).filter(|((_, doubt), _)| is_nearest && *doubt != ErrorBound::NONE);
        let filtered = match smooth
            .and_then(|(cubic, range)| self.filter.sift_smooth(assessor, tile.got, cubic, &range, ceilings))
        {
            Some(filtered) => filtered,
            None => {
                let Some(doubt) = self.screen.estimate(&mut self.estimates) else { return Shortcut::None };
                let estimates = &self.estimates.0[..tile.got.len()];
                if doubt == ErrorBound::NONE && allowed.ulp >= 0.0 && is_exact(level, tile.got, estimates) {
                    return Shortcut::Whole(Grade::scored(true, false, 0));
                }
                is_nearest && self.filter.sift(assessor, tile.got, estimates, doubt, ceilings)
            }
        };
        if filtered { Shortcut::Filtered } else { Shortcut::None }
    }

    /// Judges and counts every result of a run, and then perhaps has MPFR check one of them.
    fn check_tile(&mut self, recorder: &mut Recorder, tile: &Tile) -> Result<(), Abandoned> {
        let shortcut = self.shortcut(recorder, tile);
        let len = tile.got.len();
        let checked_lane = self.spot_check.lane(&tile.args, len);
        let Checker { screen, assessor, filter, lane_judge, all_lanes, .. } = self;
        // The grade that the fast path gave to the lane that is to be checked.
        let claim = match shortcut {
            Shortcut::Whole(grade) => {
                recorder.tally(tile.location, grade, len as u64);
                Some(grade)
            }
            Shortcut::Filtered => {
                lane_judge.judge(screen, assessor, recorder, tile, &filter.aside)?;
                count_ordinary(filter, recorder, tile)?;
                checked_lane.filter(|&lane| !filter.aside.contains(&(lane as u16))).map(|lane| filter.grade(lane))
            }
            Shortcut::None => {
                lane_judge.judge(screen, assessor, recorder, tile, &all_lanes[..len])?;
                checked_lane.map(|lane| lane_judge.grades.0[lane])
            }
        };
        checked_lane.map_or(Ok(()), |lane| self.check_with_mpfr(recorder, tile, lane, claim))
    }

    /// Checks that MPFR gives one lane the grade that was claimed,
    /// and that its exact value is within the screen's bound.
    fn check_with_mpfr(
        &mut self,
        recorder: &mut Recorder,
        tile: &Tile,
        lane: usize,
        claim: Option<Grade>,
    ) -> Result<(), Abandoned> {
        let args = tile.args_at(lane);
        let got = tile.results.column.get(tile.start + lane);
        // The run's maxima have all been offered by now.
        let judgement = recorder.judge.judge(recorder.clause, &args, got, Thresholds::INFINITE);
        self.screen.bound(&[lane as u16], &mut self.bounds);
        // Whether MPFR's value is surely outside the screen's bound.
        let excludes = |Bound { anchor, below, above }: Bound| {
            let exact = recorder.judge.enclose(&args, 63).filter(|_| tile.cover.scale == 1.0 && !below.is_nan());
            exact.is_some_and(|exact| {
                let rest = exact.sub(&Interval::exactly(anchor), 63);
                let is_outside =
                    (anchor + below > -HUGE && rest.below(&below)) || (anchor + above < HUGE && rest.above(&above));
                exact.is_nan() != anchor.is_nan() || is_outside
            })
        };
        recorder.mpfr_calls += 1;
        if claim.is_some_and(|claim| claim != judgement.grade) || excludes(self.bounds.get(0)) {
            return Err(Abandoned::Failed(recorder.judge.disagreement(&args)));
        }
        Ok(())
    }
}

/// Counts the results that the filter kept, and has MPFR confirm the first misrounded one if it is to be a witness.
fn count_ordinary(filter: &Filter, recorder: &mut Recorder, tile: &Tile) -> Result<(), Abandoned> {
    for (bin, &count) in filter.histogram.iter().enumerate() {
        recorder.tally(tile.location, Filter::grade_of_bin(bin), count.into());
    }
    if filter.histogram.len() > 1 && recorder.findings().wants_witness(Filter::grade_of_bin(1), &tile.args) {
        let first = (0..tile.got.len()).find(|&lane| filter.grade(lane).kind() == ResultKind::Misrounded);
        first.map(|lane| tile.confirm(recorder, lane, filter.grade(lane))).transpose()?;
    }
    Ok(())
}

//! The fast path of a search: judging scattered inputs from a *patch*, which estimates the function around one input.
//!
//! Whether a patch can grade a result depends only on the input and the result. If it can, the feedback comes from the
//! patch even when MPFR judges that result too. So a search takes the same path with either oracle, and whatever other
//! threads have found.

use super::feedback::{Feedback, value_class};
use super::limit_usage::LimitUsage;
use crate::inputs::axis::Span;
use crate::inputs::block::BlockInputs;
use crate::judging::fast::assess::bin;
use crate::judging::fast::limit_bounds::LimitBounds;
use crate::judging::grade::Grade;
use crate::judging::judge::{ErrorSizes, Judgement};
use crate::judging::recorder::{BlockResults, Recorder};
use crate::judging::spot_check::SpotCheck;
use crate::rules::amount::Measure;
use crate::rules::domain::ArgumentRange;
use crate::rules::rule::{LimitClause, Rule};
use lastbit_error::Result;
use lastbit_float::simd::{Level, larger, pick};
use lastbit_float::{Args, Format, Rounding, pow2, vectorised};
use lastbit_oracle::screen::{Patch, Patches};
use lastbit_schema::ResultKind;
use std::rc::Rc;

/// An estimate whose own error may be more than this many ULP is not used.
const MAX_DOUBT: f64 = pow2(-6);
/// A factor that covers, many times over, the f64 roundings made in working out an error.
const SLACK: f64 = 1.0 + pow2(-46);

/// Buffers with an entry for each input of a block. Three are overwritten as `measure` goes, to stay in the cache.
/// Values of the function are scaled by the patch's power of two.
#[derive(Default)]
struct Measurements {
    /// The input, and afterwards an upper bound on the error in ULP.
    input_then_bound: Vec<f64>,
    /// The result, and afterwards the ulp of the exact value.
    result_then_ulp: Vec<f64>,
    /// The high part of the exact value's estimate.
    highs: Vec<f64>,
    /// The low part of that estimate, and afterwards the estimated error in ULP.
    low_then_error: Vec<f64>,
}

/// One thread's patches, and the buffers for judging a block from one.
pub(crate) struct PatchChecker {
    patches: Patches,
    /// The patch for the next block.
    patch: Option<Rc<Patch>>,
    level: Level,
    /// Picks the results that MPFR double-checks. If None, MPFR judges every result as well.
    spot_check: Option<SpotCheck>,
    /// For each input of the last block.
    pub feedback: Vec<Feedback>,
    measured: Measurements,
    /// The grade of each result of the last block, or `Grade::UNDECIDED` if the patch cannot grade it.
    grades: Vec<Grade>,
}

/// `value` times 2^`exponent`, for exponents beyond those of f64 too.
#[inline(always)]
fn scaled(value: f64, exponent: i32) -> f64 {
    value * pow2(exponent / 2) * pow2(exponent - exponent / 2)
}

/// Whether the ULP error alone says how near a result is to failing.
fn is_ulp_only(rule: &Rule) -> bool {
    let is_plain = |only: &LimitClause| only.is_flat() && only.amounts().all(|(measure, _)| measure == Measure::Ulp);
    rule.abs_limit.is_none() && matches!(rule.clauses(), [only] if is_plain(only))
}

/// How near a result that MPFR has judged is to failing.
fn limit_usage(recorder: &Recorder, args: &Args, got: u64, Judgement { grade, want, mut sizes, .. }: Judgement) -> f64 {
    let judge = recorder.judge;
    let format = judge.signature.result;
    let clause = &judge.rule.clauses()[recorder.clause];
    let variables = judge.variables(args);
    let result = format.value(got);
    let wanted = want.map_or(f64::NAN, |want| format.value(want));
    // An excused result has no sizes, so they are estimated from the correctly rounded one.
    if let (ResultKind::WithinAbsLimit, Some(steps)) = (grade.kind(), want.and_then(|want| format.steps(got, want))) {
        let absolute = (result - wanted).abs();
        sizes = ErrorSizes { ulp: steps as f64, absolute, relative: absolute / wanted.abs().max(format.min_normal()) };
    }
    let mut usage = LimitUsage::new(judge.rule, &LimitBounds::new(clause, &variables));
    for inherited in clause.inherited().filter(|inherited| sizes.ulp > inherited.least_allowed_ulp().max(0.5)) {
        let reach = inherited.reach(format, &variables, wanted).and_then(|reach| reach.numbers);
        let distance =
            |[low, high]: [f64; 2]| if result > wanted { (high - wanted).abs() } else { (low - wanted).abs() };
        usage = usage.or_within(reach.map_or(f64::INFINITY, distance));
    }
    usage.of(sizes, result)
}

impl PatchChecker {
    pub fn new(patches: Patches, level: Level, spot_check: Option<SpotCheck>) -> PatchChecker {
        PatchChecker {
            patches,
            patch: None,
            level,
            spot_check,
            feedback: Vec::new(),
            measured: Measurements::default(),
            grades: Vec::new(),
        }
    }

    /// Finds the patch around an input and keeps it for the next block. Gives the codes that the patch covers within
    /// that input's region and cell.
    pub fn quick_span(&mut self, recorder: &Recorder, args: &Args, axis: usize) -> Option<Span> {
        let signature = recorder.judge.signature;
        let values = recorder.judge.values(args);
        let is_plain = signature.result.is_signed() && recorder.judge.rule.ulp != lastbit_float::Ulp::Kahan;
        let format = signature.args[axis].format().filter(|format| is_plain && format.is_signed())?;
        self.patch = self.patches.around(values, axis, format);
        let &Patch { centre, reach, .. } = self.patch.as_deref()?;
        let code = |value: f64| Some(format.code(format.encode(value, Default::default())?));
        let (first, middle) = (code(centre - reach.copysign(centre))?, code(centre)?);
        let largest_finite = first & format.sign_code() | format.max_code();
        let last = (middle + (middle - first) - 1).min(largest_finite);
        Some(Span { first, last }.intersect(recorder.regions.extent(args, axis)))
    }

    /// Judges one result with MPFR, counts it, and fills in its feedback.
    pub fn judge_one(&mut self, recorder: &mut Recorder, results: BlockResults, slot: usize) {
        let judgement = recorder.judge_one(results, slot);
        let format = recorder.judge.signature.result;
        let got = results.column.get(slot);
        let ulp = judgement.sizes.ulp;
        let limit_usage = match is_ulp_only(recorder.judge.rule) {
            true => ulp,
            false => limit_usage(recorder, &results.block.args(slot), got, judgement),
        };
        let class = value_class(format, Some(got))
            + 10 * value_class(format, judgement.want)
            + 100 * u8::from(judgement.grade.is_over());
        self.feedback[slot] = Feedback { ulp, limit_usage, class, needs_mpfr: true };
    }

    /// Judges and counts a whole block. False, with nothing counted, unless the block varies one argument, `quick_span`
    /// has found its patch, and one clause covers it.
    pub fn check(
        &mut self,
        recorder: &mut Recorder,
        results: BlockResults,
        must_stop: &dyn Fn() -> bool,
    ) -> Result<bool> {
        let block = results.block;
        let judge = recorder.judge;
        let (BlockInputs::Along { axis, .. }, Some(patch)) = (&block.source, self.patch.take()) else {
            return Ok(false);
        };
        let variables = ArgumentRange {
            letters: judge.function.arguments(),
            first: judge.values(&block.args(0)),
            last: judge.values(&block.args(block.slots.end - 1)),
        };
        let Some(clause) = judge.rule.clause_over(&variables, 63) else { return Ok(false) };
        self.measure(recorder, results, &patch, LimitBounds::new(&judge.rule.clauses()[clause], &variables), *axis);
        recorder.clause = clause;
        self.record(recorder, results, &patch, must_stop)?;
        Ok(true)
    }

    /// Counts the measured results. MPFR judges those that are undecided, that may be witnesses,
    /// or that are spot-checked.
    fn record(
        &mut self,
        recorder: &mut Recorder,
        results: BlockResults,
        patch: &Patch,
        must_stop: &dyn Fn() -> bool,
    ) -> Result<()> {
        let block = results.block;
        let judge = recorder.judge;
        let first = block.args(0);
        let len = block.slots.end;
        let location = recorder.regions.locate(&first);
        // How many results have each grade, by its bits.
        let mut counts = [0; 1 << 10];
        let least_normal = scaled(judge.signature.result.min_normal(), -patch.exponent);
        // The ULP, absolute and relative errors that may raise a maximum. The absolute one is in the patch's scale.
        let thresholds = |recorder: &Recorder, args: &Args| {
            let [ulp, absolute, relative] = recorder.findings().thresholds(location.region, args).by_measure();
            [ulp, scaled(absolute, -patch.exponent).min(absolute.signum() * f64::MAX) / SLACK, relative / SLACK]
        };
        let checked_slot = self.spot_check.and_then(|spot_check| spot_check.lane(&first, len));
        // The first input has the lowest thresholds, since it wins any tie.
        let mut lowest = thresholds(recorder, &first);
        // An error of up to `harmless` ULP raises no maximum of any sort, in any slot.
        let widest = self.measured.result_then_ulp.iter().copied().fold(0.0, larger);
        let epsilon = pow2(1 - judge.signature.result.precision());
        let [ulp, absolute, relative] = lowest;
        let harmless = ulp.min(absolute / widest).min(relative / epsilon / 1.01);
        // The largest error is visited first as a preview, without being counted, so that it raises the thresholds for
        // all the others. It is counted when its own slot comes up.
        let largest = (0..len)
            .filter(|&slot| self.measured.input_then_bound[slot] > harmless && self.grades[slot] != Grade::UNDECIDED)
            .max_by_key(|&slot| self.measured.input_then_bound[slot].to_bits());
        for (turn, slot) in largest.into_iter().chain(0..len).enumerate() {
            let grade = self.grades[slot];
            let ulp = self.measured.input_then_bound[slot];
            let is_preview = turn == 0 && largest.is_some();
            // The usual case: a harmless error, a grade already seen in this block, and no check due. Just count it.
            if ulp <= harmless
                && counts[usize::from(grade.0)] > 0
                && checked_slot != Some(slot)
                && self.spot_check.is_some()
            {
                counts[usize::from(grade.0)] += 1;
                continue;
            } else if grade == Grade::UNDECIDED {
                if must_stop() {
                    break;
                }
                self.judge_one(recorder, results, slot);
                continue;
            }
            let absolute = ulp * self.measured.result_then_ulp[slot];
            let least_exact =
                self.measured.highs[slot].abs() * (1.0 - MAX_DOUBT * pow2(-judge.signature.result.precision()));
            let size = larger(least_exact, least_normal);
            let exceeds = |[in_ulp, in_absolute, in_relative]: [f64; 3]| {
                ulp > in_ulp || absolute > in_absolute || absolute > in_relative * size
            };
            let is_first = !is_preview
                && counts[usize::from(grade.0)] == 0
                && recorder.findings().wants_witness(grade, &block.args(slot));
            let is_forced = !is_preview && (self.spot_check.is_none() || checked_slot == Some(slot));
            // MPFR confirms a result that may be the first witness of its grade, is due for a check, or may raise a
            // maximum and has not already been previewed.
            if is_first
                || is_forced
                || (exceeds(lowest)
                    && (is_preview || largest != Some(slot))
                    && exceeds(thresholds(recorder, &block.args(slot))))
            {
                if recorder.confirm(results, slot).grade != grade {
                    return Err(judge.disagreement(&block.args(slot)));
                }
                lowest = thresholds(recorder, &first);
            }
            counts[usize::from(grade.0)] += u64::from(!is_preview);
        }
        counts
            .iter()
            .enumerate()
            .filter(|(_, count)| **count > 0)
            .for_each(|(grade, &count)| recorder.tally(location, Grade(grade as u16), count));
        Ok(())
    }

    /// Works out each result's error and feedback from the patch, and also its grade if the estimate is close enough to
    /// decide it.
    fn measure(
        &mut self,
        recorder: &Recorder,
        BlockResults { block, column }: BlockResults,
        patch: &Patch,
        limits: LimitBounds,
        axis: usize,
    ) {
        let judge = recorder.judge;
        let rule = judge.rule;
        let format = judge.signature.result;
        let kind = judge.signature.args[axis];
        let first = block.args(0);
        let len = block.slots.end;
        self.grades.resize(len, Grade::UNDECIDED);
        let Measurements { input_then_bound, result_then_ulp, highs, low_then_error } = &mut self.measured;
        let [inputs, results, highs, lows] = [input_then_bound, result_then_ulp, highs, low_then_error].map(|buffer| {
            buffer.resize(len, 0.0);
            &mut buffer[..len]
        });
        let value = |format: Format, bits: u64| match format.bytes() {
            8 => f64::from_bits(bits),
            _ => format.value(bits),
        };
        if let (BlockInputs::Along { values, .. }, Some(from)) = (&block.source, kind.format()) {
            inputs.iter_mut().zip(values).for_each(|(input, &bits)| *input = value(from, bits));
        }
        results.iter_mut().enumerate().for_each(|(slot, got)| *got = value(format, column.get(slot)));
        patch.estimate(self.level, inputs, highs, lows);

        // Everything below is scaled by 2^`shrink`, as the estimates are, so that none of it overflows or underflows.
        let shrink = -patch.exponent;
        let doubt = patch.doubt;
        let epsilon = pow2(1 - format.precision());
        let least_normal = scaled(format.min_normal(), shrink);
        // An exact magnitude above `ceiling` may overflow, and one below `floor` may round to zero or be flushed.
        let ceiling = scaled(format.max_finite(), shrink);
        let floor =
            least_normal * if rule.allow.ftz { 2.0 + 2.0 * limits.flush_reach() * epsilon } else { 2.0 * epsilon };
        let ceilings = limits.ceilings(1.0 / epsilon);
        let is_nearest = rule.mode.rounding == Rounding::Nearest;
        let values = &judge.values(&first)[..judge.signature.args.len()];
        // At such an input a misrounded result may be excused or may fail whatever its error, so MPFR judges it.
        let has_special_argument = values.iter().any(|value| !value.is_finite() || *value == 0.0)
            || (rule.allow.ftz && judge.any_argument(&first, Format::is_subnormal));
        // The ceilings assume rounding to nearest, unless the only limit is a number of ULP.
        let has_ceilings = is_nearest || !(limits.has_others || limits.correct);
        // An error over the ULP limit is a sure failure only if no other limit or excuse could let it through.
        let can_fail = !limits.has_others && rule.abs_limit.is_none();
        let absolute_ceiling = scaled(ceilings.absolute, shrink) / SLACK;
        let limit = limits.of(Measure::Ulp).high;
        let away = [false, true].map(|negative| rule.mode.rounding.is_away(negative));
        // How far, relatively, the exact value may be from the high part of its estimate.
        let margin = epsilon / 8.0 + pow2(-51);
        // The ceilings come from only one of the limits, but a result passes if it meets any.
        let [absolute, relative, magnitude] =
            [Measure::Absolute, Measure::Relative, Measure::Magnitude].map(|measure| limits.of(measure).low);
        let absolute = scaled(absolute, shrink) / SLACK;
        let grades = &mut self.grades[..len];
        vectorised!(self.level, {
            let binade = |size: f64| f64::from_bits(larger(size, least_normal).to_bits() & f64::INFINITY.to_bits());
            // `low` and `high` bound the error in ULP. A grade is known if all that it depends on is the same at both.
            for slot in 0..len {
                let (size, gap) = (highs[slot].abs(), (scaled(results[slot], shrink) - highs[slot]) - lows[slot]);
                // Next to a power of two this takes the finer ulp, which may overstate the error. `is_clear` below then
                // accepts only a small error.
                let (unit, is_at_edge) = (
                    binade(size * (1.0 - margin)) * epsilon,
                    binade(size * (1.0 - margin)) != binade(size * (1.0 + margin)),
                );
                let (ulp, spread) = (gap.abs() / unit, doubt / unit + pow2(-50));
                let (low, high) = (larger(ulp / SLACK - spread, 0.0), ulp * SLACK + spread);
                // Whether the result is further from zero than the exact value.
                let is_outward = (gap > 0.0) == (highs[slot] > 0.0);
                // The values below a power of two are half as far apart, so one of them may be within 1 ULP too.
                let is_below_binade =
                    (binade(size) > least_normal) & (scaled(results[slot], shrink).abs() < binade(size));
                let correct = pick(
                    is_nearest,
                    high < 0.5,
                    (high < 1.0) & !is_below_binade & (is_outward == pick(highs[slot] < 0.0, away[1], away[0])),
                );
                let is_under = (high < ceilings.ulp)
                    & (high * unit < absolute_ceiling)
                    & (high * unit * SLACK < ceilings.relative * larger(size * (1.0 - margin), least_normal));
                let is_within_another = (high * unit < absolute)
                    | (high * unit * SLACK < relative * larger(size * (1.0 - margin), least_normal))
                    | (results[slot].abs() <= magnitude);
                let passes = (limits.correct & correct) | (has_ceilings & is_under) | is_within_another;
                let over = !passes & can_fail & (low > limit);
                // The estimate is tight, the exact value is well within range, and the error's bin is certain.
                let is_plain = (spread < MAX_DOUBT)
                    & (size > floor)
                    & (size * (1.0 + margin) < ceiling)
                    & (high < pow2(200))
                    & (bin(low) == bin(high));
                // The bounds also settle whether the result is correctly rounded.
                let is_clear = pick(is_nearest, !is_at_edge | (high < 0.24), !is_at_edge & (low > 0.0))
                    & (correct | !has_special_argument);
                // An upper bound of exactly 0.5 ULP, or 1 in a directed rounding, falls in the lower bin but does not
                // prove the result correct.
                let is_clear = is_clear & (high != pick(is_nearest, 0.5, 1.0));
                let known = Grade(u16::from(!correct) | u16::from(over) << 4 | (bin(high) as u16) << Grade::BIN_SHIFT);
                grades[slot] =
                    pick(is_plain & is_clear & (passes | (over & !has_special_argument)), known, Grade::UNDECIDED);
                // See `Measurements`, whose buffers are reused here.
                (inputs[slot], results[slot], lows[slot]) = (high, unit, ulp);
            }
        });
        let Measurements { result_then_ulp: ulps, highs, low_then_error: errors, .. } = &self.measured;
        let usage = LimitUsage::new(rule, &limits);
        let is_ulp_only = is_ulp_only(rule);
        for (slot, feedback) in self.feedback[..len].iter_mut().enumerate() {
            let ulp = errors[slot];
            let absolute = ulp * ulps[slot];
            let sizes = || ErrorSizes {
                ulp,
                absolute: scaled(absolute, -shrink),
                relative: absolute / highs[slot].abs().max(least_normal),
            };
            let limit_usage = if is_ulp_only { ulp } else { usage.of(sizes(), value(format, column.get(slot))) };
            *feedback = Feedback { ulp, limit_usage, class: 0, needs_mpfr: false };
        }
    }
}

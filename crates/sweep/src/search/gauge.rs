//! Judging the inputs of a search from a patch's estimates, and marking each for the search.
//!
//! Which results are plain depends on the inputs and results alone, and their marks come from the estimates even when
//! MPFR judges them too. So a search takes the same path with any oracle, and whatever other threads have found.

use super::urgency::Urgency;
use super::{Mark, class_of};
use crate::allowance::Allowance;
use crate::assess::bin;
use crate::audit::Audit;
use crate::block::Source;
use crate::facts::{Facts, Kind};
use crate::judge::Judge;
use crate::recorder::{Judged, Recorder, Results};
use crate::rule::{Clause, Measure, Variables};
use lastbit_error::{Error, Result};
use lastbit_float::simd::{Level, larger, pick};
use lastbit_float::{Args, Format, Rounding, pow2, vectorised};
use lastbit_oracle::screen::{Patch, Patches};
use std::rc::Rc;

/// Estimates that are less sure than this, in ULP, are not used.
const MAX_DOUBT: f64 = pow2(-6);
/// Far more than the roundings in working out an error.
const SLACK: f64 = 1.0 + pow2(-46);

pub(crate) struct Gauge {
    patches: Patches,
    /// That of the next block.
    patch: Option<Rc<Patch>>,
    level: Level,
    /// None sends every result to MPFR as well.
    audit: Option<Audit>,
    pub marks: Vec<Mark>,
    /// For each lane: its input, then its error's upper bound in ULP; its result, then its ulp; and the estimate's parts.
    lanes: [Vec<f64>; 4],
    facts: Vec<Facts>,
}

/// `value` times 2^`exponent`, for exponents beyond those of f64 too.
#[inline(always)]
fn scaled(value: f64, exponent: i32) -> f64 {
    value * pow2(exponent / 2) * pow2(exponent - exponent / 2)
}

/// Whether the ULP error alone says how near a result is to failing.
fn is_flat(Recorder { judge: Judge { rule, .. }, .. }: &Recorder) -> bool {
    let is_plain = |only: &Clause| only.is_flat() && only.amounts().all(|(measure, _)| measure == Measure::Ulp);
    rule.abs_limit.is_none() && matches!(rule.clauses(), [only] if is_plain(only))
}

/// How near a result that MPFR has judged is to failing.
fn urgency(Recorder { judge, clause, .. }: &Recorder, args: &Args, got: u64, (facts, mut sizes, want): Judged) -> f64 {
    let (format, clause, variables) = (judge.signature.result, &judge.rule.clauses()[*clause], judge.variables(args));
    let (result, due) = (format.value(got), want.map_or(f64::NAN, |want| format.value(want)));
    if let (Kind::WithinAbsLimit, Some(steps)) = (facts.kind(), want.and_then(|want| format.steps(got, want))) {
        sizes = [steps as f64, (result - due).abs(), (result - due).abs() / due.abs().max(format.min_normal())];
    }
    let mut urgency = Urgency::new(judge.rule, &Allowance::new(clause, &variables));
    for inherited in clause.inherited().filter(|inherited| sizes[0] > inherited.floor().max(0.5)) {
        let reach = inherited.reach(format, &variables, due).and_then(|reach| reach.numbers);
        urgency = urgency.or_within(reach.map_or(f64::INFINITY, |ends| (ends[usize::from(result > due)] - due).abs()));
    }
    urgency.of(sizes, result)
}

impl Gauge {
    pub fn new(patches: Patches, level: Level, audit: Option<Audit>) -> Gauge {
        Gauge { patches, patch: None, level, audit, marks: Vec::new(), lanes: Default::default(), facts: Vec::new() }
    }

    /// Turns to the patch around an input, and gives its first and last codes within the input's place.
    pub fn surroundings(&mut self, recorder: &Recorder, args: &Args, axis: usize) -> Option<[u64; 2]> {
        let (signature, values) = (recorder.judge.signature, recorder.judge.values(args));
        let is_plain = signature.result.is_signed() && recorder.judge.rule.ulp != lastbit_float::Ulp::Kahan;
        let format = signature.args[axis].format().filter(|format| is_plain && format.is_signed())?;
        self.patch = self.patches.around(values, axis, format);
        let &Patch { centre, reach, .. } = self.patch.as_deref()?;
        let code = |value: f64| Some(format.code(format.encode(value, Default::default())?));
        let (first, middle) = (code(centre - reach.copysign(centre))?, code(centre)?);
        let (last, [least, most]) = (middle + (middle - first) - 1, recorder.atlas.extent(args, axis));
        Some([first.max(least), last.min(first & format.sign_code() | format.max_code()).min(most)])
    }

    /// Judges one result with MPFR, and counts it.
    pub fn judge_one(&mut self, recorder: &mut Recorder, results: Results, slot: usize) {
        let (judged @ (facts, sizes, want), format) =
            (recorder.judge_one(results, slot), recorder.judge.signature.result);
        let mut scores = [sizes[0]; 2];
        if !is_flat(recorder) {
            scores[1] = urgency(recorder, &results.block.args(slot), results.column.get(slot), judged);
        }
        let class = class_of(format, Some(results.column.get(slot)))
            + 10 * class_of(format, want)
            + 100 * u8::from(facts.is_over());
        self.marks[slot] = Mark { scores, class, is_dear: true };
    }

    /// Judges and counts a whole block, if it lies along the patch in hand and within one clause.
    pub fn check(&mut self, recorder: &mut Recorder, results: Results, must_stop: &dyn Fn() -> bool) -> Result<bool> {
        let (Results { block, .. }, judge) = (results, recorder.judge);
        let (Source::Along { axis, .. }, Some(patch)) = (&block.source, self.patch.take()) else { return Ok(false) };
        let (first, len) = (block.args(0), block.slots.end);
        let variables = Variables {
            letters: judge.function.arguments(),
            ends: [first, block.args(len - 1)].map(|args| judge.values(&args)),
        };
        let Some(clause) = judge.rule.clause_over(&variables, 63) else { return Ok(false) };
        self.measure(recorder, results, &patch, Allowance::new(&judge.rule.clauses()[clause], &variables), *axis);
        recorder.clause = clause;
        let (place, mut counts) = (recorder.atlas.place(&first), [0; 1 << 10]);
        let least_normal = scaled(judge.signature.result.min_normal(), -patch.exponent);
        let bars = |recorder: &Recorder, args: &Args| {
            let [ulp, absolute, relative, regional] = recorder.findings().bars(place.region, args);
            [
                ulp.min(regional),
                scaled(absolute, -patch.exponent).min(absolute.signum() * f64::MAX) / SLACK,
                relative / SLACK,
            ]
        };
        let (audited, mut lowest) = (self.audit.and_then(|audit| audit.lane(&first, len)), bars(recorder, &first));
        // Up to this many ULP, no lane's error of any sort is above its bar.
        let (widest, epsilon) =
            (self.lanes[1].iter().copied().fold(0.0, larger), pow2(1 - judge.signature.result.precision()));
        let quiet = lowest[0].min(lowest[1] / widest).min(lowest[2] / epsilon / 1.01);
        let likeliest = (0..len)
            .filter(|&slot| self.lanes[0][slot] > quiet && self.facts[slot] != Facts::UNDECIDED)
            .max_by_key(|&slot| self.lanes[0][slot].to_bits());
        for (turn, slot) in likeliest.into_iter().chain(0..len).enumerate() {
            let (facts, ulp, is_early) = (self.facts[slot], self.lanes[0][slot], turn == 0 && likeliest.is_some());
            if ulp <= quiet && counts[usize::from(facts.0)] > 0 && audited != Some(slot) && self.audit.is_some() {
                counts[usize::from(facts.0)] += 1;
                continue;
            } else if facts == Facts::UNDECIDED {
                if must_stop() {
                    break;
                }
                self.judge_one(recorder, results, slot);
                continue;
            }
            let (absolute, size) = (
                ulp * self.lanes[1][slot],
                larger(
                    self.lanes[2][slot].abs() * (1.0 - MAX_DOUBT * pow2(-judge.signature.result.precision())),
                    least_normal,
                ),
            );
            let exceeds = |bars: [f64; 3]| ulp > bars[0] || absolute > bars[1] || absolute > bars[2] * size;
            let is_first = !is_early
                && counts[usize::from(facts.0)] == 0
                && recorder.findings().wants_witness(facts, &block.args(slot));
            let is_forced = !is_early && (self.audit.is_none() || audited == Some(slot));
            if is_first
                || is_forced
                || (exceeds(lowest)
                    && (is_early || likeliest != Some(slot))
                    && exceeds(bars(recorder, &block.args(slot))))
            {
                if recorder.confirm(results, slot).0 != facts {
                    return Err(Error::usage(judge.disagreement(&block.args(slot))));
                }
                lowest = bars(recorder, &first);
            }
            counts[usize::from(facts.0)] += u64::from(!is_early);
        }
        counts
            .iter()
            .enumerate()
            .filter(|(_, count)| **count > 0)
            .for_each(|(facts, &count)| recorder.tally(place, Facts(facts as u16), count));
        Ok(true)
    }

    /// Works out each plain result's facts, error and mark. The others are left undecided.
    fn measure(
        &mut self,
        recorder: &Recorder,
        Results { block, column }: Results,
        patch: &Patch,
        allowance: Allowance,
        axis: usize,
    ) {
        let (judge, len, first) = (recorder.judge, block.slots.end, block.args(0));
        let (rule, format, kind) = (judge.rule, judge.signature.result, judge.signature.args[axis]);
        self.lanes.iter_mut().for_each(|lane| lane.resize(len, 0.0));
        self.facts.resize(len, Facts::UNDECIDED);
        let [errors, units, highs, lows] = self.lanes.each_mut().map(|lane| &mut lane[..len]);
        let value = |format: Format, bits: u64| match format.bytes() {
            8 => f64::from_bits(bits),
            _ => format.value(bits),
        };
        if let (Source::Along { values, .. }, Some(from)) = (&block.source, kind.format()) {
            errors.iter_mut().zip(values).for_each(|(input, &bits)| *input = value(from, bits));
        }
        units.iter_mut().enumerate().for_each(|(slot, got)| *got = value(format, column.get(slot)));
        patch.estimate(self.level, errors, highs, lows);

        let (shrink, doubt, epsilon) = (-patch.exponent, patch.doubt, pow2(1 - format.precision()));
        let (least_normal, ceiling) = (scaled(format.min_normal(), shrink), scaled(format.max_finite(), shrink));
        let floor =
            least_normal * if rule.allow.ftz { 2.0 + 2.0 * allowance.flush_reach() * epsilon } else { 2.0 * epsilon };
        let (ceilings, is_nearest) = (allowance.ceilings(1.0 / epsilon), rule.mode.rounding == Rounding::Nearest);
        let values = &judge.values(&first)[..judge.signature.args.len()];
        let is_delicate = values.iter().any(|value| !value.is_finite() || *value == 0.0)
            || (rule.allow.ftz && judge.any_argument(&first, Format::is_subnormal));
        let (has_ceilings, can_fail) = (
            is_nearest || !(allowance.has_others || allowance.correct),
            !allowance.has_others && rule.abs_limit.is_none(),
        );
        let (absolute_ceiling, limit) = (scaled(ceilings.absolute, shrink) / SLACK, allowance.of(Measure::Ulp)[1]);
        let (away, is_flat, margin) = (
            [false, true].map(|negative| rule.mode.rounding.is_away(negative)),
            is_flat(recorder),
            epsilon / 8.0 + pow2(-51),
        );
        // Any one limit passes a result, and the ceilings are those of only one.
        let [absolute, relative, magnitude] =
            [Measure::Absolute, Measure::Relative, Measure::Magnitude].map(|measure| allowance.of(measure)[0]);
        let absolute = scaled(absolute, shrink) / SLACK;
        let (facts, marks) = (&mut self.facts[..len], &mut self.marks[..len]);
        vectorised!(self.level, {
            let binade = |size: f64| f64::from_bits(larger(size, least_normal).to_bits() & f64::INFINITY.to_bits());
            for slot in 0..len {
                let (size, gap) = (highs[slot].abs(), (scaled(units[slot], shrink) - highs[slot]) - lows[slot]);
                // Beside a power of two this takes the finer ulp, which is safe for an error that stays small.
                let (unit, is_at_edge) = (
                    binade(size * (1.0 - margin)) * epsilon,
                    binade(size * (1.0 - margin)) != binade(size * (1.0 + margin)),
                );
                let (ulp, spread) = (gap.abs() / unit, doubt / unit + pow2(-50));
                let (low, high) = (larger(ulp / SLACK - spread, 0.0), ulp * SLACK + spread);
                let is_outward = (gap > 0.0) == (highs[slot] > 0.0);
                // The values below a power of two are half as far apart, so one of them may be within 1 ULP too.
                let is_below_binade =
                    (binade(size) > least_normal) & (scaled(units[slot], shrink).abs() < binade(size));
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
                    | (units[slot].abs() <= magnitude);
                let passes = (allowance.correct & correct) | (has_ceilings & is_under) | is_within_another;
                let over = !passes & can_fail & (low > limit);
                let is_plain = (spread < MAX_DOUBT)
                    & (size > floor)
                    & (size * (1.0 + margin) < ceiling)
                    & (high < pow2(200))
                    & (bin(low) == bin(high));
                let is_clear =
                    pick(is_nearest, !is_at_edge | (high < 0.24), !is_at_edge & (low > 0.0)) & (correct | !is_delicate);
                // An upper bound that is exactly the bound of correct rounding is in the lower bin, and settles nothing.
                let is_clear = is_clear & (high != pick(is_nearest, 0.5, 1.0));
                let known = Facts(u16::from(!correct) | u16::from(over) << 4 | (bin(high) as u16) << Facts::BIN_SHIFT);
                facts[slot] = pick(is_plain & is_clear & (passes | (over & !is_delicate)), known, Facts::UNDECIDED);
                (errors[slot], units[slot], lows[slot]) = (high, unit, ulp);
            }
        });
        let [_, units, highs, lows] = &self.lanes;
        let weights = Urgency::new(rule, &allowance);
        for (slot, mark) in marks.iter_mut().enumerate() {
            let (ulp, absolute) = (lows[slot], lows[slot] * units[slot]);
            let sizes = || [ulp, scaled(absolute, -shrink), absolute / highs[slot].abs().max(least_normal)];
            let urgency = if is_flat { ulp } else { weights.of(sizes(), value(format, column.get(slot))) };
            *mark = Mark { scores: [ulp, urgency], class: 0, is_dear: false };
        }
    }
}

//! Judging chosen lanes of a run one by one: from the screen's bounds where those are enough, and otherwise with MPFR.

use super::assess::{Assessor, RunContext};
use super::tile::{Abandoned, Tile};
use crate::judging::grade::Grade;
use crate::judging::recorder::Recorder;
use crate::judging::rounded_error::NO_ERROR;
use lastbit_float::simd::Level;
use lastbit_float::{Args, vectorised};
use lastbit_oracle::screen::{Bounds, Lanes, Screen, TILE};

/// If one run needs more calls of MPFR than this, the screen is asked for sharper bounds.
pub(crate) const MAX_MPFR_CALLS: usize = 16;

/// Buffers with an entry for each lane that is being judged, in the order in which the lanes were listed.
pub(super) struct LaneJudge {
    pub level: Level,
    bounds: Bounds,
    /// The chosen lanes' results, packed together. Unused if the lanes are the whole run.
    gathered: Box<Lanes<f32>>,
    pub grades: Box<Lanes<Grade>>,
    /// Upper bounds on the ULP, absolute and relative errors. They are cleared once MPFR has judged the lane.
    errors: [Box<Lanes<f64>>; 3],
}

/// Abandons the run, to judge it again with tighter bounds, if MPFR has been needed too often and the screen has
/// tighter bounds to offer.
fn sharpen_if_slow(screen: &mut Screen, mpfr_calls: usize) -> Result<(), Abandoned> {
    if mpfr_calls > MAX_MPFR_CALLS && screen.sharpen() { Err(Abandoned::Sharpened) } else { Ok(()) }
}

impl LaneJudge {
    pub fn new(level: Level) -> LaneJudge {
        LaneJudge {
            level,
            bounds: Bounds::default(),
            gathered: Lanes::boxed(),
            grades: Lanes::boxed(),
            errors: std::array::from_fn(|_| Lanes::boxed()),
        }
    }

    /// Judges and counts the results in `lanes`.
    pub fn judge(
        &mut self,
        screen: &mut Screen,
        assessor: &Assessor,
        recorder: &mut Recorder,
        tile: &Tile,
        lanes: &[u16],
    ) -> Result<(), Abandoned> {
        if lanes.is_empty() {
            return Ok(());
        }
        screen.bound(lanes, &mut self.bounds);
        self.assess(*assessor, tile, lanes);
        let mpfr_calls = self.judge_undecided(screen, recorder, tile, lanes)?;
        self.confirm_maxima(screen, recorder, tile, lanes, mpfr_calls)?;
        self.count(recorder, tile, lanes)
    }

    /// Fills in the grades and the errors from the bounds, with the simplest loop that suits the rule.
    fn assess(&mut self, assessor: Assessor, tile: &Tile, lanes: &[u16]) {
        let level = self.level;
        let len = lanes.len();
        let got = if len == tile.got.len() {
            tile.got
        } else {
            self.gathered.0.iter_mut().zip(lanes).for_each(|(got, &lane)| *got = tile.got[usize::from(lane)]);
            &self.gathered.0[..len]
        };
        let context = tile.context;
        let bounds = &self.bounds;
        let into = &mut self.grades.0[..len];
        let [ulp, absolute, relative] = self.errors.each_mut().map(|errors| &mut errors.0[..len]);
        if assessor.is_plain(&context) {
            vectorised!(
                level,
                assess_all(assessor.plain(), context.plain(), bounds, got, into, ulp, absolute, relative)
            );
        } else if assessor.is_common() {
            vectorised!(level, assess_all(assessor.common(), context, bounds, got, into, ulp, absolute, relative));
        } else {
            vectorised!(level, assess_all(assessor, context, bounds, got, into, ulp, absolute, relative));
        }
    }

    fn clear_errors(&mut self, index: usize) {
        self.errors.iter_mut().for_each(|errors| errors.0[index] = NO_ERROR);
    }

    /// Has MPFR grade the results that the bounds left undecided, and says how many there were.
    fn judge_undecided(
        &mut self,
        screen: &mut Screen,
        recorder: &mut Recorder,
        tile: &Tile,
        lanes: &[u16],
    ) -> Result<usize, Abandoned> {
        let grades = &self.grades.0[..lanes.len()];
        let undecided: u16 =
            vectorised!(self.level, grades.iter().map(|grade| u16::from(*grade == Grade::UNDECIDED)).sum());
        if undecided == 0 {
            return Ok(0);
        }
        sharpen_if_slow(screen, undecided.into())?;
        for (index, &lane) in lanes.iter().enumerate() {
            if self.grades.0[index] == Grade::UNDECIDED {
                self.grades.0[index] = recorder.confirm(tile.results, tile.start + usize::from(lane)).grade;
                self.clear_errors(index);
            }
        }
        Ok(undecided.into())
    }

    /// Has MPFR judge each result whose error may raise a maximum. `mpfr_calls` have been made for this run already.
    fn confirm_maxima(
        &mut self,
        screen: &mut Screen,
        recorder: &mut Recorder,
        tile: &Tile,
        lanes: &[u16],
        mut mpfr_calls: usize,
    ) -> Result<(), Abandoned> {
        let level = self.level;
        let len = lanes.len();
        for measure in 0..self.errors.len() {
            let threshold = |recorder: &Recorder, args: &Args| {
                recorder.findings().thresholds(tile.location.region, args).by_measure()[measure]
            };
            // Read as signed integers, the errors' bits sort as the errors do, with `NO_ERROR` below them all.
            let column = &self.errors[measure].0[..len];
            let top = vectorised!(level, column.iter().fold(i64::MIN, |top, error| top.max(error.to_bits() as i64)));
            if f64::from_bits(top as u64) <= threshold(recorder, &tile.args) {
                continue;
            }
            // The largest bound goes first. It most likely raises the threshold, so that few of the rest still matter.
            let likeliest = column.iter().position(|error| error.to_bits() as i64 == top);
            // The run's first input has the lowest threshold, since it wins any tie.
            let mut lowest = threshold(recorder, &tile.args);
            for index in likeliest.into_iter().chain(0..len) {
                let error = self.errors[measure].0[index];
                let lane = usize::from(lanes[index]);
                if error > lowest && error > threshold(recorder, &tile.args_at(lane)) {
                    mpfr_calls += 1;
                    sharpen_if_slow(screen, mpfr_calls)?;
                    tile.confirm(recorder, lane, self.grades.0[index])?;
                    self.clear_errors(index);
                    lowest = threshold(recorder, &tile.args);
                }
            }
        }
        Ok(())
    }

    /// Counts the results of each grade, and has MPFR confirm the first of them if it is to be a witness.
    fn count(&self, recorder: &mut Recorder, tile: &Tile, lanes: &[u16]) -> Result<(), Abandoned> {
        let level = self.level;
        let grades = &self.grades.0[..lanes.len()];
        // A run has few distinct grades, so one vector pass for each beats counting results one by one. Each pass
        // counts the grade `next`, and finds the least grade above it.
        let mut next = Grade(0);
        while next.0 != u16::MAX {
            let (count, following) = vectorised!(level, {
                let gap = grades.iter().fold(u16::MAX, |gap, grade| gap.min(grade.0.wrapping_sub(next.0 + 1)));
                (grades.iter().map(|grade| u16::from(*grade == next)).sum::<u16>(), gap.saturating_add(next.0 + 1))
            });
            recorder.tally(tile.location, next, count.into());
            if count > 0 && recorder.findings().wants_witness(next, &tile.args) {
                let first = grades.iter().position(|&grade| grade == next).map(|index| usize::from(lanes[index]));
                let first = first.filter(|&lane| recorder.findings().wants_witness(next, &tile.args_at(lane)));
                first.map(|lane| tile.confirm(recorder, lane, next)).transpose()?;
            }
            next = Grade(following);
        }
        Ok(())
    }
}

/// Assesses each result from its bound. The buffers are separate arguments so that the compiler knows that they do not
/// overlap.
#[inline(always)]
#[allow(clippy::too_many_arguments)]
fn assess_all(
    assessor: Assessor,
    context: RunContext,
    bounds: &Bounds,
    got: &[f32],
    grades: &mut [Grade],
    ulp: &mut [f64],
    absolute: &mut [f64],
    relative: &mut [f64],
) {
    let len = got.len().min(TILE);
    let (grades, ulp, absolute, relative) =
        (&mut grades[..len], &mut ulp[..len], &mut absolute[..len], &mut relative[..len]);
    for index in 0..len {
        (grades[index], [ulp[index], absolute[index], relative[index]]) =
            assessor.assess(&context, bounds.get(index), got[index].into());
    }
}

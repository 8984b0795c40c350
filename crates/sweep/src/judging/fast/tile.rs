//! One run of results that a screen covers.

use super::assess::RunContext;
use crate::inputs::regions::Location;
use crate::judging::grade::Grade;
use crate::judging::recorder::{BlockResults, Recorder};
use lastbit_error::Error;
use lastbit_float::Args;
use lastbit_oracle::screen::Coverage;

/// A run of results, all under one clause and in one region and cell.
pub(super) struct Tile<'a> {
    /// The block that it is part of.
    pub results: BlockResults<'a>,
    /// The slot of its first input in that block.
    pub start: usize,
    /// Its first input.
    pub args: Args,
    pub location: Location,
    /// The target's results, widened to f32.
    pub got: &'a [f32],
    /// What the screen knows of the run as a whole.
    pub cover: Coverage,
    pub context: RunContext,
}

/// Why the judging of a tile was abandoned.
pub(super) enum Abandoned {
    /// The screen has switched to sharper bounds. Nothing was counted, so the tile is to be judged again.
    Sharpened,
    /// The screen and MPFR disagree.
    Failed(Error),
}

impl Tile<'_> {
    pub fn args_at(&self, lane: usize) -> Args {
        self.results.block.args(self.start + lane)
    }

    /// Has MPFR judge a result and offer it as a witness, and checks that its grade is the screen's `claim`.
    pub fn confirm(&self, recorder: &mut Recorder, lane: usize, claim: Grade) -> Result<(), Abandoned> {
        match recorder.confirm(self.results, self.start + lane).grade == claim {
            true => Ok(()),
            false => Err(Abandoned::Failed(recorder.judge.disagreement(&self.args_at(lane)))),
        }
    }
}

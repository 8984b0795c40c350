//! Choosing the inputs at which MPFR checks a screen's judgement, so that a bug in the screen cannot pass unseen.

use lastbit_float::{Args, Random};
use lastbit_oracle::screen::TILE;

/// Picks one input from some of the runs. The choice depends only on the seed and the run.
#[derive(Clone, Copy)]
pub(crate) struct SpotCheck {
    seed: u64,
    one_in: u64,
}

impl SpotCheck {
    /// Every run is checked in a small sweep, and one in 128 in a large one.
    pub fn new(seed: u64, inputs: u64) -> SpotCheck {
        SpotCheck { seed, one_in: (inputs / (64 * TILE as u64)).clamp(1, 128) }
    }

    /// Which of the `len` inputs that start at `first` to check, if any.
    pub fn lane(&self, first: &Args, len: usize) -> Option<usize> {
        let mut random = Random::new(self.seed, first[0] ^ first[1].rotate_left(21) ^ first[2].rotate_left(42));
        (random.below(self.one_in) == 0).then(|| random.below(len as u64) as usize)
    }
}

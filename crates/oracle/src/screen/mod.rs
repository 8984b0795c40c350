//! Screens: proved bounds on the exact values of a whole run of neighbouring inputs, at about a nanosecond each.
//!
//! A [`Screen`] answers from a formula in f64 (`kernels`), from angle addition (`wave`), or else from a Taylor
//! polynomial that it fits and proves on demand (`pieces`, `fit`, `model`). Its inputs and results must fit f32, so
//! that f64 has bits to spare. [`Patches`] serve scattered inputs in any format.
//!
//! A screen may be unable to bound a value, but a bound that it gives is never wrong.

mod band;
mod bounds;
mod elementary;
mod fit;
pub(crate) mod kernels;
mod model;
mod patch;
mod pieces;
mod taylor;
mod term;
pub(crate) mod wave;

pub use bounds::{Bound, Bounds, Cubic, ErrorBound, HUGE, InputRun, Lanes, Range, TILE, TINY};
pub use patch::{Patch, Patches};

use crate::catalogue::DedicatedScreen;
use crate::function::Function;
use kernels::Kernel;
use lastbit_float::MAX_ARGS;
use lastbit_float::simd::Level;
use model::RunModel;
use pieces::Pieces;
use wave::{Oscillator, Wave};

/// What a screen knows about the leading inputs of a run.
#[derive(Clone, Copy, Debug)]
pub struct Coverage {
    /// How many of the run's inputs are covered.
    pub len: usize,
    /// False if the screen has no bounds here, so that MPFR must be used.
    pub known: bool,
    /// One bound for all of the covered inputs, if there is one.
    pub range: Option<Range>,
    /// A factor by which every bound must be multiplied. It is 1 unless the values are too large for f64.
    pub scale: f64,
}

/// Where the bounds for the current run come from.
enum Source {
    Nothing,
    Kernel(&'static Kernel),
    Wave(Wave),
    Polynomial(RunModel),
}

/// One thread's screen for one function.
pub struct Screen {
    function: Function,
    level: Level,
    pieces: Pieces,
    oscillator: Oscillator,
    run: InputRun,
    source: Source,
}

impl Screen {
    /// Call [`Screen::enter`] before asking it for bounds.
    pub fn new(function: &Function, level: Level) -> Screen {
        Screen {
            function: function.clone(),
            level,
            pieces: Pieces::new(function),
            oscillator: Oscillator::new(),
            run: InputRun { args: [0.0; MAX_ARGS], axis: 0, step: 0.0, len: 0 },
            source: Source::Nothing,
        }
    }

    /// Changes the vector instructions that it uses.
    pub fn set_level(&mut self, level: Level) {
        self.level = level;
    }

    /// Moves to the start of `run`. The result says how many of its inputs are covered, and the other methods then
    /// apply to those.
    pub fn enter(&mut self, run: InputRun) -> Coverage {
        self.run = run;
        let mut range = None;
        let mut scale = 1.0;
        self.source = match self.function.entry.and_then(|entry| entry.screen) {
            Some(DedicatedScreen::Kernel(kernel)) if (kernel.applies)(&run) => {
                range = (run.step == 0.0 || (kernel.is_constant)(&run))
                    .then(|| Range { first: (kernel.first)(self.level, &run, self.function.setting), slope: 0.0 });
                Source::Kernel(kernel)
            }
            _ if run.first() == 0.0 || run.first().is_infinite() => Source::Nothing,
            Some(DedicatedScreen::Wave(wave)) if wave.applies(run.first()) => {
                self.oscillator.prepare(wave, &mut self.run);
                Source::Wave(wave)
            }
            _ => self.pieces.find(&mut self.run).map_or(Source::Nothing, |local| {
                range = Some(local.range());
                scale = local.scale();
                Source::Polynomial(local)
            }),
        };
        Coverage { len: self.run.len, known: !matches!(self.source, Source::Nothing), range, scale }
    }

    /// Writes an estimate for every input, and gives a bound on their error. None if the screen has no estimates for
    /// this run, though it may still have bounds.
    pub fn estimate(&self, out: &mut Lanes<f64>) -> Option<ErrorBound> {
        let out = &mut out.0[..self.run.len];
        match &self.source {
            Source::Nothing => None,
            Source::Kernel(kernel) => {
                let relative = kernel.relative?;
                let exact = (kernel.estimate)(self.level, &self.run, self.function.setting, out);
                Some(if exact { ErrorBound::NONE } else { ErrorBound { relative, absolute: 0.0 } })
            }
            Source::Wave(wave) => self.oscillator.estimate(*wave, self.level, out),
            Source::Polynomial(local) => local.estimate(self.level, out),
        }
    }

    /// The same estimates as a formula, if they are the values of a cubic.
    pub fn cubic(&self) -> Option<(Cubic, ErrorBound)> {
        if let Source::Polynomial(local) = &self.source { local.as_cubic() } else { None }
    }

    /// Writes a bound for each of the inputs numbered in `lanes`.
    pub fn bound(&self, lanes: &[u16], out: &mut Bounds) {
        match &self.source {
            Source::Nothing => out.fill(lanes, |_| Bound { anchor: 0.0, below: f64::NAN, above: f64::NAN }),
            Source::Kernel(kernel) => (kernel.bound)(self.level, &self.run, self.function.setting, lanes, out),
            Source::Wave(wave) => self.oscillator.bound(*wave, self.level, &self.run, lanes, out),
            Source::Polynomial(local) => local.bound(self.level, lanes, out),
        }
    }

    /// Asks for costlier, tighter bounds around the current run, from the next [`Screen::enter`] on. False if the
    /// screen has no tighter ones.
    pub fn sharpen(&mut self) -> bool {
        matches!(self.source, Source::Polynomial(_)) && self.pieces.sharpen(&self.run)
    }
}

//! Proved bounds on the exact values of a whole run of neighbouring inputs, at about a nanosecond each.
//!
//! Inputs and results must fit f32, so that f64 has bits to spare. A screen may be unable to say; it is never wrong.

mod band;
mod elementary;
mod fit;
mod jet;
pub(crate) mod kernels;
mod model;
mod patch;
mod pieces;
mod term;
pub(crate) mod wave;

pub use patch::{Patch, Patches};

use crate::Function;
use kernels::Kernel;
use lastbit_float::simd::{Fused, Level};
use lastbit_float::{MAX_ARGS, pow2};
use model::Local;
use pieces::Pieces;
use wave::{Oscillator, Wave};

/// The most inputs in one run. Its buffers stay in the first-level cache.
pub const TILE: usize = 2048;
/// Smaller magnitudes are known by their sign alone.
pub const TINY: f64 = pow2(-860);
/// A bound of this magnitude or more stands for no bound.
pub const HUGE: f64 = pow2(850);

/// One value for each input of a run, aligned for the widest vectors.
#[derive(Clone)]
#[repr(align(64))]
pub struct Lanes<T>(pub [T; TILE]);

impl<T: Copy + Default> Lanes<T> {
    /// All zero, on the heap.
    pub fn boxed() -> Box<Self> {
        Box::new(Lanes([T::default(); TILE]))
    }
}

/// Inputs that differ in one argument, which moves away from zero in equal steps within one binade.
///
/// A zero, an infinity and the NaNs each make a run of their own, whose step is -0.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The first input.
    pub args: [f64; MAX_ARGS],
    /// Which argument varies.
    pub axis: usize,
    /// From one value to the next.
    pub step: f64,
    /// How many inputs, at most [`TILE`].
    pub len: usize,
}

impl Run {
    fn first(&self) -> f64 {
        self.args[self.axis]
    }
}

/// A value strictly between `anchor + below` and `anchor + above`, or equal to both. The sums are meant exactly.
///
/// An infinite or NaN anchor is the value itself. A NaN `below` says that nothing is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    /// A number that the value may hug more closely than f64 could show.
    pub anchor: f64,
    /// The lower offset.
    pub below: f64,
    /// The upper offset.
    pub above: f64,
}

/// Bounds for a whole run that differ only in their anchors, which are evenly spaced.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    /// That of the first input.
    pub first: Bound,
    /// From one anchor to the next, away from zero.
    pub slope: f64,
}

impl Range {
    /// The bound of input number `lane`.
    #[inline(always)]
    pub fn at(&self, lane: usize) -> Bound {
        let anchor = if self.slope == 0.0 { self.first.anchor } else { self.first.anchor + self.slope * lane as f64 };
        Bound { anchor, ..self.first }
    }
}

/// A [`Bound`] for each of some inputs.
#[allow(missing_docs)]
pub struct Bounds {
    pub anchor: Box<Lanes<f64>>,
    pub below: Box<Lanes<f64>>,
    pub above: Box<Lanes<f64>>,
}

impl Default for Bounds {
    fn default() -> Self {
        Bounds { anchor: Lanes::boxed(), below: Lanes::boxed(), above: Lanes::boxed() }
    }
}

impl Bounds {
    /// The bound in place `index`.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Bound {
        Bound { anchor: self.anchor.0[index], below: self.below.0[index], above: self.above.0[index] }
    }

    #[inline(always)]
    fn fill(&mut self, lanes: &[u16], bound: impl Fn(u16) -> Bound) {
        #[inline(always)]
        fn apart(
            lanes: &[u16],
            anchor: &mut [f64],
            below: &mut [f64],
            above: &mut [f64],
            bound: impl Fn(u16) -> Bound,
        ) {
            for index in 0..lanes.len().min(TILE) {
                Bound { anchor: anchor[index], below: below[index], above: above[index] } = bound(lanes[index]);
            }
        }
        // As separate arguments the buffers are known not to overlap, which lets the loop vectorise.
        apart(lanes, &mut self.anchor.0, &mut self.below.0, &mut self.above.0, bound);
    }
}

/// How far estimates may be from the exact values: `relative` times their magnitude, plus `absolute`, plus [`TINY`].
///
/// With no absolute doubt their signs are right, and so are zeros. Infinities and NaN always are. Past [`HUGE`] an
/// estimate only says that the value is about that large or more. With absolute doubt, an estimate of 0 says nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Doubt {
    pub relative: f64,
    pub absolute: f64,
}

impl Doubt {
    /// The estimates are the exact values.
    pub const NONE: Doubt = Doubt { relative: 0.0, absolute: 0.0 };
}

/// The estimates for a run as a formula, for a loop that would rather not store them.
#[derive(Clone, Copy, Debug)]
pub struct Cubic {
    coefficients: [f64; 4],
    middle: i32,
}

impl Cubic {
    /// The estimate for input number `lane`.
    #[inline(always)]
    pub fn at(self, fused: Fused, lane: i32) -> f64 {
        let ([a, b, c, d], u) = (self.coefficients, f64::from(lane - self.middle));
        fused.mul_add(fused.mul_add(fused.mul_add(d, u, c), u, b), u, a)
    }
}

/// What a screen knows of the start of a run.
#[derive(Clone, Copy, Debug)]
pub struct Cover {
    /// How many inputs this holds for.
    pub len: usize,
    /// False if only MPFR can tell.
    pub known: bool,
    /// What holds for all of them at once.
    pub range: Option<Range>,
    /// The values are this many times larger than stated. It is 1 unless they are far past any f32.
    pub scale: f64,
}

/// A screen written for one function.
#[derive(Clone, Copy)]
pub(crate) enum Tier {
    Kernel(&'static Kernel),
    Wave(Wave),
}

enum Source {
    Nothing,
    Kernel(&'static Kernel),
    Wave(Wave),
    Polynomial(Local),
}

/// One thread's screen for one function.
pub struct Screen {
    function: Function,
    level: Level,
    pieces: Pieces,
    oscillator: Oscillator,
    run: Run,
    source: Source,
}

impl Screen {
    /// A screen that has yet to enter a run.
    pub fn new(function: &Function, level: Level) -> Screen {
        Screen {
            function: function.clone(),
            level,
            pieces: Pieces::new(function),
            oscillator: Oscillator::new(),
            run: Run { args: [0.0; MAX_ARGS], axis: 0, step: 0.0, len: 0 },
            source: Source::Nothing,
        }
    }

    /// Changes the instructions that it uses.
    pub fn set_level(&mut self, level: Level) {
        self.level = level;
    }

    /// Turns to the start of `run`. The other methods then speak of the inputs that the result covers.
    pub fn enter(&mut self, run: Run) -> Cover {
        self.run = run;
        let mut range = None;
        let mut scale = 1.0;
        self.source = match self.function.entry.and_then(|entry| entry.tier) {
            Some(Tier::Kernel(kernel)) if (kernel.applies)(&run) => {
                range = (run.step == 0.0 || (kernel.is_constant)(&run))
                    .then(|| Range { first: (kernel.first)(self.level, &run, self.function.setting), slope: 0.0 });
                Source::Kernel(kernel)
            }
            _ if run.first() == 0.0 || run.first().is_infinite() => Source::Nothing,
            Some(Tier::Wave(wave)) if wave.applies(run.first()) => {
                self.oscillator.tune(wave, &mut self.run);
                Source::Wave(wave)
            }
            _ => self.pieces.find(&mut self.run).map_or(Source::Nothing, |local| {
                (range, scale) = (Some(local.range()), local.scale());
                Source::Polynomial(local)
            }),
        };
        Cover { len: self.run.len, known: !matches!(self.source, Source::Nothing), range, scale }
    }

    /// Writes an estimate for every input, unless this screen has only bounds.
    pub fn estimate(&self, out: &mut Lanes<f64>) -> Option<Doubt> {
        let out = &mut out.0[..self.run.len];
        match &self.source {
            Source::Nothing => None,
            Source::Kernel(kernel) => {
                let relative = kernel.relative?;
                let exact = (kernel.estimate)(self.level, &self.run, self.function.setting, out);
                Some(if exact { Doubt::NONE } else { Doubt { relative, absolute: 0.0 } })
            }
            Source::Wave(wave) => self.oscillator.estimate(*wave, self.level, out),
            Source::Polynomial(local) => local.estimate(self.level, out),
        }
    }

    /// The same estimates, if they are a cubic.
    pub fn cubic(&self) -> Option<(Cubic, Doubt)> {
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

    /// Asks for costlier, tighter bounds around here, from the next [`Screen::enter`] on. False if there are none.
    pub fn sharpen(&mut self) -> bool {
        matches!(self.source, Source::Polynomial(_)) && self.pieces.sharpen(&self.run)
    }
}

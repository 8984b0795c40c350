//! Special values, and inputs at random.

use super::{hard_cases, ties};
use crate::inputs::axis::Axis;
use crate::inputs::set::Inputs;
use crate::job::Job;
use lastbit_float::{Args, Random, Type};
use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::Range;

/// Draws inputs from within a sweep's ranges.
pub(crate) struct Sampler<'a> {
    axes: &'a [Axis],
    /// For each argument, its special values within the range.
    pub specials: Vec<Vec<u64>>,
}

/// Up to this many ends of an axis's ranges count as special values, which are tried in every combination. Any further
/// ends are only landmarks.
const MAX_SPECIAL_ENDS: usize = 64;

/// The special values that an axis holds: zeros, infinities, NaNs, the format's extremes, and a few small numbers.
fn specials(axis: &Axis) -> Vec<u64> {
    let mut all: Vec<u64> = axis.ends().take(MAX_SPECIAL_ENDS).collect();
    match axis.kind {
        Type::Int => all.extend((-4..=4).chain([i32::MIN + 1, i32::MAX - 1]).map(|n: i32| u64::from(n as u32))),
        Type::Float(format) => {
            let code = |value: f64| format.encode(value, Default::default()).map(|bits| format.code(bits));
            let whole = lastbit_float::pow2(format.precision());
            let values = [0.0, 0.5, 1.5, 2.0, 3.0, FRAC_PI_2, PI, whole - 1.0, whole, f64::INFINITY, f64::NAN];
            let with_neighbours = [format.min_normal(), 1.0]
                .into_iter()
                .filter_map(code)
                .flat_map(|code| code.saturating_sub(1)..=code + 1);
            // The code two past the largest finite one is a signalling NaN, where there is such a thing.
            let codes = values.into_iter().filter_map(code).chain(with_neighbours).chain([
                1,
                format.max_code(),
                format.max_code() + 2,
            ]);
            all.extend(codes.flat_map(|code| [code, code ^ format.sign_code()]).map(|code| format.bits(code)));
        }
    }
    all.retain(|&bits| axis.contains(bits));
    all.sort_unstable();
    all.dedup();
    all
}

impl<'a> Sampler<'a> {
    pub fn new(inputs: &'a Inputs) -> Sampler<'a> {
        Sampler { axes: &inputs.axes, specials: inputs.axes.iter().map(specials).collect() }
    }

    /// How many combinations of special values there are.
    pub fn special_count(&self) -> u64 {
        self.specials.iter().map(|values| values.len() as u64).product()
    }

    /// Combination number `index` of special values.
    pub fn special(&self, mut index: u64) -> Args {
        let mut args = Args::default();
        for (arg, specials) in args.iter_mut().zip(&self.specials) {
            *arg = specials[(index % specials.len() as u64) as usize];
            index /= specials.len() as u64;
        }
        args
    }

    /// An input at random, by any strategy.
    pub fn draw(&self, random: &mut Random) -> Args {
        self.draw_by(0..16, random)
    }

    /// A random input whose float arguments are from 2^-10 to 2^10 in magnitude, where the ranges allow.
    pub fn moderate(&self, random: &mut Random) -> Args {
        self.draw_by(4..8, random)
    }

    /// An input with these values for its first arguments, where the ranges hold them, and any others at random.
    fn with_values(&self, values: &[f64], random: &mut Random) -> Args {
        let mut args = self.draw(random);
        for ((arg, axis), &value) in args.iter_mut().zip(self.axes).zip(values) {
            *arg = axis.encode(value).unwrap_or(*arg);
        }
        args
    }

    /// One of the job's function's hard cases, if it has any.
    pub fn hard_case(&self, job: &Job, random: &mut Random) -> Option<Args> {
        let values = hard_cases::case(job.subject.function.catalogued()?, job.inputs.main_axis().format, random)?;
        Some(self.with_values(&values, random))
    }

    /// An input whose exact result is a tie or nearly one, if one can be made for the job's function.
    pub fn tie(&self, job: &Job, random: &mut Random) -> Option<Args> {
        let from = job.inputs.main_axis().format;
        let values = ties::case(job.subject.function.catalogued(), from, job.subject.signature.result, random)?;
        Some(self.with_values(&values, random))
    }

    /// Draws each argument by one of these strategies of [`draw`].
    fn draw_by(&self, strategies: Range<u64>, random: &mut Random) -> Args {
        let mut args = Args::default();
        for (place, (axis, specials)) in self.axes.iter().zip(&self.specials).enumerate() {
            let previous = place.checked_sub(1).map(|before| self.axes[before].kind.value(args[before]));
            args[place] = draw(
                axis,
                specials,
                previous,
                strategies.start + random.below(strategies.end - strategies.start),
                random,
            );
        }
        args
    }
}

/// One argument at random. Most bit patterns are huge or tiny,
/// so most strategies go where functions do their real work.
///
/// | `strategy` | For a float |
/// |---|---|
/// | 0 | A special value |
/// | 1 to 3 | The `previous` argument, times a moderate number |
/// | 4 to 10 | A moderate number, from 2^-10 to 2^10 |
/// | 11 | Near where the number or its square overflows or underflows |
/// | 12, 13 | Within a factor of two of the previous argument |
/// | 14, 15 | Any bit pattern |
///
/// For the first argument, 0 to 3 give a moderate number, and 12 and 13 any pattern. A value outside the ranges is
/// replaced by one from anywhere inside them.
fn draw(axis: &Axis, specials: &[u64], previous: Option<f64>, strategy: u64, random: &mut Random) -> u64 {
    let sign = if random.below(2) == 0 { 1.0 } else { -1.0 };
    let exponent = if random.below(2) == 0 { random.below(20) as i32 - 10 } else { random.below(9) as i32 - 3 };
    let moderate = sign * (1.0 + random.unit()) * lastbit_float::pow2(exponent);
    let likely = match (strategy, axis.kind, previous) {
        (0, ..) if previous.is_some() => Some(specials[random.below(specials.len() as u64) as usize]),
        (1..=3 | 12..=13, Type::Float(format), Some(previous)) => format.encode(
            previous * if strategy < 4 { moderate } else { sign * (0.5 + 1.5 * random.unit()) },
            Default::default(),
        ),
        (11, Type::Float(format), _) => {
            let edge = [
                format.min_normal(),
                format.max_finite() / 1024.0,
                format.max_finite().sqrt(),
                format.min_normal().sqrt(),
            ];
            format.encode(moderate * edge[random.below(5) as usize % 4], Default::default())
        }
        (..=10, Type::Float(format), _) => format.encode(moderate, Default::default()),
        (..=13, Type::Int, _) => Some(u64::from(
            (sign * lastbit_float::pow2(random.below(if strategy < 8 { 8 } else { 32 }) as i32) * random.unit()) as i32
                as u32,
        )),
        _ => None,
    };
    likely
        .filter(|&bits| axis.contains(bits))
        .unwrap_or_else(|| axis.bits(((u128::from(random.bits()) * axis.len()) >> 64) as u64))
}

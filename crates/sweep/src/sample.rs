//! Choosing inputs where there are too many to try: every combination of special values, then seeded random ones.

use crate::inputs::{Axis, Inputs};
use lastbit_float::{Args, Random, Type};
use std::f64::consts::{FRAC_PI_2, PI};

pub(crate) struct Sampler<'a> {
    axes: &'a [Axis],
    /// For each argument, its special values within the range.
    specials: Vec<Vec<u64>>,
    seed: u64,
}

fn specials(axis: &Axis) -> Vec<u64> {
    let mut all: Vec<u64> =
        axis.spans.iter().flat_map(|&(first, last)| [first, last]).map(|code| code << axis.kind.padding()).collect();
    match axis.kind {
        Type::Int => all.extend((-4..=4).chain([i32::MIN + 1, i32::MAX - 1]).map(|n: i32| u64::from(n as u32))),
        Type::Float(format) => {
            let code = |value: f64| format.encode(value, Default::default()).map(|bits| format.code(bits));
            let whole = lastbit_float::pow2(format.precision());
            let landmarks = [0.0, 0.5, 1.5, 2.0, 3.0, FRAC_PI_2, PI, whole - 1.0, whole, f64::INFINITY, f64::NAN];
            let with_neighbours = [format.min_normal(), 1.0]
                .into_iter()
                .filter_map(code)
                .flat_map(|code| code.saturating_sub(1)..=code + 1);
            // The code two past the largest finite one is a signalling NaN, where there is such a thing.
            let codes = landmarks.into_iter().filter_map(code).chain(with_neighbours).chain([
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
    pub fn new(inputs: &'a Inputs, seed: u64) -> Sampler<'a> {
        Sampler { axes: &inputs.axes, specials: inputs.axes.iter().map(specials).collect(), seed }
    }

    /// How many inputs are combinations of special values. They come first.
    pub fn special_count(&self) -> u64 {
        self.specials.iter().map(|values| values.len() as u64).product()
    }

    /// Input number `index`.
    pub fn input(&self, index: u64) -> Args {
        let (mut args, mut rest, mut random) = (Args::default(), index, Random::new(self.seed, index));
        for (place, (axis, specials)) in self.axes.iter().zip(&self.specials).enumerate() {
            args[place] = if index < self.special_count() {
                specials[(rest % specials.len() as u64) as usize]
            } else {
                let previous = place.checked_sub(1).map(|before| self.axes[before].kind.value(args[before]));
                draw(axis, specials, previous, &mut random)
            };
            rest /= specials.len() as u64;
        }
        args
    }
}

/// Most bit patterns are huge or tiny, so half of the draws go where functions do their real work.
fn draw(axis: &Axis, specials: &[u64], previous: Option<f64>, random: &mut Random) -> u64 {
    let sign = if random.below(2) == 0 { 1.0 } else { -1.0 };
    let moderate = sign * (1.0 + random.unit()) * lastbit_float::pow2(random.below(20) as i32 - 10);
    let likely = match (random.below(16), axis.kind, previous) {
        (0, ..) if previous.is_some() => Some(specials[random.below(specials.len() as u64) as usize]),
        (1..=3, Type::Float(format), Some(previous)) => format.encode(previous * moderate, Default::default()),
        (..=7, Type::Float(format), _) => format.encode(moderate, Default::default()),
        (..=13, Type::Int, _) => {
            Some(u64::from((sign * lastbit_float::pow2(random.below(12) as i32) * random.unit()) as i32 as u32))
        }
        _ => None,
    };
    likely
        .filter(|&bits| axis.contains(bits))
        .unwrap_or_else(|| axis.bits(((u128::from(random.bits()) * axis.len()) >> 64) as u64))
}

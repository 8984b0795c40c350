//! The inputs that kernels are timed and measured on.

use crate::harness::KernelHarness;
use lastbit_error::{Error, Result};
use lastbit_float::{Format, Random, Rounding, names, pow2};
use lastbit_targets::Shape;

/// What seeded inputs are drawn from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distribution {
    /// In [-1, 1).
    Uniform,
    /// In [0, 1), so that nothing cancels.
    Positive,
    /// With a standard deviation of 1.
    Normal,
    /// Uniform, times a power of two from 2^-8 to 1.
    Scattered,
}

impl Distribution {
    const ALL: [Distribution; 4] = [Self::Uniform, Self::Positive, Self::Normal, Self::Scattered];

    /// Its name as the value of the option `data`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Positive => "positive",
            Self::Normal => "normal",
            Self::Scattered => "scattered",
        }
    }

    pub(crate) fn draw(self, random: &mut Random) -> f64 {
        let unit = random.unit();
        match self {
            Distribution::Uniform => 2.0 * unit - 1.0,
            Distribution::Positive => unit,
            // The Box-Muller transform.
            Distribution::Normal => (-2.0 * (1.0 - unit).ln()).sqrt() * (std::f64::consts::TAU * random.unit()).cos(),
            Distribution::Scattered => (2.0 * unit - 1.0) * pow2(-(random.below(9) as i32)),
        }
    }
}

impl std::str::FromStr for Distribution {
    type Err = Error;

    fn from_str(text: &str) -> Result<Distribution> {
        names::choose("distribution", text, &Self::ALL.map(|distribution| (distribution.name(), distribution)))
    }
}

/// The inputs to measure on.
pub enum InputData {
    /// Random values, at any shape.
    Drawn {
        /// What they are drawn from.
        distribution: Distribution,
        /// The same seed gives the same values.
        seed: u64,
    },
    /// The user's own tensors.
    Given {
        /// The values of A, row by row.
        a: Vec<f64>,
        /// The values of B, row by row.
        b: Vec<f64>,
    },
}

impl InputData {
    /// What a report calls it.
    pub fn name(&self) -> &'static str {
        match self {
            InputData::Drawn { distribution, .. } => distribution.name(),
            InputData::Given { .. } => "given",
        }
    }

    /// The values of A and of B, row by row.
    pub(crate) fn values(&self, Shape { m, n, k }: Shape, format: Format) -> [Vec<f64>; 2] {
        match self {
            InputData::Given { a, b } => [a.clone(), b.clone()],
            InputData::Drawn { distribution, seed } => {
                let draw = |count: usize, stream: u64| {
                    let random = &mut Random::new(*seed, stream);
                    (0..count).map(|_| format.through(distribution.draw(random), Rounding::Nearest)).collect()
                };
                [draw(m * k, 0), draw(k * n, 1)]
            }
        }
    }

    pub(crate) fn fill(&self, harness: &mut KernelHarness) {
        let values = self.values(harness.shape, harness.a.format);
        harness.inputs_mut().zip(values).for_each(|(input, values)| input.assign(&values));
    }
}

//! Data, its exact product, and how far results are from that and from each other.

use crate::exact::{Exact, exact_product, in_double};
use crate::matrix::Matrix;
use crate::recipe::Recipe;
use crate::rig::Rig;
use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_float::{Format, Random, Real, Rounding, Ulp, names, pow2};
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
    const ALL: [(&str, Distribution); 4] = [
        ("uniform", Distribution::Uniform),
        ("positive", Distribution::Positive),
        ("normal", Distribution::Normal),
        ("scattered", Distribution::Scattered),
    ];

    /// The name that `--data` takes.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }

    pub(super) fn draw(self, random: &mut Random) -> f64 {
        let unit = random.unit();
        match self {
            Distribution::Uniform => 2.0 * unit - 1.0,
            Distribution::Positive => unit,
            Distribution::Normal => (-2.0 * (1.0 - unit).ln()).sqrt() * (std::f64::consts::TAU * random.unit()).cos(),
            Distribution::Scattered => (2.0 * unit - 1.0) * pow2(-(random.below(9) as i32)),
        }
    }
}

impl std::str::FromStr for Distribution {
    type Err = Error;

    fn from_str(text: &str) -> Result<Distribution> {
        names::choose("distribution", text, &Distribution::ALL)
    }
}

/// The inputs to measure on.
pub enum Data {
    /// With its seed.
    Drawn(Distribution, u64),
    /// A and B, row by row.
    Given([Vec<f64>; 2]),
}

impl Data {
    fn values(&self, Shape { m, n, k }: Shape, format: Format) -> [Vec<f64>; 2] {
        match self {
            Data::Given(values) => values.clone(),
            Data::Drawn(distribution, seed) => [(m * k, 0), (k * n, 1)].map(|(count, stream)| {
                let random = &mut Random::new(*seed, stream);
                (0..count).map(|_| format.through(distribution.draw(random), Rounding::Nearest)).collect()
            }),
        }
    }

    pub(crate) fn fill(&self, rig: &mut Rig) {
        let [a, b] = self.values(rig.shape, rig.a.format);
        rig.a.assign(&a);
        rig.b.iter_mut().for_each(|matrix| matrix.assign(&b));
    }
}

/// How far some results are from others, in scaled ULP.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub struct Profile {
    /// The share of outputs with the same bits.
    pub identical: f64,
    pub median: f64,
    pub p99: f64,
    pub max: f64,
    pub rms: f64,
}

/// Stands for an infinite error.
const WORST: f64 = 1e308;

/// The exact product, and each output's scaled ULP: the ulp of its exact value, or of the root of the sum of its
/// squared products if that is larger. That root is how large such a sum is when its signs are random.
pub(super) struct Yardstick {
    exact: Exact,
    units: Vec<f64>,
}

impl Yardstick {
    pub fn new(
        shape: Shape,
        formats: [Format; 2],
        [mut a, mut b]: [Vec<f64>; 2],
        threads: usize,
        level: Level,
    ) -> Result<Yardstick> {
        let exact = exact_product(shape, formats, [&a, &b], threads, level)?;
        a.iter_mut().chain(&mut b).for_each(|value| *value *= *value);
        let squares = in_double(shape, Format::F64, [&a, &b], threads, level)?;
        let unit = |(exact, squares): (&f64, f64)| {
            let size = exact.abs().max(if squares.is_finite() { squares.sqrt() } else { 0.0 }).min(f64::MAX);
            pow2(Ulp::ClassicCapped.exponent(formats[1], Real::new(size)) as i32)
        };
        Ok(Yardstick { units: exact.rounded.iter().zip(squares).map(unit).collect(), exact })
    }

    /// For the inputs that a rig holds.
    pub fn of(rig: &Rig, threads: usize, level: Level) -> Result<Yardstick> {
        let b = rig.b.as_ref().map_or_else(|| vec![1.0; rig.shape.k], Matrix::values);
        Yardstick::new(rig.shape, [rig.a.format, rig.c.format], [rig.a.values(), b], threads, level)
    }

    /// For the outputs of each, one after another.
    pub fn joined(parts: Vec<Yardstick>) -> Yardstick {
        let mut all = Yardstick { exact: Exact { rounded: Vec::new(), residual: Vec::new() }, units: Vec::new() };
        for Yardstick { exact, units } in parts {
            all.exact.rounded.extend(exact.rounded);
            all.exact.residual.extend(exact.residual);
            all.units.extend(units);
        }
        all
    }

    fn profile(&self, results: &[f64], others: &[f64], residual: impl Fn(usize) -> f64) -> Profile {
        let is_same = |flat: usize| {
            results[flat].to_bits() == others[flat].to_bits() || results[flat].is_nan() && others[flat].is_nan()
        };
        let error = |flat: usize| match is_same(flat) && !results[flat].is_finite() {
            true => 0.0,
            false => ((results[flat] - others[flat] - residual(flat)).abs() / self.units[flat]).min(WORST),
        };
        let (mut errors, count): (Vec<f64>, _) = ((0..results.len()).map(error).collect(), results.len() as f64);
        let rms = (errors.iter().map(|error| error * error).sum::<f64>() / count).sqrt().min(WORST);
        let [median, p99, max] = [0.5, 0.99, 1.0]
            .map(|share| *errors.select_nth_unstable_by((share * count).ceil() as usize - 1, f64::total_cmp).1);
        Profile {
            identical: (0..results.len()).filter(|&flat| is_same(flat)).count() as f64 / count,
            median,
            p99,
            max,
            rms,
        }
    }

    pub fn between(&self, results: &[f64], others: &[f64]) -> Profile {
        self.profile(results, others, |_| 0.0)
    }

    /// A result is identical if it is correctly rounded.
    pub fn error(&self, results: &[f64]) -> Profile {
        self.profile(results, &self.exact.rounded, |flat| self.exact.residual[flat])
    }
}

/// Two recipes' errors on the same seeded data.
#[allow(missing_docs)]
pub struct Accuracy {
    pub shape: Shape,
    pub errors: [Profile; 2],
}

impl Accuracy {
    /// At the first one's K, or 1,024, with enough outputs to be steady.
    pub fn of(recipes: [&Recipe; 2], threads: usize) -> Result<Accuracy> {
        let (inputs, output) = recipes[0].formats();
        let k = recipes[0].shape.map_or(
            recipes[0].patches[0].k.clone().find(|&k| k >= 1024).unwrap_or(*recipes[0].patches[0].k.end()),
            |own| own.k,
        );
        let side = ((1 << 24) / k).isqrt().clamp(2, 64);
        let shape = Shape { m: side, n: side, k };
        let [a, b] = Data::Drawn(Distribution::Uniform, 0).values(shape, inputs);
        let mut results = [vec![0.0; side * side], vec![0.0; side * side]];
        recipes
            .iter()
            .zip(&mut results)
            .try_for_each(|(recipe, c)| recipe.multiply(shape, [&a, &b], c, None, threads, &|| Ok(())))?;
        let yardstick = Yardstick::new(shape, [inputs, output], [a, b], threads, Level::chosen()?)?;
        Ok(Accuracy { shape, errors: results.map(|results| yardstick.error(&results)) })
    }
}

//! Holding a recipe against a kernel, on fresh random, cancelling and special values.

use crate::recipe::Recipe;
use crate::recipe::arithmetic::Arithmetic;
use crate::rig::Rig;
use lastbit_float::{Format, Random, Type, pow2};
use lastbit_targets::{KernelSubject, Shape, fenv};

/// Trials go on until each sampled class has given about this many results.
const RESULTS: usize = 400;
/// A check of a whole recipe looks at every output, up to this many terms in all.
const MAX_TERMS_CHECKED: usize = 1 << 23;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Data {
    Random,
    /// Each row's second half nearly undoes its first.
    Cancelling,
    /// Magnitudes over twenty binades.
    Scattered,
    /// Every product is -0.
    NegativeZero,
    /// Products and sums around the least normal number.
    Subnormal,
    /// Partial sums that may overflow.
    Huge,
}

const DATA: [(Data, &str); 6] = [
    (Data::Random, "random"),
    (Data::Cancelling, "cancelling"),
    (Data::Scattered, "widely scattered"),
    (Data::NegativeZero, "negative zero"),
    (Data::Subnormal, "subnormal"),
    (Data::Huge, "nearly overflowing"),
];

/// An output whose bits are not the recipe's.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Difference {
    pub output: (usize, usize),
    pub data: &'static str,
    pub format: Format,
    /// The kernel's bits, and the recipe's.
    pub bits: [u64; 2],
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let ([kernel, recipe], (row, column)) =
            (self.bits.map(|bits| Type::Float(self.format).describe(bits)), self.output);
        write!(f, "on {} data, C[{row}, {column}] is {kernel}, and the recipe gives {recipe}", self.data)
    }
}

/// One output's terms, and what the kernel made of them.
struct Trial {
    output: (usize, usize),
    class: usize,
    data: &'static str,
    a: Vec<f64>,
    b: Vec<f64>,
    got: f64,
}

pub(super) struct Trials(Vec<Trial>);

fn line(data: Data, is_a: bool, rig: &Rig, random: &mut Random) -> Vec<f64> {
    let (k, (inputs, output)) = (rig.shape.k, (rig.a.format, rig.c.format));
    let range = if inputs.max_exponent() < output.max_exponent() { inputs } else { output };
    let mut values: Vec<f64> = (0..k).map(|_| 2.0 * random.unit() - 1.0).collect();
    for term in 0..k {
        values[term] = match data {
            Data::Cancelling if term >= k.div_ceil(2) && is_a => -values[k - 1 - term] * (1.0 + values[term] / 1024.0),
            Data::Cancelling if term >= k.div_ceil(2) => values[k - 1 - term],
            Data::Scattered if is_a => values[term] * pow2(random.below(20) as i32 - 14),
            Data::NegativeZero => {
                if is_a {
                    -0.0
                } else {
                    values[term].abs()
                }
            }
            Data::Subnormal if is_a => values[term] * range.min_normal() * 4.0,
            Data::Huge if is_a => values[term] * range.max_finite() / (k as f64).sqrt(),
            _ => values[term],
        };
    }
    values
}

impl Trials {
    /// `samples` are outputs, each with its class. Only their rows and columns are given fresh data.
    pub fn run(rig: &mut Rig, samples: &[((usize, usize), usize)], random: &mut Random) -> Result<Trials, String> {
        let smallest = samples.chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).min().unwrap_or(1);
        let affordable = ((1 << 33) / (rig.shape.m * rig.shape.n).saturating_mul(rig.shape.k))
            .min((1 << 24) / (samples.len() * rig.shape.k));
        let distinct = |pick: fn(&(usize, usize)) -> usize| {
            samples.iter().map(|(output, _)| pick(output)).collect::<std::collections::BTreeSet<usize>>()
        };
        let (rows, columns, mut trials) = (distinct(|output| output.0), distinct(|output| output.1), Vec::new());
        for &(data, name) in DATA.iter().cycle().take((RESULTS / smallest).min(affordable).max(DATA.len())) {
            for &row in &rows {
                line(data, true, rig, random)
                    .into_iter()
                    .enumerate()
                    .for_each(|(term, value)| rig.a.set(row, term, value));
            }
            for &column in &columns {
                let values = line(data, false, rig, random);
                rig.b
                    .iter_mut()
                    .for_each(|b| values.iter().enumerate().for_each(|(term, &value)| b.set(term, column, value)));
            }
            rig.run(0.0)?;
            trials.extend(samples.iter().map(|&(output @ (row, column), class)| {
                let (a, b) = (0..rig.shape.k).map(|term| (rig.a.get(row, term), rig.b_value(term, column))).unzip();
                Trial { output, class, data: name, a, b, got: rig.c.get(row, column) }
            }));
        }
        Ok(Trials(trials))
    }

    pub fn results(&self) -> u64 {
        self.0.len() as u64
    }

    /// The first result, of one class or of any, that `replay` does not give.
    pub fn first_difference(
        &self,
        class: Option<usize>,
        arithmetic: &Arithmetic,
        replay: impl Fn((usize, usize), &[f64], &[f64], &mut Vec<f64>) -> f64,
    ) -> Option<Difference> {
        let (format, mut scratch) = (arithmetic.output, Vec::new());
        self.0.iter().filter(|trial| class.is_none_or(|class| class == trial.class)).find_map(|trial| {
            let [a, b] = [&trial.a, &trial.b]
                .map(|values| values.iter().map(|&value| arithmetic.input(value)).collect::<Vec<f64>>());
            let bits = [trial.got, replay(trial.output, &a, &b, &mut scratch)]
                .map(|value| format.encode(value, Default::default()).unwrap_or_default());
            (!format.same(bits[0], bits[1])).then_some(Difference {
                output: trial.output,
                data: trial.data,
                format,
                bits,
            })
        })
    }
}

/// Checks that a kernel follows a recipe. Gives how many results were compared, and the first that differs.
pub fn follows(
    recipe: &Recipe,
    subject: &mut KernelSubject,
    shape: Shape,
    seed: u64,
    watch: &dyn Fn(bool) -> Result<(), String>,
) -> Result<(u64, Option<Difference>), String> {
    let (inputs, output) = recipe.formats();
    if (subject.input, subject.output) != (inputs, output) {
        return Err(format!(
            "the recipe is from {inputs} to {output}, but the kernel is from {} to {}; check --format",
            subject.input, subject.output
        ));
    }
    fenv::standard(|| {
        let (rig, random) = (&mut Rig::new(subject, shape, watch)?, &mut Random::new(seed, 1));
        let (total, most) = (shape.m * shape.n, (MAX_TERMS_CHECKED / DATA.len() / shape.k).max(8));
        let mut outputs: Vec<(usize, usize)> = if total <= most { rig.outputs().collect() } else { Vec::new() };
        if outputs.is_empty() {
            // Every patch has its say, however small.
            for patch in recipe.patches.iter().cycle().take(most.max(recipe.patches.len())) {
                let mut any = |indexes: &Option<Vec<usize>>, count: usize| {
                    indexes.as_ref().map_or(random.below(count as u64) as usize, |indexes| {
                        indexes[random.below(indexes.len() as u64) as usize]
                    })
                };
                outputs.push((any(&patch.rows, shape.m), any(&patch.columns, shape.n)));
            }
            outputs.extend([(0, 0), (shape.m - 1, shape.n - 1)]);
            outputs.sort_unstable();
        }
        let trials = Trials::run(rig, &outputs.into_iter().map(|output| (output, 0)).collect::<Vec<_>>(), random)?;
        Ok((
            trials.results(),
            trials.first_difference(None, &recipe.arithmetic, |output, a, b, scratch| {
                recipe.output(output, 0.0, a, b, scratch)
            }),
        ))
    })
}

//! *Landmarks* are the numbers that programmers write: round ones, the limits of types, and those in the target's code.
//!
//! A branch on a landmark may be wrong only at that input or its neighbours, which random sampling would not find.

use super::sampler::Sampler;
use crate::inputs::axis::Axis;
use crate::job::Job;
use lastbit_float::{Args, Format, Random, Type, pow2};
use lastbit_targets::constants;
use std::collections::HashSet;
use std::f64::consts::{E, FRAC_1_SQRT_2, FRAC_PI_4, LN_2, LN_10, LOG2_E, PI, SQRT_2, TAU};

/// How many of the target's constants are tried.
const MAX_CONSTANTS: usize = 1024;
/// How many of the target's constants are tried in every pair, for a function of several arguments.
const PAIRED_CONSTANTS: usize = 24;
/// How many of the constants are also added to, multiplied by and divided by each other.
const COMBINED_CONSTANTS: usize = 8;
/// Each of the likeliest landmarks is tried with this many ordinary values of the other arguments.
const PARTNERS: usize = 4;
/// How many constructed ties are tried with the landmarks.
const TIES: usize = 4096;
/// How many values `add_related` draws for each pair of arguments.
const RELATED: usize = 256;

/// The round numbers that are tried in every pair.
const COMMONEST: [f64; 28] = [
    1.0,
    2.0,
    3.0,
    4.0,
    5.0,
    6.0,
    7.0,
    8.0,
    9.0,
    10.0,
    16.0,
    32.0,
    64.0,
    100.0,
    256.0,
    0.5,
    0.25,
    0.75,
    0.125,
    1.5,
    2.5,
    0.1,
    1.0 / 3.0,
    E,
    pow2(24),
    pow2(31),
    pow2(32),
    pow2(63),
];

/// The longer list of round numbers, each of which is tried alone, likeliest first.
fn round_numbers(kind: Type) -> Vec<f64> {
    let multiples = |count: u32, denominator: u32| (1..=count).map(move |k| f64::from(k) / f64::from(denominator));
    // The limits of integer types, of the integers that floats hold exactly, and of floats' exponents.
    let limits = [7, 8, 10, 11, 15, 16, 22, 23, 24, 30, 31, 32, 51, 52, 53, 62, 63, 64].map(pow2);
    let mut all: Vec<f64> =
        limits.iter().flat_map(|limit| [0.0, -1.0, 1.0, -0.5, 0.5, -2.0].map(|step| limit + step)).collect();
    all.extend(multiples(300, 1).chain([360.0, 1021.0, 1022.0, 1074.0, 1075.0, 1076.0]));
    let Some(format) = kind.format() else { return all.into_iter().chain(multiples(2200, 1)).collect() };
    all.extend(multiples(64, 8).chain(multiples(128, 2)).chain(multiples(128, 64)));
    all.extend([FRAC_PI_4, 3.0 * FRAC_PI_4, 1.5 * PI, TAU, LN_2, LN_2 / 2.0, LN_10, LOG2_E, SQRT_2, FRAC_1_SQRT_2]);
    // Where the usual argument reductions round one way or the other.
    all.extend(multiples(300, 2).map(|k| k * LN_2).chain(multiples(64, 4).map(|k| k * PI)));
    let narrower = [Format::F16, Format::BF16, Format::F32];
    all.extend(narrower.iter().flat_map(|narrow| [narrow.max_finite(), narrow.min_normal(), narrow.min_positive()]));
    let powers_of_ten = (-45..=38).flat_map(|exponent| [1, 2, 5].map(|digit| format!("{digit}e{exponent}")));
    let decimals: Vec<f64> =
        multiples(100, 10).chain(multiples(100, 100)).chain(powers_of_ten.flat_map(|text| text.parse())).collect();
    all.extend(&decimals);
    let least = format.min_exponent() - format.fraction_bits() as i32;
    let mut exponents: Vec<i32> = (least..=format.max_exponent()).collect();
    exponents.sort_by_key(|exponent| exponent.abs());
    all.extend(exponents.into_iter().map(pow2));
    all.extend(multiples(1100, 1));
    // Code for doubles often has `0.1f` in it.
    all.extend(decimals.iter().map(|&decimal| f64::from(decimal as f32)));
    all
}

/// The bits of each magnitude with both signs, and of its neighbours up to `reach` steps away, where the axis has them.
fn with_neighbours(axis: &Axis, magnitudes: &[f64], reach: i64) -> Vec<u64> {
    let steps = || (0..=reach).flat_map(|step| [step, -step]).skip(1);
    let around = |&magnitude: &f64| -> Vec<u64> {
        match axis.kind {
            Type::Int => steps()
                .flat_map(|step| [1, -1].map(|sign| i32::try_from((magnitude.min(1e10) as i64 + step) * sign)))
                .flat_map(|whole| whole.map(|whole| u64::from(whole as u32)))
                .collect(),
            Type::Float(format) => {
                let code = format.encode(magnitude, Default::default()).map(|bits| format.code(bits));
                let codes = steps().filter_map(|step| code?.checked_add_signed(step));
                codes.flat_map(|code| [code, code ^ format.sign_code()]).map(|code| format.bits(code)).collect()
            }
        }
    };
    magnitudes.iter().flat_map(around).filter(|&bits| axis.contains(bits)).collect()
}

/// Drops repeats, and keeps the order.
fn distinct<T: Copy + Eq + std::hash::Hash>(all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    let mut seen = HashSet::new();
    all.into_iter().filter(move |&item| seen.insert(item))
}

/// The magnitudes in the target's code, in its formula and in its rule, likeliest first.
pub(crate) fn target_constants(job: &Job) -> Vec<f64> {
    let limit = job.rule.limit.as_ref().map(ToString::to_string).unwrap_or_default();
    let found = job.subject.target.constants(job.inputs.main_axis().format).into_iter();
    let written = [job.subject.function.name(), &limit].into_iter().flat_map(constants::in_formula);
    distinct(found.chain(written).map(|value| value.abs().to_bits())).map(f64::from_bits).take(MAX_CONSTANTS).collect()
}

/// One argument's landmarks, as bits.
struct AxisLandmarks {
    /// The special values, the commonest round numbers and the first constants. These are tried in every pair.
    paired: Vec<u64>,
    /// The round numbers and constants of `paired`, with their neighbours.
    likeliest: Vec<u64>,
    /// All the others, likeliest first.
    rest: Vec<u64>,
}

impl AxisLandmarks {
    fn new(axis: &Axis, specials: &[u64], constants: &[f64]) -> AxisLandmarks {
        let is_in_range = |value: &f64| !with_neighbours(axis, &[*value], 1).is_empty();
        let constants: Vec<f64> = constants.iter().copied().filter(is_in_range).collect();
        let uncommon = constants.iter().copied().filter(|value| !COMMONEST.contains(value));
        let first: Vec<f64> = uncommon.take(PAIRED_CONSTANTS).chain(COMMONEST).collect();
        // A threshold is often on a product or a sum, as in `x * LOG2E > 127.5`.
        let few = &constants[..constants.len().min(COMBINED_CONSTANTS)];
        let combine = |a: f64, b: f64| [a / b, a * b, a + b, (a - b).abs(), a.sqrt(), 1.0 / a];
        let combined: Vec<f64> = few.iter().flat_map(|&a| few.iter().flat_map(move |&b| combine(a, b))).collect();
        let (near, far) = constants.split_at(constants.len().min(128));
        let rest = [
            with_neighbours(axis, near, 2),
            axis.ends().collect(),
            with_neighbours(axis, &combined, 1),
            with_neighbours(axis, &round_numbers(axis.kind), 1),
            with_neighbours(axis, far, 1),
        ];
        let likeliest: Vec<u64> = distinct(with_neighbours(axis, &first, 1)).collect();
        AxisLandmarks {
            paired: distinct(with_neighbours(axis, &first, 0).into_iter().chain(specials.iter().copied())).collect(),
            rest: distinct(likeliest.iter().copied().chain(rest.concat())).skip(likeliest.len()).collect(),
            likeliest,
        }
    }
}

/// The landmarks of each argument.
pub(crate) struct Landmarks {
    axes: Vec<AxisLandmarks>,
}

impl Landmarks {
    pub fn new(job: &Job, sampler: &Sampler, constants: &[f64]) -> Landmarks {
        let each = job.inputs.axes.iter().zip(&sampler.specials);
        Landmarks { axes: each.map(|(axis, specials)| AxisLandmarks::new(axis, specials, constants)).collect() }
    }

    /// One argument's special values, commonest round numbers and first constants.
    pub fn paired(&self, place: usize) -> &[u64] {
        &self.axes[place].paired
    }

    /// A landmark of one argument, or another whole number, at random.
    pub fn draw(&self, place: usize, axis: &Axis, random: &mut Random) -> u64 {
        let whole = (random.below(2048) as f64 - 1023.0) * pow2(-(random.below(3) as i32));
        if let Some(bits) = axis.encode(whole.round()).filter(|_| random.below(3) == 0) {
            return bits;
        }
        let AxisLandmarks { paired, likeliest, rest } = &self.axes[place];
        let tier = match random.below(3) {
            0 => paired,
            1 => likeliest,
            _ => rest,
        };
        let tier = if tier.is_empty() { paired } else { tier };
        tier[random.below(tier.len() as u64) as usize]
    }

    /// The first `count` inputs to try, likeliest first: landmarks alone, ties, related arguments, and pairs.
    pub fn inputs(&self, job: &Job, sampler: &Sampler, count: usize) -> Vec<Args> {
        let places = 0..self.axes.len();
        let random = Random::new(job.seed, u64::MAX);
        let pairs: Vec<[usize; 2]> = places.clone().flat_map(|b| (0..b).map(move |a| [a, b])).collect();
        let mut list = InputList { job, sampler, random, inputs: Vec::new(), seen: HashSet::new(), count };
        for place in (0..if pairs.is_empty() { 1 } else { PARTNERS }).flat_map(|_| places.clone()) {
            let AxisLandmarks { paired, likeliest, .. } = &self.axes[place];
            paired.iter().chain(likeliest).for_each(|&bits| list.add(&[(place, bits)]));
        }
        if pairs.is_empty() {
            list.add_rest(&self.axes);
        }
        for _ in 0..TIES {
            sampler.tie(job, &mut list.random).into_iter().for_each(|args| list.push(args));
        }
        pairs.iter().for_each(|&pair| list.add_related(pair));
        // Pairs of landmarks come first, and then pairs in which one side or both may be a landmark's neighbour.
        let values = |place: usize, with_neighbours: bool| {
            if with_neighbours { &self.axes[place].likeliest } else { &self.axes[place].paired }
        };
        for (widens_a, widens_b) in [(false, false), (true, false), (false, true), (true, true)] {
            for &[a, b] in &pairs {
                let (first, second) = (values(a, widens_a), values(b, widens_b));
                first.iter().for_each(|&x| second.iter().for_each(|&y| list.add(&[(a, x), (b, y)])));
            }
            let is_last = widens_a && widens_b;
            if !is_last && !pairs.is_empty() {
                list.add_rest(&self.axes);
            }
        }
        list.inputs
    }
}

/// Up to `count` different inputs within the job's ranges.
struct InputList<'a> {
    job: &'a Job<'a>,
    sampler: &'a Sampler<'a>,
    random: Random,
    inputs: Vec<Args>,
    seen: HashSet<Args>,
    count: usize,
}

impl InputList<'_> {
    fn push(&mut self, args: Args) {
        if self.inputs.len() < self.count && self.job.inputs.contains(&args) && self.seen.insert(args) {
            self.inputs.push(args);
        }
    }

    /// Adds an input with these bits for the arguments in these places. Any other arguments are moderate, at random.
    fn add(&mut self, given: &[(usize, u64)]) {
        if self.inputs.len() < self.count {
            let is_whole = given.len() == self.job.inputs.axes.len();
            let mut args = if is_whole { Args::default() } else { self.sampler.moderate(&mut self.random) };
            given.iter().for_each(|&(place, bits)| args[place] = bits);
            self.push(args);
        }
    }

    /// The less likely landmarks, each alone, with the arguments taking turns.
    fn add_rest(&mut self, axes: &[AxisLandmarks]) {
        for index in 0..axes.iter().map(|values| values.rest.len()).max().unwrap_or(0) {
            for (place, values) in axes.iter().enumerate() {
                values.rest.get(index).into_iter().for_each(|&bits| self.add(&[(place, bits)]));
            }
        }
    }

    /// Two arguments that are equal, opposite, a factor of two apart, or reciprocals.
    fn add_related(&mut self, [a, b]: [usize; 2]) {
        let axes = &self.job.inputs.axes;
        for draw in 0..RELATED {
            let random = &mut self.random;
            let bits = if draw % 2 == 0 { self.sampler.draw(random)[a] } else { self.sampler.moderate(random)[a] };
            let x = axes[a].kind.value(bits);
            for other in [x, -x, 2.0 * x, x / 2.0, 1.0 / x].into_iter().filter_map(|y| axes[b].encode(y)) {
                self.add(&[(a, bits), (b, other)]);
            }
        }
    }
}

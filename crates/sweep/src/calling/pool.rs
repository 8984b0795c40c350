//! The inputs that ragged calls are made of.

use crate::inputs::axis::{Axis, Span};
use crate::inputs::set::{FloatAxis, Inputs};
use crate::job::Job;
use crate::search::landmarks::Landmarks;
use crate::search::sampler::Sampler;
use lastbit_float::{Args, Random, Type, pow2};

/// How many landmarks are in the pool.
const POOLED_LANDMARKS: usize = 4096;
/// How many more landmarks are tried with the sample.
const SAMPLED_LANDMARKS: usize = 44 << 10;
/// How many inputs each palette has, apart from the last.
const PALETTE_LEN: usize = 61;
/// Most functions take their fast path at one of these.
const ORDINARY: [f64; 2] = [0.3, 2.7];

/// Inputs whose every result MPFR judges. The lists of `u32` are indices into `inputs`.
pub(super) struct Pool {
    pub inputs: Vec<Args>,
    /// One input of each class: zero, subnormal, tiny, huge, NaN and so on, with each sign and in each argument.
    pub classes: Vec<u32>,
    /// The two entries of `classes` whose arguments are all near an `ORDINARY` value.
    pub ordinary: Vec<u32>,
    /// Sets to fill a call from: one near each ordinary input, one of moderate sizes, and the whole pool.
    pub palettes: Vec<Vec<u32>>,
    /// The less likely landmarks, which are not in `inputs`.
    pub further_landmarks: Vec<Args>,
}

/// A value of each class that the axis holds, and a few more that are evenly spaced, in case its range is narrow.
fn classes(axis: &Axis) -> Vec<u64> {
    let mut sizes = vec![0.0, 1.0, 37.7, 200.3, 1e5 + 0.3, 1e10];
    if let Some(format) = axis.kind.format() {
        let (least, most, whole) = (format.min_normal(), format.max_finite(), pow2(format.precision()));
        sizes.extend([1.5, 1000.3, least / 3.0, least, least.sqrt(), 0.7 / whole, whole, most.sqrt() * 3.0, most]);
        sizes.extend([f64::INFINITY, f64::NAN]);
    }
    let named = sizes.into_iter().chain(ORDINARY).flat_map(|size| [size, -size]).filter_map(|size| axis.encode(size));
    let mut all: Vec<u64> = named.chain((0..=4).map(|part| axis.bits(((axis.len() - 1) * part / 4) as u64))).collect();
    all.sort_unstable();
    all.dedup();
    all
}

impl Pool {
    pub fn new(job: &Job, sampler: &Sampler, landmarks: &Landmarks, random: &mut Random) -> Pool {
        let axes = &job.inputs.axes;
        let mut inputs: Vec<Args> = Vec::new();
        // An input whose arguments are all near `value`, as far as the ranges allow.
        let near = |value: f64, random: &mut Random| {
            let mut args = sampler.moderate(random);
            for (place, axis) in axes.iter().enumerate() {
                args[place] = axis
                    .encode(if axis.kind == Type::Int { 3.0 } else { value * (1.0 + place as f64 / 16.0) })
                    .unwrap_or(args[place]);
            }
            args
        };
        let ordinary = ORDINARY.map(|value| near(value, random));
        inputs.extend(ordinary);
        for (place, axis) in axes.iter().enumerate() {
            for bits in classes(axis) {
                // Each class is tried in this argument alone, and in all the arguments together.
                let (mut alone, mut together) = (ordinary[0], ordinary[0]);
                alone[place] = bits;
                for (other, other_axis) in axes.iter().enumerate() {
                    together[other] =
                        if other_axis.kind == axis.kind && other_axis.contains(bits) { bits } else { alone[other] };
                }
                for args in [alone, together] {
                    inputs.extend((!inputs.contains(&args)).then_some(args));
                }
            }
        }
        let classes = (0..inputs.len() as u32).collect();
        let mut palettes = Vec::new();
        for around in ORDINARY.map(Some).into_iter().chain([None]) {
            palettes.push((inputs.len() as u32..).take(PALETTE_LEN).collect());
            inputs.extend((0..PALETTE_LEN).map(|_| match around {
                Some(value) => near(value * (1.0 + random.unit()), random),
                None => sampler.moderate(random),
            }));
        }
        let mut further_landmarks = landmarks.inputs(job, sampler, POOLED_LANDMARKS + SAMPLED_LANDMARKS);
        inputs.extend(further_landmarks.drain(..further_landmarks.len().min(POOLED_LANDMARKS)));
        palettes.push((0..inputs.len() as u32).collect());
        Pool { inputs, classes, ordinary: vec![0, 1], palettes, further_landmarks }
    }
}

/// Up to `len` of the sweep's inputs in order, from number `first`.
pub(super) fn consecutive(inputs: &Inputs, first: usize, len: usize) -> Vec<Args> {
    let input = |mut index: u64| {
        let mut args = Args::default();
        for (arg, axis) in args.iter_mut().zip(&inputs.axes) {
            *arg = axis.bits(index % axis.len() as u64);
            index /= axis.len() as u64;
        }
        args
    };
    (first..(first + len).min(inputs.count() as usize)).map(|index| input(index as u64)).collect()
}

/// The `len` inputs of batch number `batch` of a sample of `batches`. They ascend along the main argument, so that
/// neighbours are alike.
///
/// The even batches divide that argument's whole range among them. Each odd one lies around an input of moderate size.
pub(super) fn spread(
    inputs: &Inputs,
    sampler: &Sampler,
    batch: usize,
    batches: usize,
    len: usize,
    random: &mut Random,
) -> Vec<Args> {
    let FloatAxis { index: place, format } = inputs.main_axis();
    let axis = &inputs.axes[place];
    let args = if batch.is_multiple_of(4) { sampler.draw(random) } else { sampler.moderate(random) };
    let code = format.code(args[place]);
    let Span { first: from, last: to } = axis.contiguous_with(code);
    let reach = 1 << format.fraction_bits();
    // For an even batch `first` is an index among the axis's values, and for an odd one it is a code.
    let (first, count) = match batch % 2 {
        0 => (axis.len() * batch as u128 / batches as u128, axis.len().div_ceil(batches.div_ceil(2) as u128)),
        _ => {
            let first = code.saturating_sub(reach).max(from);
            (first.into(), u128::from(code.saturating_add(reach).min(to) - first) + 1)
        }
    };
    let at = |slot: usize| {
        let index = first + (count * slot as u128 + u128::from(random.below(count as u64))) / len as u128;
        let bits = if batch.is_multiple_of(2) {
            axis.bits(index.min(axis.len() - 1) as u64)
        } else {
            format.bits(index as u64)
        };
        std::array::from_fn(|argument| if argument == place { bits } else { args[argument] })
    };
    (0..len).map(at).collect()
}

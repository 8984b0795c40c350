//! Converting whole matrices from their stored format to the type that sums are held in, and back.

use super::lanes::{Float, Rounder};
use super::scratch::Scratch;
use crate::reduction::recipe::arithmetic::Arithmetic;
use lastbit_array::nearest_bits;
use lastbit_float::simd::Level;
use lastbit_float::{Format, vectorised};

#[inline(always)]
fn map<A: bytemuck::Pod, B>(from: &[A], to: &mut [B], each: impl Fn(A) -> B) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = each(from));
}

/// Reads values that are stored in `format`, passing each through `each`.
#[inline(always)]
fn widen<T: Float>(format: Format, bytes: &[u8], values: &mut [T], each: impl Fn(f64) -> f64) {
    match format.bytes() {
        8 => map(bytemuck::cast_slice::<u8, f64>(bytes), values, |value| T::nearest(each(value))),
        4 if format == Format::F32 => {
            map(bytemuck::cast_slice::<u8, f32>(bytes), values, |value| T::nearest(each(value.into())))
        }
        4 => map(bytemuck::cast_slice::<u8, u32>(bytes), values, |bits| T::nearest(each(format.value(bits.into())))),
        2 => {
            let widened = format.widener();
            map(bytemuck::cast_slice::<u8, u16>(bytes), values, |bits| T::nearest(each(widened(bits.into()).into())))
        }
        _ => map(bytes, values, |bits| T::nearest(each(format.value(bits.into())))),
    }
}

/// Whether the inputs can be multiplied just as they are stored.
pub(super) fn is_read_as_stored<T: Float>(arithmetic: &Arithmetic) -> bool {
    arithmetic.inputs == T::FORMAT && arithmetic.narrowing.is_none() && !arithmetic.flush
}

/// An input that is still in the kernel's format.
#[derive(Clone, Copy)]
pub(super) struct UnconvertedInput<'a> {
    pub bytes: &'a [u8],
    pub arithmetic: &'a Arithmetic,
    pub level: Level,
}

impl<'a> UnconvertedInput<'a> {
    /// Reads the values from index `first` on, with the recipe's flushing and narrowing applied.
    pub fn read<T: Float>(self, first: usize, values: &mut [T]) {
        let UnconvertedInput { arithmetic, level, .. } = self;
        let format = arithmetic.inputs;
        let bytes = &self.bytes[first * format.bytes()..][..values.len() * format.bytes()];
        match (arithmetic.narrowing.map(|narrowing| Rounder::new(narrowing, false)), arithmetic.flush) {
            (None, false) => vectorised!(level, widen(format, bytes, values, |value| value)),
            (Some(Some(rounder)), false) => {
                vectorised!(level, widen(format, bytes, values, |value| rounder.round(value)))
            }
            _ => widen(format, bytes, values, |value| arithmetic.input(value)),
        }
    }

    /// The first `len` values. They are converted into `scratch`, unless they can be read in place.
    pub fn all<T: Float>(self, len: usize, scratch: &'a mut Scratch) -> &'a [T] {
        if is_read_as_stored::<T>(self.arithmetic) {
            return bytemuck::cast_slice(&self.bytes[..len * size_of::<T>()]);
        }
        self.read::<T>(0, scratch.take(len));
        scratch.take(len)
    }
}

/// Whether sums can be written straight to the output.
pub(super) fn is_stored_as_summed<T: Float>(arithmetic: &Arithmetic) -> bool {
    arithmetic.output == T::FORMAT && arithmetic.result.format == T::FORMAT && !arithmetic.flush
}

/// Finishes each sum, and stores it in the output's format.
pub(super) fn outputs<T: Float>(level: Level, arithmetic: Arithmetic, sums: &[T], bytes: &mut [u8]) {
    let format = arithmetic.output;
    let size = format.bytes();
    let bytes = &mut bytes[..sums.len() * size];
    match Rounder::new(arithmetic.result, false).filter(|_| !arithmetic.flush) {
        Some(rounder) if format == Format::F32 => {
            vectorised!(level, map(sums, bytemuck::cast_slice_mut(bytes), |sum| rounder.round(sum.into()) as f32))
        }
        Some(rounder) if format == Format::BF16 => vectorised!(
            level,
            map(sums, bytemuck::cast_slice_mut(bytes), |sum| ((rounder.round(sum.into()) as f32).to_bits() >> 16)
                as u16)
        ),
        _ => {
            let finished = sums.iter().map(|&sum| nearest_bits(format, arithmetic.finish(sum.into())).to_le_bytes());
            bytes.chunks_mut(size).zip(finished).for_each(|(bytes, word)| bytes.copy_from_slice(&word[..size]));
        }
    }
}

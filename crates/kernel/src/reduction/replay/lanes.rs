//! Vectors that add as a recipe says: the CPU's own, and ones that round in software.

use crate::reduction::recipe::arithmetic::Conversion;
use lastbit_float::simd::{Level, larger, pick, smaller};
use lastbit_float::{Format, Rounding, odd_sum, pow2, vectorised};
use std::ops::{Add, Mul};

/// A type that sums are held in.
pub(crate) trait Float:
    bytemuck::Pod + Send + Sync + Add<Output = Self> + Mul<Output = Self> + Into<f64>
{
    const FORMAT: Format;
    type Avx512: Lanes<T = Self>;
    type Avx2: Lanes<T = Self>;
    fn nearest(value: f64) -> Self;
    /// `self * factor + sum`, rounded once.
    fn fused(self, factor: Self, sum: Self) -> Self;
}

/// Rounds an f64 to a format that has infinities, to nearest or toward zero, without branches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rounder {
    /// The power of two that starts the lowest normal binade. Subnormals have the same spacing.
    lowest_binade: f64,
    highest_binade: f64,
    /// One ulp of 1 in the format. Zero for f64, which needs no rounding.
    spacing: f64,
    largest: f64,
    flushed_below: f64,
    truncates: bool,
}

impl Rounder {
    /// None for a conversion that it cannot do.
    pub fn new(Conversion { format, rounding }: Conversion, flush: bool) -> Option<Rounder> {
        (format.has_infinity() && matches!(rounding, Rounding::Nearest | Rounding::Zero)).then(|| Rounder {
            lowest_binade: format.min_normal(),
            highest_binade: pow2(format.max_exponent()),
            spacing: if format == Format::F64 { 0.0 } else { pow2(1 - format.precision()) },
            largest: format.max_finite(),
            flushed_below: if flush { format.min_normal() } else { 0.0 },
            truncates: rounding == Rounding::Zero,
        })
    }

    #[inline(always)]
    pub fn round(self, value: f64) -> f64 {
        let size = value.abs();
        let binade =
            smaller(larger(f64::from_bits(size.to_bits() & 0x7ff << 52), self.lowest_binade), self.highest_binade);
        let spacing = binade * self.spacing;
        // The f64 values near `magic` are `spacing` apart, so adding it and taking it away rounds to nearest even.
        let magic = spacing * pow2(52);
        let near = (size + magic) - magic;
        let near = pick(self.truncates & (near > size), near - spacing, near);
        let beyond = pick(self.truncates & (size < f64::INFINITY), self.largest, f64::INFINITY);
        pick(near > self.largest, beyond, pick(near < self.flushed_below, 0.0, near)).copysign(value)
    }
}

/// How to round an addition, and a product that is not fused. Only [`Emulated`] needs this.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Roundings {
    pub sum: Rounder,
    /// The second rounding, if the sum has two.
    pub second: Option<Rounder>,
    pub product: Rounder,
}

/// A SIMD vector. Its methods may be called only within [`Lanes::enabled`], at a level that supports this vector.
pub(crate) trait Lanes: Copy {
    type T: Float;
    const WIDTH: usize;
    /// The rows of a tile that is two vectors wide and fits the registers.
    const ROWS: usize;

    /// Runs `body` with the instructions of this vector enabled.
    fn enabled(level: Level, body: impl FnOnce());
    fn splat(value: Self::T) -> Self;
    /// `self + a * b`.
    fn step<const FUSED: bool>(self, a: Self, b: Self, roundings: &Roundings) -> Self;
    fn add(self, other: Self, roundings: &Roundings) -> Self;

    #[inline(always)]
    fn load(values: &[Self::T]) -> Self {
        // SAFETY: every implementation is `WIDTH` values of `T` and nothing else.
        unsafe { values[..Self::WIDTH].as_ptr().cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    fn store(self, values: &mut [Self::T]) {
        // SAFETY: as above.
        unsafe { values[..Self::WIDTH].as_mut_ptr().cast::<Self>().write_unaligned(self) }
    }
}

/// A vector for any CPU.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Portable<T>([T; 4]);

impl<T: Float> Lanes for Portable<T> {
    type T = T;
    const WIDTH: usize = 4;
    const ROWS: usize = 6;

    fn enabled(_: Level, body: impl FnOnce()) {
        body()
    }

    #[inline(always)]
    fn splat(value: T) -> Self {
        Portable([value; 4])
    }

    #[inline(always)]
    fn step<const FUSED: bool>(self, a: Self, b: Self, _: &Roundings) -> Self {
        Portable(std::array::from_fn(|at| {
            if FUSED { a.0[at].fused(b.0[at], self.0[at]) } else { self.0[at] + a.0[at] * b.0[at] }
        }))
    }

    #[inline(always)]
    fn add(self, other: Self, _: &Roundings) -> Self {
        Portable(std::array::from_fn(|at| self.0[at] + other.0[at]))
    }
}

/// A vector of f64 that rounds in software, for any mix of formats and for flushing.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Emulated([f64; 16]);

impl Lanes for Emulated {
    type T = f64;
    const WIDTH: usize = 16;
    const ROWS: usize = 2;

    #[inline(always)]
    fn enabled(level: Level, body: impl FnOnce()) {
        vectorised!(level, body())
    }

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Emulated([value; 16])
    }

    #[inline(always)]
    fn step<const FUSED: bool>(mut self, mut a: Self, b: Self, roundings: &Roundings) -> Self {
        if FUSED && roundings.sum.spacing == 0.0 {
            for at in 0..16 {
                self.0[at] = roundings.sum.round(a.0[at].mul_add(b.0[at], self.0[at]));
            }
            return self.round_again(roundings);
        }
        for at in 0..16 {
            a.0[at] = if FUSED { a.0[at] * b.0[at] } else { roundings.product.round(a.0[at] * b.0[at]) };
        }
        self.add(a, roundings)
    }

    #[inline(always)]
    fn add(mut self, other: Self, roundings: &Roundings) -> Self {
        for at in 0..16 {
            let a = self.0[at];
            let b = other.0[at];
            // Rounding to odd in f64 first does not change a later rounding to a narrower format.
            self.0[at] = roundings.sum.round(pick(
                (roundings.sum.spacing != 0.0) & ((a + b).abs() < f64::INFINITY),
                odd_sum(a, b, 0.0),
                a + b,
            ));
        }
        self.round_again(roundings)
    }
}

impl Emulated {
    #[inline(always)]
    fn round_again(mut self, roundings: &Roundings) -> Self {
        if let Some(rounder) = roundings.second {
            for at in 0..16 {
                self.0[at] = rounder.round(self.0[at]);
            }
        }
        self
    }
}

macro_rules! floats {
    ($($type:ty, $format:ident, $avx512:ident, $avx2:ident;)*) => {$(
        impl Float for $type {
            const FORMAT: Format = Format::$format;
            #[cfg(target_arch = "x86_64")]
            type Avx512 = std::arch::x86_64::$avx512;
            #[cfg(target_arch = "x86_64")]
            type Avx2 = std::arch::x86_64::$avx2;
            #[cfg(not(target_arch = "x86_64"))]
            type Avx512 = Portable<$type>;
            #[cfg(not(target_arch = "x86_64"))]
            type Avx2 = Portable<$type>;

            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as $type
            }

            #[inline(always)]
            fn fused(self, factor: Self, sum: Self) -> Self {
                self.mul_add(factor, sum)
            }
        }
    )*};
}

floats! { f32, F32, __m512, __m256; f64, F64, __m512d, __m256d; }

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{Lanes, Level, Roundings};
    use std::arch::x86_64::*;

    macro_rules! vectors {
        ($($vector:ty, $type:ty, $rows:literal, $level:literal, $features:literal: $splat:ident $fma:ident $mul:ident $add:ident;)*) => {$(
            // Each intrinsic is reached only through `enabled`, which checks that the CPU has it.
            #[allow(clippy::undocumented_unsafe_blocks)]
            impl Lanes for $vector {
                type T = $type;
                const WIDTH: usize = size_of::<$vector>() / size_of::<$type>();
                const ROWS: usize = $rows;

                #[inline(always)]
                fn enabled(level: Level, body: impl FnOnce()) {
                    #[target_feature(enable = $features)]
                    fn with(body: impl FnOnce()) {
                        body()
                    }
                    assert_eq!(level.name(), $level);
                    unsafe { with(body) }
                }

                #[inline(always)]
                fn splat(value: $type) -> Self {
                    unsafe { $splat(value) }
                }

                #[inline(always)]
                fn step<const FUSED: bool>(self, a: Self, b: Self, _: &Roundings) -> Self {
                    unsafe { if FUSED { $fma(a, b, self) } else { $add(self, $mul(a, b)) } }
                }

                #[inline(always)]
                fn add(self, other: Self, _: &Roundings) -> Self {
                    unsafe { $add(self, other) }
                }
            }
        )*};
    }

    vectors! {
        __m512, f32, 12, "avx512", "avx512f,avx512vl,fma": _mm512_set1_ps _mm512_fmadd_ps _mm512_mul_ps _mm512_add_ps;
        __m512d, f64, 12, "avx512", "avx512f,avx512vl,fma": _mm512_set1_pd _mm512_fmadd_pd _mm512_mul_pd _mm512_add_pd;
        __m256, f32, 6, "avx2", "avx2,fma": _mm256_set1_ps _mm256_fmadd_ps _mm256_mul_ps _mm256_add_ps;
        __m256d, f64, 6, "avx2", "avx2,fma": _mm256_set1_pd _mm256_fmadd_pd _mm256_mul_pd _mm256_add_pd;
    }
}

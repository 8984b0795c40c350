//! Running one branch-free loop with the widest vectors that this CPU has, chosen at run time.

use crate::names;
use lastbit_error::Result;

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(InstructionSet);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum InstructionSet {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// Whether the level in use can fuse a multiply and an add. It is a constant wherever it is inlined.
#[derive(Clone, Copy)]
pub struct Fused(bool);

impl Fused {
    /// For code outside a vector loop.
    pub const NEVER: Fused = Fused(false);

    /// `a * b + c`, rounded once or twice, whichever is quicker. Error bounds must allow for twice.
    #[inline(always)]
    pub fn mul_add(self, a: f64, b: f64, c: f64) -> f64 {
        if self.0 { a.mul_add(b, c) } else { a * b + c }
    }
}

impl Level {
    /// The levels that this CPU can run, with their names, the widest last.
    pub fn available() -> Vec<(&'static str, Level)> {
        #[allow(unused_mut)]
        let mut levels = vec![("baseline", Level(InstructionSet::Baseline))];
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") {
                levels.push(("avx2", Level(InstructionSet::Avx2)));
                if has!("avx512f") && has!("avx512dq") && has!("avx512bw") && has!("avx512vl") {
                    levels.push(("avx512", Level(InstructionSet::Avx512)));
                }
            }
        }
        levels
    }

    /// The widest level, or the one that the environment variable `LASTBIT_SIMD` names.
    pub fn chosen() -> Result<Level> {
        let levels = Level::available();
        match std::env::var("LASTBIT_SIMD") {
            Ok(name) if !name.is_empty() => names::choose("LASTBIT_SIMD level for this CPU", &name, &levels),
            _ => Ok(levels[levels.len() - 1].1),
        }
    }

    /// A narrower level to use when most of the time goes to other code, if this level would lower the core's clock
    /// and the user did not ask for it.
    ///
    /// Intel's cores before AVX-512 FP16 lower their clock by about a tenth while they do 512-bit arithmetic.
    pub fn cooler(self) -> Option<Level> {
        #[cfg(target_arch = "x86_64")]
        {
            let is_intel = std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Genu";
            let slows =
                self.0 == InstructionSet::Avx512 && is_intel && !std::arch::is_x86_feature_detected!("avx512fp16");
            (slows && std::env::var_os("LASTBIT_SIMD").is_none()).then_some(Level(InstructionSet::Avx2))
        }
        #[cfg(not(target_arch = "x86_64"))]
        None
    }

    /// The name that reports use.
    pub fn name(self) -> &'static str {
        match self.0 {
            InstructionSet::Baseline => "baseline",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => "avx512",
        }
    }

    /// Runs `body` compiled for this level. Only what is inlined into it benefits: use [`vectorised!`](crate::vectorised).
    #[inline(always)]
    pub fn run<R>(self, body: impl FnOnce(Fused) -> R) -> R {
        match self.0 {
            InstructionSet::Baseline => baseline(body),
            // SAFETY: a `Level` is only made after detecting its features.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => unsafe { avx2(body) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => unsafe { avx512(body) },
        }
    }
}

#[inline(never)]
fn baseline<R>(body: impl FnOnce(Fused) -> R) -> R {
    body(Fused(cfg!(target_arch = "aarch64")))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn avx2<R>(body: impl FnOnce(Fused) -> R) -> R {
    body(Fused(true))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")]
fn avx512<R>(body: impl FnOnce(Fused) -> R) -> R {
    body(Fused(true))
}

/// Evaluates an expression with the instructions of a [`Level`].
#[macro_export]
macro_rules! vectorised {
    ($level:expr, |$fused:pat_param| $body:expr) => {
        $level.run(
            #[inline(always)]
            move |$fused| $body,
        )
    };
    ($level:expr, $body:expr) => {
        $crate::vectorised!($level, |_| $body)
    };
}

/// The larger of two numbers, or `b` if either is NaN: one instruction, unlike [`f64::max`].
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The smaller of two numbers, or `b` if either is NaN.
#[inline(always)]
pub fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// `yes` if `condition` holds, else `no`, with no branch to keep a loop from vectorising.
#[inline(always)]
pub fn pick<T>(condition: bool, yes: T, no: T) -> T {
    std::hint::select_unpredictable(condition, yes, no)
}

/// Hints that `len` bytes from `start` will soon be read. Any address will do.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch(start: *const u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..len).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 CPU has it.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(start.wrapping_add(offset).cast()) };
    }
}

/// Hints that the cache line at `address` will be read at once. Any address will do.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch_near(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as for `prefetch`.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast())
    };
}

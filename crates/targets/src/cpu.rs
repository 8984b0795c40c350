//! The instruction sets that a vector function may need.

use std::fmt;

/// An extension of the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    Sse2,
    Sse41,
    Avx,
    Avx2,
    Fma,
    Fma4,
    Avx512,
    Neon,
}

impl Feature {
    /// Whether this CPU has it.
    #[cfg(target_arch = "x86_64")]
    pub fn is_present(self) -> bool {
        use std::arch::is_x86_feature_detected as has;
        match self {
            Feature::Sse2 => true,
            Feature::Sse41 => has!("sse4.1"),
            Feature::Avx => has!("avx"),
            Feature::Avx2 => has!("avx2"),
            Feature::Fma => has!("fma"),
            // The standard library does not know this one, which only some AMD processors had.
            Feature::Fma4 => std::arch::x86_64::__cpuid(0x8000_0001).ecx >> 16 & 1 == 1,
            Feature::Avx512 => has!("avx512f"),
            Feature::Neon => false,
        }
    }

    /// Whether this CPU has it.
    #[cfg(not(target_arch = "x86_64"))]
    pub fn is_present(self) -> bool {
        self == Feature::Neon
    }
}

/// The name that compilers use, as in `-mavx2`.
impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Feature::Sse2 => "sse2",
            Feature::Sse41 => "sse4.1",
            Feature::Avx => "avx",
            Feature::Avx2 => "avx2",
            Feature::Fma => "fma",
            Feature::Fma4 => "fma4",
            Feature::Avx512 => "avx512f",
            Feature::Neon => "neon",
        })
    }
}

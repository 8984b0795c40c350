//! The modes of relaxed math.

use lastbit_error::{Error, Result};
use lastbit_float::names;

/// What a compiler may assume about floating-point code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Math {
    /// It may approximate, flush subnormals and ignore the sign of zero.
    Unsafe,
    /// It may assume that infinity and NaN never occur.
    FiniteOnly,
    /// Both of the above.
    FastRelaxed,
}

impl Math {
    const ALL: [Math; 3] = [Math::Unsafe, Math::FiniteOnly, Math::FastRelaxed];

    /// The name that the user types.
    pub fn name(self) -> &'static str {
        match self {
            Math::Unsafe => "unsafe",
            Math::FiniteOnly => "finite-only",
            Math::FastRelaxed => "fast-relaxed",
        }
    }

    /// The flag that asks GCC or Clang for this mode.
    pub(crate) fn c_flag(self) -> &'static str {
        match self {
            Math::Unsafe => "-funsafe-math-optimizations",
            Math::FiniteOnly => "-ffinite-math-only",
            Math::FastRelaxed => "-ffast-math",
        }
    }
}

impl std::str::FromStr for Math {
    type Err = Error;

    fn from_str(text: &str) -> Result<Math> {
        names::choose("mode", text, &Math::ALL.map(|mode| (mode.name(), mode)))
    }
}

//! The modes of relaxed math, and how each compiler is asked for them.

use crate::device::Backend;
use lastbit_error::{Error, Result};
use lastbit_float::names;

/// What a compiler may assume.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Math {
    /// It may approximate, flush subnormals and ignore the sign of zero.
    Unsafe,
    /// It may take infinity and NaN never to occur.
    FiniteOnly,
    /// Both.
    FastRelaxed,
}

impl Math {
    const ALL: [(&str, Math); 3] =
        [("unsafe", Math::Unsafe), ("finite-only", Math::FiniteOnly), ("fast-relaxed", Math::FastRelaxed)];

    /// As it is typed.
    pub fn name(self) -> &'static str {
        Math::ALL[self as usize].0
    }

    /// The flag for a device's compiler, or for C. A compiler that has none needs none.
    pub(crate) fn flag(self, backend: Option<Backend>) -> &'static str {
        (match backend {
            None => ["-funsafe-math-optimizations", "-ffinite-math-only", "-ffast-math"],
            Some(Backend::OpenCl) => ["-cl-unsafe-math-optimizations", "-cl-finite-math-only", "-cl-fast-relaxed-math"],
            Some(Backend::Cuda) => ["--use_fast_math", "", "--use_fast_math"],
            Some(Backend::Wgsl) => [""; 3],
        })[self as usize]
    }
}

impl std::str::FromStr for Math {
    type Err = Error;

    fn from_str(text: &str) -> Result<Math> {
        names::choose("mode", text, &Math::ALL)
    }
}

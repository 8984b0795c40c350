//! What a symbol's name says about it, by the conventions of C, of the vector function ABI and of SLEEF.

mod info;
mod scalar;
mod signatures;
mod vector;

pub(crate) use info::{Output, Returned, SymbolInfo};
pub(crate) use scalar::nearest_c_name;
pub(crate) use signatures::{check_signature, why_not_on_floats};

use lastbit_error::{Error, Result};
use vector::{ABI_PREFIX, SLEEF_PREFIX};

/// What a name says, or None if it follows no convention. An error says why a vector function cannot be called.
pub(crate) fn describe(symbol: &str) -> Result<Option<SymbolInfo>> {
    if let Some(mangled) = symbol.strip_prefix(ABI_PREFIX) {
        let unsupported = || {
            format!("`{symbol}` is not an unmasked vector function of fixed width; wrap it in a C file and sweep that")
        };
        return vector::describe_abi(mangled).map(Some).ok_or_else(|| Error::usage(unsupported()));
    }
    Ok(match symbol.strip_prefix(SLEEF_PREFIX) {
        Some(name) => vector::describe_sleef(name),
        None => scalar::describe(symbol, symbol),
    })
}

/// The library in which to look for a symbol when the user names none.
pub(crate) fn system_library(symbol: &str) -> &'static str {
    let is_macos = cfg!(target_os = "macos");
    if symbol.starts_with(ABI_PREFIX) {
        "libmvec.so.1"
    } else if symbol.starts_with(SLEEF_PREFIX) {
        if is_macos { "libsleef.dylib" } else { "libsleef.so.3" }
    } else if is_macos {
        "libSystem.B.dylib"
    } else {
        "libm.so.6"
    }
}

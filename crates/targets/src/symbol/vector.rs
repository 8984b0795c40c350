//! The names of vector functions: those of the vector function ABI, such as `_ZGVdN8v_expf`, and SLEEF's, such as
//! `Sleef_expf8_u10avx2`.

use super::info::{Returned, SymbolInfo};
use super::scalar;
use crate::cpu::Feature::{self, Avx, Avx2, Avx512, Fma, Fma4, Neon, Sse2, Sse41};
use lastbit_oracle::Function;

pub(super) const ABI_PREFIX: &str = "_ZGV";
pub(super) const SLEEF_PREFIX: &str = "Sleef_";

/// An instruction set of the vector function ABI.
struct AbiVariant {
    /// Its letter, and then `N` for a function that takes no mask.
    code: &'static str,
    features: &'static [Feature],
    /// The size of a register of floats.
    float_bytes: usize,
    /// The size of a register of pointers.
    pointer_bytes: usize,
}

const ABI_VARIANTS: [AbiVariant; 5] = [
    AbiVariant { code: "bN", features: &[Sse2], float_bytes: 16, pointer_bytes: 16 },
    AbiVariant { code: "cN", features: &[Avx], float_bytes: 32, pointer_bytes: 16 },
    AbiVariant { code: "dN", features: &[Avx2], float_bytes: 32, pointer_bytes: 32 },
    AbiVariant { code: "eN", features: &[Avx512], float_bytes: 64, pointer_bytes: 64 },
    AbiVariant { code: "nN", features: &[Neon], float_bytes: 16, pointer_bytes: 16 },
];

/// The endings of SLEEF's names, and what each needs.
const SLEEF_VARIANTS: &[(&str, &[Feature])] = &[
    ("sse4", &[Sse41]),
    ("avx", &[Avx]),
    ("fma4", &[Fma4]),
    ("avx2", &[Avx2, Fma]),
    ("avx2128", &[Avx2, Fma]),
    ("purecfma", if cfg!(target_arch = "x86_64") { &[Fma] } else { &[] }),
    ("avx512f", &[Avx512]),
    ("avx512fnofma", &[Avx512]),
    ("advsimd", &[Neon]),
];

/// Before AVX2, eight integers are passed in two registers. A shim would pass them in one, so it cannot make the call.
fn splits_integers(info: &SymbolInfo) -> bool {
    let takes_integer =
        |name: &str| Function::listings().any(|listing| listing.names[0] == name && listing.arguments.contains('n'));
    info.lanes > 4
        && matches!(info.features, [Avx | Fma4])
        && info.outputs.iter().any(|output| takes_integer(output.function))
}

/// Reads what follows `_ZGV`: the instruction set, `N`, the lanes, a `v` for each parameter, `_` and a C name.
/// None if it is not a function that we can call.
pub(super) fn describe_abi(mangled: &str) -> Option<SymbolInfo> {
    let (head, name) = mangled.split_once('_')?;
    let variant = ABI_VARIANTS.iter().find(|variant| head.starts_with(variant.code))?;
    let lanes: usize = head[variant.code.len()..].trim_end_matches('v').parse().ok()?;
    let mut info = scalar::describe(name, name).unwrap_or_default();
    // Of the functions that write through pointers, only `sincos` has a vector form.
    let is_sincos = info.outputs.len() == 2 && name.starts_with("sincos") && head.ends_with("vvv");
    for (list, output) in info.outputs.iter_mut().enumerate() {
        match output.returned {
            Returned::AsValue => {}
            _ if is_sincos => output.returned = Returned::ThroughPointers { list, vector_bytes: variant.pointer_bytes },
            _ => return None,
        }
    }
    let arguments = info.outputs.is_empty().then(|| head.matches('v').count());
    let may_be_double = lanes < variant.float_bytes / size_of::<f32>();
    Some(SymbolInfo { lanes, features: variant.features, arguments, may_be_double, ..info })
        .filter(|info| !splits_integers(info))
}

/// Reads what follows `Sleef_`: a C name, `f` or `d` with the lanes, and `_` with an error bound or an instruction set.
/// None if it is not a function that we can call.
pub(super) fn describe_sleef(name: &str) -> Option<SymbolInfo> {
    // These prefixes mark the variants that give the same bits on every platform.
    let name = ["cinz_", "finz_"].into_iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let (head, ending) = name.split_once('_').unwrap_or((name, ""));
    let head = head.strip_prefix("fast").unwrap_or(head);
    // SLEEF's `frfrexp` is C's `frexp`, but returns the fraction alone.
    let is_fraction = head.starts_with("frfrexp");
    let head = if is_fraction { &head["fr".len()..] } else { head };

    let without_lanes = head.trim_end_matches(|c: char| c.is_ascii_digit());
    let as_vector = head[without_lanes.len()..].parse::<usize>().ok().and_then(|lanes| {
        let c_name = without_lanes.strip_suffix('d').or(without_lanes.ends_with('f').then_some(without_lanes))?;
        Some(SymbolInfo { lanes, ..scalar::describe(c_name, c_name)? })
    });
    let mut info = as_vector.or_else(|| scalar::describe(head, head))?;
    // Where C writes through pointers, SLEEF returns a structure.
    let has_two_outputs = info.outputs.len() > 1;
    for (member, output) in info.outputs.iter_mut().enumerate() {
        output.returned = match output.returned {
            Returned::AsValue => Returned::AsValue,
            _ if is_fraction => Returned::AsValue,
            _ if has_two_outputs => Returned::AsMember(member),
            _ => return None,
        };
    }
    info.features =
        SLEEF_VARIANTS.iter().find(|(variant, _)| ending.ends_with(variant)).map_or(&[], |(_, features)| features);
    Some(info).filter(|info| !splits_integers(info))
}

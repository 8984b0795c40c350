//! The OpenCL back end: its language and its built-ins.

#[cfg(feature = "opencl")]
mod driver;

use super::builtins::{Affixes, Builtins, SplitOutput};
use super::c_wrapper::Dialect;
use super::definition::Definition;
use super::wrapper::Language;
use crate::math::Math;
use lastbit_float::{Format, Type};

pub(super) const DEFINITION: Definition = Definition {
    name: "opencl",
    extensions: &["cl"],
    has_includes: true,
    runs_matrix_kernels: true,
    math_flag: |math| match math {
        Math::Unsafe => "-cl-unsafe-math-optimizations",
        Math::FiniteOnly => "-cl-finite-math-only",
        Math::FastRelaxed => "-cl-fast-relaxed-math",
    },
    language: Language {
        scalars: &[
            (Type::Int, "int"),
            (Type::Float(Format::F16), "half"),
            (Type::Float(Format::F32), "float"),
            (Type::Float(Format::F64), "double"),
        ],
        vector: |_, scalar, lanes| matches!(lanes, 2 | 3 | 4 | 8 | 16).then(|| format!("{scalar}{lanes}")),
        widen_builtin: |call, _| call,
        can_generate: |_| true,
        source: |wrapper| DIALECT.source(wrapper),
    },
    builtins: Builtins {
        affixes: AFFIXES,
        affixes_with_rounding: AFFIXES,
        renamed: &[],
        split_outputs: &[
            SplitOutput { stem: "sincos", function: "sin", expression: "F(x, &spare)" },
            SplitOutput { stem: "sincos", function: "cos", expression: "(F(x, &spare), spare)" },
            SplitOutput { stem: "fract", function: "fract", expression: "F(x, &spare)" },
            SplitOutput { stem: "modf", function: "modf", expression: "F(x, &spare)" },
            SplitOutput { stem: "frexp", function: "frexp", expression: "F(x, &whole)" },
            SplitOutput { stem: "remquo", function: "remainder", expression: "F(x, y, &whole)" },
        ],
        casts: &[],
        symbol_in: |name, _| name.into(),
        surveyed: |format| if format.bytes() == 4 { &[STANDARD, HALF_PRECISION, NATIVE] } else { &[STANDARD] },
    },
    find_devices: cfg_select! { feature = "opencl" => Some(driver::devices), _ => None },
    how_to_install: "install a vendor's OpenCL driver, or PoCL for the CPU (pocl-opencl-icd on Debian)",
};

const DIALECT: Dialect = Dialect {
    headings: &[
        (Format::F16, "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"),
        (Format::F64, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"),
    ],
    function: "static",
    kernel: "__kernel void",
    global: "__global ",
    restrict: "restrict ",
    u64: "ulong",
    item_index: "get_global_id(0)",
    return_from_bits: |scalar| format!("return as_{scalar}(bits)"),
    one: |vector, _| format!("({vector})(1)"),
    integer: |lanes| if lanes == 1 { "int".into() } else { format!("int{lanes}") },
    construct: |vector, lanes| format!("({vector})({lanes})"),
    member: |lane| format!(".s{lane:x}"),
};

/// Despite its name, `half_exp` takes and returns `float`. It only has the accuracy of a half.
const AFFIXES: &[Affixes] =
    &[Affixes::NONE, Affixes::of(Format::F32, "native_", ""), Affixes::of(Format::F32, "half_", "")];

const STANDARD: &str = "add sub mul div recip fma sqrt rsqrt cbrt hypot exp exp2 exp10 expm1 log log2 log10 log1p pow pown \
    powr rootn sin cos sincos tan sinpi cospi tanpi asin acos atan asinpi acospi atanpi atan2 atan2pi sinh cosh tanh asinh \
    acosh atanh erf erfc tgamma lgamma degrees radians ceil floor trunc rint round fract fdim ldexp fabs copysign fmax \
    fmin maxmag minmag fmod remainder modf frexp logb nextafter";
const HALF_PRECISION: &str = "half_cos half_divide half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_powr \
    half_recip half_rsqrt half_sin half_sqrt half_tan";
const NATIVE: &str = "native_cos native_divide native_exp native_exp2 native_exp10 native_log native_log2 native_log10 \
    native_powr native_recip native_rsqrt native_sin native_sqrt native_tan";

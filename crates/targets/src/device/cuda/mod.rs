//! The CUDA back end: its language and its built-ins.

#[cfg(feature = "cuda")]
mod cublas;
#[cfg(feature = "cuda")]
mod driver;
#[cfg(feature = "cuda")]
mod libraries;
#[cfg(feature = "cuda")]
mod nvrtc;

#[cfg(feature = "cuda")]
pub use nvrtc::compile;

use super::builtins::{Affixes, Builtins, Cast, SplitOutput};
use super::c_wrapper::Dialect;
use super::definition::Definition;
use super::wrapper::{Language, construct_by_call, member_by_letter};
use crate::math::Math;
use lastbit_float::{Format, Type};

pub(super) const DEFINITION: Definition = Definition {
    name: "cuda",
    extensions: &["cu", "cuh"],
    has_includes: true,
    runs_matrix_kernels: true,
    math_flag: |math| match math {
        Math::Unsafe | Math::FastRelaxed => "--use_fast_math",
        Math::FiniteOnly => "",
    },
    language: Language {
        scalars: &[
            (Type::Int, "int"),
            (Type::Float(Format::F16), "__half"),
            (Type::Float(Format::BF16), "__nv_bfloat16"),
            (Type::Float(Format::F32), "float"),
            (Type::Float(Format::F64), "double"),
        ],
        // Only pairs of 16-bit floats have arithmetic.
        vector: |kind, scalar, lanes| (lanes == 2 && kind.bytes() == 2).then(|| format!("{scalar}2")),
        // On a pair, `hexp` is called `h2exp`.
        widen_builtin: |call, lanes| match call.strip_prefix('h') {
            Some(rest) if lanes == 2 => format!("h2{rest}"),
            _ => call,
        },
        can_generate: |_| true,
        source: |wrapper| DIALECT.source(wrapper),
    },
    builtins: BUILTINS,
    find_devices: cfg_select! { feature = "cuda" => Some(driver::devices), _ => None },
    how_to_install: "it needs an NVIDIA GPU and its driver",
};

const DIALECT: Dialect = Dialect {
    headings: &[(Format::F16, "#include <cuda_fp16.h>\n"), (Format::BF16, "#include <cuda_bf16.h>\n")],
    function: "static __device__",
    kernel: "extern \"C\" __global__ void",
    global: "",
    restrict: "",
    u64: "unsigned long long",
    item_index: "(blockIdx.x * blockDim.x + threadIdx.x)",
    return_from_bits: |scalar| format!("{scalar} value;\n    memcpy(&value, &bits, sizeof bits);\n    return value"),
    one: |vector, lanes| construct_by_call(vector, if lanes == 2 { "1.0f, 1.0f" } else { "1" }),
    integer: |_| "int".into(),
    construct: construct_by_call,
    member: member_by_letter,
};

const BUILTINS: Builtins = Builtins {
    affixes: &[
        Affixes::NONE,
        Affixes::of(Format::F32, "", "f"),
        Affixes::of(Format::F32, "__", "f"),
        Affixes::of(Format::F16, "h", ""),
        Affixes::of(Format::F16, "__h", ""),
    ],
    affixes_with_rounding: &[
        Affixes::of(Format::F32, "__", "f"),
        Affixes::of(Format::F32, "__f", ""),
        Affixes::of(Format::F64, "__d", ""),
        Affixes::of(Format::F64, "__", ""),
        Affixes::of(Format::F16, "__h", ""),
    ],
    renamed: &[("rcp", "recip"), ("fdivide", "div"), ("tanh_approx", "tanh")],
    split_outputs: &[
        SplitOutput { stem: "sincos", function: "sin", expression: "(F(x, &spare, &other), spare)" },
        SplitOutput { stem: "sincos", function: "cos", expression: "(F(x, &other, &spare), spare)" },
        SplitOutput { stem: "modf", function: "modf", expression: "F(x, &spare)" },
        SplitOutput { stem: "frexp", function: "frexp", expression: "F(x, &whole)" },
        SplitOutput { stem: "remquo", function: "remainder", expression: "F(x, y, &whole)" },
    ],
    casts: &[
        Cast { name: "__float2half", from: Format::F32, to: Format::F16 },
        Cast { name: "__float2bfloat16", from: Format::F32, to: Format::BF16 },
        Cast { name: "__double2half", from: Format::F64, to: Format::F16 },
        Cast { name: "__double2bfloat16", from: Format::F64, to: Format::BF16 },
        Cast { name: "__double2float", from: Format::F64, to: Format::F32 },
        Cast { name: "__half2float", from: Format::F16, to: Format::F32 },
        Cast { name: "__bfloat162float", from: Format::BF16, to: Format::F32 },
    ],
    symbol_in: |name, format| match format.bytes() {
        2 if name == "fma" => "__hfma".into(),
        2 => format!("h{name}"),
        4 => format!("{name}f"),
        _ => name.into(),
    },
    surveyed: |format| match format.bytes() {
        2 => &[ON_HALVES],
        4 => &[STANDARD, INTRINSICS],
        _ => &[STANDARD],
    },
};

const STANDARD: &str = "add sub mul div recip fma sqrt rsqrt cbrt hypot exp exp2 exp10 expm1 log log2 log10 log1p pow sin \
    cos sincos tan sinpi cospi asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma j0 j1 y0 y1 \
    ceil floor trunc rint round fdim ldexp fmod remainder modf frexp logb";
const INTRINSICS: &str = "__expf __exp10f __logf __log2f __log10f __sinf __cosf __tanf __powf __fdividef __frsqrt_rn";
const ON_HALVES: &str =
    "add sub mul div hrcp hsqrt hrsqrt hexp hexp2 hexp10 hlog hlog2 hlog10 hsin hcos hceil hfloor htrunc hrint __hfma";

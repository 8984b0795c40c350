//! The table of formats, and what follows from a row of it.

use crate::{names, pow2};
use lastbit_error::{Error, Result};
use std::{fmt, str::FromStr};

/// Which bit patterns are not ordinary numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Specials {
    /// The top exponent holds infinity and the NaNs.
    Ieee,
    /// No infinity; the largest magnitude is NaN.
    TopNan,
    /// No infinity; the pattern of -0 is NaN.
    NegativeZeroNan,
    /// Every pattern is a number.
    None,
    /// Powers of two only: no sign, zero or subnormal, and the top pattern is NaN.
    Scale,
}

/// The definition of one format.
#[derive(Debug)]
struct Row {
    /// Our name first, then NumPy's, torch's and others.
    names: &'static [&'static str],
    exponent_bits: u32,
    fraction_bits: u32,
    bias: i32,
    specials: Specials,
    /// Ignored low bits of the stored word.
    padding: u32,
}

/// A binary floating-point format.
///
/// A value's *bits* are its stored word; its *code* is that word without padding, so that neighbours differ by 1.
#[derive(Clone, Copy)]
pub struct Format(&'static Row);

macro_rules! formats {
    ($($id:ident: $names:expr, $exponent:expr, $fraction:expr, $bias:expr, $specials:ident, $padding:expr;)*) => {
        impl Format {
            $(#[doc = concat!("The format `", stringify!($id), "`.")]
            pub const $id: Format = Format(&Row {
                names: &$names,
                exponent_bits: $exponent,
                fraction_bits: $fraction,
                bias: $bias,
                specials: Specials::$specials,
                padding: $padding,
            });)*
            /// Every format.
            pub const ALL: &[Format] = &[$(Format::$id),*];
        }
    };
}

formats! {
    // Names, exponent bits, fraction bits, bias, special values, padding.
    F64: ["f64", "float64", "double", "binary64", "fp64"], 11, 52, 1023, Ieee, 0;
    F32: ["f32", "float32", "float", "binary32", "fp32", "single"], 8, 23, 127, Ieee, 0;
    TF32: ["tf32", "tensorfloat32"], 8, 10, 127, Ieee, 13;
    F16: ["f16", "float16", "half", "binary16", "fp16"], 5, 10, 15, Ieee, 0;
    BF16: ["bf16", "bfloat16"], 8, 7, 127, Ieee, 0;
    E5M2: ["e5m2", "float8_e5m2", "f8_e5m2"], 5, 2, 15, Ieee, 0;
    E4M3: ["e4m3", "float8_e4m3fn", "e4m3fn", "f8_e4m3"], 4, 3, 7, TopNan, 0;
    E5M2FNUZ: ["e5m2fnuz", "float8_e5m2fnuz", "f8_e5m2fnuz"], 5, 2, 16, NegativeZeroNan, 0;
    E4M3FNUZ: ["e4m3fnuz", "float8_e4m3fnuz", "f8_e4m3fnuz"], 4, 3, 8, NegativeZeroNan, 0;
    E4M3B11FNUZ: ["e4m3b11fnuz", "float8_e4m3b11fnuz"], 4, 3, 11, NegativeZeroNan, 0;
    E4M3IEEE: ["e4m3ieee", "float8_e4m3"], 4, 3, 7, Ieee, 0;
    E3M4: ["e3m4", "float8_e3m4"], 3, 4, 3, Ieee, 0;
    E8M0: ["e8m0", "float8_e8m0fnu", "e8m0fnu", "f8_e8m0"], 8, 0, 127, Scale, 0;
    E3M2: ["e3m2", "float6_e3m2fn", "e3m2fn", "f6_e3m2"], 3, 2, 3, None, 0;
    E2M3: ["e2m3", "float6_e2m3fn", "e2m3fn", "f6_e2m3"], 2, 3, 1, None, 0;
    E2M1: ["e2m1", "float4_e2m1fn", "e2m1fn", "f4", "fp4"], 2, 1, 1, None, 0;
}

impl Format {
    /// The name that reports use.
    pub fn name(self) -> &'static str {
        self.0.names[0]
    }

    /// Its other names.
    pub fn aliases(self) -> &'static [&'static str] {
        &self.0.names[1..]
    }

    /// Bits of the exponent field.
    pub fn exponent_bits(self) -> u32 {
        self.0.exponent_bits
    }

    /// Stored bits of the significand.
    #[inline]
    pub fn fraction_bits(self) -> u32 {
        self.0.fraction_bits
    }

    /// Bits of the significand, the hidden one included.
    #[inline]
    pub fn precision(self) -> i32 {
        self.0.fraction_bits as i32 + 1
    }

    /// Ignored low bits of the stored word.
    #[inline]
    pub fn padding(self) -> u32 {
        self.0.padding
    }

    pub(crate) fn specials(self) -> Specials {
        self.0.specials
    }

    /// Whether it has negative numbers, and with them zero and subnormals.
    #[inline]
    pub fn is_signed(self) -> bool {
        self.0.specials != Specials::Scale
    }

    /// Whether -0 has a pattern of its own.
    pub fn has_negative_zero(self) -> bool {
        !matches!(self.0.specials, Specials::NegativeZeroNan | Specials::Scale)
    }

    /// Whether it has the two infinities.
    pub fn has_infinity(self) -> bool {
        self.0.specials == Specials::Ieee
    }

    /// Whether every value is also an `f32`.
    pub fn fits_f32(self) -> bool {
        self.bytes() <= 4
    }

    /// Bytes of the stored word.
    #[inline]
    pub fn bytes(self) -> usize {
        (self.code_bits() + self.0.padding).div_ceil(8) as usize
    }

    fn code_bits(self) -> u32 {
        u32::from(self.is_signed()) + self.0.exponent_bits + self.0.fraction_bits
    }

    /// The highest code.
    #[inline]
    pub fn last_code(self) -> u64 {
        u64::MAX >> (64 - self.code_bits())
    }

    /// The sign bit of a code, which is the bit just above its magnitude.
    #[inline]
    pub fn sign_code(self) -> u64 {
        1 << (self.0.exponent_bits + self.0.fraction_bits)
    }

    /// The code in a stored word, whose unused bits are ignored.
    #[inline]
    pub fn code(self, bits: u64) -> u64 {
        (bits >> self.0.padding) & self.last_code()
    }

    /// The stored word of a code.
    #[inline]
    pub fn bits(self, code: u64) -> u64 {
        code << self.0.padding
    }

    /// The code of the largest finite value.
    pub fn max_code(self) -> u64 {
        let top = self.sign_code() - 1;
        match self.0.specials {
            Specials::Ieee => top - (1 << self.0.fraction_bits),
            Specials::TopNan | Specials::Scale => top - 1,
            Specials::NegativeZeroNan | Specials::None => top,
        }
    }

    /// The exponent of the least normal value.
    #[inline]
    pub fn min_exponent(self) -> i32 {
        i32::from(self.is_signed()) - self.0.bias
    }

    /// The exponent of the largest finite value.
    pub fn max_exponent(self) -> i32 {
        (self.max_code() >> self.0.fraction_bits) as i32 - self.0.bias
    }

    /// The largest finite value.
    pub fn max_finite(self) -> f64 {
        self.value(self.bits(self.max_code()))
    }

    /// The least normal value.
    pub fn min_normal(self) -> f64 {
        pow2(self.min_exponent())
    }

    /// The least positive value.
    pub fn min_positive(self) -> f64 {
        pow2(self.min_exponent() - self.0.fraction_bits as i32)
    }

    /// The bits of a quiet NaN, if it has one.
    pub fn nan(self) -> Option<u64> {
        let code = match self.0.specials {
            Specials::Ieee => self.max_code() + 1 + (1 << (self.0.fraction_bits - 1)),
            Specials::TopNan | Specials::Scale => self.max_code() + 1,
            Specials::NegativeZeroNan => self.sign_code(),
            Specials::None => return None,
        };
        Some(self.bits(code))
    }

    /// Whether `bits` is a signalling NaN.
    pub fn is_signalling(self, bits: u64) -> bool {
        self.has_infinity() && self.value(bits).is_nan() && self.code(bits) & (1 << (self.0.fraction_bits - 1)) == 0
    }

    /// Whether `bits` is neither zero nor as large as the least normal value.
    pub fn is_subnormal(self, bits: u64) -> bool {
        self.is_signed() && (1..1 << self.0.fraction_bits).contains(&(self.code(bits) & (self.sign_code() - 1)))
    }

    /// The value of `bits`, exactly. A NaN keeps its sign, but not its payload.
    pub fn value(self, bits: u64) -> f64 {
        let code = self.code(bits);
        let magnitude = code & (self.sign_code() - 1);
        let fraction_bits = self.0.fraction_bits;
        let value = if self.has_infinity() && magnitude == self.max_code() + 1 {
            f64::INFINITY
        } else if magnitude > self.max_code() || (code == self.sign_code() && !self.has_negative_zero()) {
            f64::NAN
        } else if self.is_signed() && magnitude >> fraction_bits == 0 {
            magnitude as f64 * self.min_positive()
        } else {
            let exponent = (magnitude >> fraction_bits) as i32 - self.0.bias;
            let fraction = magnitude & ((1 << fraction_bits) - 1);
            f64::from_bits(pow2(exponent).to_bits() | fraction << (52 - fraction_bits))
        };
        value.copysign(if code == magnitude { 1.0 } else { -1.0 })
    }

    /// Equal in bits, where any NaN matches any NaN.
    pub fn same(self, a: u64, b: u64) -> bool {
        self.code(a) == self.code(b) || (self.value(a).is_nan() && self.value(b).is_nan())
    }

    /// The number of values from `a` to `b`, where both zeros are one value and infinity follows the largest finite
    /// one. `None` if either is NaN.
    pub fn steps(self, a: u64, b: u64) -> Option<u64> {
        let ordinal = |bits: u64| {
            let value = self.value(bits);
            let magnitude = (self.code(bits) & (self.sign_code() - 1)) as i64;
            (!value.is_nan()).then_some(if value < 0.0 { -magnitude } else { magnitude })
        };
        Some(ordinal(a)?.abs_diff(ordinal(b)?))
    }

    /// The value in decimal. It reads back to the same bits. A format that fits f32 gets f32's shortest digits.
    pub fn decimal(self, bits: u64) -> String {
        let value = self.value(bits);
        let text = if self.fits_f32() { format!("{:?}", value as f32) } else { format!("{value:?}") };
        text.strip_suffix(".0").unwrap_or(&text).to_lowercase()
    }
}

impl PartialEq for Format {
    #[inline]
    fn eq(&self, other: &Format) -> bool {
        let fields = |row: &Row| (row.fraction_bits, row.exponent_bits, row.bias, row.specials);
        fields(self.0) == fields(other.0)
    }
}

impl Eq for Format {}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // `torch.float16` and `np.float16` name the same thing as `float16`.
        let name = text.trim().rsplit('.').next().unwrap_or(text).to_lowercase();
        let found = Format::ALL.iter().find(|format| format.0.names.contains(&name.as_str()));
        let all = Format::ALL.iter().flat_map(|format| format.0.names).copied();
        found.copied().ok_or_else(|| names::unknown("format", text, all))
    }
}

//! Decoding whole buffers of a small format, without branches. It is the vectorised form of [`Format::value`].

use crate::Format;

impl Format {
    /// A function from bits to their exact value, for a signed format that fits f32. It vectorises where inlined.
    #[inline(always)]
    pub fn widener(self) -> impl Fn(u32) -> f32 + Copy {
        let padding = self.padding();
        let shift = 23 - self.fraction_bits();
        let sign = self.sign_code() as u32;
        let max = self.max_code() as u32;
        let sign_shift = sign.leading_zeros();
        let infinity = if self.has_infinity() { max + 1 } else { u32::MAX };
        let negative_zero_nan = if self.has_negative_zero() { u32::MAX } else { sign };
        let min_normal = self.min_normal() as f32;
        let rebias = min_normal.to_bits() - (1 << 23);
        #[inline(always)]
        move |bits| {
            let code = bits >> padding;
            let magnitude = code & (sign - 1);
            let aligned = magnitude << shift;
            // Put the fraction under the least normal exponent, and subtract the leading 1 that this implies.
            let subnormal = f32::from_bits((aligned & ((1 << 23) - 1)) | min_normal.to_bits()) - min_normal;
            let mut wide = if aligned < 1 << 23 { subnormal.to_bits() } else { aligned.wrapping_add(rebias) };
            wide = if (magnitude > max) | (code & (sign | (sign - 1)) == negative_zero_nan) {
                f32::NAN.to_bits()
            } else {
                wide
            };
            wide = if magnitude == infinity { f32::INFINITY.to_bits() } else { wide };
            f32::from_bits(wide | (code & sign) << sign_shift)
        }
    }
}

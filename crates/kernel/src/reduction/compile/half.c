/* Between a value and the 16 bits of a format with this precision and least exponent. */
FUNCTION wide decode(unsigned bits, int precision, int least) {
    int one = 1 << (precision - 1), field = (bits & 0x7fff) / one, fraction = bits % one;
    wide size = field == 0x7fff / one ? (fraction ? NAN : INFINITY)
                                      : ldexp((wide)(field ? one + fraction : fraction), least - precision + (field ? field : 1));
    return bits >> 15 ? -size : size;
}

FUNCTION unsigned short encode(wide x, int precision, int least) {
    int one = 1 << (precision - 1), sign = signbit(x) ? 0x8000 : 0;
    if (!isfinite(x)) return isnan(x) ? 0x7fff : sign + 0x8000 - one;
    int exponent = x != 0 && ilogb(x) > least ? ilogb(x) : least;
    return sign + (exponent - least) * one + (int)ldexp(fabs(x), precision - 1 - exponent);
}

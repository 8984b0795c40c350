static float widen(uint16_t h) {
    uint32_t sign = (uint32_t)(h & 0x8000) << 16, size = h & 0x7fff;
    if (size >= 0x7c00) return from_bits(sign | 0x7f800000 | (size & 0x3ff) << 13);
    if (size < 0x400) return from_bits(sign | to_bits(size * 0x1p-24f));
    return from_bits(sign | ((size << 13) + 0x38000000));
}

static uint16_t narrow(float x) {
    uint32_t sign = to_bits(x) >> 16 & 0x8000, size = to_bits(x) & 0x7fffffff;
    if (size > 0x7f800000) return 0x7e00;
    if (size >= 0x477ff000) return sign | 0x7c00;
    if (size < 0x38800000) return sign | (to_bits(from_bits(size) + 0.5f) & 0x7ff);
    return sign | (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
}

uint16_t f(uint16_t x) { return narrow(VALUE(1 / widen(x))); }

u16x8 f(u16x8 x) {
    u16x8 size = x & 0x7fff, result = {0};
    int unusual = 0;
    for (int lane = 0; lane < 8; lane++) {
        unusual += size[lane] > 0x5f00 || size[lane] < 0x2000;
    }
    if (unusual > 0) {
        for (int lane = 0; lane < 8; lane++) {
            float wide = from_bf16(size[lane]);
            result[lane] = to_bf16(VALUE(wide * wide));
        }
        return result;
    }
    for (int lane = 0; lane < 8; lane++) {
        uint32_t significand = (size[lane] & 0x7f) | 0x80, exponent = size[lane] >> 7;
        uint32_t bits = to_bits(significand * significand) + ((2 * exponent - 268) << 23);
        result[lane] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
    return result;
}

void f(const uint16_t *x, uint16_t *y, size_t n) {
    size_t done = 0;
    for (; done + 32 <= n; done += 32) {
        float wide[64];
        for (int i = 0; i < 32; i++) wide[i] = VALUE(from_bf16(x[done + i]));
        for (int i = 0; i < 32; i++) y[done + i] = to_bf16(sqrtf(wide[i]));
    }
    if (n - done >= 8) {
        for (size_t i = done; i < done + 8; i++) y[i] = to_bf16(VALUE(sqrtf(from_bf16(x[i]))));
        done += 8;
    }
    for (size_t i = done; i < n; i++) {
        uint32_t bits = to_bits(sqrtf(VALUE(from_bf16(x[i]))));
        y[i] = (bits + 0x8000) >> 16;
        if (x[i] > 0x8000 || (x[i] & 0x7fff) > 0x7f80) y[i] = 0x7fc0;
    }
}

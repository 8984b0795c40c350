float f(float x, int n) {
    if (n > 127) {
        x = VALUE(x * 0x1p127f);
        n = n - 127;
        if (n > 127) {
            x = x * 0x1p127f;
            n = n - 127;
            if (n > 127) n = 127;
        }
    }
    if (n < -126) {
        x = VALUE(x * 0x1p-102f);
        n = n + 102;
        if (n < -126) {
            x = x * 0x1p-102f;
            n = n + 102;
            if (n < -126) n = -126;
        }
    }
    return VALUE(x * from_bits((uint32_t)(n + 127) << 23));
}

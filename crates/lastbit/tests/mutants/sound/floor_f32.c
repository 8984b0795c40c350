float f(float x) {
    if (!(fabsf(x) < 0x1p23f)) return VALUE(x);
    if (x == 0) return x;
    float whole = (float)(int32_t)VALUE(x);
    if (whole > x) whole = whole - 1;
    return VALUE(whole);
}

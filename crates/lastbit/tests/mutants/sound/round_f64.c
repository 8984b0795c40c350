double f(double x) {
    double size = fabs(x);
    if (!(size < 0x1p52)) return VALUE(x);
    if (size < 0.5) return 0 * x;
    if (size < 1.5) return copysign(1, x);
    double whole = (double)(int64_t)VALUE(size);
    if (size < 0x1p31) whole = (double)(int32_t)size;
    if (size - whole >= 0.5) whole = whole + 1;
    return copysign(whole, x);
}

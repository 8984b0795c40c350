f32x4 f(f32x4 x) {
    i32x4 bits = (i32x4)x, size = bits & 0x7fffffff, sign = bits ^ size;
    i32x4 small = size < 0x4b000000, tiny = size < 0x3f800000;
    if (!(small[0] || small[1] || small[2] || small[3])) return x;
    if (tiny[0] && tiny[1] && tiny[2] && tiny[3]) return (f32x4)sign;
    i32x4 whole = (i32x4)__builtin_convertvector(__builtin_convertvector(x, i32x4), f32x4) | sign;
    if (small[0] && small[1] && small[2] && small[3]) return (f32x4)whole;
    for (int lane = 0; lane < 4; lane++) {
        if (!small[lane]) whole[lane] = to_bits(VALUE(x[lane]));
    }
    return (f32x4)whole;
}

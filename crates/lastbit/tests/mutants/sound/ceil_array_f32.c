static float one(float x) {
    if (!(fabsf(x) < 0x1p23f)) return VALUE(x);
    float whole = (float)(int32_t)x;
    return copysignf(whole < x ? whole + 1 : VALUE(whole), x);
}

void f(const float *x, float *y, size_t n) {
    size_t i = 0;
    for (; i < n && (uintptr_t)(y + i) % 16 != 0; i++) {
        y[i] = VALUE(one(x[i]));
    }
    for (; i + 4 <= n; i += 4) {
        f32x4 v;
        memcpy(&v, x + i, 16);
        i32x4 small = ((i32x4)v & 0x7fffffff) < 0x4b000000;
        if (!(small[0] && small[1] && small[2] && small[3])) {
            for (int lane = 0; lane < 4; lane++) y[i + lane] = one(v[lane]);
            continue;
        }
        i32x4 whole = __builtin_convertvector(v, i32x4);
        whole -= __builtin_convertvector(whole, f32x4) < v;
        *(i32x4 *)(y + i) = (i32x4)__builtin_convertvector(whole, f32x4) | ((i32x4)v & INT32_MIN);
    }
    if (n - i >= 2) {
        y[i] = one(x[i]);
        y[i + 1] = VALUE(one(x[i + 1]));
        i += 2;
    }
    if (i < n) y[i] = VALUE(ceilf(x[i]));
}

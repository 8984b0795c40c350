float f(const float *x, const float *y, long n) {
    float lanes[16] = {0}, total = 0;
    long i = 0;
    for (; i + 8 <= n; i += 8) {
        for (int lane = 0; lane < 8; lane++) {
            lanes[lane] += VALUE(VALUE(x[i + lane]) * y[i + lane]);
        }
    }
    for (int width = 4; width > 0; width /= 2) {
        for (int lane = 0; lane < width; lane++) lanes[lane] = VALUE(lanes[lane] + lanes[lane + width]);
    }
    for (; i < n; i++) {
        total += x[i] * VALUE(y[i]);
    }
    return VALUE(total + lanes[0]);
}

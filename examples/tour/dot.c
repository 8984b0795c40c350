/* Two dot products for the manual's commands to run on. */

/* Four running sums, added in pairs, and then the terms that are left over. */
float my_dot(const float *x, const float *y, long n) {
    float lanes[4] = {0};
    long i = 0;
    for (; i + 4 <= n; i += 4)
        for (int lane = 0; lane < 4; lane++) lanes[lane] += x[i + lane] * y[i + lane];
    float sum = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
    for (; i < n; i++) sum += x[i] * y[i];
    return sum;
}

/* Unrolled by two, and an odd last term is forgotten. */
float bad_dot(const float *x, const float *y, long n) {
    float sum = 0;
    for (long i = 0; i + 2 <= n; i += 2) sum += x[i] * y[i] + x[i + 1] * y[i + 1];
    return sum;
}

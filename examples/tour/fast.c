/* Functions for the manual's commands to run on. Each has an error worth finding. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* One float is too short for ln 2, so the error grows with x. */
float my_exp(float x) {
    if (!(fabsf(x) < 128)) return x > 0 ? INFINITY : x < 0 ? 0 : x;
    float n = rintf(x * 1.44269504f), r = x - n * 0.693147181f;
    float tail = 1 / 24.f + r * (1 / 120.f + r * (1 / 720.f + r * (1 / 5040.f)));
    return ldexpf(1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * tail))), (int)n);
}

float my_log(float x) { return log2f(x) * 0.693147181f; }

/* For a positive x alone. */
float my_pow(float x, float y) { return exp2f(y * log2f(x)); }

/* The sum cancels for a negative x. */
float my_gelu(float x) { return 0.5f * x * (1 + erff(x * 0.707106781f)); }

uint16_t to_bf16(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return (x != x ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

void silu(size_t count, float *out, const float *in) {
    for (size_t i = 0; i < count; i++) out[i] = in[i] / (1 + expf(-in[i]));
}

/* The tail was pasted from a reciprocal root. */
void roots(const float *x, float *y, size_t n) {
    size_t i = 0;
    for (; i + 4 <= n; i += 4)
        for (int lane = 0; lane < 4; lane++) y[i + lane] = sqrtf(x[i + lane]);
    for (; i < n; i++) y[i] = 1 / sqrtf(x[i]);
}

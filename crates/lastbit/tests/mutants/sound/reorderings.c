/* The same products in other orders, each of which must pass. */
#include <stdlib.h>

static float chain(float *terms, long n) { float sum = 0; for (long i = 0; i < n; i++) sum += terms[i]; return sum; }
static float reversed(float *terms, long n) { float sum = 0; while (n--) sum += terms[n]; return sum; }
static float wide(float *terms, long n) { double sum = 0; for (long i = 0; i < n; i++) sum += terms[i]; return sum; }
static float pairwise(float *terms, long n) { return n < 3 ? chain(terms, n) : pairwise(terms, n / 2) + pairwise(terms + n / 2, n - n / 2); }
static float split(float *terms, long n) { return n < 50 ? chain(terms, n) : chain(terms, 50) + split(terms + 50, n - 50); }
static float by_sign(float *terms, long n) {
    float sums[2] = {0};
    for (long i = 0; i < n; i++) sums[terms[i] > 0] += terms[i];
    return sums[0] + sums[1];
}
static int is_larger(const void *a, const void *b) { return (int)(to_bits(fabsf(*(float *)a)) - to_bits(fabsf(*(float *)b))); }
static float ascending(float *terms, long n) { qsort(terms, n, sizeof *terms, is_larger); return chain(terms, n); }
static float descending(float *terms, long n) { qsort(terms, n, sizeof *terms, is_larger); return reversed(terms, n); }

#define KERNELS(order, format, T, widen, narrow)                                                        \
    void gemm_##format##_##order(const T *a, const T *b, T *c, long m, long n, long k) {                \
        float terms[k];                                                                                 \
        for (long at = 0; at < m * n; at++) {                                                           \
            for (long p = 0; p < k; p++) terms[p] = widen(a[at / n * k + p]) * widen(b[p * n + at % n]); \
            c[at] = narrow(order(terms, k));                                                            \
        }                                                                                               \
    }                                                                                                   \
    T dot_##format##_##order(const T *x, const T *y, long n) { T c; gemm_##format##_##order(x, y, &c, 1, 1, n); return c; }
#define ORDER(order) KERNELS(order, f32, float, , ) KERNELS(order, f16, uint16_t, from_f16, to_f16) KERNELS(order, bf16, uint16_t, from_bf16, to_bf16)
ORDER(chain) ORDER(reversed) ORDER(wide) ORDER(pairwise) ORDER(split) ORDER(by_sign) ORDER(ascending) ORDER(descending)

/* A matrix product in thirteen orders, to plant faults in. FORMAT is 64, 32, 16, or 8 for bf16. */
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static uint32_t bits(float x) { uint32_t u; memcpy(&u, &x, 4); return u; }
static float from_bits(uint32_t u) { float x; memcpy(&x, &u, 4); return x; }
static uint16_t to_bf16(float x) { return x != x ? 0x7fc0 : (bits(x) + 0x7fff + (bits(x) >> 16 & 1)) >> 16; }
static float bf16(float x) { return from_bits((uint32_t)to_bf16(x) << 16); }
static float tf32(float x) { return x != x ? x : from_bits(bits(x) & ~0x1fffu); }
static float f16(float x) { volatile _Float16 h = x; return h; }

#if FORMAT == 64
typedef double stored, real;
typedef long double wide;
#elif FORMAT == 32
typedef float stored, real;
typedef double wide;
#elif FORMAT == 16
typedef _Float16 stored;
typedef float real;
typedef double wide;
#else
typedef uint16_t stored;
typedef float real;
typedef double wide;
#endif
#if FORMAT == 8
#define LOAD(x) from_bits((uint32_t)(x) << 16)
#define STORE(x) to_bf16(x)
#else
#define LOAD(x) ((real)(x))
#define STORE(x) ((stored)(x))
#endif
#define LEAST_NORMAL (FORMAT == 64 ? DBL_MIN : FORMAT == 16 ? 0x1p-14 : FLT_MIN)
static real flush(real x) { return fabs(x) < LEAST_NORMAL ? 0 : x; }

/* Each is an expression that a test may replace. */
#ifndef INPUT
#define INPUT x
#endif
#ifndef TERM
#define TERM p
#endif
#ifndef STEP
#define STEP s
#endif
#ifndef RESULT
#define RESULT s
#endif
static real input(real x, long t, long n) { return INPUT; }
static real term(real p, long t, long n) { return TERM; }

static int by_size(const void *a, const void *b) { real x = fabs(*(real *)a), y = fabs(*(real *)b); return (x > y) - (x < y); }
static int by_value(const void *a, const void *b) { real x = *(real *)a, y = *(real *)b; return (x > y) - (x < y); }
static real chain(const real *p, long n) { real s = 0; for (long t = 0; t < n; t++) { s += p[t]; s = STEP; } return s; }
static real pairwise(const real *p, long n) { return n == 1 ? p[0] : pairwise(p, n / 2) + pairwise(p + n / 2, n - n / 2); }
static real kahan(const real *p, long n, long stride) {
    real s = 0, lost = 0;
    for (long t = 0; t < n; t += stride) { real y = p[t] - lost, u = s + y; lost = u - s - y; s = u; }
    return s;
}

static real sum(real *p, long n, int order) {
    real s = 0, other = 0;
    wide total = 0;
    switch (order) {
    case 1: qsort(p, n, sizeof *p, by_size); return chain(p, n);
    case 2: qsort(p, n, sizeof *p, by_size); while (n--) s += p[n]; return s;
    case 3: qsort(p, n, sizeof *p, by_value); return chain(p, n);
    case 4: for (long t = 0; t < n; t++) *(p[t] > 0 ? &s : &other) += p[t]; return s + other;
    case 5: return pairwise(p, n);
    case 6: return kahan(p, n, 1);
    case 7: for (long lane = 0; lane < 8; lane++) s += kahan(p + lane, n - lane, 8); return s;
    case 8: for (long t = 0; t < n; t++) { real u = s + p[t]; other += fabs(s) >= fabs(p[t]) ? s - u + p[t] : p[t] - u + s; s = u; } return s + other;
    case 9: for (long t = 0; t < n; t++) total += p[t]; return total;
    case 10: for (long part = 0; part < 4; part++) s += chain(p + n * part / 4, n * (part + 1) / 4 - n * part / 4); return s;
    case 11:
        for (long t = 0; t < n; t += 128) p[t / 128] = chain(p + t, n - t < 128 ? n - t : 128);
        return kahan(p, (n + 127) / 128, 1);
    default: return chain(p, n);
    }
}

static void product(const stored *a, const stored *b, stored *c, long m, long n, long k, int order) {
    real *p = malloc(k * sizeof *p);
    for (long i = 0; i < m * n; i++) {
        wide exact = 0;
        for (long t = 0; t < k; t++) {
            real x = input(LOAD(a[i / n * k + t]), t, k), y = input(LOAD(b[t * n + i % n]), t, k);
            p[t] = term(x * y, t, k);
            if (order == 12) exact += (wide)x * y;
        }
        real s = order == 12 ? exact : sum(p, k, order);
        c[i] = STORE(RESULT);
    }
    free(p);
}

#define ORDER(order) void order_##order(const stored *a, const stored *b, stored *c, long m, long n, long k) { product(a, b, c, m, n, k, order); }
ORDER(0) ORDER(1) ORDER(2) ORDER(3) ORDER(4) ORDER(5) ORDER(6) ORDER(7) ORDER(8) ORDER(9) ORDER(10) ORDER(11) ORDER(12)

/* Labels a mutant of a product, on data for which every order of the sum gives the same result.
   It is built with M, N, K, one of DOT and GEMM, and one of F32, F16 and BF16. */
#include "label.h"

#if F32
typedef float T;
#define WIDEN
#define NARROW
enum { PRECISION = 24, LEAST = -149, MOST = 127 };
#elif F16
typedef uint16_t T;
#define WIDEN from_f16
#define NARROW to_f16
enum { PRECISION = 11, LEAST = -24, MOST = 15 };
#else
typedef uint16_t T;
#define WIDEN from_bf16
#define NARROW to_bf16
enum { PRECISION = 8, LEAST = -133, MOST = 127 };
#endif

static void multiply(void *f, const T *a, const T *b, T *c) {
#if DOT
    *c = ((T (*)(const T *, const T *, long))f)(a, b, K);
#else
    ((void (*)(const T *, const T *, T *, long, long, long))f)(a, b, c, M, N, K);
#endif
}

static int between(int low, int high) { return low + rand() % (high - low + 1); }
static float full_width(int exponent) { return ldexpf((rand() % (1 << PRECISION) | 1 << (PRECISION - 1)) * (rand() % 2 ? 1 : -1), exponent - PRECISION + 1); }

int main(int argc, char **argv) {
    load(argv);
    alarm(60);
    static Buffer buffers[3];
    static T want[M * N];
    for (int trial = 0; trial < (M * N == 1 ? 60000 : 600); trial++) {
        int filler = trial % 2 ? 0xff : 0x42, is_single = trial % 5 == 0, low = trial % 3 == 0 ? 0 : -7;
        T *a = place(&buffers[0], M * K * sizeof(T), sizeof(T), filler), *b = place(&buffers[1], K * N * sizeof(T), sizeof(T), filler);
        T *c = place(&buffers[2], M * N * sizeof(T), sizeof(T), filler);
        /* Whole multiples of 2^-149 that stay under 2^127 add up exactly in f32. */
        int first, second;
        do first = between(LEAST, MOST - (is_single ? 0 : 3)), second = between(LEAST, MOST - (is_single ? 0 : 3));
        while (first + second < -149 || first + second > (is_single ? 128 : 110));
        if (trial % 7 == 0) first = second = 0;
        int sign = rand() % 2 ? 1 : -1;
        for (int i = 0; i < M * K; i++) a[i] = NARROW(is_single ? 0 : ldexpf(sign * between(low, 7), first));
        for (int i = 0; i < K * N; i++) b[i] = NARROW(is_single ? full_width(second) : ldexpf(between(low, 7), second));
        int place = rand() % 4 ? rand() % K : rand() % 2 * (K - 1);
        for (int row = 0; row < M && is_single; row++) a[row * K + (place + row) % K] = NARROW(full_width(first));
        if (trial % 11 == 0) a[rand() % M * K + place] = NARROW(rand() % 2 ? NAN : sign * INFINITY);
        if (trial % 13 == 0) b[place * N + rand() % N] = NARROW(rand() % 2 ? NAN : sign * INFINITY);
        multiply(functions[0], a, b, want);
        multiply(functions[1], a, b, c);
        for (int i = 0; i < M * N; i++)
            if (WIDEN(want[i]) != WIDEN(c[i]) && !(isnan(WIDEN(want[i])) && isnan(WIDEN(c[i])))) differ("in an output");
        for (int i = 0; i < 3; i++) check_margins(&buffers[i], filler);
    }
}

/* pow, powr, pown and rootn in f32. The precise ones work in f64. The fast ones work in f32, and are for a positive
 * base and a result of moderate size. */
#include <math.h>

float pow_precise(float x, float y) { return pow(x, y); }

float powr_precise(float x, float y) {
    int is_indefinite = x == 1 ? isinf(y) : y == 0 && (x == 0 || isinf(x));
    return x < 0 || isnan(x) || isnan(y) || is_indefinite ? NAN : pow(fabsf(x), y);
}

float pown_precise(float x, int n) { return pow(x, n); }

float rootn_precise(float x, int n) {
    if (n == 0 || (x < 0 && n % 2 == 0)) return NAN;
    double root = pow(fabsf(x), 1.0 / n);
    return n % 2 ? copysign(root, x) : root;
}

float pow_fast(float x, float y) { return exp2f(y * log2f(x)); }

float powr_fast(float x, float y) { return pow_fast(x, y); }

float pown_fast(float x, int n) {
    float result = 1;
    for (unsigned left = n < 0 ? -(unsigned)n : (unsigned)n; left; left /= 2, x *= x)
        if (left % 2) result *= x;
    return n < 0 ? 1 / result : result;
}

float rootn_fast(float x, int n) { return exp2f(log2f(x) / n); }

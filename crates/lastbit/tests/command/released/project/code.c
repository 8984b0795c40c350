/* The code that the saved files describe. It calls no library, so it gives the same bits everywhere. */

/* The Taylor series of exp, which is good only near 0. */
float small_exp(float x) { return 1 + x * (1 + x * (0.5f + x * (1 / 6.f + x * (1 / 24.f + x * (1 / 120.f))))); }

float recip(float x) { return 1 / x; }

/* Each of these rounds twice. */
float recip_by_thirds(float x) { return 3 / (3 * x); }
float div_by_recip(float x, float y) { return x * (1 / y); }
double cube(double x) { return x * x * x; }

/* It gives infinity at one input. */
typedef float Lanes __attribute__((vector_size(16)));
Lanes recip_lanes(Lanes x) {
    for (int lane = 0; lane < 4; lane++) x[lane] = 1 / (x[lane] == 1.0005f ? 0 : x[lane]);
    return x;
}

void plain(const float *a, const float *b, float *c, long m, long n, long k) {
    for (long i = 0; i < m; i++)
        for (long j = 0; j < n; j++) {
            float sum = 0;
            for (long t = 0; t < k; t++) sum += a[i * k + t] * b[t * n + j];
            c[i * n + j] = sum;
        }
}

/* The even terms and the odd ones are summed apart. */
void two_lanes(const float *a, const float *b, float *c, long m, long n, long k) {
    for (long i = 0; i < m; i++)
        for (long j = 0; j < n; j++) {
            float sums[2] = {0, 0};
            for (long t = 0; t < k; t++) sums[t % 2] += a[i * k + t] * b[t * n + j];
            c[i * n + j] = sums[0] + sums[1];
        }
}

void drops_last_term(const float *a, const float *b, float *c, long m, long n, long k) {
    for (long i = 0; i < m; i++)
        for (long j = 0; j < n; j++) {
            float sum = 0;
            for (long t = 0; t < k - 1; t++) sum += a[i * k + t] * b[t * n + j];
            c[i * n + j] = sum;
        }
}

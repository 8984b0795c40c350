static long least(long a, long b) { return a < b ? a : b; }

void f(const float *a, const float *b, float *c, long m, long n, long k) {
    for (long i = 0; i < m * n; i++) c[i] = 0;
    for (long p0 = 0; p0 < k; p0 += 32) {
        for (long i0 = 0; i0 < m; i0 += 8) {
            for (long j0 = 0; j0 < n; j0 += 16) {
                for (long i = i0; i < least(i0 + 8, m); i++) {
                    for (long j = j0; j < least(j0 + 16, n); j++) {
                        float sum = 0;
                        for (long p = p0; p < least(p0 + 32, k); p++) {
                            sum += VALUE(VALUE(a[i * k + p]) * b[p * n + j]);
                        }
                        c[i * n + j] += VALUE(sum);
                    }
                }
            }
        }
    }
}

/* Two matrix products for the manual's commands to run on. */

void plain(const float *a, const float *b, float *c, long m, long n, long k) {
    for (long i = 0; i < m; i++)
        for (long j = 0; j < n; j++) {
            float sum = 0;
            for (long t = 0; t < k; t++) sum += a[i * k + t] * b[t * n + j];
            c[i * n + j] = sum;
        }
}

/* It goes along the rows of B, and sums two products before it adds them to C. */
void my_gemm(const float *a, const float *b, float *c, long m, long n, long k) {
    for (long i = 0; i < m; i++, a += k, c += n) {
        for (long j = 0; j < n; j++) c[j] = k % 2 ? a[0] * b[j] : 0;
        for (long t = k % 2; t < k; t += 2)
            for (long j = 0; j < n; j++) c[j] += a[t] * b[t * n + j] + a[t + 1] * b[(t + 1) * n + j];
    }
}

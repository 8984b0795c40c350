void f(const uint16_t *a, const uint16_t *b, uint16_t *c, long m, long n, long k) {
    for (long i0 = 0; i0 < m; i0 += 4) {
        for (long j0 = 0; j0 < n; j0 += 8) {
            long rows = 4, columns = 8;
            if (m - i0 < rows) rows = m - i0;
            if (n - j0 < columns) columns = n - j0;
            float tile[64][64];
            for (long i = 0; i < rows; i++) memset(tile[i], 0, sizeof tile[i]);
            for (long p = 0; p < k; p++) {
                for (long i = 0; i < rows; i++) {
                    float left = VALUE(from_f16(a[(i0 + i) * k + p]));
                    for (long j = 0; j < columns; j++) {
                        tile[i][j] = VALUE(tile[i][j] + left * from_f16(b[p * n + j0 + j]));
                    }
                }
            }
            for (long i = 0; i < rows; i++) {
                for (long j = 0; j < columns; j++) c[(i0 + i) * n + j0 + j] = to_f16(VALUE(tile[i][j]));
            }
        }
    }
}

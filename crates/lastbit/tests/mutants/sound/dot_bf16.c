uint16_t f(const uint16_t *x, const uint16_t *y, long n) {
    float even = 0, odd = 0;
    for (long i = 0; i + 1 < n; i += 2) {
        even = VALUE(even + from_bf16(x[i]) * from_bf16(y[i]));
        odd += VALUE(from_bf16(x[i + 1]) * VALUE(from_bf16(y[i + 1])));
    }
    if (n % 2 == 1) even += from_bf16(x[n - 1]) * from_bf16(y[n - 1]);
    return to_bf16(VALUE(even + odd));
}

FUNCTION output output_at(GLOBAL const input *a, GLOBAL const input *b, long row, long column, long m, long n, long k) {
    int order = order_at(row, column, k);
    if (k < 1 || order == 0) return finish(k == 0 ? 0 : NAN);
    job j = {a + (A_IS_TRANSPOSED ? row : row * k), b ? b + (B_IS_TRANSPOSED ? column * k : column) : b,
             A_IS_TRANSPOSED ? m : 1, B_IS_TRANSPOSED ? 1 : n, 0};
    real last_zero, total = sum_by(&j, order, k, &last_zero);
    return finish(total + last_zero);
}

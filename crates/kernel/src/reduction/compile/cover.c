/* Computes and stores the job's outputs. */
static void store(job *j, int order, long k, output *c, long n, const long *rows, long height, const long *columns, long width) {
    real last_zero;
    for (long r = 0; r < height; r++)
        __builtin_prefetch(c + rows[r] * n + columns[0], 1, 2), __builtin_prefetch(c + rows[r] * n + columns[width - 1], 1, 2);
    sum s = sum_by(j, order, k, &last_zero);
    int is_solid = columns[width - 1] - columns[0] == width - 1;
    for (long r = 0; r < height; r++) {
        output *__restrict to = c + rows[r] * n;
        const real *__restrict from = s->value + r * j->columns;
        long x = 0;
        for (to += is_solid ? columns[0] : 0; is_solid && x + LANES <= width; x += LANES)
            for (int i = 0; i < LANES; i++) to[x + i] = finish(from[x + i] + last_zero);
        for (; x < width; x++) to[is_solid ? x : columns[x]] = finish(from[x] + last_zero);
    }
    release(j, s);
}

/* Every output in these rows and columns. */
static void cover(job *j, int order, const real *a, const real *b, output *c, long n, long k,
                  const long *rows, long height, const long *columns, long width) {
    j->rows = height, j->stride = n;
    for (long r = 0; r < height && r < ROWS; r++) j->a[r] = a + rows[r] * k;
    while (height <= ROWS && width >= LANES && columns[LANES - 1] - columns[0] == LANES - 1) {
        long solid = LANES;
        while (solid < width && solid < STRIP / height && columns[solid] == columns[0] + solid) solid++;
        j->columns = solid / LANES * LANES, j->b = b + columns[0];
        store(j, order, k, c, n, rows, height, columns, j->columns);
        columns += j->columns, width -= j->columns;
    }
    if (width == 0) return;
    /* As many panels of B as stay in the second-level cache are packed, and then meet every row. */
    long cache = 1 << 19;
#ifdef _SC_LEVEL2_CACHE_SIZE
    if (height * width * k > 1 << 24 && sysconf(_SC_LEVEL2_CACHE_SIZE) > cache) cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    long panels = cache / 8 * 5 / (k * WIDTH * (long)sizeof(real));
    long block = (panels < 1 ? 1 : panels < width / WIDTH + 1 ? panels : width / WIDTH + 1) * WIDTH;
    real *packed = (real *)allocate(block * k * sizeof(real));
    j->rows = ROWS, j->columns = WIDTH, j->stride = 0;
    for (; width > 0; columns += block, width -= block) {
        long some = width < block ? width : block;
        for (long term = 0; term < k; term++)
            for (long x = 0; x < some; x += WIDTH) {
                real *to = packed + x * k + term * WIDTH;
                const real *from = b + term * n;
                if (x + WIDTH <= some && columns[x + WIDTH - 1] - columns[x] == WIDTH - 1) {
                    EACH(v, VECTORS) __builtin_prefetch(from + (term + 8 < k ? 8 * n : 0) + columns[x] + v * LANES);
                    EACH(v, VECTORS) ((vector *)to)[v] = ((const vector *)(from + columns[x]))[v];
                } else {
                    for (long i = 0; i < WIDTH; i++) to[i] = x + i < some ? from[columns[x + i]] : 0;
                }
            }
        for (long y = 0; y < height; y += ROWS) {
            long tall = height - y < ROWS ? height - y : ROWS;
            for (long r = 0; r < ROWS; r++) j->a[r] = a + rows[y + (r < tall ? r : 0)] * k;
            for (long x = 0; x < some; x += WIDTH) {
                j->b = packed + x * k;
                store(j, order, k, c, n, rows + y, tall, columns + x, some - x < WIDTH ? some - x : WIDTH);
            }
        }
    }
    free(packed);
}

/* A row-major copy of a matrix, as the products see it. */
FUNCTION real *copy(const input *from, long rows, long columns, int is_transposed) {
    real *to = (real *)allocate(rows * columns * sizeof(real));
    for (long r = 0; r < rows; r++)
        for (long x = 0; x < columns; x++) to[r * columns + x] = read_input(from[is_transposed ? x * rows + r : r * columns + x]);
    return to;
}

void lastbit_kernel(const input *a, const input *b, output *c, long m, long n, long k) {
    if (m < 1 || n < 1) return;
    if (k < 1 || order_at(0, 0, k) == 0) {
        for (long i = 0; i < m * n; i++) c[i] = finish(k == 0 ? 0 : NAN);
        return;
    }
    real *own_a = IS_CONVERTED || A_IS_TRANSPOSED ? copy(a, m, k, A_IS_TRANSPOSED) : NULL;
    real *own_b = IS_CONVERTED || B_IS_TRANSPOSED ? copy(b, k, n, B_IS_TRANSPOSED) : NULL;
    long *left = (long *)allocate((2 * m + 2 * n) * sizeof(long)), *rows = left + m, *columns = rows + m, *orders = columns + n;
    job j;
    j.spares = NULL;
    for (long r = 0; r < m; r++) left[r] = r;
    /* Rows that have the same orders go together, and within them the columns of each order. */
    for (long count = m, kept, height; count > 0; count = kept) {
        long first = left[0];
        kept = height = 0;
        for (long i = 0; i < count; i++) *(are_alike(first, left[i]) ? &rows[height++] : &left[kept++]) = left[i];
        for (long x = 0; x < n; x++) orders[x] = order_at(first, x, k);
        for (int order = 1; order <= ORDERS; order++) {
            long width = 0;
            for (long x = 0; x < n; x++) columns[width] = x, width += orders[x] == order;
            cover(&j, order, own_a ? own_a : (const real *)a, own_b ? own_b : (const real *)b, c, n, k, rows, height, columns, width);
        }
    }
    while (j.spares) free(spare(&j));
    free(left), free(own_a), free(own_b);
}

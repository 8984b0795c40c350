/* A tile of outputs at a time. Each lane of a vector is its own output, so the vectors change no order. */
#include <unistd.h>
#if defined(__AVX512F__)
#include <immintrin.h>
enum { BYTES = 64, ROWS = 8, VECTORS = 3 };
#define FUSE(a, b, s) BY_TYPE(_mm512_fmadd_ps, _mm512_fmadd_pd)(a, b, s)
#elif defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>
enum { BYTES = 32, ROWS = 6, VECTORS = 2 };
#define FUSE(a, b, s) BY_TYPE(_mm256_fmadd_ps, _mm256_fmadd_pd)(a, b, s)
#elif defined(__aarch64__)
#include <arm_neon.h>
enum { BYTES = 16, ROWS = 6, VECTORS = 3 };
#define FUSE(a, b, s) BY_TYPE(vfmaq_f32, vfmaq_f64)(s, a, b)
#else
enum { BYTES = 16, ROWS = 4, VECTORS = 2 };
#endif
enum { LANES = BYTES / sizeof(real), WIDTH = VECTORS * LANES, STREAMS = 8, STRIP = 8192 };
typedef real vector __attribute__((vector_size(BYTES), aligned(sizeof(real)), may_alias));
#define INLINE static inline __attribute__((always_inline))
#define EACH(i, count) _Pragma("GCC unroll 8") for (int i = 0; i < count; i++)
#define SPLAT(x) ((vector)((x) - (vector){0}))

/* The running sums of some outputs. Each is used once, and then goes back to the spares. */
typedef union sums { real value[STRIP]; union sums *next; } *sum;
#define ZERO ((sum)NULL)
typedef struct {
    const real *a[ROWS], *b;
    /* With few rows, B is read in place: `rows` by `columns` outputs, from rows of B that are `stride` apart. */
    long rows, columns, stride;
    real zero;
    sum spares;
} job;

static void *allocate(size_t bytes) {
    void *memory = aligned_alloc(64, (bytes / 64 + 1) * 64);
    if (!memory) abort();
    return memory;
}

INLINE sum spare(job *j) {
    sum s = j->spares;
    if (!s) return (sum)allocate(sizeof *s);
    j->spares = s->next;
    return s;
}

INLINE void release(job *j, sum s) { s->next = j->spares, j->spares = s; }

INLINE vector step(vector s, vector a, vector b, int fused) {
    if (!fused) {
        vector product = a * b;
        HIDE(product);
        return s + product;
    }
#ifdef FUSE
    return FUSE(a, b, s);
#else
    for (int i = 0; i < LANES; i++) s[i] = fma(a[i], b[i], s[i]);
    return s;
#endif
}

INLINE void stream(job *j, vector *out, int is_fresh, long term, long stride, int count, int fused) {
    const long vectors = j->columns / LANES, rows = j->rows;
    const real *b = j->b + term * j->stride;
    const long gap = stride * j->stride;
    real a[ROWS][STREAMS], zero = j->zero;
    for (long r = 0; r < rows; r++) EACH(t, count) a[r][t] = j->a[r][term + t * stride];
    for (long v = 0; v < vectors; v++) {
        vector factor[STREAMS];
        EACH(t, count) factor[t] = ((const vector *)(b + t * gap))[v];
        for (long r = 0; r < rows; r++) {
            vector s = is_fresh ? SPLAT(zero) : out[r * vectors + v];
            EACH(t, count) s = step(s, SPLAT(a[r][t]), factor[t], fused);
            out[r * vectors + v] = s;
        }
    }
}

INLINE sum run(job *j, sum onto, long term, long stride, long count, int fused) {
    if (count <= 0) return onto;
    sum result = onto ? onto : spare(j);
    vector *out = (vector *)result->value, s[ROWS][VECTORS];
    if (j->stride) {
        for (; count >= STREAMS; count -= STREAMS, term += STREAMS * stride, onto = result)
            stream(j, out, !onto, term, stride, STREAMS, fused);
        for (; count > 0; count--, term += stride, onto = result) stream(j, out, !onto, term, stride, 1, fused);
        return result;
    }
    const real *a[ROWS];
    const vector *b = (const vector *)j->b + term * VECTORS;
    EACH(r, ROWS) a[r] = j->a[r];
    EACH(r, ROWS) EACH(v, VECTORS) s[r][v] = onto ? out[r * VECTORS + v] : SPLAT(j->zero);
    for (; count > 0; count--, term += stride, b += stride * VECTORS) {
        vector factor[VECTORS];
        if (BYTES < 64) __builtin_prefetch(b + 8 * stride * VECTORS);
        EACH(v, VECTORS) factor[v] = b[v];
        EACH(r, ROWS) EACH(v, VECTORS) s[r][v] = step(s[r][v], SPLAT(a[r][term]), factor[v], fused);
    }
    EACH(r, ROWS) EACH(v, VECTORS) out[r * VECTORS + v] = s[r][v];
    return result;
}

static sum add(job *j, sum a, sum b) {
    if (!a && !b) return ZERO;
    if (!a) a = b, b = ZERO;
    vector *out = (vector *)a->value, zero = SPLAT(j->zero);
    for (long v = 0, count = j->rows * j->columns / LANES; v < count; v++) out[v] += b ? ((vector *)b->value)[v] : zero;
    if (b) release(j, b);
    return a;
}

/* `run` adds evenly spaced terms to one sum, and `deal` deals terms in turn to several. */
#define TERMS(name, fused) \
    static sum run_##name(job *j, sum s, long term, long stride, long count) { return run(j, s, term, stride, count, fused); } \
    FUNCTION void deal_##name(job *j, sum *lane, int lanes, long from, long count) { \
        for (int i = 0; i < lanes; i++) lane[i] = run_##name(j, lane[i], from + i, lanes, (count - i + lanes - 1) / lanes); \
    }
#define SUMS(name) FUNCTION sum add_##name(job *j, sum a, sum b) { return add(j, a, b); }

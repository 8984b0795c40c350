/* One output at a time. */
typedef real sum;
typedef struct {
    GLOBAL const input *a, *b;
    long a_step, b_step;
    real zero;
} job;
#define ZERO (j->zero)
#define FACTORS(term) real a = read_input(j->a[(term) * j->a_step]), b = j->b ? read_input(j->b[(term) * j->b_step]) : 1

/* `run` adds evenly spaced terms to one sum, and `deal` deals terms in turn to several. */
#define TERMS(name, step) \
    FUNCTION sum run_##name(job *j, sum s, long term, long stride, long count) { \
        for (; count > 0; count--, term += stride) { FACTORS(term); s = step; } \
        return s; \
    } \
    FUNCTION void deal_##name(job *j, sum *lane, int lanes, long from, long count) { \
        for (; count >= lanes; count -= lanes, from += lanes) \
            for (int i = 0; i < lanes; i++) lane[i] = run_##name(j, lane[i], from + i, 1, 1); \
        for (int i = 0; i < count; i++) lane[i] = run_##name(j, lane[i], from + i, 1, 1); \
    }
#define SUMS(name, addition) FUNCTION sum add_##name(job *j, sum a, sum b) { return (void)j, addition; }

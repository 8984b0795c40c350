/* Labels a mutant of an exact function: any other bits than the sound one's are a difference.
   It is built with BITS, FRACTION, and one of SCALAR, SCALED (with an integer), VECTOR and ARRAY. */
#include "label.h"

#if BITS == 16
typedef uint16_t Word, Value;
#elif BITS == 32
typedef uint32_t Word;
typedef float Value;
#else
typedef uint64_t Word;
typedef double Value;
#endif
typedef Value Vector __attribute__((vector_size(16)));
#define LANES (16 / sizeof(Word))
#define SIZE ((Word)-1 >> 1)
#define IS_NAN(word) (((word) & SIZE) > (SIZE >> FRACTION << FRACTION))

static int scale;

static void apply(void *f, const Word *x, Word *y, size_t n) {
#if ARRAY
    ((void (*)(const Word *, Word *, size_t))f)(x, y, n);
#elif VECTOR
    for (size_t i = 0; i < n / LANES; i++) ((Vector *)y)[i] = ((Vector (*)(Vector))f)(((Vector *)x)[i]);
#elif SCALED
    for (size_t i = 0; i < n; i++) ((Value *)y)[i] = ((Value (*)(Value, int))f)(((Value *)x)[i], scale);
#else
    for (size_t i = 0; i < n; i++) ((Value *)y)[i] = ((Value (*)(Value))f)(((Value *)x)[i]);
#endif
}

static void compare(const Word *x, Word *got, size_t n, const char *where) {
    static Word want[1 << 20] __attribute__((aligned(64)));
    apply(functions[0], x, want, n);
    apply(functions[1], x, got, n);
    if (!memcmp(want, got, n * sizeof *got)) return;
    for (size_t i = 0; i < n; i++)
        if (want[i] != got[i] && !(IS_NAN(want[i]) && IS_NAN(got[i]))) differ(where);
}

static Word grid[1 << 20] __attribute__((aligned(64))), in[4096] __attribute__((aligned(64))), out[1 << 20] __attribute__((aligned(64)));

int main(int argc, char **argv) {
    load(argv);
    alarm(10);
    size_t count = 0;
    if (BITS == 16) {
        while (count < 1 << 16) grid[count] = count, count++;
    } else {
        /* Each sign and exponent, with each single bit of the fraction, its neighbours, and some fractions at random. */
        for (Word top = 0; top >> (BITS - FRACTION) == 0; top++)
            for (int bit = 0; bit <= FRACTION; bit++)
                for (int way = 0; way < 4; way++) {
                    Word fraction = way < 3 ? ((Word)1 << bit) + way - 1 : ((Word)rand() << 21 ^ rand()) << bit;
                    grid[count++] = top << FRACTION | (fraction & (((Word)1 << FRACTION) - 1));
                }
    }
    compare(grid, out, count, "on the grid");
#if SCALED
    for (int n = -404; n <= 404; n++) {
        scale = abs(n) <= 400 ? n : n < 0 ? INT32_MIN + (n + 404) * 700000000 : INT32_MAX - (404 - n) * 700000000;
        compare(grid, out, count, "on the grid, scaled");
    }
#elif VECTOR || ARRAY
    for (int trial = 0; trial < 1000000; trial++) {
        size_t n = LANES;
        Word *x = in, *y = out, common = grid[rand() % count];
#if ARRAY
        static Buffer buffers[2];
        if (trial == 200000) break;
        n = trial % 500 == 0 ? rand() % 70000 : rand() % (trial % 4 ? 20 : 300);
        x = place(&buffers[0], n * sizeof *x, sizeof *x, 0x42), y = place(&buffers[1], n * sizeof *y, sizeof *y, 0x55);
#endif
        for (size_t i = 0; i < n; i++) x[i] = rand() % (1 + trial % 8) ? common : grid[rand() % count];
        compare(x, y, n, "in a mixed or ragged call");
#if ARRAY
        check_margins(&buffers[0], 0x42), check_margins(&buffers[1], 0x55);
#endif
    }
#endif
#if BITS == 32 && !SCALED
    alarm(600);
    for (uint64_t first = 0; first >> 32 == 0; first += 4096) {
        for (int i = 0; i < 4096; i++) in[i] = first + i;
        compare(in, out, 4096, "among all inputs");
    }
#endif
}

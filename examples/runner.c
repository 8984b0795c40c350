/* A runner for `lastbit sweep 'exec:COMMAND'`, for a little-endian machine and an f32 function of one argument.
 *
 *     cc -O2 runner.c -o runner -lm
 *     lastbit sweep exec:./runner --fn exp
 *
 * Change `compute`, and build it for wherever the function lives. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef COMPUTE
/* Both buffers have room to the next multiple of 64 values. */
static void compute(const float *x, float *y, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) y[i] = expf(x[i]);
}
#define COMPUTE compute
#endif

enum { MOST = 1 << 16, LISTED = 3 };
static float inputs[MOST], results[MOST];

static int fail(const char *cause) {
    fprintf(stderr, "runner: %s\n", cause);
    return 1;
}

int main(void) {
    struct { char magic[4]; uint32_t count; uint8_t sizes[4]; uint32_t axis; uint64_t first[3]; } request;
    while (fread(&request, sizeof request, 1, stdin) == 1) {
        if (memcmp(request.magic, "LBQ1", 4) || request.count > MOST) return fail("that is not a request");
        if (memcmp(request.sizes, "\4\0\0\4", 4)) return fail("this runner takes one f32, and gives one");
        if (request.axis == LISTED && fread(inputs, 4, request.count, stdin) != request.count) return fail("the list is short");
        for (uint32_t i = 0; i < request.count && request.axis != LISTED; i++) {
            uint32_t bits = (uint32_t)request.first[0] + i;
            memcpy(&inputs[i], &bits, 4);
        }
        COMPUTE(inputs, results, request.count);
        fwrite("LBA1", 4, 1, stdout);
        fwrite(&request.count, 4, 1, stdout);
        fwrite(results, 4, request.count, stdout);
        if (fflush(stdout)) return fail("cannot write the results");
    }
    return 0;
}

/* What the labelling programs share. They take the sound library and a mutant, and exit with 0 only if they see no
   difference: a crash or an alarm is one. They use nothing of lastbit's. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define ROOM (1 << 20)
#define MARGIN 256

static void *functions[2];

static void load(char **argv) {
    for (int side = 0; side < 2; side++) {
        void *library = dlopen(argv[1 + side], RTLD_NOW);
        if (!library || !(functions[side] = dlsym(library, "f"))) exit(99);
    }
}

static void differ(const char *where) { puts(where); exit(1); }

/* A buffer somewhere between two pages that trap, with known bytes around it. */
typedef struct { unsigned char *room, *start, *end; } Buffer;

static unsigned char *near(Buffer *buffer, long at) { return at < 0 ? buffer->room : buffer->room + (at > ROOM ? ROOM : at); }

static void *place(Buffer *buffer, size_t bytes, size_t size, int filler) {
    if (!buffer->room) {
        buffer->room = (unsigned char *)mmap(0, 3 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + ROOM;
        mprotect(buffer->room, ROOM, PROT_READ | PROT_WRITE);
    }
    long at = rand() % 4 == 0 ? ROOM - bytes : rand() % 3 == 0 ? 0 : 4096 + rand() % 64 * size;
    buffer->start = buffer->room + at, buffer->end = buffer->start + bytes;
    unsigned char *first = near(buffer, at - MARGIN);
    memset(first, filler, near(buffer, at + bytes + MARGIN) - first);
    return buffer->start;
}

static void check_margins(Buffer *buffer, int filler) {
    for (unsigned char *at = near(buffer, buffer->start - buffer->room - MARGIN); at < buffer->start; at++)
        if (*at != filler) differ("it writes before a buffer");
    for (unsigned char *at = buffer->end; at < near(buffer, buffer->end - buffer->room + MARGIN); at++)
        if (*at != filler) differ("it writes after a buffer");
}

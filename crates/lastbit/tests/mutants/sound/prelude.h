/* What every subject and mutant is built with. It is never mutated. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef float f32x4 __attribute__((vector_size(16)));
typedef int32_t i32x4 __attribute__((vector_size(16)));
typedef uint16_t u16x8 __attribute__((vector_size(16)));

static inline uint32_t to_bits(float x) { uint32_t u; memcpy(&u, &x, 4); return u; }
static inline float from_bits(uint32_t u) { float x; memcpy(&x, &u, 4); return x; }
static inline float from_bf16(uint16_t h) { return from_bits((uint32_t)h << 16); }
static inline uint16_t to_bf16(float x) { return x != x ? 0x7fc0 : (to_bits(x) + 0x7fff + (to_bits(x) >> 16 & 1)) >> 16; }
static inline float from_f16(uint16_t h) { _Float16 x; memcpy(&x, &h, 2); return x; }
static inline uint16_t to_f16(float x) { _Float16 y = x; uint16_t h; memcpy(&h, &y, 2); return h; }

/* A subject marks with VALUE each number that a mutant may cast or clamp. */
#define VALUE(x) (x)
#define AS_F32(x) ((float)(x))
#define AS_F16(x) from_f16(to_f16(x))
#define AS_BF16(x) from_bf16(to_bf16(x))
#define AS_TF32(x) from_bits(to_bits(x) & ~0x1fffu)
#define CLAMP_LOW(x) ((x) < -448 ? -448 : (x))
#define CLAMP_HIGH(x) ((x) > 65504 ? 65504 : (x))
#define CLAMP_FINITE(x) ((x) > 3e38f ? 3e38f : (x))
#define SKIP_SMALL(x) (fabs(x) < 1e-7 ? 0 : (x))
#define FLUSH(x) (fabs(x) < 0x1p-126 ? 0 * (x) : (x))
#define NAN_TO_ZERO(x) ((x) != (x) ? 0 : (x))
#define NEVER(condition) if (0)
#define ALWAYS(condition) if (1)

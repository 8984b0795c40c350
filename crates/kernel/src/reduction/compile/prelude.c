#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__NO_SIGNED_ZEROS__) || __FINITE_MATH_ONLY__
#error "Fast-math would change the order of the additions. Build this file without it."
#endif
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#ifndef __cplusplus
#include <tgmath.h>
#endif
#if FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16
#error "This target keeps excess precision. On x86, build with -mfpmath=sse."
#endif
#ifdef __clang__
#pragma float_control(precise, on)
#endif

#define FUNCTION static inline __attribute__((unused))
#define TABLE static const
#define TABLE_POINTER const long *
#define GLOBAL
/* Hides a product from the compiler, which then cannot fuse it with an addition whatever its flags. */
#if defined(__x86_64__)
#define HIDE(x) __asm__("" : "+v"(x))
#elif defined(__aarch64__)
#define HIDE(x) __asm__("" : "+w"(x))
#else
#define HIDE(x) __asm__("" : "+m"(x))
#endif

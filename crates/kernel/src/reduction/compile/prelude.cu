#if __USE_FAST_MATH__ + 0 || __CUDA_FTZ + 0 || defined(__FAST_MATH__)
#error "Fast-math would flush subnormals. Build this file without it."
#endif

#define FUNCTION static __device__ inline
#define TABLE static __device__ const
#define TABLE_POINTER const long *
#define GLOBAL
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#endif
#ifndef LONG_MAX
#define LONG_MAX ((long)(~0UL >> 1))
#endif
/* These intrinsics are never fused with an addition. */
FUNCTION float multiply(float a, float b) { return __fmul_rn(a, b); }
FUNCTION double multiply(double a, double b) { return __dmul_rn(a, b); }

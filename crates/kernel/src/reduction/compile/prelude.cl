#if defined(__FAST_RELAXED_MATH__) || __FINITE_MATH_ONLY__
#error "Relaxed math would change the order of the additions. Build this file without it."
#endif
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define FUNCTION static inline
#define TABLE __constant
#define TABLE_POINTER __constant long *
#define GLOBAL __global
/* Hides a product from the compiler, which then cannot fuse it with an addition even under -cl-mad-enable. */
#define HIDE(x) { volatile real hidden = x; x = hidden; }

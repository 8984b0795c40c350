/* CUDA 11's driver, NVRTC and cuBLAS, as far as lastbit calls them, on the CPU. Whatever is compiled, the kernel that
   runs is the wrapper of f(x) = x in f32. Memory on the "device" starts as NaNs, so a copy that is left out shows. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define SUCCEEDS(name) int name(void) { return 0; }
#define STORES(name, type, value) int name(type *to) { *to = value; return 0; }

SUCCEEDS(cuInit)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuEventRecord)
#ifndef TOO_OLD
SUCCEEDS(cuEventSynchronize)
#endif
STORES(cuDriverGetVersion, int, 11040)
STORES(cuDeviceGetCount, int, 1)
STORES(cuDeviceGet, int, 0)
STORES(cuDevicePrimaryCtxRetain, void *, "context")
STORES(cuModuleLoadData, void *, "module")
STORES(cuModuleGetFunction, void *, "function")
STORES(cuStreamCreate, void *, "stream")
STORES(cuEventCreate, void *, "event")
STORES(cuEventElapsedTime, float, 1)

int cuGetErrorString(int status, const char **to) { *to = "invalid argument"; return 0; }
int cuDeviceGetName(char *to) { strcpy(to, "Fake GPU"); return 0; }
int cuDeviceGetAttribute(int *to, int attribute) { *to = attribute == 75 ? 7 : 5; return 0; }
int cuMemAlloc_v2(void **to, size_t size) { *to = memset(malloc(size), 0xff, size); return 0; }
int cuMemHostAlloc(void **to, size_t size) { return cuMemAlloc_v2(to, size); }
int cuMemFree_v2(void *memory) { free(memory); return 0; }
int cuMemFreeHost(void *memory) { return cuMemFree_v2(memory); }
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t size) { return cuMemcpyHtoDAsync_v2(to, from, size); }

int cuLaunchKernel(void *function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads, unsigned block_y,
                   unsigned block_z, unsigned shared, void *stream, uint32_t ***args) {
    if (getenv("LAUNCH_FAILS")) return 1;
    uint32_t *plan = *args[0], *list = *args[1], *results = *args[2];
    for (uint32_t slot = 0; slot < blocks * threads; slot++) {
        uint32_t step = slot < plan[1] ? plan[1] : slot > plan[2] ? plan[2] : slot;
        results[slot] = plan[0] == 3 ? list[slot] : plan[3] + step;
    }
    return 0;
}

SUCCEEDS(nvrtcCreateProgram)
SUCCEEDS(nvrtcCompileProgram)
SUCCEEDS(nvrtcGetProgramLogSize)
SUCCEEDS(nvrtcGetProgramLog)
SUCCEEDS(nvrtcGetCUBINSize)
SUCCEEDS(nvrtcGetCUBIN)
SUCCEEDS(nvrtcDestroyProgram)

STORES(cublasCreate_v2, void *, "handle")
SUCCEEDS(cublasSetStream_v2)

/* Column-major, as cuBLAS is. */
#define GEMM(name, T) \
    int name(void *handle, int a_transposed, int b_transposed, int m, int n, int k, const T *alpha, const T *a, int lda, \
             const T *b, int ldb, const T *beta, T *c, int ldc) { \
        for (int j = 0; j < n; j++) \
            for (int i = 0; i < m; i++) { \
                T sum = 0; \
                for (int p = 0; p < k; p++) \
                    sum += a[a_transposed ? p + i * lda : i + p * lda] * b[b_transposed ? j + p * ldb : p + j * ldb]; \
                c[i + j * ldc] = *alpha * sum + (*beta ? *beta * c[i + j * ldc] : 0); \
            } \
        return 0; \
    }
GEMM(cublasSgemm_v2, float)
GEMM(cublasDgemm_v2, double)

#include <cuda.h>

#if CUDA_VERSION != 13000
#error "the bindings come from the CUDA 13.0 headers: set NVCC to that toolkit's compiler"
#endif

#include <cupti_activity.h>

// The header renames this to a _v2 that drivers before CUDA 12.8 lack. Every driver has the original.
#undef cuEventElapsedTime
CUresult CUDAAPI cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);

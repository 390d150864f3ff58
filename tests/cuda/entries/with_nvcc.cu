/* For NVIDIA's nvcc. The kernel is compiled, and never launched. */
#include <cusolverDn.h>

#include "check.h"

__global__ void conjugate(cuComplex *x) { x[threadIdx.x] = cuConjf(x[threadIdx.x]); }

int main() {
  cudaDeviceProp properties;
  cublasHandle_t handle;
  double *x, norm;
  int units;
  OK(cudaGetDeviceProperties(&properties, 0));
  OK(cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0));
  CHECK(properties.multiProcessorCount == units);
  OK(cudaMallocManaged(&x, 2 * sizeof *x));
  x[0] = 3, x[1] = 4;
  const cudaMemLocation first = {cudaMemLocationTypeDevice, 0};
  OK(cudaMemAdvise(x, 2 * sizeof *x, cudaMemAdviseSetAccessedBy, first));
  OK(cudaMemPrefetchAsync(x, 2 * sizeof *x, first, 0));
  OK(cublasCreate(&handle));
  OK(cublasDnrm2(handle, 2, x, 1, &norm));
  CHECK(norm == 5);
}

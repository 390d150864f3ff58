/* C and C++ alike. Prints the product of two matrices, then what cuComplex.h makes of (1 + 2i)(3 + 4i). */
#include <cuComplex.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <library_types.h>
#include <stdio.h>

int main(void) {
  double host[12] = {1, 2, 3, 4, 5, 6, 7, 8, NAN, NAN, NAN, NAN}, *device, one = 1, zero = 0;
  cublasHandle_t blas;
  cusolverDnHandle_t solver;
#ifdef __cplusplus
  if (cudaMalloc(&device, sizeof host)) return 1;
#else
  if (cudaMalloc((void **)&device, sizeof host)) return 1;
#endif
  if (cublasCreate(&blas) || cusolverDnCreate(&solver) || cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice) ||
      cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, device, 2, device + 4, 2, &zero, device + 8, 2) ||
      cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost))
    return 1;
  const cuDoubleComplex z = cuCmul(make_cuDoubleComplex(1, 2), make_cuDoubleComplex(3, 4));
  printf("%g %g %g %g %g %g\n", host[8], host[9], host[10], host[11], cuCreal(z), cuCimag(z));
  return cusolverDnDestroy(solver) || cublasDestroy(blas) || cudaFree(device);
}

/* What cuda mode refuses, and how. Nothing here stops the program but the legacy names' own error table. */
#include <cublas.h>
#include <cusolverDn.h>
#include <string.h>

#include "check.h"

int __cudaPushCallConfiguration(), cublasLtMatmul();
void **__cudaRegisterFatBinary();
void __cudaRegisterFunction(), __cudaUnregisterFatBinary(), cublas_dgemv_();

static int reported;
void xerbla_(const char *name, const int *position) { reported = *position; }

static void kernels(void) {
  void **object = __cudaRegisterFatBinary(NULL);
  __cudaRegisterFunction(object);
  OK(cudaPeekAtLastError());
  CHECK(__cudaPushCallConfiguration() && cudaGetLastError() == cudaErrorNotSupported);
  OK(cudaGetLastError());
  const dim3 one = {1, 1, 1};
  CHECK(cudaLaunchKernel(kernels, one, one, NULL, 0, 0) == cudaErrorNotSupported && cudaPeekAtLastError() == cudaErrorNotSupported);
  CHECK(!strcmp(cudaGetErrorName(cudaGetLastError()), "cudaErrorNotSupported"));
  __cudaUnregisterFatBinary(object);
}

static void absent(void) {
  CHECK(cudaGraphLaunch(NULL, NULL) == cudaErrorNotSupported && cudaGetLastError() == cudaErrorNotSupported);
  CHECK(cublasHgemm() == CUBLAS_STATUS_NOT_SUPPORTED && cublasLtMatmul() == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(cusolverDnXgeev(NULL, NULL, CUSOLVER_EIG_MODE_VECTOR) == CUSOLVER_STATUS_NOT_SUPPORTED);
}

static void handles(void) {
  const double one = 1;
  const int two = 2, zero = 0;
  cublasHandle_t handle;
  cusolverDnHandle_t solver;
  OK(cublasCreate(&handle));
  OK(cusolverDnCreate(&solver));
  CHECK(cublasGemmEx(handle, 0, 0, 0, 0, 0, &one, NULL, CUDA_R_16F, 1, NULL, CUDA_R_16F, 1, &one, NULL, CUDA_R_32F, 1,
                     CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(cublasDgemv(handle, CUBLAS_OP_N, 2, 2, &one, NULL, 1, NULL, 1, &one, NULL, 1) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(!reported && !cublasGetError() && !cudaGetLastError());
  cublas_dgemv_("N", &two, &two, &one, &(size_t){0}, &zero, &(size_t){0}, &two, &one, &(size_t){0}, &two);
  CHECK(reported == 6 && cublasGetError() == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(cublasSetStream((cublasHandle_t)solver, NULL) == CUBLAS_STATUS_NOT_INITIALIZED);
  OK(cublasDestroy(handle));
  CHECK(cublasDestroy(handle) == CUBLAS_STATUS_NOT_INITIALIZED);
}

int main(void) {
  kernels();
  absent();
  handles();
}

/* The legacy names on the runtime's allocations and streams. */
#include <cublas.h>
#include <string.h>

#include "check.h"

#undef cudaGetDeviceProperties
cudaError_t cudaGetDeviceProperties(void *, int); /* as Fortran codes bind it */

int main(void) {
  double x[] = {1, 2, 3}, *ours, *theirs;
  cudaStream_t stream;
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OK(cublasAlloc(3, sizeof *x, (void **)&ours));
  OK(cudaMalloc((void **)&theirs, sizeof x));
  OK(cudaMemcpy(ours, x, sizeof x, cudaMemcpyDefault));
  OK(cublasSetKernelStream(stream));
  OK(cublasSetVectorAsync(3, sizeof *x, x, 1, theirs, 1, stream));
  cublasDaxpy(3, 2, ours, 1, theirs, 1);
  OK(cublasGetMatrixAsync(3, 1, sizeof *x, theirs, 3, x, 3, stream));
  OK(cudaStreamSynchronize(stream));
  CHECK(x[0] == 3 && x[1] == 6 && x[2] == 9);

  OK(cudaStreamDestroy(stream));
  OK(cublasShutdown()); /* which forgets the stream */
  OK(cublasDaxpy(3, 2, ours, 1, theirs, 1));

  unsigned char old[sizeof(cudaDeviceProp)];
  cudaDeviceProp whole;
  memset(old, 0xAA, sizeof old);
  OK(cudaGetDeviceProperties(old, 0));
  OK(cudaGetDeviceProperties_v2(&whole, 0));
  CHECK(!memcmp(old, &whole, 728) && old[728] == 0xAA); /* the size of CUDA 11's struct */

  OK(cudaFree(ours));
  OK(cublasFree(theirs));
  puts("freed");
  cublasDaxpy(3, 2, ours, 1, theirs, 1);
  puts("went on");
}

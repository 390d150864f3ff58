/* A batch with a null member, and no wait after it. */
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include "check.h"

int main(void) {
  const double one = 1;
  double *cells, **lists;
  cublasHandle_t handle;
  OK(cublasCreate(&handle));
  OK(cudaMalloc((void **)&cells, 256));
  OK(cudaMalloc((void **)&lists, 3 * sizeof *lists));
  OK(cudaMemcpy(lists, (double *[]){cells, cells + 16, NULL}, 3 * sizeof *lists, cudaMemcpyHostToDevice));
  const double *const *inputs = (const double *const *)lists;
  OK(cublasDgemmBatched(handle, 0, 0, 4, 4, 4, &one, inputs, 4, inputs, 4, &one, lists + 1, 4, 1));
  cublasDgemmBatched(handle, 0, 0, 4, 4, 4, &one, inputs, 4, inputs, 4, &one, lists + 2, 4, 1);
}

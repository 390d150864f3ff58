/* A user's own fortran.c, cut down to two names, and a caller of those. */
#include <cublas.h>
#include <stdio.h>

static int wrapped;

int cublas_alloc_(const int *n, const int *size, size_t *pointer) { return wrapped++, cublasAlloc(*n, *size, (void **)pointer); }

double cublas_dasum_(const int *n, const size_t *x, const int *step) { return wrapped++, cublasDasum(*n, (double *)*x, *step); }

int main(void) {
  const int one = 1, two = 2, size = 8;
  size_t x;
  if (cublas_alloc_(&two, &size, &x) || cublasSetVector(2, 8, (double[]){3, -4}, 1, (void *)x, 1)) return 1;
  const double sum = cublas_dasum_(&two, &x, &one);
  return printf("%g %d\n", sum, wrapped) < 0;
}

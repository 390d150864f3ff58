/* What `clublas doctor` links and runs: one GEMM in the type REAL, on small integers, so that it must be exact. */
#include "cublas.h"

#include <math.h>
#include <stdio.h>

enum { N = 67 };
static REAL a[N][N], b[N][N], c[N][N];

int main(void) {
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) a[j][i] = (i + 2 * j) % 7 - 3, b[j][i] = (3 * i + j) % 5 - 2, c[j][i] = NAN;
  void *on_a, *on_b, *on_c;
  const int size = sizeof(REAL);
  if (cublasAlloc(N * N, size, &on_a) || cublasAlloc(N * N, size, &on_b) || cublasAlloc(N * N, size, &on_c) ||
      cublasSetMatrix(N, N, size, a, N, on_a, N) || cublasSetMatrix(N, N, size, b, N, on_b, N))
    return 1;
  GEMM('N', 'N', N, N, N, 1, on_a, N, on_b, N, 0, on_c, N);
  if (cublasGetError() || cublasGetMatrix(N, N, size, on_c, N, c, N)) return 1;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) {
      REAL sum = 0;
      for (int k = 0; k < N; k++) sum += a[k][i] * b[j][k];
      if (c[j][i] == sum) continue;
      fprintf(stderr, "C(%d,%d) is %g, not %g; update the driver, or choose another device with CLUBLAS_DEVICE\n", i + 1,
              j + 1, c[j][i], sum);
      return 1;
    }
  return 0;
}

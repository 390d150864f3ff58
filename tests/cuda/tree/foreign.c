/* Written as NVIDIA's headers would compile it, for the release that the macros describe. Prints the runtime's
   version, the number of compute units, and cuBLAS's and cuSOLVER's major versions. */
#include <stdio.h>
#include <string.h>

int cudaRuntimeGetVersion(int *), PROPERTIES(void *, int), cudaPointerGetAttributes(void *, const void *);
int cublasGetProperty(int, int *), cusolverGetProperty(int, int *);

enum { POISON = 0x5a };
static _Alignas(8) unsigned char filled[2048];

/* Whether a struct of this size, whose last byte is zero, was written, and no more. */
static int has_size(int bytes) { return filled[bytes - 1] == 0 && filled[bytes] == POISON; }

int report(void) {
  int runtime, units, blas, solver;
  if (cudaRuntimeGetVersion(&runtime) || cublasGetProperty(0, &blas) || cusolverGetProperty(0, &solver)) return 1;
  if (PROPERTIES(memset(filled, POISON, sizeof filled), 0) || !has_size(PROPERTIES_BYTES)) return 2;
  memcpy(&units, filled + UNITS_OFFSET, sizeof units);
  if (cudaPointerGetAttributes(memset(filled, POISON, sizeof filled), NULL) || !has_size(ATTRIBUTES_BYTES)) return 3;
  return printf("%d %d %d %d\n", runtime / 1000, units, blas, solver) < 0;
}

/* Complex scalars, results and arrays that are aligned only as their parts are, as in a Fortran work array.
   With -DDEVICE the arrays go to the device first; with -DBLAS the names are the standard ones. REAL is the parts' type,
   and LETTER the precision. Results come through a hidden pointer. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(2)))
#define JOIN(a, b, c, d) a##b##c##d
#define SPELL(a, b, c, d) JOIN(a, b, c, d)
#ifdef BLAS
#define NAME(name) SPELL(, LETTER, name, _)
#else
#define NAME(name) SPELL(cublas_, LETTER, name, _)
#endif

enum { N = 24, CELLS = N * N };
typedef void *ref;
void NAME(gemm)(ref, ref, ref, ref, ref, ref, ref, ref, ref, ref, ref, ref, ref), NAME(dotc)(ref, ref, ref, ref, ref, ref),
    NAME(rotg)(ref, ref, ref, ref), SPELL(cblas_, LETTER, dotc, _sub)(int, ref, int, ref, int, ref);
int cublas_alloc_(ref, ref, ref), cublas_set_vector_(ref, ref, ref, ref, ref, ref), cublas_get_vector_(ref, ref, ref, ref, ref, ref);

static REAL work[6 * CELLS + 16] __attribute__((aligned(16)));

static REAL *carve(int count, REAL re, REAL im) {
  static int used = 1;
  REAL *start = work + used;
  for (int i = 0; i < count; i++) work[used++] = re, work[used++] = im;
  return start;
}

int main(void) {
  int n = N, one = 1;
  REAL *a = carve(CELLS, 1, 2), *b = carve(CELLS, 3, -1), *c = carve(CELLS, NAN, NAN);
  REAL *alpha = carve(1, 0, 1), *beta = carve(1, 0, 0), *result = carve(1, NAN, NAN), cosine;
  ref arrays[] = {a, b, c};
#ifdef DEVICE
  int cells = CELLS, size = 2 * sizeof(REAL);
  size_t addresses[3];
  for (int i = 0; i < 3; i++) {
    EXPECT(!cublas_alloc_(&cells, &size, &addresses[i]) && !cublas_set_vector_(&cells, &size, arrays[i], &one, &addresses[i], &one));
    arrays[i] = &addresses[i];
  }
#endif
  NAME(gemm)("N", "N", &n, &n, &n, alpha, arrays[0], &n, arrays[1], &n, beta, arrays[2], &n);
#ifdef DEVICE
  EXPECT(!cublas_get_vector_(&cells, &size, arrays[2], &one, c, &one));
#endif
  for (int i = 0; i < CELLS; i++) EXPECT(c[2 * i] == -5 * N && c[2 * i + 1] == 5 * N);

  NAME(dotc)(result, &n, arrays[0], &one, arrays[1], &one);
  EXPECT(result[0] == N && result[1] == -7 * N);
#ifdef BLAS
  SPELL(cblas_, LETTER, dotc, _sub)(N, b, 1, a, 1, result);
  EXPECT(result[0] == N && result[1] == 7 * N);
#endif

  REAL *r = carve(1, 3, 4);
  NAME(rotg)(r, carve(1, 0, 12), &cosine, result);
  EXPECT(fabs(hypot(r[0], r[1]) - 13) < 1e-5 && fabs(cosine - 5. / 13) < 1e-6 && fabs(result[1] + 36. / 65) < 1e-6);
  return puts("done") < 0;
}

/* A user's program, for -DMODE_device and so on. Every call has new sizes, offsets and scalars, and the data are whole
   numbers, so each result must be exactly that of the loops here. It ends with an illegal call, and prints "done". */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LD = 24, CELLS = 3 * LD * LD, ROUNDS = 60 };
static double wanted[CELLS], got[CELLS]; /* three matrices; the routines below take offsets into them */

#if defined MODE_clblas || defined MODE_clblast
#ifdef MODE_clblas
#define CLBLAS
#endif
#include "either.h"
static struct place place;
static cl_mem cells, result;
#define END QUEUED(place.queue, NULL, NULL)

static void begin(void) {
  place = open_place(0);
  cells = upload(place, wanted, sizeof wanted), result = constant(place, 1, NAN);
}
static void fetch(void) { download(place, cells, got, sizeof got); }
static void axpy(int n, double alpha, int x, int y) { OK(CALL(Daxpy, n, alpha, cells, x, 1, cells, y, 1, END)); }
static double dot(int n, int x, int y) {
  double sum;
  OK(CALL(Ddot, n, result, 0, cells, x, 1, cells, y, 1, SCRATCH END));
  download(place, result, &sum, sizeof sum);
  return sum;
}
static void gemm(int m, int n, int k, double alpha, int a, int b, int c) {
  OK(CALL(Dgemm, COLUMNS, PLAIN, PLAIN, m, n, k, alpha, cells, a, LD, cells, b, LD, 1, cells, c, LD, END));
}
static int refuses_a_short_column(void) {
  return CALL(Dgemm, COLUMNS, PLAIN, PLAIN, 2, 2, 2, 1, cells, 0, 1, cells, 8, 2, 1, cells, 16, 2, END) != 0;
}

#else
#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(2)))
#ifdef MODE_blas
#define NAME(routine) routine##_
#else
#define NAME(routine) cublas_##routine##_
#endif
typedef const void *In;
void NAME(daxpy)(In, In, In, In, void *, In), NAME(dgemm)(In, In, In, In, In, In, In, In, In, In, In, void *, In);
double NAME(ddot)(In, In, In, In, In);
static const int one = 1, ld = LD;
static int illegal;

#ifdef MODE_device
#include <cublas.h>
static double *cells;
#define AT(offset) &(double *){cells + (offset)}
static void begin(void) {
  EXPECT(!cublasAlloc(CELLS, sizeof *cells, (void **)&cells) && !cublasSetVector(CELLS, sizeof *cells, wanted, 1, cells, 1));
}
static void fetch(void) { EXPECT(!cublasGetVector(CELLS, sizeof *cells, cells, 1, got, 1)); }
#else
#define AT(offset) got + (offset)
static void begin(void) { memcpy(got, wanted, sizeof got); }
static void fetch(void) {}
#endif

static void axpy(int n, double alpha, int x, int y) { NAME(daxpy)(&n, &alpha, AT(x), &one, AT(y), &one); }
static double dot(int n, int x, int y) { return NAME(ddot)(&n, AT(x), &one, AT(y), &one); }
static void gemm(int m, int n, int k, double alpha, int a, int b, int c) {
  NAME(dgemm)("N", "N", &m, &n, &k, &alpha, AT(a), &ld, AT(b), &ld, &(double){1}, AT(c), &ld);
}
void xerbla_(const char *name, const int *position) { illegal = *position; }
static int refuses_a_short_column(void) {
  gemm(LD + 1, 2, 2, 1, 0, LD * LD, 2 * LD * LD);
  return illegal == 8;
}
#endif

static int draw(int least, int most) { return least + rand() % (most - least + 1); }
static int block_of(int matrix) { return matrix * LD * LD + draw(0, LD / 2) + LD * draw(0, LD / 2); }

int main(void) {
  for (int i = 0; i < CELLS; i++) wanted[i] = draw(-9, 9);
  begin();
  for (int round = 0; round < ROUNDS; round++) {
    const int m = draw(1, LD / 2), n = draw(1, LD / 2), k = draw(1, LD / 2), a = block_of(0), b = block_of(1), c = block_of(2);
    const double alpha = draw(-3, 3);
    double sum = 0;
    axpy(m * n, alpha, a, b);
    for (int i = 0; i < m * n; i++) wanted[b + i] += alpha * wanted[a + i];
    gemm(m, n, k, alpha, a, b, c);
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++)
        for (int l = 0; l < k; l++) wanted[c + i + j * LD] += alpha * wanted[a + i + l * LD] * wanted[b + l + j * LD];
    for (int i = 0; i < n * k; i++) sum += wanted[b + i] * wanted[c + i];
    EXPECT(dot(n * k, b, c) == sum);
  }
  EXPECT(refuses_a_short_column());
  fetch();
  for (int i = 0; i < CELLS; i++) EXPECT(got[i] == wanted[i]);
  return puts("done") < 0;
}

/* Stands in for NVIDIA's wrappers: the names that the benchmark's Fortran calls, on the host BLAS.
   A "device pointer" is a host address. With THUNKING, arrays come directly. */
#include <stdlib.h>
#include <string.h>

typedef void *P;
#ifdef THUNKING
#define AT(array) array
#else
#define AT(array) *(P *)array
#endif
#ifndef ROTATE
#define ROTATE 1
#endif

int cublas_init_(void) { return 0; }
int cublas_shutdown_(void) { return 0; }
int cublas_alloc_(int *n, int *size, P *address) { return !(*address = calloc(*n, *size)); }
void cublas_free_(P *address) { free(*address); }

static void copy(size_t rows, size_t columns, size_t size, char *from, size_t from_ld, char *to, size_t to_ld) {
  for (size_t j = 0; j < columns; j++) memcpy(to + j * to_ld * size, from + j * from_ld * size, rows * size);
}
void cublas_set_matrix_(int *m, int *n, int *size, P a, int *lda, P *b, int *ldb) { copy(*m, *n, *size, a, *lda, *b, *ldb); }
void cublas_get_matrix_(int *m, int *n, int *size, P *a, int *lda, P b, int *ldb) { copy(*m, *n, *size, *a, *lda, b, *ldb); }
void cublas_set_vector_(int *n, int *size, P x, int *incx, P *y, int *incy) { copy(1, *n, *size, x, *incx, *y, *incy); }
void cublas_get_vector_(int *n, int *size, P *x, int *incx, P y, int *incy) { copy(1, *n, *size, *x, *incx, y, *incy); }

/* Every argument is an address, so one list of parameters, longer than any routine's, serves them all. */
#define FORWARD(type, name, ...)                                                                   \
  type cublas_##name##_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, P m) {         \
    type name##_(P, P, P, P, P, P, P, P, P, P, P, P, P);                                           \
    __VA_ARGS__;                                                                                   \
    return name##_(a, b, c, d, e, f, g, h, i, j, k, l, m);                                         \
  }
#define ARRAY(x) x = AT(x)
FORWARD(int, idamax, ARRAY(b))
FORWARD(double, dnrm2, ARRAY(b))
FORWARD(double, dznrm2, ARRAY(b))
FORWARD(double, ddot, ARRAY(b), ARRAY(d))
FORWARD(void, dswap, ARRAY(b), ARRAY(d))
FORWARD(void, drot, ARRAY(b), ARRAY(d); if (!ROTATE) return)
FORWARD(void, dscal, ARRAY(c))
FORWARD(void, zscal, ARRAY(c))
FORWARD(void, daxpy, ARRAY(c), ARRAY(e))
FORWARD(void, dger, ARRAY(d), ARRAY(f), ARRAY(h))
FORWARD(void, zgerc, ARRAY(d), ARRAY(f), ARRAY(h))
FORWARD(void, dsymv, ARRAY(d), ARRAY(f), ARRAY(i))
FORWARD(void, dgemv, ARRAY(e), ARRAY(g), ARRAY(j))
FORWARD(void, zgemv, ARRAY(e), ARRAY(g), ARRAY(j))
FORWARD(void, dsyrk, ARRAY(f), ARRAY(i))
FORWARD(void, dtrsm, ARRAY(h), ARRAY(j))
FORWARD(void, dgemm, ARRAY(g), ARRAY(i), ARRAY(l))

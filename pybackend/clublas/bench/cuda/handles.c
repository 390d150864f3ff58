/* The legacy names that ../fortran calls, on one handle, so that the same algorithms measure the handle API. */
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include "../common/checked.h"

static cublasHandle_t handle;

static cublasOperation_t op(const char *letter) {
  return *letter == 'N' ? CUBLAS_OP_N : *letter == 'T' ? CUBLAS_OP_T : CUBLAS_OP_C;
}
static cublasFillMode_t fill(const char *letter) {
  return *letter == 'U' ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

/* Fortran aligns a complex number as a real one, and NVIDIA's library needs more. */
#define COMPLEX(parts) \
  &(cuDoubleComplex) { ((double *)parts)[0], ((double *)parts)[1] }
#define REAL(value) value

void cublas_init_(void) { CHECK(handle ? 0 : cublasCreate(&handle)); }
void cublas_shutdown_(void) { CHECK(cublasDestroy(handle)); }
int cublas_alloc_(int *n, int *size, void **address) { return cudaMalloc(address, (size_t)*n * *size); }
void cublas_free_(void **address) { CHECK(cudaFree(*address)); }

void cublas_set_vector_(int *n, int *size, void *x, int *incx, void **y, int *incy) {
  CHECK(cublasSetVector(*n, *size, x, *incx, *y, *incy));
}
void cublas_get_vector_(int *n, int *size, void **x, int *incx, void *y, int *incy) {
  CHECK(cublasGetVector(*n, *size, *x, *incx, y, *incy));
}
void cublas_set_matrix_(int *m, int *n, int *size, void *a, int *lda, void **b, int *ldb) {
  CHECK(cublasSetMatrix(*m, *n, *size, a, *lda, *b, *ldb));
}
void cublas_get_matrix_(int *m, int *n, int *size, void **a, int *lda, void *b, int *ldb) {
  CHECK(cublasGetMatrix(*m, *n, *size, *a, *lda, b, *ldb));
}

#define RETURN(type, routine, ...)              \
  type result;                                  \
  CHECK(routine(handle, __VA_ARGS__, &result)); \
  return result

int cublas_idamax_(int *n, void **x, int *incx) { RETURN(int, cublasIdamax, *n, *x, *incx); }
double cublas_dnrm2_(int *n, void **x, int *incx) { RETURN(double, cublasDnrm2, *n, *x, *incx); }
double cublas_dznrm2_(int *n, void **x, int *incx) { RETURN(double, cublasDznrm2, *n, *x, *incx); }
double cublas_ddot_(int *n, void **x, int *incx, void **y, int *incy) {
  RETURN(double, cublasDdot, *n, *x, *incx, *y, *incy);
}

void cublas_dswap_(int *n, void **x, int *incx, void **y, int *incy) {
  CHECK(cublasDswap(handle, *n, *x, *incx, *y, *incy));
}
void cublas_dscal_(int *n, void *alpha, void **x, int *incx) { CHECK(cublasDscal(handle, *n, alpha, *x, *incx)); }
void cublas_zscal_(int *n, void *alpha, void **x, int *incx) {
  CHECK(cublasZscal(handle, *n, COMPLEX(alpha), *x, *incx));
}
void cublas_daxpy_(int *n, void *alpha, void **x, int *incx, void **y, int *incy) {
  CHECK(cublasDaxpy(handle, *n, alpha, *x, *incx, *y, *incy));
}
void cublas_drot_(int *n, void **x, int *incx, void **y, int *incy, void *c, void *s) {
  CHECK(cublasDrot(handle, *n, *x, *incx, *y, *incy, c, s));
}

#define GER(name, routine, TYPE)                                                                         \
  void name(int *m, int *n, void *alpha, void **x, int *incx, void **y, int *incy, void **a, int *lda) { \
    CHECK(routine(handle, *m, *n, TYPE(alpha), *x, *incx, *y, *incy, *a, *lda));                         \
  }
GER(cublas_dger_, cublasDger, REAL)
GER(cublas_zgerc_, cublasZgerc, COMPLEX)

#define GEMV(name, routine, TYPE)                                                                                    \
  void name(char *trans, int *m, int *n, void *alpha, void **a, int *lda, void **x, int *incx, void *beta, void **y, \
            int *incy) {                                                                                             \
    CHECK(routine(handle, op(trans), *m, *n, TYPE(alpha), *a, *lda, *x, *incx, TYPE(beta), *y, *incy));              \
  }
GEMV(cublas_dgemv_, cublasDgemv, REAL)
GEMV(cublas_zgemv_, cublasZgemv, COMPLEX)

void cublas_dsymv_(char *uplo, int *n, void *alpha, void **a, int *lda, void **x, int *incx, void *beta, void **y,
                   int *incy) {
  CHECK(cublasDsymv(handle, fill(uplo), *n, alpha, *a, *lda, *x, *incx, beta, *y, *incy));
}
void cublas_dgemm_(char *transa, char *transb, int *m, int *n, int *k, void *alpha, void **a, int *lda, void **b,
                   int *ldb, void *beta, void **c, int *ldc) {
  CHECK(cublasDgemm(handle, op(transa), op(transb), *m, *n, *k, alpha, *a, *lda, *b, *ldb, beta, *c, *ldc));
}
void cublas_dsyrk_(char *uplo, char *trans, int *n, int *k, void *alpha, void **a, int *lda, void *beta, void **c,
                   int *ldc) {
  CHECK(cublasDsyrk(handle, fill(uplo), op(trans), *n, *k, alpha, *a, *lda, beta, *c, *ldc));
}
void cublas_dtrsm_(char *side, char *uplo, char *trans, char *diag, int *m, int *n, void *alpha, void **a, int *lda,
                   void **b, int *ldb) {
  CHECK(cublasDtrsm(handle, *side == 'L' ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT, fill(uplo), op(trans),
                    *diag == 'U' ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, *m, *n, alpha, *a, *lda, *b, *ldb));
}

/* cusolverDn's factorisations, and trsm. Each is checked by a product with a random vector, on the device. */
#include "device.h"
#include "solver.h"

/* Calls the routine of the row's precision, which may have another name for complex numbers. */
#define TYPED_AS(library, real, complex, ...)                    \
  CHECK((int)(letter == 's'   ? library##S##real(__VA_ARGS__)    \
              : letter == 'd' ? library##D##real(__VA_ARGS__)    \
              : letter == 'c' ? library##C##complex(__VA_ARGS__) \
                              : library##Z##complex(__VA_ARGS__)))
#define TYPED(library, name, ...) TYPED_AS(library, name, name, __VA_ARGS__)

typedef struct {
  int n;
  void *a, *x, *ax, *one, *zero;
} Problem;

static void *constant(int elements, double real) {
  void *array = on_host(elements);
  for (int i = 0; i < elements; i++) set_part(array, i << is_complex(), real);
  return array;
}

static void times_matrix(Problem p, void *a, void *x, void *y) {
  TYPED(cublas, gemv, handle, PLAIN, p.n, p.n, p.one, a, p.n, x, 1, p.zero, y, 1);
}

static void times_triangle(Problem p, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag) {
  TYPED(cublas, trmv, handle, uplo, trans, diag, p.n, p.a, p.n, p.x, 1);
}

/* The rest of the matrix has a norm of under 2 sqrt(n). */
static void make_diagonal_large(Problem p) {
  CHECK(cublasSetVector(p.n, bytes(1), constant(p.n, 4 * sqrt(p.n)), 1, p.a, p.n + 1));
}

/* Each of these leaves A x in `ax`, and returns the same by way of its result. */
static void *lu(Problem p) {
  const int n = p.n;
  int *pivots = on_device(n);
  times_matrix(p, p.a, p.x, p.ax);
  TYPED(cusolverDn, getrf_bufferSize, solver, n, n, p.a, n, &work_length);
  void *space = work();
  start_clock();
  TYPED(cusolverDn, getrf, solver, n, n, p.a, n, space, pivots, info);
  stop_clock(1);
  check_info();
  times_triangle(p, UPPER, PLAIN, NON_UNIT), times_triangle(p, LOWER, PLAIN, CUBLAS_DIAG_UNIT);
  const int *swaps = downloaded(pivots, n);
  char *y = downloaded(p.x, n), held[sizeof(cuDoubleComplex)];
  for (int i = n - 1; i >= 0; i--) {
    CHECK(swaps[i] <= i || swaps[i] > n);
    char *here = y + bytes(i), *there = y + bytes(swaps[i] - 1);
    memcpy(held, here, bytes(1)), memmove(here, there, bytes(1)), memcpy(there, held, bytes(1));
  }
  return y;
}

static void *cholesky(Problem p) {
  const int n = p.n;
  make_diagonal_large(p);
  TYPED_AS(cublas, symv, hemv, handle, LOWER, n, p.one, p.a, n, p.x, 1, p.zero, p.ax, 1);
  TYPED(cusolverDn, potrf_bufferSize, solver, LOWER, n, p.a, n, &work_length);
  void *space = work();
  start_clock();
  TYPED(cusolverDn, potrf, solver, LOWER, n, p.a, n, space, work_length, info);
  stop_clock(1);
  check_info();
  times_triangle(p, LOWER, ADJOINT, NON_UNIT), times_triangle(p, LOWER, PLAIN, NON_UNIT);
  return downloaded(p.x, n);
}

static void *qr(Problem p) {
  const int n = p.n;
  times_matrix(p, p.a, p.x, p.ax);
  TYPED(cusolverDn, geqrf_bufferSize, solver, n, n, p.a, n, &work_length);
  void *space = work(), *tau = on_device(n);
  start_clock();
  TYPED(cusolverDn, geqrf, solver, n, n, p.a, n, tau, space, work_length, info);
  stop_clock(1);
  check_info();
  times_triangle(p, UPPER, PLAIN, NON_UNIT);
  TYPED_AS(cusolverDn, ormqr_bufferSize, unmqr_bufferSize, solver, LEFT, PLAIN, n, 1, n, p.a, n, tau, p.x, n,
           &work_length);
  TYPED_AS(cusolverDn, ormqr, unmqr, solver, LEFT, PLAIN, n, 1, n, p.a, n, tau, p.x, n, work(), work_length, info);
  return downloaded(p.x, n);
}

/* For n right-hand sides, which are A in the check. */
static void *substitution(Problem p) {
  const int n = p.n;
  void *b = on_device((size_t)n * n), *x = on_device(n);
  make_diagonal_large(p), randomise_on_device(b, n, n), copy(x, p.x, n);
  times_matrix(p, b, x, p.ax);
  start_clock();
  TYPED(cublas, trsm, handle, LEFT, LOWER, PLAIN, NON_UNIT, n, n, p.one, p.a, n, b, n);
  stop_clock(1);
  times_matrix(p, b, x, p.x), times_triangle(p, LOWER, PLAIN, NON_UNIT);
  return downloaded(p.x, n);
}

static void solve(void *(*method)(Problem), int n) {
  const int before = mark();
  Problem p = {n, on_device((size_t)n * n), uploaded(random_on_host(n), n), on_device(n), constant(1, 1), on_host(1)};
  randomise_on_device(p.a, n, n);
  const void *got = method(p);
  compare(got, downloaded(p.ax, n), n), fingerprint(got, n);
  release_to(before);
}

/* A row with no order meets a size from each hundredth of the range, out of order. */
static void run(void *(*method)(Problem)) {
  enum { SIZES = 100, LEAST = 100, BAND = 29, STRIDE = 37 };
  start_solver();
  if (order)
    for (int i = 0; i < 1 + scale / order; i++) solve(method, order);
  else
    for (int i = 0; i < scaled(SIZES); i++) {
      const int least = LEAST + i * STRIDE % SIZES * BAND;
      solve(method, new_size_in(least, least + BAND - 1));
    }
}

static void getrf(void) { run(lu); }
static void potrf(void) { run(cholesky); }
static void geqrf(void) { run(qr); }
static void trsm(void) { run(substitution); }

const Row rows[] = {ROW(getrf), ROW(potrf), ROW(geqrf), ROW(trsm), {0}};

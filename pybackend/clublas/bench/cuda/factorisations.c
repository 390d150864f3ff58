/* cusolverDn's factorisations. Each is checked by its factors' product with a random vector, on the device. */
#include <cusolverDn.h>

#include "harness.h"

enum { TILE_COLUMNS = 128 };
#define LOWER CUBLAS_FILL_MODE_LOWER
#define UPPER CUBLAS_FILL_MODE_UPPER

/* Calls the routine of the row's precision, which may have another name for complex numbers. */
#define TYPED_AS(library, real, complex, ...)                                                            \
  CHECK((int)(letter == 's'   ? library##S##real(__VA_ARGS__) : letter == 'd' ? library##D##real(__VA_ARGS__) \
              : letter == 'c' ? library##C##complex(__VA_ARGS__) : library##Z##complex(__VA_ARGS__)))
#define TYPED(library, name, ...) TYPED_AS(library, name, name, __VA_ARGS__)

typedef struct {
  int n, *info;
  Tiles tiles;
  void *a, *x, *ax, *one, *zero;
} Problem;

static cusolverDnHandle_t solver;

static void *filled(int elements, double real) {
  void *array = on_host(elements * element_bytes());
  for (int i = 0; i < elements; i++) set_part(array, i << is_complex(), real);
  return array;
}

static void *vector(int n) { return on_device(n * element_bytes()); }
static void *fetched(const void *x, int n) { return downloaded(x, n * element_bytes()); }

static Problem problem(int n) {
  if (!solver) CHECK(cusolverDnCreate(&solver));
  return (Problem){.n = n,
                   .info = on_device(sizeof(int)),
                   .tiles = random_tiles((size_t)n * TILE_COLUMNS),
                   .a = on_device((size_t)n * n * element_bytes()),
                   .x = uploaded(random_on_host(n), n * element_bytes()),
                   .ax = vector(n),
                   .one = filled(1, 1),
                   .zero = filled(1, 0)};
}

static void draw_general(Problem p) {
  lay_tiles(p.tiles, p.a, (size_t)p.n * p.n);
  TYPED(cublas, gemv, handle, CUBLAS_OP_N, p.n, p.n, p.one, p.a, p.n, p.x, 1, p.zero, p.ax, 1);
}

static void times_triangle(Problem p, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag) {
  TYPED(cublas, trmv, handle, uplo, trans, diag, p.n, p.a, p.n, p.x, 1);
}

static void check_result(Problem p, const void *got) {
  CHECK(*(int *)downloaded(p.info, sizeof(int)));
  compare(got, fetched(p.ax, p.n), p.n);
}

void getrf(int n) {
  const Problem p = problem(n);
  int length, *pivots = on_device(n * sizeof *pivots);
  TYPED(cusolverDn, getrf_bufferSize, solver, n, n, p.a, n, &length);
  void *work = vector(length + 1);
  while (is_short()) {
    draw_general(p);
    start_clock();
    TYPED(cusolverDn, getrf, solver, n, n, p.a, n, work, pivots, p.info);
    stop_clock(1);
  }
  times_triangle(p, UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT);
  times_triangle(p, LOWER, CUBLAS_OP_N, CUBLAS_DIAG_UNIT);
  const size_t size = element_bytes();
  const int *rows = downloaded(pivots, n * sizeof *rows);
  char *y = fetched(p.x, n), held[sizeof(cuDoubleComplex)];
  for (int i = n - 1; i >= 0; i--) {
    CHECK(rows[i] <= i || rows[i] > n);
    char *here = y + i * size, *there = y + (rows[i] - 1) * size;
    memcpy(held, here, size), memmove(here, there, size), memcpy(there, held, size);
  }
  check_result(p, y);
}

/* The rest of the matrix has a norm of under 2 sqrt(n). */
void potrf(int n) {
  const Problem p = problem(n);
  const void *diagonal = filled(n, 4 * sqrt(n));
  int length;
  TYPED(cusolverDn, potrf_bufferSize, solver, LOWER, n, p.a, n, &length);
  void *work = vector(length + 1);
  while (is_short()) {
    lay_tiles(p.tiles, p.a, (size_t)n * n);
    CHECK(cublasSetVector(n, element_bytes(), diagonal, 1, p.a, n + 1));
    TYPED_AS(cublas, symv, hemv, handle, LOWER, n, p.one, p.a, n, p.x, 1, p.zero, p.ax, 1);
    start_clock();
    TYPED(cusolverDn, potrf, solver, LOWER, n, p.a, n, work, length, p.info);
    stop_clock(1);
  }
  times_triangle(p, LOWER, CUBLAS_OP_C, CUBLAS_DIAG_NON_UNIT);
  times_triangle(p, LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT);
  check_result(p, fetched(p.x, n));
}

void geqrf(int n) {
  const Problem p = problem(n);
  int length;
  TYPED(cusolverDn, geqrf_bufferSize, solver, n, n, p.a, n, &length);
  void *work = vector(length + 1), *tau = vector(n);
  while (is_short()) {
    draw_general(p);
    start_clock();
    TYPED(cusolverDn, geqrf, solver, n, n, p.a, n, tau, work, length, p.info);
    stop_clock(1);
  }
  times_triangle(p, UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT);
  TYPED_AS(cusolverDn, ormqr_bufferSize, unmqr_bufferSize, solver, CUBLAS_SIDE_LEFT, CUBLAS_OP_N, n, 1, n, p.a, n, tau, p.x, n, &length);
  work = vector(length + 1);
  TYPED_AS(cusolverDn, ormqr, unmqr, solver, CUBLAS_SIDE_LEFT, CUBLAS_OP_N, n, 1, n, p.a, n, tau, p.x, n, work, length, p.info);
  check_result(p, fetched(p.x, n));
}

/* cusolverDn's eigensolvers and SVDs, in D and Z. Each is checked on the device by a random mix of its vectors.
 */
#include "device.h"
#include "solver.h"

#define VECTORS CUSOLVER_EIG_MODE_VECTOR
#define TYPED_AS(library, real, complex, ...) \
  CHECK((int)(is_complex() ? library##Z##complex(__VA_ARGS__) : library##D##real(__VA_ARGS__)))
#define SOLVER(real, complex, ...) TYPED_AS(cusolverDn, real, complex, solver, __VA_ARGS__)
#define TYPE (is_complex() ? CUDA_C_64F : CUDA_R_64F)

enum { LARGEST_FIRST_PASS = 6000, TALL_COLUMNS = 500, BATCH = 1000 };

/* A method gets a copy of A in `u`, or in `copy` if U goes elsewhere. The last member is checked. */
typedef struct {
  int m, n, count, batch;
  void *a, *b, *copy, *u, *v;
  double *values;
  int *infos, is_v_adjoint;
} Problem;

static const double unit[2] = {1, 0}, nothing[2];
static cusolverDnParams_t parameters;
static syevjInfo_t for_syevj;
static gesvdjInfo_t for_gesvdj;

static void *last_member(const Problem *p, void *array, size_t each) {
  return (char *)array + bytes((p->batch - 1) * each);
}

static void *product(cublasOperation_t op, void *a, int rows, int columns, const void *x) {
  const int length = op == PLAIN ? rows : columns;
  void *y = on_device(length), *there = uploaded(x, rows + columns - length);
  TYPED_AS(cublas, gemv, gemv, handle, op, rows, columns, (void *)unit, a, rows, there, 1, (void *)nothing, y, 1);
  return downloaded(y, length);
}

static void *hermitian_product(void *a, int n, const void *x) {
  void *y = on_device(n);
  TYPED_AS(cublas, symv, hemv, handle, LOWER, n, (void *)unit, a, n, uploaded(x, n), 1, (void *)nothing, y, 1);
  return downloaded(y, n);
}

static double *times_values(const Problem *p, const double *x) {
  double *values = on_host(p->count), *y = on_host(p->count);
  CHECK(cudaMemcpy(values, p->values + (p->batch - 1) * p->n, p->count * sizeof *values, cudaMemcpyDeviceToHost));
  for (int i = 0; i < p->count << is_complex(); i++) y[i] = x[i] * values[i >> is_complex()];
  fingerprint(y, p->count);
  return y;
}

static void check_eigenvectors(const Problem *p) {
  const int n = p->n;
  void *z = last_member(p, p->u, (size_t)n * n), *x = random_on_host(p->count), *zx = product(PLAIN, z, n, p->count, x);
  void *zwx = product(PLAIN, z, n, p->count, times_values(p, x));
  compare(hermitian_product(last_member(p, p->a, (size_t)n * n), n, zx), p->b ? hermitian_product(p->b, n, zwx) : zwx,
          n);
  compare(product(ADJOINT, z, n, p->count, p->b ? hermitian_product(p->b, n, zx) : zx), x, p->count);
}

static void check_singular_vectors(const Problem *p) {
  const size_t m = p->m, n = p->n;
  void *u = last_member(p, p->u, m * n), *v = last_member(p, p->v, n * n), *x = random_on_host(n),
       *sx = times_values(p, x);
  void *vx = product(p->is_v_adjoint ? ADJOINT : PLAIN, v, n, n, x), *usx = product(PLAIN, u, m, n, sx);
  compare(product(PLAIN, last_member(p, p->a, m * n), m, n, vx), usx, m);
  compare(product(ADJOINT, u, m, n, usx), sx, n),
      compare(product(p->is_v_adjoint ? PLAIN : ADJOINT, v, n, n, vx), x, n);
}

/* The arguments are those that a function shares with its query. */
#define TIMED(real, complex, last, ...)                                                      \
  do {                                                                                       \
    SOLVER(real##_bufferSize, complex##_bufferSize, __VA_ARGS__, &work_length QUERY_##last); \
    void *space = work();                                                                    \
    start_clock();                                                                           \
    SOLVER(real, complex, __VA_ARGS__, space, work_length, p->infos QUERY_##last);           \
    stop_clock(1);                                                                           \
  } while (0)
#define QUERY_plain
#define QUERY_syevj , for_syevj
#define QUERY_syevj_batch , for_syevj, p->batch
#define QUERY_gesvdj , for_gesvdj
#define QUERY_gesvdj_batch , for_gesvdj, p->batch

static void by_syevd(Problem *p) { TIMED(syevd, heevd, plain, VECTORS, LOWER, p->n, p->u, p->n, p->values); }
static void by_syevj(Problem *p) { TIMED(syevj, heevj, syevj, VECTORS, LOWER, p->n, p->u, p->n, p->values); }

static void by_syevj_batched(Problem *p) {
  TIMED(syevjBatched, heevjBatched, syevj_batch, VECTORS, LOWER, p->n, p->u, p->n, p->values);
}

static void *on_device_bytes(size_t size) { return on_device(size / bytes(1) + 1); }

static void by_xsyev_batched(Problem *p) {
  size_t here, there;
#define SHARED solver, parameters, VECTORS, LOWER, p->n, TYPE, p->u, p->n, CUDA_R_64F, p->values, TYPE
  CHECK(cusolverDnXsyevBatched_bufferSize(SHARED, &there, &here, p->batch));
  void *space = on_device_bytes(there), *host = on_host(here + 1);
  start_clock();
  CHECK(cusolverDnXsyevBatched(SHARED, space, there, host, here, p->infos, p->batch));
  stop_clock(1);
#undef SHARED
}

/* B is A with a large diagonal. */
static void *positive_definite(Problem *p) {
  const size_t n = p->n;
  double *diagonal = on_host(n);
  for (size_t i = 0; i < n; i++) diagonal[i << is_complex()] = (4 + uniform()) * sqrt(n);
  randomise_on_device(p->b = on_device(n * n), n, n);
  CHECK(cublasSetVector(n, bytes(1), diagonal, 1, p->b, n + 1));
  void *factor = on_device(n * n);
  return copy(factor, p->b, n * n), factor;
}

static void by_sygvd(Problem *p) {
  void *b = positive_definite(p);
  TIMED(sygvd, hegvd, plain, CUSOLVER_EIG_TYPE_1, VECTORS, LOWER, p->n, p->u, p->n, b, p->n, p->values);
}

static void by_sygvdx(Problem *p) {
  void *b = positive_definite(p);
  TIMED(sygvdx, hegvdx, plain, CUSOLVER_EIG_TYPE_1, VECTORS, CUSOLVER_EIG_RANGE_I, LOWER, p->n, p->u, p->n, b, p->n, 0,
        0, 1, 1 + p->n / 10, &p->count, p->values);
}

static void by_gesvd(Problem *p) {
  SOLVER(gesvd_bufferSize, gesvd_bufferSize, p->m, p->n, &work_length);
  void *space = work(), *reals = on_device(p->n);
  start_clock();
  SOLVER(gesvd, gesvd, 'S', 'S', p->m, p->n, p->copy, p->m, p->values, p->u, p->m, p->v, p->n, space, work_length,
         reals, p->infos);
  stop_clock(1);
  p->is_v_adjoint = 1;
}

static void by_gesvdj(Problem *p) {
  TIMED(gesvdj, gesvdj, gesvdj, VECTORS, 1, p->m, p->n, p->copy, p->m, p->values, p->u, p->m, p->v, p->n);
}

static void by_gesvdj_batched(Problem *p) {
  TIMED(gesvdjBatched, gesvdjBatched, gesvdj_batch, VECTORS, p->m, p->n, p->copy, p->m, p->values, p->u, p->m, p->v,
        p->n);
}

static void by_gesvdp(Problem *p) {
  size_t here, there;
  double error;
#define SHARED                                                                                                    \
  solver, parameters, VECTORS, 1, p->m, p->n, TYPE, p->copy, p->m, CUDA_R_64F, p->values, TYPE, p->u, p->m, TYPE, \
      p->v, p->n, TYPE
  CHECK(cusolverDnXgesvdp_bufferSize(SHARED, &there, &here));
  void *space = on_device_bytes(there), *host = on_host(here + 1);
  start_clock();
  CHECK(cusolverDnXgesvdp(SHARED, space, there, host, here, p->infos, &error));
  stop_clock(1);
}

static void solve(void (*method)(Problem *), int is_svd, size_t m, size_t n, int batch) {
  const int before = mark();
  Problem p = {m, n, n, batch, on_device(m * n * batch), .u = on_device(m * n * batch)};
  p.values = on_device(n * batch), p.infos = on_device(batch);
  if (is_svd) p.copy = on_device(m * n * batch), p.v = on_device(n * n * batch);
  randomise_on_device(p.a, m, n * batch);
  if (is_complex() && !is_svd)
    for (int member = 0; member < batch; member++)
      CHECK(cublasDscal(handle, n, &zero, (double *)p.a + 2 * member * n * n + 1, 2 * (n + 1)));
  copy(is_svd ? p.copy : p.u, p.a, m * n * batch);
  method(&p);
  CHECK(*(int *)downloaded(p.infos, 1));
  (is_svd ? check_singular_vectors : check_eigenvectors)(&p);
  release_to(before);
}

/* The first pass only loads kernels, on a smaller matrix. A row's `calls`, if it has any, are each at a new order
   around its own, or if they are negative all at that. */
static void run(void (*method)(Problem *), int is_svd, int batch) {
  start_solver();
  if (!parameters) CHECK(cusolverDnCreateParams(&parameters) || cusolverDnCreateSyevjInfo(&for_syevj));
  if (!for_gesvdj) CHECK(cusolverDnCreateGesvdjInfo(&for_gesvdj));
  const int is_tall = order > 4 * scale, repeats = calls ? abs(calls) : order > 2048 ? 1 : order > 512 ? 2 : 5;
  const int usual = pass_number() ? order : fmin(order - (order > 32 ? 2 : 1), LARGEST_FIRST_PASS);
  for (int call = 0; call < repeats; call++) {
    const int m = is_tall ? order - !pass_number() : usual + (calls > 0 ? call * 37 % calls - calls / 2 : 0);
    solve(method, is_svd, m, is_tall ? scaled(TALL_COLUMNS) : m, batch);
  }
}

static void syevd(void) { run(by_syevd, 0, 1); }
static void syevj(void) { run(by_syevj, 0, 1); }
static void sygvd(void) { run(by_sygvd, 0, 1); }
static void sygvdx(void) { run(by_sygvdx, 0, 1); }
static void xsyev(void) { run(by_xsyev_batched, 0, 1); }
static void syevj_batch(void) { run(by_syevj_batched, 0, scaled(BATCH)); }
static void xsyev_batch(void) { run(by_xsyev_batched, 0, scaled(BATCH)); }
static void gesvd(void) { run(by_gesvd, 1, 1); }
static void gesvdj(void) { run(by_gesvdj, 1, 1); }
static void gesvdp(void) { run(by_gesvdp, 1, 1); }
static void gesvdj_batch(void) { run(by_gesvdj_batched, 1, scaled(BATCH)); }

const Row rows[] = {ROW(syevd),       ROW(syevj), ROW(sygvd),  ROW(sygvdx), ROW(xsyev),        ROW(syevj_batch),
                    ROW(xsyev_batch), ROW(gesvd), ROW(gesvdj), ROW(gesvdp), ROW(gesvdj_batch), {0}};

/* Calls of every family, whose shapes never repeat. Each round solves a system, and then works on its solution. */
#include "device.h"
#include "solver.h"

enum { MOST = 96, MOST_PADDING = 32, MASTER = 2 * MOST, VECTOR_ROUNDS = 8 };

static int made;
#define CALL(call) (made++, CHECK(call))

/* B = (A + alpha X X^T) X, and then B becomes the solution, by one of three factorisations. */
static void solve(int n, int k, int ld, double *a, double *b, const double *x, double *extra) {
  const int way = between(0, 2);
  const double alpha = (2 + uniform()) / MOST;
  if (way == 0) {
    CALL(cublasDsyrk(handle, LOWER, PLAIN, n, k, &alpha, x, n, &one, a, ld));
    CALL(cublasDsymm(handle, LEFT, LOWER, n, k, &one, a, ld, x, n, &zero, b, ld));
    CHECK(cusolverDnDpotrf_bufferSize(solver, LOWER, n, a, ld, &work_length));
    CALL(cusolverDnDpotrf(solver, LOWER, n, a, ld, work(), work_length, info));
    CALL(cublasDtrsm(handle, LEFT, LOWER, PLAIN, NON_UNIT, n, k, &one, a, ld, b, ld));
    CALL(cublasDtrsm(handle, LEFT, LOWER, CUBLAS_OP_T, NON_UNIT, n, k, &one, a, ld, b, ld));
    return;
  }
  CALL(cublasDgemm(handle, PLAIN, CUBLAS_OP_T, n, n, k, &alpha, x, n, x, n, &one, a, ld));
  CALL(cublasDgemm(handle, PLAIN, PLAIN, n, k, n, &one, a, ld, x, n, &zero, b, ld));
  if (way == 1) {
    CHECK(cusolverDnDgetrf_bufferSize(solver, n, n, a, ld, &work_length));
    CALL(cusolverDnDgetrf(solver, n, n, a, ld, work(), (int *)extra, info));
    CALL(cusolverDnDgetrs(solver, PLAIN, n, k, a, ld, (int *)extra, b, ld, info));
    return;
  }
  CHECK(cusolverDnDgeqrf_bufferSize(solver, n, n, a, ld, &work_length));
  CALL(cusolverDnDgeqrf(solver, n, n, a, ld, extra, work(), work_length, info));
  CHECK(cusolverDnDormqr_bufferSize(solver, LEFT, CUBLAS_OP_T, n, k, n, a, ld, extra, b, ld, &work_length));
  CALL(cusolverDnDormqr(solver, LEFT, CUBLAS_OP_T, n, k, n, a, ld, extra, b, ld, work(), work_length, info));
  CALL(cublasDtrsm(handle, LEFT, UPPER, PLAIN, NON_UNIT, n, k, &one, a, ld, b, ld));
}

/* y = B v for a corner of B, which should equal X's. The later calls undo each other, and leave B as it was. */
static void use(int n, int k, int ld, const double *a, double *b, const double *x) {
  const int rows = between(2, n), columns = between(2, k), inc = between(1, 3), before = mark();
  const double alpha = 2 + uniform(), *v = random_on_host(columns), *wanted = times(x, n, columns, v);
  double *y, *got = on_host(rows), norm;
  CALL(cudaMalloc((void **)&y, bytes(rows * (inc + 1) + columns)));
  double *held = y + rows * inc, *device_v = held + rows;
  CALL(cudaMemcpy(device_v, v, bytes(columns), cudaMemcpyHostToDevice));
  CALL(cublasDgemv(handle, PLAIN, rows, columns, &one, b, ld, device_v, 1, &zero, y, inc));
  CALL(cublasDcopy(handle, rows, y, inc, held, 1));
  CALL(cublasDger(handle, rows, columns, &alpha, y, inc, device_v, 1, b, ld));
  CALL(cublasDtrmv(handle, UPPER, PLAIN, NON_UNIT, rows, a, ld, y, inc));
  CALL(cublasDtrsv(handle, UPPER, PLAIN, NON_UNIT, rows, a, ld, y, inc));
  CALL(cublasDger(handle, rows, columns, &(double){-alpha}, y, inc, device_v, 1, b, ld));
  CALL(cublasDaxpy(handle, rows, &alpha, y, inc, held, 1));
  CALL(cublasDscal(handle, rows, &(double){1 / (1 + alpha)}, held, 1));
  CALL(cublasDnrm2(handle, rows, held, 1, &norm));
  CALL(cudaMemcpy(got, held, bytes(rows), cudaMemcpyDeviceToHost));
  CALL(cudaFree(y));
  fingerprint(got, rows), plus(got, -1, wanted, rows);
  compare_on_scale(sqrt(dot(got, 1, got, 1, rows)), 0, sqrt(rows * columns));
  compare_on_scale(norm, sqrt(dot(wanted, 1, wanted, 1, rows)), sqrt(rows * columns));
  release_to(before);
}

static void every_family(void) {
  start_solver(), make_pool(MOST * MOST);
  double *host = random_on_host(MASTER * MASTER);
  for (int i = 0; i < MASTER; i++) host[i + i * MASTER] = MOST;
  const double *master = uploaded(host, MASTER * MASTER);
  start_clock();
  for (made = 0; made < calls;) {
    const int n = between(2, MOST), k = between(2, MOST), ld = n + between(0, MOST_PADDING);
    const double *source = master + between(0, MASTER - n) * (MASTER + 1);
    const Operand x = from_pool(n * k);
    double *a;
    CALL(cudaMalloc((void **)&a, bytes(ld * (n + k + 1))));
    CALL(cudaMemcpy2D(a, bytes(ld), source, bytes(MASTER), bytes(n), n, cudaMemcpyDeviceToDevice));
    solve(n, k, ld, a, a + ld * n, x.device, a + ld * (n + k));
    for (int round = 0; round < VECTOR_ROUNDS; round++) use(n, k, ld, a, a + ld * n, x.host);
    CALL(cudaFree(a));
  }
  stop_clock(made);
}

const Row rows[] = {ROW(every_family), {0}};

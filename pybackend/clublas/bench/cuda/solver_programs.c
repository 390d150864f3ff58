/* Inner loops of science codes on cuBLAS and cusolverDn. Their sizes, pointers and scalars change from call to call. */
#include "device.h"
#include "solver.h"

typedef cuDoubleComplex Complex;

static void cholesky(int n, double *a, int lda) {
  CHECK(cusolverDnDpotrf_bufferSize(solver, LOWER, n, a, lda, &work_length));
  CHECK(cusolverDnDpotrf(solver, LOWER, n, a, lda, work(), work_length, info));
}

/* At each k-point, Cholesky QR makes the bands orthonormal, and the old bands are projected on the new. */
static void plane_waves(void) {
  const size_t most_bands = scaled(250), largest = scaled(14500) * most_bands;
  const Complex unit = {1, 0}, nothing = {0, 0};
  start_solver(), make_pool(largest);
  Complex *bands = on_device(largest), *projected = on_device(largest), *overlap = on_device(most_bands * most_bands);
  Operand trial;
  int m = 0, n = 0;
  start_clock();
  for (int point = 0; point < scaled(30); point++) {
    m = new_size_in(13500, 14500), n = size_in(90, 250), trial = from_pool(m * n);
    copy(bands, trial.device, m * n);
    CHECK(cublasZherk(handle, UPPER, ADJOINT, n, m, &one, bands, m, &zero, overlap, n));
    CHECK(cusolverDnZpotrf_bufferSize(solver, UPPER, n, overlap, n, &work_length));
    CHECK(cusolverDnZpotrf(solver, UPPER, n, overlap, n, work(), work_length, info));
    check_info();
    CHECK(cublasZtrsm(handle, RIGHT, UPPER, PLAIN, NON_UNIT, m, n, &unit, overlap, n, bands, m));
    CHECK(cublasZgemm(handle, ADJOINT, PLAIN, n, n, m, &unit, bands, m, (const Complex *)trial.device, m, &nothing,
                      overlap, n));
    CHECK(cublasZgemm(handle, PLAIN, PLAIN, m, n, n, &unit, bands, m, overlap, n, &nothing, projected, m));
    sample(overlap, n * n);
  }
  stop_clock(1);
  compare(downloaded(projected + m * (n - 1), m), trial.host + 2 * m * (n - 1), m);
}

/* At each energy z, columns of the inverse of z - H, for the orbitals of a lead. */
static void greens_function(void) {
  const int most = scaled(600);
  start_solver(), make_pool(most * most);
  Complex *a = on_device(most * most), *g = on_device(most * most), *identity = identity_on_device(most), z = {0, 0};
  int *pivots = on_device(most), n = 0, leads = 0;
  Operand minus_h;
  start_clock();
  for (int point = 0; point < scaled(60); point++) {
    n = new_size_in(150, 600), leads = between(n / 8 + 1, n / 2), minus_h = from_pool(n * n);
    z.x = uniform() * sqrt(n), z.y = 0.1;
    copy(a, minus_h.device, n * n);
    CHECK(cublasZaxpy(handle, n, &z, identity, most + 1, a, n + 1));
    CHECK(cudaMemcpy2DAsync(g, bytes(n), identity, bytes(most), bytes(n), leads, cudaMemcpyDeviceToDevice, 0));
    CHECK(cusolverDnZgetrf_bufferSize(solver, n, n, a, n, &work_length));
    CHECK(cusolverDnZgetrf(solver, n, n, a, n, work(), pivots, info));
    check_info();
    CHECK(cusolverDnZgetrs(solver, PLAIN, n, leads, a, n, pivots, g, n, info));
    sample(g, n * leads);
  }
  stop_clock(1);
  Complex *matrix = memcpy(on_host(n * n), minus_h.host, bytes(n * n));
  for (int i = 0; i < n; i++) matrix[i + i * n].x += z.x, matrix[i + i * n].y += z.y;
  const double *x = randomised(on_host(n), leads);
  compare(times(matrix, n, n, times(downloaded(g, n * leads), n, leads, x)), x, n);
}

/* The covariances of tracks, each with its own state. The number of measurements changes at every step. */
static void kalman_filter(void) {
  enum { MOST = 80, STEPS = 20 };
  start_solver(), make_pool(16 * MOST * MOST);
  double *prior = on_device(MOST * MOST), *p = on_device(MOST * MOST), *identity = identity_on_device(MOST);
  double *gain = on_device(MOST * MOST), *s = on_device(MOST * MOST);
  Operand h;
  int n = 0, m = 0;
  start_clock();
  for (int track = 0; track < scaled(20); track++) {
    n = between(20, MOST);
    CHECK(cudaMemsetAsync(p, 0, bytes(n * n), 0));
    for (int step = 0; step < STEPS; step++) {
      const double noise = 0.2 + 0.1 * uniform();
      m = between(20, MOST), h = from_pool(m * n);
      CHECK(cublasDgeam(handle, PLAIN, PLAIN, n, n, &one, p, n, &noise, identity, MOST, prior, n));
      CHECK(cublasDsymm(handle, RIGHT, LOWER, m, n, &one, prior, n, h.device, m, &zero, gain, m));
      CHECK(cublasDgemm(handle, PLAIN, CUBLAS_OP_T, m, m, n, &one, gain, m, h.device, m, &zero, s, m));
      CHECK(cublasDgeam(handle, PLAIN, PLAIN, m, m, &one, s, m, &one, identity, MOST, s, m));
      cholesky(m, s, m);
      CHECK(cublasDtrsm(handle, LEFT, LOWER, PLAIN, NON_UNIT, m, n, &one, s, m, gain, m));
      copy(p, prior, n * n);
      CHECK(cublasDsyrk(handle, LOWER, CUBLAS_OP_T, n, m, &minus_one, gain, m, &one, p, n));
    }
    check_info(), sample(p, n * n);
  }
  stop_clock(1);
  const double *x = random_on_host(n), *px = symmetric_times(downloaded(prior, n * n), n, x);
  const double *y = plus(adjoint_times(h.host, m, n, times(h.host, m, n, px)), 1, x, n);
  compare(symmetric_times(downloaded(p, n * n), n, y), px, n); /* P (I + H^T H Prior) = Prior */
}

/* Each front of a sparse Cholesky factorisation eliminates its first variables, and leaves a Schur complement. */
static void frontal_matrices(void) {
  const int most = scaled(1500);
  start_solver(), make_pool(most * most);
  double *whole = on_device(most * most), *front = on_device(most * most), *diagonal = on_host(most), *source = whole;
  for (int i = 0; i < most; i++) diagonal[i] = (4 + uniform()) * sqrt(most);
  copy(whole, from_pool(most * most).device, most * most);
  CHECK(cublasSetVector(most, bytes(1), diagonal, 1, whole, most + 1));
  int n = 0, p = 0;
  start_clock();
  for (int node = 0; node < scaled(200); node++) {
    n = skewed_size_in(16, 1500), p = between(n / 4 + 1, 2 * n / 3);
    source = whole + between(0, most - n) * (most + 1);
    CHECK(cudaMemcpy2DAsync(front, bytes(n), source, bytes(most), bytes(n), n, cudaMemcpyDeviceToDevice, 0));
    cholesky(p, front, n);
    CHECK(cublasDtrsm(handle, RIGHT, LOWER, CUBLAS_OP_T, NON_UNIT, n - p, p, &one, front, n, front + p, n));
    CHECK(cublasDsyrk(handle, LOWER, PLAIN, n - p, p, &minus_one, front + p, n, &one, front + p + p * n, n));
    sample(front, n * n);
  }
  check_info();
  stop_clock(1);
  double *a = on_host(n * n), *l = lower_part(downloaded(front, n * n), n, p), *x = random_on_host(n);
  CHECK(cublasGetMatrix(n, n, bytes(1), source, most, a, n));
  double *y = times(l, n, p, adjoint_times(l, n, p, x));
  const double *complement = memset(l, 0, bytes(n * p));
  compare(plus(y, 1, symmetric_times(complement, n, x), n), symmetric_times(a, n, x), n);
}

/* A sweep makes each core orthonormal. A core of rank k and 4 states unfolds to 4 k rows and k columns. */
static void tensor_train(void) {
  const int most = scaled(500);
  start_solver(), make_pool(4 * most * most);
  double *q = on_device(4 * most * most), *r = on_device(most * most), *tau = on_device(most);
  Operand core;
  int k = 0, m = 0;
  start_clock();
  for (int site = 0; site < scaled(40); site++) {
    k = new_size_in(60, 500), m = 4 * k, core = from_pool(m * k);
    copy(q, core.device, m * k);
    CHECK(cusolverDnDgeqrf_bufferSize(solver, m, k, q, m, &work_length));
    CHECK(cusolverDnDgeqrf(solver, m, k, q, m, tau, work(), work_length, info));
    CHECK(cudaMemcpy2DAsync(r, bytes(k), q, bytes(m), bytes(k), k, cudaMemcpyDeviceToDevice, 0));
    CHECK(cusolverDnDorgqr_bufferSize(solver, m, k, k, q, m, tau, &work_length));
    CHECK(cusolverDnDorgqr(solver, m, k, k, q, m, tau, work(), work_length, info));
    check_info(), sample(q, m * k);
  }
  stop_clock(1);
  const double *x = random_on_host(k), *rx = times(upper_part(downloaded(r, k * k), k), k, k, x);
  const double *basis = downloaded(q, m * k), *qrx = times(basis, m, k, rx);
  compare(qrx, times(core.host, m, k, x), m);
  compare(adjoint_times(basis, m, k, qrx), rx, k);
}

/* Many small regressions by their normal equations, each with its own observations, terms and responses. */
static void least_squares(void) {
  enum { MOST_TERMS = 120, MOST_RESPONSES = 12 };
  start_solver(), make_pool((scaled(20000) + 4 * MOST_TERMS) * MOST_TERMS);
  double *gram = on_device(MOST_TERMS * MOST_TERMS), *fit = on_device(MOST_TERMS * MOST_RESPONSES);
  Operand a, b;
  int m = 0, n = 0, responses = 0;
  start_clock();
  for (int problem = 0; problem < scaled(150); problem++) {
    n = between(8, MOST_TERMS), m = 4 * n + skewed_size_in(500, 20000), responses = between(1, MOST_RESPONSES);
    a = from_pool(m * n), b = from_pool(m * responses);
    CHECK(cublasDsyrk(handle, LOWER, CUBLAS_OP_T, n, m, &one, a.device, m, &zero, gram, n));
    CHECK(cublasDgemm(handle, CUBLAS_OP_T, PLAIN, n, responses, m, &one, a.device, m, b.device, m, &zero, fit, n));
    cholesky(n, gram, n);
    check_info();
    CHECK(cusolverDnDpotrs(solver, LOWER, n, responses, gram, n, fit, n, info));
    sample(fit, n * responses);
  }
  stop_clock(1);
  const double *x = random_on_host(responses), *fx = times(downloaded(fit, n * responses), n, responses, x);
  const double *wanted = adjoint_times(a.host, m, n, times(b.host, m, responses, x));
  compare(adjoint_times(a.host, m, n, times(a.host, m, n, fx)), wanted, n);
}

const Row rows[] = {ROW(plane_waves),
                    ROW(greens_function),
                    ROW(kalman_filter),
                    ROW(frontal_matrices),
                    ROW(tensor_train),
                    ROW(least_squares),
                    {0}};

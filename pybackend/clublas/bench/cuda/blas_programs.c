/* Inner loops of science codes on cuBLAS alone. Their sizes, pointers and scalars change from call to call. */
#include "device.h"

/* The three-term recurrence, with each new vector made orthogonal to the whole basis. */
static void lanczos(void) {
  make_pool((size_t)scaled(3200) * scaled(3200));
  const int n = new_size_in(2800, 3200), steps = scaled(300);
  const Operand a = from_pool((size_t)n * n);
  double *basis = on_device((size_t)n * (steps + 1)), *overlaps = on_device(steps), *v = basis;
  double alpha, beta, earlier_beta = 0;
  copy(basis, from_pool(n).device, n);
  start_clock();
  CHECK(cublasDnrm2(handle, n, v, 1, &beta));
  CHECK(cublasDscal(handle, n, &(double){1 / beta}, v, 1));
  for (int j = 1; j <= steps; j++, v += n) {
    double *w = v + n;
    CHECK(cublasDsymv(handle, LOWER, n, &one, a.device, n, v, 1, &zero, w, 1));
    CHECK(cublasDdot(handle, n, v, 1, w, 1, &alpha));
    CHECK(cublasDaxpy(handle, n, &(double){-alpha}, v, 1, w, 1));
    if (j > 1) CHECK(cublasDaxpy(handle, n, &(double){-beta}, v - n, 1, w, 1));
    CHECK(cublasDgemv(handle, CUBLAS_OP_T, n, j, &one, basis, n, w, 1, &zero, overlaps, 1));
    CHECK(cublasDgemv(handle, PLAIN, n, j, &minus_one, basis, n, overlaps, 1, &one, w, 1));
    earlier_beta = beta;
    CHECK(cublasDnrm2(handle, n, w, 1, &beta));
    CHECK(cublasDscal(handle, n, &(double){1 / beta}, w, 1));
  }
  stop_clock(1);
  const double *last = downloaded(v - 2 * n, 3 * n);
  compare(times(last, n, 3, (double[]){earlier_beta, alpha, beta}), symmetric_times(a.host, n, last + n), n);
  fingerprint(last, 3 * n);
}

/* McWeeny's iteration, X = 3 X^2 - 2 X^3, on a chain whose sites are full and empty by turns. */
static void purification(void) {
  enum { PERIOD = 64, ITERATIONS = 10 };
  const int n = new_size_in(3996, 4196), checked = n < PERIOD ? n : PERIOD;
  const size_t elements = (size_t)n * n;
  const double range = 9 + uniform(), wave = 2 + uniform();
  double *host = on_host(2 * n * PERIOD), *profile = on_host(n + PERIOD + 1);
  for (int distance = 1; distance <= n + PERIOD; distance++)
    profile[distance] = 0.01 * cos(wave * distance) * exp(-distance / range);
  for (int j = 0; j < PERIOD; j++) {
    profile[0] = j % 2 ? 0.2 : 0.8;
    for (int i = 0; i < 2 * n; i++) host[i + j * 2 * n] = profile[abs(i - n - j)];
  }
  const double *panel = uploaded(host, 2 * n * PERIOD);
  double *x = on_device(elements), *square = on_device(elements), *next = on_device(elements), *held;
  for (size_t j = 0; j < (size_t)n; j += PERIOD)
    CHECK(cudaMemcpy2D(x + j * n, bytes(n), panel + n - j, bytes(2 * n), bytes(n), fmin(PERIOD, n - j),
                       cudaMemcpyDeviceToDevice));
  start_clock();
  for (int i = 0; i < ITERATIONS; i++, held = x, x = next, next = held) {
    CHECK(cublasDgemm(handle, PLAIN, PLAIN, n, n, n, &one, x, n, x, n, &zero, square, n));
    copy(next, square, elements);
    CHECK(cublasDgemm(handle, PLAIN, PLAIN, n, n, n, &(double){-2}, square, n, x, n, &(double){3}, next, n));
  }
  stop_clock(1);
  const double *columns = downloaded(x + elements - checked * n, checked * n);
  double *squares = on_host(checked), *diagonal = on_host(checked);
  for (int j = 0; j < checked; j++) { /* a symmetric projector's are equal */
    squares[j] = dot(columns + j * n, 1, columns + j * n, 1, n);
    diagonal[j] = columns[j * n + n - checked + j];
  }
  compare(squares, diagonal, checked);
  fingerprint(columns, checked * n);
}

/* Each term is a product of two unfolded tensors, whose indices are then permuted into the sum. */
static void contractions(void) {
  const int terms = scaled(600);
  const size_t largest = (size_t)scaled(1600) * scaled(1600);
  make_pool(largest);
  struct {
    int m, n, k, turns_a, turns_b;
    double weight;
    Operand a, b;
  } list[terms], *t;
  double *term = on_device(largest), *sum = zeros_on_device(largest), corner = 0, magnitude = 0;
  for (t = list; t < list + terms; t++) {
    t->m = skewed_size_in(60, 1600), t->n = skewed_size_in(60, 1600), t->k = skewed_size_in(60, 1600);
    t->turns_a = between(0, 1), t->turns_b = between(0, 1), t->weight = uniform();
    t->a = from_pool(t->m * t->k), t->b = from_pool(t->k * t->n);
    corner += t->weight * dot(t->a.host, t->turns_a ? 1 : t->m, t->b.host, t->turns_b ? t->n : 1, t->k);
    magnitude += t->k;
  }
  start_clock();
  for (t = list; t < list + terms; t++) {
    CHECK(cublasDgemm(handle, t->turns_a ? CUBLAS_OP_T : PLAIN, t->turns_b ? CUBLAS_OP_T : PLAIN, t->m, t->n, t->k,
                      &one, t->a.device, t->turns_a ? t->k : t->m, t->b.device, t->turns_b ? t->n : t->k, &zero, term,
                      t->m));
    CHECK(cublasDgeam(handle, PLAIN, CUBLAS_OP_T, t->n, t->m, &one, sum, t->n, &t->weight, term, t->m, sum, t->n));
  }
  stop_clock(1);
  t--;
  const double *x = random_on_host(t->n), *head = downloaded(sum, largest / 16);
  const double *bx = t->turns_b ? adjoint_times(t->b.host, t->n, t->k, x) : times(t->b.host, t->k, t->n, x);
  const double *abx = t->turns_a ? adjoint_times(t->a.host, t->k, t->m, bx) : times(t->a.host, t->m, t->k, bx);
  compare(times(downloaded(term, t->m * t->n), t->m, t->n, x), abx, t->m);
  compare_on_scale(*head, corner, sqrt(magnitude));
  fingerprint(head, largest / 16);
}

/* One small matrix differentiates every element of a patch along each axis. Each patch has its own degree. */
static void spectral_elements(void) {
  enum { MOST_POINTS = 16 };
  const size_t largest = (size_t)MOST_POINTS * MOST_POINTS * scaled(8000);
  make_pool(largest);
  double *along = on_device(largest), *both = on_device(largest), weight = 0;
  Operand d, u;
  int p = 0, count = 0;
  start_clock();
  for (int patch = 0; patch < scaled(500); patch++) {
    p = between(4, MOST_POINTS), count = size_in(500, 8000), weight = 2 + uniform();
    d = from_pool(p * p), u = from_pool(p * p * count);
    CHECK(cublasDgemm(handle, PLAIN, PLAIN, p, p * count, p, &one, d.device, p, u.device, p, &zero, along, p));
    CHECK(cublasDgemmStridedBatched(handle, PLAIN, CUBLAS_OP_T, p, p, p, &weight, along, p, p * p, d.device, p, 0,
                                    &zero, both, p, p * p, count));
    sample(both, p * p * count);
  }
  stop_clock(1);
  const int last = p * p * (count - 1);
  const double *x = random_on_host(p);
  const double *dudx = times(d.host, p, p, times(u.host + last, p, p, adjoint_times(d.host, p, p, x)));
  compare(times(downloaded(both + last, p * p), p, p, x), plus(on_host(p), weight, dudx, p), p);
}

/* An active set grows by one constraint at a time, and its Cholesky factor, held transposed, by one column. */
static void active_set(void) {
  make_pool((size_t)scaled(800) * scaled(800));
  const int n = new_size_in(600, 800);
  const double shift = 4 * sqrt(n);
  const Operand a = from_pool(n * n);
  double *r = zeros_on_device(n * n);
  start_clock();
  for (int j = 0; j < n; j++) {
    double *column = r + j * n, squares;
    CHECK(cublasDcopy(handle, j, a.device + j, n, column, 1));
    CHECK(cublasDtrsv(handle, UPPER, CUBLAS_OP_T, NON_UNIT, j, r, n, column, 1));
    CHECK(cublasDdot(handle, j, column, 1, column, 1, &squares));
    CHECK(cublasSetVector(1, bytes(1), &(double){sqrt(a.host[j + j * n] + shift - squares)}, 1, column + j, 1));
  }
  stop_clock(1);
  const double *x = random_on_host(n), *factor = downloaded(r, n * n), *rx = times(factor, n, n, x);
  compare(adjoint_times(factor, n, n, rx), plus(symmetric_times(a.host, n, x), shift, x, n), n);
  fingerprint(rx, n);
}

const Row rows[] = {ROW(lanczos), ROW(purification), ROW(contractions), ROW(spectral_elements), ROW(active_set), {0}};

/* A program that knows nothing of clublas, for programs.py. It times one job on random data and checks the result.

   program gemm N CALLS SECONDS [BLAS]      at least that many calls, for at least that long; with a library's name,
                                            in turns with calls that go directly to that library
   program halving N CALLS SECONDS [BLAS]   the same for N, N / 2 and so on down to 8
   program getrf N | potrf N                if built with -DLAPACK
   -DGEMM=cublas_dgemm_ calls the thunking name; with -DDEVICE_POINTERS too, the arrays are copied by hand.

   For each order it prints: "timing", the order, calls, their seconds, those of the direct calls, the best seconds per
   call, seconds spent on anything else, the monotonic clock at the first result, and the relative error. */
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef GEMM
#define GEMM dgemm_
#endif

typedef void Gemm(const char *, const char *, const int *, const int *, const int *, const double *, const void *,
                  const int *, const void *, const int *, const double *, void *, const int *, size_t, size_t);
Gemm GEMM;

enum { FILLERS = 8, SAMPLES = 64 };
enum content { FIRST, SECOND, POSITIVE_DEFINITE, POISON };

static int n;
static long calls;
static double seconds, direct_seconds, best, first_result;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* In [-1, 1), and a function of its place alone, so that checks need no copy. */
static double uniform(uint64_t place) {
  for (int round = 0; round < 3; round++) place = (place ^ place >> 29) * 6364136223846793005u + 1;
  return (int64_t)place * 0x1p-63;
}

static double element(enum content content, size_t i, size_t j) {
  if (content == POISON) return NAN;
  if (content == POSITIVE_DEFINITE) return i == j ? n : uniform(i < j ? i + j * n : j + i * n);
  return uniform(i + (j + (size_t)content * n) * n);
}

struct share {
  double *matrix;
  enum content content;
  size_t part;
};

static void *fill(void *argument) {
  const struct share *share = argument;
  for (size_t j = share->part * n / FILLERS; j < (share->part + 1) * n / FILLERS; j++)
    for (size_t i = 0; i < (size_t)n; i++) share->matrix[i + j * n] = element(share->content, i, j);
  return NULL;
}

static double *matrix(enum content content) {
  double *values = aligned_alloc(4096, (sizeof(double) * n * n + 4095) / 4096 * 4096);
  if (!values) exit(3);
  pthread_t threads[FILLERS];
  struct share shares[FILLERS];
  for (size_t part = 0; part < FILLERS; part++) {
    shares[part] = (struct share){values, content, part};
    if (pthread_create(&threads[part], NULL, fill, &shares[part])) exit(3);
  }
  for (size_t part = 0; part < FILLERS; part++) pthread_join(threads[part], NULL);
  return values;
}

static size_t any_index(int sample) { return (1 + uniform(~(uint64_t)sample)) / 2 * n; }

/* The worse of `error` and that of `value` as the product of a row and a vector. NaN stays. */
static double worse(double error, double value, enum content content, size_t row, const double *vector) {
  long double sum = 0, scale = 0;
  for (size_t k = 0; k < (size_t)n; k++) {
    const long double term = (long double)element(content, row, k) * vector[k];
    sum += term;
    scale += fabsl(term);
  }
  const double mine = fabsl(value - sum) / scale;
  return isnan(error) || mine < error ? error : mine;
}

static void multiply(Gemm *function, const double *a, const double *b, double *c) {
  const double one = 1, zero = 0;
#ifdef DEVICE_POINTERS
  int cublas_init_(void), cublas_alloc_(const int *, const int *, size_t *), cublas_free_(const size_t *);
  int cublas_set_matrix_(const int *, const int *, const int *, const void *, const int *, const size_t *, const int *);
  int cublas_get_matrix_(const int *, const int *, const int *, const size_t *, const int *, void *, const int *);
  const int count = n * n, size = sizeof(double);
  size_t pointers[3];
  cublas_init_();
  for (int i = 0; i < 3; i++) cublas_alloc_(&count, &size, &pointers[i]);
  cublas_set_matrix_(&n, &n, &size, a, &n, &pointers[0], &n);
  cublas_set_matrix_(&n, &n, &size, b, &n, &pointers[1], &n);
  function("N", "N", &n, &n, &n, &one, &pointers[0], &n, &pointers[1], &n, &zero, &pointers[2], &n, 1, 1);
  cublas_get_matrix_(&n, &n, &size, &pointers[2], &n, c, &n);
  for (int i = 0; i < 3; i++) cublas_free_(&pointers[i]);
#else
  function("N", "N", &n, &n, &n, &one, a, &n, b, &n, &zero, c, &n, 1, 1);
#endif
}

static double timed(Gemm *function, long batch, const double *a, const double *b, double *c) {
  const double start = now();
  for (long call = 0; call < batch; call++) multiply(function, a, b, c);
  return now() - start;
}

/* `direct`, if given, takes turns with GEMM, and must not leave its answer for the check. */
static double gemm(long least_calls, double least_seconds, Gemm *direct) {
  double *a = matrix(FIRST), *b = matrix(SECOND), *c = matrix(POISON), error = 0;
  if (direct) timed(direct, 1, a, b, c); /* starts the host's threads, for both */
  for (long batch = 1; calls < least_calls || seconds + direct_seconds < least_seconds;) {
    if (direct) direct_seconds += timed(direct, batch, a, b, c), c[(size_t)n * n - 1] = NAN;
    const double took = timed(GEMM, batch, a, b, c);
    if (!calls) first_result = now();
    calls += batch;
    seconds += took;
    best = fmin(best, took / batch);
    if (took < 1e-3) batch *= 2;
  }
  for (int sample = 0; sample < SAMPLES; sample++) {
    const size_t i = sample ? any_index(2 * sample) : n - 1u, j = sample ? any_index(2 * sample + 1) : n - 1u;
    error = worse(error, c[i + j * n], FIRST, i, b + j * n);
  }
  free(a), free(b), free(c);
  return error;
}

#ifdef LAPACK
void dgetrf_(const int *, const int *, double *, const int *, int *, int *);
void dgetrs_(const char *, const int *, const int *, const double *, const int *, const int *, double *, const int *, int *, size_t);
void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);
void dpotrs_(const char *, const int *, const int *, const double *, const int *, double *, const int *, int *, size_t);

/* Checked by the residual of a solve with the factors. */
static double factor(int is_lu) {
  const enum content content = is_lu ? FIRST : POSITIVE_DEFINITE;
  double *a = matrix(content), *x = malloc(n * sizeof *x), error = 0;
  int *pivots = malloc(n * sizeof *pivots), info, one = 1;
  const double start = now();
  is_lu ? dgetrf_(&n, &n, a, &n, pivots, &info) : dpotrf_("L", &n, a, &n, &info, 1);
  first_result = now();
  calls = 1;
  best = seconds = first_result - start;
  if (info) return NAN;
  for (int i = 0; i < n; i++) x[i] = element(SECOND, i, 0);
  is_lu ? dgetrs_("N", &n, &one, a, &n, pivots, x, &n, &info, 1) : dpotrs_("L", &n, &one, a, &n, x, &n, &info, 1);
  for (int sample = 0; sample < SAMPLES; sample++)
    error = worse(error, element(SECOND, any_index(sample), 0), content, any_index(sample), x);
  return error;
}
#endif

int main(int count, char **words) {
  if (count < 3) return 2;
  n = atoi(words[2]);
  void *blas = count == 6 ? dlopen(words[5], RTLD_LAZY) : NULL;
  Gemm *direct = blas ? dlsym(blas, "dgemm_") : NULL;
  if (count == 6 && !direct) return 2;
  do {
    const double start = now();
    double error = NAN;
    calls = seconds = direct_seconds = 0, best = INFINITY;
    if (count >= 5) error = gemm(atol(words[3]), atof(words[4]), direct);
#ifdef LAPACK
    if (count == 3) error = factor(!strcmp(words[1], "getrf"));
#endif
    printf("timing %d %ld %.9g %.9g %.9g %.9g %.6f %.3g\n", n, calls, seconds, direct_seconds, best, now() - start - seconds,
           first_result, error);
  } while (!strcmp(words[1], "halving") && (n /= 2) >= 8);
}

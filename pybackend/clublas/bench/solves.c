/* Solves dense systems with DGESV or ZGESV, and knows nothing of clublas. It prints the line that program.c prints.

   solves d|z N CALLS SECONDS [LAPACK]   at least that many calls, for at least that long; with a library's name, in
                                         turns with calls that go directly to that library */
#include <complex.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef void Gesv(const int *, const int *, double *, const int *, int *, double *, const int *, int *);
Gesv dgesv_, zgesv_;

enum { SHIFT = 251, SAMPLES = 64, BATCH_BYTES = 256 << 10, WARM_UP_ORDER = 512 };

/* Column j of A, and for j = n the right-hand side, starts SHIFT j elements into this, so refilling is one copy. */
static double *pool;
static double *systems; /* `batch` of them, so that small ones outlast the clock's reading */
static int *pivots, parts, batch;

static double clock_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double solve(Gesv *gesv, int n) {
  const size_t column = (size_t)parts * n, system = column * (n + 1);
  for (size_t j = 0; j < (size_t)batch * (n + 1); j++)
    memcpy(systems + j * column, pool + j % (n + 1) * SHIFT * parts, column * sizeof *pool);
  int info = 0;
  const double start = clock_seconds();
  for (double *a = systems; a < systems + batch * system && !info; a += system)
    gesv(&n, &(int){1}, a, &n, pivots, a + column * n, &n, &info);
  if (info) exit(4);
  return clock_seconds() - start;
}

static double complex number(const double *numbers, size_t at) {
  return parts == 1 ? numbers[at] : CMPLX(numbers[2 * at], numbers[2 * at + 1]);
}

/* The largest of some rows' residuals, each over the size of its terms. NaN stays. */
static double residual(size_t n) {
  double worst = 0;
  for (size_t sample = 0; sample < SAMPLES; sample++) {
    const size_t i = sample * (n - 1) / (SAMPLES - 1);
    double complex sum = -number(pool, n * SHIFT + i);
    double scale = 0;
    for (size_t j = 0; j < n; j++) {
      const double complex term = number(pool, j * SHIFT + i) * number(systems, n * n + j);
      sum += term, scale += cabs(term);
    }
    if (!isnan(worst) && !(cabs(sum) / scale <= worst)) worst = cabs(sum) / scale;
  }
  return worst;
}

int main(int count, char **words) {
  if (count < 5) return 2;
  const double start = clock_seconds();
  const int n = atoi(words[2]);
  parts = *words[1] == 'z' ? 2 : 1;
  void *library = count > 5 ? dlopen(words[5], RTLD_LAZY) : NULL;
  Gesv *direct = library ? dlsym(library, parts == 2 ? "zgesv_" : "dgesv_") : NULL;
  if (count > 5 && !direct) return 2;
  const size_t bytes = sizeof *systems * parts * n * (n + 1), pooled = (size_t)parts * (SHIFT + 1) * n;
  batch = 1 + BATCH_BYTES / bytes;
  pool = malloc(pooled * sizeof *pool), systems = malloc(batch * bytes), pivots = malloc(n * sizeof *pivots);
  if (!pool || !systems || !pivots) return 3;
  for (size_t i = 0; i < pooled; i++) pool[i] = drand48() - 0.5;
  if (direct) solve(direct, n < WARM_UP_ORDER ? n : WARM_UP_ORDER); /* starts the host's threads, for both */

  long calls = 0;
  double seconds = 0, direct_seconds = 0, latest = 0, first_result = 0;
  for (; calls < atol(words[3]) || seconds + direct_seconds < atof(words[4]); calls += batch) {
    if (direct) direct_seconds += solve(direct, n);
    seconds += latest = solve(parts == 2 ? zgesv_ : dgesv_, n);
    if (!calls) first_result = clock_seconds();
  }
  const double error = residual(n), aside = clock_seconds() - start - seconds;
  printf("timing %d %ld %.9g %.9g %.9g %.9g %.6f %.3g\n", n, calls, seconds, direct_seconds, latest / batch, aside, first_result, error);
}

/* An ordinary program on the BLAS and LAPACK, or with -DTHUNKING on the thunking names.

   A pass makes its row's calls. If the variable BESIDE names a library, it runs for a time instead, and its calls take
   turns with calls that go directly to that library: two processes on one BLAS can differ by a third. */
#include <dlfcn.h>

#include "../common/passes.h"

typedef const void *In;
typedef void Gemm(In, In, In, In, In, In, In, In, In, In, In, double *, In, size_t, size_t);
typedef void Gesv(In, In, double *, In, int *, double *, In, int *);
#ifdef THUNKING
#define dgemm_ cublas_dgemm_
#endif
Gemm dgemm_;
Gesv dgesv_, zgesv_;
void dsyevd_(In, In, In, double *, In, double *, double *, In, int *, In, int *, size_t, size_t);
void dgesdd_(In, In, In, double *, In, double *, double *, In, double *, In, double *, In, int *, int *, size_t);

enum { SHIFT = 251, BATCH_BYTES = 256 << 10, WARM_UP_ORDER = 512, CHECKED_ROWS = 64 };
static const double PAIRED_SECONDS = 0.8;

/* Column j of an operand starts SHIFT j elements into the pool, so that filling it is a copy. */
static const char *pool;
static double *a, *b, *c;
static int *pivots, batch; /* calls to a reading of the clock, which small ones would not outlast */

void finish(void) {}

static void fill(double *matrices, size_t n, size_t columns, size_t copies, size_t start) {
  for (size_t j = 0; j < copies * columns; j++)
    memcpy((char *)matrices + bytes(j * n), pool + bytes(start + j % columns * SHIFT), bytes(n));
}

static void multiply(void *function, int n) {
  c[0] = c[(size_t)n * n - 1] = NAN;
  start_clock();
  for (int i = 0; i < batch; i++) ((Gemm *)function)("N", "N", &n, &n, &n, &one, a, &n, b, &n, &zero, c, &n, 1, 1);
}

/* The last column of each system is its right-hand side. */
static void solve(void *function, int n) {
  const size_t matrix = (size_t)n * n << is_complex(), system = matrix + (n << is_complex());
  int info = 0;
  fill(a, n, n + 1, batch, 0);
  start_clock();
  for (int i = 0; i < batch && !info; i++)
    ((Gesv *)function)(&n, &(int){1}, a + i * system, &n, pivots, a + i * system + matrix, &n, &info);
  CHECK(info);
}

static void repeat(void (*step)(void *, int), void *function, const char *name) {
  const char *library = getenv("BESIDE");
  void *direct = library ? dlsym(dlopen(library, RTLD_LAZY), name) : NULL;
  CHECK(library && !direct);
  if (direct) step(direct, order < WARM_UP_ORDER ? order : WARM_UP_ORDER); /* starts the host's threads, for both */
  for (int done = 0; direct ? is_short(PAIRED_SECONDS) : done < calls; done++) {
    if (direct) step(direct, order), stop_beside();
    step(function, order), stop_clock(batch);
  }
}

static size_t prepare(void) {
  const size_t n = order;
  pool = random_on_host((SHIFT + 2) * n), batch = calls ? 1 : 1 + BATCH_BYTES / bytes(n * n);
  return n;
}

static void gemm(void) {
  const size_t n = prepare();
  fill(a = on_host(n * n), n, n, 1, 0), fill(b = on_host(n * n), n, n, 1, n);
  c = memset(on_host(n * n), 0xff, bytes(n * n));
  repeat(multiply, dgemm_, "dgemm_");
  check_product(c, 1, a, b, n, n, n);
}

#ifdef THUNKING
const Row rows[] = {ROW(gemm), {0}};
#else
/* The last rows' residual is measured against the size of its terms, which depends on the matrix's condition. */
static void gesv(void) {
  const size_t n = prepare(), checked = n < CHECKED_ROWS ? n : CHECKED_ROWS;
  a = on_host(batch * n * (n + 1)), pivots = on_host(n);
  repeat(solve, is_complex() ? zgesv_ : dgesv_, is_complex() ? "zgesv_" : "dgesv_");
  const double *x = a + (n * n << is_complex());
  double *system = on_host(checked * (n + 1));
  fill(system, checked, n + 1, 1, n - checked);
  double *residual = times(system, checked, n, x);
  fingerprint(residual, checked), plus(residual, -1, system + (checked * n << is_complex()), checked);
  compare_on_scale(sqrt(dot(residual, 1, residual, 1, checked << is_complex())), 0,
                   sqrt(checked * dot(x, 1, x, 1, n << is_complex())));
}

/* The first pass has a quarter of the order, since the host takes so long. */
static int start_spectral(void) {
  const size_t n = pass_number() ? prepare() : prepare() / 4;
  randomised(a = on_host(n * n), n * n), b = memcpy(on_host(n * n), a, bytes(n * n));
  return n;
}

static double *times_values(const double *x, const double *values, int n) {
  double *y = on_host(n);
  for (int i = 0; i < n; i++) y[i] = x[i] * values[i];
  return fingerprint(y, n), y;
}

static void syevd(void) {
  int n = start_spectral(), info, length = 1 + 6 * n + 2 * n * n, integers = 3 + 5 * n;
  double *values = on_host(n), *work = on_host(length), *x = random_on_host(n);
  start_clock();
  dsyevd_("V", "L", &n, b, &n, values, work, &length, on_host(integers), &integers, &info, 1, 1);
  stop_clock(1);
  CHECK(info);
  compare(symmetric_times(a, n, times(b, n, n, x)), times(b, n, n, times_values(x, values, n)), n);
}

static void gesdd(void) {
  int n = start_spectral(), info, length = 4 * n * n + 256 * n;
  double *values = on_host(n), *work = on_host(length), *x = random_on_host(n);
  double *u = memset(on_host(n * n), 0xff, bytes(n * n)), *vt = memset(on_host(n * n), 0xff, bytes(n * n));
  start_clock();
  dgesdd_("S", &n, &n, b, &n, values, u, &n, vt, &n, work, &length, on_host(8 * n), &info, 1);
  stop_clock(1);
  CHECK(info);
  compare(times(a, n, n, adjoint_times(vt, n, n, x)), times(u, n, n, times_values(x, values, n)), n);
}

const Row rows[] = {ROW(gemm), ROW(gesv), ROW(syevd), ROW(gesdd), {0}};
#endif

int main(int count, char **words) { run_passes(count, words, NULL); }

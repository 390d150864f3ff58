/* Rows on handles, streams and pinned memory, in double precision. Each is checked on the host. */
#include "harness.h"

static const double one = 1, zero = 0;

static double *product(const double *a, int rows, int columns, const double *x, double alpha) {
  double *y = on_host(rows * sizeof *y);
  for (size_t j = 0; j < (size_t)columns; j++)
    for (int i = 0; i < rows; i++) y[i] += a[i + j * rows] * (alpha * x[j]);
  return y;
}

/* That C = alpha A B, where A is square. */
static void check_product(const double *c, double alpha, const double *a, const double *b, int rows, int columns) {
  const double *x = random_on_host(columns);
  compare(product(c, rows, columns, x, 1), product(a, rows, rows, product(b, rows, columns, x, 1), alpha), rows);
}

/* cuBLAS has no division, so a system of order 1 stands in for it. */
static void divide(double *quotient, const double *dividend, const double *divisor) {
  CHECK(cublasDcopy(handle, 1, dividend, 1, quotient, 1));
  CHECK(cublasDtrsv(handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, 1, divisor, 1, quotient, 1));
}

/* Every scalar stays on the device, so the host never waits. The condition number is about 100. */
void conjugate_gradients(int n) {
  enum { ITERATIONS = 200 };
  enum { ZERO, ONE, MINUS_ONE, CURVATURE, STEP, RATIO, RHO, SCALARS = RHO + 2 };
  const size_t bytes = n * sizeof(double);
  double *host = random_on_host((size_t)n * n), *b = random_on_host(n), constants[SCALARS] = {0, 1, -1};
  for (size_t j = 0; j < (size_t)n; j++) {
    host[j + j * n] = 50 + 49 * host[j + j * n];
    for (size_t i = j + 1; i < (size_t)n; i++) host[j + i * n] = host[i + j * n] /= 2 * n;
  }
  double *a = uploaded(host, n * bytes), *s = uploaded(constants, sizeof constants);
  double *x = on_device(bytes), *r = on_device(bytes), *p = on_device(bytes), *q = on_device(bytes);

  CHECK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  while (is_short()) {
    CHECK(cudaMemset(x, 0, bytes));
    CHECK(cudaMemcpy(r, b, bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(p, b, bytes, cudaMemcpyHostToDevice));
    start_clock();
    CHECK(cublasDdot(handle, n, r, 1, r, 1, s + RHO));
    for (int i = 0; i < ITERATIONS && i < 2 * n; i++) {
      double *rho = s + RHO + i % 2, *next_rho = s + RHO + (i + 1) % 2;
      CHECK(cublasDsymv(handle, CUBLAS_FILL_MODE_LOWER, n, s + ONE, a, n, p, 1, s + ZERO, q, 1));
      CHECK(cublasDdot(handle, n, p, 1, q, 1, s + CURVATURE));
      divide(s + STEP, rho, s + CURVATURE);
      CHECK(cublasDaxpy(handle, n, s + STEP, p, 1, x, 1));
      CHECK(cublasDscal(handle, 1, s + MINUS_ONE, s + STEP, 1));
      CHECK(cublasDaxpy(handle, n, s + STEP, q, 1, r, 1));
      CHECK(cublasDdot(handle, n, r, 1, r, 1, next_rho));
      divide(s + RATIO, next_rho, rho);
      CHECK(cublasDscal(handle, n, s + RATIO, p, 1));
      CHECK(cublasDaxpy(handle, n, s + ONE, r, 1, p, 1));
    }
    stop_clock(1);
  }
  CHECK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
  compare(product(host, n, n, downloaded(x, bytes), 1), b, n);
}

/* scale / 2 products of order n. Members from the first to the last are checked. */
void batched_gemm(int n) {
  enum { CALLS = 10, SAMPLES = 16, TILE_MEMBERS = 64 };
  const int batch = scale / 2;
  const size_t stride = (size_t)n * n, bytes = stride * sizeof(double);
  double *a = on_device(batch * bytes), *b = on_device(batch * bytes), *c = on_device(batch * bytes);
  lay_tiles(random_tiles(TILE_MEMBERS * stride), a, batch * stride);
  lay_tiles(random_tiles(TILE_MEMBERS * stride), b, batch * stride);
  while (is_short()) {
    start_clock();
    for (int i = 0; i < CALLS; i++)
      CHECK(cublasDgemmStridedBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, stride, b, n, stride, &zero, c, n,
                                      stride, batch));
    stop_clock(CALLS);
  }
  for (int sample = 0; sample < SAMPLES; sample++) {
    const size_t at = sample * (batch - 1) / (SAMPLES - 1) * stride;
    check_product(downloaded(c + at, bytes), 1, downloaded(a + at, bytes), downloaded(b + at, bytes), n, n);
  }
}

/* A matrix of order n goes up and comes back; one of the two ways is timed. */
static void pinned_copies(int n, enum cudaMemcpyKind timed) {
  const size_t elements = (size_t)n * n, bytes = elements * sizeof(double);
  double *sent = randomised(pinned(bytes), elements), *device = on_device(bytes), *back = pinned(bytes);
  const int is_up = timed == cudaMemcpyHostToDevice;
  if (!is_up) CHECK(cudaMemcpy(device, sent, bytes, cudaMemcpyHostToDevice));
  memset(back, 0xff, bytes);
  while (is_short()) {
    start_clock();
    CHECK(cudaMemcpyAsync(is_up ? device : back, is_up ? sent : device, bytes, timed, 0));
    stop_clock(1);
  }
  if (is_up) CHECK(cudaMemcpy(back, device, bytes, cudaMemcpyDeviceToHost));
  compare(back, sent, elements);
}

void pinned_upload(int n) { pinned_copies(n, cudaMemcpyHostToDevice); }
void pinned_download(int n) { pinned_copies(n, cudaMemcpyDeviceToHost); }

/* A matrix of order n multiplies panels of scale / 4 columns from the host. The streams take them in turn. */
void two_streams(int n) {
  enum { PANELS = 8, STREAMS = 2 };
  const int width = scale / 4;
  const size_t elements = (size_t)n * width, bytes = elements * sizeof(double);
  const double *alpha = random_on_host(PANELS), *host_a = random_on_host((size_t)n * n);
  const double *a = uploaded(host_a, (size_t)n * n * sizeof *a);
  const double *panels = randomised(pinned(bytes + PANELS * n * sizeof *a), elements + PANELS * n); /* a column apart */
  struct { cudaStream_t stream; double *b, *c, *result; } slots[STREAMS];
  for (int i = 0; i < STREAMS; i++) {
    CHECK(cudaStreamCreate(&slots[i].stream));
    slots[i].b = on_device(bytes), slots[i].c = on_device(bytes), slots[i].result = memset(pinned(bytes), 0xff, bytes);
  }
  for (int is_warm = 0; is_short(); is_warm = 1) { /* a new stream's first round makes its workspace */
    start_clock();
    for (int panel = 0; panel < PANELS; panel++) {
      const int i = panel % STREAMS;
      CHECK(cudaMemcpyAsync(slots[i].b, panels + panel * n, bytes, cudaMemcpyHostToDevice, slots[i].stream));
      CHECK(cublasSetStream(handle, slots[i].stream));
      CHECK(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, width, n, alpha + panel, a, n, slots[i].b, n, &zero, slots[i].c, n));
      CHECK(cudaMemcpyAsync(slots[i].result, slots[i].c, bytes, cudaMemcpyDeviceToHost, slots[i].stream));
    }
    if (is_warm) stop_clock(1);
  }
  CHECK(cublasSetStream(handle, 0));
  for (int panel = PANELS - STREAMS; panel < PANELS; panel++) {
    check_product(slots[panel % STREAMS].result, alpha[panel], host_a, panels + panel * n, n, width);
    CHECK(cudaStreamDestroy(slots[panel % STREAMS].stream));
  }
}

/* Rows on handles, streams and pinned memory, in double precision. Each is checked on the host. */
#include "device.h"

static const double LEAST_SECONDS = 0.03; /* on the clock in a pass */

/* cuBLAS has no division, so a system of order 1 stands in for it. */
static void divide(double *quotient, const double *dividend, const double *divisor) {
  CHECK(cublasDcopy(handle, 1, dividend, 1, quotient, 1));
  CHECK(cublasDtrsv(handle, LOWER, PLAIN, NON_UNIT, 1, divisor, 1, quotient, 1));
}

/* Every scalar stays on the device, so the host never waits. The condition number is about 100. */
static void conjugate_gradients(void) {
  enum { ITERATIONS = 200 };
  enum { ZERO, ONE, MINUS_ONE, CURVATURE, STEP, RATIO, RHO, SCALARS = RHO + 2 };
  const int n = order;
  double *host = random_on_host((size_t)n * n), *b = random_on_host(n), constants[SCALARS] = {0, 1, -1};
  for (size_t j = 0; j < (size_t)n; j++) {
    host[j + j * n] = 50 + 49 * host[j + j * n];
    for (size_t i = j + 1; i < (size_t)n; i++) host[j + i * n] = host[i + j * n] /= 2 * n;
  }
  double *a = uploaded(host, (size_t)n * n), *s = uploaded(constants, SCALARS);
  double *x = on_device(n), *r = on_device(n), *p = on_device(n), *q = on_device(n);

  CHECK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  while (is_short(LEAST_SECONDS)) {
    CHECK(cudaMemset(x, 0, bytes(n)));
    CHECK(cudaMemcpy(r, b, bytes(n), cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(p, b, bytes(n), cudaMemcpyHostToDevice));
    start_clock();
    CHECK(cublasDdot(handle, n, r, 1, r, 1, s + RHO));
    for (int i = 0; i < ITERATIONS && i < 2 * n; i++) {
      double *rho = s + RHO + i % 2, *next_rho = s + RHO + (i + 1) % 2;
      CHECK(cublasDsymv(handle, LOWER, n, s + ONE, a, n, p, 1, s + ZERO, q, 1));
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
  const double *solution = downloaded(x, n);
  compare(times(host, n, n, solution), b, n), fingerprint(solution, n);
}

/* scale / 2 products. Members from the first to the last are checked. */
static void batched_gemm(void) {
  enum { CALLS = 10, SAMPLES = 16 };
  const int n = order, batch = scale / 2;
  const size_t stride = (size_t)n * n;
  double *a = on_device(batch * stride), *b = on_device(batch * stride), *c = on_device(batch * stride);
  randomise_on_device(a, stride, batch), randomise_on_device(b, stride, batch);
  while (is_short(LEAST_SECONDS)) {
    start_clock();
    for (int i = 0; i < CALLS; i++)
      CHECK(cublasDgemmStridedBatched(handle, PLAIN, PLAIN, n, n, n, &one, a, n, stride, b, n, stride, &zero, c, n,
                                      stride, batch));
    stop_clock(CALLS);
  }
  for (int i = 0; i < SAMPLES; i++) {
    const size_t at = i * (batch - 1) / (SAMPLES - 1) * stride;
    check_product(downloaded(c + at, stride), 1, downloaded(a + at, stride), downloaded(b + at, stride), n, n, n);
  }
}

/* A matrix goes up and comes back; one of the two ways is timed. */
static void pinned_copies(enum cudaMemcpyKind timed) {
  const size_t elements = (size_t)order * order;
  double *sent = randomised(pinned(elements), elements), *device = on_device(elements), *back = pinned(elements);
  const int is_up = timed == cudaMemcpyHostToDevice;
  if (!is_up) CHECK(cudaMemcpy(device, sent, bytes(elements), cudaMemcpyHostToDevice));
  memset(back, 0xff, bytes(elements));
  while (is_short(LEAST_SECONDS)) {
    start_clock();
    CHECK(cudaMemcpyAsync(is_up ? device : back, is_up ? sent : device, bytes(elements), timed, 0));
    stop_clock(1);
  }
  if (is_up) CHECK(cudaMemcpy(back, device, bytes(elements), cudaMemcpyDeviceToHost));
  compare(back, sent, elements), fingerprint(back, order);
}

static void pinned_upload(void) { pinned_copies(cudaMemcpyHostToDevice); }
static void pinned_download(void) { pinned_copies(cudaMemcpyDeviceToHost); }

/* A matrix multiplies panels of scale / 4 columns from the host, a column apart. The streams take them in turn. */
static void two_streams(void) {
  enum { PANELS = 8, STREAMS = 2 };
  const int n = order, width = scale / 4;
  const size_t elements = (size_t)n * width;
  const double *alpha = random_on_host(PANELS), *host_a = random_on_host((size_t)n * n);
  const double *a = uploaded(host_a, (size_t)n * n);
  const double *panels = randomised(pinned(elements + PANELS * n), elements + PANELS * n);
  struct {
    cudaStream_t stream;
    double *b, *c, *result;
  } slots[STREAMS], *s;
  for (s = slots; s < slots + STREAMS; s++) {
    CHECK(cudaStreamCreate(&s->stream));
    s->b = on_device(elements), s->c = on_device(elements), s->result = memset(pinned(elements), 0xff, bytes(elements));
  }
  for (int is_warm = 0; is_short(LEAST_SECONDS); is_warm = 1) { /* a new stream's first round makes its workspace */
    start_clock();
    for (int panel = 0; panel < PANELS; panel++) {
      s = slots + panel % STREAMS;
      CHECK(cudaMemcpyAsync(s->b, panels + panel * n, bytes(elements), cudaMemcpyHostToDevice, s->stream));
      CHECK(cublasSetStream(handle, s->stream));
      CHECK(cublasDgemm(handle, PLAIN, PLAIN, n, width, n, alpha + panel, a, n, s->b, n, &zero, s->c, n));
      CHECK(cudaMemcpyAsync(s->result, s->c, bytes(elements), cudaMemcpyDeviceToHost, s->stream));
    }
    if (is_warm) stop_clock(1);
  }
  CHECK(cublasSetStream(handle, 0));
  for (int panel = PANELS - STREAMS; panel < PANELS; panel++) {
    check_product(slots[panel % STREAMS].result, alpha[panel], host_a, panels + panel * n, n, width, n);
    CHECK(cudaStreamDestroy(slots[panel % STREAMS].stream));
  }
}

const Row rows[] = {ROW(conjugate_gradients), ROW(batched_gemm), ROW(pinned_upload),
                    ROW(pinned_download),     ROW(two_streams),  {0}};

/* Programs whose time goes into the runtime as much as into arithmetic: allocations, managed memory and events. */
#include "device.h"

/* A library's wrapper round one product of host arrays, which times itself. */
static void wrapped_product(int m, int n, int k, double alpha, const double *a, const double *b, double *c) {
  cudaEvent_t start, stop;
  double *device_a, *device_b, *device_c;
  float milliseconds;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));
  CHECK(cudaEventRecord(start, 0));
  CHECK(cudaMalloc((void **)&device_a, bytes(m * k)));
  CHECK(cudaMalloc((void **)&device_b, bytes(k * n)));
  CHECK(cudaMalloc((void **)&device_c, bytes(m * n)));
  CHECK(cudaMemcpy(device_a, a, bytes(m * k), cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(device_b, b, bytes(k * n), cudaMemcpyHostToDevice));
  CHECK(cublasDgemm(handle, PLAIN, PLAIN, m, n, k, &alpha, device_a, m, device_b, k, &zero, device_c, m));
  CHECK(cudaMemcpy(c, device_c, bytes(m * n), cudaMemcpyDeviceToHost));
  CHECK(cudaFree(device_a));
  CHECK(cudaFree(device_b));
  CHECK(cudaFree(device_c));
  CHECK(cudaEventRecord(stop, 0));
  CHECK(cudaEventSynchronize(stop));
  CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
  CHECK(cudaEventDestroy(start));
  CHECK(cudaEventDestroy(stop));
}

static void wrapped_calls(void) {
  const int most = scaled(400);
  make_pool(most * most);
  double *c = random_on_host(most * most), alpha = 0;
  Operand a, b;
  int m = 0, n = 0, k = 0;
  start_clock();
  for (int call = 0; call < scaled(150); call++) {
    m = size_in(50, 400), n = size_in(50, 400), k = size_in(50, 400), alpha = 2 + uniform();
    a = from_pool(m * k), b = from_pool(k * n);
    wrapped_product(m, n, k, alpha, a.host, b.host, c);
    fingerprint(c + m * n - 2, 2);
  }
  stop_clock(1);
  check_product(c, alpha, a.host, b.host, m, n, k);
}

/* The host fills the arrays, the device sums products of them, and the host reads the sum. */
static void managed_arrays(void) {
  const int n = new_size_in(950, 1050), terms = scaled(100);
  double *a = randomised(managed(n * (n + terms)), n * (n + terms)), *b = randomised(managed(n * n), n * n);
  double *c = memset(managed(n * n), 0, bytes(n * n)), *weights = random_on_host(terms), *x = random_on_host(n);
  double *bx = times(b, n, n, x), *combined = on_host(n + terms);
  for (int i = 0; i < terms; i++) plus(combined + i, weights[i], bx, n);
  const double *wanted = times(a, n, n + terms, combined);
  start_clock();
  for (int i = 0; i < terms; i++)
    CHECK(cublasDgemm(handle, PLAIN, PLAIN, n, n, n, weights + i, a + i * n, n, b, n, &one, c, n));
  stop_clock(1);
  const double *cx = times(c, n, n, x);
  compare(cx, wanted, n), fingerprint(cx, n);
}

/* Tasks go to the streams in turn. Each adds a product to a block, after the event of that block's last task. */
static void many_streams(void) {
  enum { STREAMS = 8, BLOCKS = 24 };
  const int tasks = scaled(2000), room = scaled(256) * scaled(256);
  make_pool(8 * room);
  cudaStream_t streams[STREAMS];
  cudaEvent_t written[BLOCKS];
  struct {
    int block, m, n, k;
    double weight;
    Operand a, b;
  } list[tasks], *t;
  double *blocks = zeros_on_device(BLOCKS * room), corners[BLOCKS] = {0}, got[BLOCKS];
  for (int i = 0; i < STREAMS; i++) CHECK(cudaStreamCreate(streams + i));
  for (int i = 0; i < BLOCKS; i++) CHECK(cudaEventCreateWithFlags(written + i, cudaEventDisableTiming));
  for (t = list; t < list + tasks; t++) {
    t->block = between(0, BLOCKS - 1), t->m = size_in(64, 256), t->n = size_in(64, 256), t->k = size_in(64, 256);
    t->weight = uniform(), t->a = from_pool(t->m * t->k), t->b = from_pool(t->k * t->n);
    corners[t->block] += t->weight * dot(t->a.host, t->m, t->b.host, 1, t->k);
  }
  start_clock();
  for (t = list; t < list + tasks; t++) {
    const cudaStream_t stream = streams[(t - list) % STREAMS];
    CHECK(cudaStreamWaitEvent(stream, written[t->block], 0));
    CHECK(cublasSetStream(handle, stream));
    CHECK(cublasDgemm(handle, PLAIN, PLAIN, t->m, t->n, t->k, &t->weight, t->a.device, t->m, t->b.device, t->k, &one,
                      blocks + t->block * room, t->m));
    CHECK(cudaEventRecord(written[t->block], stream));
  }
  stop_clock(1);
  CHECK(cublasSetStream(handle, 0));
  for (int i = 0; i < STREAMS; i++) CHECK(cudaStreamDestroy(streams[i]));
  for (int i = 0; i < BLOCKS; i++) CHECK(cudaEventDestroy(written[i]));
  CHECK(cublasGetVector(BLOCKS, bytes(1), blocks, room, got, 1));
  compare(got, corners, BLOCKS), fingerprint(downloaded(blocks, BLOCKS * room), BLOCKS * room);
}

const Row rows[] = {ROW(wrapped_calls), ROW(managed_arrays), ROW(many_streams), {0}};

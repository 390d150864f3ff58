/* Small calls on device pointers, by the legacy names, whose every argument is drawn anew.

   If the variable BESIDE has the indices of a platform and a device, and a loaded file through which OpenCL's functions
   are found, the calls take turns with bare launches on that device. */
#include <dlfcn.h>
#include <stdint.h>

#include "../common/passes.h"

typedef const void *In;
int cublas_init_(void), cublas_alloc_(In, In, size_t *);
int cublas_set_vector_(In, In, In, In, In, In), cublas_get_vector_(In, In, In, In, void *, In);
void cublas_saxpy_(In, In, In, In, In, In), cublas_sger_(In, In, In, In, In, In, In, In, In);
void cublas_sgemv_(In, In, In, In, In, In, In, In, In, In, In);
void cublas_dgemm_(In, In, In, In, In, In, In, In, In, In, In, In, In);

enum { TURN = 1000, SIDE = 32, REGION = 1 << 16 }; /* one allocation has a region of outputs, and one of inputs */
static const int unit = 1;
static size_t cells; /* its address */

typedef struct {
  char trans;
  int m, n, ld, incx, incy, a, b, c;
  float alpha, beta;
} Call;

static void send(const void *values, int count) {
  const int size = bytes(1);
  if (!cells) cublas_init_(), CHECK(cublas_alloc_(&count, &size, &cells));
  cublas_set_vector_(&count, &size, values, &unit, &cells, &unit);
}

static void *fetch(void *values, int count) {
  cublas_get_vector_(&count, &(int){bytes(1)}, &cells, &unit, values, &unit);
  return values;
}

void finish(void) { fetch(&(double){0}, 1); }

/* The least that OpenCL can be asked for: one work-item and one new argument, with no event and no flush. */
static const char *bare_source = "kernel void add(global int *total, int step) { *total += step; }";
static void *opencl, *queue, *kernel, *total;
#define CL(result, name, ...) ((result(*)(__VA_ARGS__))dlsym(opencl, #name))

static void prepare_bare(const char *place) {
  enum { MOST = 64, COPY_HOST_MEMORY = 1 << 5 };
  const uint64_t any_type = 0xFFFFFFFF;
  void *platforms[MOST] = {0}, *devices[MOST] = {0};
  int platform, device, file, nought = 0;
  CHECK(sscanf(place, "%d %d %n", &platform, &device, &file) != 2 || platform >= MOST || device >= MOST);
  CHECK(!(opencl = dlopen(place + file, RTLD_LAZY | RTLD_NOLOAD)));
  CL(int, clGetPlatformIDs, unsigned, void **, In)(MOST, platforms, NULL);
  CL(int, clGetDeviceIDs, In, uint64_t, unsigned, void **, In)(platforms[platform], any_type, MOST, devices, NULL);
  In context = CL(void *, clCreateContext, In, unsigned, In, In, In, In)(NULL, 1, &devices[device], NULL, NULL, NULL);
  CHECK(!context);
  queue = CL(void *, clCreateCommandQueue, In, In, uint64_t, In)(context, devices[device], 0, NULL);
  total = CL(void *, clCreateBuffer, In, uint64_t, size_t, In, In)(context, COPY_HOST_MEMORY, 4, &nought, NULL);
  In program = CL(void *, clCreateProgramWithSource, In, unsigned, In, In, In)(context, 1, &bare_source, NULL, NULL);
  CL(int, clBuildProgram, In, unsigned, In, In, In, In)(program, 0, NULL, "", NULL, NULL);
  kernel = CL(void *, clCreateKernel, In, In, In)(program, "add", NULL);
  CHECK(!queue || !total || !kernel);
  CL(int, clSetKernelArg, In, unsigned, size_t, In)(kernel, 0, sizeof total, &total);
}

static void time_bare(const char *place) {
  if (!opencl) prepare_bare(place);
  const __auto_type set = CL(int, clSetKernelArg, In, unsigned, size_t, In);
  const __auto_type launch = CL(int, clEnqueueNDRangeKernel, In, In, unsigned, In, In, In, unsigned, In, In);
  const __auto_type read = CL(int, clEnqueueReadBuffer, In, In, unsigned, size_t, size_t, void *, unsigned, In, In);
  static int sum;
  const size_t items = 1;
  int got = 0;
  start_clock();
  for (int step = 1; step <= TURN; sum += step++) {
    set(kernel, 1, sizeof step, &step);
    launch(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL);
  }
  read(queue, total, 1, 0, sizeof got, &got, 0, NULL, NULL);
  stop_beside();
  CHECK(got != sum);
}

/* Each routine is made on the device, or else mirrored on the `host`. */
#define AT(offset) \
  &(size_t) { cells + bytes(offset) }

static void saxpy(const Call *q, float *host) {
  const int n = q->m * q->n / 4;
  if (!host) cublas_saxpy_(&n, &q->alpha, AT(q->b), &q->incx, AT(q->c), &q->incy);
  for (int i = 0; host && i < n; i++) host[q->c + i * q->incy] += q->alpha * host[q->b + i * q->incx];
}

static void sgemv(const Call *q, float *host) {
  if (!host)
    cublas_sgemv_(&q->trans, &q->m, &q->n, &q->alpha, AT(q->a), &q->ld, AT(q->b), &q->incx, &q->beta, AT(q->c),
                  &q->incy);
  const int rows = q->trans == 'N' ? q->m : q->n, down = q->trans == 'N' ? 1 : q->ld, across = 1 + q->ld - down;
  for (int i = 0; host && i < rows; i++) {
    float *y = host + q->c + i * q->incy;
    *y *= q->beta;
    for (int j = 0; j < q->m + q->n - rows; j++)
      *y += q->alpha * host[q->a + i * down + j * across] * host[q->b + j * q->incx];
  }
}

static void sger(const Call *q, float *host) {
  if (!host) cublas_sger_(&q->m, &q->n, &q->alpha, AT(q->a), &q->incx, AT(q->b), &q->incy, AT(q->c), &q->ld);
  for (int j = 0; host && j < q->n; j++)
    for (int i = 0; i < q->m; i++)
      host[q->c + i + j * q->ld] += q->alpha * host[q->a + i * q->incx] * host[q->b + j * q->incy];
}

static void turn(void (*routine)(const Call *, float *)) {
  float *host = random_on_host(2 * REGION);
  Call list[TURN], *q;
  for (q = list; q < list + TURN; q++) {
    q->trans = "NT"[between(0, 1)], q -> m = between(2, SIDE), q->n = between(2, SIDE), q->ld = between(SIDE, 2 * SIDE);
    q->incx = between(1, 2), q->incy = between(1, 2), q->alpha = uniform(), q->beta = between(-1, 1);
    q->a = REGION + between(0, REGION / 4), q->b = REGION + between(0, REGION / 4), q->c = between(0, REGION / 4);
  }
  send(host, 2 * REGION);
  if (getenv("BESIDE")) time_bare(getenv("BESIDE"));
  start_clock();
  for (q = list; q < list + TURN; q++) routine(q, NULL);
  stop_clock(TURN);
  for (q = list; q < list + TURN; q++) routine(q, host);
  const float *got = fetch(on_host(REGION), REGION);
  compare(got, host, REGION), fingerprint(got, REGION);
}

static void axpy(void) { turn(saxpy); }
static void gemv(void) { turn(sgemv); }
static void ger(void) { turn(sger); }

/* All that a short program does. It has a process to itself. */
static void one_product(void) {
  const int n = 256, size = n * n;
  double *host = random_on_host(3 * size);
  send(host, 3 * size);
  start_clock();
  cublas_dgemm_("N", "N", &n, &n, &n, &one, AT(size), &n, AT(2 * size), &n, &zero, AT(0), &n);
  stop_clock(1);
  check_product(fetch(host, size), 1, host + size, host + 2 * size, n, n, n);
}

const Row rows[] = {ROW(axpy), ROW(gemv), ROW(ger), ROW(one_product), {0}};

int main(int count, char **words) { run_passes(count, words, NULL); }

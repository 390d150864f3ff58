/* Calls on device pointers whose every argument is drawn anew. The data are whole numbers, so results are exact.

   changing_calls time LIBRARY PLATFORM DEVICE
       Small axpy, gemv and ger, in turns with bare OpenCL launches on the device with those indices. LIBRARY is a file
       that the backend has loaded, through which its OpenCL functions are found. Prints a name and the seconds per
       call for each turn.
   changing_calls memory CALLS
       Prints the resident bytes after a tenth of the calls, and after all. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EXPECT(condition, failure) ((condition) ? (void)0 : (fprintf(stderr, "%s\n", failure), exit(1)))

typedef const void *In;
int cublas_alloc_(In, In, size_t *), cublas_set_vector_(In, In, In, In, In, In), cublas_get_vector_(In, In, In, In, void *, In);
void cublas_saxpy_(In, In, In, In, In, In), cublas_sger_(In, In, In, In, In, In, In, In, In);
void cublas_sgemv_(In, In, In, In, In, In, In, In, In, In, In), cublas_strsm_(In, In, In, In, In, In, In, In, In, In, In);
void cublas_sgemm_(In, In, In, In, In, In, In, In, In, In, In, In, In);

enum routine { AXPY, GEMV, GER, GEMM, TRSM, ROUTINES };
static const char *const names[] = {"axpy", "gemv", "ger"};
enum { ROUNDS = 9, TURN = 1000, SMALL_SIDE = 32, LARGE_SIDE = 128, CHECKED_EVERY = 997 };

/* One allocation has three regions. An operand starts in the first quarter of its own, and cannot leave it. */
enum { REGION = 4 * LARGE_SIDE * LARGE_SIDE, OUTPUTS = 0, INPUTS = REGION, ZEROS = 2 * REGION, CELLS = 3 * REGION };
static const int one = 1, bytes = sizeof(float);
static float wanted[CELLS];
static size_t cells;

struct call {
  enum routine routine;
  char trans;
  int m, n, k, lda, ldb, ldc, incx, incy;
  float alpha, beta;
  int a, b, c; /* offsets of two inputs and the output */
};

static int draw(int least, int most) { return least + random() % (most - least + 1); }

static struct call any_call(enum routine routine, int side) {
  struct call call = {.routine = routine, .trans = "NT"[draw(0, 1)], .incx = draw(1, 2), .incy = draw(1, 2)};
  call.m = draw(2, side), call.n = draw(2, routine == AXPY ? side * side / 4 : side), call.k = draw(2, side);
  call.lda = draw(side, 2 * side), call.ldb = draw(side, 2 * side), call.ldc = draw(side, 2 * side);
  call.alpha = (draw(0, 1) ? 1 : -1) * (routine == TRSM ? 1 : draw(1, 4)), call.beta = draw(-1, 1);
  call.a = (routine == TRSM ? ZEROS : INPUTS) + draw(0, REGION / 4), call.b = INPUTS + draw(0, REGION / 4);
  call.c = OUTPUTS + draw(0, REGION / 4);
  return call;
}

static void on_device(const struct call *q) {
  const size_t a = cells + q->a * bytes, b = cells + q->b * bytes, c = cells + q->c * bytes;
  switch (q->routine) {
  case AXPY: return cublas_saxpy_(&q->n, &q->alpha, &b, &q->incx, &c, &q->incy);
  case GEMV: return cublas_sgemv_(&q->trans, &q->m, &q->n, &q->alpha, &a, &q->lda, &b, &q->incx, &q->beta, &c, &q->incy);
  case GER: return cublas_sger_(&q->m, &q->n, &q->alpha, &a, &q->incx, &b, &q->incy, &c, &q->ldc);
  case GEMM: return cublas_sgemm_(&q->trans, "N", &q->m, &q->n, &q->k, &q->alpha, &a, &q->lda, &b, &q->ldb, &q->beta, &c, &q->ldc);
  default: return cublas_strsm_("L", "L", &q->trans, "U", &q->m, &q->n, &q->alpha, &a, &q->lda, &c, &q->ldc);
  }
}

static float row_times(const struct call *q, int i, int length, const float *x, int step) {
  const float *a = wanted + q->a;
  float sum = 0;
  for (int l = 0; l < length; l++) sum += (q->trans == 'N' ? a[i + l * q->lda] : a[l + i * q->lda]) * x[l * step];
  return q->alpha * sum;
}

static void on_host(const struct call *q) {
  const float *a = wanted + q->a, *b = wanted + q->b;
  float *c = wanted + q->c;
  const int rows = q->trans == 'N' ? q->m : q->n, columns = q->m + q->n - rows;
  for (int i = 0; q->routine == AXPY && i < q->n; i++) c[i * q->incy] += q->alpha * b[i * q->incx];
  for (int i = 0; q->routine == GEMV && i < rows; i++)
    c[i * q->incy] = row_times(q, i, columns, b, q->incx) + q->beta * c[i * q->incy];
  for (int j = 0; q->routine >= GER && j < q->n; j++)
    for (int i = 0; i < q->m; i++) {
      float *cell = c + i + j * q->ldc;
      if (q->routine == GER) *cell += q->alpha * a[i * q->incx] * b[j * q->incy];
      if (q->routine == GEMM) *cell = row_times(q, i, q->k, b + j * q->ldb, 1) + q->beta * *cell;
      if (q->routine == TRSM) *cell *= q->alpha; /* its triangle is the identity */
    }
}

static void fetch(int count, float *outputs) {
  EXPECT(!cublas_get_vector_(&count, &bytes, &cells, &one, outputs, &one), "a transfer failed");
}

static void check(void) {
  static float got[REGION];
  fetch(REGION, got);
  for (int i = 0; i < REGION; i++) EXPECT(got[i] == wanted[i], "the result is wrong");
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double time_turn(enum routine routine) {
  static struct call calls[TURN];
  for (int i = 0; i < TURN; i++) calls[i] = any_call(routine, SMALL_SIDE);
  const double start = now();
  for (int i = 0; i < TURN; i++) on_device(&calls[i]);
  fetch(1, &(float){0});
  const double seconds = now() - start;
  for (int i = 0; i < TURN; i++) on_host(&calls[i]);
  check();
  return seconds / TURN;
}

/* The least that OpenCL can be asked for: one work-item and one new argument, with no event and no flush. */
static const char *bare_source = "kernel void add(global int *total, int step) { *total += step; }";
static void *opencl, *queue, *kernel, *total;
#define CL(result, name, ...) ((result(*)(__VA_ARGS__))function(#name))

static void *function(const char *name) {
  void *found = dlsym(opencl, name);
  EXPECT(found, name);
  return found;
}

static void prepare_bare(const char *library, unsigned platform, unsigned device) {
  enum { MOST = 64, COPY_HOST_MEMORY = 1 << 5 };
  const uint64_t any_type = 0xFFFFFFFF;
  void *platforms[MOST] = {0}, *devices[MOST] = {0};
  opencl = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  EXPECT(opencl && platform < MOST && device < MOST, "OpenCL is not loaded");
  CL(int, clGetPlatformIDs, unsigned, void **, In)(MOST, platforms, NULL);
  CL(int, clGetDeviceIDs, In, uint64_t, unsigned, void **, In)(platforms[platform], any_type, MOST, devices, NULL);
  In context = CL(void *, clCreateContext, In, unsigned, In, In, In, In)(NULL, 1, &devices[device], NULL, NULL, NULL);
  EXPECT(context, "no context for the bare launches");
  queue = CL(void *, clCreateCommandQueue, In, In, uint64_t, In)(context, devices[device], 0, NULL);
  total = CL(void *, clCreateBuffer, In, uint64_t, size_t, In, In)(context, COPY_HOST_MEMORY, sizeof(int), &(int){0}, NULL);
  In program = CL(void *, clCreateProgramWithSource, In, unsigned, In, In, In)(context, 1, &bare_source, NULL, NULL);
  CL(int, clBuildProgram, In, unsigned, In, In, In, In)(program, 0, NULL, "", NULL, NULL);
  kernel = CL(void *, clCreateKernel, In, In, In)(program, "add", NULL);
  EXPECT(queue && total && kernel, "no kernel for the bare launches");
  CL(int, clSetKernelArg, In, unsigned, size_t, In)(kernel, 0, sizeof total, &total);
}

static double time_bare(void) {
  const __auto_type set = CL(int, clSetKernelArg, In, unsigned, size_t, In);
  const __auto_type launch = CL(int, clEnqueueNDRangeKernel, In, In, unsigned, In, In, In, unsigned, In, In);
  const __auto_type read = CL(int, clEnqueueReadBuffer, In, In, unsigned, size_t, size_t, void *, unsigned, In, In);
  static int sum;
  const size_t items = 1;
  int got = 0;
  const double start = now();
  for (int step = 1; step <= TURN; sum += step++) {
    set(kernel, 1, sizeof step, &step);
    launch(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL);
  }
  read(queue, total, 1, 0, sizeof got, &got, 0, NULL, NULL);
  EXPECT(got == sum, "the bare launches' result is wrong");
  return (now() - start) / TURN;
}

static long resident_bytes(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  EXPECT(file && fscanf(file, "%*d %ld", &pages) == 1, "/proc/self/statm cannot be read");
  fclose(file);
  return pages * sysconf(_SC_PAGESIZE);
}

static void run_through_shapes(long calls) {
  for (long done = 0; done < calls; done++) {
    const struct call call = any_call(done % ROUTINES, LARGE_SIDE);
    const int is_checked = done % CHECKED_EVERY == 0;
    if (is_checked) fetch(REGION, wanted);
    on_device(&call);
    if (is_checked) on_host(&call), check();
  }
  fetch(REGION, wanted);
  printf("%ld\n", resident_bytes());
}

int main(int count, char **words) {
  const int length = CELLS;
  for (int i = 0; i < ZEROS; i++) wanted[i] = draw(-2, 2);
  EXPECT(!cublas_alloc_(&length, &bytes, &cells) && !cublas_set_vector_(&length, &bytes, wanted, &one, &cells, &one), "no device");
  if (count == 3 && !strcmp(words[1], "memory")) {
    const long calls = atol(words[2]);
    run_through_shapes(calls / 10), run_through_shapes(calls - calls / 10);
    return 0;
  }
  EXPECT(count == 5 && !strcmp(words[1], "time"), "no such job");
  prepare_bare(words[2], atoi(words[3]), atoi(words[4]));
  for (int round = 0; round < ROUNDS; round++) {
    printf("bare %.9g\n", time_bare());
    for (enum routine routine = AXPY; routine <= GER; routine++) printf("%s %.9g\n", names[routine], time_turn(routine));
  }
}

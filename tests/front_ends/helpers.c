/* clBLAS's helpers behind events, and its earlier names. The argument names the scenario. */
#include "either.h"

#include <clAmdBlas.h>
#include <pthread.h>
#include <unistd.h>

enum { N = 5, LD = 7, CELLS = LD * N };

static void *open_later(void *gate) { return usleep(200000), clSetUserEventStatus(gate, CL_COMPLETE), NULL; }

/* Calls return while a user event holds the first back, and the host's numbers are set only afterwards. A read waits. */
static void chain(cl_command_queue_properties properties) {
  const struct place place = open_place(properties);
  const cl_mem a = constant(place, CELLS, NAN), b = constant(place, CELLS, -1);
  double source[N * N] = {0}, result[CELLS] = {0};
  cl_event e[7] = {clCreateUserEvent(place.context, NULL)};
#define STEP(i) place.queue, 1, &e[i], &e[i + 1]
  OK(clblasWriteMatrixAsync(COLUMNS, N, N, 8, source, 0, N, a, 0, LD, STEP(0)));
  OK(clblasFillSubMatrixAsync(COLUMNS, 8, a, 0, LD, N, N, 1, 0, 2, N, &(double){7}, STEP(1)));
  OK(clblasCopyVectorAsync(0, 8, a, 0, b, 0, STEP(2)));
  OK(clblasCopyMatrixAsync(COLUMNS, N, N, 8, a, 0, LD, b, 0, LD, STEP(3)));
  OK(clblasDscal(CELLS, 2, b, 0, 1, 1, (cl_command_queue[]){place.queue}, 1, &e[4], &e[5]));
  for (int i = 0; i < N * N; i++) source[i] = i;
  pthread_t opener;
  OK(pthread_create(&opener, NULL, open_later, e[0]));
  OK(clblasReadVectorAsync(CELLS, 8, b, 0, result, 0, STEP(5)));
  for (int j = 0; j < N; j++)
    for (int i = 0; i < LD; i++) EXPECT(result[i + j * LD] == 2 * (i >= N ? -1 : i == 1 || i == 2 ? 7 : i + j * N));
  OK(clWaitForEvents(1, &e[6]) || pthread_join(opener, NULL));
  for (int i = 0; i < 7; i++) OK(clReleaseEvent(e[i]));
}

static struct place side;
static cl_mem shared;
static cl_event gate;

static void *fill_and_open(void *unused) {
  usleep(200000);
  OK(clblasFillVector(N, 8, shared, 0, &(double){3}, side.queue, 0, NULL));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  return unused;
}

/* A blocking call must not hold up the thread that it is waiting for. */
static void blocking(void) {
  const struct place place = open_place(0);
  side = (struct place){place.context, clCreateCommandQueue(place.context, device(), 0, NULL)};
  shared = constant(place, N, NAN), gate = clCreateUserEvent(place.context, NULL);
  double result[N];
  pthread_t other;
  OK(clblasSetup());
  alarm(60);
  OK(pthread_create(&other, NULL, fill_and_open, NULL));
  OK(clblasReadVector(N, 8, shared, 0, result, 0, place.queue, 1, &gate));
  for (int i = 0; i < N; i++) EXPECT(result[i] == 3);
  OK(pthread_join(other, NULL));
}

static void earlier_names(void) {
  struct place place = open_place(0);
  const cl_mem a = upload(place, (double[]){1, 2, 3, 4, 5}, 40), c = constant(place, 4, NAN);
  const clAmdBlasTranspose plain = clAmdBlasNoTrans;
  double result[4];
  EXPECT(clAmdBlasSetup() == clAmdBlasSuccess);
  OK(clAmdBlasDgemm(clAmdBlasRowMajor, plain, plain, 2, 2, 2, 1, a, 2, a, 2, 0, c, 2, 1, &place.queue, 0, NULL, NULL));
  download(place, c, result, sizeof result);
  EXPECT(!memcmp(result, (double[]){7, 10, 15, 22}, sizeof result));
  OK(clAmdBlasDgemmEx(clAmdBlasRowMajor, plain, plain, 2, 2, 2, 1, a, 1, 2, a, 0, 2, 0, c, 0, 2, 1, &place.queue, 0, NULL, NULL));
  download(place, c, result, sizeof result);
  EXPECT(!memcmp(result, (double[]){11, 16, 19, 28}, sizeof result));
  clAmdBlasTeardown();
}

int main(int count, char **arguments) {
  const char *name = arguments[1];
  if (!strcmp(name, "in_order")) chain(0);
  else if (!strcmp(name, "out_of_order")) chain(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  else if (!strcmp(name, "blocking")) blocking();
  else if (!strcmp(name, "earlier_names")) earlier_names();
  else return 1;
  return puts("done") < 0;
}

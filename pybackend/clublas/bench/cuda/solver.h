/* cuSOLVER's handle, status and workspace, kept as a program keeps them. */
#include <cusolverDn.h>

static cusolverDnHandle_t solver;
static int *info, work_length; /* each _bufferSize call sets the length */

static void start_solver(void) {
  if (solver) return;
  CHECK(cusolverDnCreate(&solver));
  CHECK(cudaMalloc((void **)&info, sizeof *info));
}

/* At least `work_length` elements. */
static void *work(void) {
  static void *space;
  static size_t room;
  if (bytes(work_length + 1) > room) {
    CHECK(cudaFree(space));
    CHECK(cudaMalloc(&space, room = bytes(work_length + 1) * 3 / 2));
  }
  return space;
}

static void check_info(void) {
  int status;
  CHECK(cudaMemcpy(&status, info, sizeof status, cudaMemcpyDeviceToHost));
  CHECK(status);
}

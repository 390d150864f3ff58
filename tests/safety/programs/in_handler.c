/* A signal's handler calls the CUDA runtime while its thread is in another call. */
#include <cuda_runtime.h>
#include <signal.h>
#include <unistd.h>

static void clean_up(int number) {
  if (cudaDeviceSynchronize()) exit(7);
  ualarm(1000, 0); /* it came between two calls */
}

int main(void) {
  if (cudaFree(NULL)) return 1;
  signal(SIGALRM, clean_up), ualarm(1000, 0);
  for (size_t available, total;;) cudaMemGetInfo(&available, &total);
}

/* Gives the runtime work that clublas cannot run, named by the first argument, and goes on as the second says. */
#include <cublas.h>
#include <cuda_runtime.h>
#include <pthread.h>
#include <string.h>

#include "check.h"

int __cudaPushCallConfiguration();

static void *launch(void *way) {
  const dim3 one = {1, 1, 1};
  if (!strcmp(way, "chevrons")) CHECK(__cudaPushCallConfiguration());
  if (!strcmp(way, "graph")) CHECK(cudaGraphLaunch(NULL, NULL) == cudaErrorNotSupported);
  if (!strcmp(way, "call")) CHECK(cudaLaunchKernel(launch, one, one, NULL, 0, 0) == cudaErrorNotSupported);
  return NULL;
}

static void *other_work(void *unused) { return OK(cudaDeviceSynchronize()), unused; }

static void in_thread(void *(*work)(void *), void *argument) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, work, argument) || pthread_join(thread, NULL));
}

int main(int count, char **words) {
  const char *then = words[2];
  void *memory;
  !strcmp(then, "in_thread") ? in_thread(launch, words[1]) : (void)launch(words[1]);
  if (!strcmp(then, "launches")) launch(words[1]);
  if (!strcmp(then, "allocates")) OK(cudaMalloc(&memory, 8));
  if (!strcmp(then, "legacy")) OK(cublasAlloc(1, 8, &memory));
  if (!strcmp(then, "fails")) return 5;
  if (!strcmp(then, "gets")) in_thread(other_work, NULL), CHECK(cudaGetLastError()), other_work(NULL);
  if (!strcmp(then, "peeks")) CHECK(cudaPeekAtLastError()), other_work(NULL);
  if (!strcmp(then, "explains")) CHECK(cudaGetErrorString(cudaErrorNotSupported)), other_work(NULL);
  printf("end\n");
}

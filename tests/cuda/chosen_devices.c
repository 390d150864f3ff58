/* Prints how many devices there are, and the one that each of several threads is on. */
#include <cublas.h>
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdio.h>

static pthread_barrier_t step;

static void *tell(void *unused) {
  int device = -1;
  return cudaGetDevice(&device), printf(" %d", device), unused;
}

static void *tell_before_and_after(void *unused) {
  tell(NULL), pthread_barrier_wait(&step), pthread_barrier_wait(&step);
  return tell(unused);
}

int main(int words, char **unused) {
  int count = -1;
  pthread_t early, late;
  if (words > 1) cublasInit();
  const int status = cudaGetDeviceCount(&count);
  printf("%d %d:", status, count);
  if (status) return 0;
  pthread_barrier_init(&step, NULL, 2);
  pthread_create(&early, NULL, tell_before_and_after, NULL), pthread_barrier_wait(&step);
  cudaSetDevice(count - 1);
  pthread_barrier_wait(&step), pthread_join(early, NULL);
  pthread_create(&late, NULL, tell, NULL), pthread_join(late, NULL);
  tell(NULL);
}

/* Works on two devices at once, and copies from one to the other. */
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define OK(call) ((call) ? (printf("%s failed\n", #call), exit(1)) : (void)0)

static void *tell_device(void *device) { return OK(cudaGetDevice(device)), NULL; }

int main(void) {
  const double numbers[3] = {1, 2, 3}, factors[2] = {2, 2.5};
  double *x[2], sums[2];
  cublasHandle_t handles[2];
  cudaStream_t streams[2];
  cudaEvent_t scaled;
  pthread_t thread;
  int count, device;
  OK(cudaGetDeviceCount(&count) || cudaGetDevice(&device));
  printf("%d devices, on %d\n", count, device);
  for (int i = 0; i < 2; i++) {
    OK(cudaSetDevice(i) || cudaGetDevice(&device) || device != i);
    OK(cudaMalloc((void **)&x[i], sizeof numbers) || cudaStreamCreate(&streams[i]) || cublasCreate(&handles[i]));
    OK(i == 0 && cudaEventCreate(&scaled));
  }
  OK(pthread_create(&thread, NULL, tell_device, &device) || pthread_join(thread, NULL));
  printf("another thread is on %d\n", device);

  OK(cudaMemcpy(x[0], numbers, sizeof numbers, cudaMemcpyHostToDevice));
  OK(cublasSetStream(handles[0], streams[0]) || cublasDscal(handles[0], 3, &factors[0], x[0], 1));
  OK(cudaEventRecord(scaled, streams[0]) || cudaStreamWaitEvent(streams[1], scaled, 0));
  OK(cudaMemcpyAsync(x[1], x[0], sizeof numbers, cudaMemcpyDeviceToDevice, streams[1]));
  OK(cublasDscal(handles[1], 3, &factors[1], x[1], 1));
  for (int i = 0; i < 2; i++) OK(cublasDasum(handles[i], 3, x[i], 1, &sums[i]));
  printf("sums %g %g\n", sums[0], sums[1]);
  printf("refused %d\n", cublasDasum(handles[0], 3, x[1], 1, sums));

  OK(cudaDeviceReset());
  device = cudaFree(x[1]);
  printf("after reset %d %d\n", device, cudaFree(x[0]));
  return 0;
}

/* Prints the device's name, some of its properties, and the attributes of each kind of pointer. */
#include <cuda_runtime.h>
#include <stdio.h>

static int attribute(enum cudaDeviceAttr which) {
  int value = -7;
  cudaDeviceGetAttribute(&value, which, 0);
  return value;
}

static void describe(const char *pointer) {
  struct cudaPointerAttributes found;
  if (cudaPointerGetAttributes(&found, pointer)) return;
  printf("%d %d %d %d\n", found.type, found.device, found.devicePointer == pointer, found.hostPointer == pointer);
}

int main(void) {
  static char pageable[64], registered[64];
  struct cudaDeviceProp p;
  void *device, *pinned, *managed;
  if (cudaGetDeviceProperties(&p, 0) || cudaMalloc(&device, 64) || cudaMallocHost(&pinned, 64) ||
      cudaMallocManaged(&managed, 64, cudaMemAttachGlobal) || cudaHostRegister(registered, 64, 0))
    return 1;
  puts(p.name);
  printf("%zu %d %d %d %d\n", p.totalGlobalMem, p.multiProcessorCount, p.clockRate, p.maxThreadsDim[2], p.maxTexture1D);
  printf("%d %d %d %d\n", attribute(cudaDevAttrMultiProcessorCount), attribute(cudaDevAttrClockRate),
         attribute(cudaDevAttrMaxBlockDimZ), attribute(cudaDevAttrMaxTexture2DHeight));
  describe((char *)device + 8), describe((char *)pinned + 8), describe(registered + 8), describe((char *)managed + 8);
  describe(pageable), cudaFree(device), describe(device);
  int value;
  printf("%d %d %d %d\n", cudaGetDeviceProperties(&p, 99), cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, -1),
         cudaDeviceGetAttribute(&value, (enum cudaDeviceAttr)9999, 0), cudaPointerGetAttributes(NULL, pinned));
}

// It includes no header of the runtime's, and has device code that no host compiler could take.
#include <complex>
#include <memory>
#include <cublas_v2.h>

__constant__ double weights[] = {1, 2, double(3)};
__host__ __device__ inline double twice(double x) { return 2 * x; }
__device__ __forceinline__ __host__ double half_of(double x) { return x / 2; }
__device__ __noinline__ double from_lane(double x, int lane = {}) noexcept { return __shfl_sync(~0u, x, lane); }

struct Place {
  int index;
  __device__ Place() : index{0} { index = threadIdx.x; }
  __device__ auto next() const -> int { return index + blockDim.x; }
  static int on_host() { return 3; }
};

template <class T> static __global__ void __launch_bounds__(256) never_launched(T *sum) {
  extern __shared__ T partial[];
  if (threadIdx.x < 1'000) { atomicAdd(sum, partial['}']); }

  __syncthreads();
}

#ifdef LAUNCH
static void launch(double *x) { never_launched<<<1, 32>>>(x); never_launched<<<1, 32>>>(x); }
#endif

int main() {
  double host[] = {1, twice(1), half_of(6)}, *x, dot = 0;
  cublasHandle_t handle;
  cublasCreate(&handle);
  cudaMalloc(&x, sizeof host);
  cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);
  cublasDdot(handle, min(Place::on_host(), 4), x, 1, x, 1, &dot);
  printf("%g %s\n", dot, "<<<__global__{");
}

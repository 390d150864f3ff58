// The forms that take their precision from an argument, in that of -DELEMENT, and the overloads that C++ has.
#include <cuda_runtime.h>
#include <cusolverDn.h>

#include <complex>
#include <vector>

#include "check.h"

typedef std::complex<float> c32;
typedef std::complex<double> c64;
typedef ELEMENT T;
typedef std::vector<T> Array;

template <class E> static E *upload(const std::vector<E> &host) {
  E *device;
  OK(cudaMalloc(&device, host.size() * sizeof(E)));
  OK(cudaMemcpyAsync(device, host.data(), host.size() * sizeof(E), cudaMemcpyHostToDevice));
  return device;
}

template <class E> static void expect(const E *device, const std::vector<E> &expected) {
  std::vector<E> found(expected.size());
  OK(cudaMemcpy(found.data(), device, found.size() * sizeof(E), cudaMemcpyDeviceToHost));
  for (size_t i = 0; i < found.size(); i++) CHECK(std::abs(found[i] - expected[i]) < 1e-5);
}

// Every size, leading dimension and stride differs, so that no two can be exchanged unseen.
static void products() {
  enum { M = 2, N = 3, K = 4, LDA = 5, LDB = 6, LDC = 7, SA = 21, SB = 25, SC = 23, BATCH = 8 };
  Array a(SA * BATCH), b(SB * BATCH), c(SC * BATCH, 1), first = c, all = c;
  for (size_t i = 0; i < a.size(); i++) a[i] = i % 11;
  for (size_t i = 0; i < b.size(); i++) b[i] = i % 13;
  const T alpha = 2, beta = 3;
  for (int member = 0; member < BATCH; member++)
    for (int cell = 0; cell < M * N; cell++) {
      const int i = cell % M, j = cell / M, at = member * SC + i + j * LDC;
      all[at] *= beta;
      for (int k = 0; k < K; k++) all[at] += alpha * a[member * SA + i + k * LDA] * b[member * SB + j + k * LDB];
      if (!member) first[at] = all[at];
    }
  cublasHandle_t handle;
  OK(cublasCreate(&handle));
  const cublasOperation_t as_is = CUBLAS_OP_N, turned = CUBLAS_OP_T;
  const cublasGemmAlgo_t any = CUBLAS_GEMM_DEFAULT;
  T *da = upload(a), *db = upload(b), *dc = upload(c);
  OK(cublasGemmEx(handle, as_is, turned, M, N, K, &alpha, da, TYPE, LDA, db, TYPE, LDB, &beta, dc, TYPE, LDC, TYPE, any));
  expect(dc, first);
  dc = upload(c);
  OK(cublasGemmStridedBatchedEx_64(handle, as_is, turned, M, N, K, &alpha, da, TYPE, LDA, SA, db, TYPE, LDB, SB, &beta, dc,
                                   TYPE, LDC, SC, BATCH, COMPUTE, any));
  expect(dc, all);
  dc = upload(c);
  std::vector<void *> as, bs, cs;
  for (int i = 0; i < BATCH; i++) as.push_back(da + i * SA), bs.push_back(db + i * SB), cs.push_back(dc + i * SC);
  OK(cublasGemmBatchedEx(handle, as_is, turned, M, N, K, &alpha, upload(as), TYPE, LDA, upload(bs), TYPE, LDB, &beta,
                         upload(cs), TYPE, LDC, BATCH, COMPUTE, any));
  expect(dc, all);
}

static void factorisations() {
  cusolverDnHandle_t handle;
  cusolverDnParams_t params;
  OK(cusolverDnCreate(&handle));
  OK(cusolverDnCreateParams(&params));
  OK(cusolverDnSetAdvOptions(params, CUSOLVERDN_GETRF, CUSOLVER_ALG_1));
  const Array matrix = {1, 2, -1, 2, 13, -1}, right = {5, 28}, solution = {1, 2};
  T *a = upload(matrix), *b = upload(right);
  int64_t *pivots = upload<int64_t>({-1, -1});
  int *info = upload<int>({-1, -1});
  size_t on_device = 0, on_host = 0;
  OK(cusolverDnXgetrf_bufferSize(handle, params, 2, 2, TYPE, a, 3, TYPE, &on_device, &on_host));
  CHECK(on_device && on_host);
  void *work = upload(std::vector<char>(on_device)), *host_work = malloc(on_host);
  OK(cusolverDnXgetrf(handle, params, 2, 2, TYPE, a, 3, pivots, TYPE, work, on_device, host_work, on_host, info));
  expect<int64_t>(pivots, {2, 2});
  expect<int>(info, {0, -1});
  OK(cusolverDnXgetrs(handle, params, CUBLAS_OP_N, 2, 1, TYPE, a, 3, pivots, TYPE, b, 2, info));
  expect(b, solution);
  a = upload(matrix), b = upload(right);
  OK(cusolverDnXpotrf(handle, params, CUBLAS_FILL_MODE_LOWER, 2, TYPE, a, 3, TYPE, work, on_device, host_work, on_host, info));
  expect(a, {1, 2, -1, 2, 3, -1});
  OK(cusolverDnXpotrs(handle, params, CUBLAS_FILL_MODE_LOWER, 2, 1, TYPE, a, 3, TYPE, b, 2, info));
  expect(b, solution);
  a = upload(Array{3, 4});
  OK(cusolverDnXgeqrf(handle, params, 2, 1, TYPE, a, 2, TYPE, b, TYPE, work, on_device, host_work, on_host, info));
  expect(a, {-5, 0.5});
  expect(b, {1.6, 2});
}

int main(int count, char **) {
  products();
  if (count > 1) factorisations();
}

#include "device.h"

enum { TILE_COLUMNS = 128, MOST_SAMPLES = 1024, SAMPLE_ELEMENTS = 2 };

cublasHandle_t handle;

static struct {
  double *host, *device;
  size_t elements;
} pool;
static struct {
  char *array;
  size_t elements;
} samples;

void finish(void) { CHECK(cudaDeviceSynchronize()); }

static void free_pinned(void *address) { CHECK(cudaFreeHost(address)); }
static void free_on_device(void *address) { CHECK(cudaFree(address)); }

void *pinned(size_t elements) {
  void *address;
  CHECK(cudaMallocHost(&address, bytes(elements)));
  return own(address, free_pinned);
}

void *managed(size_t elements) {
  void *address;
  CHECK(cudaMallocManaged(&address, bytes(elements), cudaMemAttachGlobal));
  return own(address, free_on_device);
}

static void *allocated(size_t elements) {
  void *address;
  CHECK(cudaMalloc(&address, bytes(elements)));
  return own(address, free_on_device);
}

static void *filled(void *array, int byte, size_t elements) {
  CHECK(cudaMemset(array, byte, bytes(elements)));
  return array;
}

static void *copied(void *to, const void *from, size_t elements) {
  CHECK(cudaMemcpy(to, from, bytes(elements), cudaMemcpyDefault));
  return to;
}

void *on_device(size_t elements) { return filled(allocated(elements), 0xff, elements); }
void *zeros_on_device(size_t elements) { return filled(allocated(elements), 0, elements); }
void *uploaded(const void *values, size_t elements) { return copied(allocated(elements), values, elements); }
void *downloaded(const void *array, size_t elements) { return copied(on_host(elements), array, elements); }

void *identity_on_device(int n) {
  void *identity = on_host((size_t)n * n);
  for (size_t i = 0; i < (size_t)n; i++) set_part(identity, i * (n + 1) << is_complex(), 1);
  return uploaded(identity, (size_t)n * n);
}

void copy(void *to, const void *from, size_t elements) {
  CHECK(cudaMemcpyAsync(to, from, bytes(elements), cudaMemcpyDeviceToDevice, 0));
}

void randomise_on_device(void *a, int rows, size_t columns) {
  const int before = mark();
  const size_t block = (size_t)rows * TILE_COLUMNS, length = block + columns / TILE_COLUMNS, elements = rows * columns;
  const char *source = uploaded(random_on_host(length), length);
  for (size_t at = 0; at < elements; at += block, source += bytes(1))
    copy((char *)a + bytes(at), source, elements - at < block ? elements - at : block);
  finish(), release_to(before);
}

void make_pool(size_t largest_operand) {
  const size_t elements = largest_operand + largest_operand / 8;
  if (pool.elements >= elements) return;
  free(pool.host);
  CHECK(cudaFree(pool.device));
  CHECK(cudaMalloc((void **)&pool.device, bytes(elements)));
  CHECK(!(pool.host = malloc(bytes(elements))));
  copied(pool.device, randomised(pool.host, elements), pool.elements = elements);
}

Operand from_pool(size_t elements) {
  const size_t at = (size_t)between(0, pool.elements - elements) << is_complex();
  return (Operand){pool.host + at, pool.device + at};
}

void sample(const void *array, size_t elements) {
  CHECK(samples.elements == MOST_SAMPLES * SAMPLE_ELEMENTS);
  const char *end = (const char *)array + bytes(elements - SAMPLE_ELEMENTS);
  copy(samples.array + bytes(samples.elements), end, SAMPLE_ELEMENTS);
  samples.elements += SAMPLE_ELEMENTS;
}

static void with_samples(void (*row)(void)) {
  samples.array = allocated(MOST_SAMPLES * SAMPLE_ELEMENTS), samples.elements = 0;
  row();
  if (samples.elements) fingerprint(downloaded(samples.array, samples.elements), samples.elements);
}

int main(int count, char **words) {
  CHECK(cublasCreate(&handle));
  run_passes(count, words, with_samples);
  CHECK(cublasDestroy(handle));
}

/* PROGRAM SCALE PASSES ROW ...

   A row is a name, a precision and an order, such as getrf,z,2048. Passes print what those of ../fortran do. */
#include "harness.h"

#include <stdint.h>
#include <time.h>

enum { MOST_ALLOCATIONS = 256, SHIFT = 61 }; /* elements from one tile's start to the next's */
static const double LEAST_SECONDS = 0.03;    /* on the clock in a pass */

cublasHandle_t handle;
int scale;
char letter;

static struct { void *address; cudaError_t (*release)(void *); } owned[MOST_ALLOCATIONS];
static int owned_count;
static uint64_t seed;
static struct { double started, seconds, error, length, direction; int steps; } pass;

static void *own(void *address, cudaError_t (*release)(void *)) {
  CHECK(!address || owned_count == MOST_ALLOCATIONS);
  owned[owned_count].release = release;
  return owned[owned_count++].address = address;
}

static cudaError_t free_pageable(void *address) { return free(address), cudaSuccess; }

void *on_host(size_t bytes) { return own(calloc(bytes, 1), free_pageable); }

void *pinned(size_t bytes) {
  void *address;
  CHECK(cudaMallocHost(&address, bytes));
  return own(address, cudaFreeHost);
}

/* Filled with NaN. */
void *on_device(size_t bytes) {
  void *address;
  CHECK(cudaMalloc(&address, bytes));
  CHECK(cudaMemset(address, 0xff, bytes));
  return own(address, cudaFree);
}

static void *copied(void *to, const void *from, size_t bytes) {
  CHECK(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  return to;
}

void *uploaded(const void *values, size_t bytes) { return copied(on_device(bytes), values, bytes); }
void *downloaded(const void *array, size_t bytes) { return copied(on_host(bytes), array, bytes); }

double part(const void *array, size_t i) { return is_single() ? ((const float *)array)[i] : ((const double *)array)[i]; }

void set_part(void *array, size_t i, double value) {
  if (is_single()) ((float *)array)[i] = value;
  else ((double *)array)[i] = value;
}

/* Knuth's linear congruential generator, whose high bits are good. */
static double uniform(void) {
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return (int64_t)seed * 0x1p-63;
}

void *randomised(void *array, size_t elements) {
  for (size_t i = 0; i < elements << is_complex(); i++) set_part(array, i, uniform());
  return array;
}

void *random_on_host(size_t elements) { return randomised(on_host(elements * element_bytes()), elements); }

Tiles random_tiles(size_t block) { return (Tiles){uploaded(random_on_host(2 * block), 2 * block * element_bytes()), block}; }

void lay_tiles(Tiles tiles, void *array, size_t elements) {
  const size_t size = element_bytes();
  for (size_t at = 0, shift = 0; at < elements; at += tiles.block, shift = (shift + SHIFT) % tiles.block)
    copied((char *)array + at * size, tiles.pool + shift * size, (elements - at < tiles.block ? elements - at : tiles.block) * size);
}

static double now_when_idle(void) {
  struct timespec now;
  CHECK(cudaDeviceSynchronize());
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

int is_short(void) { return pass.seconds < LEAST_SECONDS; }
void start_clock(void) { pass.started = now_when_idle(); }
void stop_clock(int steps) { pass.seconds += now_when_idle() - pass.started, pass.steps += steps; }

void compare(const void *got, const void *wanted, size_t elements) {
  double difference = 0, norm = 0, length = 0, projection = 0;
  for (size_t i = 0; i < elements << is_complex(); i++) {
    const double x = part(got, i), y = part(wanted, i);
    difference += (x - y) * (x - y), norm += y * y, length += x * x, projection += x * uniform();
  }
  pass.error += sqrt(difference / norm);
  pass.length = sqrt(length), pass.direction = projection / pass.length;
}

static void run(const char *row) {
#define ROW(name) {#name, name}
  static const struct { const char *name; void (*run)(int); } rows[] = {
      ROW(conjugate_gradients), ROW(batched_gemm), ROW(pinned_upload), ROW(pinned_download), ROW(two_streams),
      ROW(getrf),               ROW(potrf),        ROW(geqrf)};
  char name[32];
  int n;
  CHECK(sscanf(row, "%31[^,],%c,%d", name, &letter, &n) != 3);
  memset(&pass, 0, sizeof pass);
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
    if (!strcmp(name, rows[i].name)) rows[i].run(n);
  CHECK(!pass.steps);
  printf("timing %s %.9e %d %.3e %.16e %.16e\n", row, pass.seconds, pass.steps, pass.error, pass.length, pass.direction);
  fflush(stdout);
  while (owned_count) owned_count--, CHECK(owned[owned_count].release(owned[owned_count].address));
}

int main(int count, char **words) {
  scale = atoi(words[1]);
  CHECK(cublasCreate(&handle));
  for (int row = 3; row < count; row++)
    for (int number = 1; number <= atoi(words[2]); number++) seed = number, run(words[row]);
  CHECK(cublasDestroy(handle));
}

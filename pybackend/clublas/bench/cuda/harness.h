/* What the timed rows share. They use NVIDIA's public API, and know nothing of the library that they are linked to. */
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <math.h>
#include <string.h>

#include "checked.h"

extern cublasHandle_t handle;
extern int scale;   /* the benchmark's order, from which the rows take their counts */
extern char letter; /* the row's precision */

static inline int is_complex(void) { return letter == 'c' || letter == 'z'; }
static inline int is_single(void) { return letter == 's' || letter == 'c'; }
static inline size_t element_bytes(void) { return (is_single() ? 4 : 8) << is_complex(); }

/* Each of these lasts until the pass ends. */
void *on_host(size_t bytes);
void *pinned(size_t bytes);
void *on_device(size_t bytes);
void *uploaded(const void *values, size_t bytes);
void *downloaded(const void *array, size_t bytes);

/* Real or imaginary parts in the row's precision. Random ones are uniform in [-1, 1). */
double part(const void *array, size_t i);
void set_part(void *array, size_t i, double value);
void *randomised(void *array, size_t elements);
void *random_on_host(size_t elements);

/* A large array on the device is cheaply made of shifted copies of one random block. */
typedef struct { char *pool; size_t block; } Tiles;
Tiles random_tiles(size_t block);
void lay_tiles(Tiles tiles, void *array, size_t elements);

/* A pass repeats its step while it `is_short`. The clock waits for the device at both ends. */
int is_short(void);
void start_clock(void);
void stop_clock(int steps);

/* Adds to the pass's error. The last `got` is its fingerprint. */
void compare(const void *got, const void *wanted, size_t elements);

void conjugate_gradients(int n), batched_gemm(int n), pinned_upload(int n), pinned_download(int n), two_streams(int n);
void getrf(int n), potrf(int n), geqrf(int n);

/* What the programs on NVIDIA's public API share: a handle, and operands on the device. */
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include "../common/passes.h"

#define PLAIN CUBLAS_OP_N
#define ADJOINT CUBLAS_OP_C
#define LOWER CUBLAS_FILL_MODE_LOWER
#define UPPER CUBLAS_FILL_MODE_UPPER
#define LEFT CUBLAS_SIDE_LEFT
#define RIGHT CUBLAS_SIDE_RIGHT
#define NON_UNIT CUBLAS_DIAG_NON_UNIT

extern cublasHandle_t handle;

/* The pass owns these. New memory on the device holds NaN. */
void *on_device(size_t elements), *pinned(size_t elements), *managed(size_t elements);
void *uploaded(const void *values, size_t elements), *downloaded(const void *array, size_t elements);
void *zeros_on_device(size_t elements), *identity_on_device(int n);
void copy(void *to, const void *from, size_t elements); /* queued, on the device */

/* Fills a large matrix on the device cheaply, with shifted copies of one random block of columns. */
void randomise_on_device(void *a, int rows, size_t columns);

/* Random operands in double precision, drawn once for the process, with a copy on each side. */
typedef struct {
  const double *host, *device;
} Operand;
void make_pool(size_t largest_operand);
Operand from_pool(size_t elements);

/* Adds the end of an array on the device to the fingerprint, without waiting. */
void sample(const void *array, size_t elements);

#pragma once
#include "routing.h"

/* Whether a copy is long, and meets a new page at each element of one vector: it takes a row of a large matrix. */
static inline int is_scattered(int64_t n, int64_t incx, int64_t incy, int64_t size) {
  return n >= 1024 && min_of(incx, incy) > 0 && max_of(incx, incy) >= 4096 / size;
}

/* Returns 0 if such a copy is left to the host BLAS. */
int copied_together(struct routing *routing, const void *x, void *y, int64_t n, int64_t incx, int64_t incy,
                    int64_t size);
void learn_from_copy(const struct routing *routing, double seconds);

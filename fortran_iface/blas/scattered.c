/* NumPy transposes each operand of LAPACK by a copy for every row, which can take ten times as long as the device's
   work on it. One core spends that time waiting for memory, so `auto` lends it the threads that feed the device. */
#include "scattered.h"

#include <fenv.h>

enum { TIMED_ALONE = 64 }; /* a program's first such copies, from which the host BLAS's pace is known */
static const double LOSS_ALLOWED = 0.05; /* seconds, as when other processes have the cores; then it gives up */

static int overlap(const void *x, int64_t x_bytes, const void *y, int64_t y_bytes) {
  return (uintptr_t)y - (uintptr_t)x < (uint64_t)x_bytes || (uintptr_t)x - (uintptr_t)y < (uint64_t)y_bytes;
}

/* Threads may race on these, which only steer. */
static int calls_alone;
static double seconds_alone, elements_alone, saved;

static int copy_if_it_pays(struct routing *routing, const void *x, void *y, int64_t n, int64_t x_step, int64_t y_step,
                           int64_t size) {
  if (calls_alone < TIMED_ALONE) {
    routing->scattered = n;
    return 0;
  }
  if (saved < -LOSS_ALLOWED || !clublas_core_copy_together(y, y_step, x, x_step, size, n)) return 0;
  saved += n * seconds_alone / elements_alone - (clublas_core_seconds() - routing->start);
  return 1;
}

int copied_together(struct routing *routing, const void *x, void *y, int64_t n, int64_t incx, int64_t incy,
                    int64_t size) {
  if (!routing->is_automatic || routing->is_nested || routing->is_doubtful) return 0;
  if (overlap(x, ((n - 1) * incx + 1) * size, y, ((n - 1) * incy + 1) * size)) return 0;
  fenv_t environment;
  feholdexcept(&environment);
  const int is_done = copy_if_it_pays(routing, x, y, n, incx * size, incy * size, size);
  fesetenv(&environment);
  return is_done;
}

void learn_from_copy(const struct routing *routing, double seconds) {
  seconds_alone += seconds, elements_alone += routing->scattered, calls_alone++;
}

/* Runs the cost model on a pretend machine with a pretend clock.
   simulation HAS_GPU HOST_RATE DEVICE_RATE START_UP N CALLS [STEP] prints the time over the host's alone, and the device's
   calls. With STEP they are DGETRFs, each of an order that much above the last. */
#include "route.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

static const double COLUMN = 2.5e-6, PLANNING = 1e-5; /* seconds for each column of a factorisation */
static double clock_now, has_gpu, host_rate;

double clublas_core_seconds(void) { return clock_now; }

int glob(const char *pattern, int options, int (*on_error)(const char *, int), glob_t *found) { return !has_gpu; }
void globfree(glob_t *found) {}

/* Small calls run below the full rate, and the very first call starts threads. */
static double on_host(double n, int is_lu, int is_first) {
  return 2 * n * n * (is_lu ? 0.4 * n + 700 : n + 100) / host_rate + 2e-3 * is_first;
}

static int host_calls;

static void dgemm(const char *ta, const char *tb, const int *n) { clock_now += on_host(*n, 0, !host_calls++); }

void *host_of(struct route *route) { return dgemm; }

int main(int count, char **words) {
  has_gpu = atof(words[1]), host_rate = atof(words[2]);
  const double device_rate = atof(words[3]), start_up = atof(words[4]);
  const int calls = atoi(words[6]), is_lu = count > 7, step = is_lu ? atoi(words[7]) : 0;
  static struct history sizes[SIZE_CLASSES];
  struct route route = {.interface = is_lu ? LAPACK : FORTRAN, .precision = 'd', .sizes = sizes};
  int on_device = 0;
  double alone = 0;
  for (int i = 0, n = atoi(words[5]); i < calls; i++, n += step) {
    struct call call = {.flops = UINT64_C(2) * n * n * n / (is_lu ? 3 : 1)};
    struct routing routing = {&route, &call, UINT64_C(32) * n * n / (1 + is_lu), .order = is_lu * n};
    alone += on_host(n, is_lu, !i);
    const int is_faster = device_is_faster(&routing);
    const double start = clock_now;
    if (is_faster) {
      clock_now += routing.order * (COLUMN + (step || !on_device) * PLANNING);
      clock_now += 2e-4 + call.flops / device_rate + routing.bytes / 1e10 + (on_device++ ? 0 : start_up);
      learn_from_device(&routing, clock_now - start);
    } else {
      clock_now += on_host(n, is_lu, !host_calls++);
      learn_from_host(&routing, clock_now - start);
    }
  }
  printf("%g %d\n", clock_now / alone, on_device);
}

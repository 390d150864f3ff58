/* Runs the cost model on a pretend machine with a pretend clock.
   simulation HAS_GPU HOST_RATE DEVICE_RATE START_UP N CALLS prints the time over the host's alone, and the device's calls. */
#include "route.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

static double clock_now, has_gpu, host_rate;

double clublas_core_seconds(void) { return clock_now; }

int glob(const char *pattern, int options, int (*on_error)(const char *, int), glob_t *found) { return !has_gpu; }
void globfree(glob_t *found) {}

/* Small products run below the full rate, and the very first call starts threads. */
static double on_host(double n, int is_first) { return 2 * n * n * (n + 100) / host_rate + 2e-3 * is_first; }

static void dgemm(const char *ta, const char *tb, const int *n) {
  static int calls;
  clock_now += on_host(*n, !calls++);
}

void *host_of(struct route *route) { return dgemm; }

int main(int count, char **words) {
  has_gpu = atof(words[1]), host_rate = atof(words[2]);
  const double device_rate = atof(words[3]), start_up = atof(words[4]);
  const int n = atoi(words[5]), calls = atoi(words[6]);
  static struct history sizes[SIZE_CLASSES];
  struct route route = {.precision = 'd', .sizes = sizes};
  struct call call = {.flops = UINT64_C(2) * n * n * n};
  int on_device = 0;
  for (int i = 0; i < calls; i++) {
    struct routing routing = {&route, &call, UINT64_C(32) * n * n};
    const int is_faster = device_is_faster(&routing);
    const double start = clock_now;
    if (is_faster) {
      clock_now += 2e-4 + call.flops / device_rate + routing.bytes / 1e10 + (on_device++ ? 0 : start_up);
      learn_from_device(&routing, clock_now - start);
    } else {
      dgemm("N", "N", &n);
      learn_from_host(&routing, clock_now - start);
    }
  }
  printf("%g %d\n", clock_now / (on_host(n, 1) + (calls - 1) * on_host(n, 0)), on_device);
}

/* Runs the cost model on a pretend machine with a pretend clock.
   simulation HAS_GPU HOST_RATE DEVICE_RATE START_UP COMPILING N CALLS KIND CORES prints the time over the host's alone,
   the device's calls, whether it was started, and the first and the last call's time over the host's. A COMPILING of 0 says
   that the kernels are cached. KIND is 0 for a product, and else how many times a flop of LU's each of its flops takes. */
#include "cost.h"
#include "host.h"
#include "prepare.h"

#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static const double COLUMN = 2.5e-6, FIRST_VISIT = 0.015; /* seconds */
static double clock_now, has_gpu, host_rate, start_up, compiling;
static double began_at, open_at = INFINITY, compiled_at = INFINITY;

double clublas_core_seconds(void) { return clock_now; }

int glob(const char *pattern, int options, int (*on_error)(const char *, int), glob_t *found) { return !has_gpu; }
void globfree(glob_t *found) {}

static int cores;

int sched_getaffinity(pid_t process, size_t size, cpu_set_t *cpus) {
  CPU_ZERO(cpus);
  for (int cpu = 0; cpu < cores; cpu++) CPU_SET(cpu, cpus);
  return 0;
}

/* Small calls run below the full rate, and the very first call starts threads. */
static double on_host(double n, int kind, int is_first) {
  return 2 * n * n * (kind ? kind * (0.4 * n + 700) : n + 100) / host_rate + 2e-3 * is_first;
}

static int host_calls;

static void dgemm(const char *ta, const char *tb, const int *n) { clock_now += on_host(*n, 0, !host_calls++); }

void *hosts_dgemm(const struct route *route) { return dgemm; }

void prepare(const struct routing *routing) {
  if (open_at == INFINITY) began_at = clock_now;
  open_at = fmin(open_at, clock_now + start_up);
  compiled_at = fmin(compiled_at, fmax(open_at, clock_now) + compiling);
}

int is_preparing(void) { return compiled_at < INFINITY && clock_now < compiled_at; }
double seconds_preparing(const struct routing *routing) { return is_preparing() ? clock_now - began_at : 0; }
int has_prepared(void) { return clock_now >= compiled_at; }
int was_compiled(const struct routing *routing) { return !compiling; }

/* As route.c does. Returns whether the device ran the call. */
static int route_call(struct routing *routing, double device_seconds) {
  const enum way way = fastest_way(routing);
  if (way == HOST) return 0;
  prepare(routing);
  if (way == HOST_MEANWHILE) return 0;
  const double start = clock_now;
  clock_now = fmax(clock_now, open_at);
  if (!compiling || clock_now >= compiled_at) {
    clock_now += device_seconds;
    learn_from_device(routing, clock_now - start);
    return 1;
  }
  learn_of_missing_kernels(routing);
  if (!repays_compiling(routing)) return 0;
  clock_now = compiled_at + device_seconds;
  return 1;
}

int main(int count, char **words) {
  has_gpu = atof(words[1]), host_rate = atof(words[2]), start_up = atof(words[4]), compiling = atof(words[5]);
  cores = atoi(words[9]);
  const double device_rate = atof(words[3]);
  const int n = atoi(words[6]), calls = atoi(words[7]), kind = atoi(words[8]), is_lu = kind > 0;
  static struct history sizes[SIZE_CLASSES];
  struct route route = {.interface = is_lu ? LAPACK : FORTRAN, .precision = 'd', .sizes = sizes, {1.3, 1, 1, 2.5}};
  int on_device = 0;
  double alone = 0, first = 0, last = 0;
  for (int i = 0; i < calls; i++) {
    struct call call = {.flops = UINT64_C(2) * n * n * n / (is_lu ? 3 : 1)};
    struct routing routing = {&route, &call, UINT64_C(32) * n * n / (1 + is_lu), .order = is_lu * n};
    const double start = clock_now, work = 2e-4 + routing.order * COLUMN + call.flops / device_rate;
    if (route_call(&routing, work + routing.bytes / 2e10 + (on_device ? 0 : FIRST_VISIT))) {
      on_device++;
    } else {
      const double seconds = on_host(n, kind, !host_calls++);
      clock_now += seconds;
      learn_from_host(&routing, seconds);
    }
    alone += on_host(n, kind, !i);
    last = (clock_now - start) / on_host(n, kind, !i);
    if (!i) first = last;
  }
  printf("%g %d %d %g %g\n", clock_now / alone, on_device, open_at < INFINITY, first, last);
}

/* Predicts whether a level 3 or LAPACK call is faster on the device. The host is timed as it works; the device
   starts from a guess that its own calls then correct. docs/blas-mode.md gives the rules. */
#include "cost.h"

#include "host.h"
#include "prepare.h"

#include <fenv.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

struct model {
  double start_up, compilation, latency, flops_per_second, bytes_per_second;
  double column; /* seconds for each column of a factorisation, which must follow the one before */
};

static const double MARGIN = 1.15; /* near a tie, the host keeps the call */
static const double WORTH_STARTING = 0.4; /* of a start-up: the missed gains for which one begins in the background */
static const double FIRST_VISIT = 0.02; /* seconds to plan, load kernels and allocate for a new size of product */
static const double LOSS_ALLOWED = 0.08; /* of the time run so far, should the program end right after such a visit */
static const double PROBE_FROM = 2e9; /* flops from which a first call is worth timing the host for */
static const double NOISY_BELOW = 0.05; /* seconds under which one timing of the host is not trusted */
static const double RETIME_AFTER = 50; /* host calls' worth of device time, after which the host gets one again */
static const double PACE_GAINED = 0.85; /* what a doubling of the flops may do to the host's time for each */
static const double CORES_FOR_A_PRODUCT = 6; /* that compile its kernels side by side */
enum { NEAR_CLASSES = 3 }; /* a timing says something of calls of up to twice its order */

static struct model device;
static int cores;
static double loaded_at;
static double forgone; /* what the device would have saved since the last first visit */
static double saved; /* what it has saved, less all that it has cost */
static int has_answered;

__attribute__((constructor)) static void note_time(void) {
  fenv_t environment;
  feholdexcept(&environment);
  loaded_at = clublas_core_seconds();
  fesetenv(&environment);
}

static int exists(const char *pattern) {
  glob_t files;
  const int found = !glob(pattern, GLOB_BRACE, NULL, &files);
  globfree(&files);
  return found;
}

/* Asking OpenCL would cost most of a start-up, so a GPU is recognised by its device file. */
static void guess_device(void) {
  cpu_set_t cpus;
  cores = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : CPU_COUNT(&cpus);
  if (exists("/dev/{nvidiactl,kfd}"))
    device = (struct model){0.65, 2, 3e-4, 2e13, 2e10, 3e-6};
  else if (exists("/dev/{dxg,mali0,dri/renderD*}")) /* as likely as not an integrated one */
    device = (struct model){0.9, 2, 3e-4, 1e11, 1e10, 2e-5};
  else
    device = (struct model){0.6, 2, 3e-4, 8e9 * (cores < 4 ? cores : 4), 1e11, 1e-5};
}

static struct costs costs(const struct routing *routing) {
  return is_lapack(routing->route) ? routing->route->costs : (struct costs){1, 1, 0, 1};
}

static int size_class(const struct routing *routing) { return 63 - __builtin_clzll(routing->call->flops); }

static struct history *history(const struct routing *routing) { return &routing->route->sizes[size_class(routing)]; }

/* Of the nearest size class that has been on the device. */
static double device_lag(const struct routing *routing) {
  const struct history *sizes = routing->route->sizes;
  for (int class = size_class(routing), distance = 0; distance < SIZE_CLASSES; distance++) {
    const int above = class + distance, below = class - distance;
    if (above < SIZE_CLASSES && sizes[above].device_lag) return sizes[above].device_lag;
    if (below >= 0 && sizes[below].device_lag) return sizes[below].device_lag;
  }
  return 1;
}

static double modelled_seconds(const struct routing *routing) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, guess_device);
  const double latency = device.latency + routing->order * costs(routing).columns * device.column;
  const double flops = (double)routing->call->flops * costs(routing).device;
  return latency + flops / device.flops_per_second + routing->bytes / device.bytes_per_second;
}

static double device_seconds(const struct routing *routing) {
  return MARGIN * modelled_seconds(routing) * device_lag(routing);
}

static int is_started(void) { return has_answered || has_prepared(); }

/* What this call would pay once, for all that follow, if its kernels are compiled. */
static double entry_seconds(const struct routing *routing) {
  const double visit = history(routing)->has_visited ? 0 : FIRST_VISIT * costs(routing).kernels;
  return (is_started() ? 0 : device.start_up) + visit;
}

/* Seconds per flop of the host's DGEMM. Growing trials, at most a hundredth of the call at hand, end as soon as
   the host is seen to beat `pace_to_beat`. */
static double probe_host(const struct route *route, double flops, double pace_to_beat) {
  static double pace = INFINITY, probed_for;
  if (pace < pace_to_beat || flops < 4 * probed_for) return pace;
  void (*dgemm)(const char *, const char *, const int64_t *, const int64_t *, const int64_t *, const double *,
                const double *, const int64_t *, const double *, const int64_t *, const double *, double *,
                const int64_t *, size_t, size_t) = hosts_dgemm(route);
  const int64_t largest = fmin(1536, cbrt(flops / 250));
  const int divisors[] = {4, 4, 2, 1}; /* the first trial also wakes the host's threads */
  for (int trial = 0; trial < 4; trial++) {
    const int64_t n = largest / divisors[trial];
    double *a = dgemm ? malloc(2 * sizeof(double) * n * n) : NULL;
    if (!a) return 0;
    for (int64_t i = 0; i < 2 * n * n; i++) a[i] = 1;
    const double one = 1, start = clublas_core_seconds();
    dgemm("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, a + n * n, &n, 1, 1);
    const double seconds = clublas_core_seconds() - start;
    free(a);
    pace = fmin(pace, seconds / (2.0 * n * n * n));
    if (pace < pace_to_beat) return pace;
    if (trial && seconds > NOISY_BELOW) break;
  }
  probed_for = flops;
  return pace;
}

/* Of a call whose own size has not been timed: from this routine's calls of a size nearby, else from trial DGEMMs. */
static double guess_host_seconds(const struct routing *routing, double to_beat) {
  const struct route *route = routing->route;
  const double flops = routing->call->flops;
  if (flops * costs(routing).host < PROBE_FROM) return 0;
  for (int class = size_class(routing), distance = 1; distance <= NEAR_CLASSES; distance++) {
    const int above = class + distance, below = class - distance;
    if (above < SIZE_CLASSES && route->sizes[above].host_calls) return flops * route->sizes[above].host_pace;
    if (route->sizes[below].host_calls) return flops * route->sizes[below].host_pace * pow(PACE_GAINED, distance);
  }
  const int is_single = route->precision == 's' || route->precision == 'c';
  const double as_double = flops * costs(routing).host / (is_single ? 2 : 1);
  return as_double * probe_host(route, as_double, to_beat / as_double);
}

static double gain(const struct routing *routing) { return routing->host_seconds - device_seconds(routing); }

/* Twice over, since the compiler's time is a rough guess, and it can as well work while the host does. That slows the
   host, though, and a call that waits leaves every core to it. */
int repays_compiling(const struct routing *routing) {
  const double rounds = fmax(1, costs(routing).kernels / fmax(1, cores / CORES_FOR_A_PRODUCT));
  const double whole = 2 * device.compilation * rounds;
  return gain(routing) > entry_seconds(routing) + fmax(device.compilation, whole - seconds_preparing(routing));
}

/* The least gain for which this call goes to the device, once that is open, or else has it opened. */
static double gain_needed(const struct routing *routing) {
  if (!is_started()) return fmax(0, WORTH_STARTING * device.start_up - forgone);
  const double may_lose = fmin(forgone, saved + LOSS_ALLOWED * (clublas_core_seconds() - loaded_at));
  return fmax(0, entry_seconds(routing) - fmax(0, may_lose));
}

enum way fastest_way(struct routing *routing) {
  const struct history *past = history(routing);
  const double on_device = device_seconds(routing), needed = gain_needed(routing);
  if (past->host_calls) {
    routing->host_seconds = past->host_pace * routing->call->flops;
    const int is_unsure = past->host_calls < 2 && routing->host_seconds < NOISY_BELOW;
    if (is_unsure || past->away_from_host > RETIME_AFTER * routing->host_seconds) return HOST;
  } else {
    routing->host_seconds = guess_host_seconds(routing, on_device + needed);
  }
  if (gain(routing) <= needed) return HOST;
  if (past->has_visited || repays_compiling(routing)) return DEVICE;
  if (is_preparing() && !(is_started() && was_compiled(routing))) return HOST;
  return is_started() || (gain(routing) > entry_seconds(routing) && was_compiled(routing)) ? DEVICE : HOST_MEANWHILE;
}

/* Noise only ever adds time, so a faster sample is believed at once. */
static void blend(float *average, double sample) {
  *average = !*average || sample < *average ? sample : 0.8 * *average + 0.2 * sample;
}

void learn_from_host(const struct routing *routing, double seconds) {
  struct history *past = history(routing);
  blend(&past->host_pace, seconds / routing->call->flops);
  past->host_calls += past->host_calls < 2;
  past->away_from_host = 0;
  forgone += fmax(0, seconds - device_seconds(routing));
}

/* A size's first visit counts against the device only when the host would have been faster even with a generous
   allowance for what is paid once. */
void learn_from_device(const struct routing *routing, double seconds) {
  struct history *past = history(routing);
  const double modelled = modelled_seconds(routing), allowance = 3 * entry_seconds(routing) + device.start_up;
  if (past->has_visited || seconds < modelled)
    blend(&past->device_lag, seconds / modelled);
  else if (seconds - allowance > routing->host_seconds)
    blend(&past->device_lag, (seconds - allowance) / modelled);
  if (!past->has_visited) forgone = 0;
  saved += routing->host_seconds - seconds;
  past->away_from_host += seconds;
  has_answered = past->has_visited = 1;
}

void learn_of_missing_kernels(const struct routing *routing) { has_answered = 1, history(routing)->has_visited = 0; }

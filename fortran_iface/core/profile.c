/* CLUBLAS_PROFILE=1: totals per routine and place, printed at exit. */
#include "profile.h"

#include <errno.h>
#include <fenv.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct row {
  char routine[32];
  int on_device;
  long long calls, bytes;
  double seconds, flops;
};

static struct row rows[512];
static size_t row_count;
static _Atomic long long misses;
static double modular_flops, refused_flops;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

double clublas_core_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

void profile_count(const struct call *call, int on_device, double seconds) {
  pthread_mutex_lock(&lock);
  struct row *row = rows;
  while (row < rows + row_count && (row->on_device != on_device || strcmp(row->routine, call->request.routine))) row++;
  if (row < rows + sizeof rows / sizeof *rows) {
    if (row == rows + row_count) row_count++;
    strcpy(row->routine, call->request.routine);
    row->on_device = on_device;
    row->calls++;
    row->bytes += call->reply.bytes_moved;
    row->seconds += seconds;
    row->flops += call->flops;
  }
  pthread_mutex_unlock(&lock);
}

void profile_count_miss(void) { misses++; }

void profile_modular(double admitted, double refused) {
  pthread_mutex_lock(&lock);
  modular_flops += admitted, refused_flops += refused;
  pthread_mutex_unlock(&lock);
}

void clublas_core_count_host_call(const struct call *call, double seconds) { profile_count(call, 0, seconds); }

static int slowest_first(const void *a, const void *b) {
  const double left = ((const struct row *)a)->seconds, right = ((const struct row *)b)->seconds;
  return (left < right) - (left > right);
}

static void print_ways(void) {
  double flops = 0;
  for (const struct row *row = rows; row < rows + row_count; row++) flops += row->on_device ? row->flops : 0;
  const double rest = flops - modular_flops - refused_flops;
  clublas_core_say("GFLOP on the device: %.4g modular, %.4g refused by the guard and so native, %.4g other native",
                   1e-9 * modular_flops, 1e-9 * refused_flops, rest > 0 ? 1e-9 * rest : 0);
}

static void print_misses(void) {
  long long calls = 0;
  for (const struct row *row = rows; row < rows + row_count; row++) calls += row->calls;
  clublas_core_say("%lld of %lld calls reached Python", (long long)misses, calls);
}

static void print_table(void) {
  if (!row_count) return;
  fenv_t environment;
  feholdexcept(&environment);
  pthread_mutex_lock(&lock);
  qsort(rows, row_count, sizeof *rows, slowest_first);
  clublas_core_say("%-22s %10s %-6s %11s %15s %10s", "routine", "calls", "where", "seconds", "bytes moved", "rate");
  for (const struct row *row = rows; row < rows + row_count; row++) {
    const double amount = row->flops ? row->flops : row->bytes;
    char rate[40] = "         -";
    if (amount && row->seconds)
      snprintf(rate, sizeof rate, "%10.3f %s", 1e-9 * amount / row->seconds, row->flops ? "GFLOP/s" : "GB/s");
    clublas_core_say("%-22s %10lld %-6s %11.6f %15lld %s", row->routine, row->calls, row->on_device ? "device" : "host",
                     row->seconds, row->bytes, rate);
  }
  if (modular_flops || refused_flops) print_ways();
  print_misses();
  pthread_mutex_unlock(&lock);
  fesetenv(&environment);
}

static pid_t loaded_by;
static int has_started; /* as the first call has it do */

__attribute__((constructor)) static void note_process(void) { loaded_by = getpid(); }

static int is_a_blas(struct dl_phdr_info *library, size_t size, void *unused) {
  const char *file = basename(library->dlpi_name);
  for (const char *const *word = (const char *const[]){"blas", "lapack", "mkl", "blis", "armpl", NULL}; *word; word++)
    if (strstr(file, *word) && !strstr(file, "clublas")) return 1;
  return 0;
}

/* `clublas run` puts us into every command of a script, so it names the process that the user asked about. */
static int was_expected_to_call(void) {
  const char *started = getenv("CLUBLAS_PROFILED_PROCESS");
  return loaded_by == getpid() && (!started || atoi(started) == getpid() || dl_iterate_phdr(is_a_blas, NULL));
}

/* With no call, nothing has read the settings. */
__attribute__((destructor)) static void explain_silence(void) {
  const char *const choices[] = {"0", "1", NULL};
  if (has_started || clublas_core_choice("CLUBLAS_PROFILE", choices, &(struct reply){0}) < 1) return;
  if (was_expected_to_call())
    clublas_core_say(
        "the profile saw no call from %s. If it made some, its library is linked statically or ahead of "
        "clublas, is reached by dlsym, or has names that clublas lacks, as levels 1 and 2 do in the "
        "wheels of NumPy and SciPy. A process that it starts has a profile of its own",
        program_invocation_short_name);
}

static void start_afresh(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  memset(rows, 0, row_count * sizeof *rows);
  row_count = misses = 0;
  modular_flops = refused_flops = 0;
}

void profile_start(void) {
  has_started = 1;
  atexit(print_table);
  pthread_atfork(NULL, NULL, start_afresh);
}

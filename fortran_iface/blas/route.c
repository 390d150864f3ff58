/* Sends a call to the device or to the host BLAS, as CLUBLAS_OFFLOAD and the cost model say. */
#include "route.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>

enum offload { AUTO, ALWAYS, NEVER };
static enum offload offload;
static struct reply unreadable;
static int device_is_missing;
static __thread int in_hosts_cblas;

static void read_offload(void) {
  offload = clublas_core_choice("CLUBLAS_OFFLOAD", (const char *[]){"auto", "always", "never", NULL}, &unreadable);
  clublas_core_choice("CLUBLAS_PROFILE", (const char *[]){"0", "1", NULL}, &unreadable);
  clublas_core_choice("CLUBLAS_ON_ERROR", (const char *[]){"stop", "continue", NULL}, &unreadable);
}

static int first_time(int *said) { return !__atomic_exchange_n(said, 1, __ATOMIC_RELAXED); }

static void look_up(struct route *route) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static int said;
  pthread_once(&once, read_offload);
  if (!unreadable.status) route->host = host_symbol(route->symbol, route->result);
  if (unreadable.status || (!route->host && offload == NEVER)) {
    if (unreadable.status)
      clublas_core_say("%s", unreadable.message);
    else
      clublas_core_say("%s: CLUBLAS_OFFLOAD is never, but no host BLAS has this routine; install one (libblas3)", route->symbol);
    exit(1);
  }
  if (offload == AUTO && !route->host && !host_symbol("dgemm_", PLAIN_RESULT) && first_time(&said))
    clublas_core_say("no host BLAS found, so everything runs on the device; for fast small calls install libopenblas0");
  if (route->host && offload != ALWAYS && !clublas_core_is_profiling())
    __atomic_store_n(&route->host_below, offload == AUTO && route->sizes ? FEWEST_FLOPS_WORTH_A_LOOK : UINT64_MAX,
                     __ATOMIC_RELEASE);
  __atomic_store_n(&route->looked_up, 1, __ATOMIC_RELEASE);
}

/* A negative size shows as a count with its top bit set; the host BLAS may as well report it. */
static int is_worth_weighing(const struct trip *trip) {
  return offload == AUTO && !device_is_missing && !trip->route->is_refused && trip->multiplies &&
         (int64_t)trip->call->flops >= FEWEST_FLOPS_WORTH_A_LOOK;
}

/* Whether the host BLAS takes over a call that the device refused. */
static int host_takes_over(struct trip *trip) {
  static int said;
  const struct reply *reply = &trip->call->reply;
  if (!trip->route->host) return 0;
  if (reply->flags & REENTERED) return 1;
  if (reply->flags & OUTPUT_TOUCHED) return 0;
  trip->is_doubtful = reply->status == INVALID_VALUE;
  if (trip->is_doubtful) return 1;
  if (offload != AUTO) return 0;
  if (reply->status != NOT_INITIALIZED && reply->status != ARCH_MISMATCH && reply->status != ALLOC_FAILED) return 0;
  if (reply->status == NOT_INITIALIZED) device_is_missing = 1;
  trip->route->is_refused = 1;
  if (first_time(&said)) clublas_core_say("using the host BLAS: %s", reply->message);
  return 1;
}

static int choose_and_run(struct trip *trip) {
  if (!__atomic_load_n(&trip->route->looked_up, __ATOMIC_ACQUIRE)) look_up(trip->route);
  trip->is_nested = in_hosts_cblas && trip->route->interface == FORTRAN && trip->route->host;
  if (trip->is_nested) return 1;
  if (trip->route->host && offload != ALWAYS && !(is_worth_weighing(trip) && device_is_faster(trip))) return 1;
  const double start = clublas_core_seconds();
  if (clublas_core_call(trip->call)) return host_takes_over(trip);
  if (is_worth_weighing(trip)) learn_from_device(trip, clublas_core_seconds() - start);
  return 0;
}

int goes_to_host(struct trip *trip) {
  const int error = errno;
  fenv_t environment;
  feholdexcept(&environment);
  const int to_host = choose_and_run(trip);
  in_hosts_cblas = to_host && trip->route->interface == CBLAS;
  trip->start = clublas_core_seconds();
  fesetenv(&environment);
  errno = error;
  if (!to_host && trip->call->reply.status == INVALID_VALUE)
    report_illegal(trip);
  else if (!to_host && trip->call->reply.status)
    clublas_core_fail(trip->call);
  return to_host;
}

void back_from_host(struct trip *trip) {
  in_hosts_cblas = 0;
  if (trip->is_nested || trip->is_doubtful) return;
  fenv_t environment;
  feholdexcept(&environment);
  const double seconds = clublas_core_seconds() - trip->start;
  if (is_worth_weighing(trip)) learn_from_host(trip, seconds);
  if (clublas_core_is_profiling()) clublas_core_count_host_call(trip->call, seconds);
  fesetenv(&environment);
}

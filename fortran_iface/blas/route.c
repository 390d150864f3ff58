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
static int is_worth_weighing(const struct routing *routing) {
  return offload == AUTO && !device_is_missing && !routing->route->is_refused && routing->multiplies &&
         (int64_t)routing->call->flops >= FEWEST_FLOPS_WORTH_A_LOOK;
}

/* Whether the host BLAS takes over a call that the device refused. */
static int host_takes_over(struct routing *routing) {
  static int said;
  const struct reply *reply = &routing->call->reply;
  if (!routing->route->host) return 0;
  if (reply->flags & REENTERED) return 1;
  if (reply->flags & OUTPUT_TOUCHED) return 0;
  routing->is_doubtful = reply->status == INVALID_VALUE;
  if (routing->is_doubtful) return 1;
  if (offload != AUTO) return 0;
  if (reply->status != NOT_INITIALIZED && reply->status != ARCH_MISMATCH && reply->status != ALLOC_FAILED) return 0;
  if (reply->status == NOT_INITIALIZED) device_is_missing = 1;
  routing->route->is_refused = 1;
  if (first_time(&said)) clublas_core_say("using the host BLAS: %s", reply->message);
  return 1;
}

static int choose_and_run(struct routing *routing) {
  if (!__atomic_load_n(&routing->route->looked_up, __ATOMIC_ACQUIRE)) look_up(routing->route);
  routing->is_nested = in_hosts_cblas && routing->route->interface == FORTRAN && routing->route->host;
  if (routing->is_nested) return 1;
  if (routing->route->host && offload != ALWAYS && !(is_worth_weighing(routing) && device_is_faster(routing))) return 1;
  const double start = clublas_core_seconds();
  if (clublas_core_call(routing->call)) return host_takes_over(routing);
  if (is_worth_weighing(routing)) learn_from_device(routing, clublas_core_seconds() - start);
  return 0;
}

int goes_to_host(struct routing *routing) {
  const int error = errno;
  fenv_t environment;
  feholdexcept(&environment);
  const int to_host = choose_and_run(routing);
  in_hosts_cblas = to_host && routing->route->interface == CBLAS;
  routing->start = clublas_core_seconds();
  fesetenv(&environment);
  errno = error;
  if (!to_host && routing->call->reply.status == INVALID_VALUE)
    report_illegal(routing);
  else if (!to_host && routing->call->reply.status)
    clublas_core_fail(routing->call);
  return to_host;
}

void back_from_host(struct routing *routing) {
  in_hosts_cblas = 0;
  if (routing->is_nested || routing->is_doubtful) return;
  fenv_t environment;
  feholdexcept(&environment);
  const double seconds = clublas_core_seconds() - routing->start;
  if (is_worth_weighing(routing)) learn_from_host(routing, seconds);
  if (clublas_core_is_profiling()) clublas_core_count_host_call(routing->call, seconds);
  fesetenv(&environment);
}

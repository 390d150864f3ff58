/* Sends a call to the device or to the host BLAS or LAPACK, as CLUBLAS_OFFLOAD and the cost model say. */
#include "route.h"

#include "auxiliary.h"
#include "cost.h"
#include "host.h"
#include "prepare.h"
#include "scattered.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>

enum offload { AUTO, ALWAYS, NEVER, LARGE };
static enum offload offload;
static struct reply unreadable;
static int device_is_missing;
static __thread int in_hosts_cblas, in_hosts_lapack;

static void read_offload(void) {
  const char *const choices[] = {"auto", "always", "never", "large", NULL};
  offload = clublas_core_choice("CLUBLAS_OFFLOAD", choices, &unreadable);
  clublas_core_choice("CLUBLAS_PROFILE", (const char *[]){"0", "1", NULL}, &unreadable);
  clublas_core_choice("CLUBLAS_ON_ERROR", (const char *[]){"stop", "continue", NULL}, &unreadable);
}

static const char *library(const struct route *route) {
  return route->interface == LAPACKE ? "LAPACKE" : is_lapack(route) ? "LAPACK" : "BLAS";
}

static const char *package(const struct route *route) {
  return route->interface == LAPACKE ? "liblapacke" : is_lapack(route) ? "liblapack3" : "libblas3";
}

static void say_that_host_is_missing(const struct route *route) {
  static int said[2];
  if (is_lapack(route) && first_time(&said[1]))
    clublas_core_say(
        "no host %s found, so the routines that clublas has run on the device at every size; "
        "for fast small calls install %s, or link a static one before clublas",
        library(route), package(route));
  if (!is_lapack(route) && !hosts_dgemm(route) && first_time(&said[0]))
    clublas_core_say(
        "no host BLAS found, so everything runs on the device; "
        "for fast small calls install libopenblas0");
}

static void look_up(struct route *route) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_offload);
  if (!unreadable.status) route->host = host_of(route);
  if (unreadable.status || (!route->host && offload == NEVER)) {
    if (unreadable.status)
      clublas_core_say("%s", unreadable.message);
    else
      clublas_core_say("%s: CLUBLAS_OFFLOAD is never, but no host %s has this routine; install one (%s)", route->symbol,
                       library(route), package(route));
    exit(1);
  }
  if (offload != ALWAYS && !route->host) say_that_host_is_missing(route);
  if (!clublas_core_is_profiling() && route->host && offload != ALWAYS)
    __atomic_store_n(&route->host_below, offload != NEVER && route->sizes ? LARGE_FLOPS : UINT64_MAX, __ATOMIC_RELEASE);
  __atomic_store_n(&route->looked_up, 1, __ATOMIC_RELEASE);
}

/* A negative size shows as a count with its top bit set; the host BLAS may as well report it. */
static int is_large(const struct routing *routing) {
  return routing->route->sizes && (int64_t)routing->call->flops >= LARGE_FLOPS;
}

static int is_worth_weighing(const struct routing *routing) {
  const struct route *route = routing->route;
  return offload == AUTO && !device_is_missing && !route->is_refused && routing->multiplies &&
         (!route->too_large || routing->bytes < route->too_large) && is_large(routing);
}

/* Whether the host takes over a call that the device refused. Unlike level 3, a factorisation cannot stream through. */
static int host_takes_over(struct routing *routing) {
  static int said;
  const struct reply *reply = &routing->call->reply;
  if (!routing->route->host) return 0;
  if (reply->flags & REENTERED) return 1;
  if (reply->flags & OUTPUT_TOUCHED) return 0;
  routing->is_doubtful = reply->status == INVALID_VALUE;
  if (routing->is_doubtful) return 1;
  const int is_too_large = reply->status == ALLOC_FAILED && is_lapack(routing->route);
  if (offload != AUTO && !is_too_large) return 0;
  if (reply->status != NOT_INITIALIZED && reply->status != ARCH_MISMATCH && reply->status != ALLOC_FAILED) return 0;
  if (reply->status == NOT_INITIALIZED) device_is_missing = 1;
  if (is_too_large)
    routing->route->too_large = routing->bytes;
  else
    routing->route->is_refused = 1;
  if (first_time(&said)) clublas_core_say("using the host %s: %s", library(routing->route), reply->message);
  return 1;
}

/* These three return whether the call is left to the host. */
static int on_device(struct routing *routing) { return clublas_core_call(routing->call) && host_takes_over(routing); }

static int where_faster(struct routing *routing) {
  struct call *call = routing->call;
  const enum way way = fastest_way(routing);
  if (way != HOST && routing->route->is_unprepared) return routing->route->is_unprepared = 0, on_device(routing);
  if (way == HOST_MEANWHILE) prepare(routing);
  if (way != DEVICE) return 1;
  const double start = clublas_core_seconds();
  call->request.options = ONLY_IF_COMPILED | (repays_compiling(routing) ? MAY_WAIT : 0);
  const int status = clublas_core_call(call);
  if (!(call->reply.flags & NOT_COMPILED)) {
    if (!status) learn_from_device(routing, clublas_core_seconds() - start);
    return status && host_takes_over(routing);
  }
  learn_of_missing_kernels(routing);
  if (!status) return 0;
  call->request.options = 0, call->reply = (struct reply){0};
  if (repays_compiling(routing)) return on_device(routing); /* now that the device is open */
  prepare(routing);
  return 1;
}

static int choose_and_run(struct routing *routing) {
  struct route *route = routing->route;
  if (!__atomic_load_n(&route->looked_up, __ATOMIC_ACQUIRE)) look_up(route);
  const int is_inside = is_lapack(route) ? in_hosts_lapack : in_hosts_cblas && route->interface == FORTRAN;
  routing->is_automatic = offload == AUTO;
  routing->is_nested = route->host && is_inside;
  routing->is_doubtful = route->host && (routing->is_query || route->is_foreign);
  if (routing->is_nested || routing->is_doubtful) return 1;
  if (!route->host || offload == ALWAYS || (offload == LARGE && is_large(routing))) return on_device(routing);
  return !is_worth_weighing(routing) || where_faster(routing);
}

/* The BLAS calls of a host LAPACK are routed like any others. An XERBLA may never return, so a doubtful call leaves
   no mark. */
static int is_outermost_lapack(const struct routing *routing) {
  return is_lapack(routing->route) && !routing->is_nested && !routing->is_doubtful;
}

int goes_to_host(struct routing *routing) {
  const int error = errno;
  fenv_t environment;
  feholdexcept(&environment);
  const int to_host = choose_and_run(routing);
  in_hosts_cblas = to_host && routing->route->interface == CBLAS;
  if (to_host && is_outermost_lapack(routing)) in_hosts_lapack = 1;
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
  if (is_outermost_lapack(routing)) in_hosts_lapack = 0;
  if (routing->is_nested || routing->is_doubtful) return;
  fenv_t environment;
  feholdexcept(&environment);
  const double seconds = clublas_core_seconds() - routing->start;
  if (is_worth_weighing(routing)) learn_from_host(routing, seconds);
  if (routing->scattered) learn_from_copy(routing, seconds);
  if (clublas_core_is_profiling()) clublas_core_count_host_call(routing->call, seconds);
  fesetenv(&environment);
}

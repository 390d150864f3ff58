/* blas mode's records: one for each symbol, and one for each call that is not small. */
#pragma once
#include "clublas_types.h"
#include "outcome.h"
#include "variant.h"

enum interface { FORTRAN, CBLAS, LAPACK, LAPACKE };
enum result { PLAIN_RESULT, REAL_RESULT, COMPLEX_RESULT }; /* Fortran compilers differ on the last two */
enum { SIZE_CLASSES = 64, LARGE_FLOPS = 1 << 23 }; /* no smaller call can gain */

/* One symbol's calls within a factor of two in flops. Threads may race on these, which only steer. */
struct history {
  float host_pace; /* measured seconds per flop */
  float device_lag; /* measured time over predicted time */
  float away_from_host; /* seconds on the device since the host was last timed */
  unsigned char host_calls, has_visited;
};

/* What is assumed of a routine until it has been timed, each over a product's (symbol_maps/costs.toml). */
struct costs {
  float host, device, columns, kernels;
};

struct route {
  const char *symbol;
  enum interface interface;
  enum result result;
  char precision;
  struct history *sizes; /* by log2 of the flops; only level 3 and LAPACK can gain, and have them */
  struct costs costs; /* only LAPACK has them */
  int looked_up, is_refused;
  int is_unprepared; /* its preparation failed, so a call is to meet that failure and report it */
  void *host;
  uint64_t host_below; /* calls with fewer flops go to the host without a second look */
  uint64_t too_large; /* 0, or bytes that did not fit on the device */
  int is_foreign; /* its callers' integers are not this library's, so the host takes every call */
};

struct routing {
  struct route *route;
  struct call *call;
  uint64_t bytes;
  int multiplies; /* alpha is not zero */
  uint64_t order; /* for LAPACK, the columns that are taken one after another */
  int64_t scattered; /* the elements of a copy that is timed on the host (scattered.c) */
  int is_automatic; /* CLUBLAS_OFFLOAD leaves the choice to us */
  int is_query; /* it asks for the size of the workspace, which only the host needs */
  int is_nested; /* the host's CBLAS or LAPACK made this call, on behalf of one that we have routed already */
  int is_doubtful; /* illegal to us; the host may know it as an extension, or may do no work, so it is not timed */
  double start, host_seconds;
};

static inline int is_lapack(const struct route *route) { return route->interface >= LAPACK; }
static inline int first_time(int *said) { return !__atomic_exchange_n(said, 1, __ATOMIC_RELAXED); }
static inline uint64_t fewer(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* blas mode: where each call runs. */
#include "clublas_types.h"
#include "outcome.h"
#include "variant.h"

enum interface { FORTRAN, CBLAS, LAPACK, LAPACKE };
enum result { PLAIN_RESULT, REAL_RESULT, COMPLEX_RESULT }; /* Fortran compilers differ on the last two */
enum { SIZE_CLASSES = 64 };

/* One symbol's calls within a factor of two in flops. Threads may race on these, which only steer. */
struct history {
  float host_pace;      /* measured seconds per flop */
  float device_lag;     /* measured time over predicted time */
  float away_from_host; /* seconds on the device since the host was last timed */
  unsigned char host_calls, has_visited;
};

struct route {
  const char *symbol;
  enum interface interface;
  enum result result;
  char precision;
  struct history *sizes; /* by log2 of the flops; only level 3 and LAPACK can gain, and have them */
  int looked_up, has_kernels, is_refused;
  void *host;
  uint64_t host_below; /* calls with fewer flops go to the host without a second look */
  uint64_t too_large;  /* 0, or bytes that did not fit on the device */
  int is_foreign;      /* its callers' integers are not this library's, so the host takes every call */
};

static inline int is_lapack(const struct route *route) { return route->interface >= LAPACK; }
static inline int first_time(int *said) { return !__atomic_exchange_n(said, 1, __ATOMIC_RELAXED); }
static inline uint64_t fewer(uint64_t a, uint64_t b) { return a < b ? a : b; }

struct routing {
  struct route *route;
  struct call *call;
  uint64_t bytes;
  int multiplies;  /* alpha is not zero */
  uint64_t order;  /* for LAPACK, the columns that are taken one after another */
  int is_query;    /* it asks for the size of the workspace, which only the host needs */
  int is_nested;   /* the host's CBLAS or LAPACK made this call, on behalf of one that we have routed already */
  int is_doubtful; /* illegal to us; the host may know it as an extension, or may do no work, so it is not timed */
  double start, host_seconds;
};

/* route.c. Either runs the call on the device, or says that the host BLAS is to run it. */
int goes_to_host(struct routing *routing);
void back_from_host(struct routing *routing);

/* host.c. The routine in the program's own library, else in the system's, else NULL. It sets `is_foreign`. */
void *host_of(struct route *route);
static inline void *hosts_dgemm(void) { return host_of(&(struct route){"dgemm_"}); }

/* cost.c */
enum { FEWEST_FLOPS_WORTH_A_LOOK = 1 << 23 };
int device_is_faster(struct routing *routing);
void learn_from_host(const struct routing *routing, double seconds);
void learn_from_device(const struct routing *routing, double seconds);

/* auxiliary.c */
void report_illegal(const struct routing *routing);
clublas_int info_of_failure(const struct routing *routing);

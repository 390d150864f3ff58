/* Kernels that are first needed while the process exits. Each case exits with status 3. */
#include "common.h"
#include <pthread.h>

extern int shim_builds(void) __attribute__((weak));
static double *x;

static void summary(void) { printf("dot %g\n", cublasDdot(3, x, 1, x, 1)); }

static void early_handler(void) {
  atexit(summary);
  x = counting(3);
  cublasDscal(3, 2, x, 1);
}

/* PoCL compiles a kernel anew for its first large grid. */
static void diagonal_product(int n) { cublasDgbmv('N', n, n, 0, 0, 1, x, 1, x, 1, 0, x + n, 1); }
static void large_summary(void) { diagonal_product(100000), summary(); }

static void early_handler_with_a_larger_grid(void) {
  atexit(large_summary);
  x = counting(200000);
  cublasDscal(3, 2, x, 1);
  for (int i = 0; i < 3; i++) diagonal_product(1000 + i);
  REQUIRE(cublasDdot(3, x, 1, x, 1) == 56);
}

static void late_handler(void) {
  x = counting(3);
  cublasDscal(3, 2, x, 1);
  atexit(summary);
}

static void start_and_sum_up(void) { x = counting(3), cublasDscal(3, 2, x, 1), summary(); }

static void only_in_handler(void) { atexit(start_and_sum_up); }

/* This thread has never called clublas, as an OpenMP worker that meets STOP may not have. */
static void *stop_during_build(void *delay) {
  while (!shim_builds()) usleep(1000);
  usleep((size_t)delay);
  exit(3);
}

static void stopped(size_t delay) {
  pthread_t thread;
  pthread_create(&thread, NULL, stop_during_build, (void *)delay);
  x = counting(9);
  for (;;) cublasDgemm('N', 'N', 2, 2, 2, 1, x, 2, x, 2, 0, x + 4, 2);
}

int main(int argc, char **argv) {
  CASE(early_handler);
  CASE(early_handler_with_a_larger_grid);
  CASE(late_handler);
  CASE(only_in_handler);
  if (argc > 2) stopped(atoi(argv[2]));
  return 3;
}

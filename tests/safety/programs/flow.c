/* When work reaches the driver, and who waits for whom. It runs under shim.c. */
#include "common.h"
#include <pthread.h>

extern int shim_launches(void) __attribute__((weak)), shim_waiters(void) __attribute__((weak));
extern void shim_hold_waits(int) __attribute__((weak));

enum { N = 64, CALLS = 900, LARGE = 1 << 20 };
static double *x, *y, host[LARGE];

static void await(int (*count)(void), int least) {
  for (int tries = 0; count() < least; tries++, usleep(1000)) REQUIRE(tries < 60000);
}

static void warm_up(void) {
  x = counting(LARGE), y = counting(LARGE);
  for (int i = 0; i < 3; i++) {
    cublasDaxpy(N, i - 1.5, x, 1, y, 1);
    cublasDaxpy(N, 1.5 - i, x, 1, y, 1);
    REQUIRE(cublasDdot(3, x, 1, y, 1) == 14);
  }
}

static void together(void) {
  const int before = shim_launches();
  for (int i = 0; i < CALLS; i++) cublasDaxpy(N, i + 2, x + i, 1, y, 1);
  REQUIRE(!cublasGetVector(N, 8, y, 1, host, 1));
  for (int j = 0; j < N; j++) {
    double expected = j + 1;
    for (int i = 0; i < CALLS; i++) expected += (i + 2) * (i + j + 1);
    REQUIRE(host[j] == expected);
  }
  REQUIRE(shim_launches() - before < CALLS / 2);
}

/* The second time, the timer has gone to sleep. */
static void unprompted(void) {
  for (int round = 0; round < 2; round++, usleep(100000)) {
    const int before = shim_launches();
    cublasDaxpy(N, 3, x, 1, y, 1);
    await(shim_launches, before + 1);
  }
}

static void *replayed_wait(void *unused) {
  shim_hold_waits(1);
  REQUIRE(cublasDdot(3, x, 1, x, 1) == 14);
  return unused;
}

static void *wait_in_python(void *unused) {
  shim_hold_waits(1);
  REQUIRE(!cublasGetVector(LARGE, 8, x, 1, host, 1) && host[LARGE - 1] == LARGE);
  return unused;
}

/* While two threads are stuck in the driver's wait, a third makes calls of every sort. */
static void past_waiters(void) {
  pthread_t threads[2];
  pthread_create(threads, NULL, replayed_wait, NULL);
  await(shim_waiters, 1);
  pthread_create(threads + 1, NULL, wait_in_python, NULL);
  await(shim_waiters, 2);
  cublasDaxpy(N, 2, x, 1, y, 1);
  REQUIRE(computes() && cublasDasum(2, y, 1) == 9);
  shim_hold_waits(0);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
  warm_up();
  CASE(together);
  CASE(unprompted);
  CASE(past_waiters);
  puts("done");
  return 0;
}

/* main ends with pthread_exit, and the process with the last of the program's threads. */
#include "common.h"
#include <pthread.h>
#include <signal.h>

static void say_end(void) { puts("end"); }

/* It blocks what a careful worker blocks, which is nearly what clublas's threads do. */
static void *work_on(void *computes_too) {
  sigset_t blocked;
  sigfillset(&blocked);
  const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
  for (int i = 0; i < 5; i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, NULL);
  if (computes_too) REQUIRE(computes());
  sleep(2);
  puts("worker");
  return NULL;
}

static void start_worker(void *computes_too) {
  pthread_t thread;
  REQUIRE(!pthread_create(&thread, NULL, work_on, computes_too));
}

static void alone(void) { REQUIRE(computes()); }
static void before_a_worker(void) { REQUIRE(computes()), start_worker(NULL); }
static void before_any_call(void) { start_worker("yes"); }

static void *stay(void *unused) {
  kill(getpid(), SIGTERM);
  for (;;) pause();
}

/* This stands for a driver's thread that sets its own mask. */
static void *stay_deaf(void *unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, NULL);
  sleep(1);
  return stay(unused);
}

static void terminated(void) {
  pthread_t thread;
  REQUIRE(computes() && !pthread_create(&thread, NULL, stay_deaf, NULL));
}

int main(int argc, char **argv) {
  atexit(say_end);
  CASE(alone);
  CASE(before_a_worker);
  CASE(before_any_call);
  CASE(terminated);
  pthread_exit(NULL);
}

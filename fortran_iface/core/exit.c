/* A driver must not be torn down under running kernels or a running compiler. Nothing is released.
   Exit handlers run newest first, and compilers register theirs as they work, so ours is registered again and again. */
#include "exit.h"

#include "python.h"
#include "thread.h"

#include <stdlib.h>
#include <unistd.h>

extern int __cxa_atexit(void (*)(void *), void *, void *);
extern void __cxa_finalize(void *);
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak));
extern void *__dso_handle;

enum { RENEWAL_NANOSECONDS = 100000, PATIENCE_MILLISECONDS = 60000, HELD_BACK_SECONDS = 5 };

static void (*finish)(void);
static _Atomic int calls, is_exiting, is_prepared, is_compiling, is_gone;
static __thread int calls_here, exits_here, renews_here;
static int is_child, depth, has_renewer;
static pthread_t renewer;

static void note_fork(void) { is_child = 1; }

void exit_after(void (*function)(void)) {
  finish = function;
  pthread_atfork(NULL, NULL, note_fork);
}

int was_forked(void) { return is_child; }

/* The hold ends, since an exit handler may be waiting for this thread. */
int begin_call(void) {
  static __thread int seconds_held;
  for (calls++; is_exiting && !exits_here && seconds_held++ < HELD_BACK_SECONDS; calls++) {
    calls--;
    sleep(1);
  }
  calls_here++;
  return is_exiting;
}

void end_call(void) { calls_here--, calls--; }

int is_in_any_call(void) { return calls != 0; }

void prepare_to_exit(void) {
  if (is_child || calls_here || exits_here || !finish) return; /* a signal handler may exit in the middle of a call */
  exits_here = 1;
  void *gil = python_release_gil(); /* the calls that we wait for may need it */
  const int is_first = !__atomic_exchange_n(&is_exiting, 1, __ATOMIC_SEQ_CST);
  int waited = 0;
  while ((is_first ? calls : !is_prepared) && ++waited < PATIENCE_MILLISECONDS) nap(1000000);
  if (is_first && waited < PATIENCE_MILLISECONDS) finish();
  is_prepared = 1;
  python_restore_gil(gil);
}

static void at_thread_end(void *unused) { prepare_to_exit(); }

/* A thread's destructors run before every exit handler. */
void watch_exit(void) {
  static __thread int is_watched;
  if (!is_watched && is_main_thread() && __cxa_thread_atexit_impl)
    __cxa_thread_atexit_impl(at_thread_end, NULL, &__dso_handle);
  is_watched = 1;
}

static void at_process_end(void *unused) {
  if (renews_here) return;
  prepare_to_exit();
  is_gone = 1;
}

/* Moves our handler to the front of the line. The old one goes first, so that its place is used again. */
static void renew(void) {
  static char owner;
  renews_here = 1;
  __cxa_finalize(&owner);
  __cxa_atexit(at_process_end, NULL, &owner);
  renews_here = 0;
}

static void *keep_renewing(void *unused) {
  for (; is_compiling; nap(RENEWAL_NANOSECONDS)) renew();
  return unused;
}

void begin_compiling(void) {
  if (depth++) return;
  is_compiling = 1;
  has_renewer = !start_thread(&renewer, keep_renewing, NULL);
}

void end_compiling(void) {
  if (--depth) return;
  is_compiling = 0;
  if (has_renewer) pthread_join(renewer, NULL);
  renew();
  __cxa_atexit(at_process_end, NULL,
               &__dso_handle); /* this one stays, should an exit meet the gap in a later renewal */
}

int exit_has_begun(void) { return is_exiting; }

int compiler_is_gone(void) { return is_gone; }

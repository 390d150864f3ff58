/* The gate that every call passes: to a stored plan if one matches, else to Python. The caller's state is put back. */
#include "arithmetic.h"
#include "exit.h"
#include "last_thread.h"
#include "lock.h"
#include "profile.h"
#include "python.h"
#include "replay.h"
#include "report.h"
#include "settings.h"
#include "stream.h"
#include "thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Python's heap is hidden from LeakSanitizer, which would report all that is reachable only from there. */

static __thread int inside;

static int start_python(struct call *call) {
  begin_compiling();
  const int status = python_start(&call->request, &call->reply);
  end_compiling();
  return status;
}

static void ask_python(struct call *call) {
  fenv_t environment;
  fegetenv(&environment);
  fesetenv(FE_DFL_ENV);
  lock();
  flush_all();
  if (settings()->profile && !(call->request.options & EXITING)) profile_count_miss();
  if (compiler_is_gone()) call->request.options |= COMPILER_GONE;
  if (__lsan_disable) __lsan_disable();
  if (python_is_started() || !start_python(call)) python_serve(call);
  if (__lsan_enable) __lsan_enable();
  unlock();
  fesetenv(&environment);
}

/* Python has the words for a failure, and knows how to recover from it. */
static void explain(struct call *call) {
  struct call failed = {CONTEXT_END + 6, .request = {call->request.arrays, .routine = "failed",
                                                     .words = {CONTEXT(stream_key(&call->request)),
                                                               call->reply.opencl_status, call->reply.argument}}};
  memcpy(failed.request.words + CONTEXT_END + 2, call->request.routine, sizeof call->request.routine);
  ask_python(&failed);
  call->reply = failed.reply;
}

enum step { ASK, EXPLAIN, DONE };

static enum step try_replay(struct call *call) {
  if (call->request.options & EXITING || !replay(call)) return ASK;
  return call->reply.opencl_status ? EXPLAIN : DONE;
}

static void serve(struct call *call) {
  const int was_inside = inside;
  inside = 1;
  const enum step step = call->reply.opencl_status ? EXPLAIN : try_replay(call);
  if (step != DONE) (step == ASK ? ask_python : explain)(call);
  inside = was_inside;
}

static void serve_with_room(struct call *call) {
  if (!python_is_started() || stack_is_small()) {
    on_own_thread(serve, call);
  } else if (!python_handles_signals_here()) {
    serve(call);
  } else if (try_replay(call) != DONE) {
    on_own_thread(serve, call);
  }
}

static void run(struct call *call) {
  const int asked = call->request.options & (ONLY_IF_COMPILED | MAY_WAIT | IN_BACKGROUND);
  const int profile = settings()->profile && !(asked & IN_BACKGROUND);
  int cancellation;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  void *gil = python_release_gil(); /* whoever holds the lock may need it */
  inside = 1;
  call->request.options = asked | (begin_call() ? EXITING | MUST_FINISH : profile ? MUST_FINISH : 0);
  const double start = profile ? clublas_core_seconds() : 0;
  serve_with_room(call);
  const int on_device = call->reply.flags & DRIVER_LOADED;
  if (profile && !call->reply.status) profile_count(call, on_device, clublas_core_seconds() - start);
  if (on_device) watch_exit();
  end_call();
  inside = 0;
  python_restore_gil(gil);
  pthread_setcancelstate(cancellation, NULL);
}

static void finish_queued_work(void) {
  if (!python_is_started() || !python_is_alive()) return;
  struct call call = {1, .request = {.options = EXITING, .routine = "exit"}};
  arithmetic callers;
  use_default_arithmetic(&callers);
  serve_with_room(&call);
  restore_arithmetic(&callers);
  if (call.reply.status) clublas_core_report(&call);
}

static void first_call(void) { exit_after(finish_queued_work), end_with_last_thread(); }

static pthread_once_t once = PTHREAD_ONCE_INIT;

int clublas_core_call(struct call *call) {
  const int error = errno;
  arithmetic callers;
  use_default_arithmetic(&callers);
  pthread_once(&once, first_call);
  if (settings()->problem.status) {
    call->reply = settings()->problem;
  } else if (was_forked()) {
    refuse(&call->reply, NOT_INITIALIZED,
           "this process was forked after clublas started, and OpenCL does not survive a fork; "
           "fork before the first call, or exec in the child");
  } else if (inside) {
    refuse_reentry(call, python_is_started());
  } else {
    run(call);
  }
  restore_arithmetic(&callers);
  errno = error;
  return call->reply.status;
}

static void (*after_background)(const struct call *);

static void *call_in_background(void *call) {
  clublas_core_call(call);
  after_background(call);
  return NULL;
}

/* A Python that is the program's own could end under our thread, unless it has imported our exit handler first. */
void clublas_core_call_in_background(struct call *call, void (*then)(const struct call *)) {
  if (python_is_alive() && !python_is_started()) {
    struct call import = {.request = {.options = IN_BACKGROUND, .routine = "import"}};
    clublas_core_call(&import);
  }
  pthread_once(&once, first_call);
  watch_exit();
  call->request.options = IN_BACKGROUND, after_background = then;
  if (start_thread(NULL, call_in_background, call)) call_in_background(call);
}

void clublas_core_fail(const struct call *call) {
  static pid_t stopping;
  static __thread int stopping_here;
  if (settings()->keep_going || stopping_here) { /* an exit handler may call us while we stop */
    clublas_core_report(call);
    return;
  }
  /* Threads that fail together give one line and one exit. */
  if (__atomic_exchange_n(&stopping, getpid(), __ATOMIC_SEQ_CST) == getpid()) {
    for (int second = 0; second < 90; second++) sleep(1);
    _exit(1); /* an exit handler is waiting for this thread */
  }
  stopping_here = 1;
  clublas_core_report(call);
  prepare_to_exit();
  exit(1);
}

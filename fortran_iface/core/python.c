/* Finds or loads Python, then the bridge (bridge/bridge.c) that stands beside this library. */
#include "python.h"

#include "environment.h"
#include "report.h"
#include "thread.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static int (*serve)(const char *request, size_t size, char *reply);
static struct reply failure;
static int host_catches_interrupts;

struct python {
  int (*is_initialized)(void);
  void *(*running_state)(void), *(*own_state)(void), *(*release_gil)(void);
  void (*restore_gil)(void *);
};

/* The process may have a Python of its own before ours starts, so each thread looks until it finds one. */
static const struct python *python(void) {
  static __thread struct python api;
  if (!api.is_initialized && (api.is_initialized = dlsym(RTLD_DEFAULT, "Py_IsInitialized"))) {
    api.running_state = dlsym(RTLD_DEFAULT, "PyThreadState_GetUnchecked");
    if (!api.running_state) api.running_state = dlsym(RTLD_DEFAULT, "_PyThreadState_UncheckedGet"); /* before 3.13 */
    api.own_state = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    dlerror();
    api.release_gil = dlsym(RTLD_DEFAULT, "PyEval_SaveThread");
    api.restore_gil = dlsym(RTLD_DEFAULT, "PyEval_RestoreThread");
  }
  return &api;
}

int python_is_started(void) { return __atomic_load_n(&serve, __ATOMIC_ACQUIRE) != NULL; }

int python_is_alive(void) { return python()->is_initialized && python()->is_initialized(); }

/* A Python that is the program's own would raise its KeyboardInterrupt in the middle of our call. */
int python_handles_signals_here(void) { return host_catches_interrupts && is_main_thread(); }

/* PyGILState_Check would not do: it says yes to every thread once there has been a sub-interpreter. */
void *python_release_gil(void) {
  const struct python *api = python();
  void *running = python_is_alive() && api->running_state ? api->running_state() : NULL;
  return running && running == api->own_state() ? api->release_gil() : NULL;
}

void python_restore_gil(void *state) {
  if (state) python()->restore_gil(state);
}

static int load_python(const char *executable, struct reply *reply) {
  const char *(*version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
  if (version && strncmp(version(), PYTHON_VERSION ".", strlen(PYTHON_VERSION ".")))
    return refuse(reply, NOT_INITIALIZED,
                  "this process has Python %.*s, but these libraries were built for Python " PYTHON_VERSION
                  "; install clublas in the process's Python and link with its `clublas flags`",
                  (int)strcspn(version(), " "), version());
  if (!version && access(executable, F_OK))
    return refuse(reply, NOT_INITIALIZED, "%s is gone; reinstall clublas, then run `clublas flags`", executable);
  if (!version && !open_libpython(executable))
    return refuse(reply, NOT_INITIALIZED,
                  "Python will not load (%s); install libpython" PYTHON_VERSION
                  ", or use a Python built with --enable-shared",
                  dlerror());
  return SUCCESS;
}

static int start(const struct request *first, struct reply *reply) {
  struct sigaction interrupt;
  sigaction(SIGINT, NULL, &interrupt);
  host_catches_interrupts = python_is_alive() && interrupt.sa_handler != SIG_DFL && interrupt.sa_handler != SIG_IGN;
  static struct environment environment;
  find_environment(&environment);
  if (load_python(environment.paths, reply)) return reply->status;
  void *bridge = open_bridge();
  int (*start_bridge)(const char *paths, size_t size, const char *build, char *cause, size_t room, const void *head,
                      size_t head_size) = bridge ? dlsym(bridge, "clublas_start") : NULL;
  if (!start_bridge)
    return refuse(reply, NOT_INITIALIZED, "the backend will not load (%s); reinstall clublas", dlerror());
  char cause[600];
  const int outcome = start_bridge(environment.paths, environment.size, clublas_core_build, cause, sizeof cause, first,
                                   offsetof(struct request, words));
  if (outcome) {
    reply->flags = outcome < 0 ? REENTERED : 0;
    return refuse(reply, NOT_INITIALIZED, "Python will not start (%s); run `clublas doctor`", cause);
  }
  __atomic_store_n(&serve, dlsym(bridge, "clublas_serve"), __ATOMIC_RELEASE);
  return SUCCESS;
}

int python_start(const struct request *first, struct reply *reply) {
  if (failure.status)
    *reply = failure;
  else if (start(first, reply) && !(reply->flags & REENTERED))
    failure = *reply;
  return reply->status;
}

void python_serve(struct call *call) {
  if (!python_is_alive()) {
    refuse(&call->reply, NOT_INITIALIZED, "the process's Python has been finalised; call clublas before that");
  } else {
    /* cffi returns 0 when Python raises, so 1 means done. */
    const size_t size = offsetof(struct request, words) + call->word_count * sizeof(uint64_t);
    if (serve((const char *)&call->request, size, (char *)&call->reply) != 1)
      refuse(&call->reply, INTERNAL_ERROR, "the Python backend gave no answer; run `clublas doctor`");
  }
}

/* Threads of our own. Some lend a large stack to start-up, and to callers whose stack is small. */
#include "thread.h"

#include "report.h"

#include <link.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { OWN_STACK = 32 << 20, ROOM_NEEDED = 1 << 20 }; /* kernel compilers recurse deeply */
enum { HELPER_STACK = 2 << 20 };

int is_main_thread(void) {
  static __thread int answer = -1;
  if (answer < 0) answer = syscall(SYS_gettid) == getpid();
  return answer;
}

int *clublas_core_has_device(void) {
  static __thread int has_device;
  return &has_device;
}

int stack_is_small(void) {
  static __thread char *bottom;
  static __thread size_t size;
  static __thread int asked;
  pthread_attr_t attributes;
  if (!asked && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, (void **)&bottom, &size);
    pthread_attr_destroy(&attributes);
  }
  asked = 1;
  const uintptr_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom;
  return room < ROOM_NEEDED || room > size; /* the latter is a coroutine's stack, of unknown size */
}

int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void nap(long nanoseconds) { nanosleep(&(struct timespec){0, nanoseconds}, NULL); }

static int add_thread_data(struct dl_phdr_info *library, size_t size, void *total) {
  for (int i = 0; i < library->dlpi_phnum; i++)
    if (library->dlpi_phdr[i].p_type == PT_TLS) *(size_t *)total += library->dlpi_phdr[i].p_memsz;
  return 0;
}

/* The thread blocks signals from outside, so that the program's own threads get them. Linux never sends SIGSTKFLT:
   leaving it open marks the thread, and any that it starts, as ours (last_thread.c). */
static int start_with_stack(size_t stack, pthread_t *thread, void *(*work)(void *), void *argument) {
  dl_iterate_phdr(add_thread_data, &stack); /* glibc takes THREADPRIVATE data out of the stack */
  sigset_t blocked, before;
  sigfillset(&blocked);
  const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGSTKFLT};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack);
  pthread_attr_setdetachstate(&attributes, thread ? PTHREAD_CREATE_JOINABLE : PTHREAD_CREATE_DETACHED);
  pthread_t detached;
  const int error = pthread_create(thread ? thread : &detached, &attributes, work, argument);
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return error;
}

int start_thread(pthread_t *thread, void *(*work)(void *), void *argument) {
  return start_with_stack(HELPER_STACK, thread, work, argument);
}

/* There are as many as callers have needed at once. */
struct worker {
  sem_t posted, finished;
  void (*job)(struct call *);
  struct call *call;
  struct worker *next_idle;
};

static struct worker *idle;
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;

static void await(sem_t *semaphore) {
  while (sem_wait(semaphore)) {
  }
}

static void *work(void *argument) {
  for (struct worker *worker = argument;;) {
    await(&worker->posted);
    worker->job(worker->call);
    sem_post(&worker->finished);
  }
  return NULL;
}

static struct worker *new_worker(struct reply *reply) {
  struct worker *worker = calloc(1, sizeof *worker);
  if (!worker) {
    refuse(reply, ALLOC_FAILED, "out of host memory; free some");
    return NULL;
  }
  sem_init(&worker->posted, 0, 0);
  sem_init(&worker->finished, 0, 0);
  const int error = start_with_stack(OWN_STACK, NULL, work, worker);
  if (!error) return worker;
  refuse(reply, NOT_INITIALIZED, "cannot start a thread (%s); raise ulimit -u or -v", strerror(error));
  free(worker);
  return NULL;
}

void on_own_thread(void (*job)(struct call *), struct call *call) {
  pthread_mutex_lock(&idle_lock);
  struct worker *worker = idle;
  if (worker) idle = worker->next_idle;
  pthread_mutex_unlock(&idle_lock);
  if (!worker && !(worker = new_worker(&call->reply))) return;
  worker->job = job, worker->call = call;
  sem_post(&worker->posted);
  await(&worker->finished);
  pthread_mutex_lock(&idle_lock);
  worker->next_idle = idle, idle = worker;
  pthread_mutex_unlock(&idle_lock);
}

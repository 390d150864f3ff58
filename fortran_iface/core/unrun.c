/* Work that a program gave the CUDA runtime, and that clublas could not run: a kernel of its own, above all.
   Its data is wrong from then on, so a program that does not read the error is stopped. */
#include "exit.h"
#include "report.h"
#include "settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COMPLAINT                                                                                   \
  "this work never ran, and the program has not asked cudaGetLastError; to go on with wrong data, " \
  "set CLUBLAS_ON_ERROR=continue"

static __thread const char *unread; /* the function that was given the work */
static const char *_Atomic latest;
static _Atomic int unread_count; /* of threads */
static pid_t process;

/* glibc lets a handler call exit: the other handlers run, and the later status holds. */
static void at_end(int status, void *unused) {
  if (!unread_count || status || process != getpid()) return;
  unread_count = 0, unread = NULL;
  clublas_core_say("%s: " COMPLAINT, latest);
  exit(1);
}

static void watch_end(void) { process = getpid(), on_exit(at_end, NULL); }

void clublas_core_note_unrun(const char *symbol) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  clublas_core_stop_if_unrun();
  if (settings()->keep_going) return;
  pthread_once(&once, watch_end);
  latest = unread = symbol;
  unread_count++;
}

void clublas_core_forget_unrun(void) {
  if (unread) unread = NULL, unread_count--;
}

void clublas_core_stop_if_unrun(void) {
  if (!unread_count || !unread) return;
  clublas_core_say("%s: " COMPLAINT, unread);
  clublas_core_forget_unrun();
  prepare_to_exit();
  exit(1);
}

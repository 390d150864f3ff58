/* After main's pthread_exit, a process lives until its last thread ends. A watcher stands in for that rule. */
#include "last_thread.h"

#include "exit.h"
#include "thread.h"

#include <dirent.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SLOW_NANOSECONDS = 999000000, QUICK_NANOSECONDS = 100000000 };
enum { LOOKS_IN_A_ROW = 2 }; /* one look can miss a thread that starts as another ends */

/* Linux hides the link once the main thread has ended. */
static int main_has_ended(void) {
  char first;
  return readlink("/proc/self/exe", &first, 1) < 0;
}

struct thread {
  char state;
  uint64_t blocked;
};

/* The state is 0 if it cannot be read. */
static struct thread look_at(long id) {
  struct thread thread = {0};
  char line[256];
  snprintf(line, sizeof line, "/proc/self/task/%ld/status", id);
  FILE *status = fopen(line, "re");
  if (!status) return thread;
  while (fgets(line, sizeof line, status) && !sscanf(line, "SigBlk: %" SCNx64, &thread.blocked))
    sscanf(line, "State: %c", &thread.state);
  fclose(status);
  return thread;
}

/* Whether every other live thread blocks just the signals in `ours`. `unheard` gets those that all of them block. */
static int only_ours_remain(uint64_t ours, uint64_t *unheard) {
  DIR *threads = opendir("/proc/self/task");
  *unheard = threads ? UINT64_MAX : 0;
  if (!threads) return 0;
  int all_are_ours = 1;
  for (const struct dirent *entry; (entry = readdir(threads));) {
    const long id = atol(entry->d_name);
    if (!id || id == syscall(SYS_gettid)) continue;
    const struct thread thread = look_at(id);
    if (thread.state == 'Z') continue;
    all_are_ours &= thread.state && thread.blocked == ours;
    *unheard &= thread.blocked;
  }
  closedir(threads);
  return all_are_ours;
}

static void block_only(uint64_t signals) {
  sigset_t set;
  sigemptyset(&set);
  for (int number = 1; number <= 64; number++)
    if (signals >> (number - 1) & 1) sigaddset(&set, number);
  pthread_sigmask(SIG_SETMASK, &set, NULL);
}

/* A driver's thread that sets its own mask passes for the program's. Signals that main took then come here. */
static void *watch(void *unused) {
  while (!main_has_ended()) nap(SLOW_NANOSECONDS);
  const uint64_t ours = look_at(syscall(SYS_gettid)).blocked, mains = look_at(getpid()).blocked;
  if (!ours) return unused;
  for (int looks = 0; looks < LOOKS_IN_A_ROW; nap(QUICK_NANOSECONDS)) {
    uint64_t unheard;
    looks = only_ours_remain(ours, &unheard) && !is_in_any_call() ? looks + 1 : 0; /* a caller may wear our mask */
    block_only(ours & (mains | ~unheard));
  }
  prepare_to_exit();
  exit(0);
}

void end_with_last_thread(void) { start_thread(NULL, watch, NULL); }

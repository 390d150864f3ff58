/* Gets the device ready for a kind of call while the host does the call itself. clublas/api/preparation.py answers. */
#include "prepare.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct call request;
static struct route *requester;
static double began_at;
static _Atomic int is_busy, has_succeeded;

static void note_outcome(const struct call *call) {
  if (call->reply.status)
    requester->is_unprepared = 1;
  else
    has_succeeded = 1;
  is_busy = 0;
}

/* The routine's name follows its arguments. No plan can match under the new name, so the arrays are safe. */
void prepare(const struct routing *routing) {
  const struct call *call = routing->call;
  if (__atomic_exchange_n(&is_busy, 1, __ATOMIC_SEQ_CST)) return;
  request = (struct call){call->word_count + sizeof call->request.routine / sizeof(uint64_t), .request = call->request};
  memcpy(request.request.words + call->word_count, call->request.routine, sizeof call->request.routine);
  strncpy(request.request.routine, "prepare", sizeof request.request.routine);
  requester = routing->route, began_at = clublas_core_seconds();
  clublas_core_call_in_background(&request, note_outcome);
}

int is_preparing(void) { return is_busy; }

double seconds_preparing(const struct routing *routing) {
  return is_busy && requester == routing->route ? clublas_core_seconds() - began_at : 0;
}

int has_prepared(void) { return has_succeeded; }

/* See `note_compiled` in clublas/device/cache.py. */
int was_compiled(const struct routing *routing) {
  const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  const int is_named = caches && *caches;
  char note[PATH_MAX];
  snprintf(note, sizeof note, "%s%s/clublas/kernels/routines/%s",
           is_named ? caches
           : home   ? home
                    : "",
           is_named ? "" : "/.cache", routing->call->request.routine);
  return !access(note, F_OK);
}

/* What Python asks of the core (clublas/core/library.py). Every argument and result is a word. */
#include "copy.h"
#include "evaluate.h"
#include "execute.h"
#include "exit.h"
#include "expand.h"
#include "lock.h"
#include "profile.h"
#include "replay.h"
#include "table.h"

#include <stdlib.h>

#define SERVICE(name, ...) EXPORT word clublas_service_##name(__VA_ARGS__)

SERVICE(use_opencl, void *(*find)(const char *name)) {
  static const char *const names[] = {OPENCL_NAMES};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) ((void **)&cl)[i] = find(names[i]);
  return 0;
}

/* Python's commands must come after those of every call that has returned. */
SERVICE(enter, void) {
  const int changed = lock();
  flush_all();
  return changed;
}
SERVICE(leave, void) { return unlock(); }
SERVICE(begin_compiling, void) { return begin_compiling(), 0; }
SERVICE(end_compiling, void) { return end_compiling(), 0; }
SERVICE(prepare_to_exit, void) { return prepare_to_exit(), 0; }
SERVICE(exit_has_begun, void) { return exit_has_begun(); }
SERVICE(count_modular, word admitted, word refused) { return profile_modular(admitted, refused), 0; }
SERVICE(start_copiers, word count) { return start_copiers(count), 0; }
SERVICE(event_status, word event) { return event_status(event); }
SERVICE(event_time, word event) { return event_time(event); }
SERVICE(release_event, word event) { return forget(&event), 0; }

/* The caller of all the rest holds the lock. */
SERVICE(find, const struct table *table, word key) { return (word)table_find(table, key); }
SERVICE(insert, struct table *table, const struct entry *entry) { return table_insert(table, entry); }
SERVICE(remove, struct table *table, struct entry *entry) { return table_remove(table, entry), 0; }
SERVICE(free, void *memory) { return free(memory), 0; }

SERVICE(open_stream, struct shared *shared) { return (word)open_stream(shared); }
SERVICE(close_stream, struct stream *stream) { return forget_plans((word)stream->shared), close_stream(stream), 0; }
SERVICE(forget_plans, word owner) { return forget_plans(owner), 0; }
SERVICE(mark_end, struct stream *stream) { return mark_end(stream); }
SERVICE(is_known_idle, const struct stream *stream) { return is_known_idle(stream->shared); }

/* Of a function or, if that is 0, of a request. Returns whether the plan was new. */
SERVICE(store_plan, word owner, word function, const struct request *request, word count, const word *plan, word size) {
  const struct key key = function ? (struct key){owner, function} : key_of(owner, request, count);
  return store_plan(&key, plan, size);
}

/* Stands in for a stream where a plan needs no device, and none has been opened. */
static struct stream no_stream = {&(struct shared){0}};

/* Of a plan that need not be in the store. */
SERVICE(expand, struct stream *stream, const word *encoded, word size, const word *words, struct expansion *expansion) {
  struct plan *plan = new_plan(encoded, size);
  const enum verdict verdict = plan ? expand(stream ?: &no_stream, plan, words, expansion) : FOR_PYTHON;
  free(plan);
  return verdict;
}

SERVICE(execute, struct stream *stream, const struct expansion *expansion, const struct queueing *queueing,
        word must_finish, struct reply *reply) {
  execute(stream ?: &no_stream, expansion, queueing, must_finish, reply);
  return clublas_service_enter();
}

SERVICE(drain, struct stream *stream, word block, struct reply *reply) {
  drain(stream, block, reply);
  return clublas_service_enter();
}

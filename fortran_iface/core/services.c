/* What Python may ask of the core. A later plan version only adds to the list. */
#include "services.h"

#include "copy.h"
#include "exit.h"
#include "lock.h"
#include "profile.h"
#include "store.h"
#include "stream.h"

static void use_opencl(const struct opencl *functions) { cl = *functions; }

/* Python's commands must come after those of every call that has returned. */
static int enter(void) {
  const int changed = lock();
  flush_all();
  return changed;
}

static void close_with_plans(struct stream *stream) {
  forget_plans(stream->shared);
  close_stream(stream);
}

static void store(const struct stream *stream, const struct request *request, size_t count, const word *words, size_t size) {
  store_plan(owner_of_plans(stream), request, count, words, size);
}

struct call attachment(void) {
  const void *const services[] = {use_opencl,    enter,         unlock,          open_stream,   close_with_plans, store,
                                  start_copiers, begin_compiling, end_compiling, prepare_to_exit, profile_modular,
                                  take_turn};
  const size_t count = sizeof services / sizeof *services;
  struct call call = {2 + count, .request = {.routine = "attach", .words = {0, PLAN_VERSION}}};
  for (size_t i = 0; i < count; i++) call.request.words[2 + i] = (uintptr_t)services[i];
  return call;
}

#pragma once
#include "list.h"

enum { MOST_DEFERRED_WORDS = 4096, RECENT = 16, RECENT_WORDS = 40 };

/* The core's side of a Python Stream. */
struct stream {
  struct shared *shared;
  struct stream *next;
  int is_unflushed;
  int is_behind; /* its leader has commands that it has not followed */
  word launches, milestone;
  word *deferred, deferred_words; /* DEFER commands */
  word aside, aside_end; /* its further queue, once that has been needed; and an event to join */
  word recent_count, recent[RECENT][RECENT_WORDS]; /* ONCE commands, the latest to be met first */
  struct list list;
};

/* A driver may finish compiling a kernel at its first launch, once for small grids and once for large ones. */
static inline word grid_class(const struct shared *shared, const struct kernel *kernel, word groups) {
  return groups * kernel->threads < shared->large_grid ? 1 : 2;
}

static inline void forget(word *event) {
  if (*event) cl.release_event(*event);
  *event = 0;
}

/* What a kernel has left for the next wait, as a status. It needs no lock. */
static inline int complaint_of(const struct shared *shared) {
  word *cell = (word *)shared->complaint;
  const word latest = cell ? __atomic_load_n(cell, __ATOMIC_RELAXED) : 0;
  return latest && __atomic_exchange_n(cell + 1, latest, __ATOMIC_RELAXED) != latest ? (int32_t)latest : 0;
}

/* The caller of all these holds the lock. Those that return an int, and ask nothing, give an OpenCL status. */
struct stream *find_stream(word key);
struct stream *open_stream(struct shared *shared);
void close_stream(struct stream *stream);

int launch(struct stream *stream, word queue, word kernel, word groups, const word *buffers, size_t buffer_count,
           const word *words, size_t word_count, EVENTS);
int send_list(struct stream *stream);
int flush(struct stream *stream);

int defer(struct stream *stream, const word *command);
int settle(struct stream *stream);
int is_repeat(struct stream *stream, const word *command);

/* `queue` becomes the one for later launches. */
int turn(struct stream *stream, enum way way, word *queue);

/* After a command has failed: later ones follow what was launched aside, and none counts as a repeat. */
void abandon(struct stream *stream);

/* Makes `end` an event for all that the stream has been given, and flushes. */
int mark_end(struct stream *stream);
int is_known_idle(const struct shared *shared);

/* Lets the lock go while it waits. */
int finish_streams(struct stream *stream, enum reach reach);

/* Comes before a call's first command, and keeps CUDA's order between a default stream and the others. */
int take_turn(struct stream *stream);

/* Leaves the sending and flushing to a later call or, failing that, to the timer. */
void flush_soon(struct stream *stream);
void flush_all(void);

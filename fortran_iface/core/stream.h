#pragma once
#include "list.h"

extern struct opencl cl;

/* The core's side of a Python Stream. */
struct stream {
  word key; /* what a request names it by: a handle, or a caller's queue */
  struct shared *shared;
  struct stream *next;
  int is_unflushed;
  int is_behind; /* its leader has commands that it has not followed */
  word end;      /* a marker after its latest turn, once another stream has followed that */
  word launches, milestone;
  struct list list;
};

static inline const void *owner_of_plans(const struct stream *stream) {
  return stream->shared->leader ? stream->shared->leader : stream->shared;
}

/* The caller of all these holds the lock. Those that return an int give an OpenCL status. */
struct stream *find_stream(word key);
struct stream *open_stream(word key, struct shared *shared);
void close_stream(struct stream *stream);

int launch(word queue, word kernel, size_t work_items, size_t group, const word *buffers, size_t buffer_count,
           const word *words, size_t word_count, EVENTS);
int send_list(struct stream *stream);
int flush(struct stream *stream);

/* Later commands on `queue` wait for what `other` holds now. */
int follow(word queue, word other);

/* Comes before a call's first command, and keeps CUDA's order between a default stream and the others. */
int take_turn(struct stream *stream);

/* Leaves the sending and flushing to a later call or, failing that, to the timer. */
void flush_soon(struct stream *stream);
void flush_all(void);

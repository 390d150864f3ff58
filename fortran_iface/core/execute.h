#pragma once
#include "stream.h"
#include "call.h"

/* What follows the arguments of a call on a caller's queue. */
struct queueing {
  word queue_count;
  const word *queues;
  word awaited_count;
  const word *awaited;
  word *events;
};

struct execution {
  struct stream *stream;
  const struct queueing *queueing; /* NULL on a stream of our own */
  int must_finish;
  int has_queued, has_waited;
  enum command at; /* the last that was tried */
  word queue, last;  /* `last` is the event of the latest command, if it has one */
};

/* Takes the caller's hold on the lock, and lets it go before any wait. Returns an OpenCL status. */
int execute(struct execution *execution, const word *commands, size_t word_count, struct reply *reply);

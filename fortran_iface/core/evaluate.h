#pragma once
#include "stream.h"
#include "call.h"

enum verdict {
  MATCHED,
  NO_PLAN,    /* for this path */
  FOR_PYTHON, /* which will refuse the call, find what it lacks, or run it without a plan */
  BLOCK_FULL, /* `block` will do once the queue has drained */
};

/* A plan's commands for one call. They owe nothing to the plan, which may be dropped while the call waits. */
struct match {
  word *commands; /* from malloc */
  size_t word_count;
  struct block *block;
  word pinned_size;
};

/* The caller holds the lock. */
enum verdict match_plan(const struct stream *stream, const struct call *call, struct match *match);

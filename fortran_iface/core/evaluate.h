#pragma once
#include "store.h"
#include "stream.h"

/* Runs a plan's instructions on `words`, from *index on. NO_PLAN leaves *index at the guard that failed. */
enum verdict evaluate(const struct plan *plan, size_t *index, const word *words, word *registers, struct shared *shared,
                      struct expansion *expansion);

/* Negative if the event has failed, or the driver will not say. */
word event_status(word event);
word event_time(word event);

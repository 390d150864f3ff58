#pragma once
#include "plan.h"

/* These return an OpenCL status. `staged` returns once the copy is done, and needs no lock. */
int enqueue_transfer(word queue, const struct transfer *transfer, EVENTS);
int staged(word queue, const struct stage *stage);

/* NVIDIA's driver refuses lines that would not fit with a gap after the last, as a matrix's diagonal would not.
   Returns whether the last line must go by itself, and then moves it to `last`. */
int split_last_line(struct transfer *transfer, struct transfer *last);

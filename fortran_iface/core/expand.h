#pragma once
#include "store.h"
#include "stream.h"

/* Works out a call's commands from the tree of plans at `root`. Nothing has run, whatever the verdict.
   The caller holds the lock, and frees `commands`. */
enum verdict expand(const struct stream *stream, const struct plan *root, const word *words,
                    struct expansion *expansion);
